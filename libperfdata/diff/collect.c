#include "diff/collect.h"

#include "analysis/selection.h"
#include "diff/runs.h"
#include "model/pattern.h"

#include <math.h>

/* Shares of the cost that have names on one side only. */
static const double notable_blindness = 0.05, worst_blindness = 0.2;

/* Marks the stacks of a run that have a function that matches. The caller frees the marks. */
static perfdata_error *mark_stacks(const struct pd_run_map *map, const char *const *patterns,
                                   bool **result)
{
    const struct pd_profile *profile = map->profile;
    AUTO_FREE bool *own = calloc(profile->functions.count, sizeof *own);
    TRY_ALLOC(own);
    for (; *patterns; patterns++) {
        struct pd_function_pattern pattern = pd_function_pattern(&map->tree->profile, *patterns);
        for (size_t i = 1; i < profile->functions.count; i++)
            own[i] = own[i] ||
                     pd_function_matches(pattern, pd_merged_names(map->tree, map->functions[i]));
    }
    return pd_mark_stacks(profile, own, result);
}

/* Empties the stack costs that the patterns leave out. Ignored cost is no part of the whole either.
 */
static perfdata_error *apply_patterns(const perfdata_diff *diff, const struct pd_run_map *map,
                                      pd_stack_costs *stack_costs, double *whole)
{
    AUTO_FREE bool *ignored = NULL, *wanted = NULL;
    if (diff->options.ignore)
        TRY(mark_stacks(map, diff->options.ignore, &ignored));
    if (diff->options.only)
        TRY(mark_stacks(map, diff->options.only, &wanted));
    VEC_FOREACH (summed, stack_costs) {
        if (ignored && ignored[summed->stack])
            *whole -= (double)summed->cost.period;
        if ((ignored && ignored[summed->stack]) || (wanted && !wanted[summed->stack]))
            summed->cost = (struct pd_cost){0};
    }
    return NULL;
}

static perfdata_error *map_costs(struct pd_run_map *map, pd_stack_cost_index *index,
                                 const pd_stack_costs *stack_costs, struct pd_run_cost *cost)
{
    double squares = 0;
    VEC_FOREACH (summed, stack_costs) {
        if (!summed->cost.period)
            continue;
        uint32_t node;
        TRY(pd_run_map_stack(map, summed->stack, &node));
        TRY(pd_add_stack_cost(&cost->stack_costs, index, node, 0, summed->cost));
        pd_cost_add(&cost->sum, summed->cost);
        squares += pow((double)summed->cost.period, 2) / (double)summed->cost.samples;
    }
    cost->sample_period = cost->sum.period ? squares / (double)cost->sum.period : 0;
    return NULL;
}

/* The costliest program of a run, or if none has a cost, its costliest library. */
static perfdata_error *find_program(perfdata_diff *diff, const perfdata_selection *selection,
                                    struct pd_run *run)
{
    const struct pd_profile *profile = selection->profile;
    AUTO_FREE double *costs = calloc(profile->objects.list.count + 1, sizeof *costs);
    TRY_ALLOC(costs);
    VEC_FOREACH (summed, &selection->stack_costs)
        costs[profile->frames.items[profile->stacks.items[summed->stack].frame].object] +=
            (double)summed->cost.period;
    const struct pd_object *best = NULL;
    VEC_FOREACH (item, &profile->objects.list) {
        const struct pd_object *object = *item;
        costs[object->id] *= strstr(basename(object->path), ".so") ? 1e-3 : 1;
        if (object->kind == PD_OBJECT_USER && costs[object->id] > (best ? costs[best->id] : 0))
            best = object;
    }
    if (best)
        TRY_ALLOC(run->program = pd_arena_printf(&diff->arena, "%s", best->path));
    if (best && best->files.build_id)
        TRY_ALLOC(run->build_id = pd_arena_printf(&diff->arena, "%s", best->files.build_id));
    return NULL;
}

static bool is_whole(struct perfdata_diff_part part)
{
    return !part.from_ns && !part.to_ns && !part.where;
}

/* The exact time is that of all samples of a clock, and serves only if every run has it. */
static bool takes_exact_total(const perfdata_diff *diff, const struct pd_comparison *comparison,
                              const perfdata_selection *selection)
{
    const struct perfdata_diff_options *options = &diff->options;
    VEC_FOREACH (run, &diff->runs)
        if (!run->cpu_time_ns)
            return false;
    return (pd_starts_with(comparison->event.name, "cpu-clock") ||
            pd_starts_with(comparison->event.name, "task-clock")) &&
           !pd_selection_is_filtered(selection) && !options->ignore && !options->only &&
           !options->shares && is_whole(options->base_part) && is_whole(options->head_part);
}

/* Selects and loads a run, and matches its functions unless that was done. */
static perfdata_error *open_run(perfdata_diff *diff, struct pd_comparison *comparison,
                                const struct pd_run *run, struct pd_run_cost *cost,
                                perfdata_selection **selection)
{
    struct perfdata_filter filter;
    TRY(pd_side_filter(diff, run->side, &filter));
    filter.event = pd_map_get_pointer(&run->events, comparison - diff->comparisons.items + 1);
    TRY(pd_select_recording(run->db, run->id, &filter, selection));
    TRY(pd_selection_load(*selection));
    struct pd_matched_run matched = {.db = run->db,
                                     .id = run->id,
                                     .snapshot = (*selection)->snapshot,
                                     .stop = pd_diff_stop(diff)};
    return cost->functions ? NULL
                           : pd_merged_tree_match(&comparison->tree, &diff->object_keys, matched,
                                                  (*selection)->profile, &cost->functions);
}

/* A pattern means a function by the name that it has in the end, so all runs are matched first. */
static perfdata_error *match_ahead(perfdata_diff *diff, struct pd_comparison *comparison)
{
    for (size_t i = 0; i < diff->runs.count; i++) {
        const struct pd_run *run = &diff->runs.items[i];
        AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
        TRY(pd_run_error(run,
                         open_run(diff, comparison, run, &comparison->runs.items[i], &selection)));
    }
    return pd_merged_tree_name(&comparison->tree);
}

static perfdata_error *collect_run(perfdata_diff *diff, struct pd_comparison *comparison,
                                   struct pd_run *run, struct pd_run_cost *cost)
{
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(open_run(diff, comparison, run, cost, &selection));
    AUTO_FREE uint32_t *functions = TAKE(cost->functions);
    TRY(pd_selection_sum(selection));
    comparison->model.exhaustive = selection->choice.derived;
    comparison->model.least_grain = (double)selection->choice.running_ns;
    /* A function may well be missing from some runs. */
    comparison->runs_with_advice += selection->summary.advice != NULL;
    if (comparison->runs_with_advice == diff->runs.count)
        TRY(pd_diff_note(diff, "In every run, %s.", selection->summary.advice));

    AUTO(pd_run_map_free)
    struct pd_run_map map = {.tree = &comparison->tree,
                             .profile = selection->profile,
                             .functions = functions,
                             .without_callers = diff->without_callers};
    TRY(pd_run_map_start(&map));
    cost->side = run->side;
    double whole = (double)selection->summary.event_period;
    TRY(apply_patterns(diff, &map, &selection->stack_costs, &whole));
    TRY(map_costs(&map, &comparison->cost_index, &selection->stack_costs, cost));
    TRY(pd_window_scale(diff, run, &cost->scale));
    cost->scale /= diff->options.shares ? fmax(whole, 1) : 1;
    cost->exact_total =
        takes_exact_total(diff, comparison, selection) ? (double)run->cpu_time_ns : 0;
    if (!run->program)
        TRY(find_program(diff, selection, run));
    TRY(pd_code_changes_add(&comparison->code, run->db, run->id, &map, &selection->stack_costs,
                            run->side));
    return pd_lines_add(&comparison->lines, &map, &selection->stack_costs, run->side,
                        cost->scale / (double)diff->run_counts[run->side]);
}

static double side_period(const struct pd_comparison *comparison, enum pd_side side)
{
    double period = 0;
    VEC_FOREACH (run, &comparison->runs)
        period += run->side == side ? (double)run->sum.period : 0;
    return period;
}

/* How much of one object's cost has names. */
struct coverage {
    double share[PD_SIDES], unnamed[PD_SIDES]; /* of the side's total */
    const char *path[PD_SIDES];
};

static void measure_coverage(const struct pd_comparison *comparison, struct coverage *objects)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    double totals[] = {side_period(comparison, PD_BASE), side_period(comparison, PD_HEAD)};
    VEC_FOREACH (run, &comparison->runs) {
        VEC_FOREACH (summed, &run->stack_costs) {
            uint32_t number = pd_node_function(tree, summed->stack);
            const struct pd_function *function = &tree->profile.functions.items[number];
            const char *path = tree->functions.items[number].object;
            /* Unmapped addresses count against the objects that the other side has in their place.
             */
            struct coverage *object = &objects[path ? function->object : 0];
            double share = (double)summed->cost.period / totals[run->side];
            object->share[run->side] += share;
            if (!function->name) {
                object->unnamed[run->side] += share;
                object->path[run->side] = path;
            }
        }
    }
}

/* The share of the total that has names in the other side's copy of the object, but not in this
 * side's. Code that is unnamed on both sides, or that runs on one only, is still compared. */
static double blindness(const struct coverage *object, enum pd_side side)
{
    if (object->share[PD_BASE] <= 0 || object->share[PD_HEAD] <= 0)
        return 0;
    double excess =
        object->unnamed[side] / object->share[side] - object->unnamed[!side] / object->share[!side];
    return fmax(excess, 0) * object->share[side];
}

static perfdata_error *check_side_names(perfdata_diff *diff, const struct coverage *objects,
                                        size_t count, enum pd_side side)
{
    const struct coverage *worst = objects;
    double blind = 0;
    for (size_t i = 0; i < count; i++) {
        blind += blindness(&objects[i], side);
        if (blindness(&objects[i], side) > blindness(worst, side))
            worst = &objects[i];
    }
    const char *path = worst->path[side] ?: "unmapped code";
    if (blind > worst_blindness)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the %s is much less symbolized than the %s: %.0f%% of its cost lacks "
                        "names that the %s has, most of it in %s; import each recording while its "
                        "binaries and their symbols exist (`perfdata info` says what was missing)",
                        pd_side_name(side), pd_side_name(!side), 100 * blind, pd_side_name(!side),
                        path);
    if (blind > notable_blindness)
        return pd_diff_note(diff, "%.0f%% of the %s lacks names that the %s has, most of it in %s.",
                            100 * blind, pd_side_name(side), pd_side_name(!side), path);
    return NULL;
}

static perfdata_error *check_names(perfdata_diff *diff, const struct pd_comparison *comparison)
{
    size_t count = diff->object_keys.names.texts.list.count + 1;
    AUTO_FREE struct coverage *objects = calloc(count, sizeof *objects);
    TRY_ALLOC(objects);
    measure_coverage(comparison, objects);
    double unnamed = 0;
    for (size_t i = 0; i < count; i++)
        unnamed += objects[i].unnamed[PD_HEAD];
    if (unnamed > worst_blindness)
        TRY(pd_diff_note(diff,
                         "%.0f%% of the head's %s has no function names, and is judged by object.",
                         100 * unnamed, comparison->event.name));
    TRY(check_side_names(diff, objects, count, PD_BASE));
    return check_side_names(diff, objects, count, PD_HEAD);
}

/* Notes the patterns that match nothing. With `marks`, it marks the functions that match. */
static perfdata_error *match_patterns(perfdata_diff *diff, const struct pd_merged_tree *tree,
                                      const char *const *patterns, bool *marks)
{
    for (; patterns && *patterns; patterns++) {
        struct pd_function_pattern pattern = pd_function_pattern(&tree->profile, *patterns);
        bool any = false;
        for (uint32_t i = 1; i < tree->functions.count; i++) {
            bool matches = pd_function_matches(pattern, pd_merged_names(tree, i));
            any |= matches;
            if (marks)
                marks[i] |= matches;
        }
        if (!any)
            TRY(pd_diff_note(diff, "No function matches '%s'.", *patterns));
    }
    return NULL;
}

/* A later event may well be absent from one side, as page faults can be. */
static perfdata_error *check_not_empty(const struct pd_comparison *comparison)
{
    for (int side = 0; side < PD_SIDES; side++)
        if (side_period(comparison, side) <= 0)
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "the %s is empty: it has no samples of %s that pass the filters; check "
                            "them, and that its functions have names, with `perfdata report`",
                            pd_side_name(side), comparison->event.name);
    return NULL;
}

perfdata_error *pd_diff_collect(perfdata_diff *diff, struct pd_comparison *comparison)
{
    struct pd_merged_tree *tree = &comparison->tree;
    TRY(pd_merged_tree_init(tree));
    TRY(VEC_EXTEND(&comparison->runs, diff->runs.count));
    bool has_patterns = diff->options.only || diff->options.ignore;
    if (has_patterns)
        TRY(match_ahead(diff, comparison));
    for (size_t i = 0; i < diff->runs.count; i++) {
        struct pd_run *run = &diff->runs.items[i];
        TRY(pd_run_error(run, collect_run(diff, comparison, run, &comparison->runs.items[i])));
    }
    if (!has_patterns)
        TRY(pd_merged_tree_name(tree));
    comparison->event.base_runs = comparison->model.runs[PD_BASE] = diff->run_counts[PD_BASE];
    comparison->event.head_runs = comparison->model.runs[PD_HEAD] = diff->run_counts[PD_HEAD];
    comparison->model.paired = diff->result.paired;
    comparison->model.prior = pow(diff->options.noise, 2);
    if (diff->options.shares)
        comparison->event.unit = "share";
    if (comparison == diff->comparisons.items)
        TRY(check_not_empty(comparison));
    if (diff->options.only)
        TRY_ALLOC(comparison->judged = calloc(tree->functions.count, sizeof(bool)));
    TRY(match_patterns(diff, tree, diff->options.only, comparison->judged));
    TRY(match_patterns(diff, tree, diff->options.ignore, NULL));
    return check_names(diff, comparison);
}
