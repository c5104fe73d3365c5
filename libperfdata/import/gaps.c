#include "import/gaps.h"

static perfdata_error *find_or_add(struct pd_buffers *buffers, struct pd_map *map, uint64_t key,
                                   size_t *place)
{
    if ((*place = pd_map_get(map, key)))
        return NULL;
    TRY(VEC_PUSH(&buffers->list, (struct pd_buffer){0}));
    return pd_map_add(map, key, *place = buffers->list.count);
}

/* Takes in perf's index of ids. An entry has an id, the index of its buffer, its processor or -1,
 * and its thread. */
static perfdata_error *buffers_index(struct pd_buffers *buffers, struct pd_cursor *in)
{
    struct pd_words entries = pd_take_words(in, pd_u64(in), 4);
    for (size_t i = 0, place; i < entries.count; i += 4) {
        TRY(find_or_add(buffers, &buffers->by_index, pd_word(&entries, i + 1), &place));
        TRY(pd_map_set(&buffers->by_id, pd_word(&entries, i), place));
        int32_t cpu = (int32_t)pd_word(&entries, i + 2);
        if (cpu < 0)
            continue;
        TRY(pd_map_set(&buffers->by_cpu, cpu, place));
        TRY(pd_map_set(&buffers->indexed_cpus, cpu, true));
    }
    return NULL;
}

/* `id` may be 0 and `cpu` -1. `*buffer` is NULL if they do not tell, and else is valid until the
 * next call. */
static perfdata_error *buffer_of(struct pd_buffers *buffers, uint64_t id, int32_t cpu,
                                 struct pd_buffer **buffer)
{
    /* With --per-thread a processor's records are in many buffers. */
    bool is_per_thread = buffers->by_index.count && !buffers->indexed_cpus.count;
    size_t place = id && (buffers->by_index.count || cpu < 0) ? pd_map_get(&buffers->by_id, id) : 0;
    if (!place && buffers->by_index.count == 1)
        place = 1;
    else if (!place && cpu >= 0 && !is_per_thread)
        TRY(find_or_add(buffers, &buffers->by_cpu, cpu, &place));
    else if (!place && id && pd_map_get(&buffers->header->attr_by_id, id))
        TRY(find_or_add(buffers, &buffers->by_id, id, &place));
    *buffer = place ? &buffers->list.items[place - 1] : NULL;
    return NULL;
}

/* Takes in a record that has a time. */
static perfdata_error *buffers_note(struct pd_buffers *buffers, const struct pd_record *record,
                                    uint64_t id, int32_t cpu)
{
    struct pd_buffer *buffer;
    TRY(buffer_of(buffers, id, cpu, &buffer));
    buffers->news++;
    buffers->has_strays |= !buffer;
    if (buffer) {
        buffer->first = buffer->first ?: record->time;
        buffer->before_last = buffer->last ?: record->time;
        buffer->last = MAX(buffer->last, record->time);
        buffer->bytes += record->size;
    }
    return NULL;
}

/* When the loss began that the kernel reported at `time`; 0 if that is unknown. Accepts NULL. Some
 * kernels take the time of the record that ends a loss before they take that of the report. */
static uint64_t loss_start(const struct pd_buffer *buffer, uint64_t time)
{
    enum { SAME_MOMENT_NS = 100000 };
    return !buffer ? 0 : time - buffer->last < SAME_MOMENT_NS ? buffer->before_last : buffer->last;
}

/* A buffer that has had no record is not full. */
uint64_t pd_buffers_whole_until(struct pd_buffers *buffers)
{
    if (buffers->news >= buffers->list.count) {
        buffers->whole_until = buffers->news = 0;
        VEC_FOREACH (buffer, &buffers->list)
            if (buffer->last)
                buffers->whole_until = MIN(buffers->whole_until ?: UINT64_MAX, buffer->before_last);
    }
    return buffers->has_strays ? 0 : buffers->whole_until;
}

/* With --overwrite a full buffer drops its oldest records. None was dropped after this time. All
 * buffers have one size, so one with much less in it than another was not full. */
static uint64_t buffers_whole_since(const struct pd_buffers *buffers)
{
    uint64_t most = 0, since = 0;
    VEC_FOREACH (buffer, &buffers->list)
        most = MAX(most, buffer->bytes);
    VEC_FOREACH (buffer, &buffers->list)
        if (buffer->bytes > most / 2)
            since = MAX(since, buffer->first);
    return since;
}

static void buffers_free(struct pd_buffers *buffers)
{
    VEC_FREE(&buffers->list);
    pd_map_free(&buffers->by_id);
    pd_map_free(&buffers->by_index);
    pd_map_free(&buffers->by_cpu);
    pd_map_free(&buffers->indexed_cpus);
}

enum { MOST_STRETCHES = 1 << 20 }; /* the last then grows over all later ones */

struct gap {
    const char *kind;
    const struct pd_attr *attr; /* may be NULL */
    int32_t cpu;                /* or -1 */
    uint64_t start, end, lost;  /* 0 if unknown */
};

static perfdata_error *add_gap(struct pd_gaps *gaps, struct gap gap)
{
    uint32_t event = 0;
    if (gap.attr)
        TRY(pd_event_of(gaps->events, gap.attr, &event));
    return pd_sink_row(gaps->sink, (struct pd_gap_row){.kind = pd_string(gap.kind),
                                                       .event = pd_nonzero(event),
                                                       .cpu = PD_INTEGER_IF(gap.cpu >= 0, gap.cpu),
                                                       .start_ns = pd_nonzero(gap.start),
                                                       .end_ns = pd_nonzero(gap.end),
                                                       .lost = pd_nonzero(gap.lost)});
}

static perfdata_error *add_stretch(pd_stretches *stretches, struct pd_stretch added)
{
    while (stretches->count &&
           (VEC_LAST(stretches)->end > added.start || stretches->count == MOST_STRETCHES)) {
        struct pd_stretch last = stretches->items[--stretches->count];
        added = (struct pd_stretch){MIN(last.start, added.start), MAX(last.end, added.end)};
    }
    return VEC_PUSH(stretches, added);
}

static bool overlaps(const pd_stretches *stretches, uint64_t start, uint64_t end)
{
    size_t begun = end ? VEC_COUNT_UP_TO(stretches, end - 1) : 0;
    return begun && stretches->items[begun - 1].end > start;
}

static perfdata_error *note(struct pd_gaps *gaps, const struct pd_record *record, uint64_t id,
                            int32_t cpu)
{
    TRY(buffers_note(&gaps->buffers, record, id, cpu));
    uint64_t paused = pd_pauses_note(&gaps->pauses, record);
    if (!paused)
        return NULL;
    TRY(add_stretch(&gaps->paused, (struct pd_stretch){paused, record->time}));
    return add_gap(gaps,
                   (struct gap){.kind = "paused", .cpu = -1, .start = paused, .end = record->time});
}

perfdata_error *pd_gaps_note_sample(struct pd_gaps *gaps, const struct pd_record *record,
                                    const struct pd_perf_sample *sample)
{
    return note(gaps, record, sample->id, sample->origin.cpu);
}

perfdata_error *pd_gaps_note_other(struct pd_gaps *gaps, const struct pd_record *record)
{
    const struct pd_header *header = &gaps->reader->header;
    return note(gaps, record, pd_record_id(header, record), pd_record_origin(header, record).cpu);
}

/* The samples that an event would have taken in `span`, where its rate says. */
static uint64_t samples_in(const struct pd_attr *attr, uint64_t span)
{
    if (attr && attr->flags & ATTR_FREQUENCY)
        return (uint64_t)MIN((double)span * (double)attr->period / 1e9, 1e15);
    return attr && pd_counts_time(attr) && attr->period ? span / attr->period : 0;
}

static perfdata_error *on_throttle(struct pd_gaps *gaps, const struct pd_record *record,
                                   struct pd_cursor *in, int32_t cpu)
{
    uint64_t time = pd_u64(in), id = pd_u64(in), stream = pd_u64(in);
    if (in->failed || !time)
        return NULL;
    const struct pd_attr *attr = pd_map_get_pointer(&gaps->reader->header.attr_by_id, id);
    uint64_t since = pd_map_get(&gaps->throttled, stream);
    if (record->type == RECORD_THROTTLE) {
        gaps->losses.throttles++;
        if (since)
            TRY(add_gap(
                gaps, (struct gap){.kind = "throttled", .attr = attr, .cpu = cpu, .start = since}));
        return pd_map_set(&gaps->throttled, stream, time);
    }
    pd_map_remove(&gaps->throttled, stream);
    if (!since || time < since)
        return NULL;
    gaps->losses.throttled_ns += time - since;
    gaps->losses.throttled_samples += samples_in(attr ? attr : record->attr, time - since);
    return add_gap(gaps, (struct gap){.kind = "throttled",
                                      .attr = attr ?: record->attr,
                                      .cpu = cpu,
                                      .start = since,
                                      .end = time});
}

/* A loss is reported when there is room again. It began after that buffer's last record. */
static perfdata_error *on_loss(struct pd_gaps *gaps, const struct pd_record *record,
                               struct pd_cursor *in, int32_t cpu)
{
    struct pd_losses *losses = &gaps->losses;
    bool is_of_buffer = record->type == RECORD_LOST, is_total = !is_of_buffer && !record->time;
    uint64_t id = is_of_buffer ? pd_u64(in) : pd_record_id(&gaps->reader->header, record);
    uint64_t lost = pd_u64(in);
    if (!lost || (!is_of_buffer && record->misc & MISC_LOST_BY_FILTER))
        return NULL;
    struct pd_buffer *buffer;
    TRY(buffer_of(&gaps->buffers, id, is_total ? -1 : cpu, &buffer));
    if (buffer) {
        buffer->lost += is_total ? lost : 0;
        buffer->reported += is_of_buffer ? lost : 0;
    }
    if (is_total) {
        losses->lost_by_event += lost;
        return NULL;
    }
    *(is_of_buffer ? &losses->lost_records : &losses->lost_in_hardware) += lost;
    uint64_t start = loss_start(buffer, record->time);
    if (is_of_buffer)
        TRY(add_stretch(
            &gaps->lost,
            (struct pd_stretch){start ?: pd_buffers_whole_until(&gaps->buffers), record->time}));
    return add_gap(gaps, (struct gap){.kind = "lost",
                                      .attr = record->attr,
                                      .cpu = cpu,
                                      .start = start,
                                      .end = record->time,
                                      .lost = lost});
}

perfdata_error *pd_gaps_add(struct pd_gaps *gaps, const struct pd_record *record)
{
    const struct pd_header *header = &gaps->reader->header;
    struct pd_cursor in = pd_record_body(header, record);
    int32_t cpu = pd_record_origin(header, record).cpu;
    if (record->type == RECORD_THROTTLE || record->type == RECORD_UNTHROTTLE)
        TRY(on_throttle(gaps, record, &in, cpu));
    else if (record->type == RECORD_ID_INDEX)
        TRY(buffers_index(&gaps->buffers, &in));
    else
        TRY(on_loss(gaps, record, &in, cpu));
    gaps->reader->damaged_records += in.failed;
    return NULL;
}

/* A loss that lasted to the end has no record of its own, but shows in perf's totals. */
static perfdata_error *add_last_loss(struct pd_gaps *gaps)
{
    uint64_t start = UINT64_MAX;
    VEC_FOREACH (buffer, &gaps->buffers.list)
        if (buffer->lost > buffer->reported)
            start = MIN(start, buffer->last);
    if (!start || start == UINT64_MAX || !gaps->buffers.by_index.count)
        start = pd_buffers_whole_until(&gaps->buffers);
    return add_stretch(&gaps->lost, (struct pd_stretch){start, UINT64_MAX});
}

static bool overwrites(const struct pd_header *header)
{
    return header->attrs.count && header->attrs.items[0]->flags & ATTR_WRITE_BACKWARD;
}

perfdata_error *pd_gaps_finish(struct pd_gaps *gaps, uint64_t end)
{
    if (gaps->losses.lost_by_event > gaps->losses.lost_records)
        TRY(add_last_loss(gaps));
    if (overwrites(&gaps->reader->header))
        gaps->overwritten_until = buffers_whole_since(&gaps->buffers);
    gaps->end = MAX(pd_pauses_last_on(&gaps->pauses, end), 1);
    MAP_FOREACH (slot, &gaps->throttled)
        TRY(add_gap(gaps, (struct gap){.kind = "throttled", .cpu = -1, .start = slot->value}));
    return NULL;
}

uint64_t pd_gaps_known_until(struct pd_gaps *gaps)
{
    if (gaps->end)
        return UINT64_MAX;
    uint64_t whole_until = pd_buffers_whole_until(&gaps->buffers);
    return overwrites(&gaps->reader->header)
               ? 0
               : MIN(whole_until, pd_pauses_known_until(&gaps->pauses));
}

enum pd_doubt pd_gaps_doubt(const struct pd_gaps *gaps, uint64_t start, uint64_t end)
{
    if (start < gaps->overwritten_until || overlaps(&gaps->lost, start, end))
        return PD_DOUBT_LOST;
    return overlaps(&gaps->paused, start, end) ? PD_DOUBT_PAUSED : PD_DOUBT_NONE;
}

struct pd_stretch pd_gaps_recorded(const struct pd_gaps *gaps)
{
    return (struct pd_stretch){pd_pauses_first_on(&gaps->pauses), gaps->end ?: UINT64_MAX};
}

void pd_gaps_free(struct pd_gaps *gaps)
{
    pd_map_free(&gaps->throttled);
    buffers_free(&gaps->buffers);
    pd_pauses_free(&gaps->pauses);
    VEC_FREE(&gaps->lost);
    VEC_FREE(&gaps->paused);
}
