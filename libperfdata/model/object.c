#include "model/object.h"

struct pd_build_id pd_build_id(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[PD_BUILD_ID_SIZE];
    struct pd_build_id id = {.size = bytes ? MIN(size, PD_BUILD_ID_SIZE) : 0};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    if (!memcmp(id.bytes, zeros, sizeof zeros))
        id.size = 0;
    return id;
}

const char *pd_build_id_text(char text[PD_BUILD_ID_TEXT_SIZE], const struct pd_build_id *id)
{
    return id->size ? pd_hex(text, id->bytes, id->size) : NULL;
}

struct pd_build_id pd_parse_build_id(const char *text)
{
    struct pd_build_id id = {0};
    size_t digits = text ? strspn(text, "0123456789abcdef") : 0;
    for (; id.size < MIN(digits / 2, PD_BUILD_ID_SIZE); text += 2)
        id.bytes[id.size++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return id;
}

perfdata_error *pd_objects_add(struct pd_objects *objects, const struct pd_object *model,
                               const struct pd_object **result)
{
    struct pd_object *object = pd_arena_copy(&objects->arena, model, sizeof *model);
    TRY_ALLOC(object);
    object->path = pd_arena_copy(&objects->arena, model->first.path, strlen(model->first.path));
    TRY_ALLOC(object->first.path = object->path);
    TRY(VEC_PUSH(&objects->list, object));
    object->id = objects->list.count;
    if (object->kind == PD_OBJECT_KERNEL)
        objects->kernel = object;
    *result = object;
    return NULL;
}

perfdata_error *pd_objects_kernel(struct pd_objects *objects)
{
    struct pd_object model = {.kind = PD_OBJECT_KERNEL, .first.path = PD_KERNEL_PATH};
    return objects->kernel ? NULL : pd_objects_add(objects, &model, &objects->kernel);
}

static bool is_archive(const char *path)
{
    return pd_ends_with(path, ".apk") || pd_ends_with(path, ".zip") || pd_ends_with(path, ".jar");
}

/* What tells objects of one path apart: the kernel's by their place, a 32-bit process's vdso from a
 * 64-bit one's by its being low in memory, and the libraries in an archive by their offset. A
 * file's data is apart from its code, so that the first mapping of an object with frames is one of
 * code. */
static uint64_t variant(enum pd_object_kind kind, const struct pd_mmap *mmap)
{
    if (kind == PD_OBJECT_VDSO)
        return mmap->start <= UINT32_MAX;
    if (kind != PD_OBJECT_USER)
        return mmap->start;
    return pd_hash_pair(mmap->inode, is_archive(mmap->path) ? mmap->pgoff : 0) << 1 |
           mmap->executable;
}

static bool is_same(const struct pd_object *object, enum pd_object_kind kind,
                    const struct pd_mmap *b)
{
    const struct pd_mmap *a = &object->first;
    /* The mappings that perf reads from /proc have no generation. */
    return object->kind == kind && variant(kind, a) == variant(kind, b) && a->major == b->major &&
           a->minor == b->minor &&
           (a->generation == b->generation || !a->generation || !b->generation) &&
           !memcmp(&a->build_id, &b->build_id, sizeof a->build_id) && !strcmp(a->path, b->path);
}

static const struct pd_object *find(const struct pd_objects *objects, uint64_t hash,
                                    enum pd_object_kind kind, const struct pd_mmap *mmap)
{
    MAP_FOREACH_MATCH (slot, &objects->index, hash)
        if (is_same(slot->pointer, kind, mmap))
            return slot->pointer;
    return NULL;
}

perfdata_error *pd_objects_intern(struct pd_objects *objects, enum pd_object_kind kind,
                                  const struct pd_mmap *mmap, const struct pd_object **object)
{
    uint64_t hash = pd_hash_pair(pd_hash_bytes(mmap->path, strlen(mmap->path)) +
                                     pd_hash_bytes(&mmap->build_id, sizeof mmap->build_id),
                                 variant(kind, mmap));
    hash = pd_hash_pair(hash + kind, (uint64_t)mmap->major << 32 | mmap->minor);
    if ((*object = find(objects, hash, kind, mmap)))
        return NULL;
    /* An inode's first generation is filed without it, so that a mapping that has none finds it. */
    if (pd_map_get(&objects->index, hash)) {
        hash = pd_hash_pair(hash, mmap->generation);
        if ((*object = find(objects, hash, kind, mmap)))
            return NULL;
    }
    TRY(pd_objects_add(objects, &(struct pd_object){.kind = kind, .first = *mmap}, object));
    return pd_map_add_pointer(&objects->index, hash, *object);
}

void pd_objects_free(struct pd_objects *objects)
{
    VEC_FREE(&objects->list);
    pd_map_free(&objects->index);
    pd_arena_free(&objects->arena);
}
