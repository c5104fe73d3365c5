#include "dwarf/split.h"

#include "dwarf/line_table.h"
#include <stdarg.h>
#include <stdio.h>

struct pd_split_file {
    struct pd_elf elf;
    struct pd_dwarf_file dwarf;
};

struct search {
    struct pd_split_files *files;
    struct pd_unit *skeleton, *found;
    const char *stale;
    perfdata_error *error;
};

static void free_file(struct pd_split_file **file)
{
    if (!*file)
        return;
    pd_line_tables_free(&(*file)->dwarf);
    pd_dwarf_file_free(&(*file)->dwarf);
    pd_elf_close(&(*file)->elf);
    free(*file);
}

/* Where a unit's part of each section starts: 0, except in a package. */
struct parts {
    uint64_t info, abbreviations, strings, lists;
};

/* DWARF 5 starts a unit's offsets of strings, and its lists of ranges, with a header. */
static void attach(struct pd_unit *unit, struct pd_unit *skeleton, struct parts parts)
{
    size_t length_size = unit->offset_size == 8 ? 12 : 4;
    struct pd_entry root;
    unit->skeleton = skeleton;
    unit->base_address = skeleton->base_address;
    unit->strings_base = parts.strings + (unit->version >= 5 ? length_size + 4 : 0);
    unit->lists_base = parts.lists + length_size + 8;
    unit->ranges_base = unit->version < 5 && pd_unit_root(skeleton, &root)
                            ? pd_entry_number(&root, DW_AT_GNU_ranges_base, 0)
                            : parts.lists;
}

/* A package's index is a hash table from ids to rows, and a row has the unit's part of each
 * section. */
static bool look_up(struct pd_dwarf_file *package, uint64_t id, struct parts *parts)
{
    struct pd_cursor in = pd_section_at(&package->sections[PD_DEBUG_CU_INDEX], 0, UINT64_MAX);
    bool is_gnu = pd_u32(&in) == 2; /* DWARF 5 numbers the sections in another way */
    uint64_t column_count = pd_u32(&in);
    pd_take(&in, 4); /* the number of units */
    uint64_t slots = pd_u32(&in), row = 0;
    struct pd_words ids = pd_take_words(&in, slots, 1);
    const uint8_t *rows = pd_take(&in, 4 * slots);
    struct pd_cursor columns = pd_take_cursor(&in, 4 * column_count);
    for (uint64_t i = 0, at = id; !in.failed && i < slots; i++, at += id >> 32 | 1) {
        size_t slot = at & (slots - 1);
        row = pd_load(rows + 4 * slot, 4, in.swap);
        if (!row || pd_word(&ids, slot) == id)
            break;
        row = 0;
    }
    pd_take(&in, (row - 1) * 4 * column_count);
    while (row && pd_left(&columns)) {
        uint32_t kind = pd_u32(&columns), offset = pd_u32(&in);
        if (kind == DW_SECT_INFO)
            parts->info = offset;
        else if (kind == DW_SECT_ABBREV)
            parts->abbreviations = offset;
        else if (kind == DW_SECT_STR_OFFSETS)
            parts->strings = offset;
        else if (kind == DW_SECT_RNGLISTS && !is_gnu)
            parts->lists = offset;
    }
    return row && !in.failed;
}

static struct pd_unit *find_in_package(struct pd_dwarf_file *package, struct pd_unit *skeleton)
{
    struct parts parts = {0};
    struct pd_unit *unit =
        look_up(package, skeleton->id, &parts) ? pd_dwarf_add_unit(package, parts.info) : NULL;
    if (!unit)
        return NULL;
    unit->abbreviations_offset += parts.abbreviations;
    attach(unit, skeleton, parts);
    return pd_unit_start(unit) ? unit : NULL;
}

/* The file's other units are attached too, because entries can refer to them. */
static struct pd_unit *find_in_file(struct pd_dwarf_file *file, struct pd_unit *skeleton)
{
    struct pd_unit *found = NULL;
    pd_dwarf_list_units(file);
    VEC_FOREACH (item, &file->units) {
        attach(item->unit, skeleton, (struct parts){0});
        if (item->unit->id == skeleton->id)
            found = item->unit;
    }
    return found;
}

/* Without a skeleton, the search is for packages, and keeps all that it finds. */
static perfdata_error *consider(struct search *search, const char *path)
{
    struct pd_split_files *files = search->files;
    AUTO(free_file) struct pd_split_file *file = calloc(1, sizeof *file);
    TRY_ALLOC(file);
    TRY(pd_elf_open(&file->elf, path));
    if (!file->elf.elf)
        return NULL;
    for (size_t i = 0; i < files->package_count; i++)
        if (pd_same_contents(&files->files.items[i]->elf.file.status, &file->elf.file.status))
            return NULL;
    TRY(pd_dwarf_file_open(&file->dwarf, &file->elf, true, 1));
    struct pd_unit *unit = search->skeleton ? find_in_file(&file->dwarf, search->skeleton) : NULL;
    TRY(pd_elf_release_fd(&file->elf));
    if (search->skeleton && !unit) {
        TRY_ALLOC(search->stale = pd_arena_printf(&files->arena, "%s", path));
        return NULL;
    }
    TRY(VEC_PUSH(&files->files, file));
    file = NULL;
    files->package_count += !search->skeleton;
    search->found = unit;
    return NULL;
}

PRINTF_LIKE(2, 3) static void try(struct search *search, const char *format, ...)
{
    char path[3 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (!search->error && !search->found)
        search->error = consider(search, path);
}

static perfdata_error *find_packages(struct pd_split_files *files)
{
    const struct pd_binary *binary = files->binary;
    const char *recorded = binary->object->path, *debug = binary->debug_path;
    struct search search = {.files = files};
    files->sought_packages = true;
    try(&search, "%s.dwp", binary->file.path);
    try(&search, "%s.dwp", debug);
    if (pd_ends_with(debug, ".debug"))
        try(&search, "%.*s.dwp", (int)(strlen(debug) - strlen(".debug")), debug);
    VEC_FOREACH (folder, &binary->finder->debug_dirs) {
        try(&search, "%s%s.dwp", *folder, recorded);
        try(&search, "%s/%s.dwp", *folder, basename(recorded));
    }
    return search.error;
}

static void find_own_file(struct search *search, const char *name, const char *home)
{
    const struct pd_binary *binary = search->files->binary;
    const char *debug = binary->debug_path, *symfs = binary->finder->options->symfs;
    int beside = pd_folder_length(debug);
    char compiled[2 * PATH_MAX];
    snprintf(compiled, sizeof compiled, "%s%s%s", *name == '/' ? "" : home, *name == '/' ? "" : "/",
             name);
    try(search, "%.*s%s", beside, debug, name);
    try(search, "%.*s%s", *compiled == '/' ? 0 : beside, debug, compiled);
    try(search, "%.*s%s", beside, debug, basename(name));
    if (symfs)
        try(search, "%s/%s", symfs, compiled);
    VEC_FOREACH (folder, &binary->finder->debug_dirs) {
        try(search, "%s/%s", *folder, name);
        try(search, "%s/%s", *folder, basename(name));
    }
}

perfdata_error *pd_find_split_unit(struct pd_split_files *files, struct pd_unit *skeleton,
                                   struct pd_unit **split)
{
    struct pd_entry root;
    *split = NULL;
    if (!skeleton->id || !pd_unit_root(skeleton, &root))
        return NULL;
    if (!files->sought_packages)
        TRY(find_packages(files));
    struct search search = {.files = files, .skeleton = skeleton};
    for (size_t i = 0; i < files->package_count && !search.found; i++) {
        struct pd_split_file *package = files->files.items[i];
        search.found = find_in_package(&package->dwarf, skeleton);
        search.stale = package->elf.file.path;
        TRY(pd_elf_release_fd(&package->elf));
    }
    const char *home = pd_entry_text(&root, DW_AT_comp_dir),
               *name = pd_entry_text(&root, DW_AT_dwo_name);
    if (name || (name = pd_entry_text(&root, DW_AT_GNU_dwo_name)))
        find_own_file(&search, name, home ? home : ".");
    if (!search.found && !files->missing) {
        files->missing = name ? name : "a .dwo file";
        files->stale = search.stale;
    }
    *split = search.found;
    return search.error;
}

const struct pd_dwarf_file *pd_split_file(const struct pd_split_files *files, size_t number)
{
    return number < files->files.count ? &files->files.items[number]->dwarf : NULL;
}

void pd_split_files_free(struct pd_split_files *files)
{
    VEC_FOREACH (file, &files->files)
        free_file(file);
    VEC_FREE(&files->files);
    pd_arena_free(&files->arena);
}
