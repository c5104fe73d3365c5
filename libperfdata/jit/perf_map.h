/* Perf maps: a line "START SIZE NAME" for each piece of code, in the order of compilation. */
#ifndef PD_JIT_PERF_MAP_H
#define PD_JIT_PERF_MAP_H

#include "jit/source.h"

/* Adds the lines that lie past `read_until`, and passes over those of another form. Unless the
 * program has `finished`, a last line without its end is left for later. */
perfdata_error *pd_read_perf_map(struct pd_jit_source *source, int fd, uint64_t size,
                                 bool finished);

#endif
