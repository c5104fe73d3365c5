/* The rows of _presence for one block of stacks: for each function, which of them have it.
 * schema.sql describes the table, and views.sql how it is read. */
#ifndef PD_STORE_PRESENCE_H
#define PD_STORE_PRESENCE_H

#include "store/pack.h"
#include "store/writer.h"

enum { PD_BLOCK_BITS = 13 }; /* of a stack's id; the views have this number too */

/* Set the first members and zero the rest. It serves one block after another. */
struct pd_presence {
    struct pd_writer *writer;
    struct pd_ids *ids;
    const struct pd_name_ids *names;

    VEC(struct pd_bit_bounds) bounds;
    VEC(struct pd_map_slot) functions; /* met in this block: their ids, and their numbers */
    VEC(uint32_t) places;              /* by function: its place in that list, from 1; or 0 */
    pd_bytes bits;                     /* `stride` bytes for each of them */
    size_t stride;
};

/* Each call adds the next of `stack_count` stacks, with its distinct functions. */
void pd_presence_begin(struct pd_presence *presence, size_t stack_count);
perfdata_error *pd_presence_add(struct pd_presence *presence, uint32_t stack,
                                const uint32_t *functions, size_t count);
perfdata_error *pd_presence_write(struct pd_presence *presence, int64_t block);

void pd_presence_free(struct pd_presence *presence);

#endif
