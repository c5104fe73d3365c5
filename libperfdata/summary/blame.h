/* Which of the program's own functions a stack's cost is due to, and under which rule. */
#pragma once

#include "model/costs.h"
#include "summary/rules.h"

struct pd_blame {
    /* Locations, or 0. The owner is the innermost of the program outside the rule's functions. A
     * script's function stays the owner of what its runtime does for it. The callee is the
     * outermost function of the rule, or without one that of a library under the owner. Under an
     * interpreter a hot spot's owner is the function that ran, and a rule has none. */
    uint32_t owner, callee;
    uint8_t kind;        /* enum pd_finding_kind */
    bool is_of_script;   /* the owner is JIT code */
    bool is_of_module;   /* that of an installed Python module, as no script called it */
    uint8_t interpreted; /* not 0: it runs under an interpreter's loop, and no script has a name */
};

/* Makes an array by stack, which the caller frees. It takes one pass over the tree. */
perfdata_error *pd_blame_stacks(const struct pd_profile *profile, struct pd_blame **blames);

/* The owner of the most of some costs. */
struct pd_culprit {
    struct pd_cost all, own;
    uint32_t location; /* on its costliest line; 0 if none has an owner */
    size_t owners;     /* how many functions are */
    uint32_t callee;   /* the function that most of `all` goes to; or 0 */
    uint64_t callee_period, owned_period;
};

perfdata_error *pd_find_culprit(const struct pd_profile *profile, const struct pd_blame *blames,
                                const pd_stack_costs *costs, struct pd_culprit *culprit);

static inline uint32_t pd_function_of(const struct pd_profile *profile, uint32_t location)
{
    return profile->locations.items[location].function;
}

static inline uint32_t pd_innermost_location(const struct pd_profile *profile, uint32_t stack)
{
    return profile->frames.items[profile->stacks.items[stack].frame].first_location;
}
