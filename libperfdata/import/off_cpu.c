#include "import/off_cpu.h"

#include "format/tracing.h"

enum { STATE_ASLEEP = 0xff }; /* the bits of prev_state that are not "preempted" */

/* It is numbered as it starts, so that ids are in time order though rows are written as they end.
 */
struct interval {
    uint64_t number, end;
    struct pd_row row; /* without a stack, it gets a label */
    bool preempted;
    bool switched_out; /* a switch record has confirmed the sample */
    bool awaits_stack;
};

static struct interval *take(struct pd_map *map, uint64_t key)
{
    struct interval *interval = pd_map_get_pointer(map, key);
    pd_map_remove(map, key);
    return interval;
}

static uint64_t key_of(uint32_t tid, uint64_t start)
{
    return pd_hash_pair(tid, start);
}

static perfdata_error *fall_asleep(struct pd_importer *importer, uint32_t tid,
                                   struct interval state)
{
    state.number = ++importer->intervals_started;
    struct interval *earlier = pd_map_get_pointer(&importer->sleepers, tid);
    if (earlier) {
        importer->tally.unfinished_intervals++;
        *earlier = state;
        return NULL;
    }
    AUTO_FREE struct interval *interval = malloc(sizeof *interval);
    TRY_ALLOC(interval);
    *interval = state;
    TRY(pd_map_add_pointer(&importer->sleepers, tid, interval));
    interval = NULL;
    return NULL;
}

static perfdata_error *write_interval(struct pd_importer *importer, const struct interval *interval)
{
    struct pd_row row = interval->row;
    if (!importer->off_cpu_event) {
        TRY(VEC_PUSH(&importer->events, (struct pd_event){.unwind = PERFDATA_UNWIND_SKIP}));
        importer->off_cpu_event = importer->events.count;
    }
    if (row.event)
        importer->events.items[importer->off_cpu_event - 1].unwind =
            importer->events.items[row.event - 1].unwind;
    importer->tally.intervals++;
    importer->tally.stackless_intervals += !row.stack;
    if (!row.stack)
        TRY(pd_builder_label(&importer->builder,
                             interval->preempted ? PD_LABEL_PREEMPTED : PD_LABEL_BLOCKED,
                             &row.stack));
    row.event = importer->off_cpu_event;
    row.period = interval->end - row.time;
    TRY(pd_count_row(importer, &row));
    return PD_INSERT(importer->writer, PD_INTERVALS,
                     pd_id(importer, PD_INTERVALS, interval->number), PD_ROW_CELLS(importer, &row),
                     INT(interval->preempted));
}

static perfdata_error *wake(struct pd_importer *importer, uint32_t tid, uint64_t time)
{
    AUTO_FREE struct interval *interval = take(&importer->sleepers, tid);
    if (!interval || time <= interval->row.time)
        return NULL;
    interval->end = time;
    if (!interval->awaits_stack)
        return write_interval(importer, interval);
    TRY(pd_map_add_pointer(&importer->stackless, key_of(tid, interval->row.time), interval));
    interval = NULL;
    return NULL;
}

perfdata_error *pd_off_cpu_sample(struct pd_importer *importer, const struct pd_sample *sample)
{
    uint32_t number;
    TRY(pd_import_event(importer, sample->attr, &number));
    const struct pd_tracepoint *tracepoint = importer->events.items[number - 1].tracepoint;
    int32_t tid = sample->origin.tid;
    if (importer->events.items[number - 1].role != PD_ROLE_SWITCH) {
        /* It runs, so its return went unrecorded. */
        if (!importer->records_switches && pd_map_get(&importer->sleepers, (uint32_t)tid)) {
            importer->tally.unfinished_intervals++;
            free(take(&importer->sleepers, (uint32_t)tid));
        }
        return NULL;
    }
    int64_t previous, next, state = STATE_ASLEEP;
    pd_tracepoint_integer(tracepoint, sample->raw, "prev_state", &state);
    /* The tracepoint's ids are those of the root pid namespace, which perf's may not be. */
    if (pd_tracepoint_integer(tracepoint, sample->raw, "prev_pid", &previous) &&
        (previous == tid || tid == -1) &&
        pd_tracepoint_integer(tracepoint, sample->raw, "next_pid", &next))
        TRY(wake(importer, next, sample->time));
    struct pd_thread *thread;
    TRY(pd_machine_thread(&importer->machine, sample->origin.pid, tid, &thread));
    if (tid <= 0 || thread->dead || !sample->time || sample->time >= PD_FAKE_TIMES ||
        (!tracepoint && !importer->records_switches))
        return NULL;
    return fall_asleep(importer, tid,
                       (struct interval){.row.time = sample->time,
                                         .preempted = !(state & STATE_ASLEEP),
                                         .awaits_stack = true});
}

perfdata_error *pd_off_cpu_stack(struct pd_importer *importer, const struct pd_sample *sample,
                                 const struct pd_row *row)
{
    uint32_t tid = sample->origin.tid;
    struct interval *open = pd_map_get_pointer(&importer->sleepers, tid);
    if (open && open->awaits_stack && open->row.time == row->time) {
        open->row = *row;
        open->awaits_stack = false;
        return NULL;
    }
    AUTO_FREE struct interval *ended = take(&importer->stackless, key_of(tid, row->time));
    if (!ended)
        return NULL;
    ended->row = *row;
    return write_interval(importer, ended);
}

perfdata_error *pd_off_cpu_switch(struct pd_importer *importer, const struct pd_record *record)
{
    struct pd_origin origin = pd_record_origin(&importer->reader->header, record);
    if (origin.tid <= 0 || !record->time)
        return NULL;
    if (!(record->misc & MISC_SWITCH_OUT))
        return wake(importer, origin.tid, record->time);
    bool preempted = record->misc & MISC_SWITCH_PREEMPTED;
    struct interval *sampled = pd_map_get_pointer(&importer->sleepers, origin.tid);
    if (sampled && !sampled->switched_out) {
        sampled->switched_out = true;
        sampled->preempted |= preempted;
        return NULL;
    }
    struct pd_thread *thread;
    TRY(pd_machine_thread(&importer->machine, origin.pid, origin.tid, &thread));
    if (thread->dead)
        return NULL;
    struct pd_row row = {.time = record->time, .cpu = origin.cpu, .end = PD_END_NO_USER_STACK};
    TRY(pd_import_task(importer, thread, true, 0, &row.task));
    return fall_asleep(importer, origin.tid,
                       (struct interval){.row = row, .preempted = preempted, .switched_out = true});
}

/* With switch records, a thread that has not returned was off the CPU to the recording's end. */
perfdata_error *pd_off_cpu_finish(struct pd_importer *importer)
{
    if (!importer->records_switches)
        return NULL;
    AUTO_VEC VEC(struct pd_map_slot) in_order = {0};
    MAP_FOREACH (slot, &importer->sleepers)
        TRY(VEC_PUSH(
            &in_order,
            (struct pd_map_slot){((const struct interval *)slot->pointer)->number, {slot->key}}));
    TRY(VEC_SORT(&in_order));
    VEC_FOREACH (sleeper, &in_order)
        TRY(wake(importer, sleeper->value, importer->machine.now));
    return NULL;
}

void pd_off_cpu_free(struct pd_importer *importer)
{
    MAP_FOREACH (slot, &importer->sleepers)
        free(slot->pointer);
    MAP_FOREACH (slot, &importer->stackless)
        free(slot->pointer);
    pd_map_free(&importer->sleepers);
    pd_map_free(&importer->stackless);
}
