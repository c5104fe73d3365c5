/* Two ranges of time or two sets of runs, judged as `perfdata diff` judges them. */
#include "diff/page.h"
#include "diff/summary.h"
#include "view/answer.h"

#include "base/file.h"

enum { ROWS_OF_A_KIND = 15 };

static perfdata_error *read_sides(struct pd_question *question,
                                  struct perfdata_diff_options *options)
{
    options->base_label = pd_asked(question, "base-label");
    options->head_label = pd_asked(question, "head-label");
    options->shares = pd_asked(question, "shares") != NULL;
    TRY(pd_asked_list(question, "base-tag", &question->arena, &options->base_tags));
    TRY(pd_asked_list(question, "head-tag", &question->arena, &options->head_tags));
    TRY(pd_asked_seconds(question, "base-from", &options->base_part.from_ns));
    TRY(pd_asked_seconds(question, "base-to", &options->base_part.to_ns));
    TRY(pd_asked_seconds(question, "head-from", &options->head_part.from_ns));
    return pd_asked_seconds(question, "head-to", &options->head_part.to_ns);
}

static perfdata_error *run(const struct pd_answer *answer, perfdata_diff **diff)
{
    struct pd_question *question = answer->question;
    AUTO(pd_filter_free) struct perfdata_filter filter = {0};
    struct perfdata_diff_options options = {.size = sizeof options, .filter = &filter};
    TRY(pd_asked_filter(question, PD_SHAPE, &filter));
    TRY(pd_asked_filter(question, PD_SCOPE, &filter));
    if (filter.merge == PERFDATA_MERGE_COPIES) /* a diff has its own way to pair those */
        filter.merge = PERFDATA_MERGE_NONE;
    TRY(read_sides(question, &options));
    return perfdata_diff_run(&answer->db, 1, &answer->db, 1, &options, diff);
}

/* It is the markup that a diff's page has. */
static perfdata_error *put_summary(const perfdata_diff *diff, bool full_names, struct pd_json *json)
{
    struct perfdata_diff_write_options options = {
        .format = PERFDATA_DIFF_HTML, .full_names = full_names, .limit = ROWS_OF_A_KIND};
    AUTO_FREE char *html = NULL;
    size_t size;
    FILE *memory = open_memstream(&html, &size);
    TRY_ALLOC(memory);
    perfdata_error *error = pd_diff_write_summary(diff, &options, memory);
    TRY(pd_first_error(error, pd_close_memory(memory, &html)));
    json->is_for_page = false; /* it has been escaped, and its lines are no hidden characters */
    pd_json_text(json, "markup", html);
    json->is_for_page = true;
    return NULL;
}

static void free_diff(perfdata_diff **diff)
{
    perfdata_diff_free(*diff);
}

perfdata_error *pd_answer_comparison(const struct pd_answer *answer)
{
    bool full_names = pd_asked(answer->question, "full-names");
    AUTO(free_diff) perfdata_diff *diff = NULL;
    AUTO(pd_flame_free) struct pd_flame flame = {0};
    TRY(run(answer, &diff));
    TRY(put_summary(diff, full_names, answer->json));
    TRY(pd_diff_graph(diff, full_names, &flame));
    return pd_flame_write_json(&flame, answer->json, "graph");
}
