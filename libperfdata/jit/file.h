/* Finding and reading the file of a source. Nothing identifies such a file but its name. */
#ifndef PD_JIT_FILE_H
#define PD_JIT_FILE_H

#include "jit/jitdump.h"
#include "objects/finder.h"

/* Set the source's `is_dump` and `path`, and the members after it. Zero the rest. */
struct pd_jit_file {
    struct pd_jit_source source;
    int32_t living_pid; /* of its process, if that still runs here and may have its own root */
    bool started_since; /* its process started during the recording */
    bool supplied_only; /* its name may be that of another process's file on this machine */
    bool path_is_final; /* it is one of this machine, and nothing is to be sought */

    struct pd_jitdump dump;
    uint64_t input_at_reading; /* how much of the recording had arrived when it was last read */
};

/* Reads what is new in the file. `finished` says that its program has stopped writing. */
perfdata_error *pd_jit_file_read(struct pd_jit_file *file, const struct pd_finder *finder,
                                 bool finished);
void pd_jit_file_free(struct pd_jit_file *file);

/* If the process of a JIT object still runs here, sets `*inner_pid` to its id in its own pid
 * namespace. Else sets it to 0. */
perfdata_error *pd_living_process(const struct pd_finder *finder, const struct pd_object *jit,
                                  int32_t *inner_pid);

/* Adds the paths of the perf maps in the folders that the user named, and of those in /tmp that
 * were written during the recording. */
perfdata_error *pd_list_perf_maps(const struct pd_finder *finder, struct pd_strings *paths);

#endif
