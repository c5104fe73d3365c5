#include "import/gaps.h"

#include "base/sort.h"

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
    return pd_sink_fact(gaps->sink,
                        (struct pd_gap_fact){.kind = pd_string(gap.kind),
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
    TRY(pd_buffers_note(&gaps->buffers, record, id, cpu));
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
    TRY(pd_buffer_of(&gaps->buffers, id, is_total ? -1 : cpu, &buffer));
    if (buffer) {
        buffer->lost += is_total ? lost : 0;
        buffer->reported += is_of_buffer ? lost : 0;
    }
    if (is_total) {
        losses->lost_by_event += lost;
        return NULL;
    }
    *(is_of_buffer ? &losses->lost_records : &losses->lost_in_hardware) += lost;
    uint64_t start = pd_loss_start(buffer, record->time);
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
        TRY(pd_buffers_index(&gaps->buffers, &in));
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
        gaps->overwritten_until = pd_buffers_whole_since(&gaps->buffers);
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
    pd_buffers_free(&gaps->buffers);
    pd_pauses_free(&gaps->pauses);
    VEC_FREE(&gaps->lost);
    VEC_FREE(&gaps->paused);
}
