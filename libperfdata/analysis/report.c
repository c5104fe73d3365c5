/* What all reports share: their columns, their order and their limits. */
#include "analysis/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const cost_columns[] = {"self_percent", "total_percent", "self_samples",
                                           "self_period",  "total_samples", "total_period"};

enum { COST_COLUMNS = COUNT_OF(cost_columns), MOST_LABELS = 13 };

// clang-format off
#define LABEL(member) {#member, offsetof(struct pd_report_row, member)}
#define SHORT LABEL(short_function)
#define PLACE LABEL(function), LABEL(object), LABEL(file), LABEL(line)

static const struct kind {
    pd_report_fn *add_rows;
    struct pd_report_label labels[MOST_LABELS + 1];
} kinds[] = {
    [PERFDATA_REPORT_FUNCTIONS] = {pd_report_functions, {LABEL(function), LABEL(object), SHORT}},
    [PERFDATA_REPORT_LINES] = {pd_report_lines, {PLACE, SHORT}},
    [PERFDATA_REPORT_FILES] = {pd_report_files, {LABEL(file)}},
    [PERFDATA_REPORT_OBJECTS] = {pd_report_objects, {LABEL(object)}},
    [PERFDATA_REPORT_THREADS] = {pd_report_tasks, {LABEL(comm), LABEL(pid), LABEL(tid)}},
    [PERFDATA_REPORT_PROCESSES] = {pd_report_tasks, {LABEL(comm), LABEL(pid)}},
    [PERFDATA_REPORT_TOP_DOWN] = {pd_report_tree, {PLACE, LABEL(inlined), LABEL(depth), SHORT}},
    [PERFDATA_REPORT_BOTTOM_UP] = {pd_report_tree, {PLACE, LABEL(inlined), LABEL(depth), SHORT}},
    [PERFDATA_REPORT_CALLS] = {pd_report_calls,
                               {LABEL(function), LABEL(object), LABEL(relation), SHORT}},
    [PERFDATA_REPORT_SOURCE] = {pd_report_source, {LABEL(file), LABEL(line), LABEL(source)}},
    [PERFDATA_REPORT_INSTRUCTIONS] = {pd_report_instructions,
        {LABEL(address), LABEL(instruction), LABEL(file), LABEL(line), LABEL(source),
         LABEL(inline_chain), LABEL(function), LABEL(object), LABEL(part), LABEL(loop_start),
         LABEL(taken), LABEL(mispredicted), SHORT}},
};
// clang-format on

const struct pd_report_label *pd_report_labels(enum perfdata_report_kind kind)
{
    return kinds[kind].labels;
}

struct pd_report_row pd_report_row(const struct pd_report *report, struct pd_total cost,
                                   struct pd_location location)
{
    const struct pd_profile *profile = report->selection->profile;
    return (struct pd_report_row){
        .cost = cost,
        .function_number = location.function,
        .function = pd_string(profile->functions.items[location.function].name),
        .short_function = pd_string(profile->functions.items[location.function].short_name),
        .object = pd_string(pd_function_object(profile, location.function)->path),
        .file = pd_string(pd_strings_get(&profile->paths, location.file)),
        .line = pd_nonzero(location.line),
    };
}

perfdata_error *pd_report_warn(struct pd_report *report, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *copy = pd_arena_copy(&report->arena, text, strlen(text));
    TRY_ALLOC(copy);
    return VEC_PUSH(&report->warnings, copy);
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
    if (a.type == PD_TEXT)
        return strcmp(a.text, b.text);
    return a.type == PD_INTEGER ? (a.integer > b.integer) - (a.integer < b.integer) : 0;
}

struct ranking {
    const struct pd_report_label *labels; /* which break ties */
    bool by_total;
};

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct ranking *ranking = context;
    const struct pd_report_row *a = first, *b = second;
    int self =
        (a->cost.self.period < b->cost.self.period) - (a->cost.self.period > b->cost.self.period);
    int total = (a->cost.total.period < b->cost.total.period) -
                (a->cost.total.period > b->cost.total.period);
    int order = (ranking->by_total && total) || !self ? total : self;
    for (const struct pd_report_label *label = ranking->labels; !order && label->name; label++)
        order = compare_values(pd_label_of(a, label), pd_label_of(b, label));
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
        qsort_r(
            rows + first, kept, sizeof *rows, compare_rows,
            &(struct ranking){.labels = kinds[report->options.kind].labels, .by_total = by_total});
    report->rows.count = first + (report->options.limit ? MIN(kept, report->options.limit) : kept);
}

perfdata_error *pd_report_marks(struct pd_report *report, bool **marks)
{
    const char *pattern = report->options.function;
    if (!pattern)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "this report needs a function");
    TRY(pd_selection_load(report->selection));
    TRY(pd_require_functions(&report->selection->transformed, pattern, marks));
    return pd_selection_weigh(report->selection);
}

static perfdata_error *make_rows(const struct pd_report *report, perfdata_rows **rows)
{
    const char *names[COST_COLUMNS + MOST_LABELS];
    size_t count = COST_COLUMNS;
    memcpy(names, cost_columns, sizeof cost_columns);
    for (const struct pd_report_label *label = kinds[report->options.kind].labels; label->name;
         label++)
        names[count++] = label->name;
    return pd_rows_new(report->selection->db, names, count, rows);
}

static perfdata_error *copy_rows(const struct pd_report *report, perfdata_rows *rows)
{
    const struct pd_report_label *labels = kinds[report->options.kind].labels;
    double whole = (double)MAX(report->selection->summary.period, 1);
    VEC_FOREACH (row, &report->rows) {
        struct pd_value values[COST_COLUMNS + MOST_LABELS] = {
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
    return kinds[kind].add_rows(report);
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
