/* Splitting text in place into lines of fields with blanks between. */
#ifndef PD_BASE_LINES_H
#define PD_BASE_LINES_H

#include "base/text.h"

#include <ctype.h>

struct pd_line_reader {
    char *at, *end;
};

/* A NUL must follow the text. */
static inline struct pd_line_reader pd_line_reader(char *text, size_t size)
{
    return (struct pd_line_reader){text + (pd_starts_with(text, "\xef\xbb\xbf") ? 3 : 0),
                                   text + size};
}

/* Fields are too short for strspn() and strtoull() to pay. */
static inline char *pd_past_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* The next line without the blanks around it, or NULL after the last. */
static inline char *pd_next_line(struct pd_line_reader *lines)
{
    /* A file that was emptied while its writer went on starts with a hole, of any size. */
    while (lines->at < lines->end && !*lines->at)
        lines->at++;
    if (lines->at >= lines->end)
        return NULL;
    char *line = lines->at, *end = line + strcspn(line, "\r\n");
    lines->at = end + 1;
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return pd_past_blanks(line);
}

/* Cuts the first field off a line. It is empty if the line is. */
static inline char *pd_take_field(char **line)
{
    char *field = *line, *end = field + strcspn(field, " \t");
    *line = pd_past_blanks(end);
    *end = '\0';
    return field;
}

/* It may start with 0x. */
static inline bool pd_take_hex(char **line, uint64_t *value)
{
    char *first = *line + ((*line)[0] == '0' && ((*line)[1] | 0x20) == 'x' ? 2 : 0), *at = first;
    for (*value = 0; isxdigit((unsigned char)*at) && !(*value >> 60); at++)
        *value = *value << 4 | ((*at & 15) + (*at >> 6) * 9);
    *line = pd_past_blanks(at);
    return at > first && (!*at || *line > at);
}

#endif
