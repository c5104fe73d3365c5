/* Finding and reading a perf map or a jitdump, and telling which runtime wrote it. Nothing
 * identifies such a file but its name. A perf map has a line "START SIZE NAME" for each piece of
 * code. */
#pragma once

#include "jit/jitdump.h"
#include "jit/source.h"
#include "objects/finder.h"
#include "replay/space.h"

struct pd_runtime {
    const char *file;    /* a pattern for the name of a file that it maps */
    const char *for_map; /* what to do for a perf map, or NULL if it writes none */
    const char *for_dump;
    const char *for_stacks; /* for a way through its frames */
    bool writes_snapshot;   /* its map has only the code that there is at one moment */
};

/* One with general advice if the code is that of no runtime known here. */
const struct pd_runtime *pd_runtime_of(const struct pd_space *code);

/* Adds the lines that lie past `read_until`, and passes over those of another form. Unless the
 * program has `finished`, a last line without its end is left for later. */
perfdata_error *pd_read_perf_map(struct pd_jit_source *source, int fd, uint64_t size,
                                 bool finished);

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
