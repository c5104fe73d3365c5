/* Telling which of two processes that wake each other is the server. Its waits are for requests, so
 * it is idle, however busy its client is. Learn from all blocked times, and then ask.
 *
 * The server is the one that the other connected to. Where that was not recorded, it is the
 * older one if it polls sockets, or a child that takes turns with its parent and had the first
 * message. */
#pragma once

#include "latency/wait_graph.h"

/* Set the first member and zero the rest. */
struct pd_servers {
    const struct pd_snapshot *snapshot;

    struct pd_map connections; /* by a server and a client: the processes, and their names */
    struct pd_map wakeups,
        first_wakeups; /* how many, and when; by the waiter's and the waker's process */
};

perfdata_error *pd_servers_learn(struct pd_servers *servers, const struct pd_blocked_time *blocked);

/* For a blocked time that a thread ended. */
bool pd_is_server(const struct pd_servers *servers, const struct pd_blocked_time *blocked);

void pd_servers_free(struct pd_servers *servers);
