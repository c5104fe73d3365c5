#include "import/gaps.h"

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

static perfdata_error *on_loss(struct pd_gaps *gaps, const struct pd_record *record,
                               struct pd_cursor *in, int32_t cpu)
{
    struct pd_losses *losses = &gaps->losses;
    if (record->type == RECORD_LOST)
        pd_take(in, 8); /* id */
    uint64_t lost = pd_u64(in);
    if (!lost || (record->type == RECORD_LOST_SAMPLES && record->misc & MISC_LOST_BY_FILTER))
        return NULL;
    if (record->type == RECORD_LOST_SAMPLES && !record->time) {
        losses->lost_by_event += lost;
        return NULL;
    }
    *(record->type == RECORD_LOST ? &losses->lost_records : &losses->lost_in_hardware) += lost;
    /* A loss is reported when there is room again; it began after that buffer's last sample. */
    if (record->type == RECORD_LOST)
        pd_spans_lose(gaps->spans, pd_map_get(&gaps->last_on_cpu, cpu), record->time);
    return add_gap(gaps, (struct gap){.kind = "lost",
                                      .attr = record->attr,
                                      .cpu = cpu,
                                      .start = pd_map_get(&gaps->last_on_cpu, cpu),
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
    else
        TRY(on_loss(gaps, record, &in, cpu));
    gaps->reader->damaged_records += in.failed;
    return NULL;
}

perfdata_error *pd_gaps_finish(struct pd_gaps *gaps)
{
    /* A loss that lasted to the end has no record of its own. Whatever is still open may have
     * ended. */
    if (gaps->losses.lost_by_event > gaps->losses.lost_records)
        pd_spans_lose(gaps->spans, UINT64_MAX, UINT64_MAX);
    MAP_FOREACH (slot, &gaps->throttled)
        TRY(add_gap(gaps, (struct gap){.kind = "throttled", .cpu = -1, .start = slot->value}));
    return NULL;
}

void pd_gaps_free(struct pd_gaps *gaps)
{
    pd_map_free(&gaps->throttled);
    pd_map_free(&gaps->last_on_cpu);
}
