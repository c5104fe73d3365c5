/* A container is kept as the range of the offsets of its descendants, with its own as the value. */
#include "dwarf/containers.h"

static bool is_container(const struct pd_entry *entry)
{
    unsigned tag = pd_entry_tag(entry);
    return entry->shape->has_children && (pd_is_class(tag) || tag == DW_TAG_namespace ||
                                          tag == DW_TAG_module || tag == DW_TAG_subprogram);
}

static perfdata_error *list_containers(struct pd_unit *unit)
{
    AUTO_VEC VEC(struct {
        size_t index;
        int depth;
    }) open = {0};
    pd_ranges *ranges = &unit->containers;
    struct pd_entry entry;
    TRY(pd_ranges_add(ranges, 0, UINT64_MAX, 0));
    bool more = pd_unit_root(unit, &entry);
    for (int depth = 0; more && pd_entry_next(&entry, &depth);) {
        for (; open.count && VEC_LAST(&open)->depth >= depth; open.count--)
            ranges->items[VEC_LAST(&open)->index].end = entry.offset;
        if (!is_container(&entry))
            continue;
        TRY(VEC_EXTEND(&open, open.count + 1));
        VEC_LAST(&open)->index = ranges->count;
        VEC_LAST(&open)->depth = depth;
        TRY(pd_ranges_add(ranges, entry.offset + 1, UINT64_MAX, entry.offset));
    }
    return pd_ranges_sort(ranges);
}

/* That of the whole unit if there is no other, and NULL when memory runs out. */
static const struct pd_range *range_around(const struct pd_entry *entry)
{
    struct pd_unit *unit = entry->unit;
    if (!unit->containers.count && list_containers(unit)) {
        unit->containers.count = 0;
        pd_dwarf_out_of_memory(unit->file);
    }
    return pd_ranges_find(&unit->containers, entry->offset, NULL);
}

bool pd_entry_container(const struct pd_entry *entry, struct pd_entry *container)
{
    const struct pd_range *range = range_around(entry);
    return range && range->value && pd_entry_at(entry->unit, range->value, container);
}

bool pd_next_sibling_container(const struct pd_entry *entry, size_t *index,
                               struct pd_entry *sibling)
{
    const struct pd_range *around = range_around(entry);
    const pd_ranges *ranges = &entry->unit->containers;
    if (!around)
        return false;
    *index = *index ? VEC_COUNT_UP_TO(ranges, ranges->items[*index].end)
                    : (size_t)(around - ranges->items) + 1;
    return *index < ranges->count && ranges->items[*index].value < around->end &&
           pd_entry_at(entry->unit, ranges->items[*index].value, sibling);
}
