#include "lock_notice.h"

#include "cli.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* The byte that SQLite's file format has a writer lock to keep new readers out. */
enum { PENDING_BYTE = 1 << 30, CHECKS = 4, STACK_SIZE = 1 << 17, MOST_WATCHED = 16 };

/* The descriptors are never closed: that would release the locks that SQLite holds on the files. */
static struct watched {
    const char *path;
    int fd;
} watched[MOST_WATCHED];
static _Atomic size_t watched_count;

static void *watch(void *unused)
{
    int seen[MOST_WATCHED] = {0};
    for (;; usleep(1000000 / CHECKS)) {
        for (size_t i = 0; i < watched_count; i++) {
            struct flock lock = {.l_type = F_RDLCK, .l_start = PENDING_BYTE, .l_len = 1};
            bool held = !fcntl(watched[i].fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
            if ((seen[i] = held ? seen[i] + 1 : 0) <= CHECKS)
                continue;
            notice_aside("waiting for process %d, which has locked %s", (int)lock.l_pid,
                         watched[i].path);
            return unused;
        }
    }
}

void watch_for_lock(const char *path)
{
    int fd = watched_count < MOST_WATCHED ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    watched[watched_count] = (struct watched){path, fd};
    if (watched_count++)
        return;
    sigset_t all, before;
    pthread_attr_t attributes;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (!pthread_create(&thread, &attributes, watch, NULL))
        pthread_detach(thread);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
