/* Untrusted text, for a terminal or a file. The program uses this too, so that all outputs agree.
 *
 * These characters are hidden ones: controls, those that reorder text or break lines,
 * non-characters, and bytes that are not UTF-8. They are spelled \xNN, a byte at a time. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* The ASCII in `reserved` is spelled out too. Returns the columns that the text takes; with a NULL
 * `out` it only counts them. */
size_t pd_put_plain(FILE *out, const char *text, const char *reserved);

/* The longest end of the text that takes at most so many columns there. */
const char *pd_end_that_fits(const char *text, size_t columns);

/* For an HTML or XML element or attribute. */
void pd_put_markup(FILE *out, const char *text);

/* As Markdown that has no markup. */
void pd_put_markdown_text(FILE *out, const char *text);

/* As a Markdown code span, which in a table must not end its cell. */
void pd_put_markdown_code(FILE *out, const char *text, bool in_table);

/* A blank, and then the word as a shell would take it. Hidden characters stay as they are. */
void pd_put_shell_word(FILE *out, const char *word);

/* In quotes. Hidden characters keep their value, as \uNNNN, unless it is for a page to show; then
 * it is also safe in a script element. */
void pd_put_json_string(FILE *out, const char *text, bool is_for_page);
