/* The instructions by which a function returns. It reads the code from start to end, once. */
#pragma once

#include "base/cursor.h"
#include "base/sort.h"

/* Adds the addresses of those in one part of a function, whose `code` is at `address`. Clears
 * `*is_whole` if the function may leave its `parts` by a jump, of which the first has its start, or
 * the machine is not known. */
typedef VEC(uint64_t) pd_addresses;
perfdata_error *pd_find_returns(unsigned machine, struct pd_cursor code, uint64_t address,
                                const pd_ranges *parts, pd_addresses *returns, bool *is_whole);
