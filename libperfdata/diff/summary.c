#include "diff/summary.h"

#include "base/figures.h"
#include "diff/table.h"

#include <math.h>

enum { MOST_CALLERS = 6, MOST_PARTS = 3, WIDEST_CAPTION = 80 };

/* The part of a regression's path that is shown. */
static const char *const *last_callers(const char *const *path)
{
    size_t depth = 0;
    while (path[depth])
        depth++;
    return path + depth - MIN(depth, MOST_CALLERS + 1);
}

static perfdata_error *add_captions(const struct perfdata_diff_change *change,
                                    struct pd_captions **captions)
{
    if (change && change->function)
        TRY(pd_captions_add(captions, change->function, change->short_function));
    return change && change->moved_from ? pd_captions_add(captions, change->moved_from, NULL)
                                        : NULL;
}

static perfdata_error *write_captions(const struct perfdata_diff_event *event,
                                      const pd_change_list *rows, struct pd_captions **captions)
{
    TRY(add_captions(event->doubt, captions));
    VEC_FOREACH (row, rows) {
        AUTO_VEC pd_change_list parts = {0};
        PD_ASSUME(*row);
        TRY(add_captions(*row, captions));
        TRY(pd_find_parts_of(event, *row, &parts));
        for (size_t i = 0; i < MIN(parts.count, MOST_PARTS); i++)
            TRY(add_captions(parts.items[i], captions));
    }
    VEC_FOREACH (row, rows)
        for (const char *const *name = last_callers((*row)->path); *name; name++)
            TRY(pd_captions_add(captions, *name, NULL));
    return pd_captions_settle(*captions, WIDEST_CAPTION);
}

static void put_path(const struct pd_markup *markup, const char *const *path)
{
    const char *const *name = last_callers(path);
    pd_markup_open(markup, PD_ITEM);
    fputs(name > path ? "by way of ... > " : "by way of ", markup->out);
    for (; *name; name++) {
        pd_markup_name(markup, pd_caption(markup->captions, *name));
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
    pd_put_subject(markup, change);
    fprintf(markup->out, " gained %s a run (p = %.1g)%s",
            pd_amount(event->unit, change->head - change->base).text, change->p_value,
            is_unchanged && !change->inclusive ? ", with the same code" : "");
    pd_markup_close(markup, PD_PARAGRAPH);
    pd_markup_open(markup, PD_LIST);
    if (change->path[0] && change->path[1])
        put_path(markup, change->path);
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
static enum pd_row_kind kind_of_part(const struct perfdata_diff_change *part)
{
    return part->presence == PERFDATA_DIFF_VANISHED ? PD_ROW_VANISHED : pd_row_kind(part);
}

static perfdata_error *put_parts(const struct pd_markup *markup,
                                 const struct perfdata_diff_event *event,
                                 const struct perfdata_diff_change *whole)
{
    AUTO_VEC pd_change_list parts = {0};
    size_t counts[PD_ROW_KINDS] = {0};
    TRY(pd_find_parts_of(event, whole, &parts));
    if (!parts.count)
        return NULL;
    VEC_FOREACH (part, &parts)
        counts[kind_of_part(*part)]++;
    pd_markup_open(markup, PD_PARAGRAPH);
    pd_put_subject(markup, whole);
    fprintf(markup->out, " includes %zu more change%s", parts.count, pd_plural(parts.count));
    for (size_t kind = 0, told = 0; kind < PD_ROW_KINDS; kind++)
        if (counts[kind])
            fprintf(markup->out, "%s %zu %s", told++ ? "," : ":", counts[kind],
                    pd_row_kind_names[kind]);
    pd_markup_close(markup, PD_PARAGRAPH);
    pd_markup_open(markup, PD_LIST);
    for (size_t i = 0; i < MIN(parts.count, MOST_PARTS); i++) {
        const struct perfdata_diff_change *part = parts.items[i];
        pd_markup_open(markup, PD_ITEM);
        fprintf(markup->out, "%s, %s to %s: ", pd_row_kind_names[kind_of_part(part)],
                pd_amount(event->unit, part->base).text, pd_amount(event->unit, part->head).text);
        pd_put_subject(markup, part);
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
        pd_put_subject(markup, doubt);
    else
        fputs("the total", markup->out);
    if (isfinite(doubt->high))
        fprintf(markup->out, ", which may have grown by up to %s",
                pd_percent(doubt->high).text + 1);
    fputc('.', markup->out);
    pd_markup_close(markup, PD_PARAGRAPH);
}

static void put_sensitivity(const struct pd_markup *markup, const struct perfdata_diff_event *event)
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
    fputs("\nA detectable growth is one that these runs would have reported four times in five.",
          markup->out);
    pd_markup_close(markup, PD_PARAGRAPH);
}

static void put_heading(const struct pd_markup *markup, const struct perfdata_diff_result *result,
                        const struct perfdata_diff_event *event)
{
    pd_markup_open(markup, PD_HEADING);
    pd_markup_event(markup, event->name);
    if (result->paired)
        fprintf(markup->out, ": the mean of %zu pairs of runs", event->base_runs);
    else
        fprintf(markup->out, ": the mean of %zu base run%s and %zu head run%s", event->base_runs,
                pd_plural(event->base_runs), event->head_runs, pd_plural(event->head_runs));
    fprintf(markup->out, ", with %.4g%% intervals", 100 * result->confidence);
    pd_markup_close(markup, PD_HEADING);
}

static bool is_inconclusive(const perfdata_diff *diff)
{
    return diff->options.look && !diff->result.conclusive && !diff->result.failed;
}

static perfdata_error *put_event(const struct pd_markup *plain,
                                 const struct perfdata_diff_write_options *options,
                                 const perfdata_diff *diff, const struct perfdata_diff_event *event)
{
    AUTO_VEC pd_change_list rows = {0};
    AUTO(pd_captions_free) struct pd_captions *captions = NULL;
    size_t left_out = 0;
    bool has_layout = false;
    TRY(pd_choose_rows(event, options->limit, &rows, &left_out));
    if (!options->full_names)
        TRY(write_captions(event, &rows, &captions));
    const struct pd_markup *markup = &(struct pd_markup){.out = plain->out,
                                                         .format = plain->format,
                                                         .captions = captions,
                                                         .has_keys = diff->filter.by,
                                                         .weight = diff->filter.weight};
    put_heading(markup, &diff->result, event);
    TRY(pd_put_changes(markup, event, &rows));
    if (left_out)
        pd_markup_paragraph(markup, "The JSON format has %zu more.", left_out);
    VEC_FOREACH (row, &rows) {
        if ((*row)->function && (*row)->verdict == PERFDATA_DIFF_REGRESSION)
            put_explanation(markup, event, *row);
        TRY(put_parts(markup, event, *row));
        has_layout |= (*row)->verdict == PERFDATA_DIFF_LAYOUT;
    }
    if (has_layout)
        pd_markup_paragraph(markup, "Layout fails nothing: the instructions are the same, and "
                                    "another place in memory can change their cost as much.");
    if (is_inconclusive(diff) && event->doubt)
        put_doubt(markup, event);
    put_sensitivity(markup, event);
    return NULL;
}

static void put_verdict(const struct pd_markup *markup, const char *title,
                        const perfdata_diff *diff)
{
    const struct perfdata_diff_result *result = &diff->result;
    size_t regressions = 0, broken = 0;
    for (__auto_type event = result->events; *event; event++)
        for (__auto_type change = (*event)->changes; *change; change++)
            regressions += (*change)->verdict == PERFDATA_DIFF_REGRESSION;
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
    for (; *assertion; assertion++)
        put_item(markup, (*assertion)->holds ? "holds: " : "FAILED: ", (*assertion)->sql);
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
    for (__auto_type event = result->events; *event; event++)
        TRY(put_event(&markup, options, diff, *event));
    if (*result->assertions)
        put_assertions(&markup, result->assertions);
    pd_markup_notes(&markup, result->notes);
    return NULL;
}
