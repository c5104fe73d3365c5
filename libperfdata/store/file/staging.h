/* Keeps a change to an existing database out of its file until store/file/commit.c puts it there.
 *
 * It is a VFS of SQLite's. Once the connection holds the right to write, pd_staging_begin() makes
 * all its writes go aside: the first 16 MiB to memory, and the rest to a file without a name,
 * beside the database. So others can read the database meanwhile, and a change that fails or is
 * killed leaves nothing in it. SQLite's own COMMIT only hands over its last pages.
 *
 * Pages are numbered from 1, as in SQLite's file format. */
#pragma once

#include "base/map.h"
#include "store/schema/sql.h"

/* All zero is unused. */
struct pd_staging {
    sqlite3_vfs vfs;
    sqlite3_vfs *usual;
    char name[48];
    const char *path;
    sqlite3_file *database;
    sqlite3_io_methods methods; /* of that file */
    const sqlite3_io_methods *usual_methods;

    uint32_t page_size;        /* 0 until it has begun */
    uint32_t old_pages, pages; /* in the database, before and after the change */
    struct pd_map slots;       /* by page */
    uint32_t slot_count;
    uint8_t *memory;
    int overflow_fd; /* 0 until it is needed; else one more than the descriptor */
    int error;       /* the errno value of a failure of that file */
};

/* Registers it under `name`. It must not move until it is freed, after its connection is closed. */
perfdata_error *pd_staging_register(struct pd_staging *staging);
void pd_staging_free(struct pd_staging *staging);

/* `sql` has done BEGIN IMMEDIATE and nothing since. It is left in a transaction, and keeps its lock
 * until it is closed. */
perfdata_error *pd_staging_begin(struct pd_staging *staging, sqlite3 *sql);

static inline bool pd_is_staged(const struct pd_staging *staging, uint32_t page)
{
    return pd_map_get(&staging->slots, page);
}

/* Reads a page as the change leaves it. Returns false with errno set on failure. */
bool pd_staging_read(struct pd_staging *staging, uint32_t page, uint8_t *bytes);

/* What it takes on the disk. */
uint64_t pd_staging_bytes(const struct pd_staging *staging);
