#include "import/spans.h"

#include "model/event_names.h"

#include <inttypes.h>
#include <time.h>

enum { WRITTEN_AT_ONCE = 4096 };
enum { MOST_RETURN_PROBES = 64 }; /* that the kernel keeps pending for a thread */
enum { MOST_OPEN = 4096 };        /* in a thread; beyond that the oldest was abandoned */

/* What an event is to spans. All zero is nothing. */
struct pd_probe {
    uint32_t name;
    bool is_exit, is_of_function;
};

struct span {
    uint64_t start, end;
    uint32_t thread, name;
    bool is_of_function;
};

struct open_spans {
    VEC(struct span) list;
    size_t of_functions;
};

/* The kernel's own pairs need not begin and end in one thread. */
static bool is_probe(const struct pd_attr *attr)
{
    return pd_starts_with(attr->name, "probe") || pd_starts_with(attr->name, "sdt_") ||
           pd_starts_with(attr->name, "perfdata_") || strstr(attr->name, "__return");
}

static size_t name_length(const struct pd_attr *attr)
{
    const char *event = strchr(attr->name, ':') + 1;
    return event - attr->name + strcspn(event, ":/");
}

/* The length of the name without this ending, or 0. */
static size_t stem_length(const struct pd_attr *attr, const char *ending)
{
    size_t length = name_length(attr) - MIN(name_length(attr), strlen(ending));
    return pd_starts_with(attr->name + length, ending) &&
                   attr->name + length > strchr(attr->name, ':') + 1
               ? length
               : 0;
}

static perfdata_error *pair(struct pd_span_importer *spans, const struct pd_attr *entry,
                            const struct pd_attr *exit)
{
    struct pd_probe *probes = spans->probes.items;
    for (size_t i = 0; i < PD_PROBE_ENDINGS && !probes[entry->index].name; i++) {
        size_t length = stem_length(entry, pd_probe_endings[i][0]);
        if (!length || length != stem_length(exit, pd_probe_endings[i][1]) ||
            strncmp(entry->name, exit->name, length) != 0)
            continue;
        const char *start = strchr(entry->name, ':') + 1;
        AUTO_FREE char *name =
            strndup(start, MIN(entry->name + length - start, PD_LONGEST_SPAN_NAME));
        TRY_ALLOC(name);
        TRY(pd_strings_add_valid(&spans->names, name, &probes[entry->index].name));
        probes[entry->index].is_of_function = !i;
        probes[exit->index] = (struct pd_probe){probes[entry->index].name, .is_exit = true};
    }
    return NULL;
}

static perfdata_error *find_pairs(struct pd_span_importer *spans)
{
    enum { MOST_PROBES = 2048 };
    const struct pd_header *header = spans->events->header;
    AUTO_VEC VEC(const struct pd_attr *) probes = {0};
    TRY(VEC_EXTEND(&spans->probes, header->attrs.count));
    VEC_FOREACH (attr, &header->attrs)
        if ((*attr)->type == EVENT_TRACEPOINT && strchr((*attr)->name, ':') &&
            probes.count < MOST_PROBES)
            TRY(VEC_PUSH(&probes, *attr));
    VEC_FOREACH (exit, &probes)
        for (const struct pd_attr **entry = probes.items;
             is_probe(*exit) && entry <= VEC_LAST(&probes); entry++)
            TRY(pair(spans, *entry, *exit));
    return NULL;
}

static perfdata_error *enter(struct open_spans *open, struct span span)
{
    if (span.is_of_function && open->of_functions == MOST_RETURN_PROBES)
        return NULL;
    if (open->list.count == MOST_OPEN) {
        open->of_functions -= open->list.items->is_of_function;
        memmove(open->list.items, open->list.items + 1, --open->list.count * sizeof span);
    }
    TRY(VEC_PUSH(&open->list, span));
    open->of_functions += span.is_of_function;
    return NULL;
}

/* A function that returns has left all those that it called, if by an exception or longjmp(). */
static perfdata_error *leave(struct pd_span_importer *spans, struct open_spans *open, uint32_t name,
                             uint64_t time)
{
    size_t place = open->list.count;
    while (place && open->list.items[place - 1].name != name)
        place--;
    if (!place--)
        return NULL;
    struct span span = open->list.items[place];
    size_t kept = place;
    for (size_t i = place; i < open->list.count; i++) {
        const struct span *inner = &open->list.items[i];
        if (i == place || (span.is_of_function && inner->is_of_function))
            open->of_functions -= inner->is_of_function;
        else
            open->list.items[kept++] = *inner;
    }
    open->list.count = kept;
    span.end = MAX(time, span.start);
    return pd_spool_push(&spans->held, &span, sizeof span);
}

perfdata_error *pd_spans_sample(struct pd_span_importer *spans, const struct pd_perf_sample *sample)
{
    if (!spans->probes.count)
        TRY(find_pairs(spans));
    if (sample->attr->index >= spans->probes.count || sample->time > INT64_MAX)
        return NULL;
    struct pd_probe probe = spans->probes.items[sample->attr->index];
    struct pd_thread *thread;
    if (!probe.name)
        return NULL;
    spans->faults.is_thinned |= pd_shows_thinning(sample);
    TRY(pd_machine_thread(spans->machine, sample->origin.pid, sample->origin.tid, &thread));
    struct open_spans *open = pd_map_get_pointer(&spans->open, thread->id);
    if (!open) {
        AUTO_FREE struct open_spans *fresh = calloc(1, sizeof *fresh);
        TRY_ALLOC(fresh);
        TRY(pd_map_add_pointer(&spans->open, thread->id, fresh));
        open = TAKE(fresh);
    }
    return probe.is_exit ? leave(spans, open, probe.name, sample->time)
                         : enter(open, (struct span){.start = sample->time,
                                                     .thread = thread->id,
                                                     .name = probe.name,
                                                     .is_of_function = probe.is_of_function});
}

static perfdata_error *write_span(struct pd_span_importer *spans, uint32_t thread, uint64_t start,
                                  uint64_t end, const char *name)
{
    return pd_sink_row(spans->sink, (struct pd_span_row){.position = pd_integer(++spans->written),
                                                         .thread = pd_integer(thread),
                                                         .time_ns = pd_integer(start),
                                                         .duration_ns = pd_integer(end - start),
                                                         .name = pd_string(name)});
}

static bool may_be_thinned(const struct pd_span_importer *spans)
{
    for (size_t i = 0; i < spans->probes.count; i++)
        if (spans->probes.items[i].name && pd_may_be_thinned(spans->events->header->attrs.items[i]))
            return true;
    return false;
}

perfdata_error *pd_spans_write(struct pd_span_importer *spans)
{
    if (pd_spool_is_empty(&spans->held) || (!spans->gaps->end && may_be_thinned(spans)))
        return NULL;
    uint64_t known_until = pd_gaps_known_until(spans->gaps);
    for (size_t i = 0; i < WRITTEN_AT_ONCE; i++) {
        const void *item;
        TRY(pd_spool_peek(&spans->held, sizeof(struct span), &item));
        const struct span *span = item;
        if (!span || span->end > known_until)
            break;
        pd_spool_pop(&spans->held, sizeof *span);
        enum pd_doubt doubt = spans->faults.is_thinned
                                  ? PD_DOUBT_THINNED
                                  : pd_gaps_doubt(spans->gaps, span->start, span->end);
        spans->faults.by_doubt[doubt]++;
        if (!doubt)
            TRY(write_span(spans, span->thread, span->start, span->end,
                           pd_strings_get(&spans->names, span->name)));
    }
    return NULL;
}

static perfdata_error *write_logged(struct pd_span_importer *spans,
                                    const struct pd_logged_span *span)
{
    const struct pd_thread *thread = pd_machine_latest_thread(spans->machine, span->tid);
    spans->faults.logged++;
    if (thread)
        return write_span(spans, thread->id, span->start, span->end,
                          pd_strings_get(&spans->file.names, span->name));
    spans->faults.strangers++;
    spans->stranger = spans->stranger ?: span;
    return NULL;
}

perfdata_error *pd_spans_pass(struct pd_span_importer *spans, uint64_t time)
{
    uint64_t first = spans->gaps->pauses.first_record ?: time;
    for (; spans->next_logged < spans->file.spans.count; spans->next_logged++) {
        const struct pd_logged_span *span = &spans->file.spans.items[spans->next_logged];
        if (span->end >= time)
            break;
        if (span->end >= first && span->start <= (spans->gaps->end ?: time))
            TRY(write_logged(spans, span));
    }
    return NULL;
}

static const char *name_of_clock(const struct pd_attr *attr)
{
    switch (attr->clock) {
    case CLOCK_MONOTONIC:
        return "CLOCK_MONOTONIC";
    case CLOCK_MONOTONIC_RAW:
        return "CLOCK_MONOTONIC_RAW";
    case CLOCK_BOOTTIME:
        return "CLOCK_BOOTTIME";
    case CLOCK_REALTIME:
        return "CLOCK_REALTIME";
    default:
        return "the clock of perf's -k";
    }
}

/* What a time that is not in the recording looks like. */
static const char *guess_clock(uint64_t time, uint64_t first, uint64_t last)
{
    const double since_1970 = 1e18, until_2100 = 4.1e18;
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    static const char *const dates[] = {"nanoseconds since 1970", "microseconds since 1970",
                                        "milliseconds since 1970", "seconds since 1970"};
    double scale = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, scale *= 1000)
        if (i && ((double)time + 1) * scale >= (double)first &&
            (double)time * scale <= (double)last)
            return units[i];
    scale = 1;
    for (size_t i = 0; i < COUNT_OF(dates); i++, scale *= 1000)
        if (!i || (double)time * 2 < (double)first || (double)time > (double)last * 2)
            if ((double)time * scale >= since_1970 && (double)time * scale < until_2100)
                return dates[i];
    return "that of another clock or another run";
}

static perfdata_error *check_log(const struct pd_span_importer *spans)
{
    const struct pd_span_file *file = &spans->file;
    const struct pd_attr *attr = spans->events->header->attrs.items[0];
    const struct pd_logged_span *span = file->spans.items;
    uint64_t first = spans->gaps->pauses.first_record, last = spans->gaps->end;
    if (!(attr->flags & ATTR_USE_CLOCKID))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s, line %zu: its times cannot be placed, as the recording is on perf's "
                        "own clock, which no program can read; record with -k mono or with "
                        "`perfdata record`, and log CLOCK_MONOTONIC",
                        file->path, span->line);
    if (!spans->faults.logged)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s, line %zu: the time %" PRIu64 " looks like %s, and no span is within "
                        "the recording, which is on %s from %" PRIu64 " to %" PRIu64
                        " ns; log that clock",
                        file->path, span->line, span->start, guess_clock(span->start, first, last),
                        name_of_clock(attr), first, last);
    if (!spans->stranger || spans->faults.strangers < spans->faults.logged)
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s, line %zu: the recording has no thread %" PRId32 ", nor any other of the "
                    "file's; log gettid(), in the pid namespace that perf runs in",
                    file->path, spans->stranger->line, spans->stranger->tid);
}

perfdata_error *pd_spans_finish(struct pd_span_importer *spans)
{
    TRY(pd_spans_pass(spans, UINT64_MAX));
    return spans->file.path && spans->events->header->attrs.count ? check_log(spans) : NULL;
}

void pd_span_importer_free(struct pd_span_importer *spans)
{
    MAP_FOREACH (slot, &spans->open) {
        VEC_FREE(&((struct open_spans *)slot->pointer)->list);
        free(slot->pointer);
    }
    pd_map_free(&spans->open);
    VEC_FREE(&spans->probes);
    pd_strings_free(&spans->names);
    pd_spool_free(&spans->held);
    pd_span_file_free(&spans->file);
}
