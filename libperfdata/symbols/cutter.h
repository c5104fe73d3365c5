/* Cuts the functions that have frames out of one object, as excerpts with their fingerprints, and
 * notes their source files. With PERFDATA_CODE_NONE it keeps only the fingerprints. It works on the
 * object's lane, beside its resolver.
 *
 * Noting a frame only finds its function's range. What is cut, and what comes of it, does not
 * depend on how many frames are noted between two cuts. */
#ifndef PD_SYMBOLS_CUTTER_H
#define PD_SYMBOLS_CUTTER_H

#include "code/exits.h"
#include "symbols/origin.h"

/* Of an object, so many bytes of code are wanted in the order in which they are met. The rest are
 * wanted only on request: a large program has many functions that were sampled once. */
enum { PD_CODE_ALLOWANCE = 2 << 20 };

struct pd_cut_range {
    struct pd_code_origin origin;
    uint64_t samples; /* the caller's to count */
    bool is_wanted, was_tried;
    const struct pd_packed_excerpt *excerpt; /* or NULL */
};

/* Set the first members and zero the rest. */
struct pd_cutter {
    struct pd_resolver *resolver;
    struct pd_pool *pool; /* for packing */
    enum perfdata_code which;

    VEC(struct pd_cut_range) ranges; /* in the order of their first frames */
    VEC(const char *) files;         /* of the frames, likewise; a path may come again */
    struct pd_map places;            /* in `ranges`, from 1, by a function's start; or SIZE_MAX */
    struct pd_map noted;             /* the addresses of paths */
    uint64_t bytes_met, bytes_cut;

    struct pd_map names;   /* of the places that code goes to, by address and kind */
    struct pd_map callees; /* the names of inlined functions */
    struct pd_parcel *parcels;
    struct pd_arena arena;
};

/* Takes in a frame that has been resolved to these places. */
perfdata_error *pd_cutter_note(struct pd_cutter *cutter, const struct pd_frame *frame,
                               struct pd_frame_names answer, const struct pd_place *places);

/* The range of a frame that was noted, or NULL. */
struct pd_cut_range *pd_cutter_range(const struct pd_cutter *cutter, const struct pd_frame *frame,
                                     struct pd_frame_names answer);

/* Cuts the ranges that are wanted, unless that was tried. They are whole once the pool is idle. */
perfdata_error *pd_cutter_cut(struct pd_cutter *cutter);

void pd_cutter_free(struct pd_cutter *cutter);

#endif
