/* The flat reports: by function, line, file, object, thread and process. */
#include "analysis/functions.h"
#include "analysis/groups.h"
#include "analysis/report.h"

static perfdata_error *ranked(struct pd_report *report)
{
    pd_report_rank(report, 0, report->options.by_total);
    return NULL;
}

perfdata_error *pd_report_functions(struct pd_report *report)
{
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_function_totals(report->selection, &totals));
    for (uint32_t i = 1; i < report->selection->loaded.profile.functions.count; i++)
        TRY(VEC_PUSH(&report->rows,
                     pd_report_row(report, totals[i], (struct pd_location){.function = i})));
    return ranked(report);
}

/* A key is a place's position in `places`, counted from 1. */
static perfdata_error *find_place(pd_places *places, struct pd_map *index,
                                  struct pd_location location, uint32_t *key)
{
    uint64_t hash = pd_hash_bytes(&location, sizeof location);
    MAP_FOREACH_MATCH (slot, index, hash) {
        *key = slot->value;
        if (!memcmp(&places->items[*key - 1].location, &location, sizeof location))
            return NULL;
    }
    TRY(VEC_PUSH(places, (struct pd_place){.location = location}));
    *key = places->count;
    return pd_map_add(index, hash, *key);
}

perfdata_error *pd_sum_by_place(perfdata_selection *selection, pd_simplify_fn *simplify,
                                const void *context, pd_places *places)
{
    const struct pd_profile *profile = &selection->loaded.profile;
    TRY(pd_selection_weigh(selection));
    AUTO(pd_map_free) struct pd_map index = {0};
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 1; i < profile->locations.count; i++)
        TRY(find_place(places, &index, simplify(context, profile->locations.items[i]), &keys[i]));
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_sum_by_key(selection, &selection->weights, keys, places->count + 1, &totals));
    for (size_t i = 0; i < places->count; i++)
        places->items[i].cost = totals[i + 1];
    return NULL;
}

/* `first_label` is the first of a location's labels that the report shows. */
static perfdata_error *report_places(struct pd_report *report, pd_simplify_fn *simplify,
                                     const void *context, size_t first_label)
{
    AUTO_VEC pd_places places = {0};
    TRY(pd_sum_by_place(report->selection, simplify, context, &places));
    VEC_FOREACH (place, &places) {
        struct pd_report_row row = pd_report_row(report, place->cost, place->location);
        row.labels[0] = row.labels[first_label];
        TRY(VEC_PUSH(&report->rows, row));
    }
    return ranked(report);
}

static struct pd_location keep_all(const void *unused, struct pd_location location)
{
    (void)unused;
    return location;
}

perfdata_error *pd_report_lines(struct pd_report *report)
{
    return report_places(report, keep_all, NULL, 0);
}

static struct pd_location keep_file(const void *unused, struct pd_location location)
{
    (void)unused;
    return (struct pd_location){.file = location.file};
}

perfdata_error *pd_report_files(struct pd_report *report)
{
    return report_places(report, keep_file, NULL, 2);
}

static struct pd_location keep_object(const void *stand_ins, struct pd_location location)
{
    return (struct pd_location){.function = ((const uint32_t *)stand_ins)[location.function]};
}

/* The first function with each object path stands in for all the others. */
perfdata_error *pd_report_objects(struct pd_report *report)
{
    const struct pd_loaded *loaded = &report->selection->loaded;
    AUTO(pd_map_free) struct pd_map firsts = {0};
    AUTO_FREE uint32_t *stand_ins = calloc(loaded->profile.functions.count, sizeof *stand_ins);
    TRY_ALLOC(stand_ins);
    for (uint32_t i = 1; i < loaded->profile.functions.count; i++) {
        uintptr_t path = (uintptr_t)pd_function_object(loaded, i)->path;
        if (!pd_map_get(&firsts, path))
            TRY(pd_map_add(&firsts, path, i));
        stand_ins[i] = pd_map_get(&firsts, path);
    }
    return report_places(report, keep_object, stand_ins, 1);
}

static struct pd_value known(int64_t number)
{
    return number == PD_UNKNOWN ? (struct pd_value){0} : pd_integer_value(number);
}

perfdata_error *pd_report_tasks(struct pd_report *report)
{
    bool by_process = report->options.kind == PERFDATA_REPORT_PROCESSES;
    AUTO(pd_groups_free) pd_groups groups = {0};
    TRY(pd_groups_build(report->selection, by_process ? PD_BY_PROCESS : PD_BY_THREAD, &groups));
    VEC_FOREACH (group, &groups) {
        const struct pd_loaded_task *task = group->task;
        struct pd_value comm = pd_text_value(by_process ? task->process_comm : task->comm);
        TRY(VEC_PUSH(&report->rows,
                     (struct pd_report_row){{group->cost, group->cost},
                                            {comm, known(task->pid), known(task->tid)}}));
    }
    return ranked(report);
}
