/* Telling cost that was added from cost that only moved, as inlining and renaming move it. After
 * pd_moves_init(), a function's gain is traced through the stacks that it is in.
 *
 * It moved if the callers did not grow once the calls that only one side makes are charged to
 * them; if related code clearly lost between half and twice as much, and the two together did
 * not grow; or if an inclusive cost grew, and the functions below it cost no more in the whole
 * program. */
#pragma once

#include "diff/state.h"

/* The caller sets `comparison`. */
struct pd_moves {
    const struct pd_comparison *comparison;
    /* For each node, the function that would hold its cost if the calls that only one side makes
     * were inlined; 0 if there is none. */
    uint32_t *owners;
    bool *group, *rest; /* scratch marks for nodes */
    bool *chosen;       /* and for functions */
    double *sums;       /* scratch sums for functions */
};

/* A significant gain of a function. */
struct pd_growth {
    uint32_t function;
    enum pd_cost_kind kind;
    enum pd_side to; /* the side that gained */
    const bool *nodes;
    double gain;
    double alpha; /* of its test */
};

enum pd_outcome {
    PD_GAIN_ADDED,
    PD_GAIN_MOVED,    /* code with the same owner lost it */
    PD_GAIN_TRADED,   /* a relative lost it; `group` marks the nodes of both */
    PD_GAIN_UNPROVEN, /* it is in new calls, whose callers are too noisy to show a loss or none */
};

perfdata_error *pd_moves_init(struct pd_moves *moves);
void pd_moves_free(struct pd_moves *moves);

/* Sets `*loser` to the likeliest source, or 0, if the cost moved or was traded. */
enum pd_outcome pd_trace_gain(struct pd_moves *moves, const struct pd_growth *growth,
                              uint32_t *loser);

/* Whether only one side ever ran the function. */
static inline bool pd_is_one_sided(const struct pd_comparison *comparison, uint32_t function)
{
    const struct pd_series *series = &comparison->functions[PD_INCLUSIVE][function];
    return !series->side[PD_BASE].present || !series->side[PD_HEAD].present;
}
