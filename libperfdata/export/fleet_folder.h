/* The folder of a Parquet export, which many hosts write to at once. Every file and folder of an
 * export is made here, and a file appears whole or not at all.
 *
 * A copy that was cut short, or lacks its command line, has another hash than the whole
 * recording, and is known by its first sample. When the whole comes, the copy's files stay
 * without rows, so that a mirror need not delete any. */
#pragma once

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

/* Makes the folder if it is missing. */
perfdata_error *pd_fleet_folder_open(struct pd_fleet_folder *folder, const char *path);
void pd_fleet_folder_close(struct pd_fleet_folder *folder);

/* Waits until no other export holds either key, and holds both until `*fd` is closed. On a network
 * file system that binds only the programs of one host. It asks `waiting` all the while. */
perfdata_error *pd_fleet_folder_lock(const struct pd_fleet_folder *folder, const int64_t keys[2],
                                     struct pd_stop waiting, int *fd);

/* Adds the dates under which a file is there. */
perfdata_error *pd_fleet_find_dates(struct pd_fleet_file file, struct pd_strings *dates);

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

/* The copies of one recording that a Parquet export may meet, and which of them is to be kept.
 *
 * A copy may have been reduced, filtered, summed or symbolized, and still has the recording's hash.
 * One that was cut short, or has lost its command line, has another hash but starts with the same
 * sample. The hash of that sample ends the name of every copy's `frames` file, and names a file in
 * `cuts` if any copy was of that kind. So only such a recording costs a search through the folder's
 * names. */

/* How much a copy tells. In each, more is better. The numbers are in this order in the metadata of
 * its `samples` file, so a new one goes last. */
enum pd_fullness_measure {
    PD_SAMPLES_KEPT,
    PD_SAMPLES_WITH_THREAD,
    PD_SAMPLES_WITH_NAME,
    PD_SAMPLES_WITH_LINE,
    PD_TIME_PRECISION, /* minus the nanoseconds that a row's time stands for */
    PD_IS_COMPLETE,
    PD_NAMES_IN_FRAMES, /* callers too; an earlier release's file does not say */
    PD_HAS_WHOLE_HEADER,
    PD_MEASURES
};

struct pd_fullness {
    int64_t measures[PD_MEASURES];
    size_t count; /* of those that are known */
};

/* NULL when memory runs out. */
const char *pd_fullness_text(struct pd_arena *arena, const struct pd_fullness *fullness);

/* Whether `copy` lacks nothing that `other` has, and has something more. */
bool pd_is_fuller(const struct pd_fullness *copy, const struct pd_fullness *other);

/* Whether its hash is that of the recording as perf left it. */
static inline bool pd_has_original_hash(const struct pd_fullness *copy)
{
    return copy->measures[PD_IS_COMPLETE] && copy->measures[PD_HAS_WHOLE_HEADER];
}

/* A copy that is in the folder. */
struct pd_fleet_copy {
    const char *name, *date; /* of its files in `samples` and `recordings` */
    struct pd_fullness fullness;
};

/* Set the first members and zero the rest. */
struct pd_fleet_copies {
    struct pd_duckdb *duckdb;
    const struct pd_fleet_folder *folder;
    const char *name;   /* the recording's hash */
    const char *origin; /* that of its leading sample, or NULL */
    bool has_original_hash;

    VEC(struct pd_fleet_copy) list;
    bool has_empty_file; /* of samples, under `name` */
    struct pd_arena arena;
};

perfdata_error *pd_fleet_copies_find(struct pd_fleet_copies *copies);
void pd_fleet_copies_free(struct pd_fleet_copies *copies);

/* SQL that reads one file, or NULL when memory runs out. */
const char *pd_fleet_reader(struct pd_arena *arena, struct pd_fleet_file file);

/* Takes the rows out of a copy. Its files stay, so that whoever mirrors the folder sees that. */
perfdata_error *pd_fleet_copy_empty(struct pd_fleet_copies *copies,
                                    const struct pd_fleet_copy *copy);
