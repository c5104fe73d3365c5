#include "perf_flags.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SMALLEST_BUFFER = 1, ALL_BUFFERS = 512 }; /* MiB */

struct perf_setup full_setup(unsigned buffer, bool has_frees)
{
    while (buffer > SMALLEST_BUFFER && buffer * sysconf(_SC_NPROCESSORS_ONLN) > ALL_BUFFERS)
        buffer /= 2;
    return (struct perf_setup){buffer,
                               buffer,
                               .is_recent = true,
                               .has_frees = has_frees,
                               .has_tracepoints = true,
                               .has_kernel = true};
}

static bool is_too_old(const char *log)
{
    return strstr(log, "record build id") || strstr(log, "option `buildid-mmap") ||
           strstr(log, "option `data-page-size") || strstr(log, "data page size");
}

bool ask_for_less(struct perf_setup *setup, const struct perf_log *log)
{
    if (setup->buffer &&
        (strstr(log->text, "mapping pages") || strstr(log->text, "failed to mmap")))
        setup->buffer /= 2;
    else if (setup->is_recent && is_too_old(log->text))
        setup->is_recent = false;
    else if (setup->is_compressed && strstr(log->text, "switch `z'"))
        setup->is_compressed = false;
    else if (setup->is_real_time && strstr(log->text, "realtime priority"))
        setup->is_real_time = false;
    else if (setup->has_frees)
        setup->has_frees = false;
    else if (setup->has_tracepoints)
        setup->has_tracepoints = false;
    else if (setup->has_kernel) /* perf drops its samples by itself, but not its frames */
        setup->has_kernel = false;
    else
        return false;
    return true;
}

void put_setup(FILE *out, const struct perf_setup *setup)
{
    if (!setup->has_kernel)
        fputs(" --user-callchains", out);
    if (setup->buffer)
        fprintf(out, " -m %uM", setup->buffer);
    if (setup->is_compressed)
        fputs(" -z", out);
    if (setup->is_real_time)
        fputs(" -r 1", out);
}

void put_event(FILE *out, const char *name, const char *terms, unsigned stack_size)
{
    if (stack_size)
        fprintf(out, " -e %s/%scall-graph=dwarf,stack-size=%u/", name, terms, stack_size);
    else
        fprintf(out, " -e %s/%scall-graph=no/", name, terms);
}

/* The software event has a wait's stack too, and needs no right to tracepoints. */
void put_wait_events(FILE *out, const struct perf_setup *setup, unsigned stack_size)
{
    fputs(" --switch-events", out);
    if (setup->has_tracepoints) {
        put_event(out, "sched:sched_switch", "", stack_size);
        fputs(" -e sched:sched_waking/call-graph=fp/", out);
        put_event(out, "sched:sched_wakeup_new", "", 0);
    } else if (setup->has_kernel) {
        put_event(out, "context-switches", "period=1,name=context-switches,", stack_size);
    }
}

/* An mmap can bring pages in, so it needs its stack. */
void put_free_events(FILE *out, const struct perf_setup *setup, unsigned stack_size)
{
    static const char *const calls[] = {"exit_mmap",     "enter_munmap", "exit_munmap",
                                        "enter_madvise", "exit_madvise", "enter_mremap",
                                        "exit_mremap",   "enter_brk",    "exit_brk"};
    if (setup->has_frees)
        put_event(out, "syscalls:sys_enter_mmap", "", stack_size);
    for (size_t i = 0; setup->has_frees && i < COUNT_OF(calls); i++)
        fprintf(out, " -e syscalls:sys_%s/call-graph=no/", calls[i]);
}

/* If a word is this flag, returns its value, and moves past that. */
static const char *take_value(const char *const **word, const char *flag, const char *long_flag)
{
    const char *text = **word;
    if ((!strcmp(text, flag) || !strcmp(text, long_flag)) && (*word)[1])
        return *++*word;
    if (!strncmp(text, long_flag, strlen(long_flag)) && text[strlen(long_flag)] == '=')
        return text + strlen(long_flag) + 1;
    return strncmp(text, flag, strlen(flag)) != 0 || !text[strlen(flag)] ? NULL
                                                                         : text + strlen(flag);
}

/* Each must be a plain name, with or without modifiers. */
static bool put_with_term(FILE *out, const char *events, const char *term, const char *value)
{
    for (const char *name = events; *name; name += *name == ',') {
        int length =
            (int)strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
        const char *modifiers = name + length + (name[length] == ':');
        const char *end = modifiers + strspn(modifiers, "ukhpPGH");
        if (!length || (*end && *end != ','))
            return false;
        fprintf(out, " -e %.*s/%s=%s,name='%.*s'/%.*s", length, name, term, value,
                (int)(end - name), name, (int)(end - modifiers), modifiers);
        name = end;
    }
    return true;
}

char *with_own_rates(const char *flags)
{
    const char *const *words = NULL, *const *events = NULL, *term = NULL, *rate = NULL;
    char *copy = allocated(strdup(flags)), *text;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    append_words(&words, copy);
    for (const char *const *word = words; word && *word; word++) {
        const char *value;
        if ((value = take_value(&word, "-e", "--event")))
            append(&events, value);
        else if ((value = take_value(&word, "-F", "--freq")))
            term = "freq", rate = value;
        else if ((value = take_value(&word, "-c", "--count")))
            term = "period", rate = value;
        else
            fprintf(out, " %s", *word);
    }
    if (!events)
        append(&events, "cycles"); /* perf's own default, for which it takes a clock if it must */
    bool is_done = !rate || !rate[strspn(rate, "0123456789")];
    for (const char *const *event = events; *event && is_done; event++)
        is_done = rate ? put_with_term(out, *event, term, rate) : fprintf(out, " -e %s", *event);
    allocated(fclose(out) ? NULL : text);
    free((void *)words);
    free((void *)events);
    free(copy);
    if (is_done)
        return text;
    free(text);
    return NULL;
}
