#include "symbols/native.h"

#include "symbols/demangle.h"

perfdata_error *pd_native_load(struct pd_native *native, struct pd_binary *binary)
{
    struct pd_symbol_table *symbols = &native->symbols;
    TRY(pd_binary_open(binary, &native->elf));
    Elf *elf = native->elf.elf;
    if (!elf)
        return NULL;
    pd_elf_release_descriptor(&native->elf);
    TRY(pd_binary_open_debug(binary, &native->debug));

    TRY(pd_symbols_read_elf(symbols, elf));
    if (binary->debug_path != binary->file.path)
        TRY(pd_symbols_read_elf(symbols, native->debug.elf));
    if (!native->debug.elf)
        TRY(pd_symbols_read_mini(symbols, elf, &native->mini));
    TRY(pd_symbols_sort(symbols));
    TRY(pd_symbols_read_plt(symbols, elf));
    TRY(pd_symbols_sort(symbols));

    /* A module's debug information would have to be relocated first. */
    if (native->debug.elf && pd_elf_has_dwarf(native->debug.elf) &&
        binary->object->kind != PD_OBJECT_MODULE)
        TRY(pd_dwarf_open(binary, &native->debug, &native->dwarf));
    pd_elf_release_descriptor(&native->debug);
    return NULL;
}

static perfdata_error *demangle(struct pd_native *native, const char **name)
{
    if (!*name)
        return NULL;
    uint64_t key = (uintptr_t)*name;
    const char *known = pd_map_get_pointer(&native->demangled, key);
    TRY_ALLOC(*name = known ? known : pd_demangle(&native->arena, *name));
    return known ? NULL : pd_map_add_pointer(&native->demangled, key, *name);
}

/* The outermost function takes its name from the symbol table, which knows the public one among
 * aliases, and tells a function's clones apart. */
perfdata_error *pd_native_places(struct pd_native *native, uint64_t address, pd_places *places,
                                 uint32_t *symbol_offset)
{
    size_t first = places->count;
    const struct pd_symbol *symbol = pd_symbols_find(&native->symbols, address);
    if (native->dwarf)
        TRY(pd_dwarf_places(native->dwarf, address, places));
    if (places->count == first)
        TRY(VEC_PUSH(places, (struct pd_place){0}));
    if (symbol) {
        VEC_LAST(places)->function = symbol->name;
        *symbol_offset = address - symbol->start;
    }
    for (size_t i = first; i < places->count; i++)
        TRY(demangle(native, &places->items[i].function));
    return NULL;
}

void pd_native_free(struct pd_native *native)
{
    pd_dwarf_free(native->dwarf);
    pd_symbols_free(&native->symbols);
    pd_elf_close(&native->elf);
    pd_elf_close(&native->debug);
    pd_elf_close(&native->mini);
    pd_map_free(&native->demangled);
    pd_arena_free(&native->arena);
}
