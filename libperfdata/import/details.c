#include "import/details.h"

#include "format/data_source.h"

/* The sample that they are about. */
struct subject {
    struct pd_sink *sink;
    const struct pd_scene *scene;
    const struct pd_perf_sample *sample;
    struct pd_value number;
};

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
        has_address ? pd_space_find(subject->scene->data, sample->address) : NULL;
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
    return pd_sink_fact(subject->sink, fact);
}

static perfdata_error *add_branch(const struct subject *subject, size_t position,
                                  const uint32_t frames[2])
{
    struct pd_branch branch = pd_sample_branch(subject->sample, position);
    struct pd_branch_fact fact = {
        .sample = subject->number,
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
    return pd_sink_fact(subject->sink, fact);
}

/* `perf record --call-graph dwarf` asks for data addresses and sources whatever the event is, and
 * gets none. */
bool pd_has_access(const struct pd_perf_sample *sample)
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

perfdata_error *pd_add_details(struct pd_sink *sink, const struct pd_pending_sample *pending,
                               int64_t number)
{
    const struct pd_perf_sample *sample = pending->from;
    struct subject subject = {.sink = sink,
                              .scene = pending->job->scene,
                              .sample = sample,
                              .number = pd_integer(number)};
    if (pending->job->fields)
        TRY(pd_sink_fact(sink, (struct pd_fields_fact){.sample = subject.number,
                                                       .json = pd_string(pending->job->fields)}));
    if (pd_has_access(sample))
        TRY(add_access(&subject));
    for (size_t i = 0; i < pending->job->branches; i++)
        TRY(add_branch(&subject, i, &pending->branch_frames[2 * i]));
    return NULL;
}
