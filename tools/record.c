/* `perfdata record`: chooses perf's flags, tries them on an empty command, and runs perf. */
#include "perf_flags.h"
#include "probes.h"
#include "screen.h"
#include "summary.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum purpose { FOR_CPU, FOR_LATENCY, FOR_MEMORY };
static const char *const purpose_names[] = {"cpu", "latency", "memory", NULL};

/* Bytes of stack to copy. A new program's arguments are at the top of its stack. */
enum { SAMPLE_STACK = 16384, EXEC_STACK = 32768, LARGEST_STACK = 65528 };

struct request {
    int purpose; /* or -1 */
    const char *output, *pids, *perf_flags;
    const char *const *spans, *const *probes;
    unsigned stack_size; /* or 0 */
    char *loader_probe;  /* may be NULL */
    char **command;      /* may be NULL */
    struct perf_setup setup;
};

/* The caller frees them. */
static char *flags_of(const struct request *request)
{
    char *flags;
    size_t size;
    FILE *out = allocated(open_memstream(&flags, &size));
    const struct perf_setup *setup = &request->setup;
    unsigned frequent_stack = request->stack_size ?: FREQUENT_STACK;
    fputs(setup->is_recent ? "-k mono --buildid-mmap" : "-k mono", out);
    put_setup(out, setup);
    put_event(out, "cpu-clock", "freq=999,name=cpu-clock,", request->stack_size ?: SAMPLE_STACK);
    if (request->purpose == FOR_LATENCY)
        put_wait_events(out, setup, frequent_stack);
    if (request->purpose == FOR_LATENCY && setup->has_tracepoints)
        fputs(" --kernel-callchains", out);
    if (request->purpose == FOR_MEMORY) {
        put_event(out, "page-faults", "period=1,name=page-faults,", frequent_stack);
        fputs(setup->has_frees ? " -d -e kmem:rss_stat" : " -d", out);
        put_free_events(out, setup, frequent_stack);
    }
    if (setup->has_tracepoints)
        put_event(out, "sched:sched_process_exec", "", EXEC_STACK);
    if (setup->has_tracepoints && request->loader_probe)
        put_event(out, request->loader_probe, "", EXEC_STACK);
    for (const char *const *probe = request->probes; probe && *probe; probe++)
        fprintf(out, " -e %s", *probe);
    if (request->perf_flags)
        fprintf(out, " %s", request->perf_flags);
    return allocated(fclose(out) ? NULL : flags);
}

static volatile pid_t perf;

/* What the terminal sends reaches perf anyway. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (perf > 0 && (info->si_code != SI_KERNEL || number == SIGHUP))
        kill(perf, number == SIGINT ? SIGINT : SIGTERM);
}

/* Returns its status, as wait() gives it. With a `log`, all that it writes goes there. */
static int run_perf(const char *const *words, int log)
{
    int report[2], number = 0, status;
    fflush(NULL);
    if (pipe2(report, O_CLOEXEC) || (perf = fork()) < 0)
        fail_to_start_perf(errno);
    if (!perf) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        signal(SIGXFSZ, SIG_DFL);
        if (log < 0 || (dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0))
            execvp(*words, (char *const *)words);
        _exit(write(report[1], &errno, sizeof errno) > 0 ? EXIT_ERROR : EXIT_FAILURE);
    }
    close(report[1]);
    if (TEMP_FAILURE_RETRY(read(report[0], &number, sizeof number)) > 0 ||
        TEMP_FAILURE_RETRY(waitpid(perf, &status, 0)) < 0)
        fail_to_start_perf(number ?: errno);
    close(report[0]);
    perf = 0;
    return status;
}

static bool try_perf(const struct request *request, struct perf_log *log)
{
    static const char *const end[] = {"-o", "/dev/null", "--", "/bin/sh", "-c", ":"};
    const char *const *words = begin_perf_command();
    char *flags = flags_of(request), path[32];
    int fd = memfd_create("log", MFD_CLOEXEC);
    if (fd < 0)
        fail_to_start_perf(errno);
    append_words(&words, flags);
    for (size_t i = 0; i < COUNT_OF(end); i++)
        append(&words, end[i]);
    int status = run_perf(words, fd);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    *log = read_perf_log(path);
    close(fd);
    free(flags);
    free((void *)words);
    return !status;
}

/* Asks for less until perf agrees, and says what that costs. */
static void settle_flags(struct request *request)
{
    static const char *const lacks[] = {
        [FOR_CPU] = "the arguments of commands",
        [FOR_LATENCY] = "where threads waited, who woke them, and the arguments of commands",
        [FOR_MEMORY] = "the frees that resident memory needs, and the arguments of commands"};
    struct perf_setup *setup = &request->setup;
    bool is_for_memory = request->purpose == FOR_MEMORY;
    *setup = full_setup(is_for_memory ? FAULT_BUFFER : USUAL_BUFFER, is_for_memory);
    setup->is_compressed = setup->is_real_time = is_for_memory;
    for (struct perf_log log; !try_perf(request, &log);)
        if (!ask_for_less(setup, &log))
            fail_to_record(log, flags_of(request));
    bool has_wait_stacks =
        request->purpose == FOR_LATENCY && setup->has_kernel && !(geteuid() && read_paranoia() > 1);
    if (!setup->has_tracepoints)
        notice("perf cannot use tracepoints here, so the recording will lack %s; %s",
               has_wait_stacks ? "who woke a thread, and the arguments of commands"
                               : lacks[request->purpose],
               geteuid() ? "run this as root for those"
                         : "those need tracefs, and in a container --privileged");
    else if (is_for_memory && !setup->has_frees)
        notice(
            "this kernel lacks kmem:rss_stat or the tracepoints of system calls, so the recording "
            "will have page faults and no resident memory");
    if (setup->buffer < setup->wanted_buffer)
        notice("perf may lock only a small buffer, so a busy program can lose records; root has no "
               "such limit, and `ulimit -l` raises it");
    if (geteuid() && read_paranoia() > 1 && !setup->has_tracepoints)
        notice("time in the kernel is not sampled; `sudo sysctl kernel.perf_event_paranoid=1` "
               "allows that");
}

/* As a shell would take it. */
static void show_command(const char *const *words)
{
    char *text;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    for (; *words; words++)
        pd_put_shell_word(out, *words);
    notice("running%s", (char *)allocated(fclose(out) ? NULL : text));
    free(text);
}

static int record(const struct request *request)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    const char *const *words = begin_perf_command();
    char *flags = flags_of(request);
    append_words(&words, flags);
    const char *const pairs[][2] = {{"-p", request->pids},
                                    {"-o", request->output},
                                    {"--", request->command ? *request->command : NULL}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (size_t half = 0; pairs[i][1] && half < 2; half++)
            append(&words, pairs[i][half]);
    for (char **word = request->command; word && word[1]; word++)
        append(&words, word[1]);
    show_command(words);
    if (!request->command)
        notice("Ctrl-C ends the recording");
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction before;
        /* A script's background job ignores SIGINT, and perf can be stopped by it all the same. */
        if (endings[i] == SIGINT ||
            (!sigaction(endings[i], NULL, &before) && before.sa_handler != SIG_IGN))
            sigaction(endings[i],
                      &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, NULL);
    }
    int status = run_perf(words, -1);
    free(flags);
    free((void *)words);
    return status;
}

enum { FOR = 0x100, SPAN, STACK_SIZE, PERF_FLAGS, OUTPUT = 'o', PID = 'p' };

static const struct argp_option options[] = {
    {"for", FOR, "QUESTION", 0, "cpu (the default), latency (the default with --span), or memory"},
    {"span", SPAN, "FUNCTION[@FILE]", 0,
     "Make each call of this function a span, or each pair of such USDT probes; can be repeated"},
    {NULL, PID, "PID[,PID...]", 0,
     "Record running processes, until Ctrl-C or for as long as COMMAND takes"},
    {"output", OUTPUT, "FILE", 0,
     "The recording (default: perf.data); perf renames an earlier one to FILE.old"},
    {"stack-size", STACK_SIZE, "BYTES", 0,
     "How much of each stack to copy, up to 65528 (default: 16384, and 4096 for waits and faults)"},
    {"perf-flags", PERF_FLAGS, "FLAGS", 0, "More flags for `perf record`, such as -a"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case FOR:
        request->purpose = parse_choice("--for", arg, purpose_names);
        break;
    case SPAN:
        append(&request->spans, arg);
        break;
    case PID:
        if (!*arg || arg[strspn(arg, "0123456789,")])
            fail("-p takes numbers of processes between commas, not '%s'", arg);
        request->pids = arg;
        break;
    case OUTPUT:
        request->output = arg;
        break;
    case STACK_SIZE:
        request->stack_size = parse_integer("--stack-size", arg, 8, LARGEST_STACK) & ~7;
        break;
    case PERF_FLAGS:
        request->perf_flags = arg;
        break;
    case ARGP_KEY_ARGS:
        request->command = state->argv + state->next;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void check_request(const struct request *request)
{
    if (!request->command && !request->pids)
        fail("give a command after --, as in `perfdata record -- make`, or a running process with "
             "-p");
    if (!strcmp(request->output, "-"))
        fail("the recording must go to a file, since the command has the standard output");
    if (perfdata_is_database(request->output))
        fail("%s is a database, which perf would replace; give -o another name, and then import "
             "that",
             request->output);
    char folder[PATH_MAX], program[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", request->output);
    find_program(request->command ? *request->command : "/", program);
    if (access(access(request->output, F_OK) ? dirname(folder) : request->output, W_OK))
        fail("cannot write %s: %s; give another file with -o", request->output, strerror(errno));
    if (access(program, X_OK) || !strchr(program, '/'))
        fail("cannot run %s: %s", program,
             strchr(program, '/') ? strerror(errno) : "it is not on PATH");
    for (const char *pid = request->pids; pid; pid = strchr(pid + 1, ',')) {
        long number = strtol(pid + (*pid == ','), NULL, 10);
        if (number <= 0 || number > INT32_MAX || (kill((pid_t)number, 0) && errno == ESRCH))
            fail("there is no process %ld", number);
    }
}

static int run(int argc, char **argv)
{
    static const struct argp parser = {
        options, parse, "[--] COMMAND [ARGUMENT...]\n-p PID [-- COMMAND]",
        "Run `perf record` with the events, stacks and buffer that a question needs, and print the "
        "command. Without root it records what it may, and says what is missing.\vExit status: "
        "that "
        "of COMMAND, or 2 if nothing could be recorded."};
    struct request request = {.purpose = -1, .output = "perf.data"};
    parse_arguments(&parser, argc, argv, ARGP_IN_ORDER, &request);
    check_request(&request);
    if (request.purpose < 0)
        request.purpose = request.spans ? FOR_LATENCY : FOR_CPU;
    signal(SIGCHLD, SIG_DFL);
    char running[32];
    snprintf(running, sizeof running, "/proc/%ld/exe", strtol(request.pids ?: "", NULL, 10));
    for (const char *const *span = request.spans; span && *span; span++)
        add_probes(*span, request.pids ? running : *request.command, &request.probes);
    request.loader_probe = add_loader_probe();
    settle_flags(&request);
    struct stat earlier = {0}, written;
    bool had_one = !stat(request.output, &earlier);
    int status = record(&request);
    /* A command that fails has been recorded too, unless perf could not start. */
    if (!stat(request.output, &written) && S_ISREG(written.st_mode) &&
        (!had_one || written.st_ino != earlier.st_ino || written.st_size != earlier.st_size))
        summarize_recording(request.output, !status);
    if (!status || WIFSIGNALED(status))
        notice("next: perfdata %s %s",
               request.spans                    ? "spans"
               : request.purpose == FOR_LATENCY ? "report --event elapsed"
               : request.setup.has_frees        ? "report --event resident"
               : request.purpose == FOR_MEMORY  ? "report --event page-faults"
                                                : "report",
               request.output);
    for (const char *const *probe = request.probes; probe && *probe; probe++)
        free((void *)*probe);
    free((void *)request.probes);
    free((void *)request.spans);
    free(request.loader_probe);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    return request.pids && WTERMSIG(status) != SIGKILL ? EXIT_SUCCESS : 128 + WTERMSIG(status);
}

const struct command record_command = {"record", "Run perf with the right flags for a question",
                                       run};
