/* Reports for people: fitted to the terminal, and coloured where it allows. All rows that are shown
 * are read first, since the widest decide the layout. */
#pragma once

#include "profile.h"

static inline bool is_tree(enum perfdata_report_kind kind)
{
    return kind == PERFDATA_REPORT_TOP_DOWN || kind == PERFDATA_REPORT_BOTTOM_UP ||
           kind == PERFDATA_REPORT_PROCESS_TREE;
}

struct report_style {
    enum perfdata_report_kind kind;
    size_t most_rows; /* if not 0, rows beyond it are only counted */
    bool full_names;
};

void print_report(const struct perfdata_summary *summary, perfdata_rows *rows,
                  struct report_style style);
