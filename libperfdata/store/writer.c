#include "store/writer.h"

#include "base/pool.h"
#include "base/text.h"

#include <assert.h>

enum { ROWS_IN_STATEMENT = 64, CELLS_IN_BATCH = 1 << 13, BATCHES_AHEAD = 128 };

static const struct {
    const char *name, *columns;
} tables[PD_TABLE_COUNT] = {
    [PD_RECORDINGS] = {"_recordings"},
    [PD_EVENTS] = {"_events"},
    [PD_OBJECTS] = {"_objects"},
    [PD_PATHS] = {"_paths"},
    [PD_FUNCTIONS] = {"_functions"},
    [PD_FRAMES] = {"_frames"},
    [PD_STACKS] = {"_stacks", "(parent_id, frame_id)"},
    [PD_THREADS] = {"_threads"},
    [PD_TASKS] = {"_tasks"},
    [PD_SAMPLES] = {"_samples",
                    "(event_id, time_ns, task_id, cpu, period, ip, frame_id, stack_id, stack_end)"},
    [PD_INTERVALS] = {"_intervals"},
    [PD_RANGES] = {"_ranges"},
    [PD_HEADERS] = {"_headers"},
    [PD_HEALTH] = {"_health"},
    [PD_PLACEMENTS] = {"_placements"},
    [PD_LOCATIONS] = {"_locations"},
    [PD_TOTALS] = {"_totals"},
    [PD_THREAD_NAMES] = {"_thread_names"},
    [PD_NAMESPACES] = {"_namespaces"},
    [PD_CGROUPS] = {"_cgroups"},
    [PD_MAPPINGS] = {"_mappings"},
    [PD_FIELDS] = {"_fields"},
    [PD_ACCESSES] = {"_accesses"},
    [PD_BRANCHES] = {"_branches"},
    [PD_GAPS] = {"_gaps"},
};

struct batch {
    struct pd_task task;
    struct pd_writer *writer;
    enum pd_table table;
    size_t columns, rows, capacity;
    struct pd_arena texts;
    struct pd_cell cells[];
};

struct pd_writer {
    struct pd_pool *pool;
    struct pd_lane lane;
    struct batch *filling[PD_TABLE_COUNT];
    int64_t base[PD_LAST_NUMBERED + 1], rows[PD_TABLE_COUNT];
    /* The lane's. */
    sqlite3 *sql;
    sqlite3_stmt *single[PD_TABLE_COUNT], *multiple[PD_TABLE_COUNT];
};

perfdata_error *pd_writer_create(sqlite3 *sql, bool threaded, struct pd_writer **result)
{
    struct pd_writer *writer = *result = calloc(1, sizeof *writer);
    TRY_ALLOC(writer);
    writer->sql = sql;
    for (int table = 0; table <= PD_LAST_NUMBERED; table++) {
        int64_t *base = &writer->base[table];
        TRY(pd_sql_integer(sql, base, "SELECT max(id) FROM %s", tables[table].name));
        /* The views pack a frame's id into 32 bits. */
        if (*base < 0 || *base > (table == PD_FRAMES ? INT32_MAX : INT64_MAX / 2))
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "the database has no ids left in %s; import into a new one",
                            tables[table].name);
    }
    return pd_pool_create(threaded, BATCHES_AHEAD, &writer->pool);
}

static void free_batch(struct batch *batch)
{
    if (batch)
        pd_arena_free(&batch->texts);
    free(batch);
}

void pd_writer_free(struct pd_writer *writer)
{
    if (!writer)
        return;
    pd_pool_free(writer->pool);
    for (int table = 0; table < PD_TABLE_COUNT; table++) {
        free_batch(writer->filling[table]);
        sqlite3_finalize(writer->single[table]);
        sqlite3_finalize(writer->multiple[table]);
    }
    free(writer);
}

struct pd_cell pd_writer_id(const struct pd_writer *writer, enum pd_table table, uint64_t number)
{
    return INT_IF(number, writer->base[table] + number);
}

/* OR FAIL spares SQLite a journal for undoing half a statement; a failure undoes everything. */
static perfdata_error *prepare(const struct batch *batch, size_t rows, sqlite3_stmt **statement)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT OR FAIL INTO %s %s VALUES ", tables[batch->table].name,
                        tables[batch->table].columns);
    for (size_t cell = 0; cell < rows * batch->columns; cell++)
        sqlite3_str_appendall(text, !cell ? "(?" : (cell % batch->columns ? ",?" : "),(?"));
    char *sql = sqlite3_str_finish(text);
    TRY_ALLOC(sql);
    return pd_sql_prepare(batch->writer->sql, statement, "%z)", sql);
}

static perfdata_error *insert(const struct batch *batch, size_t first, size_t rows,
                              sqlite3_stmt **prepared)
{
    if (!*prepared)
        TRY(prepare(batch, rows, prepared));
    sqlite3_stmt *statement = *prepared;
    const struct pd_cell *cell = &batch->cells[first * batch->columns];
    for (int place = 1; place <= (int)(rows * batch->columns); place++, cell++) {
        if (cell->type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, place, cell->integer);
        else if (cell->type == SQLITE_FLOAT)
            sqlite3_bind_double(statement, place, cell->real);
        else if (cell->type == SQLITE_TEXT)
            sqlite3_bind_text(statement, place, cell->text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(statement, place);
    }
    sqlite3_step(statement);
    return sqlite3_reset(statement) ? pd_sql_error(batch->writer->sql) : NULL;
}

static perfdata_error *write_batch(struct pd_task *task, bool skip)
{
    struct batch *batch = (struct batch *)task;
    struct pd_writer *writer = batch->writer;
    perfdata_error *error = NULL;
    for (size_t row = 0, step; !skip && !error && row < batch->rows; row += step) {
        step = batch->rows - row >= ROWS_IN_STATEMENT ? ROWS_IN_STATEMENT : 1;
        error =
            insert(batch, row, step, &(step > 1 ? writer->multiple : writer->single)[batch->table]);
    }
    free_batch(batch);
    return error;
}

static perfdata_error *submit(struct pd_writer *writer, enum pd_table table)
{
    struct batch *batch = TAKE(writer->filling[table]);
    return batch ? pd_pool_submit(writer->pool, &writer->lane, &batch->task) : NULL;
}

perfdata_error *pd_writer_add(struct pd_writer *writer, enum pd_table table,
                              const struct pd_cell *cells, size_t count)
{
    struct batch *batch = writer->filling[table];
    if (!batch) {
        size_t capacity = roundup(CELLS_IN_BATCH / count, ROWS_IN_STATEMENT);
        TRY_ALLOC(batch = malloc(sizeof *batch + capacity * count * sizeof *cells));
        *batch = (struct batch){{write_batch}, writer, table, count, 0, capacity};
        writer->filling[table] = batch;
    }
    assert(batch->columns == count);
    struct pd_cell *row = &batch->cells[batch->rows * count];
    for (size_t i = 0; i < count; i++) {
        row[i] = cells[i];
        if (row[i].type == SQLITE_TEXT && row[i].text)
            TRY_ALLOC(row[i].text = pd_valid_text(&batch->texts, row[i].text, strlen(row[i].text)));
    }
    writer->rows[table] = table == PD_INTERVALS
                              ? MAX(writer->rows[table], cells->integer - writer->base[table])
                              : writer->rows[table] + 1;
    return ++batch->rows == batch->capacity ? submit(writer, table) : NULL;
}

perfdata_error *pd_writer_finish(struct pd_writer *writer)
{
    for (int table = PD_EVENTS; table <= PD_LAST_NUMBERED; table++)
        TRY(PD_INSERT(writer, PD_RANGES, pd_writer_id(writer, PD_RECORDINGS, 1),
                      TEXT(tables[table].name), INT(writer->base[table] + 1),
                      INT(writer->base[table] + writer->rows[table])));
    for (int table = 0; table < PD_TABLE_COUNT; table++)
        TRY(submit(writer, table));
    return pd_pool_wait(writer->pool);
}
