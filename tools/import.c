/* perfdata import: recordings into a database. */
#include "input.h"
#include "progress.h"
#include "warnings.h"

#include <stdlib.h>

enum { APPEND = 0x100, LABEL, TAG };

struct request {
    struct perfdata_import_options options;
    const char *output;
    const char *const *recordings;
    size_t count;
};

static const struct argp_option flags[] = {
    {"output", 'o', "DB", 0, "The database to write (default: perf.db)"},
    {"force", 'f', NULL, 0, "Replace the database if it exists"},
    {"append", APPEND, NULL, 0, "Add to the database if it exists"},
    {"label", LABEL, "TEXT", 0, "A label to select these recordings by"},
    {"tag", TAG, "KEY=VALUE", 0, "A tag to select them by, such as commit=4f2a9c1 (repeatable)"},
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    enum perfdata_existing existing =
        key == APPEND ? PERFDATA_EXISTING_APPEND : PERFDATA_EXISTING_REPLACE;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &request->options;
        return 0;
    case 'o':
        if (!*arg || (arg[0] == '-' && !arg[1]))
            fail("a database cannot be written to '%s'; give -o a file name", arg);
        request->output = arg;
        return 0;
    case 'f':
    case APPEND:
        if (request->options.existing && request->options.existing != existing)
            fail("--force and --append exclude each other; use one");
        request->options.existing = existing;
        return 0;
    case LABEL:
        request->options.label = arg;
        return 0;
    case TAG:
        append(&request->options.tags, arg);
        return 0;
    case ARGP_KEY_ARGS:
        request->recordings = (const char *const *)&state->argv[state->next];
        request->count = state->argc - state->next;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int run(int argc, char **argv)
{
    static const char *const usual[] = {"perf.data"};
    static const struct argp_child children[] = {
        {&unfiltered_import_flags, 0, "Reading a recording:", 1},
        {&content_flags, 0, "What to store:", 2},
        {0}};
    static const struct argp parser = {
        flags, parse, "[RECORDING...]",
        "Import recordings into an SQLite database. A RECORDING is a file, a `perf record "
        "--threads` directory, or - for standard input; the default is perf.data. Another database "
        "in its place has all its recordings copied.",
        children};
    struct request request = {.output = DEFAULT_DATABASE, .recordings = usual, .count = 1};
    parse_arguments(&parser, argc, argv, 0, &request);

    double start = seconds_now();
    perfdata_db *imported =
        import_recordings(request.recordings, request.count, request.output, &request.options);
    perfdata_db *db = open_database(request.output);
    print_warnings(db, perfdata_db_new_recordings(imported), "true");
    char *ids = join_ids(perfdata_db_new_recordings(imported));
    perfdata_db_close(imported);
    perfdata_rows *rows = query(db,
                                "SELECT printf('%%,d', sum(samples)) FROM recordings "
                                "WHERE id IN (%s)",
                                ids);
    next_row(rows);
    notice("imported %s samples into %s in %.2f s", perfdata_rows_text(rows, 0), request.output,
           seconds_now() - start);
    perfdata_rows_free(rows);
    perfdata_db_close(db);
    free(ids);
    free((void *)request.options.tags);
    return EXIT_SUCCESS;
}

const struct command import_command = {"import", "Turn recordings into a database", run};
