/* The rows of perfdata_spans(). It sorts each name's spans by length, and holds 56 bytes for each.
 */
#include "base/sort.h"
#include "latency/span_costs.h"
#include "store/read/rows.h"

#include <math.h>
#include <perfdata/latency.h>

struct row {
    struct pd_value kind, name, rank, count, total_ns, p50_ns, p90_ns, p99_ns, max_ns, from_ns,
        to_ns;
    struct pd_value duration_ns, typical_ns, at_ns, comm, pid, tid, state, function, stack;
};

static const char *const columns[PD_VALUES_IN(struct row)] = {
    "kind",   "name",   "rank",    "count", "total_ns",    "p50_ns",     "p90_ns",
    "p99_ns", "max_ns", "from_ns", "to_ns", "duration_ns", "typical_ns", "at_ns",
    "comm",   "pid",    "tid",     "state", "function",    "stack",
};

static const char *const states[] = {[PD_SPAN_RUNNING] = "running",
                                     [PD_SPAN_BLOCKED] = "blocked",
                                     [PD_SPAN_RUNNABLE] = "runnable",
                                     [PD_SPAN_UNKNOWN] = "unknown"};

/* A name's groups of spans. Each of the worst is one too. */
enum { SLOW, TYPICAL, FIRST_WORST };

struct name {
    uint64_t order;                /* the largest total comes first */
    VEC(struct pd_map_slot) spans; /* lengths, and places among all; the shortest first */
    uint32_t number, first_group;
};

struct reporter {
    perfdata_selection *selection;
    struct perfdata_spans_options options;
    pd_kept_spans spans;
    VEC(struct name) names;
    struct pd_span_costs costs;
    pd_excesses excesses;
    pd_chars path;
    perfdata_rows *rows;
};

static void free_reporter(struct reporter *reporter)
{
    VEC_FREE(&reporter->spans);
    VEC_FOREACH (name, &reporter->names)
        VEC_FREE(&name->spans);
    VEC_FREE(&reporter->names);
    pd_span_costs_free(&reporter->costs);
    VEC_FREE(&reporter->excesses);
    VEC_FREE(&reporter->path);
    perfdata_rows_free(reporter->rows);
}

static perfdata_error *sort_spans(struct reporter *reporter)
{
    TRY(VEC_EXTEND(&reporter->names, reporter->selection->spans.names.list.count + 1));
    VEC_FOREACH (kept, &reporter->spans) {
        struct name *name = &reporter->names.items[kept->span.name];
        uint64_t length = kept->span.end - kept->span.start;
        name->number = kept->span.name;
        name->order += MIN(length, INT64_MAX - name->order);
        TRY(VEC_PUSH(&name->spans, (struct pd_map_slot){length, {kept - reporter->spans.items}}));
    }
    VEC_FOREACH (name, &reporter->names) {
        name->order = name->spans.count ? INT64_MAX - name->order : UINT64_MAX;
        TRY(VEC_SORT(&name->spans));
    }
    return VEC_SORT(&reporter->names);
}

static bool is_shown(const struct reporter *reporter, const struct name *name)
{
    return name->spans.count &&
           (size_t)(name - reporter->names.items) < (reporter->options.limit ?: SIZE_MAX);
}

static const struct pd_kept_span *longest(const struct reporter *reporter, const struct name *name,
                                          size_t place)
{
    return &reporter->spans.items[name->spans.items[name->spans.count - 1 - place].value];
}

/* The typical spans are the middle half, less any that are slow. */
static perfdata_error *fill_groups(struct reporter *reporter, struct name *name)
{
    size_t count = name->spans.count;
    size_t slow =
        MAX((size_t)ceil((double)count * (reporter->selection->filter.slowest_percent ?: 1) / 100 -
                         1e-9),
            1);
    name->first_group = reporter->costs.groups.count;
    TRY(VEC_EXTEND(&reporter->costs.groups, name->first_group + FIRST_WORST));
    for (size_t i = 0; i < count; i++) {
        if (i < slow || (i >= count / 4 && i < count - count / 4))
            TRY(pd_add_to_span_group(&reporter->costs,
                                     name->first_group + (i < slow ? SLOW : TYPICAL),
                                     longest(reporter, name, i)));
        if (i < reporter->options.worst)
            TRY(pd_add_to_span_group(&reporter->costs, name->first_group + FIRST_WORST + i,
                                     longest(reporter, name, i)));
    }
    return NULL;
}

static perfdata_error *add_row(struct reporter *reporter, const struct name *name, const char *kind,
                               size_t rank, struct row row)
{
    row.kind = pd_string(kind);
    row.name = pd_string(pd_strings_get(&reporter->selection->spans.names, name->number));
    row.rank = pd_integer(rank);
    return pd_rows_add(reporter->rows, (const struct pd_value *)&row);
}

static struct pd_value percentile(const struct name *name, unsigned percent)
{
    return pd_integer(name->spans.items[(name->spans.count * percent + 99) / 100 - 1].key);
}

/* The next of 1, 2, 5, 10, 20 and so on; or with fewer steps to a decade, of 1, 3, 10 or 1, 10. */
static uint64_t next_bound(uint64_t length, int steps)
{
    static const unsigned factors[][3] = {[1] = {10}, [2] = {3, 10}, [3] = {2, 5, 10}};
    uint64_t decade = 1;
    while (decade <= length / 10)
        decade *= 10;
    for (int i = 0;; i++)
        if (decade * factors[steps][i] > length)
            return decade * factors[steps][i];
}

static size_t count_bins(const struct name *name, int steps)
{
    size_t count = 0;
    for (uint64_t bound = name->spans.items->key; bound <= VEC_LAST(&name->spans)->key;
         bound = next_bound(bound, steps))
        count++;
    return count;
}

static perfdata_error *add_histogram(struct reporter *reporter, const struct name *name)
{
    enum { MOST_BINS = 10 };
    int steps = 3;
    while (steps > 1 && count_bins(name, steps) > MOST_BINS)
        steps--;
    uint64_t from = name->spans.items->key > 0;
    while (from && next_bound(from, steps) <= name->spans.items->key)
        from = next_bound(from, steps);
    for (size_t rank = 1, done = 0; done < name->spans.count; rank++) {
        uint64_t to = next_bound(from, steps);
        size_t below = VEC_COUNT_UP_TO(&name->spans, to - 1);
        TRY(add_row(reporter, name, "histogram", rank,
                    (struct row){.count = pd_integer(below - done),
                                 .from_ns = pd_integer(from),
                                 .to_ns = pd_integer(MIN(to, INT64_MAX))}));
        done = below;
        from = to;
    }
    return NULL;
}

static perfdata_error *describe(struct reporter *reporter, const struct pd_excess *excess,
                                struct row *row)
{
    row->state = pd_string(states[excess->state]);
    if (!excess->function)
        return NULL;
    TRY(pd_waiter_path(&reporter->costs.waiters, excess->stack, excess->function, &reporter->path));
    row->function = pd_string(reporter->selection->profile->functions.items[excess->function].name);
    row->stack = pd_string(reporter->path.items);
    return NULL;
}

static double mean_of(const struct pd_span_group *group)
{
    return (double)group->total_ns / (double)MAX(group->count, 1);
}

static struct pd_value whole(double nanoseconds)
{
    return pd_integer(llround(fmin(nanoseconds, 0x1p62)));
}

static perfdata_error *add_excesses(struct reporter *reporter, const struct name *name)
{
    enum { WORTH_A_ROW = 20 }; /* one part in so many of the difference */
    const struct pd_span_group *slow = &reporter->costs.groups.items[name->first_group + SLOW],
                               *typical = slow + TYPICAL;
    double least = fmax((mean_of(slow) - mean_of(typical)) / WORTH_A_ROW, 1);
    if (!typical->count)
        return NULL;
    TRY(add_row(reporter, name, "excess", 0,
                (struct row){.count = pd_integer(slow->count),
                             .duration_ns = whole(mean_of(slow)),
                             .typical_ns = whole(mean_of(typical))}));
    TRY(pd_find_excesses(&reporter->costs, name->first_group + SLOW, name->first_group + TYPICAL,
                         &reporter->excesses));
    VEC_FOREACH (excess, &reporter->excesses) {
        struct row row = {.duration_ns = whole(excess->slow_ns),
                          .typical_ns = whole(excess->typical_ns)};
        if (excess->slow_ns - excess->typical_ns < least)
            break;
        TRY(describe(reporter, excess, &row));
        TRY(add_row(reporter, name, "excess", excess - reporter->excesses.items + 1, row));
    }
    return NULL;
}

static perfdata_error *add_worst(struct reporter *reporter, const struct name *name, size_t place)
{
    const struct pd_snapshot *snapshot = reporter->selection->snapshot;
    const struct pd_kept_span *kept = longest(reporter, name, place);
    const struct pd_task *task = &snapshot->tasks.items[snapshot->lives.items[kept->life].task];
    struct row row = {.duration_ns = pd_integer(kept->span.end - kept->span.start),
                      .at_ns = pd_integer(kept->elapsed_ns),
                      .comm = pd_string(task->comm),
                      .pid = pd_if_known(task->pid),
                      .tid = pd_if_known(task->tid)};
    TRY(pd_find_excesses(&reporter->costs, name->first_group + FIRST_WORST + place,
                         name->first_group + TYPICAL, &reporter->excesses));
    if (reporter->excesses.count &&
        reporter->excesses.items->slow_ns > reporter->excesses.items->typical_ns)
        TRY(describe(reporter, reporter->excesses.items, &row));
    return add_row(reporter, name, "worst", place + 1, row);
}

static perfdata_error *add_rows(struct reporter *reporter, const struct name *name)
{
    TRY(pd_stop_check(reporter->selection->stop));
    TRY(add_row(reporter, name, "total", name - reporter->names.items + 1,
                (struct row){.count = pd_integer(name->spans.count),
                             .total_ns = pd_integer(INT64_MAX - name->order),
                             .p50_ns = percentile(name, 50),
                             .p90_ns = percentile(name, 90),
                             .p99_ns = percentile(name, 99),
                             .max_ns = percentile(name, 100)}));
    TRY(add_histogram(reporter, name));
    TRY(add_excesses(reporter, name));
    for (size_t i = 0; i < MIN(reporter->options.worst, name->spans.count); i++)
        TRY(add_worst(reporter, name, i));
    return NULL;
}

perfdata_error *perfdata_spans(perfdata_selection *selection,
                               const struct perfdata_spans_options *options, perfdata_rows **result)
{
    AUTO(free_reporter) struct reporter reporter = {.selection = selection};
    struct perfdata_filter filter = selection->filter;
    TRY(pd_copy_options(&reporter.options, sizeof reporter.options, options));
    if (selection->recordings.count > 1)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "spans are shown for one recording; to compare several, give --span to diff");
    TRY(pd_refuse_keys(&filter, "spans"));
    if (filter.where || filter.matches || filter.cpus || filter.below || filter.drop)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "spans are chosen by their names, threads and times; give any other filter "
                        "of samples to report --span");
    TRY(pd_require_samples(selection, "spans"));
    filter.slowest_percent = 0;
    TRY(pd_selection_load(selection));
    TRY(pd_select_spans(selection, &filter, &reporter.spans));
    if (!selection->spans.all.count)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the recording has no spans; " PD_HOW_TO_GET_SPANS);
    TRY(sort_spans(&reporter));
    TRY(pd_span_costs_init(&reporter.costs, selection));
    VEC_FOREACH (name, &reporter.names)
        TRY(is_shown(&reporter, name) ? fill_groups(&reporter, name) : NULL);
    TRY(pd_sum_span_groups(&reporter.costs));
    TRY(pd_rows_new(selection->db, columns, COUNT_OF(columns), &reporter.rows));
    VEC_FOREACH (name, &reporter.names)
        TRY(is_shown(&reporter, name) ? add_rows(&reporter, name) : NULL);
    *result = TAKE(reporter.rows);
    return NULL;
}
