/* One process's view of a source: which of its codes are in memory at the time of a sample.
 *
 * A JIT reuses memory. With times, the view takes in each code when its time has come. A perf map
 * has none, but its lines are in the order of compilation. A sample in one shows that all before it
 * were written, and so that whatever those overlap is gone. Each address therefore goes to its
 * earliest function that is not known to be gone, which in turn moves what is known on.
 *
 * What is known lags behind the truth, since not every function is sampled. So if a line soon after
 * the last known one replaces a function, it may have done so already, and the address gets no
 * name.
 *
 * A view takes in each code once, so the time for all samples is linear in the source. */
#ifndef PD_JIT_VIEW_H
#define PD_JIT_VIEW_H

#include "jit/source.h"

/* Set the first member and zero the rest. */
struct pd_jit_view {
    struct pd_jit_source *source;

    bool inherited;           /* it is a parent's as that was at the fork, and does not move on */
    uint32_t written;         /* how many codes are known to have been written */
    struct pd_space *current; /* what is left of those */
};

/* The order in which a process's views are asked. */
enum pd_jit_rank { PD_JIT_OWN_DUMP, PD_JIT_OWN_MAP, PD_JIT_INHERITED, PD_JIT_RANKS };

static inline enum pd_jit_rank pd_jit_rank(const struct pd_jit_view *view)
{
    if (view->inherited)
        return PD_JIT_INHERITED;
    return view->source->is_dump ? PD_JIT_OWN_DUMP : PD_JIT_OWN_MAP;
}

/* Takes in the codes up to `time`, if they have times. */
perfdata_error *pd_jit_view_advance(struct pd_jit_view *view, uint64_t time);

/* Sets `*number` to the code at `address`, or to 0 if there is none or it is in doubt. Samples must
 * come in time order. Any answer can change when `written` does, which this may raise. */
perfdata_error *pd_jit_view_find(struct pd_jit_view *view, uint64_t address, uint32_t *number);

/* Whether another function may have taken `address` from a code of a source without times, by the
 * time that `written` codes were known to have been written. */
bool pd_jit_may_be_gone(const struct pd_jit_source *source, uint32_t number, uint64_t address,
                        uint32_t written);

/* The view of a child, which costs no copy. */
struct pd_jit_view pd_jit_view_fork(const struct pd_jit_view *parent);

void pd_jit_view_free(struct pd_jit_view *view);

#endif
