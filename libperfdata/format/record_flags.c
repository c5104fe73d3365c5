#include "format/record_flags.h"

/* The flags that take the next argument as their value. With them the command that perf ran, which
 * has flags of its own, can be told from the values. */
static const char short_flags[] = "cCDeFGjkmoprtu";
static const struct long_flag {
    const char *name;
    char letter; /* if it matters */
} long_flags[] = {
    {"affinity"},        {"branch-filter"},
    {"call-graph"},      {"cgroup", 'G'},
    {"clang-opt"},       {"clang-path"},
    {"clockid"},         {"control", '!'},
    {"count"},           {"cpu", 'C'},
    {"delay", 'D'},      {"event"},
    {"filter"},          {"freq"},
    {"max-size"},        {"mmap-flush"},
    {"mmap-pages", 'm'}, {"num-thread-synthesize"},
    {"output"},          {"off-cpu-thresh"},
    {"pfm-events"},      {"pid", 'p'},
    {"realtime"},        {"proc-map-timeout"},
    {"setup-filter"},    {"switch-max-files"},
    {"synth", '~'},      {"switch-output-event"},
    {"tid", 't'},        {"uid", 'u'},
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

/* A number of pages, or of bytes with a unit. */
static uint64_t read_pages(const char *text)
{
    static const char units[] = "BKMG";
    char *rest;
    uint64_t number = MIN(strtoull(text, &rest, 10), UINT32_MAX);
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    return unit ? (number << 10 * (unit - units)) / 4096 : number;
}

static void set(struct pd_record_flags *flags, char letter, const char *value)
{
    flags->delay = letter == 'D' ? value : flags->delay;
    flags->buffer_pages = letter == 'm' && value ? read_pages(value) : flags->buffer_pages;
    flags->has_synth |= letter == '~';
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
