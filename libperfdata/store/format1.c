#include "store/format1.h"

#include "base/embed.h"
#include "model/event_names.h"
#include "names/short.h"
#include "store/schema.h"

#include <sys/stat.h>

EMBED_TEXT(pd_format1_sql, "store/format1.sql");

/* An SQL function that makes one name from another. */
static const struct renaming {
    const char *name;
    const char *(*rename)(struct pd_arena *arena, const char *name);
} renamings[] = {{"_plain_event", pd_event_plain_name}, {"_short_name", pd_short_name}};

static void apply_renaming(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const struct renaming *renaming = sqlite3_user_data(context);
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    const char *result = name ? renaming->rename(&arena, name) : NULL;
    if (!result && sqlite3_value_type(arguments[0]) != SQLITE_NULL)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, result, -1, SQLITE_TRANSIENT); // NOLINT(*-int-to-ptr)
}

perfdata_error *pd_format1_dress(sqlite3 *sql, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(renamings); i++) {
        /* SQLite refuses to define one again while a statement runs, and there is no need then. */
        int status =
            sqlite3_create_function(sql, renamings[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                    (void *)&renamings[i], apply_renaming, NULL, NULL);
        if (status && status != SQLITE_BUSY)
            return pd_sql_error(sql);
    }
    TRY(pd_format1_undress(sql)); /* what an earlier failure left */
    struct stat file = {0};
    stat(path, &file);
    TRY(pd_sql_run(sql,
                   "CREATE TEMP VIEW _file AS SELECT nullif(%lld, 0) * 1000000000 AS written_ns",
                   (long long)file.st_mtime));
    STATEMENTS_FOREACH(view, pd_format1_sql)
    TRY(pd_make_temporary(sql, &view));
    return NULL;
}

perfdata_error *pd_format1_undress(sqlite3 *sql)
{
    STATEMENTS_FOREACH(view, pd_format1_sql)
    TRY(pd_sql_run(sql, "DROP VIEW IF EXISTS temp.%s", view.name));
    return pd_sql_run(sql, "DROP VIEW IF EXISTS temp._file");
}
