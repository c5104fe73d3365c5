#include "model/stacks.h"

static void place(struct pd_children *branches, struct pd_branch_slot entry)
{
    uint32_t frame = branches->frames.items[entry.child - 1] & ~PD_BRANCHES_OFF;
    size_t mask = branches->capacity - 1, i = pd_branch_hash(entry.parent, frame) & mask;
    while (branches->slots[i].child)
        i = (i + 1) & mask;
    branches->slots[i] = entry;
}

/* Open addressing with linear probing, at most two thirds full. */
perfdata_error *pd_add_branch(struct pd_children *branches, uint32_t parent, uint32_t child)
{
    if ((branches->count + 1) * 3 > branches->capacity * 2) {
        struct pd_children grown = *branches;
        grown.capacity = MAX(16, 2 * branches->capacity);
        TRY_ALLOC(grown.slots = pd_table_alloc(grown.capacity * sizeof *grown.slots));
        for (size_t i = 0; i < branches->capacity; i++)
            if (branches->slots[i].child)
                place(&grown, branches->slots[i]);
        pd_table_free(branches->slots, branches->capacity * sizeof *branches->slots);
        *branches = grown;
    }
    place(branches, (struct pd_branch_slot){.parent = parent, .child = child});
    branches->count++;
    return NULL;
}

void pd_children_free(struct pd_children *branches)
{
    VEC_FREE(&branches->frames);
    pd_table_free(branches->slots, branches->capacity * sizeof *branches->slots);
    *branches = (struct pd_children){0};
}
