/* Everything that reads a database, on one whose rows were changed at will.
 *
 * The input's first byte chooses the format, the recording and what to do. Each further eight bytes
 * change one cell: its table, column, row (two bytes), kind of change, and a value (three bytes).
 * Damage to SQLite's own pages is for SQLite to find. */
#include "history.h"
#include "scratch.h"

#include "store/schema/tables.h"

#include <perfdata.h>

enum { RECORDINGS = 5, MOST_CHANGES = 16 };

static struct scratch_file file;
static const char *const path = file.path;
static struct pd_cursor formats[2];

static perfdata_error *relabel(const char *recording)
{
    struct perfdata_edit_options options = {
        .size = sizeof options, .recording = recording, .label = "new"};
    return perfdata_edit(path, &options, NULL);
}

static void make_formats(void)
{
    file = scratch_file("db", formats[0] = first_release_history());
    must(relabel("1"));
    struct stat status;
    AUTO_CLOSE int fd = pd_open_regular(path, &status);
    REQUIRE(fd >= 0);
    uint8_t *bytes = malloc(status.st_size);
    REQUIRE(bytes && pd_read_at(fd, bytes, status.st_size, 0) == status.st_size);
    formats[1] = pd_cursor(bytes, status.st_size, false);
}

/* The first value of a query's nth row, counting round, for sqlite3_free(). It frees `query`. */
static char *choose(sqlite3 *sql, char *query, unsigned n)
{
    AUTO_FINALIZE sqlite3_stmt *row = NULL;
    must(pd_sql_prepare(
        sql, &row,
        "WITH c AS (%z) SELECT * FROM c LIMIT 1 OFFSET %u %% (SELECT max(count(*), 1) FROM c)",
        query, n));
    return sqlite3_step(row) == SQLITE_ROW ? sqlite3_mprintf("%s", pd_sql_text(row, 0)) : NULL;
}

/* The SQL of a cell's new value, for sqlite3_free(). */
static char *new_value(const char *column, unsigned kind, const uint8_t *value)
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
static void change_cell(sqlite3 *sql, const uint8_t *change)
{
    char *table = choose(
        sql, sqlite3_mprintf("SELECT name FROM sqlite_schema WHERE type = 'table'"), change[0]);
    char *column =
        choose(sql, sqlite3_mprintf("SELECT name FROM pragma_table_info(%Q)", table), change[1]);
    char *key = choose(sql,
                       sqlite3_mprintf("SELECT coalesce(group_concat(name), 'rowid') "
                                       "FROM pragma_table_info(%Q) WHERE pk",
                                       table),
                       0);
    char *action = change[4] == 0xff ? sqlite3_mprintf("DELETE FROM %s", table)
                                     : sqlite3_mprintf("UPDATE %s SET %s = %z", table, column,
                                                       new_value(column, change[4], &change[5]));
    perfdata_error_free(pd_sql_run(
        sql, "%z WHERE (%s) = (SELECT %s FROM %s LIMIT 1 OFFSET %d %% (SELECT count(*) FROM %s))",
        action, key, key, table, (int)pd_load(&change[2], 2, false), table));
    sqlite3_free(table);
    sqlite3_free(column);
    sqlite3_free(key);
}

static void change_cells(struct pd_cursor *in)
{
    sqlite3 *sql = NULL;
    REQUIRE(!sqlite3_open(path, &sql));
    must(pd_sql_run(sql, "PRAGMA synchronous = OFF; BEGIN"));
    for (int i = 0; i < MOST_CHANGES && pd_left(in) >= 8; i++)
        change_cell(sql, pd_take(in, 8));
    must(pd_sql_run(sql, "COMMIT"));
    sqlite3_close(sql);
}

static void drain(perfdata_error *error, perfdata_rows *const *rows)
{
    if (!accepted(error))
        return;
    for (int found; accepted(perfdata_rows_next(*rows, &found)) && found;)
        for (size_t i = 0; i < perfdata_rows_columns(*rows); i++)
            touch(perfdata_rows_text(*rows, i));
    perfdata_rows_free(*rows);
}

static void ask(perfdata_db *db, const struct perfdata_filter *filter, FILE *out)
{
    perfdata_selection *selection = NULL;
    perfdata_rows *rows = NULL;
    if (!accepted(perfdata_select(db, filter, &selection)))
        return;
    for (int kind = 0; kind <= PERFDATA_REPORT_CALLS; kind++) {
        struct perfdata_report_options options = {.size = sizeof options,
                                                  .kind = kind,
                                                  .function = kind == PERFDATA_REPORT_CALLS ? "main"
                                                                                            : NULL};
        drain(perfdata_report(selection, &options, &rows), &rows);
    }
    for (int format = 0; format <= PERFDATA_EXPORT_FLAME_SVG; format++)
        accepted(perfdata_export(selection, format, out));
    perfdata_selection_free(selection);
}

static void read_database(const char *recording)
{
    perfdata_db *db = NULL;
    perfdata_rows *rows = NULL;
    perfdata_diff *diff = NULL;
    if (!accepted(perfdata_db_open(path, &db)))
        return;
    FILE *out = fopen("/dev/null", "we");
    REQUIRE(out);
    struct perfdata_filter filter = {.size = sizeof filter, .recording = recording};
    ask(db, &filter, out);
    ask(db, &(struct perfdata_filter){.size = sizeof filter, .sum = 1, .from_ns = 1}, out);
    drain(perfdata_list(db, NULL, NULL, &rows), &rows);
    drain(perfdata_db_query(db, "SELECT DISTINCT stack_text(stack_id) FROM samples", NULL, &rows),
          &rows);
    struct perfdata_diff_options sides = {
        .size = sizeof sides, .base_label = "1", .head_label = recording};
    if (accepted(perfdata_diff_run(&db, 1, &db, 1, &sides, &diff)))
        accepted(perfdata_diff_write(diff, PERFDATA_DIFF_JSON, out));
    perfdata_diff_free(diff);
    fclose(out);
    perfdata_db_close(db);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*path)
        make_formats();
    struct pd_cursor in = pd_cursor(data, size, false);
    unsigned choice = pd_u8(&in);
    char recording[] = {(char)('1' + choice / 8 % RECORDINGS), '\0'};
    scratch_file("db", formats[choice % 2]);
    change_cells(&in);

    const char *input = path;
    struct perfdata_import_options search = {
        .size = sizeof search, .jobs = 1, .symfs = scratch_folder()};
    struct perfdata_symbolize_options naming = {
        .size = sizeof naming, .recording = recording, .search = &search};
    switch (choice / 2 % 4) {
    case 1:
        accepted(perfdata_import(&input, 1, NULL, &search, NULL));
        return 0;
    case 2:
        accepted(relabel(recording));
        break;
    case 3:
        accepted(perfdata_symbolize(path, &naming, NULL));
        break;
    default:
        break;
    }
    read_database(recording);
    return 0;
}
