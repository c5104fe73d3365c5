/* `perfdata latency`: its flags. */
#include "latency_text.h"
#include "screen.h"
#include "subject.h"
#include "table.h"

#include <stdlib.h>

enum { LIMIT = 'n', FORMAT = 0x100 };

struct request {
    struct subject subject;
    struct perfdata_latency_options latency;
    enum pd_table_format format;
    bool has_limit;
};

static const struct argp_option options[] = {
    {"limit", LIMIT, "ROWS", 0,
     "The most rows of a kind; 0 is all (default: a few in a table, else all)"},
    {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->subject;
        break;
    case LIMIT:
        request->latency.limit = parse_integer("--limit", arg, 0, INT32_MAX);
        request->has_limit = true;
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
        .options = options,
        .parser = parse,
        .doc = "Show which threads waited, where in their code and for whom; how long they queued "
               "for a processor; and the slowest system calls. --where is a condition on the view "
               "`off_cpu`.",
        .children = subject_children,
    };
    struct request request = {.subject.is_about_waits = true,
                              .latency.size = sizeof request.latency};
    parse_arguments(&parser, argc, argv, 0, &request);
    if (request.subject.filter.event)
        notice("warning: latency looks at waits and system calls, so --event is left out");
    free((void *)request.subject.filter.event);
    request.subject.filter.event = request.subject.filter.where ? text_of("off-cpu") : NULL;
    if (request.format == PD_TABLE_TEXT)
        read_by_people(&request.subject);

    open_subject(&request.subject);
    perfdata_rows *rows;
    check(perfdata_latency(request.subject.selection, &request.latency, &rows));
    if (request.format == PD_TABLE_TEXT)
        print_latency(rows, !request.has_limit);
    else
        print_rows(rows, request.format);
    mention_warnings(rows);
    perfdata_rows_free(rows);
    close_subject(&request.subject);
    return EXIT_SUCCESS;
}

const struct command latency_command = {"latency", "Show where threads waited, and for whom", run};
