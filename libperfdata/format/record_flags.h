/* The flags of `perf record` that only its command line shows. */
#pragma once

#include "format/header.h"

/* The text is the header's, and is NULL if the flag was not given. */
struct pd_record_flags {
    const char *delay;     /* -D: milliseconds, -1, or ranges such as 10-20,30-40 */
    bool has_control;      /* --control */
    bool has_cpu_list;     /* -C */
    bool has_all_cpus;     /* the whole system was recorded */
    bool has_target;       /* -p, -t, -u or -G */
    bool has_synth;        /* --synth */
    uint64_t buffer_pages; /* -m, or 0 */
    uint64_t sleep_ns;     /* not 0: the command that perf ran was `sleep`, for so long */
};

struct pd_record_flags pd_record_flags(const struct pd_header *header);
