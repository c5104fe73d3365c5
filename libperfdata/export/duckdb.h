/* Writing Parquet files through DuckDB, which is loaded on request. The rows stream through a table
 * function, and DuckDB holds only a row group of them, which is bounded in bytes too. */
#pragma once

#include "base/output_file.h"
#include "base/text.h"
#include "model/value.h"

enum pd_field_type {
    PD_FIELD_INT32,
    PD_FIELD_INT64,
    PD_FIELD_TEXT,
    PD_FIELD_TEXTS,
    PD_FIELD_NAMES
};

struct pd_parquet_column {
    const char *name;
    enum pd_field_type type;
};

/* A list of texts is a value whose `bytes` are `size` pointers. Text is valid UTF-8. */
static inline struct pd_value pd_texts(const char *const *texts, size_t count)
{
    return (struct pd_value){.type = PD_BLOB, .size = count, .bytes = texts};
}

/* A list of names is one of texts in the file. Here it is their numbers in the column's dictionary,
 * so that a name takes no more memory for being repeated. */
static inline struct pd_value pd_names(const uint32_t *numbers, size_t count)
{
    return (struct pd_value){.type = PD_BLOB, .size = count, .bytes = numbers};
}

struct pd_parquet_table {
    const struct pd_parquet_column *columns;
    size_t column_count;
    const char *query; /* of what to write, which takes the rows from given_rows() */
    const struct pd_strings *dictionaries; /* by column, if any is a list of names */
    const char *fullness; /* for the file's metadata, under PD_FULLNESS_KEY; may be NULL */
    /* Fills in the next row, or sets `*ended`. Its text need only last until the next call. */
    perfdata_error *(*next)(void *context, struct pd_value *row, bool *ended);
    void *context;
};

#define PD_FULLNESS_KEY "perfdata_fullness"

struct pd_duckdb;

/* `library` is a path, or NULL for the system's. The caller closes it even on failure. */
perfdata_error *pd_duckdb_open(const char *library, struct pd_duckdb **duckdb);
void pd_duckdb_close(struct pd_duckdb *const *duckdb);

perfdata_error *pd_duckdb_write(struct pd_duckdb *duckdb, const struct pd_parquet_table *table,
                                const struct pd_output_file *file);

/* Adds the first column of the table's query, which is of BIGINTs, to `numbers`. */
typedef VEC(int64_t) pd_numbers;
perfdata_error *pd_duckdb_ask(struct pd_duckdb *duckdb, const struct pd_parquet_table *table,
                              pd_numbers *numbers);

/* A path as DuckDB's readers take it, between quotes and with no character that is a wildcard. NULL
 * if it is NULL, or memory runs out. */
const char *pd_duckdb_escape(struct pd_arena *arena, const char *path);
