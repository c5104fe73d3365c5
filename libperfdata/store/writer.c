#include "store/writer.h"

#include "base/pool.h"
#include "base/text.h"

enum { ROWS_IN_STATEMENT = 64, CELLS_IN_BATCH = 1 << 13, BYTES_IN_BATCH = 1 << 18 };
enum { BATCHES_AHEAD = 128 };

struct batch {
    struct pd_job job;
    struct pd_writer *writer;
    enum pd_table table;
    size_t width, rows, capacity, blob_bytes;
    struct pd_arena copies; /* of text and blobs */
    struct pd_value cells[];
};

struct pd_writer {
    struct pd_pool *pool;
    struct pd_lane lane;
    struct batch *filling[PD_TABLE_COUNT];
    /* The lane's. */
    sqlite3 *sql;
    sqlite3_stmt *single[PD_TABLE_COUNT], *multiple[PD_TABLE_COUNT];
};

perfdata_error *pd_writer_create(sqlite3 *sql, bool threaded, struct pd_writer **result)
{
    struct pd_writer *writer = *result = calloc(1, sizeof *writer);
    TRY_ALLOC(writer);
    writer->sql = sql;
    return pd_pool_create(threaded, BATCHES_AHEAD, &writer->pool);
}

static void free_batch(struct batch *batch)
{
    if (batch)
        pd_arena_free(&batch->copies);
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

/* OR FAIL spares SQLite a journal for undoing half a statement; a failure undoes everything. */
static perfdata_error *prepare(const struct batch *batch, size_t rows, sqlite3_stmt **statement)
{
    const struct pd_table_shape *shape = &pd_tables[batch->table];
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT OR %s INTO main.%s (%s",
                        shape->is_replaced ? "REPLACE" : "FAIL", shape->name,
                        shape->has_recording_id ? "recording_id, " : "");
    for (size_t i = shape->is_appended; i < shape->column_count; i++)
        sqlite3_str_appendf(text, "%s%s", shape->columns[i].name,
                            i + 1 < shape->column_count ? ", " : ") VALUES ");
    for (size_t cell = 0; cell < rows * batch->width; cell++)
        sqlite3_str_appendall(text, !cell ? "(?" : (cell % batch->width ? ",?" : "),(?"));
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
    const struct pd_value *cells = &batch->cells[first * batch->width];
    for (size_t i = 0; i < rows * batch->width; i++)
        pd_sql_bind(statement, (int)i + 1, cells[i]);
    sqlite3_step(statement);
    return sqlite3_reset(statement) ? pd_sql_error(batch->writer->sql) : NULL;
}

static perfdata_error *write_batch(struct pd_job *job, bool skip)
{
    struct batch *batch = (struct batch *)job;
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
    return batch ? pd_pool_submit(writer->pool, &writer->lane, &batch->job) : NULL;
}

static perfdata_error *start_batch(struct pd_writer *writer, enum pd_table table)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    size_t width = shape->has_recording_id + shape->column_count - shape->is_appended;
    size_t capacity = roundup(CELLS_IN_BATCH / width, ROWS_IN_STATEMENT);
    struct batch *batch = malloc(sizeof *batch + capacity * width * sizeof *batch->cells);
    TRY_ALLOC(writer->filling[table] = batch);
    *batch = (struct batch){.job.run = write_batch,
                            .writer = writer,
                            .table = table,
                            .width = width,
                            .capacity = capacity};
    return NULL;
}

static perfdata_error *copy_contents(struct batch *batch, struct pd_value *cell)
{
    if (cell->type == PD_TEXT) {
        TRY_ALLOC(cell->text = pd_valid_text(&batch->copies, cell->text, strlen(cell->text)));
    } else {
        TRY_ALLOC(cell->bytes = pd_arena_copy(&batch->copies, cell->bytes, cell->size));
        batch->blob_bytes += cell->size;
    }
    return NULL;
}

perfdata_error *pd_writer_add(struct pd_writer *writer, enum pd_table table, struct pd_ids *ids,
                              const struct pd_value *row)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    if (!writer->filling[table])
        TRY(start_batch(writer, table));
    struct batch *batch = writer->filling[table];
    struct pd_value *cell = &batch->cells[batch->rows * batch->width];
    if (shape->has_recording_id)
        *cell++ = pd_integer(pd_recording_id(ids));
    for (size_t i = shape->is_appended; i < shape->column_count; i++, cell++) {
        enum pd_table target = shape->columns[i].refers_to;
        *cell = row[i];
        if (target && target <= PD_LAST_NUMBERED && cell->type == PD_INTEGER)
            cell->integer += ids->in[target].base;
        else if (cell->type >= PD_TEXT)
            TRY(copy_contents(batch, cell));
    }
    if (table <= PD_LAST_NUMBERED)
        ids->in[table].count = MAX(ids->in[table].count, row[0].integer);
    bool is_full = ++batch->rows == batch->capacity || batch->blob_bytes >= BYTES_IN_BATCH;
    return is_full ? submit(writer, table) : NULL;
}

perfdata_error *pd_writer_flush(struct pd_writer *writer)
{
    for (int table = 0; table < PD_TABLE_COUNT; table++)
        TRY(submit(writer, table));
    return pd_pool_wait(writer->pool);
}
