/* The distinct stacks of one recording, and their names. An import builds this and the store loads
 * it again.
 *
 * Everything is numbered from 1 by its place in its array. Item 0 is all zero and means "none". */
#ifndef PD_PROFILE_PROFILE_H
#define PD_PROFILE_PROFILE_H

#include "base/text.h"

enum pd_frame_kind {
    PD_FRAME_IP = 0,     /* an exact address */
    PD_FRAME_RETURN = 1, /* looked up one byte earlier */
    PD_FRAME_LABEL = 2,  /* no address, such as [truncated] */
};

/* A stack is a node of a prefix tree. A parent's number is always below its child's. */
struct pd_stack {
    uint32_t parent; /* the callers; 0 at a root */
    uint32_t frame;
};

/* One place in machine code. It is shared by all processes, wherever they loaded the object. */
struct pd_frame {
    uint64_t offset;  /* in the object's file; the address itself where there is no file */
    uint64_t address; /* if it is the same in every process, else 0 */
    uint32_t object;
    /* Which of a process's copies of the object; in JIT code, which piece of it. */
    uint32_t placement;
    uint32_t first_location; /* `levels` of them, innermost first; all but the last are inlined */
    uint32_t symbol_offset;  /* from the start of the last one's function */
    uint16_t levels;         /* at least 1 */
    uint8_t kind;            /* enum pd_frame_kind */
};

struct pd_location {
    uint32_t function; /* never 0 */
    uint32_t file;     /* in `paths` */
    uint32_t line;
};

/* One for each object path and name. An object's unnamed frames share one with a NULL name. */
struct pd_function {
    const char *name;
    uint32_t object; /* 0 for labels, and for addresses that no mapping covers */
};

struct pd_profile {
    VEC(struct pd_stack) stacks;
    VEC(struct pd_frame) frames;
    VEC(struct pd_location) locations;
    VEC(struct pd_function) functions;
    struct pd_strings paths; /* of source files and mappings */
    struct pd_strings names; /* owns the functions' names */
};

/* Adds the items numbered 0 to a zeroed profile. */
perfdata_error *pd_profile_init(struct pd_profile *profile);
void pd_profile_free(struct pd_profile *profile);

#endif
