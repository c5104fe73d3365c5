#include "import/buffers.h"

static perfdata_error *find_or_add(struct pd_buffers *buffers, struct pd_map *map, uint64_t key,
                                   size_t *place)
{
    if ((*place = pd_map_get(map, key)))
        return NULL;
    TRY(VEC_PUSH(&buffers->list, (struct pd_buffer){0}));
    return pd_map_add(map, key, *place = buffers->list.count);
}

/* An entry has an id, the index of its buffer, its processor or -1, and its thread. */
perfdata_error *pd_buffers_index(struct pd_buffers *buffers, struct pd_cursor *in)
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

perfdata_error *pd_buffer_of(struct pd_buffers *buffers, uint64_t id, int32_t cpu,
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

perfdata_error *pd_buffers_note(struct pd_buffers *buffers, const struct pd_record *record,
                                uint64_t id, int32_t cpu)
{
    struct pd_buffer *buffer;
    TRY(pd_buffer_of(buffers, id, cpu, &buffer));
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

/* Some kernels take the time of the record that ends a loss before they take that of the report. */
uint64_t pd_loss_start(const struct pd_buffer *buffer, uint64_t time)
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

/* All buffers have one size, so one with much less in it than another was not full. */
uint64_t pd_buffers_whole_since(const struct pd_buffers *buffers)
{
    uint64_t most = 0, since = 0;
    VEC_FOREACH (buffer, &buffers->list)
        most = MAX(most, buffer->bytes);
    VEC_FOREACH (buffer, &buffers->list)
        if (buffer->bytes > most / 2)
            since = MAX(since, buffer->first);
    return since;
}

void pd_buffers_free(struct pd_buffers *buffers)
{
    VEC_FREE(&buffers->list);
    pd_map_free(&buffers->by_id);
    pd_map_free(&buffers->by_index);
    pd_map_free(&buffers->by_cpu);
    pd_map_free(&buffers->indexed_cpus);
}
