/* libdw's own look-ups need .debug_aranges, which clang leaves out, and walk a whole unit for each
 * address. Three levels of ranges are indexed here instead: units, their functions, and what is
 * inlined in each. */
#include "symbols/dwarf.h"

#include "base/ranges.h"
#include "symbols/line_table.h"

#include <dwarf.h>
#include <stdio.h>

enum { MAX_NESTING = 1024 };

/* A function, or one inlined into it. */
struct scope {
    Dwarf_Die die;
    uint32_t parent, depth;
    bool described;
    struct pd_place call; /* its own name, and the place in its parent that calls it */
};

struct function {
    Dwarf_Die die;
    VEC(struct scope) scopes; /* the function itself first */
    pd_ranges ranges;
};

struct unit {
    Dwarf_Die die;  /* the skeleton, where the unit is split */
    Dwarf_Die tree; /* holds the functions */
    enum { UNREAD, OUTER_LEVELS, ALL_LEVELS } indexed;
    VEC(struct function) functions;
    pd_ranges ranges;
    struct pd_line_table lines;
};

struct pd_dwarf {
    struct pd_binary *binary;
    struct pd_elf file, supplement;
    struct pd_line_sections sections;
    struct pd_cursor info;
    VEC(struct unit) units;
    pd_ranges ranges;
    const char *shortfall, *remedy;
    struct pd_arena arena;
};

/* Linkers point the debug information of discarded code at address 0 or 1. */
static perfdata_error *add_ranges(pd_ranges *ranges, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1)
            TRY(pd_ranges_add(ranges, start, end, value));
    return NULL;
}

static perfdata_error *index_units(struct pd_dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (!dwarf_get_units(dwarf->file.dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
        size_t before = dwarf->ranges.count;
        if (die.addr)
            TRY(add_ranges(&dwarf->ranges, &die, dwarf->units.count));
        if (dwarf->ranges.count > before)
            TRY(VEC_PUSH(&dwarf->units, (struct unit){.die = die, .tree = die}));
    }
    return pd_ranges_sort(&dwarf->ranges);
}

perfdata_error *pd_dwarf_open(struct pd_binary *binary, struct pd_elf *debug,
                              struct pd_dwarf **result)
{
    struct pd_dwarf *dwarf = *result = calloc(1, sizeof *dwarf);
    TRY_ALLOC(dwarf);
    dwarf->binary = binary;
    dwarf->file = *debug;
    *debug = (struct pd_elf){0};
    if (!pd_binary_open_supplement(binary, &dwarf->file, &dwarf->supplement)) {
        dwarf->shortfall = "the file that dwz moved part of its debug information to is missing";
        dwarf->remedy = "install all of its debug package, or name the folder with --debug-dir";
    }
    TRY(pd_elf_begin_dwarf(&dwarf->file, PD_DWARF_NAMES));
    if (dwarf->file.dwarf && dwarf->supplement.elf) {
        TRY(pd_elf_begin_dwarf(&dwarf->supplement, PD_DWARF_NAMES));
        dwarf_setalt(dwarf->file.dwarf, dwarf->supplement.dwarf);
    }
    pd_elf_release_descriptor(&dwarf->file);
    pd_elf_release_descriptor(&dwarf->supplement);
    dwarf->sections = pd_line_sections(dwarf->file.elf, dwarf->supplement.elf);
    dwarf->info = pd_debug_bytes(dwarf->file.elf, "info");
    return dwarf->file.dwarf ? index_units(dwarf) : NULL;
}

void pd_dwarf_free(struct pd_dwarf *dwarf)
{
    if (!dwarf)
        return;
    VEC_FOREACH (unit, &dwarf->units) {
        VEC_FOREACH (function, &unit->functions) {
            VEC_FREE(&function->scopes);
            VEC_FREE(&function->ranges);
        }
        VEC_FREE(&unit->functions);
        VEC_FREE(&unit->ranges);
        pd_line_table_free(&unit->lines);
    }
    VEC_FREE(&dwarf->units);
    VEC_FREE(&dwarf->ranges);
    pd_elf_close(&dwarf->file);
    pd_elf_close(&dwarf->supplement);
    pd_arena_free(&dwarf->arena);
    free(dwarf);
}

const char *pd_dwarf_shortfall(const struct pd_dwarf *dwarf, const char **remedy)
{
    *remedy = dwarf->remedy;
    return dwarf->shortfall;
}

static uint64_t offset_in(const struct pd_dwarf *dwarf, const Dwarf_Attribute *attribute)
{
    uint8_t size = attribute->form == DW_FORM_ref_sup8 ? 8 : 4;
    if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
        dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
    struct pd_cursor info = dwarf->info;
    pd_take(&info, (uintptr_t)attribute->valp - (uintptr_t)info.at);
    uint64_t offset = pd_unsigned(&info, size);
    return info.failed ? UINT64_MAX : offset;
}

/* libdw does not open a supplementary file that has only strings. */
static const char *as_text(const struct pd_dwarf *dwarf, Dwarf_Attribute *attribute)
{
    if (dwarf->supplement.dwarf ||
        (attribute->form != DW_FORM_GNU_strp_alt && attribute->form != DW_FORM_strp_sup))
        return dwarf_formstring(attribute);
    struct pd_cursor strings = dwarf->sections.shared_strings;
    pd_take(&strings, offset_in(dwarf, attribute));
    const char *text = pd_text(&strings);
    return strings.failed ? NULL : text;
}

/* libdw follows DWARF 5's references to a supplementary file into the wrong file. */
static Dwarf_Die *follow(const struct pd_dwarf *dwarf, Dwarf_Attribute *attribute, Dwarf_Die *die)
{
    if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(attribute, die);
    return dwarf_offdie(dwarf->supplement.dwarf, offset_in(dwarf, attribute), die);
}

/* The attribute may be on the declaration or the abstract function that `die` refers to. */
static const char *text_of(const struct pd_dwarf *dwarf, Dwarf_Die die, unsigned name)
{
    enum { MOST_REFERENCES = 16 };
    Dwarf_Attribute attribute;
    for (int i = 0; i < MOST_REFERENCES; i++) {
        if (dwarf_attr(&die, name, &attribute))
            return as_text(dwarf, &attribute);
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
             !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !follow(dwarf, &attribute, &die))
            break;
    }
    return NULL;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static bool is_special_file(const char *folder, const char *middle, const char *name)
{
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", *name == '/' || *middle == '/' ? "" : folder,
             *name == '/' ? "" : middle, name);
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* libdw opens the .dwo itself, beside the binary or where it was compiled, even if it is a FIFO. */
static perfdata_error *find_split_unit(struct pd_dwarf *dwarf, struct unit *unit, const char *home)
{
    const char *name = text_of(dwarf, unit->die, DW_AT_dwo_name);
    if (!name && !(name = text_of(dwarf, unit->die, DW_AT_GNU_dwo_name)))
        return NULL;
    AUTO_FREE char *folder = realpath(dwarf->binary->debug_path, NULL);
    Dwarf_Die split = {0};
    if (folder) {
        *strrchr(folder, '/') = '\0';
        if (!is_special_file(folder, "", name) && !is_special_file(folder, home ? home : "", name))
            dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    }
    if (split.addr)
        unit->tree = split;
    if (split.addr || dwarf->shortfall)
        return NULL;
    const char *package = pd_arena_printf(&dwarf->arena, "%s.dwp", dwarf->binary->file.path);
    TRY_ALLOC(package);
    bool packaged = !access(package, F_OK);
    TRY_ALLOC(dwarf->shortfall =
                  packaged ? pd_arena_printf(&dwarf->arena, "this libdw cannot read %s", package)
                           : pd_arena_printf(&dwarf->arena, "%s is missing or out of date", name));
    dwarf->remedy = packaged ? "keep the .dwo files, or build with elfutils 0.191 or later"
                             : "put the .dwo files beside the binary, or where they were compiled";
    return NULL;
}

/* Nearly all functions are at the top of a unit or of a namespace. Those in classes and in other
 * functions cost a walk of everything, so that is done only when an address is not found. */
static perfdata_error *index_functions(struct unit *unit, Dwarf_Die *parent, int nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die))
        return NULL;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) {
            TRY(add_ranges(&unit->ranges, &die, unit->functions.count));
            TRY(VEC_PUSH(&unit->functions, (struct function){.die = die}));
        }
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || unit->indexed == ALL_LEVELS)
            TRY(index_functions(unit, &die, nesting + 1));
    } while (!dwarf_siblingof(&die, &die));
    return NULL;
}

static perfdata_error *read_unit(struct pd_dwarf *dwarf, struct unit *unit)
{
    if (unit->indexed++ == UNREAD) {
        const char *home = text_of(dwarf, unit->die, DW_AT_comp_dir);
        TRY(find_split_unit(dwarf, unit, home));
        TRY(pd_line_table_read(&unit->lines, &dwarf->sections,
                               number_of(&unit->die, DW_AT_stmt_list, UINT64_MAX), home));
    }
    TRY(index_functions(unit, &unit->tree, 0));
    return pd_ranges_sort(&unit->ranges);
}

static perfdata_error *index_scopes(struct function *function, Dwarf_Die *parent, uint32_t owner,
                                    int nesting)
{
    Dwarf_Die die;
    if (nesting == MAX_NESTING || dwarf_child(parent, &die))
        return NULL;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine) {
            uint32_t index = function->scopes.count,
                     depth = function->scopes.items[owner].depth + 1;
            TRY(VEC_PUSH(&function->scopes, (struct scope){die, owner, depth}));
            TRY(add_ranges(&function->ranges, &die, index));
            TRY(index_scopes(function, &die, index, nesting + 1));
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            TRY(index_scopes(function, &die, owner, nesting + 1));
        }
    } while (!dwarf_siblingof(&die, &die));
    return NULL;
}

static perfdata_error *describe(const struct pd_dwarf *dwarf, struct unit *unit,
                                struct scope *scope)
{
    scope->described = true;
    const char *name = text_of(dwarf, scope->die, DW_AT_linkage_name);
    if (!name)
        name = text_of(dwarf, scope->die, DW_AT_MIPS_linkage_name);
    /* In C a linkage name is an assembler alias, such as glibc's __GI_ ones. */
    const char *plain = name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')
                            ? NULL
                            : text_of(dwarf, scope->die, DW_AT_name);
    scope->call.function = plain ? plain : name;
    scope->call.line = number_of(&scope->die, DW_AT_call_line, 0);
    return pd_line_table_file(&unit->lines, number_of(&scope->die, DW_AT_call_file, UINT64_MAX),
                              &scope->call.file);
}

static perfdata_error *add_chain(const struct pd_dwarf *dwarf, struct unit *unit,
                                 struct function *function, uint64_t address, struct pd_place place,
                                 pd_places *places)
{
    if (!function->scopes.count) {
        TRY(VEC_PUSH(&function->scopes, (struct scope){.die = function->die}));
        TRY(index_scopes(function, &function->die, 0, 0));
        TRY(pd_ranges_sort(&function->ranges));
    }
    struct scope *scopes = function->scopes.items, *scope = scopes;
    RANGES_FOREACH (range, &function->ranges, address)
        if (scopes[range->value].depth > scope->depth)
            scope = &scopes[range->value];
    for (;; scope = &scopes[scope->parent]) {
        if (!scope->described)
            TRY(describe(dwarf, unit, scope));
        place.function = scope->call.function;
        TRY(VEC_PUSH(places, place));
        if (scope == scopes)
            return NULL;
        place = scope->call;
    }
}

perfdata_error *pd_dwarf_places(struct pd_dwarf *dwarf, uint64_t address, pd_places *places)
{
    /* Where the linker kept one of several copies of a function, the first unit has the true one.
     */
    struct unit *unit = NULL;
    RANGES_FOREACH (range, &dwarf->ranges, address)
        if (!unit || &dwarf->units.items[range->value] < unit)
            unit = &dwarf->units.items[range->value];
    if (!unit)
        return NULL;
    const struct pd_range *found;
    while (!(found = pd_ranges_find(&unit->ranges, address, NULL)) && unit->indexed != ALL_LEVELS)
        TRY(read_unit(dwarf, unit));

    struct pd_place place = {0};
    TRY(pd_line_table_find(&unit->lines, address, &place.file, &place.line));
    if (found)
        return add_chain(dwarf, unit, &unit->functions.items[found->value], address, place, places);
    return place.file ? VEC_PUSH(places, place) : NULL;
}
