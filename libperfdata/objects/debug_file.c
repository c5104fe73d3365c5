/* The search for an object's separate debug information. A candidate must have the right build id,
 * or the checksum that the debug link gives. */
#include "objects/debuginfod.h"
#include "objects/finder.h"

#include <libdeflate.h>
#include <stdarg.h>
#include <stdio.h>

struct search {
    struct pd_finder *finder;
    struct pd_build_id id;
    uint32_t checksum;
    struct stat own; /* a debug link can have its binary's name */

    char found[2 * PATH_MAX];
    struct stat status;
    bool done; /* not if `found` has only symbols, as a better file may come */
    char rejected[2 * PATH_MAX + 64];
    perfdata_error *error;
};

/* DWARF 5 has the same section in a file and in its supplement, with a checksum for an id. */
static struct pd_build_id read_debug_sup(struct pd_elf *file, bool of_supplement, const char **name)
{
    struct pd_cursor link = pd_section_bytes(file, pd_debug_section(file, "sup"));
    pd_take(&link, 2); /* version */
    bool is_supplement = pd_u8(&link);
    *name = pd_text(&link);
    pd_take(&link, 1); /* the checksum's size */
    return pd_build_id(link.at, is_supplement == of_supplement ? pd_left(&link) : 0);
}

static struct pd_build_id read_supplement_link(struct pd_elf *file, const char **name)
{
    struct pd_cursor link = pd_section_bytes(file, pd_elf_section(file, ".gnu_debugaltlink", NULL));
    if (!pd_left(&link))
        return read_debug_sup(file, false, name);
    *name = pd_text(&link);
    return pd_build_id(link.at, pd_left(&link));
}

static uint32_t checksum_of(struct pd_elf *file)
{
    uint8_t block[1 << 16];
    uint32_t checksum = 0;
    for (uint64_t offset = 0; offset < file->size; offset += sizeof block) {
        size_t size = MIN(sizeof block, file->size - offset);
        if (!pd_elf_read(file, block, size, offset))
            break;
        checksum = libdeflate_crc32(checksum, block, size);
    }
    return checksum;
}

static bool is_match(const struct search *search, struct pd_elf *file)
{
    const char *name;
    struct pd_build_id id =
        file->build_id.size ? file->build_id : read_debug_sup(file, true, &name);
    return search->id.size ? pd_same_build_id(&id, &search->id)
                           : checksum_of(file) == search->checksum;
}

static perfdata_error *consider(struct search *search, const char *path)
{
    AUTO(pd_elf_close) struct pd_elf file = {0};
    TRY(pd_elf_open(&file, path));
    if (!file.elf && (file.file.failure == EACCES || file.file.failure == ENOEXEC) &&
        !*search->rejected)
        snprintf(search->rejected, sizeof search->rejected, "%s %s", path,
                 file.file.failure == EACCES ? "may not be read" : "is not an ELF file");
    if (!file.elf || pd_same_contents(&file.file.status, &search->own))
        return NULL;
    bool has_debug = pd_elf_has_dwarf(&file) || pd_debug_section(&file, "str");
    if (!is_match(search, &file)) {
        if (has_debug && !*search->rejected)
            snprintf(search->rejected, sizeof search->rejected, "%s is of another build", path);
    } else if (has_debug || (!*search->found && pd_elf_section(&file, ".symtab", NULL))) {
        snprintf(search->found, sizeof search->found, "%s", path);
        search->status = file.file.status;
        search->done = has_debug;
    } else if (!elf_nextscn(file.elf, NULL) && !*search->rejected) {
        snprintf(search->rejected, sizeof search->rejected, "%s is cut short", path);
    }
    return pd_elf_release_fd(&file);
}

PRINTF_LIKE(2, 3) static void try(struct search *search, const char *format, ...)
{
    if (search->done || search->error)
        return;
    char path[sizeof search->found];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    search->error = consider(search, path);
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

static void try_last_resorts(struct search *search)
{
    const char *path = NULL;
    if (!search->done && !search->error && search->id.size)
        search->error =
            pd_folder_index_find(&search->finder->named_files, &search->id, true, &path);
    if (path)
        try(search, "%s", path);
    AUTO_FREE char *fetched =
        search->done || search->error
            ? NULL
            : pd_debuginfod_fetch(search->finder->debuginfod, &search->id, true);
    if (fetched)
        try(search, "%s", fetched);
}

static void try_by_name(struct search *search, const struct pd_binary *binary, const char *name)
{
    const char *found = binary->file.path, *recorded = binary->plain_path;
    try(search, "%.*s%s", pd_folder_length(found), found, name);
    try(search, "%.*s.debug/%s", pd_folder_length(found), found, name);
    VEC_FOREACH (folder, &search->finder->debug_dirs) {
        try(search, "%s%.*s%s", *folder, pd_folder_length(recorded), recorded, name);
        try(search, "%s/%s", *folder, name);
    }
}

/* An unstripped copy, or a debug file that was never linked. */
static void try_own_name(struct search *search, const struct pd_binary *binary)
{
    const char *base = basename(binary->plain_path), *suffix = pd_compression_suffix(base);
    int length = suffix ? (int)(suffix - base) : NAME_MAX;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s.debug", length, base);
    try_by_name(search, binary, name);
    snprintf(name, sizeof name, "%.*s", length, base);
    try_by_name(search, binary, name);
}

static perfdata_error *search_for(struct pd_binary *binary, struct pd_elf *file)
{
    if (pd_elf_has_dwarf(file)) {
        binary->debug_path = binary->file.path;
        return NULL;
    }
    struct search search = {
        .finder = binary->finder, .id = binary->build_id, .own = file->file.status};
    try_by_build_id(&search);
    struct pd_cursor link = pd_section_bytes(file, pd_elf_section(file, ".gnu_debuglink", NULL));
    const char *name = pd_text(&link);
    pd_take(&link, -(strlen(name) + 1) % 4);
    search.checksum = pd_u32(&link);
    if (!link.failed)
        try_by_name(&search, binary, name);
    if (search.id.size)
        try_own_name(&search, binary);
    try_last_resorts(&search);
    TRY(search.error);
    binary->debug_status = search.status;
    if (*search.found)
        TRY_ALLOC(binary->debug_path = pd_arena_printf(&binary->arena, "%s", search.found));
    if (*search.rejected && !search.done)
        TRY_ALLOC(binary->debug_rejected = pd_arena_printf(&binary->arena, "%s", search.rejected));
    return NULL;
}

perfdata_error *pd_binary_open_debug(struct pd_binary *binary, struct pd_elf *own,
                                     struct pd_elf *file)
{
    pthread_mutex_lock(&binary->lock);
    perfdata_error *error = binary->searched_debug ? NULL : search_for(binary, own);
    binary->searched_debug = true;
    pthread_mutex_unlock(&binary->lock);
    return error || !binary->debug_path || binary->debug_path == binary->file.path
               ? error
               : pd_open_unchanged(file, binary->debug_path, &binary->debug_status);
}

perfdata_error *pd_binary_open_supplement(const struct pd_binary *binary, struct pd_elf *debug,
                                          struct pd_elf *file, const char **wanted)
{
    const char *name, *symfs = binary->finder->options->symfs;
    struct search search = {.finder = binary->finder, .id = read_supplement_link(debug, &name)};
    *wanted = search.id.size ? name : NULL;
    if (!search.id.size)
        return NULL;
    try_by_build_id(&search);
    char real[PATH_MAX];
    if (*name != '/' && realpath(binary->debug_path, real))
        try(&search, "%.*s%s", pd_folder_length(real), real, name);
    if (*name == '/' && symfs)
        try(&search, "%s%s", symfs, name);
    if (*name == '/')
        try(&search, "%s", name);
    VEC_FOREACH (folder, &search.finder->debug_dirs) {
        if (strstr(name, "/.dwz/"))
            try(&search, "%s%s", *folder, strstr(name, "/.dwz/"));
        try(&search, "%s/%s", *folder, name + pd_folder_length(name));
    }
    try_last_resorts(&search);
    return search.error || !search.done ? search.error
                                        : pd_open_unchanged(file, search.found, &search.status);
}
