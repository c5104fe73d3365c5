/* Samples, and the compact form in which memory and the database both hold them.
 *
 * A block has some thousand samples in order, each as its differences from the one before, in about
 * seven bytes. It knows the times that it spans, so a question about a short time reads few blocks.
 * A block from a database is untrusted, and is checked as it is read. */
#pragma once

#include "base/cursor.h"
#include "model/costs.h"
#include "model/profile.h"
#include "model/value.h"

/* The database stores the numbers of both. */

enum pd_sleep {
    PD_SLEEP_UNKNOWN, /* it blocked */
    PD_SLEEP_PREEMPTED,
    PD_SLEEP_WOKEN, /* it is new, or blocked before the recording; the interval starts at its
                       wake-up */
    PD_SLEEP_INTERRUPTIBLE,
    PD_SLEEP_UNINTERRUPTIBLE,
    PD_SLEEP_IDLE, /* a kernel thread without work */
    PD_SLEEP_STOPPED,
    PD_SLEEP_KINDS,
};

enum pd_waker {
    PD_WAKER_UNKNOWN,
    PD_WAKER_THREAD,
    PD_WAKER_INTERRUPT, /* the task is only the one that it hit */
    PD_WAKER_TIMER,     /* likewise */
    PD_WAKER_KINDS,
};

/* The database adds these to the number of the waker. */
enum { PD_MARK_UNFINISHED = 4, PD_MARK_FOLLOWS_GAP = 8 };

static inline bool pd_was_runnable(enum pd_sleep sleep)
{
    return sleep == PD_SLEEP_PREEMPTED || sleep == PD_SLEEP_WOKEN;
}

/* A recording tells only that a wake-up came in an interrupt. The names in its stack tell more. */
enum pd_waker pd_waker_kind(const struct pd_profile *profile, enum pd_waker recorded,
                            uint32_t stack);

/* The kernel has one state for all uninterruptible sleeps. The names in the stack tell more. */
enum pd_awaited {
    PD_AWAITS_KERNEL, /* anything else, or the names do not tell */
    PD_AWAITS_DISK,   /* or a file system over the network */
    PD_AWAITS_CHILD,  /* of vfork, until it execs or exits */
};
enum pd_awaited pd_awaited(const struct pd_profile *profile, uint32_t stack);

/* Whether a pattern matches a kernel function in the stack, or one in its few innermost frames
 * outside the kernel. The lists end in NULL. */
bool pd_kernel_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns);
bool pd_user_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns);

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
    PD_END_JOINED,         /* the copy ran out, and other samples lead on to the outermost frame */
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
    uint64_t count;       /* not 0: it stands for so many, in a recording that was reduced */
    uint32_t event;       /* from 1 */
    uint32_t task, stack; /* may be 0 */
    int32_t cpu;          /* or -1 */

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

void pd_samples_free(struct pd_samples *samples);

typedef VEC(struct pd_sample) pd_sample_list;

/* Sets `list` to the samples of a block. */
perfdata_error *pd_block_read(const struct pd_sample_block *block, struct pd_sample_limits limits,
                              pd_sample_list *list);
