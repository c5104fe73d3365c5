/* The flat reports: by function, line, file, object, thread and process. */
#include "analysis/groups.h"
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
    if (!selection->is_weighed && !pd_changes_stacks(&selection->filter) &&
        selection->recordings.count == 1)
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

/* A key is a place's position in `places`, counted from 1. */
static perfdata_error *find_place(pd_location_costs *places, struct pd_map *index,
                                  struct pd_location location, uint32_t *key)
{
    uint64_t hash = pd_hash_bytes(&location, sizeof location);
    MAP_FOREACH_MATCH (slot, index, hash) {
        *key = slot->value;
        if (!memcmp(&places->items[*key - 1].location, &location, sizeof location))
            return NULL;
    }
    TRY(VEC_PUSH(places, (struct pd_location_cost){.location = location}));
    *key = places->count;
    return pd_map_add(index, hash, *key);
}

perfdata_error *pd_sum_by_location(perfdata_selection *selection, pd_simplify_fn *simplify,
                                   const void *context, pd_location_costs *places)
{
    TRY(pd_selection_reach(selection));
    const struct pd_profile *profile = selection->profile;
    AUTO(pd_map_free) struct pd_map index = {0};
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 1; i < profile->locations.count; i++)
        TRY(find_place(places, &index, simplify(context, profile->locations.items[i]), &keys[i]));
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_sum_by_key(&selection->subtree,
                      (struct pd_keys){.of_location = keys, .count = places->count + 1},
                      selection->stop, &totals));
    for (size_t i = 0; i < places->count; i++)
        places->items[i].cost = totals[i + 1];
    return NULL;
}

static perfdata_error *report_places(struct pd_report *report, pd_simplify_fn *simplify,
                                     const void *context)
{
    AUTO_VEC pd_location_costs places = {0};
    TRY(pd_sum_by_location(report->selection, simplify, context, &places));
    VEC_FOREACH (place, &places)
        TRY(VEC_PUSH(&report->rows, pd_report_row(report, place->cost, place->location)));
    return ranked(report);
}

static struct pd_location keep_all(const void *unused, struct pd_location location)
{
    (void)unused;
    return location;
}

perfdata_error *pd_report_lines(struct pd_report *report)
{
    return report_places(report, keep_all, NULL);
}

static struct pd_location keep_file(const void *unused, struct pd_location location)
{
    (void)unused;
    return (struct pd_location){.file = location.file};
}

perfdata_error *pd_report_files(struct pd_report *report)
{
    return report_places(report, keep_file, NULL);
}

static struct pd_location keep_object(const void *stand_ins, struct pd_location location)
{
    return (struct pd_location){.function = ((const uint32_t *)stand_ins)[location.function]};
}

/* The first function with each object path stands in for all the others. */
perfdata_error *pd_report_objects(struct pd_report *report)
{
    TRY(pd_selection_load(report->selection));
    const struct pd_profile *profile = report->selection->profile;
    AUTO(pd_map_free) struct pd_map firsts = {0};
    AUTO(pd_strings_free) struct pd_strings paths = {0};
    AUTO_FREE uint32_t *stand_ins = calloc(profile->functions.count, sizeof *stand_ins);
    TRY_ALLOC(stand_ins);
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        uint32_t path;
        TRY(pd_strings_add(&paths, pd_function_object(profile, i)->path, &path));
        if (!pd_map_get(&firsts, path))
            TRY(pd_map_add(&firsts, path, i));
        stand_ins[i] = pd_map_get(&firsts, path);
    }
    return report_places(report, keep_object, stand_ins);
}

perfdata_error *pd_report_tasks(struct pd_report *report)
{
    bool by_process = report->options.kind == PERFDATA_REPORT_PROCESSES;
    AUTO(pd_groups_free) pd_groups groups = {0};
    TRY(pd_groups_build(report->selection, by_process ? PD_BY_PROCESS : PD_BY_THREAD, &groups));
    VEC_FOREACH (group, &groups) {
        const struct pd_task *task = group->task;
        struct pd_value comm = pd_string(by_process ? task->process_comm : task->comm);
        TRY(VEC_PUSH(&report->rows,
                     (struct pd_report_row){.cost = {.self = group->cost, .total = group->cost},
                                            .comm = comm,
                                            .pid = pd_if_known(task->pid),
                                            .tid = pd_if_known(task->tid)}));
    }
    return ranked(report);
}
