/* The writers of a finished diff. */
#ifndef PD_DIFF_FORMATS_H
#define PD_DIFF_FORMATS_H

#include "diff/diff.h"

/* For people: as text, as Markdown, or as a piece of HTML. A failed write is left in the stream. */
void pd_diff_write_summary(const struct perfdata_diff_result *result,
                           enum perfdata_diff_format format, FILE *out);

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out);
perfdata_error *pd_diff_write_page(const perfdata_diff *diff, FILE *out);

#endif
