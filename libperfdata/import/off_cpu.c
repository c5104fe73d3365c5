/* Time off the CPU, from context switches.
 *
 * A sample of sched:sched_switch, or of every context switch, gives the stack that a thread left
 * with. A switch record, or a sched_switch that names it as the next thread, says when it returned.
 * An interval whose end was not recorded is dropped and counted, never guessed. */
#include "format/tracing.h"
#include "import/importer.h"

enum { STATE_ASLEEP = 0xff }; /* the bits of prev_state that are not "preempted" */

struct sleeper {
    struct pd_row row; /* without a stack, it gets a label */
    bool preempted;
    bool switched_out; /* a switch record has confirmed the sample */
};

static void drop(struct pd_importer *importer, uint32_t tid)
{
    free(pd_map_get_pointer(&importer->sleepers, tid));
    pd_map_remove(&importer->sleepers, tid);
}

static perfdata_error *fall_asleep(struct pd_importer *importer, uint32_t tid, struct sleeper state)
{
    struct sleeper *earlier = pd_map_get_pointer(&importer->sleepers, tid);
    if (earlier) {
        importer->tally.unfinished_intervals++;
        *earlier = state;
        return NULL;
    }
    AUTO_FREE struct sleeper *sleeper = malloc(sizeof *sleeper);
    TRY_ALLOC(sleeper);
    *sleeper = state;
    TRY(pd_map_add_pointer(&importer->sleepers, tid, sleeper));
    sleeper = NULL;
    return NULL;
}

static perfdata_error *wake(struct pd_importer *importer, uint32_t tid, uint64_t time)
{
    const struct sleeper *sleeper = pd_map_get_pointer(&importer->sleepers, tid);
    if (!sleeper)
        return NULL;
    struct pd_row row = sleeper->row;
    bool preempted = sleeper->preempted;
    drop(importer, tid);
    if (time <= row.time)
        return NULL;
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
        TRY(pd_builder_label(&importer->builder, preempted ? PD_LABEL_PREEMPTED : PD_LABEL_BLOCKED,
                             &row.stack));
    row.event = importer->off_cpu_event;
    row.period = time - row.time;
    TRY(pd_count_row(importer, &row));
    return PD_INSERT(importer->writer, PD_INTERVALS, PD_ROW_CELLS(importer, &row), INT(preempted));
}

perfdata_error *pd_off_cpu_sample(struct pd_importer *importer, const struct pd_thread *thread,
                                  const struct pd_sample *sample, const struct pd_row *row)
{
    const struct pd_event *event = &importer->events.items[row->event - 1];
    if (event->role != PD_ROLE_SWITCH) {
        /* It runs, so its return went unrecorded. */
        if (!importer->records_switches && pd_map_get(&importer->sleepers, (uint32_t)thread->tid)) {
            importer->tally.unfinished_intervals++;
            drop(importer, thread->tid);
        }
        return NULL;
    }
    const struct pd_tracepoint *tracepoint = event->tracepoint;
    int64_t previous, next, state = STATE_ASLEEP;
    pd_tracepoint_integer(tracepoint, sample->raw, "prev_state", &state);
    /* The tracepoint's ids are those of the root pid namespace, which perf's may not be. */
    if (pd_tracepoint_integer(tracepoint, sample->raw, "prev_pid", &previous) &&
        (previous == thread->tid || thread->tid == -1) &&
        pd_tracepoint_integer(tracepoint, sample->raw, "next_pid", &next))
        TRY(wake(importer, next, row->time));
    if (thread->tid <= 0 || thread->dead || !row->time ||
        (!tracepoint && !importer->records_switches))
        return NULL;
    return fall_asleep(importer, thread->tid, (struct sleeper){*row, !(state & STATE_ASLEEP)});
}

perfdata_error *pd_off_cpu_switch(struct pd_importer *importer, const struct pd_record *record)
{
    struct pd_origin origin = pd_record_origin(&importer->reader->header, record);
    if (origin.tid <= 0 || !record->time)
        return NULL;
    if (!(record->misc & MISC_SWITCH_OUT))
        return wake(importer, origin.tid, record->time);
    bool preempted = record->misc & MISC_SWITCH_PREEMPTED;
    struct sleeper *sampled = pd_map_get_pointer(&importer->sleepers, origin.tid);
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
    return fall_asleep(importer, origin.tid, (struct sleeper){row, preempted, true});
}

/* With switch records, a thread that has not returned was off the CPU to the recording's end. */
perfdata_error *pd_off_cpu_finish(struct pd_importer *importer)
{
    if (!importer->records_switches)
        return NULL;
    AUTO_VEC VEC(struct pd_map_slot) by_time = {0};
    MAP_FOREACH (slot, &importer->sleepers)
        TRY(VEC_PUSH(
            &by_time,
            (struct pd_map_slot){((const struct sleeper *)slot->pointer)->row.time, {slot->key}}));
    TRY(VEC_SORT(&by_time));
    VEC_FOREACH (sleeper, &by_time)
        TRY(wake(importer, sleeper->value, importer->machine.now));
    return NULL;
}

void pd_off_cpu_free(struct pd_importer *importer)
{
    MAP_FOREACH (slot, &importer->sleepers)
        free(slot->pointer);
    pd_map_free(&importer->sleepers);
}
