#include "symbols/resolver.h"

#include "names/suffix.h"

static perfdata_error *load(struct pd_resolver *resolver)
{
    struct pd_binary *binary = resolver->binary;
    resolver->loaded = true;
    if (binary->object->kind == PD_OBJECT_JIT) {
        resolver->file = pd_jit_names_file(&resolver->jit);
    } else if (pd_is_kernel_object(binary->object)) {
        TRY(pd_kernel_names_load(&resolver->kernel));
        resolver->file = resolver->kernel.file;
        resolver->debug_path = resolver->kernel.debug_path;
    } else {
        TRY(pd_shelf_borrow(resolver->shelf, binary, &resolver->native));
        resolver->file = binary->file;
        resolver->debug_path = binary->debug_path;
        if (resolver->native->elf.file.failure)
            resolver->file = (struct pd_found){PD_MISMATCHED};
    }
    return NULL;
}

static perfdata_error *demangle(struct pd_resolver *resolver, struct pd_place *place)
{
    if (!place->function)
        return NULL;
    const struct pd_function *known =
        pd_map_get_pointer(&resolver->demangled, (uintptr_t)place->function);
    if (!known) {
        struct pd_function names = {0};
        TRY_ALLOC(names.name = pd_demangle(&resolver->arena, place->function, place->mangling));
        /* A symbol has lost the suffix of a part by now, so this is Go's `main.cold`. */
        bool is_whole = place->mangling == PD_MANGLING_NONE && pd_part_suffix(names.name);
        TRY_ALLOC(names.short_name =
                      is_whole ? names.name
                               : pd_shorten_symbol(&resolver->arena, place->function, names.name));
        TRY_ALLOC(known = pd_arena_copy(&resolver->arena, &names, sizeof names));
        TRY(pd_map_add_pointer(&resolver->demangled, (uintptr_t)place->function, known));
    }
    place->function = known->name;
    place->short_name = known->short_name;
    return NULL;
}

/* A module's addresses count from each section's start, and kallsyms is no ELF file. */
static bool elf_address_of(const struct pd_resolver *resolver, uint64_t offset, uint64_t *address)
{
    const struct pd_object *object = resolver->binary->object;
    if (object->kind == PD_OBJECT_USER || object->kind == PD_OBJECT_VDSO)
        return pd_binary_address(resolver->binary, offset, address);
    *address = offset - resolver->kernel.slide;
    return object->kind == PD_OBJECT_KERNEL && !resolver->kernel.listed;
}

static perfdata_error *keep_symbol(struct pd_resolver *resolver, const char *name, uint64_t offset)
{
    if (!name || pd_map_get(&resolver->symbol_starts, offset))
        return NULL;
    TRY(VEC_PUSH(&resolver->symbols, (struct pd_sampled_symbol){offset, name}));
    return pd_map_add(&resolver->symbol_starts, offset, true);
}

perfdata_error *pd_resolve(struct pd_resolver *resolver, const struct pd_frame *frame,
                           pd_places *places, struct pd_frame_names *answer)
{
    const struct pd_object *object = resolver->binary->object;
    if (!resolver->loaded)
        TRY(load(resolver));
    bool is_return = frame->kind == PD_FRAME_RETURN;
    uint64_t offset = frame->offset - is_return, address;
    size_t first = places->count;
    struct pd_symbol_at holder = {0};
    if (object->kind == PD_OBJECT_JIT)
        TRY(pd_jit_places(&resolver->jit, frame->placement, offset, places, &holder.offset));
    else if (pd_is_kernel_object(object))
        TRY(pd_kernel_places(&resolver->kernel, offset, places, &holder));
    else if (pd_binary_address(resolver->binary, offset, &address))
        TRY(pd_native_places(resolver->native, address, places, &holder));
    else
        TRY(VEC_PUSH(places, (struct pd_place){0}));
    for (size_t i = first; i < places->count; i++)
        TRY(demangle(resolver, &places->items[i]));
    TRY(keep_symbol(resolver, holder.name, offset - holder.offset));
    answer->symbol_offset = holder.offset + is_return;
    answer->levels = places->count - first;
    if (elf_address_of(resolver, offset, &address))
        answer->elf_address = address + is_return;
    return NULL;
}

perfdata_error *pd_resolver_rest(struct pd_resolver *resolver)
{
    TRY(pd_native_rest(resolver->native));
    TRY(pd_native_rest(resolver->kernel.native));
    return resolver->kernel.kernel ? pd_native_rest(resolver->kernel.kernel->native) : NULL;
}

void pd_resolver_free(struct pd_resolver *resolver)
{
    pd_shelf_return(resolver->shelf, resolver->native);
    pd_kernel_names_free(&resolver->kernel);
    pd_jit_names_free(&resolver->jit);
    pd_map_free(&resolver->demangled);
    pd_map_free(&resolver->symbol_starts);
    VEC_FREE(&resolver->symbols);
    pd_arena_free(&resolver->arena);
}
