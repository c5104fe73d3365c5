/* The few elements of a summary, in plain text, Markdown and HTML. Names stay
 * text in all three. */
#pragma once

#include "base/base.h"
#include "base/tabulate.h"
#include "names/display_names.h"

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
    const struct pd_display_names *display_names; /* of functions; may be NULL */
    bool has_keys;                                /* in the place of functions */
    const char *weight;                           /* or NULL */
};

void pd_markup_open(const struct pd_markup *markup, enum pd_element element);
void pd_markup_close(const struct pd_markup *markup, enum pd_element element);

/* A page shows these as colours. */
enum pd_tone { PD_NEUTRAL, PD_BAD, PD_GOOD, PD_DOUBTFUL };

void pd_markup_open_title(const struct pd_markup *markup, enum pd_tone tone);

/* A short word of our own, for a cell. */
struct pd_toned_word {
    char text[64];
};
struct pd_toned_word pd_markup_word(const struct pd_markup *markup, const char *word,
                                    enum pd_tone tone);

/* Of our own words and figures. */
void pd_markup_paragraph(const struct pd_markup *markup, const char *format, ...) PRINTF_LIKE(2, 3);

/* A heading, and a list that the caller closes. */
void pd_markup_open_section(const struct pd_markup *markup, const char *title);

/* A section of untrusted sentences, which end in NULL; nothing if there are none. */
void pd_markup_notes(const struct pd_markup *markup, const char *const *notes);

/* Begins a table, which the caller fills and ends. */
struct pd_tabulator pd_markup_table(const struct pd_markup *markup, const char *const *titles,
                                    size_t columns);

/* An event, with the weight that its costs are sums of. */
void pd_markup_event(const struct pd_markup *markup, const char *name);

/* Untrusted text: as prose, or as code that loses its start if it is very long. */
void pd_markup_text(const struct pd_markup *markup, const char *text);
void pd_markup_name(const struct pd_markup *markup, const char *name);
void pd_markup_name_in_cell(const struct pd_markup *markup, const char *name);

/* Prose as a cell of markup, which the caller frees even on failure. */
perfdata_error *pd_markup_text_cell(struct pd_markup markup, const char *text, char **cell);
