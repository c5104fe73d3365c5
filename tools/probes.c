#include "probes.h"

#include "../libperfdata/symbols/probe_points.h"
#include "perf.h"
#include "screen.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP "perfdata_"

static const char *list_path;
static int alive = -1; /* the end of a pipe, whose closing tells the remover */
static pid_t owner, remover;

/* Opening it without O_APPEND would remove everybody's probes. */
static bool tell_kernel(const char *line)
{
    int fd = open(list_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool is_done = fd >= 0 && write(fd, line, strlen(line)) > 0;
    int number = errno;
    close(fd);
    errno = number;
    return is_done;
}

/* Removes the probes of one process, or with 0 of all that are gone. Returns false if some are in
 * use. */
static bool remove_probes(pid_t pid)
{
    const char *const *removals = NULL;
    FILE *list = fopen(list_path, "re");
    char *line = NULL, *end;
    bool is_done = true;
    for (size_t size; list && getline(&line, &size, list) > 0;) {
        if (strncmp(line + 1, ":" GROUP, strlen(":" GROUP)) != 0)
            continue;
        long user = strtol(line + strlen("p:" GROUP), &end, 10);
        if (*end == '/' && user > 0 && (pid ? user == pid : kill((pid_t)user, 0) && errno == ESRCH))
            append(&removals, text_of("-%.*s\n", (int)strcspn(line + 1, " "), line + 1));
    }
    for (const char *const *removal = removals; removal && *removal; removal++) {
        is_done &= tell_kernel(*removal) || errno != EBUSY;
        free((void *)*removal);
    }
    if (list)
        fclose(list);
    free(line);
    free((void *)removals);
    return is_done;
}

/* perf holds the probes for as long as it takes to finish its file. */
__attribute__((noreturn)) static void remove_at_end(int fd)
{
    enum { TRIES = 6000, PAUSE_US = 100000 };
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    dup2(fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    for (int i = 0; i < TRIES && !remove_probes(owner); i++)
        usleep(PAUSE_US);
    _exit(EXIT_SUCCESS);
}

static void wait_for_removal(void)
{
    close(alive);
    TEMP_FAILURE_RETRY(waitpid(remover, NULL, 0));
}

/* Returns false, and sets errno, if we may not add probes. */
static bool begin(void)
{
    list_path = access("/sys/kernel/tracing/uprobe_events", F_OK) && errno == ENOENT
                    ? "/sys/kernel/debug/tracing/uprobe_events"
                    : "/sys/kernel/tracing/uprobe_events";
    if (owner || access(list_path, W_OK))
        return owner;
    int ends[2];
    owner = getpid();
    remove_probes(0);
    remove_probes(owner);
    if (pipe2(ends, O_CLOEXEC) || (remover = fork()) < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (!remover)
        remove_at_end(ends[0]);
    close(ends[0]);
    alive = ends[1];
    atexit(wait_for_removal);
    return true;
}

/* An event's name is an identifier of at most 63 bytes. */
static char *name_event(const char *function, const char *ending)
{
    char *name = text_of(GROUP "%d/%s%.54s%s", owner, isdigit((unsigned char)*function) ? "_" : "",
                         function, ending);
    for (char *letter = strchr(name, '/') + 1; *letter; letter++)
        *letter = (char)(isalnum((unsigned char)*letter) ? *letter : '_');
    return name;
}

/* The kernel takes no blank in a path, so it gets that of a descriptor. */
static void add_point(const char *event, bool is_return, int fd, const struct pd_probe_point *point)
{
    char *semaphore = text_of("(0x%llx)", (unsigned long long)point->semaphore);
    char *line = text_of("%c:%s /proc/%d/fd/%d:0x%llx%s\n", is_return ? 'r' : 'p', event, owner, fd,
                         (unsigned long long)point->offset, point->semaphore ? semaphore : "");
    if (!tell_kernel(line))
        fail("the kernel refuses the probe %s: %s; /sys/kernel/tracing/error_log may say more",
             event, strerror(errno));
    free(line);
    free(semaphore);
}

void add_probes(const char *span, const char *program, const char *const **events)
{
    const char *file = strchr(span, '@');
    char function[PATH_MAX], path[PATH_MAX];
    snprintf(function, sizeof function, "%.*s", (int)strcspn(span, "@"), span);
    find_program(file ? file + 1 : program, path);
    struct pd_probe_points points = {0};
    bool has_return_probes;
    check(pd_find_probe_points(path, function, &points, &has_return_probes));
    if (!begin())
        fail(geteuid() ? "--span sets uprobes, which needs root; or have the program log its "
                         "times, for import --spans"
                       : "--span needs to write to /sys/kernel/tracing/uprobe_events; mount "
                         "tracefs there, and start a container with --privileged");
    int fd = open(path, O_RDONLY | O_CLOEXEC); /* it stays open, for perf to find the path */
    if (fd < 0)
        fail("cannot read %s: %s", path, strerror(errno));
    char *names[] = {name_event(function, has_return_probes ? "" : "__entry"),
                     name_event(function, has_return_probes ? "__return" : "__exit")};
    for (const char *const *event = *events; event && *event; event++)
        if (!strcmp(strchr(*event, ':') + 1, strchr(*names, '/') + 1))
            fail("two spans would have the name %s", function);
    for (size_t i = 0; i < points.count; i++)
        add_point(names[points.items[i].is_exit], has_return_probes && points.items[i].is_exit, fd,
                  &points.items[i]);
    if (has_return_probes)
        notice("%s may end in a jump, so it gets a return probe, and stacks inside it lack its "
               "callers",
               function);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *strchr(names[i], '/') = ':';
        append(events, names[i]);
    }
    free(points.items);
}

/* Each argument reads the top bit of one byte in a page, which brings the page in and tells
 * nothing. */
char *add_loader_probe(void)
{
    enum { PAGE = 4096, PAGES = 8 };
    struct pd_probe_point start = {0};
    char *loader, *event = NULL;
    check(pd_find_loader_start("/bin/sh", &loader, &start));
    if (loader && begin()) {
        char line[PATH_MAX + 512];
        int used = snprintf(line, sizeof line, "p:" GROUP "%d/_loader %s:0x%llx", owner, loader,
                            (unsigned long long)start.offset);
        for (int page = 1; page < PAGES; page++)
            used += snprintf(line + used, sizeof line - used, " +%d($stack):b1@7/8", page * PAGE);
        event = tell_kernel(line) ? text_of(GROUP "%d:_loader", owner) : NULL;
    }
    free(loader);
    return event;
}
