#include "store/schema/choice.h"

#include "base/text.h"
#include "store/schema/run_order.h"

#include <stdio.h>

/* An earlier release stored labels and tags with these around them. */
#define BLANKS " \t\r\n"
#define TRIMMED(column) "trim(" column ", '" BLANKS "')"

static struct pd_trimmed trim(const char *start, const char *end)
{
    while (start < end && strchr(BLANKS, *start))
        start++;
    while (start < end && strchr(BLANKS, end[-1]))
        end--;
    return (struct pd_trimmed){.text = start, .length = (int)(end - start)};
}

struct pd_trimmed pd_trim_label(const char *label)
{
    return trim(label, label + strlen(label));
}

struct pd_tag pd_split_tag(const char *tag)
{
    const char *equals = strchrnul(tag, '=');
    return (struct pd_tag){.key = trim(tag, equals),
                           .value = *equals ? pd_trim_label(equals + 1) : (struct pd_trimmed){0}};
}

perfdata_error *pd_unset_tag(sqlite3 *sql, int64_t recording_id, struct pd_trimmed key)
{
    return pd_sql_run(sql,
                      "DELETE FROM _tags WHERE recording_id = %lld AND " TRIMMED("key") " = %.*Q",
                      (long long)recording_id, key.length, key.text);
}

static perfdata_error *has_label(sqlite3 *sql, const char *label, bool *found)
{
    int64_t count = 0;
    TRY(pd_sql_integer(
        sql, &count,
        "SELECT 1 FROM _recordings WHERE " TRIMMED("label") " = " TRIMMED("%Q") " LIMIT 1", label));
    *found |= count;
    return NULL;
}

perfdata_error *pd_db_has_label(perfdata_db *db, const char *label, bool *found)
{
    PD_TAKE_TURN(db);
    return has_label(db->sql, label, found);
}

static void add_tag(sqlite3_str *text, struct pd_tag tag)
{
    sqlite3_str_appendf(
        text,
        " AND EXISTS (SELECT 1 FROM _tags WHERE recording_id = r.id AND " TRIMMED("key") " = %.*Q",
        tag.key.length, tag.key.text);
    sqlite3_str_appendf(text, tag.value.text ? " AND " TRIMMED("value") " = %.*Q)" : ")",
                        tag.value.length, tag.value.text);
}

/* The recordings that have a key, with its values. */
struct keyed_runs {
    pd_ranked_runs runs;
    struct pd_arena arena;
};

static void free_keyed_runs(struct keyed_runs *keyed)
{
    VEC_FREE(&keyed->runs);
    pd_arena_free(&keyed->arena);
}

static perfdata_error *add_keyed_run(void *context, sqlite3_stmt *row)
{
    struct keyed_runs *keyed = context;
    struct pd_ranked_run run = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    TRY(pd_copy_text(&keyed->arena, (const char *)sqlite3_column_text(row, 2), &run.rank));
    return VEC_PUSH(&keyed->runs, run);
}

static const char *value_of(const struct pd_ranked_run *run, char digits[static 24])
{
    snprintf(digits, 24, "%lld", (long long)run->id);
    return run->rank ?: digits;
}

/* Widens the places from `first` to `last` to those of a value. Returns whether any run has it. */
static bool take_in(const pd_ranked_runs *runs, struct pd_trimmed value, size_t *first,
                    size_t *last)
{
    bool found = false;
    for (size_t i = 0; i < runs->count; i++) {
        char digits[24];
        const char *own = value_of(&runs->items[i], digits);
        if (strlen(own) != (size_t)value.length || memcmp(own, value.text, value.length) != 0)
            continue;
        *first = MIN(*first, i);
        *last = MAX(*last, i);
        found = true;
    }
    return found;
}

static bool is_number(const char *text, size_t length)
{
    return length && strspn(text, "0123456789") >= length && length < 19;
}

/* Unless both ends are whole numbers, some run must have each. So an end that a script has left
 * empty chooses nothing. */
static void add_range(sqlite3_str *text, const pd_ranked_runs *runs, struct pd_trimmed value)
{
    const char *end = value.text + value.length, *dots = strstr(value.text, "..") ?: end;
    struct pd_trimmed from = trim(value.text, dots), to = dots < end ? trim(dots + 2, end) : from;
    size_t first = SIZE_MAX, last = 0;
    bool has_ends = take_in(runs, from, &first, &last) && take_in(runs, to, &first, &last);
    bool has_numbers = is_number(from.text, from.length) && is_number(to.text, to.length);
    sqlite3_str_appendall(text, " AND r.id IN (0");
    for (size_t i = 0; i < runs->count; i++) {
        char digits[24];
        const char *own = value_of(&runs->items[i], digits);
        long long number = is_number(own, strlen(own)) ? strtoll(own, NULL, 10) : -1;
        if (has_ends ? i >= first && i <= last
                     : has_numbers && number >= strtoll(from.text, NULL, 10) &&
                           number <= strtoll(to.text, NULL, 10))
            sqlite3_str_appendf(text, ", %lld", (long long)runs->items[i].id);
    }
    sqlite3_str_appendall(text, ")");
}

static bool is_key(struct pd_tag tag, const char *key)
{
    return tag.value.text && (size_t)tag.key.length == strlen(key) &&
           pd_starts_with(tag.key.text, key);
}

/* A tag that a recording really has is no range, and no id. */
static perfdata_error *add_tag_or_range(sqlite3 *sql, sqlite3_str *text, const char *named,
                                        struct pd_tag tag)
{
    bool is_id = is_key(tag, "id") || is_key(tag, PD_BY_DATE_KEY);
    int64_t is_plain = !is_id && !(tag.value.text && strstr(tag.value.text, "..")), has_key = 0;
    if (!is_plain)
        TRY(pd_sql_integer(sql, &is_plain,
                           "SELECT count(*) FROM _tags WHERE " TRIMMED(
                               "key") " = %.*Q AND " TRIMMED("value") " = %.*Q",
                           tag.key.length, tag.key.text, tag.value.length, tag.value.text));
    if (is_plain) {
        add_tag(text, tag);
        return NULL;
    }
    AUTO(free_keyed_runs) struct keyed_runs keyed = {0};
    enum pd_run_order order;
    if (is_id)
        TRY(pd_sql_integer(sql, &has_key, "SELECT count(*) FROM _tags WHERE key = %.*Q",
                           tag.key.length, tag.key.text));
    TRY(pd_sql_each(
        sql, add_keyed_run, &keyed,
        "SELECT r.id, date_ns, " TRIMMED("value") " FROM _recordings r %s JOIN _tags ON "
                                                  "recording_id = r.id AND " TRIMMED(
                                                      "key") " = %.*Q WHERE %s ORDER BY r.id",
        is_id && !has_key ? "LEFT" : "", tag.key.length, tag.key.text, named));
    if (has_key || !is_key(tag, "id"))
        TRY(pd_order_runs(&keyed.runs, &order));
    add_range(text, &keyed.runs, tag.value);
    return NULL;
}

perfdata_error *pd_choice_condition(sqlite3 *sql, struct pd_choice choice, char **condition)
{
    bool is_label = choice.name_is_label || !choice.name || !pd_looks_like_id(choice.name);
    if (!is_label)
        TRY(has_label(sql, choice.name, &is_label));
    char *named = sqlite3_mprintf(!choice.name ? "1"
                                  : is_label   ? TRIMMED("r.label") " = " TRIMMED("%Q")
                                               : "r.id = %Q",
                                  choice.name);
    TRY_ALLOC(named);
    sqlite3_str *text = sqlite3_str_new(NULL);
    perfdata_error *error = NULL;
    sqlite3_str_appendall(text, named);
    for (const char *const *tag = choice.tags; tag && *tag && !error; tag++)
        error = add_tag_or_range(sql, text, named, pd_split_tag(*tag));
    sqlite3_free(named);
    char *finished = sqlite3_str_finish(text);
    if (error) {
        sqlite3_free(finished);
        return error;
    }
    TRY_ALLOC(*condition = finished);
    return NULL;
}

static perfdata_error *add_id(void *ids, sqlite3_stmt *row)
{
    return VEC_PUSH((pd_recording_ids *)ids, sqlite3_column_int64(row, 0));
}

perfdata_error *pd_find_recordings(sqlite3 *sql, struct pd_choice choice, pd_recording_ids *ids)
{
    char *condition = NULL;
    TRY(pd_choice_condition(sql, choice, &condition));
    return pd_sql_each(sql, add_id, ids, "SELECT id FROM _recordings r WHERE %z ORDER BY id",
                       condition);
}

perfdata_error *pd_db_find_recordings(perfdata_db *db, struct pd_choice choice,
                                      pd_recording_ids *ids)
{
    PD_TAKE_TURN(db);
    return pd_find_recordings(db->sql, choice, ids);
}

perfdata_error *pd_nothing_chosen(struct pd_choice choice)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *wanted =
        choice.name ? pd_arena_printf(&arena, "the label or id '%s'", choice.name) : "";
    for (const char *const *tag = choice.tags; wanted && tag && *tag; tag++)
        wanted = pd_arena_printf(&arena, "%s%sthe tag '%s'", wanted, *wanted ? " and " : "", *tag);
    TRY_ALLOC(wanted);
    if (!*wanted)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the database has no recording; import one");
    return pd_error(PERFDATA_ERROR_ARGUMENT, "no recording has %s; `perfdata list` shows them",
                    wanted);
}

perfdata_error *pd_check_tags(const char *const *tags)
{
    for (; tags && *tags; tags++)
        if (!pd_split_tag(*tags).key.length || !pd_split_tag(*tags).value.text)
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "'%s' is not a tag; write KEY=VALUE, as in commit=4f2a9c1", *tags);
    return NULL;
}
