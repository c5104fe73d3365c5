#include "symbols/kernel.h"

#include "names/suffix.h"

#include <stdio.h>

static perfdata_error *load_elf(struct pd_kernel_names *names)
{
    TRY(pd_symbol_cache_borrow(names->cache, names->binary, &names->native));
    names->file = names->native->elf.file.failure
                      ? (struct pd_found){PD_MISMATCHED, NULL, "its file changed during the import"}
                      : names->binary->file;
    names->debug_path = names->binary->debug_path;
    return NULL;
}

static perfdata_error *load_kallsyms(struct pd_kernel_names *kernel)
{
    if (kernel->searched_kallsyms)
        return NULL;
    kernel->searched_kallsyms = true;
    return pd_kallsyms_find(&kernel->kallsyms, kernel->binary, kernel->cache);
}

/* An image is of use only with the slide, which is known from the recording's anchor symbol. */
static perfdata_error *load_kernel(struct pd_kernel_names *names)
{
    const struct pd_object *kernel = names->binary->object;
    const struct perfdata_import_options *options = names->binary->finder->options;
    if (options->vmlinux || !options->kallsyms) {
        TRY(load_elf(names));
        VEC_FOREACH (symbol, &names->native->symbols.symbols) {
            if (kernel->first.pgoff &&
                pd_same_text(pd_symbol_name(&names->native->symbols, symbol), kernel->anchor)) {
                names->slide = kernel->first.pgoff - symbol->start;
                return NULL;
            }
        }
    }
    if (names->file.path)
        names->file = (struct pd_found){PD_MISMATCHED, NULL,
                                        "the recording does not show where its vmlinux was loaded"};
    names->vmlinux_unused = names->file.why;
    TRY(load_kallsyms(names));
    names->debug_path = NULL;
    names->listed = &names->kallsyms.kernel;
    names->slide = names->kallsyms.slide;
    if (names->kallsyms.file.status >= names->file.status &&
        (names->kallsyms.file.status || !names->file.why))
        names->file = names->kallsyms.file;
    return NULL;
}

static perfdata_error *load_module(struct pd_kernel_names *names)
{
    const struct pd_kallsyms *kallsyms = &names->kernel->kallsyms;
    const struct pd_object *module = names->binary->object;
    TRY(load_kallsyms(names->kernel));
    TRY(load_elf(names));
    if (pd_kallsyms_has_module(kallsyms, module)) {
        names->listed = &kallsyms->modules;
        names->slide = -module->first.start;
        if (!names->native->dwarf.dwarf)
            names->file = kallsyms->file;
        return NULL;
    }
    const struct pd_listed_module *other = pd_kallsyms_module_at(kallsyms, module->first.start);
    if (other && pd_module_hash(other->name) != pd_module_hash(module->path)) {
        /* perf records neither the unloading nor the loading, so a sample may be in either. */
        static const struct pd_symbol_table nothing;
        names->successor = other->name;
        names->listed = &nothing;
        names->file = (struct pd_found){PD_MISMATCHED, NULL, "another module has taken its place"};
    } else if (!names->file.path && kallsyms->file.why) {
        names->file = kallsyms->file;
    }
    return NULL;
}

perfdata_error *pd_kernel_names_load(struct pd_kernel_names *names)
{
    if (names->binary->object->kind == PD_OBJECT_KERNEL)
        return load_kernel(names);
    if (names->binary->object->kind == PD_OBJECT_MODULE)
        return load_module(names);
    names->file.status = PD_VERIFIED;
    return NULL;
}

bool pd_module_file_agrees(const struct pd_kernel_names *names, uint64_t offset)
{
    if (!names->kernel || !names->native->dwarf.dwarf)
        return false;
    const struct pd_symbol *listed = pd_symbols_find(names->listed, offset - names->slide);
    const struct pd_symbol *own = pd_symbols_find(&names->native->symbols, offset);
    return listed && own && listed->start + names->slide == own->start;
}

perfdata_error *pd_kernel_open_core(struct pd_kernel_names *kernel)
{
    const char *list = kernel->binary->finder->kcore_kallsyms;
    if (kernel->sought_core)
        return NULL;
    kernel->sought_core = true;
    if (list) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%.*skcore", pd_folder_length(list), list);
        TRY(pd_elf_open(&kernel->core, path));
    }
    if (!kernel->core.elf && kernel->kallsyms.file.status == PD_VERIFIED &&
        pd_same_text(kernel->kallsyms.file.path, "/proc/kallsyms")) {
        kernel->core_slide = kernel->kallsyms.slide;
        TRY(pd_elf_open(&kernel->core, "/proc/kcore"));
    }
    TRY(pd_segments_of_file(&kernel->core_segments, &kernel->core));
    return pd_elf_release_fd(&kernel->core);
}

/* kallsyms has no files, so a static function is known by how far it lies from the start of the
 * kernel or of its module. That is the same in every boot. */
static perfdata_error *declare(struct pd_kernel_names *names, const struct pd_symbol *symbol,
                               const struct pd_declaration **result)
{
    if (symbol->binding != PD_LOCAL ||
        (*result = pd_map_get_pointer(&names->declarations, symbol->start)))
        return NULL;
    uint64_t start = names->kernel ? -names->slide : names->kallsyms.anchor ?: names->listed->lowest;
    struct pd_declaration declaration = {.address = symbol->start - start,
                                         .of_part = pd_part_suffix(symbol->name)};
    TRY_ALLOC(*result = pd_arena_copy(&names->kallsyms.arena, &declaration, sizeof declaration));
    return pd_map_add_pointer(&names->declarations, symbol->start, *result);
}

perfdata_error *pd_kernel_places(struct pd_kernel_names *names, uint64_t offset, pd_places *places,
                                 struct pd_symbol_at *holder)
{
    const struct pd_object *object = names->binary->object;
    uint64_t address = offset - names->slide;
    if (object->kind == PD_OBJECT_BPF) {
        *holder = (struct pd_symbol_at){object->path, offset};
        return VEC_PUSH(places, (struct pd_place){.function = object->path});
    }
    if (!names->listed)
        return pd_native_places(names->native, address, places, holder);
    const struct pd_symbol *symbol = pd_symbols_find(names->listed, address);
    if (pd_module_file_agrees(names, offset))
        return pd_native_places(names->native, offset, places, holder);
    struct pd_place place = {0};
    if (symbol) {
        *holder = (struct pd_symbol_at){symbol->name, address - symbol->start};
        place.function = symbol->name;
        TRY(declare(names, symbol, &place.declaration));
    }
    return VEC_PUSH(places, place);
}

perfdata_error *pd_kernel_late_module(struct pd_kernel_names *kernel, uint64_t address,
                                      const struct pd_listed_module **module)
{
    TRY(load_kallsyms(kernel));
    *module = pd_kallsyms_module_at(&kernel->kallsyms, address);
    return NULL;
}

perfdata_error *pd_kernel_module_path(struct pd_kernel_names *kernel, const char *name,
                                      const char **path)
{
    const struct pd_finder *finder = kernel->binary->finder;
    char list[2 * PATH_MAX];
    *path = name;
    if (!finder->release || (!finder->options->symfs && !finder->runs_recorded_kernel))
        return NULL;
    snprintf(list, sizeof list, "%s/lib/modules/%s/modules.dep", finder->options->symfs ?: "",
             finder->release);
    AUTO_CLOSE int fd = pd_open_regular(list, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    TRY(pd_read_all(fd, list, &text, &size));
    struct pd_line_reader lines = pd_line_reader(text, size);
    for (char *line; *path == name && (line = pd_next_line(&lines));) {
        *strchrnul(line, ':') = '\0';
        if (pd_module_hash(line) == pd_module_hash(name))
            TRY_ALLOC(*path = pd_arena_printf(&kernel->kallsyms.arena, "/lib/modules/%s/%s",
                                              finder->release, line));
    }
    return NULL;
}

void pd_kernel_names_free(struct pd_kernel_names *names)
{
    pd_symbol_cache_return(names->cache, names->native);
    pd_kallsyms_free(&names->kallsyms);
    pd_map_free(&names->declarations);
    pd_elf_close(&names->core);
    VEC_FREE(&names->core_segments);
}
