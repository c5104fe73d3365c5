#include "analysis/ledger.h"

#include "analysis/scope.h"

/* Until its last entry is made, an account's `end` is the place of its next. */
perfdata_error *pd_ledger_open(struct pd_ledger *ledger, const struct pd_subtree *subtree)
{
    uint64_t count = VEC_LAST(&subtree->sums)->samples;
    TRY_ALLOC(count < SIZE_MAX / sizeof *ledger->entries);
    ledger->count = count;
    TRY_ALLOC(ledger->entries = pd_table_alloc((count + 1) * sizeof *ledger->entries));
    TRY_ALLOC(ledger->accounts = calloc(subtree->sums.count, sizeof *ledger->accounts));
    for (size_t i = 0; i < subtree->sums.count; i++)
        ledger->accounts[i].end = subtree->sums.items[i].samples;
    return NULL;
}

void pd_ledger_enter(struct pd_ledger *ledger, const struct pd_subtree *subtree,
                     const struct pd_sample_origin *origin, const pd_sample_list *samples)
{
    VEC_FOREACH (sample, samples) {
        struct pd_account *account = &ledger->accounts[pd_sum_before(subtree, sample->stack)];
        account->stack = sample->stack;
        ledger->entries[account->end++] = (struct pd_ledger_entry){
            .elapsed_ns =
                sample->time_ns == PD_UNKNOWN ? UINT64_MAX : pd_elapsed(origin, sample->time_ns),
            .period = sample->period,
            .task = sample->task,
            .cpu = sample->cpu};
    }
}

perfdata_error *pd_ledger_weigh(const struct pd_ledger *ledger,
                                const struct perfdata_filter *filter, const bool *kept_tasks,
                                struct pd_subtree *subtree, pd_weights *weights)
{
    uint64_t first = filter->from_ns,
             last = filter->to_ns ? filter->to_ns - 1 : UINT64_MAX - !!first;
    const struct pd_ledger_entry *entry = ledger->entries;
    struct pd_cost sum = {0};
    TRY(VEC_RESERVE(weights, subtree->sums.count));
    weights->count = 0;
    for (size_t i = 0; i + 1 < subtree->sums.count; i++) {
        struct pd_cost cost = {0};
        for (; entry < ledger->entries + ledger->accounts[i].end; entry++) {
            bool is_kept = (entry->elapsed_ns - first <= last - first) & kept_tasks[entry->task] &
                           pd_is_listed(filter->cpus, entry->cpu);
            pd_cost_add(&cost,
                        (struct pd_cost){.samples = is_kept, .period = is_kept * entry->period});
        }
        weights->items[weights->count] =
            (struct pd_weight){.cost = cost, .stack = ledger->accounts[i].stack};
        weights->count += cost.samples > 0;
        pd_cost_add(&sum, cost);
        subtree->sums.items[i + 1] = sum;
    }
    return NULL;
}

void pd_ledger_free(struct pd_ledger *ledger)
{
    pd_table_free(ledger->entries, (ledger->count + 1) * sizeof *ledger->entries);
    free(ledger->accounts);
    *ledger = (struct pd_ledger){0};
}
