/* The things that code is mapped from, as the recording identifies them. */
#ifndef PD_REPLAY_OBJECT_H
#define PD_REPLAY_OBJECT_H

#include "format/record.h"

enum pd_object_kind {
    PD_OBJECT_USER,
    PD_OBJECT_VDSO,
    PD_OBJECT_JIT, /* all of one process's anonymous code */
    PD_OBJECT_KERNEL,
    PD_OBJECT_MODULE,
    PD_OBJECT_BPF, /* or other code that the kernel generated; `path` is its name */
};

/* It never changes, so any thread may read it. */
struct pd_object {
    uint32_t id; /* from 1 */
    enum pd_object_kind kind;
    const char *path;
    struct pd_mmap first; /* the first mapping of it */
    /* Of the kernel: the symbol whose run-time address is `first.pgoff`. */
    const char *anchor;
    /* Of JIT code, about its process. */
    const struct pd_object *program; /* may be NULL */
    bool started_since;              /* the recording began */
    int32_t earlier_parent;          /* its parent, if it was forked before that; else 0 */
};

struct pd_objects {
    VEC(struct pd_object *) list; /* by id - 1 */
    struct pd_map index;
    struct pd_arena arena;
};

/* Adds a copy of `model`, whose `id` and `path` are filled in from `first`. */
perfdata_error *pd_objects_add(struct pd_objects *objects, const struct pd_object *model,
                               const struct pd_object **object);

/* The object that a mapping is of, added if it is new. */
perfdata_error *pd_objects_intern(struct pd_objects *objects, enum pd_object_kind kind,
                                  const struct pd_mmap *mmap, const struct pd_object **object);

void pd_objects_free(struct pd_objects *objects);

static inline bool pd_is_kernel_object(const struct pd_object *object)
{
    return object->kind >= PD_OBJECT_KERNEL;
}

#endif
