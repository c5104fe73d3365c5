/* The commands `list`, `remove`, `reduce` and `relabel`: keeping a database of many runs. */
#include "filter.h"
#include "input.h"
#include "progress.h"
#include "table.h"

#include <stdlib.h>

enum { FORMAT = 0x100, LABEL, SET_TAG, UNSET_TAG, KEEP };

struct request {
    const char *database;
    struct perfdata_filter choice;
    enum pd_table_format format;
    struct perfdata_edit_options edit;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->choice;
        return 0;
    case ARGP_KEY_ARG:
        if (request->database)
            fail("expected one database, but '%s' follows '%s'; choose recordings with --recording "
                 "or --tag",
                 arg, request->database);
        request->database = arg;
        return 0;
    case FORMAT:
        request->format = parse_table_format(arg);
        return 0;
    case KEEP:
        request->edit.keep = parse_integer("--keep", arg, 1, INT32_MAX);
        return 0;
    case LABEL:
        request->edit.label = arg;
        return 0;
    case SET_TAG:
        append(&request->edit.set_tags, arg);
        return 0;
    case UNSET_TAG:
        append(&request->edit.unset_tags, arg);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct request parse_request(int argc, char **argv, const struct argp_option *options,
                                    const char *help)
{
    static const struct argp_child children[] = {{&choice_flags, 0, "Which recordings:", 1}, {0}};
    struct request request = {0};
    struct argp parser = {
        .options = options, .parser = parse, .args_doc = "[DB]", .doc = help, .children = children};
    parse_arguments(&parser, argc, argv, 0, &request);
    request.database = request.database ?: DEFAULT_DATABASE;
    return request;
}

static int run_list(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
        {0},
    };
    struct request request =
        parse_request(argc, argv, options,
                      "List the recordings of a database, by default perf.db. Dates are in UTC.");
    perfdata_db *db = open_database(request.database);
    perfdata_rows *rows;
    check(perfdata_list(db, request.choice.recording, request.choice.tags, &rows));
    print_rows(rows, request.format);
    perfdata_rows_free(rows);
    perfdata_db_close(db);
    pd_filter_free(&request.choice);
    return EXIT_SUCCESS;
}

static int edit(struct request *request, const char *done)
{
    struct perfdata_edit_options *options = &request->edit;
    struct progress progress;
    options->size = sizeof *options;
    options->recording = request->choice.recording;
    options->tags = request->choice.tags;
    options->progress = show_progress;
    options->context = &progress;
    size_t count = 0;
    begin_progress(&progress);
    end_progress(&progress, perfdata_edit(request->database, options, &count));
    notice("%s %zu recording%s of %s", done, count, plural(count), request->database);
    free((void *)options->set_tags);
    free((void *)options->unset_tags);
    pd_filter_free(&request->choice);
    return EXIT_SUCCESS;
}

static const struct argp_option keep_options[] = {
    {"keep", KEEP, "COUNT", 0, "Leave alone the COUNT of them that were imported last"},
    {0},
};

static int run_reduce(int argc, char **argv)
{
    struct request request = parse_request(
        argc, argv, keep_options,
        "Make recordings of a database, by default perf.db, smaller: keep only the summed samples "
        "of "
        "each thread and stack. Reports, diff and trend still read them. Their times are lost.");
    request.edit.reduce = true;
    return edit(&request, "reduced");
}

static int run_remove(int argc, char **argv)
{
    struct request request = parse_request(
        argc, argv, keep_options,
        "Remove from a database, by default perf.db, all recordings that --recording and --tag "
        "choose. `perfdata list` with the same flags shows which those are.");
    request.edit.remove = true;
    return edit(&request, "removed");
}

static int run_relabel(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"label", LABEL, "TEXT", 0, "Their new label; '' takes it off"},
        {"set-tag", SET_TAG, "KEY=VALUE", 0, "Add or change a tag (repeatable)"},
        {"unset-tag", UNSET_TAG, "KEY", 0, "Take a tag off (repeatable)"},
        {0},
    };
    struct request request =
        parse_request(argc, argv, options,
                      "Change the label or the tags of all recordings that --recording and --tag "
                      "choose in a database, by default perf.db.");
    return edit(&request, "relabelled");
}

const struct command list_command = {"list", "List the recordings of a database", run_list};
const struct command remove_command = {"remove", "Remove recordings from a database", run_remove};
const struct command reduce_command = {
    "reduce", "Shrink old recordings to the sums of their stacks", run_reduce};
const struct command relabel_command = {"relabel", "Change the label or the tags of recordings",
                                        run_relabel};
