/* perfdata trend: where, in a history of runs, costs changed. */
#include "filter.h"
#include "input.h"
#include "judging.h"
#include "warnings.h"

#include <stdlib.h>

enum { ORDER_BY = 0x100, MEASURE, MIN_CHANGE, MIN_IMPACT, ALPHA };

struct request {
    const char *database;
    struct perfdata_filter filter;
    struct perfdata_trend_options options;
    struct outputs outputs;
};

static const struct argp_option flags[] = {
    {"order-by", ORDER_BY, "KEY", 0, "Order the runs by this tag's value (default: by date)"},
    {"measure", MEASURE, "LIST", 0, "Follow only some of elapsed, cpu and memory (default: all)"},
    {"min-change", MIN_CHANGE, "PERCENT", 0, "A change is this much of its own cost (5)"},
    {"min-impact", MIN_IMPACT, "PERCENT", 0, "A change is this much of the total (0.5)"},
    {"alpha", ALPHA, "CHANCE", 0, "The accepted chance of any false alarm (0.01)"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->outputs;
        state->child_inputs[1] = &request->filter;
        break;
    case ORDER_BY:
        request->options.order_by = arg;
        break;
    case MEASURE:
        request->options.measures = parse_measures(arg);
        break;
    case MIN_CHANGE:
        request->options.min_change = parse_percent("--min-change", arg, true);
        break;
    case MIN_IMPACT:
        request->options.min_impact = parse_percent("--min-impact", arg, true);
        break;
    case ALPHA:
        request->options.alpha = parse_alpha(arg);
        break;
    case ARGP_KEY_ARG:
        if (request->database)
            fail("expected one database, but '%s' follows '%s'; `perfdata import` merges them", arg,
                 request->database);
        request->database = arg;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static perfdata_error *write_trend(const void *trend,
                                   const struct perfdata_diff_write_options *options, FILE *out)
{
    return perfdata_trend_write(trend, options, out);
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&output_flags}, {&run_filter_flags, 0, "Choosing runs and samples:", 1}, {0}};
    static const struct argp parser = {
        .options = flags,
        .parser = parse,
        .args_doc = "[DB]",
        .doc = "Find the steps and the creep of the total and of each function, over the runs of a "
               "database, by default perf.db. The page has plots.",
        .children = children};
    struct request request = {
        .filter.end_at_waiter = true,
        .options = {.size = sizeof request.options, .filter = &request.filter}};
    parse_arguments(&parser, argc, argv, 0, &request);
    request.database = request.database ?: DEFAULT_DATABASE;
    perfdata_db *db = open_database(request.database);
    perfdata_trend *trend;
    check(perfdata_trend_run(db, &request.options, &trend));
    warn_of_chosen(db, request.filter.recording, request.filter.tags,
                   stacks_of(request.filter.event));
    write_outputs(&request.outputs, write_trend, trend);
    perfdata_trend_free(trend);
    perfdata_db_close(db);
    pd_filter_free(&request.filter);
    free((void *)request.outputs.paths);
    return EXIT_SUCCESS;
}

const struct command trend_command = {"trend", "Find where costs changed in a history of runs",
                                      run};
