#include "view/explorer.h"

#include "base/locale.h"
#include "store/database.h"
#include "view/answer.h"

#include <time.h>

enum { SQL_MEMORY_MIB = 256 };

enum subject { DATABASE, TIME, STACKS };

static const struct topic {
    const char *name;
    pd_answer_fn *answer;
    enum subject subject;
} topics[] = {
    {.name = "about", .answer = pd_answer_about, .subject = DATABASE},
    {.name = "runs", .answer = pd_answer_runs, .subject = DATABASE},
    {.name = "findings", .answer = pd_answer_findings, .subject = DATABASE},
    {.name = "trend", .answer = pd_answer_trend, .subject = DATABASE},
    {.name = "sql", .answer = pd_answer_sql, .subject = DATABASE},
    {.name = "comparison", .answer = pd_answer_comparison, .subject = DATABASE},
    {.name = "tracks", .answer = pd_answer_tracks, .subject = TIME},
    {.name = "threads", .answer = pd_answer_threads, .subject = TIME},
    {.name = "columns", .answer = pd_answer_columns, .subject = TIME},
    {.name = "moment", .answer = pd_answer_moment, .subject = TIME},
    {.name = "summary", .subject = STACKS},
    {.name = "tree", .answer = pd_answer_tree, .subject = STACKS},
    {.name = "report", .answer = pd_answer_report, .subject = STACKS},
    {.name = "latency", .answer = pd_answer_latency, .subject = STACKS},
    {.name = "spans", .answer = pd_answer_spans, .subject = STACKS},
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

static void put_summary(const struct pd_cached *cached, struct pd_json *json)
{
    const struct perfdata_summary *summary = &cached->selection->summary;
    const bool *matching = cached->functions.matching_stacks;
    uint64_t matched = 0;
    for (size_t i = 0; matching && i < cached->selection->stack_costs.count; i++) {
        const struct pd_stack_cost *summed = &cached->selection->stack_costs.items[i];
        matched += matching[summed->stack] ? summed->cost.period : 0;
    }
    pd_json_object(json, "summary");
    pd_json_text(json, "unit", cached->selection->summary.unit);
    pd_json_unsigned(json, "recording", summary->recording_id);
    pd_json_unsigned(json, "recordings", summary->recordings);
    pd_json_text(json, "event", summary->event);
    pd_json_unsigned(json, "samples", summary->samples);
    pd_json_unsigned(json, "period", summary->period);
    pd_json_unsigned(json, "eventPeriod", summary->event_period);
    pd_json_unsigned(json, "matched", matched);
    pd_json_flag(json, "isFound", cached->functions.search.has_found);
    pd_json_text(json, "searchProblem", cached->functions.search.problem);
    pd_json_flag(json, "endsAtWaiter", cached->selection->filter.end_at_waiter);
    pd_json_texts(json, "parts", summary->parts, SIZE_MAX);
    pd_json_text(json, "advice", summary->advice);
    pd_json_text(json, "caveat", summary->caveat);
    pd_json_end(json);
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
        pd_json_text(answer->json, "unit", answer->cached->selection->summary.unit);
    } else {
        TRY(pd_cached_narrow(answer->cached, answer->question));
        put_summary(answer->cached, answer->json);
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

/* SQLite has only one limit on its memory, for the whole process. */
static void limit_memory(struct pd_explorer *explorer, bool begins)
{
    AUTO(unlock) pthread_mutex_t *lock = &explorer->limit_lock;
    pthread_mutex_lock(lock);
    if (begins && !explorer->questions_with_sql++) {
        int64_t limit = sqlite3_memory_used() + ((int64_t)SQL_MEMORY_MIB << 20);
        explorer->usual_hard_limit = sqlite3_hard_heap_limit64(-1);
        explorer->usual_soft_limit = sqlite3_soft_heap_limit64(-1);
        sqlite3_hard_heap_limit64(MIN(limit, explorer->usual_hard_limit ?: limit));
    } else if (!begins && !--explorer->questions_with_sql) {
        sqlite3_hard_heap_limit64(explorer->usual_hard_limit);
        sqlite3_soft_heap_limit64(explorer->usual_soft_limit);
    }
}

static perfdata_error *answer_within_limits(struct pd_explorer *explorer, const struct topic *topic,
                                            struct pd_answer *answer)
{
    double limit = (double)explorer->options.time_limit_ns / 1e9;
    struct deadline deadline = {.asker = answer->question->stop, .second = now() + limit};
    answer->question->stop = (struct pd_stop){.wanted = is_late_or_unwanted, .context = &deadline};
    limit_memory(explorer, true);
    perfdata_error *error = answer_topic(explorer, topic, answer);
    limit_memory(explorer, false);
    answer->question->stop = deadline.asker;
    if (error && perfdata_error_kind(error) == PERFDATA_ERROR_MEMORY)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the SQL needs more than %d MiB of memory; copy the command line, which "
                        "has no limit",
                        SQL_MEMORY_MIB);
    if (!error || perfdata_error_kind(error) != PERFDATA_ERROR_CANCELLED ||
        now() <= deadline.second)
        return error;
    perfdata_error_free(error);
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "the SQL was stopped after %g s; start `perfdata view` with a larger "
                    "--time-limit, or copy the command line, which has none",
                    limit);
}

static int tell_of_wait(void *context)
{
    const struct pd_explorer *explorer = context;
    struct pd_stop waiting = explorer->given->waiting;
    return explorer->is_stopping || (waiting.wanted && waiting.wanted(waiting.context));
}

static void drop_database(struct pd_explorer *explorer)
{
    pd_cache_free(&explorer->of_time);
    pd_cache_free(&explorer->of_stacks);
    if (explorer->db != explorer->given)
        perfdata_db_close(explorer->db);
}

static void release(pthread_rwlock_t **lock)
{
    pthread_rwlock_unlock(*lock);
}

/* While another question uses the database, the last version stands. */
static perfdata_error *look_at_version(struct pd_explorer *explorer)
{
    unsigned version = 0;
    TRY(pd_poll_version(explorer->db, &version));
    if (version)
        explorer->version = version;
    return NULL;
}

static perfdata_error *reopen(struct pd_explorer *explorer)
{
    struct perfdata_db_options options = {
        .size = sizeof options, .waiting = tell_of_wait, .context = explorer};
    perfdata_db *db = NULL;
    AUTO(release) pthread_rwlock_t *lock = &explorer->db_lock;
    pthread_rwlock_wrlock(lock);
    if (!pd_db_has_successor(explorer->db))
        return NULL;
    TRY(perfdata_db_open_with_options(explorer->given->path, &options, &db));
    drop_database(explorer);
    explorer->db = db;
    explorer->reopenings++;
    return look_at_version(explorer);
}

/* Returns with the lock held, unless it fails. */
static perfdata_error *hold_database(struct pd_explorer *explorer)
{
    pthread_rwlock_rdlock(&explorer->db_lock);
    if (!pd_db_has_successor(explorer->db))
        return NULL;
    pthread_rwlock_unlock(&explorer->db_lock);
    TRY(reopen(explorer));
    pthread_rwlock_rdlock(&explorer->db_lock);
    return NULL;
}

/* It is looked at after the answer, which may have met the change. */
static perfdata_error *put_version(struct pd_explorer *explorer, struct pd_question *question,
                                   struct pd_json *json)
{
    char text[32];
    TRY(look_at_version(explorer));
    snprintf(text, sizeof text, "%u.%u", explorer->reopenings, explorer->version);
    question->is_outdated = strcmp(pd_asked(question, "version") ?: text, text) != 0;
    pd_json_text(json, "version", text);
    return NULL;
}

perfdata_error *pd_explorer_answer(struct pd_explorer *explorer, const char *name,
                                   struct pd_question *question, FILE *out)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    TRY(hold_database(explorer));
    AUTO(release) __attribute__((unused)) pthread_rwlock_t *lock = &explorer->db_lock;
    const struct topic *topic = find_topic(name);
    struct pd_json json = {.out = out, .is_for_page = true};
    struct pd_answer answer = {
        .question = question, .db = explorer->db, .options = &explorer->options, .json = &json};
    bool has_sql = pd_asked(question, "sql") || pd_asked(question, "where");
    pd_json_object(&json, NULL);
    pd_json_text(&json, "topic", topic->name);
    perfdata_error *error =
        (has_sql ? answer_within_limits : answer_topic)(explorer, topic, &answer);
    TRY(pd_first_error(error, put_version(explorer, question, &json)));
    pd_json_end(&json);
    return NULL;
}

perfdata_error *pd_explorer_init(struct pd_explorer *explorer, perfdata_db *db)
{
    explorer->db = explorer->given = db;
    explorer->db_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    explorer->limit_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return look_at_version(explorer);
}

void pd_explorer_stop(struct pd_explorer *explorer)
{
    explorer->is_stopping = true;
    explorer->given->impatience++;
}

void pd_explorer_free(struct pd_explorer *explorer)
{
    drop_database(explorer);
    explorer->given->impatience--;
}
