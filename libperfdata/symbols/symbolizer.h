/* Makes the names of a profile, from its objects' identities and its frames' offsets alone.
 *
 * It can start on worker threads while more frames are still being found. Each object is a queue of
 * the pool, so its indexes need no locks. The answers are merged in the order of objects and
 * frames, so they do not depend on the threads. */
#pragma once

#include "base/pool.h"
#include "symbols/code_extractor.h"

/* Set the first members, zero the rest and call pd_symbolizer_init(). */
struct pd_symbolizer {
    struct pd_profile *profile; /* has no names yet */
    struct pd_finder *finder;
    struct pd_jits *jits;
    struct pd_symbol_cache *cache; /* may be NULL */
    /* The names that these frames had before, or NULL. An object keeps them unless the files that
     * are found now are at least as good, and no frame loses its name. */
    const struct pd_profile *earlier;

    struct pd_pool *pool;
    VEC(struct pd_object_state *) by_object; /* by object */
    VEC(struct pd_object_state *) waiting;   /* those with frames not yet handed over */
    struct pd_serial_queue kernel_queue;
    size_t frames_seen, frames_named;
    struct pd_function_index functions;
};

perfdata_error *pd_symbolizer_init(struct pd_symbolizer *symbolizer);

/* Starts on the frames that were added since the last call, or lets a few wait for more. */
perfdata_error *pd_symbolizer_feed(struct pd_symbolizer *symbolizer);

/* Names all frames, sets their objects' `files`, and cuts out their code. The stack costs tell
 * which functions of a large object are hot. */
perfdata_error *pd_symbolizer_finish(struct pd_symbolizer *symbolizer,
                                     const pd_stack_costs *stack_costs);

/* Instead of that, any number of times: names the frames so far. It does without what takes all of
 * them, which is telling namesakes apart and a second look at JIT code. */
perfdata_error *pd_symbolizer_catch_up(struct pd_symbolizer *symbolizer);

/* Afterwards: what named an object; NULL if it has no frames, or kept its earlier names. */
const struct pd_resolver *pd_symbolizer_resolver(const struct pd_symbolizer *symbolizer,
                                                 uint32_t object);

/* The same for its code and its source files. */
const struct pd_code_extractor *pd_symbolizer_extractor(const struct pd_symbolizer *symbolizer,
                                                        uint32_t object);

/* How much is known of a frame: a point for its name, its line and each inlined function. */
uint32_t pd_frame_detail(const struct pd_profile *profile, uint32_t frame);

/* To be called before the finder, the JIT code and the profile are freed. */
void pd_symbolizer_free(struct pd_symbolizer *symbolizer);
