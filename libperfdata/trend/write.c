#include "trend/write.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/numbers.h"
#include "diff/markup.h"
#include "export/output.h"
#include "trend/plot.h"

#include <math.h>

enum { WIDEST_DISPLAY_NAME = 80 };

struct writer {
    const perfdata_trend *trend;
    struct pd_markup markup;
    struct pd_display_names *display_names;
    struct pd_arena arena;
    bool *is_shown; /* for each change */
    size_t general, left_out;
    bool has_links;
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
static perfdata_error *subject_cell(const struct writer *writer,
                                    const struct pd_trend_change *change, char **text)
{
    struct pd_markup markup = writer->markup;
    size_t size;
    TRY_ALLOC(markup.out = open_memstream(text, &size));
    if (writer->has_links) {
        fputs("<button", markup.out);
        pd_put_change_link(markup.out, writer->trend, change);
        fputs(">Compare</button> ", markup.out);
    }
    put_subject(&markup, &change->shown, pd_markup_name_in_cell);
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
    const char *name = pd_run_name(&writer->arena, writer->trend, change->first);
    const char *range = range_of(writer, change);
    AUTO_FREE char *subject = NULL, *name_cell = NULL, *range_cell = NULL;
    TRY_ALLOC(name && range);
    TRY(pd_markup_text_cell(writer->markup, name, &name_cell));
    TRY(pd_markup_text_cell(writer->markup, range, &range_cell));
    TRY(subject_cell(writer, change, &subject));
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
        TRY(pd_plot_series(writer->markup.out, trend, series, writer->has_links));
    }
    return NULL;
}

static perfdata_error *put_trend(const perfdata_trend *trend, const char *title,
                                 const struct perfdata_diff_write_options *options, bool has_links,
                                 FILE *out)
{
    AUTO(free_writer)
    struct writer writer = {
        .trend = trend,
        .has_links = has_links,
        .markup = {.out = out, .format = options->format, .weight = trend->weight}};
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

static perfdata_error *put_trends(const perfdata_trend *trend,
                                  const struct perfdata_diff_write_options *options, bool has_links,
                                  FILE *out)
{
    bool has_changes = false;
    for (const perfdata_trend *own = trend; own; own = own->next) {
        fputs(own == trend ? "" : "\n", out);
        TRY(put_trend(own, own == trend ? options->title : NULL, options, has_links, out));
        has_changes |= own->changes.count > 0;
    }
    if (has_changes)
        pd_markup_paragraph(
            &(struct pd_markup){.out = out, .format = options->format},
            "Within: the runs at which a step may as well have begun, or over which "
            "creep went on.\nA function's costs are those on the machine at its "
            "usual speed.");
    return NULL;
}

perfdata_error *pd_write_trend(const perfdata_trend *trend,
                               const struct perfdata_diff_write_options *options, FILE *out)
{
    bool is_page = options->format == PERFDATA_DIFF_HTML;
    if (is_page)
        pd_begin_page(out, options->title ?: "perfdata trend", NULL);
    TRY(put_trends(trend, options, false, out));
    fputs(is_page ? "</html>\n" : "", out);
    return pd_finish_output(out);
}

perfdata_error *pd_write_linked_trend(const perfdata_trend *trend, bool full_names, FILE *out)
{
    struct perfdata_diff_write_options options = {
        .format = PERFDATA_DIFF_HTML, .full_names = full_names, .limit = PD_TREND_LIMIT};
    return put_trends(trend, &options, true, out);
}
