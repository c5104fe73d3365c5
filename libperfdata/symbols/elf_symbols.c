/* Reading the function symbols of an ELF file into a table, and naming the stubs of its PLT. */
#include "base/compress.h"
#include "code/branches.h"
#include "objects/module.h"
#include "symbols/table.h"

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

/* Names for the stubs of a procedure linkage table.
 *
 * Linkers lay stubs out in many ways and orders, so nothing is counted. Each stub's jump is decoded
 * to the slot that it goes through, and the slot's relocation has the name. */

struct plt {
    struct pd_symbol_table *table;
    struct pd_elf *file;
    int machine;
    uint64_t got;
    GElf_Shdr direct_slots; /* that code calls through without a stub; it may be empty */
    struct pd_map names;    /* by the address of a slot */
};

static const char *imported_name(const struct plt *plt, const GElf_Shdr *relocations, size_t index)
{
    struct pd_elf *file = plt->file;
    Elf_Scn *section = elf_getscn(file->elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(section, &header) ||
        !gelf_getsym(pd_section_data(file, section), (int)index, &symbol) ||
        !gelf_getshdr(elf_getscn(file->elf, header.sh_link), &header))
        return NULL;
    VEC_FOREACH (strtab, &plt->table->strtabs)
        if (strtab->file == file && strtab->offset == header.sh_offset)
            return pd_strtab_name(strtab, symbol.st_name);
    return NULL;
}

static uint32_t word_at(struct pd_elf *file, uint64_t address)
{
    GElf_Phdr segment;
    uint8_t word[4];
    LOADS_FOREACH (segment, file)
        if (address - segment.p_vaddr < segment.p_filesz &&
            pd_elf_read(file, word, sizeof word, address - segment.p_vaddr + segment.p_offset))
            return pd_load(word, sizeof word, file->swap);
    return 0;
}

static bool is_indirect(const struct plt *plt, uint64_t type)
{
    if (plt->machine == EM_386 || plt->machine == EM_ARM)
        return type == (plt->machine == EM_386 ? R_386_IRELATIVE : R_ARM_IRELATIVE);
    if (plt->machine == EM_RISCV)
        return type == R_RISCV_IRELATIVE;
    return type == (plt->machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE);
}

static perfdata_error *add_slot(struct plt *plt, const GElf_Shdr *header,
                                const GElf_Rela *relocation)
{
    struct pd_slot slot = {.address = relocation->r_offset, .target = relocation->r_addend};
    if (GELF_R_SYM(relocation->r_info))
        slot.name = imported_name(plt, header, GELF_R_SYM(relocation->r_info));
    return VEC_PUSH(&plt->table->slots, slot);
}

/* `names` holds the slots that stubs use, so that only their names are looked up. */
static perfdata_error *name_slots(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = pd_section_data(plt->file, section);
    GElf_Rela relocation;
    for (int i = 0; pd_elf_relocation(data, i, &relocation); i++) {
        struct pd_map_slot *slot = pd_map_match(&plt->names, relocation.r_offset, NULL);
        const char *name = NULL;
        if (relocation.r_offset - plt->direct_slots.sh_addr < plt->direct_slots.sh_size)
            TRY(add_slot(plt, header, &relocation));
        if (slot && GELF_R_SYM(relocation.r_info)) {
            name = imported_name(plt, header, GELF_R_SYM(relocation.r_info));
        } else if (slot && is_indirect(plt, GELF_R_TYPE(relocation.r_info))) {
            if (header->sh_type == SHT_REL) /* the addend is in the slot */
                relocation.r_addend = word_at(plt->file, relocation.r_offset);
            const struct pd_symbol *chooser = pd_symbols_find(plt->table, relocation.r_addend);
            name = chooser ? chooser->name : NULL;
        }
        if (name && *name)
            slot->pointer = (void *)name;
    }
    return NULL;
}

struct stub {
    uint64_t start, size, slot;
};
typedef VEC(struct stub) stub_list;

static perfdata_error *find_x86_stubs(const struct plt *plt, struct pd_cursor code,
                                      uint64_t address, stub_list *stubs)
{
    /* A stub that is only a jump and a two-byte no-op takes 8 bytes, and any other 16. */
    size_t size =
        pd_left(&code) >= 8 && code.at[0] == 0xff && !memcmp(code.at + 6, "\x66\x90", 2) ? 8 : 16;
    for (; pd_left(&code) >= size; address += size) {
        uint64_t slot = pd_stub_slot(plt->machine, pd_take_cursor(&code, size), address, plt->got);
        if (slot)
            TRY(VEC_PUSH(stubs, (struct stub){address, size, slot}));
    }
    return NULL;
}

/* Where instructions are words, a stub ends in the first that jumps through a register. */
static perfdata_error *find_stubs(int machine, struct pd_cursor code, uint64_t address,
                                  stub_list *stubs)
{
    static const uint32_t arm64_jump = 0xd61f0220, riscv_jump = 0x000e0367, arm_jump = 0xe5bcf;
    struct stub stub = {0};
    code.swap = HOST_IS_BIG_ENDIAN;
    for (; pd_left(&code) >= 4; address += 4) {
        if (!stub.slot)
            stub = (struct stub){address, 0, pd_stub_slot(machine, code, address, 0)};
        uint32_t word = pd_u32(&code);
        if (stub.slot && (word == arm64_jump || word == riscv_jump || word >> 12 == arm_jump)) {
            stub.size = address + 4 - stub.start;
            TRY(VEC_PUSH(stubs, stub));
            stub.slot = 0;
        }
    }
    return NULL;
}

static perfdata_error *name_stubs(struct plt *plt, stub_list *stubs)
{
    GElf_Shdr header;
    SECTIONS_FOREACH (section, plt->file) {
        const char *name = pd_section_name(plt->file, section, &header);
        if (!pd_starts_with(name, ".plt") && strcmp(name, ".iplt") != 0)
            continue;
        struct pd_cursor code = pd_section_bytes(plt->file, section);
        if (plt->machine == EM_X86_64 || plt->machine == EM_386)
            TRY(find_x86_stubs(plt, code, header.sh_addr, stubs));
        else
            TRY(find_stubs(plt->machine, code, header.sh_addr, stubs));
    }
    VEC_FOREACH (stub, stubs)
        if (!pd_map_get(&plt->names, stub->slot))
            TRY(pd_map_add_pointer(&plt->names, stub->slot, ""));
    SECTIONS_FOREACH (section, plt->file)
        if ((stubs->count || plt->direct_slots.sh_size) && gelf_getshdr(section, &header) &&
            header.sh_flags & SHF_ALLOC &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            TRY(name_slots(plt, section, &header));
    TRY(VEC_SORT(&plt->table->slots));
    VEC_FOREACH (stub, stubs) {
        const char *name = pd_map_get_pointer(&plt->names, stub->slot);
        if (!name || !*name)
            continue;
        /* lld can move an indirect function's own symbol to its stub. mold adds NAME$plt. */
        const struct pd_symbol *own = pd_symbols_starting(plt->table, stub->start);
        if (own && !strchr(own->name, '$'))
            name = own->name;
        TRY_ALLOC(
            name = pd_arena_printf(&plt->table->arena, "%.*s@plt", (int)strcspn(name, "@"), name));
        TRY(pd_symbols_add(plt->table, (struct pd_symbol){.start = stub->start,
                                                          .end = stub->start + stub->size,
                                                          .name = name,
                                                          .has_size = true}));
    }
    return NULL;
}

perfdata_error *pd_symbols_read_plt(struct pd_symbol_table *table, struct pd_elf *file)
{
    GElf_Shdr got;
    struct plt plt = {.table = table, .file = file, .machine = file->header.e_machine};
    if (pd_elf_section(file, ".got.plt", &got) || pd_elf_section(file, ".got", &got))
        plt.got = got.sh_addr;
    if (plt.machine == EM_X86_64 && pd_elf_section(file, ".got", &got))
        plt.direct_slots = got;
    AUTO_VEC stub_list stubs = {0};
    perfdata_error *error = name_stubs(&plt, &stubs);
    pd_map_free(&plt.names);
    return error;
}
