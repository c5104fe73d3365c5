/* What a recording shows of its functions besides their names, to recognise them in another run.
 *
 * It is taken from the whole recording, whatever a question's filters are. The files take a pass
 * over the locations. The rest takes one over the samples, so it is added only on request. */
#pragma once

#include "model/snapshot.h"
#include "store/read/handle.h"

/* What is unknown is 0 or NULL. */
struct pd_function_evidence {
    const char *file; /* of its first line that was sampled, without the folder */
    uint32_t line;
    double samples, share; /* with its callees */
    uint64_t fingerprint;  /* of its costliest code */
    uint64_t start;        /* the offset of that code, unless it is inlined */
    uint32_t callee;       /* the costliest, in its profile */
};

/* All zero is empty. */
struct pd_run_evidence {
    const struct pd_snapshot *snapshot;
    struct pd_function_evidence *of_function;
    struct pd_map functions; /* by a hash of an object's path and a name */
};

/* Finds the files and lines. It shares the snapshot. */
perfdata_error *pd_evidence_start(struct pd_run_evidence *run, const struct pd_snapshot *snapshot);
perfdata_error *pd_evidence_add_costs(struct pd_run_evidence *run, perfdata_db *db);

/* Finds a function by its number in the snapshot, or once the costs are added, by its path and
 * name. NULL if there is none. */
const struct pd_function_evidence *pd_evidence_of(const struct pd_run_evidence *run,
                                                  uint32_t function, const char *path,
                                                  const char *name);
void pd_evidence_free(struct pd_run_evidence *run);
