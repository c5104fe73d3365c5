/* The order of a history's runs: by their dates, or by a tag whose values are numbers, versions or
 * dates. Where the values can be read in several ways, the runs' dates decide. Values that have no
 * order, such as commit hashes, come in the order of their first runs. */
#pragma once

#include "base/vec.h"

struct pd_ranked_run {
    int64_t id, date_ns;
    const char *rank; /* the value of the tag that orders it; NULL in all runs, or in none */
    int64_t key;      /* what that value comes to */
};
typedef VEC(struct pd_ranked_run) pd_ranked_runs;

enum pd_run_order { PD_AS_DATES, PD_AGAINST_DATES, PD_BY_FIRST_RUN };

/* Sets the keys, and sorts the runs. */
perfdata_error *pd_order_runs(pd_ranked_runs *runs, enum pd_run_order *order);
