#include "types/call_sites.h"

#include "base/sort.h"

#include <dwarf.h>

struct reader {
    struct pd_debug_info info;
    struct pd_call_sites *sites;
    struct pd_map starts; /* of the functions with external names, by the number of the name */
};

static void free_reader(struct reader *reader)
{
    pd_map_free(&reader->starts);
    pd_debug_info_free(&reader->info);
}

/* Or NULL. */
static const char *external_name(Dwarf_Die *function)
{
    Dwarf_Attribute found;
    if (!dwarf_hasattr_integrate(function, DW_AT_external))
        return NULL;
    return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &found))
               ?: dwarf_diename(function);
}

/* Or 0. The first of several ranges has the entry. */
static uint64_t start_of(Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? start : 0;
}

/* Before DWARF 5 it is an extension, with other attributes. */
static perfdata_error *add_site(struct reader *reader, Dwarf_Die *site, bool is_standard)
{
    Dwarf_Attribute found;
    Dwarf_Die origin;
    Dwarf_Addr address;
    if (dwarf_formaddr(dwarf_attr(site, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &found),
                       &address) ||
        !dwarf_formref_die(
            dwarf_attr(site, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, &found),
            &origin))
        return NULL;
    struct pd_link target = {start_of(&origin)};
    target.name = target.address ? NULL : external_name(&origin);
    TRY(pd_strings_intern(&reader->sites->names, &target.name));
    return VEC_PUSH(&reader->sites->list, (struct pd_call_site){address, target});
}

static perfdata_error *read_children(struct reader *reader, Dwarf_Die *parent, unsigned depth)
{
    enum { DEEPEST = 256 };
    Dwarf_Die entry;
    for (int done = depth < DEEPEST ? dwarf_child(parent, &entry) : 1; !done;
         done = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        uint32_t name = 0;
        if (tag == DW_TAG_subprogram && start_of(&entry))
            TRY(pd_strings_add(&reader->sites->names, external_name(&entry), &name));
        if (name)
            TRY(pd_map_set(&reader->starts, name, start_of(&entry)));
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            TRY(add_site(reader, &entry, tag == DW_TAG_call_site));
        else if (tag == DW_TAG_invalid)
            break;
        else
            TRY(read_children(reader, &entry, depth + 1));
    }
    return NULL;
}

/* A unit only declares what another defines. */
static perfdata_error *read_units(void *context)
{
    struct reader *reader = context;
    Dwarf_Die top;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(reader->info.dwarf, unit, &unit, NULL, NULL, &top, NULL);)
        TRY(read_children(reader, &top, 0));
    VEC_FOREACH (site, &reader->sites->list) {
        uint64_t start = site->target.name
                             ? pd_map_get(&reader->starts,
                                          pd_strings_find(&reader->sites->names, site->target.name))
                             : 0;
        if (start)
            site->target = (struct pd_link){start};
    }
    return VEC_SORT(&reader->sites->list);
}

perfdata_error *pd_read_call_sites(struct pd_call_sites *sites, struct pd_binary *binary)
{
    AUTO(free_reader) struct reader reader = {.sites = sites};
    return pd_unless_unreadable(pd_with_debug_info(&reader.info, binary, read_units, &reader));
}

struct pd_link pd_call_site_target(const struct pd_call_sites *sites, uint64_t return_address)
{
    size_t count = VEC_COUNT_UP_TO(&sites->list, return_address);
    return count && sites->list.items[count - 1].return_address == return_address
               ? sites->list.items[count - 1].target
               : (struct pd_link){0};
}

void pd_call_sites_free(struct pd_call_sites *sites)
{
    VEC_FREE(&sites->list);
    pd_strings_free(&sites->names);
}
