#include "latency/signals.h"

/* clang-format off */
static const char *const signalling[] = {
    "*signal_wake_up*", "complete_signal", "prepare_signal", "*send_signal*", "zap_other_threads",
    "zap_process", "ptrace_*", "*freeze_task", NULL,
};
static const char *const sending[] = {
    "kill", "__*_kill", "__kill", "killpg", "*tgkill", "*pthread_kill*", "*sigqueue", "ptrace",
    "pidfd_send_signal", NULL,
};
static const char *const awaiting_signals[] = {
    "*sigsuspend", "*sigtimedwait*", "*sigwait*", "pause", "*_pause", NULL,
};

/* A thread in a queue asked for what woke it, as when it reads signals from a signalfd. */
static const char *const queues[] = {"__wake_up*", NULL};

/* PostgreSQL hands on its locks by signals. */
static const char *const handing_on[] = {"SetLatch", NULL};

/* SIGCHLD, which shells and make wait for in any call. */
static const char *const ending[] = {"do_notify_parent*", NULL};
/* clang-format on */

/* Names outside the kernel serve where its own are missing. */
bool pd_was_broken_off(const struct pd_profile *profile, uint32_t stack, uint32_t waker_stack,
                       bool is_for_lock)
{
    if (!pd_kernel_calls(profile, waker_stack, signalling) &&
        !pd_user_calls(profile, waker_stack, sending))
        return false;
    if (pd_kernel_calls(profile, waker_stack, queues) ||
        pd_user_calls(profile, waker_stack, handing_on))
        return false;
    return is_for_lock || !(pd_kernel_calls(profile, waker_stack, ending) ||
                            pd_kernel_calls(profile, stack, awaiting_signals) ||
                            pd_user_calls(profile, stack, awaiting_signals));
}
