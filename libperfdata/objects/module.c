#include "objects/module.h"

/* Debug information needs only absolute relocations, of 4 and 8 bytes. */
static const struct machine {
    uint16_t number;
    uint32_t four, eight;
} machines[] = {
    {EM_X86_64, R_X86_64_32, R_X86_64_64},          {EM_386, R_386_32, UINT32_MAX},
    {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64}, {EM_ARM, R_ARM_ABS32, UINT32_MAX},
    {EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64},     {EM_S390, R_390_32, R_390_64},
};

/* The kernel puts the sections of code one after the other, whatever addresses they state, and
 * frees those for initialising once they have run. */
perfdata_error *pd_module_layout(const struct pd_elf *file, uint64_t **offsets, size_t *count)
{
    if (elf_getshdrnum(file->elf, count))
        *count = 0;
    TRY_ALLOC(*offsets = reallocarray(NULL, *count + 1, sizeof **offsets));
    uint64_t used = 0;
    for (size_t i = 0; i < *count; i++) {
        GElf_Shdr header;
        const char *name = pd_section_name(file, elf_getscn(file->elf, i), &header);
        (*offsets)[i] = PD_NOT_LOADED;
        if (!(header.sh_flags & SHF_EXECINSTR) || pd_starts_with(name, ".init"))
            continue;
        (*offsets)[i] = roundup(used, MAX(header.sh_addralign, 1));
        used = (*offsets)[i] + header.sh_size;
    }
    return NULL;
}

struct relocating {
    struct pd_elf *file;
    const struct machine *machine;
    uint64_t *offsets;
    size_t section_count;
    uint8_t *bytes;
    size_t size;
};

/* What is not loaded goes far from what is. A reference to other debug information is an offset in
 * its section. */
static uint64_t address_of(const struct relocating *state, const GElf_Sym *symbol)
{
    enum { ELSEWHERE = 1 << 30 };
    GElf_Shdr home;
    if (symbol->st_shndx >= state->section_count ||
        !gelf_getshdr(elf_getscn(state->file->elf, symbol->st_shndx), &home) ||
        !(home.sh_flags & SHF_ALLOC))
        return symbol->st_value;
    uint64_t offset = state->offsets[symbol->st_shndx];
    return PD_MODULE_BASE + (offset == PD_NOT_LOADED ? ELSEWHERE : offset) + symbol->st_value;
}

static void apply(const struct relocating *state, Elf_Scn *relocations, const GElf_Shdr *header)
{
    struct pd_elf *file = state->file;
    Elf_Data *entries = pd_section_data(file, relocations);
    Elf_Data *symbols = pd_section_data(file, elf_getscn(file->elf, header->sh_link));
    GElf_Rela entry;
    for (int i = 0; pd_elf_relocation(entries, i, &entry); i++) {
        uint32_t type = GELF_R_TYPE(entry.r_info);
        size_t width = type == state->machine->four ? 4 : (type == state->machine->eight ? 8 : 0);
        GElf_Sym symbol;
        if (!width || entry.r_offset > state->size || width > state->size - entry.r_offset ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
            continue;
        uint8_t *place = state->bytes + entry.r_offset;
        uint64_t addend = header->sh_type == SHT_RELA ? (uint64_t)entry.r_addend
                                                      : pd_load(place, width, file->swap);
        pd_store(place, width, address_of(state, &symbol) + addend,
                 file->swap != HOST_IS_BIG_ENDIAN);
    }
}

perfdata_error *pd_module_relocate(struct pd_elf *file, Elf_Scn *section, uint8_t *bytes,
                                   size_t size, bool *understood)
{
    struct relocating state = {.file = file, .size = size};
    state.bytes = bytes;
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].number == file->header.e_machine)
            state.machine = &machines[i];
    AUTO_FREE uint64_t *offsets = NULL;
    TRY(pd_module_layout(file, &offsets, &state.section_count));
    state.offsets = offsets;
    *understood = true;
    SECTIONS_FOREACH (other, file) {
        GElf_Shdr header;
        if (!gelf_getshdr(other, &header) || header.sh_info != elf_ndxscn(section) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
            continue;
        *understood = state.machine;
        if (state.machine)
            apply(&state, other, &header);
    }
    return NULL;
}
