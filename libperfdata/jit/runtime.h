/* Which runtime a process is, and how that one is made to describe its code. */
#ifndef PD_JIT_RUNTIME_H
#define PD_JIT_RUNTIME_H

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

#endif
