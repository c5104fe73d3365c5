#include "import/pauses.h"

/* The flags that take the next argument as their value. With them the command that perf ran, which
 * has flags of its own, can be told from the values. */
static const char short_flags[] = "cCDeFGjkmoprtu";
static const struct long_flag {
    const char *name;
    char letter; /* if it matters */
} long_flags[] = {
    {"affinity"},     {"branch-filter"},
    {"call-graph"},   {"cgroup", 'G'},
    {"clang-opt"},    {"clang-path"},
    {"clockid"},      {"control", '!'},
    {"count"},        {"cpu", 'C'},
    {"delay", 'D'},   {"event"},
    {"filter"},       {"freq"},
    {"max-size"},     {"mmap-flush"},
    {"mmap-pages"},   {"num-thread-synthesize"},
    {"output"},       {"off-cpu-thresh"},
    {"pfm-events"},   {"pid", 'p'},
    {"realtime"},     {"proc-map-timeout"},
    {"setup-filter"}, {"switch-max-files"},
    {"synth"},        {"switch-output-event"},
    {"tid", 't'},     {"uid", 'u'},
    {"vmlinux"},
};

/* These are flags of their own, and so no abbreviations of the ones above. */
static const char *const whole_flags[] = {"off-cpu", "switch-output"};

struct arguments {
    const struct pd_header *header;
    size_t next;
};

static const char *next_argument(struct arguments *arguments)
{
    while (arguments->next < arguments->header->fields.count) {
        struct pd_field field = arguments->header->fields.items[arguments->next++];
        if (!strcmp(field.name, "command_line.argument"))
            return field.value;
    }
    return NULL;
}

static void set(struct pd_record_flags *flags, char letter, const char *value)
{
    flags->delay = letter == 'D' ? value : flags->delay;
    flags->has_control |= letter == '!';
    flags->has_cpu_list |= letter == 'C';
    flags->has_target |= letter && strchr("ptuG", letter);
}

static void read_long(struct pd_record_flags *flags, const char *name, struct arguments *arguments)
{
    size_t length = strcspn(name, "=");
    flags->has_all_cpus |= !strcmp(name, "all-cpus");
    for (size_t i = 0; i < COUNT_OF(whole_flags); i++)
        if (!strcmp(name, whole_flags[i]))
            return;
    for (const struct long_flag *flag = long_flags; flag < long_flags + COUNT_OF(long_flags);
         flag++) {
        if (!strncmp(flag->name, name, length)) {
            set(flags, flag->letter, name[length] ? name + length + 1 : next_argument(arguments));
            return;
        }
    }
}

/* Those in `optional` have the rest of their argument as their value, but never the next one. */
static void read_short(struct pd_record_flags *flags, const char *letters,
                       struct arguments *arguments)
{
    static const char optional[] = "ISz";
    for (; *letters && !strchr(optional, *letters); letters++) {
        flags->has_all_cpus |= *letters == 'a';
        if (strchr(short_flags, *letters)) {
            set(flags, *letters, letters[1] ? letters + 1 : next_argument(arguments));
            return;
        }
    }
}

/* 0 unless the command is `sleep` with a number of seconds. */
static uint64_t read_sleep(const char *program, struct arguments *arguments)
{
    const char *time = next_argument(arguments);
    if (!time || strcmp(basename(program), "sleep") != 0 || next_argument(arguments))
        return 0;
    char *rest;
    uint64_t ns = MIN(strtoull(time, &rest, 10), UINT32_MAX) * UINT64_C(1000000000);
    rest += *rest == '.';
    for (uint64_t unit = 100000000; *rest >= '0' && *rest <= '9'; unit /= 10)
        ns += unit * (uint64_t)(*rest++ - '0');
    return !*rest || !strcmp(rest, "s") ? ns : 0;
}

struct pd_record_flags pd_record_flags(const struct pd_header *header)
{
    struct pd_record_flags flags = {0};
    struct arguments arguments = {.header = header};
    const char *word;
    while ((word = next_argument(&arguments)) && !pd_starts_with(word, "rec"))
        flags.has_all_cpus |= !strcmp(word, "sched"); /* `perf sched record` adds -a */
    if (!word)
        return flags;
    while ((word = next_argument(&arguments)) && word[0] == '-' && strcmp(word, "--") != 0)
        (word[1] == '-' ? read_long : read_short)(&flags, word + 1 + (word[1] == '-'), &arguments);
    if (word && word[0] == '-')
        word = next_argument(&arguments);
    flags.has_all_cpus = (flags.has_all_cpus || !word) && !flags.has_target;
    flags.sleep_ns = word ? read_sleep(word, &arguments) : 0;
    return flags;
}

/* perf ends a round when a buffer is half full too, but then the records are dense. */
enum { SHORTEST_PAUSE_NS = 500000, NS_IN_MS = 1000000 };

/* Reads the next number of milliseconds in a list of ranges. */
static uint64_t take_time(const char **text)
{
    char *rest;
    *text += strcspn(*text, "0123456789");
    uint64_t ms = strtoull(*text, &rest, 10);
    *text = rest;
    return MIN(ms, UINT32_MAX) * NS_IN_MS;
}

/* Half of the shortest time between two ranges, since perf's timer can be late. */
static uint64_t shortest_between(const char *ranges)
{
    uint64_t shortest = UINT64_MAX;
    for (take_time(&ranges); *ranges;) {
        uint64_t off = take_time(&ranges);
        uint64_t on = *ranges ? take_time(&ranges) : UINT64_MAX;
        shortest = MIN(shortest, on - off);
    }
    return MAX(shortest / 2, SHORTEST_PAUSE_NS);
}

void pd_pauses_begin(struct pd_pauses *pauses, struct pd_record_flags flags)
{
    pauses->has_control = flags.has_control;
    pauses->delay = flags.delay && *flags.delay ? flags.delay : NULL;
    pauses->has_ranges = pauses->delay && strchr(pauses->delay + 1, '-');
    pauses->shortest_ns = pauses->has_ranges && !flags.has_control ? shortest_between(pauses->delay)
                                                                   : SHORTEST_PAUSE_NS;
}

perfdata_error *pd_pauses_round(struct pd_pauses *pauses, uint64_t newest)
{
    pauses->has_rounds = true;
    if (!pauses->has_control && !pauses->has_ranges)
        return NULL;
    if (pauses->rounds_passed > pauses->rounds.count / 2) {
        pauses->rounds.count -= pauses->rounds_passed;
        memmove(pauses->rounds.items, pauses->rounds.items + pauses->rounds_passed,
                pauses->rounds.count * sizeof *pauses->rounds.items);
        pauses->rounds_passed = 0;
    }
    return VEC_PUSH(&pauses->rounds, newest);
}

/* A recording without rounds, as of --threads, can have had a pause in any silence. */
static bool passes_round(struct pd_pauses *pauses, uint64_t time)
{
    size_t before = pauses->rounds_passed;
    while (pauses->rounds_passed < pauses->rounds.count &&
           pauses->rounds.items[pauses->rounds_passed] < time)
        pauses->rounds_passed++;
    return pauses->rounds_passed > before || !pauses->has_rounds;
}

static bool is_switch_out(const struct pd_record *record)
{
    return (record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE) &&
           record->misc & MISC_SWITCH_OUT;
}

uint64_t pd_pauses_note(struct pd_pauses *pauses, const struct pd_record *record)
{
    uint64_t time = record->time;
    bool is_sample = record->type == RECORD_SAMPLE;
    uint64_t since = pauses->last_on;
    bool was_on = pauses->first_sample || !pauses->delay;
    pauses->first_record = pauses->first_record ?: time;
    if (is_sample) {
        pauses->first_sample = pauses->first_sample ?: time;
        pauses->last_sample = MAX(pauses->last_sample, time);
    } else if (!pauses->first_sample && is_switch_out(record)) {
        pauses->before_samples = time;
    }
    if (time <= since || !(pauses->has_ranges ? is_sample : pauses->has_control))
        return 0;
    pauses->last_on = time;
    return passes_round(pauses, time) && was_on && time - since >= pauses->shortest_ns ? since : 0;
}

uint64_t pd_pauses_known_until(const struct pd_pauses *pauses)
{
    return pauses->delay && (pauses->has_ranges || !pauses->first_sample) ? pauses->last_sample
                                                                          : UINT64_MAX;
}

/* The delay counts from the first record or later, and a thread that leaves without a sample shows
 * that it is not over. With -1 only a sample shows that it is. */
uint64_t pd_pauses_first_on(const struct pd_pauses *pauses)
{
    const char *delay = pauses->delay;
    uint64_t sampled = pauses->first_sample ?: UINT64_MAX;
    if (!delay || *delay == '-')
        return delay ? sampled : 0;
    uint64_t due = pauses->first_record + take_time(&delay);
    return MIN(sampled, MAX(due, pauses->before_samples));
}

uint64_t pd_pauses_last_on(const struct pd_pauses *pauses, uint64_t end)
{
    if (!pauses->has_ranges)
        return pauses->has_control ? pauses->last_on : end;
    for (const char *ranges = pauses->delay; *ranges && !pauses->has_control;) {
        uint64_t on = pauses->first_record + take_time(&ranges);
        uint64_t off = pauses->first_record + take_time(&ranges);
        if (on <= pauses->last_sample && pauses->last_sample <= off)
            return MIN(off, end);
    }
    return pauses->last_sample;
}
