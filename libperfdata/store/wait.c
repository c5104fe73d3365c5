#include "store/wait.h"

#include <sys/stat.h>
#include <time.h>

enum { LONGEST_IDLE_S = 60, LONGEST_WAIT_S = 600, POLL_US = 25000 };

bool pd_wait_more(struct pd_lock_wait *wait, const char *path)
{
    struct timespec now;
    struct stat status;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!wait->began)
        wait->began = wait->changed = now.tv_sec;
    /* A database that is being created has no name, so its progress cannot be seen. */
    int64_t version = stat(path, &status) ? now.tv_sec : status.st_mtim.tv_sec + status.st_size;
    if (version != wait->version)
        wait->changed = now.tv_sec;
    wait->version = version;
    if (now.tv_sec - wait->changed > LONGEST_IDLE_S || now.tv_sec - wait->began > LONGEST_WAIT_S)
        return false;
    /* Two that collide step back for different times. */
    usleep(POLL_US + now.tv_nsec % POLL_US);
    return true;
}
