#include "diff/summary.h"

#include "base/tabulate.h"
#include "diff/markup.h"

#include <math.h>

enum { MOST_OTHER_ROWS = 3, MOST_CALLERS = 6, WIDEST_CAPTION = 80 };

/* The table's rows are in this order. */
enum kind { REGRESSION, IMPROVEMENT, MOVED, NEW, VANISHED, OTHER, KINDS };

static const char *const kind_names[KINDS] = {"REGRESSION", "improvement", "moved",
                                              "new",        "vanished",    "-"};

static const char *const titles[] = {"Verdict",  "Base",       "Head",    "Change",
                                     "Interval", "Detectable", "Function"};

struct text {
    char at[48];
};

static struct text amount(const struct perfdata_diff_event *event, double value)
{
    static const char *const times[] = {" ns", " us", " ms", " s"};
    static const char *const counts[] = {"", " k", " M", " G"};
    const char *suffix = "%";
    if (!strcmp(event->unit, "share")) {
        value *= 100;
    } else {
        size_t step = 0;
        for (; value >= 999.5 && step + 1 < COUNT_OF(times); step++)
            value /= 1000;
        suffix = (strcmp(event->unit, "nanoseconds") != 0 ? counts : times)[step];
    }
    struct text text;
    int decimals = value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    snprintf(text.at, sizeof text.at, value > 0 ? "%.*f%s" : "0", decimals, value, suffix);
    return text;
}

static struct text percent(double change)
{
    struct text text = {"inf"};
    if (change < 9.995)
        snprintf(text.at, sizeof text.at, "%+.*f%%", fabs(change) < 0.0995, 100 * change);
    else if (isfinite(change))
        snprintf(text.at, sizeof text.at, "%.0fx", change + 1);
    return text;
}

static enum kind kind_of(const struct perfdata_diff_change *change)
{
    if (change->verdict == PERFDATA_DIFF_REGRESSION)
        return REGRESSION;
    if (change->verdict == PERFDATA_DIFF_IMPROVEMENT)
        return IMPROVEMENT;
    if (change->verdict == PERFDATA_DIFF_MOVED)
        return MOVED;
    if (change->presence == PERFDATA_DIFF_BOTH)
        return OTHER;
    return change->presence == PERFDATA_DIFF_NEW ? NEW : VANISHED;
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

/* Sets `*text` to the subject as a cell has it. The caller frees that even on failure. */
static perfdata_error *subject_cell(struct pd_markup markup,
                                    const struct perfdata_diff_change *change, char **text)
{
    size_t size;
    TRY_ALLOC(markup.out = open_memstream(text, &size));
    put_subject(&markup, change, pd_markup_name_in_cell);
    bool failed = ferror(markup.out);
    return fclose(markup.out) || failed || !*text ? pd_no_memory() : NULL;
}

static perfdata_error *put_row(struct pd_tabulator *table, const struct pd_markup *markup,
                               const struct perfdata_diff_event *event,
                               const struct perfdata_diff_change *change)
{
    struct text base = amount(event, change->base), head = amount(event, change->head);
    struct text growth = percent(change->change), detectable = percent(change->detectable);
    char interval[2 * sizeof(struct text)];
    snprintf(interval, sizeof interval, "%s to %s", percent(change->low).at,
             percent(change->high).at);
    AUTO_FREE char *subject = NULL;
    TRY(subject_cell(*markup, change, &subject));
    bool is_new = isinf(change->change);
    const struct pd_cell cells[] = {
        {PD_CELL_TEXT, kind_names[kind_of(change)]},
        {PD_CELL_NUMBER, base.at},
        {PD_CELL_NUMBER, head.at},
        {PD_CELL_NUMBER, is_new ? "new" : growth.at},
        {PD_CELL_NUMBER, is_new || change->head <= 0 ? NULL : interval},
        {PD_CELL_NUMBER, is_new ? NULL : detectable.at},
        {PD_CELL_MARKUP, subject},
    };
    return pd_tabulate_row(table, cells) ? NULL : pd_no_memory();
}

/* An inclusive cost without a verdict is shown only to say that a mere caller came or went. */
static bool is_shown(const struct perfdata_diff_event *event,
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

/* The rows of an event's table. */
struct choice {
    VEC(const struct perfdata_diff_change *) rows;
    size_t left_out; /* that found no room */
};

static perfdata_error *choose_rows(const struct perfdata_diff_event *event, size_t limit,
                                   struct choice *choice)
{
    TRY(VEC_PUSH(&choice->rows, event->changes[0]));
    for (enum kind kind = 0; kind < KINDS; kind++) {
        size_t count = 0;
        for (__auto_type change = event->changes + 1; *change; change++) {
            if (kind_of(*change) != kind || !is_shown(event, *change))
                continue;
            if (++count <= (kind == OTHER ? MIN(limit, MOST_OTHER_ROWS) : limit))
                TRY(VEC_PUSH(&choice->rows, *change));
            else
                choice->left_out += kind != OTHER;
        }
    }
    return NULL;
}

/* The part of a regression's path that is shown. */
static const char *const *last_callers(const char *const *path)
{
    size_t depth = 0;
    while (path[depth])
        depth++;
    return path + depth - MIN(depth, MOST_CALLERS + 1);
}

static perfdata_error *write_captions(const struct choice *choice, struct pd_captions **captions)
{
    VEC_FOREACH (row, &choice->rows)
        if ((*row)->function)
            TRY(pd_captions_add(captions, (*row)->function, (*row)->short_function));
    VEC_FOREACH (row, &choice->rows) {
        if ((*row)->moved_from)
            TRY(pd_captions_add(captions, (*row)->moved_from, NULL));
        for (const char *const *name = last_callers((*row)->path); *name; name++)
            TRY(pd_captions_add(captions, *name, NULL));
    }
    return pd_captions_settle(*captions, WIDEST_CAPTION);
}

static perfdata_error *put_table(const struct pd_markup *markup,
                                 const struct perfdata_diff_event *event,
                                 const struct choice *choice)
{
    static const enum pd_table_format formats[] = {[PERFDATA_DIFF_TEXT] = PD_TABLE_TEXT,
                                                   [PERFDATA_DIFF_MARKDOWN] = PD_TABLE_MARKDOWN,
                                                   [PERFDATA_DIFF_HTML] = PD_TABLE_HTML};
    struct pd_tabulator table = {.out = markup->out,
                                 .format = formats[markup->format],
                                 .titles = titles,
                                 .columns = COUNT_OF(titles),
                                 .indent = 2};
    fputs(markup->format == PERFDATA_DIFF_MARKDOWN ? "\n" : "", markup->out);
    perfdata_error *error = NULL;
    VEC_FOREACH (row, &choice->rows)
        error = error ?: put_row(&table, markup, event, *row);
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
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
    pd_markup_open(markup, PD_PARAGRAPH);
    put_subject(markup, change, pd_markup_name);
    fprintf(markup->out, " gained %s a run (p = %.1g)",
            amount(event, change->head - change->base).at, change->p_value);
    pd_markup_close(markup, PD_PARAGRAPH);
    pd_markup_open(markup, PD_LIST);
    if (change->path[0] && change->path[1])
        put_path(markup, change->path);
    for (__auto_type line = change->lines; *line; line++) {
        pd_markup_open(markup, PD_ITEM);
        fprintf(markup->out, "%s on line %u of ", amount(event, (*line)->gain).at, (*line)->line);
        pd_markup_name(markup, (*line)->file);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
}

static void put_sensitivity(const struct pd_markup *markup, const struct perfdata_diff_event *event)
{
    double detectable = event->changes[0]->detectable;
    pd_markup_open(markup, PD_PARAGRAPH);
    if (isfinite(detectable))
        fprintf(markup->out, "The smallest detectable change of the total is %s",
                percent(detectable).at);
    else
        fputs("The base has too few samples to say what change is detectable", markup->out);
    if (event->better_runs)
        fprintf(markup->out, "; %zu runs a side would make it %s.", event->better_runs,
                percent(event->better_detectable).at);
    else
        fputs("; more runs would not lower it much.", markup->out);
    pd_markup_close(markup, PD_PARAGRAPH);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static perfdata_error *put_event(const struct pd_markup *plain,
                                 const struct perfdata_diff_write_options *options,
                                 const struct perfdata_diff_result *result,
                                 const struct perfdata_diff_event *event)
{
    AUTO_VEC struct choice choice = {0};
    AUTO(pd_captions_free) struct pd_captions *captions = NULL;
    TRY(choose_rows(event, options->limit, &choice));
    if (!options->full_names)
        TRY(write_captions(&choice, &captions));
    const struct pd_markup *markup =
        &(struct pd_markup){.out = plain->out, .format = plain->format, .captions = captions};
    pd_markup_open(markup, PD_HEADING);
    pd_markup_name(markup, event->name);
    fprintf(markup->out, ": the mean of %zu base run%s and %zu head run%s, with %.4g%% intervals",
            event->base_runs, plural(event->base_runs), event->head_runs, plural(event->head_runs),
            100 * result->confidence);
    pd_markup_close(markup, PD_HEADING);
    TRY(put_table(markup, event, &choice));
    if (choice.left_out) {
        pd_markup_open(markup, PD_PARAGRAPH);
        fprintf(markup->out, "The JSON format has %zu more.", choice.left_out);
        pd_markup_close(markup, PD_PARAGRAPH);
    }
    VEC_FOREACH (row, &choice.rows)
        if ((*row)->function && kind_of(*row) == REGRESSION)
            put_explanation(markup, event, *row);
    put_sensitivity(markup, event);
    return NULL;
}

static void put_verdict(const struct pd_markup *markup, const char *title,
                        const struct perfdata_diff_result *result)
{
    size_t regressions = 0, broken = 0;
    for (__auto_type event = result->events; *event; event++)
        for (__auto_type change = (*event)->changes; *change; change++)
            regressions += kind_of(*change) == REGRESSION;
    for (__auto_type assertion = result->assertions; *assertion; assertion++)
        broken += !(*assertion)->holds;
    pd_markup_open(markup, PD_TITLE);
    if (title) {
        pd_markup_text(markup, title);
        fputs(": ", markup->out);
    }
    fputs(result->failed ? "FAIL: " : "PASS: ", markup->out);
    if (regressions)
        fprintf(markup->out, "%zu regression%s", regressions, plural(regressions));
    else
        fputs("no regression", markup->out);
    if (broken)
        fprintf(markup->out, ", %zu failed assertion%s", broken, plural(broken));
    pd_markup_close(markup, PD_TITLE);
}

static void open_section(const struct pd_markup *markup, const char *title)
{
    pd_markup_open(markup, PD_HEADING);
    fputs(title, markup->out);
    pd_markup_close(markup, PD_HEADING);
    pd_markup_open(markup, PD_LIST);
}

static void put_assertions(const struct pd_markup *markup,
                           const struct perfdata_diff_assertion *const *assertion)
{
    open_section(markup, "Assertions");
    for (; *assertion; assertion++) {
        pd_markup_open(markup, PD_ITEM);
        fputs((*assertion)->holds ? "holds: " : "FAILED: ", markup->out);
        pd_markup_name(markup, (*assertion)->sql);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
}

static void put_notes(const struct pd_markup *markup, const char *const *note)
{
    open_section(markup, "Notes");
    for (; *note; note++) {
        pd_markup_open(markup, PD_ITEM);
        pd_markup_text(markup, *note);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
}

perfdata_error *pd_diff_write_summary(const struct perfdata_diff_result *result,
                                      const struct perfdata_diff_write_options *options, FILE *out)
{
    const struct pd_markup markup = {.out = out, .format = options->format};
    put_verdict(&markup, options->title, result);
    for (__auto_type event = result->events; *event; event++)
        TRY(put_event(&markup, options, result, *event));
    if (*result->assertions)
        put_assertions(&markup, result->assertions);
    if (*result->notes)
        put_notes(&markup, result->notes);
    return NULL;
}
