/* Samples, and the compact form in which memory and the database both hold them.
 *
 * A block has some thousand samples in order, each as its differences from the one before, in about
 * seven bytes. It knows the times that it spans, so a question about a short time reads few blocks.
 * A block from a database is untrusted, and is checked as it is read. */
#ifndef PD_MODEL_SAMPLES_H
#define PD_MODEL_SAMPLES_H

#include "base/bytes.h"
#include "base/cursor.h"
#include "model/value.h"
#include "model/waits.h"
#include "model/weights.h"

#define PD_UNKNOWN INT64_MIN /* a number that was not recorded */

static inline struct pd_value pd_if_known(int64_t number)
{
    return PD_INTEGER_IF(number != PD_UNKNOWN, number);
}

/* For those who have no word for an unknown process: perf's own is -1. */
static inline long long pd_known_or_minus_one(int64_t number)
{
    return number == PD_UNKNOWN ? -1 : number;
}

/* Why a stack ends. The database stores these numbers. */
enum pd_stack_end {
    PD_END_CALLCHAIN,      /* the kernel or the processor gave no more */
    PD_END_COMPLETE,       /* at the outermost frame */
    PD_END_TRUNCATED,      /* the copied stack ran out */
    PD_END_DEPTH_LIMIT,    /* the kernel's, the processor's or ours */
    PD_END_NO_UNWIND_INFO, /* and no frame pointer to go on with */
    PD_END_BAD_FRAME,      /* the rules led nowhere */
    PD_END_NO_USER_STACK,  /* none was recorded, or none was wanted */
    PD_END_COUNT,
};

/* All zero says only that the thread blocked. */
struct pd_wait {
    uint64_t runnable_ns;             /* its last part, if it `is_divided` */
    uint32_t waker_task, waker_stack; /* may be 0 */
    uint8_t sleep, waker;             /* enum pd_sleep, and enum pd_waker */
    bool is_divided;
    bool is_unfinished; /* the recording ended first */
    bool follows_gap;   /* its thread may not have run for all the time since the interval before */
};

/* A sample, or an interval off the CPU, which starts at `time_ns` and lasts for `period`. */
struct pd_sample {
    int64_t number;  /* from 1; samples and intervals are counted apart */
    int64_t time_ns; /* or PD_UNKNOWN */
    uint64_t period;
    uint32_t event;       /* from 1 */
    uint32_t task, stack; /* may be 0 */
    int32_t cpu;          /* or -1 */
    uint32_t count;       /* not 0: it is the weight of so many, in a recording that was reduced */

    struct pd_wait wait; /* of an interval */

    /* A block leaves these out. Only SQL shows them. */
    uint8_t end; /* enum pd_stack_end */
    bool has_ip;
    uint64_t ip;
};

static inline struct pd_cost pd_sample_cost(const struct pd_sample *sample)
{
    return (struct pd_cost){.samples = sample->count ?: 1, .period = sample->period};
}

/* The last part of an interval, as far as it is known. */
static inline uint64_t pd_runnable_ns(const struct pd_sample *interval)
{
    return pd_was_runnable(interval->wait.sleep) ? interval->period : interval->wait.runnable_ns;
}

enum { PD_SAMPLES_IN_BLOCK = 8192 }; /* at most */

/* Where the samples of a block come from. */
struct pd_sample_origin {
    int64_t recording_id;
    int64_t id_base;  /* from a sample's number to its id in the database */
    int64_t start_ns; /* of the recording */
};

struct pd_sample_block {
    pd_bytes bytes;
    int64_t earliest_ns, latest_ns; /* of the known times */
    struct pd_sample_origin origin;
};

/* All zero is empty. */
struct pd_samples {
    VEC(struct pd_sample_block) blocks;
    struct pd_sample last; /* in the last block, */
    size_t room;           /* which takes so many more */
};

/* The highest numbers that samples may refer to. */
struct pd_sample_limits {
    size_t events, tasks, stacks;
};

/* Adds a sample after the others. Set `room` to 0 first to begin a new block. */
perfdata_error *pd_samples_add(struct pd_samples *samples, const struct pd_sample *sample);

/* Puts the samples of one recording in time order, if they are not. */
perfdata_error *pd_samples_sort(struct pd_samples *samples, struct pd_sample_limits limits);

void pd_samples_free(struct pd_samples *samples);

typedef VEC(struct pd_sample) pd_sample_list;

/* Sets `list` to the samples of a block. */
perfdata_error *pd_block_read(const struct pd_sample_block *block, struct pd_sample_limits limits,
                              pd_sample_list *list);

#endif
