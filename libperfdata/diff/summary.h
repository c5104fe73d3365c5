/* What a person reads of a finished diff: the verdict, a table for each event with the changes that
 * deserve a row, and why each regression happened. */
#pragma once

#include "diff/state.h"

/* As text, as Markdown, or as a piece of HTML. The options have a limit. A failed write is left in
 * the stream. */
perfdata_error *pd_diff_write_summary(const perfdata_diff *diff,
                                      const struct perfdata_diff_write_options *options, FILE *out);
