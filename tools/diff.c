/* perfdata diff: compares the runs of two builds, and exits with 1 if the head regressed. */
#include "diff_budget.h"
#include "filter.h"
#include "input.h"
#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BASE = 0x100,
    HEAD,
    BUDGET,
    FORMAT,
    BASE_LABEL,
    HEAD_LABEL,
    BASE_TAG,
    HEAD_TAG,
    TITLE,
    FULL_NAMES,
    MIN_CHANGE,
    MIN_IMPACT,
    ALPHA,
    NOISE,
    SHARES,
    IGNORE,
    ONLY,
    ASSERT,
};

/* What a budget file can set. */
struct rules {
    struct perfdata_diff_options options;
    struct perfdata_filter filter;
};

struct request {
    struct rules rules;
    struct perfdata_import_options import;
    const char *const *base, *const *head, *const *loose; /* inputs */
    const char *const **side;                             /* the list that the next input joins */
    char *budget;
    const char *output;
    int format; /* -1 until it is chosen */
    struct perfdata_diff_write_options writing;
};

static const char *const format_names[] = {"text", "json", "markdown", "html", NULL};

/* The library takes 0 for the default, and a negative number for no limit. */
static double parse_percent(const char *flag, const char *value, bool zero_allowed)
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

static double parse_alpha(const char *value)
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
    {"ignore", IGNORE, "FUNCTION", 0, "Leave out this function and what it calls (repeatable)"},
    {"only", ONLY, "FUNCTION", 0, "Judge only these functions and their total (repeatable)"},
    {"assert", ASSERT, "SQL", 0, "Fail unless this SELECT is true (repeatable)"},
    {"base-label", BASE_LABEL, "LABEL", 0,
     "The base is the recordings with this label, or else this id"},
    {"head-label", HEAD_LABEL, "LABEL", 0,
     "The head is the recordings with this label, or else this id"},
    {"base-tag", BASE_TAG, "KEY[=VALUE]", 0,
     "The base is the recordings with this tag (repeatable)"},
    {"head-tag", HEAD_TAG, "KEY[=VALUE]", 0,
     "The head is the recordings with this tag (repeatable)"},
    {0},
};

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
    case IGNORE:
        append(&options->ignore, arg);
        break;
    case ONLY:
        append(&options->only, arg);
        break;
    case ASSERT:
        append(&options->assertions, arg);
        break;
    case BASE_LABEL:
        options->base_label = arg;
        break;
    case BASE_TAG:
        append(&options->base_tags, arg);
        break;
    case HEAD_TAG:
        append(&options->head_tags, arg);
        break;
    case HEAD_LABEL:
        options->head_label = arg;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp rule_flags = {
    rule_options, parse_rule,
    .children = (const struct argp_child[]){{&filter_flags, 0, "Choosing samples:", 2}, {0}}};

static const struct argp_option request_options[] = {
    {"base", BASE, "INPUT...", 0, "The runs before the change"},
    {"head", HEAD, "INPUT...", 0, "The runs after it"},
    {"budget", BUDGET, "FILE", 0, "Read flags for judging and choosing samples from this file"},
    {"format", FORMAT, "FORMAT", 0, "text, json, markdown or html (default: by the name of -o)"},
    {"output", 'o', "FILE", 0, "Write to this file, not to standard output"},
    {"title", TITLE, "TEXT", 0, "Put this before the verdict"},
    {"limit", 'n', "ROWS", 0, "The most rows for each verdict (15); JSON has all"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {0},
};

/* Two bare inputs are the sides. One is both, if labels or tags tell them apart. */
static void settle_sides(struct request *request)
{
    const struct perfdata_diff_options *options = &request->rules.options;
    size_t loose = length_of(request->loose);
    bool labelled =
        (options->base_label || options->base_tags) && (options->head_label || options->head_tags);
    if (!request->base && !request->head && (loose == 2 || (loose == 1 && labelled))) {
        append(&request->base, request->loose[0]);
        append(&request->head, request->loose[loose - 1]);
    } else if (loose || !request->base || !request->head) {
        fail("diff needs two sides: give BASE HEAD, or --base INPUT... --head INPUT..., or one "
             "database with --base-label and --head-label, or --base-tag and --head-tag");
    }
}

static error_t parse_request(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->rules;
        state->child_inputs[1] = &request->import;
        request->side = &request->loose;
        break;
    case BASE:
    case HEAD:
        request->side = key == BASE ? &request->base : &request->head;
        /* fall through */
    case ARGP_KEY_ARG:
        append(request->side, arg);
        break;
    case BUDGET:
        if (request->budget)
            fail("--budget can be given only once");
        request->budget = read_budget(arg, &rule_flags, &request->rules);
        break;
    case FORMAT:
        request->format = parse_choice("--format", arg, format_names);
        break;
    case FULL_NAMES:
        request->writing.full_names = true;
        break;
    case TITLE:
        request->writing.title = arg;
        break;
    case 'n':
        request->writing.limit = parse_integer("--limit", arg, 0, INT32_MAX) ?: INT32_MAX;
        break;
    case 'o':
        request->output = arg;
        break;
    case ARGP_KEY_END:
        settle_sides(request);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static enum perfdata_diff_format format_for(const char *path)
{
    static const char *const extensions[] = {".txt", ".json", ".md", ".html"};
    const char *extension = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (!strcmp(extension, extensions[i]))
            return i;
    return PERFDATA_DIFF_TEXT;
}

static void write_result(const struct request *request, const perfdata_diff *diff)
{
    const char *path = request->output;
    FILE *out = open_output(path, request->head[0]);
    struct perfdata_diff_write_options options = request->writing;
    options.size = sizeof options;
    options.format = request->format < 0 ? (int)format_for(path) : request->format;
    check(perfdata_diff_write_with_options(diff, &options, out));
    close_output(out, path);
}

static perfdata_diff *compare(const struct request *request)
{
    size_t bases = length_of(request->base), count = bases + length_of(request->head);
    perfdata_db **dbs = allocated(calloc(count + 1, sizeof(perfdata_db *)));
    for (size_t i = 0; i < count; i++)
        dbs[i] =
            open_input(i < bases ? request->base[i] : request->head[i - bases], &request->import);
    perfdata_diff *diff = NULL;
    check(
        perfdata_diff_run(dbs, bases, dbs + bases, count - bases, &request->rules.options, &diff));
    for (size_t i = 0; i < count; i++)
        perfdata_db_close(dbs[i]);
    free(dbs);
    return diff;
}

static void free_request(struct request *request)
{
    const struct perfdata_diff_options *options = &request->rules.options;
    const char *const *lists[] = {request->base,      request->head,     request->loose,
                                  options->ignore,    options->only,     options->assertions,
                                  options->base_tags, options->head_tags};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free((void *)lists[i]);
    free_filter(&request->rules.filter);
    free(request->budget);
}

static int run(int argc, char **argv)
{
    const struct argp parser = {
        request_options, parse_request, "BASE HEAD\n--base INPUT... --head INPUT...",
        "Compare the runs of two builds, and find what got slower. An INPUT is a recording, or a "
        "database in which each recording is a run. Without --event, every sampled event is "
        "compared.\vExit status: 0 no regression, 1 a regression or a failed assertion, 2 any "
        "error.",
        (const struct argp_child[]){{&rule_flags, 0, "Judging:", 1},
                                    {&import_flags, 0, "When INPUT is a recording:", 3},
                                    {0}}};
    struct request request = {.import.code = PERFDATA_CODE_NONE, .format = -1};
    parse_arguments(&parser, argc, argv, ARGP_IN_ORDER, &request);
    check_output(request.output);
    perfdata_diff *diff = compare(&request);
    write_result(&request, diff);
    int status = perfdata_diff_result(diff)->failed ? EXIT_REGRESSION : EXIT_SUCCESS;
    perfdata_diff_free(diff);
    free_request(&request);
    return status;
}

const struct command diff_command = {"diff", "Compare two builds, and find what got slower", run};
