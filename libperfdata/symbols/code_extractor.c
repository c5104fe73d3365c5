#include "symbols/code_extractor.h"

/* Where the function of a frame lies, in the terms of each thing that knows of it. */

static void find_in_user_code(struct pd_resolver *resolver, uint64_t offset,
                              struct pd_code_origin *origin)
{
    const struct pd_binary *binary = resolver->binary;
    struct pd_native *native = resolver->native;
    uint64_t address, start, end;
    if (!native->elf.elf || binary->is_debug_file || !pd_binary_address(binary, offset, &address) ||
        !pd_native_range(native, address, &start, &end))
        return;
    offset -= address - start;
    *origin = (struct pd_code_origin){.offset = offset,
                                      .size = end - start,
                                      .address = start,
                                      .file = &native->elf,
                                      .file_offset = offset - binary->member_offset,
                                      .native = native,
                                      .native_address = start,
                                      .symbols = {&native->symbols},
                                      .symbol_address = start};
}

/* The running kernel has patched its code, so a copy of its memory is better than its image. A
 * module's file is of no use, since it is not relocated. */
static perfdata_error *find_in_kernel(struct pd_kernel_names *names, uint64_t offset,
                                      struct pd_code_origin *origin)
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
    *origin = (struct pd_code_origin){
        .offset = offset,
        .size = end - start,
        .address = names->listed ? running : start,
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
    else
        origin->size = 0;
    return NULL;
}

static void find_in_jitdump(const struct pd_jit *jit, uint32_t piece, struct pd_code_origin *origin)
{
    const struct pd_jit_code *code = piece ? pd_piece_code(jit, piece) : NULL;
    if (code && code->bytes_at)
        *origin = (struct pd_code_origin){
            .offset = code->start, .size = code->size, .address = code->start, .placement = piece};
}

/* The resolver has resolved the frame. Fills in a zeroed origin. */
static perfdata_error *find_origin(struct pd_resolver *resolver, const struct pd_frame *frame,
                                   struct pd_code_origin *origin)
{
    const struct pd_object *object = resolver->binary->object;
    uint64_t offset = pd_frame_inside(frame);
    if (pd_is_kernel_object(object))
        return find_in_kernel(&resolver->kernel, offset, origin);
    if (object->kind == PD_OBJECT_JIT)
        find_in_jitdump(resolver->jit.jit, frame->placement, origin);
    else
        find_in_user_code(resolver, offset, origin);
    return NULL;
}

enum { MOST_BYTES_OF_OBJECT = 256 << 20 };

/* What it takes to cut one range after another. */
struct scratch {
    struct pd_code_extractor *extractor;
    size_t number; /* of the range, from 1 */
    struct pd_excerpt excerpt;
    pd_possible_exits exits;
    struct pd_dwarf_chain chain;
    struct pd_map scopes;        /* of the excerpt, by the key of an inlined call */
    struct pd_code_batch *batch; /* that is being filled, or NULL */
};

static void free_scratch(struct scratch *scratch)
{
    pd_excerpt_free(&scratch->excerpt);
    VEC_FREE(&scratch->exits);
    VEC_FREE(&scratch->chain.levels);
    pd_map_free(&scratch->scopes);
}

/* What is at an address. The text is NULL if nothing is. */
struct target_name {
    struct pd_raw_name name;
    uint64_t offset;
    size_t last_number; /* of the last excerpt that has it as an exit */
};

static struct target_name name_in_symbols(const struct pd_code_origin *origin, uint64_t address,
                                          enum pd_exit_kind kind)
{
    struct target_name found = {0};
    const struct pd_symbol *symbol = NULL;
    for (size_t i = 0; kind != PD_EXIT_SLOT && !symbol && i < 2 && origin->symbols[i]; i++)
        symbol = (kind == PD_EXIT_CALL ? pd_symbols_starting : pd_symbols_find)(origin->symbols[i],
                                                                                address);
    if (symbol)
        found = (struct target_name){.name.text = symbol->name, .offset = address - symbol->start};
    else if (kind == PD_EXIT_SLOT)
        found.name.text = pd_slot_name(origin->symbols[0], address);
    if (found.name.text)
        found.name.mangling = pd_symbol_mangling(origin->symbols[0], found.name.text);
    return found;
}

static perfdata_error *name_exits(struct scratch *scratch, const struct pd_code_origin *origin)
{
    TRY(pd_find_exits(&scratch->excerpt, &scratch->exits));
    VEC_FOREACH (exit, &scratch->exits) {
        uint64_t address = origin->symbol_address + exit->distance;
        if (exit->kind != PD_EXIT_SLOT && !origin->symbols[1] &&
            !pd_symbols_span(origin->symbols[0], address))
            continue;
        uint64_t key = address << 2 | exit->kind;
        struct target_name *known = pd_map_get_pointer(&scratch->extractor->names, key);
        if (!known) {
            struct target_name found = name_in_symbols(origin, address, exit->kind);
            TRY_ALLOC(known = pd_arena_copy(&scratch->extractor->arena, &found, sizeof found));
            TRY(pd_map_add_pointer(&scratch->extractor->names, key, known));
        }
        if (known->name.text && known->last_number != scratch->number)
            TRY(VEC_PUSH(&scratch->excerpt.exits,
                         (struct pd_exit){.distance = exit->distance,
                                          .offset = known->offset,
                                          .name = known->name,
                                          .is_slot = exit->kind == PD_EXIT_SLOT}));
        known->last_number = scratch->number;
    }
    return NULL;
}

/* Moves `*scope` from 0 to the innermost of the chain that was found. */
static perfdata_error *enter_scopes(struct scratch *scratch, uint32_t *scope)
{
    __auto_type levels = &scratch->chain.levels;
    __auto_type scopes = &scratch->excerpt.scopes;
    for (size_t depth = 1; depth < levels->count; depth++) {
        const struct pd_dwarf_level *callee = VEC_LAST(levels) - depth, *caller = callee + 1;
        uint64_t key = pd_entry_key(&callee->function);
        uint32_t parent = *scope;
        if ((*scope = pd_map_get(&scratch->scopes, key)))
            continue;
        *scope = scopes->count;
        TRY(pd_map_add(&scratch->scopes, key, *scope));
        const char *name = NULL;
        TRY(pd_quick_name(&scratch->extractor->callees, callee->function, &name));
        TRY(VEC_PUSH(scopes, (struct pd_scope){.parent = parent,
                                               .call_line = caller->line,
                                               .call_file = caller->file,
                                               .function.text = name}));
    }
    return NULL;
}

/* One look-up serves for as long as the inlined calls stay the same. */
static perfdata_error *add_dwarf_spans(struct scratch *scratch, const struct pd_code_origin *origin)
{
    __auto_type spans = &scratch->excerpt.spans;
    struct pd_dwarf_chain *chain = &scratch->chain;
    pd_map_free(&scratch->scopes);
    for (uint64_t offset = 0, reach; offset < origin->size; offset += reach) {
        struct pd_line_run span = {.offset = offset};
        TRY(pd_dwarf_find(origin->native->dwarf.dwarf, origin->native_address + offset, chain));
        if (!chain->levels.count)
            return offset ? VEC_PUSH(spans, span) : NULL;
        span.file = chain->levels.items->file;
        span.line = chain->levels.items->line;
        TRY(enter_scopes(scratch, &span.scope));
        TRY(VEC_PUSH(spans, span));
        reach = MIN(chain->reach, origin->size - offset);
        for (struct pd_line_walk *walk = &chain->lines; pd_line_walk_next(walk, reach);) {
            span.offset = offset + walk->row->address - walk->start;
            span.line = walk->row->line;
            TRY(pd_line_table_file(walk->table, walk->row->file, &span.file));
            TRY(VEC_PUSH(spans, span));
        }
    }
    return NULL;
}

static perfdata_error *list_files(const struct pd_excerpt *excerpt, struct pd_arena *arena,
                                  const char *const **result)
{
    AUTO_VEC VEC(const char *) files = {0};
    AUTO(pd_map_free) struct pd_map known = {0};
    const char *last = NULL;
    VEC_FOREACH (span, &excerpt->spans) {
        if (span->file && span->file != last && !pd_map_get(&known, (uintptr_t)span->file)) {
            TRY(pd_map_add(&known, (uintptr_t)span->file, true));
            TRY(VEC_PUSH(&files, span->file));
        }
        last = span->file;
    }
    TRY(VEC_PUSH(&files, NULL));
    TRY_ALLOC(*result = pd_arena_copy(arena, files.items, files.count * sizeof *files.items));
    return NULL;
}

static perfdata_error *send_batch(struct scratch *scratch)
{
    return scratch->batch ? pd_code_batch_send(TAKE(scratch->batch), scratch->extractor->pool)
                          : NULL;
}

/* Without an `owner`, it is the extractor's. */
static perfdata_error *keep(struct scratch *scratch, struct pd_native *owner,
                            struct pd_packing packing, const struct pd_packed_excerpt **result)
{
    struct pd_arena *arena = owner ? &owner->arena : &scratch->extractor->arena;
    struct pd_code_batch **batches = owner ? &owner->batches : &scratch->extractor->batches;
    if (scratch->batch && (scratch->batch != *batches || pd_code_batch_is_full(scratch->batch)))
        TRY(send_batch(scratch));
    if (!scratch->batch) {
        TRY_ALLOC(scratch->batch = calloc(1, sizeof *scratch->batch));
        scratch->batch->next = *batches;
        *batches = scratch->batch;
    }
    TRY_ALLOC(packing.result = pd_arena_alloc(arena, sizeof *packing.result));
    TRY(list_files(&scratch->excerpt, arena, &packing.result->files));
    *result = packing.result;
    return pd_code_batch_add(scratch->batch, &scratch->excerpt, packing);
}

/* The kernel's code has addresses in the top two gigabytes, less those of small negative numbers.
 */
static struct pd_packing packing_of(const struct pd_code_extractor *extractor,
                                    const struct pd_code_origin *origin)
{
    bool is_kernel = pd_is_kernel_object(extractor->resolver->binary->object);
    PD_ASSUME(is_kernel || origin->native);
    return (struct pd_packing){
        .wants_bytes = extractor->which != PERFDATA_CODE_NONE,
        .wants_fingerprint = true,
        .fixed_start = is_kernel ? 0xffffffff80000000 : origin->native->fixed_start,
        .fixed_end = is_kernel ? 0xffffffffff000000 : origin->native->fixed_end};
}

/* An excerpt of a file is kept with what was read of that, for the next run of the build. */
static perfdata_error *extract_from_file(struct scratch *scratch, struct pd_extracted_range *range)
{
    const struct pd_code_origin *origin = &range->origin;
    struct pd_elf *file = origin->file;
    struct pd_native *owner =
        origin->native && file == &origin->native->elf ? origin->native : NULL;
    uint64_t key = pd_hash_pair(origin->address, origin->size);
    if (owner && (range->excerpt = pd_map_get_pointer(&owner->excerpts, key)))
        return NULL;
    TRY(pd_excerpt_begin(&scratch->excerpt, file->header.e_machine, origin->size));
    if (origin->file_offset > file->size || origin->size > file->size - origin->file_offset ||
        !pd_elf_read(file, scratch->excerpt.bytes.items, origin->size, origin->file_offset))
        return NULL;
    struct pd_packing packing = packing_of(scratch->extractor, origin);
    if (packing.wants_bytes)
        TRY(name_exits(scratch, origin));
    if (packing.wants_bytes && origin->native && origin->native->dwarf.dwarf) {
        TRY(add_dwarf_spans(scratch, origin));
        TRY(pd_split_release_fds(origin->native->dwarf.dwarf));
    }
    TRY(keep(scratch, owner, packing, &range->excerpt));
    return owner && packing.wants_bytes ? pd_map_add_pointer(&owner->excerpts, key, range->excerpt)
                                        : NULL;
}

/* Only code that was alone at its address can be told without a time. */
static perfdata_error *name_jit_exits(struct scratch *scratch, const struct pd_jit_source *source,
                                      uint64_t start)
{
    TRY(pd_find_exits(&scratch->excerpt, &scratch->exits));
    VEC_FOREACH (exit, &scratch->exits) {
        uint32_t number =
            exit->kind == PD_EXIT_SLOT ? 0 : pd_jit_latest(source, start + exit->distance);
        const struct pd_jit_code *code = number ? pd_jit_code(source, number) : NULL;
        if (code && !code->reused)
            TRY(VEC_PUSH(
                &scratch->excerpt.exits,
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
                (struct pd_line_run){.offset = offset, .line = line->line, .file = line->file}));
    }
    return NULL;
}

/* JIT code gets no fingerprint, as it differs from one run to the next. */
static perfdata_error *extract_from_jitdump(struct scratch *scratch,
                                            struct pd_extracted_range *range)
{
    if (scratch->extractor->which == PERFDATA_CODE_NONE)
        return NULL;
    const struct pd_jit *jit = scratch->extractor->resolver->jit.jit;
    const struct pd_jit_source *source = pd_piece_source(jit, range->origin.placement);
    const struct pd_jit_code *code = pd_piece_code(jit, range->origin.placement);
    TRY(pd_excerpt_begin(&scratch->excerpt, source->machine, code->size));
    AUTO_CLOSE int fd = pd_open_regular(source->found, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    if (pd_read_at(fd, scratch->excerpt.bytes.items, code->size, code->bytes_at) !=
        (ssize_t)code->size)
        return NULL;
    TRY(name_jit_exits(scratch, source, code->start));
    TRY(add_jit_spans(&scratch->excerpt, source, code));
    return keep(scratch, NULL, (struct pd_packing){.wants_bytes = true}, &range->excerpt);
}

perfdata_error *pd_extract_code(struct pd_code_extractor *extractor)
{
    AUTO(free_scratch) struct scratch scratch = {.extractor = extractor};
    struct pd_elf *open = NULL;
    VEC_FOREACH (range, &extractor->ranges) {
        if (!range->is_wanted || range->was_tried)
            continue;
        range->was_tried = true;
        if ((extractor->bytes_extracted += range->origin.size) > MOST_BYTES_OF_OBJECT)
            break;
        scratch.number = range - extractor->ranges.items + 1;
        if (open && open != range->origin.file)
            TRY(pd_elf_release_fd(open));
        open = range->origin.file;
        TRY(open ? extract_from_file(&scratch, range) : extract_from_jitdump(&scratch, range));
    }
    TRY(send_batch(&scratch));
    return open ? pd_elf_release_fd(open) : NULL;
}

static uint64_t key_of(const struct pd_code_extractor *extractor, const struct pd_frame *frame,
                       struct pd_frame_names answer)
{
    return extractor->resolver->binary->object->kind == PD_OBJECT_JIT
               ? frame->placement
               : frame->offset - answer.symbol_offset;
}

perfdata_error *pd_extractor_add_frame(struct pd_code_extractor *extractor,
                                       const struct pd_frame *frame, struct pd_frame_names answer,
                                       const struct pd_place *places)
{
    for (const struct pd_place *place = places; place < places + answer.levels; place++) {
        if (place->file && !pd_map_get(&extractor->noted, (uintptr_t)place->file)) {
            TRY(VEC_PUSH(&extractor->files, place->file));
            TRY(pd_map_add(&extractor->noted, (uintptr_t)place->file, true));
        }
    }
    uint64_t key = key_of(extractor, frame, answer);
    struct pd_extracted_range range = {0};
    if (pd_map_get(&extractor->places, key))
        return NULL;
    TRY(find_origin(extractor->resolver, frame, &range.origin));
    if (!range.origin.size || range.origin.size > PD_LARGEST_EXCERPT)
        return pd_map_add(&extractor->places, key, SIZE_MAX);
    range.is_wanted =
        extractor->which == PERFDATA_CODE_ALL || extractor->bytes_met < PD_CODE_ALLOWANCE;
    extractor->bytes_met += range.origin.size;
    TRY(VEC_PUSH(&extractor->ranges, range));
    return pd_map_add(&extractor->places, key, extractor->ranges.count);
}

struct pd_extracted_range *pd_extractor_range(const struct pd_code_extractor *extractor,
                                              const struct pd_frame *frame,
                                              struct pd_frame_names answer)
{
    uint64_t place = pd_map_get(&extractor->places, key_of(extractor, frame, answer));
    return place && place != SIZE_MAX ? &extractor->ranges.items[place - 1] : NULL;
}

void pd_extractor_free(struct pd_code_extractor *extractor)
{
    VEC_FREE(&extractor->ranges);
    VEC_FREE(&extractor->files);
    pd_map_free(&extractor->places);
    pd_map_free(&extractor->noted);
    pd_map_free(&extractor->names);
    pd_map_free(&extractor->callees);
    pd_code_batches_free(extractor->batches);
    pd_arena_free(&extractor->arena);
}
