#include "import/samples.h"

#include "format/sample.h"

/* The sample that they are about. */
struct details {
    struct pd_sink *sink;
    const struct pd_memory_map *memory_map;
    const struct pd_perf_sample *sample;
    struct pd_value number;
};

static struct pd_value flag(int value)
{
    return PD_INTEGER_IF(value >= 0, value);
}

static perfdata_error *add_access(const struct details *details)
{
    const struct pd_perf_sample *sample = details->sample;
    uint64_t type = sample->attr->sample_type;
    bool has_address = type & SAMPLE_ADDR && sample->address, split = type & SAMPLE_WEIGHT_STRUCT;
    const struct pd_mapping *mapping =
        has_address ? pd_space_find(details->memory_map->data, sample->address) : NULL;
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    struct pd_access_row row = {
        .sample = details->number,
        .address = PD_INTEGER_IF(type & SAMPLE_ADDR, sample->address),
        .path = pd_string(mapping ? mapping->object->path : NULL),
        .offset = PD_INTEGER_IF(mapping, sample->address - mapping->bias),
        .physical_address = pd_nonzero(sample->physical_address),
        .page_size = pd_nonzero(sample->data_page_size),
        .weight = PD_INTEGER_IF(split || type & SAMPLE_WEIGHT,
                                split ? (uint32_t)sample->weight : sample->weight),
        .instruction_latency = PD_INTEGER_IF(split, (uint16_t)(sample->weight >> 32)),
        .data_source = PD_INTEGER_IF(type & SAMPLE_DATA_SRC, sample->data_source),
        .operation = pd_string(source.operation),
        .level = pd_string(source.level),
        .hit = flag(source.hit),
        .remote = flag(source.remote),
        .snoop = pd_string(source.snoop),
        .tlb = pd_string(source.tlb),
        .tlb_hit = flag(source.tlb_hit),
        .locked = flag(source.locked),
    };
    return pd_sink_row(details->sink, row);
}

static perfdata_error *add_branch(const struct details *details, size_t position,
                                  const uint32_t frames[2])
{
    struct pd_branch branch = pd_sample_branch(details->sample, position);
    struct pd_branch_row row = {
        .sample = details->number,
        .position = pd_integer(position),
        .from_address = pd_integer(branch.from),
        .from_frame = pd_integer(frames[0]),
        .to_address = pd_integer(branch.to),
        .to_frame = pd_integer(frames[1]),
        .mispredicted = PD_INTEGER_IF(branch.mispredicted || branch.predicted, branch.mispredicted),
        .cycles = pd_nonzero(branch.cycles),
        .in_transaction = pd_integer(branch.in_transaction),
        .aborted = pd_integer(branch.aborted),
        .type = pd_string(branch.type),
    };
    return pd_sink_row(details->sink, row);
}

/* `perf record --call-graph dwarf` asks for data addresses and sources whatever the event is, and
 * gets none. */
static bool has_access(const struct pd_perf_sample *sample)
{
    enum {
        ACCESS =
            SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR,
    };
    if (!(sample->attr->sample_type & ACCESS))
        return false;
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    return sample->address || sample->weight || sample->physical_address || source.operation ||
           source.level;
}

/* Gives them to the sink, for the sample with that number. */
static perfdata_error *add_details(struct pd_sink *sink, const struct pd_pending_sample *pending,
                                   int64_t number)
{
    const struct pd_perf_sample *sample = pending->from;
    struct details details = {.sink = sink,
                              .memory_map = pending->job->memory_map,
                              .sample = sample,
                              .number = pd_integer(number)};
    if (has_access(sample))
        TRY(add_access(&details));
    for (size_t i = 0; i < pending->job->branches; i++)
        TRY(add_branch(&details, i, &pending->branch_frames[2 * i]));
    return NULL;
}

static perfdata_error *note_faults(struct pd_sampler *sampler,
                                   const struct pd_pending_sample *pending,
                                   const struct pd_sample *sample)
{
    struct pd_stack_faults *faults = &sampler->faults;
    const struct pd_event_source *source = pd_event_source(sampler->events, sample->event);
    if (source->role == PD_ROLE_EXEC) { /* its stack has no callers yet */
        faults->execs++;
        return NULL;
    }
    faults->cuts[pending->job->ending.cut]++;
    faults->restored += (pending->job->inference & PD_RESTORED) != 0;
    faults->joined += (pending->job->inference & PD_JOINED) != 0;
    faults->in_guests += pending->from && pending->from->mode >= MODE_HYPERVISOR;
    if (source->unwind == PERFDATA_UNWIND_SKIP) {
        faults->without_callers++;
        faults->bare_tracepoints += source->attr->type == EVENT_TRACEPOINT &&
                                    !(source->attr->sample_type & SAMPLE_STACK_USER);
        faults->cannot_unwind |= (source->attr->sample_type & SAMPLE_STACK_USER) != 0;
    }
    if (pending->job->ending.cut ||
        (sample->end != PD_END_NO_UNWIND_INFO && sample->end != PD_END_BAD_FRAME))
        return NULL;
    uint64_t key = (uint64_t)sample->stack * PD_END_COUNT + sample->end;
    return pd_map_set(&faults->broken, key, pd_map_get(&faults->broken, key) + 1);
}

static perfdata_error *hand_over(struct pd_sampler *sampler,
                                 const struct pd_pending_sample *pending, struct pd_sample *sample)
{
    struct pd_extent *extent = &sampler->extent;
    sample->number = (int64_t)++extent->samples;
    TRY(note_faults(sampler, pending, sample));
    if (sample->time_ns != PD_UNKNOWN) {
        uint64_t time = sample->time_ns;
        extent->first_time = extent->first_time ? MIN(extent->first_time, time) : time;
        extent->last_time = MAX(extent->last_time, time);
    }
    TRY(pd_sink_sample(sampler->sink, sample));
    if (pending->from &&
        pd_event_source(sampler->events, sample->event)->attr != pending->from->attr)
        return NULL;
    if (pending->job->fields)
        TRY(pd_sink_row(sampler->sink,
                        (struct pd_fields_row){.sample = pd_integer(sample->number),
                                               .json = pd_string(pending->job->fields)}));
    if (!pending->from)
        return NULL;
    TRY(pd_resident_sample(sampler->resident, pending, sample));
    return add_details(sampler->sink, pending, sample->number);
}

/* Counters only grow, so each member of a group gets a sample of what it gained, if anything. */
static perfdata_error *hand_over_counters(struct pd_sampler *sampler,
                                          const struct pd_pending_sample *pending)
{
    const struct pd_perf_sample *from = pending->from;
    struct pd_sample sample = pending->sample;
    uint32_t leader = sample.event;
    const struct pd_header *header = sampler->events->header;
    bool per_thread = from->attr->flags & ATTR_INHERIT && from->origin.has_thread;
    for (size_t i = 0; i < from->counter_count; i++) {
        struct pd_counter counter = pd_sample_counter(from, i);
        const struct pd_attr *attr = pd_map_get_pointer(&header->attr_by_id, counter.id);
        if (!attr && from->attr->index + i < header->attrs.count)
            attr = header->attrs.items[from->attr->index + i];
        if (!attr)
            continue;
        uint64_t key =
            pd_hash_pair(counter.id ? counter.id : attr->index, per_thread ? pending->thread : 0);
        uint64_t before = pd_map_get(&sampler->counters, key);
        if (counter.value == before || !counter.value)
            continue;
        sample.period = counter.value > before ? counter.value - before : counter.value;
        TRY(pd_map_set(&sampler->counters, key, counter.value));
        TRY(pd_event_of(sampler->events, attr, &sample.event));
        /* A member has no stacks of its own, but shares its leader's. */
        pd_event_source(sampler->events, sample.event)->unwind =
            pd_event_source(sampler->events, leader)->unwind;
        TRY(hand_over(sampler, pending, &sample));
    }
    return NULL;
}

perfdata_error *pd_sampler_hand_over(void *sampler, struct pd_pending_sample *pending)
{
    return pending->from && pending->from->counter_count
               ? hand_over_counters(sampler, pending)
               : hand_over(sampler, pending, &pending->sample);
}

/* Some versions of perf have the thread's id first in the samples that they write during the
 * recording, which have real times. */
static void unwrap_off_cpu(const struct pd_machine *machine, struct pd_perf_sample *sample)
{
    if (!pd_unwrap_off_cpu(sample))
        return;
    int32_t first = sample->origin.pid, second = sample->origin.tid;
    if (!pd_machine_has_thread(machine, first, second) &&
        (pd_machine_has_thread(machine, second, first) || sample->time < PD_FAKE_TIMES))
        SWAP(sample->origin.pid, sample->origin.tid);
}

static perfdata_error *add(struct pd_sampler *sampler, struct pd_unwind_job *job,
                           struct pd_perf_sample *from, struct pd_stack_request request)
{
    struct pd_machine *machine = sampler->machine;
    uint32_t event;
    TRY(pd_event_of(sampler->events, from->attr, &event));
    struct pd_event_source *source = pd_event_source(sampler->events, event);
    if (from->is_exact && !source->is_exact) {
        source->is_exact = true;
        TRY(pd_sink_row(sampler->sink, (struct pd_exact_event_row){pd_integer(event)}));
    }
    job->is_wrapped = source->role == PD_ROLE_BPF_OFF_CPU;
    if (job->is_wrapped) {
        unwrap_off_cpu(machine, from);
        source->unwind = sampler->events->wanted == PERFDATA_UNWIND_SKIP
                             ? PERFDATA_UNWIND_SKIP
                             : PERFDATA_UNWIND_KERNEL_FP;
    }
    job->mode = source->unwind;
    job->tracepoint = pd_left(&from->raw) ? source->tracepoint : NULL;
    /* A call stack is in the sample's stack already. */
    job->branches = source->unwind == PERFDATA_UNWIND_LBR ? 0 : from->branches.count / 3;
    struct pd_thread *thread;
    TRY(pd_machine_thread(machine, from->origin.pid, from->origin.tid, &thread));
    if (source->role == PD_ROLE_EXEC)
        TRY(pd_tasks_exec(sampler->tasks, thread, &machine->reader->header, from));
    bool is_of_scheduler = source->role == PD_ROLE_SWITCH || source->role == PD_ROLE_WAKEUP;
    struct pd_pending_sample pending = {
        .sample = {.time_ns =
                       from->time && from->time < PD_FAKE_TIMES ? (int64_t)from->time : PD_UNKNOWN,
                   .period = from->period,
                   .event = event,
                   .cpu = MAX(from->origin.cpu, -1),
                   .ip = from->ip,
                   .has_ip = from->attr->sample_type & SAMPLE_IP},
        .request = request,
        .thread = thread->id,
        .needs_record = job->branches || from->counter_count || from->mode >= MODE_HYPERVISOR ||
                        (job->tracepoint && !is_of_scheduler) || has_access(from),
    };
    TRY(pd_task_of(sampler->tasks, thread, from->origin.has_thread, from->cgroup,
                   &pending.sample.task));
    return pd_queue_add(sampler->queue, thread->process,
                        from->callchain.count + job->deferred.count, job, &pending);
}

perfdata_error *pd_sampler_add(struct pd_sampler *sampler, struct pd_unwind_job *job,
                               struct pd_perf_sample *from, struct pd_stack_request request)
{
    perfdata_error *error = add(sampler, job, from, request);
    return error ? pd_first_error(error, pd_answer_request(request, NULL)) : NULL;
}

void pd_sampler_free(struct pd_sampler *sampler)
{
    pd_map_free(&sampler->counters);
    pd_map_free(&sampler->faults.broken);
}
