/* The folder of a Parquet export, which many hosts write to at once. A file is written under a name
 * that readers pass over, and then gets its own unless that is taken. None is ever replaced. */
#ifndef PD_EXPORT_FLEET_FOLDER_H
#define PD_EXPORT_FLEET_FOLDER_H

#include "export/duckdb.h"

/* The file is FOLDER/TABLE/date=DATE/NAME.parquet. */
struct pd_fleet_file {
    const char *folder, *table, *date, *name;
};

/* Makes the folder if it is missing. The caller frees `*absolute`. */
perfdata_error *pd_fleet_folder_open(const char *path, char **absolute);

/* Whether it is there under any date. */
perfdata_error *pd_fleet_file_exists(struct pd_fleet_file file, bool *exists);

/* Sets `*is_new` unless another was first. Either way the file is then whole, and on the disk. */
perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool *is_new);

#endif
