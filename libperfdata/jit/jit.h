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

    uint64_t read_until;  /* a running program may still add to the file */
    size_t known_written; /* how many codes the samples so far show to have existed */

    /* Of a jitdump. */
    struct pd_map code_at; /* the number of the last code at each start */
    uint64_t lines_address;
    uint32_t pending_lines, line_skew;
    bool is_dump, swap, counts_cycles, timed;
};

/* Reads what is new in the file of a JIT object: `jitdump` if there is such a file, or else the
 * process's perf map. `is_final` says that the program has stopped writing. */
perfdata_error *pd_jit_read(struct pd_jit *jit, const struct pd_finder *finder,
                            const struct pd_object *object, const char *jitdump, bool is_final);

/* Adds the lines of a perf map. Those that are not "START SIZE NAME" are passed over. */
perfdata_error *pd_jit_parse_map(struct pd_jit *jit, char *text, size_t size);

/* Adds the whole records of a jitdump that lie past `read_until`. */
perfdata_error *pd_jit_parse_dump(struct pd_jit *jit, const struct pd_header *header, int fd);

/* Moves `known_written` up to a sample's time, if the codes have times. */
void pd_jit_advance(struct pd_jit *jit, uint64_t time);

/* The number, from 1, of the code that a sample at `address` is in, or 0. Samples must come in time
 * order. Answers can change whenever `known_written` does, which this may raise. */
uint32_t pd_jit_find(struct pd_jit *jit, uint64_t address);

/* Whether `address` has held several functions, with no times to tell them apart. */
bool pd_jit_is_ambiguous(const struct pd_jit *jit, uint64_t address);

/* NULL if the code has no line for the address. */
const struct pd_jit_line *pd_jit_line(const struct pd_jit *jit, const struct pd_jit_code *code,
                                      uint64_t address);

void pd_jit_free(struct pd_jit *jit);

/* For the two parsers. */
perfdata_error *pd_jit_add(struct pd_jit *jit, struct pd_jit_code code);

#endif
