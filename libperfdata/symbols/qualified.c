#include "symbols/qualified.h"

#include "symbols/demangle.h"

#include <stdio.h>

/* Damaged entries can refer to each other in a circle. */
enum { MOST_STEPS = 1 << 10 };

struct speller {
    struct pd_arena *arena;
    bool is_cxx, out_of_memory;
    int steps;
    struct pd_name_buffer name;
};

static void add_scoped(struct speller *speller, struct pd_entry entry);
static void add_parameters(struct speller *speller, struct pd_entry function, bool with_const);

static void add(struct speller *speller, const char *text)
{
    pd_name_add(&speller->name, text);
}

static bool may_go_on(struct speller *speller)
{
    speller->name.overflowed |= ++speller->steps > MOST_STEPS;
    return !speller->name.overflowed;
}

/* Moves to the entry's type, past typedefs and, if `bare`, past const and volatile too. Returns
 * false for void. */
static bool move_to_type(struct pd_entry *entry, bool bare)
{
    for (int i = 0; i < MOST_STEPS; i++) {
        if (!pd_entry_inherit(entry, DW_AT_type) || !pd_entry_follow(entry, DW_AT_type, entry))
            break;
        unsigned tag = pd_entry_tag(entry);
        bool qualifies = tag == DW_TAG_const_type || tag == DW_TAG_volatile_type;
        if (tag != DW_TAG_typedef && tag != DW_TAG_restrict_type && !(bare && qualifies))
            return true;
    }
    return false;
}

static const char *usual_spelling(const char *type)
{
    static const char *const pairs[][2] = {
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!strcmp(type, pairs[i][0]))
            return pairs[i][1];
    return type;
}

static const char *mark_of(unsigned tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return " []";
    default:
        return NULL;
    }
}

static void add_type_of(struct speller *speller, struct pd_entry type, bool bare)
{
    if (!may_go_on(speller) || !move_to_type(&type, bare)) {
        add(speller, pd_entry_inherit(&type, DW_AT_type) ? "?" : "void");
        return;
    }
    const char *mark = mark_of(pd_entry_tag(&type));
    struct pd_entry target = type;
    if (mark && move_to_type(&target, false) && pd_entry_tag(&target) == DW_TAG_subroutine_type) {
        add_type_of(speller, target, false);
        add(speller, " (");
        add(speller, mark);
        add(speller, ")");
        add_parameters(speller, target, false);
    } else if (mark) {
        add_type_of(speller, type, false);
        add(speller, mark);
    } else if (pd_entry_tag(&type) == DW_TAG_base_type) {
        add(speller, usual_spelling(pd_entry_text(&type, DW_AT_name) ?: "?"));
    } else {
        add_scoped(speller, type);
    }
}

static bool is_artificial(struct pd_entry entry)
{
    return pd_entry_inherit(&entry, DW_AT_artificial);
}

static bool points_to_const(struct pd_entry parameter)
{
    bool is_pointer = move_to_type(&parameter, true);
    return is_pointer && move_to_type(&parameter, false) &&
           pd_entry_tag(&parameter) == DW_TAG_const_type;
}

static void add_parameters(struct speller *speller, struct pd_entry function, bool with_const)
{
    const char *gap = "";
    bool is_const = false, in_pack = false, first = true;
    add(speller, "(");
    for (int depth = 0; pd_entry_next(&function, &depth);) {
        unsigned tag = pd_entry_tag(&function);
        if (depth == 1)
            in_pack = tag == DW_TAG_GNU_formal_parameter_pack;
        if (depth > 1 + in_pack ||
            (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters))
            continue;
        if (is_artificial(function)) {
            is_const |= first && points_to_const(function);
        } else {
            add(speller, gap);
            gap = ", ";
            if (tag == DW_TAG_formal_parameter)
                add_type_of(speller, function, true);
            else
                add(speller, "...");
        }
        first = false;
    }
    add(speller, is_const && with_const ? ") const" : ")");
}

/* A lambda's type is a class without a name, whose call operator the compiler made. */
static bool find_call_operator(struct pd_entry type, struct pd_entry *member)
{
    *member = type;
    if (!pd_is_class(pd_entry_tag(&type)) || pd_entry_text(&type, DW_AT_name))
        return false;
    for (int depth = 0; pd_entry_next(member, &depth);)
        if (depth == 1 && pd_entry_tag(member) == DW_TAG_subprogram && is_artificial(*member) &&
            pd_starts_with(pd_entry_text(member, DW_AT_name) ?: "", "operator()"))
            return true;
    return false;
}

static uint64_t position_of(const struct pd_entry *entry)
{
    return pd_entry_number(entry, DW_AT_decl_line, 0) << 32 |
           (uint32_t)pd_entry_number(entry, DW_AT_decl_column, 0);
}

/* The classes of a scope that have no name are numbered in the order of the source, lambdas and
 * others apart. */
static void add_unnamed_class(struct speller *speller, struct pd_entry type)
{
    struct pd_entry call, other, unused;
    bool is_lambda = find_call_operator(type, &call);
    unsigned number = 1;
    for (size_t index = 0; pd_next_sibling_container(&type, &index, &other);)
        if (pd_is_class(pd_entry_tag(&other)) && !pd_entry_text(&other, DW_AT_name) &&
            position_of(&other) + (other.offset >= type.offset) <= position_of(&type) &&
            position_of(&other) && find_call_operator(other, &unused) == is_lambda)
            number++;
    add(speller, is_lambda ? "{lambda" : "{unnamed type");
    if (is_lambda)
        add_parameters(speller, call, false);
    char text[16];
    snprintf(text, sizeof text, "#%u}", number);
    add(speller, text);
}

/* A function of C linkage has no linkage name, and no parameters in its name. */
static bool add_public_function(struct speller *speller, struct pd_entry entry)
{
    const char *name = pd_inherited_text(entry, DW_AT_linkage_name);
    struct pd_entry container;
    if (pd_is_mangled(name)) {
        name = pd_demangle_scope(speller->arena, name);
        speller->out_of_memory |= !name;
    } else {
        name = pd_inherited_text(entry, DW_AT_name);
        if (!pd_entry_inherit(&entry, DW_AT_external) || pd_entry_container(&entry, &container))
            return false;
    }
    add(speller, name ?: "?");
    return true;
}

/* A class that is in a type unit leaves bare declarations of its methods behind. Their definitions
 * have the parameters too. */
static struct pd_entry with_parameters(struct pd_entry function)
{
    struct pd_entry declaration = function;
    pd_entry_inherit(&declaration, 0);
    return !declaration.shape->has_children && pd_entry_inherit(&function, DW_AT_specification)
               ? function
               : declaration;
}

static void add_scoped(struct speller *speller, struct pd_entry entry)
{
    bool is_cxx_function = speller->is_cxx && pd_entry_tag(&entry) == DW_TAG_subprogram;
    if (!may_go_on(speller) || (is_cxx_function && add_public_function(speller, entry)))
        return;
    pd_entry_follow(&entry, DW_AT_signature, &entry);
    const char *name = pd_inherited_text(entry, DW_AT_name);
    struct pd_entry container, given = entry;
    pd_entry_inherit(&entry, 0);
    if (pd_entry_container(&entry, &container)) {
        add_scoped(speller, container);
        add(speller, "::");
    }
    if (name)
        add(speller, name);
    else if (pd_is_class(pd_entry_tag(&entry)))
        add_unnamed_class(speller, entry);
    else
        add(speller, pd_entry_tag(&entry) == DW_TAG_namespace ? "(anonymous namespace)" : "?");
    if (is_cxx_function)
        add_parameters(speller, with_parameters(given), true);
}

perfdata_error *pd_qualified_name(struct pd_arena *arena, struct pd_entry function, bool is_cxx,
                                  const char **name)
{
    struct pd_entry declaration = function, container;
    pd_entry_inherit(&declaration, 0);
    *name = NULL;
    if (!pd_entry_container(&declaration, &container))
        return NULL;
    struct speller speller;
    speller.arena = arena;
    speller.is_cxx = is_cxx;
    speller.out_of_memory = false;
    speller.steps = 0;
    pd_name_clear(&speller.name);
    add_scoped(&speller, function);
    TRY_ALLOC(!speller.out_of_memory);
    if (!speller.name.overflowed)
        TRY_ALLOC(*name = pd_arena_copy(arena, speller.name.text, speller.name.length));
    return NULL;
}
