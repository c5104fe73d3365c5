/* The callers and callees of the functions that a pattern names.
 *
 * A row's total is the cost of the samples that have the call anywhere in their stack, counted
 * once. Its self cost is that of the samples in which the called function was running. */
#include "analysis/report.h"
#include "model/pattern.h"

enum relation { CALLER, SELF, CALLEE, RELATIONS };

struct tally {
    struct pd_total cost;
    const struct pd_weight *counted; /* the last one in `cost.total` */
};

struct census {
    const struct pd_profile *profile;
    const bool *marks;
    struct tally (*tallies)[RELATIONS]; /* by function */
    uint32_t *nearest; /* by stack: itself, or the next outer one, that has a call of interest */
};

static uint32_t function_at(const struct pd_profile *profile, uint32_t stack, uint32_t level)
{
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    return profile->locations.items[frame->first_location + level].function;
}

static void find_nearest(struct census *census)
{
    const struct pd_profile *profile = census->profile;
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack stack = profile->stacks.items[i];
        bool involved = pd_marked_levels(profile, census->marks, stack.frame) ||
                        census->marks[function_at(profile, stack.parent, 0)];
        census->nearest[i] = involved ? i : census->nearest[stack.parent];
    }
}

static void count(struct tally *tally, const struct pd_weight *weight, bool running)
{
    if (running)
        pd_cost_add(&tally->cost.self, weight->cost);
    if (tally->counted != weight)
        pd_cost_add(&tally->cost.total, weight->cost);
    tally->counted = weight;
}

/* Counts the calls of the functions in the innermost frame of `stack`. */
static void count_calls(struct census *census, const struct pd_weight *weight, uint32_t stack)
{
    const struct pd_profile *profile = census->profile;
    struct pd_stack node = profile->stacks.items[stack];
    uint32_t levels = profile->frames.items[node.frame].levels;
    for (uint32_t level = 0; level < levels; level++) {
        uint32_t callee = function_at(profile, stack, level);
        uint32_t caller = level + 1 < levels ? function_at(profile, stack, level + 1)
                                             : function_at(profile, node.parent, 0);
        bool running = stack == weight->stack && !level;
        if (census->marks[callee]) {
            count(&census->tallies[callee][SELF], weight, running);
            count(&census->tallies[caller][CALLER], weight, running);
        }
        if (census->marks[caller])
            count(&census->tallies[callee][CALLEE], weight, running);
    }
}

static perfdata_error *add_rows(struct pd_report *report, const struct census *census,
                                enum relation relation)
{
    static const char *const names[] = {"caller", "self", "callee"};
    size_t first = report->rows.count;
    for (uint32_t i = 1; i < census->profile->functions.count; i++) {
        struct pd_report_row row = pd_report_row(report, census->tallies[i][relation].cost,
                                                 (struct pd_location){.function = i});
        row.relation = pd_string(names[relation]);
        TRY(VEC_PUSH(&report->rows, row));
    }
    pd_report_rank(report, first, true);
    return NULL;
}

perfdata_error *pd_report_calls(struct pd_report *report)
{
    AUTO_FREE bool *marks = NULL;
    TRY(pd_report_marks(report, &marks));
    const struct pd_profile *profile = report->selection->profile;
    AUTO_FREE struct tally(*tallies)[RELATIONS] = calloc(profile->functions.count, sizeof *tallies);
    AUTO_FREE uint32_t *nearest = calloc(profile->stacks.count, sizeof *nearest);
    TRY_ALLOC(tallies && nearest);
    struct census census = {
        .profile = profile, .marks = marks, .tallies = tallies, .nearest = nearest};
    find_nearest(&census);
    VEC_FOREACH (weight, &report->selection->weights) {
        TRY(pd_stop_check_at(report->selection->stop, weight - report->selection->weights.items));
        for (uint32_t stack = nearest[weight->stack]; stack;
             stack = nearest[profile->stacks.items[stack].parent])
            count_calls(&census, weight, stack);
    }
    for (enum relation relation = CALLER; relation < RELATIONS; relation++)
        TRY(add_rows(report, &census, relation));
    return NULL;
}
