/* The stretches of time in which samples were lost, or were not taken because of throttling. */
#include "import/importer.h"

/* perf ends a recording with each event's total of what the LOST records have already counted. */
uint64_t pd_lost_samples(const struct pd_tally *tally)
{
    return MAX(tally->lost_records, tally->lost_by_event) + tally->lost_in_hardware;
}

static perfdata_error *write_gap(struct pd_importer *importer, const char *kind,
                                 const struct pd_attr *attr, int32_t cpu, uint64_t start,
                                 uint64_t end, uint64_t lost)
{
    uint32_t event = 0;
    if (attr)
        TRY(pd_import_event(importer, attr, &event));
    return PD_INSERT(importer->writer, PD_GAPS, pd_recording_id(importer), TEXT(kind),
                     pd_id(importer, PD_EVENTS, event), INT_IF(cpu >= 0, cpu), pd_nonzero(start),
                     pd_nonzero(end), pd_nonzero(lost));
}

/* The samples that an event would have taken in `span`, where its rate says. */
static uint64_t samples_in(const struct pd_attr *attr, uint64_t span)
{
    if (attr && attr->flags & ATTR_FREQUENCY)
        return (uint64_t)MIN((double)span * (double)attr->period / 1e9, 1e15);
    return attr && pd_counts_time(attr) && attr->period ? span / attr->period : 0;
}

static perfdata_error *on_throttle(struct pd_importer *importer, const struct pd_record *record,
                                   struct pd_cursor *in, int32_t cpu)
{
    uint64_t time = pd_u64(in), id = pd_u64(in), stream = pd_u64(in);
    if (in->failed || !time)
        return NULL;
    const struct pd_attr *attr = pd_map_get_pointer(&importer->reader->header.attr_by_id, id);
    uint64_t since = pd_map_get(&importer->throttled, stream);
    if (record->type == RECORD_THROTTLE) {
        importer->tally.throttles++;
        if (since)
            TRY(write_gap(importer, "throttled", attr, cpu, since, 0, 0));
        return pd_map_set(&importer->throttled, stream, time);
    }
    pd_map_remove(&importer->throttled, stream);
    if (!since || time < since)
        return NULL;
    importer->tally.throttled_ns += time - since;
    importer->tally.throttled_samples += samples_in(attr ? attr : record->attr, time - since);
    return write_gap(importer, "throttled", attr ? attr : record->attr, cpu, since, time, 0);
}

static perfdata_error *on_loss(struct pd_importer *importer, const struct pd_record *record,
                               struct pd_cursor *in, int32_t cpu)
{
    struct pd_tally *tally = &importer->tally;
    if (record->type == RECORD_LOST)
        pd_take(in, 8); /* id */
    uint64_t lost = pd_u64(in);
    if (!lost || (record->type == RECORD_LOST_SAMPLES && record->misc & MISC_LOST_BY_FILTER))
        return NULL;
    if (record->type == RECORD_LOST_SAMPLES && !record->time) {
        tally->lost_by_event += lost;
        return NULL;
    }
    *(record->type == RECORD_LOST ? &tally->lost_records : &tally->lost_in_hardware) += lost;
    /* A loss is reported when there is room again; it began after that buffer's last sample. */
    return write_gap(importer, "lost", record->attr, cpu, pd_map_get(&importer->last_on_cpu, cpu),
                     record->time, lost);
}

perfdata_error *pd_import_gap(struct pd_importer *importer, const struct pd_record *record)
{
    const struct pd_header *header = &importer->reader->header;
    struct pd_cursor in = pd_record_body(header, record);
    int32_t cpu = pd_record_origin(header, record).cpu;
    if (record->type == RECORD_THROTTLE || record->type == RECORD_UNTHROTTLE)
        TRY(on_throttle(importer, record, &in, cpu));
    else
        TRY(on_loss(importer, record, &in, cpu));
    importer->reader->damaged_records += in.failed;
    return NULL;
}

perfdata_error *pd_gaps_finish(struct pd_importer *importer)
{
    MAP_FOREACH (slot, &importer->throttled)
        TRY(write_gap(importer, "throttled", NULL, -1, slot->value, 0, 0));
    return NULL;
}
