/* Names for the stubs of a procedure linkage table.
 *
 * Linkers lay stubs out in many ways and orders, so nothing is counted. Each stub's jump is decoded
 * to the slot that it goes through, and the slot's relocation has the name. */
#include "symbols/table.h"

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
    if (plt->machine == EM_386)
        return type == R_386_IRELATIVE;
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

/* `jmp *SLOT`, possibly after endbr, bnd, or mold's move of the stub's number to a register. */
static uint64_t x86_slot(const struct plt *plt, struct pd_cursor code, uint64_t address)
{
    const uint8_t *start = code.at;
    if (pd_left(&code) >= 4 && !memcmp(code.at, "\xf3\x0f\x1e", 3))
        pd_take(&code, 4);
    if (pd_left(&code) >= 2 && !memcmp(code.at, "\x41\xbb", 2))
        pd_take(&code, 6);
    else if (pd_left(&code) && (*code.at == 0xf2 || *code.at == 0xb9))
        pd_take(&code, *code.at == 0xf2 ? 1 : 5);
    uint8_t operation = pd_u8(&code), form = pd_u8(&code);
    int32_t displacement = pd_i32(&code);
    if (code.failed || operation != 0xff)
        return 0;
    if (plt->machine == EM_X86_64)
        return form == 0x25 ? address + (code.at - start) + displacement : 0;
    if (form == 0xa3) /* relative to ebx */
        return (uint32_t)(plt->got + displacement);
    return form == 0x25 ? (uint32_t)displacement : 0;
}

static perfdata_error *find_x86_stubs(const struct plt *plt, struct pd_cursor code,
                                      uint64_t address, stub_list *stubs)
{
    /* A stub that is only a jump and a two-byte no-op takes 8 bytes, and any other 16. */
    size_t size =
        pd_left(&code) >= 8 && code.at[0] == 0xff && !memcmp(code.at + 6, "\x66\x90", 2) ? 8 : 16;
    for (; pd_left(&code) >= size; address += size) {
        uint64_t slot = x86_slot(plt, pd_take_cursor(&code, size), address);
        if (slot)
            TRY(VEC_PUSH(stubs, (struct stub){address, size, slot}));
    }
    return NULL;
}

/* `adrp x16, PAGE; ldr x17, [x16, OFFSET]`, possibly after bti, and up to `br x17`. */
static perfdata_error *find_arm64_stubs(struct pd_cursor code, uint64_t address, stub_list *stubs)
{
    static const uint32_t bti = 0xd503245f, br_x17 = 0xd61f0220;
    struct stub stub = {0};
    code.swap = HOST_IS_BIG_ENDIAN;
    for (uint32_t older = 0, old = 0; pd_left(&code) >= 4; address += 4) {
        uint32_t instruction = pd_u32(&code);
        if ((old & 0x9f00001f) == 0x90000010 && (instruction & 0xffc003ff) == 0xf9400211) {
            int32_t pages = (int32_t)((old >> 5 << 2 | (old >> 29 & 3)) << 11) >> 11;
            stub.start = address - (older == bti ? 8 : 4);
            stub.slot = ((address - 4) & ~UINT64_C(0xfff)) + (int64_t)pages * 4096 +
                        (uint64_t)(instruction >> 10 & 0xfff) * 8;
        } else if (instruction == br_x17 && stub.slot) {
            stub.size = address + 4 - stub.start;
            TRY(VEC_PUSH(stubs, stub));
            stub.slot = 0;
        }
        older = old;
        old = instruction;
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
        if (plt->machine == EM_AARCH64)
            TRY(find_arm64_stubs(code, header.sh_addr, stubs));
        else if (plt->machine == EM_X86_64 || plt->machine == EM_386)
            TRY(find_x86_stubs(plt, code, header.sh_addr, stubs));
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
