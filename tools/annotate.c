/* `perfdata annotate`: a function's instructions among their source lines, with loops drawn and
 * what is cold folded. */
#include "../libperfdata/names/display_names.h"
#include "filter.h"
#include "profile.h"
#include "screen.h"
#include "table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The columns of its rows. */
enum {
    ADDRESS = LABELS,
    INSTRUCTION,
    FILE_NAME,
    LINE,
    SOURCE,
    INLINE_CHAIN,
    FUNCTION,
    OBJECT,
    PART,
    LOOP_START,
    TAKEN,
    MISPREDICTED,
    SHORT_FUNCTION,
    OPERAND,
};

struct annotation_style {
    bool shows_all, full_names;
};

enum {
    CONTEXT = 3,     /* instructions shown around a hot one */
    SMALL_LOOP = 48, /* a hot loop of so many instructions is shown whole */
    SHORTEST_FOLD = 4,
    LANES = 6,       /* of loops inside each other */
    HOT_SHARE = 200, /* an instruction is hot from this part of the function's cost on */
    WIDEST_NAME = 100,
    OPERAND_COLUMN = 28,
};

struct step {
    struct costs costs;
    uint64_t address, loop_start;
    long long part, line, self_samples, taken, mispredicted; /* the last two may be -1 */
    char *instruction, *file, *source, *chain;               /* may be NULL */
    char *function, *object;                                 /* of the first step of a part */
    bool ends_loop, is_hot, is_shown;
    uint8_t inside, starts, ends; /* a bit for each lane */
};

struct page {
    struct screen screen;
    struct annotation_style style;
    struct step *steps;
    size_t count, capacity;
    struct pd_display_names *display_names;
    double cost; /* the total percentages, added up */
    long long branches;
    /* Of the part that is being written. */
    int lanes, address_width;
    const struct step *last_placed;
};

static char *copy_of(const perfdata_rows *rows, size_t column)
{
    const char *text = perfdata_rows_text(rows, column);
    return text ? allocated(strdup(text)) : NULL;
}

static long long count_of(const perfdata_rows *rows, size_t column)
{
    return perfdata_rows_type(rows, column) == PERFDATA_NULL ? -1
                                                             : perfdata_rows_integer(rows, column);
}

static void add_step(struct page *page, const perfdata_rows *rows)
{
    struct step step = {
        .costs = read_costs(rows, TOTAL_SAMPLES),
        .address = perfdata_rows_integer(rows, ADDRESS),
        .loop_start = perfdata_rows_integer(rows, LOOP_START),
        .ends_loop = perfdata_rows_type(rows, LOOP_START) != PERFDATA_NULL,
        .part = perfdata_rows_integer(rows, PART),
        .line = perfdata_rows_integer(rows, LINE),
        .self_samples = perfdata_rows_integer(rows, SELF_SAMPLES),
        .taken = count_of(rows, TAKEN),
        .mispredicted = count_of(rows, MISPREDICTED),
        .instruction = copy_of(rows, INSTRUCTION),
        .file = copy_of(rows, FILE_NAME),
        .source = copy_of(rows, SOURCE),
        .chain = copy_of(rows, INLINE_CHAIN),
    };
    if (step.instruction && perfdata_rows_text(rows, OPERAND)) {
        char *plain = step.instruction;
        step.instruction =
            text_of("%-*s  # %s", OPERAND_COLUMN, plain, perfdata_rows_text(rows, OPERAND));
        free(plain);
    }
    if (!page->count || page->steps[page->count - 1].part != step.part) {
        step.function = copy_of(rows, FUNCTION);
        step.object = copy_of(rows, OBJECT);
    }
    if (step.function && !page->style.full_names)
        check(pd_display_names_add(&page->display_names, step.function,
                                   perfdata_rows_text(rows, SHORT_FUNCTION)));
    if (page->count == page->capacity) {
        page->capacity = 2 * page->capacity + 64;
        page->steps = allocated(reallocarray(page->steps, page->capacity, sizeof step));
    }
    page->steps[page->count++] = step;
    page->cost += step.costs.total_percent;
    page->branches += MAX(step.taken, 0);
}

/* The steps of one part. */
struct part {
    struct step *first, *end;
};

static void show_steps(struct step *first, const struct step *last)
{
    for (; first <= last; first++)
        first->is_shown = true;
}

static void mark_hot(const struct page *page, struct part part, double least)
{
    for (struct step *step = part.first; step < part.end; step++) {
        step->is_hot = (step->costs.has_total && step->costs.total_percent >= least) ||
                       (step->taken > 0 && step->taken * HOT_SHARE >= page->branches);
        if (step->is_hot || page->style.shows_all)
            show_steps(step - MIN(step - part.first, CONTEXT),
                       step + MIN(part.end - 1 - step, CONTEXT));
    }
}

struct loop {
    struct step *first, *last;
};

static int by_length(const void *first, const void *second)
{
    const struct loop *a = first, *b = second;
    ptrdiff_t longer = (a->last - a->first) - (b->last - b->first);
    return longer ? (longer > 0) - (longer < 0) : (a->first > b->first) - (a->first < b->first);
}

/* An inner loop gets the lane nearest to the instructions. One that finds none is not drawn. */
static void draw_loop(struct page *page, struct loop loop)
{
    unsigned taken = 0, lane = 0;
    bool is_hot = page->style.shows_all;
    for (const struct step *step = loop.first; step <= loop.last; step++) {
        taken |= step->inside;
        is_hot |= step->is_hot;
    }
    while (taken >> lane)
        lane++;
    if (!is_hot || lane >= LANES)
        return;
    page->lanes = MAX(page->lanes, (int)lane + 1);
    for (struct step *step = loop.first; step <= loop.last; step++)
        step->inside |= 1 << lane;
    loop.first->starts |= 1 << lane;
    loop.last->ends |= 1 << lane;
    loop.first->is_shown = loop.last->is_shown = true;
    if (loop.last - loop.first < SMALL_LOOP)
        show_steps(loop.first, loop.last);
}

/* Of the jumps back to one instruction, the last stands for all. */
static void draw_loops(struct page *page, struct part part)
{
    struct loop *loops = allocated(calloc(part.end - part.first, sizeof *loops));
    size_t count = 0;
    for (struct step *last = part.first; last < part.end; last++) {
        struct step *first = last;
        while (last->ends_loop && first > part.first && first->address != last->loop_start)
            first--;
        if (last->ends_loop)
            loops[first - part.first] = (struct loop){.first = first, .last = last};
    }
    for (ptrdiff_t i = 0; i < part.end - part.first; i++)
        if (loops[i].first)
            loops[count++] = loops[i];
    qsort(loops, count, sizeof *loops, by_length);
    page->lanes = 0;
    for (size_t i = 0; i < count; i++)
        draw_loop(page, loops[i]);
    free(loops);
}

/* Writes the lanes that pass, and those that turn in towards an instruction. */
static size_t put_lanes(const struct page *page, unsigned inside, unsigned starts, unsigned ends)
{
    bool has_turned = false;
    set_style(page->screen, FAINT);
    for (int lane = page->lanes; lane--;) {
        bool turns = (starts | ends) >> lane & 1;
        has_turned |= turns;
        putchar(turns                ? (starts >> lane & 1 ? ',' : '`')
                : inside >> lane & 1 ? '|'
                : has_turned         ? '-'
                                     : ' ');
        putchar(!has_turned ? ' ' : !lane && starts ? '>' : '-');
    }
    fputs(page->lanes ? " " : "", stdout);
    set_style(page->screen, NULL);
    return 2 * (size_t)page->lanes + !!page->lanes;
}

/* Writes a line up to its text, and returns the room for that. A line that is no instruction's
 * stands above `step`. */
static size_t start_line(const struct page *page, struct costs costs, const struct step *step,
                         bool is_instruction)
{
    size_t used = COSTS_WIDTH + page->address_width + 2;
    put_costs(page->screen, costs);
    if (step->taken >= 0)
        used += printf("%9.0lld ", is_instruction ? step->taken : 0);
    if (step->mispredicted >= 0)
        used += printf("%8.0lld  ", is_instruction ? step->mispredicted : 0);
    if (is_instruction) {
        printf("%*" PRIx64 "  ", page->address_width, step->address);
        used += put_lanes(page, step->inside, step->starts, step->ends);
    } else {
        printf("%*s  ", page->address_width, "");
        used += put_lanes(page, step->inside & ~step->starts, 0, 0);
    }
    size_t width = page->screen.width ?: page->style.full_names ? SIZE_MAX : PIPE_WIDTH;
    return MAX(width, used + 16) - used;
}

static bool is_same(const char *a, const char *b)
{
    return !strcmp(a ?: "", b ?: "");
}

static void put_note(const struct page *page, const struct step *step, char *text,
                     const char *style, size_t (*put)(const char *, size_t))
{
    size_t room = start_line(page, (struct costs){0}, step, false);
    set_style(page->screen, style);
    put(text, room);
    set_style(page->screen, NULL);
    putchar('\n');
    free(text);
}

/* A chain from the first call that the one before did not have, or else from its last. */
static const char *news_of(const char *chain, const char *before)
{
    static const char gap[] = ") > ";
    const char *news = chain;
    for (const char *next; before && (next = strstr(news, gap)); news = next + strlen(gap))
        if (strncmp(chain, before, next + 1 - chain) != 0)
            break;
    return news;
}

/* Says where in the source a step is, unless the one before was there too. */
static void put_place(struct page *page, const struct step *step)
{
    const struct step *last = page->last_placed;
    bool has_moved = !last || !is_same(last->chain, step->chain);
    page->last_placed = step;
    const char *news = step->chain ? news_of(step->chain, last ? last->chain : NULL) : NULL;
    if (news && has_moved)
        put_note(page, step, text_of("in %s%s", news > step->chain ? "... > " : "", news), FAINT,
                 put_clipped);
    if (!step->file || (!has_moved && is_same(last->file, step->file) && last->line == step->line))
        return;
    char *source = expand_tabs(step->source ? step->source + strspn(step->source, " \t") : "");
    put_note(page, step,
             text_of("%s:%lld%s%s", basename(step->file), step->line, *source ? "  " : "", source),
             BOLD, put_start);
    free(source);
}

static void put_instruction(struct page *page, const struct step *step)
{
    put_place(page, step);
    size_t room = start_line(page, step->costs, step, true);
    fputs("  ", stdout);
    put_start(step->instruction ?: "?", room - 2);
    putchar('\n');
}

/* The totals of several instructions cannot be added up, since one stack can have them all. */
static struct costs self_cost_of(const struct step *step, const struct step *end)
{
    struct costs sum = {0};
    for (; step < end; step++) {
        sum.self_percent += step->costs.self_percent;
        sum.samples += step->self_samples;
    }
    sum.has_self = sum.samples;
    return sum;
}

static void put_steps(struct page *page, struct part part)
{
    for (const struct step *step = part.first, *end; step < part.end; step = end) {
        for (end = step; end < part.end && !end->is_shown;)
            end++;
        if (end - step < SHORTEST_FOLD) {
            put_instruction(page, step);
            end = step + 1;
            continue;
        }
        start_line(page, self_cost_of(step, end), step, false);
        set_style(page->screen, FAINT);
        printf("... %td instructions", end - step);
        set_style(page->screen, NULL);
        putchar('\n');
        page->last_placed = NULL;
    }
}

static void put_heading(const struct page *page, struct part part)
{
    const struct step *step = part.first;
    struct costs own = self_cost_of(step, part.end);
    set_style(page->screen, BOLD);
    put_visible(stdout, pd_display_name(page->display_names, step->function) ?: "[unknown]");
    set_style(page->screen, NULL);
    fputs(step->object ? " in " : "", stdout);
    put_visible(stdout, basename(step->object ?: ""));
    printf(": %td %s%s, %.2f%% self\n", part.end - step,
           step->instruction ? "instruction" : "place", plural(part.end - step), own.self_percent);
    put_cost_titles(page->screen);
    printf("%s%s%*s  %*s  Instruction", step->taken >= 0 ? "    Taken " : "",
           step->mispredicted >= 0 ? "  Missed  " : "", page->address_width, "Address",
           2 * page->lanes + !!page->lanes, "");
    set_style(page->screen, NULL);
    putchar('\n');
}

/* Returns false if it has nothing to show. */
static bool put_part(struct page *page, struct part part, double least)
{
    bool any = false;
    mark_hot(page, part, least);
    for (const struct step *step = part.first; step < part.end; step++)
        any |= step->is_shown;
    if (!any)
        return false;
    draw_loops(page, part);
    page->address_width =
        MAX(snprintf(NULL, 0, "%" PRIx64, part.end[-1].address), (int)strlen("Address"));
    fputs(part.first > page->steps ? "\n" : "", stdout);
    page->last_placed = NULL;
    put_heading(page, part);
    put_steps(page, part);
    return true;
}

static void print_annotation(const struct perfdata_summary *summary, perfdata_rows *rows,
                             struct annotation_style style)
{
    struct page page = {.screen = open_screen(), .style = style};
    double most = 0;
    size_t cold_parts = 0;
    while (next_row(rows)) {
        add_step(&page, rows);
        most = MAX(most, page.steps[page.count - 1].costs.total_percent);
    }
    /* The costliest instruction is hot, however thinly the cost is spread. */
    double least = MIN(most, page.cost / HOT_SHARE);
    check(pd_display_names_settle(page.display_names, WIDEST_NAME));
    put_summary(summary);
    for (size_t first = 0, end = 0; first < page.count; first = end) {
        while (end < page.count && page.steps[end].part == page.steps[first].part)
            end++;
        cold_parts += !put_part(
            &page, (struct part){.first = &page.steps[first], .end = &page.steps[end]}, least);
    }
    if (cold_parts)
        printf("\nIt has a little cost in %zu more range%s of code; --all shows that.\n",
               cold_parts, plural(cold_parts));
    if (!page.count)
        notice("none of these samples has that function");
    for (struct step *step = page.steps; step && step < page.steps + page.count; step++) {
        char *texts[] = {step->instruction, step->file,     step->source,
                         step->chain,       step->function, step->object};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            free(texts[i]);
    }
    free(page.steps);
    pd_display_names_free(&page.display_names);
}

enum { ALL = 0x100, SYNTAX, SOURCE_DIR, FORMAT, FULL_NAMES };

struct request {
    struct profile profile;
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
        state->child_inputs[0] = &request->profile;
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
        if (request->profile.input)
            fail("expected an input and one function, but '%s' follows them", arg);
        request->profile.input = request->report.function;
        request->report.function = arg;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {{&profile_flags}, {0}};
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
    request.profile.import.code = PERFDATA_CODE_ALL;
    request.profile.import.members = PERFDATA_MEMBERS_READABLE;
    if (request.format != PD_TABLE_TEXT)
        request.report.full_names = true;

    open_profile(&request.profile);
    perfdata_rows *rows = report_on(&request.profile, &request.report);
    if (request.format == PD_TABLE_TEXT)
        print_annotation(request.profile.summary, rows,
                         (struct annotation_style){.shows_all = request.shows_all,
                                                   .full_names = request.report.full_names});
    else
        print_rows_with_addresses(rows, request.format, 1U << ADDRESS | 1U << LOOP_START);
    perfdata_rows_free(rows);
    close_profile(&request.profile);
    return EXIT_SUCCESS;
}

const struct command annotate_command = {"annotate",
                                         "Show the cost of each instruction of a function", run};
