#include "store/file/wait.h"

#include <time.h>

enum { LONGEST_WAIT_MINUTES = 10, POLL_US = 25000 };

perfdata_error *pd_wait_a_little(struct pd_lock_wait *wait)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    wait->began = wait->began ?: now.tv_sec;
    if ((now.tv_sec - wait->began) / 60 >= LONGEST_WAIT_MINUTES)
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "another program has kept %s locked for %d minutes, so nothing was "
                        "changed; end that program or its query, and try again",
                        wait->path, LONGEST_WAIT_MINUTES);
    usleep(POLL_US + now.tv_nsec % POLL_US); /* two that collide step back for different times */
    return wait->tell(wait->context, wait->path);
}

int pd_wait_for_sqlite(void *context, int earlier_tries)
{
    struct pd_lock_wait *wait = context;
    wait->began = earlier_tries ? wait->began : 0;
    wait->error = wait->error ?: pd_wait_a_little(wait);
    return !wait->error;
}
