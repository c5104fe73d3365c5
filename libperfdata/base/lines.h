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
    return line + strspn(line, " \t");
}

/* Cuts the first field off a line. It is empty if the line is. */
static inline char *pd_take_field(char **line)
{
    char *field = *line, *end = field + strcspn(field, " \t");
    *line = end + strspn(end, " \t");
    *end = '\0';
    return field;
}

static inline bool pd_take_hex(char **line, uint64_t *value)
{
    char *field = pd_take_field(line), *end;
    *value = strtoull(field, &end, 16);
    return isxdigit((unsigned char)*field) && !*end;
}

#endif
