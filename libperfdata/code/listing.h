/* A listing: the instructions of an excerpt, and the loops among them. */
#pragma once

#include "base/arena.h"
#include "code/excerpt.h"
#include "code/instruction.h"

struct pd_listed {
    uint64_t offset; /* from the start of the excerpt */
    struct pd_flow flow;
    const char *text;
    bool ends_loop; /* it jumps back to a target from which it can be reached */
};

typedef VEC(struct pd_listed) pd_listing;

/* Set the first members and zero the rest. It serves any number of excerpts. */
struct pd_disassembler {
    struct pd_arena *arena; /* for text */
    bool in_intel_syntax;

    struct pd_arm64 *arm64;
};

/* Fills an empty listing, whose targets count as `address` does. An instruction starts at each of
 * the `known` offsets, which are in order, whatever lies before it. */
perfdata_error *pd_disassemble(struct pd_disassembler *disassembler,
                               const struct pd_excerpt *excerpt, uint64_t address,
                               const uint64_t *known, size_t known_count, pd_listing *listing);
void pd_disassembler_free(struct pd_disassembler *disassembler);
