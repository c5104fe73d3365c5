/* The instructions by which a function returns. It reads the code from start to end, once. */
#pragma once

#include "base/cursor.h"
#include "base/sort.h"

/* All zero is empty. */
struct pd_returns {
    VEC(uint64_t) addresses;
    bool has_other_exit; /* it may leave by a jump, or the machine is not known */
    bool jumps_to_start;
};

/* Takes in one of a function's `parts`, whose `code` is at `address`. The first has its start. */
perfdata_error *pd_find_returns(unsigned machine, struct pd_cursor code, uint64_t address,
                                const pd_ranges *parts, struct pd_returns *returns);

static inline void pd_returns_free(struct pd_returns *returns)
{
    VEC_FREE(&returns->addresses);
}
