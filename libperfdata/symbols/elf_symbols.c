/* Reading the function symbols of an ELF file. */
#include "symbols/table.h"

#include "base/unpack.h"
#include "objects/module.h"

enum { VERSION_HIDDEN = 0x8000, LARGEST_MINI = 1 << 28, ENTRIES_AT_ONCE = 2048 };

struct section {
    uint64_t base; /* to add to its symbols */
    uint64_t end;  /* 0 unless it holds code */
};

struct reading {
    struct pd_symbol_table *table;
    struct pd_elf *file;
    VEC(struct section) sections;
    Elf_Data *versions;
    bool is_full;    /* it is a .symtab */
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

static perfdata_error *add_symbol(struct reading *reading, const GElf_Sym *entry, int index)
{
    struct pd_symbol_table *table = reading->table;
    struct pd_symbol symbol = {.name_offset = entry->st_name, .unread = table->strtabs.count};
    int type = GELF_ST_TYPE(entry->st_info);
    if (type == STT_FILE) {
        TRY(VEC_PUSH(&table->files, symbol));
        reading->source = table->files.count <= PD_MOST_SYMBOL_FILES ? table->files.count : 0;
    }
    if (entry->st_shndx >= reading->sections.count || type == STT_SECTION)
        return NULL;
    const struct section *home = &reading->sections.items[entry->st_shndx];
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    /* Without a size, an exported symbol would claim the unexported functions after it. */
    if (!home->end || !entry->st_name || (!entry->st_size && !reading->is_full))
        return NULL;
    /* Arm marks the kinds of instructions with $ names. */
    if (!is_function && strchr("$.", *pd_symbol_name(table, &symbol)))
        return NULL;
    if (!is_function && type != STT_NOTYPE)
        symbol.name = NULL;
    symbol.start = home->base + entry->st_value;
    symbol.binding = binding_of(entry, reading->is_full ? NULL : reading->versions, index);
    if (symbol.binding == PD_LOCAL && GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT)
        symbol.file = reading->source;
    symbol.indirect = type == STT_GNU_IFUNC;
    if (reading->file->header.e_machine == EM_ARM)
        symbol.start &= ~UINT64_C(1); /* the mark of Thumb code */
    symbol.has_size = entry->st_size;
    symbol.end = entry->st_size ? symbol.start + entry->st_size : home->end;
    return pd_symbols_add(table, symbol);
}

static GElf_Sym take_entry(struct pd_cursor *in, size_t word_size)
{
    GElf_Sym entry = {.st_name = pd_u32(in)};
    if (word_size == 4) {
        entry.st_value = pd_u32(in);
        entry.st_size = pd_u32(in);
    }
    entry.st_info = pd_u8(in);
    entry.st_other = pd_u8(in);
    entry.st_shndx = pd_u16(in);
    if (word_size == 8) {
        entry.st_value = pd_u64(in);
        entry.st_size = pd_u64(in);
    }
    return entry;
}

/* libelf would keep a copy of the whole section. */
static perfdata_error *read_table(struct reading *reading, const GElf_Shdr *header)
{
    struct pd_symbol_table *table = reading->table;
    struct pd_elf *file = reading->file;
    size_t word_size = pd_elf_word_size(file), entry_size = 8 + 2 * word_size;
    if (header->sh_size > MIN(file->size, (uint64_t)INT_MAX) ||
        table->strtabs.count == PD_MOST_STRTABS)
        return NULL;
    TRY(VEC_EXTEND(&table->strtabs, table->strtabs.count + 1));
    pd_strtab_open(VEC_LAST(&table->strtabs), file, elf_getscn(file->elf, header->sh_link));
    reading->is_full = header->sh_type == SHT_SYMTAB;
    size_t count = VEC_LAST(&table->strtabs)->size ? header->sh_size / entry_size : 0;
    TRY(VEC_RESERVE(&table->symbols, table->symbols.count + count));
    uint8_t bytes[ENTRIES_AT_ONCE * sizeof(Elf64_Sym)];
    for (size_t index = 1; index < count;) {
        size_t size = MIN(count - index, (size_t)ENTRIES_AT_ONCE) * entry_size;
        if (!pd_elf_read(file, bytes, size, header->sh_offset + index * entry_size))
            break;
        for (struct pd_cursor in = pd_cursor(bytes, size, file->swap); pd_left(&in); index++) {
            GElf_Sym entry = take_entry(&in, word_size);
            TRY(add_symbol(reading, &entry, (int)index));
        }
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
            TRY(read_table(reading, &header));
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
