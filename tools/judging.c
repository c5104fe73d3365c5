#include "judging.h"

#include "diff_budget.h"
#include "filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUDGET = 0x1300,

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
        rules->filter.end_at_waiter = true;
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
