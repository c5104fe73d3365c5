#include "store/schema/schema.h"

#include "base/embed.h"

enum { APPLICATION_ID = 0x70657266 }; /* "perf" */

EMBED_TEXT(pd_schema_sql, "store/schema/schema.sql");

static const char *const tables_of_format_1[] = {
    "_recordings", "_ranges",  "_headers",   "_health",   "_events",
    "_objects",    "_paths",   "_functions", "_frames",   "_placements",
    "_locations",  "_stacks",  "_totals",    "_threads",  "_thread_names",
    "_namespaces", "_cgroups", "_tasks",     "_mappings", "_samples",
    "_intervals",  "_fields",  "_accesses",  "_branches", "_gaps"};

/* Format 3 is format 2 with these. */
static const char *const tables_since_format_3[] = {"_symbols",      "_spans",     "_commands",
                                                    "_resident",     "_usage",     "_operands",
                                                    "_exact_events", "_inference", "_overlaps"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

bool pd_is_table_of_format_1(const char *name)
{
    return is_among(name, tables_of_format_1, COUNT_OF(tables_of_format_1));
}

perfdata_error *pd_setting(sqlite3 *sql, const char *name, int64_t *value)
{
    return pd_sql_integer(sql, value, "SELECT value FROM main._settings WHERE name = %Q", name);
}

perfdata_error *pd_set_setting(sqlite3 *sql, const char *name, int64_t value)
{
    return pd_sql_run(sql, "REPLACE INTO main._settings VALUES (%Q, %lld)", name, (long long)value);
}

/* Whether the database has exactly this table, index or view. */
static perfdata_error *schema_has(sqlite3 *sql, const struct pd_statement *statement, bool *found)
{
    int64_t count = 0;
    TRY(pd_sql_integer(sql, &count,
                       "SELECT 1 FROM main.sqlite_schema WHERE name = %Q AND sql = %.*Q",
                       statement->name, statement->length, statement->text));
    *found = count;
    return NULL;
}

static perfdata_error *create(sqlite3 *sql, const struct pd_statement *statement)
{
    int64_t is_taken = 0;
    TRY(pd_sql_integer(sql, &is_taken,
                       "SELECT 1 FROM main.sqlite_schema WHERE name = %Q COLLATE NOCASE",
                       statement->name));
    if (!is_taken)
        return pd_sql_run(sql, "%.*s", statement->length, statement->text);
    bool is_ours = false;
    TRY(schema_has(sql, statement, &is_ours));
    if (is_ours || strcmp(statement->type, "TABLE") != 0)
        return NULL;
    return pd_error(
        PERFDATA_ERROR_FORMAT,
        "the database has a %s that is not perfdata's, so nothing was changed; if it is "
        "yours, rename it, as names that start with _ are reserved",
        statement->name);
}

perfdata_error *pd_schema_complete(sqlite3 *sql)
{
    STATEMENTS_FOREACH (statement, pd_schema_sql)
        TRY(create(sql, &statement));
    TRY(pd_set_setting(sql, "format", PD_FORMAT));
    return pd_sql_run(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                      PD_FORMAT);
}

/* A view or a virtual table in the place of a table could run anything. */
static perfdata_error *has_plain_table(sqlite3 *sql, const char *name, int64_t *found)
{
    return pd_sql_integer(
        sql, found,
        "SELECT 1 FROM main.sqlite_schema WHERE name = %Q AND sql LIKE 'CREATE TABLE %%'", name);
}

NEVER_NULL static perfdata_error *altered(const char *path, const char *table)
{
    return pd_error(PERFDATA_ERROR_FORMAT,
                    "%s is damaged: %s is missing or was altered; import its recordings again",
                    path, table);
}

static perfdata_error *check_tables(sqlite3 *sql, const char *path, int format)
{
    for (size_t i = 0; format == 1 && i < COUNT_OF(tables_of_format_1); i++) {
        int64_t found = 0;
        TRY(has_plain_table(sql, tables_of_format_1[i], &found));
        if (!found)
            return altered(path, tables_of_format_1[i]);
    }
    STATEMENTS_FOREACH (statement, pd_schema_sql) {
        bool found = format == 1 || strcmp(statement.type, "TABLE") != 0 ||
                     (format == 2 && is_among(statement.name, tables_since_format_3,
                                              COUNT_OF(tables_since_format_3)));
        if (!found)
            TRY(schema_has(sql, &statement, &found));
        if (!found)
            return altered(path, statement.name);
    }
    return NULL;
}

/* 0 if it is not the dump of one of ours. */
static perfdata_error *format_of_dump(sqlite3 *sql, int64_t *format)
{
    int64_t has_packs = 0, has_settings = 0;
    TRY(has_plain_table(sql, "_ranges", format));
    TRY(has_plain_table(sql, "_packs", &has_packs));
    TRY(has_plain_table(sql, "_settings", &has_settings));
    return *format && has_packs && has_settings ? pd_setting(sql, "format", format) : NULL;
}

perfdata_error *pd_schema_check(sqlite3 *sql, const char *path, int *format)
{
    int64_t application, version;
    TRY(pd_sql_integer(sql, &application, "PRAGMA main.application_id"));
    TRY(pd_sql_integer(sql, &version, "PRAGMA main.user_version"));
    bool may_be_dump = !application && !version;
    if (may_be_dump)
        TRY(format_of_dump(sql, &version));
    if (version < 1 || (application != APPLICATION_ID && !may_be_dump))
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s is an SQLite database, but not one of perfdata's; make one with "
                        "`perfdata import`",
                        path);
    if (version > PD_FORMAT)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s has format version %lld, newer than version %d that perfdata %s reads; "
                        "upgrade perfdata",
                        path, (long long)version, PD_FORMAT, PACKAGE_VERSION);
    *format = (int)version;
    return check_tables(sql, path, *format);
}

enum { REVISION = 5 };

#define MARK "/* perfdata */"

EMBED_TEXT(pd_views_sql, "store/schema/views.sql");

enum state { CURRENT, OUTDATED /* or missing */, GIVEN_WAY };

static perfdata_error *state_of(sqlite3 *sql, const struct pd_statement *view, enum state *state)
{
    bool is_current = false;
    int64_t is_the_users = 0;
    TRY(schema_has(sql, view, &is_current));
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
