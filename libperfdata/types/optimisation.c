#include "types/optimisation.h"

#include "base/sort.h"
#include "base/text.h"
#include "types/debug_info.h"

#include <dwarf.h>

enum { FEWEST_VARIABLES = 3, MOST_VARIABLES = 2000, DEEPEST = 64 };

struct variables {
    size_t count, in_frame;
    bool lists_calls; /* which clang does only when it optimises */
};

static bool stays_in_frame(Dwarf_Attribute *location)
{
    Dwarf_Op *operations;
    size_t count;
    return !dwarf_getlocation(location, &operations, &count) && count &&
           (operations->atom == DW_OP_fbreg ||
            (operations->atom >= DW_OP_breg0 && operations->atom <= DW_OP_breg31));
}

static void count_variables(Dwarf_Die *parent, bool in_code, unsigned depth,
                            struct variables *variables)
{
    Dwarf_Die entry;
    Dwarf_Attribute location;
    for (int done = depth < DEEPEST ? dwarf_child(parent, &entry) : 1;
         !done && variables->count < MOST_VARIABLES; done = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_invalid)
            break;
        if (tag == DW_TAG_subprogram)
            variables->lists_calls |= dwarf_hasattr(&entry, DW_AT_call_all_calls) ||
                                      dwarf_hasattr(&entry, DW_AT_GNU_all_call_sites);
        if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) {
            count_variables(&entry, in_code || dwarf_hasattr(&entry, DW_AT_low_pc), depth + 1,
                            variables);
        } else if (in_code && dwarf_attr(&entry, DW_AT_location, &location)) {
            variables->count++;
            variables->in_frame += stays_in_frame(&location);
        }
    }
}

/* GCC and Go record their flags. Other compilers show it by keeping every variable in memory. */
static bool is_unoptimised(Dwarf_Die *unit)
{
    Dwarf_Attribute found;
    const char *producer =
        dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &found)) ?: "";
    const char *level = NULL;
    for (const char *flag = producer; (flag = strstr(flag, " -O")); flag++)
        level = flag + strlen(" -O");
    if (pd_starts_with(producer, "Go "))
        return strstr(producer, " -N");
    if (level || (pd_starts_with(producer, "GNU ") && strstr(producer, " -g")))
        return !level || *level == '0';
    struct variables variables = {0};
    count_variables(unit, false, 0, &variables);
    return !variables.lists_calls && variables.count >= FEWEST_VARIABLES &&
           variables.in_frame >= variables.count - variables.count / 10;
}

struct marker {
    struct pd_debug_info info;
    pd_compiled_places *places;
};

static void free_marker(struct marker *marker)
{
    pd_debug_info_free(&marker->info);
}

/* A range at address 0 is of code that the linker left out. */
static perfdata_error *mark_units(void *context)
{
    const struct marker *marker = context;
    struct pd_compiled_place *places = marker->places->items;
    Dwarf_Die top, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(marker->info.dwarf, unit, &unit, NULL, &type, &top, &split);) {
        Dwarf_Die *described = type == DW_UT_skeleton && split.addr ? &split : &top;
        Dwarf_Addr base, start, end;
        int verdict = -1;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&top, next, &base, &start, &end)) > 0;) {
            for (size_t i = start && start < end ? VEC_COUNT_UP_TO(marker->places, end - 1) : 0;
                 i-- && places[i].address >= start;) {
                verdict = verdict < 0 ? is_unoptimised(described) : verdict;
                places[i].is_unoptimised = verdict;
            }
        }
    }
    return NULL;
}

perfdata_error *pd_mark_unoptimised(struct pd_binary *binary, pd_compiled_places *places)
{
    AUTO(free_marker) struct marker marker = {.places = places};
    TRY(VEC_SORT(places));
    return pd_unless_unreadable(pd_with_debug_info(&marker.info, binary, mark_units, &marker));
}
