/* Which functions of one family, in a new run, are which of those that earlier runs had.
 *
 * The surest evidence is used first: a name that cannot shift, the file, the machine code, the
 * function that a proxy calls. What is left is lined up in the order of the source, by name and by
 * cost. A function that nothing speaks for gets no partner. */
#pragma once

#include "analysis/evidence.h"
#include "names/canonical.h"

/* A function as one run shows it. */
struct pd_relative {
    const struct pd_canonical *canonical; /* whose names are interned */
    uint64_t build;                       /* a hash of its object's build id, or 0 */
    struct pd_function_evidence evidence;
    uint32_t target; /* of a proxy: the number that its callee has in all runs, or 0 */
    struct pd_relative *partner;
};
typedef VEC(struct pd_relative *) pd_relatives;

struct pd_family {
    pd_relatives earlier, later;
    bool is_same_work; /* in all runs, so that a function costs about the same in each */
};

/* Whether the two cannot be one function. It needs no costs. */
bool pd_are_distinct(const struct pd_relative *a, const struct pd_relative *b);

/* Sets the partners of those that have none. The earlier ones are listed as they were last seen. */
perfdata_error *pd_pair_relatives(struct pd_family *family);
