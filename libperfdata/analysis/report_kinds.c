/* The kinds of report, with their columns, and the public entry to them. */
#include "analysis/report.h"

static const char *const cost_columns[] = {"self_percent", "total_percent", "self_samples",
                                           "self_period",  "total_samples", "total_period"};

enum {
    COST_COLUMNS = COUNT_OF(cost_columns),
    MOST_LABELS = 14,
    MOST_COLUMNS = COST_COLUMNS + PD_MOST_KEY_VALUES + 1
};

// clang-format off
#define LABEL(member) {#member, offsetof(struct pd_report_row, member)}
#define SHORT LABEL(short_function)
#define PLACE LABEL(function), LABEL(object), LABEL(file), LABEL(line)

static const struct kind {
    pd_report_fn *add_rows;
    struct pd_report_label labels[MOST_LABELS + 1];
    const char *by;
} kinds[] = {
    [PERFDATA_REPORT_FUNCTIONS] = {pd_report_functions, {LABEL(function), LABEL(object), SHORT}},
    [PERFDATA_REPORT_LINES] = {pd_report_list, .by = "line"},
    [PERFDATA_REPORT_FILES] = {pd_report_list, .by = "file"},
    [PERFDATA_REPORT_OBJECTS] = {pd_report_list, .by = "object"},
    [PERFDATA_REPORT_THREADS] = {pd_report_list, .by = "thread"},
    [PERFDATA_REPORT_PROCESSES] = {pd_report_list, .by = "process"},
    [PERFDATA_REPORT_TOP_DOWN] = {pd_report_tree, {PLACE, LABEL(inlined), LABEL(depth), SHORT}},
    [PERFDATA_REPORT_BOTTOM_UP] = {pd_report_tree, {PLACE, LABEL(inlined), LABEL(depth), SHORT}},
    [PERFDATA_REPORT_CALLS] = {pd_report_calls,
                               {LABEL(function), LABEL(object), LABEL(relation), SHORT}},
    [PERFDATA_REPORT_SOURCE] = {pd_report_source, {LABEL(file), LABEL(line), LABEL(source)}},
    [PERFDATA_REPORT_INSTRUCTIONS] = {pd_report_instructions,
        {LABEL(address), LABEL(instruction), LABEL(file), LABEL(line), LABEL(source),
         LABEL(inline_chain), LABEL(function), LABEL(object), LABEL(part), LABEL(loop_start),
         LABEL(taken), LABEL(mispredicted), SHORT, LABEL(operand)}},
    [PERFDATA_REPORT_PROCESS_TREE] = {pd_report_process_tree,
        {{"command", 0}, {"comm", 1}, {"pid", 2}, {"depth", 3}, {"start_ns", 4}, {"duration_ns", 5}}},
};
// clang-format on

static perfdata_error *make_rows(const struct pd_report *report, perfdata_rows **rows)
{
    const char *names[MOST_COLUMNS];
    size_t count = COST_COLUMNS;
    memcpy(names, cost_columns, sizeof cost_columns);
    for (const struct pd_report_label *label = report->labels; label->name; label++)
        names[count++] = label->name;
    return pd_rows_new(report->selection->db, names, count, rows);
}

static perfdata_error *copy_rows(const struct pd_report *report, perfdata_rows *rows)
{
    const struct pd_report_label *labels = report->labels;
    double whole = (double)MAX(report->selection->summary.period, 1);
    VEC_FOREACH (row, &report->rows) {
        struct pd_value values[MOST_COLUMNS] = {
            pd_real(100 * (double)row->cost.self.period / whole),
            pd_real(100 * (double)row->cost.total.period / whole),
            pd_integer(row->cost.self.samples),
            pd_integer(row->cost.self.period),
            pd_integer(row->cost.total.samples),
            pd_integer(row->cost.total.period),
        };
        for (size_t i = 0; labels[i].name; i++)
            values[COST_COLUMNS + i] = pd_label_of(row, &labels[i]);
        TRY(pd_rows_add(rows, values));
    }
    VEC_FOREACH (warning, &report->warnings)
        TRY(pd_rows_warn(rows, *warning));
    return NULL;
}

perfdata_error *pd_report_make(struct pd_report *report)
{
    size_t kind = report->options.kind;
    if (kind >= COUNT_OF(kinds))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no report of kind %zu", kind);
    if (!(report->options.min_percent >= 0 && report->options.min_percent <= 100))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the least percentage must be from 0 to 100");
    const char *by = report->options.by;
    if (by && kind != PERFDATA_REPORT_FUNCTIONS)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "only a list has keys; for a tree, give them to the filter");
    report->labels = kinds[kind].labels;
    report->options.by = by ?: kinds[kind].by;
    return (by && strcmp(by, "function") != 0 ? pd_report_list : kinds[kind].add_rows)(report);
}

void pd_report_free(struct pd_report *report)
{
    VEC_FREE(&report->rows);
    VEC_FREE(&report->warnings);
    pd_arena_free(&report->arena);
}

perfdata_error *perfdata_report(perfdata_selection *selection,
                                const struct perfdata_report_options *options,
                                perfdata_rows **result)
{
    AUTO(pd_report_free) struct pd_report report = {.selection = selection};
    TRY(pd_copy_options(&report.options, sizeof report.options, options));
    TRY(pd_report_make(&report));
    perfdata_rows *rows = NULL;
    TRY(make_rows(&report, &rows));
    perfdata_error *error = copy_rows(&report, rows);
    if (error)
        perfdata_rows_free(rows);
    else
        *result = rows;
    return error;
}
