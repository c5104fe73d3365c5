#include "symbols/cutter.h"

#include "dwarf/line_table.h"

enum { MOST_BYTES_OF_OBJECT = 256 << 20 };

/* A function's range, in the terms of each thing that knows of it. */
struct origin {
    struct pd_cut_range range;
    struct pd_elf *file; /* has its bytes */
    uint64_t file_offset;
    struct pd_native *native; /* has its lines; may be NULL */
    uint64_t native_address;
    const struct pd_symbol_table *symbols[2]; /* the second may be NULL */
    uint64_t symbol_address;
};

perfdata_error *pd_cutter_note_file(struct pd_cutter *cutter, const char *path)
{
    if (!path || pd_map_get(&cutter->noted, (uintptr_t)path))
        return NULL;
    TRY(VEC_PUSH(&cutter->files, path));
    return pd_map_add(&cutter->noted, (uintptr_t)path, true);
}

static bool find_in_user_code(struct pd_resolver *resolver, uint64_t offset, struct origin *origin)
{
    const struct pd_binary *binary = resolver->binary;
    struct pd_native *native = resolver->native;
    uint64_t address, start, end;
    if (!native->elf.elf || binary->is_debug_file || !pd_binary_address(binary, offset, &address) ||
        !pd_native_range(native, address, &start, &end))
        return false;
    offset -= address - start;
    *origin = (struct origin){.range = {.offset = offset, .size = end - start, .address = start},
                              .file = &native->elf,
                              .file_offset = offset - binary->member_offset,
                              .native = native,
                              .native_address = start,
                              .symbols = {&native->symbols},
                              .symbol_address = start};
    return true;
}

/* The running kernel has patched its code, so a copy of its memory is better than its image. A
 * module's file is of no use, since it is not relocated. */
static perfdata_error *find_in_kernel(struct pd_kernel_names *names, uint64_t offset,
                                      struct origin *origin)
{
    struct pd_kernel_names *kernel = names->kernel ?: names;
    const struct pd_object *object = names->binary->object;
    const struct pd_symbol_table *symbols = names->listed
                                                ?: names->native ? &names->native->symbols
                                                                 : NULL;
    uint64_t address = offset - names->slide, start, end;
    if (!symbols || (names->kernel && !names->listed) ||
        !pd_symbols_range(symbols, address, &start, &end))
        return NULL;
    offset -= address - start;
    uint64_t running = offset + (names->kernel ? object->first.start : 0);
    bool has_lines = !names->listed || pd_module_file_agrees(names, offset);
    *origin = (struct origin){
        .range = {.offset = offset,
                  .size = end - start,
                  .address = names->listed ? running : start},
        .native = has_lines ? names->native : NULL,
        .native_address = names->kernel ? offset : start,
        .symbols = {symbols, names->kernel ? &kernel->kallsyms.kernel : NULL},
        .symbol_address = start,
    };
    TRY(pd_kernel_open_core(kernel));
    if (pd_segments_offset(&kernel->core_segments, running - kernel->core_slide,
                           &origin->file_offset))
        origin->file = &kernel->core;
    else if (!names->listed &&
             pd_segments_offset(&names->native->segments, start, &origin->file_offset))
        origin->file = &names->native->elf;
    return NULL;
}

/* What is at an address. The text is NULL if nothing is. */
struct target_name {
    struct pd_raw_name name;
    uint64_t offset;
    size_t last_number; /* of the last excerpt that has it as an exit */
};

static struct target_name name_in_symbols(const struct origin *origin, uint64_t address,
                                          enum pd_exit_kind kind)
{
    struct target_name found = {.name.mangling = origin->symbols[0]->has_ada ? PD_MANGLING_ADA
                                                                             : PD_MANGLING_SYMBOL};
    if (kind == PD_EXIT_SLOT) {
        found.name.text = pd_slot_name(origin->symbols[0], address);
        return found;
    }
    const struct pd_symbol *symbol = pd_symbols_find(origin->symbols[0], address);
    if (!symbol && origin->symbols[1])
        symbol = pd_symbols_find(origin->symbols[1], address);
    if (symbol && (kind != PD_EXIT_CALL || symbol->start == address)) {
        found.name.text = symbol->name;
        found.offset = address - symbol->start;
    }
    return found;
}

static perfdata_error *name_exits(struct pd_cutter *cutter, const struct origin *origin)
{
    size_t number = cutter->ranges.count + 1;
    TRY(pd_find_exits(&cutter->excerpt, &cutter->exits));
    VEC_FOREACH (exit, &cutter->exits) {
        uint64_t address = origin->symbol_address + exit->distance;
        if (exit->kind != PD_EXIT_SLOT && !origin->symbols[1] &&
            !pd_symbols_span(origin->symbols[0], address))
            continue;
        uint64_t key = address << 2 | exit->kind;
        struct target_name *known = pd_map_get_pointer(&cutter->names, key);
        if (!known) {
            struct target_name found = name_in_symbols(origin, address, exit->kind);
            TRY_ALLOC(known = pd_arena_copy(&cutter->resolver->arena, &found, sizeof found));
            TRY(pd_map_add_pointer(&cutter->names, key, known));
        }
        if (known->name.text && known->last_number != number)
            TRY(VEC_PUSH(&cutter->excerpt.exits,
                         (struct pd_exit){.distance = exit->distance,
                                          .offset = known->offset,
                                          .name = known->name,
                                          .is_slot = exit->kind == PD_EXIT_SLOT}));
        known->last_number = number;
    }
    return NULL;
}

/* Makes `open`, the scopes by depth, those of an inline chain. The outer ones mostly stay. */
typedef VEC(uint32_t) scope_list;
static perfdata_error *enter_scopes(struct pd_excerpt *excerpt, const pd_places *chain,
                                    scope_list *open)
{
    for (size_t depth = 1; depth < chain->count; depth++) {
        const struct pd_place *callee = &chain->items[chain->count - 1 - depth],
                              *caller = callee + 1;
        struct pd_scope scope = {
            .parent = open->items[depth - 1],
            .call_line = caller->line,
            .call_file = caller->file,
            .function = {.text = callee->function, .mangling = callee->mangling}};
        const struct pd_scope *old =
            depth < open->count ? &excerpt->scopes.items[open->items[depth]] : NULL;
        if (old && old->function.text == scope.function.text && old->call_line == scope.call_line &&
            old->call_file == scope.call_file)
            continue;
        open->count = depth;
        TRY(VEC_PUSH(open, excerpt->scopes.count));
        TRY(VEC_PUSH(&excerpt->scopes, scope));
    }
    return NULL;
}

/* One look-up serves for as long as the inlined calls stay the same. */
static perfdata_error *add_dwarf_spans(struct pd_cutter *cutter, const struct origin *origin)
{
    struct pd_excerpt *excerpt = &cutter->excerpt;
    struct pd_dwarf_names *names = &origin->native->dwarf;
    AUTO_VEC scope_list open = {0};
    TRY(VEC_EXTEND(&open, 1));
    for (uint64_t offset = 0, reach; offset < origin->range.size; offset += reach) {
        cutter->places.count = 0;
        TRY(pd_dwarf_places(names, origin->native_address + offset, &cutter->places));
        if (!cutter->places.count)
            return offset ? VEC_PUSH(&excerpt->spans, (struct pd_span){.offset = offset}) : NULL;
        TRY(enter_scopes(excerpt, &cutter->places, &open));
        struct pd_span span = {.offset = offset,
                               .scope = open.items[cutter->places.count - 1],
                               .line = cutter->places.items->line,
                               .file = cutter->places.items->file};
        TRY(VEC_PUSH(&excerpt->spans, span));
        reach = MIN(names->chain.reach, origin->range.size - offset);
        for (struct pd_line_walk *walk = &names->chain.lines; pd_line_walk_next(walk, reach);) {
            span.offset = offset + walk->row->address - walk->start;
            span.line = walk->row->line;
            TRY(pd_line_table_file(walk->table, walk->row->file, &span.file));
            TRY(VEC_PUSH(&excerpt->spans, span));
        }
    }
    return NULL;
}

static perfdata_error *keep(struct pd_cutter *cutter, struct pd_arena *arena,
                            const struct pd_packed_excerpt **result)
{
    AUTO_VEC VEC(const char *) files = {0};
    AUTO(pd_map_free) struct pd_map known = {0};
    const char *last = NULL;
    VEC_FOREACH (span, &cutter->excerpt.spans) {
        if (span->file && span->file != last && !pd_map_get(&known, (uintptr_t)span->file)) {
            TRY(pd_map_add(&known, (uintptr_t)span->file, true));
            TRY(VEC_PUSH(&files, span->file));
        }
        last = span->file;
    }
    TRY(VEC_PUSH(&files, NULL));
    TRY(pd_excerpt_pack(&cutter->excerpt, &cutter->packed));
    struct pd_packed_excerpt packed = {
        .bytes = pd_arena_copy(arena, cutter->packed.items, cutter->packed.count),
        .size = cutter->packed.count,
        .files = pd_arena_copy(arena, files.items, files.count * sizeof *files.items),
    };
    TRY_ALLOC(packed.bytes && packed.files);
    TRY_ALLOC(*result = pd_arena_copy(arena, &packed, sizeof packed));
    return NULL;
}

static bool has_room(struct pd_cutter *cutter, uint64_t size)
{
    return size && size <= PD_LARGEST_EXCERPT &&
           (cutter->bytes_cut += size) <= MOST_BYTES_OF_OBJECT;
}

/* An excerpt of a file is kept with what was read of that, for the next run of the build. */
static perfdata_error *cut_from_file(struct pd_cutter *cutter, struct origin *origin)
{
    struct pd_cut_range *range = &origin->range;
    struct pd_native *owner =
        origin->native && origin->file == &origin->native->elf ? origin->native : NULL;
    uint64_t key = pd_hash_pair(range->address, range->size);
    if (!origin->file || !has_room(cutter, range->size) ||
        (owner && (range->excerpt = pd_map_get_pointer(&owner->excerpts, key))))
        return NULL;
    TRY(pd_excerpt_begin(&cutter->excerpt, origin->file->header.e_machine, range->size));
    if (origin->file_offset > origin->file->size ||
        range->size > origin->file->size - origin->file_offset ||
        !pd_elf_read(origin->file, cutter->excerpt.bytes.items, range->size, origin->file_offset))
        return NULL;
    TRY(name_exits(cutter, origin));
    if (origin->native && origin->native->dwarf.dwarf)
        TRY(add_dwarf_spans(cutter, origin));
    TRY(keep(cutter, owner ? &owner->arena : &cutter->resolver->arena, &range->excerpt));
    return owner ? pd_map_add_pointer(&owner->excerpts, key, range->excerpt) : NULL;
}

/* Only code that was alone at its address can be told without a time. */
static perfdata_error *name_jit_exits(struct pd_cutter *cutter, const struct pd_jit_source *source,
                                      uint64_t start)
{
    TRY(pd_find_exits(&cutter->excerpt, &cutter->exits));
    VEC_FOREACH (exit, &cutter->exits) {
        uint32_t number =
            exit->kind == PD_EXIT_SLOT ? 0 : pd_jit_latest(source, start + exit->distance);
        const struct pd_jit_code *code = number ? pd_jit_code(source, number) : NULL;
        if (code && !code->reused)
            TRY(VEC_PUSH(
                &cutter->excerpt.exits,
                (struct pd_exit){.distance = exit->distance,
                                 .offset = start + exit->distance - code->start,
                                 .name = {.text = code->name, .mangling = PD_MANGLING_JIT}}));
    }
    return NULL;
}

static perfdata_error *add_jit_spans(struct pd_excerpt *excerpt, const struct pd_jit_source *source,
                                     const struct pd_jit_code *code)
{
    for (size_t i = 0; i < code->line_count; i++) {
        const struct pd_jit_line *line = &source->lines.items[code->first_line + i];
        uint64_t offset = line->offset - MIN(line->offset, source->line_skew);
        if (offset < code->size)
            TRY(VEC_PUSH(
                &excerpt->spans,
                (struct pd_span){.offset = offset, .line = line->line, .file = line->file}));
    }
    return NULL;
}

static perfdata_error *cut_from_jitdump(struct pd_cutter *cutter, struct pd_cut_range *range)
{
    const struct pd_jit *jit = cutter->resolver->jit.jit;
    const struct pd_jit_source *source = pd_piece_source(jit, range->placement);
    const struct pd_jit_code *code = pd_piece_code(jit, range->placement);
    range->offset = range->address = code->start;
    range->size = code->size;
    if (!code->bytes_at || !has_room(cutter, code->size))
        return NULL;
    TRY(pd_excerpt_begin(&cutter->excerpt, source->machine, code->size));
    AUTO_CLOSE int fd = pd_open_regular(source->found, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    if (pd_read_at(fd, cutter->excerpt.bytes.items, code->size, code->bytes_at) !=
        (ssize_t)code->size)
        return NULL;
    TRY(name_jit_exits(cutter, source, code->start));
    TRY(add_jit_spans(&cutter->excerpt, source, code));
    return keep(cutter, &cutter->resolver->arena, &range->excerpt);
}

perfdata_error *pd_cut_function(struct pd_cutter *cutter, const struct pd_frame *frame,
                                uint32_t symbol_offset)
{
    struct pd_resolver *resolver = cutter->resolver;
    const struct pd_object *object = resolver->binary->object;
    bool is_jit = object->kind == PD_OBJECT_JIT;
    uint64_t key = is_jit ? frame->placement : frame->offset - symbol_offset;
    uint64_t offset = frame->offset - (frame->kind == PD_FRAME_RETURN);
    struct origin origin = {.range.placement = is_jit ? frame->placement : 0};
    if ((is_jit && !frame->placement) || pd_map_get(&cutter->tried, key))
        return NULL;
    TRY(pd_map_add(&cutter->tried, key, true));
    if (is_jit)
        TRY(cut_from_jitdump(cutter, &origin.range));
    else if (pd_is_kernel_object(object))
        TRY(find_in_kernel(&resolver->kernel, offset, &origin));
    else if (!find_in_user_code(resolver, offset, &origin))
        return NULL;
    TRY(cut_from_file(cutter, &origin));
    if (!origin.range.excerpt)
        return NULL;
    for (const char *const *file = origin.range.excerpt->files; *file; file++)
        TRY(pd_cutter_note_file(cutter, *file));
    return VEC_PUSH(&cutter->ranges, origin.range);
}

perfdata_error *pd_cutter_rest(struct pd_cutter *cutter)
{
    struct pd_resolver *resolver = cutter->resolver;
    struct pd_native *native = resolver->native ?: resolver->kernel.native;
    pd_excerpt_free(&cutter->excerpt);
    VEC_FREE(&cutter->exits);
    VEC_FREE(&cutter->places);
    VEC_FREE(&cutter->packed);
    TRY(pd_elf_rest(&(resolver->kernel.kernel ?: &resolver->kernel)->core));
    return native ? pd_elf_rest(&native->elf) : NULL;
}

void pd_cutter_free(struct pd_cutter *cutter)
{
    pd_excerpt_free(&cutter->excerpt);
    VEC_FREE(&cutter->exits);
    VEC_FREE(&cutter->places);
    VEC_FREE(&cutter->packed);
    VEC_FREE(&cutter->ranges);
    VEC_FREE(&cutter->files);
    pd_map_free(&cutter->tried);
    pd_map_free(&cutter->noted);
    pd_map_free(&cutter->names);
}
