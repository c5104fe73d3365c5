/* A line is `name = value`, or a bare name for a flag without one. Values of SQL can go on over
 * indented lines, and are taken as they are; other values may be quoted, or end in a comment. */
#include "diff_budget.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

enum { LARGEST_FILE = 1 << 20 };

static const char blanks[] = " \t\r", byte_order_mark[] = "\xef\xbb\xbf";

struct budget {
    const char *path;
    const struct argp *parser;
    void *input;
    char *rest; /* the lines not yet read; NULL after the last */
    unsigned line;
    size_t indent; /* of the setting being read */
    char *flags;   /* where the next one is written, as --name=value */
};

/* The flags take more room than the lines that they come from, and go after them. */
static char *read_text(const char *path, char **flags)
{
    FILE *file = fopen(path, "re");
    char *text = allocated(calloc(4, LARGEST_FILE + 1));
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    if (!file || ferror(file))
        fail("cannot read the budget %s: %s", path, strerror(errno));
    fclose(file);
    if (size > LARGEST_FILE)
        fail("%s is too large for a budget; the limit is 1 MiB", path);
    if (strlen(text) < size || u8_check((const uint8_t *)text, size))
        fail("%s is not UTF-8 text; save the budget as UTF-8", path);
    *flags = text + size + 1;
    return text;
}

static char *trimmed(char *text)
{
    text += strspn(text, blanks);
    for (size_t length = strlen(text); length && strchr(blanks, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *next_line(struct budget *budget)
{
    char *line = budget->rest, *end = line + strcspn(line, "\r\n");
    budget->rest = *end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
    budget->line++;
    *end = '\0';
    return trimmed(line);
}

static const struct argp_option *find_among(const struct argp_option *option, const char *name)
{
    for (; option->name || option->doc; option++)
        if (option->name && !strcmp(option->name, name))
            return option;
    return NULL;
}

static const struct argp_option *find_option(const struct argp *parser, const char *name)
{
    const struct argp_option *found = find_among(parser->options, name);
    for (const struct argp_child *child = parser->children; !found && child->argp; child++)
        found = find_among(child->argp->options, name);
    return found;
}

/* Whether the next line is indented further than the setting, and is no comment. */
static bool is_continued(const struct budget *budget)
{
    size_t indent = budget->rest ? strspn(budget->rest, " \t") : 0;
    return indent > budget->indent && !strchr("#\r\n", budget->rest[indent]);
}

static char *plain_value(char *value)
{
    for (char *hash = value; (hash = strchr(hash, '#')); hash++) {
        if (hash == value || strchr(blanks, hash[-1])) {
            *hash = '\0';
            break;
        }
    }
    value = trimmed(value);
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Writes the value of the setting at `end`, and returns the new end. */
static char *put_value(struct budget *budget, const struct argp_option *option, char *value,
                       char *end)
{
    if (!option->arg || strcmp(option->arg, "SQL") != 0)
        return stpcpy(end, plain_value(value));
    end = stpcpy(end, trimmed(value));
    while (is_continued(budget))
        end = stpcpy(stpcpy(end, "\n"), next_line(budget));
    return end;
}

static void apply_line(struct budget *budget, char *line)
{
    unsigned number = budget->line;
    char *value = line, *name = plain_value(strsep(&value, "="));
    const struct argp_option *option = find_option(budget->parser, name);
    if (!option)
        fail("%s:%u: '%s' is not a setting; write NAME = VALUE, with a name from `perfdata diff "
             "--help`, such as min-change = 10",
             budget->path, number, name);
    char *flag = budget->flags, *start = flag + sprintf(flag, "--%s%s", name, value ? "=" : "");
    char *end = value ? put_value(budget, option, value, start) : start;
    if (option->arg && end == start)
        fail("%s:%u: %s needs a value; write %s = %s", budget->path, number, name, name,
             option->arg);
    if (!option->arg && value)
        fail("%s:%u: %s takes no value; write it alone, or leave it out", budget->path, number,
             name);
    budget->flags = end + 1;
    char *words[] = {(char *)budget->path, flag, NULL};
    parse_arguments(budget->parser, 2, words, ARGP_NO_HELP, budget->input);
}

char *read_budget(const char *path, const struct argp *parser, void *input)
{
    struct budget budget = {path, parser, input};
    char *text = budget.rest = read_text(path, &budget.flags);
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        budget.rest += strlen(byte_order_mark);
    while (budget.rest) {
        budget.indent = strspn(budget.rest, " \t");
        char *line = next_line(&budget);
        if (*line && *line != '#')
            apply_line(&budget, line);
    }
    return text;
}
