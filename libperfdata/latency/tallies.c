#include "latency/tallies.h"

#include "base/sort.h"

static perfdata_error *add_share(struct pd_tally *tally, uint64_t key, uint64_t amount,
                                 const struct pd_occurrence *occurrence)
{
    if (!pd_map_get(&tally->share_numbers, key)) {
        TRY(VEC_PUSH(&tally->shares, (struct pd_tally_share){.longest = *occurrence}));
        TRY(pd_map_add(&tally->share_numbers, key, tally->shares.count));
    }
    struct pd_tally_share *share = &tally->shares.items[pd_map_get(&tally->share_numbers, key) - 1];
    share->amount += amount;
    if (occurrence->duration_ns > share->longest.duration_ns)
        share->longest = *occurrence;
    return NULL;
}

static perfdata_error *add(const struct pd_snapshot *snapshot, struct pd_tally *tally,
                           const struct pd_occurrence *occurrence)
{
    if (!tally->count++ || occurrence->duration_ns > tally->worst.duration_ns)
        tally->worst = *occurrence;
    tally->total_ns += occurrence->duration_ns;
    tally->unfinished += occurrence->is_unfinished;
    TRY(pd_map_set(&tally->threads, snapshot->tasks.items[occurrence->task].thread, true));
    if (!occurrence->is_untimed)
        TRY(VEC_PUSH(&tally->durations, occurrence->duration_ns));
    if (occurrence->error)
        return add_share(tally, occurrence->error, 1, occurrence);
    const struct pd_stall *root = occurrence->stall ? occurrence->stall->root : NULL;
    if (!root || !root->waker)
        return NULL;
    uint64_t thread =
        root->waker == PD_WAKER_THREAD ? snapshot->tasks.items[root->waker_task].thread : 0;
    return add_share(tally, thread * PD_WAKER_KINDS + root->waker, occurrence->duration_ns,
                     occurrence);
}

perfdata_error *pd_tally(struct pd_tallies *tallies, const struct pd_occurrence *occurrence)
{
    const char *comm = tallies->snapshot->tasks.items[occurrence->task].comm ?: "[unknown]";
    struct pd_map *numbers = &tallies->numbers[occurrence->delay];
    __auto_type rows = &tallies->rows[occurrence->delay];
    uint32_t name;
    TRY(pd_strings_add(&tallies->texts, comm, &name));
    uint64_t key = (uint64_t)name << 32 | occurrence->subject;
    if (!pd_map_get(numbers, key)) {
        TRY(VEC_PUSH(rows, (struct pd_tally){.comm = comm}));
        TRY(pd_map_add(numbers, key, rows->count));
    }
    TRY(add(tallies->snapshot, &rows->items[pd_map_get(numbers, key) - 1], occurrence));
    return add(tallies->snapshot, &tallies->totals[occurrence->delay], occurrence);
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_shares(const void *first, const void *second)
{
    const struct pd_tally_share *a = first, *b = second;
    return descending(a->amount, b->amount)
               ?: descending(b->longest.elapsed_ns, a->longest.elapsed_ns);
}

static int compare_tallies(const void *first, const void *second)
{
    const struct pd_tally *a = first, *b = second;
    return descending(a->total_ns, b->total_ns)
               ?: descending(a->count, b->count)
               ?: strcmp(a->comm, b->comm)
                      ?: descending(b->worst.subject, a->worst.subject);
}

static perfdata_error *sort_tally(struct pd_tally *tally)
{
    if (tally->shares.count)
        qsort(tally->shares.items, tally->shares.count, sizeof(struct pd_tally_share),
              compare_shares);
    return VEC_SORT(&tally->durations);
}

perfdata_error *pd_tallies_sort(struct pd_tallies *tallies)
{
    for (int delay = 0; delay < PD_DELAY_KINDS; delay++) {
        __auto_type rows = &tallies->rows[delay];
        if (rows->count)
            qsort(rows->items, rows->count, sizeof *rows->items, compare_tallies);
        VEC_FOREACH (row, rows)
            TRY(sort_tally(row));
        TRY(sort_tally(&tallies->totals[delay]));
    }
    return NULL;
}

struct pd_value pd_tally_percentile(const struct pd_tally *tally, unsigned percent)
{
    uint64_t count = tally->durations.count;
    return PD_INTEGER_IF(count, tally->durations.items[(count * percent + 99) / 100 - 1]);
}

static void free_tally(struct pd_tally *tally)
{
    VEC_FREE(&tally->durations);
    VEC_FREE(&tally->shares);
    pd_map_free(&tally->threads);
    pd_map_free(&tally->share_numbers);
}

void pd_tallies_free(struct pd_tallies *tallies)
{
    for (int delay = 0; delay < PD_DELAY_KINDS; delay++) {
        VEC_FOREACH (row, &tallies->rows[delay])
            free_tally(row);
        VEC_FREE(&tallies->rows[delay]);
        pd_map_free(&tallies->numbers[delay]);
        free_tally(&tallies->totals[delay]);
    }
    pd_strings_free(&tallies->texts);
}
