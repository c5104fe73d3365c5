#include "progress.h"

#include "cli.h"
#include "screen.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, DRAIN_SECONDS = 2 };

#define WAIT_WORTH_A_WORD 0.5 /* seconds */
#define SILENCE_BETWEEN_WAITS 1.0

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};
static atomic_int caught, seconds_since;

/* A signal that comes just before a read of an idle pipe does not interrupt it, so alarms follow.
 */
static void on_signal(int number)
{
    if (number == SIGALRM)
        seconds_since++;
    else
        caught = number;
    alarm(1);
}

/* The same signal again ends the program at once, which leaves the database whole too. */
static void catch_signal(int number)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, before;
    if (!sigaction(number, NULL, &before) && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Most waits are over before anyone wonders. Each longer one is told once. */
int mention_wait(void *path)
{
    static _Thread_local double began, last;
    double now = seconds_now();
    if (now - last > SILENCE_BETWEEN_WAITS)
        began = now;
    last = now;
    if (now - began >= WAIT_WORTH_A_WORD) {
        notice_aside("waiting for another program, which has locked %s", (const char *)path);
        began = INFINITY;
    }
    return 0;
}

int show_waits(void *unused, const struct perfdata_progress *state)
{
    (void)unused;
    return state->waiting ? mention_wait((void *)state->path) : 0;
}

/* A writer can cut a mapped recording short once the kernel tires of waiting for a stopped reader.
 */
static void on_lost_page(int number)
{
    static const char message[] = "perfdata: a recording was cut short while it was being read, so "
                                  "nothing was written; import it again\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_ERROR);
}

void begin_progress(struct progress *progress)
{
    *progress =
        (struct progress){.width = terminal_width(stderr), .next_draw = seconds_now() + 0.2};
    signal(SIGBUS, on_lost_page);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        catch_signal(stopping_signals[i]);
}

static void draw(struct progress *progress, const struct perfdata_progress *state)
{
    char line[128];
    int length = 0;
    if (state->bytes_total) {
        double done = (double)state->bytes_read / (double)state->bytes_total;
        int filled = done < 1 ? (int)(done * BAR_WIDTH) : BAR_WIDTH;
        length = sprintf(line, "[%-*.*s] ", BAR_WIDTH, filled, "########################");
    }
    snprintf(line + length, sizeof line - length, "%llu MB, %llu samples%s",
             (unsigned long long)state->bytes_read / 1000000, (unsigned long long)state->samples,
             state->recording_id ? ", naming" : "");
    if (!state->bytes_read) /* the work is on a database */
        snprintf(line, sizeof line, "working on %s",
                 state->recording_id ? "names" : "the database");
    fprintf(stderr, "\r%.*s\033[K", (int)progress->width - 1, line);
    progress->drawn = true;
}

/* Ctrl-C is also how `perf record -o - | perfdata import -` is ended. The recorder then writes what
 * it has and closes the pipe, so an import from a pipe waits a moment for that. */
static bool keeps_draining(const struct perfdata_progress *state)
{
    return caught == SIGINT && !state->bytes_total && state->bytes_read &&
           (state->recording_id || seconds_since < DRAIN_SECONDS);
}

int show_progress(void *context, const struct perfdata_progress *state)
{
    struct progress *progress = context;
    show_waits(NULL, state);
    if (!state->waiting && progress->width && seconds_now() >= progress->next_draw) {
        draw(progress, state);
        progress->next_draw = seconds_now() + 0.1;
    }
    if (keeps_draining(state) && state->recording_id)
        caught = 0; /* it has done its job, and another ends the program */
    return caught && !keeps_draining(state);
}

void end_progress(struct progress *progress, perfdata_error *error)
{
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    for (size_t i = 0; i < COUNT_OF(stopping_signals); i++)
        if (signal(stopping_signals[i], SIG_DFL) == SIG_IGN)
            signal(stopping_signals[i], SIG_IGN);
    signal(SIGALRM, SIG_IGN);
    signal(SIGBUS, SIG_DFL);
    if (error && caught) {
        notice("%s", perfdata_error_message(error));
        raise(caught);
    }
    check(error);
}
