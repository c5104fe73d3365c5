/* Changing the rows of a database at will. Eight bytes change one cell: its table, column, row (two
 * bytes), kind of change, and a value (three bytes). */
#pragma once

#include "history.h"
#include "scratch.h"

#include "base/arena.h"
#include "store/schema/sql.h"

enum { CHANGE_SIZE = 8, MOST_CHANGES = 16, PAGE_SIZE = 1024 };
enum { CHANGE_BYTE = 0xfe, DELETE_ROW }; /* the kinds of change that are not of a cell */

struct table {
    const char *name, *key;
    VEC(const char *) columns;
};

/* A database to start from. It lasts as long as the program. */
struct original {
    struct pd_cursor bytes;
    VEC(struct table) tables;
    struct pd_arena texts;
};

static inline const char *kept_text(struct original *original, sqlite3_stmt *row, int column)
{
    const char *text = pd_sql_text(row, column);
    REQUIRE(text = pd_arena_copy(&original->texts, text, strlen(text)));
    return text;
}

static inline perfdata_error *add_column(void *context, sqlite3_stmt *row)
{
    struct original *original = context;
    if (!sqlite3_column_int(row, 0))
        TRY(VEC_PUSH(&original->tables, (struct table){.name = kept_text(original, row, 1),
                                                       .key = kept_text(original, row, 2)}));
    return VEC_PUSH(&original->tables.items[original->tables.count - 1].columns,
                    kept_text(original, row, 3));
}

/* With small pages the file is quick to write again, and its trees have several levels. */
static inline void read_original(struct original *original, unsigned format)
{
    AUTO(pd_sql_close) sqlite3 *sql = NULL;
    sqlite3_int64 size = 0;
    REQUIRE(!sqlite3_open(scratch_file("original", history_of_format(format)).path, &sql));
    must(pd_sql_run(sql, "PRAGMA page_size = %d; VACUUM", PAGE_SIZE));
    must(pd_sql_each(sql, add_column, original,
                     "SELECT c.cid, t.name, (SELECT coalesce(group_concat(name), 'rowid') FROM "
                     "pragma_table_info(t.name) WHERE pk), c.name FROM sqlite_schema t, "
                     "pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid"));
    const uint8_t *bytes = sqlite3_serialize(sql, "main", &size, 0);
    REQUIRE(bytes);
    original->bytes = pd_cursor(bytes, size, false);
}

/* The SQL of a cell's new value, for sqlite3_free(). */
static inline char *new_value(const char *column, unsigned kind, const uint8_t *value)
{
    switch (kind % 8) {
    case 0:
        return sqlite3_mprintf("NULL");
    case 1:
        return sqlite3_mprintf("%d", (int16_t)pd_load(value, 2, false));
    case 2:
        return sqlite3_mprintf("%s + %d", column, (int8_t)value[0]);
    case 3:
        return sqlite3_mprintf("(%d << %d) + %d", (int8_t)value[0], value[1] % 64,
                               value[2] % 3 - 1);
    case 4:
        return sqlite3_mprintf("CAST(x'%02x%02x%02x' AS TEXT)", value[0], value[1], value[2]);
    case 5:
        return sqlite3_mprintf("%d.5e%d", (int8_t)value[0], value[1]);
    case 6:
        return sqlite3_mprintf("substr(%s, 1, %d)", column, value[0]);
    default: {
        int place = (int)pd_load(value, 2, false);
        return sqlite3_mprintf("CAST(substr(%s, 1, %d) || x'%02x' || substr(%s, %d) AS BLOB)",
                               column, place, value[2], column, place + 2);
    }
    }
}

/* A change that breaks a constraint is not made. */
static inline void change_cell(sqlite3 *sql, const struct original *original, const uint8_t *change)
{
    if (change[4] == CHANGE_BYTE)
        return;
    const struct table *table = &original->tables.items[change[0] % original->tables.count];
    const char *column = table->columns.items[change[1] % table->columns.count];
    char *action = change[4] == DELETE_ROW
                       ? sqlite3_mprintf("DELETE FROM %s", table->name)
                       : sqlite3_mprintf("UPDATE %s SET %s = %z", table->name, column,
                                         new_value(column, change[4], &change[5]));
    perfdata_error_free(pd_sql_run(
        sql, "%z WHERE (%s) = (SELECT %s FROM %s LIMIT 1 OFFSET %d %% (SELECT count(*) FROM %s))",
        action, table->key, table->key, table->name, (int)pd_load(&change[2], 2, false),
        table->name));
}

static inline sqlite3 *open_to_change(const char *path)
{
    sqlite3 *sql = NULL;
    REQUIRE(!sqlite3_open(path, &sql));
    must(pd_sql_run(sql, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"));
    return sql;
}

static inline void change_cells(sqlite3 *sql, const struct original *original, struct pd_cursor in)
{
    must(pd_sql_run(sql, "BEGIN"));
    for (int i = 0; i < MOST_CHANGES && pd_left(&in) >= CHANGE_SIZE; i++)
        change_cell(sql, original, pd_take(&in, CHANGE_SIZE));
    must(pd_sql_run(sql, "COMMIT"));
}
