/* perfdata compare: records two commands in pairs, and judges them until the answer is clear. */
#include "../libperfdata/analysis/measure_table.h"
#include "../libperfdata/base/numbers.h"
#include "filter.h"
#include "input.h"
#include "judging.h"
#include "output.h"
#include "progress.h"
#include "recorder.h"
#include "screen.h"
#include "warnings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BASE = 0x100, HEAD, TOGETHER, MAX_RUNS, MAX_TIME, SAVE, PERF_FLAGS };
enum { MOST_RUNS = 400 }; /* each takes one or two file descriptors a side */

struct request {
    struct judging judging;
    struct perfdata_import_options import;
    struct recorder recorder;
    bool together;
    size_t max_runs;
    uint64_t max_time_ns;
    const char *database; /* or NULL */
};

static const struct argp_option flags[] = {
    {"base", BASE, "COMMAND", 0, "The line of shell that runs the build before the change"},
    {"head", HEAD, "COMMAND", 0, "The one that runs the build after it"},
    {"together", TOGETHER, "CPUS", OPTION_ARG_OPTIONAL,
     "For processor time, run each pair at once, on one processor or on those listed"},
    {"max-runs", MAX_RUNS, "COUNT", 0, "Stop after so many pairs of runs for each measure (30)"},
    {"max-time", MAX_TIME, "SECONDS", 0,
     "Start no pair that would end later than this, and stop a command that hangs (600)"},
    {"save", SAVE, "DB", 0, "Add the runs to this database, or create it"},
    {"perf-flags", PERF_FLAGS, "FLAGS", 0,
     "For `perf record`, besides those for waits and memory (" DEFAULT_PERF_FLAGS ")"},
    {0},
};

/* By default the last processor, since interrupts favour the first. */
static void choose_cpus(cpu_set_t *chosen, const char *list)
{
    cpu_set_t allowed;
    const int64_t *numbers = NULL;
    CPU_ZERO(chosen);
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        fail("cannot tell which processors may be used; leave out --together");
    for (int cpu = CPU_SETSIZE; !list && !CPU_COUNT(chosen) && cpu--;)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, chosen);
    if (list)
        check(pd_parse_numbers("--together", list, &numbers));
    for (const int64_t *cpu = numbers; cpu && *cpu >= 0; cpu++) {
        if (!CPU_ISSET(*cpu, &allowed))
            fail("processor %lld cannot be used here; `taskset -cp $$` lists those that can",
                 (long long)*cpu);
        CPU_SET(*cpu, chosen);
    }
    free((void *)numbers);
}

static void check_database(const char *path)
{
    if (!access(path, F_OK) && !perfdata_is_database(path))
        fail("%s is not a database; give --save another name", path);
    check_writable(path);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->judging;
        state->child_inputs[1] = state->child_inputs[2] = &request->import;
        break;
    case BASE:
    case HEAD:
        request->recorder.launcher.commands[key == HEAD] = arg;
        break;
    case TOGETHER:
        request->together = true;
        choose_cpus(&request->recorder.launcher.cpus, arg);
        break;
    case MAX_RUNS:
        request->max_runs = parse_integer("--max-runs", arg, 1, MOST_RUNS);
        break;
    case MAX_TIME:
        request->max_time_ns = parse_seconds("--max-time", arg);
        break;
    case SAVE:
        check_database(arg);
        request->database = arg;
        break;
    case PERF_FLAGS:
        request->recorder.perf_flags = arg;
        break;
    case ARGP_KEY_ARG:
        fail("'%s' is not a flag; put each command in quotes, as in --base './bench input'", arg);
    case ARGP_KEY_END:
        if (!request->recorder.launcher.commands[BASE_SIDE] ||
            !request->recorder.launcher.commands[HEAD_SIDE])
            fail("compare needs two commands: give --base COMMAND --head COMMAND");
        if (request->import.spans)
            fail("compare makes its own recordings, so --spans fits none of them; leave it out");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* The runs so far. Without a database to save them in, each has a temporary one. */
struct runs {
    char comparison_tag[64];
    size_t rounds, pairs, opened; /* a round has a pair in each mode */
    perfdata_db *dbs[SIDES][2 * MOST_RUNS];
};

/* The flags that choose a side's runs in a diff here give them their label and tags, so that the
 * same flags find them again. */
static void prepare_rules(struct rules *rules, struct runs *runs)
{
    char date[32];
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", gmtime(&(time_t){time(NULL)}));
    snprintf(runs->comparison_tag, sizeof runs->comparison_tag, "comparison=%s-%d", date, getpid());
    set_filter(&rules->filter, "tag", runs->comparison_tag);
    rules->options.base_label = rules->options.base_label ?: side_names[BASE_SIDE];
    rules->options.head_label = rules->options.head_label ?: side_names[HEAD_SIDE];
    if (!strcmp(rules->options.base_label, rules->options.head_label))
        fail("the two sides need different labels; tags can say what they share");
    if (rules->filter.recording)
        fail("compare makes its own recordings, so --recording has none to choose; leave it out");
}

enum mode { IN_TURNS, TOGETHER_ON_CPUS };

/* A run has only the totals that it is good for. */
static perfdata_db *import_run(const struct request *request, const struct runs *runs, int side,
                               enum mode mode)
{
    const struct rules *rules = &request->judging.rules;
    struct perfdata_import_options options = request->import;
    const char *const *lists[] = {rules->filter.tags, side == BASE_SIDE ? rules->options.base_tags
                                                                        : rules->options.head_tags};
    char *pair_tag = text_of("pair%s-%zu", strchr(runs->comparison_tag, '='), runs->pairs + 1);
    const struct usage *usage = &request->recorder.usages[side];
    append(&options.tags, pair_tag);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *tag = lists[i]; tag && *tag; tag++)
            append(&options.tags, *tag);
    options.size = sizeof options;
    options.label = side == BASE_SIDE ? rules->options.base_label : rules->options.head_label;
    options.cpu_time_ns = mode == TOGETHER_ON_CPUS || !request->together ? usage->cpu_time_ns : 0;
    options.elapsed_ns = mode == IN_TURNS ? usage->elapsed_ns : 0;
    options.peak_memory_bytes = mode == IN_TURNS ? usage->peak_memory_bytes : 0;
    options.existing = request->database ? PERFDATA_EXISTING_APPEND : PERFDATA_EXISTING_FAIL;
    options.code = request->database ? options.code : PERFDATA_CODE_NONE;
    options.progress = show_waits;
    options.maps_recordings = true; /* nobody else can write to them */
    perfdata_db *imported;
    check(perfdata_import(&request->recorder.recordings[side], 1, request->database, &options,
                          &imported));
    perfdata_db *db = request->database ? open_database(request->database) : imported;
    /* The stacks of waits and faults are short on purpose. */
    bool is_traced =
        mode == IN_TURNS && (request->recorder.wants_waits || request->recorder.wants_memory);
    if (!runs->rounds) {
        note_input(request->recorder.recordings[side]);
        print_warnings(db, perfdata_db_new_recordings(imported),
                       is_traced ? "problem <> 'truncated'" : "true");
    } else {
        warn_of_answer(db, perfdata_db_new_recordings(imported),
                       is_traced ? OF_WAITS : stacks_of(rules->filter.event));
    }
    if (db != imported)
        perfdata_db_close(imported);
    free((void *)options.tags);
    free(pair_tag);
    return db;
}

static void close_runs(struct runs *runs)
{
    for (; runs->opened; runs->opened--)
        for (int side = 0; side < SIDES; side++)
            perfdata_db_close(runs->dbs[side][runs->opened - 1]);
}

static void add_pair(struct request *request, struct runs *runs, enum mode mode)
{
    (mode == IN_TURNS ? record_in_turns : record_together)(&request->recorder, runs->rounds % 2);
    if (request->database)
        close_runs(runs);
    for (int side = 0; side < SIDES; side++)
        runs->dbs[side][runs->opened] = import_run(request, runs, side, mode);
    runs->opened++;
    runs->pairs++;
}

/* Commands that share a processor say nothing of how long each would take alone. */
static void add_round(struct request *request, struct runs *runs)
{
    if (request->together)
        add_pair(request, runs, TOGETHER_ON_CPUS);
    if (!request->together || request->recorder.wants_waits || request->recorder.wants_memory)
        add_pair(request, runs, IN_TURNS);
    runs->rounds++;
}

static void choose_events(struct request *request)
{
    const struct rules *rules = &request->judging.rules;
    const char *event = rules->filter.event;
    uint64_t measures = event ? 1U << pd_measure_of(event) : rules->options.measures ?: UINT64_MAX;
    request->recorder.wants_waits =
        measures & 1U << PERFDATA_MEASURE_ELAPSED || stacks_of(event) & OF_WAITS;
    request->recorder.wants_memory =
        measures & 1U << PERFDATA_MEASURE_MEMORY || (event && !strcmp(event, "resident-at-end"));
    request->together &=
        measures & 1U << PERFDATA_MEASURE_CPU &&
        !(event && (request->recorder.wants_waits || request->recorder.wants_memory));
}

/* Each run that is not saved keeps a file open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void show_look(const struct request *request, const struct perfdata_diff_result *result)
{
    enum { MOST_SHOWN = 3 };
    char text[256] = "";
    size_t pairs = 0;
    for (size_t i = 0; i < MOST_SHOWN && result->events[i]; i++) {
        const struct perfdata_diff_event *event = result->events[i];
        pairs = pairs ?: event->base_runs;
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%.40s %s", i ? ", " : "",
                 event->measure ? pd_measures[event->measure].title : event->name,
                 pd_percent(event->changes[0]->change).text);
    }
    notice("pair %zu of at most %zu: %s", pairs, request->max_runs, text);
}

static perfdata_diff *compare(struct request *request)
{
    static struct runs runs;
    struct rules *rules = &request->judging.rules;
    perfdata_diff *diff = NULL;
    prepare_rules(rules, &runs);
    choose_events(request);
    begin_recording(&request->recorder);
    allow_many_files();
    double start = seconds_now();
    request->recorder.deadline = start + (double)request->max_time_ns / 1e9;
    do {
        perfdata_diff_free(diff);
        add_round(request, &runs);
        double next_end = (seconds_now() - start) * (double)(runs.rounds + 1) / (double)runs.rounds;
        bool is_last =
            runs.rounds == request->max_runs || next_end * 1e9 > (double)request->max_time_ns;
        rules->options.look = is_last ? PERFDATA_DIFF_LAST_LOOK : PERFDATA_DIFF_EARLY_LOOK;
        check(perfdata_diff_run(runs.dbs[BASE_SIDE], runs.opened, runs.dbs[HEAD_SIDE], runs.opened,
                                &rules->options, &diff));
        show_look(request, perfdata_diff_result(diff));
    } while (rules->options.look != PERFDATA_DIFF_LAST_LOOK &&
             !perfdata_diff_result(diff)->conclusive);
    end_children();
    close_runs(&runs);
    return diff;
}

static void advise(const struct request *request, const struct perfdata_diff_result *result)
{
    if (result->conclusive || result->failed)
        return;
    if (request->together)
        notice("more or longer runs would settle it; raise --max-runs and --max-time");
    else
        notice("the runs vary too much to settle it. If the two commands share no file or port, "
               "--together usually has far less noise; or raise --max-runs and --max-time");
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {{&judging_flags},
                                                 {&import_flags, 0, "Importing:", 4},
                                                 {&content_flags, 0, "What --save stores:", 5},
                                                 {0}};
    static const struct argp parser = {
        .options = flags,
        .parser = parse,
        .args_doc = "--base COMMAND --head COMMAND",
        .doc = "Record two commands with perf, again and again, until it is clear whether the head "
               "takes longer, computes more or needs more memory. The result goes to standard "
               "output, and to each -o FILE. The flags for "
               "labels and tags give them to the runs.\vExit status: 0 no regression or "
               "inconclusive, 1 a regression or a failed assertion, 2 any error, such as a command "
               "that fails or hangs.",
        .children = children};
    struct request request = {.recorder.perf_flags = DEFAULT_PERF_FLAGS,
                              .max_runs = 30,
                              .max_time_ns = 600 * UINT64_C(1000000000)};
    parse_arguments(&parser, argc, argv, ARGP_IN_ORDER, &request);
    bool has_standard_output = false;
    for (const char *const *path = request.judging.outputs.paths; path && *path; path++)
        has_standard_output |= !strcmp(*path, "-");
    if (!has_standard_output)
        append(&request.judging.outputs.paths, "-");
    perfdata_diff *diff = compare(&request);
    int status = write_verdict(&request.judging, diff);
    advise(&request, perfdata_diff_result(diff));
    perfdata_diff_free(diff);
    free_judging(&request.judging);
    return status;
}

const struct command compare_command = {
    "compare", "Record two commands, and find what got slower or larger", run};
