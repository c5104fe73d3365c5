/* A function's instructions for people: among their source lines, with loops drawn and what is cold
 * folded. */
#ifndef TOOLS_ANNOTATE_TEXT_H
#define TOOLS_ANNOTATE_TEXT_H

#include "screen.h"

/* The columns of its rows. */
enum {
    ADDRESS = LABELS,
    INSTRUCTION,
    FILE_NAME,
    LINE,
    SOURCE,
    INLINE_CHAIN,
    FUNCTION,
    OBJECT,
    PART,
    LOOP_START,
    TAKEN,
    MISPREDICTED,
    SHORT_FUNCTION,
};

struct annotation_style {
    bool shows_all, full_names;
};

void print_annotation(const struct perfdata_summary *summary, perfdata_rows *rows,
                      struct annotation_style style);

#endif
