#include "symbols/cutter.h"

enum { MOST_BYTES_OF_OBJECT = 256 << 20 };

/* What it takes to cut one range after another. */
struct bench {
    struct pd_cutter *cutter;
    size_t number; /* of the range, from 1 */
    struct pd_excerpt excerpt;
    pd_possible_exits exits;
    struct pd_dwarf_chain chain;
    struct pd_map scopes;     /* of the excerpt, by the key of an inlined call */
    struct pd_parcel *parcel; /* that is being filled, or NULL */
};

static void free_bench(struct bench *bench)
{
    pd_excerpt_free(&bench->excerpt);
    VEC_FREE(&bench->exits);
    VEC_FREE(&bench->chain.levels);
    pd_map_free(&bench->scopes);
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

static perfdata_error *name_exits(struct bench *bench, const struct pd_code_origin *origin)
{
    TRY(pd_find_exits(&bench->excerpt, &bench->exits));
    VEC_FOREACH (exit, &bench->exits) {
        uint64_t address = origin->symbol_address + exit->distance;
        if (exit->kind != PD_EXIT_SLOT && !origin->symbols[1] &&
            !pd_symbols_span(origin->symbols[0], address))
            continue;
        uint64_t key = address << 2 | exit->kind;
        struct target_name *known = pd_map_get_pointer(&bench->cutter->names, key);
        if (!known) {
            struct target_name found = name_in_symbols(origin, address, exit->kind);
            TRY_ALLOC(known = pd_arena_copy(&bench->cutter->arena, &found, sizeof found));
            TRY(pd_map_add_pointer(&bench->cutter->names, key, known));
        }
        if (known->name.text && known->last_number != bench->number)
            TRY(VEC_PUSH(&bench->excerpt.exits,
                         (struct pd_exit){.distance = exit->distance,
                                          .offset = known->offset,
                                          .name = known->name,
                                          .is_slot = exit->kind == PD_EXIT_SLOT}));
        known->last_number = bench->number;
    }
    return NULL;
}

/* Moves `*scope` from 0 to the innermost of the chain that was found. */
static perfdata_error *enter_scopes(struct bench *bench, uint32_t *scope)
{
    __auto_type levels = &bench->chain.levels;
    __auto_type scopes = &bench->excerpt.scopes;
    for (size_t depth = 1; depth < levels->count; depth++) {
        const struct pd_dwarf_level *callee = VEC_LAST(levels) - depth, *caller = callee + 1;
        uint64_t key = pd_entry_key(&callee->function);
        uint32_t parent = *scope;
        if ((*scope = pd_map_get(&bench->scopes, key)))
            continue;
        *scope = scopes->count;
        TRY(pd_map_add(&bench->scopes, key, *scope));
        const char *name = NULL;
        TRY(pd_quick_name(&bench->cutter->callees, callee->function, &name));
        TRY(VEC_PUSH(scopes, (struct pd_scope){.parent = parent,
                                               .call_line = caller->line,
                                               .call_file = caller->file,
                                               .function.text = name}));
    }
    return NULL;
}

/* One look-up serves for as long as the inlined calls stay the same. */
static perfdata_error *add_dwarf_spans(struct bench *bench, const struct pd_code_origin *origin)
{
    __auto_type spans = &bench->excerpt.spans;
    struct pd_dwarf_chain *chain = &bench->chain;
    pd_map_free(&bench->scopes);
    for (uint64_t offset = 0, reach; offset < origin->size; offset += reach) {
        struct pd_line_run span = {.offset = offset};
        TRY(pd_dwarf_find(origin->native->dwarf.dwarf, origin->native_address + offset, chain));
        if (!chain->levels.count)
            return offset ? VEC_PUSH(spans, span) : NULL;
        span.file = chain->levels.items->file;
        span.line = chain->levels.items->line;
        TRY(enter_scopes(bench, &span.scope));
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

static perfdata_error *send_parcel(struct bench *bench)
{
    return bench->parcel ? pd_parcel_send(TAKE(bench->parcel), bench->cutter->pool) : NULL;
}

/* Without an `owner`, it is the cutter's. */
static perfdata_error *keep(struct bench *bench, struct pd_native *owner, struct pd_packing packing,
                            const struct pd_packed_excerpt **result)
{
    struct pd_arena *arena = owner ? &owner->arena : &bench->cutter->arena;
    struct pd_parcel **parcels = owner ? &owner->parcels : &bench->cutter->parcels;
    if (bench->parcel && (bench->parcel != *parcels || pd_parcel_is_full(bench->parcel)))
        TRY(send_parcel(bench));
    if (!bench->parcel) {
        TRY_ALLOC(bench->parcel = calloc(1, sizeof *bench->parcel));
        bench->parcel->next = *parcels;
        *parcels = bench->parcel;
    }
    TRY_ALLOC(packing.result = pd_arena_alloc(arena, sizeof *packing.result));
    TRY(list_files(&bench->excerpt, arena, &packing.result->files));
    *result = packing.result;
    return pd_parcel_add(bench->parcel, &bench->excerpt, packing);
}

/* The kernel's code has addresses in the top two gigabytes, less those of small negative numbers.
 */
static struct pd_packing packing_of(const struct pd_cutter *cutter,
                                    const struct pd_code_origin *origin)
{
    bool is_kernel = pd_is_kernel_object(cutter->resolver->binary->object);
    PD_ASSUME(is_kernel || origin->native);
    return (struct pd_packing){
        .wants_bytes = cutter->which != PERFDATA_CODE_NONE,
        .wants_fingerprint = true,
        .fixed_start = is_kernel ? 0xffffffff80000000 : origin->native->fixed_start,
        .fixed_end = is_kernel ? 0xffffffffff000000 : origin->native->fixed_end};
}

/* An excerpt of a file is kept with what was read of that, for the next run of the build. */
static perfdata_error *cut_from_file(struct bench *bench, struct pd_cut_range *range)
{
    const struct pd_code_origin *origin = &range->origin;
    struct pd_elf *file = origin->file;
    struct pd_native *owner =
        origin->native && file == &origin->native->elf ? origin->native : NULL;
    uint64_t key = pd_hash_pair(origin->address, origin->size);
    if (owner && (range->excerpt = pd_map_get_pointer(&owner->excerpts, key)))
        return NULL;
    TRY(pd_excerpt_begin(&bench->excerpt, file->header.e_machine, origin->size));
    if (origin->file_offset > file->size || origin->size > file->size - origin->file_offset ||
        !pd_elf_read(file, bench->excerpt.bytes.items, origin->size, origin->file_offset))
        return NULL;
    struct pd_packing packing = packing_of(bench->cutter, origin);
    if (packing.wants_bytes)
        TRY(name_exits(bench, origin));
    if (packing.wants_bytes && origin->native && origin->native->dwarf.dwarf) {
        TRY(add_dwarf_spans(bench, origin));
        TRY(pd_dwarf_rest_split(origin->native->dwarf.dwarf));
    }
    TRY(keep(bench, owner, packing, &range->excerpt));
    return owner && packing.wants_bytes ? pd_map_add_pointer(&owner->excerpts, key, range->excerpt)
                                        : NULL;
}

/* Only code that was alone at its address can be told without a time. */
static perfdata_error *name_jit_exits(struct bench *bench, const struct pd_jit_source *source,
                                      uint64_t start)
{
    TRY(pd_find_exits(&bench->excerpt, &bench->exits));
    VEC_FOREACH (exit, &bench->exits) {
        uint32_t number =
            exit->kind == PD_EXIT_SLOT ? 0 : pd_jit_latest(source, start + exit->distance);
        const struct pd_jit_code *code = number ? pd_jit_code(source, number) : NULL;
        if (code && !code->reused)
            TRY(VEC_PUSH(
                &bench->excerpt.exits,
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
static perfdata_error *cut_from_jitdump(struct bench *bench, struct pd_cut_range *range)
{
    if (bench->cutter->which == PERFDATA_CODE_NONE)
        return NULL;
    const struct pd_jit *jit = bench->cutter->resolver->jit.jit;
    const struct pd_jit_source *source = pd_piece_source(jit, range->origin.placement);
    const struct pd_jit_code *code = pd_piece_code(jit, range->origin.placement);
    TRY(pd_excerpt_begin(&bench->excerpt, source->machine, code->size));
    AUTO_CLOSE int fd = pd_open_regular(source->found, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    if (pd_read_at(fd, bench->excerpt.bytes.items, code->size, code->bytes_at) !=
        (ssize_t)code->size)
        return NULL;
    TRY(name_jit_exits(bench, source, code->start));
    TRY(add_jit_spans(&bench->excerpt, source, code));
    return keep(bench, NULL, (struct pd_packing){.wants_bytes = true}, &range->excerpt);
}

perfdata_error *pd_cutter_cut(struct pd_cutter *cutter)
{
    AUTO(free_bench) struct bench bench = {.cutter = cutter};
    struct pd_elf *open = NULL;
    VEC_FOREACH (range, &cutter->ranges) {
        if (!range->is_wanted || range->was_tried)
            continue;
        range->was_tried = true;
        if ((cutter->bytes_cut += range->origin.size) > MOST_BYTES_OF_OBJECT)
            break;
        bench.number = range - cutter->ranges.items + 1;
        if (open && open != range->origin.file)
            TRY(pd_elf_rest(open));
        open = range->origin.file;
        TRY(open ? cut_from_file(&bench, range) : cut_from_jitdump(&bench, range));
    }
    TRY(send_parcel(&bench));
    return open ? pd_elf_rest(open) : NULL;
}

static uint64_t key_of(const struct pd_cutter *cutter, const struct pd_frame *frame,
                       struct pd_frame_names answer)
{
    return cutter->resolver->binary->object->kind == PD_OBJECT_JIT
               ? frame->placement
               : frame->offset - answer.symbol_offset;
}

perfdata_error *pd_cutter_note(struct pd_cutter *cutter, const struct pd_frame *frame,
                               struct pd_frame_names answer, const struct pd_place *places)
{
    for (const struct pd_place *place = places; place < places + answer.levels; place++) {
        if (place->file && !pd_map_get(&cutter->noted, (uintptr_t)place->file)) {
            TRY(VEC_PUSH(&cutter->files, place->file));
            TRY(pd_map_add(&cutter->noted, (uintptr_t)place->file, true));
        }
    }
    uint64_t key = key_of(cutter, frame, answer);
    struct pd_cut_range range = {0};
    if (pd_map_get(&cutter->places, key))
        return NULL;
    TRY(pd_find_origin(cutter->resolver, frame, &range.origin));
    if (!range.origin.size || range.origin.size > PD_LARGEST_EXCERPT)
        return pd_map_add(&cutter->places, key, SIZE_MAX);
    range.is_wanted = cutter->which == PERFDATA_CODE_ALL || cutter->bytes_met < PD_CODE_ALLOWANCE;
    cutter->bytes_met += range.origin.size;
    TRY(VEC_PUSH(&cutter->ranges, range));
    return pd_map_add(&cutter->places, key, cutter->ranges.count);
}

struct pd_cut_range *pd_cutter_range(const struct pd_cutter *cutter, const struct pd_frame *frame,
                                     struct pd_frame_names answer)
{
    uint64_t place = pd_map_get(&cutter->places, key_of(cutter, frame, answer));
    return place && place != SIZE_MAX ? &cutter->ranges.items[place - 1] : NULL;
}

void pd_cutter_free(struct pd_cutter *cutter)
{
    VEC_FREE(&cutter->ranges);
    VEC_FREE(&cutter->files);
    pd_map_free(&cutter->places);
    pd_map_free(&cutter->noted);
    pd_map_free(&cutter->names);
    pd_map_free(&cutter->callees);
    pd_parcels_free(cutter->parcels);
    pd_arena_free(&cutter->arena);
}
