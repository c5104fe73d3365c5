#include "recorder.h"

#include "progress.h"
#include "tree_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

const char *const side_names[SIDES] = {"base", "head"};

/* So many faults of a run get a sample. The period is a prime, so that it keeps step with no loop.
 */
static uint64_t fault_period(uint64_t faults)
{
    enum { WANTED_SAMPLES = 4000, FIRST_PERIOD = 31 };
    uint64_t period = faults ? faults / WANTED_SAMPLES + 1 : FIRST_PERIOD;
    for (uint64_t divisor = 2; divisor * divisor <= period; divisor++) {
        if (period % divisor == 0) {
            period++;
            divisor = 1;
        }
    }
    return period;
}

/* The caller frees them. */
static char *flags_of(const struct recorder *recorder, bool is_traced)
{
    const struct perf_setup *setup = &recorder->setup;
    char *flags, terms[64];
    size_t size;
    FILE *out = allocated(open_memstream(&flags, &size));
    put_setup(out, setup);
    bool has_tracepoints = is_traced && (recorder->wants_waits || recorder->wants_memory);
    char *own = has_tracepoints ? with_own_rates(recorder->perf_flags) : NULL;
    fprintf(out, " %s", own ?: recorder->perf_flags);
    free(own);
    if (is_traced && recorder->wants_waits && !strstr(recorder->perf_flags, "sched_switch"))
        put_wait_events(out, setup, FREQUENT_STACK);
    if (is_traced && recorder->wants_memory) {
        snprintf(terms, sizeof terms, "period=%llu,name=minor-faults,",
                 (unsigned long long)fault_period(recorder->most_faults));
        put_event(out, "minor-faults", terms, FREQUENT_STACK);
        fputs(setup->is_recent ? " -d --data-page-size" : " -d", out);
        put_free_events(out, setup, FREQUENT_STACK);
    }
    return allocated(fclose(out) ? NULL : flags);
}

/* One command, and the perf that records it. A pid is 0 once its process has ended. */
struct run {
    pid_t command, perf;
    int socket; /* to what perf runs, which ends perf when it is closed */
    double started;
};

/* perf starts its own command once the events are on. Returns false if perf ends before that. */
static bool attach_perf(const struct recorder *recorder, int side, const char *flags,
                        const char *output, struct run *run)
{
    char pid[16], ready, *words = allocated(strdup(flags));
    const char *const end[] = {"-p",
                               pid,
                               "-o",
                               output,
                               "--",
                               "/bin/sh",
                               "-c",
                               "trap 'exit 0' TERM; echo >&0; read _; :",
                               recorder->launcher.commands[side]};
    const char *const *argv = begin_perf_command();
    int ends[2];
    snprintf(pid, sizeof pid, "%d", run->command);
    append_words(&argv, words);
    for (size_t i = 0; i < COUNT_OF(end); i++)
        append(&argv, end[i]);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
        (run->perf = start_child(argv, ends[1], recorder->perf_logs[side])) < 0)
        fail_to_start_perf(errno);
    close(ends[1]);
    run->socket = ends[0];
    free((void *)argv);
    free(words);
    return TEMP_FAILURE_RETRY(read(run->socket, &ready, 1)) == 1;
}

/* Returns perf's status. */
static int end_perf(struct run *run)
{
    close(run->socket);
    return wait_for(run->perf).status;
}

/* The kernel takes up to a second to turn them off after each run, unless something else has them
 * on. This perf has them for a process that does nothing, and ends with the program. */
static void keep_tracepoints_on(struct recorder *recorder)
{
    static const char *const idle[] = {"/bin/sh", "-c", "read _", NULL};
    struct recorder small = *recorder;
    int ends[2];
    small.setup.buffer = 0;
    small.perf_logs[BASE_SIDE] = "/dev/null";
    if (pipe2(ends, O_CLOEXEC))
        return;
    struct run run = {.command = start_child(idle, ends[0], "/dev/null")};
    char *flags = flags_of(&small, true);
    if (run.command > 0)
        attach_perf(&small, BASE_SIDE, flags, "/dev/null", &run);
    free(flags);
}

void begin_recording(struct recorder *recorder)
{
    static const char *const names[SIDES][3] = {{"base.data", "base.log", "base-perf.log"},
                                                {"head.data", "head.log", "head-perf.log"}};
    for (int side = 0; side < SIDES; side++) {
        recorder->recordings[side] = scratch_path(names[side][0]);
        recorder->launcher.logs[side] = scratch_path(names[side][1]);
        recorder->perf_logs[side] = scratch_path(names[side][2]);
    }
    start_launcher(&recorder->launcher);
    recorder->setup = full_setup(USUAL_BUFFER, recorder->wants_memory);
    char *own = with_own_rates(recorder->perf_flags);
    if (!own && (recorder->wants_waits || recorder->wants_memory)) {
        notice(
            "a rate in --perf-flags would apply to tracepoints too, so none are recorded; give it "
            "to its event, as in cpu/cycles,freq=5000/");
        recorder->setup.has_frees = recorder->setup.has_tracepoints = false;
    }
    free(own);
    struct run trial = {.command = launch(&recorder->launcher, BASE_SIDE, false)};
    for (;;) {
        char *flags = flags_of(recorder, true);
        bool works = attach_perf(recorder, BASE_SIDE, flags, "/dev/null", &trial);
        works &= !end_perf(&trial);
        free(flags);
        if (works)
            break;
        struct perf_log log = read_perf_log(recorder->perf_logs[BASE_SIDE]);
        if (!ask_for_less(&recorder->setup, &log))
            fail_to_record(log, recorder->perf_flags);
    }
    kill(trial.command, SIGKILL);
    wait_for(trial.command);
    if (recorder->setup.has_tracepoints && (recorder->wants_waits || recorder->wants_memory))
        keep_tracepoints_on(recorder);
}

__attribute__((noreturn)) static void fail_in_perf(const struct recorder *recorder, int side)
{
    show_perf_log(read_perf_log(recorder->perf_logs[side]));
    fail("perf could not record the %s command; see its messages above", side_names[side]);
}

static void prepare_run(struct recorder *recorder, int side, bool is_together, const char *flags,
                        struct run *run)
{
    recorder->usages[side] = (struct usage){0};
    run->command = launch(&recorder->launcher, side, is_together);
    unlink(recorder->recordings[side]); /* or perf would keep it under another name */
    if (!attach_perf(recorder, side, flags, recorder->recordings[side], run))
        fail_in_perf(recorder, side);
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * UINT64_C(1000);
}

static void take_ending(struct recorder *recorder, int side, struct ending ending)
{
    const char *command = recorder->launcher.commands[side];
    struct usage *usage = &recorder->usages[side];
    double seconds = seconds_now() - recorder->launcher.starts[side];
    if (ending.status)
        show_perf_log(read_perf_log(recorder->launcher.logs[side]));
    if (WIFSIGNALED(ending.status))
        fail("the %s command was ended by a signal (%s): %s", side_names[side],
             strsignal(WTERMSIG(ending.status)), command);
    if (ending.status)
        fail("the %s command failed with status %d: %s", side_names[side],
             WEXITSTATUS(ending.status), command);
    usage->cpu_time_ns =
        MAX(nanoseconds_of(ending.usage.ru_utime) + nanoseconds_of(ending.usage.ru_stime), 1);
    usage->elapsed_ns = MAX(llround(seconds * 1e9), 1);
    usage->peak_memory_bytes =
        MAX(usage->peak_memory_bytes, (uint64_t)ending.usage.ru_maxrss * 1024);
    recorder->most_faults = MAX(recorder->most_faults, (uint64_t)ending.usage.ru_minflt);
    recorder->longest = fmax(recorder->longest, seconds);
}

/* A run that is merely under way at the deadline may finish. */
static double limit_of(const struct recorder *recorder, const struct run *run)
{
    return fmax(recorder->deadline, run->started + 1 + 3 * recorder->longest);
}

__attribute__((noreturn)) static void fail_for_time(const struct recorder *recorder, int side,
                                                    const struct run *run)
{
    show_perf_log(read_perf_log(recorder->launcher.logs[side]));
    fail(
        "the %s command was stopped after %.1f s, as it had not ended by --max-time; raise that if "
        "it does not hang: %s",
        side_names[side], seconds_now() - run->started, recorder->launcher.commands[side]);
}

/* Looking at memory takes a fiftieth of a processor at most. Returns when to look again. The cost
 * of a look is its processor time: by the clock, one that a busy machine held up would put the next
 * one off for seconds, past the peak. */
static double look_at_memory(struct usage *usage, pid_t command)
{
    double start = seconds_now();
    clock_t used = clock();
    uint64_t now = tree_memory(command, usage->peak_memory_bytes);
    usage->peak_memory_bytes = MAX(usage->peak_memory_bytes, now);
    return start + fmax(0.01, 50.0 * (double)(clock() - used) / CLOCKS_PER_SEC);
}

static void finish_runs(struct recorder *recorder, struct run runs[SIDES], bool watches_memory)
{
    bool is_running[] = {runs[BASE_SIDE].command, runs[HEAD_SIDE].command};
    for (double next_look = 0; is_running[BASE_SIDE] || is_running[HEAD_SIDE];) {
        for (int side = 0; side < SIDES; side++) {
            struct ending ending;
            if (is_running[side] && has_ended(runs[side].command, &ending)) {
                take_ending(recorder, side, ending);
                is_running[side] = false;
            }
        }
        int side = is_running[HEAD_SIDE];
        if (!is_running[side])
            break;
        if (seconds_now() >= limit_of(recorder, &runs[side]))
            fail_for_time(recorder, side, &runs[side]);
        if (watches_memory && seconds_now() >= next_look)
            next_look = look_at_memory(&recorder->usages[side], runs[side].command);
        await_ending(fmin(limit_of(recorder, &runs[side]), watches_memory ? next_look : INFINITY) -
                     seconds_now());
    }
    for (int side = 0; side < SIDES; side++)
        if (runs[side].command && end_perf(&runs[side]))
            fail_in_perf(recorder, side);
}

static void start_run(const struct recorder *recorder, int side, struct run *run)
{
    run->started = seconds_now();
    release(&recorder->launcher, side);
}

void record_in_turns(struct recorder *recorder, bool head_first)
{
    char *flags = flags_of(recorder, true);
    for (int turn = 0; turn < SIDES; turn++) {
        struct run runs[SIDES] = {0};
        int side = turn ^ head_first;
        prepare_run(recorder, side, false, flags, &runs[side]);
        start_run(recorder, side, &runs[side]);
        finish_runs(recorder, runs, true);
    }
    free(flags);
}

void record_together(struct recorder *recorder, bool head_first)
{
    char *flags = flags_of(recorder, false);
    struct run runs[SIDES] = {0};
    for (int side = 0; side < SIDES; side++)
        prepare_run(recorder, side, true, flags, &runs[side]);
    free(flags);
    for (int turn = 0; turn < SIDES; turn++)
        start_run(recorder, turn ^ head_first, &runs[turn ^ head_first]);
    finish_runs(recorder, runs, false);
}
