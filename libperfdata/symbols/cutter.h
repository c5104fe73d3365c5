/* Cuts the functions that have frames out of one object, as excerpts, and notes their source files.
 * It works on the object's lane, beside its resolver. */
#ifndef PD_SYMBOLS_CUTTER_H
#define PD_SYMBOLS_CUTTER_H

#include "code/exits.h"
#include "symbols/resolver.h"

struct pd_cut_range {
    uint64_t offset, size; /* as frames count */
    uint64_t address;      /* as a disassembler would show it */
    uint32_t placement;    /* of JIT code; else 0 */
    const struct pd_packed_excerpt *excerpt;
};

/* Set the first member and zero the rest. */
struct pd_cutter {
    struct pd_resolver *resolver;

    VEC(struct pd_cut_range) ranges; /* in the order of their first frames */
    VEC(const char *) files;         /* likewise; a path may come again */
    struct pd_map tried, noted;      /* starts of ranges; addresses of paths */
    uint64_t bytes_cut;

    struct pd_map names; /* of the places that code goes to, by address and kind */
    struct pd_excerpt excerpt;
    pd_possible_exits exits;
    pd_places places;
    pd_bytes packed;
};

perfdata_error *pd_cutter_note_file(struct pd_cutter *cutter, const char *path);

/* Cuts out the function of a frame that has been resolved, unless that was done. */
perfdata_error *pd_cut_function(struct pd_cutter *cutter, const struct pd_frame *frame,
                                uint32_t symbol_offset);

/* Gives up descriptors and scratch space, after some frames. */
perfdata_error *pd_cutter_rest(struct pd_cutter *cutter);

void pd_cutter_free(struct pd_cutter *cutter);

#endif
