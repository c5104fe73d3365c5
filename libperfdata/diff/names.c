#include "diff/names.h"

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

enum { HASH_DIGITS = 16 };

static void drop_from(char *name, const char *mark)
{
    char *found = strstr(name, mark);
    if (found && found > name)
        *found = '\0';
}

/* The length of a version or hash such as .1, -2 or -0123456789abcdef at `text`; or 0. */
static size_t version_length(const char *text)
{
    if (*text != '.' && *text != '-')
        return 0;
    size_t hash = strspn(text + 1, hex_digits);
    size_t length = hash >= HASH_DIGITS ? hash : strspn(text + 1, digits);
    char next = text[1 + length];
    return length && (!next || next == '.' || next == '-') ? 1 + length : 0;
}

void pd_stabilize_object(char *path)
{
    drop_from(path, " (deleted)");
    const char *slash = strrchr(path, '/'), *name = slash && slash[1] ? slash + 1 : path;
    char *out = path;
    for (const char *at = name; *at;) {
        size_t version = at > name ? version_length(at) : 0;
        if (version)
            at += version;
        else
            *out++ = *at++;
    }
    *out = '\0';
}

perfdata_error *pd_spell_object(struct pd_object_names *names, const char *path,
                                uint32_t spellings[PD_OBJECT_SPELLINGS])
{
    AUTO_FREE char *stable = strdup(path = path ?: "");
    TRY_ALLOC(stable);
    pd_stabilize_object(stable);
    TRY(pd_strings_add(&names->texts, stable, &spellings[0]));
    const char *start = path + strlen(path);
    for (int i = 1; i < PD_OBJECT_SPELLINGS; i++) {
        start = memrchr(path, '/', start - path) ?: path;
        TRY(pd_strings_add(&names->texts, start, &spellings[i]));
    }
    return NULL;
}

/* `perf inject` writes a file for each piece of JIT code, and a function can have several. */
perfdata_error *pd_note_objects(struct pd_object_names *names, const struct pd_objects *objects)
{
    AUTO(pd_map_free) struct pd_map firsts = {0};
    VEC_FOREACH (item, &objects->list) {
        const struct pd_object *object = *item;
        uint32_t spellings[PD_OBJECT_SPELLINGS];
        if (!object->files.build_id || pd_starts_with(basename(object->path), "jitted-"))
            continue;
        TRY(pd_spell_object(names, object->path, spellings));
        for (int i = 0; i < PD_OBJECT_SPELLINGS; i++) {
            uint64_t key = (uint64_t)spellings[i] * PD_OBJECT_SPELLINGS + i;
            const struct pd_object *first = pd_map_get_pointer(&firsts, key);
            if (!first)
                TRY(pd_map_add_pointer(&firsts, key, object));
            else if (!pd_same_text(first->files.build_id, object->files.build_id) &&
                     !pd_same_text(first->path, object->path))
                TRY(pd_map_set(&names->ambiguous, key, true));
        }
    }
    return NULL;
}

perfdata_error *pd_name_object(struct pd_object_names *names, const char *path, uint32_t *name)
{
    uint32_t spellings[PD_OBJECT_SPELLINGS];
    TRY(pd_spell_object(names, path, spellings));
    int i = 0;
    while (i + 1 < PD_OBJECT_SPELLINGS &&
           pd_map_get(&names->ambiguous, (uint64_t)spellings[i] * PD_OBJECT_SPELLINGS + i))
        i++;
    *name = spellings[i];
    return NULL;
}

void pd_object_names_free(struct pd_object_names *names)
{
    pd_strings_free(&names->texts);
    pd_map_free(&names->ambiguous);
}
