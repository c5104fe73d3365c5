#include "symbols/resolver.h"

#include "format/simpleperf.h"
#include "names/suffix.h"

/* Where the names come from: the first source that has any. */
static struct pd_found jit_names_file(const struct pd_jit_names *names)
{
    const struct pd_jit_view *best = NULL;
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->codes.count && (!best || pd_jit_rank(view) < pd_jit_rank(best)))
            best = view;
    return best ? (struct pd_found){PD_UNVERIFIED, best->source->found}
                : (struct pd_found){PD_MISSING};
}

bool pd_jit_names_any_file(const struct pd_jit_names *names)
{
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->found)
            return true;
    return false;
}

/* perf-map-agent writes `Lshop/Cart;::total` or `shop.Cart::total`, and on request a signature. */
static bool is_java_method(const char *start, const char *end)
{
    const char *scope = memmem(start, end - start, "::", 2);
    if (!scope && *start == 'L')
        scope = memmem(start, end - start, ";.", 2);
    return scope && scope > start && scope + 2 < end && !memchr(start, ' ', end - start) &&
           !memchr(scope + 2, ':', end - scope - 2) && !memchr(start, '<', scope - start);
}

static const char *end_of_link(const char *link, const char *joint)
{
    return strstr(link, joint) ?: link + strlen(link);
}

/* How many methods `joint` joins in a name; 0 if the name is no such chain. */
static size_t count_links(const char *name, const char *joint)
{
    enum { MOST_LEVELS = 1024 };
    size_t count = 1;
    for (const char *end; *(end = end_of_link(name, joint)); name = end + strlen(joint))
        if (!is_java_method(name, end) || ++count > MOST_LEVELS)
            return 0;
    return count > 1 && is_java_method(name, name + strlen(name)) ? count : 0;
}

/* perf-map-agent's `unfoldall` names a range `outer->middle->inner`, and `unfold` `inner in outer`.
 * The file and the line are the innermost method's. */
static perfdata_error *add_chain(struct pd_jit_names *names, struct pd_place whole,
                                 pd_places *places)
{
    const char *link = whole.function;
    bool is_inwards = link && strstr(link, "->");
    const char *joint = is_inwards ? "->" : " in ";
    size_t first = places->count, count = link ? count_links(link, joint) : 0;
    if (!count)
        return VEC_PUSH(places, whole);
    TRY(VEC_EXTEND(places, first + count));
    places->items[first] = whole;
    for (size_t i = 0; i < count; i++) {
        const char *end = end_of_link(link, joint);
        struct pd_place *place = &places->items[first + (is_inwards ? count - 1 - i : i)];
        AUTO_FREE char *method = strndup(link, end - link);
        TRY_ALLOC(place->function = method);
        place->mangling = whole.mangling;
        TRY(pd_strings_intern(&names->links, &place->function));
        link = *end ? end + strlen(joint) : end;
    }
    return NULL;
}

/* Appends the places of `address` in a piece of the code, the innermost first. */
static perfdata_error *jit_places(struct pd_jit_names *names, uint32_t piece, uint64_t address,
                                  pd_places *places, uint32_t *symbol_offset)
{
    if (!piece)
        return VEC_PUSH(places, (struct pd_place){0});
    const struct pd_jit_source *source = pd_piece_source(names->jit, piece);
    const struct pd_jit_code *code = pd_piece_code(names->jit, piece);
    const struct pd_jit_line *line = pd_jit_line(source, code, address);
    *symbol_offset = address - code->start;
    return add_chain(names,
                     (struct pd_place){.function = code->name,
                                       .file = line ? line->file : NULL,
                                       .line = line ? line->line : 0,
                                       .mangling = PD_MANGLING_JIT},
                     places);
}

static void jit_names_free(struct pd_jit_names *names)
{
    pd_strings_free(&names->links);
}

static perfdata_error *load(struct pd_resolver *resolver)
{
    struct pd_binary *binary = resolver->binary;
    resolver->loaded = true;
    if (binary->object->kind == PD_OBJECT_JIT) {
        resolver->file = jit_names_file(&resolver->jit);
    } else if (pd_is_kernel_object(binary->object)) {
        TRY(pd_kernel_names_load(&resolver->kernel));
        resolver->file = resolver->kernel.file;
        resolver->debug_path = resolver->kernel.debug_path;
    } else {
        TRY(pd_symbol_cache_borrow(resolver->cache, binary, &resolver->native));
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

static void name_from_recording(const struct pd_resolver *resolver, const struct pd_frame *frame,
                                struct pd_place *place, struct pd_symbol_at *holder)
{
    const struct pd_simpleperf *simpleperf = resolver->binary->finder->header->simpleperf;
    if (!simpleperf)
        return;
    uint64_t offset = pd_frame_inside(frame);
    struct pd_embedded_symbol symbol = pd_embedded_symbol(
        simpleperf, resolver->binary->object, offset, frame->address - (frame->offset - offset));
    if (!symbol.name)
        return;
    place->function = symbol.name;
    place->mangling = symbol.is_java ? PD_MANGLING_JIT : PD_MANGLING_SYMBOL;
    *holder = (struct pd_symbol_at){symbol.name, symbol.offset};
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
        TRY(jit_places(&resolver->jit, frame->placement, offset, places, &holder.offset));
    else if (pd_is_kernel_object(object))
        TRY(pd_kernel_places(&resolver->kernel, offset, places, &holder));
    else if (pd_binary_address(resolver->binary, offset, &address))
        TRY(pd_native_places(resolver->native, address, places, &holder));
    else
        TRY(VEC_PUSH(places, (struct pd_place){0}));
    if (!VEC_LAST(places)->function)
        name_from_recording(resolver, frame, VEC_LAST(places), &holder);
    if (frame->kind == PD_FRAME_FUNCTION) {
        places->items[first] = *VEC_LAST(places);
        places->items[first].line = 0;
        places->count = first + 1;
    }
    for (size_t i = first; i < places->count; i++)
        TRY(demangle(resolver, &places->items[i]));
    TRY(keep_symbol(resolver, holder.name, offset - holder.offset));
    answer->symbol_offset = holder.offset + is_return;
    answer->levels = places->count - first;
    if (elf_address_of(resolver, offset, &address))
        answer->elf_address = address + is_return;
    return NULL;
}

perfdata_error *pd_resolver_release_fds(struct pd_resolver *resolver)
{
    TRY(pd_native_release_fds(resolver->native));
    TRY(pd_native_release_fds(resolver->kernel.native));
    return resolver->kernel.kernel ? pd_native_release_fds(resolver->kernel.kernel->native) : NULL;
}

void pd_resolver_free(struct pd_resolver *resolver)
{
    pd_symbol_cache_return(resolver->cache, resolver->native);
    pd_kernel_names_free(&resolver->kernel);
    jit_names_free(&resolver->jit);
    pd_map_free(&resolver->demangled);
    pd_map_free(&resolver->symbol_starts);
    VEC_FREE(&resolver->symbols);
    pd_arena_free(&resolver->arena);
}
