/* `perfdata export`, `perfdata flamegraph` and `perfdata script`: they write samples to files. */
#include "filter.h"
#include "input.h"
#include "output.h"
#include "profile.h"
#include "progress.h"
#include "warnings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 0x100, TITLE, MIN_PERCENT, FULL_NAMES, INTERVAL, DUCKDB, MODE, WITH_ARGUMENTS };

struct request {
    struct profile profile;
    const char *output, *format;
    struct perfdata_export_options options;
    struct perfdata_parquet_options parquet;
};

static void export_profile(struct request *request, enum perfdata_export_format format,
                           const char *path)
{
    struct profile *profile = &request->profile;
    request->options.size = sizeof request->options;
    request->options.format = format;
    request->options.jobs = profile->import.jobs;
    check_output(path);
    if (is_standard_output(path) && format == PERFDATA_EXPORT_PPROF && isatty(STDOUT_FILENO))
        fail("pprof's format is binary; name a file with -o");
    /* The code shows the calls of Go that frame pointers miss. */
    if (format == PERFDATA_EXPORT_PPROF && profile->import.code == PERFDATA_CODE_NONE)
        profile->import.code = PERFDATA_CODE_USUAL;
    open_profile(profile);
    if (format != PERFDATA_EXPORT_SCRIPT) {
        mention_event(profile);
        if (!profile->summary->samples)
            fail("%s", why_empty(profile));
    }
    FILE *out = open_output(path);
    check(perfdata_export_with_options(profile->selection, &request->options, out));
    close_output(out, path);
    close_profile(profile);
}

static void export_to_folder(struct request *request)
{
    struct profile *profile = &request->profile;
    struct perfdata_parquet_result result = {.size = sizeof result};
    if (!request->output || !strcmp(request->output, "-"))
        fail("parquet is a folder of files; name it with -o");
    request->parquet.size = sizeof request->parquet;
    request->parquet.waiting = mention_wait;
    request->parquet.context = (void *)request->output;
    request->parquet.filter = &profile->filter;
    /* A recording has no tags to choose by, so they are given to it. */
    if (!perfdata_is_database(input_or_default(profile->input)))
        profile->import.tags = profile->filter.tags;
    profile->db = open_input(profile->input, &profile->import);
    check(perfdata_export_parquet(profile->db, request->output, &request->parquet, &result));
    warn_of_chosen(profile->db, profile->filter.recording, profile->filter.tags,
                   stacks_of(profile->filter.event));
    if (result.added)
        notice("added %zu recording%s to %s", result.added, plural(result.added), request->output);
    if (result.updated)
        notice("updated %zu recording%s in %s with a fuller copy or other tags", result.updated,
               plural(result.updated), request->output);
    if (result.present)
        notice("left out %zu recording%s that %s has already", result.present,
               plural(result.present), request->output);
    close_profile(profile);
}

static unsigned parse_mode(const char *text)
{
    char *end;
    unsigned long mode = strtoul(text, &end, 8);
    if (*end || mode & ~(unsigned long)DEFFILEMODE || !(mode & S_IRUSR))
        fail("--mode wants the permissions of a data file in octal, such as 644 or 640, not '%s'",
             text);
    return mode;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->profile;
        return 0;
    case 'o':
        request->output = arg;
        return 0;
    case FORMAT:
        request->format = arg;
        return 0;
    case TITLE:
        request->options.title = arg;
        return 0;
    case FULL_NAMES:
        request->options.full_names = true;
        return 0;
    case MIN_PERCENT:
        request->options.min_percent = parse_min_percent(arg);
        return 0;
    case INTERVAL:
        if (!(request->parquet.interval_ns = parse_seconds("--interval", arg)))
            fail("--interval must be above 0; leave it out to keep each sample");
        return 0;
    case DUCKDB:
        request->parquet.duckdb = arg;
        return 0;
    case MODE:
        request->parquet.mode = parse_mode(arg);
        return 0;
    case WITH_ARGUMENTS:
        request->parquet.with_arguments = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct request parse_request(int argc, char **argv, const struct argp_option *options,
                                    const char *help)
{
    struct request request = {0};
    struct argp parser = {options, parse, NULL, help, profile_children};
    parse_arguments(&parser, argc, argv, 0, &request);
    return request;
}

static int run_export(int argc, char **argv)
{
    enum { PARQUET = PERFDATA_EXPORT_FIREFOX + 1 };
    static const char *const formats[] = {
        [PERFDATA_EXPORT_FOLDED] = "folded",
        [PERFDATA_EXPORT_PPROF] = "pprof",
        [PERFDATA_EXPORT_SPEEDSCOPE] = "speedscope",
        [PERFDATA_EXPORT_FIREFOX] = "firefox",
        [PARQUET] = "parquet",
        NULL,
    };
    static const struct argp_option options[] = {
        {"format", FORMAT, "FORMAT", 0, "folded, pprof, speedscope, firefox or parquet"},
        {"output", 'o', "FILE", 0,
         "Where to write (default: standard output); for parquet, a folder"},
        {"interval", INTERVAL, "SECONDS", 0,
         "For parquet: sum each stack's samples over intervals of this length"},
        {"duckdb", DUCKDB, "FILE", 0,
         "For parquet: DuckDB's library (default: the system's libduckdb.so)"},
        {"mode", MODE, "MODE", 0,
         "For parquet: the files' permissions, such as 644 (default: no more than the input's)"},
        {"with-arguments", WITH_ARGUMENTS, NULL, 0,
         "For parquet: write the recorded command and its arguments too"},
        {0},
    };
    struct request request =
        parse_request(argc, argv, options,
                      "Write samples in the format of another viewer, or for a SQL engine. For "
                      "parquet, --tag gives its tags to an INPUT that is no database.");
    if (!request.format)
        fail("choose a --format: folded, pprof, speedscope, firefox or parquet");
    int format = parse_choice("--format", request.format, formats);
    const struct perfdata_parquet_options *parquet = &request.parquet;
    if (format != PARQUET &&
        (parquet->interval_ns || parquet->duckdb || parquet->mode || parquet->with_arguments))
        fail("--interval, --duckdb, --mode and --with-arguments are for --format parquet; leave "
             "them out");
    if (format == PARQUET)
        export_to_folder(&request);
    else
        export_profile(&request, format, request.output);
    return EXIT_SUCCESS;
}

static int run_flamegraph(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "A page, or a picture if named .svg (default: flamegraph.html)"},
        {"title", TITLE, "TEXT", 0,
         "Its heading (default: the label, or the name of the recording)"},
        {"min-percent", MIN_PERCENT, "PERCENT", 0, "Leave out the boxes with a smaller share"},
        FULL_NAMES_OPTION(FULL_NAMES),
        {0},
    };
    struct request request =
        parse_request(argc, argv, options, "Draw a flame graph in one self-contained file.");
    const char *path = request.output ? request.output : "flamegraph.html";
    const char *suffix = strrchr(path, '.');
    bool is_svg = suffix && !strcasecmp(suffix, ".svg");
    if (!request.options.full_names)
        read_by_people(&request.profile);
    export_profile(&request, is_svg ? PERFDATA_EXPORT_FLAME_SVG : PERFDATA_EXPORT_FLAME_HTML, path);
    if (!request.output)
        notice("wrote %s", path);
    return EXIT_SUCCESS;
}

static int run_script(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "Where to write (default: standard output)"},
        {0},
    };
    struct request request = parse_request(
        argc, argv, options,
        "Print each sample and its stack as `perf script` does: of all events, or of --event.");
    export_profile(&request, PERFDATA_EXPORT_SCRIPT, request.output);
    return EXIT_SUCCESS;
}

const struct command export_command = {
    "export", "Write folded stacks, Parquet, or files for other viewers", run_export};
const struct command flamegraph_command = {"flamegraph", "Draw a flame graph as HTML or SVG",
                                           run_flamegraph};
const struct command script_command = {"script", "Print samples as `perf script` does", run_script};
