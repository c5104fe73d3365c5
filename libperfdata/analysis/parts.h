/* The cost of a function at each place in its code.
 *
 * A part is one stored range of code that has the function in it, itself or inlined. Recordings
 * that have the same code share a part. The places that no range covers make one part without code.
 */
#pragma once

#include "analysis/report.h"
#include "code/listing.h"

/* An instruction that was met in a stack or in a branch record. */
struct pd_spot {
    struct pd_total cost;
    uint64_t taken, mispredicted;
    /* As its frame has them, for an excerpt that has no lines. */
    const char *file, *chain;
    uint32_t line;
    const char *operand; /* what it accesses in memory, or NULL */
};

struct pd_part {
    int64_t recording_id, content_id; /* the second is 0 without code */
    uint64_t address;
    const char *function, *short_function, *object;
    struct pd_excerpt excerpt;
    /* Without code it has an item with no text for each address, whose offset is that address. */
    pd_listing listing;
    VEC(struct pd_spot) spots; /* by place in the listing */
    uint64_t period;           /* the totals of its instructions, added up */
};

/* Set the first member and zero the rest. Text lives as long as the report. */
struct pd_parts {
    struct pd_report *report;

    VEC(struct pd_part) list;
    bool has_branches, has_predictions;
    const char *why_no_code; /* for the last place that has none */
    struct pd_disassembler disassembler;
};

/* Finds those of the report's function, in each recording of its selection. */
perfdata_error *pd_find_parts(struct pd_parts *parts);
void pd_parts_free(struct pd_parts *parts);

/* Adds " > callee (file:line)" to an inline chain, which may be NULL. The place is that of the
 * call. NULL when memory runs out. */
const char *pd_extend_chain(struct pd_arena *arena, const char *chain, const char *callee,
                            const char *file, uint32_t line);
