/* The first use of a recording's stack loads its snapshot, which is kept until the database
 * changes. A walk in memory is far quicker than one through the table. */
#include "store/read/stack_sql.h"

#include "model/pattern.h"
#include "store/read/load.h"

struct call {
    sqlite3_context *context;
    int argument_count;
    sqlite3_value **arguments;
    const struct pd_snapshot *snapshot;
    const struct pd_profile *profile;
    uint32_t stack;
};

static bool owns(const struct pd_snapshot *snapshot, int64_t id)
{
    return id > snapshot->stack_id_base &&
           (uint64_t)(id - snapshot->stack_id_base) < snapshot->recording.profile.stacks.count;
}

/* Rows mostly come a recording at a time, so the owner moves to the front. */
static const struct pd_snapshot *find_pinned(perfdata_db *db, int64_t id)
{
    VEC_FOREACH (item, &db->pinned) {
        const struct pd_snapshot *snapshot = *item;
        if (owns(snapshot, id)) {
            *item = db->pinned.items[0];
            return db->pinned.items[0] = snapshot;
        }
    }
    return NULL;
}

static perfdata_error *find_owner(perfdata_db *db, int64_t id, const struct pd_snapshot **owner)
{
    if (pd_handle_is_current(db) && (*owner = find_pinned(db, id)))
        return NULL;
    PD_TAKE_TURN(db);
    int64_t recording_id;
    TRY(pd_sql_integer(db->sql, &recording_id,
                       "SELECT recording_id FROM main._ranges "
                       "WHERE name = '_stacks' AND %lld BETWEEN first_id AND last_id",
                       (long long)id));
    if (!recording_id)
        return NULL;
    TRY(VEC_RESERVE(&db->pinned, db->pinned.count + 1));
    TRY(pd_load_snapshot(db, recording_id, (struct pd_stop){0}, owner));
    return VEC_PUSH(&db->pinned, *owner);
}

static perfdata_error *append_names(const struct call *call, const char *separator,
                                    sqlite3_str *text)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(call->profile, call->stack, &path));
    while (path.count--) {
        uint32_t function = call->profile->locations.items[path.items[path.count]].function;
        const char *title = pd_function_title(&arena, call->profile, function);
        TRY_ALLOC(title);
        sqlite3_str_appendall(text, title);
        sqlite3_str_appendall(text, path.count ? separator : "");
    }
    return sqlite3_str_errcode(text) ? pd_no_memory() : NULL;
}

static perfdata_error *stack_text(const struct call *call)
{
    const char *separator =
        call->argument_count > 1 ? (const char *)sqlite3_value_text(call->arguments[1]) : ";";
    TRY_ALLOC(separator);
    sqlite3_str *text = sqlite3_str_new(NULL);
    perfdata_error *error = append_names(call, separator, text);
    sqlite3_result_text(call->context, sqlite3_str_finish(text), -1, sqlite3_free);
    return error;
}

static perfdata_error *stack_depth(const struct call *call)
{
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(call->profile, call->stack, &path));
    sqlite3_result_int64(call->context, (int64_t)path.count);
    return NULL;
}

static perfdata_error *stack_function(const struct call *call)
{
    const struct pd_profile *profile = call->profile;
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(profile, call->stack, &path));
    int64_t depth = sqlite3_value_int64(call->arguments[1]);
    if (depth < 0)
        depth += (int64_t)path.count;
    if ((uint64_t)depth >= path.count)
        return NULL;
    uint32_t function = profile->locations.items[path.items[depth]].function;
    sqlite3_result_text(call->context, profile->functions.items[function].name, -1,
                        SQLITE_TRANSIENT); // NOLINT(*-int-to-ptr)
    return NULL;
}

/* What is known about one pattern. SQLite keeps it for as long as the pattern is a constant. */
struct answers {
    const struct pd_snapshot *snapshot;
    bool *by_stack; /* made for the second call, which shows that it will be of use */
};

static void free_answers(void *answers)
{
    pd_snapshot_release(((struct answers *)answers)->snapshot);
    free(((struct answers *)answers)->by_stack);
    free(answers);
}

static perfdata_error *answer_all(struct answers *answers, const char *pattern)
{
    const struct pd_profile *profile = &answers->snapshot->recording.profile;
    AUTO_FREE bool *marks = NULL;
    TRY(pd_mark_functions(profile, pattern, &marks));
    return pd_mark_stacks(profile, marks, &answers->by_stack);
}

static perfdata_error *answer_one(const struct call *call, const char *text)
{
    const struct pd_profile *profile = call->profile;
    struct pd_function_pattern pattern = pd_function_pattern(profile, text);
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(profile, call->stack, &path));
    bool found = false;
    for (size_t i = 0; i < path.count && !found; i++) {
        uint32_t function = profile->locations.items[path.items[i]].function;
        found = pd_function_matches(pattern, &profile->functions.items[function]);
    }
    sqlite3_result_int(call->context, found);
    return NULL;
}

static perfdata_error *stack_contains(const struct call *call)
{
    const char *pattern = (const char *)sqlite3_value_text(call->arguments[1]);
    TRY_ALLOC(pattern);
    struct answers *answers = sqlite3_get_auxdata(call->context, 1);
    if (!answers || answers->snapshot != call->snapshot) {
        TRY_ALLOC(answers = calloc(1, sizeof *answers));
        answers->snapshot = pd_snapshot_share(call->snapshot);
        sqlite3_set_auxdata(call->context, 1, answers, free_answers);
        return answer_one(call, pattern);
    }
    if (!answers->by_stack)
        TRY(answer_all(answers, pattern));
    sqlite3_result_int(call->context, answers->by_stack[call->stack]);
    return NULL;
}

static const struct sql_function {
    const char *name;
    int argument_count;
    perfdata_error *(*run)(const struct call *call);
} sql_functions[] = {
    {"stack_text", 1, stack_text},         {"stack_text", 2, stack_text},
    {"stack_depth", 1, stack_depth},       {"stack_function", 2, stack_function},
    {"stack_contains", 2, stack_contains},
};

struct binding {
    perfdata_db *db;
    const struct sql_function *function;
};

static perfdata_error *run(const struct binding *binding, struct call *call)
{
    for (int i = 0; i < call->argument_count; i++)
        if (sqlite3_value_type(call->arguments[i]) == SQLITE_NULL)
            return NULL;
    int64_t id = sqlite3_value_int64(call->arguments[0]);
    TRY(find_owner(binding->db, id, &call->snapshot));
    if (!call->snapshot || !owns(call->snapshot, id))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "there is no stack %lld; give %s() a stack_id first", (long long)id,
                        binding->function->name);
    call->profile = &call->snapshot->recording.profile;
    call->stack = id - call->snapshot->stack_id_base;
    return binding->function->run(call);
}

static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    perfdata_error *error =
        run(sqlite3_user_data(context),
            &(struct call){.context = context, .argument_count = count, .arguments = arguments});
    if (error)
        sqlite3_result_error(context, perfdata_error_message(error), -1);
    perfdata_error_free(error);
}

perfdata_error *pd_stack_sql_register(perfdata_db *db, sqlite3 *sql)
{
    for (size_t i = 0; i < COUNT_OF(sql_functions); i++) {
        const struct sql_function *function = &sql_functions[i];
        struct binding *binding = malloc(sizeof *binding);
        TRY_ALLOC(binding);
        *binding = (struct binding){.db = db, .function = function};
        if (sqlite3_create_function_v2(sql, function->name, function->argument_count,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC, binding, dispatch, NULL,
                                       NULL, free))
            return pd_sql_error(sql);
    }
    return NULL;
}
