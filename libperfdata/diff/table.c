#include "diff/table.h"

#include "base/figures.h"
#include "base/file.h"
#include "base/tabulate.h"
#include "diff/json.h"

#include <math.h>

enum { MOST_QUIET_ROWS = 3 };

const char *const pd_row_kind_names[PD_ROW_KINDS] = {
    "REGRESSION", "improvement", "layout", "outweighed", "moved", "new", "vanished", "-"};

enum pd_row_kind pd_row_kind(const struct perfdata_diff_change *change)
{
    static const enum pd_row_kind by_verdict[] = {[PERFDATA_DIFF_REGRESSION] = PD_ROW_REGRESSION,
                                                  [PERFDATA_DIFF_IMPROVEMENT] = PD_ROW_IMPROVEMENT,
                                                  [PERFDATA_DIFF_MOVED] = PD_ROW_MOVED,
                                                  [PERFDATA_DIFF_LAYOUT] = PD_ROW_LAYOUT,
                                                  [PERFDATA_DIFF_OUTWEIGHED] = PD_ROW_OUTWEIGHED};
    static const enum pd_row_kind by_presence[] = {[PERFDATA_DIFF_BOTH] = PD_ROW_OTHER,
                                                   [PERFDATA_DIFF_NEW] = PD_ROW_NEW,
                                                   [PERFDATA_DIFF_VANISHED] = PD_ROW_VANISHED};
    return change->verdict ? by_verdict[change->verdict] : by_presence[change->presence];
}

/* An inclusive cost without a verdict is told only to say that a mere caller came or went. */
static bool is_worth_telling(const struct perfdata_diff_event *event,
                             const struct perfdata_diff_change *change)
{
    if (!change->inclusive || change->verdict != PERFDATA_DIFF_NONE)
        return true;
    if (change->presence == PERFDATA_DIFF_BOTH)
        return false;
    for (__auto_type self = event->changes; *self; self++)
        if (!(*self)->inclusive && (*self)->presence == change->presence &&
            (*self)->function == change->function && (*self)->object == change->object)
            return false;
    return true;
}

perfdata_error *pd_find_parts_of(const struct perfdata_diff_event *event,
                                 const struct perfdata_diff_change *whole, pd_change_list *parts)
{
    for (__auto_type change = event->changes; *change; change++)
        if ((*change)->part_of == whole && is_worth_telling(event, *change))
            TRY(VEC_PUSH(parts, *change));
    return NULL;
}

static bool has_parts(const struct perfdata_diff_event *event,
                      const struct perfdata_diff_change *whole)
{
    for (__auto_type change = event->changes; *change; change++)
        if ((*change)->part_of == whole)
            return true;
    return false;
}

perfdata_error *pd_choose_rows(const struct perfdata_diff_event *event, size_t limit,
                               pd_change_list *rows, size_t *left_out)
{
    TRY(VEC_PUSH(rows, event->changes[0]));
    for (enum pd_row_kind kind = 0; kind < PD_ROW_KINDS; kind++) {
        size_t count = 0, quiet = 0;
        for (__auto_type item = event->changes + 1; *item; item++) {
            const struct perfdata_diff_change *change = *item;
            if (pd_row_kind(change) != kind || change->part_of)
                continue;
            bool is_whole = change->inclusive && has_parts(event, change);
            bool is_quiet = kind == PD_ROW_OTHER && !change->reason && !is_whole;
            if ((!is_whole && !is_worth_telling(event, change)) ||
                (is_quiet && ++quiet > MOST_QUIET_ROWS))
                continue;
            if (++count <= limit)
                TRY(VEC_PUSH(rows, change));
            else
                *left_out += !is_quiet;
        }
    }
    return NULL;
}

static void put_subject(const struct pd_markup *markup, const struct perfdata_diff_change *change,
                        void (*put_name)(const struct pd_markup *, const char *))
{
    if (!change->function) {
        fputs("(total)", markup->out);
        return;
    }
    put_name(markup, pd_caption(markup->captions, change->function));
    if (change->inclusive)
        fputs(" with callees", markup->out);
    if (change->object) {
        fputs(" in ", markup->out);
        put_name(markup, basename(change->object));
    }
    if (change->moved_from) {
        fputs(", from ", markup->out);
        put_name(markup, pd_caption(markup->captions, change->moved_from));
    }
}

void pd_put_subject(const struct pd_markup *markup, const struct perfdata_diff_change *change)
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

static perfdata_error *put_row(struct pd_tabulator *table, const struct pd_markup *markup,
                               const struct perfdata_diff_event *event,
                               const struct perfdata_diff_change *change)
{
    static const enum pd_tone tones[PD_ROW_KINDS] = {
        [PD_ROW_REGRESSION] = PD_BAD, [PD_ROW_IMPROVEMENT] = PD_GOOD};
    struct pd_figure base = pd_amount(event->unit, change->base);
    struct pd_figure head = pd_amount(event->unit, change->head);
    struct pd_figure growth = pd_percent(change->change),
                     detectable = pd_percent(change->detectable);
    enum pd_row_kind kind = pd_row_kind(change);
    struct pd_toned_word verdict = pd_markup_word(markup, pd_row_kind_names[kind], tones[kind]);
    char interval[2 * sizeof(struct pd_figure)];
    snprintf(interval, sizeof interval, "%s to %s", pd_percent(change->low).text,
             pd_percent(change->high).text);
    AUTO_FREE char *subject = NULL;
    TRY(subject_cell(*markup, change, &subject));
    bool is_new = isinf(change->change);
    struct pd_cell cells[COLUMNS] = {
        {PD_CELL_MARKUP, verdict.text},
        {PD_CELL_NUMBER, base.text},
        {PD_CELL_NUMBER, head.text},
        {PD_CELL_NUMBER, is_new ? "new" : growth.text},
        {PD_CELL_NUMBER, is_new || change->head <= 0 ? NULL : interval},
        {PD_CELL_NUMBER, is_new ? NULL : detectable.text},
        {PD_CELL_TEXT, pd_code_names[change->code]},
    };
    cells[table->columns - 1] = (struct pd_cell){.kind = PD_CELL_MARKUP, .text = subject};
    return pd_tabulate_row(table, cells) ? NULL : pd_no_memory();
}

/* The code's column is left out while both sides are one build. */
perfdata_error *pd_put_changes(const struct pd_markup *markup,
                               const struct perfdata_diff_event *event, const pd_change_list *rows)
{
    const char *titles[COLUMNS] = {"Verdict",  "Base",       "Head", "Change",
                                   "Interval", "Detectable", "Code"};
    size_t columns = CODE_COLUMN + 1;
    for (__auto_type change = event->changes; *change; change++)
        columns = (*change)->code > PERFDATA_DIFF_CODE_SAME ? COLUMNS : columns;
    titles[columns - 1] = markup->has_keys ? "Key" : "Function";
    struct pd_tabulator table = pd_markup_table(markup, titles, columns);
    perfdata_error *error = NULL;
    VEC_FOREACH (row, rows)
        error = error ?: put_row(&table, markup, event, *row);
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
}
