/* What analysis asks of a database besides its snapshots. Each takes its own turn on the handle. */
#ifndef PD_STORE_QUESTIONS_H
#define PD_STORE_QUESTIONS_H

#include "store/handle.h"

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

#endif
