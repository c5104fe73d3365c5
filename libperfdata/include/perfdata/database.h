/* Reading a database with SQL. Include <perfdata.h>. */
#ifndef PERFDATA_DATABASE_H
#define PERFDATA_DATABASE_H

#include <perfdata/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_db perfdata_db;
typedef struct perfdata_rows perfdata_rows;

enum perfdata_type {
    PERFDATA_NULL = 0,
    PERFDATA_INTEGER = 1,
    PERFDATA_REAL = 2,
    PERFDATA_TEXT = 3,
};

/* Not 0 if `path` is an SQLite file, and so is for perfdata_db_open() and not for importing. */
int perfdata_is_database(const char *path);

/* Opens a database for reading, and never changes it. One of a newer format is refused. */
perfdata_error *perfdata_db_open(const char *path, perfdata_db **db);

struct perfdata_db_options {
    size_t size;
    /* Called whenever a use of the handle waits for another program's lock, which it can cancel. */
    perfdata_stop_fn *waiting;
    void *context; /* for `waiting` */
};

/* The same, with options. */
perfdata_error *perfdata_db_open_with_options(const char *path,
                                              const struct perfdata_db_options *options,
                                              perfdata_db **db);

/* The ids of the recordings that perfdata_import() added when it made this handle, in order and
 * ending in 0. Lives as long as the handle. */
const int64_t *perfdata_db_new_recordings(const perfdata_db *db);

/* Its rows and selections must have been freed. */
void perfdata_db_close(perfdata_db *db);

/* Prepares the first statement of `sql`, which may change nothing but temporary tables. `*rest` is
 * set to the text after it; with a NULL `rest`, a second statement is an error. `*rows` is set to
 * NULL if `sql` holds no statement. */
perfdata_error *perfdata_db_query(perfdata_db *db, const char *sql, const char **rest,
                                  perfdata_rows **rows);

/* Lets `stop` cancel perfdata_rows_next(), after which there are no more rows. */
void perfdata_rows_set_stop(perfdata_rows *rows, perfdata_stop_fn *stop, void *context);

/* Moves to the next row, the first included. Sets `*found` to 0 after the last. */
perfdata_error *perfdata_rows_next(perfdata_rows *rows, int *found);

size_t perfdata_rows_columns(const perfdata_rows *rows);
const char *perfdata_rows_name(const perfdata_rows *rows, size_t column);

/* The values of the current row, converted as SQLite converts them. Text is valid UTF-8 and lives
 * until the next row; a blob reads as hexadecimal text, and SQL's NULL as NULL. */
enum perfdata_type perfdata_rows_type(const perfdata_rows *rows, size_t column);
int64_t perfdata_rows_integer(const perfdata_rows *rows, size_t column);
double perfdata_rows_real(const perfdata_rows *rows, size_t column);
const char *perfdata_rows_text(const perfdata_rows *rows, size_t column);

void perfdata_rows_free(perfdata_rows *rows);

#ifdef __cplusplus
}
#endif

#endif
