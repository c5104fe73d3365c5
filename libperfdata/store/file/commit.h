/* Putting a staged change into its database: all of it, durably, or none.
 *
 * Readers are kept out only for this. It saves the pages that it will overwrite in a journal,
 * writes the change, removes the journal, and then erases what is no longer used. Pages that become
 * free are not written, so the journal of a removal is far smaller than what it removes. */
#pragma once

#include "base/readers.h"
#include "base/vec.h"
#include "store/file/staging.h"
#include "store/file/wait.h"

struct pd_commit {
    sqlite3 *sql; /* has done its COMMIT, and can afterwards only be closed */
    struct pd_staging *staging;
    struct pd_lock_wait *wait;  /* for the readers to finish. It has the path as the user gave it */
    struct pd_readers readers;  /* of what is added */
    VEC(uint32_t) erased_trees; /* the roots of those that may hold what was removed */
};

/* After a failure, the next connection may have a journal to play back. */
perfdata_error *pd_commit(const struct pd_commit *commit);

/* The error for a failure to write, which says how much room the change needs if that is the cause.
 */
NEVER_NULL perfdata_error *pd_cannot_change(const char *path, int number, const char *how_exactly,
                                            uint64_t bytes);
