/* The folder of a Parquet export, which many hosts write to at once. A file is written under a name
 * that readers pass over, and then gets its own in one step. Every file and folder of an export is
 * made here. */
#ifndef PD_EXPORT_FLEET_FOLDER_H
#define PD_EXPORT_FLEET_FOLDER_H

#include "base/stop.h"
#include "export/duckdb.h"

/* The file is FOLDER/TABLE/date=DATE/NAME.parquet. */
struct pd_fleet_file {
    const char *folder, *table, *date, *name;
};

/* NULL when memory runs out. */
const char *pd_fleet_path(struct pd_arena *arena, struct pd_fleet_file file);

/* Makes the folder if it is missing. The caller frees `*absolute`. */
perfdata_error *pd_fleet_folder_open(const char *path, char **absolute);

/* Waits until no other export holds either key, and holds both until `*fd` is closed. On a network
 * file system that binds only the programs of one host. */
perfdata_error *pd_fleet_folder_lock(const char *folder, const int64_t keys[2], struct pd_stop stop,
                                     int *fd);

/* Adds the dates under which a file is there. */
perfdata_error *pd_fleet_find_dates(struct pd_fleet_file file, struct pd_strings *dates);

/* Adds the names of a table's files that end in `file.name`. It reads the whole table's names. */
perfdata_error *pd_fleet_find_names(struct pd_fleet_file file, struct pd_strings *names);

/* A file that is written, but not yet in its place. All zero is none. */
struct pd_fleet_part {
    const char *path, *final_path;
    struct pd_arena arena;
};

perfdata_error *pd_fleet_part_write(struct pd_fleet_part *part, struct pd_fleet_file file,
                                    struct pd_duckdb *duckdb, const struct pd_parquet_table *table);

/* Sets `*is_placed` unless the name is taken and it is not to `replace` that file. Either way the
 * file of that name is then whole, and on the disk. */
perfdata_error *pd_fleet_part_place(struct pd_fleet_part *part, bool replace, bool *is_placed);

/* Removes it, unless it was placed. */
void pd_fleet_part_free(struct pd_fleet_part *part);

/* Writes and places. */
perfdata_error *pd_fleet_file_write(struct pd_fleet_file file, struct pd_duckdb *duckdb,
                                    const struct pd_parquet_table *table, bool replace);

perfdata_error *pd_fleet_file_remove(struct pd_fleet_file file);

#endif
