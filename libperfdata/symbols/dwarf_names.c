#include "symbols/dwarf_names.h"

#include "symbols/namesakes.h"
#include "symbols/qualified.h"

enum language { C, CXX, ASSEMBLY, ADA, FORTRAN, GO, OTHER };

/* What the entries of a function say, gathered once. */
struct function {
    struct pd_entry entry;
    enum language language;
    const char *plain, *linkage; /* may be NULL */
    const char *full;            /* once it was needed */
    enum pd_mangling mangling;   /* of `full` */
    bool is_unique;
    struct pd_declaration declaration;
};

static enum language language_of(unsigned code)
{
    enum { CXX_17 = 0x2a, CXX_20, C_17, FORTRAN_18, ADA_2005, ADA_2012 }; /* newer than dwarf.h */
    switch (code) {
    case 0:
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case C_17:
    case DW_LANG_ObjC:
        return C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case CXX_17:
    case CXX_20:
    case DW_LANG_ObjC_plus_plus:
        return CXX;
    case DW_LANG_Mips_Assembler:
        return ASSEMBLY;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
    case ADA_2005:
    case ADA_2012:
        return ADA;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case FORTRAN_18:
        return FORTRAN;
    case DW_LANG_Go:
        return GO;
    default:
        return OTHER;
    }
}

/* The linker sees to it that no two public functions of C++ have one name, so that name is enough.
 */
static bool is_unique(const struct function *function)
{
    const char *name = function->linkage;
    struct pd_entry entry = function->entry;
    return (pd_is_mangled(name) && !pd_is_legacy_rust(name) && !strstr(name, "_GLOBAL__N") &&
            !strstr(name, "$_") && (name[1] == 'R' || pd_entry_inherit(&entry, DW_AT_external)));
}

/* gcc describes a parallel region as a function inside the one that has it, with no place. */
static struct pd_entry original_of(const struct function *function)
{
    struct pd_entry entry = function->entry, container;
    const char *name = function->linkage ?: function->plain;
    if (!name || !strstr(name, "._omp_"))
        return entry;
    pd_entry_inherit(&entry, 0);
    while (pd_entry_container(&entry, &container) &&
           pd_entry_tag(&container) == DW_TAG_subprogram) {
        entry = container;
        if (pd_entry_inherit(&container, DW_AT_decl_line))
            break;
    }
    return entry;
}

/* g++ gives the place of a lambda with its class. */
static perfdata_error *find_declaration(struct function *function)
{
    struct pd_entry entry = original_of(function);
    if (!pd_entry_inherit(&entry, DW_AT_decl_line) &&
        (function->language != CXX || !pd_entry_container(&entry, &entry) ||
         !pd_is_class(pd_entry_tag(&entry))))
        return NULL;
    struct pd_declaration *declaration = &function->declaration;
    declaration->line = pd_entry_number(&entry, DW_AT_decl_line, 0);
    if (!declaration->line || !pd_entry_inherit(&entry, DW_AT_decl_file))
        return NULL;
    struct pd_line_table *table;
    const char *path = NULL;
    TRY(pd_line_table(entry.unit, false, &table));
    TRY(pd_line_table_file(table, pd_entry_number(&entry, DW_AT_decl_file, PD_NO_OFFSET), &path));
    declaration->file = path;
    if (function->plain && pd_starts_with(function->plain, "{closure#"))
        declaration->number = 1 + strtoul(strchr(function->plain, '#') + 1, NULL, 10);
    return NULL;
}

static perfdata_error *function_of(struct pd_dwarf_names *names, struct pd_entry entry,
                                   struct function **result)
{
    if (pd_entry_tag(&entry) == DW_TAG_inlined_subroutine)
        pd_entry_follow(&entry, DW_AT_abstract_origin, &entry);
    if ((*result = pd_map_get_pointer(&names->functions, pd_entry_key(&entry))))
        return NULL;
    struct function *function = *result = pd_arena_alloc(&names->arena, sizeof *function);
    TRY_ALLOC(function);
    function->entry = entry;
    function->plain = pd_inherited_text(entry, DW_AT_name);
    function->linkage = pd_inherited_text(entry, DW_AT_linkage_name)
                            ?: pd_inherited_text(entry, DW_AT_MIPS_linkage_name);
    /* After link-time optimisation a unit has code of several languages. */
    pd_entry_inherit(&entry, 0);
    function->language = language_of(entry.unit->language ?: names->chain.language);
    function->is_unique = is_unique(function);
    if (!function->is_unique && function->language != GO)
        TRY(find_declaration(function));
    return pd_map_add_pointer(&names->functions, pd_entry_key(&function->entry), function);
}

/* Versions do not count, and C++ gives one constructor or destructor names that differ in a digit.
 */
static bool differs(const struct pd_symbol *symbol, const void *other)
{
    const char *a = symbol->name, *b = ((const struct pd_symbol *)other)->name;
    size_t length = strcspn(a, "@");
    if (strcspn(b, "@") != length)
        return true;
    for (size_t i = 0; i < length; i++)
        if (a[i] != b[i] &&
            !(i && pd_is_mangled(a) && strchr("CD", a[i - 1]) && strchr("12", a[i])))
            return true;
    return false;
}

/* The symbol of a copy of the function that was not inlined, so that both have one name. */
static perfdata_error *name_after_copy(struct pd_dwarf_names *names, struct function *function)
{
    uint64_t address;
    TRY(pd_dwarf_copy_of(names->dwarf, function->entry, &address));
    const struct pd_symbol *symbol = address ? pd_symbols_find(names->symbols, address) : NULL;
    if (symbol && pd_is_mangled(symbol->name) &&
        !pd_symbols_find_if(names->symbols, address, differs, symbol))
        TRY_ALLOC(function->full =
                      pd_arena_copy(&names->arena, symbol->name, strcspn(symbol->name, ".")));
    return NULL;
}

/* In C a linkage name is an assembler alias, such as glibc's __GI_ ones. Swift's start with $, and
 * are not demangled here. */
static perfdata_error *find_full_name(struct pd_dwarf_names *names, struct function *function,
                                      bool inlined)
{
    enum language language = function->language;
    const char *linkage = function->linkage;
    if (function->full)
        return NULL;
    if (language == ADA)
        function->mangling = PD_MANGLING_ADA;
    if (pd_is_mangled(linkage) ||
        (linkage && *linkage != '$' && (language == OTHER || language == ADA)))
        function->full = linkage;
    else if (language == CXX && inlined)
        TRY(name_after_copy(names, function));
    if (function->full || !function->plain)
        return NULL;
    if (language == CXX || language == FORTRAN || language == OTHER)
        TRY(pd_qualified_name(&names->arena, function->entry, language == CXX, &function->full));
    if (language != ADA)
        function->mangling = PD_MANGLING_NONE;
    if (!function->full)
        function->full = function->plain;
    return NULL;
}

/* Whether `symbol` is `name`, or that with the suffix of a clone or a version. */
static bool is_called(const char *symbol, const char *name)
{
    return name && pd_starts_with(symbol, name) && strchr(".@", symbol[strlen(name)]);
}

/* A C library defines `__libc_malloc`, with a name that is reserved for it, and exports that as
 * `malloc`: the same with letters left out. */
static bool abridges(const char *symbol, const char *name)
{
    if (!name || *name != '_' || pd_is_mangled(symbol))
        return false;
    for (symbol += strspn(symbol, "_"); *name; name++)
        symbol += *symbol == *name;
    return !*symbol || *symbol == '@';
}

static bool is_symbol_of(const struct pd_symbol *symbol, const void *context)
{
    const struct function *function = context;
    /* A symbol of these kinds is made to be another name for a function. */
    bool is_alias = !pd_is_mangled(symbol->name) &&
                    (symbol->binding == PD_WEAK || symbol->indirect || strchr(symbol->name, '@'));
    return is_alias || is_called(symbol->name, function->linkage) ||
           is_called(symbol->name, function->plain) || abridges(symbol->name, function->plain);
}

/* The symbol table has the public name among aliases, and tells a function's clones apart. But
 * where identical functions were folded into one, the lines and the inlined calls are those of the
 * one in the debug information, so the name must be its too. */
static const struct pd_symbol *symbol_of(const struct pd_dwarf_names *names,
                                         const struct function *function, uint64_t address)
{
    const struct pd_symbol *best = pd_symbols_find(names->symbols, address);
    if (!best || function->language == ASSEMBLY || !function->plain || is_symbol_of(best, function))
        return best;
    const struct pd_symbol *own =
        pd_symbols_find_if(names->symbols, address, is_symbol_of, function);
    if (own)
        return own;
    return names->chain.folded || pd_symbols_find_if(names->symbols, address, differs, best) ? NULL
                                                                                             : best;
}

static perfdata_error *name_level(struct pd_dwarf_names *names, struct pd_entry entry,
                                  uint64_t address, bool inlined, struct pd_place *place)
{
    struct function *function;
    TRY(function_of(names, entry, &function));
    place->declaration = function->is_unique          ? &pd_public_declaration
                         : function->declaration.file ? &function->declaration
                                                      : NULL;
    const struct pd_symbol *symbol = inlined ? NULL : symbol_of(names, function, address);
    if (!symbol || function->language == FORTRAN)
        TRY(find_full_name(names, function, inlined));
    /* The symbol of a procedure that another contains lacks that one's name. */
    if (!symbol || (function->language == FORTRAN && function->full != function->plain)) {
        place->function = function->full;
        place->mangling = function->mangling;
        return NULL;
    }
    place->function = symbol->name;
    if (function->language == ADA || function->language == GO)
        place->mangling = function->language == ADA ? PD_MANGLING_ADA : PD_MANGLING_NONE;
    return NULL;
}

perfdata_error *pd_dwarf_places(struct pd_dwarf_names *names, uint64_t address, pd_places *places)
{
    TRY(pd_dwarf_find(names->dwarf, address, &names->chain));
    struct pd_place place = {0};
    bool skipped = false;
    VEC_FOREACH (level, &names->chain.levels) {
        bool inlined = level < VEC_LAST(&names->chain.levels);
        if (!skipped)
            place = (struct pd_place){.file = level->file, .line = level->line};
        if (level->function.unit)
            TRY(name_level(names, level->function, address, inlined, &place));
        /* Code whose inlined function has lost its name counts as its caller's, and keeps its line.
         */
        skipped = inlined && !place.function;
        if (!skipped)
            TRY(VEC_PUSH(places, place));
    }
    return pd_split_release_fds(names->dwarf);
}

perfdata_error *pd_quick_name(struct pd_map *known, struct pd_entry function, const char **name)
{
    pd_entry_follow(&function, DW_AT_abstract_origin, &function);
    if ((*name = pd_map_get_pointer(known, pd_entry_key(&function))))
        return NULL;
    const char *linkage = pd_inherited_text(function, DW_AT_linkage_name);
    *name = pd_is_mangled(linkage) ? linkage : pd_inherited_text(function, DW_AT_name) ?: "[unknown]";
    return pd_map_add_pointer(known, pd_entry_key(&function), *name);
}

void pd_dwarf_names_free(struct pd_dwarf_names *names)
{
    pd_dwarf_free(names->dwarf);
    VEC_FREE(&names->chain.levels);
    pd_map_free(&names->functions);
    pd_arena_free(&names->arena);
}
