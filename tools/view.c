/* `perfdata view`: its flags, and bringing a browser to the explorer. */
#include "filter.h"
#include "input.h"
#include "profile.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PORT = 0x100, NO_OPEN, SOURCE_DIR, TIME_LIMIT };

struct request {
    struct profile profile;
    struct perfdata_view_options view;
    bool opens_browser;
};

static const struct argp_option options[] = {
    {"port", PORT, "N", 0, "Listen on this port of 127.0.0.1 (default: a free one)"},
    {"no-open", NO_OPEN, NULL, 0, "Only print the address, and open no browser"},
    {"source-dir", SOURCE_DIR, "DIR", 0, "Where the source is, if not under the working folder"},
    {"time-limit", TIME_LIMIT, "SECONDS", 0, "Stop SQL that takes longer (10)"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    struct stat status;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->profile;
        return 0;
    case PORT:
        request->view.port = (int)parse_integer("--port", arg, 0, UINT16_MAX);
        return 0;
    case NO_OPEN:
        request->opens_browser = false;
        return 0;
    case SOURCE_DIR:
        if (stat(arg, &status) || !S_ISDIR(status.st_mode))
            fail("--source-dir cannot be '%s', which is not a folder", arg);
        request->view.source_dir = arg;
        return 0;
    case TIME_LIMIT:
        if (!(request->view.time_limit_ns = parse_seconds("--time-limit", arg)))
            fail("--time-limit must be above 0");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void add_flag(const char *const **words, const char *flag, const char *value)
{
    if (!value)
        return;
    append(words, flag);
    append(words, value);
}

/* What gives another command the same names and stacks. The caller frees the list. */
static const char *const *input_words(const struct profile *profile)
{
    const struct perfdata_import_options *import = &profile->import;
    const char *const *words = NULL;
    append(&words, input_or_default(profile->input));
    add_flag(&words, "--symfs", import->symfs);
    for (size_t i = 0; i < length_of(import->debug_dirs); i++)
        add_flag(&words, "--debug-dir", import->debug_dirs[i]);
    add_flag(&words, "--buildid-dir", import->buildid_dir);
    add_flag(&words, "--kallsyms", import->kallsyms);
    add_flag(&words, "--vmlinux", import->vmlinux);
    add_flag(&words, "--unwind", import->unwind ? unwind_names[import->unwind] : NULL);
    if (import->debuginfod_seconds)
        append(&words, "--debuginfod");
    return words;
}

/* It gets a session of its own, so that Ctrl-C here does not end it. */
static void open_browser(const char *address)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t child;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    char *const arguments[] = {"xdg-open", (char *)address, NULL};
    int number = posix_spawnp(&child, *arguments, &files, &attributes, arguments, environ);
    if (number)
        notice("cannot run xdg-open (%s), so open the address yourself", strerror(number));
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
}

/* SSH_CONNECTION has the client's address and port, and then the server's. */
static void explain_forwarding(const char *address, const char *connection)
{
    char server[64] = "HOST", server_port[8] = "22";
    const char *user = getenv("USER");
    long port = strtol(strrchr(address, ':') + 1, NULL, 10);
    sscanf(connection, "%*s %*s %63s %7s", server, server_port);
    bool is_usual = !strcmp(server_port, "22");
    notice("to see it from your own machine, run this there, and then open the address: "
           "ssh -N -L %ld:127.0.0.1:%ld %s%s%s%s%s%s",
           port, port, is_usual ? "" : "-p ", is_usual ? "" : server_port, is_usual ? "" : " ",
           user ?: "", user ? "@" : "", server);
}

static void announce(const struct request *request, const perfdata_view *view)
{
    const char *address = perfdata_view_address(view);
    const char *connection = getenv("SSH_CONNECTION");
    if (puts(address) < 0 || fflush(stdout))
        fail("cannot write the output: %s", strerror(errno));
    if (connection)
        explain_forwarding(address, connection);
    else if (request->opens_browser)
        open_browser(perfdata_view_invitation(view));
    notice("serving until Ctrl-C");
}

static int run(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse,
        .doc = "Explore a profile in the browser: a timeline, flame graphs, the call tree, source "
               "and SQL. It prints its address. The filters choose what it shows at first.",
        .children = profile_children,
    };
    struct request request = {.view.size = sizeof request.view, .opens_browser = true};
    parse_arguments(&parser, argc, argv, 0, &request);
    request.profile.import.code = PERFDATA_CODE_ALL;
    request.profile.import.members = PERFDATA_MEMBERS_READABLE;
    open_profile(&request.profile); /* so that a wrong filter is said at once */
    perfdata_selection_free(request.profile.selection);
    request.profile.selection = NULL;
    request.view.filter = &request.profile.filter;
    request.view.input = input_words(&request.profile);

    sigset_t endings;
    int ending;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    perfdata_view *view;
    check(perfdata_view_start(request.profile.db, &request.view, &view));
    announce(&request, view);
    sigwait(&endings, &ending);
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL);

    perfdata_view_free(view);
    free((void *)request.view.input);
    close_profile(&request.profile);
    return EXIT_SUCCESS;
}

const struct command view_command = {"view", "Explore a profile in the browser", run};
