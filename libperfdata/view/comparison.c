/* Two ranges of time or two sets of runs, judged as `perfdata diff` judges them; and a history, as
 * `perfdata trend` does. */
#include "diff/page.h"
#include "diff/summary.h"
#include "trend/write.h"
#include "view/answer.h"

#include "base/file.h"
#include "base/sort.h"

enum { ROWS_OF_A_KIND = 15 };

/* As `diff` and `trend` make it. */
static perfdata_error *read_filter(const struct pd_question *question,
                                   struct perfdata_filter *filter)
{
    TRY(pd_asked_filter(question, PD_SHAPE, filter));
    TRY(pd_asked_filter(question, PD_SCOPE, filter));
    if (filter->merge == PERFDATA_MERGE_COPIES) /* they have their own way to pair those */
        filter->merge = PERFDATA_MERGE_NONE;
    filter->end_at_waiter = true;
    return NULL;
}

static void put_markup(struct pd_json *json, const char *html)
{
    json->is_for_page = false; /* it has been escaped, and its lines are no hidden characters */
    pd_json_text(json, "markup", html);
    json->is_for_page = true;
}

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

static perfdata_error *refuse_overlap(perfdata_db *db, const struct perfdata_diff_options *options)
{
    AUTO_VEC pd_recording_ids base = {0}, head = {0};
    if (memcmp(&options->base_part, &options->head_part, sizeof options->base_part) != 0)
        return NULL;
    TRY(pd_db_find_recordings(db, (struct pd_choice){options->base_label, options->base_tags},
                              &base));
    TRY(pd_db_find_recordings(db, (struct pd_choice){options->head_label, options->head_tags},
                              &head));
    VEC_FOREACH (id, &base) {
        size_t up_to = VEC_COUNT_UP_TO(&head, (uint64_t)*id);
        if (up_to && head.items[up_to - 1] == *id)
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "recording %lld is on both sides; choose another base, or another head",
                            (long long)*id);
    }
    return NULL;
}

static perfdata_error *run(const struct pd_answer *answer, perfdata_diff **diff)
{
    struct pd_question *question = answer->question;
    AUTO(pd_filter_free) struct perfdata_filter filter = {0};
    struct perfdata_diff_options options = {.size = sizeof options, .filter = &filter};
    TRY(read_filter(question, &filter));
    TRY(read_sides(question, &options));
    TRY(refuse_overlap(answer->db, &options));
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
    put_markup(json, html);
    return NULL;
}

static perfdata_error *mark_matches(const struct pd_question *question, struct pd_flame *flame)
{
    struct pd_name_search search = {pd_asked(question, "search"), question->stop};
    if (!search.text || !*search.text)
        return NULL;
    AUTO_FREE struct pd_searched_name *names = calloc(flame->frames.count, sizeof *names);
    AUTO_FREE bool *matches = calloc(flame->frames.count, sizeof *matches);
    TRY_ALLOC(names && matches);
    for (size_t i = 1; i < flame->frames.count; i++)
        names[i] = (struct pd_searched_name){flame->frames.items[i].name,
                                             flame->frames.items[i].short_name};
    TRY(pd_search_names(&search, names, flame->frames.count, matches));
    for (size_t i = 1; i < flame->frames.count; i++)
        flame->frames.items[i].matches = matches[i];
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
    TRY(mark_matches(answer->question, &flame));
    return pd_flame_write_json(&flame, answer->json, "graph");
}

static void free_trend(perfdata_trend **trend)
{
    perfdata_trend_free(*trend);
}

perfdata_error *pd_answer_trend(const struct pd_answer *answer)
{
    AUTO(pd_filter_free) struct perfdata_filter filter = {0};
    AUTO(free_trend) perfdata_trend *trend = NULL;
    AUTO_FREE char *html = NULL;
    struct perfdata_trend_options options = {.size = sizeof options,
                                             .filter = &filter,
                                             .order_by = pd_asked(answer->question, "order-by")};
    TRY(read_filter(answer->question, &filter));
    TRY(perfdata_trend_run(answer->db, &options, &trend));
    size_t size;
    FILE *memory = open_memstream(&html, &size);
    TRY_ALLOC(memory);
    perfdata_error *error =
        pd_write_linked_trend(trend, pd_asked(answer->question, "full-names"), memory);
    TRY(pd_first_error(error, pd_close_memory(memory, &html)));
    put_markup(answer->json, html);
    return NULL;
}
