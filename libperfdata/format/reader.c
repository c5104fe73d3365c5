/* The records of all of a recording's streams, and what they add to its header. */
#include "format/reader.h"

#include "format/simpleperf.h"
#include "format/tracing.h"

#include <inttypes.h>

enum { LARGEST_TRACING_DATA = 1 << 28, UPDATE_NAME = 2 };

/* Old versions have their symbols among the samples. Those are read beforehand, so that frames can
 * be named while the header stays as it is. */
static perfdata_error *read_simpleperf(perfdata_reader *reader)
{
    struct pd_header *header = &reader->header;
    const char *command = header->command_line ?: "";
    if (!header->simpleperf &&
        !memmem(command, strcspn(command, " "), "simpleperf", strlen("simpleperf")))
        return NULL;
    AUTO(pd_stream_free) struct pd_stream ahead = {0};
    if (reader->data.seekable && !(header->simpleperf && header->simpleperf->files.count))
        ahead = reader->data;
    size_t warnings = header->warnings.count;
    for (struct pd_record record; ahead.source;) {
        TRY(pd_stream_next(&ahead, &record));
        if (ahead.finished)
            break;
        if (record.type >= RECORD_SIMPLEPERF_KALLSYMS && record.type <= RECORD_SIMPLEPERF_SYMBOL)
            TRY(pd_simpleperf_record(header, record.type, pd_stream_body(&ahead, &record)));
    }
    header->warnings.count = warnings; /* any will come again */
    reader->source.bytes_read = 0;
    return pd_simpleperf_finish(header);
}

perfdata_error *pd_reader_open(const char *path, perfdata_error *(*interrupted)(void *context),
                               void *context, perfdata_reader **result)
{
    perfdata_reader *reader = calloc(1, sizeof *reader);
    TRY_ALLOC(reader);
    reader->fd = -1;
    reader->source = (struct pd_source){
        .header = &reader->header, .interrupted = interrupted, .context = context};
    perfdata_error *error = pd_container_open(reader, path) ?: read_simpleperf(reader);
    if (error)
        perfdata_reader_close(reader);
    else
        *result = reader;
    return error;
}

perfdata_error *perfdata_reader_open(const char *path, perfdata_reader **reader)
{
    perfdata_reader *opened = NULL;
    TRY(pd_reader_open(path, NULL, NULL, &opened));
    if (!opened->is_text) {
        *reader = opened;
        return NULL;
    }
    perfdata_error *error = pd_unknown_text(opened->header.path);
    perfdata_reader_close(opened);
    return error;
}

void perfdata_reader_close(perfdata_reader *reader)
{
    if (!reader)
        return;
    VEC_FOREACH (part, &reader->parts) {
        pd_stream_free(&part->stream);
        close(part->stream.fd);
    }
    pd_stream_free(&reader->preamble);
    pd_stream_free(&reader->data);
    pd_chunks_free(&reader->source.chunks);
    pd_header_free(&reader->header);
    pd_close_descriptor(&reader->fd);
    VEC_FREE(&reader->parts);
    VEC_FREE(&reader->queue);
    VEC_FREE(&reader->callchain);
    free(reader);
}

/* A directory has a part for each processor, and a chunk of each is in use at all times. */
void pd_reader_map(perfdata_reader *reader)
{
    pd_stream_map(&reader->data, (size_t)4 * PD_CHUNK_SIZE);
    VEC_FOREACH (part, &reader->parts)
        pd_stream_map(&part->stream, PD_CHUNK_SIZE);
}

static perfdata_error *add_attr(perfdata_reader *reader, struct pd_cursor in)
{
    struct pd_cursor sized = in;
    pd_take(&sized, 4);
    uint32_t size = pd_u32(&sized);
    struct pd_cursor attr = pd_take_cursor(&in, size ? size : SMALLEST_ATTR);
    if (pd_left(&attr) >= SMALLEST_ATTR)
        return pd_header_add_attr(&reader->header, attr, in);
    reader->damaged_records++;
    return NULL;
}

/* Consumes a payload that follows its record. Reading on can recycle the record's memory, so the
 * record is passed on without its body. */
static perfdata_error *take_payload(perfdata_reader *reader, struct pd_record *record,
                                    uint64_t size, uint8_t *copy)
{
    record->size = 0;
    return pd_stream_take(reader->current, size, copy);
}

static perfdata_error *add_tracing_data(perfdata_reader *reader, struct pd_record *record,
                                        uint32_t size)
{
    if (size > LARGEST_TRACING_DATA)
        return take_payload(reader, record, size, NULL);
    AUTO_FREE uint8_t *bytes = malloc(size + 1);
    TRY_ALLOC(bytes);
    TRY(take_payload(reader, record, size, bytes));
    if (reader->current->finished)
        return NULL;
    return pd_header_add_feature(&reader->header, FEATURE_TRACING_DATA,
                                 pd_cursor(bytes, size, reader->header.swap));
}

/* Pairs of an event's index and a new id of it. */
static perfdata_error *add_simpleperf_ids(struct pd_header *header, struct pd_cursor in)
{
    struct pd_words pairs = pd_take_words(&in, pd_u64(&in), 2);
    for (size_t i = 0; i < pairs.count; i += 2)
        if (pd_word(&pairs, i) < header->attrs.count)
            TRY(pd_header_add_id(header, header->attrs.items[pd_word(&pairs, i)],
                                 pd_word(&pairs, i + 1)));
    return NULL;
}

/* Old pipes name events by their config. */
static perfdata_error *name_by_config(struct pd_header *header, struct pd_cursor in)
{
    struct pd_attr *attr = pd_map_get_pointer(&header->attr_by_tracepoint, pd_u64(&in));
    return pd_header_name_attr(header, attr, pd_text(&in), false);
}

static perfdata_error *update_event(struct pd_header *header, struct pd_cursor in)
{
    if (pd_u64(&in) != UPDATE_NAME)
        return NULL;
    struct pd_attr *attr = pd_map_get_pointer(&header->attr_by_id, pd_u64(&in));
    return pd_header_name_attr(header, attr, pd_text(&in), true);
}

static bool describes_recording(uint32_t type)
{
    return type == RECORD_ATTR || type == RECORD_EVENT_TYPE || type == RECORD_EVENT_UPDATE ||
           type == RECORD_TRACING_DATA || type == RECORD_BUILD_ID || type == RECORD_FEATURE ||
           type == RECORD_TIME_CONV || type == RECORD_SIMPLEPERF_TRACING_DATA;
}

static perfdata_error *apply(perfdata_reader *reader, struct pd_record *record)
{
    struct pd_header *header = &reader->header;
    struct pd_cursor in = pd_record_body(header, record);
    if (reader->changing && describes_recording(record->type))
        TRY(reader->changing(reader->source.context));
    switch (record->type) {
    case RECORD_ATTR:
        return add_attr(reader, in);
    case RECORD_EVENT_TYPE:
        return name_by_config(header, in);
    case RECORD_EVENT_UPDATE:
        return update_event(header, in);
    case RECORD_TRACING_DATA:
    case RECORD_SIMPLEPERF_TRACING_DATA:
        if (record->type == RECORD_TRACING_DATA && record->size <= sizeof(uint64_t))
            return add_tracing_data(reader, record, pd_u32(&in));
        in = pd_stream_body(reader->current, record); /* simpleperf has it inside */
        return pd_header_add_feature(header, FEATURE_TRACING_DATA,
                                     pd_take_cursor(&in, pd_u32(&in)));
    case RECORD_BUILD_ID:
        return pd_header_add_build_id(header, record->misc, &in);
    case RECORD_FEATURE: {
        uint64_t number = pd_u64(&in);
        /* The empty feature that ends the list bears whichever number was next for its writer. */
        return pd_left(&in) ? pd_header_add_feature(header, number, in) : NULL;
    }
    case RECORD_AUXTRACE:
        header->hardware_trace = true;
        return take_payload(reader, record, pd_u64(&in), NULL);
    case RECORD_AUXTRACE_INFO:
        header->hardware_trace = true;
        return NULL;
    case RECORD_TIME_CONV:
        header->cycles.shift = pd_u64(&in) % 64;
        header->cycles.multiplier = pd_u64(&in);
        header->cycles.zero = pd_u64(&in);
        return NULL;
    case RECORD_STAT:
        header->counts_only = true;
        return NULL;
    case RECORD_SIMPLEPERF_EVENT_ID:
        return add_simpleperf_ids(header, in);
    default:
        if (!pd_record_type_name(record->type)) {
            /* perf's own new types have twice been wrappers around other records. */
            reader->unknown_records++;
            reader->unknown_with_samples += record->type >= RECORD_FIRST_OF_PERF;
        }
        return NULL;
    }
}

static void note_leading_sample(perfdata_reader *reader, const struct pd_record *record)
{
    struct pd_perf_sample sample;
    if (!record->attr || !pd_decode_sample(&reader->header, record, &sample))
        return;
    reader->leading_time = record->time;
    reader->leading_tid = sample.origin.tid;
}

static perfdata_error *read_from(perfdata_reader *reader, struct pd_stream *stream,
                                 struct pd_record *record)
{
    reader->current = stream;
    TRY(pd_stream_next(stream, record));
    if (stream->finished) {
        record->type = 0;
        return NULL;
    }
    pd_record_identify(&reader->header, record);
    if (record->type != RECORD_SAMPLE)
        return apply(reader, record);
    if (record->time && !reader->leading_time)
        note_leading_sample(reader, record);
    return NULL;
}

static bool comes_before(const struct pd_reader_part *a, const struct pd_reader_part *b)
{
    return a->head.time != b->head.time ? a->head.time < b->head.time : a < b;
}

static void sift_down(struct pd_reader_part **heap, size_t count, size_t place)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
        if (comes_before(heap[place], heap[child]))
            return;
        struct pd_reader_part *part = heap[place];
        heap[place] = heap[child];
        heap[child] = part;
    }
}

static perfdata_error *start_merging(perfdata_reader *reader)
{
    reader->merging = true;
    VEC_FOREACH (part, &reader->parts) {
        TRY(read_from(reader, &part->stream, &part->head));
        if (part->head.type)
            TRY(VEC_PUSH(&reader->queue, part));
    }
    for (size_t place = reader->queue.count / 2; place--;)
        sift_down(reader->queue.items, reader->queue.count, place);
    return NULL;
}

/* Each part is one ring buffer, and so very nearly in order by itself. */
static perfdata_error *read_earliest_part(perfdata_reader *reader, struct pd_record *record)
{
    __auto_type queue = &reader->queue;
    if (!reader->merging) {
        TRY(start_merging(reader));
    } else if (queue->count) {
        struct pd_reader_part *last_used = queue->items[0];
        TRY(read_from(reader, &last_used->stream, &last_used->head));
        if (!last_used->head.type)
            queue->items[0] = queue->items[--queue->count];
        sift_down(queue->items, queue->count, 0);
    }
    if (queue->count) {
        reader->current = &queue->items[0]->stream;
        *record = queue->items[0]->head;
    }
    return NULL;
}

perfdata_error *pd_reader_next(perfdata_reader *reader, struct pd_record *record)
{
    record->type = 0;
    if (!reader->preamble.finished)
        TRY(read_from(reader, &reader->preamble, record));
    if (!record->type && !reader->data.finished)
        TRY(read_from(reader, &reader->data, record));
    if (!record->type)
        TRY(read_earliest_part(reader, record));
    return NULL;
}

perfdata_error *pd_reader_finish(perfdata_reader *reader)
{
    struct pd_header *header = &reader->header;
    if (reader->ended)
        return NULL;
    reader->ended = true;
    if (!header->attrs.count)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s ends before it describes any event; check what `perf record` printed",
                        header->path);
    if (reader->damaged_records) {
        header->incomplete = true;
        TRY(pd_header_warn(header, "damaged-records", "copy or record it again",
                           "%" PRIu64 " damaged records were skipped", reader->damaged_records));
    }
    if (reader->unknown_with_samples)
        TRY(pd_header_warn(header, "unknown-records", "try a newer perfdata",
                           "%" PRIu64
                           " records of unknown types were skipped, and may hold samples",
                           reader->unknown_with_samples));
    if (header->hardware_trace)
        TRY(pd_header_warn(header, "hardware-trace",
                           "turn it into samples with `perf inject --itrace=i100us -i FILE -o NEW`",
                           "the hardware trace (Intel PT, Arm SPE or CoreSight) is not decoded"));
    return NULL;
}

const char *perfdata_reader_warning(const perfdata_reader *reader, size_t index)
{
    return index < reader->header.warnings.count ? reader->header.warnings.items[index].text : NULL;
}
