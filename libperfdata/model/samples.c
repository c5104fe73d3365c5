#include "model/samples.h"

#include "model/pattern.h"

/* The innermost of these decides. */
static const struct {
    const char *function;
    enum pd_waker kind;
} signs[] = {
    {"__hrtimer_run_queues*", PD_WAKER_TIMER},
    {"hrtimer_wakeup", PD_WAKER_TIMER},
    {"call_timer_fn*", PD_WAKER_TIMER},
    /* A packet over loopback is received in a soft interrupt of the thread that sends it. */
    {"__dev_queue_xmit*", PD_WAKER_THREAD},
    /* sched_wakeup can come later, on another processor than the waker's. */
    {"sched_ttwu_pending", PD_WAKER_UNKNOWN},
    {"*irq_exit*", PD_WAKER_INTERRUPT},
    {"*handle_irq*", PD_WAKER_INTERRUPT},
    {"*sysvec_*", PD_WAKER_INTERRUPT},
};

enum pd_waker pd_waker_kind(const struct pd_profile *profile, enum pd_waker recorded,
                            uint32_t stack)
{
    for (; recorded == PD_WAKER_INTERRUPT && stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        if (!pd_is_kernel_object(pd_object_of(profile, frame->object)))
            break;
        for (uint32_t level = 0; level < frame->levels; level++) {
            uint32_t function = profile->locations.items[frame->first_location + level].function;
            const char *name = profile->functions.items[function].name;
            for (size_t i = 0; name && i < COUNT_OF(signs); i++)
                if (pd_matches(signs[i].function, name))
                    return signs[i].kind;
        }
    }
    return recorded;
}

static bool frame_matches(const struct pd_profile *profile, const struct pd_frame *frame,
                          const char *const *patterns)
{
    for (uint32_t level = 0; level < frame->levels; level++) {
        uint32_t function = profile->locations.items[frame->first_location + level].function;
        if (pd_matches_any(patterns, profile->functions.items[function].name))
            return true;
    }
    return false;
}

static bool calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns,
                  bool in_kernel)
{
    enum { USER_FRAMES = 4 };
    for (size_t user_frames = 0; stack && user_frames < (in_kernel ? 1 : USER_FRAMES);
         stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        bool is_kernel = pd_is_kernel_object(pd_object_of(profile, frame->object));
        if (is_kernel == in_kernel && frame_matches(profile, frame, patterns))
            return true;
        user_frames += !is_kernel;
    }
    return false;
}

bool pd_kernel_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns)
{
    return calls(profile, stack, patterns, true);
}

bool pd_user_calls(const struct pd_profile *profile, uint32_t stack, const char *const *patterns)
{
    return calls(profile, stack, patterns, false);
}

/* clang-format off */
static const char *const storage[] = {
    "io_schedule*", "*_io_timeout", "wait_for_completion_io", "submit_bio*", "blk_*", "blkdev_*",
    "__wait_on_buffer", "folio_wait_*", "wait_on_page_*", "filemap_*", "iomap_*", "*swap_read*",
    "*fsync*", "ksys_sync", "sync_filesystem", "wb_wait_for_completion", "balance_dirty_pages*",
    "jbd2_*", "kjournald2", "ext4_*", "xfs_*", "xlog_*", "btrfs_*", "f2fs_*", "bch2_*", "zfs_*",
    "zio_wait", "txg_wait_*", "nfs_*", "nfs4_*", "cifs_*", "ceph_*", "fuse_*", "md_*", "raid*",
    "scsi_*", "nvme_*", "mmc_*", NULL,
};
/* These sleep as if for a disk. */
static const char *const not_storage[] = {"*migration_entry_wait*", "i915_*", "dma_fence_*", NULL};
static const char *const syncing[] = {
    "fsync", "fdatasync", "sync", "syncfs", "msync", "sync_file_range", "__*_fsync",
    "__*_fdatasync", NULL,
};
static const char *const cloning[] = {"wait_for_vfork_done", "kernel_clone", "*do_fork", NULL};
static const char *const copying[] = {"copy_process*", NULL};
static const char *const spawning[] = {"vfork", "__*vfork", "__spawni*", "*posix_spawn*", NULL};
/* clang-format on */

/* Names outside the kernel serve where its own are missing. */
enum pd_awaited pd_awaited(const struct pd_profile *profile, uint32_t stack)
{
    if (pd_kernel_calls(profile, stack, not_storage))
        return PD_AWAITS_KERNEL;
    if (pd_kernel_calls(profile, stack, storage) || pd_user_calls(profile, stack, syncing))
        return PD_AWAITS_DISK;
    bool clones =
        pd_kernel_calls(profile, stack, cloning) || pd_user_calls(profile, stack, spawning);
    return clones && !pd_kernel_calls(profile, stack, copying) ? PD_AWAITS_CHILD : PD_AWAITS_KERNEL;
}

/* A sample is a set of flags, the differences of its time and its stack, and then the differences
 * of those other members that the flags say have changed. All are LEB128. This is a stored format.
 */

enum { MOST_INTEGERS = 13 };

enum {
    NEW_PERIOD = 1,
    NEW_TASK = 2,
    NEW_CPU = 4,
    NEW_EVENT = 8,
    NEW_NUMBER = 16, /* it is not the next one */
    NEW_COUNT = 32,
    HAS_WAIT = 64, /* which follows, and not as differences */
    IS_UNFINISHED = 128,
    FOLLOWS_GAP = 256,
};

static void put_difference(pd_bytes *bytes, uint64_t now, uint64_t before)
{
    pd_put_uleb(bytes, pd_zigzag(now - before));
}

static unsigned kinds_of(const struct pd_wait *wait)
{
    return (wait->sleep * PD_WAKER_KINDS + wait->waker) << 1 | wait->is_divided;
}

static void put_wait(pd_bytes *bytes, const struct pd_wait *wait)
{
    pd_put_uleb(bytes, kinds_of(wait));
    pd_put_uleb(bytes, wait->runnable_ns);
    pd_put_uleb(bytes, wait->waker_task);
    pd_put_uleb(bytes, wait->waker_stack);
}

static struct pd_wait take_wait(struct pd_cursor *in, uint64_t period,
                                struct pd_sample_limits limits)
{
    unsigned kinds = pd_bounded_uleb(in, 0, 2 * PD_SLEEP_KINDS * PD_WAKER_KINDS - 1);
    struct pd_wait wait = {.is_divided = kinds & 1,
                           .waker = kinds / 2 % PD_WAKER_KINDS,
                           .sleep = kinds / 2 / PD_WAKER_KINDS};
    wait.runnable_ns = pd_bounded_uleb(in, 0, period);
    wait.waker_task = pd_bounded_uleb(in, 0, limits.tasks);
    wait.waker_stack = pd_bounded_uleb(in, 0, limits.stacks);
    return wait;
}

static void put_sample(pd_bytes *bytes, const struct pd_sample *sample,
                       const struct pd_sample *last)
{
    unsigned flags =
        (sample->period != last->period ? NEW_PERIOD : 0) |
        (sample->task != last->task ? NEW_TASK : 0) | (sample->cpu != last->cpu ? NEW_CPU : 0) |
        (sample->event != last->event ? NEW_EVENT : 0) |
        (sample->number != last->number + 1 ? NEW_NUMBER : 0) |
        (sample->count != last->count ? NEW_COUNT : 0) | (kinds_of(&sample->wait) ? HAS_WAIT : 0) |
        (sample->wait.is_unfinished ? IS_UNFINISHED : 0) |
        (sample->wait.follows_gap ? FOLLOWS_GAP : 0);
    pd_put_uleb(bytes, flags);
    put_difference(bytes, sample->time_ns, last->time_ns);
    put_difference(bytes, sample->stack, last->stack);
    if (flags & NEW_PERIOD)
        put_difference(bytes, sample->period, last->period);
    if (flags & NEW_TASK)
        put_difference(bytes, sample->task, last->task);
    if (flags & NEW_CPU)
        put_difference(bytes, sample->cpu, last->cpu);
    if (flags & NEW_EVENT)
        put_difference(bytes, sample->event, last->event);
    if (flags & NEW_NUMBER)
        put_difference(bytes, sample->number, last->number);
    if (flags & NEW_COUNT)
        put_difference(bytes, sample->count, last->count);
    if (flags & HAS_WAIT)
        put_wait(bytes, &sample->wait);
}

perfdata_error *pd_samples_add(struct pd_samples *samples, const struct pd_sample *sample)
{
    if (!samples->room) {
        TRY(VEC_PUSH(&samples->blocks,
                     (struct pd_sample_block){.earliest_ns = INT64_MAX, .latest_ns = INT64_MIN}));
        samples->last = (struct pd_sample){0};
        samples->room = PD_SAMPLES_IN_BLOCK;
    }
    struct pd_sample_block *block = VEC_LAST(&samples->blocks);
    TRY(pd_reserve_lebs(&block->bytes, MOST_INTEGERS));
    put_sample(&block->bytes, sample, &samples->last);
    if (sample->time_ns != PD_UNKNOWN) {
        block->earliest_ns = MIN(block->earliest_ns, sample->time_ns);
        block->latest_ns = MAX(block->latest_ns, sample->time_ns);
    }
    samples->last = *sample;
    samples->room--;
    return NULL;
}

static inline uint64_t add_difference(struct pd_cursor *in, uint64_t before)
{
    return before + pd_unzigzag(pd_uleb(in));
}

perfdata_error *pd_block_read(const struct pd_sample_block *block, struct pd_sample_limits limits,
                              pd_sample_list *list)
{
    struct pd_cursor in = pd_cursor(block->bytes.items, block->bytes.count, false);
    struct pd_sample sample = {0};
    for (list->count = 0; pd_left(&in);) {
        uint64_t flags = pd_uleb(&in);
        sample.time_ns = (int64_t)add_difference(&in, sample.time_ns);
        sample.stack = add_difference(&in, sample.stack);
        if (flags & NEW_PERIOD)
            sample.period = add_difference(&in, sample.period);
        if (flags & NEW_TASK)
            sample.task = add_difference(&in, sample.task);
        if (flags & NEW_CPU)
            sample.cpu = (int32_t)add_difference(&in, sample.cpu);
        if (flags & NEW_EVENT)
            sample.event = add_difference(&in, sample.event);
        sample.number = (uint32_t)(flags & NEW_NUMBER ? add_difference(&in, sample.number)
                                                      : (uint64_t)sample.number + 1);
        if (flags & NEW_COUNT)
            sample.count = add_difference(&in, sample.count);
        sample.wait =
            flags & HAS_WAIT ? take_wait(&in, sample.period, limits) : (struct pd_wait){0};
        sample.wait.is_unfinished = flags & IS_UNFINISHED;
        sample.wait.follows_gap = flags & FOLLOWS_GAP;
        if (in.failed || !sample.event || sample.event > limits.events ||
            sample.task > limits.tasks || sample.stack > limits.stacks ||
            list->count == PD_SAMPLES_IN_BLOCK)
            return pd_damaged("the samples of recording %lld make no sense",
                              (long long)block->origin.recording_id);
        TRY(VEC_PUSH(list, sample));
    }
    return NULL;
}

void pd_samples_free(struct pd_samples *samples)
{
    VEC_FOREACH (block, &samples->blocks)
        VEC_FREE(&block->bytes);
    VEC_FREE(&samples->blocks);
    samples->room = 0;
}
