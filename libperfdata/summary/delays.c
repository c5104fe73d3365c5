/* The findings that are not in the samples of running threads alone: waits, idle processors and
 * memory. */
#include "analysis/locks.h"
#include "summary/state.h"

#include <math.h>

enum { MOST_HOLDERS = 3 };

/* In busy processors: at most one thread runs, and several do. */
static const double serial = 1.2, parallel = 1.6;

static perfdata_error *open_event(const struct pd_summary *summary, const char *event,
                                  struct pd_blamed *blamed)
{
    blamed->filter = summary->filter;
    blamed->filter.event = event;
    return pd_blamed_open(summary, blamed);
}

static void unplace(struct pd_summary_finding *finding)
{
    finding->function = finding->short_function = finding->file = NULL;
}

/* Takes the costs of a function out of the list, and returns them in `own`. */
static perfdata_error *split_off(const struct pd_blamed *blamed, pd_stack_costs *costs,
                                 pd_stack_costs *own)
{
    const struct pd_profile *profile = blamed->selection->profile;
    struct pd_culprit culprit;
    size_t kept = 0;
    TRY(pd_find_culprit(profile, blamed->blames, costs, &culprit));
    own->count = 0;
    VEC_FOREACH (summed, costs) {
        if (pd_function_of(profile, blamed->blames[summed->stack].owner) ==
            pd_function_of(profile, culprit.location))
            TRY(VEC_PUSH(own, *summed));
        else
            costs->items[kept++] = *summed;
    }
    costs->count = kept;
    return NULL;
}

/* Threads that no longer wait gain nothing unless there are processors for them. */
static perfdata_error *find_contention(struct pd_summary *summary)
{
    AUTO(pd_blamed_free) struct pd_blamed waits = {0};
    TRY(open_event(summary, "off-cpu", &waits));
    if (!waits.selection || !summary->cpu_ns)
        return NULL;
    AUTO(pd_locks_free) struct pd_locks locks = {.profile = waits.selection->profile};
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = waits.selection};
    AUTO_VEC pd_stack_costs costs = {0};
    AUTO_VEC pd_stack_cost_index index = {0};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (wait, &scan.samples) {
            enum pd_lock_verdict verdict = PD_NOT_FOR_LOCK;
            if (!pd_was_runnable(wait->wait.sleep))
                TRY(pd_waits_for_lock(&locks, wait->stack, wait->wait.sleep, &verdict));
            if (verdict == PD_FOR_LOCK)
                TRY(pd_add_stack_cost(&costs, &index, wait->stack, 0,
                                      (struct pd_cost){1, wait->period - wait->wait.runnable_ns}));
        }
    } while (scan.origin);
    struct pd_summary_finding finding = {PD_FOUND_CONTENTION, .whole = "elapsed time", .weight = 1,
                                         .words = {"latency"}};
    struct pd_culprit culprit;
    TRY(pd_place_at_culprit(summary, &waits, &costs, &culprit, &finding));
    double busy = (double)summary->cpu_ns, waited = (double)culprit.all.period;
    double gained = fmin(waited, fmax((double)summary->elapsed_ns * summary->processors - busy, 0));
    finding.share = gained / (busy + gained);
    const char *here = "";
    if (culprit.own.period < culprit.all.period / 4)
        unplace(&finding);
    else
        TRY_ALLOC(here = PD_SAY(summary, " %s of the waiting is here.",
                                pd_share_of((double)culprit.own.period, waited).text));
    finding.evidence =
        PD_SAY(summary, "Threads waited %llu times for locks, %s in all, and ran for %s.%s",
               (unsigned long long)culprit.all.samples, pd_duration(waited).text,
               pd_duration(busy).text, here);
    return pd_keep_finding(summary, finding);
}

static bool is_blocked(const struct pd_profile *profile, uint32_t stack)
{
    uint32_t function = pd_function_of(profile, pd_innermost_location(profile, stack));
    return !profile->functions.items[function].object &&
           pd_starts_with(profile->functions.items[function].name ?: "", "[blocked");
}

static perfdata_error *find_path_waits(struct pd_summary *summary)
{
    AUTO(pd_blamed_free) struct pd_blamed path = {0};
    AUTO_VEC pd_stack_costs costs = {0}, own = {0};
    TRY(open_event(summary, "elapsed", &path));
    if (!path.selection)
        return NULL;
    const struct pd_profile *profile = path.selection->profile;
    double whole = (double)MAX(path.selection->summary.period, 1);
    VEC_FOREACH (summed, &path.selection->stack_costs)
        if (is_blocked(profile, summed->stack))
            TRY(VEC_PUSH(&costs, *summed));
    for (size_t i = 0; costs.count && i < MOST_HOLDERS; i++) {
        struct pd_summary_finding finding = {
            PD_FOUND_WAIT, .whole = "elapsed time", .weight = 1,
            .words = {"report", "--event", "elapsed", "--bottom-up"}};
        struct pd_culprit culprit;
        TRY(split_off(&path, &costs, &own));
        TRY(pd_place_at_culprit(summary, &path, &own, &culprit, &finding));
        const char *callee = pd_shown_name(summary, profile, culprit.callee);
        TRY_ALLOC(callee);
        /* Without the wait, the run would still last as long as its busiest thread ran. */
        double most = whole - (double)summary->busiest_ns;
        finding.share = fmin((double)culprit.all.period, most) / whole;
        finding.evidence = PD_SAY(
            summary,
            "The critical path waits %s for a timer, a device or the kernel, in %llu wait%s%s.",
            pd_duration((double)culprit.all.period).text, (unsigned long long)culprit.all.samples,
            pd_plural(culprit.all.samples),
            culprit.callee ? PD_SAY(summary, ", most in " PD_NAME, callee) ?: "" : "");
        TRY(pd_keep_finding(summary, finding));
    }
    return NULL;
}

/* Without switches it shows only that no thread ran. */
static perfdata_error *find_idleness(struct pd_summary *summary)
{
    double stretch = (double)summary->elapsed_ns / PD_STRETCHES;
    double idle =
        (double)summary->elapsed_ns - (double)summary->cpu_ns / (1 - summary->tracing_share);
    if (!summary->cpu_ns || pd_filter_with(&summary->filter, PD_CHANGES_COST) || stretch < 1e6 ||
        idle < 25 * stretch || pd_ends_with(summary->main.selection->summary.event, ":u"))
        return NULL;
    return pd_keep_finding(
        summary,
        (struct pd_summary_finding){
            PD_FOUND_WAIT, idle / (double)summary->elapsed_ns, "elapsed time", 1,
            .evidence =
                PD_SAY(summary, "No thread ran for at least %s of %s.", pd_duration(idle).text,
                       pd_duration((double)summary->elapsed_ns).text),
            .advice = "It slept, or other programs had the processors. A recording by `perfdata "
                      "record --for latency` shows which.",
            .words = {"report", "--by", "time"}});
}

static const char *seconds_of(struct pd_summary *summary, uint64_t nanoseconds)
{
    return PD_SAY(summary, "%llu.%03llu", (unsigned long long)(nanoseconds / 1000000000),
                  (unsigned long long)(nanoseconds / 1000000 % 1000));
}

/* The longest stretch in which one thread ran, if much of the work was done by several at once. */
static perfdata_error *find_serial_phase(struct pd_summary *summary)
{
    double stretch = (double)summary->elapsed_ns / PD_STRETCHES, all = 0, together = 0, crowded = 0;
    size_t first = 0, length = 0;
    if (summary->cost.samples < 5UL * PD_STRETCHES || stretch < 1e6)
        return NULL;
    for (size_t i = 0, run = 0; i < PD_STRETCHES; i++) {
        double busy = summary->busy_ns[i] / stretch;
        all += busy;
        together += busy >= parallel ? busy : 0;
        crowded += busy >= parallel;
        run = busy <= serial && busy >= serial / 2 ? run + 1 : 0;
        first = run > length ? i + 1 - run : first;
        length = MAX(length, run);
    }
    if (!length || !together || together < all / 4)
        return NULL;
    AUTO(pd_blamed_free) struct pd_blamed phase = {summary->main.filter};
    phase.filter.from_ns = summary->start_ns + (uint64_t)(stretch * (double)first);
    phase.filter.to_ns = phase.filter.from_ns + (uint64_t)(stretch * (double)length);
    const char *from = seconds_of(summary, phase.filter.from_ns);
    const char *to = seconds_of(summary, phase.filter.to_ns);
    TRY_ALLOC(from && to);
    struct pd_summary_finding finding = {
        PD_FOUND_SERIAL_PHASE, (double)length / PD_STRETCHES * (1 - crowded / together),
        "elapsed time", 1, .words = {"report", "--from", from, "--to", to, "--my-code"}};
    struct pd_culprit culprit = {0};
    if (finding.share >= pd_finding_rules[finding.kind].least_share)
        TRY(pd_blamed_open(summary, &phase));
    if (!phase.selection)
        return NULL;
    TRY(pd_place_at_culprit(summary, &phase, &phase.selection->stack_costs, &culprit, &finding));
    finding.evidence =
        PD_SAY(summary,
               "From %s s to %s s one processor is busy, and elsewhere %.1f are. %s of the "
               "phase is in this function.",
               from, to, together / crowded,
               pd_share_of((double)culprit.own.period, (double)culprit.all.period).text);
    if (!finding.function || culprit.own.period < culprit.all.period / 10) {
        unplace(&finding);
        finding.evidence =
            PD_SAY(summary, "From %s s to %s s one processor is busy, and elsewhere %.1f are.",
                   from, to, together / crowded);
    }
    return pd_keep_finding(summary, finding);
}

static perfdata_error *doubt_unexplained(struct pd_summary *summary, const perfdata_selection *peak)
{
    const struct pd_profile *profile = peak->profile;
    double bytes = 0, whole = (double)peak->summary.period;
    VEC_FOREACH (summed, &peak->stack_costs) {
        uint32_t function = pd_function_of(profile, pd_innermost_location(profile, summed->stack));
        if (!strcmp(profile->functions.items[function].name ?: "", PD_UNEXPLAINED))
            bytes += (double)summed->cost.period;
    }
    if (bytes <= pd_finding_rules[PD_FOUND_MEMORY].least_share * whole)
        return NULL;
    return pd_add_doubt(summary, PD_SAY(summary,
                                        "no page fault in the recording explains %s of the peak "
                                        "of memory; record the program from its start",
                                        pd_share_of(bytes, whole).text));
}

static perfdata_error *find_memory(struct pd_summary *summary)
{
    AUTO(pd_blamed_free) struct pd_blamed peak = {0};
    AUTO_VEC pd_stack_costs costs = {0}, own = {0};
    TRY(open_event(summary, "resident", &peak));
    if (!peak.selection)
        return NULL;
    double whole = (double)(summary->peak_bytes = peak.selection->summary.period);
    TRY(VEC_APPEND(&costs, peak.selection->stack_costs.items, peak.selection->stack_costs.count));
    for (size_t i = 0; costs.count && whole > 0 && i < MOST_HOLDERS; i++) {
        struct pd_summary_finding finding = {
            PD_FOUND_MEMORY, .whole = "the peak of memory", .weight = 1,
            .words = {"report", "--event", "resident", "--bottom-up"}};
        struct pd_culprit culprit;
        TRY(split_off(&peak, &costs, &own));
        TRY(pd_place_at_culprit(summary, &peak, &own, &culprit, &finding));
        finding.share = (double)culprit.own.period / whole;
        finding.evidence = PD_SAY(summary, "It was the first to touch %s of the %s at the peak.",
                                  pd_amount("bytes", (double)culprit.own.period).text,
                                  pd_amount("bytes", whole).text);
        TRY(pd_keep_finding(summary, finding));
    }
    return doubt_unexplained(summary, peak.selection);
}

/* A server waits for its clients, so only a command has a critical path to go by. */
perfdata_error *pd_find_other_causes(struct pd_summary *summary)
{
    const perfdata_selection *selection = summary->main.selection;
    bool has_waits = pd_has_waits(&selection->choice);
    if (summary->filter.event || selection->outline->recording.description.reduced.type)
        return NULL;
    if (has_waits)
        TRY(find_contention(summary));
    if (summary->is_command)
        TRY(has_waits ? find_path_waits(summary) : find_idleness(summary));
    if (summary->is_command && summary->cpu_ns)
        TRY(find_serial_phase(summary));
    TRY(pd_find_slow_tails(summary));
    return pd_has_resident(&selection->choice) ? find_memory(summary) : NULL;
}
