/* The run as a whole: how long and how busy it was, who did the work, and how far to trust it. */
#include "analysis/measures.h"
#include "store/read/rows.h"
#include "summary/state.h"

enum { ENOUGH_SAMPLES = 100, MOST_HEALTH_DOUBTS = 2 };

static const double worth_a_doubt = 0.02, most = 0.5;

/* A thread, a process, or all processes of one name. */
enum { THREAD, PROCESS, NAME, GROUPINGS };

static bool is_idle(const struct pd_task *task)
{
    return !task->pid && !task->tid;
}

static double nanoseconds_of(const struct pd_summary *summary, struct pd_cost cost)
{
    return summary->sample_ns * (double)(summary->counts_samples ? cost.samples : cost.period);
}

static perfdata_error *choose_event(struct pd_summary *summary)
{
    struct pd_blamed *main = &summary->main;
    main->filter = summary->filter;
    TRY(perfdata_select(summary->db, &main->filter, &main->selection));
    const char *running = pd_running_event(&main->selection->choice);
    if (!main->filter.event && running && !pd_same_text(running, main->selection->summary.event)) {
        TRY(pd_copy_text(&summary->arena, running, &main->filter.event));
        pd_blamed_free(main);
        TRY(perfdata_select(summary->db, &main->filter, &main->selection));
    }
    const struct pd_event_choice *choice = &main->selection->choice;
    VEC_FOREACH (event, &choice->events) {
        if (!event->chosen || choice->derived || choice->is_resident)
            continue;
        summary->counts_samples = strcmp(event->unit, "nanoseconds") != 0;
        summary->sample_ns = !summary->counts_samples ? 1
                             : event->frequency && pd_starts_with(event->canonical, "cycles")
                                 ? 1e9 / (double)event->frequency
                                 : 0;
        summary->is_running = summary->sample_ns > 0 ||
                              pd_starts_with(event->canonical, "cycles") ||
                              pd_came_folded(&main->selection->outline->recording);
    }
    TRY(pd_selection_load(main->selection));
    return NULL;
}

/* Of the times that the filter keeps. */
static perfdata_error *read_times(struct pd_summary *summary)
{
    perfdata_selection *selection = summary->main.selection;
    const struct pd_description *description = &selection->outline->recording.description;
    struct pd_sample_origin origin = pd_selection_origin(selection);
    struct pd_run_measures measures;
    uint64_t end = pd_elapsed(&origin, pd_integer_of(description->last_time_ns));
    VEC_FOREACH (life, &selection->snapshot->lives) {
        if (!life->is_workload || !life->start || !life->end)
            continue;
        summary->is_command = true;
        summary->title = selection->snapshot->tasks.items[life->task].command;
        end = MAX(end, pd_elapsed(&origin, (int64_t)life->end));
    }
    summary->title = summary->title ?: selection->summary.label ?: pd_string_of(description->path);
    end = summary->filter.to_ns ? MIN(end, summary->filter.to_ns) : end;
    summary->start_ns = MIN(summary->filter.from_ns, end);
    summary->elapsed_ns = end - summary->start_ns;
    summary->processors = MIN((uint64_t)pd_integer_of(description->cpus_online), 1U << 20);
    TRY(pd_find_measures(selection, &measures));
    summary->peak_bytes = measures.totals[PERFDATA_MEASURE_MEMORY];
    return NULL;
}

/* `tasks` gets the cost of each. */
static perfdata_error *read_samples(struct pd_summary *summary, struct pd_cost *tasks)
{
    perfdata_selection *selection = summary->main.selection;
    const struct pd_profile *profile = selection->profile;
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    AUTO_VEC pd_stack_cost_index index = {0};
    uint64_t in_kernel = 0, tracing = 0;
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples) {
            const struct pd_task *task = &selection->snapshot->tasks.items[sample->task];
            enum pd_finding_kind kind = summary->main.blames[sample->stack].kind;
            struct pd_cost cost = pd_sample_cost(sample);
            if (summary->is_running && is_idle(task))
                continue;
            if (summary->is_running && kind == PD_FOUND_TRACING) {
                tracing += cost.period;
                continue;
            }
            TRY(pd_add_stack_cost(&summary->costs, &index, sample->stack, 0, cost));
            pd_cost_add(&summary->cost, cost);
            pd_cost_add(&tasks[sample->task], cost);
            uint32_t running = pd_innermost_location(profile, sample->stack);
            if (pd_is_kernel_object(pd_function_object(profile, pd_function_of(profile, running))))
                in_kernel += cost.period;
            double place = (double)(pd_elapsed(scan.origin, sample->time_ns) - summary->start_ns) /
                           (double)MAX(summary->elapsed_ns, 1);
            if (kind != PD_FOUND_COLLECTION && kind != PD_FOUND_COMPILATION)
                summary->busy_ns[(size_t)MIN(place * PD_STRETCHES, PD_STRETCHES - 1)] +=
                    nanoseconds_of(summary, cost);
        }
    } while (scan.origin);
    double all = (double)summary->cost.period;
    summary->kernel_share = (double)in_kernel / MAX(all, 1);
    summary->tracing_share = (double)tracing / MAX(all + (double)tracing, 1);
    summary->cpu_ns = (uint64_t)MIN(nanoseconds_of(summary, summary->cost), 0x1p62);
    return NULL;
}

static uint64_t group_of(const struct pd_task *task, int grouping)
{
    return grouping == THREAD    ? (uint64_t)task->thread
           : grouping == PROCESS ? (uint64_t)task->process
                                 : (uintptr_t)task->process_comm; /* interned */
}

/* The smallest group that has most of the cost; or else the costliest name. */
static perfdata_error *find_dominant(struct pd_summary *summary, const struct pd_cost *costs)
{
    const struct pd_snapshot *snapshot = summary->main.selection->snapshot;
    const struct pd_task *tasks = snapshot->tasks.items, *best = NULL;
    uint64_t period = 0;
    int grouping = THREAD;
    for (; grouping < GROUPINGS && (double)period < most * (double)summary->cost.period;
         grouping++) {
        AUTO(pd_map_free) struct pd_map sums = {0};
        for (size_t i = 1; i < snapshot->tasks.count; i++) {
            uint64_t key = group_of(&tasks[i], grouping);
            uint64_t sum = pd_map_get(&sums, key) + costs[i].period;
            TRY(sum ? pd_map_set(&sums, key, sum) : NULL);
            best = sum > period ? &tasks[i] : best;
            period = MAX(period, sum);
        }
        if (grouping == THREAD && period)
            summary->busiest_ns =
                (uint64_t)((double)summary->cpu_ns * (double)period / (double)summary->cost.period);
    }
    if (!best || best->pid == PD_UNKNOWN)
        return NULL;
    AUTO(pd_map_free) struct pd_map members = {0};
    grouping--;
    for (size_t i = 1; grouping != THREAD && i < snapshot->tasks.count; i++)
        if (costs[i].period && group_of(&tasks[i], grouping) == group_of(best, grouping))
            TRY(pd_map_set(&members, group_of(&tasks[i], grouping - 1), true));
    struct pd_figure share = pd_share_of((double)period, (double)summary->cost.period);
    const char *name = (grouping == THREAD ? best->comm : best->process_comm) ?: "[unknown]";
    TRY_ALLOC(summary->dominant =
                  grouping == THREAD ? PD_SAY(summary, "%s in the thread " PD_NAME " (%lld)",
                                              share.text, name, (long long)best->tid)
                  : grouping == PROCESS
                      ? PD_SAY(summary, "%s in %zu threads of the process " PD_NAME " (%lld)",
                               share.text, members.count, name, (long long)best->pid)
                      : PD_SAY(summary, "%s in %zu process%s named " PD_NAME, share.text,
                               members.count, members.count == 1 ? "" : "es", name));
    return NULL;
}

/* Each remedy is told once, with the worst of what it is for. */
static perfdata_error *read_health(struct pd_summary *summary)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    const char *query = PD_SAY(
        summary,
        "SELECT detail, remedy, max(impact) FROM health WHERE recording_id = %lld GROUP BY remedy "
        "HAVING sum(impact) >= %d / 100.0 ORDER BY sum(impact) DESC LIMIT %d",
        (long long)summary->main.selection->summary.recording_id, (int)(100 * worth_a_doubt),
        MOST_HEALTH_DOUBTS);
    TRY_ALLOC(query);
    TRY(perfdata_db_query(summary->db, query, NULL, &rows));
    for (int found;;) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found)
            return NULL;
        TRY(pd_add_doubt(summary, PD_SAY(summary, "%s; %s", perfdata_rows_text(rows, 0) ?: "",
                                         perfdata_rows_text(rows, 1) ?: "see `perfdata info`")));
    }
}

static perfdata_error *doubt_interpreter(struct pd_summary *summary)
{
    const struct pd_profile *profile = summary->main.selection->profile;
    const char *remedy = NULL;
    uint64_t period = 0;
    VEC_FOREACH (summed, &summary->costs)
        period += summary->main.blames[summed->stack].interpreted ? summed->cost.period : 0;
    if ((double)period < most * (double)summary->cost.period || !period)
        return NULL;
    for (size_t i = 1; !remedy && i < profile->functions.count; i++)
        remedy = pd_interpreter_remedy(profile->functions.items[i].short_name);
    return pd_add_doubt(
        summary, PD_SAY(summary,
                        "%s is in an interpreter, whose stacks do not name the script's "
                        "functions; %s",
                        pd_share_of((double)period, (double)summary->cost.period).text, remedy));
}

static perfdata_error *find_doubts(struct pd_summary *summary)
{
    const char *event = summary->main.selection->summary.event;
    if (summary->cost.samples < ENOUGH_SAMPLES && summary->is_running)
        TRY(pd_add_doubt(summary, PD_SAY(summary,
                                         "%llu samples are too few to go by; record for longer, or "
                                         "with a higher -F",
                                         (unsigned long long)summary->cost.samples)));
    if (!summary->is_running && !pd_running_event(&summary->main.selection->choice))
        TRY(pd_add_doubt(summary,
                         "running threads were not sampled; record with -e cpu-clock too"));
    TRY(read_health(summary));
    if (summary->tracing_share >= worth_a_doubt)
        TRY(pd_add_doubt(summary,
                         PD_SAY(summary,
                                "perf's own tracing took %s of the processor time, which is left "
                                "out here; record fewer events for true times",
                                pd_share_of(summary->tracing_share, 1).text)));
    if (summary->is_running && pd_ends_with(event, ":u"))
        TRY(pd_add_doubt(summary, "time in the kernel was not sampled; record as root, or with "
                                  "kernel.perf_event_paranoid=1"));
    return summary->is_running ? doubt_interpreter(summary) : NULL;
}

perfdata_error *pd_read_shape(struct pd_summary *summary)
{
    TRY(choose_event(summary));
    const perfdata_selection *selection = summary->main.selection;
    AUTO_FREE struct pd_cost *tasks = calloc(selection->snapshot->tasks.count, sizeof *tasks);
    TRY_ALLOC(tasks);
    TRY(read_times(summary));
    TRY(pd_blame_stacks(selection->profile, &summary->main.blames));
    TRY(read_samples(summary, tasks));
    TRY(find_dominant(summary, tasks));
    return find_doubts(summary);
}
