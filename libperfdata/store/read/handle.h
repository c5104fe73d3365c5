/* The inside of a database handle, and taking turns on it.
 *
 * Selections and rows of one database may be used on different threads, and they share its
 * connection. So whatever touches the connection holds the handle's lock. Another program may
 * change the file between two turns; a turn notices that, and forgets what was loaded before. */
#pragma once

#include "base/readers.h"
#include "base/stop.h"
#include "model/snapshot.h"
#include "store/file/wait.h"
#include "store/schema/tables.h"

#include <perfdata/database.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

enum { PD_RECENT_SNAPSHOTS = 4 };

struct perfdata_db {
    sqlite3 *sql; /* can write to temporary tables only */
    char *path;   /* NULL if it is a scratch database, with none of our tables */
    struct pd_descriptor_vfs *scratch; /* a temporary database's file, or NULL */
    /* May be NULL. Before a turn on a copy, it connects to the file again if that has changed. */
    perfdata_error *(*renew)(perfdata_db *db);
    int64_t *new_recordings;   /* that the import which made the handle added, and then 0 */
    struct stat status;        /* of its file when that was opened; all zero if it is temporary */
    struct pd_readers readers; /* of its file, or of what a temporary one was made from */
    struct pd_stop waiting;    /* the caller's, to be told of waits for other programs */
    atomic_int impatience;     /* while it is above 0, such a wait ends at once */
    bool is_copy;              /* of a file in an earlier format, upgraded */
    bool is_guest;             /* the connection is that of a program that loaded the extension */

    pthread_mutex_t lock; /* of the connection and all below; recursive */
    bool is_checked;      /* its tables are ours */
    struct pd_lock_wait wait;
    struct pd_stop stop;            /* of the SQL that is running */
    unsigned data_version, changes; /* SQLite's number, and how often we saw a change */
    int64_t schema_version;
    bool has_overlay;                                      /* see schema.h */
    const struct pd_snapshot *recent[PD_RECENT_SNAPSHOTS]; /* the latest first */
    VEC(const struct pd_snapshot *) pinned;                /* by SQL functions */
    struct pd_ids last_ids;                                /* that a question read */
    struct pd_row_readers row_readers;
};

/* A host could not close a connection that has statements. */
static inline struct pd_row_readers *pd_kept_readers(perfdata_db *db)
{
    return db->is_guest ? NULL : &db->row_readers;
}

/* `path` is copied. The connection stays the caller's. */
perfdata_error *pd_handle_new(sqlite3 *sql, const char *path, perfdata_db **db);
void pd_handle_free(perfdata_db *db);

/* Holds the lock until the end of the scope. */
#define PD_LOCK(db) AUTO(pd_unlock) __attribute__((unused)) perfdata_db *locked = pd_lock(db)
perfdata_db *pd_lock(perfdata_db *db);
void pd_unlock(perfdata_db *const *db);

/* Holds the lock, and keeps the file from changing, until the end of the scope. */
#define PD_TAKE_TURN(db)                                                                           \
    PD_LOCK(db);                                                                                   \
    AUTO_FINALIZE sqlite3_stmt *reading = NULL;                                                    \
    TRY(pd_begin_turn(db, &reading))
perfdata_error *pd_begin_turn(perfdata_db *db, sqlite3_stmt **reading);

/* With the lock held: whether SQLite has seen no change since the last turn. */
bool pd_handle_is_current(const perfdata_db *db);

/* A number that changes when another program has changed the file. While another thread has its
 * turn, this does not wait, and leaves `*version` as it is. */
perfdata_error *pd_poll_version(perfdata_db *db, unsigned *version);

/* With the lock held: lets `stop` interrupt SQL until the end of the scope. */
#define PD_WATCH(db, stop)                                                                         \
    AUTO(pd_unwatch) __attribute__((unused)) perfdata_db *watched = pd_watch(db, stop)
perfdata_db *pd_watch(perfdata_db *db, struct pd_stop stop);
void pd_unwatch(perfdata_db *const *db);
