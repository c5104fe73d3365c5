/* Every line is some costs, a name and a detail. The name gets the room first. */
#include "report_text.h"

#include "../libperfdata/names/captions.h"
#include "screen.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The later columns of its rows. */
enum { FUNCTION = LABELS, OBJECT, FILE_NAME, LINE, INLINED, DEPTH, RELATION = FILE_NAME };
enum { COMM = LABELS, PID, TID };
enum { SOURCE_FILE = LABELS, SOURCE_LINE, SOURCE_TEXT };

enum {
    WIDEST_NAME = 72, /* that others are padded to */
};

struct line {
    char *heading;      /* goes above it; may be NULL */
    struct costs costs; /* with self samples in a list, else total */
    size_t depth;
    bool is_last; /* of its siblings */
    char *name, *detail;
};

struct page {
    enum perfdata_report_kind kind;
    struct screen screen;
    struct line *lines;
    size_t count, capacity;
    char *section; /* the last heading */
    long long source_line;
    bool full_names;
    struct pd_captions *captions;
};

static const char *label(const perfdata_rows *rows, size_t column, const char *otherwise)
{
    const char *text = perfdata_rows_text(rows, column);
    return text ? text : otherwise;
}

static void start_section(struct page *page, struct line *line, const char *heading)
{
    if (!page->section || strcmp(page->section, heading) != 0)
        page->section = line->heading = text_of("%s", heading);
}

static void describe_function(struct page *page, const perfdata_rows *rows, struct line *line)
{
    const char *object = basename(label(rows, OBJECT, ""));
    bool has_place = page->kind == PERFDATA_REPORT_LINES && perfdata_rows_text(rows, FILE_NAME);
    bool inlined = is_tree(page->kind) && perfdata_rows_integer(rows, INLINED);
    line->name = text_of("%s", label(rows, FUNCTION, "[unknown]"));
    if (!page->full_names)
        check(pd_captions_add(&page->captions, line->name,
                              perfdata_rows_text(rows, perfdata_rows_columns(rows) - 1)));
    if (has_place)
        line->detail =
            text_of("%s:%s", basename(label(rows, FILE_NAME, "")), label(rows, LINE, "?"));
    else
        line->detail = text_of("%s", inlined ? "(inlined)" : object);
    if (is_tree(page->kind))
        line->depth = perfdata_rows_integer(rows, DEPTH);
    if (page->kind == PERFDATA_REPORT_CALLS) {
        const char *relation = label(rows, RELATION, "");
        start_section(page, line,
                      !strcmp(relation, "caller") ? "Callers"
                      : !strcmp(relation, "self") ? "Function"
                                                  : "Callees");
    }
}

static void describe_source(struct page *page, const perfdata_rows *rows, struct line *line)
{
    const char *source = perfdata_rows_text(rows, SOURCE_TEXT);
    long long number = perfdata_rows_integer(rows, SOURCE_LINE);
    start_section(page, line, label(rows, SOURCE_FILE, ""));
    if (!line->heading && source && number != page->source_line + 1)
        line->heading = text_of("%s", "...");
    page->source_line = number;
    char *text = expand_tabs(source || !number ? label(rows, SOURCE_TEXT, "")
                                               : "(not found; see --source-dir)");
    line->name = text_of("%5s%s%s", label(rows, SOURCE_LINE, "?"), *text ? "  " : "", text);
    free(text);
}

static void add_line(struct page *page, const perfdata_rows *rows)
{
    enum perfdata_report_kind kind = page->kind;
    struct line line = {
        .costs =
            read_costs(rows, kind <= PERFDATA_REPORT_PROCESSES ? SELF_SAMPLES : TOTAL_SAMPLES)};
    if (kind == PERFDATA_REPORT_SOURCE)
        describe_source(page, rows, &line);
    else if (kind >= PERFDATA_REPORT_FILES && kind <= PERFDATA_REPORT_PROCESSES)
        line.name = text_of("%s", label(rows, LABELS, "[unknown]"));
    else
        describe_function(page, rows, &line);
    if (kind == PERFDATA_REPORT_THREADS)
        line.detail = text_of("%s/%s", label(rows, PID, "?"), label(rows, TID, "?"));
    else if (kind == PERFDATA_REPORT_PROCESSES)
        line.detail = text_of("%s", label(rows, PID, "?"));
    if (page->count == page->capacity) {
        page->capacity = 2 * page->capacity + 64;
        page->lines = allocated(reallocarray(page->lines, page->capacity, sizeof line));
    }
    page->lines[page->count++] = line;
}

static void put_names(const struct page *page, const char *name, const char *detail, size_t room,
                      size_t name_width, const char *detail_style)
{
    bool has_detail = detail && *detail;
    size_t wanted = has_detail ? 2 + MIN(put_visible(NULL, detail), room / 3) : 0;
    size_t name_room = name_width && page->screen.width ? name_width : room - MIN(wanted, room / 3);
    size_t used = page->kind == PERFDATA_REPORT_SOURCE ? put_start(name, name_room)
                                                       : put_clipped(name, name_room);
    size_t padded = MAX(used, name_width) + 2;
    if (has_detail && room > padded + 3) {
        printf("%*s", (int)(padded - used), "");
        set_style(page->screen, detail_style);
        put_clipped(detail, room - padded);
    }
    set_style(page->screen, NULL);
    putchar('\n');
}

static size_t room_for_names(const struct page *page)
{
    return page->screen.width ? MAX(page->screen.width, COSTS_WIDTH + 8) - COSTS_WIDTH : SIZE_MAX;
}

/* The most columns that a name can have beside its detail, on a page of some width. */
static size_t room_beside_details(const struct page *page, size_t width)
{
    size_t details = 0, room = MAX(width, COSTS_WIDTH + 8) - COSTS_WIDTH;
    for (size_t i = 0; i < page->count; i++)
        if (page->lines[i].detail)
            details =
                MAX(details, 2 + MAX(put_visible(NULL, page->lines[i].detail), strlen("Object")));
    return room - MIN(details, room / 3);
}

/* The width that aligns the details of a list. */
static size_t measure_names(const struct page *page)
{
    size_t names = strlen("Function");
    size_t most = page->screen.width ? room_beside_details(page, page->screen.width) : WIDEST_NAME;
    for (size_t i = 0; i < page->count && names < most; i++)
        names = MAX(names, put_visible(NULL, pd_caption(page->captions, page->lines[i].name)));
    return MIN(names, most);
}

/* Returns an array, by depth, for put_branches(). */
static bool *mark_last_siblings(struct page *page)
{
    bool *has_later = allocated(calloc(page->count + 2, sizeof *has_later));
    for (size_t i = page->count; i--;) {
        struct line *line = &page->lines[i];
        line->is_last = !has_later[line->depth];
        has_later[line->depth] = true;
        has_later[line->depth + 1] = false;
    }
    return has_later;
}

/* An only child is not indented, so that a long chain of calls stays on the screen. `open` has,
 * for each level of indentation, whether more siblings follow. Returns the columns taken. */
static size_t put_branches(const struct page *page, size_t index, size_t *levels, bool *open)
{
    const struct line *line = &page->lines[index];
    bool is_only = line->depth && line->is_last && line[-1].depth < line->depth;
    size_t level = levels[line->depth] = line->depth ? levels[line->depth - 1] + !is_only : 0;
    size_t first = level - MIN(level, room_for_names(page) / 6);
    if (!is_only)
        open[level] = !line->is_last;
    set_style(page->screen, FAINT);
    for (size_t i = first + 1; i <= level; i++) {
        if (first && i == first + 1)
            fputs("<<", stdout);
        else if (i == level && !is_only)
            fputs(line->is_last ? "`-" : "|-", stdout);
        else
            fputs(open[i] ? "| " : "  ", stdout);
    }
    fputs(is_only ? "> " : line->depth ? " " : "", stdout);
    set_style(page->screen, NULL);
    return 2 * (level - first) + (is_only ? 2 : line->depth > 0);
}

static void start_line(const struct page *page, const struct line *line)
{
    if (line->heading) {
        set_style(page->screen, BOLD);
        put_clipped(line->heading, page->screen.width ? page->screen.width : SIZE_MAX);
        set_style(page->screen, NULL);
        putchar('\n');
    }
    put_costs(page->screen, line->costs);
}

static void put_lines(struct page *page)
{
    static const char *const titles[][2] = {
        {"Function", "Object"},
        {"Function", "Line"},
        {"File"},
        {"Object"},
        {"Thread", "PID/TID"},
        {"Process", "PID"},
        {"Function, then its callees"},
        {"Function, then its callers"},
        {"Function", "Object"},
        {" Line"},
    };
    size_t room = room_for_names(page), name_width = is_tree(page->kind) ? 0 : measure_names(page);
    put_cost_titles(page->screen);
    put_names(page, titles[page->kind][0], titles[page->kind][1], room, name_width, BOLD);
    bool *open = mark_last_siblings(page);
    size_t *levels = allocated(calloc(page->count + 1, sizeof *levels));
    for (size_t i = 0; i < page->count; i++) {
        const struct line *line = &page->lines[i];
        start_line(page, line);
        size_t indent = is_tree(page->kind) ? put_branches(page, i, levels, open) : 0;
        put_names(page, pd_caption(page->captions, line->name), line->detail, room - indent,
                  name_width, FAINT);
    }
    free(levels);
    free(open);
}

static void offer_merging(const struct page *page)
{
    enum { WORTH_MERGING = 3 };
    size_t instances;
    const char *name = pd_most_instantiated(page->captions, &instances);
    if (instances >= WORTH_MERGING)
        notice("%zu rows are instances of %s; --merge-templates makes them one", instances, name);
}

void print_report(const struct perfdata_summary *summary, perfdata_rows *rows,
                  struct report_style style)
{
    struct page page = {
        .kind = style.kind, .screen = open_screen(), .full_names = style.full_names};
    size_t hidden = 0;
    while (next_row(rows)) {
        if (style.most_rows && page.count == style.most_rows)
            hidden++;
        else
            add_line(&page, rows);
    }
    check(pd_captions_settle(page.captions,
                             room_beside_details(&page, page.screen.width ?: PIPE_WIDTH)));
    put_summary(summary);
    put_lines(&page);
    if (hidden)
        printf("\n%zu more; --limit 0 shows all.\n", hidden);
    if (page.kind == PERFDATA_REPORT_FUNCTIONS)
        offer_merging(&page);
    pd_captions_free(&page.captions);
    for (size_t i = 0; i < page.count; i++) {
        free(page.lines[i].heading);
        free(page.lines[i].name);
        free(page.lines[i].detail);
    }
    free(page.lines);
}
