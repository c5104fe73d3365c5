#include "judging.h"

#include "../libperfdata/analysis/measure_table.h"
#include "filter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

/* A budget file: the flags of `perfdata diff`, one to a line, to be checked in with a project. */
/* A line is `name = value`, or a bare name for a flag without one. Values of SQL can go on over
 * indented lines, and are taken as they are; other values may be quoted, or end in a comment. */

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

/* Gives each setting to `parser` or to a child of it, as if it were a flag. Returns the text that
 * the values point into, which the caller frees. */
static char *read_budget(const char *path, const struct argp *parser, void *input)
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

enum {
    BUDGET = 0x1300,

    MEASURE,
    MIN_CHANGE,
    MIN_IMPACT,
    ALPHA,
    NOISE,
    SHARES,
    PAIRED,
    IGNORE,
    ONLY,
    ASSERT,
    BASE_LABEL,
    HEAD_LABEL,
    BASE_TAG,
    HEAD_TAG,
    BASE_FROM,
    HEAD_FROM,
    BASE_TO,
    HEAD_TO,
    BASE_WHERE,
    HEAD_WHERE,
};

double parse_percent(const char *flag, const char *value, bool zero_allowed)
{
    char *end;
    double percent = strtod(value, &end);
    const char *unit = end + strspn(end, " ");
    if (end == value || (*unit && strcmp(unit, "%") != 0) || !isfinite(percent) || percent < 0 ||
        (percent == 0 && !zero_allowed))
        fail("%s cannot be '%s'; use a percentage%s, such as 5 or 0.5", flag, value,
             zero_allowed ? "" : " above 0");
    return percent > 0 ? percent / 100 : -1;
}

double parse_alpha(const char *value)
{
    char *end;
    double alpha = strtod(value, &end);
    if (*end || !(alpha > 0 && alpha < 0.5))
        fail("--alpha cannot be '%s'; use a chance between 0 and 0.5, such as 0.01", value);
    return alpha;
}

/* Of the first `length` letters. */
static enum perfdata_measure parse_measure(const char *flag, const char *text, size_t length)
{
    while (length && strchr(blanks, text[length - 1]))
        length--;
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++)
        if (strlen(pd_measures[measure].name) == length &&
            !strncasecmp(text, pd_measures[measure].name, length))
            return measure;
    fail("'%.*s' is not a measure; %s takes elapsed, cpu and memory", (int)length, text, flag);
}

uint64_t parse_measures(const char *list)
{
    static const char separators[] = ",; \t";
    uint64_t measures = 0;
    do {
        list += strspn(list, separators);
        measures |= 1U << parse_measure("--measure", list, strcspn(list, separators));
        list += strcspn(list, separators);
    } while (list[strspn(list, separators)]);
    return measures;
}

static void parse_min_change(const char *value, struct perfdata_diff_options *options)
{
    const char *sign = strchr(value, '=');
    *(sign ? &options->min_changes[parse_measure("--min-change", value, sign - value)]
           : &options->min_change) = parse_percent("--min-change", sign ? sign + 1 : value, true);
}

static const struct argp_option rule_options[] = {
    {"measure", MEASURE, "LIST", 0, "Judge only some of elapsed, cpu and memory (default: all)"},
    {"min-change", MIN_CHANGE, "[MEASURE=]PERCENT", 0,
     "A regression is this much of its own cost (5)"},
    {"min-impact", MIN_IMPACT, "PERCENT", 0, "A regression is this much of the total (0.5)"},
    {"alpha", ALPHA, "CHANCE", 0, "The accepted chance of a false alarm (0.01)"},
    {"noise", NOISE, "PERCENT", 0, "How much runs vary, until they show it themselves (10)"},
    {"shares", SHARES, NULL, 0, "Compare shares of each run, for runs of fixed duration"},
    {"paired", PAIRED, NULL, 0, "The nth base run and the nth head run met the same machine"},
    {"ignore", IGNORE, "FUNCTION", 0, "Leave out this function and what it calls (repeatable)"},
    {"only", ONLY, "FUNCTION", 0, "Judge only these functions and their total (repeatable)"},
    {"assert", ASSERT, "SQL", 0, "Fail unless this SELECT is true (repeatable)"},
    {NULL, 0, NULL, 0, "Telling the sides apart:", 2},
    {"base-label", BASE_LABEL, "LABEL", 0,
     "The base is the recordings with this label, or else this id"},
    {"head-label", HEAD_LABEL, "LABEL", 0,
     "The head is the recordings with this label, or else this id"},
    {"base-tag", BASE_TAG, "KEY[=VALUE]", 0,
     "The base is the recordings with this tag (repeatable)"},
    {"head-tag", HEAD_TAG, "KEY[=VALUE]", 0,
     "The head is the recordings with this tag (repeatable)"},
    {"base-from", BASE_FROM, "SECONDS", 0, "As --from, for the base alone"},
    {"head-from", HEAD_FROM, "SECONDS", 0, "As --from, for the head alone"},
    {"base-to", BASE_TO, "SECONDS", 0, "As --to, for the base alone"},
    {"head-to", HEAD_TO, "SECONDS", 0, "As --to, for the head alone"},
    {"base-where", BASE_WHERE, "SQL", 0, "As --where, for the base alone"},
    {"head-where", HEAD_WHERE, "SQL", 0, "As --where, for the head alone"},
    {0},
};

static error_t parse_side(int key, char *arg, struct perfdata_diff_options *options)
{
    bool of_base = key == BASE_FROM || key == BASE_TO || key == BASE_WHERE;
    struct perfdata_diff_part *part = of_base ? &options->base_part : &options->head_part;
    switch (key) {
    case BASE_LABEL:
    case HEAD_LABEL:
        *(key == BASE_LABEL ? &options->base_label : &options->head_label) = arg;
        break;
    case BASE_TAG:
    case HEAD_TAG:
        append(key == BASE_TAG ? &options->base_tags : &options->head_tags, arg);
        break;
    case BASE_FROM:
    case HEAD_FROM:
        part->from_ns = parse_seconds(of_base ? "--base-from" : "--head-from", arg);
        break;
    case BASE_TO:
    case HEAD_TO:
        if (!(part->to_ns = parse_seconds(of_base ? "--base-to" : "--head-to", arg)))
            fail("a time range must end after it starts");
        break;
    case BASE_WHERE:
    case HEAD_WHERE:
        part->where = arg;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static error_t parse_rule(int key, char *arg, struct argp_state *state)
{
    struct rules *rules = state->input;
    struct perfdata_diff_options *options = &rules->options;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &rules->filter;
        options->size = sizeof *options;
        options->filter = &rules->filter;
        rules->filter.end_at_waiter = true;
        break;
    case MEASURE:
        options->measures = parse_measures(arg);
        break;
    case MIN_CHANGE:
        parse_min_change(arg, options);
        break;
    case MIN_IMPACT:
        options->min_impact = parse_percent("--min-impact", arg, true);
        break;
    case ALPHA:
        options->alpha = parse_alpha(arg);
        break;
    case NOISE:
        options->noise = parse_percent("--noise", arg, false);
        break;
    case SHARES:
        options->shares = true;
        break;
    case PAIRED:
        options->paired = true;
        break;
    case IGNORE:
        append(&options->ignore, arg);
        break;
    case ONLY:
        append(&options->only, arg);
        break;
    case ASSERT:
        append(&options->assertions, arg);
        break;
    default:
        return parse_side(key, arg, options);
    }
    return 0;
}

static const struct argp rule_flags = {
    rule_options, parse_rule,
    .children = (const struct argp_child[]){{&run_filter_flags, 0, "Choosing samples:", 3}, {0}}};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct judging *judging = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &judging->outputs;
        state->child_inputs[1] = &judging->rules;
    } else if (key != BUDGET) {
        return ARGP_ERR_UNKNOWN;
    } else if (judging->budget) {
        fail("--budget can be given only once");
    } else {
        judging->budget = read_budget(arg, &rule_flags, &judging->rules);
    }
    return 0;
}

const struct argp judging_flags = {
    .options =
        (const struct argp_option[]){{"budget", BUDGET, "FILE", 0,
                                      "Read flags for judging and choosing samples from this file"},
                                     {0}},
    .parser = parse,
    .children = (const struct argp_child[]){{&output_flags}, {&rule_flags, 0, "Judging:", 1}, {0}}};

static perfdata_error *write_diff(const void *diff,
                                  const struct perfdata_diff_write_options *options, FILE *out)
{
    return perfdata_diff_write_with_options(diff, options, out);
}

int write_verdict(const struct judging *judging, const perfdata_diff *diff)
{
    write_outputs(&judging->outputs, write_diff, diff);
    return perfdata_diff_result(diff)->failed ? EXIT_REGRESSION : EXIT_SUCCESS;
}

void free_judging(struct judging *judging)
{
    const struct perfdata_diff_options *options = &judging->rules.options;
    const char *const *lists[] = {judging->outputs.paths, options->ignore,    options->only,
                                  options->assertions,    options->base_tags, options->head_tags};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free((void *)lists[i]);
    pd_filter_free(&judging->rules.filter);
    free(judging->budget);
}
