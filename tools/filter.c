#include "filter.h"

#include "../libperfdata/analysis/key_table.h"
#include "../libperfdata/base/numbers.h"
#include "screen.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_KEY = 0x1100, MOST_FILTERS = 0x40 };

uint64_t parse_seconds(const char *flag, const char *value)
{
    uint64_t nanoseconds;
    check(pd_parse_seconds(flag, value, &nanoseconds));
    return nanoseconds;
}

void set_filter(struct perfdata_filter *filter, const char *name, const char *text)
{
    check(pd_filter_set(filter, pd_find_filter(name), text));
}

/* A flag is meant to override a budget file, which another parser reads. */
static void mention_other_event(const struct perfdata_filter *filter, const char *event,
                                const struct argp *parser)
{
    static const struct argp *last_parser;
    if (filter->event && parser == last_parser && strcmp(filter->event, event) != 0)
        notice("warning: --event takes one event, so %s is left out and %s is used", filter->event,
               event);
    last_parser = parser;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct perfdata_filter *filter = state->input;
    if (key == ARGP_KEY_INIT)
        filter->size = sizeof *filter;
    if (key < FIRST_KEY || key >= FIRST_KEY + MOST_FILTERS)
        return ARGP_ERR_UNKNOWN;
    const struct pd_filter_row *row = &pd_filters[key - FIRST_KEY];
    if (!strcmp(row->name, "event"))
        mention_other_event(filter, arg, state->root_argp);
    check(pd_filter_set(filter, row, arg));
    return 0;
}

/* argp frees what this returns, unless that is `text`. */
static char *finish_help(int key, const char *text, void *input)
{
    (void)input;
    if (key >= FIRST_KEY && key < FIRST_KEY + MOST_FILTERS) {
        enum pd_filter_type type = pd_filters[key - FIRST_KEY].type;
        if (type == PD_FILTER_TEXTS || type == PD_FILTER_KEY)
            return text_of("%s (repeatable)", text);
    }
    return (char *)text;
}

static char *list_keys(int key, const char *text, void *input)
{
    if (key != ARGP_KEY_HELP_EXTRA)
        return finish_help(key, text, input);
    char *list = text_of("Keys, for --by, --match and --weight:\n");
    for (const struct pd_key_row *row = pd_keys; row->name; row++) {
        char *longer = text_of("%s  %-16s%s\n", list, row->name, row->help);
        free(list);
        list = longer;
    }
    return list;
}

static struct argp_option options[3][MOST_FILTERS];

const struct argp choice_flags = {
    .options = options[0], .parser = parse, .help_filter = finish_help};
const struct argp run_filter_flags = {
    .options = options[1], .parser = parse, .help_filter = list_keys};
const struct argp filter_flags = {.options = options[2], .parser = parse, .help_filter = list_keys};

void make_filter_flags(void)
{
    size_t counts[COUNT_OF(options)] = {0};
    for (const struct pd_filter_row *row = pd_filters; row->name; row++) {
        bool is_in[] = {row->traits & PD_CHOOSES_RECORDINGS, !(row->traits & PD_ONE_PROFILE), true};
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (is_in[i])
                options[i][counts[i]++] = (struct argp_option){
                    row->name, FIRST_KEY + (int)(row - pd_filters), row->argument, 0, row->help};
    }
}
