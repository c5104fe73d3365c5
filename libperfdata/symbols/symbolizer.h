/* Naming a profile's frames on worker threads, while more of them are still being found.
 *
 * Each object is a lane of the pool, since a libdw handle belongs to one thread at a time. The
 * answers are merged in the order of objects and frames, so they do not depend on the threads. */
#ifndef PD_SYMBOLS_SYMBOLIZER_H
#define PD_SYMBOLS_SYMBOLIZER_H

#include "base/pool.h"
#include "profile/builder.h"
#include "symbols/resolver.h"

/* Set the first members and zero the rest. */
struct pd_symbolizer {
    struct pd_builder *builder;
    struct pd_pool *pool; /* to be freed first */

    VEC(struct pd_subject *) subjects; /* by object */
    VEC(struct pd_subject *) waiting;  /* those with frames not yet handed over */
    struct pd_lane kernel_lane;
    size_t frames_seen;
};

/* Starts on the frames that were added since the last call. */
perfdata_error *pd_symbolizer_feed(struct pd_symbolizer *symbolizer);

/* Waits for all frames, and fills in the profile's locations and functions. */
perfdata_error *pd_symbolizer_finish(struct pd_symbolizer *symbolizer);

/* After finishing: what was used for an object, or NULL if it has no frames. */
const struct pd_resolver *pd_symbolizer_resolver(const struct pd_symbolizer *symbolizer,
                                                 uint32_t object);

void pd_symbolizer_free(struct pd_symbolizer *symbolizer);

#endif
