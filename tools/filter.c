#include "filter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECORDING = 0x1100,
    TAG,
    EVENT,
    PID,
    TID,
    COMM,
    CPU,
    FROM,
    TO,
    OBJECT,
    BELOW,
    WHERE,
    DROP,
    NO_INLINE,
    HIDE,
    SHOW,
    MY_CODE,
    FOLD,
    MERGE_TEMPLATES,
    SPLIT_UNNAMED,
};
enum { LONGEST_RANGE = 1 << 16 };

static const struct argp_option choice_options[] = {
    {"recording", RECORDING, "LABEL|ID", 0, "Only the recordings with this label, or else this id"},
    {"tag", TAG, "KEY[=VALUE]", 0, "Only the recordings with this tag (repeatable)"},
    {0},
};

static error_t parse_choice_flag(int key, char *arg, struct argp_state *state)
{
    struct perfdata_filter *filter = state->input;
    if (key == RECORDING)
        filter->recording = arg;
    else if (key == TAG)
        append(&filter->tags, arg);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp choice_flags = {.options = choice_options, .parser = parse_choice_flag};

static const struct argp_option options[] = {
    {"event", EVENT, "NAME", 0, "The event, or wall (default: the first that has samples)"},
    {"pid", PID, "LIST", 0, "Only these processes, such as 12,40-43"},
    {"tid", TID, "LIST", 0, "Only these threads"},
    {"cpu", CPU, "LIST", 0, "Only these processors"},
    {"comm", COMM, "PATTERN", 0, "Only threads of this name; * is any text (repeatable)"},
    {"object", OBJECT, "PATTERN", 0, "Only samples taken in this program or library (repeatable)"},
    {"from", FROM, "SECONDS", 0, "Start this long after the first sample"},
    {"to", TO, "SECONDS", 0, "Stop this long after the first sample"},
    {"below", BELOW, "FUNCTION", 0, "Only this function and what it calls"},
    {"drop", DROP, "PATTERN", 0, "Not the samples under this function or object (repeatable)"},
    {"where", WHERE, "SQL", 0, "Only rows of `samples` that meet this condition"},
    {"no-inline", NO_INLINE, NULL, 0, "Charge inlined code to the function that holds it"},
    {"hide", HIDE, "PATTERN", 0, "Charge this function or object to its callers (repeatable)"},
    {"show", SHOW, "PATTERN", 0, "Hide all but this function or object (repeatable)"},
    {"my-code", MY_CODE, NULL, 0, "Hide the kernel, and the system's libraries and headers"},
    {"fold", FOLD, "FUNCTION", 0, "Fold this function's recursion; '*' is all (repeatable)"},
    {"merge-templates", MERGE_TEMPLATES, NULL, 0,
     "Take all instances of a template as one function"},
    {"split-unnamed", SPLIT_UNNAMED, NULL, 0, "List code without a name by its range of addresses"},
    {0},
};

static void add_range(const int64_t **list, int64_t first, int64_t last)
{
    size_t count = 0;
    while (*list && (*list)[count] >= 0)
        count++;
    int64_t *grown =
        allocated(reallocarray((void *)*list, count + last - first + 2, sizeof *grown));
    while (first <= last)
        grown[count++] = first++;
    grown[count] = -1;
    *list = grown;
}

void add_numbers(const int64_t **list, const char *flag, const char *value)
{
    char *copy = allocated(strdup(value));
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        char *dash = *item ? strchr(item + 1, '-') : NULL;
        if (dash)
            *dash = '\0';
        int64_t first = parse_integer(flag, item, 0, INT32_MAX);
        add_range(list, first,
                  dash ? parse_integer(flag, dash + 1, first, first + LONGEST_RANGE) : first);
    }
    free(copy);
}

uint64_t parse_seconds(const char *flag, const char *value)
{
    char *end;
    double seconds = strtod(value, &end);
    if (end == value || *end || !(seconds >= 0 && seconds < 1e9))
        fail("%s cannot be '%s'; use seconds, such as 1.5", flag, value);
    return llround(seconds * 1e9);
}

/* A flag is meant to override a budget file, which another parser reads. */
static void set_event(struct perfdata_filter *filter, const char *event, const struct argp *parser)
{
    static const struct argp *last_parser;
    if (filter->event && parser == last_parser && strcmp(filter->event, event) != 0)
        notice("warning: --event takes one event, so %s is left out and %s is used", filter->event,
               event);
    filter->event = event;
    last_parser = parser;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct perfdata_filter *filter = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        filter->size = sizeof *filter;
        state->child_inputs[0] = filter;
        break;
    case EVENT:
        set_event(filter, arg, state->root_argp);
        break;
    case PID:
        add_numbers(&filter->pids, "--pid", arg);
        break;
    case TID:
        add_numbers(&filter->tids, "--tid", arg);
        break;
    case CPU:
        add_numbers(&filter->cpus, "--cpu", arg);
        break;
    case COMM:
        append(&filter->comms, arg);
        break;
    case OBJECT:
        append(&filter->objects, arg);
        break;
    case FROM:
        filter->from_ns = parse_seconds("--from", arg);
        break;
    case TO:
        if (!(filter->to_ns = parse_seconds("--to", arg)))
            fail("--to must be more than 0");
        break;
    case BELOW:
        filter->below = arg;
        break;
    case WHERE:
        filter->where = arg;
        break;
    case DROP:
        append(&filter->drop, arg);
        break;
    case HIDE:
        append(&filter->hide, arg);
        break;
    case SHOW:
        append(&filter->show, arg);
        break;
    case FOLD:
        append(&filter->fold, arg);
        break;
    case MY_CODE:
        filter->my_code = true;
        break;
    case MERGE_TEMPLATES:
        filter->merge = PERFDATA_MERGE_INSTANCES;
        break;
    case SPLIT_UNNAMED:
        filter->split_unnamed = true;
        break;
    case NO_INLINE:
        filter->no_inline = true;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp filter_flags = {.options = options,
                                  .parser = parse,
                                  .children = (const struct argp_child[]){{&choice_flags}, {0}}};

void free_filter(struct perfdata_filter *filter)
{
    free((void *)filter->pids);
    free((void *)filter->tids);
    free((void *)filter->cpus);
    free((void *)filter->comms);
    free((void *)filter->objects);
    free((void *)filter->tags);
    free((void *)filter->drop);
    free((void *)filter->hide);
    free((void *)filter->show);
    free((void *)filter->fold);
}
