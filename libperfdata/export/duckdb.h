/* Writing Parquet files through DuckDB, which is loaded on request. The rows stream through a table
 * function, so they are never all in memory. */
#ifndef PD_EXPORT_DUCKDB_H
#define PD_EXPORT_DUCKDB_H

#include "model/value.h"

enum pd_field_type { PD_FIELD_INT32, PD_FIELD_INT64, PD_FIELD_TEXT, PD_FIELD_TEXTS };

struct pd_parquet_column {
    const char *name;
    enum pd_field_type type;
};

/* A list of texts is a value whose `bytes` are `size` pointers. Text is valid UTF-8. */
static inline struct pd_value pd_texts(const char *const *texts, size_t count)
{
    return (struct pd_value){.type = PD_BLOB, .size = count, .bytes = texts};
}

struct pd_parquet_table {
    const struct pd_parquet_column *columns;
    size_t column_count;
    const char *query;    /* of what to write, which takes the rows from given_rows() */
    size_t rows_in_group; /* which DuckDB holds in memory */
    /* Fills in the next row, or sets `*ended`. Its text need only last until the next call. */
    perfdata_error *(*next)(void *context, struct pd_value *row, bool *ended);
    void *context;
};

struct pd_duckdb;

/* `library` is a path, or NULL for the system's. The caller closes it even on failure. */
perfdata_error *pd_duckdb_open(const char *library, struct pd_duckdb **duckdb);
void pd_duckdb_close(struct pd_duckdb *const *duckdb);

/* The path is absolute. */
perfdata_error *pd_duckdb_write(struct pd_duckdb *duckdb, const struct pd_parquet_table *table,
                                const char *path);

#endif
