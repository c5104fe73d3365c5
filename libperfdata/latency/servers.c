#include "latency/servers.h"

static const struct pd_life *process_of(const struct pd_servers *servers, uint32_t task)
{
    const struct pd_life *lives = servers->snapshot->lives.items;
    return &lives[lives[servers->snapshot->tasks.items[task].life].process];
}

static uint64_t key_of_processes(const struct pd_servers *servers, uint32_t waiter, uint32_t waker)
{
    return (uint64_t)process_of(servers, waiter)->process << 32 |
           process_of(servers, waker)->process;
}

/* A server can hand its connections on to children of its own name. */
static uint64_t key_of_names(const struct pd_servers *servers, uint32_t waiter, uint32_t waker)
{
    const char *first = servers->snapshot->tasks.items[waiter].process_comm ?: "";
    const char *second = servers->snapshot->tasks.items[waker].process_comm ?: "";
    return pd_hash(pd_hash_bytes(first, strlen(first))) + pd_hash_bytes(second, strlen(second));
}

static bool is_between_processes(const struct pd_servers *servers,
                                 const struct pd_blocked_time *blocked)
{
    return blocked->waker == PD_WAKER_THREAD && !blocked->is_ended_by_exit &&
           process_of(servers, blocked->task) != process_of(servers, blocked->waker_task);
}

perfdata_error *pd_servers_learn(struct pd_servers *servers, const struct pd_blocked_time *blocked)
{
    if (!is_between_processes(servers, blocked))
        return NULL;
    uint64_t key = key_of_processes(servers, blocked->task, blocked->waker_task);
    TRY(pd_map_set(&servers->wakeups, key, pd_map_get(&servers->wakeups, key) + 1));
    TRY(pd_map_set(&servers->first_wakeups, key,
                   MIN(pd_map_get(&servers->first_wakeups, key) ?: UINT64_MAX, blocked->end)));
    if (!(blocked->signs & (PD_WAITS_IN_ACCEPT | PD_WOKEN_BY_CONNECT)))
        return NULL;
    TRY(pd_map_set(&servers->connections, key, true));
    return pd_map_set(&servers->connections,
                      key_of_names(servers, blocked->task, blocked->waker_task), true);
}

/* Above 0 if the waker connected to the waiter, below if the other way round, and 0 if neither or
 * both. */
static int who_connected(const struct pd_servers *servers, const struct pd_blocked_time *blocked,
                         uint64_t (*key_of)(const struct pd_servers *, uint32_t, uint32_t))
{
    return (int)pd_map_get(&servers->connections,
                           key_of(servers, blocked->task, blocked->waker_task)) -
           (int)pd_map_get(&servers->connections,
                           key_of(servers, blocked->waker_task, blocked->task));
}

/* A child that takes turns with its parent, and had the first message. */
static bool answers_parent(const struct pd_servers *servers, const struct pd_blocked_time *blocked)
{
    enum { FEWEST_TURNS = 3 };
    const struct pd_life *parent =
        &servers->snapshot->lives.items[process_of(servers, blocked->task)->parent];
    uint64_t requests = key_of_processes(servers, blocked->task, blocked->waker_task);
    uint64_t answers = key_of_processes(servers, blocked->waker_task, blocked->task);
    return parent->process == process_of(servers, blocked->waker_task)->process &&
           MIN(pd_map_get(&servers->wakeups, requests), pd_map_get(&servers->wakeups, answers)) >=
               FEWEST_TURNS &&
           pd_map_get(&servers->first_wakeups, requests) <
               pd_map_get(&servers->first_wakeups, answers);
}

bool pd_is_server(const struct pd_servers *servers, const struct pd_blocked_time *blocked)
{
    if (!is_between_processes(servers, blocked))
        return false;
    int connected = who_connected(servers, blocked, key_of_processes)
                        ?: who_connected(servers, blocked, key_of_names);
    if (connected)
        return connected > 0;
    if (blocked->signs & PD_WAITS_IN_POLL && blocked->signs & PD_WOKEN_BY_SOCKET)
        return process_of(servers, blocked->task)->start <
               process_of(servers, blocked->waker_task)->start;
    return answers_parent(servers, blocked);
}

void pd_servers_free(struct pd_servers *servers)
{
    pd_map_free(&servers->connections);
    pd_map_free(&servers->wakeups);
    pd_map_free(&servers->first_wakeups);
}
