#include "view/explorer.h"

#include "base/locale.h"
#include "export/flame.h"
#include "view/answer.h"

#include <time.h>

static size_t length_of(const char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

static perfdata_error *answer_about(const struct pd_answer *answer)
{
    const char *const *input =
        answer->options->input ?: (const char *const[]){answer->db->path, NULL};
    pd_put_texts_member(answer->out, "input", input, length_of(input));
    pd_put_text_member(answer->out, "sourceDir", answer->options->source_dir);
    fputs(",\"kinds\":", answer->out);
    pd_flame_write_styles(answer->out);
    fputs(",\"filter\":", answer->out);
    return pd_write_filter(answer->options->filter, answer->out);
}

enum subject { DATABASE, TIME, STACKS };

static const struct topic {
    const char *name;
    pd_answer_fn *answer;
    enum subject subject;
} topics[] = {
    {.name = "about", .answer = answer_about, .subject = DATABASE},
    {.name = "sql", .answer = pd_answer_sql, .subject = DATABASE},
    {.name = "comparison", .answer = pd_answer_comparison, .subject = DATABASE},
    {.name = "tracks", .answer = pd_answer_tracks, .subject = TIME},
    {.name = "columns", .answer = pd_answer_columns, .subject = TIME},
    {.name = "moment", .answer = pd_answer_moment, .subject = TIME},
    {.name = "summary", .subject = STACKS},
    {.name = "tree", .answer = pd_answer_tree, .subject = STACKS},
    {.name = "report", .answer = pd_answer_report, .subject = STACKS},
};

static const struct topic *find_topic(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (!strcmp(name, topics[i].name))
            return &topics[i];
    return NULL;
}

bool pd_is_topic(const char *name)
{
    return find_topic(name);
}

static void put_summary(const struct pd_cached *cached, FILE *out)
{
    const struct perfdata_summary *summary = &cached->selection->summary;
    const bool *matching = cached->functions.matching_stacks;
    uint64_t matched = 0;
    for (size_t i = 0; matching && i < cached->selection->weights.count; i++) {
        const struct pd_weight *weight = &cached->selection->weights.items[i];
        matched += matching[weight->stack] ? weight->cost.period : 0;
    }
    fprintf(out, ",\"summary\":{\"isTime\":%s", pd_is_time(cached->selection) ? "true" : "false");
    pd_put_number_member(out, "recording", summary->recording_id);
    pd_put_number_member(out, "recordings", summary->recordings);
    pd_put_text_member(out, "event", summary->event);
    pd_put_number_member(out, "samples", summary->samples);
    pd_put_number_member(out, "period", summary->period);
    pd_put_number_member(out, "eventPeriod", summary->event_period);
    pd_put_number_member(out, "matched", matched);
    pd_put_text_member(out, "advice", summary->advice);
    fputc('}', out);
}

static void unlock(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

static perfdata_error *answer_topic(struct pd_explorer *explorer, const struct topic *topic,
                                    struct pd_answer *answer)
{
    if (topic->subject == DATABASE)
        return topic->answer(answer);
    struct pd_cache *cache = topic->subject == TIME ? &explorer->of_time : &explorer->of_stacks;
    AUTO(unlock) pthread_mutex_t *lock = &cache->lock;
    pthread_mutex_lock(lock);
    TRY(pd_stop_check(answer->question->stop));
    TRY(pd_cache_find(cache, explorer->db, answer->question, &answer->cached));
    if (topic->subject == TIME) {
        TRY(pd_tracks_build(&answer->cached->tracks, answer->cached->selection));
        pd_put_text_member(answer->out, "unit", answer->cached->selection->summary.unit);
    } else {
        TRY(pd_cached_narrow(answer->cached, answer->question));
        put_summary(answer->cached, answer->out);
    }
    return topic->answer ? topic->answer(answer) : NULL;
}

struct deadline {
    struct pd_stop asker;
    double second;
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int is_late_or_unwanted(void *context)
{
    const struct deadline *deadline = context;
    return now() > deadline->second ||
           (deadline->asker.wanted && deadline->asker.wanted(deadline->asker.context));
}

static perfdata_error *answer_in_time(struct pd_explorer *explorer, const struct topic *topic,
                                      struct pd_answer *answer)
{
    double limit = (double)explorer->options.time_limit_ns / 1e9;
    struct deadline deadline = {.asker = answer->question->stop, .second = now() + limit};
    answer->question->stop = (struct pd_stop){.wanted = is_late_or_unwanted, .context = &deadline};
    perfdata_error *error = answer_topic(explorer, topic, answer);
    answer->question->stop = deadline.asker;
    if (!error || perfdata_error_kind(error) != PERFDATA_ERROR_CANCELLED ||
        now() <= deadline.second)
        return error;
    perfdata_error_free(error);
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "the SQL was stopped after %g s; start `perfdata view` with a larger "
                    "--time-limit, or copy the command line, which has none",
                    limit);
}

perfdata_error *pd_explorer_answer(struct pd_explorer *explorer, const char *name,
                                   struct pd_question *question, FILE *out)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    const struct topic *topic = find_topic(name);
    struct pd_answer answer = {
        .question = question, .db = explorer->db, .options = &explorer->options, .out = out};
    bool has_sql = pd_asked(question, "sql") || pd_asked(question, "where");
    fprintf(out, "{\"topic\":\"%s\"", topic->name);
    TRY((has_sql ? answer_in_time : answer_topic)(explorer, topic, &answer));
    fputc('}', out);
    return NULL;
}

void pd_explorer_free(struct pd_explorer *explorer)
{
    pd_cache_free(&explorer->of_time);
    pd_cache_free(&explorer->of_stacks);
}
