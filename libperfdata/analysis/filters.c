#include "analysis/filters.h"

#include "base/base.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

#define IN(member) offsetof(struct perfdata_filter, member)
#define DROPS (PD_CHANGES_COST | PD_IS_STEP)
#define RESHAPES (PD_CHANGES_STACKS | PD_IS_STEP)

// clang-format off
const struct pd_filter_row pd_filters[] = {
    {"recording", "LABEL|ID", PD_FILTER_TEXT, PD_CHOOSES_RECORDINGS, IN(recording),
     "Only the recordings with this label, or else this id"},
    {"tag", "KEY[=VALUE]", PD_FILTER_TEXTS, PD_CHOOSES_RECORDINGS, IN(tags),
     "Only the recordings with this tag; a VALUE can be a range, FIRST..LAST"},
    {"sum", NULL, PD_FILTER_FLAG, PD_ONE_PROFILE, IN(sum),
     "Add up all recordings that --recording and --tag allow (default: take the last)", 1},
    {"event", "NAME", PD_FILTER_TEXT, 0, IN(event),
     "The event, or wall, elapsed or resident (default: the first that has samples)"},
    {"weight", "KEY", PD_FILTER_TEXT, DROPS | PD_NEEDS_SAMPLES, IN(weight),
     "Take this key's value as the cost of a sample, and not its period"},
    {"by", "KEY[,KEY...]", PD_FILTER_TEXT, PD_CHANGES_COST | PD_CHANGES_STACKS, IN(by),
     "Group by these keys, which the end of this help lists"},
    {"below", "FUNCTION", PD_FILTER_TEXT, PD_CHANGES_COST | RESHAPES | PD_HAS_PATTERN, IN(below),
     "Only this function and what it calls"},
    {"hide", "PATTERN", PD_FILTER_TEXTS, RESHAPES | PD_HAS_PATTERN, IN(hide),
     "Charge this function or object to its callers"},
    {"drop", "PATTERN", PD_FILTER_TEXTS, PD_CHANGES_COST | RESHAPES | PD_HAS_PATTERN, IN(drop),
     "Leave out the samples under this function or object"},
    {"show", "PATTERN", PD_FILTER_TEXTS, RESHAPES | PD_HAS_PATTERN, IN(show),
     "Hide all but this function or object"},
    {"fold", "FUNCTION", PD_FILTER_TEXTS, RESHAPES | PD_HAS_PATTERN, IN(fold),
     "Fold this function's recursion; '*' is all"},
    {"my-code", NULL, PD_FILTER_FLAG, RESHAPES, IN(my_code),
     "Hide the kernel, and the system's libraries and headers", 1},
    {"no-inline", NULL, PD_FILTER_FLAG, RESHAPES, IN(no_inline),
     "Charge inlined code to the function that holds it", 1},
    {"no-infer", NULL, PD_FILTER_FLAG, RESHAPES, IN(no_infer), PD_NO_INFER_HELP, 1},
    {"merge-templates", NULL, PD_FILTER_FLAG, PD_IS_STEP, IN(merge),
     "Take all instances of a template as one function", PERFDATA_MERGE_INSTANCES},
    {"split-unnamed", NULL, PD_FILTER_FLAG, RESHAPES, IN(split_unnamed),
     "List code without a name by its range of addresses", 1},
    {"end-at-waiter", NULL, PD_FILTER_FLAG, PD_ONE_PROFILE, IN(end_at_waiter),
     "End the stacks of waits and of memory at the program's own code, as a list does", 1},
    {"object", "PATTERN", PD_FILTER_TEXTS, DROPS, IN(objects),
     "Only samples taken in this program or library"},
    {"comm", "PATTERN", PD_FILTER_TEXTS, DROPS | PD_NARROWS, IN(comms),
     "Only threads of this name; * is any text"},
    {"pid", "LIST", PD_FILTER_NUMBERS, DROPS | PD_NARROWS, IN(pids),
     "Only these processes, such as 12,40-43"},
    {"tid", "LIST", PD_FILTER_NUMBERS, DROPS | PD_NARROWS, IN(tids), "Only these threads"},
    {"cpu", "LIST", PD_FILTER_NUMBERS, DROPS | PD_NARROWS | PD_NEEDS_SAMPLES, IN(cpus),
     "Only these processors"},
    {"cgroup", "PATTERN", PD_FILTER_KEY, PD_IS_STEP, IN(matches), "Only threads in this cgroup"},
    {"from", "SECONDS", PD_FILTER_SECONDS, DROPS | PD_NARROWS | PD_NEEDS_SAMPLES, IN(from_ns),
     "Start this long after the first sample"},
    {"to", "SECONDS", PD_FILTER_SECONDS, DROPS | PD_NARROWS | PD_NEEDS_SAMPLES, IN(to_ns),
     "Stop this long after the first sample", 1},
    {"span", "NAME", PD_FILTER_TEXTS, DROPS | PD_NEEDS_SAMPLES, IN(spans),
     "Only what threads did during spans of this name"},
    {"slowest", "PERCENT", PD_FILTER_PERCENT, DROPS | PD_NEEDS_SAMPLES, IN(slowest_percent),
     "Only during the longest spans of each name"},
    {"match", "KEY=PATTERN", PD_FILTER_TEXTS, DROPS, IN(matches),
     "Only samples with this value of a key, such as field.fd=3"},
    {"where", "SQL", PD_FILTER_TEXT, DROPS | PD_NEEDS_SAMPLES, IN(where),
     "Only rows of `samples` that meet this condition"},
    {0},
};
// clang-format on

#define FILTERS_FOREACH(row) for (const struct pd_filter_row *row = pd_filters; row->name; row++)

union member {
    int flag;
    const char *text;
    const char *const *texts;
    const int64_t *numbers;
    uint64_t nanoseconds;
    double percent;
};

static size_t size_of(const struct pd_filter_row *row)
{
    return row->type == PD_FILTER_FLAG                                        ? sizeof(int)
           : row->type == PD_FILTER_SECONDS || row->type == PD_FILTER_PERCENT ? sizeof(uint64_t)
                                                                              : sizeof(void *);
}

static union member get(const struct perfdata_filter *filter, const struct pd_filter_row *row)
{
    union member member = {.nanoseconds = 0};
    memcpy(&member, (const char *)filter + row->offset, size_of(row));
    return member;
}

static void put(struct perfdata_filter *filter, const struct pd_filter_row *row,
                union member member)
{
    memcpy((char *)filter + row->offset, &member, size_of(row));
}

const struct pd_filter_row *pd_find_filter(const char *name)
{
    FILTERS_FOREACH (row)
        if (!strcmp(row->name, name))
            return row;
    return NULL;
}

static perfdata_error *add_text(const struct pd_filter_row *row, const char *const **list,
                                const char *text)
{
    bool is_key = row->type == PD_FILTER_KEY;
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    char **grown = reallocarray((void *)*list, count + 2, sizeof *grown);
    TRY_ALLOC(grown);
    *list = (const char *const *)grown;
    grown[count + 1] = NULL;
    if (asprintf(&grown[count], "%s%s%s", is_key ? row->name : "", is_key ? "=" : "", text) < 0)
        grown[count] = NULL;
    return grown[count] ? NULL : pd_no_memory();
}

static perfdata_error *parse(const struct pd_filter_row *row, const char *text,
                             union member *member)
{
    char flag[32];
    snprintf(flag, sizeof flag, "--%s", row->name);
    switch (row->type) {
    case PD_FILTER_FLAG:
        member->flag = row->value;
        return NULL;
    case PD_FILTER_TEXT:
        free((void *)member->text);
        return (member->text = strdup(text)) ? NULL : pd_no_memory();
    case PD_FILTER_NUMBERS:
        return pd_parse_numbers(flag, text, &member->numbers);
    case PD_FILTER_SECONDS:
        TRY(pd_parse_seconds(flag, text, &member->nanoseconds));
        return member->nanoseconds < (uint64_t)row->value
                   ? pd_error(PERFDATA_ERROR_ARGUMENT, "%s must be more than 0", flag)
                   : NULL;
    case PD_FILTER_PERCENT:
        return pd_parse_percent(flag, text, &member->percent);
    default:
        return add_text(row, &member->texts, text);
    }
}

perfdata_error *pd_filter_set(struct perfdata_filter *filter, const struct pd_filter_row *row,
                              const char *text)
{
    union member member = get(filter, row);
    perfdata_error *error = parse(row, text, &member);
    filter->size = sizeof *filter;
    put(filter, row, member);
    return error;
}

void pd_filter_free(struct perfdata_filter *filter)
{
    FILTERS_FOREACH (row) {
        union member member = get(filter, row);
        if (row->type == PD_FILTER_FLAG || row->type == PD_FILTER_SECONDS ||
            row->type == PD_FILTER_PERCENT || row->type == PD_FILTER_KEY)
            continue;
        for (size_t i = 0; row->type == PD_FILTER_TEXTS && member.texts && member.texts[i]; i++)
            free((void *)member.texts[i]);
        free((void *)member.text);
    }
    *filter = (struct perfdata_filter){0};
}

const struct pd_filter_row *pd_filter_with(const struct perfdata_filter *filter, unsigned traits)
{
    FILTERS_FOREACH (row)
        if (row->traits & traits && get(filter, row).nanoseconds)
            return row;
    return NULL;
}

void pd_filter_share(struct perfdata_filter *to, const struct perfdata_filter *from,
                     unsigned traits)
{
    FILTERS_FOREACH (row)
        if (row->traits & traits)
            put(to, row, get(from, row));
}

void pd_filter_spell(const struct perfdata_filter *filter, pd_flag_fn *tell, void *context)
{
    FILTERS_FOREACH (row) {
        union member member = get(filter, row);
        char digits[32];
        if (!member.nanoseconds)
            continue;
        if (row->type == PD_FILTER_TEXT ||
            (row->type == PD_FILTER_FLAG && (member.flag == row->value || row->value == 1)))
            tell(context, row->name, row->type == PD_FILTER_TEXT ? member.text : "");
        for (size_t i = 0; row->type == PD_FILTER_TEXTS && member.texts[i]; i++)
            tell(context, row->name, member.texts[i]);
        for (size_t i = 0; row->type == PD_FILTER_NUMBERS && member.numbers[i] >= 0; i++) {
            snprintf(digits, sizeof digits, "%" PRId64, member.numbers[i]);
            tell(context, row->name, digits);
        }
        if (row->type == PD_FILTER_SECONDS || row->type == PD_FILTER_PERCENT) {
            snprintf(digits, sizeof digits, "%.15g",
                     row->type == PD_FILTER_PERCENT ? member.percent
                                                    : (double)member.nanoseconds / 1e9);
            tell(context, row->name, digits);
        }
    }
}
