/* What a JIT compiler wrote down about its code: a perf map, which has no times, or a jitdump. */
#ifndef PD_OBJECTS_JIT_H
#define PD_OBJECTS_JIT_H

#include "base/ranges.h"
#include "objects/finder.h"

struct pd_jit_line {
    uint64_t offset; /* from the start of the code */
    const char *file;
    uint32_t line;
};

struct pd_jit_code {
    uint64_t start, size;
    uint64_t time; /* on the samples' clock; 0 if unknown */
    const char *name;
    uint32_t first_line, line_count;
};

/* All zero is empty. */
struct pd_jit {
    VEC(struct pd_jit_code) codes; /* in the order written */
    VEC(struct pd_jit_line) lines;
    pd_ranges ranges; /* of codes */
    struct pd_strings strings;
    struct pd_finding file;

    /* Of a jitdump, which a running program may still add to. */
    struct pd_map code_at; /* the number of the last code at each start */
    uint64_t read_until, lines_address;
    uint32_t pending_lines;
    bool swap, counts_cycles, timed;
};

/* Adds the lines of a perf map. Those that are not "START SIZE NAME" are passed over. */
perfdata_error *pd_jit_parse_map(struct pd_jit *jit, char *text, size_t size);

/* Finds and reads the perf map of a JIT object. */
perfdata_error *pd_jit_read_map(struct pd_jit *jit, const struct pd_finder *finder,
                                const struct pd_object *object);

/* Adds the whole records of a jitdump that lie past `read_until`. */
perfdata_error *pd_jit_parse_dump(struct pd_jit *jit, const struct pd_header *header, int fd);

/* Finds the jitdump that a process announced, and reads what is new in it. */
perfdata_error *pd_jit_read_dump(struct pd_jit *jit, const struct pd_finder *finder,
                                 const char *path);

/* The number, from 1, of the last code put at `address` by `time`, or 0. Sets `*ambiguous` if other
 * code was there too and no time tells them apart. */
uint32_t pd_jit_find(const struct pd_jit *jit, uint64_t address, uint64_t time, bool *ambiguous);

/* NULL if the code has no line for the address. */
const struct pd_jit_line *pd_jit_line(const struct pd_jit *jit, const struct pd_jit_code *code,
                                      uint64_t address);

void pd_jit_free(struct pd_jit *jit);

/* For the two parsers. */
perfdata_error *pd_jit_add(struct pd_jit *jit, struct pd_jit_code code);
perfdata_error *pd_jit_open(struct pd_jit *jit, const struct pd_finder *finder, const char *path,
                            int *fd);

#endif
