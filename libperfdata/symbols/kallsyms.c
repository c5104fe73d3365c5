#include "symbols/kallsyms.h"

#include <stdio.h>

/* The list has no sizes, so the last function before a hole would reach across it. */
enum { LARGEST_FUNCTION = 1 << 18, PAGE = 4096, SHORT_LINE = 32 };

uint64_t pd_module_hash(const char *path)
{
    const char *name = basename(path);
    uint64_t hash = 0;
    for (name += *name == '['; *name && *name != '.' && *name != ']'; name++)
        hash = pd_hash(hash + (*name == '-' ? '_' : (uint8_t)*name));
    return hash;
}

static perfdata_error *add_line(struct pd_kallsyms *kallsyms, char *line, const char *anchor)
{
    uint64_t address;
    if (!pd_take_hex(&line, &address))
        return NULL;
    const char *type = pd_take_field(&line), *name = pd_take_field(&line);
    if (!*name || type[1] || *name == '$')
        return NULL;
    kallsyms->restricted = !address && !kallsyms->kernel.symbols.count;
    if (!address)
        return NULL;
    if (!*line && anchor && *name == *anchor && !strcmp(name, anchor))
        kallsyms->anchor = address;
    bool is_code = tolower((unsigned char)*type) == 't' || tolower((unsigned char)*type) == 'w';
    bool is_end = name[0] == '_' && name[1] == 'e' && pd_ends_with(name, "text");
    struct pd_symbol symbol = {
        .start = address,
        .end = address + MIN(LARGEST_FUNCTION, UINT64_MAX - address),
        .name = is_code && !is_end ? name : NULL,
        .binding = *type == 'T' ? PD_GLOBAL : (*type == 't' ? PD_LOCAL : PD_WEAK),
    };
    if (!*line)
        return pd_symbols_add(&kallsyms->kernel, symbol);
    uint64_t hash = pd_module_hash(line);
    if (!(symbol.file = pd_map_get(&kallsyms->module_numbers, hash))) {
        TRY_ALLOC(kallsyms->module_list.count < PD_MOST_SYMBOL_FILES);
        TRY(VEC_PUSH(&kallsyms->module_list, (struct pd_listed_module){line, UINT64_MAX, 0}));
        TRY(pd_map_add(&kallsyms->module_numbers, hash, symbol.file = kallsyms->module_list.count));
    }
    struct pd_listed_module *module = &kallsyms->module_list.items[symbol.file - 1];
    if (is_code) {
        module->lowest = MIN(module->lowest, address);
        module->highest = MAX(module->highest, address);
    }
    return pd_symbols_add(&kallsyms->modules, symbol);
}

perfdata_error *pd_kallsyms_parse(struct pd_kallsyms *kallsyms, char *text, size_t size,
                                  const char *anchor)
{
    kallsyms->text = text;
    TRY(VEC_RESERVE(&kallsyms->kernel.symbols, size / SHORT_LINE));
    struct pd_line_reader lines = pd_line_reader(text, size);
    for (char *line; (line = pd_next_line(&lines));)
        TRY(add_line(kallsyms, line, anchor));
    TRY(pd_symbols_sort(&kallsyms->kernel));
    return pd_symbols_sort(&kallsyms->modules);
}

static void clear(struct pd_kallsyms *kallsyms)
{
    free(TAKE(kallsyms->text));
    pd_symbols_free(&kallsyms->kernel);
    pd_symbols_free(&kallsyms->modules);
    VEC_FREE(&kallsyms->module_list);
    pd_map_free(&kallsyms->module_numbers);
    kallsyms->anchor = 0;
}

void pd_kallsyms_free(struct pd_kallsyms *kallsyms)
{
    clear(kallsyms);
    pd_arena_free(&kallsyms->arena);
}

/* Why the list that was just read cannot be used, or NULL. The kernel moves as a whole, by a
 * multiple of a large page, so any other slide shows another kernel. */
static const char *objection(struct pd_kallsyms *kallsyms, const struct pd_object *kernel,
                             enum pd_status status, bool same_boot_only)
{
    enum { SLIDE_UNIT = 1 << 16 };
    if (kallsyms->restricted)
        return "has only zeros for addresses";
    if (!kallsyms->kernel.symbols.count)
        return "has no line of the form `ADDRESS TYPE NAME`, in UTF-8";
    bool anchored = kernel->first.pgoff && kallsyms->anchor;
    kallsyms->slide = anchored ? kernel->first.pgoff - kallsyms->anchor : 0;
    if (kallsyms->slide % SLIDE_UNIT || (same_boot_only && (!anchored || kallsyms->slide)))
        return "is of another kernel";
    if (!kernel->first.pgoff && status == PD_VERIFIED && kernel->anchor)
        return "may be of another boot, as the recording has zeros for the kernel's address";
    return NULL;
}

static perfdata_error *try(struct pd_kallsyms *kallsyms, struct pd_symbol_cache *cache,
                           const struct pd_object *kernel, const char *path, enum pd_status status,
                           bool same_boot_only)
{
    if (!path || kallsyms->file.path)
        return NULL;
    AUTO_CLOSE int fd = pd_open_regular(path, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    char *text = NULL;
    size_t size = 0;
    TRY(pd_symbol_cache_read_list(cache, fd, path, &text, &size));
    TRY(pd_kallsyms_parse(kallsyms, text, size, kernel->anchor));
    const char *why = objection(kallsyms, kernel, status, same_boot_only);
    if (why) {
        clear(kallsyms);
        kallsyms->file.status = PD_MISMATCHED;
        TRY_ALLOC(kallsyms->file.why = pd_arena_printf(&kallsyms->arena, "%s %s", path, why));
    } else {
        kallsyms->file = (struct pd_found){status};
        TRY_ALLOC(kallsyms->file.path = pd_arena_printf(&kallsyms->arena, "%s", path));
    }
    return NULL;
}

perfdata_error *pd_kallsyms_find(struct pd_kallsyms *kallsyms, const struct pd_binary *binary,
                                 struct pd_symbol_cache *cache)
{
    const struct pd_finder *finder = binary->finder;
    const struct pd_object *kernel = binary->object;
    if (finder->options->kallsyms)
        return try(kallsyms, cache, kernel, finder->options->kallsyms, PD_UNVERIFIED, false);
    TRY(try(kallsyms, cache, kernel, finder->kcore_kallsyms, PD_VERIFIED, false));
    if (finder->runs_recorded_kernel)
        TRY(try(kallsyms, cache, kernel, "/proc/kallsyms", PD_VERIFIED, false));
    const struct pd_build_id *id =
        kernel->first.build_id.size ? &kernel->first.build_id : &binary->listed;
    if (id->size && finder->cache) {
        char name[PD_ID_PATH_SIZE], path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/.build-id/%s/kallsyms", finder->cache,
                 pd_id_path(name, id));
        TRY(try(kallsyms, cache, kernel, path, PD_VERIFIED, false));
    }
    /* With its header lost, a recording shows its kernel only by where that lay. */
    if (!id->size && !finder->hostname)
        TRY(try(kallsyms, cache, kernel, "/proc/kallsyms", PD_UNVERIFIED, true));
    return NULL;
}

bool pd_kallsyms_has_module(const struct pd_kallsyms *kallsyms, const struct pd_object *module)
{
    uint64_t number = pd_map_get(&kallsyms->module_numbers, pd_module_hash(module->path));
    return number && kallsyms->module_list.items[number - 1].lowest - module->first.start <
                         MIN(module->first.length, PAGE);
}

/* A module's code takes whole pages, and its last function is taken to end in its first one. */
const struct pd_listed_module *pd_kallsyms_module_at(const struct pd_kallsyms *kallsyms,
                                                     uint64_t address)
{
    const struct pd_symbol *symbol = pd_symbols_find(&kallsyms->modules, address);
    const struct pd_listed_module *module =
        symbol ? &kallsyms->module_list.items[symbol->file - 1] : NULL;
    return module && !kallsyms->slide && address / PAGE <= module->highest / PAGE ? module : NULL;
}
