#include "dwarf/code_ranges.h"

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

perfdata_error *pd_add_code_ranges(pd_ranges *ranges, const struct pd_entry *entry, uint64_t value)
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
