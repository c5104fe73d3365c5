#include "input.h"

#include "../libperfdata/analysis/filters.h"
#include "output.h"
#include "progress.h"
#include "warnings.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    UNWIND = 0x1000,
    SPANS,
    NO_INFER,
    SYMFS,
    DEBUG_DIR,
    BUILDID_DIR,
    KALLSYMS,
    VMLINUX,
    DEBUGINFOD,
    JOBS = 'j'
};
enum { NO_CODE = 0x1080, ALL_CODE, WITH_SOURCE, WITH_ARGUMENTS, WITH_MEMBERS };
enum { DEBUGINFOD_SECONDS = 30 };

static const struct argp_option flags[] = {
    {"symfs", SYMFS, "DIR", 0, "Look for files under DIR, a copy of the recorded machine's root"},
    {"debug-dir", DEBUG_DIR, "DIR", 0,
     "Look in DIR for binaries, debug files and JIT maps too; may be repeated"},
    {"buildid-dir", BUILDID_DIR, "DIR", 0,
     "perf's build-id cache or an unpacked `perf archive` (default: ~/.debug)"},
    {"kallsyms", KALLSYMS, "FILE", 0, "The recorded machine's /proc/kallsyms"},
    {"vmlinux", VMLINUX, "FILE", 0, "The recorded kernel's image"},
    {"debuginfod", DEBUGINFOD, "SECONDS", OPTION_ARG_OPTIONAL,
     "Fetch missing files from $DEBUGINFOD_URLS, giving up after SECONDS (30) of silence"},
    {"jobs", JOBS, "N", 0,
     "Threads for each stage that can use several; 1 does everything on one thread"},
    {0},
};

/* A newer libdebuginfod cannot be stopped while it waits for a server's first answer. */
static void limit_first_answer(unsigned seconds)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%u", seconds);
    if (setenv("DEBUGINFOD_TIMEOUT", digits, false) || setenv("DEBUGINFOD_RETRY_LIMIT", "0", false))
        fail("out of memory");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    static const char *const *debug_dirs; /* kept until the program ends */
    struct perfdata_import_options *options = state->input;
    switch (key) {
    case SYMFS:
        options->symfs = arg;
        return 0;
    case DEBUG_DIR:
        append(&debug_dirs, arg);
        options->debug_dirs = debug_dirs;
        return 0;
    case BUILDID_DIR:
        options->buildid_dir = arg;
        return 0;
    case KALLSYMS:
        options->kallsyms = arg;
        return 0;
    case VMLINUX:
        options->vmlinux = arg;
        return 0;
    case DEBUGINFOD:
        options->debuginfod_seconds =
            arg ? parse_integer("--debuginfod", arg, 1, 86400) : DEBUGINFOD_SECONDS;
        limit_first_answer(options->debuginfod_seconds);
        return 0;
    case JOBS:
        options->jobs = parse_integer("--jobs", arg, 1, 256);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp symbol_flags = {.options = flags, .parser = parse};

const char *const unwind_names[] = {"auto", "skip", "dwarf", "fp", "kernel-fp", "lbr", NULL};

static error_t parse_unwind(int key, char *arg, struct argp_state *state)
{
    struct perfdata_import_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = options;
    else if (key == UNWIND)
        options->unwind = parse_choice("--unwind", arg, unwind_names);
    else if (key == SPANS)
        note_input(options->spans = arg);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp import_flags = {
    .options =
        (const struct argp_option[]){
            {"unwind", UNWIND, "MODE", 0, "auto (the default), skip, dwarf, fp, kernel-fp or lbr"},
            {"spans", SPANS, "FILE", 0,
             "A CSV of the program's own times: name,tid,start_ns,end_ns"},
            {0}},
    .parser = parse_unwind,
    .children = (const struct argp_child[]){{&symbol_flags}, {0}},
};

static error_t parse_inference(int key, char *arg, struct argp_state *state)
{
    struct perfdata_import_options *options = state->input;
    (void)arg;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = options;
    else if (key == NO_INFER)
        options->no_infer = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp unfiltered_import_flags = {
    .options = (const struct argp_option[]){{"no-infer", NO_INFER, NULL, 0, PD_NO_INFER_HELP}, {0}},
    .parser = parse_inference,
    .children = (const struct argp_child[]){{&import_flags}, {0}},
};

static error_t parse_contents(int key, char *arg, struct argp_state *state)
{
    struct perfdata_import_options *options = state->input;
    if (key == NO_CODE || key == ALL_CODE) {
        options->code = key == NO_CODE ? PERFDATA_CODE_NONE : PERFDATA_CODE_ALL;
    } else if (key == WITH_SOURCE) {
        options->with_source = true;
        options->source_dir = arg;
    } else if (key == WITH_MEMBERS) {
        options->members = PERFDATA_MEMBERS_ALL;
    } else if (key == WITH_ARGUMENTS) {
        options->with_arguments = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp content_flags = {
    .options =
        (const struct argp_option[]){
            {"no-code", NO_CODE, NULL, 0,
             "Store neither the machine code of sampled functions, which `annotate` needs, nor the "
             "recorded command"},
            {"with-arguments", WITH_ARGUMENTS, NULL, 0,
             "With --no-code: keep the recorded command and its arguments"},
            {"all-code", ALL_CODE, NULL, 0,
             "Store it for all of them (default: in a large binary, not for the rarely sampled)"},
            {"with-source", WITH_SOURCE, "DIR", OPTION_ARG_OPTIONAL,
             "Store their source files too; look in DIR first"},
            {"with-members", WITH_MEMBERS, NULL, 0,
             "Store which variable and member each of their instructions accesses"},
            {0}},
    .parser = parse_contents,
};

/* A --threads recording has a file for each processor. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static const char *first_symbol_flag(const struct perfdata_import_options *options,
                                     bool into_database)
{
    const struct {
        const char *flag;
        bool given;
    } used[] = {{"--symfs", options->symfs},
                {"--debug-dir", options->debug_dirs},
                {"--buildid-dir", options->buildid_dir},
                {"--kallsyms", options->kallsyms},
                {"--vmlinux", options->vmlinux},
                {"--debuginfod", options->debuginfod_seconds},
                {"--with-source", options->with_source},
                {"--with-members", into_database && options->members},
                {"--all-code", into_database && options->code == PERFDATA_CODE_ALL}};
    for (size_t i = 0; i < COUNT_OF(used); i++)
        if (used[i].given)
            return used[i].flag;
    return NULL;
}

/* Once, however many databases there are. */
static void mention_unused_flags(const char *database,
                                 const struct perfdata_import_options *options, bool into_database)
{
    static bool mentioned;
    const char *flag = first_symbol_flag(options, into_database);
    if (flag && !mentioned)
        notice("warning: %s has no effect on %s, as a database has its names; to add more, run "
               "`perfdata symbolize %s` with the same flags",
               flag, database, database);
    if ((options->unwind || options->no_infer) && !mentioned)
        notice("warning: %s has no effect on %s, as a database has its stacks; import the "
               "recording again",
               options->unwind ? "--unwind" : "--no-infer", database);
    if (options->spans && !into_database)
        fail("%s is a database, and --spans goes with a recording; import that again with --spans",
             database);
    mentioned = true;
}

perfdata_db *import_recordings(const char *const *recordings, size_t count, const char *path,
                               const struct perfdata_import_options *given)
{
    struct perfdata_import_options options = given ? *given : (struct perfdata_import_options){0};
    struct progress progress;
    options.size = sizeof options;
    options.progress = show_progress;
    options.context = &progress;
    options.maps_recordings = true;
    for (size_t i = 0; i < count; i++) {
        note_input(recordings[i]);
        if (perfdata_is_database(recordings[i]))
            mention_unused_flags(recordings[i], &options, path);
    }
    allow_many_files();
    /* glibc would raise this to 32 MiB, and then copy a growing array and keep the old one's pages.
     */
    mallopt(M_MMAP_THRESHOLD, 1 << 19);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
    begin_progress(&progress);
    perfdata_db *db = NULL;
    end_progress(&progress, perfdata_import(recordings, count, path, &options, &db));
    if (path)
        note_finished("the import was done");
    return db;
}

perfdata_db *open_database(const char *path)
{
    struct perfdata_db_options options = {
        .size = sizeof options, .waiting = mention_wait, .context = (void *)path};
    perfdata_db *db;
    note_input(path);
    check(perfdata_db_open_with_options(path, &options, &db));
    return db;
}

const char *input_or_default(const char *input)
{
    if (input)
        return input;
    return access("perf.data", F_OK) && !access(DEFAULT_DATABASE, F_OK) ? DEFAULT_DATABASE
                                                                        : "perf.data";
}

perfdata_db *open_input(const char *input, const struct perfdata_import_options *options)
{
    input = input_or_default(input);
    if (perfdata_is_database(input)) {
        mention_unused_flags(input, options, false);
        return open_database(input);
    }
    perfdata_db *db = import_recordings(&input, 1, NULL, options);
    print_warnings(db, perfdata_db_new_recordings(db), "true");
    return db;
}

struct perfdata_symbolize_result symbolize_database(const char *path,
                                                    struct perfdata_import_options search,
                                                    const char *recording, const char *const *tags)
{
    struct progress progress;
    search.size = sizeof search;
    search.progress = show_progress;
    search.context = &progress;
    struct perfdata_symbolize_options options = {
        .size = sizeof options, .recording = recording, .tags = tags, .search = &search};
    struct perfdata_symbolize_result result = {.size = sizeof result};
    begin_progress(&progress);
    end_progress(&progress, perfdata_symbolize(path, &options, &result));
    return result;
}

/* `keys` is as --by or --match has them, or NULL. */
static bool has_member_key(const char *keys)
{
    while (keys && *keys) {
        keys += strspn(keys, ", ");
        size_t length = strcspn(keys, ", =");
        if (length == strlen("member") && !strncasecmp(keys, "member", length))
            return true;
        keys = keys[length] == '=' ? NULL : keys + length;
    }
    return false;
}

/* A recording that has no debug information has nothing to gain. */
static void add_members(const char *path, const struct perfdata_import_options *options,
                        const struct perfdata_filter *filter)
{
    perfdata_db *db = open_database(path);
    int64_t *ids = chosen_ids(db, filter->recording, filter->tags);
    char *list = join_ids(ids);
    perfdata_rows *rows =
        query(db,
              "SELECT count(*) FROM (SELECT recording_id FROM objects WHERE recording_id IN (%s) "
              "GROUP BY recording_id HAVING NOT max(has_members) AND count(debug_file))",
              list);
    long long count = next_row(rows) ? perfdata_rows_integer(rows, 0) : 0;
    perfdata_rows_free(rows);
    perfdata_db_close(db);
    struct perfdata_import_options search = {.code = PERFDATA_CODE_NONE,
                                             .members = PERFDATA_MEMBERS_ALL,
                                             .jobs = options->jobs,
                                             .symfs = options->symfs,
                                             .debug_dirs = options->debug_dirs,
                                             .buildid_dir = options->buildid_dir,
                                             .vmlinux = options->vmlinux,
                                             .debuginfod_seconds = options->debuginfod_seconds};
    if (count) {
        notice("adding the members of %lld recording%s to %s", count, plural(count), path);
        symbolize_database(path, search, filter->recording, filter->tags);
    }
    free(list);
    free(ids);
}

perfdata_db *open_input_for(const char *input, const struct perfdata_import_options *given,
                            const struct perfdata_filter *filter, const char *by)
{
    struct perfdata_import_options options = *given;
    bool asks = has_member_key(by) || has_member_key(filter->by);
    for (const char *const *match = filter->matches; match && *match; match++)
        asks |= has_member_key(*match);
    options.members = asks ? PERFDATA_MEMBERS_ALL : options.members;
    input = input_or_default(input);
    if (!asks || !perfdata_is_database(input))
        return open_input(input, &options);
    add_members(input, &options, filter);
    return open_database(input);
}
