/* The HTML page: the summary, above a flame graph of the head that is coloured by its change. */
#ifndef PD_DIFF_PAGE_H
#define PD_DIFF_PAGE_H

#include "diff/state.h"

perfdata_error *pd_diff_write_page(const perfdata_diff *diff,
                                   const struct perfdata_diff_write_options *options, FILE *out);

#endif
