#include "store/schema/choice.h"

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

perfdata_error *pd_choice_condition(sqlite3 *sql, struct pd_choice choice, char **condition)
{
    bool is_label = choice.name_is_label || !choice.name || !pd_looks_like_id(choice.name);
    if (!is_label)
        TRY(has_label(sql, choice.name, &is_label));
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text,
                        !choice.name ? "1"
                        : is_label   ? TRIMMED("r.label") " = " TRIMMED("%Q")
                                     : "r.id = %Q",
                        choice.name);
    for (const char *const *tag = choice.tags; tag && *tag; tag++)
        add_tag(text, pd_split_tag(*tag));
    TRY_ALLOC(*condition = sqlite3_str_finish(text));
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
