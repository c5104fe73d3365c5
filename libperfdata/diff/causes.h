/* One cause is one regression. A program that calls fdatasync more makes many of the kernel's
 * functions cost more, and takes longer too. These make all but one of such regressions a part of
 * that one. They never change whether a diff fails.
 *
 * A caller counts if 70% of the growth lies below it. Besides the rules for callers, page faults
 * go under a function that holds more memory, a small regression of the system under one three
 * times as large, and a total under that of another measure whose cause explains half of it. */
#pragma once

#include "diff/fold.h"

/* Among the regressions of one comparison, once all have their verdicts. The function that is found
 * to be a cause may have had no verdict, and then gets one without a path. */
perfdata_error *pd_find_causes(struct pd_folding *folding, const struct pd_tests *tests,
                               double alpha);

/* Among those of different measures, once all are judged. */
perfdata_error *pd_join_causes(perfdata_diff *diff);
