/* A diff as a page: its summary, and a differential flame graph for each event. */
#pragma once

#include "diff/state.h"
#include "export/flame.h"

/* Fills a zeroed graph, which has text of the diff's. The caller frees it even on failure. */
perfdata_error *pd_diff_graph(const perfdata_diff *diff, bool full_names, struct pd_flame *flame);

perfdata_error *pd_diff_write_page(const perfdata_diff *diff,
                                   const struct perfdata_diff_write_options *options, FILE *out);
