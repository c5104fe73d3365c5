/* The folder of a Parquet export, which many hosts write to at once. Every file and folder of an
 * export is made here, and a file appears whole or not at all. */
#ifndef PD_EXPORT_FLEET_FOLDER_H
#define PD_EXPORT_FLEET_FOLDER_H

#include "base/output_file.h"
#include "base/stop.h"
#include "export/duckdb.h"

struct pd_fleet_folder {
    char *path;                /* absolute, once it is open */
    struct pd_readers readers; /* of the input */
    mode_t mode;               /* not 0: what the user wants its files to have instead */
};

/* The file is FOLDER/TABLE/date=DATE/NAME.parquet. */
struct pd_fleet_file {
    const struct pd_fleet_folder *folder;
    const char *table, *date, *name;
};

/* NULL when memory runs out. */
const char *pd_fleet_path(struct pd_arena *arena, struct pd_fleet_file file);

/* Makes the folder if it is missing. */
perfdata_error *pd_fleet_folder_open(struct pd_fleet_folder *folder, const char *path);
void pd_fleet_folder_close(struct pd_fleet_folder *folder);

/* Waits until no other export holds either key, and holds both until `*fd` is closed. On a network
 * file system that binds only the programs of one host. It asks `waiting` all the while. */
perfdata_error *pd_fleet_folder_lock(const struct pd_fleet_folder *folder, const int64_t keys[2],
                                     struct pd_stop waiting, int *fd);

/* Adds the dates under which a file is there. */
perfdata_error *pd_fleet_find_dates(struct pd_fleet_file file, struct pd_strings *dates);

/* Adds the names of a table's files that end in `file.name`. It reads the whole table's names. */
perfdata_error *pd_fleet_find_names(struct pd_fleet_file file, struct pd_strings *names);

/* Writes a file that is not yet in its place. The caller closes `part` even on failure. */
perfdata_error *pd_fleet_part_write(struct pd_output_file *part, struct pd_fleet_file file,
                                    struct pd_duckdb *duckdb, const struct pd_parquet_table *table);

/* Sets `*is_placed` unless the name is taken and it is not to `replace` that file. Either way the
 * file of that name is then whole, and on the disk. */
perfdata_error *pd_fleet_part_place(struct pd_output_file *part, bool replace, bool *is_placed);

/* Writes and places. */
perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool replace);

perfdata_error *pd_fleet_file_remove(struct pd_fleet_file file);

#endif
