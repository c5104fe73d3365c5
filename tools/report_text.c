/* Every line is some costs, a name and a detail. The name gets the room first. */
#include "report_text.h"

#include "../libperfdata/names/display_names.h"
#include "../libperfdata/names/short_commands.h"
#include "screen.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The later columns of a tree's rows, of those of calls, of source, and of processes. */
enum { FUNCTION = LABELS, OBJECT, FILE_NAME, LINE, INLINED, DEPTH, RELATION = FILE_NAME };
enum { SOURCE_FILE = LABELS, SOURCE_LINE, SOURCE_TEXT };
enum { COMMAND = LABELS, COMM, PID, PROCESS_DEPTH, START, DURATION };

enum {
    WIDEST_NAME = 72, /* that others are padded to */
    WIDEST_CELL = 40,
    MOST_CELLS = 40,
    LIFE_BAR = 20, /* columns */
    BUSY_BAR = 40,
};

struct line {
    char *heading;      /* goes above it; may be NULL */
    struct costs costs; /* with self samples in a list, else total */
    size_t depth;
    bool is_last; /* of its siblings */
    char *name, *detail;
    char **cells;      /* before the name, in a list by several keys */
    double start, end; /* of its bar, if it has one */
};

/* Which columns of a list make its names and their details. The first row that fits is taken, and
 * without one the last column is the name. */
static const struct layout {
    const char *name, *titles[2], *details[2], *separator, *left_out;
} layouts[] = {
    {"function", {"Function", "Line"}, {"file", "line"}, ":", "object"},
    {"function", {"Function", "Object"}, {"object"}},
    {"comm", {"Thread", "PID/TID"}, {"pid", "tid"}, "/"},
    {"comm", {"Process", "PID"}, {"pid"}},
};

struct page {
    enum perfdata_report_kind kind;
    struct screen screen;
    struct line *lines;
    size_t count, capacity;
    char *section; /* the last heading */
    long long source_line;
    bool full_names;
    struct pd_display_names *display_names;

    struct layout layout;
    size_t name_column, detail_columns[2]; /* 0 if there is none */
    size_t cell_count, cell_columns[MOST_CELLS], cell_widths[MOST_CELLS], cells_width;
    const char *cell_titles[MOST_CELLS];
    bool is_number[MOST_CELLS];
};

static size_t find_column(const perfdata_rows *rows, const char *name)
{
    for (size_t i = LABELS; name && i < perfdata_rows_columns(rows); i++)
        if (!strcmp(perfdata_rows_name(rows, i), name))
            return i;
    return 0;
}

static void lay_out_list(struct page *page, const perfdata_rows *rows)
{
    const char *last = perfdata_rows_name(rows, perfdata_rows_columns(rows) - 1);
    page->layout = (struct layout){.name = last, .titles = {last}};
    for (size_t i = COUNT_OF(layouts); i--;)
        if (find_column(rows, layouts[i].name) &&
            find_column(rows, layouts[i].details[!!layouts[i].separator]))
            page->layout = layouts[i];
    page->name_column = find_column(rows, page->layout.name);
    for (size_t i = 0; i < 2; i++)
        page->detail_columns[i] = find_column(rows, page->layout.details[i]);
    for (size_t i = LABELS; i < perfdata_rows_columns(rows); i++) {
        if (i == page->name_column || i == page->detail_columns[0] ||
            i == page->detail_columns[1] || i == find_column(rows, page->layout.left_out) ||
            i == find_column(rows, "short_function"))
            continue;
        page->cell_titles[page->cell_count] = perfdata_rows_name(rows, i);
        page->cell_widths[page->cell_count] = put_visible(NULL, perfdata_rows_name(rows, i));
        page->cell_columns[page->cell_count++] = i;
    }
}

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

static void add_display_name(struct page *page, const perfdata_rows *rows, const struct line *line)
{
    if (!page->full_names && find_column(rows, "short_function"))
        check(pd_display_names_add(&page->display_names, line->name,
                                   perfdata_rows_text(rows, perfdata_rows_columns(rows) - 1)));
}

/* The other numbers that are not whole are times. */
static char *cell_of(const perfdata_rows *rows, size_t column, const char *otherwise)
{
    double seconds = perfdata_rows_real(rows, column);
    if (perfdata_rows_type(rows, column) != PERFDATA_REAL)
        return text_of("%s", label(rows, column, otherwise));
    if (column == find_column(rows, "parallelism"))
        return text_of("%.2f", seconds);
    return text_of("%.*f s", llround(seconds * 1e9) % 1000000 ? 6 : 3, seconds);
}

/* Code without a name goes by its object, as it does in a flame graph and in a filter. */
static char *function_name(const perfdata_rows *rows, size_t function, size_t object)
{
    const char *name = perfdata_rows_text(rows, function);
    const char *path = object ? perfdata_rows_text(rows, object) : NULL;
    if (name || !path || *path == '[')
        return allocated(strdup(name ?: path ?: "[unknown]"));
    return text_of("[%s]", basename(path));
}

static void describe_item(struct page *page, const perfdata_rows *rows, struct line *line)
{
    const size_t *details = page->detail_columns;
    size_t instead = find_column(rows, page->layout.left_out);
    line->name = page->name_column == find_column(rows, "function")
                     ? function_name(rows, page->name_column, find_column(rows, "object"))
                     : cell_of(rows, page->name_column,
                               page->name_column == find_column(rows, "type") ? "" : "[unknown]");
    line->end = page->name_column == find_column(rows, "parallelism")
                    ? perfdata_rows_real(rows, page->name_column)
                    : 0;
    if (page->screen.has_bytes && page->name_column == find_column(rows, "time"))
        line->end = line->costs.period;
    add_display_name(page, rows, line);
    if (instead && !perfdata_rows_text(rows, details[0]))
        line->detail = text_of("%s", basename(label(rows, instead, "")));
    else if (details[1])
        line->detail = text_of("%s%s%s", basename(label(rows, details[0], "?")),
                               page->layout.separator, label(rows, details[1], "?"));
    else if (details[0])
        line->detail = allocated(strdup(basename(label(rows, details[0], ""))));
    line->cells = allocated(calloc(page->cell_count + 1, sizeof *line->cells));
    for (size_t i = 0; i < page->cell_count; i++) {
        enum perfdata_type type = perfdata_rows_type(rows, page->cell_columns[i]);
        line->cells[i] = cell_of(rows, page->cell_columns[i], "?");
        page->is_number[i] |= type == PERFDATA_INTEGER || type == PERFDATA_REAL;
        page->cell_widths[i] =
            MIN(MAX(page->cell_widths[i], put_visible(NULL, line->cells[i])), WIDEST_CELL);
    }
}

static void describe_function(struct page *page, const perfdata_rows *rows, struct line *line)
{
    bool inlined = is_tree(page->kind) && perfdata_rows_integer(rows, INLINED);
    line->name = function_name(rows, FUNCTION, OBJECT);
    add_display_name(page, rows, line);
    line->detail = text_of("%s", inlined ? "(inlined)" : basename(label(rows, OBJECT, "")));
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

static void lay_out_processes(struct page *page)
{
    static const char *const titles[] = {"Start", "Duration", "When"};
    page->layout = (struct layout){.name = "command", .titles = {"Process, then its children"}};
    for (size_t i = 0; i < COUNT_OF(titles); i++, page->cell_count++) {
        page->cell_titles[i] = titles[i];
        page->is_number[i] = i < 2;
        page->cell_widths[i] = i < 2 ? strlen(titles[i]) : LIFE_BAR;
    }
}

static void describe_process(struct page *page, const perfdata_rows *rows, struct line *line)
{
    line->name = text_of("%s", label(rows, COMMAND, label(rows, COMM, "[unknown]")));
    line->depth = perfdata_rows_integer(rows, PROCESS_DEPTH);
    line->start = perfdata_rows_real(rows, START);
    line->end = perfdata_rows_text(rows, DURATION)
                    ? line->start + perfdata_rows_real(rows, DURATION)
                    : INFINITY;
    if (!perfdata_rows_text(rows, COMMAND))
        line->detail = text_of("%s", label(rows, PID, ""));
    line->cells = allocated(calloc(page->cell_count, sizeof *line->cells));
    for (size_t i = 0; i < 2; i++) {
        line->cells[i] = perfdata_rows_text(rows, START + i)
                             ? text_of("%.3f s", perfdata_rows_real(rows, START + i) / 1e9)
                             : text_of("%s", "");
        page->cell_widths[i] = MAX(page->cell_widths[i], strlen(line->cells[i]));
    }
}

static char *bar_of(size_t start, size_t end)
{
    char *bar = text_of("%*s", (int)end, "");
    memset(bar + start, '#', end - start);
    return bar;
}

/* A process's bar shows when it lived, and that of a stretch of time how many processors were busy,
 * or how much memory was resident. */
static void draw_bars(struct page *page)
{
    double most = 0;
    for (size_t i = 0; i < page->count; i++)
        most = fmax(most, isfinite(page->lines[i].end) ? page->lines[i].end : page->lines[i].start);
    for (struct line *line = page->lines; line && line < page->lines + page->count; line++) {
        if (page->kind == PERFDATA_REPORT_PROCESS_TREE) {
            size_t start = (size_t)fmin(LIFE_BAR * line->start / fmax(most, 1), LIFE_BAR - 1);
            line->cells[2] = bar_of(
                start, MAX((size_t)(fmin(LIFE_BAR * line->end / fmax(most, 1), LIFE_BAR) + 0.5),
                           start + 1));
        } else if (line->end > 0) {
            char *bar = bar_of(0, lround(BUSY_BAR * line->end / fmax(round(most), 1))),
                 *figure = line->name;
            line->name =
                text_of("%*s%s%s", page->screen.has_bytes ? 9 : 5, figure, *bar ? " " : "", bar);
            free(figure);
            free(bar);
        }
    }
}

static void add_line(struct page *page, const perfdata_rows *rows)
{
    enum perfdata_report_kind kind = page->kind;
    bool is_list = kind == PERFDATA_REPORT_FUNCTIONS;
    struct line line = {.costs = read_costs(rows, is_list ? SELF_SAMPLES : TOTAL_SAMPLES)};
    (is_list                                ? describe_item
     : kind == PERFDATA_REPORT_PROCESS_TREE ? describe_process
     : kind == PERFDATA_REPORT_SOURCE       ? describe_source
                                            : describe_function)(page, rows, &line);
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
    size_t taken = COSTS_WIDTH + page->cells_width;
    return page->screen.width ? MAX(page->screen.width, taken + 8) - taken : SIZE_MAX;
}

/* The most columns that a name can have beside its detail, on a page of some width. */
static size_t room_beside_details(const struct page *page, size_t width)
{
    size_t taken = COSTS_WIDTH + page->cells_width;
    size_t details = 0, room = MAX(width, taken + 8) - taken;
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
        names = MAX(names,
                    put_visible(NULL, pd_display_name(page->display_names, page->lines[i].name)));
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

static void put_cells(const struct page *page, const char *const *cells)
{
    for (size_t i = 0; i < page->cell_count; i++) {
        int spare =
            (int)(page->cell_widths[i] - MIN(put_visible(NULL, cells[i]), page->cell_widths[i]));
        printf("%*s", page->is_number[i] ? spare : 0, "");
        put_clipped(cells[i], page->cell_widths[i]);
        printf("%*s", (page->is_number[i] ? 0 : spare) + 2, "");
    }
}

static void put_lines(struct page *page)
{
    static const char *const titles[][2] = {
        [PERFDATA_REPORT_TOP_DOWN] = {"Function, then its callees"},
        [PERFDATA_REPORT_BOTTOM_UP] = {"Function, then its callers"},
        [PERFDATA_REPORT_CALLS] = {"Function", "Object"},
        [PERFDATA_REPORT_SOURCE] = {" Line"},
    };
    const char *const *own = page->layout.name ? page->layout.titles : titles[page->kind];
    size_t room = room_for_names(page), name_width = is_tree(page->kind) ? 0 : measure_names(page);
    char *headings[MOST_CELLS + 1];
    for (size_t i = 0; i <= page->cell_count; i++) {
        const char *title = i < page->cell_count ? page->cell_titles[i] : own[0];
        headings[i] = text_of("%c%s", strchr(title, '.') ? *title : toupper(*title), title + 1);
        for (char *letter = headings[i]; strlen(title) == 3 && *letter; letter++) /* CPU, PID */
            *letter = (char)toupper(*letter);
    }
    put_cost_titles(page->screen);
    put_cells(page, (const char *const *)headings);
    put_names(page, headings[page->cell_count], own[1], room, name_width, BOLD);
    for (size_t i = 0; i <= page->cell_count; i++)
        free(headings[i]);
    bool *open = mark_last_siblings(page);
    size_t *levels = allocated(calloc(page->count + 1, sizeof *levels));
    for (size_t i = 0; i < page->count; i++) {
        const struct line *line = &page->lines[i];
        start_line(page, line);
        put_cells(page, (const char *const *)line->cells);
        size_t indent = is_tree(page->kind) ? put_branches(page, i, levels, open) : 0;
        put_names(page, pd_display_name(page->display_names, line->name), line->detail,
                  room - indent, name_width, FAINT);
    }
    free(levels);
    free(open);
}

/* Those that are names leave room for the branches of a tree. */
static void shorten_commands(const struct page *page, const perfdata_rows *rows)
{
    enum { BRANCHES = 10 };
    size_t column = find_column(rows, "command"), cell = 0;
    while (cell < page->cell_count && page->cell_columns[cell] != column)
        cell++;
    if (!column || page->full_names)
        return;
    char **commands = allocated(calloc(page->count + 1, sizeof *commands));
    for (size_t i = 0; i < page->count; i++)
        commands[i] = cell < page->cell_count ? page->lines[i].cells[cell] : page->lines[i].name;
    size_t room = room_beside_details(page, page->screen.width ?: PIPE_WIDTH);
    check(pd_shorten_commands(commands, page->count,
                              cell < page->cell_count
                                  ? WIDEST_CELL
                                  : room - (is_tree(page->kind) ? MIN(room, BRANCHES) : 0)));
    free(commands);
}

static void offer_merging(const struct page *page)
{
    enum { WORTH_MERGING = 3 };
    size_t instances;
    const char *name = pd_most_instantiated(page->display_names, &instances);
    if (instances >= WORTH_MERGING)
        notice("%zu rows are instances of %s; --merge-templates makes them one", instances, name);
}

void print_report(const struct perfdata_summary *summary, perfdata_rows *rows,
                  struct report_style style)
{
    struct page page = {
        .kind = style.kind, .screen = open_screen(), .full_names = style.full_names};
    size_t hidden = 0;
    page.screen.has_bytes = !strcmp(summary->unit, "bytes");
    if (page.kind == PERFDATA_REPORT_FUNCTIONS)
        lay_out_list(&page, rows);
    if (page.kind == PERFDATA_REPORT_PROCESS_TREE)
        lay_out_processes(&page);
    while (next_row(rows)) {
        if (style.most_rows && page.count == style.most_rows)
            hidden++;
        else
            add_line(&page, rows);
    }
    for (size_t i = 0; i < page.cell_count; i++)
        page.cells_width += page.cell_widths[i] + 2;
    draw_bars(&page);
    shorten_commands(&page, rows);
    check(pd_display_names_settle(page.display_names,
                                  room_beside_details(&page, page.screen.width ?: PIPE_WIDTH)));
    put_summary(summary);
    put_lines(&page);
    if (hidden)
        printf("\n%zu more; --limit 0 shows all.\n", hidden);
    if (page.kind == PERFDATA_REPORT_FUNCTIONS && !page.cell_count && !page.detail_columns[1])
        offer_merging(&page);
    pd_display_names_free(&page.display_names);
    for (size_t i = 0; i < page.count; i++) {
        for (size_t cell = 0; cell < page.cell_count; cell++)
            free(page.lines[i].cells[cell]);
        free(page.lines[i].cells);
        free(page.lines[i].heading);
        free(page.lines[i].name);
        free(page.lines[i].detail);
    }
    free(page.lines);
}
