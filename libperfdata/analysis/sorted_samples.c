#include "analysis/sorted_samples.h"

#include "analysis/scope.h"

/* Until its last entry is made, a stack's `end` is the place of its next. */
perfdata_error *pd_sorted_samples_open(struct pd_sorted_samples *sorted,
                                       const struct pd_subtree *subtree)
{
    sorted->count = VEC_LAST(&subtree->sums)->samples;
    TRY_ALLOC(sorted->count < SIZE_MAX / sizeof *sorted->entries);
    TRY_ALLOC(sorted->entries = pd_table_alloc((sorted->count + 1) * sizeof *sorted->entries));
    TRY_ALLOC(sorted->stacks = calloc(subtree->sums.count, sizeof *sorted->stacks));
    for (size_t i = 0; i < subtree->sums.count; i++)
        sorted->stacks[i].end = subtree->sums.items[i].samples;
    return NULL;
}

static perfdata_error *find_kind(struct pd_sorted_samples *sorted, struct pd_sample_kind kind,
                                 uint32_t *number)
{
    uint64_t hash = pd_hash_pair((uint64_t)kind.task << 32 | (uint32_t)kind.cpu,
                                 (uint64_t)kind.elapsed << 32 | kind.period);
    MAP_FOREACH_MATCH (slot, &sorted->kind_numbers, hash)
        if (!memcmp(&sorted->kinds.items[ *number = slot->value - 1], &kind, sizeof kind))
            return NULL;
    *number = sorted->kinds.count;
    TRY(VEC_PUSH(&sorted->kinds, kind));
    return pd_map_add(&sorted->kind_numbers, hash, sorted->kinds.count);
}

/* Each step misses the cache, and in a loop of its own the misses overlap. */
perfdata_error *pd_sorted_samples_add(struct pd_sorted_samples *sorted,
                                      const struct pd_subtree *subtree,
                                      const struct pd_sample_origin *origin,
                                      const pd_sample_list *samples)
{
    AUTO_FREE uint32_t *places = calloc(samples->count + 1, sizeof *places);
    TRY_ALLOC(places);
    for (size_t i = 0; i < samples->count; i++)
        places[i] = pd_sum_before(subtree, samples->items[i].stack);
    for (size_t i = 0; i < samples->count; i++) {
        sorted->stacks[places[i]].stack = samples->items[i].stack;
        places[i] = sorted->stacks[places[i]].end++;
        __builtin_prefetch(&sorted->entries[places[i]], 1);
    }
    VEC_FOREACH (sample, samples) {
        uint64_t elapsed =
            sample->time_ns == PD_UNKNOWN ? UINT64_MAX : pd_elapsed(origin, sample->time_ns);
        struct pd_sorted_sample entry = {elapsed, sample->period};
        TRY(find_kind(
            sorted,
            (struct pd_sample_kind){sample->task, sample->cpu, elapsed >> 32, sample->period >> 32},
            &entry.kind));
        sorted->entries[places[sample - samples->items]] = entry;
    }
    return NULL;
}

perfdata_error *pd_sorted_samples_sum(const struct pd_sorted_samples *sorted,
                                      const struct perfdata_filter *filter, const bool *kept_tasks,
                                      struct pd_subtree *subtree, pd_stack_costs *stack_costs)
{
    uint64_t first = filter->from_ns,
             last = filter->to_ns ? filter->to_ns - 1 : UINT64_MAX - !!first;
    const struct pd_sorted_sample *entry = sorted->entries;
    struct pd_cost sum = {0};
    AUTO_FREE bool *kept_kinds = calloc(sorted->kinds.count + 1, sizeof *kept_kinds);
    TRY_ALLOC(kept_kinds);
    VEC_FOREACH (kind, &sorted->kinds)
        kept_kinds[kind - sorted->kinds.items] =
            kept_tasks[kind->task] && pd_is_listed(filter->cpus, kind->cpu);
    TRY(VEC_RESERVE(stack_costs, subtree->sums.count));
    stack_costs->count = 0;
    for (size_t i = 0; i + 1 < subtree->sums.count; i++) {
        struct pd_cost cost = {0};
        for (; entry < sorted->entries + sorted->stacks[i].end; entry++) {
            const struct pd_sample_kind *kind = &sorted->kinds.items[entry->kind];
            uint64_t elapsed = (uint64_t)kind->elapsed << 32 | entry->elapsed;
            uint64_t period = (uint64_t)kind->period << 32 | entry->period;
            bool is_kept = (elapsed - first <= last - first) & kept_kinds[entry->kind];
            pd_cost_add(&cost, (struct pd_cost){.samples = is_kept, .period = is_kept * period});
        }
        stack_costs->items[stack_costs->count] =
            (struct pd_stack_cost){.cost = cost, .stack = sorted->stacks[i].stack};
        stack_costs->count += cost.samples > 0;
        pd_cost_add(&sum, cost);
        subtree->sums.items[i + 1] = sum;
    }
    return NULL;
}

void pd_sorted_samples_free(struct pd_sorted_samples *sorted)
{
    pd_table_free(sorted->entries, (sorted->count + 1) * sizeof *sorted->entries);
    free(sorted->stacks);
    VEC_FREE(&sorted->kinds);
    pd_map_free(&sorted->kind_numbers);
    *sorted = (struct pd_sorted_samples){0};
}
