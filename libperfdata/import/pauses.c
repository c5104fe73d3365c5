#include "import/pauses.h"

/* perf ends a round when a buffer is half full too, but then the records are dense. */
enum { SHORTEST_PAUSE_NS = 500000, NS_IN_MS = 1000000 };

/* Reads the next number of milliseconds in a list of ranges. */
static uint64_t take_time(const char **text)
{
    char *rest;
    *text += strcspn(*text, "0123456789");
    uint64_t ms = strtoull(*text, &rest, 10);
    *text = rest;
    return MIN(ms, UINT32_MAX) * NS_IN_MS;
}

/* Half of the shortest time between two ranges, since perf's timer can be late. */
static uint64_t shortest_between(const char *ranges)
{
    uint64_t shortest = UINT64_MAX;
    for (take_time(&ranges); *ranges;) {
        uint64_t off = take_time(&ranges);
        uint64_t on = *ranges ? take_time(&ranges) : UINT64_MAX;
        shortest = MIN(shortest, on - off);
    }
    return MAX(shortest / 2, SHORTEST_PAUSE_NS);
}

void pd_pauses_begin(struct pd_pauses *pauses, struct pd_record_flags flags)
{
    pauses->has_control = flags.has_control;
    pauses->delay = flags.delay && *flags.delay ? flags.delay : NULL;
    pauses->has_ranges = pauses->delay && strchr(pauses->delay + 1, '-');
    pauses->shortest_ns = pauses->has_ranges && !flags.has_control ? shortest_between(pauses->delay)
                                                                   : SHORTEST_PAUSE_NS;
}

perfdata_error *pd_pauses_round(struct pd_pauses *pauses, uint64_t newest)
{
    pauses->has_rounds = true;
    if (!pauses->has_control && !pauses->has_ranges)
        return NULL;
    if (pauses->rounds_passed > pauses->rounds.count / 2) {
        pauses->rounds.count -= pauses->rounds_passed;
        memmove(pauses->rounds.items, pauses->rounds.items + pauses->rounds_passed,
                pauses->rounds.count * sizeof *pauses->rounds.items);
        pauses->rounds_passed = 0;
    }
    return VEC_PUSH(&pauses->rounds, newest);
}

/* A recording without rounds, as of --threads, can have had a pause in any silence. */
static bool passes_round(struct pd_pauses *pauses, uint64_t time)
{
    size_t before = pauses->rounds_passed;
    while (pauses->rounds_passed < pauses->rounds.count &&
           pauses->rounds.items[pauses->rounds_passed] < time)
        pauses->rounds_passed++;
    return pauses->rounds_passed > before || !pauses->has_rounds;
}

static bool is_switch_out(const struct pd_record *record)
{
    return (record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE) &&
           record->misc & MISC_SWITCH_OUT;
}

uint64_t pd_pauses_note(struct pd_pauses *pauses, const struct pd_record *record)
{
    uint64_t time = record->time;
    bool is_sample = record->type == RECORD_SAMPLE;
    uint64_t since = pauses->last_on;
    bool was_on = pauses->first_sample || !pauses->delay;
    pauses->first_record = pauses->first_record ?: time;
    if (is_sample) {
        pauses->first_sample = pauses->first_sample ?: time;
        pauses->last_sample = MAX(pauses->last_sample, time);
    } else if (!pauses->first_sample && is_switch_out(record)) {
        pauses->before_samples = time;
    }
    if (time <= since || !(pauses->has_ranges ? is_sample : pauses->has_control))
        return 0;
    pauses->last_on = time;
    return passes_round(pauses, time) && was_on && time - since >= pauses->shortest_ns ? since : 0;
}

uint64_t pd_pauses_known_until(const struct pd_pauses *pauses)
{
    return pauses->delay && (pauses->has_ranges || !pauses->first_sample) ? pauses->last_sample
                                                                          : UINT64_MAX;
}

/* The delay counts from the first record or later, and a thread that leaves without a sample shows
 * that it is not over. With -1 only a sample shows that it is. */
uint64_t pd_pauses_first_on(const struct pd_pauses *pauses)
{
    const char *delay = pauses->delay;
    uint64_t sampled = pauses->first_sample ?: UINT64_MAX;
    if (!delay || *delay == '-')
        return delay ? sampled : 0;
    uint64_t due = pauses->first_record + take_time(&delay);
    return MIN(sampled, MAX(due, pauses->before_samples));
}

uint64_t pd_pauses_last_on(const struct pd_pauses *pauses, uint64_t end)
{
    if (!pauses->has_ranges)
        return pauses->has_control ? pauses->last_on : end;
    for (const char *ranges = pauses->delay; *ranges && !pauses->has_control;) {
        uint64_t on = pauses->first_record + take_time(&ranges);
        uint64_t off = pauses->first_record + take_time(&ranges);
        if (on <= pauses->last_sample && pauses->last_sample <= off)
            return MIN(off, end);
    }
    return pauses->last_sample;
}
