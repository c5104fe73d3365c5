/* Reading the function symbols of an ELF file. */
#include "symbols/table.h"

#include "base/unpack.h"
#include "objects/module.h"

enum { VERSION_HIDDEN = 0x8000, LARGEST_MINI = 1 << 28 };

struct section {
    uint64_t base; /* to add to its symbols */
    uint64_t end;  /* 0 unless it holds code */
};

struct reading {
    struct pd_symbol_table *table;
    struct pd_elf *file;
    VEC(struct section) sections;
    Elf_Data *versions;
    uint32_t source; /* the file that local symbols now belong to */
};

static perfdata_error *survey_sections(struct reading *reading)
{
    struct pd_elf *file = reading->file;
    AUTO_FREE uint64_t *layout = NULL;
    size_t count = 0;
    if (file->header.e_type == ET_REL)
        TRY(pd_module_layout(file, &layout, &count));
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        size_t index = elf_ndxscn(section);
        pd_section_name(file, section, &header);
        if (header.sh_type == SHT_GNU_versym)
            reading->versions = pd_section_data(file, section);
        uint64_t start = layout && index < count ? layout[index] : header.sh_addr;
        if (!(header.sh_flags & SHF_EXECINSTR) || start == PD_NOT_LOADED)
            continue;
        TRY(VEC_EXTEND(&reading->sections, index));
        TRY(VEC_PUSH(&reading->sections,
                     (struct section){layout ? start : 0, start + header.sh_size}));
    }
    return NULL;
}

static enum pd_binding binding_of(const GElf_Sym *symbol, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (versions && gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN)
        return PD_OBSOLETE;
    if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
        return PD_LOCAL;
    return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? PD_WEAK : PD_GLOBAL;
}

static perfdata_error *add_symbol(struct reading *reading, const GElf_Sym *entry, const char *name,
                                  enum pd_binding binding, bool is_full)
{
    int type = GELF_ST_TYPE(entry->st_info);
    if (entry->st_shndx >= reading->sections.count || type == STT_SECTION)
        return NULL;
    const struct section *home = &reading->sections.items[entry->st_shndx];
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    /* Arm marks the kinds of instructions with $ names. Without a size, an exported symbol would
     * claim the unexported functions after it. */
    if (!home->end || !*name || (!is_function && (*name == '$' || *name == '.')) ||
        (!entry->st_size && !is_full))
        return NULL;
    bool is_static = binding == PD_LOCAL && GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT;
    struct pd_symbol symbol = {
        .start = home->base + entry->st_value,
        .size = entry->st_size,
        .limit = home->end,
        .name = is_function || type == STT_NOTYPE ? name : NULL,
        .file = is_static ? reading->source : 0,
        .binding = binding,
        .indirect = type == STT_GNU_IFUNC,
    };
    if (reading->file->header.e_machine == EM_ARM)
        symbol.start &= ~UINT64_C(1); /* the mark of Thumb code */
    return pd_symbols_add(reading->table, symbol);
}

static perfdata_error *read_table(struct reading *reading, Elf_Scn *section,
                                  const GElf_Shdr *header)
{
    struct pd_symbol_table *table = reading->table;
    bool is_full = header->sh_type == SHT_SYMTAB;
    Elf_Data *data = pd_section_data(reading->file, section);
    struct pd_cursor names =
        pd_section_bytes(reading->file, elf_getscn(reading->file->elf, header->sh_link));
    if (!pd_left(&names) || names.end[-1])
        return NULL;
    GElf_Sym entry;
    for (int i = 1; data && gelf_getsym(data, i, &entry); i++) {
        const char *name =
            entry.st_name < pd_left(&names) ? (const char *)names.at + entry.st_name : "";
        table->has_ada |= pd_starts_with(name, "__gnat_");
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            TRY(VEC_PUSH(&table->files, basename(name)));
            reading->source = *name ? table->files.count : 0;
        }
        TRY(add_symbol(reading, &entry, name,
                       binding_of(&entry, is_full ? NULL : reading->versions, i), is_full));
    }
    return NULL;
}

static perfdata_error *read_tables(struct reading *reading)
{
    TRY(survey_sections(reading));
    SECTIONS_FOREACH (section, reading->file) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            TRY(read_table(reading, section, &header));
    }
    return NULL;
}

perfdata_error *pd_symbols_read_elf(struct pd_symbol_table *table, struct pd_elf *file)
{
    struct reading reading = {.table = table, .file = file};
    perfdata_error *error = file->elf ? read_tables(&reading) : NULL;
    VEC_FREE(&reading.sections);
    return error;
}

perfdata_error *pd_symbols_read_mini(struct pd_symbol_table *table, struct pd_elf *file,
                                     struct pd_elf *inner)
{
    uint8_t *image = NULL;
    size_t size = 0;
    TRY(pd_unpack_bytes(pd_section_bytes(file, pd_elf_section(file, ".gnu_debugdata", NULL)),
                        LARGEST_MINI, &image, &size));
    if (image)
        TRY(pd_elf_adopt(inner, image, size));
    return pd_symbols_read_elf(table, inner);
}
