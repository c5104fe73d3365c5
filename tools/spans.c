/* `perfdata spans`: its flags, and its report for people. */
#include "../libperfdata/base/numbers.h"
#include "profile.h"
#include "screen.h"
#include "table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KIND,
    NAME,
    RANK,
    COUNT,
    TOTAL,
    P50,
    P90,
    P99,
    LONGEST,
    FROM,
    TO,
    DURATION,
    TYPICAL,
    AT,
    COMM,
    PID,
    TID,
    STATE,
    FUNCTION,
    STACK
};
enum { BRIEF_NAMES = 10, WORST_SPANS = 5, BAR = 40, FIGURES_WIDTH = 21 };

static struct pd_figure duration_in(const perfdata_rows *rows, size_t column)
{
    return pd_amount("nanoseconds", perfdata_rows_real(rows, column));
}

static void put_title(struct screen screen, char *text)
{
    set_style(screen, BOLD);
    end_line(screen, 0, text);
}

static void put_total(struct screen screen, const perfdata_rows *rows)
{
    long long count = perfdata_rows_integer(rows, COUNT);
    printf("%s", perfdata_rows_integer(rows, RANK) > 1 ? "\n" : "");
    put_title(screen, text_of("%s: %lld span%s, %s in all", perfdata_rows_text(rows, NAME), count,
                              plural(count), duration_in(rows, TOTAL).text));
    printf("  median %s, 90%% %s, 99%% %s, longest %s\n\n", duration_in(rows, P50).text,
           duration_in(rows, P90).text, duration_in(rows, P99).text,
           duration_in(rows, LONGEST).text);
}

/* Any span at all gets a mark, since the few are the point. */
static void put_bin(const perfdata_rows *rows, double all)
{
    int length = (int)ceil(BAR * perfdata_rows_real(rows, COUNT) / all);
    put_duration(rows, FROM);
    printf("to");
    put_duration(rows, TO);
    printf("%9lld%s", (long long)perfdata_rows_integer(rows, COUNT), length ? "  " : "");
    while (length--)
        putchar('#');
    putchar('\n');
}

static char *name_work(const perfdata_rows *rows)
{
    const char *state = perfdata_rows_text(rows, STATE), *stack = perfdata_rows_text(rows, STACK);
    if (!strcmp(state, "unknown"))
        return text_of("not sampled; `perfdata record --for latency` shows waits too");
    return text_of("%s%s%s", strcmp(state, "runnable") != 0 ? state : "waiting for a processor",
                   stack ? " in " : ", with no stack to show where", stack ?: "");
}

static void put_excess(struct screen screen, const perfdata_rows *rows, double percent)
{
    long long count = perfdata_rows_integer(rows, COUNT);
    bool is_whole = !perfdata_rows_integer(rows, RANK);
    if (is_whole) {
        putchar('\n');
        put_title(
            screen,
            text_of(
                "%8s %8s   What the slowest %g%% (%lld span%s) spent more on than the middle half",
                "Slowest", "Typical", percent, count, plural(count)));
    }
    put_duration(rows, DURATION);
    put_duration(rows, TYPICAL);
    printf("  ");
    end_line(screen, FIGURES_WIDTH,
             is_whole ? text_of("a whole span, on average") : name_work(rows));
}

static void put_worst(struct screen screen, const perfdata_rows *rows)
{
    char *thread = name_thread(rows, COMM, PID, TID),
         *work = perfdata_rows_text(rows, STATE) ? name_work(rows) : NULL;
    if (perfdata_rows_integer(rows, RANK) == 1) {
        putchar('\n');
        put_title(screen,
                  text_of("%8s %8s   The longest, and what each spent most on beyond the typical",
                          "Length", "at (s)"));
    }
    put_duration(rows, DURATION);
    printf("%8.3f   ", perfdata_rows_real(rows, AT) / 1e9);
    end_line(screen, FIGURES_WIDTH, text_of("%s%s%s", thread, work ? ": " : "", work ?: ""));
    free(thread);
    free(work);
}

/* With `is_brief` there is one name more than it shows, if it leaves any out. */
static void print_spans(perfdata_rows *rows, double percent, bool is_brief)
{
    struct screen screen = open_screen();
    double count = 0;
    while (next_row(rows)) {
        const char *kind = perfdata_rows_text(rows, KIND);
        if (!strcmp(kind, "histogram")) {
            put_bin(rows, count);
        } else if (!strcmp(kind, "excess")) {
            put_excess(screen, rows, percent);
        } else if (!strcmp(kind, "worst")) {
            put_worst(screen, rows);
        } else if (is_brief && perfdata_rows_integer(rows, RANK) > BRIEF_NAMES) {
            printf("\nThere are more names; --limit 0 shows all.\n");
            break;
        } else {
            count = perfdata_rows_real(rows, COUNT);
            put_total(screen, rows);
        }
    }
    if (count == 0)
        notice("no span passes the filters");
}

enum { LIMIT = 'n', FORMAT = 0x100, WORST };

struct request {
    struct profile profile;
    struct perfdata_spans_options spans;
    enum pd_table_format format;
    bool has_limit;
};

static const struct argp_option options[] = {
    {"limit", LIMIT, "ROWS", 0,
     "Only the names with the most time; 0 is all (default: 10 in a table, else all)"},
    {"worst", WORST, "ROWS", 0, "List so many of the longest spans of each name (default: 5)"},
    {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->profile;
        break;
    case LIMIT:
        request->spans.limit = parse_integer("--limit", arg, 0, INT32_MAX);
        request->has_limit = true;
        break;
    case WORST:
        request->spans.worst = parse_integer("--worst", arg, 0, INT32_MAX);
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
        .doc = "Show how long the spans of each name took, such as requests; what the slowest 1% "
               "spent "
               "more on than the typical ones; and the longest. --slowest compares another share.",
        .children = profile_children,
    };
    struct request request = {.profile.is_about_waits = true,
                              .spans = {sizeof request.spans, .worst = WORST_SPANS}};
    parse_arguments(&parser, argc, argv, 0, &request);
    if (request.profile.filter.event)
        notice("warning: spans looks at time on and off the processor, so --event is left out");
    free((void *)request.profile.filter.event);
    request.profile.filter.event = NULL;
    bool is_text = request.format == PD_TABLE_TEXT;
    if (is_text)
        read_by_people(&request.profile);
    if (is_text && !request.has_limit)
        request.spans.limit = BRIEF_NAMES + 1;

    open_profile(&request.profile);
    perfdata_rows *rows;
    check(perfdata_spans(request.profile.selection, &request.spans, &rows));
    if (is_text)
        print_spans(rows, request.profile.filter.slowest_percent ?: 1, !request.has_limit);
    else
        print_rows(rows, request.format);
    perfdata_rows_free(rows);
    close_profile(&request.profile);
    return EXIT_SUCCESS;
}

const struct command spans_command = {"spans",
                                      "Show how long requests took, and why the slowest did", run};
