/* Reading the function symbols of an ELF file. */
#include "symbols/table.h"

#include <lzma.h>

enum { VERSION_HIDDEN = 0x8000, LARGEST_MINI = 1 << 28 };

struct section {
    uint64_t base; /* to add to its symbols */
    uint64_t end;  /* 0 unless it holds code */
};

struct reading {
    struct pd_symbol_table *table;
    Elf *elf;
    GElf_Ehdr header;
    VEC(struct section) sections;
    Elf_Data *versions;
};

/* The kernel lays a module's code out section after section, and drops that for initialising. */
static perfdata_error *survey_sections(struct reading *reading)
{
    bool is_module = reading->header.e_type == ET_REL;
    uint64_t used = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reading->elf, section));) {
        GElf_Shdr header;
        const char *name = pd_section_name(reading->elf, section, &header);
        if (header.sh_type == SHT_GNU_versym)
            reading->versions = elf_getdata(section, NULL);
        if (!(header.sh_flags & SHF_EXECINSTR) || (is_module && pd_starts_with(name, ".init")))
            continue;
        uint64_t base = is_module ? roundup(used, MAX(header.sh_addralign, 1)) : 0;
        used = base + header.sh_addr + header.sh_size;
        TRY(VEC_EXTEND(&reading->sections, elf_ndxscn(section) + 1));
        *VEC_LAST(&reading->sections) = (struct section){base, used};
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

static perfdata_error *read_table(struct reading *reading, Elf_Scn *section,
                                  const GElf_Shdr *header)
{
    bool is_full = header->sh_type == SHT_SYMTAB;
    Elf_Data *data = elf_getdata(section, NULL);
    struct pd_cursor names =
        pd_section_bytes(reading->elf, elf_getscn(reading->elf, header->sh_link));
    if (!pd_left(&names) || names.end[-1])
        return NULL;
    GElf_Sym entry;
    for (int i = 1; data && gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        if (entry.st_shndx >= reading->sections.count || entry.st_name >= pd_left(&names) ||
            !reading->sections.items[entry.st_shndx].end || type == STT_SECTION)
            continue;
        const struct section *home = &reading->sections.items[entry.st_shndx];
        const char *name = (const char *)names.at + entry.st_name;
        bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        /* Arm marks the kinds of instructions with $ names. Without a size, an exported symbol
         * would claim the unexported functions after it. */
        if (!*name || (!is_function && (*name == '$' || *name == '.')) ||
            (!entry.st_size && !is_full))
            continue;
        struct pd_symbol symbol = {
            .start = home->base + entry.st_value,
            .size = entry.st_size,
            .limit = home->end,
            .name = is_function || type == STT_NOTYPE ? name : NULL,
            .binding = binding_of(&entry, is_full ? NULL : reading->versions, i),
            .indirect = type == STT_GNU_IFUNC,
        };
        if (reading->header.e_machine == EM_ARM)
            symbol.start &= ~UINT64_C(1); /* the mark of Thumb code */
        TRY(pd_symbols_add(reading->table, symbol));
    }
    return NULL;
}

static perfdata_error *read_tables(struct reading *reading)
{
    TRY(survey_sections(reading));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reading->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            TRY(read_table(reading, section, &header));
    }
    return NULL;
}

perfdata_error *pd_symbols_read_elf(struct pd_symbol_table *table, Elf *elf)
{
    struct reading reading = {table, elf};
    if (!elf || !gelf_getehdr(elf, &reading.header))
        return NULL;
    perfdata_error *error = read_tables(&reading);
    VEC_FREE(&reading.sections);
    return error;
}

perfdata_error *pd_symbols_read_mini(struct pd_symbol_table *table, Elf *elf, struct pd_elf *inner)
{
    struct pd_cursor packed = pd_section_bytes(elf, pd_elf_section(elf, ".gnu_debugdata", NULL));
    for (size_t room = 16 * pd_left(&packed); room && room <= LARGEST_MINI; room *= 4) {
        AUTO_FREE uint8_t *image = malloc(room);
        TRY_ALLOC(image);
        uint64_t memory_limit = LARGEST_MINI;
        size_t consumed = 0, size = 0;
        lzma_ret status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.at, &consumed,
                                                    pd_left(&packed), image, &size, room);
        if (status == LZMA_BUF_ERROR)
            continue;
        if (status != LZMA_OK)
            break;
        TRY(VEC_PUSH(&inner->buffers, image));
        inner->fd = -1;
        inner->elf = elf_memory((char *)TAKE(image), size);
        return pd_symbols_read_elf(table, inner->elf);
    }
    return NULL;
}
