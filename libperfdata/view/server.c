/* The explorer over HTTP: who may ask, and what a browser may do with the answer.
 *
 * Every path starts with the token, so the page's own links carry it. A cookie would not do: a
 * browser sends it to every port of 127.0.0.1, and so to other users' programs. Each connection has
 * a thread. A question is cancelled when its connection closes, which is how the page withdraws
 * one.
 */
#include "base/base.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "view/explorer.h"
#include "web/files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

/* Who is at the other end of a connection on this machine. */

/* Whether the peer of a TCP socket on 127.0.0.1 belongs to the user of this process. The kernel
 * lists each socket with its two addresses, its state, its owner and its inode. One that was closed
 * has no inode, and is listed as root's. */
static bool peer_is_same_user(int fd)
{
    struct sockaddr_in own = {0}, peer = {0};
    if (getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) ||
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}))
        return false;
    char wanted[64], line[256];
    snprintf(wanted, sizeof wanted, ": %08X:%04X %08X:%04X 01 ", peer.sin_addr.s_addr,
             ntohs(peer.sin_port), own.sin_addr.s_addr, ntohs(own.sin_port));
    FILE *sockets = fopen("/proc/self/net/tcp", "re");
    const char *rest = NULL;
    while (sockets && !rest && fgets(line, sizeof line, sockets))
        rest = strstr(line, wanted);
    if (sockets)
        fclose(sockets);
    char user[16], inode[24];
    return rest && sscanf(rest + strlen(wanted), "%*s %*s %*s %15s %*s %23s", user, inode) == 2 &&
           strtoul(user, NULL, 10) == geteuid() && strcmp(inode, "0") != 0;
}

enum {
    TOKEN_BYTES = 16,
    TOKEN_LENGTH = 2 * TOKEN_BYTES,
    DEFAULT_TIME_LIMIT = 10,
    MOST_CONNECTIONS = 128,
    IDLE_SECONDS = 120,
    LONGEST_REQUEST = 1 << 20,
};

struct perfdata_view {
    struct pd_explorer explorer;
    struct MHD_Daemon *daemon;
    atomic_bool is_stopping;
    int port;
    struct entrance {
        char token[TOKEN_LENGTH + 1];
        char address[sizeof "http://127.0.0.1:65535//" + TOKEN_LENGTH];
    } secret, invitation;
    atomic_bool invitation_is_used;
};

static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    bool is_whole = MHD_add_response_header(response, "Content-Type", type);
    if (status == MHD_HTTP_SEE_OTHER)
        is_whole &= MHD_add_response_header(response, "Location", text);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        is_whole &= MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = is_whole ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return reply(connection, status, "text/plain; charset=utf-8", why);
}

/* Takes the error. */
static enum MHD_Result reply_error(struct MHD_Connection *connection, perfdata_error *error)
{
    bool is_askers = perfdata_error_kind(error) == PERFDATA_ERROR_ARGUMENT;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        pd_put_plain(out, perfdata_error_message(error), "");
    perfdata_error_free(error);
    if (!out || fclose(out) || !text)
        return MHD_NO;
    return refuse(connection, is_askers ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR,
                  text);
}

struct asker {
    const perfdata_view *view;
    struct pollfd socket;
    struct timespec last_look;
    struct pd_question question;
    perfdata_error *error;
};

/* It looks once for each tick of the kernel's clock, which is every few milliseconds. */
static int has_left(void *context)
{
    struct asker *asker = context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (!asker->socket.revents && now.tv_nsec != asker->last_look.tv_nsec)
        poll(&asker->socket, 1, 0);
    asker->last_look = now;
    return asker->socket.revents || asker->view->is_stopping;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                     const char *value)
{
    struct asker *asker = context;
    (void)kind;
    asker->error = VEC_PUSH(&asker->question.parameters,
                            (struct pd_parameter){.key = key, .value = value ?: ""});
    return asker->error ? MHD_NO : MHD_YES;
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static perfdata_error *ask(perfdata_view *view, struct MHD_Connection *connection,
                           const char *topic, char **json, bool *is_outdated)
{
    struct asker asker = {.view = view,
                          .socket = {.fd = socket_of(connection), .events = POLLRDHUP},
                          .question.stop = {.wanted = has_left, .context = &asker}};
    size_t size;
    FILE *out = open_memstream(json, &size);
    TRY_ALLOC(out);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &asker);
    perfdata_error *error =
        asker.error ?: pd_explorer_answer(&view->explorer, topic, &asker.question, out);
    *is_outdated = asker.question.is_outdated;
    pd_question_free(&asker.question);
    return pd_first_error(error, pd_close_memory(out, json));
}

static enum MHD_Result serve(perfdata_view *view, struct MHD_Connection *connection,
                             const char *name)
{
    if (pd_is_topic(name)) {
        AUTO_FREE char *json = NULL;
        bool is_outdated = false;
        perfdata_error *error = ask(view, connection, name, &json, &is_outdated);
        if (is_outdated) {
            perfdata_error_free(error);
            return refuse(connection, MHD_HTTP_CONFLICT, "The database has changed.\n");
        }
        return error ? reply_error(connection, error)
                     : reply(connection, MHD_HTTP_OK, "application/json", json);
    }
    const char *text = pd_web_file(name);
    if (!text)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
    const char *type = pd_ends_with(name, ".js")    ? "text/javascript; charset=utf-8"
                       : pd_ends_with(name, ".css") ? "text/css; charset=utf-8"
                       : pd_ends_with(name, ".svg") ? "image/svg+xml"
                                                    : "text/html; charset=utf-8";
    return reply(connection, MHD_HTTP_OK, type, text);
}

/* Another name is that of a site which has pointed it at this machine. */
static bool has_our_host(const perfdata_view *view, struct MHD_Connection *connection)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host") ?: "";
    char port[16];
    snprintf(port, sizeof port, ":%d", view->port);
    if (!pd_starts_with(host, "127.0.0.1") && !pd_starts_with(host, "localhost"))
        return false;
    const char *rest = host + strlen("localhost");
    return !strcmp(rest, port) || (!*rest && view->port == 80);
}

/* The time that it takes says nothing of the token. */
static bool has_token(const struct entrance *entrance, const char *path)
{
    if (strlen(path) < TOKEN_LENGTH + 2 || path[0] != '/' || path[TOKEN_LENGTH + 1] != '/')
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= path[i + 1] ^ entrance->token[i];
    return !difference;
}

/* The first call has only the headers. An answer to that would close the connection. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, // NOLINT(readability-non-const-parameter)
                              void **state)
{
    perfdata_view *view = context;
    (void)version, (void)body;
    if (!has_our_host(view, connection))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Use the host and the port of the address that perfdata view printed.\n");
    if (has_token(&view->invitation, path) && peer_is_same_user(socket_of(connection)) &&
        !atomic_exchange(&view->invitation_is_used, true))
        return reply(connection, MHD_HTTP_SEE_OTHER, "text/plain", view->secret.address);
    if (!has_token(&view->secret, path))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Use the whole address that perfdata view printed. It changes each time.\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Nothing here can be changed.\n");
    if (*body_size)
        return MHD_NO;
    if (!*state) {
        *state = view;
        return MHD_YES;
    }
    const char *name = path + TOKEN_LENGTH + 2;
    return serve(view, connection, *name ? name : "explorer.html");
}

static perfdata_error *listen_on_loopback(int fd, int *port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)))
        return pd_system_error(errno, "cannot make a socket");
    if (bind(fd, (struct sockaddr *)&address, size) || listen(fd, MOST_CONNECTIONS) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        return pd_error(PERFDATA_ERROR_SYSTEM,
                        "cannot listen on port %d: %s; choose another, or none for a free one",
                        *port, strerror(errno));
    *port = ntohs(address.sin_port);
    return NULL;
}

static perfdata_error *make_entrance(struct entrance *entrance, int port)
{
    uint8_t bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return pd_system_error(errno, "cannot make a random token");
    pd_hex(entrance->token, bytes, sizeof bytes);
    snprintf(entrance->address, sizeof entrance->address, "http://127.0.0.1:%d/%s/", port,
             entrance->token);
    return NULL;
}

static perfdata_error *start(perfdata_view *view)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TRY(listen_on_loopback(fd, &view->port));
    TRY(make_entrance(&view->secret, view->port));
    TRY(make_entrance(&view->invitation, view->port));
    // clang-format off
    view->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
        0, NULL, NULL, handle, view,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)LONGEST_REQUEST,
        MHD_OPTION_END);
    // clang-format on
    fd = -1; // NOLINT(*.DeadStores): the daemon closes it, even if it failed
    return view->daemon ? NULL : pd_system_error(errno, "cannot start the server");
}

perfdata_error *perfdata_view_start(perfdata_db *db, const struct perfdata_view_options *given,
                                    perfdata_view **result)
{
    AUTO_FREE perfdata_view *view = calloc(1, sizeof *view);
    TRY_ALLOC(view);
    struct perfdata_view_options *options = &view->explorer.options;
    TRY(pd_copy_options(options, sizeof *options, given));
    if (options->port < 0 || options->port > UINT16_MAX)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "a port is from 0 to 65535");
    options->time_limit_ns = options->time_limit_ns ?: DEFAULT_TIME_LIMIT * UINT64_C(1000000000);
    TRY(pd_explorer_init(&view->explorer, db));
    view->port = options->port;
    TRY(start(view));
    *result = TAKE(view);
    return NULL;
}

const char *perfdata_view_address(const perfdata_view *view)
{
    return view->secret.address;
}

const char *perfdata_view_invitation(const perfdata_view *view)
{
    return view->invitation.address;
}

void perfdata_view_free(perfdata_view *view)
{
    if (!view)
        return;
    view->is_stopping = true;
    pd_explorer_stop(&view->explorer);
    MHD_stop_daemon(view->daemon);
    pd_explorer_free(&view->explorer);
    free(view);
}
