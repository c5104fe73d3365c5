/* What only some samples have: tracepoint fields, a memory access, branches. */
#include "format/data_source.h"
#include "format/tracing.h"
#include "import/importer.h"

static struct pd_cell sample_id(const struct pd_importer *importer)
{
    return pd_id(importer, PD_SAMPLES, importer->tally.samples);
}

static perfdata_error *write_fields(struct pd_importer *importer, const struct pd_event *event,
                                    const struct pd_sample *sample)
{
    const char *json;
    TRY(pd_tracepoint_json(&importer->reader->header, event->tracepoint, sample->raw, &json));
    return PD_INSERT(importer->writer, PD_FIELDS, sample_id(importer), TEXT(json));
}

static struct pd_cell flag(int value)
{
    return INT_IF(value >= 0, value);
}

static perfdata_error *write_access(struct pd_importer *importer, const struct pd_process *process,
                                    const struct pd_sample *sample)
{
    uint64_t type = sample->attr->sample_type;
    bool has_address = type & SAMPLE_ADDR && sample->address, split = type & SAMPLE_WEIGHT_STRUCT;
    const struct pd_mapping *mapping =
        has_address ? pd_space_find(process->data, sample->address) : NULL;
    uint32_t path;
    TRY(pd_strings_add(&importer->profile.paths, mapping ? mapping->object->path : NULL, &path));
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    return PD_INSERT(
        importer->writer, PD_ACCESSES, sample_id(importer),
        INT_IF(type & SAMPLE_ADDR, sample->address), pd_id(importer, PD_PATHS, path),
        INT_IF(mapping, sample->address - mapping->bias), pd_nonzero(sample->physical_address),
        pd_nonzero(sample->data_page_size),
        INT_IF(split || type & SAMPLE_WEIGHT, split ? (uint32_t)sample->weight : sample->weight),
        INT_IF(split, (uint16_t)(sample->weight >> 32)),
        INT_IF(type & SAMPLE_DATA_SRC, sample->data_source), TEXT(source.operation),
        TEXT(source.level), flag(source.hit), flag(source.remote), TEXT(source.snoop),
        TEXT(source.tlb), flag(source.tlb_hit), flag(source.locked));
}

/* A branch does not say in which mode either of its ends ran. */
static perfdata_error *frame_at(struct pd_importer *importer, struct pd_process *process,
                                uint64_t address, uint32_t *frame)
{
    const struct pd_object *kernel = importer->machine.kernel;
    bool in_kernel =
        !pd_space_find(process->code, address) &&
        (address >> 63 || (kernel && kernel->first.pgoff && address >= kernel->first.pgoff));
    return pd_builder_frame(&importer->builder, process,
                            (struct pd_address){address, in_kernel ? MODE_KERNEL : MODE_USER},
                            frame);
}

static perfdata_error *write_branches(struct pd_importer *importer, struct pd_process *process,
                                      const struct pd_sample *sample)
{
    for (size_t i = 0; i < sample->branches.count / 3; i++) {
        struct pd_branch branch = pd_sample_branch(sample, i);
        uint32_t from, to;
        TRY(frame_at(importer, process, branch.from, &from));
        TRY(frame_at(importer, process, branch.to, &to));
        TRY(PD_INSERT(importer->writer, PD_BRANCHES, sample_id(importer), INT(i), INT(branch.from),
                      pd_id(importer, PD_FRAMES, from), INT(branch.to),
                      pd_id(importer, PD_FRAMES, to),
                      INT_IF(branch.mispredicted || branch.predicted, branch.mispredicted),
                      pd_nonzero(branch.cycles), INT(branch.in_transaction), INT(branch.aborted),
                      TEXT(branch.type)));
    }
    return NULL;
}

/* `perf record --call-graph dwarf` asks for data addresses and sources whatever the event is, and
 * gets none. */
static bool has_access(const struct pd_sample *sample)
{
    struct pd_data_source source = pd_decode_data_source(sample->data_source);
    return sample->address || sample->weight || sample->physical_address || source.operation ||
           source.level;
}

perfdata_error *pd_import_details(struct pd_importer *importer, const struct pd_event *event,
                                  struct pd_process *process, const struct pd_sample *sample)
{
    enum {
        ACCESS =
            SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT | SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR,
    };
    if (event->tracepoint && pd_left(&sample->raw))
        TRY(write_fields(importer, event, sample));
    if (sample->attr->sample_type & ACCESS && has_access(sample))
        TRY(write_access(importer, process, sample));
    /* A call stack is in the sample's stack already. */
    if (sample->branches.count && event->unwind != PERFDATA_UNWIND_LBR)
        TRY(write_branches(importer, process, sample));
    return NULL;
}
