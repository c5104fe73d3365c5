#include "analysis/events.h"

#include "model/event_names.h"
#include "model/pattern.h"

/* Whether `name` is `wanted` followed by nothing but modifiers or terms. */
static bool extends(const char *name, const char *wanted)
{
    if (!pd_starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return *rest == '/' || *rest == ',' || pd_is_event_modifiers(rest);
}

enum fit { FIT_NONE, FIT_PREFIX, FIT_CANONICAL, FIT_FAMILY, FIT_NAME };

static enum fit fit_of(const struct pd_selected_event *event, const struct pd_event_choice *choice)
{
    const char *wanted = choice->wanted;
    if (!wanted || !strcmp(event->family, wanted))
        return FIT_FAMILY;
    if (!strcmp(event->name, wanted))
        return FIT_NAME;
    if (pd_cores_differ(event->name, wanted))
        return FIT_NONE;
    if (!strcmp(event->canonical, choice->canonical))
        return FIT_CANONICAL;
    bool is_bare = !strpbrk(wanted, ":/");
    const char *system_end = strchr(event->family, ':'); /* of a tracepoint */
    return extends(event->family, wanted) ||
                   (system_end && strchr(wanted, '_') && !strcmp(system_end + 1, wanted)) ||
                   (is_bare && extends(event->canonical, choice->canonical))
               ? FIT_PREFIX
               : FIT_NONE;
}

static int merit(const struct pd_selected_event *event, const struct pd_event_choice *choice)
{
    return 4 * (int)fit_of(event, choice) + (event->cost.samples ? 2 : 0) + !event->derived;
}

NEVER_NULL static perfdata_error *refuse_event(struct pd_event_choice *choice, const char *problem)
{
    const char *names = "";
    VEC_FOREACH (event, &choice->events)
        if (strlen(names) < 1000)
            TRY_ALLOC(names = pd_arena_printf(&choice->arena, "%s%s%s", names, *names ? ", " : "",
                                              event->name));
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s '%s'; the recording has %s", problem,
                    choice->wanted, names);
}

static struct pd_selected_event *best_event(const struct pd_event_choice *choice)
{
    struct pd_selected_event *best = choice->events.items;
    for (size_t i = 1; i < choice->events.count; i++)
        if (merit(&choice->events.items[i], choice) > merit(best, choice))
            best = &choice->events.items[i];
    return best;
}

static perfdata_error *check_fit(struct pd_event_choice *choice,
                                 const struct pd_selected_event *best)
{
    if (fit_of(best, choice) == FIT_NONE)
        return refuse_event(choice, "there is no event");
    VEC_FOREACH (event, &choice->events)
        if (fit_of(best, choice) < FIT_FAMILY && merit(event, choice) == merit(best, choice) &&
            strcmp(event->family, best->family) != 0)
            return refuse_event(choice, "more than one event fits");
    return NULL;
}

/* Other kinds of core counted the rest of the same work. An event that was given twice did not. */
static bool completes(const struct pd_event_choice *choice, const struct pd_selected_event *event,
                      const struct pd_selected_event *best)
{
    if (fit_of(best, choice) == FIT_NAME || pd_cores_differ(event->name, choice->wanted ?: "") ||
        event->family == event->name || best->family == best->name ||
        strcmp(event->family, best->family) != 0)
        return false;
    VEC_FOREACH (other, &choice->events)
        if (other->chosen && other->name == event->name)
            return false;
    return true;
}

/* A clock is best, and else an event that was sampled so many times a second. */
static int merit_for_running(const struct pd_selected_event *event)
{
    if (event->derived || !event->cost.samples || pd_starts_with(event->name, "offcpu-time"))
        return 0;
    return !strcmp(event->unit, "nanoseconds") ? 2 : event->frequency > 0;
}

static const struct pd_selected_event *find_event(const struct pd_event_choice *choice,
                                                  const char *prefix)
{
    VEC_FOREACH (event, &choice->events)
        if (pd_starts_with(event->name, prefix))
            return event;
    return NULL;
}

static const char *caveat_of(const struct pd_event_choice *choice)
{
    if (!choice->is_elapsed)
        return "wall adds up the time of all threads; --event elapsed adds up to the time on the "
               "clock";
    if (!choice->derived)
        return "without context switches, each instant is shared among the threads that ran in it. "
               "For the critical path, " PD_HOW_TO_RECORD_WAITS;
    if (find_event(choice, "sched:sched_wak"))
        return NULL;
    return "without wake-ups, only an exit leads the path to another thread, and any other wait is "
           "charged itself; as root, " PD_HOW_TO_RECORD_WAITS;
}

static perfdata_error *choose_wall(struct pd_event_choice *choice, struct perfdata_summary *summary)
{
    struct pd_selected_event *running = choice->events.items;
    VEC_FOREACH (event, &choice->events) {
        choice->derived |= event->chosen = event->derived;
        running = merit_for_running(event) > merit_for_running(running) ? event : running;
    }
    /* A short run may never have left the processor. */
    const struct pd_selected_event *switches = find_event(choice, "sched:sched_switch");
    choice->derived |= switches && !switches->cost.samples && merit_for_running(running);
    if (!choice->derived && !choice->is_elapsed)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "wall time needs context switches; " PD_HOW_TO_RECORD_WAITS);
    if (!choice->derived && !merit_for_running(running))
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "elapsed time needs context switches, or samples of a clock; " PD_HOW_TO_RECORD_WAITS);
    summary->caveat = caveat_of(choice);
    choice->derived = true;
    running->chosen |= merit_for_running(running) > 0;
    choice->counts_running = merit_for_running(running) == 1;
    if (merit_for_running(running))
        choice->running_ns =
            MAX(choice->counts_running ? 1000000000 / running->frequency
                                       : running->cost.period / running->cost.samples,
                1);
    VEC_FOREACH (event, &choice->events) {
        event->chosen = event->chosen || (choice->running_ns && completes(choice, event, running));
        if (event->chosen && !event->derived && choice->counts_running)
            event->cost.period = event->cost.samples * choice->running_ns;
    }
    VEC_FOREACH (event, &choice->events) {
        event->family = event->chosen ? choice->wanted : event->family;
        event->unit = event->chosen ? "nanoseconds" : event->unit;
    }
    return NULL;
}

bool pd_has_waits(const struct pd_event_choice *choice)
{
    return find_event(choice, "off-cpu");
}

static bool is_fault(const struct pd_selected_event *event)
{
    return event->cost.samples && (pd_starts_with(event->canonical, "page-faults") ||
                                   pd_starts_with(event->canonical, "minor-faults") ||
                                   pd_starts_with(event->canonical, "major-faults"));
}

bool pd_has_resident(const struct pd_event_choice *choice)
{
    VEC_FOREACH (event, &choice->events)
        if (is_fault(event))
            return find_event(choice, "syscalls:sys_enter_munmap");
    return false;
}

const char *pd_running_event(const struct pd_event_choice *choice)
{
    const struct pd_selected_event *best = choice->events.items;
    VEC_FOREACH (event, &choice->events)
        best = merit_for_running(event) > merit_for_running(best) ? event : best;
    return merit_for_running(best) ? best->family : NULL;
}

const char *pd_better_event(const struct pd_event_choice *choice)
{
    static const char *const of_waits[] = {"sched:*", "context-switches*", NULL};
    static const char *const of_memory[] = {"*-faults*", "kmem:rss_stat*", "syscalls:*", NULL};
    const struct pd_selected_event *chosen = choice->events.items;
    while (!chosen->chosen)
        chosen++;
    if (pd_has_resident(choice) && pd_matches_any(of_memory, chosen->canonical))
        return "resident";
    if (pd_has_waits(choice) && pd_matches_any(of_waits, chosen->canonical))
        return pd_running_event(choice) ?: "off-cpu";
    return NULL;
}

static perfdata_error *choose_resident(struct pd_event_choice *choice,
                                       struct perfdata_summary *summary)
{
    bool has_faults = false;
    VEC_FOREACH (event, &choice->events) {
        has_faults |= event->chosen = is_fault(event);
        event->family = event->chosen ? choice->wanted : event->family;
        event->unit = event->chosen ? "bytes" : event->unit;
    }
    if (!has_faults || (!pd_has_resident(choice) && !choice->needs_no_frees))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "resident memory needs %s; " PD_HOW_TO_RECORD_MEMORY,
                        has_faults ? "the system calls that free memory" : "page faults");
    summary->caveat = "these are whole pages, charged to the code that first touched them; what an "
                      "allocator frees and reuses inside its pages is not seen";
    return NULL;
}

static perfdata_error *spell_wanted(struct pd_event_choice *choice)
{
    if (!choice->wanted)
        return NULL;
    TRY_ALLOC(choice->canonical = pd_event_canonical_name(&choice->arena, choice->wanted));
    if (fit_of(best_event(choice), choice) == FIT_NONE)
        TRY_ALLOC(choice->canonical = pd_event_other_clock(&choice->arena, choice->canonical));
    return NULL;
}

static perfdata_error *choose_event(struct pd_event_choice *choice,
                                    struct perfdata_summary *summary)
{
    struct pd_selected_event *best = best_event(choice);
    bool is_missing = fit_of(best, choice) == FIT_NONE;
    choice->is_elapsed = is_missing && pd_same_text(choice->wanted, "elapsed");
    choice->is_wall = choice->is_elapsed || (is_missing && pd_same_text(choice->wanted, "wall"));
    choice->at_end = is_missing && pd_same_text(choice->wanted, "resident-at-end");
    choice->is_resident =
        choice->at_end || (is_missing && pd_same_text(choice->wanted, "resident"));
    if (choice->is_wall || choice->is_resident) {
        TRY((choice->is_wall ? choose_wall : choose_resident)(choice, summary));
        best = best_event(choice);
    }
    TRY(check_fit(choice, best));
    best->chosen = true;
    VEC_FOREACH (event, &choice->events) {
        event->chosen = event->chosen || completes(choice, event, best);
        if (event->chosen) {
            summary->event_samples += event->cost.samples;
            summary->event_period += event->cost.period;
            TRY(VEC_PUSH(&choice->parts, event->name));
        } else if (event->cost.samples) {
            TRY(VEC_PUSH(&choice->others, event->name));
        }
    }
    choice->derived |= best->derived;
    summary->event = choice->parts.count > 1 || choice->is_wall || choice->is_resident
                         ? best->family
                         : best->name;
    summary->unit = best->unit;
    TRY(VEC_PUSH(&choice->parts, NULL));
    TRY(VEC_PUSH(&choice->others, NULL));
    summary->parts = choice->parts.items;
    summary->other_events = choice->others.items;
    return NULL;
}

perfdata_error *pd_choose_events(struct pd_event_choice *choice,
                                 const struct pd_recording *recording,
                                 struct perfdata_summary *summary)
{
    VEC_FOREACH (event, &recording->events) {
        struct pd_selected_event selected = {.name = event->name,
                                             .unit = pd_event_unit(event),
                                             .cost = event->cost,
                                             .frequency = pd_integer_of(event->frequency),
                                             .derived = event->derived};
        TRY_ALLOC(selected.family = pd_event_family(&choice->arena, event->name));
        TRY_ALLOC(selected.canonical = pd_event_canonical_name(&choice->arena, event->name));
        TRY(VEC_PUSH(&choice->events, selected));
    }
    if (!choice->events.count)
        return pd_error(PERFDATA_ERROR_FORMAT, "recording %lld has no events; import it again",
                        (long long)recording->id);
    TRY(spell_wanted(choice));
    return choose_event(choice, summary);
}

perfdata_error *pd_choose_clock(struct pd_event_choice *choice,
                                const struct pd_recording *recording)
{
    choice->wanted = "elapsed";
    perfdata_error *error = pd_choose_events(choice, recording, &(struct perfdata_summary){0});
    if (error && perfdata_error_kind(error) == PERFDATA_ERROR_ARGUMENT)
        perfdata_error_free(TAKE(error));
    return error;
}

void pd_event_choice_free(struct pd_event_choice *choice)
{
    VEC_FREE(&choice->events);
    VEC_FREE(&choice->parts);
    VEC_FREE(&choice->others);
    pd_arena_free(&choice->arena);
}
