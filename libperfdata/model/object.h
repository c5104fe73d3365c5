/* The things that code is mapped from: programs, libraries, the kernel, a process's JIT code.
 *
 * An object has an identity, which is what the recording knows of it, and `files`, which is what
 * the search for its names found. The identity is stored, so the search can be repeated later. */
#pragma once

#include "base/text.h"

enum { PD_BUILD_ID_SIZE = 20, PD_BUILD_ID_TEXT_SIZE = 2 * PD_BUILD_ID_SIZE + 1 };

struct pd_build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[PD_BUILD_ID_SIZE];
};

/* All zeros, which a recorder writes for a file that it could not read, are no id. */
struct pd_build_id pd_build_id(const uint8_t *bytes, size_t size);

/* To and from lower-case hexadecimal. NULL stands for no id. */
const char *pd_build_id_text(char text[PD_BUILD_ID_TEXT_SIZE], const struct pd_build_id *id);
struct pd_build_id pd_parse_build_id(const char *text);

static inline bool pd_is_jitdump(const char *path)
{
    return pd_starts_with(basename(path), "jit-") && pd_ends_with(path, ".dump");
}

/* Old tables pad short ids with zeros, and the kernel cuts long ones. */
static inline bool pd_same_build_id(const struct pd_build_id *a, const struct pd_build_id *b)
{
    return a->size && b->size && !memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

/* What the kernel tells of one call of mmap(). */
struct pd_mmap {
    int32_t pid, tid;
    uint64_t time; /* 0 if it has none */
    uint64_t start, length, pgoff;
    const char *path;
    bool executable, has_protection, has_inode;
    uint32_t protection, flags, major, minor;
    uint64_t inode, generation;
    struct pd_build_id build_id;
};

static inline uint64_t pd_mmap_end(const struct pd_mmap *mmap)
{
    return mmap->start + MIN(mmap->length, UINT64_MAX - mmap->start);
}

enum pd_object_kind {
    PD_OBJECT_USER,
    PD_OBJECT_VDSO,
    PD_OBJECT_JIT, /* all of one process's anonymous code */
    PD_OBJECT_KERNEL,
    PD_OBJECT_MODULE,
    PD_OBJECT_BPF, /* or other code that the kernel generated; `path` is its name */
    PD_OBJECT_KINDS,
};

/* How sure it is that a file is the one that ran, from least to most. */
enum pd_status { PD_MISSING, PD_MISMATCHED, PD_UNVERIFIED, PD_VERIFIED, PD_STATUSES };

/* Whether a path meant the same to a process as to the recorder, which lists build ids by path. */
enum pd_root { PD_ROOT_UNKNOWN, PD_ROOT_RECORDERS, PD_ROOT_OTHER };

struct pd_object_files {
    bool sought; /* the object has frames, and the rest is set */
    enum pd_status status;
    const char *build_id;          /* the file's, or else the one that was wanted; may be NULL */
    const char *path, *debug_path; /* may be NULL */
};

/* Only `listed` and `files` change once it is added, and only while no other thread reads it. */
struct pd_object {
    uint32_t id; /* from 1 */
    enum pd_object_kind kind;
    const char *path;
    struct pd_mmap first;      /* the first mapping of it */
    struct pd_build_id listed; /* what the recorder found under its path afterwards */
    enum pd_root root;         /* of the first process to map it; it is not stored */
    /* Of the kernel: the symbol whose run-time address is `first.pgoff`. */
    const char *anchor;
    /* Of JIT code, about its process. */
    const struct pd_object *program; /* may be NULL */
    bool started_since;              /* the recording began */
    int32_t earlier_parent;          /* its parent, if it was forked before that; else 0 */

    struct pd_object_files files;
};

/* All zero is empty. The objects never move. */
struct pd_objects {
    VEC(struct pd_object *) list; /* by id - 1 */
    const struct pd_object *kernel;
    struct pd_map index;
    struct pd_arena arena;
};

/* Adds a copy of `model`, whose `id` and `path` are filled in from `first`. A kernel takes the
 * place of any earlier one in `kernel`. */
perfdata_error *pd_objects_add(struct pd_objects *objects, const struct pd_object *model,
                               const struct pd_object **object);

/* The object that a mapping is of, added if it is new. */
perfdata_error *pd_objects_intern(struct pd_objects *objects, enum pd_object_kind kind,
                                  const struct pd_mmap *mmap, const struct pd_object **object);

/* Makes up the kernel, unless there is one. */
perfdata_error *pd_objects_kernel(struct pd_objects *objects);

void pd_objects_free(struct pd_objects *objects);

#define PD_KERNEL_PATH "[kernel.kallsyms]"

static inline bool pd_is_kernel_object(const struct pd_object *object)
{
    return object->kind >= PD_OBJECT_KERNEL;
}

/* The page in which the kernel runs probed instructions. It has no file and no functions. */
static inline bool pd_is_uprobes(const struct pd_object *object)
{
    return pd_starts_with(object->path, "[uprobes");
}

/* Code that Android's runtime compiled, which simpleperf describes as it does a file. */
static inline bool pd_is_android_jit(const struct pd_object *object)
{
    return object->path && pd_starts_with(object->path, "[JIT ");
}

/* What viewers colour differently. */
enum pd_code_kind { PD_CODE_USER, PD_CODE_KERNEL, PD_CODE_JIT };

static inline enum pd_code_kind pd_code_kind(const struct pd_object *object)
{
    if (object->kind == PD_OBJECT_JIT || pd_is_android_jit(object))
        return PD_CODE_JIT;
    return pd_is_kernel_object(object) ? PD_CODE_KERNEL : PD_CODE_USER;
}
