/* The rows of one recording in the tables of a Parquet export, which doc/fleet.md describes.
 *
 * Each function below starts a table, whose rows are made as DuckDB asks for them. So memory does
 * not follow the number of samples, nor how often a name is repeated. */
#pragma once

#include "analysis/selection.h"
#include "export/fleet_folder.h"
#include "export/fleet_keys.h"

enum { PD_STACK_COLUMNS = 3 };

/* Set the first members and zero the rest. */
struct pd_fleet_tables {
    perfdata_selection *selection; /* loaded */
    uint64_t interval_ns;
    bool with_arguments;
    int64_t key;     /* the recording's */
    int64_t date_ns; /* of its first sample */

    /* After pd_fleet_tables_init(). */
    struct pd_fullness fullness;
    pd_kept_spans spans;
    uint64_t keys_hash; /* of the stacks and frames that the samples have */

    struct pd_fleet_keys keys;
    struct pd_scan scan;
    size_t next_sample, next_row;
    VEC(struct pd_fleet_sample) sums; /* over intervals */
    uint32_t next_stack, stacks_end;
    struct pd_strings dictionaries[PD_STACK_COLUMNS];
    uint32_t (*entries)[PD_STACK_COLUMNS]; /* by function: its numbers in those, or 0 */
    pd_path path;
    VEC(uint32_t) lists[PD_STACK_COLUMNS];
    VEC(const char *) tag_keys, tag_values;
    VEC(const char *) plain_events; /* by number - 1 */
    struct pd_strings texts;
};

/* Goes through the samples once. */
perfdata_error *pd_fleet_tables_init(struct pd_fleet_tables *tables);
void pd_fleet_tables_free(struct pd_fleet_tables *tables);

struct pd_parquet_table pd_frames_table(struct pd_fleet_tables *tables);
struct pd_parquet_table pd_samples_table(struct pd_fleet_tables *tables);
struct pd_parquet_table pd_spans_table(struct pd_fleet_tables *tables);
struct pd_parquet_table pd_recordings_table(struct pd_fleet_tables *tables);

/* The stacks come in parts, each with a dictionary that is small enough to hold. This starts the
 * next. The last leaves `*has_more` false. */
perfdata_error *pd_stacks_table(struct pd_fleet_tables *tables, struct pd_parquet_table *table,
                                bool *has_more);
