/* Reading what a snapshot leaves out: code, source, branches and other facts. Each takes its own
 * turn on the handle. */
#ifndef PD_STORE_CONTENTS_H
#define PD_STORE_CONTENTS_H

#include "base/bytes.h"
#include "store/handle.h"
#include "store/tables.h"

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

/* Visits a recording's facts of one kind, with their numbers checked. */
perfdata_error *pd_visit_facts(perfdata_db *db, int64_t recording_id, enum pd_fact kind,
                               pd_row_fn *visit, void *context);

/* Visits a recording's branch records, by the numbers of their samples and of their frames. */
struct pd_stored_branch {
    uint64_t sample;
    uint32_t from_frame;
    struct pd_value mispredicted;
};
typedef perfdata_error *pd_branch_fn(void *context, const struct pd_stored_branch *branch);
perfdata_error *pd_visit_branches(perfdata_db *db, int64_t recording_id, pd_branch_fn *visit,
                                  void *context);

#endif
