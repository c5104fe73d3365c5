/* The results of a statement, behind the public cursor.
 *
 * Computed rows are bound in turn to `SELECT ?, ?...`, so that both kinds convert values alike. */
#include "store/read/rows.h"

#include <perfdata/report.h>

struct value {
    enum perfdata_type type;
    const char *text; /* of text and blobs */
};

struct perfdata_rows {
    perfdata_db *db;
    struct pd_stop stop;
    sqlite3_stmt *statement;
    struct pd_arena names, texts;  /* these last as long as the rows, and as one row */
    VEC(struct pd_value) computed; /* row after row */
    VEC(const char *) warnings;
    size_t next_computed;
    bool is_computed, done;
    size_t columns;
    struct {
        const char *name;
        struct value value;
    } column[];
};

perfdata_error *pd_rows_wrap(perfdata_db *db, sqlite3_stmt *statement, perfdata_rows **result)
{
    size_t columns = sqlite3_column_count(statement);
    perfdata_rows *rows = calloc(1, sizeof *rows + columns * sizeof *rows->column);
    if (!rows) {
        sqlite3_finalize(statement);
        return pd_no_memory();
    }
    rows->db = db;
    rows->statement = statement;
    rows->columns = columns;
    for (size_t i = 0; i < columns; i++) {
        const char *name = sqlite3_column_name(statement, (int)i);
        if (!name || !(rows->column[i].name = pd_valid_text(&rows->names, name, strlen(name)))) {
            perfdata_rows_free(rows);
            return pd_no_memory();
        }
    }
    *result = rows;
    return NULL;
}

perfdata_error *perfdata_db_query(perfdata_db *db, const char *sql, const char **rest,
                                  perfdata_rows **rows)
{
    PD_TAKE_TURN(db);
    AUTO_FINALIZE sqlite3_stmt *statement = NULL, *second = NULL;
    const char *tail;
    if (sqlite3_prepare_v2(db->sql, sql, -1, &statement, &tail))
        return pd_sql_error(db->sql);
    if (rest)
        *rest = tail;
    else if (sqlite3_prepare_v2(db->sql, tail, -1, &second, NULL) || second)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "expected one SQL statement, but more follows: %s",
                        tail);
    if (statement)
        return pd_rows_wrap(db, TAKE(statement), rows);
    *rows = NULL;
    return NULL;
}

bool pd_rows_only_read(const perfdata_rows *rows)
{
    return rows->columns && sqlite3_stmt_readonly(rows->statement);
}

perfdata_error *pd_rows_new(perfdata_db *db, const char *const *names, size_t count,
                            perfdata_rows **rows)
{
    PD_LOCK(db);
    sqlite3_str *select = sqlite3_str_new(db->sql);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(select, "%s ? AS \"%w\"", i ? "," : "SELECT", names[i]);
    char *text = sqlite3_str_finish(select);
    TRY_ALLOC(text);
    sqlite3_stmt *statement = NULL;
    perfdata_error *error = pd_sql_prepare(db->sql, &statement, "%s", text);
    sqlite3_free(text);
    TRY(error);
    TRY(pd_rows_wrap(db, statement, rows));
    (*rows)->is_computed = true;
    return NULL;
}

perfdata_error *pd_rows_add(perfdata_rows *rows, const struct pd_value *values)
{
    for (size_t i = 0; i < rows->columns; i++) {
        struct pd_value value = values[i];
        if (value.type == PD_TEXT)
            TRY_ALLOC(value.text = pd_arena_copy(&rows->names, value.text, strlen(value.text)));
        TRY(VEC_PUSH(&rows->computed, value));
    }
    return NULL;
}

perfdata_error *pd_rows_warn(perfdata_rows *rows, const char *warning)
{
    TRY_ALLOC(warning = pd_valid_text(&rows->names, warning, strlen(warning)));
    return VEC_PUSH(&rows->warnings, warning);
}

const char *perfdata_rows_warning(const perfdata_rows *rows, size_t index)
{
    return index < rows->warnings.count ? rows->warnings.items[index] : NULL;
}

static int step_computed(perfdata_rows *rows)
{
    sqlite3_reset(rows->statement);
    if (rows->next_computed == rows->computed.count)
        return SQLITE_DONE;
    for (int column = 1; column <= (int)rows->columns; column++)
        pd_sql_bind(rows->statement, column, rows->computed.items[rows->next_computed++]);
    return sqlite3_step(rows->statement);
}

static perfdata_error *fetch(perfdata_rows *rows, int column, struct value *value)
{
    int type = sqlite3_column_type(rows->statement, column);
    *value = (struct value){type == SQLITE_NULL      ? PERFDATA_NULL
                            : type == SQLITE_INTEGER ? PERFDATA_INTEGER
                            : type == SQLITE_FLOAT   ? PERFDATA_REAL
                                                     : PERFDATA_TEXT,
                            NULL};
    if (type == SQLITE_TEXT) {
        const char *text = pd_sql_text(rows->statement, column);
        TRY_ALLOC(text && (value->text = pd_valid_text(&rows->texts, text, strlen(text))));
    } else if (type == SQLITE_BLOB) {
        const uint8_t *bytes = sqlite3_column_blob(rows->statement, column);
        size_t size = sqlite3_column_bytes(rows->statement, column);
        char *hex = pd_arena_alloc(&rows->texts, 2 * size + 1);
        TRY_ALLOC(hex);
        value->text = pd_hex(hex, bytes, size);
    }
    return NULL;
}

void perfdata_rows_set_stop(perfdata_rows *rows, perfdata_stop_fn *stop, void *context)
{
    rows->stop = (struct pd_stop){.wanted = stop, .context = context};
}

perfdata_error *perfdata_rows_next(perfdata_rows *rows, int *found)
{
    PD_LOCK(rows->db);
    PD_WATCH(rows->db, rows->stop);
    int status = rows->done          ? SQLITE_DONE
                 : rows->is_computed ? step_computed(rows)
                                     : sqlite3_step(rows->statement);
    rows->done = status != SQLITE_ROW;
    pd_arena_free(&rows->texts);
    for (size_t i = 0; i < rows->columns; i++)
        rows->column[i].value = (struct value){0};
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return pd_after_waiting(&rows->db->wait, pd_sql_error(sqlite3_db_handle(rows->statement)));
    for (size_t i = 0; !rows->done && i < rows->columns; i++)
        TRY(fetch(rows, (int)i, &rows->column[i].value));
    *found = !rows->done;
    return NULL;
}

size_t perfdata_rows_columns(const perfdata_rows *rows)
{
    return rows->columns;
}

const char *perfdata_rows_name(const perfdata_rows *rows, size_t column)
{
    return column < rows->columns ? rows->column[column].name : NULL;
}

enum perfdata_type perfdata_rows_type(const perfdata_rows *rows, size_t column)
{
    return column < rows->columns ? rows->column[column].value.type : PERFDATA_NULL;
}

int64_t perfdata_rows_integer(const perfdata_rows *rows, size_t column)
{
    PD_LOCK(rows->db);
    return sqlite3_column_int64(rows->statement, (int)column);
}

double perfdata_rows_real(const perfdata_rows *rows, size_t column)
{
    PD_LOCK(rows->db);
    return sqlite3_column_double(rows->statement, (int)column);
}

const char *perfdata_rows_text(const perfdata_rows *rows, size_t column)
{
    if (perfdata_rows_type(rows, column) == PERFDATA_TEXT)
        return rows->column[column].value.text;
    PD_LOCK(rows->db);
    return pd_sql_text(rows->statement, (int)column);
}

void perfdata_rows_free(perfdata_rows *rows)
{
    if (!rows)
        return;
    PD_LOCK(rows->db);
    sqlite3_finalize(rows->statement);
    pd_arena_free(&rows->names);
    pd_arena_free(&rows->texts);
    VEC_FREE(&rows->computed);
    VEC_FREE(&rows->warnings);
    free(rows);
}
