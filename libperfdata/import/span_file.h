/* A program's own log of spans: a CSV with the columns name, tid, start_ns and end_ns.
 *
 * It is read whole before the recording, and takes 32 bytes a row. The columns may be in any order
 * and case, among others, and below a title. The separator is the one that makes the header. */
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum { PD_LONGEST_SPAN_NAME = 255 }; /* bytes */

struct pd_logged_span {
    uint64_t end, start;
    uint32_t name; /* in the file's `names` */
    int32_t tid;
    size_t line;
};

/* Set the first member and zero the rest. */
struct pd_span_file {
    const char *path;

    VEC(struct pd_logged_span) spans; /* in the order of their ends */
    struct pd_strings names;
};

/* An error names the line and the cause. The caller frees the file even then. */
perfdata_error *pd_span_file_read(struct pd_span_file *file);
void pd_span_file_free(struct pd_span_file *file);
