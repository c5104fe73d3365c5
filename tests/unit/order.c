/* Ordering by rounds, in memory and through the scratch file, against a full sort. */
#include "replay/order.h"
#include "random.h"

#include <stdio.h>
#include <sys/mman.h>

enum { RECORDS = 30000, BUFFERS = 4, ROUND_NS = 200, LONGEST_FILLER = 12, LITTLE_MEMORY = 40000 };

struct item {
    uint64_t time, number;
};

struct trial {
    FILE *file;
    size_t written, delivered;
    struct item expected[RECORDS];
};

static void put(struct trial *trial, uint32_t type, const uint64_t *body, size_t words)
{
    struct {
        uint32_t type;
        uint16_t misc, size;
    } header = {type, 0, 8 + 8 * words};
    fwrite(&header, sizeof header, 1, trial->file);
    fwrite(body, 8, words, trial->file);
}

/* Samples differ in length, and are filled with their number. */
static void put_sample(struct trial *trial, uint64_t time)
{
    uint64_t body[2 + LONGEST_FILLER] = {time};
    for (size_t i = 1; i < COUNT_OF(body); i++)
        body[i] = trial->written;
    put(trial, RECORD_SAMPLE, body, 2 + trial->written % LONGEST_FILLER);
    trial->expected[trial->written] = (struct item){time, trial->written};
    trial->written++;
}

/* Each buffer is drained a little later than the one before, so rounds overlap in time. */
static void write_recording(struct trial *trial, bool with_rounds)
{
    const uint64_t start[] = {0x32454c4946524550, 16}, attr[8] = {[3] = SAMPLE_TIME};
    fwrite(start, sizeof start, 1, trial->file);
    put(trial, RECORD_ATTR, attr, COUNT_OF(attr));
    uint64_t next[BUFFERS] = {1, 1, 1, 1}, now = 0;
    while (trial->written < RECORDS) {
        for (size_t i = 0; i < BUFFERS; i++)
            for (now += draw(ROUND_NS); next[i] <= now && trial->written < RECORDS;
                 next[i] += draw(4))
                put_sample(trial, next[i]);
        if (with_rounds)
            put(trial, RECORD_FINISHED_ROUND, attr, 0);
    }
    assert_int_equal(fflush(trial->file), 0);
}

static int compare(const void *first, const void *second)
{
    const struct item *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static perfdata_error *deliver(void *context, const struct pd_record *record)
{
    struct trial *trial = context;
    if (record->type != RECORD_SAMPLE)
        return NULL;
    assert_true(trial->delivered < RECORDS);
    const struct item *expected = &trial->expected[trial->delivered++];
    assert_int_equal(record->time, expected->time);
    assert_int_equal(record->size, 8 * (2 + expected->number % LONGEST_FILLER));
    assert_int_equal(pd_load(record->body + record->size - 8, 8, false), expected->number);
    return NULL;
}

static perfdata_error *tick(void *context)
{
    (void)context;
    return NULL;
}

/* Returns whether the scratch file was used. */
static bool run(bool with_rounds, size_t memory)
{
    static struct trial trial;
    trial.file = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
    trial.written = trial.delivered = 0;
    write_recording(&trial, with_rounds);
    qsort(trial.expected, RECORDS, sizeof *trial.expected, compare);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(trial.file));
    struct pd_order order = {NULL, memory, deliver, tick, &trial};
    assert_null(perfdata_reader_open(path, &order.reader));
    assert_null(pd_order_run(&order));
    assert_int_equal(trial.delivered, RECORDS);
    assert_int_equal(order.stragglers, 0);
    perfdata_reader_close(order.reader);
    fclose(trial.file);
    return order.scratch_size;
}

static void in_memory(void **state)
{
    (void)state;
    assert_false(run(true, PD_ORDER_MEMORY));
    assert_false(run(false, PD_ORDER_MEMORY));
}

static void rounds_bound_the_memory(void **state)
{
    (void)state;
    assert_false(run(true, 1 << 20));
    assert_true(run(false, 1 << 20));
}

static void spilling_often(void **state)
{
    (void)state;
    assert_true(run(true, LITTLE_MEMORY));
    assert_true(run(false, LITTLE_MEMORY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_memory),
                                       cmocka_unit_test(rounds_bound_the_memory),
                                       cmocka_unit_test(spilling_often)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
