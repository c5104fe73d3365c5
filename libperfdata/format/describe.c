/* Records and headers for callers of the public interface: as a struct, and field by field. */
#include "format/layout.h"
#include "format/reader.h"
#include "format/record.h"
#include "format/tracing.h"

#include <inttypes.h>

static perfdata_error *publish_sample(perfdata_reader *reader, const struct pd_perf_sample *sample)
{
    TRY(VEC_RESERVE(&reader->callchain, sample->callchain.count));
    for (size_t i = 0; i < sample->callchain.count; i++)
        reader->callchain.items[i] = pd_word(&sample->callchain, i);
    reader->public.ip = sample->ip;
    reader->public.period = sample->period;
    reader->public.callchain = reader->callchain.items;
    reader->public.callchain_length = sample->callchain.count;
    return NULL;
}

perfdata_error *perfdata_reader_next(perfdata_reader *reader, const struct perfdata_record **result)
{
    struct pd_record *record = &reader->record;
    struct pd_perf_sample sample;
    for (;; reader->damaged_records++) {
        TRY(pd_reader_next(reader, record));
        if (!record->type) {
            *result = NULL;
            return pd_reader_finish(reader);
        }
        if (record->type != RECORD_SAMPLE ||
            (record->attr && pd_decode_sample(&reader->header, record, &sample)))
            break;
    }
    bool is_sample = record->type == RECORD_SAMPLE;
    struct pd_origin origin = is_sample ? sample.origin : pd_record_origin(&reader->header, record);
    const char *name = pd_record_type_name(record->type);
    reader->public = (struct perfdata_record){
        .type = record->type,
        .misc = record->misc,
        .type_name = name ? name : "UNKNOWN",
        .event = record->attr ? record->attr->name : NULL,
        .offset = reader->current->record_offset,
        .size = record->size + 8,
        .time_ns = record->time,
        .pid = origin.pid,
        .tid = origin.tid,
        .cpu = origin.cpu,
    };
    if (is_sample)
        TRY(publish_sample(reader, &sample));
    *result = &reader->public;
    return NULL;
}

static void visit_mmap(const struct pd_visitor *visitor, const struct pd_mmap *mmap)
{
    char hex[PD_BUILD_ID_TEXT_SIZE];
    pd_visit(visitor, "pid", "%" PRId32, mmap->pid);
    pd_visit(visitor, "tid", "%" PRId32, mmap->tid);
    pd_visit(visitor, "address", "0x%" PRIx64, mmap->start);
    pd_visit(visitor, "length", "0x%" PRIx64, mmap->length);
    pd_visit(visitor, "pgoff", "0x%" PRIx64, mmap->pgoff);
    if (mmap->has_inode) {
        pd_visit(visitor, "major", "%" PRIu32, mmap->major);
        pd_visit(visitor, "minor", "%" PRIu32, mmap->minor);
        pd_visit(visitor, "inode", "%" PRIu64, mmap->inode);
        pd_visit(visitor, "inode_generation", "%" PRIu64, mmap->generation);
    }
    if (mmap->build_id.size)
        pd_visit(visitor, "build_id", "%s", pd_build_id_text(hex, &mmap->build_id));
    if (mmap->has_protection) {
        pd_visit(visitor, "prot", "%" PRIu32, mmap->protection);
        pd_visit(visitor, "flags", "0x%" PRIx32, mmap->flags);
    }
    visitor->visit(visitor->context, "path", mmap->path);
}

static void visit_words(const struct pd_visitor *visitor, const char *name,
                        const struct pd_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        pd_visit(visitor, name, "0x%" PRIx64, pd_word(words, i));
}

static void visit_scalars(const struct pd_visitor *visitor, const struct pd_perf_sample *sample)
{
    const struct {
        const char *name;
        uint64_t present, value;
        bool hexadecimal;
    } scalars[] = {
        {"id", SAMPLE_ID | SAMPLE_IDENTIFIER, sample->id, false},
        {"ip", SAMPLE_IP, sample->ip, true},
        {"period", UINT64_MAX, sample->period, false},
        {"address", SAMPLE_ADDR, sample->address, true},
        {"weight", SAMPLE_WEIGHT, sample->weight, false},
        {"weights", SAMPLE_WEIGHT_STRUCT, sample->weight, true},
        {"data_src", SAMPLE_DATA_SRC, sample->data_source, true},
        {"transaction", SAMPLE_TRANSACTION, sample->transaction, true},
        {"physical_address", SAMPLE_PHYS_ADDR, sample->physical_address, true},
        {"cgroup", SAMPLE_CGROUP, sample->cgroup, false},
        {"data_page_size", SAMPLE_DATA_PAGE_SIZE, sample->data_page_size, false},
        {"code_page_size", SAMPLE_CODE_PAGE_SIZE, sample->code_page_size, false},
        {"raw_bytes", SAMPLE_RAW, pd_left(&sample->raw), false},
        {"stack_bytes", SAMPLE_STACK_USER, pd_left(&sample->stack), false},
        {"aux_bytes", SAMPLE_AUX, sample->aux_size, false},
    };
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (sample->attr->sample_type & scalars[i].present)
            pd_visit(visitor, scalars[i].name, scalars[i].hexadecimal ? "0x%" PRIx64 : "%" PRIu64,
                     scalars[i].value);
}

static perfdata_error *visit_sample(const struct pd_visitor *visitor,
                                    const struct pd_header *header,
                                    const struct pd_perf_sample *sample)
{
    visit_scalars(visitor, sample);
    for (size_t i = 0; i < sample->counter_count; i++) {
        struct pd_counter counter = pd_sample_counter(sample, i);
        pd_visit(visitor, "counter_id", "%" PRIu64, counter.id);
        pd_visit(visitor, "counter_value", "%" PRIu64, counter.value);
    }
    visit_words(visitor, "callchain", &sample->callchain);
    for (size_t i = 0; i < sample->branches.count / 3; i++) {
        struct pd_branch branch = pd_sample_branch(sample, i);
        pd_visit(visitor, "branch", "0x%" PRIx64 "/0x%" PRIx64 "/%s/%u", branch.from, branch.to,
                 branch.mispredicted ? "M" : (branch.predicted ? "P" : "-"), branch.cycles);
    }
    visit_words(visitor, "user_register", &sample->user.values);
    visit_words(visitor, "interrupt_register", &sample->interrupt.values);
    const struct pd_tracepoint *tracepoint = pd_tracepoint(header, sample->attr);
    if (tracepoint && pd_left(&sample->raw)) {
        AUTO(pd_payload_texts_free) struct pd_payload_texts texts = {0};
        const char *json;
        TRY(pd_tracepoint_json(&texts, tracepoint, sample->raw, &json));
        visitor->visit(visitor->context, "fields", json);
    }
    return NULL;
}

perfdata_error *perfdata_reader_record_fields(perfdata_reader *reader, perfdata_field_fn *visit,
                                              void *context)
{
    const struct pd_visitor visitor = {visit, context};
    const struct pd_record *record = &reader->record;
    struct pd_cursor in = pd_record_body(&reader->header, record);
    struct pd_perf_sample sample;
    struct pd_mmap mmap;
    if (record->type == RECORD_SAMPLE && pd_decode_sample(&reader->header, record, &sample))
        return visit_sample(&visitor, &reader->header, &sample);
    if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
        pd_decode_mmap(&reader->header, record, &mmap))
        visit_mmap(&visitor, &mmap);
    else if (pd_record_layout(record->type))
        pd_visit_layout(&visitor, &in, pd_record_layout(record->type));
    return NULL;
}

perfdata_error *perfdata_reader_header_fields(perfdata_reader *reader, perfdata_field_fn *visit,
                                              void *context)
{
    const struct pd_visitor visitor = {visit, context};
    const struct pd_header *header = &reader->header;
    visit(context, "format", header->format);
    visit(context, "byte_order", header->swap != HOST_IS_BIG_ENDIAN ? "big" : "little");
    VEC_FOREACH (field, &header->fields)
        visit(context, field->name, field->value);
    VEC_FOREACH (item, &header->attrs) {
        const struct pd_attr *attr = *item;
        visit(context, "event.name", attr->name);
        pd_visit(&visitor, "event.type", "%" PRIu32, attr->type);
        pd_visit(&visitor, "event.config", "0x%" PRIx64, attr->config);
        pd_visit(&visitor, attr->flags & ATTR_FREQUENCY ? "event.frequency" : "event.period",
                 "%" PRIu64, attr->period);
        pd_visit(&visitor, "event.sample_type", "0x%" PRIx64, attr->sample_type);
        pd_visit(&visitor, "event.read_format", "0x%" PRIx64, attr->read_format);
        pd_visit(&visitor, "event.flags", "0x%" PRIx64, attr->flags);
        pd_visit(&visitor, "event.branch_type", "0x%" PRIx64, attr->branch_type);
        pd_visit(&visitor, "event.user_registers", "0x%" PRIx64, attr->user_regs);
        pd_visit(&visitor, "event.stack_size", "%" PRIu32, attr->stack_size);
    }
    if (reader->leading_time)
        pd_visit(&visitor, PD_LEADING_SAMPLE, "%" PRIu64 " %" PRId32, reader->leading_time,
                 reader->leading_tid);
    if (reader->unknown_records)
        pd_visit(&visitor, "unknown_records", "%" PRIu64, reader->unknown_records);
    return NULL;
}
