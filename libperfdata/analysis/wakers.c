#include "analysis/wakers.h"

#include "base/sort.h"

/* Telling a wait that a signal broke off from one that got what it was for.
 *
 * The kernel records the sender of a signal as the waker, like any other. But it does not hold the
 * lock, or do the work, that the thread was waiting for. The same goes for a debugger, and for a
 * thread that ends its process. */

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

/* For a wait that a thread ended. Names outside the kernel serve where its own are missing. */
static bool was_broken_off(const struct pd_profile *profile, uint32_t stack, uint32_t waker_stack,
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

/* clang-format off */
static const struct {
    unsigned sign;
    const char *in_kernel[8], *outside[8];
} signs[] = {
    {PD_WAITS_IN_SLEEP, {"*nanosleep*"}, {"*nanosleep*", "usleep", "sleep"}},
    {PD_WAITS_FOR_CHILD, {"do_wait", "kernel_wait4", "kernel_waitid"},
     {"wait", "wait3", "*wait4", "*waitpid", "*waitid"}},
    {PD_WAITS_IN_PIPE, {"*pipe_read", "*pipe_write"}},
    {PD_WAITS_IN_POLL, {"ep_poll", "do_epoll_wait", "do_sys_poll", "do_select"},
     {"*epoll_wait", "*epoll_pwait*", "poll", "__*poll", "ppoll", "*select"}},
    {PD_WAITS_IN_ACCEPT, {"inet_csk_accept", "unix_accept", "__sys_accept4"}, {"accept", "accept4", "__*accept"}},
    {PD_WAITS_IN_JOIN, {NULL}, {"*pthread_*join*"}},
    {PD_WOKEN_BY_SOCKET, {"sock_def_readable", "tcp_*", "unix_stream_*", "unix_dgram_*", "udp_*"}},
    {PD_WOKEN_BY_CONNECT, {"__sys_connect", "unix_stream_connect", "*inet_stream_connect"}, {"connect", "__*connect"}},
};
/* clang-format on */

struct pd_stack_reading {
    uint32_t stack, waker_stack;
    uint8_t sleep, recorded_waker; /* these four are the question */
    uint8_t delay, waker;
    uint16_t signs;
    bool is_signalled;
};

static perfdata_error *read_anew(struct pd_locks *locks, struct pd_stack_reading *reading)
{
    static const enum pd_delay uninterruptible[] = {[PD_AWAITS_KERNEL] = PD_DELAY_KERNEL,
                                                    [PD_AWAITS_DISK] = PD_DELAY_DISK,
                                                    [PD_AWAITS_CHILD] = PD_DELAY_THREAD};
    const struct pd_profile *profile = locks->profile;
    enum pd_lock_verdict lock;
    TRY(pd_waits_for_lock(locks, reading->stack, reading->sleep, &lock));
    reading->signs = lock == PD_IN_PYTHON_LOCK ? PD_WAITS_IN_PYTHON_LOCK : 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        uint32_t stack =
            signs[i].sign >= PD_WOKEN_BY_SOCKET ? reading->waker_stack : reading->stack;
        if (pd_kernel_calls(profile, stack, signs[i].in_kernel) ||
            pd_user_calls(profile, stack, signs[i].outside))
            reading->signs |= signs[i].sign;
    }
    reading->delay = lock == PD_FOR_LOCK ? PD_DELAY_LOCK
                     : reading->sleep == PD_SLEEP_UNINTERRUPTIBLE
                         ? uninterruptible[pd_awaited(profile, reading->stack)]
                     : reading->signs & PD_WAITS_FOR_CHILD && reading->sleep != PD_SLEEP_STOPPED
                         ? PD_DELAY_THREAD
                         : PD_DELAY_IDLE;
    reading->waker = pd_waker_kind(profile, reading->recorded_waker, reading->waker_stack);
    reading->is_signalled =
        reading->waker == PD_WAKER_THREAD &&
        (reading->sleep == PD_SLEEP_STOPPED ||
         was_broken_off(profile, reading->stack, reading->waker_stack, lock == PD_FOR_LOCK));
    if (reading->is_signalled)
        reading->waker = PD_WAKER_UNKNOWN;
    return NULL;
}

static perfdata_error *read_names(struct pd_wakers *wakers, const struct pd_sample *interval,
                                  struct pd_stack_reading *reading)
{
    enum { QUESTION = offsetof(struct pd_stack_reading, delay) };
    *reading = (struct pd_stack_reading){.stack = interval->stack,
                                         .waker_stack = interval->wait.waker_stack,
                                         .sleep = interval->wait.sleep,
                                         .recorded_waker = interval->wait.waker};
    uint64_t key = pd_hash_bytes(reading, QUESTION);
    MAP_FOREACH_MATCH (slot, &wakers->places, key) {
        const struct pd_stack_reading *known = &wakers->readings.items[slot->value - 1];
        if (!memcmp(known, reading, QUESTION)) {
            *reading = *known;
            return NULL;
        }
    }
    wakers->locks.profile = &wakers->snapshot->recording.profile;
    TRY(read_anew(&wakers->locks, reading));
    TRY(VEC_PUSH(&wakers->readings, *reading));
    return pd_map_add(&wakers->places, key, wakers->readings.count);
}

/* Life 0 is in the list too, so that it is made once. */
static perfdata_error *list_exits(struct pd_wakers *wakers)
{
    __auto_type lives = &wakers->snapshot->lives;
    for (size_t i = 0; i < lives->count; i++)
        if (!i || lives->items[i].end)
            TRY(VEC_PUSH(&wakers->exits, (struct pd_map_slot){lives->items[i].end, {i}}));
    return VEC_SORT(&wakers->exits);
}

/* How long after an exit a wait that it ends can go on: while the kernel frees the memory, and then
 * until the waiter runs. In a wait that a timer can end too, a longer time would allow chance. */
static uint64_t longest_delay(const struct pd_life *lives, const struct pd_life *exited,
                              const struct pd_life *waiter, unsigned shown)
{
    enum { MS = 1000000 };
    bool is_child = lives[lives[exited->process].parent].process == waiter->process;
    if (exited == waiter || exited->recording_id != waiter->recording_id || !waiter->process)
        return 0;
    if (shown & PD_WAITS_FOR_CHILD)
        return is_child ? UINT64_MAX : 0;
    if (shown & PD_WAITS_IN_JOIN)
        return exited->process == waiter->process ? UINT64_MAX : 0;
    if (exited->process == waiter->process)
        return shown & (PD_WAITS_IN_POLL | PD_WAITS_IN_PIPE | PD_WAITS_IN_ACCEPT) ? 0 : 10 * MS;
    return is_child || shown & PD_WAITS_IN_PIPE ? 50 * MS : 0;
}

static perfdata_error *find_exit(struct pd_wakers *wakers, const struct pd_sample *interval,
                                 struct pd_wait_cause *cause)
{
    enum { MOST_TRIED = 256 };
    const struct pd_life *lives = wakers->snapshot->lives.items;
    const struct pd_life *waiter = &lives[wakers->snapshot->tasks.items[interval->task].life];
    uint64_t start = interval->time_ns, end = start + interval->period - pd_runnable_ns(interval);
    if (!wakers->exits.count)
        TRY(list_exits(wakers));
    size_t count = VEC_COUNT_UP_TO(&wakers->exits, end);
    for (size_t i = count; i && count - i < MOST_TRIED; i--) {
        const struct pd_life *exited = &lives[wakers->exits.items[i - 1].value];
        if (exited->end <= start && !(cause->signs & PD_WAITS_FOR_CHILD))
            break;
        /* A child can be on its way out as its parent begins to wait. */
        if (end - exited->end >=
            longest_delay(lives, exited, waiter, exited->end > start ? cause->signs : 0))
            continue;
        if (exited->process != waiter->process)
            exited = &lives[pd_life_that_ended(lives, exited - lives)];
        cause->waker = PD_WAKER_THREAD;
        cause->waker_task = exited->task;
        cause->exit_ns = exited->end;
        cause->delay = cause->delay == PD_DELAY_IDLE ? PD_DELAY_THREAD : cause->delay;
        break;
    }
    return NULL;
}

perfdata_error *pd_find_cause(struct pd_wakers *wakers, const struct pd_sample *interval,
                              struct pd_wait_cause *cause)
{
    const struct pd_wait *wait = &interval->wait;
    struct pd_stack_reading reading;
    TRY(read_names(wakers, interval, &reading));
    *cause = (struct pd_wait_cause){reading.delay, reading.waker, reading.signs,
                                    reading.is_signalled, wait->waker_task};
    bool may_be_exit = !wait->waker && !wait->is_unfinished && interval->time_ns > 0 &&
                       (wait->sleep == PD_SLEEP_UNKNOWN || wait->sleep == PD_SLEEP_INTERRUPTIBLE ||
                        reading.delay == PD_DELAY_THREAD) &&
                       !(reading.signs & PD_WAITS_IN_SLEEP);
    return may_be_exit ? find_exit(wakers, interval, cause) : NULL;
}

void pd_wakers_free(struct pd_wakers *wakers)
{
    pd_locks_free(&wakers->locks);
    VEC_FREE(&wakers->readings);
    pd_map_free(&wakers->places);
    VEC_FREE(&wakers->exits);
}
