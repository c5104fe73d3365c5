/* `perfdata latency`: its flags, and its report for people. */
#include "cli.h"
#include "profile.h"
#include "screen.h"
#include "table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The latency report, for people. */
/* Each kind of delay has a line for its total. Under that a row is a line of figures, and then
 * lines that say where and for whom. */

enum {
    KIND,
    RANK,
    COMM,
    THREADS,
    COUNT,
    TOTAL,
    P50,
    P90,
    P99,
    LONGEST,
    WORST_AT,
    WORST_PID,
    WORST_TID,
    FUNCTION,
    STACK,
    SYSCALL,
    FAILED,
    ERRORS,
    HOLDER_COMM,
    HOLDER_PID,
    HOLDER_TID,
    HOLDER_PERCENT,
    HOLDER_HOPS,
    HOLDER_STATE,
    HOLDER_STACK,
    UNFINISHED,
    PROCESSES,
    HOLDER_THREADS,
    HOLDER_RUNNING,
    HOLDER_RUNNING_PERCENT,
    WAIT_KIND,
};

enum { FIGURES_WIDTH = 54, SINGLE_WIDTH = 18, BRIEF_SINGLE_WAITS = 3, DETAIL_INDENT = 10 };

/* Each thread of a deadlock can have a row, however short its wait is so far. */
enum { BRIEF_UNFINISHED_LOCKS = 8 };

static const struct section {
    const char *kind, *title;
    long long brief_rows;
    bool shows_place, shows_holder;
} sections[] = {
    {"lock", "Waiting for a lock", .brief_rows = 3, .shows_place = true, .shows_holder = true},
    {"disk", "Waiting for a disk", .brief_rows = 2, .shows_place = true},
    {"kernel", "Waiting in the kernel", .brief_rows = 2, .shows_place = true},
    {"thread", "Waiting for a busy thread", .brief_rows = 2, .shows_place = true,
     .shows_holder = true},
    {"run-queue", "Waiting for a processor", .brief_rows = 2},
    {"syscall", "System calls", .brief_rows = 4},
    {"idle", "Idle", .brief_rows = 2, .shows_place = true},
    {"idle-syscall", "Idle in system calls"},
};

/* These take the text. */

static void put_detail(struct screen screen, char *text)
{
    printf("%*s", DETAIL_INDENT, "");
    end_line(screen, DETAIL_INDENT, text);
}

static void put_figures(struct screen screen, const perfdata_rows *rows, char *text)
{
    put_duration(rows, TOTAL);
    printf("%8lld ", (long long)perfdata_rows_integer(rows, COUNT));
    put_duration(rows, P50);
    put_duration(rows, P99);
    put_duration(rows, LONGEST);
    printf("%7.3f  ", perfdata_rows_real(rows, WORST_AT) / 1e9);
    end_line(screen, FIGURES_WIDTH, text);
}

static char *name_row(const perfdata_rows *rows)
{
    long long threads = perfdata_rows_integer(rows, THREADS),
              processes = perfdata_rows_integer(rows, PROCESSES);
    const char *call = perfdata_rows_text(rows, SYSCALL), *comm = perfdata_rows_text(rows, COMM);
    const char *errors = perfdata_rows_text(rows, ERRORS);
    if (call)
        return text_of("%s in %s%s%s", call, comm, errors ? ": " : "", errors ?: "");
    if (threads == 1)
        return name_thread(rows, COMM, WORST_PID, WORST_TID);
    return processes == 1 ? text_of("%s (%lld threads)", comm, threads)
           : processes == threads
               ? text_of("%s (%lld processes)", comm, processes)
               : text_of("%s (%lld threads in %lld processes)", comm, threads, processes);
}

static bool is_kind(const perfdata_rows *rows, const char *kind)
{
    return !strcmp(perfdata_rows_text(rows, WAIT_KIND) ?: perfdata_rows_text(rows, KIND), kind);
}

static void put_holder(struct screen screen, const perfdata_rows *rows)
{
    long long holders = perfdata_rows_integer(rows, HOLDER_THREADS);
    char *holder = holders > 1 ? text_of("%s (%lld of that name)",
                                         perfdata_rows_text(rows, HOLDER_COMM), holders)
                               : name_thread(rows, HOLDER_COMM, HOLDER_PID, HOLDER_TID);
    char through[64] = "", share[32] = "";
    const char *running = perfdata_rows_text(rows, HOLDER_RUNNING);
    const char *path = perfdata_rows_text(rows, HOLDER_STACK);
    const char *state = perfdata_rows_text(rows, HOLDER_STATE);
    bool is_lock = is_kind(rows, "lock");
    long long hops = perfdata_rows_integer(rows, HOLDER_HOPS);
    if (hops)
        snprintf(through, sizeof through, ", through %lld other wait%s", hops, plural(hops));
    if (perfdata_rows_integer(rows, COUNT) > 1)
        snprintf(share, sizeof share, " for %.0f%% of the time",
                 perfdata_rows_real(rows, HOLDER_PERCENT));
    put_detail(screen, text_of("%s %s%s%s",
                               !perfdata_rows_text(rows, HOLDER_TID) ? "ended by"
                               : is_lock                             ? "held by"
                                                                     : "held up by",
                               holder, share, through));
    if (running && !strcmp(state ?: "", "busy"))
        put_detail(screen, text_of("  which was running, with %.0f%% of its samples in %s",
                                   perfdata_rows_real(rows, HOLDER_RUNNING_PERCENT), running));
    else if (path)
        put_detail(screen, text_of("  which %s in %s",
                                   !state                   ? "ended the wait"
                                   : !strcmp(state, "busy") ? "was busy, and ended the wait"
                                                            : "was blocked",
                                   path));
    free(holder);
}

static const struct section *section_of(const perfdata_rows *rows)
{
    const struct section *section = sections;
    while (!is_kind(rows, section->kind))
        section++;
    return section;
}

static void put_total(struct screen screen, const perfdata_rows *rows)
{
    putchar('\n');
    set_style(screen, BOLD);
    put_figures(screen, rows, text_of("== %s", section_of(rows)->title));
    if (perfdata_rows_text(rows, ERRORS))
        put_detail(screen, text_of("%s failed: %s", perfdata_rows_text(rows, FAILED),
                                   perfdata_rows_text(rows, ERRORS)));
}

static void put_unfinished(struct screen screen, const perfdata_rows *rows)
{
    static const char text[] = "still waiting when the recording ended";
    long long count = perfdata_rows_integer(rows, UNFINISHED);
    if (count)
        put_detail(screen, perfdata_rows_integer(rows, COUNT) == 1
                               ? text_of("%s", text)
                               : text_of("%lld %s %s", count, count == 1 ? "was" : "were", text));
}

static void put_row(struct screen screen, const perfdata_rows *rows)
{
    const struct section *section = section_of(rows);
    bool has_ended = perfdata_rows_integer(rows, UNFINISHED) < perfdata_rows_integer(rows, COUNT);
    put_figures(screen, rows, name_row(rows));
    if (!section->shows_place)
        return;
    if (perfdata_rows_text(rows, STACK))
        put_detail(screen, text_of("in %s", perfdata_rows_text(rows, STACK)));
    else if (is_kind(rows, "idle") || is_kind(rows, "thread"))
        put_detail(screen, text_of("no stack shows where, so this can be a wait for a lock too"));
    put_unfinished(screen, rows);
    if (section->shows_holder && perfdata_rows_text(rows, HOLDER_COMM))
        put_holder(screen, rows);
    else if (is_kind(rows, "lock") && has_ended)
        put_detail(screen, text_of("the holder is unknown: no recorded thread handed the lock on"));
}

static void put_single_wait(struct screen screen, const perfdata_rows *rows)
{
    const struct section *section = section_of(rows);
    char *thread = name_row(rows);
    if (perfdata_rows_integer(rows, RANK) == 1) {
        set_style(screen, BOLD);
        printf("\n%8s %7s  ", "Length", "at (s)");
        end_line(screen, SINGLE_WIDTH, text_of("== The longest single waits that were not idle"));
    }
    put_duration(rows, TOTAL);
    printf("%7.3f  ", perfdata_rows_real(rows, WORST_AT) / 1e9);
    end_line(screen, SINGLE_WIDTH, text_of("%s, w%s", thread, section->title + 1));
    free(thread);
    if (section->shows_place && perfdata_rows_text(rows, STACK))
        put_detail(screen, text_of("in %s", perfdata_rows_text(rows, STACK)));
    put_unfinished(screen, rows);
    if (section->shows_holder && perfdata_rows_text(rows, HOLDER_COMM))
        put_holder(screen, rows);
}

static bool is_left_out_of_brief(const perfdata_rows *rows, long long total_ns, int *unfinished)
{
    long long rank = perfdata_rows_integer(rows, RANK);
    if (is_kind(rows, "lock") && perfdata_rows_integer(rows, UNFINISHED) &&
        ++*unfinished <= BRIEF_UNFINISHED_LOCKS)
        return false;
    return rank > section_of(rows)->brief_rows ||
           (rank > 1 && perfdata_rows_integer(rows, TOTAL) < total_ns / 100);
}

/* With `is_brief` it shows only the first rows of each kind. */
static void print_latency(perfdata_rows *rows, bool is_brief)
{
    struct screen screen = open_screen();
    long long hidden = 0, total_ns = 0;
    int unfinished = 0;
    if (!next_row(rows)) {
        notice("no wait and no system call passes the filters");
        return;
    }
    printf("%8s %8s %8s %8s %8s %7s\n", "Total", "Count", "Median", "99%", "Longest", "at (s)");
    do {
        const struct section *section = section_of(rows);
        long long rank = perfdata_rows_integer(rows, RANK);
        if (perfdata_rows_text(rows, WAIT_KIND)) {
            put_single_wait(screen, rows);
        } else if (!rank) {
            total_ns = perfdata_rows_integer(rows, TOTAL);
            if (section->brief_rows || !is_brief)
                put_total(screen, rows);
        } else if (is_brief && is_left_out_of_brief(rows, total_ns, &unfinished)) {
            hidden++;
        } else {
            put_row(screen, rows);
        }
    } while (next_row(rows));
    if (hidden)
        printf("\n%lld more; --limit 0 shows all.\n", hidden);
}

enum { LIMIT = 'n', FORMAT = 0x100, WORST };

struct request {
    struct profile profile;
    struct perfdata_latency_options latency;
    enum pd_table_format format;
    bool has_limit, has_worst;
};

static const struct argp_option options[] = {
    {"limit", LIMIT, "ROWS", 0,
     "The most rows of a kind; 0 is all (default: a few in a table, else all)"},
    {"worst", WORST, "ROWS", 0,
     "List so many of the longest single waits (default: 3 in a table, else 0)"},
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
        request->latency.limit = parse_integer("--limit", arg, 0, INT32_MAX);
        request->has_limit = true;
        break;
    case WORST:
        request->latency.worst = parse_integer("--worst", arg, 0, INT32_MAX);
        request->has_worst = true;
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
        .children = profile_children,
    };
    struct request request = {.profile.is_about_waits = true,
                              .latency.size = sizeof request.latency};
    parse_arguments(&parser, argc, argv, 0, &request);
    if (request.profile.filter.event)
        notice("warning: latency looks at waits and system calls, so --event is left out");
    free((void *)request.profile.filter.event);
    request.profile.filter.event = request.profile.filter.where ? text_of("off-cpu") : NULL;
    if (request.format == PD_TABLE_TEXT)
        read_by_people(&request.profile);
    if (request.format == PD_TABLE_TEXT && !request.has_worst)
        request.latency.worst = BRIEF_SINGLE_WAITS;

    open_profile(&request.profile);
    perfdata_rows *rows;
    check(perfdata_latency(request.profile.selection, &request.latency, &rows));
    if (request.format == PD_TABLE_TEXT)
        print_latency(rows, !request.has_limit);
    else
        print_rows(rows, request.format);
    mention_warnings(rows);
    perfdata_rows_free(rows);
    close_profile(&request.profile);
    return EXIT_SUCCESS;
}

const struct command latency_command = {"latency", "Show where threads waited, and for whom", run};
