/* The tables, as the code sees them: their columns, and how a recording's numbers become ids.
 *
 * A row is an array of values, and each table has a struct that names them: below, or in the model.
 * A recording numbers its things from 1, so in memory a row has numbers where the table has ids,
 * and it leaves out the table's recording_id. Writing, reading and removing all go by this one
 * list. */
#pragma once

#include "model/rows.h"
#include "store/schema/sql.h"

enum pd_table {
    PD_NO_TABLE,
    /* A recording owns a range of ids in each of these. */
    PD_RECORDINGS,
    PD_EVENTS,
    PD_OBJECTS,
    PD_FRAMES,
    PD_STACKS,
    PD_THREADS,
    PD_TASKS,
    PD_SAMPLES,
    PD_INTERVALS,
    PD_LAST_NUMBERED = PD_INTERVALS,
    /* These are shared. */
    PD_PATHS,
    PD_FUNCTIONS,
    PD_CONTENTS,
    PD_LAST_SHARED = PD_CONTENTS,
    /* The rest. */
    PD_RANGES,
    PD_TAGS,
    PD_HEADERS,
    PD_HEALTH,
    PD_IDENTITIES,
    PD_PLACEMENTS,
    PD_LOCATIONS,
    PD_THREAD_NAMES,
    PD_NAMESPACES,
    PD_CGROUPS,
    PD_MAPPINGS,
    PD_WAKEUPS,
    PD_SYSCALLS,
    PD_SPANS,
    PD_RESIDENT,
    PD_USAGE,
    PD_INFERENCE,
    PD_EXACT_EVENTS,
    PD_COMMANDS,
    PD_WEIGHTS,
    PD_FIELDS,
    PD_ACCESSES,
    PD_BRANCHES,
    PD_GAPS,
    PD_SYMBOLS,
    PD_OPERANDS,
    PD_CODE,
    PD_SOURCES,
    PD_TOTALS,
    PD_OVERLAPS,
    PD_CALLS,
    PD_WAKERS,
    PD_SAMPLED,
    PD_PRESENCE,
    PD_PACKS,
    PD_TABLE_COUNT,
};

enum { PD_MOST_COLUMNS = 30 };

struct pd_table_column {
    const char *name;
    /* With PD_PATHS, PD_CONTENTS or PD_FIELDS, a sink's row has the thing itself. */
    enum pd_table refers_to;
};

struct pd_table_shape {
    const char *name;
    const struct pd_table_column *columns;
    size_t column_count;
    const char *order;       /* of a recording's rows, where that of the owner is not enough */
    const char *on_conflict; /* what happens to a row whose key is taken, unless `is_replaced` */
    /* An import writes its rows in the order of their key, or of this index. The table must suit
     * store/write/pages.h, and have all its columns listed. */
    const char *index;
    bool is_in_order;
    bool is_replaced; /* a row takes the place of one with its key */
    bool has_recording_id;
    /* The recording that a row belongs to is the one that owns what its first column refers to,
     * unless this says that recording_id tells, or `owner` names another column. */
    bool by_recording_id;
    uint8_t owner;
};

/* The JSON that a row `t` of _fields stands for, in SQL. */
#define PD_FIELDS_OF_T                                                                             \
    "iif(t.fields < '{', (SELECT fields FROM _fields WHERE sample_id = t.sample_id - t.fields), "  \
    "t.fields)"

extern const struct pd_table_shape pd_tables[PD_TABLE_COUNT];
extern const enum pd_table pd_row_tables[PD_ROW_KINDS];

/* How the tables spell these. */
extern const char *const pd_object_kind_names[], *const pd_status_names[];

/* Item 1 has the id `base` + 1. */
struct pd_id_range {
    int64_t base, count;
};

/* The ids that one recording owns. */
struct pd_ids {
    struct pd_id_range in[PD_LAST_NUMBERED + 1];
};

static inline int64_t pd_recording_id(const struct pd_ids *ids)
{
    return ids->in[PD_RECORDINGS].base + 1;
}

perfdata_error *pd_read_ids(sqlite3 *sql, int64_t recording_id, struct pd_ids *ids);

/* The SQL condition that a recording's rows of a table meet. */
struct pd_condition {
    char text[96];
};
struct pd_condition pd_owned_by(enum pd_table table, const struct pd_ids *ids);

/* Visits a recording's rows, with every number checked. Text is not checked, and lasts for the
 * call. `with_texts` gives a path, a content or fields in place of what refers to them. */
typedef perfdata_error *pd_row_fn(void *context, const struct pd_value *row);
perfdata_error *pd_read_rows(sqlite3 *sql, enum pd_table table, const struct pd_ids *ids,
                             bool with_texts, pd_row_fn *visit, void *context);

/* The statements that have read tables. Over a history, preparing them takes longer than running
 * them. All zero is empty, and they must be freed before their connection is closed. */
struct pd_row_readers {
    sqlite3_stmt *of[PD_TABLE_COUNT];
};
void pd_row_readers_free(struct pd_row_readers *readers);

/* As pd_read_rows() without texts. `readers` may be NULL. */
perfdata_error *pd_read_rows_again(sqlite3 *sql, struct pd_row_readers *readers,
                                   enum pd_table table, const struct pd_ids *ids, pd_row_fn *visit,
                                   void *context);

perfdata_error *pd_delete_rows(sqlite3 *sql, enum pd_table table, const struct pd_ids *ids);

/* The rows that model/rows.h lacks. That of _recordings is a number and then a struct
 * pd_description. */

struct pd_event_row {
    struct pd_value number, name, unit, derived, type, config, frequency, fixed_period, leader;
    struct pd_value unwind, samples, period, plain_name, print_format;
};

struct pd_object_row {
    struct pd_value number, path, kind, build_id, status, file, debug_file;
};

struct pd_identity_row {
    struct pd_value object, time_ns, pid, address, length, pgoff, major, minor, inode, generation;
    struct pd_value mapped_build_id, listed_build_id, anchor, started_since, parent_pid;
};

struct pd_frame_row {
    struct pd_value number, object, kind, offset, address, placement;
};

struct pd_location_row {
    struct pd_value frame, level, function_id, path_id, line, inlined, elf_address, symbol_offset;
};

struct pd_stack_row {
    struct pd_value number, parent, frame;
};

struct pd_sample_row {
    struct pd_value number, event, time_ns, task, cpu, period, ip, frame, stack, end;
    struct pd_value preempted; /* only of an interval */
};

struct pd_wakeup_row {
    struct pd_value interval, sleep, runnable_ns, waker, task, stack;
};

struct pd_waker_row {
    struct pd_value stack, waker;
};

struct pd_weight_row {
    struct pd_value event, task, stack, samples, period;
};

struct pd_range_row {
    struct pd_value table, first_id, last_id;
};

struct pd_path_row {
    struct pd_value id, path;
};

struct pd_function_row {
    struct pd_value id, object, name, short_name;
};

struct pd_content_row {
    struct pd_value id, hash, bytes;
};

struct pd_total_row {
    struct pd_value event, function_id, self_samples, self_period, total_samples, total_period;
};

/* `functions` is the sum of pd_hash() of their ids. */
struct pd_overlap_row {
    struct pd_value event, functions, samples, period;
};

struct pd_call_row {
    struct pd_value event, caller_id, callee_id, samples, period;
};

struct pd_sampled_row {
    struct pd_value stack, bit;
};

struct pd_presence_row {
    struct pd_value block, function_id, first_stack, last_stack, skipped, bits;
};

struct pd_pack_row {
    struct pd_value part, earliest_ns, latest_ns, bytes;
};
