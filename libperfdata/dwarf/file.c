#include "dwarf/file.h"

#include <dwarf.h>
#include <stdio.h>

static const char *const kinds[PD_DEBUG_KINDS] = {
    [PD_DEBUG_INFO] = "info",     [PD_DEBUG_ABBREV] = "abbrev",
    [PD_DEBUG_STR] = "str",       [PD_DEBUG_STR_OFFSETS] = "str_offsets",
    [PD_DEBUG_LINE] = "line",     [PD_DEBUG_LINE_STR] = "line_str",
    [PD_DEBUG_RANGES] = "ranges", [PD_DEBUG_RNGLISTS] = "rnglists",
    [PD_DEBUG_ADDR] = "addr",     [PD_DEBUG_CU_INDEX] = "cu_index",
    [PD_DEBUG_TYPES] = "types",
};

bool pd_dwarf_damaged(struct pd_dwarf_file *file, enum pd_debug_kind kind, const char *how)
{
    if (!*file->damage)
        snprintf(file->damage, sizeof file->damage, "its .debug_%s %s", kinds[kind], how);
    return false;
}

bool pd_dwarf_out_of_memory(struct pd_dwarf_file *file)
{
    file->elf->file.failure = ENOMEM;
    return false;
}

perfdata_error *pd_dwarf_file_open(struct pd_dwarf_file *file, struct pd_elf *elf, bool split,
                                   unsigned jobs)
{
    Elf_Scn *sources[PD_DEBUG_KINDS] = {0};
    file->elf = elf;
    for (enum pd_debug_kind kind = 0; kind < PD_DEBUG_KINDS; kind++) {
        if (split && kind == PD_DEBUG_LINE)
            continue; /* the lines of code are in the skeleton's file */
        char name[32];
        snprintf(name, sizeof name, "%s%s", kinds[kind],
                 split && kind != PD_DEBUG_CU_INDEX ? ".dwo" : "");
        sources[kind] = pd_debug_section(elf, name);
    }
    TRY(pd_sections_open(file->sections, elf, sources, PD_DEBUG_KINDS, jobs));
    for (enum pd_debug_kind kind = 0; kind < PD_DEBUG_KINDS; kind++)
        if (file->sections[kind].damage)
            pd_dwarf_damaged(file, kind, file->sections[kind].damage);
    return NULL;
}

void pd_dwarf_file_free(struct pd_dwarf_file *file)
{
    VEC_FOREACH (item, &file->units)
        VEC_FREE(&item->unit->containers);
    MAP_FOREACH (slot, &file->type_units)
        VEC_FREE(&((struct pd_unit *)slot->pointer)->containers);
    pd_map_free(&file->type_units);
    for (size_t i = 0; i < PD_DEBUG_KINDS; i++)
        pd_section_free(&file->sections[i]);
    VEC_FREE(&file->units);
    pd_map_free(&file->abbreviations);
    pd_map_free(&file->checksums);
    pd_arena_free(&file->arena);
}

static bool read_header(struct pd_unit *unit)
{
    enum { LONGEST_HEADER = 48 };
    struct pd_dwarf_file *file = unit->file;
    struct pd_section *info = pd_unit_section(unit);
    struct pd_cursor in = pd_section_at(info, unit->offset, LONGEST_HEADER);
    const uint8_t *start = in.at;
    uint64_t length = pd_initial_length(&in, &unit->offset_size);
    unit->end = unit->offset + (in.at - start);
    if (in.failed || length > info->size - unit->end)
        return pd_dwarf_damaged(file, unit->section, "is cut short");
    unit->end += length;
    unit->version = pd_u16(&in);
    if (unit->version < 2 || unit->version > 5)
        return pd_dwarf_damaged(file, unit->section, "has a unit that is not DWARF 2 to 5");
    uint8_t type = unit->version >= 5 ? pd_u8(&in) : DW_UT_compile;
    if (unit->version >= 5)
        unit->address_size = pd_u8(&in);
    unit->abbreviations_offset = pd_unsigned(&in, unit->offset_size);
    if (unit->version < 5)
        unit->address_size = pd_u8(&in);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->id = pd_u64(&in);
    if (type == DW_UT_type || type == DW_UT_split_type || unit->section == PD_DEBUG_TYPES) {
        unit->signature = pd_u64(&in);
        unit->type = unit->offset + pd_unsigned(&in, unit->offset_size);
    }
    unit->root = unit->offset + (in.at - start);
    return (!in.failed && unit->root <= unit->end &&
            (unit->address_size == 4 || unit->address_size == 8)) ||
           pd_dwarf_damaged(file, unit->section, "has a damaged unit");
}

static struct pd_unit *read_unit(struct pd_dwarf_file *file, enum pd_debug_kind section,
                                 uint64_t offset)
{
    struct pd_unit header = {
        .file = file, .section = section, .offset = offset, .lines_offset = PD_NO_OFFSET};
    if (!read_header(&header))
        return NULL;
    struct pd_unit *unit = pd_arena_copy(&file->arena, &header, sizeof header);
    if (unit && (!unit->signature || pd_map_get(&file->type_units, unit->signature) ||
                 !pd_map_add_pointer(&file->type_units, unit->signature, unit)))
        return unit;
    pd_dwarf_out_of_memory(file);
    return NULL;
}

struct pd_unit *pd_dwarf_add_unit(struct pd_dwarf_file *file, uint64_t offset)
{
    struct pd_unit *unit = read_unit(file, PD_DEBUG_INFO, offset);
    if (!unit)
        return NULL;
    if (VEC_EXTEND(&file->units, file->units.count + 1)) {
        pd_dwarf_out_of_memory(file);
        return NULL;
    }
    VEC_LAST(&file->units)->offset = offset;
    return VEC_LAST(&file->units)->unit = unit;
}

/* In a package the units' abbreviations are not where their headers say. */
struct pd_unit *pd_dwarf_type_unit(struct pd_dwarf_file *file, uint64_t signature)
{
    if (file->sections[PD_DEBUG_CU_INDEX].size)
        return NULL;
    const struct pd_unit *unit;
    for (uint64_t offset = 0; !file->has_listed_types &&
                              offset < file->sections[PD_DEBUG_TYPES].size &&
                              (unit = read_unit(file, PD_DEBUG_TYPES, offset));)
        offset = unit->end;
    file->has_listed_types = true;
    return pd_map_get_pointer(&file->type_units, signature);
}
