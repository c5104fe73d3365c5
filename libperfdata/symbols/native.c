#include "symbols/native.h"

#include "names/suffix.h"

static perfdata_error *read_symbols(struct pd_native *native)
{
    struct pd_symbol_table *symbols = &native->symbols;
    TRY(pd_symbols_read_elf(symbols, &native->elf));
    TRY(pd_symbols_read_elf(symbols, &native->debug));
    if (!native->debug.elf && !pd_elf_has_dwarf(&native->elf))
        TRY(pd_symbols_read_mini(symbols, &native->elf, &native->mini));
    TRY(pd_symbols_sort(symbols));
    TRY(pd_symbols_read_plt(symbols, &native->elf));
    return pd_symbols_sort(symbols);
}

perfdata_error *pd_native_open(struct pd_native *native, struct pd_binary *binary)
{
    TRY(pd_binary_open(binary, &native->elf));
    return native->elf.elf ? pd_binary_open_debug(binary, &native->elf, &native->debug) : NULL;
}

perfdata_error *pd_native_release_fds(struct pd_native *native)
{
    if (!native)
        return NULL;
    if (native->dwarf.dwarf)
        TRY(pd_dwarf_release_fds(native->dwarf.dwarf));
    TRY(pd_elf_release_fd(&native->elf));
    TRY(pd_elf_release_fd(&native->debug));
    return pd_elf_release_fd(&native->mini);
}

perfdata_error *pd_native_read(struct pd_native *native, const struct pd_binary *binary)
{
    if (!native->elf.elf)
        return NULL;
    TRY(read_symbols(native));
    TRY(pd_go_table_open(&native->go, &native->elf));
    TRY(pd_function_starts_open(&native->starts, &native->elf));
    TRY(pd_segments_of_file(&native->segments, &native->elf));
    pd_fixed_addresses(&native->elf, &native->fixed_start, &native->fixed_end);
    struct pd_elf *debug = native->debug.elf ? &native->debug : &native->elf;
    native->dwarf.symbols = &native->symbols;
    if (pd_elf_has_dwarf(debug))
        TRY(pd_dwarf_open(binary, debug, &native->dwarf.dwarf));
    TRY(pd_native_release_fds(native));
    /* libelf may have read parts of another file. */
    if (native->elf.file.failure || (native->debug.elf && native->debug.file.failure)) {
        pd_symbols_free(&native->symbols);
        pd_go_table_free(&native->go);
        pd_function_starts_free(&native->starts);
        pd_dwarf_free(TAKE(native->dwarf.dwarf));
    }
    return NULL;
}

static perfdata_error *add_go_places(struct pd_native *native, uint64_t address, pd_places *places)
{
    enum { MOST_LEVELS = 1024 };
    struct pd_go_function function;
    bool more = pd_go_function(&native->go, address, &function);
    for (int level = 0; more && level < MOST_LEVELS; level++) {
        struct pd_go_place place;
        more = pd_go_place(&native->go, &function, &address, &place);
        TRY(VEC_PUSH(places, (struct pd_place){place.function, place.file, place.line,
                                               PD_MANGLING_NONE, .start_line = place.start_line}));
    }
    return NULL;
}

/* Go's compiler finds a call in a profile by how many lines it is below its function's first. */
static void add_start_lines(const struct pd_dwarf_chain *chain, pd_places *places, size_t first)
{
    if (chain->language != DW_LANG_Go || chain->levels.count != places->count - first)
        return;
    for (size_t i = 0; i < chain->levels.count; i++) {
        struct pd_entry entry = chain->levels.items[i].function;
        if (entry.unit && pd_entry_inherit(&entry, DW_AT_decl_line))
            places->items[first + i].start_line = pd_entry_number(&entry, DW_AT_decl_line, 0);
    }
}

static const char *source_of(const struct pd_native *native, const struct pd_symbol *symbol)
{
    const char *path = symbol->file ? pd_symbol_name(&native->symbols,
                                                     &native->symbols.files.items[symbol->file - 1])
                                    : "";
    return *path ? basename(path) : NULL;
}

/* Each unit that uses an inline function of C++ can make local clones of it. A static function has
 * an L before the length of its name. */
static bool is_clone_of_public(const char *name)
{
    if (!pd_starts_with(name, "_Z") || !name[pd_stem_length(name)] || strstr(name, "_GLOBAL__N") ||
        strstr(name, "$_"))
        return false;
    for (const char *at = name; (at = strchr(at + 1, 'L'));)
        if (at[1] >= '1' && at[1] <= '9')
            return false;
    return true;
}

/* A symbol table lists a file's local symbols after its name. Rust's files there are not those of
 * the source, and the instances of a generic function are meant to share a row. */
static perfdata_error *name_after_symbol(struct pd_native *native, const struct pd_symbol *symbol,
                                         struct pd_place *place)
{
    place->function = symbol->name;
    place->mangling = pd_symbol_mangling(&native->symbols, symbol->name);
    if ((place->declaration = pd_map_get_pointer(&native->declarations, (uintptr_t)symbol)))
        return NULL;
    struct pd_declaration declaration = {.of_part = pd_part_suffix(symbol->name)};
    if (pd_is_legacy_rust(symbol->name) || pd_starts_with(symbol->name, "_R")) {
        declaration.address = strstr(symbol->name, "closure$u7d$$u7d$17h") ? symbol->start : 0;
    } else if (!is_clone_of_public(symbol->name)) {
        declaration.file = source_of(native, symbol);
        declaration.number = declaration.file ? symbol->file : 0;
        if (!declaration.file && symbol->binding == PD_LOCAL && !pd_is_mangled(symbol->name) &&
            !pd_ends_with(symbol->name, "@plt"))
            declaration.address = symbol->start;
    }
    if (!declaration.file && !declaration.address)
        return NULL;
    TRY_ALLOC(place->declaration = pd_arena_copy(&native->arena, &declaration, sizeof declaration));
    return pd_map_add_pointer(&native->declarations, (uintptr_t)symbol, place->declaration);
}

bool pd_native_range(struct pd_native *native, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct pd_go_function function;
    if (pd_symbols_range(&native->symbols, address, start, end))
        return true;
    if (!native->go.count || !pd_go_function(&native->go, address, &function))
        return pd_function_around(&native->starts, address, start, end);
    *start = function.start;
    *end = function.start + function.size;
    return true;
}

perfdata_error *pd_native_places(struct pd_native *native, uint64_t address, pd_places *places,
                                 struct pd_symbol_at *holder)
{
    size_t first = places->count;
    if (native->dwarf.dwarf) {
        TRY(pd_dwarf_places(&native->dwarf, address, places));
        add_start_lines(&native->dwarf.chain, places, first);
    }
    if (places->count == first && native->go.count)
        TRY(add_go_places(native, address, places));
    if (places->count == first)
        TRY(VEC_PUSH(places, (struct pd_place){0}));
    const struct pd_symbol *symbol = pd_symbols_find(&native->symbols, address);
    uint64_t start = symbol ? symbol->start : 0, end;
    if (symbol || pd_native_range(native, address, &start, &end))
        *holder = (struct pd_symbol_at){symbol ? symbol->name : NULL, address - start};
    return symbol && !VEC_LAST(places)->function
               ? name_after_symbol(native, symbol, VEC_LAST(places))
               : NULL;
}

void pd_native_free(struct pd_native *native)
{
    if (!native)
        return;
    pd_dwarf_names_free(&native->dwarf);
    pd_go_table_free(&native->go);
    pd_function_starts_free(&native->starts);
    VEC_FREE(&native->segments);
    pd_map_free(&native->excerpts);
    pd_code_batches_free(native->batches);
    pd_symbols_free(&native->symbols);
    pd_elf_close(&native->elf);
    pd_elf_close(&native->debug);
    pd_elf_close(&native->mini);
    pd_map_free(&native->declarations);
    pd_arena_free(&native->arena);
    free(native);
}
