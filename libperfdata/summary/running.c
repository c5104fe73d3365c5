/* The findings in the samples of running threads. */
#include "analysis/system.h"
#include "import/options.h"
#include "model/pattern.h"
#include "summary/state.h"
#include "types/optimisation.h"

enum { FEWEST_SAMPLES = 10 };

/* Of a finding's cost: from which its culprit is named as the cause, and a callee is named. */
static const double notable = 0.25;

/* Of the time in system calls: from which getting in and out of the kernel shows them to be small.
 */
static const double crossing = 0.2;

/* Of the time under a function: if no function that ran has this much, none of it is a hot spot. */
static const double widely_spread = 0.05;

static bool is_named(const struct pd_function *function)
{
    return function->short_name && *function->short_name != '[';
}

static const struct pd_profile *profile_of(const struct pd_summary *summary)
{
    return summary->main.selection->profile;
}

/* Processor time matters little to a command that mostly waits. */
static struct pd_summary_finding begin_finding(const struct pd_summary *summary,
                                               enum pd_finding_kind kind, struct pd_cost cost)
{
    double busy = (double)summary->cpu_ns / (double)MAX(summary->elapsed_ns, 1);
    bool may_wait = summary->is_command && summary->cpu_ns &&
                    !pd_filter_with(&summary->filter, PD_CHANGES_COST);
    return (struct pd_summary_finding){
        .kind = kind,
        .share = (double)cost.period / (double)MAX(summary->cost.period, 1),
        .whole =
            summary->is_running && !pd_came_folded(&summary->main.selection->outline->recording)
                ? "processor time"
                : "the cost",
        .weight = cost.samples < FEWEST_SAMPLES ? 0
                  : may_wait                    ? MIN(busy, 1)
                                                : 1};
}

/* With its lines if it has any, and else its callers and callees. */
static void offer_function(struct pd_summary_finding *finding, const char *otherwise)
{
    const char *function = finding->short_function ?: otherwise;
    finding->words[0] = "report";
    finding->words[1] = !function ? "--bottom-up" : finding->line ? "--source" : "--calls";
    finding->words[2] = function;
}

static bool is_crossing(const struct pd_profile *profile, uint32_t stack)
{
    static const char *const names[] = {"entry_*",  "*syscall*", "*sys_call*", "el0*",
                                        "*fdget*",  "__fget*",   "*_svc*",     "exit_to_user*",
                                        "*_sysret", NULL};
    uint32_t function = pd_function_of(profile, pd_innermost_location(profile, stack));
    return !pd_is_kernel_object(pd_function_object(profile, function)) ||
           pd_matches_any(names, profile->functions.items[function].short_name);
}

static perfdata_error *judge_calls(struct pd_summary *summary, const pd_stack_costs *costs,
                                   double all, struct pd_summary_finding *finding)
{
    double period = 0;
    VEC_FOREACH (summed, costs)
        period += is_crossing(profile_of(summary), summed->stack) ? (double)summed->cost.period : 0;
    if (period < crossing * all)
        return NULL;
    TRY_ALLOC(finding->advice = PD_SAY(summary,
                                       "They are many and small: %s of that goes to entering and "
                                       "leaving the kernel. Buffer or batch them.",
                                       pd_share_of(period, all).text));
    return NULL;
}

/* "812 of 990 samples; 61% of those are in malloc". NULL when memory runs out. */
static const char *count_samples(struct pd_summary *summary, const struct pd_culprit *culprit,
                                 const char **callee)
{
    static const char *const ways_into_kernel[] = {"*page_fault", "entry_*", "el0*", NULL};
    double all = (double)culprit->all.period;
    const char *unit = summary->main.selection->summary.unit;
    const char *counted =
        summary->is_running
            ? PD_SAY(summary, "%llu of %llu samples", (unsigned long long)culprit->all.samples,
                     (unsigned long long)summary->cost.samples)
            : PD_SAY(summary, "%s of %s", pd_amount(unit, all).text,
                     pd_amount(unit, (double)summary->cost.period).text);
    if (!counted || !culprit->callee || (double)culprit->callee_period < notable * all)
        return counted;
    if (!(*callee = pd_shown_name(summary, profile_of(summary), culprit->callee)))
        return NULL;
    if (pd_matches_any(ways_into_kernel, *callee))
        return counted;
    return PD_SAY(summary, "%s, and %s of those are in " PD_NAME, counted,
                  pd_share_of((double)culprit->callee_period, all).text, *callee);
}

static perfdata_error *add_kind(struct pd_summary *summary, enum pd_finding_kind kind,
                                const pd_stack_costs *costs)
{
    const struct pd_profile *profile = profile_of(summary);
    const char *callee = NULL;
    struct pd_culprit culprit;
    TRY(pd_find_culprit(profile, summary->main.blames, costs, &culprit));
    struct pd_summary_finding finding = begin_finding(summary, kind, culprit.all);
    double all = (double)culprit.all.period, own = (double)culprit.own.period;
    const char *counted = count_samples(summary, &culprit, &callee);
    TRY_ALLOC(counted);
    bool has_cause = own >= (kind == PD_FOUND_UNOPTIMISED ? 0 : notable) * all;
    bool is_spread = !has_cause && (double)culprit.owned_period >= all / 2;
    if (has_cause && profile->functions.items[pd_function_of(profile, culprit.location)].name)
        TRY(pd_place_finding(summary, profile, culprit.location, &finding));
    finding.evidence =
        finding.function && own < 0.9 * all ? PD_SAY(summary, "%s. %s come from this function.",
                                                     counted, pd_share_of(own, all).text)
        : is_spread ? PD_SAY(summary, "%s. They come from %zu functions, none with over %s.",
                             counted, culprit.owners, pd_share_of(own, all).text)
                    : PD_SAY(summary, "%s.", counted);
    if (kind == PD_FOUND_SYSTEM_CALLS)
        TRY(judge_calls(summary, costs, all, &finding));
    offer_function(&finding, callee);
    return pd_keep_finding(summary, finding);
}

static perfdata_error *find_habits(struct pd_summary *summary)
{
    struct pd_cost sums[PD_FINDING_KINDS] = {0};
    VEC_FOREACH (summed, &summary->costs)
        pd_cost_add(&sums[summary->main.blames[summed->stack].kind], summed->cost);
    for (enum pd_finding_kind kind = PD_FOUND_TRACING + 1; kind < PD_FINDING_KINDS; kind++) {
        AUTO_VEC pd_stack_costs costs = {0};
        if (!sums[kind].samples ||
            begin_finding(summary, kind, sums[kind]).share < pd_finding_rules[kind].least_share)
            continue;
        VEC_FOREACH (summed, &summary->costs)
            if (summary->main.blames[summed->stack].kind == kind)
                TRY(VEC_PUSH(&costs, *summed));
        TRY(add_kind(summary, kind, &costs));
    }
    return NULL;
}

/* The function that a stack is a hot spot of, or 0. An event that is not of running threads has no
 * other kind of finding. */
static uint32_t hot_function(const struct pd_summary *summary, uint32_t stack)
{
    const struct pd_blame *blame = &summary->main.blames[stack];
    return blame->kind && summary->is_running ? 0
                                              : pd_function_of(profile_of(summary), blame->owner);
}

static perfdata_error *find_hot_spots(struct pd_summary *summary)
{
    const struct pd_profile *profile = profile_of(summary);
    AUTO_FREE uint64_t *periods = calloc(profile->functions.count, sizeof *periods);
    TRY_ALLOC(periods);
    VEC_FOREACH (summed, &summary->costs) {
        /* With no function of the program on the stack, the one that ran stands in. */
        struct pd_blame *blame = &summary->main.blames[summed->stack];
        if (!blame->owner && !blame->kind)
            blame->owner = pd_innermost_location(profile, summed->stack);
        periods[hot_function(summary, summed->stack)] += summed->cost.period;
    }
    double least = pd_finding_rules[PD_FOUND_HOT_SPOT].least_share * (double)summary->cost.period;
    for (uint32_t function = 1; function < profile->functions.count; function++) {
        const struct pd_function *hot = &profile->functions.items[function];
        AUTO_VEC pd_stack_costs costs = {0};
        if (!periods[function] || (double)periods[function] < least || !is_named(hot) ||
            pd_interpreter_remedy(hot->short_name))
            continue;
        VEC_FOREACH (summed, &summary->costs)
            if (hot_function(summary, summed->stack) == function)
                TRY(VEC_PUSH(&costs, *summed));
        TRY(add_kind(summary, PD_FOUND_HOT_SPOT, &costs));
    }
    return NULL;
}

/* Of the objects in which enough of the samples ran. */
static perfdata_error *mark_unoptimised(struct pd_summary *summary, const uint64_t *periods,
                                        bool *frames)
{
    const struct pd_recording *recording = &summary->main.selection->snapshot->recording;
    const struct pd_profile *profile = profile_of(summary);
    struct perfdata_import_options options;
    struct pd_header no_header = {0};
    AUTO(pd_finder_free) struct pd_finder finder = {0};
    TRY(pd_settle_options(&options, summary->options.search));
    TRY(pd_finder_init(&finder, &recording->description, &no_header, &options));
    VEC_FOREACH (object, &profile->objects.list) {
        AUTO_VEC pd_compiled_places places = {0};
        struct pd_binary *binary;
        if ((*object)->kind != PD_OBJECT_USER || !(*object)->files.debug_path ||
            pd_is_system_object(*object) ||
            (double)periods[(*object)->id] <
                pd_finding_rules[PD_FOUND_UNOPTIMISED].least_share * (double)summary->cost.period)
            continue;
        for (uint32_t i = 1; i < profile->frames.count; i++)
            if (profile->frames.items[i].object == (*object)->id)
                TRY(VEC_PUSH(&places,
                             (struct pd_compiled_place){profile->frames.items[i].elf_address, i}));
        TRY(pd_finder_binary(&finder, *object, &binary));
        TRY(pd_mark_unoptimised(binary, &places));
        VEC_FOREACH (place, &places)
            frames[place->frame] = place->is_unoptimised;
    }
    return NULL;
}

/* The innermost frame, but for those of an interrupt: slower code gets more of them. */
static uint32_t interrupted_frame(const struct pd_summary *summary, uint32_t stack)
{
    const struct pd_profile *profile = profile_of(summary);
    const struct pd_stack *node = &profile->stacks.items[stack];
    while (!summary->main.blames[stack].kind && node->parent &&
           pd_is_kernel_object(pd_object_of(profile, profile->frames.items[node->frame].object)))
        node = &profile->stacks.items[node->parent];
    return node->frame;
}

static perfdata_error *find_unoptimised(struct pd_summary *summary)
{
    const struct pd_profile *profile = profile_of(summary);
    AUTO_FREE uint64_t *periods = calloc(profile->objects.list.count + 1, sizeof *periods);
    AUTO_FREE bool *frames = calloc(profile->frames.count, sizeof *frames);
    AUTO_VEC pd_stack_costs costs = {0};
    TRY_ALLOC(periods && frames);
    VEC_FOREACH (summed, &summary->costs)
        periods[profile->frames.items[profile->stacks.items[summed->stack].frame].object] +=
            summed->cost.period;
    TRY(mark_unoptimised(summary, periods, frames));
    VEC_FOREACH (summed, &summary->costs)
        if (frames[interrupted_frame(summary, summed->stack)])
            TRY(VEC_PUSH(&costs, *summed));
    return costs.count ? add_kind(summary, PD_FOUND_UNOPTIMISED, &costs) : NULL;
}

/* A function that only starts a large library, as that of a compiler, is the cause of nothing. */
static perfdata_error *pass_over_launcher(struct pd_summary *summary)
{
    const struct pd_profile *profile = profile_of(summary);
    struct pd_blame *blames = summary->main.blames;
    struct pd_culprit culprit;
    TRY(pd_find_culprit(profile, blames, &summary->costs, &culprit));
    double own = (double)culprit.own.period;
    if (!culprit.location || own < 0.9 * (double)culprit.owned_period)
        return NULL;
    uint32_t launcher = pd_function_of(profile, culprit.location);
    AUTO_FREE uint64_t *periods = calloc(profile->functions.count, sizeof *periods);
    uint64_t named = 0, most = 0;
    TRY_ALLOC(periods);
    VEC_FOREACH (summed, &summary->costs) {
        const struct pd_blame *blame = &blames[summed->stack];
        uint32_t running = pd_function_of(profile, pd_innermost_location(profile, summed->stack));
        if (pd_function_of(profile, blame->owner) != launcher || blame->kind ||
            blame->is_of_script || !is_named(&profile->functions.items[running]))
            continue;
        named += summed->cost.period;
        periods[running] += summed->cost.period;
        most = MAX(most, periods[running]);
    }
    if ((double)named < notable * own || (double)most >= widely_spread * (double)named)
        return NULL;
    VEC_FOREACH (summed, &summary->costs)
        if (pd_function_of(profile, blames[summed->stack].owner) == launcher)
            blames[summed->stack].owner = 0;
    return NULL;
}

/* The waits and the memory of other events are told of as such. */
perfdata_error *pd_find_running(struct pd_summary *summary)
{
    if (summary->is_running) {
        TRY(pass_over_launcher(summary));
        TRY(find_unoptimised(summary));
        TRY(find_habits(summary));
    } else if (summary->main.selection->summary.better_event) {
        return NULL;
    }
    return find_hot_spots(summary);
}
