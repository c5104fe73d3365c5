/* The client library is loaded on request: it brings in libcurl, which is slow to start. */
#include "objects/debuginfod.h"

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>

#define FUNCTIONS(X)                                                                               \
    X(begin) X(end) X(set_progressfn) X(get_url) X(find_debuginfo) X(find_executable)
#define DECLARE(name) __typeof__(debuginfod_##name) *name;
#define LOAD(name) loaded &= (client->name = dlsym(library, "debuginfod_" #name)) != NULL;

struct pd_debuginfod {
    FUNCTIONS(DECLARE)
    debuginfod_client *session;
    pthread_mutex_t lock;
    unsigned seconds;
    long received;
    time_t deadline;
    bool timed_out;
    int failure; /* the errno value of the last request that got no answer */
};

/* The progress function has no argument of ours, and runs on the thread that fetches. */
static _Thread_local struct pd_debuginfod *fetching;

static time_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* The time-out is for silence: a large file may take as long as it keeps coming. Its size may be
 * unknown. Until a server has begun to send, and so there is a URL, `received` counts no bytes. */
static int watch(debuginfod_client *session, long received, long size)
{
    (void)size;
    if (fetching->get_url(session) && received != fetching->received) {
        fetching->received = received;
        fetching->deadline = seconds_now() + fetching->seconds;
    }
    fetching->timed_out = seconds_now() > fetching->deadline;
    return fetching->timed_out;
}

perfdata_error *pd_debuginfod_open(unsigned seconds, struct pd_debuginfod **result)
{
    const char *servers = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !*servers)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "--debuginfod has no server to ask; set " DEBUGINFOD_URLS_ENV_VAR);
    AUTO_FREE struct pd_debuginfod *client = calloc(1, sizeof *client);
    TRY_ALLOC(client);
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    bool loaded = library;
    if (library) {
        FUNCTIONS(LOAD)
    }
    if (!loaded || !(client->session = client->begin()))
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "cannot start the debuginfod client; install libdebuginfod1");
    client->set_progressfn(client->session, watch);
    client->seconds = seconds;
    pthread_mutex_init(&client->lock, NULL);
    *result = TAKE(client);
    return NULL;
}

void pd_debuginfod_close(struct pd_debuginfod *client)
{
    if (!client)
        return;
    client->end(client->session);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

char *pd_debuginfod_fetch(struct pd_debuginfod *client, const struct pd_build_id *id, bool debug)
{
    if (!client || !id->size)
        return NULL;
    char *path = NULL;
    pthread_mutex_lock(&client->lock);
    if (!client->timed_out) {
        fetching = client;
        client->received = 0;
        client->deadline = seconds_now() + client->seconds;
        AUTO_CLOSE int fd = (debug ? client->find_debuginfo : client->find_executable)(
            client->session, id->bytes, id->size, &path);
        if (fd < 0)
            path = NULL;
        if (fd < 0 && fd != -ENOENT)
            client->failure = -fd;
        client->timed_out |= fd == -ETIME;
    }
    pthread_mutex_unlock(&client->lock);
    return path;
}

int pd_debuginfod_failure(const struct pd_debuginfod *client)
{
    if (!client)
        return 0;
    return client->timed_out ? ETIMEDOUT : client->failure;
}

#else

perfdata_error *pd_debuginfod_open(unsigned seconds, struct pd_debuginfod **client)
{
    (void)seconds, (void)client;
    return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                    "this build has no debuginfod; install libdebuginfod-dev and build again");
}

void pd_debuginfod_close(struct pd_debuginfod *client)
{
    (void)client;
}

char *pd_debuginfod_fetch(struct pd_debuginfod *client, const struct pd_build_id *id, bool debug)
{
    (void)client, (void)id, (void)debug;
    return NULL;
}

int pd_debuginfod_failure(const struct pd_debuginfod *client)
{
    (void)client;
    return 0;
}

#endif
