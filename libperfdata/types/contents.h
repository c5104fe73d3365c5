/* What a register contains, as far as it tells what an address points at.
 *
 * Every value has the form base + offset + n * stride, for some unknown n. So an index times 24
 * keeps a pointer on the same member of the 24-byte structs of an array. */
#pragma once

#include "types/variables.h"

/* All zero is the number 0. */
struct pd_contents {
    enum {
        PD_NUMBER,  /* no base; with a stride of 1 it is anything */
        PD_ADDRESS, /* in the program's own file */
        PD_STACK,   /* the canonical frame address */
        PD_OBJECT,  /* a pointer to `type` */
    } base;
    bool names_object; /* and not the pointer to it */
    int64_t offset;
    uint64_t stride;
    struct pd_type *type;
    const char *name; /* or NULL */
    /* Values with one `origin` other than 0 have the same n, times their own `multiple`. That shows
     * i + 2 * i to be a multiple of 3. */
    uint32_t origin;
    int64_t multiple;
};

#define PD_ANYTHING ((struct pd_contents){.stride = 1})

struct pd_contents pd_contents_add(struct pd_contents a, struct pd_contents b);
struct pd_contents pd_contents_times(struct pd_contents a, int64_t factor);

/* Widens `*known` so that it also covers `other`. Returns whether that changed it. */
bool pd_contents_join(struct pd_variables *variables, struct pd_contents *known,
                      struct pd_contents other);

/* Of two things that are said of one register, the one that tells more. `newer` wins where they
 * contradict each other, unless they are `peers`: then nothing is known. */
struct pd_contents pd_contents_choose(struct pd_types *types, struct pd_contents older,
                                      struct pd_contents newer, bool peers);

/* What some bytes at an address are. Text lives as long as the types. */
struct pd_accessed {
    struct pd_type *type;
    const char *member;  /* of that; a variable that has no members stands for itself */
    const char *operand; /* as C would write it */
    struct pd_type *pointee;
};

/* Returns false if that is not known. */
bool pd_contents_target(struct pd_types *types, struct pd_contents address, uint64_t size,
                        struct pd_accessed *target);
