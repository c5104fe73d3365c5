/* The rows of _presence and _sampled: for each block of stacks and function, which of them have it.
 * schema.sql describes the table, and views.sql how it is read. */
#pragma once

#include "model/calls.h"
#include "store/schema/pack.h"
#include "store/write/writer.h"

enum { PD_BLOCK_BITS = 13 }; /* of a stack's id; the views have this number too */

/* The rows of one block, kept so that they can be made on any thread. All zero is empty. */
struct pd_block_rows {
    VEC(uint32_t) stacks;
    VEC(struct pd_kept_row) rows;
    struct pd_arena bits;
};

/* Set the first member and zero the rest. It serves one block after another. */
struct pd_presence {
    const struct pd_name_ids *names;

    VEC(struct pd_map_slot) functions; /* their ids, and their numbers */
    VEC(struct pd_bit_run) runs;       /* item 0 is none */
    VEC(uint32_t) last_runs;           /* by function */
};

/* Gives a sampled stack the block's next bit, and notes the functions that
 * changed on the way to it. The way to the first starts at stack 0. */
perfdata_error *pd_presence_add(struct pd_presence *presence, struct pd_block_rows *block,
                                uint32_t stack, const struct pd_changes *functions);
perfdata_error *pd_presence_end_block(struct pd_presence *presence, struct pd_block_rows *block);
void pd_presence_free(struct pd_presence *presence);

perfdata_error *pd_block_rows_write(const struct pd_block_rows *block, struct pd_row_output *output,
                                    const struct pd_ids *ids);
void pd_block_rows_free(struct pd_block_rows *block);

static inline int64_t pd_block_of(const struct pd_ids *ids, uint32_t stack)
{
    return (ids->in[PD_STACKS].base + stack) >> PD_BLOCK_BITS;
}
