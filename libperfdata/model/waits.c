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
