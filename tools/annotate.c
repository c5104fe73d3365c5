/* `perfdata annotate`: its flags. */
#include "annotate_text.h"
#include "filter.h"
#include "screen.h"
#include "subject.h"
#include "table.h"

#include <stdlib.h>

enum { ALL = 0x100, SYNTAX, SOURCE_DIR, FORMAT, FULL_NAMES };

struct request {
    struct subject subject;
    struct perfdata_report_options report;
    enum pd_table_format format;
    bool shows_all;
};

static const struct argp_option options[] = {
    {"all", ALL, NULL, 0, "Show every instruction (default: a table folds what is cold)"},
    {"syntax", SYNTAX, "SYNTAX", 0, "For x86: att (the default) or intel"},
    {"source-dir", SOURCE_DIR, "DIR", 0, "Where the source is, if it has moved"},
    {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->subject;
        break;
    case ALL:
        request->shows_all = true;
        break;
    case SYNTAX:
        request->report.intel_syntax =
            parse_choice("--syntax", arg, (const char *const[]){"att", "intel", NULL});
        break;
    case SOURCE_DIR:
        request->report.source_dir = arg;
        break;
    case FORMAT:
        request->format = parse_table_format(arg);
        break;
    case FULL_NAMES:
        request->report.full_names = true;
        break;
    case ARGP_KEY_ARG: /* the last is the function */
        if (request->subject.input)
            fail("expected an input and one function, but '%s' follows them", arg);
        request->subject.input = request->report.function;
        request->report.function = arg;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {{&subject_flags}, {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse,
        .args_doc = "[INPUT] FUNCTION",
        .doc = "Show a function's instructions with their cost, among its source lines. Self cost "
               "is that of the samples taken at an instruction, and total cost adds what it calls.",
        .children = children,
    };
    struct request request = {
        .report = {.size = sizeof request.report, .kind = PERFDATA_REPORT_INSTRUCTIONS}};
    parse_arguments(&parser, argc, argv, 0, &request);
    if (!request.report.function)
        fail("name a function to annotate; `perfdata report` lists them");
    request.subject.import.code = PERFDATA_CODE_ALL;
    if (request.format != PD_TABLE_TEXT)
        request.report.full_names = true;

    open_subject(&request.subject);
    perfdata_rows *rows = report_on(&request.subject, &request.report);
    if (request.format == PD_TABLE_TEXT)
        print_annotation(request.subject.summary, rows,
                         (struct annotation_style){.shows_all = request.shows_all,
                                                   .full_names = request.report.full_names});
    else
        print_rows_with_addresses(rows, request.format, 1U << ADDRESS | 1U << LOOP_START);
    perfdata_rows_free(rows);
    close_subject(&request.subject);
    return EXIT_SUCCESS;
}

const struct command annotate_command = {"annotate",
                                         "Show the cost of each instruction of a function", run};
