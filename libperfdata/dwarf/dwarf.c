#include "dwarf/dwarf.h"

#include "dwarf/split.h"
#include "objects/module.h"

/* The addresses of the code that an entry describes. */

enum { LONGEST_ITEM = 32 };

struct list {
    pd_ranges *ranges;
    uint64_t value;
    const struct pd_unit *unit;
    uint64_t base;
    bool ended;
};

/* Linkers point the debug information of discarded code at address 0 or 1. */
static perfdata_error *add(const struct list *list, uint64_t start, uint64_t end)
{
    return start > 1 ? pd_ranges_add(list->ranges, start, end, list->value) : NULL;
}

/* An item of .debug_ranges. */
static perfdata_error *read_pair(struct list *list, struct pd_cursor *in)
{
    size_t size = list->unit->address_size;
    uint64_t start = pd_unsigned(in, size), end = pd_unsigned(in, size);
    list->ended = !start && !end;
    if (start != (size == 4 ? UINT32_MAX : UINT64_MAX))
        return add(list, list->base + start, list->base + end);
    list->base = end;
    return NULL;
}

static uint64_t read_address(const struct list *list, struct pd_cursor *in, bool indexed)
{
    return indexed ? pd_indexed_address(list->unit, pd_uleb(in))
                   : pd_unsigned(in, list->unit->address_size);
}

/* An item of .debug_rnglists. */
static perfdata_error *read_item(struct list *list, struct pd_cursor *in)
{
    uint8_t kind = pd_u8(in);
    bool indexed = kind <= DW_RLE_startx_length;
    uint64_t start;
    switch (kind) {
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        list->base = read_address(list, in, indexed);
        return NULL;
    case DW_RLE_offset_pair:
        start = list->base + pd_uleb(in);
        return add(list, start, list->base + pd_uleb(in));
    case DW_RLE_start_end:
    case DW_RLE_startx_endx:
        start = read_address(list, in, indexed);
        return add(list, start, read_address(list, in, indexed));
    case DW_RLE_start_length:
    case DW_RLE_startx_length:
        start = read_address(list, in, indexed);
        return add(list, start, start + pd_uleb(in));
    default:
        list->ended = true;
        in->failed |= kind != DW_RLE_end_of_list;
        return NULL;
    }
}

static perfdata_error *read_list(struct list *list, struct pd_attribute where)
{
    const struct pd_unit *unit = list->unit;
    bool is_old = unit->version < 5;
    struct pd_dwarf_file *file = is_old && unit->skeleton ? unit->skeleton->file : unit->file;
    enum pd_debug_kind kind = is_old ? PD_DEBUG_RANGES : PD_DEBUG_RNGLISTS;
    uint64_t offset = unit->ranges_base + where.number;
    struct pd_cursor in = {0};
    if (where.form == DW_FORM_rnglistx) {
        in = pd_section_at(&file->sections[kind],
                           unit->lists_base + where.number * unit->offset_size, unit->offset_size);
        offset = unit->lists_base + pd_unsigned(&in, unit->offset_size);
    }
    while (!in.failed && !list->ended) {
        in = pd_section_at(&file->sections[kind], offset, LONGEST_ITEM);
        const uint8_t *start = in.at;
        TRY(is_old ? read_pair(list, &in) : read_item(list, &in));
        offset += in.at - start;
    }
    if (in.failed)
        pd_dwarf_damaged(file, kind, "is missing or damaged");
    return NULL;
}

/* Adds each of the entry's ranges with `value`, but not those of code that the linker discarded. */
static perfdata_error *add_code_ranges(pd_ranges *ranges, const struct pd_entry *entry,
                                       uint64_t value)
{
    const struct pd_unit *unit = entry->unit;
    struct list list = {.ranges = ranges, .value = value, .unit = unit, .base = unit->base_address};
    struct pd_attribute low, high;
    uint64_t start, end;
    if (!entry->shape->has_code)
        return NULL;
    if (pd_entry_attribute(entry, DW_AT_low_pc, &low) &&
        pd_entry_attribute(entry, DW_AT_high_pc, &high) && pd_attribute_address(unit, low, &start))
        return add(&list, start,
                   pd_attribute_address(unit, high, &end) ? end : start + high.number);
    return pd_entry_attribute(entry, DW_AT_ranges, &low) ? read_list(&list, low) : NULL;
}

enum { MOST_LEVELS = 1024 };

/* A function, or one inlined into it. */
struct scope {
    struct pd_entry entry;
    uint32_t parent, depth;
    int nesting; /* of its entry below the function's */
    bool located;
    uint32_t call_line; /* in its parent */
    const char *call_file;
};

struct function {
    struct pd_entry entry;
    uint64_t address;
    uint32_t line;            /* of its declaration */
    VEC(struct scope) scopes; /* the function itself first */
    pd_ranges ranges;
};

/* A unit that has code. */
struct unit_index {
    struct pd_unit *unit;
    struct pd_unit *tree; /* holds the functions: the unit, or the split one that it stands for */
    VEC(struct function) functions;
    pd_ranges ranges;
    struct pd_map copies; /* the addresses of functions, by the key of their declaration */
};

struct pd_dwarf {
    struct pd_dwarf_file file, supplement;
    struct pd_elf supplement_elf;
    const char *missing_supplement;
    struct pd_split_files split;
    VEC(struct unit_index) units;
    pd_ranges ranges;
    struct unit_index *last_found;
};

static perfdata_error *add_unit(struct pd_dwarf *dwarf, struct pd_unit *unit)
{
    struct pd_entry root;
    if (!pd_unit_root(unit, &root))
        return NULL;
    size_t before = dwarf->ranges.count;
    struct pd_attribute unused;
    if (!root.shape->has_code && dwarf->file.units.count == 1) {
        /* `perf inject` writes one unit, and does not say where its code is. */
        TRY(pd_ranges_add(&dwarf->ranges, 0, UINT64_MAX, 0));
    } else if (unit->version == 2 && !pd_entry_attribute(&root, DW_AT_ranges, &unused)) {
        /* Strict DWARF 2 has only the range in .text. The lines tell of the other sections. */
        struct pd_line_table *lines;
        TRY(pd_line_table(unit, true, &lines));
        VEC_FOREACH (range, &lines->ranges)
            if (range->start > 1)
                TRY(pd_ranges_add(&dwarf->ranges, range->start, range->end, dwarf->units.count));
    }
    if (dwarf->ranges.count == before)
        TRY(add_code_ranges(&dwarf->ranges, &root, dwarf->units.count));
    return dwarf->ranges.count > before ? VEC_PUSH(&dwarf->units, (struct unit_index){.unit = unit})
                                        : NULL;
}

void pd_dwarf_set_binary(struct pd_dwarf *dwarf, const struct pd_binary *binary)
{
    dwarf->split.binary = binary;
}

perfdata_error *pd_dwarf_open(const struct pd_binary *binary, struct pd_elf *debug,
                              struct pd_dwarf **result)
{
    struct pd_dwarf *dwarf = *result = calloc(1, sizeof *dwarf);
    TRY_ALLOC(dwarf);
    unsigned jobs = binary->finder->options->jobs;
    dwarf->split.binary = binary;
    TRY(pd_dwarf_file_open(&dwarf->file, debug, false, jobs));
    const char *wanted;
    TRY(pd_binary_open_supplement(binary, debug, &dwarf->supplement_elf, &wanted));
    if (dwarf->supplement_elf.elf) {
        dwarf->file.supplement = &dwarf->supplement;
        TRY(pd_dwarf_file_open(&dwarf->supplement, &dwarf->supplement_elf, false, jobs));
        pd_dwarf_list_units(&dwarf->supplement);
    } else {
        dwarf->missing_supplement = wanted;
    }
    pd_dwarf_list_units(&dwarf->file);
    VEC_FOREACH (item, &dwarf->file.units)
        TRY(add_unit(dwarf, item->unit));
    TRY(pd_ranges_sort(&dwarf->ranges));
    return pd_dwarf_release_fds(dwarf);
}

void pd_dwarf_free(struct pd_dwarf *dwarf)
{
    if (!dwarf)
        return;
    VEC_FOREACH (index, &dwarf->units) {
        VEC_FOREACH (function, &index->functions) {
            VEC_FREE(&function->scopes);
            VEC_FREE(&function->ranges);
        }
        VEC_FREE(&index->functions);
        VEC_FREE(&index->ranges);
        pd_map_free(&index->copies);
    }
    VEC_FREE(&dwarf->units);
    VEC_FREE(&dwarf->ranges);
    pd_split_files_free(&dwarf->split);
    pd_line_tables_free(&dwarf->file);
    pd_dwarf_file_free(&dwarf->file);
    pd_line_tables_free(&dwarf->supplement);
    pd_dwarf_file_free(&dwarf->supplement);
    pd_elf_close(&dwarf->supplement_elf);
    free(dwarf);
}

static perfdata_error *index_functions(struct pd_dwarf *dwarf, struct unit_index *index)
{
    TRY(pd_find_split_unit(&dwarf->split, index->unit, &index->tree));
    if (!index->tree)
        index->tree = index->unit;
    struct pd_entry entry;
    if (!pd_unit_root(index->tree, &entry))
        return NULL;
    for (int depth = 0; pd_entry_next(&entry, &depth);) {
        if (!entry.shape->has_code || pd_entry_tag(&entry) != DW_TAG_subprogram)
            continue;
        size_t first = index->ranges.count;
        TRY(add_code_ranges(&index->ranges, &entry, index->functions.count));
        if (index->ranges.count > first)
            TRY(VEC_PUSH(
                &index->functions,
                (struct function){.entry = entry, .address = index->ranges.items[first].start}));
    }
    return pd_ranges_sort(&index->ranges);
}

static perfdata_error *index_scopes(struct function *function)
{
    struct pd_entry entry = function->entry;
    if (pd_entry_inherit(&entry, DW_AT_decl_line))
        function->line = pd_entry_number(&entry, DW_AT_decl_line, 0);
    entry = function->entry;
    TRY(VEC_PUSH(&function->scopes, (struct scope){.entry = entry}));
    uint32_t owner = 0;
    int foreign = INT_MAX; /* the depth of a nested function, whose entries are not this one's */
    for (int depth = 0; pd_entry_next(&entry, &depth);) {
        if (depth > foreign)
            continue;
        foreign = pd_entry_tag(&entry) == DW_TAG_subprogram ? depth : INT_MAX;
        while (function->scopes.items[owner].nesting >= depth)
            owner = function->scopes.items[owner].parent;
        if (pd_entry_tag(&entry) != DW_TAG_inlined_subroutine)
            continue;
        struct scope scope = {.entry = entry,
                              .parent = owner,
                              .depth = function->scopes.items[owner].depth + 1,
                              .nesting = depth};
        if (scope.depth == MOST_LEVELS)
            continue;
        owner = function->scopes.count;
        TRY(VEC_PUSH(&function->scopes, scope));
        TRY(add_code_ranges(&function->ranges, &entry, owner));
    }
    return pd_ranges_sort(&function->ranges);
}

static perfdata_error *add_levels(struct function *function, struct pd_line_table *lines,
                                  uint64_t address, struct pd_dwarf_level level,
                                  struct pd_dwarf_chain *chain)
{
    struct scope *scopes = function->scopes.items, *scope = scopes;
    size_t started = VEC_COUNT_UP_TO(&function->ranges, address);
    if (started < function->ranges.count)
        chain->reach = MIN(chain->reach, function->ranges.items[started].start - address);
    for (const struct pd_range *range = pd_ranges_last_past(&function->ranges, started, address);
         range; range = pd_ranges_find(&function->ranges, address, range)) {
        chain->reach = MIN(chain->reach, range->end - address);
        if (scopes[range->value].depth > scope->depth)
            scope = &scopes[range->value];
    }
    for (;; scope = &scopes[scope->parent]) {
        level.function = scope->entry;
        TRY(VEC_PUSH(&chain->levels, level));
        if (scope == scopes)
            return NULL;
        if (!scope->located) {
            scope->located = true;
            scope->call_line = pd_entry_number(&scope->entry, DW_AT_call_line, 0);
            TRY(pd_line_table_file(lines,
                                   pd_entry_number(&scope->entry, DW_AT_call_file, PD_NO_OFFSET),
                                   &scope->call_file));
        }
        level = (struct pd_dwarf_level){.file = scope->call_file, .line = scope->call_line};
    }
}

/* Where the linker kept one of several copies of a function, the first unit has the true one. */
static struct unit_index *find_unit(struct pd_dwarf *dwarf, uint64_t address, bool *folded)
{
    struct unit_index *first = NULL;
    RANGES_FOREACH (range, &dwarf->ranges, address) {
        *folded = first;
        if (!first || &dwarf->units.items[range->value] < first)
            first = &dwarf->units.items[range->value];
    }
    return first;
}

perfdata_error *pd_dwarf_find(struct pd_dwarf *dwarf, uint64_t address,
                              struct pd_dwarf_chain *chain)
{
    chain->levels.count = 0;
    chain->folded = false;
    if (dwarf->file.elf->header.e_type == ET_REL)
        address += PD_MODULE_BASE;
    struct unit_index *index = dwarf->last_found = find_unit(dwarf, address, &chain->folded);
    if (!index)
        return NULL;
    if (!index->tree)
        TRY(index_functions(dwarf, index));
    chain->language = index->tree->language;
    const struct pd_range *range = pd_ranges_find(&index->ranges, address, NULL);
    struct function *function = range ? &index->functions.items[range->value] : NULL;
    if (function && !function->scopes.count)
        TRY(index_scopes(function));
    chain->folded |= range && pd_ranges_find(&index->ranges, address, range);

    struct pd_line_table *lines;
    struct pd_dwarf_level level = {0};
    TRY(pd_line_table(index->unit, true, &lines));
    chain->lines = (struct pd_line_walk){0};
    pd_line_table_find(lines, address, function ? function->line : 0, &chain->lines);
    chain->reach = range ? range->end - address : UINT64_MAX;
    if (chain->lines.row) {
        chain->reach = MIN(chain->reach, chain->lines.end - address);
        level.line = chain->lines.row->line;
        TRY(pd_line_table_file(lines, chain->lines.row->file, &level.file));
    }
    if (function)
        return add_levels(function, lines, address, level, chain);
    return level.file ? VEC_PUSH(&chain->levels, level) : NULL;
}

perfdata_error *pd_dwarf_copy_of(struct pd_dwarf *dwarf, struct pd_entry function,
                                 uint64_t *address)
{
    struct unit_index *index = dwarf->last_found;
    for (size_t i = index->copies.count; i < index->functions.count; i++) {
        struct pd_entry declaration = index->functions.items[i].entry;
        pd_entry_inherit(&declaration, 0);
        TRY(pd_map_add(&index->copies, pd_entry_key(&declaration),
                       index->functions.items[i].address));
    }
    pd_entry_inherit(&function, 0);
    *address = pd_map_get(&index->copies, pd_entry_key(&function));
    return NULL;
}

const char *pd_dwarf_checksum(const struct pd_dwarf *dwarf, const char *path)
{
    return pd_map_get_pointer(&dwarf->file.checksums, (uintptr_t)path);
}

perfdata_error *pd_split_release_fds(struct pd_dwarf *dwarf)
{
    const struct pd_unit *tree = dwarf->last_found ? dwarf->last_found->tree : NULL;
    return tree && tree->file != &dwarf->file ? pd_elf_release_fd(tree->file->elf) : NULL;
}

perfdata_error *pd_dwarf_release_fds(struct pd_dwarf *dwarf)
{
    TRY(pd_split_release_fds(dwarf));
    TRY(pd_elf_release_fd(&dwarf->supplement_elf));
    return pd_elf_release_fd(dwarf->file.elf);
}

static void note_failure(struct pd_dwarf_gaps *gaps, const struct pd_dwarf_file *file)
{
    if (gaps->failed_file || !file->elf || (!file->elf->file.failure && !*file->damage))
        return;
    gaps->failed_file = file->elf->file.path;
    gaps->failure = file->elf->file.failure;
    gaps->damage = file->damage;
}

struct pd_dwarf_gaps pd_dwarf_gaps(const struct pd_dwarf *dwarf)
{
    struct pd_dwarf_gaps gaps = {.missing_supplement = dwarf->missing_supplement,
                                 .missing_split_file = dwarf->split.missing,
                                 .stale_split_file = dwarf->split.stale};
    note_failure(&gaps, &dwarf->file);
    note_failure(&gaps, &dwarf->supplement);
    const struct pd_dwarf_file *split;
    for (size_t i = 0; (split = pd_split_file(&dwarf->split, i)); i++)
        note_failure(&gaps, split);
    return gaps;
}
