#include "import/details.h"

#include "format/data_source.h"

/* The sample that they are about. */
struct subject {
    struct pd_builder *builder;
    struct pd_process *process;
    const struct pd_perf_sample *sample;
    struct pd_value number;
};

static perfdata_error *add_fields(const struct subject *subject,
                                  const struct pd_tracepoint *tracepoint)
{
    const char *json;
    TRY(pd_tracepoint_json(&subject->builder->machine->reader->header, tracepoint,
                           subject->sample->raw, &json));
    return pd_sink_fact(subject->builder->sink, (struct pd_fields_fact){.sample = subject->number,
                                                                        .json = pd_string(json)});
}

static struct pd_value flag(int value)
{
    return PD_INTEGER_IF(value >= 0, value);
}

static perfdata_error *add_access(const struct subject *subject)
{
    const struct pd_perf_sample *sample = subject->sample;
    uint64_t type = sample->attr->sample_type;
    bool has_address = type & SAMPLE_ADDR && sample->address, split = type & SAMPLE_WEIGHT_STRUCT;
    const struct pd_mapping *mapping =
        has_address ? pd_space_find(subject->process->data, sample->address) : NULL;
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    struct pd_access_fact fact = {
        .sample = subject->number,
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
    return pd_sink_fact(subject->builder->sink, fact);
}

/* A branch does not say in which mode either of its ends ran. */
static perfdata_error *frame_at(const struct subject *subject, uint64_t address, uint32_t *frame)
{
    const struct pd_object *kernel = subject->builder->profile->objects.kernel;
    bool in_kernel =
        !pd_space_find(subject->process->code, address) &&
        (address >> 63 || (kernel && kernel->first.pgoff && address >= kernel->first.pgoff));
    return pd_builder_frame(
        subject->builder, subject->process,
        (struct pd_address){.value = address, .mode = in_kernel ? MODE_KERNEL : MODE_USER}, frame);
}

static perfdata_error *add_branch(const struct subject *subject, size_t position)
{
    struct pd_branch branch = pd_sample_branch(subject->sample, position);
    uint32_t from, to;
    TRY(frame_at(subject, branch.from, &from));
    TRY(frame_at(subject, branch.to, &to));
    struct pd_branch_fact fact = {
        .sample = subject->number,
        .position = pd_integer(position),
        .from_address = pd_integer(branch.from),
        .from_frame = pd_integer(from),
        .to_address = pd_integer(branch.to),
        .to_frame = pd_integer(to),
        .mispredicted = PD_INTEGER_IF(branch.mispredicted || branch.predicted, branch.mispredicted),
        .cycles = pd_nonzero(branch.cycles),
        .in_transaction = pd_integer(branch.in_transaction),
        .aborted = pd_integer(branch.aborted),
        .type = pd_string(branch.type),
    };
    return pd_sink_fact(subject->builder->sink, fact);
}

/* `perf record --call-graph dwarf` asks for data addresses and sources whatever the event is, and
 * gets none. */
static bool has_access(const struct pd_perf_sample *sample)
{
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    return sample->address || sample->weight || sample->physical_address || source.operation ||
           source.level;
}

perfdata_error *pd_add_details(struct pd_builder *builder, const struct pd_event_source *source,
                               struct pd_process *process, const struct pd_perf_sample *sample,
                               int64_t number)
{
    enum {
        ACCESS =
            SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR,
    };
    struct subject subject = {
        .builder = builder, .process = process, .sample = sample, .number = pd_integer(number)};
    if (source->tracepoint && pd_left(&sample->raw))
        TRY(add_fields(&subject, source->tracepoint));
    if (sample->attr->sample_type & ACCESS && has_access(sample))
        TRY(add_access(&subject));
    /* A call stack is in the sample's stack already. */
    for (size_t i = 0; i < sample->branches.count / 3 && source->unwind != PERFDATA_UNWIND_LBR; i++)
        TRY(add_branch(&subject, i));
    return NULL;
}
