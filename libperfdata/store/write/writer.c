#include "store/write/writer.h"

#include "base/pool.h"
#include "store/write/pages.h"

enum { ROWS_IN_STATEMENT = 64, CELLS_IN_BATCH = 1 << 12, BYTES_IN_BATCH = 1 << 18 };
enum { BATCHES_AHEAD = 48 };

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
    struct pd_serial_queue queue;
    struct batch *filling[PD_TABLE_COUNT];
    /* The queue's. */
    sqlite3 *sql;
    sqlite3_stmt *single[PD_TABLE_COUNT], *multiple[PD_TABLE_COUNT];
    struct pd_pages *pages;
    struct pd_btree *trees[PD_TABLE_COUNT]; /* of the tables that are written as pages */
    bool is_open[PD_TABLE_COUNT];           /* it is known whether they are */
};

static inline perfdata_error *open_table(struct pd_writer *writer, enum pd_table table)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    if (writer->is_open[table])
        return NULL;
    writer->is_open[table] = true;
    return writer->pages && shape->is_in_order
               ? pd_pages_open_table(writer->pages, shape->name, shape->index,
                                     &writer->trees[table])
               : NULL;
}

perfdata_error *pd_writer_create(sqlite3 *sql, struct pd_writer_options options,
                                 struct pd_writer **result)
{
    struct pd_writer *writer = *result = calloc(1, sizeof *writer);
    TRY_ALLOC(writer);
    writer->sql = sql;
    if (options.in_pages)
        TRY(pd_pages_create(sql, &writer->pages));
    return pd_pool_create(options.jobs > 1, BATCHES_AHEAD, &writer->pool);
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
    pd_pages_free(writer->pages);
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
    for (size_t i = 0; i < shape->column_count; i++)
        sqlite3_str_appendf(text, "%s%s", shape->columns[i].name,
                            i + 1 < shape->column_count ? ", " : ") VALUES ");
    for (size_t cell = 0; cell < rows * batch->width; cell++)
        sqlite3_str_appendall(text, !cell ? "(?" : (cell % batch->width ? ",?" : "),(?"));
    char *sql = sqlite3_str_finish(text);
    TRY_ALLOC(sql);
    return pd_sql_prepare(batch->writer->sql, statement, "%z) %s", sql, shape->on_conflict ?: "");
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

static perfdata_error *insert_all(const struct batch *batch)
{
    struct pd_writer *writer = batch->writer;
    size_t row = 0;
    for (; batch->rows - row >= ROWS_IN_STATEMENT; row += ROWS_IN_STATEMENT)
        TRY(insert(batch, row, ROWS_IN_STATEMENT, &writer->multiple[batch->table]));
    for (; row < batch->rows; row++)
        TRY(insert(batch, row, 1, &writer->single[batch->table]));
    return NULL;
}

static perfdata_error *add_to_tree(const struct batch *batch, struct pd_btree *tree)
{
    for (size_t row = 0; row < batch->rows; row++)
        TRY(pd_btree_add(tree, &batch->cells[row * batch->width], batch->width));
    return NULL;
}

static perfdata_error *write_rows(const struct batch *batch)
{
    TRY(open_table(batch->writer, batch->table));
    struct pd_btree *tree = batch->writer->trees[batch->table];
    return tree ? add_to_tree(batch, tree) : insert_all(batch);
}

static perfdata_error *write_batch(struct pd_job *job, bool skip)
{
    struct batch *batch = (struct batch *)job;
    perfdata_error *error = skip ? NULL : write_rows(batch);
    free_batch(batch);
    return error;
}

static perfdata_error *submit(struct pd_writer *writer, enum pd_table table)
{
    struct batch *batch = TAKE(writer->filling[table]);
    return batch ? pd_pool_submit(writer->pool, &writer->queue, &batch->job) : NULL;
}

static perfdata_error *start_batch(struct pd_writer *writer, enum pd_table table, size_t cells,
                                   struct batch **result)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    size_t width = shape->has_recording_id + shape->column_count;
    size_t capacity = roundup(cells / width + 1, ROWS_IN_STATEMENT);
    struct batch *batch = malloc(sizeof *batch + capacity * width * sizeof *batch->cells);
    TRY_ALLOC(*result = batch);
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

/* Gives a row ids for its numbers. Returns its width. */
static inline size_t to_ids(const struct pd_table_shape *shape, const struct pd_ids *ids,
                            const struct pd_value *row, struct pd_value *cells)
{
    struct pd_value *cell = cells;
    if (shape->has_recording_id)
        *cell++ = pd_integer(pd_recording_id(ids));
    for (size_t i = 0; i < shape->column_count; i++, cell++) {
        enum pd_table target = shape->columns[i].refers_to;
        *cell = row[i];
        if (target && target <= PD_LAST_NUMBERED && row[i].type == PD_INTEGER)
            cell->integer = row[i].integer + ids->in[target].base;
    }
    return cell - cells;
}

/* The batch has room. */
static perfdata_error *fill_row(struct batch *batch, const struct pd_ids *ids,
                                const struct pd_value *row)
{
    struct pd_value *cells = &batch->cells[batch->rows * batch->width];
    to_ids(&pd_tables[batch->table], ids, row, cells);
    for (size_t i = 0; i < batch->width; i++)
        if (cells[i].type >= PD_TEXT)
            TRY(copy_contents(batch, &cells[i]));
    batch->rows++;
    return NULL;
}

perfdata_error *pd_writer_add(struct pd_writer *writer, enum pd_table table, struct pd_ids *ids,
                              const struct pd_value *row)
{
    if (!writer->filling[table])
        TRY(start_batch(writer, table, CELLS_IN_BATCH, &writer->filling[table]));
    struct batch *batch = writer->filling[table];
    TRY(fill_row(batch, ids, row));
    if (table <= PD_LAST_NUMBERED)
        ids->in[table].count = MAX(ids->in[table].count, row[0].integer);
    bool is_full = batch->rows == batch->capacity || batch->blob_bytes >= BYTES_IN_BATCH;
    return is_full ? submit(writer, table) : NULL;
}

/* A maker, and what it works with. */
struct pd_row_output {
    struct pd_job job;
    struct pd_writer *writer;
    struct pd_ids ids;
    pd_row_maker *make;
    void *context;
    struct batch *filling[PD_TABLE_COUNT];
};

static perfdata_error *write_out(struct batch *batch)
{
    if (!batch)
        return NULL;
    TRY(write_rows(batch));
    batch->rows = 0;
    pd_arena_free(&batch->copies);
    return NULL;
}

/* The numbers of a database's first recording are its ids. */
perfdata_error *pd_make_row(struct pd_row_output *output, enum pd_table table,
                            const struct pd_value *row)
{
    const struct pd_table_shape *shape = &pd_tables[table];
    struct pd_value cells[PD_MOST_COLUMNS];
    TRY(open_table(output->writer, table));
    struct pd_btree *tree = output->writer->trees[table];
    if (tree && !shape->has_recording_id && pd_recording_id(&output->ids) == 1)
        return pd_btree_add(tree, row, shape->column_count);
    if (tree)
        return pd_btree_add(tree, cells, to_ids(shape, &output->ids, row, cells));
    if (!output->filling[table])
        TRY(start_batch(output->writer, table, 0, &output->filling[table]));
    struct batch *batch = output->filling[table];
    TRY(fill_row(batch, &output->ids, row));
    return batch->rows == batch->capacity ? write_out(batch) : NULL;
}

static perfdata_error *run_maker(struct pd_job *job, bool skip)
{
    AUTO_FREE struct pd_row_output *output = (struct pd_row_output *)job;
    perfdata_error *error = skip ? NULL : output->make(output->context, output);
    for (int table = 0; table < PD_TABLE_COUNT; table++) {
        error = error ?: write_out(output->filling[table]);
        free_batch(output->filling[table]);
    }
    free(output->context);
    return error;
}

perfdata_error *pd_writer_make(struct pd_writer *writer, const struct pd_ids *ids,
                               pd_row_maker *make, void *context)
{
    struct pd_row_output *output = malloc(sizeof *output);
    if (!output)
        free(context);
    TRY_ALLOC(output);
    *output = (struct pd_row_output){
        .job.run = run_maker, .writer = writer, .ids = *ids, .make = make, .context = context};
    return pd_pool_submit(writer->pool, &writer->queue, &output->job);
}

struct call {
    struct pd_job job;
    sqlite3 *sql;
    perfdata_error *(*function)(sqlite3 *sql);
};

static perfdata_error *run_call(struct pd_job *job, bool skip)
{
    AUTO_FREE struct call *call = (struct call *)job;
    return skip ? NULL : call->function(call->sql);
}

perfdata_error *pd_writer_run(struct pd_writer *writer, perfdata_error *(*function)(sqlite3 *sql))
{
    struct call *call = malloc(sizeof *call);
    TRY_ALLOC(call);
    *call = (struct call){.job.run = run_call, .sql = writer->sql, .function = function};
    return pd_pool_submit(writer->pool, &writer->queue, &call->job);
}

perfdata_error *pd_writer_wait(struct pd_writer *writer)
{
    return pd_pool_wait(writer->pool);
}

perfdata_error *pd_writer_flush(struct pd_writer *writer)
{
    for (int table = 0; table < PD_TABLE_COUNT; table++)
        TRY(submit(writer, table));
    return pd_pool_wait(writer->pool);
}

perfdata_error *pd_writer_finish(struct pd_writer *writer)
{
    return writer->pages ? pd_pages_finish(writer->pages) : NULL;
}
