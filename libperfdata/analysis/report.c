#include "analysis/report.h"

#include "analysis/search.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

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
    if (a.type == PD_REAL)
        return (a.real > b.real) - (a.real < b.real);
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
        qsort_r(rows + first, kept, sizeof *rows, compare_rows,
                &(struct ranking){.labels = report->labels, .by_total = by_total});
    report->rows.count = first + (report->options.limit ? MIN(kept, report->options.limit) : kept);
}

perfdata_error *pd_report_marks(struct pd_report *report, bool **marks)
{
    const char *pattern = report->options.function;
    if (!pattern)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "this report needs a function");
    TRY(pd_selection_load(report->selection));
    TRY(pd_require_functions(&report->selection->transformed, pattern, marks));
    return pd_selection_sum(report->selection);
}

/* Whether one of the patterns, which may be NULL, matches a marked function or its object. */
static perfdata_error *find_pattern(const struct pd_profile *profile, const char *const *patterns,
                                    const bool *marks, const char **found)
{
    for (; patterns && *patterns && !*found; patterns++) {
        AUTO_FREE bool *own = calloc(profile->functions.count, sizeof *own);
        TRY_ALLOC(own);
        TRY(pd_search_functions(profile, *patterns, own, &(bool){false}));
        for (size_t i = 1; i < profile->functions.count; i++)
            if (marks[i] &&
                (own[i] || pd_object_matches(*patterns, pd_function_object(profile, i))))
                *found = *patterns;
    }
    return NULL;
}

perfdata_error *pd_require_presence(const struct pd_report *report, const bool *marks)
{
    const perfdata_selection *selection = report->selection;
    const struct perfdata_filter *filter = &selection->filter;
    const char *name = report->options.function, *hidden = NULL, *dropped = NULL;
    AUTO_FREE bool *stacks = NULL;
    TRY(pd_mark_stacks(selection->profile, marks, &stacks));
    VEC_FOREACH (summed, &selection->stack_costs)
        if (stacks[summed->stack] && summed->cost.samples)
            return NULL;
    TRY(find_pattern(selection->profile, filter->hide, marks, &hidden));
    TRY(find_pattern(selection->profile, filter->drop, marks, &dropped));
    if (hidden || dropped)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "--%s '%s' leaves out '%s'",
                        hidden ? "hide" : "drop", hidden ?: dropped, name);
    const struct pd_filter_row *row =
        pd_filter_with(filter, PD_CHANGES_STACKS) ?: pd_filter_with(filter, PD_CHANGES_COST);
    return pd_error(PERFDATA_ERROR_ARGUMENT, "no sample of %s is in '%s'%s%s",
                    selection->summary.event, name, row ? " after filters such as --" : "",
                    row ? row->name : "");
}
