#include "unwind/code_graph.h"

#include "names/suffix.h"
#include "objects/linkage.h"
#include "symbols/table.h"
#include "types/call_sites.h"

enum { LARGEST_FUNCTION = 1 << 22, NO_STEM = 2, SYMBOL_HASHES = 1 << 14 };

/* The file of an object. It is closed if it is missing, or is of another processor. */
struct pd_code_file {
    const struct pd_object *object;
    struct pd_binary *binary;
    struct pd_cfi *cfi;
    struct pd_elf elf;
    GElf_Shdr text;
    struct pd_linkage linkage;
    struct pd_map callees;   /* by their kind and their start */
    struct pd_map by_target; /* likewise from 1, by an address that code goes to */
    struct pd_map exports;   /* likewise from 2, by import; 1 if the file lacks the name */

    bool has_entries;
    pd_callee_list entries;

    bool has_direct_calls, has_call_sites;
    struct pd_call_sites call_sites;

    bool has_symbols;
    struct pd_elf symbol_files[2];  /* itself again, and its debug file */
    struct pd_symbol_table symbols; /* unsorted, which is quicker for the few that are sought */
    uint32_t
        *chains; /* places in those, from 1: for each the next with its hash, then the first ones */
};

static perfdata_error *release_fds(struct pd_code_file *file)
{
    for (size_t i = 0; file && i < COUNT_OF(file->symbol_files); i++)
        TRY(pd_elf_release_fd(&file->symbol_files[i]));
    return file ? pd_elf_release_fd(&file->elf) : NULL;
}

perfdata_error *pd_code_graph_release_fds(struct pd_code_graph *graph)
{
    for (size_t i = 0; i < COUNT_OF(graph->open); i++)
        TRY(release_fds(TAKE(graph->open[i])));
    return NULL;
}

void pd_code_graph_free(struct pd_code_graph *graph)
{
    VEC_FOREACH (item, &graph->files) {
        struct pd_code_file *file = *item;
        if (!file)
            continue;
        pd_symbols_free(&file->symbols);
        free(file->chains);
        VEC_FREE(&file->entries);
        pd_call_sites_free(&file->call_sites);
        pd_linkage_free(&file->linkage);
        pd_elf_close(&file->symbol_files[0]);
        pd_elf_close(&file->symbol_files[1]);
        pd_elf_close(&file->elf);
        pd_map_free(&file->callees);
        pd_map_free(&file->by_target);
        pd_map_free(&file->exports);
        free(file);
    }
    VEC_FREE(&graph->files);
    VEC_FREE(&graph->callees);
    VEC_FREE(&graph->exits);
    VEC_FREE(&graph->code);
    VEC_FREE(&graph->branches);
    pd_map_free(&graph->imports);
}

static perfdata_error *open_file(struct pd_code_graph *graph, struct pd_code_file *file)
{
    TRY(pd_finder_binary(graph->tables->finder, file->object, &file->binary));
    TRY(pd_binary_open(file->binary, &file->elf));
    unsigned machine = file->elf.header.e_machine;
    if (file->elf.elf && (file->binary->is_debug_file || pd_elf_word_size(&file->elf) != 8 ||
                          (machine != EM_X86_64 && machine != EM_AARCH64)))
        pd_elf_close(&file->elf);
    if (!file->elf.elf)
        return NULL;
    if (!pd_elf_section(&file->elf, ".text", &file->text))
        file->text.sh_size = 0;
    TRY(pd_linkage_open(&file->linkage, &file->elf));
    TRY(pd_cfi_of(graph->tables, file->object, machine == EM_X86_64 ? &pd_x86_64 : &pd_arm64,
                  &file->cfi));
    return pd_elf_release_fd(&file->elf);
}

/* The file may then be read. */
static perfdata_error *use_file(struct pd_code_graph *graph, const struct pd_object *object,
                                struct pd_code_file **result)
{
    TRY(VEC_EXTEND(&graph->files, (size_t)object->id + 1));
    struct pd_code_file *file = *result = graph->files.items[object->id];
    if (!file) {
        TRY_ALLOC(file = *result = graph->files.items[object->id] = calloc(1, sizeof *file));
        file->object = object;
        TRY(open_file(graph, file));
    }
    struct pd_code_file *moved = file;
    for (size_t i = 0; i < COUNT_OF(graph->open); i++) {
        SWAP(moved, graph->open[i]);
        if (moved == file)
            return NULL;
    }
    return release_fds(moved);
}

static bool offset_of(const struct pd_code_file *file, uint64_t address, uint64_t *offset)
{
    bool found = pd_segments_offset(&file->linkage.segments, address, offset);
    *offset = found ? *offset + file->binary->member_offset : 0;
    return found;
}

static bool read_code(struct pd_code_file *file, void *to, size_t size, uint64_t offset)
{
    return pd_elf_read(&file->elf, to, size, offset - file->binary->member_offset);
}

static bool peek_code(struct pd_code_file *file, void *to, size_t size, uint64_t offset)
{
    return file->elf.memory || offset > file->elf.size - size
               ? read_code(file, to, size, offset)
               : pd_pinned_peek(&file->elf.file, to, size, offset);
}

static perfdata_error *add_callee(struct pd_code_graph *graph, struct pd_callee callee,
                                  uint32_t *number)
{
    TRY(VEC_EXTEND(&graph->callees, 1));
    *number = graph->callees.count;
    return VEC_PUSH(&graph->callees, callee);
}

static perfdata_error *callee_of(struct pd_code_graph *graph, struct pd_code_file *file,
                                 enum pd_callee_kind kind, struct pd_range range, uint32_t *callee)
{
    uint64_t key = range.start << 2 | kind, size = range.end - range.start;
    *callee = pd_map_get(&file->callees, key);
    if (*callee || !size || size > LARGEST_FUNCTION)
        return NULL;
    TRY(add_callee(graph, (struct pd_callee){range.start, file->object, NULL, size, kind}, callee));
    return pd_map_add(&file->callees, key, *callee);
}

/* Code only goes to the start of a stub, and a sample can be anywhere in one. */
static perfdata_error *find_callee(struct pd_code_graph *graph, struct pd_code_file *file,
                                   uint64_t offset, bool is_start, uint32_t *callee)
{
    uint64_t address;
    *callee = 0;
    if (!file->elf.elf || !pd_binary_address(file->binary, offset, &address))
        return NULL;
    const GElf_Shdr *stubs = pd_stubs_at(&file->linkage, address);
    struct pd_range range = {offset, offset + PD_LONGEST_STUB};
    if (!stubs)
        TRY(pd_cfi_function(file->cfi, offset, &range));
    else if (!is_start)
        range.start -= (address - stubs->sh_addr) % (stubs->sh_entsize == 8 ? 8 : 16);
    return callee_of(graph, file, stubs ? PD_CALLEE_STUB : PD_CALLEE_FUNCTION, range, callee);
}

perfdata_error *pd_function_at(struct pd_code_graph *graph, const struct pd_object *object,
                               uint64_t offset, uint32_t *function)
{
    struct pd_code_file *file;
    TRY(use_file(graph, object, &file));
    return find_callee(graph, file, offset, false, function);
}

perfdata_error *pd_rules_in(struct pd_code_graph *graph, const struct pd_object *object,
                            uint64_t offset, const struct pd_rules **rules)
{
    struct pd_code_file *file;
    struct pd_found_rules found = {0};
    TRY(use_file(graph, object, &file));
    if (file->elf.elf)
        TRY(pd_cfi_rules(file->cfi, offset, &found));
    *rules = found.rules;
    return NULL;
}

static perfdata_error *callee_at(struct pd_code_graph *graph, struct pd_code_file *file,
                                 uint64_t address, uint32_t *callee)
{
    uint64_t known = pd_map_get(&file->by_target, address), offset;
    *callee = known ? known - 1 : 0;
    if (known || !offset_of(file, address, &offset))
        return NULL;
    TRY(find_callee(graph, file, offset, true, callee));
    return pd_map_add(&file->by_target, address, (uint64_t)*callee + 1);
}

static perfdata_error *callee_of_link(struct pd_code_graph *graph, struct pd_code_file *file,
                                      struct pd_link link, uint32_t *callee)
{
    if (link.name) {
        uint64_t hash = pd_hash_bytes(link.name, strlen(link.name));
        MAP_FOREACH_MATCH (slot, &graph->imports, hash)
            if (!strcmp(graph->callees.items[ *callee = slot->value].name, link.name))
                return NULL;
        TRY(add_callee(graph, (struct pd_callee){.name = link.name, .kind = PD_CALLEE_IMPORT},
                       callee));
        return pd_map_add(&graph->imports, hash, *callee);
    }
    *callee = 0;
    if (link.address)
        TRY(callee_at(graph, file, link.address, callee));
    if (!*callee || !link.is_indirect)
        return NULL;
    struct pd_callee code = graph->callees.items[*callee];
    return callee_of(graph, file, PD_CALLEE_CHOOSER,
                     (struct pd_range){code.start, code.start + code.size}, callee);
}

static perfdata_error *follow(struct pd_code_graph *graph, struct pd_code_file *file,
                              uint64_t target, bool is_through_slot, uint32_t *callee)
{
    struct pd_link link = {.address = target};
    if (is_through_slot)
        TRY(pd_slot_link(&file->linkage, target, &link));
    return callee_of_link(graph, file, link, callee);
}

perfdata_error *pd_follow_exit(struct pd_code_graph *graph, uint32_t from, uint32_t exit,
                               uint32_t *callee)
{
    struct pd_function_exit *own = &graph->exits.items[exit];
    if (!own->is_followed) {
        struct pd_code_file *file;
        TRY(use_file(graph, graph->callees.items[from].object, &file));
        TRY(follow(graph, file, own->target, own->is_through_slot, &own->callee));
        own->is_followed = true;
    }
    *callee = own->callee;
    return NULL;
}

static perfdata_error *list_branches(struct pd_code_graph *graph, const struct pd_callee *callee,
                                     uint64_t *address)
{
    pd_code_branches *branches = &graph->branches;
    branches->count = 0;
    struct pd_code_file *file;
    TRY(use_file(graph, callee->object, &file));
    unsigned machine = file->elf.header.e_machine;
    TRY(VEC_EXTEND(&graph->code, (size_t)callee->size + PD_CODE_PADDING));
    struct pd_cursor code = pd_cursor(graph->code.items, callee->size, file->elf.swap);
    if (!pd_binary_address(file->binary, callee->start, address) ||
        !read_code(file, graph->code.items, callee->size, callee->start))
        return NULL;
    if (callee->kind != PD_CALLEE_STUB)
        return pd_list_branches(machine, code, *address, branches);
    return VEC_PUSH(branches,
                    (struct pd_code_branch){*address, pd_stub_slot(machine, code, *address, 0),
                                            PD_BRANCH_JUMP, .is_through_slot = true});
}

/* LLVM keeps an address that it calls often in rbx, rbp, or r12 to r15. */
static bool outlasts_calls(uint8_t holder)
{
    return BIT(holder) >> 1 & 0xf028;
}

/* A function gives up its frame before it leaves by a jump. */
static bool is_in_frame(const struct pd_rules *rules)
{
    return rules && (rules->sets_frame_pointer || rules->frame.offset > 8);
}

/* Leaves out the jumps of switches, and the addresses that are not taken to be gone to. */
static perfdata_error *add_exit(struct pd_code_graph *graph, struct pd_callee *callee,
                                const struct pd_code_branch *branch, uint64_t address)
{
    if (branch->kind == PD_BRANCH_WIDE_NUMBER)
        return NULL;
    bool is_chooser = callee->kind == PD_CALLEE_CHOOSER;
    struct pd_function_exit exit = {.target = branch->target,
                                    .end = branch->holder ? 0 : branch->end - address,
                                    .is_call = !is_chooser && branch->kind != PD_BRANCH_JUMP,
                                    .is_through_slot = branch->is_through_slot};
    if (is_chooser
            ? !branch->holder || branch->is_through_slot
            : branch->holder && !(callee->calls_indirectly && outlasts_calls(branch->holder)))
        return NULL;
    if (!exit.is_call && !exit.target) {
        const struct pd_rules *rules;
        TRY(pd_rules_in(graph, callee->object, callee->start + exit.end - 1, &rules));
        if (is_in_frame(rules))
            return NULL;
        callee->leaves_indirectly = true;
    }
    callee->calls_itself |= exit.is_call && exit.target == address;
    return VEC_PUSH(&graph->exits, exit);
}

perfdata_error *pd_read_exits(struct pd_code_graph *graph, uint32_t number)
{
    struct pd_callee *callee = &graph->callees.items[number];
    if (callee->is_read || callee->kind == PD_CALLEE_IMPORT)
        return NULL;
    uint64_t address = 0;
    size_t first = callee->first_exit = graph->exits.count, count = first;
    callee->is_read = true;
    TRY(list_branches(graph, callee, &address));
    VEC_FOREACH (branch, &graph->branches)
        callee->calls_indirectly |= branch->kind == PD_BRANCH_CALL && !branch->target;
    VEC_FOREACH (branch, &graph->branches)
        TRY(add_exit(graph, callee, branch, address));
    struct pd_function_exit *exits = graph->exits.items;
    if (graph->exits.count > first)
        TRY(pd_sort(&exits[first], graph->exits.count - first, sizeof *exits));
    for (size_t i = first; i < graph->exits.count; i++) {
        if (count > first && exits[count - 1].target == exits[i].target &&
            exits[count - 1].is_call == exits[i].is_call)
            exits[count - 1].end = 0;
        else
            exits[count++] = exits[i];
    }
    callee->exit_count = (graph->exits.count = count) - first;
    return NULL;
}

perfdata_error *pd_pass_stub(struct pd_code_graph *graph, uint32_t *callee)
{
    uint32_t stub = *callee;
    PD_ASSUME(graph->callees.items);
    if (!stub || graph->callees.items[stub].kind != PD_CALLEE_STUB)
        return NULL;
    *callee = 0;
    TRY(pd_read_exits(graph, stub));
    const struct pd_callee *read = &graph->callees.items[stub];
    return read->exit_count ? pd_follow_exit(graph, stub, read->first_exit, callee) : NULL;
}

static perfdata_error *find_loaded(struct pd_code_graph *graph, struct pd_code_file *file,
                                   uint64_t offset, uint8_t holder, uint32_t *callee)
{
    uint32_t function;
    uint64_t address = 0;
    const struct pd_code_branch *last = NULL;
    TRY(find_callee(graph, file, offset - 1, false, &function));
    if (!function)
        return NULL;
    struct pd_callee own = graph->callees.items[function];
    TRY(list_branches(graph, &own, &address));
    VEC_FOREACH (branch, &graph->branches)
        if (branch->holder == holder && (!last || branch->end - address < offset - own.start))
            last = branch;
    return last ? follow(graph, file, last->target, last->is_through_slot, callee) : NULL;
}

/* Reading call sites takes longer than many an import, and they say more only where the compiler
 * makes no direct calls. The first function that seems so has them read. */
static perfdata_error *find_described(struct pd_code_graph *graph, struct pd_code_file *file,
                                      uint64_t offset, uint64_t address, uint32_t *callee)
{
    uint32_t function = 0;
    if (!file->has_call_sites)
        TRY(find_callee(graph, file, offset - 1, false, &function));
    if (function) {
        struct pd_callee own = graph->callees.items[function];
        TRY(list_branches(graph, &own, &(uint64_t){0}));
        VEC_FOREACH (branch, &graph->branches) {
            file->has_direct_calls |= branch->kind == PD_BRANCH_CALL && branch->target;
            file->has_call_sites |= branch->kind == PD_BRANCH_WIDE_NUMBER;
        }
        if ((file->has_call_sites &= !file->has_direct_calls))
            TRY(pd_read_call_sites(&file->call_sites, file->binary));
    }
    return callee_of_link(graph, file, pd_call_site_target(&file->call_sites, address), callee);
}

/* A call goes to the start of a function, which other bytes that look like one will not. */
perfdata_error *pd_called_before(struct pd_code_graph *graph, const struct pd_object *object,
                                 uint64_t offset, uint32_t *callee, uint32_t *likely)
{
    struct pd_code_file *file;
    uint8_t code[PD_LONGEST_CALL_SITE];
    uint64_t address;
    *callee = *likely = 0;
    TRY(use_file(graph, object, &file));
    if (!file->elf.elf || !pd_binary_address(file->binary, offset - 1, &address) ||
        !peek_code(file, code, sizeof code, offset - sizeof code))
        return NULL;
    struct pd_code_branch call = pd_call_before(file->elf.header.e_machine, code, address + 1);
    if (call.holder && !file->has_direct_calls)
        TRY(find_described(graph, file, offset, address + 1, callee));
    if (*callee)
        return NULL;
    if (outlasts_calls(call.holder))
        TRY(find_loaded(graph, file, offset, call.holder, likely));
    TRY(follow(graph, file, call.target, call.is_through_slot, callee));
    file->has_direct_calls |= *callee && !call.is_through_slot;
    const struct pd_callee *found = *callee ? &graph->callees.items[*callee] : NULL;
    if (!found && call.kind && (!call.target || call.is_through_slot))
        *callee = PD_INDIRECT_CALL;
    else if (found && !call.is_through_slot && found->start - offset != call.target - call.end)
        *callee = 0;
    return *callee == PD_INDIRECT_CALL ? NULL : pd_pass_stub(graph, callee);
}

perfdata_error *pd_frame_size(struct pd_code_graph *graph, uint32_t function, uint32_t *size)
{
    struct pd_callee *callee = &graph->callees.items[function];
    if (!callee->frame_size) {
        struct pd_code_file *file;
        uint8_t code[256];
        size_t length = MIN(sizeof code, callee->size);
        TRY(use_file(graph, callee->object, &file));
        callee->frame_size = 1;
        if (read_code(file, code, length, callee->start))
            callee->frame_size += pd_prologue_size(file->elf.header.e_machine,
                                                   pd_cursor(code, length, file->elf.swap));
    }
    *size = callee->frame_size - 1;
    return NULL;
}

perfdata_error *pd_exported(struct pd_code_graph *graph, const struct pd_object *object,
                            uint32_t import, bool *is_exported, uint32_t *callee)
{
    struct pd_code_file *file;
    TRY(use_file(graph, object, &file));
    uint64_t known = pd_map_get(&file->exports, import);
    if (!known) {
        struct pd_link link = {0};
        bool found = file->elf.elf &&
                     pd_find_export(&file->linkage, graph->callees.items[import].name, &link);
        TRY(callee_of_link(graph, file, link, callee));
        TRY(pd_map_add(&file->exports, import, known = found ? (uint64_t)*callee + 2 : 1));
    }
    *is_exported = known > 1;
    *callee = *is_exported ? known - 2 : 0;
    return NULL;
}

static perfdata_error *mark_called(struct pd_code_graph *graph, uint32_t function)
{
    TRY(pd_read_exits(graph, function));
    struct pd_callee own = graph->callees.items[function];
    for (uint32_t i = own.first_exit, callee; i < own.first_exit + own.exit_count; i++) {
        TRY(pd_follow_exit(graph, function, i, &callee));
        graph->callees.items[callee].is_called |= callee != function;
    }
    return NULL;
}

static perfdata_error *list_entries(struct pd_code_graph *graph, struct pd_code_file *file)
{
    enum { MOST_CODE = 1 << 18 };
    pd_callee_list *list = &file->entries;
    uint64_t offset, start;
    if (file->text.sh_size > MOST_CODE || !offset_of(file, file->text.sh_addr, &start))
        return NULL;
    for (offset = start; offset < start + file->text.sh_size;) {
        uint32_t function;
        TRY(pd_function_at(graph, file->object, offset++, &function));
        if (!function)
            continue;
        offset =
            MAX(offset, graph->callees.items[function].start + graph->callees.items[function].size);
        TRY(VEC_PUSH(list, function));
        TRY(mark_called(graph, function));
    }
    size_t count = 0;
    VEC_FOREACH (function, list)
        if (!graph->callees.items[*function].is_called)
            list->items[count++] = *function;
    list->count = count;
    return NULL;
}

perfdata_error *pd_find_entries(struct pd_code_graph *graph, const struct pd_object *object,
                                const pd_callee_list **entries)
{
    struct pd_code_file *file;
    TRY(use_file(graph, object, &file));
    *entries = &file->entries;
    if (file->has_entries)
        return NULL;
    file->has_entries = true;
    return list_entries(graph, file);
}

static uint32_t *first_symbol(const struct pd_code_file *file, uint64_t address)
{
    return &file->chains[file->symbols.symbols.count + pd_hash(address) % SYMBOL_HASHES];
}

static perfdata_error *read_symbols(struct pd_code_file *file)
{
    struct pd_elf *own = &file->symbol_files[0], *debug = &file->symbol_files[1];
    file->has_symbols = true;
    TRY(pd_binary_open(file->binary, own));
    if (own->elf && !pd_elf_section(own, ".symtab", NULL))
        TRY(pd_binary_open_debug(file->binary, own, debug));
    struct pd_elf *source = debug->elf ? debug : own;
    if (pd_elf_section(source, ".symtab", NULL))
        TRY(pd_symbols_read_elf(&file->symbols, source));
    size_t count = file->symbols.symbols.count;
    TRY_ALLOC(file->chains = calloc(count + SYMBOL_HASHES, sizeof *file->chains));
    for (size_t i = 0; i < count; i++) {
        uint32_t *first = first_symbol(file, file->symbols.symbols.items[i].start);
        file->chains[i] = *first;
        *first = i + 1;
    }
    return release_fds(file);
}

/* Or NULL. */
static struct pd_symbol *symbol_at(struct pd_code_file *file, uint64_t address)
{
    for (uint32_t place = *first_symbol(file, address); place; place = file->chains[place - 1]) {
        struct pd_symbol *symbol = &file->symbols.symbols.items[place - 1];
        if (symbol->start == address && symbol->has_size)
            return symbol;
    }
    return NULL;
}

/* Without a symbol, a part is known by starting in a frame that is already set up. A part's symbol
 * is local, so that of another is read only if its stem `is_needed`. */
static perfdata_error *find_stem(struct pd_code_graph *graph, struct pd_callee *callee,
                                 bool is_needed)
{
    struct pd_code_file *file;
    uint64_t address;
    if (callee->stem)
        return NULL;
    TRY(use_file(graph, callee->object, &file));
    if (!file->has_symbols)
        TRY(read_symbols(file));
    struct pd_symbol *symbol =
        pd_binary_address(file->binary, callee->start, &address) ? symbol_at(file, address) : NULL;
    if (symbol && symbol->binding != PD_LOCAL && !is_needed)
        return NULL;
    const char *name = symbol ? pd_symbol_name(&file->symbols, symbol) : NULL;
    const struct pd_rules *rules = NULL;
    if (!name)
        TRY(pd_rules_in(graph, callee->object, callee->start, &rules));
    callee->is_part = name ? pd_part_suffix(name) != NULL : is_in_frame(rules);
    callee->stem = name ? pd_hash_bytes(name, pd_symbol_stem_length(name)) | 1 : NO_STEM;
    return NULL;
}

perfdata_error *pd_is_part_of(struct pd_code_graph *graph, uint32_t part, uint32_t whole,
                              bool *is_part)
{
    struct pd_callee *inner = &graph->callees.items[part], *outer = &graph->callees.items[whole];
    *is_part = part == whole;
    if (*is_part || inner->object != outer->object || inner->kind || outer->kind)
        return NULL;
    TRY(find_stem(graph, inner, false));
    if (inner->is_part)
        TRY(find_stem(graph, outer, true));
    *is_part = inner->is_part && (inner->stem == NO_STEM || inner->stem == outer->stem);
    return NULL;
}
