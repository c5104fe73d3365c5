/* What all reports share: their columns, their order and their limits. */
#include "analysis/report.h"

#include "store/pattern.h"

#include <math.h>

#define COSTS "self_percent total_percent self_samples self_period total_samples total_period "
enum { COST_COLUMNS = 6 };

static const struct {
    pd_report_fn *add_rows;
    const char *columns;
} kinds[] = {
    [PERFDATA_REPORT_FUNCTIONS] = {pd_report_functions, COSTS "function object"},
    [PERFDATA_REPORT_LINES] = {pd_report_lines, COSTS "function object file line"},
    [PERFDATA_REPORT_FILES] = {pd_report_files, COSTS "file"},
    [PERFDATA_REPORT_OBJECTS] = {pd_report_objects, COSTS "object"},
    [PERFDATA_REPORT_THREADS] = {pd_report_tasks, COSTS "comm pid tid"},
    [PERFDATA_REPORT_PROCESSES] = {pd_report_tasks, COSTS "comm pid"},
    [PERFDATA_REPORT_TOP_DOWN] = {pd_report_tree, COSTS "function object file line inlined depth"},
    [PERFDATA_REPORT_BOTTOM_UP] = {pd_report_tree, COSTS "function object file line inlined depth"},
    [PERFDATA_REPORT_CALLS] = {pd_report_calls, COSTS "function object relation"},
    [PERFDATA_REPORT_SOURCE] = {pd_report_source, COSTS "file line source"},
};

struct pd_report_row pd_report_row(const struct pd_report *report, struct pd_total cost,
                                   struct pd_location location)
{
    const struct pd_loaded *loaded = &report->selection->loaded;
    return (struct pd_report_row){
        cost,
        {
            pd_text_value(loaded->profile.functions.items[location.function].name),
            pd_text_value(pd_function_object(loaded, location.function)->path),
            pd_text_value(pd_strings_get(&loaded->profile.paths, location.file)),
            location.line ? pd_integer_value(location.line) : (struct pd_value){0},
        },
    };
}

uint64_t pd_report_min_period(const struct pd_report *report)
{
    double least = (double)report->selection->summary.period * report->options.min_percent / 100;
    return least < 0x1p64 ? (uint64_t)ceil(least) : UINT64_MAX;
}

static int compare_values(struct pd_value a, struct pd_value b)
{
    if (a.type != b.type)
        return a.type > b.type ? -1 : 1;
    if (a.type == PERFDATA_TEXT)
        return strcmp(a.text, b.text);
    return a.type == PERFDATA_INTEGER ? (a.integer > b.integer) - (a.integer < b.integer) : 0;
}

static int compare_rows(const void *first, const void *second, void *by_total)
{
    const struct pd_report_row *a = first, *b = second;
    int self =
        (a->cost.self.period < b->cost.self.period) - (a->cost.self.period > b->cost.self.period);
    int total = (a->cost.total.period < b->cost.total.period) -
                (a->cost.total.period > b->cost.total.period);
    int order = (*(bool *)by_total && total) || !self ? total : self;
    for (size_t i = 0; !order && i < PD_REPORT_LABELS; i++)
        order = compare_values(a->labels[i], b->labels[i]);
    return order;
}

void pd_report_rank(struct pd_report *report, size_t first, bool by_total)
{
    struct pd_report_row *rows = report->rows.items;
    uint64_t least = pd_report_min_period(report);
    size_t kept = 0;
    for (size_t i = first; i < report->rows.count; i++)
        if (rows[i].cost.total.samples && rows[i].cost.total.period >= least)
            rows[first + kept++] = rows[i];
    if (kept)
        qsort_r(rows + first, kept, sizeof *rows, compare_rows, &by_total);
    report->rows.count = first + (report->options.limit ? MIN(kept, report->options.limit) : kept);
}

perfdata_error *pd_report_marks(struct pd_report *report, bool **marks)
{
    const struct pd_profile *profile = &report->selection->loaded.profile;
    const char *pattern = report->options.function;
    if (!pattern)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "this report needs a function");
    TRY(pd_mark_functions(profile, pattern, marks));
    if (!memchr(*marks, true, profile->functions.count))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "no function is called '%s'; to match part of a name, use '*%s*'", pattern,
                        pattern);
    return pd_selection_weigh(report->selection);
}

static perfdata_error *copy_rows(const struct pd_report *report, perfdata_rows *rows)
{
    double whole = (double)MAX(report->selection->summary.period, 1);
    VEC_FOREACH (row, &report->rows) {
        struct pd_value values[COST_COLUMNS + PD_REPORT_LABELS] = {
            pd_real_value(100 * (double)row->cost.self.period / whole),
            pd_real_value(100 * (double)row->cost.total.period / whole),
            pd_integer_value((int64_t)row->cost.self.samples),
            pd_integer_value((int64_t)row->cost.self.period),
            pd_integer_value((int64_t)row->cost.total.samples),
            pd_integer_value((int64_t)row->cost.total.period),
        };
        memcpy(values + COST_COLUMNS, row->labels, sizeof row->labels);
        TRY(pd_rows_add(rows, values));
    }
    return NULL;
}

static void free_report(struct pd_report *report)
{
    VEC_FREE(&report->rows);
    pd_arena_free(&report->arena);
}

perfdata_error *perfdata_report(perfdata_selection *selection,
                                const struct perfdata_report_options *options,
                                perfdata_rows **result)
{
    AUTO(free_report) struct pd_report report = {.selection = selection};
    TRY(pd_copy_options(&report.options, sizeof report.options, options));
    size_t kind = report.options.kind;
    if (kind >= COUNT_OF(kinds))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no report of kind %zu", kind);
    if (!(report.options.min_percent >= 0 && report.options.min_percent <= 100))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the least percentage must be from 0 to 100");
    TRY(kinds[kind].add_rows(&report));
    perfdata_rows *rows = NULL;
    TRY(pd_rows_new(selection->db, kinds[kind].columns, &rows));
    perfdata_error *error = copy_rows(&report, rows);
    if (error)
        perfdata_rows_free(rows);
    else
        *result = rows;
    return error;
}
