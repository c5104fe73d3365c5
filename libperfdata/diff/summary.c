#include "diff/summary.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/tabulate.h"
#include "diff/json.h"
#include "diff/markup.h"
#include "diff/rows.h"

#include <math.h>

static void put_subject(const struct pd_markup *markup, const struct perfdata_diff_change *change,
                        void (*put_name)(const struct pd_markup *, const char *))
{
    if (!change->function) {
        fputs("(total)", markup->out);
        return;
    }
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *unnamed = strcmp(change->function, "[unknown]") != 0
                              ? NULL
                              : pd_unnamed_title(&arena, change->object);
    put_name(markup, unnamed ?: pd_display_name(markup->display_names, change->function));
    if (change->inclusive)
        fputs(" with callees", markup->out);
    if (change->object && !unnamed) {
        fputs(" in ", markup->out);
        put_name(markup, basename(change->object));
    }
    if (change->moved_from) {
        fputs(", from ", markup->out);
        put_name(markup, pd_display_name(markup->display_names, change->moved_from));
    }
}

/* Such as "parse with callees in app". */
static void put_subject_in_text(const struct pd_markup *markup,
                                const struct perfdata_diff_change *change)
{
    put_subject(markup, change, pd_markup_name);
}

/* Sets `*text` to the subject as a cell has it. The caller frees that even on failure. */
static perfdata_error *subject_cell(struct pd_markup markup,
                                    const struct perfdata_diff_change *change, char **text)
{
    size_t size;
    TRY_ALLOC(markup.out = open_memstream(text, &size));
    put_subject(&markup, change, pd_markup_name_in_cell);
    if (change->reason)
        fprintf(markup.out, " (no verdict: %s)", change->reason);
    return pd_close_memory(markup.out, text);
}

enum { COLUMNS = 8, CODE_COLUMN = 6 };

/* The total's share, where no filter leaves anything out. */
static bool is_everything(const struct perfdata_diff_change *change)
{
    const double nearly_all = 1 - 1e-9;
    return !change->function && !strcmp(change->event->unit, "share") &&
           change->base > nearly_all && change->head > nearly_all;
}

/* A `title` of our own takes the place of the subject. */
static perfdata_error *put_row(struct pd_tabulator *table, const struct pd_markup *markup,
                               const struct perfdata_diff_change *change, const char *title)
{
    const struct perfdata_diff_event *event = change->event;
    static const enum pd_tone tones[PD_CHANGE_KINDS] = {
        [PD_CHANGE_REGRESSION] = PD_BAD, [PD_CHANGE_IMPROVEMENT] = PD_GOOD};
    struct pd_figure base = pd_amount(event->unit, change->base);
    struct pd_figure head = pd_amount(event->unit, change->head);
    struct pd_figure growth = pd_percent(change->change),
                     detectable = pd_percent(change->detectable);
    enum pd_change_kind kind = pd_change_kind(change);
    struct pd_toned_word verdict = pd_markup_word(markup, pd_change_kind_names[kind], tones[kind]);
    char interval[2 * sizeof(struct pd_figure)];
    snprintf(interval, sizeof interval, "%s to %s", pd_percent(change->low).text,
             pd_percent(change->high).text);
    AUTO_FREE char *subject = NULL;
    TRY(title ? pd_markup_text_cell(*markup, title, &subject)
              : subject_cell(*markup, change, &subject));
    bool is_new = isinf(change->change);
    struct pd_cell cells[COLUMNS] = {
        {PD_CELL_MARKUP, verdict.text},
        {PD_CELL_NUMBER, base.text},
        {PD_CELL_NUMBER, head.text},
        {PD_CELL_NUMBER, is_new                  ? "new"
                         : is_everything(change) ? NULL
                                                 : growth.text},
        {PD_CELL_NUMBER, is_new || is_everything(change) || change->head <= 0 ? NULL : interval},
        {PD_CELL_NUMBER, is_new || is_everything(change) ? NULL : detectable.text},
        {PD_CELL_TEXT, pd_code_names[change->code]},
    };
    cells[table->columns - 1] = (struct pd_cell){.kind = PD_CELL_MARKUP, .text = subject};
    return pd_tabulate_row(table, cells) ? NULL : pd_no_memory();
}

/* The code's column is left out while both sides are one build. */
static perfdata_error *put_changes(const struct pd_markup *markup, const perfdata_diff *diff,
                                   const struct perfdata_diff_event *event,
                                   const pd_change_list *rows, bool has_totals)
{
    const char *titles[COLUMNS] = {"Verdict",  "Base",       "Head", "Change",
                                   "Interval", "Detectable", "Code"};
    size_t columns = CODE_COLUMN + 1;
    for (__auto_type change = event->changes; *change; change++)
        columns = (*change)->code > PERFDATA_DIFF_CODE_SAME ? COLUMNS : columns;
    titles[1] = diff->is_scaled[PD_BASE] ? "Base, scaled" : titles[1];
    titles[2] = diff->is_scaled[PD_HEAD] ? "Head, scaled" : titles[2];
    titles[columns - 1] = markup->has_keys ? "Key" : "Function";
    struct pd_tabulator table = pd_markup_table(markup, titles, columns);
    perfdata_error *error = NULL;
    VEC_FOREACH (row, rows)
        if ((*row)->function || !has_totals || rows->count == 1)
            error = error ?: put_row(&table, markup, *row, NULL);
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
}

static const char *title_of(const struct perfdata_diff_event *event)
{
    return event->measure != PERFDATA_MEASURE_CPU || pd_is_clock(event->name)
               ? pd_measures[event->measure].title
               : event->name;
}

static bool has_several_measures(const perfdata_diff *diff)
{
    return diff->comparisons.items->event.measure != VEC_LAST(&diff->comparisons)->event.measure;
}

/* The adjusted time is shown where it decides what the total cannot. */
static bool shows_adjusted(const struct perfdata_diff_event *event, bool has_failed)
{
    const struct perfdata_diff_change *total = event->changes[0], *adjusted = event->adjusted;
    if (!adjusted || total->part_of)
        return false;
    return adjusted->verdict
               ? total->low <= 0 && total->high >= 0
               : !has_failed && !total->verdict && total->high > 2 * fmax(adjusted->high, 0.025);
}

static void put_runs(const struct pd_markup *markup, const struct perfdata_diff_result *result,
                     const struct perfdata_diff_event *event)
{
    PD_ASSUME(event);
    if (result->paired)
        fprintf(markup->out, ": the mean of %zu pairs of runs", event->base_runs);
    else
        fprintf(markup->out, ": the mean of %zu base run%s and %zu head run%s", event->base_runs,
                pd_plural(event->base_runs), event->head_runs, pd_plural(event->head_runs));
    fprintf(markup->out, ", with %.4g%% intervals", 100 * result->confidence);
}

static perfdata_error *put_totals(const struct pd_markup *markup, const perfdata_diff *diff)
{
    static const enum perfdata_measure order[] = {PERFDATA_MEASURE_ELAPSED, PERFDATA_MEASURE_CPU,
                                                  PERFDATA_MEASURE_MEMORY};
    const char *titles[] = {"Verdict",  "Base",       "Head",   "Change",
                            "Interval", "Detectable", "Measure"};
    pd_markup_open(markup, PD_HEADING);
    fputs("Totals", markup->out);
    put_runs(markup, &diff->result, *diff->result.events);
    pd_markup_close(markup, PD_HEADING);
    struct pd_tabulator table = pd_markup_table(markup, titles, COUNT_OF(titles));
    perfdata_error *error = NULL;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        for (__auto_type event = diff->result.events; *event && !error; event++) {
            if ((*event)->measure != order[i])
                continue;
            error = put_row(&table, markup, (*event)->changes[0], title_of(*event));
            if (!error && shows_adjusted(*event, diff->result.failed))
                error = put_row(&table, markup, (*event)->adjusted,
                                "elapsed time, adjusted for the machine's load and speed");
        }
    }
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
}

enum { MOST_CALLERS = 6, MOST_PARTS = 3, WIDEST_DISPLAY_NAME = 80 };

/* The part of a regression's path that is shown. */
static const char *const *last_callers(const char *const *path)
{
    size_t depth = 0;
    while (path[depth])
        depth++;
    return path + depth - MIN(depth, MOST_CALLERS + 1);
}

static perfdata_error *add_display_names(const struct perfdata_diff_change *change,
                                         struct pd_display_names **display_names)
{
    if (change && change->function)
        TRY(pd_display_names_add(display_names, change->function, change->short_function));
    return change && change->moved_from
               ? pd_display_names_add(display_names, change->moved_from, NULL)
               : NULL;
}

static perfdata_error *write_display_names(const struct perfdata_diff_result *result,
                                           const struct perfdata_diff_event *event,
                                           const pd_change_list *rows,
                                           struct pd_display_names **display_names)
{
    TRY(add_display_names(event->doubt, display_names));
    VEC_FOREACH (row, rows) {
        AUTO_VEC pd_change_list parts = {0};
        PD_ASSUME(*row);
        TRY(add_display_names(*row, display_names));
        TRY(pd_find_parts_of(result, *row, &parts));
        for (size_t i = 0; i < MIN(parts.count, MOST_PARTS); i++)
            TRY(add_display_names(parts.items[i], display_names));
    }
    VEC_FOREACH (row, rows)
        for (const char *const *name = last_callers((*row)->path); *name; name++)
            TRY(pd_display_names_add(display_names, *name, NULL));
    return pd_display_names_settle(*display_names, WIDEST_DISPLAY_NAME);
}

static void put_path(const struct pd_markup *markup, const char *const *path)
{
    const char *const *name = last_callers(path);
    pd_markup_open(markup, PD_ITEM);
    fputs(name > path ? "by way of ... > " : "by way of ", markup->out);
    for (; *name; name++) {
        pd_markup_name(markup, pd_display_name(markup->display_names, *name));
        fputs(name[1] ? " > " : "", markup->out);
    }
    pd_markup_close(markup, PD_ITEM);
}

static void put_explanation(const struct pd_markup *markup, const struct perfdata_diff_event *event,
                            const struct perfdata_diff_change *change)
{
    bool is_unchanged =
        change->code == PERFDATA_DIFF_CODE_SAME || change->code == PERFDATA_DIFF_CODE_RELOCATED;
    pd_markup_open(markup, PD_PARAGRAPH);
    put_subject_in_text(markup, change);
    struct pd_figure gain = pd_amount(event->unit, change->head - change->base);
    if (event->measure == PERFDATA_MEASURE_MEMORY)
        fprintf(markup->out, " holds %s more at the peak", gain.text);
    else if (event->measure == PERFDATA_MEASURE_ELAPSED)
        fprintf(markup->out, " lengthens the critical path by %s", gain.text);
    else
        fprintf(markup->out, " gained %s a run (p = %.1g)", gain.text, change->p_value);
    fputs(is_unchanged && !change->inclusive ? ", with the same code" : "", markup->out);
    pd_markup_close(markup, PD_PARAGRAPH);
    pd_markup_open(markup, PD_LIST);
    if (change->path[0] && change->path[1])
        put_path(markup, change->path);
    for (__auto_type wait = change->waits; *wait; wait++) {
        pd_markup_open(markup, PD_ITEM);
        pd_markup_name(markup, (*wait)->function);
        fprintf(markup->out, " waits %s longer for other threads",
                pd_amount(event->unit, (*wait)->gain).text);
        pd_markup_close(markup, PD_ITEM);
    }
    for (__auto_type line = change->lines; *line; line++) {
        pd_markup_open(markup, PD_ITEM);
        fprintf(markup->out, "%s on line %u of ", pd_amount(event->unit, (*line)->gain).text,
                (*line)->line);
        pd_markup_name(markup, (*line)->file);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
}

/* A part's kind says what became of the function, before whether that was an improvement. */
static enum pd_change_kind kind_of_part(const struct perfdata_diff_change *part)
{
    return part->presence == PERFDATA_DIFF_VANISHED ? PD_CHANGE_VANISHED : pd_change_kind(part);
}

static perfdata_error *put_parts(const struct pd_markup *markup,
                                 const struct perfdata_diff_result *result,
                                 const struct perfdata_diff_change *whole)
{
    AUTO_VEC pd_change_list parts = {0};
    size_t counts[PD_CHANGE_KINDS] = {0};
    TRY(pd_find_parts_of(result, whole, &parts));
    if (!parts.count)
        return NULL;
    VEC_FOREACH (part, &parts)
        counts[kind_of_part(*part)]++;
    pd_markup_open(markup, PD_PARAGRAPH);
    put_subject_in_text(markup, whole);
    bool is_cause = counts[PD_CHANGE_REGRESSION] == parts.count;
    fprintf(markup->out,
            is_cause ? " also explains the growth of %zu more cost%s"
                     : " includes %zu more change%s",
            parts.count, pd_plural(parts.count));
    for (size_t kind = 0, told = 0; !is_cause && kind < PD_CHANGE_KINDS; kind++)
        if (counts[kind])
            fprintf(markup->out, "%s %zu %s", told++ ? "," : ":", counts[kind],
                    pd_change_kind_names[kind]);
    pd_markup_close(markup, PD_PARAGRAPH);
    pd_markup_open(markup, PD_LIST);
    for (size_t i = 0; i < MIN(parts.count, MOST_PARTS); i++) {
        const struct perfdata_diff_change *part = parts.items[i];
        pd_markup_open(markup, PD_ITEM);
        pd_markup_text(markup,
                       is_cause ? title_of(part->event) : pd_change_kind_names[kind_of_part(part)]);
        fprintf(markup->out, ", %s to %s: ", pd_amount(part->event->unit, part->base).text,
                pd_amount(part->event->unit, part->head).text);
        put_subject_in_text(markup, part);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
    return NULL;
}

static void put_doubt(const struct pd_markup *markup, const struct perfdata_diff_event *event)
{
    const struct perfdata_diff_change *doubt = event->doubt;
    pd_markup_open(markup, PD_PARAGRAPH);
    fputs("The runs ended before they could rule out a regression of ", markup->out);
    if (doubt->function)
        put_subject_in_text(markup, doubt);
    else
        fputs(event->measure == PERFDATA_MEASURE_CPU ? "the total" : title_of(event), markup->out);
    if (isfinite(doubt->high))
        fprintf(markup->out, ", which may have grown by up to %s",
                pd_percent(doubt->high).text + 1);
    fputc('.', markup->out);
    pd_markup_close(markup, PD_PARAGRAPH);
}

static const char detectable_meaning[] =
    "A detectable growth is one that these runs would have reported four times in five.";

static void put_sensitivity(const struct pd_markup *markup, const struct perfdata_diff_event *event,
                            bool is_defined)
{
    double detectable = event->changes[0]->detectable;
    pd_markup_open(markup, PD_PARAGRAPH);
    if (isfinite(detectable))
        fprintf(markup->out, "The smallest detectable change of the total is %s",
                pd_percent(detectable).text);
    else
        fputs("The base has too few samples to say what change is detectable", markup->out);
    if (event->better_runs)
        fprintf(markup->out, "; %zu runs a side would make it %s.", event->better_runs,
                pd_percent(event->better_detectable).text);
    else
        fputs("; more runs would not lower it much.", markup->out);
    if (!is_defined)
        fprintf(markup->out, "\n%s", detectable_meaning);
    pd_markup_close(markup, PD_PARAGRAPH);
}

static void put_heading(const struct pd_markup *markup, const perfdata_diff *diff,
                        const struct perfdata_diff_event *event)
{
    pd_markup_open(markup, PD_HEADING);
    if (has_several_measures(diff)) {
        fputs("By function: ", markup->out);
        pd_markup_text(markup, title_of(event));
    } else {
        pd_markup_event(markup, event->name);
        put_runs(markup, &diff->result, event);
    }
    pd_markup_close(markup, PD_HEADING);
}

static bool is_inconclusive(const perfdata_diff *diff)
{
    return diff->options.look && !diff->result.conclusive && !diff->result.failed;
}

/* The functions of a sampled event are always worth a look, unless another measure has the cause.
 */
static bool says_more_than_totals(const perfdata_diff *diff, const pd_change_list *rows)
{
    const struct perfdata_diff_change *total = *rows->items;
    VEC_FOREACH (row, rows)
        if (*(*row)->waits || ((*row)->function && (*row)->verdict))
            return true;
    return total->event->measure == PERFDATA_MEASURE_CPU && !total->part_of &&
           !pd_is_judged_by_total(pd_leading_comparison(diff));
}

static perfdata_error *put_event(const struct pd_markup *plain,
                                 const struct perfdata_diff_write_options *options,
                                 const perfdata_diff *diff, const struct perfdata_diff_event *event)
{
    AUTO_VEC pd_change_list rows = {0};
    AUTO(pd_display_names_free) struct pd_display_names *display_names = NULL;
    size_t left_out = 0;
    bool has_layout = false;
    TRY(pd_choose_rows(event, options->limit, &rows, &left_out));
    bool is_brief = has_several_measures(diff);
    if (is_brief && !says_more_than_totals(diff, &rows)) {
        if (is_inconclusive(diff) && event->doubt)
            put_doubt(plain, event);
        return NULL;
    }
    if (!options->full_names)
        TRY(write_display_names(&diff->result, event, &rows, &display_names));
    const struct pd_markup *markup = &(struct pd_markup){.out = plain->out,
                                                         .format = plain->format,
                                                         .display_names = display_names,
                                                         .has_keys = diff->filter.by,
                                                         .weight = diff->filter.weight};
    put_heading(markup, diff, event);
    TRY(put_changes(markup, diff, event, &rows, is_brief));
    if (left_out)
        pd_markup_paragraph(markup, "The JSON format has %zu more.", left_out);
    VEC_FOREACH (row, &rows) {
        if (((*row)->function || *(*row)->waits) && (*row)->verdict == PERFDATA_DIFF_REGRESSION)
            put_explanation(markup, event, *row);
        TRY(put_parts(markup, &diff->result, *row));
        has_layout |= (*row)->verdict == PERFDATA_DIFF_LAYOUT;
    }
    if (has_layout)
        pd_markup_paragraph(markup,
                            "Layout does not fail the job: the instructions are the same, and "
                            "another place in memory can change their cost as much.");
    if (is_inconclusive(diff) && event->doubt)
        put_doubt(markup, event);
    if (is_everything(event->changes[0]))
        pd_markup_paragraph(markup, "%s", detectable_meaning);
    else if (!is_brief || (is_inconclusive(diff) && event->doubt))
        put_sensitivity(markup, event, is_brief);
    return NULL;
}

/* A total counts only if no function explains it. */
static size_t count_causes(const struct perfdata_diff_event *event)
{
    size_t count = 0;
    bool is_explained = false;
    for (__auto_type change = event->changes + 1; *change; change++) {
        is_explained |= (*change)->verdict == PERFDATA_DIFF_REGRESSION;
        count += (*change)->verdict == PERFDATA_DIFF_REGRESSION && !(*change)->part_of;
    }
    const struct perfdata_diff_change *total = event->changes[0];
    return count + (total->verdict == PERFDATA_DIFF_REGRESSION && !total->part_of && !is_explained);
}

static void put_regressed_measures(const struct pd_markup *markup, const perfdata_diff *diff)
{
    size_t told = 0;
    VEC_FOREACH (comparison, &diff->comparisons) {
        if (!count_causes(&comparison->event))
            continue;
        fputs(told++ ? " and " : ", in ", markup->out);
        pd_markup_text(markup, title_of(&comparison->event));
    }
}

static void put_verdict(const struct pd_markup *markup, const char *title,
                        const perfdata_diff *diff)
{
    const struct perfdata_diff_result *result = &diff->result;
    size_t regressions = 0, broken = 0;
    for (__auto_type event = result->events; *event; event++)
        regressions += count_causes(*event);
    for (__auto_type assertion = result->assertions; *assertion; assertion++)
        broken += !(*assertion)->holds;
    bool is_open = is_inconclusive(diff);
    pd_markup_open_title(markup, result->failed ? PD_BAD : is_open ? PD_DOUBTFUL : PD_GOOD);
    if (title) {
        pd_markup_text(markup, title);
        fputs(": ", markup->out);
    }
    fputs(result->failed ? "FAIL: " : is_open ? "INCONCLUSIVE: " : "PASS: ", markup->out);
    if (regressions)
        fprintf(markup->out, "%zu regression%s", regressions, pd_plural(regressions));
    else
        fputs(is_open ? "no regression was found, or ruled out" : "no regression", markup->out);
    if (has_several_measures(diff))
        put_regressed_measures(markup, diff);
    if (broken)
        fprintf(markup->out, ", %zu failed assertion%s", broken, pd_plural(broken));
    pd_markup_close(markup, PD_TITLE);
}

static void put_item(const struct pd_markup *markup, const char *words, const char *name)
{
    pd_markup_open(markup, PD_ITEM);
    fputs(words, markup->out);
    pd_markup_name(markup, name);
    pd_markup_close(markup, PD_ITEM);
}

static void put_assertions(const struct pd_markup *markup,
                           const struct perfdata_diff_assertion *const *assertion)
{
    pd_markup_open_section(markup, "Assertions");
    for (; *assertion; assertion++) {
        AUTO_FREE char *line = strdup((*assertion)->sql);
        for (char *end = line; end && (end = strchr(end, '\n'));)
            *end = ' ';
        put_item(markup, (*assertion)->holds ? "holds: " : "FAILED: ", line ?: (*assertion)->sql);
    }
    pd_markup_close(markup, PD_LIST);
}

perfdata_error *pd_diff_write_summary(const perfdata_diff *diff,
                                      const struct perfdata_diff_write_options *options, FILE *out)
{
    const struct perfdata_diff_result *result = &diff->result;
    const struct pd_markup markup = {.out = out, .format = options->format};
    put_verdict(&markup, options->title, diff);
    pd_markup_open(&markup, PD_LIST);
    put_item(&markup, "base: ", result->base_name);
    put_item(&markup, "head: ", result->head_name);
    pd_markup_close(&markup, PD_LIST);
    if (has_several_measures(diff))
        TRY(put_totals(&markup, diff));
    if (has_several_measures(diff) && !result->failed)
        pd_markup_paragraph(&markup, "%s", detectable_meaning);
    const struct perfdata_diff_event *lead = &pd_leading_comparison(diff)->event;
    TRY(put_event(&markup, options, diff, lead));
    for (__auto_type event = result->events; *event; event++)
        if (*event != lead)
            TRY(put_event(&markup, options, diff, *event));
    if (*result->assertions)
        put_assertions(&markup, result->assertions);
    pd_markup_notes(&markup, result->notes);
    return NULL;
}
