#include "store/index.h"

enum { LARGEST_PIECE = 1 << 20 }; /* of the packed profile, in a row */

static perfdata_error *write_samples(struct pd_index *index, struct pd_samples *samples)
{
    VEC_FOREACH (block, &samples->blocks)
        TRY(PD_WRITE(index->writer, PD_PACKS, index->ids,
                     (struct pd_pack_row){
                         .part = pd_integer(samples == &index->samples ? PD_PACK_SAMPLES
                                                                       : PD_PACK_INTERVALS),
                         .earliest_ns = pd_integer(block->earliest_ns),
                         .latest_ns = pd_integer(block->latest_ns),
                         .bytes = pd_blob(block->bytes.items, block->bytes.count),
                     }));
    pd_samples_free(samples);
    return NULL;
}

/* Intervals come as they end, and wait to be put in the order in which they began. */
perfdata_error *pd_index_add(struct pd_index *index, const struct pd_sample *sample)
{
    if (sample->wait.waker == PD_WAKER_INTERRUPT && sample->wait.waker_stack)
        TRY(pd_map_set(&index->interrupts, sample->wait.waker_stack, true));
    if (sample->wait.sleep == PD_SLEEP_UNINTERRUPTIBLE && sample->stack)
        TRY(pd_map_set(&index->uninterruptible, sample->stack, true));
    if (index->sink->recording->events.items[sample->event - 1].derived)
        return pd_samples_add(&index->intervals, sample);
    TRY(pd_samples_add(&index->samples, sample));
    return index->samples.room ? NULL : write_samples(index, &index->samples);
}

static perfdata_error *write_wakers(const struct pd_index *index)
{
    MAP_FOREACH (slot, &index->interrupts) {
        enum pd_waker waker =
            pd_waker_kind(&index->sink->recording->profile, PD_WAKER_INTERRUPT, slot->key);
        if (waker != PD_WAKER_INTERRUPT)
            TRY(PD_WRITE(
                index->writer, PD_WAKERS, index->ids,
                (struct pd_waker_row){.stack = pd_integer(slot->key), .waker = pd_integer(waker)}));
    }
    return NULL;
}

/* The view off_cpu takes an uninterruptible sleep for a disk's unless _wakers has its stack. */
static perfdata_error *write_sleeps(const struct pd_index *index)
{
    MAP_FOREACH (slot, &index->uninterruptible)
        if (!pd_map_get(&index->interrupts, slot->key) &&
            pd_awaited(&index->sink->recording->profile, slot->key) != PD_AWAITS_DISK)
            TRY(PD_WRITE(index->writer, PD_WAKERS, index->ids,
                         (struct pd_waker_row){.stack = pd_integer(slot->key)}));
    return NULL;
}

perfdata_error *pd_index_finish(struct pd_index *index, const struct pd_name_ids *names)
{
    struct pd_sample_limits any = {.events = SIZE_MAX, .tasks = SIZE_MAX, .stacks = SIZE_MAX};
    TRY(write_samples(index, &index->samples));
    TRY(pd_samples_sort(&index->intervals, any));
    TRY(write_samples(index, &index->intervals));
    TRY(write_wakers(index));
    TRY(write_sleeps(index));
    AUTO_VEC pd_bytes bytes = {0};
    TRY(pd_pack_profile(&index->sink->recording->profile, names, &bytes));
    for (size_t at = 0; at < bytes.count; at += LARGEST_PIECE)
        TRY(PD_WRITE(
            index->writer, PD_PACKS, index->ids,
            (struct pd_pack_row){
                .part = pd_integer(PD_PACK_PROFILE),
                .bytes = pd_blob(bytes.items + at, MIN(bytes.count - at, (size_t)LARGEST_PIECE))}));
    return NULL;
}

void pd_index_free(struct pd_index *index)
{
    pd_map_free(&index->interrupts);
    pd_map_free(&index->uninterruptible);
    pd_samples_free(&index->samples);
    pd_samples_free(&index->intervals);
}

perfdata_error *pd_index_delete(sqlite3 *sql, const struct pd_ids *ids)
{
    static const enum pd_table tables[] = {PD_PACKS,  PD_SAMPLED, PD_PRESENCE,
                                           PD_TOTALS, PD_CALLS,   PD_WAKERS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(pd_delete_rows(sql, tables[i], ids));
    return NULL;
}
