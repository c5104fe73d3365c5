#include "diff/collect.h"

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
static perfdata_error *find_program(perfdata_diff *diff, const struct pd_profile *profile,
                                    const pd_stack_costs *stack_costs, struct pd_run *run)
{
    AUTO_FREE double *costs = calloc(profile->objects.list.count + 1, sizeof *costs);
    TRY_ALLOC(costs);
    VEC_FOREACH (summed, stack_costs)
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

/* One run's samples of one comparison. */
struct source {
    perfdata_selection *selection;
    pd_stack_costs *stack_costs;
    double whole; /* the event's period, before any filter */
};

static const char *event_of(const perfdata_diff *diff, const struct pd_comparison *comparison,
                            const struct pd_run *run)
{
    return pd_measures[comparison->event.measure].event
               ?: pd_map_get_pointer(&run->events, comparison - diff->comparisons.items + 1);
}

static perfdata_error *open_run(perfdata_diff *diff, const struct pd_comparison *comparison,
                                const struct pd_run *run, perfdata_selection **selection)
{
    struct perfdata_filter filter;
    TRY(pd_side_filter(diff, run->side, &filter));
    filter.event = event_of(diff, comparison, run);
    filter.end_at_waiter |= pd_is_judged_by_total(comparison);
    TRY(pd_select_recording(run->db, run->id, &filter, selection));
    return pd_selection_load(*selection);
}

static perfdata_error *match_run(perfdata_diff *diff, struct pd_comparison *comparison,
                                 struct pd_run_cost *cost, struct source source)
{
    struct pd_matched_run matched = {.db = cost->run->db,
                                     .id = cost->run->id,
                                     .snapshot = source.selection->snapshot,
                                     .stop = pd_diff_stop(diff)};
    return cost->functions ? NULL
                           : pd_merged_tree_match(&comparison->tree, &diff->object_keys, matched,
                                                  source.selection->profile, &cost->functions);
}

/* An interrupt is charged to whatever ran, which on a shared processor can be the other side. Some
 * kernels leave interrupts out of the exact time, which is then that much less than the samples'.
 */
static double drop_interrupts(const struct pd_run_cost *cost, struct source source)
{
    static const char *const handlers[] = {"*irq_exit*",        "*handle_irq*",  "*sysvec_*",
                                           "*common_interrupt", "el?_interrupt", NULL};
    double dropped = 0, exact = (double)cost->run->measures.totals[PERFDATA_MEASURE_CPU];
    VEC_FOREACH (summed, source.stack_costs) {
        if (!pd_kernel_calls(source.selection->profile, summed->stack, handlers))
            continue;
        dropped += (double)summed->cost.period;
        summed->cost = (struct pd_cost){0};
    }
    return fmin(fmax(exact - (source.whole - dropped), 0), dropped);
}

static perfdata_error *add_elapsed(struct pd_comparison *comparison, struct pd_run_map *map,
                                   const perfdata_selection *selection, struct pd_run_cost *cost)
{
    VEC_FOREACH (event, &selection->choice.events)
        cost->busy_ns += event->chosen && !event->derived ? (double)event->cost.period : 0;
    MAP_FOREACH (slot, &selection->path.followed) {
        const struct pd_profile *profile = selection->profile;
        uint32_t stack = selection->wait_stacks.of[PD_BLOCKED][slot->key];
        uint32_t location =
            profile->frames.items[profile->stacks.items[stack].frame].first_location;
        uint32_t function = map->functions[profile->locations.items[location].function];
        TRY(VEC_EXTEND(&comparison->followed, (size_t)function + 1));
        comparison->followed.items[function] += (cost->side == PD_HEAD ? 1 : -1) * cost->scale *
                                                (double)slot->value /
                                                (double)comparison->model.runs[cost->side];
    }
    return NULL;
}

/* A share is one of all that a run did in its side's range of time. */
static perfdata_error *sum_window(perfdata_diff *diff, const struct pd_comparison *comparison,
                                  const struct pd_run *run, double *whole)
{
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    struct perfdata_filter own;
    TRY(pd_side_filter(diff, run->side, &own));
    struct perfdata_filter window = {.size = sizeof window,
                                     .event = event_of(diff, comparison, run),
                                     .weight = own.weight,
                                     .from_ns = own.from_ns,
                                     .to_ns = own.to_ns,
                                     .stop = own.stop,
                                     .stop_context = own.stop_context};
    TRY(pd_select_recording(run->db, run->id, &window, &selection));
    *whole = (double)selection->summary.period;
    return NULL;
}

static perfdata_error *collect_run(perfdata_diff *diff, struct pd_comparison *comparison,
                                   struct pd_run_cost *cost, struct source source)
{
    const perfdata_selection *selection = source.selection;
    struct pd_run *run = cost->run;
    enum perfdata_measure measure = comparison->event.measure;
    TRY(match_run(diff, comparison, cost, source));
    AUTO_FREE uint32_t *functions = TAKE(cost->functions);
    comparison->model.exhaustive =
        selection->choice.derived || (selection->choice.is_resident && comparison->has_exact_total);
    comparison->model.is_one_run = diff->has_same_runs && pd_has_windows(diff);
    comparison->model.least_grain = (double)selection->choice.running_ns;
    /* A function may well be missing from some runs. */
    comparison->runs_with_advice += selection->summary.advice != NULL;
    if (comparison->runs_with_advice == comparison->runs.count &&
        comparison == diff->comparisons.items)
        TRY(pd_diff_note(diff, "In every run, %s.", selection->summary.advice));

    AUTO(pd_run_map_free)
    struct pd_run_map map = {.tree = &comparison->tree,
                             .profile = selection->profile,
                             .functions = functions,
                             .without_callers = diff->without_callers};
    TRY(pd_run_map_start(&map));
    if (diff->options.shares && pd_has_windows(diff))
        TRY(sum_window(diff, comparison, run, &source.whole));
    double whole = source.whole;
    if (pd_ran_together(&run->measures) && !selection->choice.derived)
        cost->left_out = drop_interrupts(cost, source);
    TRY(apply_patterns(diff, &map, source.stack_costs, &whole));
    TRY(map_costs(&map, &comparison->cost_index, source.stack_costs, cost));
    TRY(pd_window_scale(diff, run, &cost->scale));
    cost->scale /= diff->options.shares ? fmax(whole, 1) : 1;
    cost->left_out += source.whole - whole;
    cost->exact_total -= cost->exact_total > cost->left_out ? cost->left_out : cost->exact_total;
    if (!run->program)
        TRY(find_program(diff, selection->profile, source.stack_costs, run));
    if (measure == PERFDATA_MEASURE_ELAPSED)
        TRY(add_elapsed(comparison, &map, selection, cost));
    if (measure != PERFDATA_MEASURE_MEMORY) /* which no layout changes */
        TRY(pd_code_changes_add(&comparison->code, run->db, run->id, &map, source.stack_costs,
                                run->side));
    return pd_lines_add(&comparison->lines, &map, source.stack_costs, run->side,
                        cost->scale / (double)comparison->model.runs[run->side]);
}

typedef perfdata_error *visit_fn(perfdata_diff *diff, struct pd_comparison *comparison,
                                 struct pd_run_cost *cost, struct source source);

static perfdata_error *visit_alone(perfdata_diff *diff, struct pd_comparison *comparison,
                                   struct pd_run_cost *cost, visit_fn *visit)
{
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    TRY(open_run(diff, comparison, cost->run, &selection));
    TRY(pd_selection_sum(selection));
    return visit(diff, comparison, cost,
                 (struct source){selection, &selection->stack_costs,
                                 (double)selection->summary.event_period});
}

/* The samples of one run, by comparison. */
struct sorter {
    size_t count;
    struct bin {
        pd_stack_costs stack_costs;
        double whole;
    } * bins;
    size_t *places; /* by an event's number less 1: of its bin, from 1 */
};

static void free_sorter(struct sorter *sorter)
{
    for (size_t i = 0; sorter->bins && i < sorter->count; i++)
        VEC_FREE(&sorter->bins[i].stack_costs);
    free(sorter->bins);
    free(sorter->places);
}

static perfdata_error *sort_samples(struct sorter *sorter, perfdata_selection *selection,
                                    const struct pd_run *run)
{
    AUTO(pd_map_free) struct pd_map by_family = {0};
    AUTO(pd_map_free) struct pd_map found = {0}; /* places in a bin, from 1, by bin and stack */
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection, .source = PD_SCAN_SAMPLES};
    __auto_type events = &selection->choice.events;
    TRY_ALLOC(sorter->bins = calloc(sorter->count, sizeof *sorter->bins));
    TRY_ALLOC(sorter->places = calloc(events->count, sizeof *sorter->places));
    MAP_FOREACH (slot, &run->events)
        TRY(pd_map_set(&by_family, pd_hash_bytes(slot->pointer, strlen(slot->pointer)), slot->key));
    for (size_t i = 0; i < events->count; i++) {
        const char *family = events->items[i].family;
        if ((sorter->places[i] = pd_map_get(&by_family, pd_hash_bytes(family, strlen(family)))))
            sorter->bins[sorter->places[i] - 1].whole += (double)events->items[i].cost.period;
    }
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples) {
            size_t bin = sorter->places[sample->event - 1];
            uint64_t key = (uint64_t)bin << 32 | sample->stack, place = pd_map_get(&found, key);
            if (!bin)
                continue;
            pd_stack_costs *costs = &sorter->bins[bin - 1].stack_costs;
            if (!place) {
                TRY(VEC_PUSH(costs, (struct pd_stack_cost){.stack = sample->stack}));
                TRY(pd_map_add(&found, key, place = costs->count));
            }
            PD_ASSUME(costs->items);
            pd_cost_add(&costs->items[place - 1].cost, pd_sample_cost(sample));
        }
    } while (scan.origin);
    return NULL;
}

/* The first `count` comparisons share one pass over the samples of their run at `place`. */
static perfdata_error *visit_together(perfdata_diff *diff, size_t count, size_t place,
                                      visit_fn *visit)
{
    struct pd_comparison *comparisons = diff->comparisons.items;
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    AUTO(free_sorter) struct sorter sorter = {.count = count};
    TRY(open_run(diff, comparisons, comparisons->runs.items[place].run, &selection));
    TRY(sort_samples(&sorter, selection, comparisons->runs.items[place].run));
    for (size_t i = 0; i < count; i++)
        TRY(visit(diff, &comparisons[i], &comparisons[i].runs.items[place],
                  (struct source){selection, &sorter.bins[i].stack_costs, sorter.bins[i].whole}));
    return NULL;
}

/* Sampled events come first, and have the same runs. Keys are read for one event at a time. */
static perfdata_error *visit_runs(perfdata_diff *diff, visit_fn *visit)
{
    struct pd_comparison *comparisons = diff->comparisons.items;
    const struct perfdata_filter *filter = &diff->filter;
    size_t shared = 0;
    while (shared < diff->comparisons.count && !pd_is_judged_by_total(&comparisons[shared]))
        shared++;
    shared = shared == 1 || filter->by || filter->weight || filter->matches ? 0 : shared;
    for (size_t i = 0; shared && i < comparisons->runs.count; i++)
        TRY(pd_run_error(comparisons->runs.items[i].run, visit_together(diff, shared, i, visit)));
    for (size_t i = shared; i < diff->comparisons.count; i++)
        VEC_FOREACH (cost, &comparisons[i].runs)
            if (comparisons[i].has_functions)
                TRY(pd_run_error(cost->run, visit_alone(diff, &comparisons[i], cost, visit)));
    return NULL;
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

/* With a `diff`, it notes the patterns that match nothing. With `marks`, it marks the functions
 * that match. */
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
        if (!any && diff)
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

static perfdata_error *check_comparison(perfdata_diff *diff, struct pd_comparison *comparison)
{
    const struct pd_merged_tree *tree = &comparison->tree;
    bool is_first = comparison == diff->comparisons.items;
    if (is_first && !comparison->has_exact_total)
        TRY(check_not_empty(comparison));
    if (diff->options.only)
        TRY_ALLOC(comparison->judged = calloc(tree->functions.count, sizeof(bool)));
    TRY(match_patterns(is_first ? diff : NULL, tree, diff->options.only, comparison->judged));
    if (is_first)
        TRY(match_patterns(diff, tree, diff->options.ignore, NULL));
    /* Their functions only explain, and have the names that the sampled ones do. */
    return pd_is_judged_by_total(comparison) ? NULL : check_names(diff, comparison);
}

static perfdata_error *name_functions(perfdata_diff *diff)
{
    VEC_FOREACH (comparison, &diff->comparisons)
        TRY(pd_merged_tree_name(&comparison->tree));
    return NULL;
}

/* A pattern means a function by the name that it has in the end, so then all runs are matched
 * first. */
perfdata_error *pd_diff_collect(perfdata_diff *diff)
{
    bool has_patterns = diff->options.only || diff->options.ignore;
    VEC_FOREACH (comparison, &diff->comparisons) {
        TRY(pd_merged_tree_init(&comparison->tree));
        comparison->model.prior = pow(diff->options.noise, 2);
        comparison->model.follows_speed =
            !diff->options.shares && !diff->filter.weight &&
            (!strcmp(comparison->event.unit, "nanoseconds") ||
             strstr(comparison->event.name, "cycles") || !strcmp(comparison->event.name, "folded"));
        comparison->event.unit = diff->options.shares ? "share" : comparison->event.unit;
        VEC_FOREACH (cost, &comparison->runs) {
            const uint64_t *totals = cost->run->measures.totals;
            cost->scale = 1;
            cost->exact_total =
                comparison->has_exact_total ? (double)totals[comparison->event.measure] : 0;
        }
    }
    if (has_patterns)
        TRY(visit_runs(diff, match_run) ?: name_functions(diff));
    TRY(visit_runs(diff, collect_run));
    if (!has_patterns)
        TRY(name_functions(diff));
    VEC_FOREACH (comparison, &diff->comparisons)
        TRY(check_comparison(diff, comparison));
    return NULL;
}
