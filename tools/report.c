/* `perfdata report`: its flags. */
#include "filter.h"
#include "report_text.h"
#include "screen.h"
#include "table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TOP_DOWN = 0x100,
    BOTTOM_UP,
    PROCESS_TREE,
    CALLS,
    SOURCE,
    SOURCE_DIR,
    SORT,
    MIN_PERCENT,
    FORMAT,
    FULL_NAMES,
    WHOLE_STACKS
};
enum { SCREENFUL = 40 };

static const double tree_min_percent = 0.5;

struct request {
    struct profile profile;
    struct perfdata_report_options report;
    enum pd_table_format format;
    bool has_kind, has_limit, has_min_percent, full_names, whole_stacks;
};

static const struct argp_option options[] = {
    {"top-down", TOP_DOWN, NULL, 0, "The call tree, from the outermost callers"},
    {"bottom-up", BOTTOM_UP, NULL, 0, "The call tree, from the functions that were running"},
    {"process-tree", PROCESS_TREE, NULL, 0,
     "The processes, with their commands, starts and durations"},
    {"calls", CALLS, "FUNCTION", 0, "A function's callers and callees"},
    {"source", SOURCE, "FUNCTION", 0, "A function's source, with the cost of each line"},
    {"source-dir", SOURCE_DIR, "DIR", 0, "Where the source is, if it has moved"},
    {"sort", SORT, "COST", 0, "self (the default) or total"},
    {"limit", 'n', "ROWS", 0,
     "Only the costliest; 0 is all (default: 40 for a list on a terminal)"},
    {"min-percent", MIN_PERCENT, "PERCENT", 0, "Hide smaller totals (default: 0.5 for a tree)"},
    {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {"whole-stacks", WHOLE_STACKS, NULL, 0,
     "Off the CPU, charge the scheduler and not the code that asked to wait"},
    {0},
};

static void set_kind(struct request *request, enum perfdata_report_kind kind, const char *function)
{
    if (request->has_kind)
        fail("choose one of --top-down, --bottom-up, --process-tree, --calls and --source");
    request->has_kind = true;
    request->report.kind = kind;
    request->report.function = function;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->profile;
        break;
    case TOP_DOWN:
    case BOTTOM_UP:
        set_kind(request, key == TOP_DOWN ? PERFDATA_REPORT_TOP_DOWN : PERFDATA_REPORT_BOTTOM_UP,
                 NULL);
        break;
    case PROCESS_TREE:
        set_kind(request, PERFDATA_REPORT_PROCESS_TREE, NULL);
        break;
    case CALLS:
    case SOURCE:
        set_kind(request, key == CALLS ? PERFDATA_REPORT_CALLS : PERFDATA_REPORT_SOURCE, arg);
        break;
    case SOURCE_DIR:
        request->report.source_dir = arg;
        break;
    case SORT:
        request->report.by_total =
            parse_choice("--sort", arg, (const char *const[]){"self", "total", NULL});
        break;
    case 'n':
        request->report.limit = parse_integer("--limit", arg, 0, INT32_MAX);
        request->has_limit = true;
        break;
    case MIN_PERCENT:
        request->report.min_percent = parse_min_percent(arg);
        request->has_min_percent = true;
        break;
    case FULL_NAMES:
        request->full_names = true;
        break;
    case WHOLE_STACKS:
        request->whole_stacks = true;
        break;
    case FORMAT:
        request->format = parse_table_format(arg);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct argp parser = {
        options, parse, NULL,
        "Show where the cost went. Self cost is that of a function's own code, and total cost adds "
        "what it calls. A list has a row for each function, or for each value of the keys of --by.",
        profile_children};
    struct request request = {.report.size = sizeof request.report};
    parse_arguments(&parser, argc, argv, 0, &request);
    enum perfdata_report_kind kind = request.report.kind;
    if (is_tree(kind) && !request.has_min_percent && !request.has_limit)
        request.report.min_percent = tree_min_percent;
    bool is_list = kind == PERFDATA_REPORT_FUNCTIONS;
    if (is_list) { /* whose keys are columns, and not frames */
        request.report.by = request.profile.list_by = request.profile.filter.by;
        request.profile.filter.by = NULL;
    }
    bool is_by_time = request.report.by && !strncmp(request.report.by, "time", strlen("time"));
    bool fits_screen = is_list && !is_by_time && !request.has_limit && isatty(STDOUT_FILENO);

    if (request.format == PD_TABLE_TEXT && !request.full_names)
        read_by_people(&request.profile);
    request.profile.filter.end_at_waiter |=
        !request.whole_stacks && (is_list || kind == PERFDATA_REPORT_BOTTOM_UP);
    const struct perfdata_filter *filter = &request.profile.filter;
    /* Keys and conditions may be of the first event, and a program may count on getting that. */
    request.profile.takes_better_event = request.format == PD_TABLE_TEXT && !request.report.by &&
                                         !filter->by && !filter->weight && !filter->matches &&
                                         !filter->where;
    open_profile(&request.profile);
    perfdata_rows *rows = report_on(&request.profile, &request.report);
    if (request.format == PD_TABLE_TEXT)
        print_report(request.profile.summary, rows,
                     (struct report_style){.kind = kind,
                                           .most_rows = fits_screen ? SCREENFUL : 0,
                                           .full_names = request.full_names});
    else
        print_rows(rows, request.format);
    perfdata_rows_free(rows);
    free((void *)request.report.by);
    close_profile(&request.profile);
    return EXIT_SUCCESS;
}

const struct command report_command = {
    "report", "Show the costliest functions, lines, threads or call paths", run};
