#include "children.h"

#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FILES = 4, MOST_CHILDREN = 2 };

static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};

/* A signal's handler reads these. */
static char folder[PATH_MAX], files[MOST_FILES][PATH_MAX + NAME_MAX], list_of_children[64];
static volatile pid_t groups[MOST_CHILDREN], worker;

/* We are a subreaper, so whatever a killed child leaves behind becomes a child in turn. */
static bool kill_listed_children(void)
{
    char text[4096];
    int fd = open(list_of_children, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, sizeof text);
    close(fd);
    bool any = false;
    pid_t pid = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (text[i] == ' ' && pid > 0 && !kill(pid, SIGKILL))
            any |= waitpid(pid, NULL, 0) == pid;
        pid = text[i] == ' ' ? 0 : 10 * pid + text[i] - '0';
    }
    return any;
}

void end_children(void)
{
    if (!*folder)
        return;
    for (size_t i = 0; i < MOST_CHILDREN; i++)
        if (groups[i])
            kill(-groups[i], SIGKILL);
    while (kill_listed_children())
        continue;
    for (size_t i = 0; i < MOST_FILES; i++)
        unlink(files[i]);
    rmdir(folder);
    *folder = '\0';
}

static void stop(int number)
{
    end_children();
    signal(number, SIG_DFL);
    raise(number);
}

static void pass_on(int number)
{
    kill(worker, number);
}

static void catch_endings(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], handler) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

/* A program can have children that it did not start, such as the tee of `> >(tee log)`. So the work
 * goes on in a new process, which has none. This one passes signals on, and ends as that does. If
 * it is killed, the worker still cleans up. */
static void leave_strangers_behind(void)
{
    pid_t own = getpid();
    int status;
    fflush(NULL);
    if ((worker = fork()) < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (!worker) {
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != own)
            _exit(EXIT_ERROR);
        return;
    }
    catch_endings(pass_on);
    if (TEMP_FAILURE_RETRY(waitpid(worker, &status, 0)) != worker)
        _exit(EXIT_ERROR);
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_ERROR);
}

static void begin(void)
{
    signal(SIGCHLD, SIG_DFL);
    leave_strangers_behind();
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp";
    snprintf(list_of_children, sizeof list_of_children, "/proc/self/task/%d/children", getpid());
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    atexit(end_children);
    catch_endings(stop);
    snprintf(folder, sizeof folder, "%s/perfdata-XXXXXX", parent);
    if (!mkdtemp(folder))
        fail("cannot make a folder in %s (TMPDIR names another): %s", parent, strerror(errno));
}

const char *scratch_path(const char *name)
{
    static size_t count;
    if (!count)
        begin();
    snprintf(files[count], sizeof *files, "%s/%s", folder, name);
    return files[count++];
}

/* It has a group of its own, so that Ctrl-C reaches only us. It writes to `report` if it fails. */
__attribute__((noreturn)) static void become(const char *const *argv, const char *log,
                                             const cpu_set_t *cpus, int report)
{
    *folder = '\0';
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGXFSZ, SIG_DFL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int out = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (nothing >= 0 && out >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(out, STDOUT_FILENO) >= 0 && dup2(out, STDERR_FILENO) >= 0 &&
        (!cpus || !sched_setaffinity(0, sizeof *cpus, cpus)))
        execvp(argv[0], (char *const *)argv);
    _exit(write(report, &errno, sizeof errno) > 0 ? EXIT_ERROR : EXIT_FAILURE);
}

pid_t start_child(const char *const *argv, const char *log, const cpu_set_t *cpus)
{
    int report[2], number = 0;
    pid_t pid = pipe2(report, O_CLOEXEC) ? -1 : fork();
    if (pid < 0)
        fail("cannot start %s: %s", argv[0], strerror(errno));
    if (!pid)
        become(argv, log, cpus, report[1]);
    close(report[1]);
    bool has_failed = read(report[0], &number, sizeof number) > 0;
    close(report[0]);
    if (!has_failed)
        return groups[groups[0] != 0] = pid;
    waitpid(pid, NULL, 0);
    errno = number;
    return -1;
}

static int64_t nanoseconds_of(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

/* A process's own clock can be read until it is reaped. Its usage includes its children's. */
static struct ending reap(pid_t pid)
{
    struct ending ending = {.pid = pid};
    struct timespec own;
    struct rusage usage;
    clockid_t clock;
    bool has_clock = !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &own);
    if (wait4(pid, &ending.status, 0, &usage) == pid && has_clock) {
        int64_t rest = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime) -
                       (own.tv_sec * INT64_C(1000000000) + own.tv_nsec);
        ending.children_cpu_time_ns = rest > 0 ? rest : 0;
    }
    return ending;
}

struct ending wait_for_child(void)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT) && errno != EINTR)
            fail("cannot wait for a program: %s", strerror(errno));
        if (!info.si_pid)
            continue;
        bool is_ours = groups[0] == info.si_pid || groups[1] == info.si_pid;
        if (is_ours)
            groups[groups[1] == info.si_pid] = 0;
        struct ending ending = reap(info.si_pid);
        if (is_ours)
            return ending;
    }
}
