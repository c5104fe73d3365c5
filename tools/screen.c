#include "screen.h"

#include "../libperfdata/base/numbers.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <unistr.h>

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (!isatty(fileno(stream)))
        return 0;
    return !ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

size_t put_clipped(const char *text, size_t room)
{
    if (pd_end_that_fits(text, room) == text)
        return put_visible(stdout, text);
    return room < 4 ? 0 : printf("...") + put_visible(stdout, pd_end_that_fits(text, room - 3));
}

size_t put_start(const char *text, size_t room)
{
    if (put_visible(NULL, text) <= room)
        return put_visible(stdout, text);
    size_t used = 0;
    for (int size; (size = u8_strmblen((const uint8_t *)text)) > 0; text += size) {
        char letter[8] = "";
        memcpy(letter, text, size);
        if (used + put_visible(NULL, letter) + 3 > room)
            break;
        used += put_visible(stdout, letter);
    }
    return room < 4 ? 0 : used + printf("...");
}

enum { TAB = 4 };

#define RED "\033[31m"
#define YELLOW "\033[33m"

struct screen open_screen(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct screen screen = {.width = terminal_width(stdout)};
    screen.has_colour =
        screen.width && !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0;
    return screen;
}

void set_style(struct screen screen, const char *style)
{
    if (screen.has_colour)
        fputs(style ? style : "\033[0m", stdout);
}

struct costs read_costs(const perfdata_rows *rows, size_t samples)
{
    return (struct costs){
        .self_percent = perfdata_rows_real(rows, SELF_PERCENT),
        .total_percent = perfdata_rows_real(rows, TOTAL_PERCENT),
        .samples = perfdata_rows_integer(rows, samples),
        .period = perfdata_rows_real(rows, samples + 1),
        .has_self = perfdata_rows_integer(rows, SELF_SAMPLES),
        .has_total = perfdata_rows_integer(rows, TOTAL_SAMPLES),
    };
}

void put_cost_titles(struct screen screen)
{
    set_style(screen, BOLD);
    printf("%7s %7s %9s  ", "Self", "Total", screen.has_bytes ? "Memory" : "Samples");
}

static void put_percent(struct screen screen, double percent, bool shown)
{
    if (!shown) {
        printf("%8s", "");
        return;
    }
    set_style(screen, percent >= 10 ? RED : percent >= 2 ? YELLOW : "");
    printf("%6.2f%% ", percent);
    set_style(screen, NULL);
}

void put_costs(struct screen screen, struct costs costs)
{
    put_percent(screen, costs.self_percent, costs.has_self);
    put_percent(screen, costs.total_percent, costs.has_total);
    if (screen.has_bytes && costs.samples)
        printf("%9s  ", pd_amount("bytes", costs.period).text);
    else
        printf("%9.0lld  ", costs.samples); /* nothing for 0 */
}

/* Seconds get a blank, so that the digits line up. */
void put_duration(const perfdata_rows *rows, size_t column)
{
    struct pd_figure figure = pd_amount("nanoseconds", perfdata_rows_real(rows, column));
    printf(strstr(figure.text, " s") ? "%7s  " : "%8s ",
           perfdata_rows_text(rows, column) ? figure.text : "");
}

void end_line(struct screen screen, size_t used, char *text)
{
    put_start(text, MAX(screen.width ?: PIPE_WIDTH, used + 10) - used);
    set_style(screen, NULL);
    putchar('\n');
    free(text);
}

char *name_thread(const perfdata_rows *rows, size_t comm, size_t pid, size_t tid)
{
    const char *name = perfdata_rows_text(rows, comm);
    if (!perfdata_rows_text(rows, tid))
        return text_of("%s", name);
    long long process = perfdata_rows_integer(rows, pid), thread = perfdata_rows_integer(rows, tid);
    return process == thread ? text_of("%s (pid %lld)", name, process)
                             : text_of("%s (pid %lld, tid %lld)", name, process, thread);
}

void put_summary(const struct perfdata_summary *summary)
{
    put_visible(stdout, summary->event);
    bool is_memory = !strcmp(summary->unit, "bytes");
    printf(is_memory ? ": " : ": %llu samples, ", (unsigned long long)summary->samples);
    if (is_memory)
        printf("%s%s", pd_amount("bytes", (double)summary->period).text,
               strcmp(summary->event, "resident") ? "" : " at the peak");
    else if (!strcmp(summary->unit, "nanoseconds"))
        printf("%.3f s", (double)summary->period / 1e9);
    else if (summary->weight && printf("%llu in ", (unsigned long long)summary->period))
        put_visible(stdout, summary->weight);
    else
        printf("%llu events", (unsigned long long)summary->period);
    if (summary->samples != summary->event_samples)
        printf(" (%.2f%% of all)",
               100 * (double)summary->period / (double)MAX(summary->event_period, 1));
    fputs("\n\n", stdout);
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return allocated(length < 0 ? NULL : text);
}

char *expand_tabs(const char *text)
{
    char *expanded = allocated(malloc(TAB * strlen(text) + 1));
    size_t length = 0;
    for (; *text; text++) {
        do
            expanded[length++] = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && length % TAB);
    }
    expanded[length] = '\0';
    return expanded;
}

void mention_warnings(const perfdata_rows *rows)
{
    const char *warning;
    for (size_t i = 0; (warning = perfdata_rows_warning(rows, i)); i++)
        notice("warning: %s", warning);
}
