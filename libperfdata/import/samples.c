/* From a decoded sample to its rows. */
#include "format/tracing.h"
#include "import/off_cpu.h"

static perfdata_error *add_event(struct pd_importer *importer, const struct pd_attr *attr)
{
    const struct pd_header *header = &importer->reader->header;
    enum perfdata_unwind wanted = importer->options->unwind;
    struct pd_event event = {
        .attr = attr,
        .tracepoint = pd_tracepoint(header, attr),
        .unwind = pd_can_unwind(header, attr, wanted) ? wanted : pd_best_unwind(header, attr),
    };
    bool each_time = !(attr->flags & ATTR_FREQUENCY) && attr->period == 1;
    if (attr->type == EVENT_TRACEPOINT ? pd_starts_with(attr->name, "sched:sched_switch")
                                       : attr->type == EVENT_SOFTWARE && each_time &&
                                             attr->config == SOFTWARE_CONTEXT_SWITCHES)
        event.role = PD_ROLE_SWITCH;
    else if (pd_starts_with(attr->name, "offcpu-time"))
        event.role = PD_ROLE_BPF_OFF_CPU;
    TRY(VEC_PUSH(&importer->events, event));
    return VEC_PUSH(&importer->event_of_attr, importer->events.count);
}

/* Events keep the order in which they were asked for, since the first is the one shown by default.
 */
perfdata_error *pd_import_event(struct pd_importer *importer, const struct pd_attr *attr,
                                uint32_t *number)
{
    const struct pd_header *header = &importer->reader->header;
    while (importer->event_of_attr.count < header->attrs.count)
        TRY(add_event(importer, header->attrs.items[importer->event_of_attr.count]));
    *number = importer->event_of_attr.items[attr->index];
    return NULL;
}

perfdata_error *pd_count_row(struct pd_importer *importer, const struct pd_row *row)
{
    struct pd_event *event = &importer->events.items[row->event - 1];
    struct pd_cost cost = {1, row->period};
    pd_cost_add(&event->cost, cost);
    return row->stack ? pd_weights_add(&event->weights, row->stack, cost) : NULL;
}

static perfdata_error *write_sample(struct pd_importer *importer, struct pd_thread *thread,
                                    const struct pd_sample *sample, const struct pd_row *row)
{
    struct pd_tally *tally = &importer->tally;
    tally->samples++;
    tally->cuts[importer->trace->cut]++;
    tally->guest_samples += sample->mode >= MODE_HYPERVISOR;
    if (row->end == PD_END_NO_UNWIND_INFO || row->end == PD_END_BAD_FRAME) {
        uint64_t key = (uint64_t)row->stack * PD_END_COUNT + row->end;
        TRY(pd_map_set(&importer->broken_stacks, key,
                       pd_map_get(&importer->broken_stacks, key) + 1));
    }
    if (row->time) {
        tally->first_time = tally->first_time ? MIN(tally->first_time, row->time) : row->time;
        tally->last_time = MAX(tally->last_time, row->time);
        if (row->cpu >= 0)
            TRY(pd_map_set(&importer->last_on_cpu, row->cpu, row->time));
    }
    TRY(pd_count_row(importer, row));
    TRY(PD_INSERT(importer->writer, PD_SAMPLES, PD_ROW_CELLS(importer, row)));
    const struct pd_event *event = &importer->events.items[row->event - 1];
    return event->attr == sample->attr ? pd_import_details(importer, event, thread->process, sample)
                                       : NULL;
}

/* Counters only grow, so each member of a group gets a sample of what it gained, if anything. */
static perfdata_error *write_counters(struct pd_importer *importer, struct pd_thread *thread,
                                      const struct pd_sample *sample, struct pd_row row)
{
    const struct pd_header *header = &importer->reader->header;
    bool per_thread = sample->attr->flags & ATTR_INHERIT && sample->origin.has_thread;
    for (size_t i = 0; i < sample->counter_count; i++) {
        struct pd_counter counter = pd_sample_counter(sample, i);
        const struct pd_attr *attr = pd_map_get_pointer(&header->attr_by_id, counter.id);
        if (!attr && sample->attr->index + i < header->attrs.count)
            attr = header->attrs.items[sample->attr->index + i];
        if (!attr)
            continue;
        uint64_t key =
            pd_hash_pair(counter.id ? counter.id : attr->index, per_thread ? thread->id : 0);
        uint64_t before = pd_map_get(&importer->counters, key);
        if (counter.value == before || !counter.value)
            continue;
        row.period = counter.value > before ? counter.value - before : counter.value;
        TRY(pd_map_set(&importer->counters, key, counter.value));
        TRY(pd_import_event(importer, attr, &row.event));
        /* A member has no stacks of its own, but shares its leader's. */
        importer->events.items[row.event - 1].unwind =
            importer->events.items[importer->event_of_attr.items[sample->attr->index] - 1].unwind;
        TRY(write_sample(importer, thread, sample, &row));
    }
    return NULL;
}

/* Newer `perf record --off-cpu` puts the real values inside the raw data. Some versions have the
 * thread's id first in the samples that they write during the recording, which have real times. */
static void unpack_off_cpu(const struct pd_machine *machine, struct pd_sample *sample)
{
    struct pd_cursor in = sample->raw;
    struct pd_sample real = *sample;
    real.origin.pid = pd_i32(&in);
    real.origin.tid = pd_i32(&in);
    real.period = pd_u64(&in);
    real.callchain = pd_take_words(&in, pd_u64(&in), 1);
    real.cgroup = pd_u64(&in);
    if (in.failed)
        return;
    int32_t first = real.origin.pid, second = real.origin.tid;
    if (!pd_machine_has_thread(machine, first, second) &&
        (pd_machine_has_thread(machine, second, first) || sample->time < PD_FAKE_TIMES)) {
        real.origin.pid = second;
        real.origin.tid = first;
    }
    real.mode = MODE_USER;
    real.ip = real.callchain.count > 1 ? pd_word(&real.callchain, 1) : 0;
    *sample = real;
}

perfdata_error *pd_import_sample(struct pd_importer *importer, const struct pd_sample *sample,
                                 const struct pd_words *deferred)
{
    struct pd_row row = {0};
    TRY(pd_import_event(importer, sample->attr, &row.event));
    struct pd_event *event = &importer->events.items[row.event - 1];
    struct pd_sample unpacked;
    if (event->role == PD_ROLE_BPF_OFF_CPU) {
        unpacked = *sample;
        unpack_off_cpu(&importer->machine, &unpacked);
        sample = &unpacked;
        event->unwind = importer->options->unwind == PERFDATA_UNWIND_SKIP
                            ? PERFDATA_UNWIND_SKIP
                            : PERFDATA_UNWIND_KERNEL_FP;
    }
    struct pd_thread *thread;
    TRY(pd_machine_thread(&importer->machine, sample->origin.pid, sample->origin.tid, &thread));
    TRY(pd_import_task(importer, thread, sample->origin.has_thread, sample->cgroup, &row.task));
    TRY(pd_jits_advance(&importer->jits, thread->process));
    TRY(pd_unwind(importer->unwinder, thread->process, sample, deferred, event->unwind,
                  importer->trace));
    TRY(pd_builder_stack(&importer->builder, thread, importer->trace, &row.stack));
    row.time = sample->time < PD_FAKE_TIMES ? sample->time : 0;
    row.period = sample->period;
    row.ip = sample->ip;
    row.has_ip = sample->attr->sample_type & SAMPLE_IP;
    row.cpu = sample->origin.cpu;
    row.end = importer->trace->end;
    if (event->role == PD_ROLE_SWITCH)
        TRY(pd_off_cpu_stack(importer, sample, &row));
    return sample->counter_count ? write_counters(importer, thread, sample, row)
                                 : write_sample(importer, thread, sample, &row);
}
