#include "diff/summary.h"

#include "base/tabulate.h"
#include "diff/markup.h"

#include <math.h>

enum { MOST_OTHER_ROWS = 3, MOST_CALLERS = 6 };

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
    put_name(markup, change->function);
    if (change->inclusive)
        fputs(" with callees", markup->out);
    if (change->object) {
        fputs(" in ", markup->out);
        put_name(markup, basename(change->object));
    }
    if (change->moved_from) {
        fputs(", from ", markup->out);
        put_name(markup, change->moved_from);
    }
}

/* Sets `*text` to the subject as a cell has it. The caller frees that even on failure. */
static perfdata_error *subject_cell(enum perfdata_diff_format format,
                                    const struct perfdata_diff_change *change, char **text)
{
    size_t size;
    struct pd_markup markup = {.out = open_memstream(text, &size), .format = format};
    TRY_ALLOC(markup.out);
    put_subject(&markup, change, pd_markup_name_in_cell);
    bool failed = ferror(markup.out);
    return fclose(markup.out) || failed || !*text ? pd_no_memory() : NULL;
}

static perfdata_error *put_row(struct pd_tabulator *table, enum perfdata_diff_format format,
                               const struct perfdata_diff_event *event,
                               const struct perfdata_diff_change *change)
{
    struct text base = amount(event, change->base), head = amount(event, change->head);
    struct text growth = percent(change->change), detectable = percent(change->detectable);
    char interval[2 * sizeof(struct text)];
    snprintf(interval, sizeof interval, "%s to %s", percent(change->low).at,
             percent(change->high).at);
    AUTO_FREE char *subject = NULL;
    TRY(subject_cell(format, change, &subject));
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

/* Counts in `*left_out` the rows that found no room. */
static perfdata_error *put_rows(struct pd_tabulator *table,
                                const struct perfdata_diff_write_options *options,
                                const struct perfdata_diff_event *event, size_t *left_out)
{
    TRY(put_row(table, options->format, event, event->changes[0]));
    for (enum kind kind = 0; kind < KINDS; kind++) {
        size_t count = 0;
        for (__auto_type change = event->changes + 1; *change; change++) {
            if (kind_of(*change) != kind || !is_shown(event, *change))
                continue;
            if (++count <= (kind == OTHER ? MIN(options->limit, MOST_OTHER_ROWS) : options->limit))
                TRY(put_row(table, options->format, event, *change));
            else
                *left_out += kind != OTHER;
        }
    }
    return NULL;
}

static perfdata_error *put_table(FILE *out, const struct perfdata_diff_write_options *options,
                                 const struct perfdata_diff_event *event, size_t *left_out)
{
    static const enum pd_table_format formats[] = {[PERFDATA_DIFF_TEXT] = PD_TABLE_TEXT,
                                                   [PERFDATA_DIFF_MARKDOWN] = PD_TABLE_MARKDOWN,
                                                   [PERFDATA_DIFF_HTML] = PD_TABLE_HTML};
    struct pd_tabulator table = {.out = out,
                                 .format = formats[options->format],
                                 .titles = titles,
                                 .columns = COUNT_OF(titles),
                                 .indent = 2};
    fputs(options->format == PERFDATA_DIFF_MARKDOWN ? "\n" : "", out);
    perfdata_error *error = put_rows(&table, options, event, left_out);
    return pd_first_error(error, pd_tabulate_end(&table) ? NULL : pd_no_memory());
}

static void put_path(const struct pd_markup *markup, const char *const *path)
{
    size_t depth = 0;
    while (path[depth])
        depth++;
    pd_markup_open(markup, PD_ITEM);
    fputs(depth > MOST_CALLERS + 1 ? "by way of ... > " : "by way of ", markup->out);
    for (size_t i = depth - MIN(depth, MOST_CALLERS + 1); i < depth; i++) {
        pd_markup_name(markup, path[i]);
        fputs(i + 1 < depth ? " > " : "", markup->out);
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

static perfdata_error *put_event(const struct pd_markup *markup,
                                 const struct perfdata_diff_write_options *options,
                                 const struct perfdata_diff_result *result,
                                 const struct perfdata_diff_event *event)
{
    pd_markup_open(markup, PD_HEADING);
    pd_markup_name(markup, event->name);
    fprintf(markup->out, ": the mean of %zu base run%s and %zu head run%s, with %.4g%% intervals",
            event->base_runs, plural(event->base_runs), event->head_runs, plural(event->head_runs),
            100 * result->confidence);
    pd_markup_close(markup, PD_HEADING);
    size_t left_out = 0, explained = 0;
    TRY(put_table(markup->out, options, event, &left_out));
    if (left_out) {
        pd_markup_open(markup, PD_PARAGRAPH);
        fprintf(markup->out, "The JSON format has %zu more.", left_out);
        pd_markup_close(markup, PD_PARAGRAPH);
    }
    for (__auto_type change = event->changes + 1; *change; change++)
        if (kind_of(*change) == REGRESSION && ++explained <= options->limit)
            put_explanation(markup, event, *change);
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
