#include "judging.h"

#include "diff_budget.h"
#include "filter.h"
#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUDGET = 0x1300,
    FORMAT,
    TITLE,
    FULL_NAMES,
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

const char *const verdict_formats[] = {"text", "json", "markdown", "html", NULL};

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

static const struct argp_option rule_options[] = {
    {"min-change", MIN_CHANGE, "PERCENT", 0, "A regression is this much of its own cost (5)"},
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
        break;
    case MIN_CHANGE:
        options->min_change = parse_percent("--min-change", arg, true);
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
    .children = (const struct argp_child[]){{&filter_flags, 0, "Choosing samples:", 3}, {0}}};

static const struct argp_option output_options[] = {
    {"budget", BUDGET, "FILE", 0, "Read flags for judging and choosing samples from this file"},
    {"format", FORMAT, "FORMAT", 0, "text, json, markdown or html (default: by the name of -o)"},
    {"output", 'o', "FILE", 0, "Write to this file (repeatable)"},
    {"title", TITLE, "TEXT", 0, "Put this before the verdict"},
    {"limit", 'n', "ROWS", 0, "The most rows for each verdict (15); JSON has all"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {0},
};

static error_t parse_output(int key, char *arg, struct argp_state *state)
{
    struct judging *judging = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &judging->rules;
        judging->format = -1;
        break;
    case BUDGET:
        if (judging->budget)
            fail("--budget can be given only once");
        judging->budget = read_budget(arg, &rule_flags, &judging->rules);
        break;
    case FORMAT:
        judging->format = parse_choice("--format", arg, verdict_formats);
        break;
    case FULL_NAMES:
        judging->writing.full_names = true;
        break;
    case TITLE:
        judging->writing.title = arg;
        break;
    case 'n':
        judging->writing.limit = parse_integer("--limit", arg, 0, INT32_MAX) ?: INT32_MAX;
        break;
    case 'o':
        check_output(arg);
        append(&judging->outputs, arg);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp judging_flags = {
    .options = output_options,
    .parser = parse_output,
    .children = (const struct argp_child[]){{&rule_flags, 0, "Judging:", 1}, {0}}};

enum perfdata_diff_format format_of_path(const char *path)
{
    static const char *const extensions[] = {".txt", ".json", ".md", ".html"};
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (!strcmp(extension, extensions[i]))
            return i;
    return PERFDATA_DIFF_TEXT;
}

/* Among several outputs, --format is for those whose names do not tell. */
static void write_output(const struct judging *judging, const perfdata_diff *diff, const char *path,
                         const char *input)
{
    struct perfdata_diff_write_options options = judging->writing;
    options.size = sizeof options;
    options.format = format_of_path(path);
    if (judging->format >= 0 && (length_of(judging->outputs) < 2 || !options.format))
        options.format = judging->format;
    FILE *out = open_output(path, input);
    check(perfdata_diff_write_with_options(diff, &options, out));
    close_output(out, path);
}

int write_verdict(const struct judging *judging, const perfdata_diff *diff, const char *input)
{
    if (!judging->outputs)
        write_output(judging, diff, NULL, input);
    for (const char *const *path = judging->outputs; path && *path; path++)
        write_output(judging, diff, *path, input);
    return perfdata_diff_result(diff)->failed ? EXIT_REGRESSION : EXIT_SUCCESS;
}

void free_judging(struct judging *judging)
{
    const struct perfdata_diff_options *options = &judging->rules.options;
    const char *const *lists[] = {judging->outputs,    options->ignore,    options->only,
                                  options->assertions, options->base_tags, options->head_tags};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free((void *)lists[i]);
    free_filter(&judging->rules.filter);
    free(judging->budget);
}
