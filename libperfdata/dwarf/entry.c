#include "dwarf/entry.h"

/* Compilers write a few dozen bytes for an abbreviation, and for the values of a unit's first entry
 * at most a command line. */
enum { LONGEST_ABBREVIATION = 1 << 10, USUAL_ROOT = 1 << 8, LONGEST_ROOT = 1 << 16 };
enum { USUAL_ABBREVIATIONS = 128 }; /* of a unit */

struct pd_abbreviations {
    size_t count;
    struct pd_abbreviation items[]; /* sorted by code */
};

static bool read_abbreviation(const struct pd_unit *unit, struct pd_cursor *in,
                              struct pd_abbreviation *shape)
{
    shape->tag = pd_uleb(in);
    shape->has_children = pd_u8(in);
    shape->specs = in->at;
    for (;;) {
        uint64_t name = pd_uleb(in), form = pd_uleb(in);
        if (!name && !form)
            return !in->failed;
        if (form == DW_FORM_implicit_const)
            pd_uleb(in);
        int size = pd_form_size(unit, form);
        shape->size = size < 0 || shape->size < 0 ? PD_VARIABLE_SIZE : shape->size + size;
        shape->has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
    }
}

static struct pd_abbreviations *read_abbreviations(const struct pd_unit *unit)
{
    struct pd_dwarf_file *file = unit->file;
    AUTO_VEC VEC(struct pd_abbreviation) list = {0};
    bool sorted = true;
    if (VEC_RESERVE(&list, USUAL_ABBREVIATIONS))
        return NULL;
    for (uint64_t offset = unit->abbreviations_offset;;) {
        struct pd_cursor in =
            pd_section_at(&file->sections[PD_DEBUG_ABBREV], offset, LONGEST_ABBREVIATION);
        const uint8_t *start = in.at;
        struct pd_abbreviation shape = {.code = pd_uleb(&in)};
        if (!shape.code || !read_abbreviation(unit, &in, &shape))
            break;
        sorted &= !list.count || VEC_LAST(&list)->code < shape.code;
        if (VEC_PUSH(&list, shape))
            return NULL;
        offset += in.at - start;
    }
    struct pd_abbreviations *table =
        pd_arena_alloc(&file->arena, sizeof *table + list.count * sizeof *list.items);
    if (!table || (!sorted && VEC_SORT(&list)))
        return NULL;
    table->count = list.count;
    if (list.count)
        memcpy(table->items, list.items, list.count * sizeof *list.items);
    return table;
}

/* Units can share a table, but the sizes of values depend on the unit. */
static bool find_abbreviations(struct pd_unit *unit)
{
    struct pd_dwarf_file *file = unit->file;
    uint64_t key = unit->abbreviations_offset << 12 | unit->version << 8 | unit->address_size << 4 |
                   unit->offset_size;
    if ((unit->abbreviations = pd_map_get_pointer(&file->abbreviations, key)))
        return true;
    unit->abbreviations = read_abbreviations(unit);
    return (unit->abbreviations &&
            !pd_map_add_pointer(&file->abbreviations, key, unit->abbreviations)) ||
           pd_dwarf_out_of_memory(file);
}

static const struct pd_abbreviation *shape_of(const struct pd_unit *unit, uint64_t code)
{
    const struct pd_abbreviations *table = unit->abbreviations;
    if (code - 1 < table->count && table->items[code - 1].code == code)
        return &table->items[code - 1];
    size_t before = pd_count_up_to(table->items, table->count, sizeof *table->items, code);
    if (before && table->items[before - 1].code == code)
        return &table->items[before - 1];
    pd_dwarf_damaged(unit->file, unit->section, "does not fit its .debug_abbrev");
    return NULL;
}

/* The bytes from `offset` to the end of a unit that is whole. */
static struct pd_cursor rest_of(const struct pd_unit *unit, uint64_t offset)
{
    const uint8_t *bytes = pd_unit_section(unit)->bytes;
    return pd_cursor(bytes + offset, unit->end - offset, unit->file->elf->swap);
}

static uint64_t offset_of(const struct pd_unit *unit, const struct pd_cursor *in)
{
    return in->at - pd_unit_section(unit)->bytes;
}

static bool make_whole(struct pd_unit *unit)
{
    if (!unit->whole && (unit->abbreviations || find_abbreviations(unit)))
        unit->whole =
            !pd_section_at(pd_unit_section(unit), unit->offset, unit->end - unit->offset).failed;
    return unit->whole;
}

static bool decode(struct pd_unit *unit, uint64_t offset, struct pd_cursor in,
                   struct pd_entry *entry)
{
    uint64_t code = pd_uleb(&in);
    const struct pd_abbreviation *shape = code && !in.failed ? shape_of(unit, code) : NULL;
    if (shape)
        *entry = (struct pd_entry){unit, shape, offset, offset_of(unit, &in)};
    return shape;
}

bool pd_unit_root(struct pd_unit *unit, struct pd_entry *root)
{
    return (unit->abbreviations || find_abbreviations(unit)) &&
           decode(unit, unit->root,
                  pd_section_at(pd_unit_section(unit), unit->root,
                                MIN(unit->end - unit->root, USUAL_ROOT)),
                  root);
}

static bool entry_at(struct pd_unit *unit, uint64_t offset, struct pd_entry *entry)
{
    return offset >= unit->root && offset < unit->end && make_whole(unit) &&
           decode(unit, offset, rest_of(unit, offset), entry);
}

/* Reads values up to that of attribute `wanted`, or all. The specs were checked when they were
 * first read. */
static bool read_values(const struct pd_entry *entry, struct pd_cursor *in, uint64_t wanted,
                        struct pd_attribute *value)
{
    const struct pd_section *section = &entry->unit->file->sections[PD_DEBUG_ABBREV];
    const uint8_t *start = entry->shape->specs;
    struct pd_cursor specs = pd_cursor(start, section->bytes + section->size - start, false);
    for (;;) {
        uint64_t name = pd_uleb(&specs), form = pd_uleb(&specs);
        if (!name && !form)
            return false;
        *value = pd_read_form(entry->unit, in, form);
        if (form == DW_FORM_implicit_const)
            value->number = pd_leb(&specs, true);
        if (name == wanted && wanted)
            return !in->failed;
    }
}

bool pd_entry_attribute(const struct pd_entry *entry, unsigned name, struct pd_attribute *value)
{
    const struct pd_unit *unit = entry->unit;
    if (unit->whole) {
        struct pd_cursor in = rest_of(unit, entry->values);
        return read_values(entry, &in, name, value);
    }
    for (uint64_t size = USUAL_ROOT;; size = LONGEST_ROOT) {
        struct pd_cursor in = pd_section_at(pd_unit_section(unit), entry->values,
                                            MIN(unit->end - entry->values, size));
        bool found = read_values(entry, &in, name, value);
        if (!in.failed || size == LONGEST_ROOT)
            return found;
    }
}

bool pd_entry_next(struct pd_entry *entry, int *depth)
{
    struct pd_unit *unit = entry->unit;
    *depth += entry->shape->has_children;
    if (*depth <= 0 || !make_whole(unit))
        return false;
    struct pd_cursor in = rest_of(unit, entry->values);
    struct pd_attribute unused;
    if (entry->shape->size == PD_VARIABLE_SIZE)
        read_values(entry, &in, 0, &unused);
    else
        pd_take(&in, entry->shape->size);
    if (in.failed)
        return pd_dwarf_damaged(unit->file, unit->section, "has an entry that cannot be decoded");
    for (; pd_left(&in) && !*in.at; in.at++) /* a zero ends a list of children */
        if (!--*depth)
            return false;
    return decode(unit, offset_of(unit, &in), in, entry);
}

uint64_t pd_entry_number(const struct pd_entry *entry, unsigned name, uint64_t otherwise)
{
    struct pd_attribute value;
    return pd_entry_attribute(entry, name, &value) ? value.number : otherwise;
}

const char *pd_entry_text(const struct pd_entry *entry, unsigned name)
{
    struct pd_attribute value;
    return pd_entry_attribute(entry, name, &value) ? pd_attribute_text(entry->unit, value) : NULL;
}

static bool entry_in(struct pd_dwarf_file *file, uint64_t offset, struct pd_entry *entry)
{
    size_t before = file ? VEC_COUNT_UP_TO(&file->units, offset) : 0;
    return before && entry_at(file->units.items[before - 1].unit, offset, entry);
}

bool pd_entry_follow(const struct pd_entry *entry, unsigned name, struct pd_entry *target)
{
    struct pd_unit *unit = entry->unit;
    struct pd_attribute value;
    if (!pd_entry_attribute(entry, name, &value))
        return false;
    switch (value.form) {
    case DW_FORM_ref_addr: /* a package does not say which of its units were once in one file */
        return !unit->file->sections[PD_DEBUG_CU_INDEX].size &&
               entry_in(unit->file, value.number, target);
    case DW_FORM_ref_sig8:
        unit = pd_dwarf_type_unit(unit->file, value.number);
        return unit && entry_at(unit, unit->type, target);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return entry_in(unit->file->supplement, value.number, target);
    default:
        return value.form >= DW_FORM_ref1 && value.form <= DW_FORM_ref_udata &&
               entry_at(unit, unit->offset + value.number, target);
    }
}

bool pd_entry_inherit(struct pd_entry *entry, unsigned name)
{
    enum { MOST_REFERENCES = 16 };
    struct pd_attribute value;
    for (int i = 0; i < MOST_REFERENCES; i++) {
        if (name && pd_entry_attribute(entry, name, &value))
            return true;
        if (!pd_entry_follow(entry, DW_AT_abstract_origin, entry) &&
            !pd_entry_follow(entry, DW_AT_specification, entry))
            break;
    }
    return false;
}

bool pd_unit_start(struct pd_unit *unit)
{
    struct pd_entry root;
    if (!pd_unit_root(unit, &root))
        return false;
    unit->strings_base = pd_entry_number(&root, DW_AT_str_offsets_base, unit->strings_base);
    unit->lists_base = pd_entry_number(&root, DW_AT_rnglists_base, unit->lists_base);
    unit->addresses_base =
        pd_entry_number(&root, unit->version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base, 0);
    unit->lines_offset = pd_entry_number(&root, DW_AT_stmt_list, PD_NO_OFFSET);
    unit->language = pd_entry_number(&root, DW_AT_language, 0);
    unit->id = pd_entry_number(&root, DW_AT_GNU_dwo_id, unit->id);
    struct pd_attribute value;
    if (pd_entry_attribute(&root, DW_AT_low_pc, &value))
        pd_attribute_address(unit, value, &unit->base_address);
    return true;
}

void pd_dwarf_list_units(struct pd_dwarf_file *file)
{
    struct pd_unit *unit;
    for (uint64_t offset = 0;
         offset < file->sections[PD_DEBUG_INFO].size && (unit = pd_dwarf_add_unit(file, offset));
         offset = unit->end)
        pd_unit_start(unit);
}

/* The entries that others are declared in: namespaces, modules, types and functions.
 *
 * An entry does not point at its parent, so a unit's containers are listed, in one walk, when the
 * first is asked for. */
/* A container is kept as the range of the offsets of its descendants, with its own as the value. */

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
    return range && range->value && entry_at(entry->unit, range->value, container);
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
           entry_at(entry->unit, ranges->items[*index].value, sibling);
}
