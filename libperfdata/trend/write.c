#include "trend/write.h"

#include "diff/markup.h"
#include "export/output.h"
#include "export/page.h"
#include "trend/plot.h"

#include <math.h>

enum { WIDEST_CAPTION = 80 };

struct writer {
    const perfdata_trend *trend;
    struct pd_markup markup;
    struct pd_captions *captions;
    struct pd_arena arena;
    bool *is_shown; /* for each change */
    size_t general, left_out;
};

static void free_writer(struct writer *writer)
{
    pd_captions_free(&writer->captions);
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
            TRY(pd_captions_add(&writer->captions, named->function, named->short_function));
    }
    return pd_captions_settle(writer->captions, WIDEST_CAPTION);
}

/* NULL when memory runs out. */
static const char *subject_of(struct writer *writer, const struct perfdata_trend_change *change)
{
    if (change->cause)
        return pd_arena_printf(&writer->arena, "(total), mostly %s",
                               pd_caption(writer->captions, change->cause->function));
    if (!change->function)
        return "(total)";
    return pd_arena_printf(&writer->arena, "%s%s%s", pd_caption(writer->captions, change->function),
                           change->object ? " in " : "", basename(change->object ?: ""));
}

static perfdata_error *put_row(struct writer *writer, struct pd_tabulator *table,
                               const struct pd_trend_change *change)
{
    const struct perfdata_trend_change *shown = &change->shown;
    const char *unit = writer->trend->result.unit;
    struct pd_figure before = pd_amount(unit, shown->before), after = pd_amount(unit, shown->after);
    struct pd_figure growth = pd_percent(shown->after / shown->before - 1), run, span;
    struct pd_toned_word kind = pd_markup_word(&writer->markup, shown->creep ? "creep" : "step",
                                               shown->after > shown->before ? PD_BAD : PD_GOOD);
    snprintf(run.text, sizeof run.text, "%lld", (long long)shown->run);
    snprintf(span.text, sizeof span.text, "%lld to %lld", (long long)shown->earliest_run,
             (long long)shown->latest_run);
    const char *name = pd_run_name(&writer->arena, writer->trend, change->first);
    const char *subject = subject_of(writer, shown);
    TRY_ALLOC(name && subject);
    const struct pd_cell cells[] = {
        {PD_CELL_MARKUP, kind.text},
        {PD_CELL_NUMBER, run.text},
        {PD_CELL_TEXT, name},
        {PD_CELL_NUMBER, change->earliest != change->latest ? span.text : NULL},
        {PD_CELL_NUMBER, before.text},
        {PD_CELL_NUMBER, after.text},
        {PD_CELL_NUMBER, shown->before > 0 ? growth.text : "new"},
        {PD_CELL_TEXT, subject},
    };
    return pd_tabulate_row(table, cells) ? NULL : pd_no_memory();
}

static perfdata_error *put_table(struct writer *writer)
{
    const char *const titles[] = {
        "Kind",   "Run",   "Which is", "Within",
        "Before", "After", "Change",   writer->trend->has_keys ? "Key" : "Function"};
    __auto_type changes = &writer->trend->changes;
    struct pd_tabulator table = pd_markup_table(&writer->markup, titles, COUNT_OF(titles));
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
    pd_markup_event(markup, trend->result.event);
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
        const char *subject = subject_of(writer, named);
        TRY_ALLOC(subject);
        pd_markup_open(&writer->markup, PD_HEADING);
        pd_markup_text(&writer->markup, subject);
        pd_markup_close(&writer->markup, PD_HEADING);
        TRY(pd_put_plot(writer->markup.out, trend, series));
    }
    return NULL;
}

perfdata_error *pd_write_trend(const perfdata_trend *trend,
                               const struct perfdata_diff_write_options *options, FILE *out)
{
    AUTO(free_writer)
    struct writer writer = {
        .trend = trend, .markup = {.out = out, .format = options->format, .weight = trend->weight}};
    const struct pd_markup *markup = &writer.markup;
    bool is_page = options->format == PERFDATA_DIFF_HTML;
    TRY(choose_changes(&writer, options));
    if (is_page)
        pd_begin_page(out, options->title ?: "perfdata trend", NULL);
    put_title(&writer, options->title);
    if (trend->changes.count) {
        TRY(put_table(&writer));
        pd_markup_paragraph(markup, "Within: the runs at which a step may as well have begun, or "
                                    "over which creep went on.");
    }
    if (writer.general)
        pd_markup_paragraph(markup,
                            "Not listed, as they only went along with the total: %zu change%s.",
                            writer.general, pd_plural(writer.general));
    if (writer.left_out)
        pd_markup_paragraph(markup, "The JSON format has %zu more.", writer.left_out);
    pd_markup_notes(markup, trend->result.notes);
    if (is_page) {
        TRY(put_plots(&writer));
        fputs("</html>\n", out);
    }
    return pd_finish_output(out);
}
