#include "diff/elapsed.h"

#include "base/sort.h"

enum pd_path_part pd_part_of_function(const struct pd_merged_tree *tree, uint32_t function)
{
    const char *name =
        tree->functions.items[function].object ? "" : pd_merged_names(tree, function)->name;
    if (pd_starts_with(name, "[blocked") || !strcmp(name, "[not running]"))
        return PD_PART_BLOCKED;
    return pd_starts_with(name, "[runnable") ? PD_PART_RUNNABLE : PD_PART_RUNNING;
}

const char *pd_waiter_name(const char *name, size_t *length)
{
    if (!pd_starts_with(name, "[blocked in ") && !pd_starts_with(name, "[runnable in "))
        return NULL;
    name = strstr(name, " in ") + strlen(" in ");
    *length = strlen(name) - (*name != '\0');
    return name;
}

void pd_adjust_elapsed(struct pd_comparison *comparison)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    double usual = 0;
    VEC_FOREACH (run, &comparison->runs)
        usual += run->side == PD_BASE ? run->busy_ns / (double)comparison->model.runs[PD_BASE] : 0;
    for (size_t turn = 0; turn < comparison->runs.count; turn++) {
        const struct pd_run_cost *run = pd_run_in_turn(comparison, turn);
        double parts[PD_PARTS] = {0};
        VEC_FOREACH (summed, &run->stack_costs)
            parts[pd_part_of_function(tree, pd_node_function(tree, summed->stack))] +=
                (double)summed->cost.period * run->scale;
        double speed = usual > 0 && run->busy_ns > 0 ? usual / run->busy_ns : 1;
        pd_series_add(&comparison->adjusted, run->side,
                      parts[PD_PART_BLOCKED] + speed * parts[PD_PART_RUNNING], PD_EXACT_PERIOD);
        pd_series_add(&comparison->unloaded, run->side,
                      parts[PD_PART_BLOCKED] + parts[PD_PART_RUNNING], PD_EXACT_PERIOD);
    }
}

/* A program that computes less and waits as much longer has a longer adjusted time too. */
bool pd_adjusted_has_grown(const struct pd_comparison *comparison, enum pd_side to, double alpha)
{
    const struct pd_series *adjusted = &comparison->adjusted;
    return pd_has_grown(comparison, adjusted, to, pd_mean(&comparison->model, adjusted, !to),
                        alpha) &&
           pd_gain(comparison, &comparison->unloaded, to) >= pd_gain(comparison, adjusted, to) / 2;
}

perfdata_error *pd_waits_that_gained(const struct pd_comparison *comparison, double gain,
                                     struct pd_arena *arena,
                                     const struct perfdata_diff_wait *const **waits)
{
    enum { MOST_WAITS = 3 };
    AUTO_VEC VEC(struct pd_map_slot) ranked = {0};
    for (uint32_t i = 1; i < comparison->followed.count; i++)
        if (comparison->followed.items[i] >= gain / 4)
            TRY(VEC_PUSH(
                &ranked,
                (struct pd_map_slot){~(uint64_t)fmin(comparison->followed.items[i], 0x1p63), {i}}));
    TRY(VEC_SORT(&ranked));
    const struct perfdata_diff_wait **list =
        pd_arena_alloc(arena, (MOST_WAITS + 1) * sizeof(void *));
    TRY_ALLOC(*waits = list);
    for (size_t i = 0; i < MIN(ranked.count, MOST_WAITS); i++) {
        size_t length = 0;
        uint32_t function = ranked.items[i].value;
        const char *name =
            pd_waiter_name(pd_merged_names(&comparison->tree, function)->name, &length);
        struct perfdata_diff_wait *wait = pd_arena_alloc(arena, sizeof *wait);
        TRY_ALLOC(wait && (wait->function = pd_arena_copy(arena, name ?: "", length)));
        wait->gain = comparison->followed.items[function];
        if (name)
            *list++ = wait;
    }
    return NULL;
}
