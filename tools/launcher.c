#include "launcher.h"

#include "cli.h"
#include "progress.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct order {
    int side;
    bool is_pinned;
};

/* It has the name that perf gives a command of its own, by which an import knows it. */
__attribute__((noreturn)) static void run_command(const struct launcher *launcher,
                                                  struct order order)
{
    pid_t own = getpid();
    char go;
    prctl(PR_SET_NAME, "perf-exec");
    if (!set_up_child(-1, launcher->logs[order.side], order.is_pinned ? &launcher->cpus : NULL) ||
        write(launcher->socket, &own, sizeof own) != sizeof own || close(launcher->socket) ||
        read(launcher->gates[order.side][0], &go, 1) != 1)
        _exit(EXIT_ERROR);
    launcher->starts[order.side] = seconds_now();
    execl("/bin/sh", "/bin/sh", "-c", launcher->commands[order.side], (char *)NULL);
    _exit(EXIT_ERROR);
}

/* A command's parent ends at once, so the program adopts it. */
__attribute__((noreturn)) static void serve(const struct launcher *launcher)
{
    for (struct order order; read(launcher->socket, &order, sizeof order) == sizeof order;) {
        int status = 0;
        pid_t parent = fork(), command = parent ? -1 : fork();
        if (!command)
            run_command(launcher, order);
        if (!parent)
            _exit(command < 0);
        if (parent < 0 || waitpid(parent, &status, 0) < 0 || status)
            break;
    }
    _exit(0);
}

void start_launcher(struct launcher *launcher)
{
    int ends[2];
    launcher->starts = mmap(NULL, SIDES * sizeof(double), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = -1;
    if (launcher->starts == MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
        pipe2(launcher->gates[BASE_SIDE], O_CLOEXEC) ||
        pipe2(launcher->gates[HEAD_SIDE], O_CLOEXEC) || (pid = fork_child()) < 0)
        fail("cannot start a process: %s", strerror(errno));
    launcher->socket = ends[!pid];
    close(ends[!!pid]);
    for (int side = 0; side < SIDES; side++)
        close(launcher->gates[side][!pid]);
    if (!pid)
        serve(launcher);
}

pid_t launch(struct launcher *launcher, int side, bool is_pinned)
{
    struct order order;
    pid_t pid;
    memset(&order, 0, sizeof order);
    order.side = side;
    order.is_pinned = is_pinned;
    if (send(launcher->socket, &order, sizeof order, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(read(launcher->socket, &pid, sizeof pid)) != sizeof pid)
        fail("cannot start a process for the command");
    return adopt_child(pid);
}

void release(const struct launcher *launcher, int side)
{
    if (write(launcher->gates[side][1], "", 1) != 1)
        fail("cannot start the command: %s", strerror(errno));
}
