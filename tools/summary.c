/* `perfdata summary`: its flags. */
#include "summary.h"

#include "filter.h"
#include "input.h"
#include "profile.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT = 0x100 };

struct request {
    struct profile profile;
    struct perfdata_summarize_options summary;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &request->profile;
    else if (key == FORMAT)
        request->summary.format =
            parse_choice("--format", arg, (const char *const[]){"text", "json", "markdown", NULL});
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* All but --format, which may be abbreviated. This is before argp puts them in another order. */
static const char *const *kept_arguments(int argc, char **argv)
{
    const char *const *kept = NULL;
    for (int i = 1; i < argc; i++) {
        size_t length = strcspn(argv[i], "=");
        if (length < strlen("--for") || strncmp(argv[i], "--format", length) != 0)
            append(&kept, argv[i]);
        else if (!argv[i][length])
            i++;
    }
    return kept;
}

static int run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", FORMAT, "FORMAT", 0, "text (the default), json or markdown"}, {0}};
    static const struct argp parser = {
        options, parse, NULL,
        "Say what to look at first: how long and how busy the run was, how far to trust the "
        "recording, and at most seven findings, ranked by the most that each could save.",
        profile_children};
    struct request request = {
        .summary = {sizeof request.summary, .arguments = kept_arguments(argc, argv)}};
    struct profile *profile = &request.profile;
    parse_arguments(&parser, argc, argv, 0, &request);
    profile->import.size = sizeof profile->import;
    request.summary.filter = &profile->filter;
    request.summary.search = &profile->import;
    const char *input = input_or_default(profile->input);
    /* The summary has the warnings. */
    profile->db = perfdata_is_database(input)
                      ? open_database(input)
                      : import_recordings(&input, 1, NULL, &profile->import);
    check(perfdata_select(profile->db, &profile->filter, &profile->selection));
    profile->summary = perfdata_selection_summary(profile->selection);
    mention_choice(profile);
    check(perfdata_summarize(profile->db, &request.summary, stdout));
    free((void *)request.summary.arguments);
    close_profile(profile);
    return EXIT_SUCCESS;
}

const struct command summary_command = {"summary", "Say what to look at first", run};

void summarize_recording(const char *path, bool is_expected)
{
    struct perfdata_import_options import = {.size = sizeof import, .code = PERFDATA_CODE_NONE};
    struct perfdata_summarize_options options = {sizeof options,
                                                 .arguments = (const char *const[]){path, NULL}};
    perfdata_db *db = NULL;
    perfdata_error *error = perfdata_import(&path, 1, NULL, &import, &db);
    if (!error) {
        fputc('\n', stderr);
        error = perfdata_summarize(db, &options, stderr);
        fputc('\n', stderr);
    }
    if (error && is_expected)
        notice("warning: there is no summary, since %s", perfdata_error_message(error));
    perfdata_error_free(error);
    perfdata_db_close(db);
}
