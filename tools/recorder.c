#include "recorder.h"

#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_TAIL = 2000 }; /* bytes */

const char *const side_names[SIDES] = {"base", "head"};

/* Without --no-bpf-event, perf takes up to a second to end. */
static pid_t start_perf(const struct recorder *recorder, int side, const char *command)
{
    static const char *const start[] = {"perf", "record", "-N", "--no-bpf-event"};
    const char *const end[] = {"-o", recorder->recordings[side], "--", "/bin/sh", "-c", command};
    const char *const *argv = NULL;
    char *flags = allocated(strdup(recorder->perf_flags)), *rest = flags;
    for (size_t i = 0; i < COUNT_OF(start); i++)
        append(&argv, start[i]);
    for (const char *word; (word = strtok_r(rest, " \t\n", &rest));)
        append(&argv, word);
    for (size_t i = 0; i < COUNT_OF(end); i++)
        append(&argv, end[i]);
    unlink(recorder->recordings[side]); /* or perf would keep it under another name */
    pid_t pid =
        start_child(argv, recorder->logs[side], recorder->together ? &recorder->cpus : NULL);
    int number = errno;
    free((void *)argv);
    free(flags);
    if (pid < 0 && number == ENOENT)
        fail(
            "compare needs perf, which is not on PATH; install it with `sudo apt install "
            "linux-perf` on Debian, `sudo apt install linux-tools-$(uname -r)` on Ubuntu, or `sudo "
            "dnf install perf` on Fedora");
    if (pid < 0)
        fail("cannot run perf: %s", strerror(number));
    return pid;
}

/* Prints the end of what perf and the command wrote. Returns whether it tells of a refusal. */
static bool show_log(const char *path)
{
    char text[LOG_TAIL + 1] = "", *rest = text;
    FILE *log = fopen(path, "re");
    if (!log)
        return false;
    fseek(log, -LOG_TAIL, SEEK_END);
    text[fread(text, 1, LOG_TAIL, log)] = '\0';
    fclose(log);
    bool was_refused = strstr(text, "perf_event_paranoid") || strcasestr(text, "permission") ||
                       strstr(text, "not permitted");
    for (const char *line; (line = strtok_r(rest, "\n", &rest));)
        if (strncmp(line, "[ perf record: ", strlen("[ perf record: ")) != 0)
            notice("| %s", line);
    return was_refused;
}

static long read_paranoia(void)
{
    char text[16] = "";
    FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    long level = setting && fgets(text, sizeof text, setting) ? strtol(text, NULL, 10) : 0;
    if (setting)
        fclose(setting);
    return level;
}

void begin_recording(struct recorder *recorder)
{
    recorder->recordings[BASE_SIDE] = scratch_path("base.data");
    recorder->recordings[HEAD_SIDE] = scratch_path("head.data");
    recorder->logs[BASE_SIDE] = scratch_path("base.log");
    recorder->logs[HEAD_SIDE] = scratch_path("head.log");
    start_perf(recorder, BASE_SIDE, ":");
    if (!wait_for_child().status)
        return;
    if (!show_log(recorder->logs[BASE_SIDE]))
        fail("`perf record %s` does not work here; see its words above, and give other flags with "
             "--perf-flags",
             recorder->perf_flags);
    long level = read_paranoia();
    if (level > 1)
        fail(
            "perf is not permitted to record, as kernel.perf_event_paranoid is %ld; run `sudo "
            "sysctl kernel.perf_event_paranoid=1`, on the host if this is a container, and start a "
            "container with `--cap-add PERFMON`",
            level);
    fail("perf is not permitted to record; start a container with `--cap-add PERFMON`, or run this "
         "as root");
}

static void finish_one(struct recorder *recorder, const pid_t pids[SIDES])
{
    struct ending ending = wait_for_child();
    int side = ending.pid == pids[HEAD_SIDE];
    recorder->cpu_time_ns[side] = ending.children_cpu_time_ns;
    if (!ending.status)
        return;
    show_log(recorder->logs[side]);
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
