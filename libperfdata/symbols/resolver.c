#include "symbols/resolver.h"

#include "symbols/demangle.h"

void pd_resolver_free(struct pd_resolver *resolver)
{
    pd_dwarf_free(resolver->dwarf);
    pd_symbols_free(&resolver->symbols);
    pd_elf_close(&resolver->elf);
    pd_elf_close(&resolver->debug);
    pd_elf_close(&resolver->mini);
    pd_kallsyms_free(&resolver->kallsyms);
    pd_map_free(&resolver->demangled);
    pd_arena_free(&resolver->arena);
}

static perfdata_error *load_elf(struct pd_resolver *resolver)
{
    struct pd_binary *binary = resolver->binary;
    struct pd_symbol_table *symbols = &resolver->symbols;
    TRY(pd_binary_open(binary, &resolver->elf));
    resolver->file = binary->file;
    Elf *elf = resolver->elf.elf;
    if (!elf)
        return NULL;
    pd_elf_release_descriptor(&resolver->elf);
    TRY(pd_binary_open_debug(binary, &resolver->debug));
    resolver->debug_path = binary->debug_path;

    TRY(pd_symbols_read_elf(symbols, elf));
    if (binary->debug_path != binary->file.path)
        TRY(pd_symbols_read_elf(symbols, resolver->debug.elf));
    if (!resolver->debug.elf)
        TRY(pd_symbols_read_mini(symbols, elf, &resolver->mini));
    TRY(pd_symbols_sort(symbols));
    TRY(pd_symbols_read_plt(symbols, elf));
    TRY(pd_symbols_sort(symbols));

    /* A module's debug information would have to be relocated first. */
    if (resolver->debug.elf && pd_elf_has_dwarf(resolver->debug.elf) &&
        binary->object->kind != PD_OBJECT_MODULE)
        TRY(pd_dwarf_open(binary, &resolver->debug, &resolver->dwarf));
    pd_elf_release_descriptor(&resolver->debug);
    return NULL;
}

static perfdata_error *load_kallsyms(struct pd_resolver *kernel)
{
    if (kernel->searched_kallsyms)
        return NULL;
    kernel->searched_kallsyms = true;
    return pd_kallsyms_find(&kernel->kallsyms, kernel->binary);
}

/* An image is of use only with the slide, which is known from the recording's anchor symbol. */
static perfdata_error *load_kernel(struct pd_resolver *resolver)
{
    const struct pd_object *kernel = resolver->binary->object;
    const struct perfdata_import_options *options = resolver->binary->finder->options;
    if (options->vmlinux || !options->kallsyms)
        TRY(load_elf(resolver));
    VEC_FOREACH (symbol, &resolver->symbols.symbols) {
        if (kernel->first.pgoff && pd_same_text(symbol->name, kernel->anchor)) {
            resolver->slide = kernel->first.pgoff - symbol->start;
            return NULL;
        }
    }
    if (resolver->file.path)
        resolver->file = (struct pd_finding){
            PD_MISMATCHED, NULL, "the recording does not show where its vmlinux was loaded"};
    resolver->vmlinux_unused = resolver->file.why;
    TRY(load_kallsyms(resolver));
    resolver->debug_path = NULL;
    resolver->listed = &resolver->kallsyms.kernel;
    resolver->slide = resolver->kallsyms.slide;
    if (resolver->kallsyms.file.status >= resolver->file.status &&
        (resolver->kallsyms.file.status || !resolver->file.why))
        resolver->file = resolver->kallsyms.file;
    return NULL;
}

static perfdata_error *load_module(struct pd_resolver *resolver)
{
    struct pd_resolver *kernel = resolver->kernel;
    const struct pd_object *module = resolver->binary->object;
    TRY(load_kallsyms(kernel));
    if (!pd_kallsyms_has_module(&kernel->kallsyms, module)) {
        TRY(load_elf(resolver));
        if (!resolver->file.path && kernel->kallsyms.file.why)
            resolver->file = kernel->kallsyms.file;
        return NULL;
    }
    resolver->listed = &kernel->kallsyms.modules;
    resolver->slide = -module->first.start;
    resolver->file = kernel->kallsyms.file;
    return NULL;
}

static perfdata_error *load(struct pd_resolver *resolver)
{
    resolver->loaded = true;
    switch (resolver->binary->object->kind) {
    case PD_OBJECT_KERNEL:
        return load_kernel(resolver);
    case PD_OBJECT_MODULE:
        return load_module(resolver);
    case PD_OBJECT_JIT:
        resolver->file = resolver->jit->file;
        return NULL;
    case PD_OBJECT_BPF:
        resolver->file.status = PD_VERIFIED;
        return NULL;
    default:
        return load_elf(resolver);
    }
}

static perfdata_error *demangle(struct pd_resolver *resolver, const char **name)
{
    if (!*name)
        return NULL;
    uint64_t key = (uintptr_t)*name;
    const char *known = pd_map_get_pointer(&resolver->demangled, key);
    TRY_ALLOC(*name = known ? known : pd_demangle(&resolver->arena, *name));
    return known ? NULL : pd_map_add_pointer(&resolver->demangled, key, *name);
}

/* The outermost function takes its name from the symbol table, which knows the public one among
 * aliases, and tells a function's clones apart. */
static perfdata_error *resolve_native(struct pd_resolver *resolver, uint64_t offset,
                                      pd_places *places, uint32_t *symbol_offset)
{
    const struct pd_symbol *symbol = NULL;
    size_t first = places->count;
    uint64_t address = offset - resolver->slide;
    if (resolver->listed) {
        symbol = pd_symbols_find(resolver->listed, address);
    } else if (pd_is_kernel_object(resolver->binary->object) ||
               pd_binary_address(resolver->binary, offset, &address)) {
        symbol = pd_symbols_find(&resolver->symbols, address);
        if (resolver->dwarf)
            TRY(pd_dwarf_places(resolver->dwarf, address, places));
    }
    if (places->count == first)
        TRY(VEC_PUSH(places, (struct pd_place){0}));
    if (symbol) {
        VEC_LAST(places)->function = symbol->name;
        *symbol_offset = address - symbol->start;
    }
    for (size_t i = first; i < places->count; i++)
        TRY(demangle(resolver, &places->items[i].function));
    return NULL;
}

static perfdata_error *resolve_jit(struct pd_resolver *resolver, uint32_t number, uint64_t address,
                                   pd_places *places, uint32_t *symbol_offset)
{
    const struct pd_jit *jit = resolver->jit;
    resolver->jit_frames++;
    resolver->ambiguous_frames += pd_jit_is_ambiguous(jit, address);
    if (!number)
        return VEC_PUSH(places, (struct pd_place){0});
    const struct pd_jit_code *code = &jit->codes.items[number - 1];
    const struct pd_jit_line *line = pd_jit_line(jit, code, address);
    *symbol_offset = address - code->start;
    return VEC_PUSH(places,
                    (struct pd_place){code->name, line ? line->file : NULL, line ? line->line : 0});
}

perfdata_error *pd_resolve(struct pd_resolver *resolver, const struct pd_frame *frame,
                           pd_places *places, uint32_t *symbol_offset)
{
    const struct pd_object *object = resolver->binary->object;
    if (!resolver->loaded)
        TRY(load(resolver));
    bool is_return = frame->kind == PD_FRAME_RETURN;
    uint64_t offset = frame->offset - is_return;
    *symbol_offset = object->kind == PD_OBJECT_BPF ? offset : 0;
    if (object->kind == PD_OBJECT_BPF)
        TRY(VEC_PUSH(places, (struct pd_place){.function = object->path}));
    else if (object->kind == PD_OBJECT_JIT)
        TRY(resolve_jit(resolver, frame->placement, offset, places, symbol_offset));
    else
        TRY(resolve_native(resolver, offset, places, symbol_offset));
    *symbol_offset += is_return;
    return NULL;
}
