#include "diff/causes.h"

#include "diff/elapsed.h"
#include "model/pattern.h"

static const double least_coverage = 0.7;

typedef VEC(uint32_t) function_list;

struct finder {
    struct pd_folding *folding;
    const struct pd_comparison *comparison;
    const struct pd_merged_tree *tree;
    double alpha;
    double *gains;                           /* by node, with its callees' */
    uint32_t *last_passed_by;                /* by function: a node */
    struct perfdata_diff_change **regressed; /* by function; may be NULL */
    const struct pd_series **inclusive;      /* likewise */
    struct group {
        size_t count;
        double base;
    } * groups; /* by function: the regressions of unchanged code that it is the nearest caller of
                 */
};

static void free_finder(struct finder *finder)
{
    free(finder->gains);
    free(finder->last_passed_by);
    free(finder->regressed);
    free(finder->inclusive);
    free(finder->groups);
}

/* The callers under which most of a test's gain lies, from the innermost on. */
static perfdata_error *list_callers(struct finder *finder, const struct pd_test *test,
                                    function_list *callers)
{
    const struct pd_merged_tree *tree = finder->tree;
    double *covered = memset(finder->folding->sums, 0, tree->functions.count * sizeof(double));
    double whole = 0, most = 0;
    uint32_t largest = 0;
    memset(finder->last_passed_by, 0, tree->functions.count * sizeof(uint32_t));
    for (uint32_t node = 1; node < pd_node_count(tree); node++) {
        if (pd_node_function(tree, node) != test->function)
            continue;
        double gain = test->kind == PD_SELF ? pd_node_gain(finder->comparison, node, PD_HEAD)
                                            : finder->gains[node];
        whole += gain;
        largest = gain > most ? node : largest;
        most = fmax(most, gain);
        for (uint32_t above = node; (above = pd_node_parent(tree, above));) {
            uint32_t caller = pd_node_function(tree, above);
            covered[caller] += finder->last_passed_by[caller] == node ? 0 : gain;
            finder->last_passed_by[caller] = node;
        }
    }
    callers->count = 0;
    for (uint32_t above = largest; (above = pd_node_parent(tree, above));) {
        uint32_t caller = pd_node_function(tree, above);
        if (caller != test->function && covered[caller] >= least_coverage * whole &&
            *pd_merged_names(tree, caller)->name != '[')
            TRY(VEC_PUSH(callers, caller));
    }
    return NULL;
}

/* The change by which a caller can stand for what it calls, or NULL. */
static struct perfdata_diff_change *change_of(const struct finder *finder, uint32_t caller)
{
    struct perfdata_diff_change *change = finder->folding->callers[caller];
    if (finder->regressed[caller])
        return finder->regressed[caller];
    return change && !change->part_of &&
                   pd_test_has_grown(finder->comparison, finder->inclusive[caller], PD_HEAD,
                                     finder->alpha)
               ? change
               : NULL;
}

static bool is_system(const struct finder *finder, uint32_t function)
{
    return finder->tree->functions.items[function].is_system;
}

/* For the kernel or a library: the program's function that calls it, or else the outermost of its
 * own that has grown. Without the program on the stack, that is the first outside the kernel. */
static uint32_t cause_in_system(const struct finder *finder, uint32_t function,
                                const function_list *callers)
{
    uint32_t outermost = 0;
    bool has_program = false;
    VEC_FOREACH (caller, callers)
        has_program |= !is_system(finder, *caller);
    VEC_FOREACH (caller, callers) {
        bool has_left_kernel =
            finder->tree->functions.items[outermost ?: function].kind != PD_CODE_KERNEL;
        if (!has_program && has_left_kernel && !finder->regressed[*caller])
            continue;
        outermost = change_of(finder, *caller) ? *caller : outermost;
        if (!is_system(finder, *caller))
            break;
    }
    return outermost;
}

/* For the program's unchanged code: a caller that has regressed too, or else the nearest. */
static uint32_t cause_in_program(const struct finder *finder, const function_list *callers)
{
    VEC_FOREACH (caller, callers)
        if (finder->regressed[*caller])
            return *caller;
    return callers->count && change_of(finder, *callers->items) ? *callers->items : 0;
}

static perfdata_error *find_cause(struct finder *finder, const struct pd_test *test,
                                  uint32_t *cause)
{
    AUTO_VEC function_list callers = {0};
    const struct perfdata_diff_change *change = test->change;
    bool is_unchanged =
        change->code == PERFDATA_DIFF_CODE_SAME || change->code == PERFDATA_DIFF_CODE_RELOCATED;
    if (change->verdict != PERFDATA_DIFF_REGRESSION || change->code == PERFDATA_DIFF_CODE_CHANGED ||
        (!is_unchanged && !is_system(finder, test->function)) ||
        pd_part_of_function(finder->tree, test->function) != PD_PART_RUNNING)
        return NULL;
    TRY(list_callers(finder, test, &callers));
    *cause = is_system(finder, test->function) ? cause_in_system(finder, test->function, &callers)
                                               : cause_in_program(finder, &callers);
    finder->groups[*cause].count++;
    finder->groups[*cause].base += change->base;
    return NULL;
}

/* A caller that has not regressed stands for several of the program's functions only if it has
 * changed, or if they are most of it. */
static bool stands_for(const struct finder *finder, uint32_t cause, uint32_t function)
{
    const struct perfdata_diff_change *change = change_of(finder, cause);
    return finder->regressed[cause] || is_system(finder, function) ||
           (finder->groups[cause].count > 1 &&
            (change->code == PERFDATA_DIFF_CODE_CHANGED ||
             finder->groups[cause].base >= least_coverage * change->base));
}

/* Parts have no parts. */
static void make_part(struct perfdata_diff_change *part, const struct perfdata_diff_change *whole)
{
    while (whole->part_of)
        whole = whole->part_of;
    part->part_of = whole == part ? NULL : whole;
}

static perfdata_error *start_finder(struct finder *finder, const struct pd_tests *tests)
{
    const struct pd_merged_tree *tree = finder->tree;
    TRY_ALLOC(finder->gains = calloc(pd_node_count(tree), sizeof(double)));
    TRY_ALLOC(finder->last_passed_by = calloc(tree->functions.count, sizeof(uint32_t)));
    TRY_ALLOC(finder->regressed = calloc(tree->functions.count, sizeof(void *)));
    TRY_ALLOC(finder->inclusive = calloc(tree->functions.count, sizeof(void *)));
    TRY_ALLOC(finder->groups = calloc(tree->functions.count, sizeof *finder->groups));
    for (uint32_t node = pd_node_count(tree) - 1; node > 0; node--) {
        finder->gains[node] += pd_node_gain(finder->comparison, node, PD_HEAD);
        finder->gains[pd_node_parent(tree, node)] += finder->gains[node];
    }
    VEC_FOREACH (test, &tests->list) {
        if (test->change->verdict == PERFDATA_DIFF_REGRESSION)
            finder->regressed[test->function] = test->change;
        if (test->kind == PD_INCLUSIVE)
            finder->inclusive[test->function] = test->series;
    }
    return NULL;
}

perfdata_error *pd_find_causes(struct pd_folding *folding, const struct pd_tests *tests,
                               double alpha)
{
    AUTO(free_finder)
    struct finder finder = {folding, folding->comparison, &folding->comparison->tree, alpha};
    AUTO_FREE uint32_t *causes = calloc(tests->list.count + 1, sizeof *causes);
    TRY_ALLOC(causes);
    TRY(start_finder(&finder, tests));
    for (size_t i = 0; i < tests->list.count; i++)
        TRY(find_cause(&finder, &tests->list.items[i], &causes[i]));
    for (size_t i = 0; i < tests->list.count; i++) {
        const struct pd_test *test = &tests->list.items[i];
        if (!causes[i] || !stands_for(&finder, causes[i], test->function))
            continue;
        struct perfdata_diff_change *whole = change_of(&finder, causes[i]);
        whole->verdict = PERFDATA_DIFF_REGRESSION;
        whole->reason = NULL;
        make_part(test->change, whole);
    }
    VEC_FOREACH (test, &tests->list)
        if (test->change->verdict == PERFDATA_DIFF_REGRESSION && test->change->part_of)
            make_part(test->change, test->change->part_of);
    return NULL;
}

/* A regression of a function, with the measure that it is one of. */
struct suspect {
    struct perfdata_diff_change *change;
    const struct pd_comparison *comparison;
    bool is_in_system, is_in_faults; /* with all its parts */
};
typedef VEC(struct suspect) suspect_list;

static double gain_of(const struct perfdata_diff_change *change)
{
    return change->head - change->base;
}

static const struct perfdata_diff_change *total_of(const struct pd_comparison *comparison)
{
    return comparison->event.changes[0];
}

static bool is_about(const struct perfdata_diff_change *change, const char *name,
                     const char *short_name)
{
    size_t length = 0;
    const char *waiter = pd_waiter_name(change->function, &length);
    if (waiter)
        return strlen(short_name) == length && !strncmp(waiter, short_name, length);
    return !strcmp(change->function, name) && *name != '[';
}

/* Whether `outer` is about the function of `inner`, or has that among its callees. */
static bool contains(const struct perfdata_diff_change *outer,
                     const struct perfdata_diff_change *inner)
{
    for (const char *const *name = inner->path; outer->inclusive && *name; name++)
        if (is_about(outer, *name, *name))
            return true;
    return is_about(outer, inner->function, inner->short_function ?: inner->function);
}

static bool has_same_unit(const struct pd_comparison *a, const struct pd_comparison *b)
{
    return !strcmp(a->event.unit, b->event.unit);
}

/* More processor time lengthens elapsed time by up to as much, and so leads it. Otherwise the
 * larger share of its total leads. */
static bool leads(const struct pd_comparison *own, double gain, const struct pd_comparison *other,
                  double other_gain)
{
    const double margin = 1.5;
    if (has_same_unit(own, other))
        return own->event.measure == PERFDATA_MEASURE_CPU ? gain * margin >= other_gain
                                                          : gain > other_gain * margin;
    return gain * total_of(other)->base > other_gain * total_of(own)->base;
}

/* Sampled events are each judged by themselves. */
static bool may_join(const struct pd_comparison *a, const struct pd_comparison *b)
{
    return a->event.measure != b->event.measure;
}

static bool explains(const struct suspect *cause, const struct suspect *effect)
{
    const double side_effect = 1 / 3.0;
    double gain = gain_of(cause->change), other_gain = gain_of(effect->change);
    bool is_joined = may_join(cause->comparison, effect->comparison);
    if (effect->is_in_system && (is_joined || cause->comparison == effect->comparison) &&
        has_same_unit(cause->comparison, effect->comparison) && cause->is_in_system &&
        other_gain < side_effect * gain)
        return true;
    if (cause->comparison == effect->comparison && cause->change->inclusive &&
        !effect->change->inclusive && contains(effect->change, cause->change))
        return true; /* it is the function's own wait */
    if (is_joined && effect->is_in_faults &&
        cause->comparison->event.measure == PERFDATA_MEASURE_MEMORY)
        return true;
    return is_joined && leads(cause->comparison, gain, effect->comparison, other_gain) &&
           (contains(cause->change, effect->change) || contains(effect->change, cause->change));
}

static bool is_in_faults(const struct perfdata_diff_change *change)
{
    static const char *const handlers[] = {"*_page_fault*", "*handle_mm_fault*", "do_mem_abort",
                                           "exit_mmap",     "*_munmap*",         NULL};
    for (const char *const *name = change->path; *name; name++)
        if (pd_matches_any(handlers, *name))
            return true;
    return false;
}

/* A caller that has regressed for its parts' sake is what they are. A wait is the system's. */
static perfdata_error *add_suspects(const struct pd_comparison *comparison, suspect_list *suspects)
{
    VEC_FOREACH (found, &comparison->regressions) {
        struct suspect suspect = {found->change, comparison, .is_in_system = true};
        double in_faults = 0, in_parts = 0;
        if (found->change->part_of)
            continue;
        VEC_FOREACH (part, &comparison->regressions) {
            if (part->change->part_of != found->change)
                continue;
            suspect.is_in_system &= comparison->tree.functions.items[part->function].is_system;
            in_parts += gain_of(part->change);
            in_faults += is_in_faults(part->change) ? gain_of(part->change) : 0;
        }
        suspect.is_in_system &= (in_parts > 0 && found->change->inclusive) ||
                                comparison->tree.functions.items[found->function].is_system;
        suspect.is_in_system &= found->change->code != PERFDATA_DIFF_CODE_CHANGED;
        suspect.is_in_faults = is_in_faults(found->change) || in_faults > in_parts / 2 ||
                               strstr(comparison->event.name, "-faults");
        TRY(VEC_PUSH(suspects, suspect));
    }
    return NULL;
}

/* How much of a total's gain is in what a cause in another measure explains. */
static double explained_by(const struct pd_comparison *comparison,
                           const struct pd_comparison *other, const suspect_list *suspects)
{
    double parts = 0, most = 0;
    VEC_FOREACH (suspect, suspects) {
        if (suspect->comparison == comparison && !suspect->change->part_of)
            return 0;
        if (suspect->comparison != other || suspect->change->part_of)
            continue;
        for (__auto_type change = comparison->event.changes + 1; *change; change++) {
            if ((*change)->part_of == suspect->change)
                parts = INFINITY;
            if (contains(*change, suspect->change) || contains(suspect->change, *change))
                most = fmax(most, gain_of(*change));
        }
    }
    bool is_in_time = has_same_unit(comparison, other) && gain_of(total_of(other)) > 0;
    return fmax(fmax(parts, most), is_in_time ? gain_of(total_of(other)) : 0);
}

static void join_totals(perfdata_diff *diff, const suspect_list *suspects)
{
    VEC_FOREACH (comparison, &diff->comparisons) {
        struct perfdata_diff_change *total = (struct perfdata_diff_change *)total_of(comparison);
        for (__auto_type other = diff->comparisons.items;
             total->verdict == PERFDATA_DIFF_REGRESSION && !total->part_of &&
             other < diff->comparisons.items + diff->comparisons.count;
             other++) {
            bool has_cause = false;
            VEC_FOREACH (suspect, suspects)
                has_cause |= suspect->comparison == other && !suspect->change->part_of;
            if (may_join(comparison, other) &&
                total_of(other)->verdict == PERFDATA_DIFF_REGRESSION &&
                (has_cause || leads(other, gain_of(total_of(other)), comparison, gain_of(total))) &&
                explained_by(comparison, other, suspects) >= gain_of(total) / 2)
                make_part(total, total_of(other));
        }
    }
}

perfdata_error *pd_join_causes(perfdata_diff *diff)
{
    AUTO_VEC suspect_list suspects = {0};
    VEC_FOREACH (comparison, &diff->comparisons)
        TRY(add_suspects(comparison, &suspects));
    VEC_FOREACH (effect, &suspects)
        VEC_FOREACH (cause, &suspects)
            if (cause != effect && !effect->change->part_of && explains(cause, effect))
                make_part(effect->change, cause->change);
    join_totals(diff, &suspects);
    VEC_FOREACH (comparison, &diff->comparisons) {
        VEC_FOREACH (found, &comparison->regressions)
            if (found->change->part_of)
                make_part(found->change, found->change->part_of);
    }
    return NULL;
}
