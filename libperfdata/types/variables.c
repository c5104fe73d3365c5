#include "types/variables.h"

#include "base/sort.h"
#include "code/effect.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 512, MOST_LOCATIONS = 1 << 20 };

/* The number of the first wanted function that starts at or after an address. */
static size_t first_wanted(const struct pd_variables *variables, uint64_t address)
{
    size_t low = 0, high = variables->wanted_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (variables->wanted[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A linker gives the address 0 to the functions that it drops. */
static bool claim_wanted(struct pd_variables *variables, Dwarf_Die *entry, bool is_function)
{
    Dwarf_Addr base, start, end;
    bool has_any = false;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        for (size_t i = first_wanted(variables, start);
             start && i < variables->wanted_count && variables->wanted[i] < end; i++) {
            if (!is_function)
                return true;
            has_any = true;
            variables->functions[i] = *entry;
        }
    return has_any;
}

static perfdata_error *note_global(struct pd_variables *variables, Dwarf_Die *entry)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(entry, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) || count != 1)
        return NULL;
    struct pd_global global = {.address = steps->atom == DW_OP_addr ? steps->number : 0, *entry};
    if ((steps->atom == DW_OP_addrx || steps->atom == DW_OP_GNU_addr_index) &&
        !dwarf_getlocation_attr(&location, steps, &indexed))
        dwarf_formaddr(&indexed, &global.address);
    return global.address ? VEC_PUSH(&variables->globals, global) : NULL;
}

/* Where there is no wanted code, only namespaces are entered. */
static perfdata_error *index_children(struct pd_variables *variables, Dwarf_Die *parent,
                                      bool has_code, unsigned depth)
{
    Dwarf_Die entry;
    int done = depth < DEEPEST_SCOPE ? dwarf_child(parent, &entry) : -1;
    for (; !done; done = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_invalid)
            break;
        if (tag == DW_TAG_variable)
            TRY(note_global(variables, &entry));
        if (tag == DW_TAG_subprogram && has_code)
            claim_wanted(variables, &entry, true);
        if (has_code || tag == DW_TAG_namespace)
            TRY(index_children(variables, &entry, has_code, depth + 1));
    }
    return done > 0 ? NULL : pd_unreadable_types(variables->path);
}

perfdata_error *pd_variables_index(struct pd_variables *variables)
{
    Dwarf_Die top, split;
    uint8_t kind;
    int done;
    TRY_ALLOC(variables->functions = calloc(variables->wanted_count, sizeof(Dwarf_Die)));
    for (Dwarf_CU *unit = NULL;
         !(done = dwarf_get_units(variables->dwarf, unit, &unit, NULL, &kind, &top, &split));) {
        if (!top.addr)
            return pd_unreadable_types(variables->path);
        Dwarf_Die *entries = kind == DW_UT_skeleton ? &split : &top;
        if (entries->addr && kind != DW_UT_type)
            TRY(index_children(variables, entries, claim_wanted(variables, &top, false), 0));
    }
    return done < 0 ? pd_unreadable_types(variables->path) : VEC_SORT(&variables->globals);
}

bool pd_global_at(struct pd_variables *variables, uint64_t address,
                  struct pd_placed_variable *global)
{
    size_t count = VEC_COUNT_UP_TO(&variables->globals, address);
    if (!count)
        return false;
    struct pd_global *found = &variables->globals.items[count - 1];
    *global = (struct pd_placed_variable){.start = found->address,
                                          .name = dwarf_diename(&found->entry),
                                          .type = pd_type_of(&variables->types, &found->entry)};
    return global->name && global->type && address - found->address < global->type->size;
}

struct lister {
    struct pd_variables *variables;
    pd_variable_list *list;
    uint8_t frame_base; /* a register, or PD_NO_REGISTER if it is of another form */
};

/* Of the forms that name a register, or an address or a value that is one plus a constant. */
static bool locate(const struct lister *lister, const Dwarf_Op *steps, size_t count,
                   struct pd_placed_variable *variable)
{
    bool is_value = count == 2 && steps[1].atom == DW_OP_stack_value;
    if (count != 1 && !is_value)
        return false;
    variable->where = is_value ? PD_IN_REGISTER : PD_IN_MEMORY;
    variable->offset = (int64_t)steps->number;
    if (steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31) {
        variable->where = PD_IN_REGISTER;
        variable->reg = steps->atom - DW_OP_reg0;
        variable->offset = 0;
    } else if (steps->atom >= DW_OP_breg0 && steps->atom <= DW_OP_breg31) {
        variable->reg = steps->atom - DW_OP_breg0;
    } else if (steps->atom == DW_OP_fbreg && !is_value) {
        variable->reg = lister->frame_base;
    } else {
        return false;
    }
    return variable->reg != PD_NO_REGISTER && variable->offset == (int32_t)variable->offset;
}

static perfdata_error *add_pieces(const struct lister *lister, struct pd_placed_variable variable,
                                  const Dwarf_Op *steps, size_t count)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last < count && steps[last].atom != DW_OP_piece)
            if (steps[last++].atom == DW_OP_bit_piece)
                return NULL;
        variable.piece_size = last < count ? steps[last].number : variable.type->size;
        if (variable.piece_size > BIT(40))
            return NULL;
        if (lister->list->count < MOST_LOCATIONS &&
            locate(lister, steps + first, last - first, &variable))
            TRY(VEC_PUSH(lister->list, variable));
        variable.piece += variable.piece_size;
    }
    return NULL;
}

/* A location without a range holds throughout its scope. One that libdw cannot parse ends the list,
 * since newer compilers have operations that it does not know. */
static perfdata_error *add_variable(const struct lister *lister, Dwarf_Die *entry, Dwarf_Die *scope,
                                    unsigned depth)
{
    struct pd_placed_variable variable = {.name = dwarf_diename(entry), .depth = depth};
    Dwarf_Attribute location;
    Dwarf_Addr base, scope_base;
    Dwarf_Op *steps;
    size_t count;
    if (!dwarf_attr(entry, DW_AT_location, &location) ||
        !(variable.type = pd_type_of(&lister->variables->types, entry)))
        return NULL;
    for (ptrdiff_t at = 0; (at = dwarf_getlocations(&location, at, &base, &variable.start,
                                                    &variable.end, &steps, &count)) > 0;) {
        if (variable.end != (Dwarf_Addr)-1)
            TRY(add_pieces(lister, variable, steps, count));
        else
            for (ptrdiff_t range = 0; (range = dwarf_ranges(scope, range, &scope_base,
                                                            &variable.start, &variable.end)) > 0;)
                TRY(add_pieces(lister, variable, steps, count));
    }
    return NULL;
}

static perfdata_error *add_scope(const struct lister *lister, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    for (int done = dwarf_child(scope, &entry); !done; done = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            TRY(add_variable(lister, &entry, scope, depth));
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            TRY(add_scope(lister, &entry, depth + 1));
    }
    return NULL;
}

perfdata_error *pd_variables_of(struct pd_variables *variables, size_t number,
                                pd_variable_list *list)
{
    struct lister lister = {.variables = variables, .list = list, .frame_base = PD_NO_REGISTER};
    Dwarf_Die *function = &variables->functions[number];
    Dwarf_Attribute base;
    Dwarf_Op *steps;
    size_t count;
    list->count = 0;
    if (!function->addr)
        return NULL;
    if (dwarf_attr(function, DW_AT_frame_base, &base) &&
        !dwarf_getlocation(&base, &steps, &count) && count == 1) {
        if (steps->atom == DW_OP_call_frame_cfa)
            lister.frame_base = PD_FRAME_ADDRESS;
        else if (steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31)
            lister.frame_base = steps->atom - DW_OP_reg0;
    }
    return add_scope(&lister, function, 0);
}

void pd_variables_free(struct pd_variables *variables)
{
    free(variables->functions);
    VEC_FREE(&variables->globals);
    pd_types_free(&variables->types);
}
