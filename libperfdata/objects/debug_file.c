/* The search for an object's separate debug information. A candidate must have the right build id,
 * or the checksum that the debug link gives. */
#include "objects/debuginfod.h"
#include "objects/finder.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

struct search {
    const struct pd_finder *finder;
    struct pd_build_id id;
    uint32_t checksum;
    struct stat own; /* a debug link can have its binary's name */
    char found[2 * PATH_MAX];
    bool done; /* not if `found` has only symbols, as a better file may come */
};

/* DWARF 5 has the same section in a file and in its supplement, with a checksum for an id. */
static struct pd_build_id read_debug_sup(Elf *elf, bool of_supplement, const char **name)
{
    struct pd_cursor link = pd_debug_bytes(elf, "sup");
    pd_take(&link, 2); /* version */
    bool is_supplement = pd_u8(&link);
    *name = pd_text(&link);
    pd_take(&link, 1); /* the checksum's size */
    return pd_build_id(link.at, is_supplement == of_supplement ? pd_left(&link) : 0);
}

static struct pd_build_id read_supplement_link(Elf *elf, const char **name)
{
    struct pd_cursor link = pd_section_bytes(elf, pd_elf_section(elf, ".gnu_debugaltlink", NULL));
    if (!pd_left(&link))
        return read_debug_sup(elf, false, name);
    *name = pd_text(&link);
    return pd_build_id(link.at, pd_left(&link));
}

static bool is_match(const struct search *search, struct pd_elf *file)
{
    struct pd_build_id id = pd_elf_build_id(file->elf);
    const char *name;
    if (!id.size)
        id = read_debug_sup(file->elf, true, &name);
    if (search->id.size)
        return pd_same_build_id(&id, &search->id);
    size_t size = 0;
    const char *bytes = elf_rawfile(file->elf, &size);
    return bytes && libdeflate_crc32(0, bytes, size) == search->checksum;
}

PRINTF_LIKE(2, 3) static void try(struct search *search, const char *format, ...)
{
    if (search->done)
        return;
    char path[sizeof search->found];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    AUTO(pd_elf_close) struct pd_elf file = {0};
    if (!pd_elf_open(&file, path) ||
        (file.status.st_ino == search->own.st_ino && file.status.st_dev == search->own.st_dev) ||
        !is_match(search, &file))
        return;
    search->done = pd_elf_has_dwarf(file.elf) || pd_elf_section(file.elf, ".debug_str", NULL);
    if (search->done || (!*search->found && pd_elf_section(file.elf, ".symtab", NULL)))
        memcpy(search->found, path, sizeof path);
}

static void try_by_build_id(struct search *search)
{
    if (!search->id.size)
        return;
    char id[PD_ID_PATH_SIZE];
    pd_id_path(id, &search->id);
    VEC_FOREACH (folder, &search->finder->debug_dirs)
        try(search, "%s/.build-id/%s.debug", *folder, id);
    if (search->finder->cache) {
        try(search, "%s/.build-id/%s/debug", search->finder->cache, id);
        try(search, "%s/.build-id/%s/elf", search->finder->cache, id); /* from before a strip */
    }
}

static void try_server(struct search *search)
{
    AUTO_FREE char *fetched =
        search->done ? NULL : pd_debuginfod_fetch(search->finder->debuginfod, &search->id, true);
    if (fetched)
        try(search, "%s", fetched);
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static void try_by_name(struct search *search, const struct pd_binary *binary, const char *name)
{
    const char *found = binary->file.path, *recorded = binary->object->path;
    try(search, "%.*s%s", folder_length(found), found, name);
    try(search, "%.*s.debug/%s", folder_length(found), found, name);
    VEC_FOREACH (folder, &search->finder->debug_dirs) {
        try(search, "%s%.*s%s", *folder, folder_length(recorded), recorded, name);
        try(search, "%s/%s", *folder, name);
    }
}

static perfdata_error *search_for(struct pd_binary *binary, struct pd_elf *file)
{
    if (pd_elf_has_dwarf(file->elf)) {
        binary->debug_path = binary->file.path;
        return NULL;
    }
    struct search search = {binary->finder, binary->build_id, .own = file->status};
    try_by_build_id(&search);
    struct pd_cursor link =
        pd_section_bytes(file->elf, pd_elf_section(file->elf, ".gnu_debuglink", NULL));
    const char *name = pd_text(&link);
    pd_take(&link, -(strlen(name) + 1) % 4);
    search.checksum = pd_u32(&link);
    if (!link.failed)
        try_by_name(&search, binary, name);
    if (search.id.size) { /* an unstripped copy, or a debug file that was never linked */
        char own[PATH_MAX];
        const char *base = binary->object->path + folder_length(binary->object->path);
        snprintf(own, sizeof own, "%s.debug", base);
        try_by_name(&search, binary, own);
        try_by_name(&search, binary, base);
    }
    try_server(&search);
    if (*search.found)
        TRY_ALLOC(binary->debug_path = pd_arena_printf(&binary->arena, "%s", search.found));
    return NULL;
}

perfdata_error *pd_binary_open_debug(struct pd_binary *binary, struct pd_elf *file)
{
    AUTO(pd_elf_close) struct pd_elf own = {0};
    TRY(pd_binary_open(binary, &own));
    if (!own.elf)
        return NULL;
    pthread_mutex_lock(&binary->lock);
    perfdata_error *error = binary->searched_debug ? NULL : search_for(binary, &own);
    binary->searched_debug = true;
    pthread_mutex_unlock(&binary->lock);
    if (!error && binary->debug_path)
        pd_elf_open(file, binary->debug_path);
    return error;
}

bool pd_binary_open_supplement(const struct pd_binary *binary, struct pd_elf *debug,
                               struct pd_elf *file)
{
    const char *name, *symfs = binary->finder->options->symfs;
    struct search search = {binary->finder, read_supplement_link(debug->elf, &name)};
    if (!search.id.size)
        return true;
    try_by_build_id(&search);
    AUTO_FREE char *real = realpath(binary->debug_path, NULL);
    if (*name != '/' && real)
        try(&search, "%.*s%s", folder_length(real), real, name);
    if (*name == '/' && symfs)
        try(&search, "%s%s", symfs, name);
    if (*name == '/')
        try(&search, "%s", name);
    VEC_FOREACH (folder, &search.finder->debug_dirs) {
        if (strstr(name, "/.dwz/"))
            try(&search, "%s%s", *folder, strstr(name, "/.dwz/"));
        try(&search, "%s/%s", *folder, name + folder_length(name));
    }
    try_server(&search);
    return search.done && pd_elf_open(file, search.found);
}
