#include "store/write/fields.h"

#include "base/map.h"
#include "base/text.h"

enum { BYTES_IN_QUEUE = 1 << 16, REMEMBERED = 4096 };

/* Fields that were written out, at a place that their hash gives. */
struct pd_written_fields {
    int64_t recording_id, sample;
    char json[240];
};

/* Each item is the number of a sample, and then its text with a NUL. */
struct pd_field_queue {
    struct pd_written_fields *written;
    int64_t recording_id;
    size_t size, capacity;
    char bytes[];
};

static perfdata_error *make_row(const struct pd_field_queue *queue, int64_t sample,
                                const char *json, size_t size, struct pd_row_output *output)
{
    struct pd_written_fields *earlier = &queue->written[pd_hash_bytes(json, size) % REMEMBERED];
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    char digits[24] = "", *first = &digits[sizeof digits - 1];
    if (size <= sizeof earlier->json && earlier->recording_id == queue->recording_id &&
        !memcmp(earlier->json, json, size)) {
        for (uint64_t back = sample - earlier->sample; back; back /= 10)
            *--first = (char)('0' + back % 10);
        json = first;
    } else if (!pd_is_valid_text(json)) {
        TRY_ALLOC(json = pd_valid_text(&arena, json, size - 1));
    } else if (size <= sizeof earlier->json) {
        earlier->recording_id = queue->recording_id;
        earlier->sample = sample;
        memcpy(earlier->json, json, size);
    }
    return PD_MAKE(output, PD_FIELDS,
                   (struct pd_fields_row){.sample = pd_integer(sample), .json = pd_string(json)});
}

static perfdata_error *make_rows(const void *context, struct pd_row_output *output)
{
    const struct pd_field_queue *queue = context;
    for (size_t at = 0, size; at < queue->size; at += size) {
        int64_t sample;
        memcpy(&sample, queue->bytes + at, sizeof sample);
        at += sizeof sample;
        size = strlen(queue->bytes + at) + 1;
        TRY(make_row(queue, sample, queue->bytes + at, size, output));
    }
    return NULL;
}

perfdata_error *pd_fields_flush(struct pd_field_writer *fields, const struct pd_ids *ids)
{
    return fields->queue ? pd_writer_make(fields->writer, ids, make_rows, TAKE(fields->queue))
                         : NULL;
}

perfdata_error *pd_fields_add(struct pd_field_writer *fields, const struct pd_ids *ids,
                              const struct pd_fields_row *row)
{
    const char *json = pd_string_of(row->json);
    int64_t sample = pd_integer_of(row->sample);
    if (!json)
        return NULL;
    size_t size = sizeof sample + strlen(json) + 1;
    if (fields->queue && fields->queue->size + size > fields->queue->capacity)
        TRY(pd_fields_flush(fields, ids));
    if (!fields->written)
        TRY_ALLOC(fields->written = calloc(REMEMBERED, sizeof *fields->written));
    if (!fields->queue) {
        size_t capacity = MAX(size, (size_t)BYTES_IN_QUEUE);
        TRY_ALLOC(fields->queue = malloc(sizeof *fields->queue + capacity));
        *fields->queue =
            (struct pd_field_queue){fields->written, pd_recording_id(ids), 0, capacity};
    }
    memcpy(mempcpy(fields->queue->bytes + fields->queue->size, &sample, sizeof sample), json,
           size - sizeof sample);
    fields->queue->size += size;
    return NULL;
}

void pd_field_writer_free(struct pd_field_writer *fields)
{
    free(TAKE(fields->queue));
    free(TAKE(fields->written));
}
