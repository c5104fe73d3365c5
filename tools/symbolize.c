/* `perfdata symbolize`: names for a database, from files that turned up after the import. */
#include "filter.h"
#include "input.h"
#include "progress.h"
#include "warnings.h"

#include <stdlib.h>

struct request {
    const char *database;
    struct perfdata_filter choice;
    struct perfdata_import_options search;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &request->choice;
        state->child_inputs[1] = state->child_inputs[2] = &request->search;
    } else if (key == ARGP_KEY_ARG && !request->database) {
        request->database = arg;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void warn_of_what_is_left(const struct request *request)
{
    perfdata_db *db = open_database(request->database);
    int64_t *ids = chosen_ids(db, request->choice.recording, request->choice.tags);
    print_warnings(db, ids,
                   "problem IN ('unnamed', 'broken-stacks', 'debug-info', 'no-inline-frames', "
                   "'ambiguous-jit', "
                   "'unused-file', 'debuginfod') AND reason IS NOT 'unmapped'");
    free(ids);
    perfdata_db_close(db);
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&choice_flags, 0, "Which recordings (default: all):", 1},
        {&symbol_flags, 0, "Where to search:", 2},
        {&content_flags, 0, "What to store:", 3},
        {0}};
    static const struct argp parser = {
        .parser = parse,
        .args_doc = "[DB]",
        .doc = "Name the frames of a database, by default perf.db, from files that the import did "
               "not find. The recording is not needed.\v"
               "No frame loses its name. A stack that ended at a missing file stays as short as it "
               "is: only a new import can unwind it.",
        .children = children,
    };
    struct request request = {0};
    parse_arguments(&parser, argc, argv, 0, &request);
    request.database = request.database ?: DEFAULT_DATABASE;

    struct perfdata_symbolize_result result = symbolize_database(
        request.database, request.search, request.choice.recording, request.choice.tags);
    note_finished("adding names was done");
    warn_of_what_is_left(&request);
    notice("%llu frame%s of %llu recording%s gained names or lines; %llu still without a name",
           (unsigned long long)result.improved_frames, plural(result.improved_frames),
           (unsigned long long)result.recordings, plural(result.recordings),
           (unsigned long long)result.unnamed_frames);
    pd_filter_free(&request.choice);
    return EXIT_SUCCESS;
}

const struct command symbolize_command = {
    "symbolize", "Add names to a database from files that turned up later", run};
