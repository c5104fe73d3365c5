#include "children.h"

#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_FILES = 6, MOST_CHILDREN = 6 };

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

/* With SIG_BLOCK, the end of a child stays pending until await_ending() takes it. */
static sigset_t mask_child_signal(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(how, &signals, NULL);
    return signals;
}

static void begin(void)
{
    signal(SIGCHLD, SIG_DFL);
    leave_strangers_behind();
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp";
    snprintf(list_of_children, sizeof list_of_children, "/proc/self/task/%d/children", getpid());
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    mask_child_signal(SIG_BLOCK);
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

pid_t fork_child(void)
{
    pid_t pid = fork();
    if (!pid) {
        *folder = '\0';
        catch_endings(SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        mask_child_signal(SIG_UNBLOCK);
    }
    return pid;
}

bool set_up_child(int input, const char *log, const cpu_set_t *cpus)
{
    int in = input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : input;
    int out = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    return !setpgid(0, 0) && in >= 0 && out >= 0 && dup2(in, STDIN_FILENO) >= 0 &&
           dup2(out, STDOUT_FILENO) >= 0 && dup2(out, STDERR_FILENO) >= 0 &&
           (!cpus || !sched_setaffinity(0, sizeof *cpus, cpus));
}

static size_t place_of(pid_t pid)
{
    size_t place = 0;
    while (place < MOST_CHILDREN && groups[place] != pid)
        place++;
    return place;
}

pid_t adopt_child(pid_t pid)
{
    if (place_of(0) < MOST_CHILDREN)
        groups[place_of(0)] = pid;
    return pid;
}

/* The child writes to `report` if it fails. */
pid_t start_child(const char *const *argv, int input, const char *log)
{
    int report[2], number = 0;
    pid_t pid = pipe2(report, O_CLOEXEC) ? -1 : fork_child();
    if (pid < 0)
        fail("cannot start %s: %s", argv[0], strerror(errno));
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (set_up_child(input, log, NULL))
            execvp(argv[0], (char *const *)argv);
        _exit(write(report[1], &errno, sizeof errno) > 0 ? EXIT_ERROR : EXIT_FAILURE);
    }
    close(report[1]);
    bool has_failed = read(report[0], &number, sizeof number) > 0;
    close(report[0]);
    if (!has_failed)
        return adopt_child(pid);
    waitpid(pid, NULL, 0);
    errno = number;
    return -1;
}

/* What the commands left behind is reaped too. One that was started here may be in its way, and is
 * asked for soon. */
bool has_ended(pid_t pid, struct ending *ending)
{
    for (siginfo_t info = {0}; !waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | WNOHANG) &&
                               info.si_pid && place_of(info.si_pid) == MOST_CHILDREN;
         info.si_pid = 0)
        waitpid(info.si_pid, NULL, 0);
    if (wait4(pid, &ending->status, WNOHANG, &ending->usage) != pid)
        return false;
    if (place_of(pid) < MOST_CHILDREN)
        groups[place_of(pid)] = 0;
    return true;
}

struct ending wait_for(pid_t pid)
{
    struct ending ending;
    while (!has_ended(pid, &ending))
        await_ending(1);
    return ending;
}

void await_ending(double seconds)
{
    sigset_t signals = mask_child_signal(SIG_BLOCK);
    long long nanoseconds = llround(fmin(fmax(seconds, 0), 60) * 1e9);
    sigtimedwait(&signals, NULL,
                 &(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000});
}
