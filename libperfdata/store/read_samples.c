/* Reading samples, intervals and weights from their rows. */
#include "store/read.h"

#include "base/sort.h"

struct wakeup {
    uint64_t interval;
    struct pd_wait wait;
};

struct sample_reader {
    const struct pd_recording *recording;
    bool of_intervals;
    int64_t weights; /* so far */
    pd_sample_fn *visit;
    void *context;
    VEC(struct wakeup) wakeups; /* in order */
};

static void free_sample_reader(struct sample_reader *reader)
{
    VEC_FREE(&reader->wakeups);
}

static perfdata_error *read_wakeup(void *context, const struct pd_value *values)
{
    struct sample_reader *reader = context;
    const struct pd_wakeup_row *row = (const void *)values;
    struct pd_wait wait = {
        .runnable_ns = pd_integer_of(row->runnable_ns),
        .is_divided = row->runnable_ns.type,
        .sleep = (uint64_t)pd_integer_of(row->sleep) % PD_SLEEP_KINDS,
        .waker = (uint64_t)pd_integer_of(row->waker) % PD_WAKER_KINDS,
        .is_unfinished = pd_integer_of(row->waker) & PD_MARK_UNFINISHED,
        .follows_gap = pd_integer_of(row->waker) & PD_MARK_FOLLOWS_GAP,
        .waker_task = pd_integer_of(row->task),
        .waker_stack = pd_integer_of(row->stack),
    };
    return VEC_PUSH(&reader->wakeups,
                    (struct wakeup){.interval = row->interval.integer, .wait = wait});
}

static struct pd_wait wait_of(const struct sample_reader *reader, const struct pd_sample_row *row)
{
    uint64_t number = row->number.integer, period = pd_integer_of(row->period);
    size_t up_to = VEC_COUNT_UP_TO(&reader->wakeups, number);
    struct pd_wait wait = {0};
    if (up_to && reader->wakeups.items[up_to - 1].interval == number)
        wait = reader->wakeups.items[up_to - 1].wait;
    else if (pd_integer_of(row->preempted))
        wait = (struct pd_wait){
            .sleep = PD_SLEEP_PREEMPTED, .is_divided = true, .runnable_ns = period};
    wait.runnable_ns = MIN(wait.runnable_ns, period);
    return wait;
}

static perfdata_error *read_sample(void *context, const struct pd_value *values)
{
    const struct sample_reader *reader = context;
    const struct pd_sample_row *row = (const void *)values;
    struct pd_sample sample = {
        .number = row->number.integer,
        .time_ns = row->time_ns.type == PD_INTEGER ? row->time_ns.integer : PD_UNKNOWN,
        .period = pd_integer_of(row->period),
        .event = pd_integer_of(row->event),
        .task = pd_integer_of(row->task),
        .stack = pd_integer_of(row->stack),
        .cpu = row->cpu.type == PD_INTEGER ? (int32_t)row->cpu.integer : -1,
        .ip = pd_integer_of(row->ip),
        .end = MIN((uint64_t)pd_integer_of(row->end), (uint64_t)PD_END_COUNT),
        .has_ip = row->ip.type,
        .wait = reader->of_intervals ? wait_of(reader, row) : (struct pd_wait){0},
    };
    if (!sample.event ||
        reader->recording->events.items[sample.event - 1].derived != reader->of_intervals)
        return pd_damaged("sample %lld has no event of its kind", (long long)sample.number);
    return reader->visit(reader->context, &sample);
}

static perfdata_error *read_weight(void *context, const struct pd_value *values)
{
    struct sample_reader *reader = context;
    const struct pd_weight_row *row = (const void *)values;
    struct pd_sample weight = {
        .time_ns = PD_UNKNOWN,
        .period = pd_integer_of(row->period),
        .event = pd_integer_of(row->event),
        .task = pd_integer_of(row->task),
        .stack = pd_integer_of(row->stack),
        .cpu = -1,
        .count = pd_integer_of(row->samples),
    };
    if (!weight.event || !weight.count)
        return pd_damaged("%s has no event or no samples", "a row of _weights");
    if (reader->recording->events.items[weight.event - 1].derived != reader->of_intervals)
        return NULL;
    weight.number = ++reader->weights;
    return reader->visit(reader->context, &weight);
}

perfdata_error *pd_read_samples(const struct pd_stored *stored, enum pd_table table,
                                pd_sample_fn *visit, void *context)
{
    AUTO(free_sample_reader)
    struct sample_reader reader = {.recording = stored->recording,
                                   .of_intervals = table == PD_INTERVALS,
                                   .visit = visit,
                                   .context = context};
    if (stored->recording->description.reduced.type)
        return pd_read_rows(stored->sql, PD_WEIGHTS, &stored->ids, false, read_weight, &reader);
    if (reader.of_intervals)
        TRY(pd_read_rows(stored->sql, PD_WAKEUPS, &stored->ids, false, read_wakeup, &reader));
    return pd_read_rows(stored->sql, table, &stored->ids, false, read_sample, &reader);
}
