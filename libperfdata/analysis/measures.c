#include "analysis/measures.h"

static perfdata_error *take_usage(void *context, const struct pd_value *values)
{
    struct pd_run_measures *measures = context;
    const struct pd_usage_row *row = (const struct pd_usage_row *)values;
    measures->totals[PERFDATA_MEASURE_ELAPSED] = MAX(pd_integer_of(row->elapsed_ns), 0);
    measures->totals[PERFDATA_MEASURE_MEMORY] = MAX(pd_integer_of(row->peak_memory_bytes), 0);
    return NULL;
}

static perfdata_error *take_inference(void *context, const struct pd_value *values)
{
    struct pd_run_measures *measures = context;
    const struct pd_inference_row *row = (const struct pd_inference_row *)values;
    measures->infers = !pd_integer_of(row->partial);
    measures->has_inferred = pd_integer_of(row->restored) || pd_integer_of(row->joined);
    return NULL;
}

/* Otherwise a recording lasts for as long as perf was told to. */
static perfdata_error *has_whole_command(perfdata_selection *selection, bool *found)
{
    TRY(pd_selection_load(selection));
    VEC_FOREACH (life, &selection->snapshot->lives)
        *found |= life->is_workload && life->start && life->end;
    return NULL;
}

perfdata_error *pd_find_measures(perfdata_selection *selection, struct pd_run_measures *measures)
{
    const struct pd_description *description = &selection->outline->recording.description;
    const struct pd_event_choice *events = &selection->choice;
    bool *has_functions = measures->has_functions, *is_usual = measures->is_usual;
    *measures = (struct pd_run_measures){.totals[PERFDATA_MEASURE_CPU] =
                                             MAX(pd_integer_of(description->cpu_time_ns), 0),
                                         .sees_frees = pd_has_resident(events)};
    TRY(pd_visit_rows(selection->db, selection->summary.recording_id, PD_ROW_USAGE, take_usage,
                      measures));
    TRY(pd_visit_rows(selection->db, selection->summary.recording_id, PD_ROW_INFERENCE,
                      take_inference, measures));
    has_functions[PERFDATA_MEASURE_CPU] = is_usual[PERFDATA_MEASURE_CPU] = true;
    for (size_t i = 0; !description->reduced.type && i < events->events.count; i++) {
        const struct pd_selected_event *event = &events->events.items[i];
        has_functions[PERFDATA_MEASURE_ELAPSED] |=
            event->cost.samples && (event->derived || event->frequency || pd_is_clock(event->name));
        measures->sees_waiters |= pd_starts_with(event->name, "sched:sched_switch") ||
                                  !strcmp(event->canonical, "context-switches");
    }
    TRY(pd_has_rows(selection->db, selection->summary.recording_id, PD_ROW_RESIDENT,
                    &has_functions[PERFDATA_MEASURE_MEMORY]));
    is_usual[PERFDATA_MEASURE_ELAPSED] = measures->totals[PERFDATA_MEASURE_ELAPSED];
    is_usual[PERFDATA_MEASURE_MEMORY] =
        measures->totals[PERFDATA_MEASURE_MEMORY] ||
        (has_functions[PERFDATA_MEASURE_MEMORY] && measures->sees_frees);
    return !is_usual[PERFDATA_MEASURE_ELAPSED] && has_functions[PERFDATA_MEASURE_ELAPSED] &&
                   pd_has_waits(events)
               ? has_whole_command(selection, &is_usual[PERFDATA_MEASURE_ELAPSED])
               : NULL;
}

bool pd_only_serves(const struct pd_run_measures *run, const char *event)
{
    static const char *const for_waits[] = {"sched:sched_switch*", "sched:sched_wak*",
                                            "sched:sched_process_exec*", "probe:_loader*", NULL};
    static const char *const for_memory[] = {"kmem:rss_stat*",
                                             "syscalls:sys_*_mmap*",
                                             "syscalls:sys_*_munmap*",
                                             "syscalls:sys_*_mremap*",
                                             "syscalls:sys_*_madvise*",
                                             "syscalls:sys_*_brk*",
                                             "sched:sched_process_exec*",
                                             "probe:_loader*",
                                             NULL};
    static const char *const of_compare[] = {"minor-faults*", "context-switches*", NULL};
    return (run->is_usual[PERFDATA_MEASURE_ELAPSED] && pd_matches_any(for_waits, event)) ||
           (run->is_usual[PERFDATA_MEASURE_MEMORY] && pd_matches_any(for_memory, event)) ||
           (run->totals[PERFDATA_MEASURE_ELAPSED] && pd_matches_any(of_compare, event));
}

const char *pd_filter_needs_sampled(const struct perfdata_filter *filter)
{
    return filter->by        ? "--by"
           : filter->weight  ? "--weight"
           : filter->matches ? "--match"
           : filter->where   ? "--where"
                             : NULL;
}
