/* perfdata diff: compares the runs of two builds, and exits with 1 if the head regressed. */
#include "input.h"
#include "judging.h"
#include "warnings.h"

#include <stdlib.h>
#include <string.h>

enum { BASE = 0x100, HEAD };

struct request {
    struct judging judging;
    struct perfdata_import_options import;
    const char *const *base, *const *head, *const *loose; /* inputs */
    const char *const **side;                             /* the list that the next input joins */
};

static const struct argp_option flags[] = {
    {"base", BASE, "INPUT...", 0, "The runs before the change"},
    {"head", HEAD, "INPUT...", 0, "The runs after it"},
    {0},
};

static bool has_bounds(struct perfdata_diff_part part)
{
    return part.from_ns || part.to_ns || part.where;
}

static bool has_base_runs(const char *input)
{
    if (!perfdata_is_database(input))
        return false;
    perfdata_db *db = open_database(input);
    perfdata_rows *rows;
    check(perfdata_list(db, "base", NULL, &rows));
    bool found = next_row(rows);
    perfdata_rows_free(rows);
    perfdata_db_close(db);
    return found;
}

/* Two bare inputs are the sides. One is both, if other flags tell them apart, or else the labels
 * that `compare` gives. */
static void settle_sides(struct request *request)
{
    struct perfdata_diff_options *options = &request->judging.rules.options;
    size_t loose = length_of(request->loose);
    bool has_base = options->base_label || options->base_tags || has_bounds(options->base_part);
    bool has_head = options->head_label || options->head_tags || has_bounds(options->head_part);
    if (loose == 1 && !has_base && !has_head && has_base_runs(request->loose[0])) {
        options->base_label = "base";
        options->head_label = "head";
        has_base = has_head = true;
    }
    if (!request->base && !request->head && (loose == 2 || (loose == 1 && has_base && has_head))) {
        append(&request->base, request->loose[0]);
        append(&request->head, request->loose[loose - 1]);
    } else if (loose || !request->base || !request->head) {
        fail("diff needs two sides: give BASE HEAD, or --base INPUT... --head INPUT..., or one "
             "input with a flag for each side, such as --base-label and --head-label");
    }
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->judging;
        state->child_inputs[1] = &request->import;
        request->side = &request->loose;
        break;
    case BASE:
    case HEAD:
        request->side = key == BASE ? &request->base : &request->head;
        /* fall through */
    case ARGP_KEY_ARG:
        append(request->side, arg);
        break;
    case ARGP_KEY_END:
        settle_sides(request);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void warn_of_side(const struct rules *rules, perfdata_db *db, bool is_base)
{
    const struct perfdata_diff_options *options = &rules->options;
    const char *const *lists[] = {rules->filter.tags,
                                  is_base ? options->base_tags : options->head_tags};
    const char *const *tags = NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *tag = lists[i]; tag && *tag; tag++)
            append(&tags, *tag);
    warn_of_chosen(db,
                   (is_base ? options->base_label : options->head_label) ?: rules->filter.recording,
                   tags, stacks_of(rules->filter.event));
    free((void *)tags);
}

/* An input of both sides is opened once. */
static perfdata_diff *compare(const struct request *request)
{
    size_t bases = length_of(request->base), count = bases + length_of(request->head);
    perfdata_db **dbs = allocated(calloc(count + 1, sizeof(perfdata_db *)));
    for (size_t i = 0; i < count; i++) {
        const char *input = i < bases ? request->base[i] : request->head[i - bases];
        bool is_open = i >= bases && i < 2 * bases && !strcmp(input, request->base[i - bases]);
        dbs[i] =
            is_open ? dbs[i - bases]
                    : open_input_for(input, &request->import, &request->judging.rules.filter, NULL);
    }
    perfdata_diff *diff = NULL;
    check(perfdata_diff_run(dbs, bases, dbs + bases, count - bases, &request->judging.rules.options,
                            &diff));
    for (size_t i = 0; i < count; i++)
        warn_of_side(&request->judging.rules, dbs[i], i < bases);
    for (size_t i = count; i--;)
        if (i < bases || dbs[i] != dbs[i - bases])
            perfdata_db_close(dbs[i]);
    free(dbs);
    return diff;
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&judging_flags}, {&import_flags, 0, "When INPUT is a recording:", 4}, {0}};
    static const struct argp parser = {
        .options = flags,
        .parser = parse,
        .args_doc = "BASE HEAD\n--base INPUT... --head INPUT...",
        .doc =
            "Compare the runs of two builds, and find what got slower. An INPUT is a recording, "
            "or a database in which each recording is a run. Without --event or --measure, every "
            "sampled event is compared, and elapsed time and peak memory where the runs have "
            "them.\vExit status: 0 no regression, 1 a regression or a failed "
            "assertion, 2 any error.",
        .children = children};
    struct request request = {.import.code = PERFDATA_CODE_NONE};
    parse_arguments(&parser, argc, argv, ARGP_IN_ORDER, &request);
    perfdata_diff *diff = compare(&request);
    int status = write_verdict(&request.judging, diff);
    perfdata_diff_free(diff);
    free_judging(&request.judging);
    free((void *)request.base);
    free((void *)request.head);
    free((void *)request.loose);
    return status;
}

const struct command diff_command = {"diff", "Compare two builds, and find what got slower", run};
