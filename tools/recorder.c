#include "recorder.h"

#include "perf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *const side_names[SIDES] = {"base", "head"};

static pid_t start_perf(const struct recorder *recorder, int side, const char *command)
{
    const char *const end[] = {"-o", recorder->recordings[side], "--", "/bin/sh", "-c", command};
    const char *const *argv = begin_perf_command();
    char *flags = allocated(strdup(recorder->perf_flags));
    append_words(&argv, flags);
    for (size_t i = 0; i < COUNT_OF(end); i++)
        append(&argv, end[i]);
    unlink(recorder->recordings[side]); /* or perf would keep it under another name */
    pid_t pid =
        start_child(argv, recorder->logs[side], recorder->together ? &recorder->cpus : NULL);
    int number = errno;
    free((void *)argv);
    free(flags);
    if (pid < 0)
        fail_to_start_perf(number);
    return pid;
}

void begin_recording(struct recorder *recorder)
{
    recorder->recordings[BASE_SIDE] = scratch_path("base.data");
    recorder->recordings[HEAD_SIDE] = scratch_path("head.data");
    recorder->logs[BASE_SIDE] = scratch_path("base.log");
    recorder->logs[HEAD_SIDE] = scratch_path("head.log");
    start_perf(recorder, BASE_SIDE, ":");
    if (wait_for_child().status)
        fail_to_record(read_perf_log(recorder->logs[BASE_SIDE]), recorder->perf_flags);
}

static void finish_one(struct recorder *recorder, const pid_t pids[SIDES])
{
    struct ending ending = wait_for_child();
    int side = ending.pid == pids[HEAD_SIDE];
    recorder->cpu_time_ns[side] = ending.children_cpu_time_ns;
    if (!ending.status)
        return;
    show_perf_log(read_perf_log(recorder->logs[side]));
    if (WIFSIGNALED(ending.status))
        fail("the %s command was ended by a signal (%s): %s", side_names[side],
             strsignal(WTERMSIG(ending.status)), recorder->commands[side]);
    fail("the %s command failed with status %d: %s", side_names[side], WEXITSTATUS(ending.status),
         recorder->commands[side]);
}

void record_pair(struct recorder *recorder, bool head_first)
{
    pid_t pids[SIDES] = {0};
    for (int turn = 0; turn < SIDES; turn++) {
        int side = turn ^ head_first;
        pids[side] = start_perf(recorder, side, recorder->commands[side]);
        if (!recorder->together)
            finish_one(recorder, pids);
    }
    for (int turn = 0; recorder->together && turn < SIDES; turn++)
        finish_one(recorder, pids);
}
