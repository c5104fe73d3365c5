/* The inside of the public handles. */
#ifndef PD_STORE_DATABASE_H
#define PD_STORE_DATABASE_H

#include "base/vec.h"
#include "store/sql.h"

#include <perfdata/database.h>

struct perfdata_db {
    sqlite3 *sql;                       /* can write to temporary tables only */
    VEC(struct pd_loaded *) recordings; /* those that SQL functions have needed */
};

/* Makes a handle of a connection, which is closed on failure. */
perfdata_error *pd_db_wrap(sqlite3 *sql, perfdata_db **db);

/* Makes public rows of a statement, which is finalized on failure. */
perfdata_error *pd_rows_wrap(sqlite3_stmt *statement, perfdata_rows **rows);

static inline bool pd_looks_like_id(const char *name)
{
    return *name >= '1' && !name[strspn(name, "0123456789")];
}

/* What a user means by `name`: the recordings of these databases for which `column IS name`. A
 * label in any of them wins over an id. A NULL name means all. */
perfdata_error *pd_recording_key(perfdata_db *const *dbs, size_t count, const char *name,
                                 const char **column);

/* The ids that a recording owns in a table. Its item 1 has the id `base` + 1. */
struct pd_id_range {
    int64_t base, count;
};

perfdata_error *pd_db_range(perfdata_db *db, int64_t recording_id, const char *table,
                            struct pd_id_range *range);

#endif
