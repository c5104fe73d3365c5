/* Choosing the samples that a report, an export or a diff looks at. Include <perfdata.h>. */
#ifndef PERFDATA_FILTER_H
#define PERFDATA_FILTER_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What counts as one function. */
enum perfdata_merge {
    PERFDATA_MERGE_NONE = 0,
    PERFDATA_MERGE_COPIES = 1,    /* with its clones, and in all tiers of a JIT compiler */
    PERFDATA_MERGE_INSTANCES = 2, /* that, and all instances of a template or a generic function */
};

/* A sample is kept if it meets every member that is set, and any item of a list.
 *
 * In a pattern, `*` stands for any text and nothing else is special. A function's pattern matches
 * its short name, such as `std::sort`, or its full name, in which it may leave out the parameters,
 * a clone's suffix such as `.isra.0`, and a namesake's `[file.c]`. In one that is some function's
 * exact name, a `*` is only itself. */
struct perfdata_filter {
    size_t size;
    const char *recording; /* a label, or else an id; of several, the one imported last */
    /* By default the first that has samples. Modifiers may be left out. On a hybrid processor,
     * "cycles" stands for the cycles of all its kinds of core. "wall" is the time on and off the
     * CPU, and "elapsed" the part of that on the critical path. "resident" is the memory at the
     * peak of the time range, and "resident-at-end" that which was never freed. */
    const char *event;
    const int64_t *pids, *tids, *cpus; /* each ends in a negative number */
    const char *const *comms;          /* patterns, ending in NULL */
    /* Patterns for the path or file name of the object that was running, ending in NULL. */
    const char *const *objects;
    uint64_t from_ns, to_ns; /* since the recording's first sample; `to_ns` is excluded */
    const char *below;       /* a function's pattern: keeps stacks that have it, less its callers */
    const char *where;       /* an SQL condition on `samples`, or on `off_cpu` for that event */
    int no_inline;           /* not 0: charge inlined code to the function that holds it */
    int reserved;            /* ignored */
    /* Not 0: add up all recordings that `recording` and `tags` allow. Each one's time then counts
     * from its own first sample. A diff takes each as a run anyway. */
    int sum;
    /* Not 0: hide the kernel, and the libraries and headers of the system and the compiler. */
    int my_code;
    /* Only recordings that have all these tags: "KEY=VALUE", or "KEY" for any value. Ends in NULL.
     */
    const char *const *tags;
    /* Can cancel any work on the selection, or the diff, that has this filter. */
    perfdata_stop_fn *stop;
    void *stop_context;
    /* These have patterns for functions or objects, and end in NULL. */
    const char *const *drop; /* leave out the samples that have one in their stack */
    const char *const *hide; /* charge these to their callers */
    const char *const *show; /* hide all others; with `my_code`, keep these too */
    const char *const *fold; /* functions only: an inner call takes the place of the outer one */
    enum perfdata_merge merge;
    int split_unnamed; /* not 0: each range of addresses that has no name is a function */
    /* Not 0: a stack off the CPU ends at the code that asked to wait, and not in the scheduler.
     * Likewise one of resident memory, and not in the allocator. */
    int end_at_waiter;
    int reserved_too; /* ignored */
    /* These name keys, which doc/reports.md lists. */
    const char *const *matches; /* "KEY=PATTERN", ending in NULL; of one key's, any may match */
    const char *weight;         /* the key whose value is a sample's cost, in place of its period */
    /* Keys, separated by commas, that become the frames of stacks. In a diff or a trend, they are
     * what is compared in the place of functions. */
    const char *by;
    /* Only what happened during spans with these names, which are patterns ending in NULL; and if
     * this is not 0, during so many percent of each name's, the longest. */
    const char *const *spans;
    double slowest_percent;
    int no_infer; /* not 0: leave out the frames that an import restored or joined */
};

/* The samples of one event that pass a filter, from one recording or the sum of several. */
typedef struct perfdata_selection perfdata_selection;

struct perfdata_summary {
    int64_t recording_id; /* of a sum, the last */
    const char *label;    /* of the recording, or NULL */
    size_t
        other_recordings; /* that the filter allows too; a sum lacks them as they lack the event */
    const char *event;    /* without the kind of core, if it stands for several */
    const char *unit;     /* of periods: "nanoseconds", "bytes" or "count" */
    const char *const *parts;        /* the recorded events that it stands for, ending in NULL */
    const char *const *other_events; /* that have samples, ending in NULL */
    uint64_t event_samples, event_period; /* before filtering */
    uint64_t samples, period;             /* after */
    size_t recordings;                    /* that are in it */
    const char *advice; /* NULL, or that a pattern matches nothing, with the nearest names */
    const char *weight; /* the filter's, whose sums the periods then are; or NULL */
    const char *caveat; /* NULL, or what a reader must know of the event */
    /* NULL; or if the filter names no event, one that says more to a person than the first does. */
    const char *better_event;
};

/* The database, and everything that `filter` points to, must outlive the selection. */
perfdata_error *perfdata_select(perfdata_db *db, const struct perfdata_filter *filter,
                                perfdata_selection **selection);

/* Lives as long as the selection. */
const struct perfdata_summary *perfdata_selection_summary(const perfdata_selection *selection);

void perfdata_selection_free(perfdata_selection *selection);

#ifdef __cplusplus
}
#endif

#endif
