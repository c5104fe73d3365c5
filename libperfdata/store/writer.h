/* Inserting rows in batches, on a thread of their own. Each table keeps the order of its rows. */
#ifndef PD_STORE_WRITER_H
#define PD_STORE_WRITER_H

#include "store/sql.h"

/* The tables up to PD_LAST_NUMBERED have ids. */
enum pd_table {
    PD_RECORDINGS,
    PD_EVENTS,
    PD_OBJECTS,
    PD_PATHS,
    PD_FUNCTIONS,
    PD_FRAMES,
    PD_STACKS,
    PD_THREADS,
    PD_TASKS,
    PD_SAMPLES,
    PD_INTERVALS,
    PD_LAST_NUMBERED = PD_INTERVALS,
    PD_RANGES,
    PD_HEADERS,
    PD_HEALTH,
    PD_PLACEMENTS,
    PD_LOCATIONS,
    PD_TOTALS,
    PD_THREAD_NAMES,
    PD_NAMESPACES,
    PD_CGROUPS,
    PD_MAPPINGS,
    PD_FIELDS,
    PD_ACCESSES,
    PD_BRANCHES,
    PD_GAPS,
    PD_TABLE_COUNT,
};

struct pd_cell {
    int type; /* SQLite's number for it */
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

#define NULL_CELL ((struct pd_cell){.type = SQLITE_NULL})
#define INT(value) ((struct pd_cell){SQLITE_INTEGER, .integer = (int64_t)(value)})
#define INT_IF(known, value) ((known) ? INT(value) : NULL_CELL)
#define REAL(value) ((struct pd_cell){SQLITE_FLOAT, .real = (value)})
/* Any bytes, or NULL. They are copied, and made valid UTF-8. */
#define TEXT(value) ((struct pd_cell){SQLITE_TEXT, .text = (value)})

static inline struct pd_cell pd_nonzero(uint64_t value)
{
    return INT_IF(value, value);
}

struct pd_writer;

/* The connection must be in a transaction, and is the writer's until it is freed. */
perfdata_error *pd_writer_create(sqlite3 *sql, bool threaded, struct pd_writer **writer);
void pd_writer_free(struct pd_writer *writer);

/* A recording numbers its rows from 1. This is the id of one in the database, or NULL for 0. */
struct pd_cell pd_writer_id(const struct pd_writer *writer, enum pd_table table, uint64_t number);

/* Adds a row with a cell for each column. Stacks and samples leave out the id, which is
 * the next one: SQLite appends such rows without a search. Intervals may come in any order, and
 * skip ids. */
perfdata_error *pd_writer_add(struct pd_writer *writer, enum pd_table table,
                              const struct pd_cell *cells, size_t count);

#define PD_INSERT(writer, table, ...)                                                              \
    ({                                                                                             \
        const struct pd_cell row_cells[] = {__VA_ARGS__};                                          \
        pd_writer_add(writer, table, row_cells, COUNT_OF(row_cells));                              \
    })

/* Notes the ids that the recording took, and waits until all its rows are in. */
perfdata_error *pd_writer_finish(struct pd_writer *writer);

#endif
