#include "symbols/probe_points.h"

#include "code/returns.h"
#include "model/event_names.h"
#include "model/pattern.h"
#include "objects/finder.h"
#include "symbols/table.h"

#include <errno.h>

enum { MOST_FUNCTIONS = 64, LONGEST_FUNCTION = 1 << 24 };

struct search {
    const char *path, *name;
    struct pd_probe_points *points;
    struct pd_elf file, debug;
    pd_segments segments;
    struct pd_symbol_table table;
    VEC(struct pd_symbol) functions, cold_parts;
    struct pd_arena arena;
};

static void free_search(struct search *search)
{
    pd_symbols_free(&search->table);
    pd_elf_close(&search->file);
    pd_elf_close(&search->debug);
    VEC_FREE(&search->segments);
    VEC_FREE(&search->functions);
    VEC_FREE(&search->cold_parts);
    pd_arena_free(&search->arena);
}

static perfdata_error *open_debug_file(struct search *search)
{
    AUTO(pd_finder_free) struct pd_finder finder = {0};
    const struct perfdata_import_options options = {sizeof options};
    const struct pd_header header = {0};
    TRY(pd_finder_init(&finder, &(struct pd_description){0}, &header, &options));
    struct pd_binary binary = {.finder = &finder,
                               .plain_path = search->path,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .file.path = search->path,
                               .build_id = search->file.build_id};
    perfdata_error *error = pd_binary_open_debug(&binary, &search->file, &search->debug);
    search->arena = binary.arena;
    return error;
}

/* A part that the compiler split off is entered from the function's own start. */
static perfdata_error *consider(struct search *search, struct pd_symbol *symbol)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *name = symbol->name = pd_symbol_name(&search->table, symbol);
    if (!name || symbol->indirect)
        return NULL;
    struct pd_function function = {
        .name = pd_demangle(&arena, name, pd_symbol_mangling(&search->table, name))};
    TRY_ALLOC(function.name &&
              (function.short_name = pd_shorten_symbol(&arena, name, function.name)));
    if (strcmp(name, search->name) != 0 &&
        !pd_function_matches((struct pd_function_pattern){search->name}, &function))
        return NULL;
    VEC_FOREACH (known, &search->functions)
        if (known->start == symbol->start)
            return NULL;
    if (strstr(name, ".cold") || strstr(name, ".part."))
        return strstr(name, ".cold") ? VEC_PUSH(&search->cold_parts, *symbol) : NULL;
    if (search->functions.count == MOST_FUNCTIONS)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "more than %d functions of %s are called '%s'; give a fuller name",
                        MOST_FUNCTIONS, search->path, search->name);
    return VEC_PUSH(&search->functions, *symbol);
}

static perfdata_error *add_point(struct search *search, uint64_t address, uint64_t semaphore,
                                 bool is_exit)
{
    struct pd_probe_point point = {.is_exit = is_exit};
    if (!pd_segments_offset(&search->segments, address, &point.offset) ||
        (semaphore && !pd_segments_offset(&search->segments, semaphore, &point.semaphore)))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s does not have the code of '%s'; name the program, not its debug file",
                        search->path, search->name);
    VEC_FOREACH (known, search->points)
        if (known->offset == point.offset && known->is_exit == is_exit)
            return NULL;
    return VEC_PUSH(search->points, point);
}

static perfdata_error *find_returns(struct search *search, const struct pd_symbol *function,
                                    struct pd_returns *returns)
{
    AUTO_VEC pd_ranges parts = {0};
    TRY(pd_ranges_add(&parts, function->start, function->end, 0));
    VEC_FOREACH (part, &search->cold_parts)
        TRY(pd_ranges_add(&parts, part->start, part->end, 0));
    returns->has_other_exit |= !function->has_size;
    VEC_FOREACH (part, &parts) {
        uint64_t offset, size = MIN(part->end - part->start, (uint64_t)LONGEST_FUNCTION);
        AUTO_FREE uint8_t *code = malloc(size);
        TRY_ALLOC(code);
        if (size < LONGEST_FUNCTION &&
            pd_segments_offset(&search->segments, part->start, &offset) &&
            pd_elf_read(&search->file, code, size, offset))
            TRY(pd_find_returns(search->file.header.e_machine, pd_cursor(code, size, false),
                                part->start, &parts, returns));
        else
            returns->has_other_exit = true;
    }
    return NULL;
}

static perfdata_error *add_entry(struct search *search, const struct pd_symbol *function,
                                 bool may_throw, struct pd_returns *returns)
{
    const char *name = pd_demangle(&search->arena, function->name, PD_MANGLING_SYMBOL);
    TRY_ALLOC(name);
    TRY(find_returns(search, function, returns));
    if (returns->jumps_to_start)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s jumps back to its first instruction, so a probe would take each turn "
                        "of that loop for a call; choose its caller",
                        name);
    if (returns->has_other_exit && may_throw)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s may end in a jump to another function, and the only probe that sees "
                        "that end would kill the "
                        "program at an exception; choose its caller, or build it with "
                        "-fno-optimize-sibling-calls",
                        name);
    return add_point(search, function->start, 0, false);
}

static perfdata_error *add_functions(struct search *search, bool *needs_return_probes)
{
    AUTO(pd_returns_free) struct pd_returns returns = {0};
    bool may_throw = false;
    if (pd_elf_section(&search->file, ".gopclntab", NULL) ||
        pd_elf_section(&search->file, ".note.go.buildid", NULL))
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "Go moves a call from thread to thread, so probes cannot time it; log the "
                        "times, and give them to import --spans");
    VEC_FOREACH (function, &search->functions)
        may_throw |= pd_is_mangled(function->name);
    VEC_FOREACH (function, &search->functions)
        TRY(add_entry(search, function, may_throw, &returns));
    if ((*needs_return_probes = returns.has_other_exit)) {
        VEC_FOREACH (function, &search->functions)
            TRY(add_point(search, function->start, 0, true));
        return NULL;
    }
    VEC_FOREACH (address, &returns.addresses)
        TRY(add_point(search, *address, 0, true));
    return returns.addresses.count
               ? NULL
               : pd_error(PERFDATA_ERROR_ARGUMENT, "'%s' never returns, so it makes no spans",
                          search->name);
}

/* A note has three addresses: of the probe, of a section that shows a prelinker's shift, and of the
 * semaphore. Then come the names of the provider and of the probe. */
static perfdata_error *add_usdt(struct search *search, const char *ending, bool is_exit)
{
    enum { NT_STAPSDT = 3 };
    Elf_Data *notes =
        pd_section_data(&search->file, pd_elf_section(&search->file, ".note.stapsdt", NULL));
    GElf_Nhdr note;
    size_t name_at, at, length = strlen(search->name), word = pd_elf_word_size(&search->file);
    for (size_t next = 0; notes && (next = gelf_getnote(notes, next, &note, &name_at, &at));) {
        struct pd_cursor text =
            pd_cursor((const uint8_t *)notes->d_buf + at, note.n_descsz, search->file.swap);
        uint64_t addresses[3];
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            addresses[i] = word == 8 ? pd_u64(&text) : pd_u32(&text);
        pd_text(&text);
        const char *name = pd_text(&text);
        if (note.n_type == NT_STAPSDT && !strncmp(name, search->name, length) &&
            !strcmp(name + length, ending))
            TRY(add_point(search, addresses[0], addresses[2], is_exit));
    }
    return NULL;
}

static perfdata_error *add_usdt_pair(struct search *search)
{
    for (size_t i = 0; i < PD_PROBE_ENDINGS; i++) {
        search->points->count = 0;
        TRY(add_usdt(search, pd_probe_endings[i][0], false));
        size_t entries = search->points->count;
        TRY(add_usdt(search, pd_probe_endings[i][1], true));
        if (entries && search->points->count > entries)
            return NULL;
    }
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s has no function '%s', and no such pair of USDT probes. It may be inlined, "
                    "stripped, or in "
                    "another file, which FUNCTION@FILE names",
                    search->path, search->name);
}

perfdata_error *pd_find_probe_points(const char *path, const char *name,
                                     struct pd_probe_points *points, bool *needs_return_probes)
{
    AUTO(free_search) struct search search = {path, name, points};
    *needs_return_probes = false;
    elf_version(EV_CURRENT);
    TRY(pd_elf_open(&search.file, path));
    if (!search.file.elf)
        return search.file.file.failure == ENOEXEC
                   ? pd_error(PERFDATA_ERROR_ARGUMENT,
                              "%s is not a compiled program; name the file that has the function, "
                              "as in %s@FILE",
                              path, name)
                   : pd_system_error(search.file.file.failure,
                                     "cannot read %s (name a library by its path)", path);
    TRY(open_debug_file(&search));
    TRY(pd_segments_of_file(&search.segments, &search.file));
    TRY(pd_symbols_read_elf(&search.table, &search.file));
    TRY(pd_symbols_read_elf(&search.table, &search.debug));
    VEC_FOREACH (symbol, &search.table.symbols)
        TRY(consider(&search, symbol));
    return search.functions.count ? add_functions(&search, needs_return_probes)
                                  : add_usdt_pair(&search);
}

perfdata_error *pd_find_loader_start(const char *program, char **path, struct pd_probe_point *point)
{
    AUTO(pd_elf_close) struct pd_elf file = {0}, loader = {0};
    AUTO_VEC pd_segments segments = {0};
    char name[PATH_MAX] = "";
    GElf_Phdr segment;
    *path = NULL;
    elf_version(EV_CURRENT);
    TRY(pd_elf_open(&file, program));
    for (int i = 0; file.elf && gelf_getphdr(file.elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            pd_elf_read(&file, name, MIN(segment.p_filesz, sizeof name - 1), segment.p_offset);
    TRY(pd_elf_open(&loader, name));
    TRY(loader.elf ? pd_segments_of_file(&segments, &loader) : NULL);
    if (pd_segments_offset(&segments, loader.header.e_entry, &point->offset))
        TRY_ALLOC(*path = strdup(name));
    return NULL;
}
