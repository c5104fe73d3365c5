#include "trend/write.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/numbers.h"
#include "diff/markup.h"
#include "export/output.h"

#include <math.h>
#include <time.h>

enum { WIDTH = 1000, HEIGHT = 190, LEFT = 66, RIGHT = 10, TOP = 20, BOTTOM = 24 };
enum { GRID_LINES = 4, LABEL_WIDTH = 48 };

/* As the view `recordings` has it. */
static struct pd_figure run_date(const struct pd_trend_run *run)
{
    struct pd_figure date = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){run->date_ns / 1000000000}, &parts))
        strftime(date.text, sizeof date.text, "%F %T", &parts);
    return date;
}

/* compare's own tags say nothing of the build. */
static bool tells_apart(const char *tag, const struct pd_trend_run *other)
{
    for (const char *const *own = other->tags; *own; own++)
        if (!strcmp(*own, tag))
            return false;
    return !pd_starts_with(tag, "pair=") && !pd_starts_with(tag, "comparison=");
}

/* The tag that orders a run, and those or else the label that tell it from the one before; or else
 * its date. Returns NULL when memory runs out. */
static const char *run_name(struct pd_arena *arena, const perfdata_trend *trend, size_t place)
{
    const struct pd_trend_run *runs = trend->runs.items, *run = &runs[place];
    const struct pd_trend_run *others[] = {&runs[place - !!place], runs, VEC_LAST(&trend->runs)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const char *name =
            run->rank ? pd_arena_printf(arena, "%s=%s", trend->options.order_by, run->rank) : "";
        for (const char *const *tag = run->tags; name && *tag; tag++)
            if (tells_apart(*tag, others[i]) && strchr(*tag, '=') + 1 != run->rank)
                name = pd_arena_printf(arena, "%s%s%s", name, *name ? " " : "", *tag);
        if (!name || *name)
            return name;
        if (run->label && !pd_same_text(run->label, others[i]->label))
            return run->label;
    }
    return pd_arena_printf(arena, "%s", run_date(run).text);
}

struct plot {
    FILE *out;
    const perfdata_trend *trend;
    const struct pd_trend_series *series;
    double low, high; /* costs */
};

static double x_of(const struct plot *plot, double place)
{
    return LEFT + (WIDTH - LEFT - RIGHT) * (place + 0.5) / (double)plot->trend->runs.count;
}

static double y_of(const struct plot *plot, double cost)
{
    double share = fmin(fmax((cost - plot->low) / (plot->high - plot->low), 0), 1);
    return HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);
}

/* A run far from the fit is drawn at the edge, so that it does not flatten the rest. */
static void choose_range(struct plot *plot)
{
    const struct pd_trend_series *series = plot->series;
    size_t count = plot->trend->runs.count;
    double scatter = 0;
    plot->low = INFINITY;
    for (size_t i = 0; i < count; i++) {
        plot->low = fmin(plot->low, series->fitted[i]);
        plot->high = fmax(plot->high, series->fitted[i]);
        scatter += fabs(series->adjusted[i] - series->fitted[i]) / (double)count;
    }
    double margin = fmax(fmax(5 * scatter, plot->high / 20), 1);
    plot->low = fmax(plot->low - margin, 0);
    plot->high += margin;
}

static perfdata_error *put_axes(const struct plot *plot, struct pd_arena *arena)
{
    for (int i = 0; i <= GRID_LINES; i++) {
        double cost = plot->low + (plot->high - plot->low) * i / GRID_LINES, y = y_of(plot, cost);
        fprintf(plot->out,
                "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">%s</text>\n",
                LEFT, y, WIDTH - RIGHT, LEFT - 6, y + 4,
                pd_amount(plot->trend->result.unit, cost).text);
    }
    for (int is_last = 0; is_last < 2; is_last++) {
        const char *name = run_name(arena, plot->trend, is_last * (plot->trend->runs.count - 1));
        TRY_ALLOC(name);
        fprintf(plot->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">",
                is_last ? WIDTH - RIGHT : LEFT, HEIGHT - 6, is_last ? "end" : "start");
        pd_put_markup(plot->out, pd_end_that_fits(name, 64));
        fputs("</text>\n", plot->out);
    }
    return NULL;
}

static void put_runs(const struct plot *plot)
{
    size_t count = plot->trend->runs.count;
    const double *fitted = plot->series->fitted;
    fputs("<path class=\"runs\" d=\"", plot->out);
    for (size_t i = 0; i < count; i++)
        fprintf(plot->out, "M%.1f %.1fh0", x_of(plot, (double)i),
                y_of(plot, plot->series->adjusted[i]));
    fputs("\"/>\n<path class=\"fit\" d=\"", plot->out);
    for (size_t i = 0; i < count; i++)
        if (!i || i + 1 == count || fitted[i] != fitted[i - 1] || fitted[i] != fitted[i + 1])
            fprintf(plot->out, "%c%.1f %.1f", i ? 'L' : 'M', x_of(plot, (double)i),
                    y_of(plot, fitted[i]));
    fputs("\"/>\n", plot->out);
}

/* Its band covers the runs at which a step may have begun, or over which creep went on. */
static perfdata_error *put_change(const struct plot *plot, const struct pd_trend_change *change,
                                  struct pd_arena *arena, double *free_from)
{
    const struct perfdata_trend_change *shown = &change->shown;
    const char *name = run_name(arena, plot->trend, change->first);
    TRY_ALLOC(name);
    double left = x_of(plot, (double)change->earliest - 0.5) - 1.5;
    double right = x_of(plot, (double)change->latest - 0.5) + 1.5, middle = (left + right) / 2;
    fprintf(plot->out, "<g class=\"%s\"><title>", shown->after > shown->before ? "up" : "down");
    if (!plot->trend->options.order_by)
        fprintf(plot->out, "run %lld: ", (long long)shown->run);
    pd_put_markup(plot->out, name);
    fprintf(plot->out, "</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>", left,
            TOP, right - left, HEIGHT - TOP - BOTTOM);
    if (middle >= *free_from) {
        fprintf(plot->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>",
                fmin(middle, WIDTH - LABEL_WIDTH / 2.0), TOP - 6,
                shown->before > 0 ? pd_percent(shown->after / shown->before - 1).text : "new");
        *free_from = middle + LABEL_WIDTH;
    }
    fputs("</g>\n", plot->out);
    return NULL;
}

/* As inline SVG, for a page with the flame graph's style. */
static perfdata_error *put_plot(FILE *out, const perfdata_trend *trend,
                                const struct pd_trend_series *series)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct plot plot = {.out = out, .trend = trend, .series = series};
    double free_from = 0;
    choose_range(&plot);
    fprintf(out,
            "<svg class=\"plot\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Cost by run\">\n",
            WIDTH, HEIGHT);
    TRY(put_axes(&plot, &arena));
    put_runs(&plot);
    VEC_FOREACH (change, &trend->changes)
        if (change->series == series)
            TRY(put_change(&plot, change, &arena, &free_from));
    fputs("</svg>\n", out);
    return NULL;
}

static perfdata_error *add_run(struct pd_json *json, const perfdata_trend *trend, size_t place)
{
    const struct pd_trend_run *run = &trend->runs.items[place];
    pd_json_object(json, NULL);
    pd_json_integer(json, "id", run->id);
    pd_json_text(json, "date", run_date(run).text);
    pd_json_text(json, "label", run->label);
    pd_json_real(json, "total", trend->series.items->costs[place]);
    pd_json_object(json, "tags");
    for (const char *const *tag = run->tags; *tag; tag++) {
        AUTO_FREE char *key = strndup(*tag, strcspn(*tag, "="));
        TRY_ALLOC(key);
        pd_json_text(json, key, *tag + strlen(key) + 1);
    }
    pd_json_end(json);
    pd_json_end(json);
    return NULL;
}

static void add_subject(struct pd_json *json, const struct perfdata_trend_change *change)
{
    pd_json_text(json, "function", change->function);
    pd_json_text(json, "short_function", change->short_function);
    pd_json_text(json, "object", change->object);
    pd_json_flag(json, "inclusive", change->inclusive);
}

static void add_change(struct pd_json *json, const perfdata_trend *trend,
                       const struct pd_trend_change *found)
{
    const struct perfdata_trend_change *change = &found->shown;
    pd_json_object(json, NULL);
    pd_json_text(json, "kind", change->creep ? "creep" : "step");
    add_subject(json, change);
    pd_json_integer(json, "run", change->run);
    pd_json_integer(json, "earliest_run", change->earliest_run);
    pd_json_integer(json, "latest_run", change->latest_run);
    pd_json_text(json, "tag", trend->runs.items[found->first].rank);
    pd_json_text(json, "earliest_tag", trend->runs.items[found->earliest].rank);
    pd_json_text(json, "latest_tag", trend->runs.items[found->latest].rank);
    pd_json_real(json, "before", change->before);
    pd_json_real(json, "after", change->after);
    pd_json_real(json, "change", change->after / change->before - 1);
    if (change->cause) {
        pd_json_object(json, "cause");
        add_subject(json, change->cause);
        pd_json_end(json);
    } else {
        pd_json_text(json, "cause", NULL);
    }
    pd_json_flag(json, "general", change->general);
    pd_json_end(json);
}

static perfdata_error *add_trend(struct pd_json *json, const perfdata_trend *trend)
{
    pd_json_text(json, "event", trend->result.event);
    pd_json_text(json, "unit", trend->result.unit);
    pd_json_texts(json, "notes", trend->result.notes, SIZE_MAX);
    pd_json_array(json, "changes");
    VEC_FOREACH (change, &trend->changes)
        add_change(json, trend, change);
    pd_json_end(json);
    pd_json_array(json, "runs");
    for (size_t i = 0; i < trend->runs.count; i++)
        TRY(add_run(json, trend, i));
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_write_trend_json(const perfdata_trend *trend, FILE *out)
{
    struct pd_json json = {.out = out, .is_indented = true};
    pd_json_object(&json, NULL);
    TRY(add_trend(&json, trend));
    pd_json_array(&json, "other_measures");
    while ((trend = trend->next)) {
        pd_json_object(&json, NULL);
        TRY(add_trend(&json, trend));
        pd_json_end(&json);
    }
    pd_json_end(&json);
    pd_json_end(&json);
    fputc('\n', out);
    return pd_finish_output(out);
}

enum { WIDEST_DISPLAY_NAME = 80 };

struct writer {
    const perfdata_trend *trend;
    struct pd_markup markup;
    struct pd_display_names *display_names;
    struct pd_arena arena;
    bool *is_shown; /* for each change */
    size_t general, left_out;
};

static void free_writer(struct writer *writer)
{
    pd_display_names_free(&writer->display_names);
    pd_arena_free(&writer->arena);
    free(writer->is_shown);
}

static double size_of(const struct perfdata_trend_change *change)
{
    return fabs(change->after - change->before);
}

/* All changes of the total, and the largest of the functions'. */
static perfdata_error *choose_changes(struct writer *writer,
                                      const struct perfdata_diff_write_options *options)
{
    __auto_type changes = &writer->trend->changes;
    TRY_ALLOC(writer->is_shown = calloc(changes->count + 1, sizeof *writer->is_shown));
    VEC_FOREACH (change, changes) {
        const struct perfdata_trend_change *shown = &change->shown;
        size_t larger = 0;
        VEC_FOREACH (other, changes)
            larger += other->shown.function && !other->shown.general &&
                      size_of(&other->shown) > size_of(shown);
        bool is_shown = !shown->function || (!shown->general && larger < options->limit);
        writer->is_shown[change - changes->items] = is_shown;
        writer->general += shown->general;
        writer->left_out += !is_shown && !shown->general;
        const struct perfdata_trend_change *named = shown->cause ?: shown;
        if (is_shown && named->function && !options->full_names)
            TRY(pd_display_names_add(&writer->display_names, named->function,
                                     named->short_function));
    }
    return pd_display_names_settle(writer->display_names, WIDEST_DISPLAY_NAME);
}

static void put_subject(const struct pd_markup *markup, const struct perfdata_trend_change *change,
                        void (*put_name)(const struct pd_markup *, const char *))
{
    const struct perfdata_trend_change *named = change->cause ?: change;
    fputs(change->function ? "" : change->cause ? "(total), mostly " : "(total)", markup->out);
    if (named->function)
        put_name(markup, pd_display_name(markup->display_names, named->function));
    fputs(named->inclusive ? " with callees" : "", markup->out);
    if (change->object) {
        fputs(" in ", markup->out);
        put_name(markup, basename(change->object));
    }
}

/* The caller frees the text even on failure. */
static perfdata_error *subject_cell(struct pd_markup markup,
                                    const struct perfdata_trend_change *change, char **text)
{
    size_t size;
    TRY_ALLOC(markup.out = open_memstream(text, &size));
    put_subject(&markup, change, pd_markup_name_in_cell);
    return pd_close_memory(markup.out, text);
}

/* By the tag that orders the runs, or else by their ids. NULL when memory runs out. */
static const char *range_of(struct writer *writer, const struct pd_trend_change *change)
{
    const struct pd_trend_run *first = &writer->trend->runs.items[change->earliest];
    const struct pd_trend_run *last = &writer->trend->runs.items[change->latest];
    if (first == last || (first->rank && first->key == last->key))
        return "";
    return first->rank ? pd_arena_printf(&writer->arena, "%s to %s", first->rank, last->rank)
                       : pd_arena_printf(&writer->arena, "%lld to %lld", (long long)first->id,
                                         (long long)last->id);
}

enum { COLUMNS = 8 };

/* Runs that a tag orders need no id, so their rows begin a column later. */
static perfdata_error *put_row(struct writer *writer, struct pd_tabulator *table,
                               const struct pd_trend_change *change)
{
    const struct perfdata_trend_change *shown = &change->shown;
    const char *unit = writer->trend->result.unit;
    struct pd_figure before = pd_amount(unit, shown->before), after = pd_amount(unit, shown->after);
    struct pd_figure growth = pd_percent(shown->after / shown->before - 1), run;
    struct pd_toned_word kind = pd_markup_word(&writer->markup, shown->creep ? "creep" : "step",
                                               shown->after > shown->before ? PD_BAD : PD_GOOD);
    snprintf(run.text, sizeof run.text, "%lld", (long long)shown->run);
    const char *name = run_name(&writer->arena, writer->trend, change->first);
    const char *range = range_of(writer, change);
    AUTO_FREE char *subject = NULL, *name_cell = NULL, *range_cell = NULL;
    TRY_ALLOC(name && range);
    TRY(pd_markup_text_cell(writer->markup, name, &name_cell));
    TRY(pd_markup_text_cell(writer->markup, range, &range_cell));
    TRY(subject_cell(writer->markup, shown, &subject));
    struct pd_cell cells[COLUMNS] = {
        {PD_CELL_MARKUP, kind.text},
        {PD_CELL_NUMBER, run.text},
        {PD_CELL_MARKUP, name_cell},
        {PD_CELL_MARKUP, range_cell},
        {PD_CELL_NUMBER, before.text},
        {PD_CELL_NUMBER, after.text},
        {PD_CELL_NUMBER, shown->before > 0 ? growth.text : "new"},
        {PD_CELL_MARKUP, subject},
    };
    cells[COLUMNS - table->columns] = *cells;
    return pd_tabulate_row(table, cells + COLUMNS - table->columns) ? NULL : pd_no_memory();
}

static perfdata_error *put_table(struct writer *writer)
{
    bool has_tag = writer->trend->options.order_by;
    const char *const titles[COLUMNS] = {"Kind",
                                         has_tag ? "Kind" : "Run",
                                         has_tag ? "Run" : "Which is",
                                         "Within",
                                         "Before",
                                         "After",
                                         "Change",
                                         writer->trend->has_keys ? "Key" : "Function"};
    __auto_type changes = &writer->trend->changes;
    struct pd_tabulator table =
        pd_markup_table(&writer->markup, titles + has_tag, COLUMNS - has_tag);
    perfdata_error *error = NULL;
    for (size_t i = 0; i < changes->count && !error; i++)
        error = writer->is_shown[i] ? put_row(writer, &table, &changes->items[i]) : NULL;
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
}

static void put_title(const struct writer *writer, const char *title)
{
    const struct pd_markup *markup = &writer->markup;
    const perfdata_trend *trend = writer->trend;
    size_t count = trend->changes.count - writer->general;
    pd_markup_open(markup, PD_TITLE);
    if (title && markup->format != PERFDATA_DIFF_HTML) {
        pd_markup_text(markup, title);
        fputs(": ", markup->out);
    }
    fprintf(markup->out, count ? "%zu" : "No", count);
    fprintf(markup->out, " change%s of ", count ? pd_plural(count) : "");
    if (pd_measure_of(trend->result.event) == PERFDATA_MEASURE_CPU)
        pd_markup_event(markup, trend->result.event);
    else
        fputs(pd_measures[pd_measure_of(trend->result.event)].title, markup->out);
    fprintf(markup->out, " in %zu runs, in the order of ", trend->runs.count);
    pd_markup_text(markup, trend->options.order_by ?: "their dates");
    pd_markup_close(markup, PD_TITLE);
}

static perfdata_error *put_plots(struct writer *writer)
{
    const perfdata_trend *trend = writer->trend;
    VEC_FOREACH (series, &trend->series) {
        const struct perfdata_trend_change total = {0}, *named = series->function ? NULL : &total;
        for (size_t i = 0; !named && i < trend->changes.count; i++)
            if (writer->is_shown[i] && trend->changes.items[i].series == series)
                named = &trend->changes.items[i].shown;
        if (!named)
            continue;
        pd_markup_open(&writer->markup, PD_HEADING);
        put_subject(&writer->markup, named, pd_markup_name);
        pd_markup_close(&writer->markup, PD_HEADING);
        TRY(put_plot(writer->markup.out, trend, series));
    }
    return NULL;
}

static perfdata_error *put_trend(const perfdata_trend *trend, const char *title,
                                 const struct perfdata_diff_write_options *options, FILE *out)
{
    AUTO(free_writer)
    struct writer writer = {
        .trend = trend, .markup = {.out = out, .format = options->format, .weight = trend->weight}};
    const struct pd_markup *markup = &writer.markup;
    TRY(choose_changes(&writer, options));
    writer.markup.display_names = writer.display_names;
    put_title(&writer, title);
    if (trend->changes.count)
        TRY(put_table(&writer));
    if (writer.general)
        pd_markup_paragraph(markup,
                            "Not listed, as they only went along with the total: %zu change%s.",
                            writer.general, pd_plural(writer.general));
    if (writer.left_out)
        pd_markup_paragraph(markup, "The JSON format has %zu more.", writer.left_out);
    pd_markup_notes(markup, trend->result.notes);
    return options->format == PERFDATA_DIFF_HTML ? put_plots(&writer) : NULL;
}

perfdata_error *pd_write_trend(const perfdata_trend *trend,
                               const struct perfdata_diff_write_options *options, FILE *out)
{
    bool is_page = options->format == PERFDATA_DIFF_HTML, has_changes = false;
    if (is_page)
        pd_begin_page(out, options->title ?: "perfdata trend", NULL);
    for (const perfdata_trend *own = trend; own; own = own->next) {
        fputs(own == trend ? "" : "\n", out);
        TRY(put_trend(own, own == trend ? options->title : NULL, options, out));
        has_changes |= own->changes.count > 0;
    }
    if (has_changes)
        pd_markup_paragraph(
            &(struct pd_markup){.out = out, .format = options->format},
            "Within: the runs at which a step may as well have begun, or over which "
            "creep went on.\nA function's costs are those on the machine at its "
            "usual speed.");
    fputs(is_page ? "</html>\n" : "", out);
    return pd_finish_output(out);
}
