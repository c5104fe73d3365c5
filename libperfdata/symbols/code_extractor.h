/* Cuts the functions that have frames out of one object, as excerpts with their fingerprints, and
 * notes their source files. With PERFDATA_CODE_NONE it keeps only the fingerprints. It works on the
 * object's queue, beside its resolver.
 *
 * Noting a frame only finds its function's range. What is cut, and what comes of it, does not
 * depend on how many frames are noted between two cuts. */
#pragma once

#include "code/excerpt.h"
#include "symbols/resolver.h"

struct pd_code_origin {
    uint64_t offset, size; /* as frames count; the size is 0 if its bytes are nowhere */
    uint64_t address;      /* as a disassembler would show it */
    uint32_t placement;    /* of JIT code, which has none of the rest */

    struct pd_elf *file; /* has its bytes */
    uint64_t file_offset;
    struct pd_native *native; /* has its lines; may be NULL */
    uint64_t native_address;
    const struct pd_symbol_table *symbols[2]; /* have what it calls; the second may be NULL */
    uint64_t symbol_address;
};

/* Of an object, so many bytes of code are wanted in the order in which they are met. The rest are
 * wanted only on request: a large program has many functions that were sampled once. */
enum { PD_CODE_ALLOWANCE = 2 << 20 };

struct pd_extracted_range {
    struct pd_code_origin origin;
    uint64_t samples; /* the caller's to count */
    bool is_wanted, was_tried;
    const struct pd_packed_excerpt *excerpt; /* or NULL */
};

/* Set the first members and zero the rest. */
struct pd_code_extractor {
    struct pd_resolver *resolver;
    struct pd_pool *pool; /* for packing */
    enum perfdata_code which;

    VEC(struct pd_extracted_range) ranges; /* in the order of their first frames */
    VEC(const char *) files;               /* of the frames, likewise; a path may come again */
    struct pd_map places; /* in `ranges`, from 1, by a function's start; or SIZE_MAX */
    struct pd_map noted;  /* the addresses of paths */
    uint64_t bytes_met, bytes_extracted;

    struct pd_map names;   /* of the places that code goes to, by address and kind */
    struct pd_map callees; /* the names of inlined functions */
    struct pd_code_batch *batches;
    struct pd_arena arena;
};

/* Takes in a frame that has been resolved to these places. */
perfdata_error *pd_extractor_add_frame(struct pd_code_extractor *extractor,
                                       const struct pd_frame *frame, struct pd_frame_names answer,
                                       const struct pd_place *places);

/* The range of a frame that was noted, or NULL. */
struct pd_extracted_range *pd_extractor_range(const struct pd_code_extractor *extractor,
                                              const struct pd_frame *frame,
                                              struct pd_frame_names answer);

/* Cuts the ranges that are wanted, unless that was tried. They are whole once the pool is idle. */
perfdata_error *pd_extract_code(struct pd_code_extractor *extractor);

void pd_extractor_free(struct pd_code_extractor *extractor);
