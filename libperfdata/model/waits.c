#include "model/waits.h"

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
