/* The list of functions, which is the usual report. Without a filter it needs no stack. */
#include "analysis/regroup.h"
#include "analysis/report.h"

static perfdata_error *ranked(struct pd_report *report)
{
    pd_report_rank(report, 0, report->options.by_total);
    return NULL;
}

struct stored_rows {
    struct pd_report *report;
    struct pd_map places; /* from 1, by the id of a function */
    struct pd_map merged; /* hashes of the rows' objects and names */
    bool must_merge;
};

static perfdata_error *copy_text(struct pd_report *report, const char *text, struct pd_value *copy)
{
    TRY(pd_copy_text(&report->arena, text, &text));
    *copy = pd_string(text);
    return NULL;
}

static perfdata_error *add_stored_row(struct stored_rows *stored,
                                      const struct pd_stored_total *total)
{
    struct pd_report *report = stored->report;
    struct pd_report_row row = {0};
    struct pd_function function = {
        .name = total->name, .short_name = total->name ? total->short_name ?: total->name : NULL};
    TRY(pd_merged_name(&report->arena, function, report->selection->filter.merge, &function.name));
    TRY(copy_text(report, function.name, &row.function));
    TRY(copy_text(report, function.short_name, &row.short_function));
    TRY(copy_text(report, total->object, &row.object));
    TRY(VEC_PUSH(&report->rows, row));
    if (!report->selection->filter.merge || !function.name)
        return NULL;
    uint64_t hash =
        pd_hash_pair(pd_hash_bytes(function.name, strlen(function.name)),
                     total->object ? pd_hash_bytes(total->object, strlen(total->object)) : 0);
    stored->must_merge |= pd_map_get(&stored->merged, hash) != 0;
    return pd_map_set(&stored->merged, hash, true);
}

static perfdata_error *add_stored(void *context, const struct pd_stored_total *total)
{
    struct stored_rows *stored = context;
    struct pd_report *report = stored->report;
    const struct pd_event_choice *choice = &report->selection->choice;
    if (stored->must_merge || total->event > choice->events.count ||
        !choice->events.items[total->event - 1].chosen)
        return NULL;
    size_t place = pd_map_get(&stored->places, total->function_id);
    if (!place) {
        TRY(add_stored_row(stored, total));
        TRY(pd_map_add(&stored->places, total->function_id, place = report->rows.count));
    }
    pd_cost_add(&report->rows.items[place - 1].cost.self, total->cost.self);
    pd_cost_add(&report->rows.items[place - 1].cost.total, total->cost.total);
    return NULL;
}

/* The totals that the import summed need no stack. But they cannot be added up for functions that
 * are merged, since a stack can have several of those. */
static perfdata_error *read_stored(struct pd_report *report, bool *will_do)
{
    const perfdata_selection *selection = report->selection;
    struct stored_rows stored = {.report = report};
    perfdata_error *error =
        pd_stored_totals(selection->db, selection->summary.recording_id, add_stored, &stored);
    pd_map_free(&stored.places);
    pd_map_free(&stored.merged);
    *will_do = !stored.must_merge;
    return error;
}

perfdata_error *pd_report_functions(struct pd_report *report)
{
    perfdata_selection *selection = report->selection;
    bool has_rows = false;
    if (!selection->is_weighed && !selection->filter.end_at_waiter &&
        !pd_filter_with(&selection->filter, PD_CHANGES_STACKS) && selection->recordings.count == 1)
        TRY(read_stored(report, &has_rows));
    if (has_rows)
        return ranked(report);
    report->rows.count = 0;
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_selection_reach(selection));
    TRY(pd_sum_by_function(&selection->subtree, selection->stop, &totals));
    for (uint32_t i = 1; i < report->selection->profile->functions.count; i++)
        TRY(VEC_PUSH(&report->rows,
                     pd_report_row(report, totals[i], (struct pd_location){.function = i})));
    return ranked(report);
}
