/* What a matcher knows of the runs so far. matching.c adds to it, and matched.c names it. */
#ifndef PD_ANALYSIS_MATCHED_H
#define PD_ANALYSIS_MATCHED_H

#include "analysis/pairing.h"

/* A full name, and what follows from it. */
struct spelling {
    struct pd_canonical canonical;
    const char *name, *short_name;
};

/* The functions that have one family name, in all runs so far. */
struct family {
    struct pd_matched_function *last_seen; /* its `seen_before` leads to the others */
    size_t count;
    bool is_of_proxies;       /* which the runtime made, and numbered */
    struct arrival *arrivals; /* in the run that is being added; `next` leads to the others */
};

/* Where to find the evidence of a function, for as long as it has not been read. */
struct origin {
    perfdata_db *db; /* or NULL */
    int64_t id;
    const char *path, *name;
};

struct pd_matched_function {
    struct pd_relative seen; /* in its last run */
    struct pd_matched_function *seen_before;
    const struct family *family;
    const struct spelling *shown;
    uint64_t scope;
    uint32_t number;
    uint32_t run;         /* that it has its name from, higher for a later one */
    struct origin origin; /* of `seen` */
    const char *name;     /* once it is settled */
};

#endif
