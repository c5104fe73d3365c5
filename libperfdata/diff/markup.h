/* The few elements of a summary, in plain text, Markdown and HTML. Names stay text in all three. */
#ifndef PD_DIFF_MARKUP_H
#define PD_DIFF_MARKUP_H

#include "base/base.h"

#include <perfdata/diff.h>

enum pd_element {
    PD_TITLE,
    PD_HEADING,
    PD_PARAGRAPH,
    PD_LIST,
    PD_ITEM,
    PD_TABLE,
    PD_ROW,
    PD_ELEMENTS,
};

struct pd_markup {
    FILE *out;
    enum perfdata_diff_format format;
};

struct pd_column {
    const char *title;
    int width; /* in plain text; positive for numbers, which are aligned to the right */
};

void pd_markup_open(const struct pd_markup *markup, enum pd_element element);
void pd_markup_close(const struct pd_markup *markup, enum pd_element element);

/* Untrusted text: as prose, or as code that is cut short if it is very long. */
void pd_markup_text(const struct pd_markup *markup, const char *text);
void pd_markup_name(const struct pd_markup *markup, const char *name);
void pd_markup_name_in_cell(const struct pd_markup *markup, const char *name);

/* Starts a cell of a row with `text`, which is trusted. The caller may add to the last cell. */
void pd_markup_cell(const struct pd_markup *markup, const struct pd_column *column,
                    const char *text);

void pd_markup_header(const struct pd_markup *markup, const struct pd_column *columns,
                      size_t count);

#endif
