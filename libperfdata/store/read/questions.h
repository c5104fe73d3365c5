/* What analysis asks of a database besides its snapshots: stored totals, conditions, tags, code,
 * source and other rows. Each call runs SQL, in a turn of its own on the handle. */
#pragma once

#include "base/cursor.h"
#include "store/read/handle.h"
#include "store/schema/tables.h"

/* The cost of a function for an event, as the import summed it. The text is valid UTF-8. */
struct pd_stored_total {
    uint32_t event;
    int64_t function_id;
    const char *name, *short_name, *object; /* may be NULL; they last for the call */
    struct pd_total cost;
};

typedef perfdata_error *pd_stored_total_fn(void *context, const struct pd_stored_total *total);
perfdata_error *pd_stored_totals(perfdata_db *db, int64_t recording_id, pd_stored_total_fn *visit,
                                 void *context);

/* Visits a struct pd_overlap_row for each set of copies among those. */
perfdata_error *pd_visit_overlaps(perfdata_db *db, int64_t recording_id, pd_row_fn *visit,
                                  void *context);

/* Adds the ids of the rows of `samples`, or of `off_cpu`, that meet a user's SQL condition. They
 * are not in order. */
typedef VEC(uint64_t) pd_sample_ids;
perfdata_error *pd_samples_where(perfdata_db *db, int64_t recording_id, bool of_intervals,
                                 const char *condition, struct pd_stop stop, pd_sample_ids *ids);

/* Sets `*tags` to a list of "KEY=VALUE" that ends in NULL, in the order of the keys. */
perfdata_error *pd_load_tags(perfdata_db *db, int64_t recording_id, struct pd_arena *arena,
                             const char *const **tags);

/* Likewise, the names of the fields that an event's samples have. */
perfdata_error *pd_load_field_names(perfdata_db *db, int64_t recording_id, const char *event,
                                    struct pd_arena *arena, const char *const **names);

/* Whether an event's samples are at the very instruction that caused them. */
perfdata_error *pd_is_exact(perfdata_db *db, int64_t recording_id, const char *event,
                            bool *is_exact);

/* Visits the named memory operands in a range of an object's offsets. */
perfdata_error *pd_visit_operands(
    perfdata_db *db, int64_t recording_id, uint32_t object, uint64_t offset, uint64_t size,
    perfdata_error *(*visit)(void *context, uint64_t distance, const char *operand), void *context);

/* Whether any stack has more than one frame. */
perfdata_error *pd_has_callers(perfdata_db *db, int64_t recording_id, bool *found);

/* Reads the fields of tracepoints' samples. All zero is closed. */
struct pd_fields {
    perfdata_db *db;
    sqlite3_stmt *lookup; /* NULL if no sample has any */
    struct pd_arena last;
};

/* They are given as a JSON object. */
perfdata_error *pd_fields_open(struct pd_fields *fields, perfdata_db *db);

/* Sets `*text` to NULL if the sample has none. It lasts until the next call. */
perfdata_error *pd_fields_of(struct pd_fields *fields, int64_t sample_id, const char **text);
void pd_fields_close(struct pd_fields *fields);

struct pd_stored_range {
    uint64_t offset, size, address;
    uint32_t object, placement;
    int64_t content_id;   /* may be 0 */
    uint64_t fingerprint; /* may be 0 */
};
typedef VEC(struct pd_stored_range) pd_stored_ranges;

/* Adds a recording's ranges of code. */
perfdata_error *pd_load_ranges(perfdata_db *db, int64_t recording_id, pd_stored_ranges *ranges);

/* Replaces `packed`. */
perfdata_error *pd_load_content(perfdata_db *db, int64_t content_id, pd_bytes *packed);

/* What is unknown is empty or 0. */
struct pd_stored_source {
    char checksum[33];
    int64_t built_ns, written_ns, content_id;
};

/* Of several objects that have the file, it tells of one with its text, or else of the newest. */
perfdata_error *pd_load_source(perfdata_db *db, int64_t recording_id, const char *path,
                               struct pd_stored_source *source);

/* Visits a recording's rows of one kind, with their numbers checked. */
perfdata_error *pd_visit_rows(perfdata_db *db, int64_t recording_id, enum pd_row_kind kind,
                              pd_row_fn *visit, void *context);

perfdata_error *pd_has_rows(perfdata_db *db, int64_t recording_id, enum pd_row_kind kind,
                            bool *found);

/* Visits a recording's branch records, by the numbers of their samples and of their frames. */
struct pd_stored_branch {
    uint64_t sample;
    uint32_t from_frame;
    struct pd_value mispredicted;
};
typedef perfdata_error *pd_branch_fn(void *context, const struct pd_stored_branch *branch);
perfdata_error *pd_visit_branches(perfdata_db *db, int64_t recording_id, pd_branch_fn *visit,
                                  void *context);
