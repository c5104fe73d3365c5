#include "store/views.h"

#include "base/embed.h"
#include "store/schema.h"

enum { REVISION = 3 };

#define MARK "/* perfdata */"

EMBED_TEXT(pd_views_sql, "store/views.sql");

enum state { CURRENT, OUTDATED /* or missing */, GIVEN_WAY };

static perfdata_error *state_of(sqlite3 *sql, const struct pd_statement *view, enum state *state)
{
    bool is_current = false;
    int64_t is_the_users = 0;
    TRY(pd_schema_has(sql, view, &is_current));
    if (!is_current && memmem(view->text, view->length, MARK, strlen(MARK)))
        TRY(pd_sql_integer(sql, &is_the_users,
                           "SELECT 1 FROM main.sqlite_schema WHERE name = %Q COLLATE NOCASE "
                           "AND type <> 'trigger' AND NOT instr(sql, %Q)",
                           view->name, MARK));
    *state = is_current ? CURRENT : is_the_users ? GIVEN_WAY : OUTDATED;
    return NULL;
}

/* SQLite must know that a name means few functions, or it looks through all functions of each stack
 * for the one that a query names. The figures that a user's ANALYZE has measured are left alone. */
static perfdata_error *guide_planner(sqlite3 *sql)
{
    return pd_sql_run(
        sql, "ANALYZE main.sqlite_schema; INSERT INTO main.sqlite_stat1 SELECT * FROM ("
             " VALUES ('_functions', '_functions_by_name', '10000 1'),"
             " ('_functions', '_functions_by_short_name', '10000 2'),"
             " ('_presence', '_presence', '1000000 1000000 30 1')"
             ") WHERE column2 NOT IN (SELECT idx FROM main.sqlite_stat1 WHERE idx NOTNULL)");
}

perfdata_error *pd_views_store(sqlite3 *sql)
{
    int64_t revision = 0;
    TRY(pd_setting(sql, "views", &revision));
    if (revision > REVISION)
        return NULL;
    STATEMENTS_FOREACH (view, pd_views_sql) {
        enum state state = CURRENT;
        TRY(state_of(sql, &view, &state));
        if (state == OUTDATED)
            TRY(pd_sql_run(sql, "DROP VIEW IF EXISTS main.%s; %.*s", view.name, view.length,
                           view.text));
    }
    TRY(guide_planner(sql));
    return pd_set_setting(sql, "views", REVISION);
}

static perfdata_error *overlay(sqlite3 *sql, const struct pd_statement *view)
{
    enum state state = CURRENT;
    int skipped = (int)strlen("CREATE ");
    TRY(state_of(sql, view, &state));
    return state == GIVEN_WAY
               ? NULL
               : pd_sql_run(sql, "CREATE TEMP %.*s", view->length - skipped, view->text + skipped);
}

perfdata_error *pd_views_overlay(sqlite3 *sql, bool *made)
{
    enum state state = CURRENT;
    STATEMENTS_FOREACH (view, pd_views_sql) {
        if (*made)
            TRY(pd_sql_run(sql, "DROP VIEW IF EXISTS temp.%s", view.name));
        if (state != OUTDATED)
            TRY(state_of(sql, &view, &state));
    }
    *made = state == OUTDATED;
    STATEMENTS_FOREACH (view, pd_views_sql)
        if (*made)
            TRY(overlay(sql, &view));
    return NULL;
}
