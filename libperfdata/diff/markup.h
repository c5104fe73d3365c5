/* The few elements of a summary besides its tables, in plain text, Markdown and HTML. Names stay
 * text in all three. */
#ifndef PD_DIFF_MARKUP_H
#define PD_DIFF_MARKUP_H

#include "base/base.h"
#include "names/captions.h"

#include <perfdata/diff.h>

enum pd_element {
    PD_TITLE,
    PD_HEADING,
    PD_PARAGRAPH,
    PD_LIST,
    PD_ITEM,
    PD_ELEMENTS,
};

struct pd_markup {
    FILE *out;
    enum perfdata_diff_format format;
    const struct pd_captions *captions; /* of functions; may be NULL */
};

void pd_markup_open(const struct pd_markup *markup, enum pd_element element);
void pd_markup_close(const struct pd_markup *markup, enum pd_element element);

/* Untrusted text: as prose, or as code that loses its start if it is very long. */
void pd_markup_text(const struct pd_markup *markup, const char *text);
void pd_markup_name(const struct pd_markup *markup, const char *name);
void pd_markup_name_in_cell(const struct pd_markup *markup, const char *name);

#endif
