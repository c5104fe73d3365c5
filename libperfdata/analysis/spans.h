/* Stretches of threads' time: a recording's spans, and any others that samples are held against.
 *
 * Add them and sort. Flattened, they do not overlap, and one binary search finds that at a time.
 * A sweep finds all that overlap each of a thread's samples, when those come in time order. */
#pragma once

#include "store/read/load.h"

#include <perfdata/filter.h>

struct pd_span {
    uint64_t start, end;
    uint32_t name; /* or any number of the caller's */
};
typedef VEC(struct pd_span) pd_span_list;

/* All zero is empty. */
struct pd_spans {
    VEC(pd_span_list) by_life;
    size_t count;
};

perfdata_error *pd_spans_add(struct pd_spans *spans, uint32_t life, struct pd_span span);

/* By their starts. Of two that start together, the one that was added later comes first. */
perfdata_error *pd_spans_sort(struct pd_spans *spans);
void pd_spans_free(struct pd_spans *spans);

/* Makes `flat` cover the same time, each part under the name of the span that began last. */
perfdata_error *pd_spans_flatten(const struct pd_spans *spans, struct pd_spans *flat);

/* The first of flattened spans that ends after the time, or NULL. */
const struct pd_span *pd_span_after(const struct pd_spans *flat, uint32_t life, uint64_t time);

static inline const struct pd_span *pd_span_at(const struct pd_spans *flat, uint32_t life,
                                               uint64_t time)
{
    const struct pd_span *span = pd_span_after(flat, life, time);
    return span && span->start <= time ? span : NULL;
}

/* Set the first member, to sorted spans, and zero the rest. */
struct pd_sweep {
    const struct pd_spans *spans;

    VEC(struct pd_sweep_place {
        size_t next;
        pd_span_list open;
    }) places; /* by life */
    pd_span_list found;
};

/* Sets `found` to the parts of spans that lie between these times. A sample lasts 1 ns. */
perfdata_error *pd_sweep_to(struct pd_sweep *sweep, uint32_t life, uint64_t start, uint64_t end);
void pd_sweep_free(struct pd_sweep *sweep);

/* The spans of a snapshot's recordings. All zero is not loaded yet. */
struct pd_named_spans {
    struct pd_spans all, flat;
    struct pd_strings names;
    bool is_loaded;
};

/* Does its work once. */
perfdata_error *pd_load_spans(const struct pd_column_source *source, struct pd_named_spans *spans);
void pd_named_spans_free(struct pd_named_spans *spans);

/* Those that the filter's `spans` and `slowest_percent` allow. It is an error if there is none. */
perfdata_error *pd_choose_spans(const struct pd_named_spans *spans,
                                const struct perfdata_filter *filter, struct pd_spans *chosen);
