/* The distinct stacks of one recording, and their names.
 *
 * A stack is a frame and the stack that called it. A frame is a place in an object's code. Those
 * come from the recording, and only grow. Names are a layer on top, which can be replaced: they
 * give each frame its locations, each of which is a function, a file and a line.
 *
 * Everything is numbered from 1 by its place in its array. Item 0 is all zero and means "none". */
#pragma once

#include "model/object.h"

enum pd_frame_kind {
    PD_FRAME_IP = 0,     /* an exact address */
    PD_FRAME_RETURN = 1, /* looked up one byte earlier */
    PD_FRAME_LABEL = 2,  /* no address, such as [truncated] */
    /* Somewhere in the function that starts at the offset, so it has no line. */
    PD_FRAME_FUNCTION = 3,
};

/* What was inferred about a frame, as bits. */
enum pd_inference {
    PD_RESTORED = 1, /* the sample lacked it, and the machine code shows that it was there */
    PD_JOINED = 2,   /* the sample's stack was cut here, and its callers are from other samples */
};

/* A label frame has its number as its offset. */
enum pd_label {
    PD_LABEL_TRUNCATED,
    PD_LABEL_BLOCKED,
    PD_LABEL_PREEMPTED,
    PD_LABEL_WOKEN,
    PD_LABELS
};

#define PD_TRUNCATED "[truncated]"

/* A stack is a node of a prefix tree. A parent's number is always below its child's. */
struct pd_stack {
    uint32_t parent; /* the callers; 0 at a root */
    uint32_t frame;
};
typedef VEC(struct pd_stack) pd_stacks;

/* One place in machine code. It is shared by all processes, wherever they loaded the object. */
struct pd_frame {
    uint64_t offset;  /* in the object's file; the address itself where there is no file */
    uint64_t address; /* if it is the same in every process, else 0 */
    uint32_t object;
    /* Which of a process's copies of the object; in JIT code, which piece of it. */
    uint32_t placement;
    uint8_t kind;      /* enum pd_frame_kind */
    uint8_t inference; /* enum pd_inference */

    /* The rest belongs to the names. */
    uint16_t levels;         /* at least 1 */
    uint32_t first_location; /* `levels` of them, innermost first; all but the last are inlined */
    uint32_t symbol_offset;  /* from the start of the last one's function */
    uint64_t elf_address;    /* as the object's symbols count; 0 if its file was not found */
};

/* A return address lies after its call, and maybe in the next function. This is inside the call. */
static inline uint64_t pd_frame_inside(const struct pd_frame *frame)
{
    return frame->offset - (frame->kind == PD_FRAME_RETURN);
}

/* Whether it is at one instruction. */
static inline bool pd_has_place(const struct pd_frame *frame)
{
    return frame->kind <= PD_FRAME_RETURN;
}

struct pd_location {
    uint32_t function; /* never 0 */
    uint32_t file;     /* in `paths` */
    uint32_t line;
    uint32_t start_line; /* of the function, which only Go's have; or 0 */
};

/* One for each object path and name. An object's unnamed frames share one with a NULL name. */
struct pd_function {
    const char *name, *short_name; /* both or neither; names/pieces.h */
    uint32_t object;               /* 0 for labels, and for addresses that no mapping covers */
};

struct pd_profile {
    struct pd_objects objects;
    pd_stacks stacks;
    VEC(struct pd_frame) frames;
    VEC(uint32_t) moved_frames; /* whose object or placement is another since they had names */

    VEC(struct pd_location) locations;
    VEC(struct pd_function) functions;
    struct pd_strings paths; /* of source files */
    struct pd_strings names; /* owns the functions' names */
};

/* Adds the items numbered 0 to a zeroed profile. */
perfdata_error *pd_profile_init(struct pd_profile *profile);
void pd_profile_free(struct pd_profile *profile);

/* Object 0 has no path. */
const struct pd_object *pd_object_of(const struct pd_profile *profile, uint32_t object);

static inline const struct pd_object *pd_function_object(const struct pd_profile *profile,
                                                         uint32_t function)
{
    return pd_object_of(profile, profile->functions.items[function].object);
}

/* A function's name. One without is called after its object, as in [libc.so.6]. Returns NULL when
 * memory runs out. */
const char *pd_function_title(struct pd_arena *arena, const struct pd_profile *profile,
                              uint32_t function);

/* The same for the unnamed code of an object, whose path may be NULL. */
const char *pd_unnamed_title(struct pd_arena *arena, const char *path);

/* Sets `path` to the locations of a stack, the innermost first. */
typedef VEC(uint32_t) pd_path;
perfdata_error *pd_stack_path(const struct pd_profile *profile, uint32_t stack, pd_path *path);

/* Each stack's place in a depth-first walk of the tree. The caller frees the array. */
perfdata_error *pd_rank_stacks(const struct pd_profile *profile, uint32_t **ranks);

/* Gives a function copies of its names, as valid text. A short name that is NULL is made. */
perfdata_error *pd_name_function(struct pd_profile *profile, struct pd_function *function,
                                 const char *name, const char *short_name);

/* Finds the functions of a profile that is being named. All zero is empty. */
struct pd_function_index {
    struct pd_strings object_paths;
    struct pd_map numbers; /* by the numbers of an object's path and of a name */
};

/* Sets `*function` to the one with the model's name in an object of the same path, which is added
 * if it is new. A short name that the model lacks is made from its name. */
perfdata_error *pd_intern_function(struct pd_profile *profile, struct pd_function_index *index,
                                   struct pd_function model, uint32_t *function);
void pd_function_index_free(struct pd_function_index *index);

enum { PD_MOST_ITEMS = INT32_MAX }; /* frames or stacks in a profile */

NEVER_NULL static inline perfdata_error *pd_too_many(const char *things)
{
    return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                    "there are more than %d distinct %s; record for a shorter time", PD_MOST_ITEMS,
                    things);
}

#define PD_BRANCHES_OFF (UINT32_C(1) << 31)

struct pd_branch_slot {
    uint32_t parent, child;
};

/* The children of each stack. A stack's first child is nearly always the next stack, so only the
 * other children need a hash table. All zero is a tree of stack 0 alone. */
struct pd_children {
    VEC(uint32_t) frames; /* from stack 1 on, with PD_BRANCHES_OFF for those in the table */
    struct pd_branch_slot *slots;
    size_t capacity, count;
};

static inline uint64_t pd_branch_hash(uint32_t parent, uint32_t frame)
{
    return pd_hash((uint64_t)parent << 32 | frame);
}

/* The child of `parent` with `frame`, or 0. */
static inline uint32_t pd_child_stack(const struct pd_children *branches, uint32_t parent,
                                      uint32_t frame)
{
    const uint32_t *frames = branches->frames.items;
    if (parent == branches->frames.count)
        return 0;
    if (frames[parent] == frame)
        return parent + 1;
    for (size_t i = pd_branch_hash(parent, frame); branches->count; i++) {
        struct pd_branch_slot slot = branches->slots[i & (branches->capacity - 1)];
        if (!slot.child ||
            (slot.parent == parent && frames[slot.child - 1] == (frame | PD_BRANCHES_OFF)))
            return slot.child;
    }
    return 0;
}

perfdata_error *pd_add_branch(struct pd_children *branches, uint32_t parent, uint32_t child);

/* Moves `*stack` to its child with `frame`. If that is new, it is added to `stacks`. */
static inline __attribute__((always_inline)) perfdata_error *
pd_descend(struct pd_children *branches, pd_stacks *stacks, uint32_t frame, uint32_t *stack)
{
    uint32_t parent = *stack, last = branches->frames.count;
    if ((*stack = pd_child_stack(branches, parent, frame)))
        return NULL;
    if (last + 1 == PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    *stack = last + 1;
    TRY(VEC_PUSH(&branches->frames, parent == last ? frame : frame | PD_BRANCHES_OFF));
    if (parent != last)
        TRY(pd_add_branch(branches, parent, *stack));
    return VEC_PUSH(stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

void pd_children_free(struct pd_children *branches);
