#include "objects/linkage.h"

#include "base/sort.h"

static perfdata_error *note_section(struct pd_linkage *linkage, Elf_Scn *section)
{
    struct pd_elf *file = linkage->file;
    GElf_Shdr header;
    const char *name = pd_section_name(file, section, &header);
    if (!(header.sh_flags & SHF_ALLOC))
        return NULL;
    if (header.sh_type == SHT_GNU_HASH && !linkage->hashes.file)
        return pd_section_open(&linkage->hashes, file, section);
    if (header.sh_type == SHT_DYNSYM && !linkage->symbols.file) {
        pd_section_free(&linkage->names); /* of an earlier table that was damaged */
        TRY(pd_section_open(&linkage->names, file, elf_getscn(file->elf, header.sh_link)));
        return pd_section_open(&linkage->symbols, file, section);
    }
    if (header.sh_type == SHT_RELA)
        return VEC_PUSH(&linkage->relocations, header);
    if (pd_starts_with(name, ".plt") || !strcmp(name, ".iplt"))
        return VEC_PUSH(&linkage->stubs, header);
    return pd_starts_with(name, ".got") ? VEC_PUSH(&linkage->tables, header) : NULL;
}

perfdata_error *pd_linkage_open(struct pd_linkage *linkage, struct pd_elf *file)
{
    linkage->file = file;
    TRY(pd_segments_of_file(&linkage->segments, file));
    SECTIONS_FOREACH (section, file)
        TRY(note_section(linkage, section));
    return NULL;
}

void pd_linkage_free(struct pd_linkage *linkage)
{
    VEC_FREE(&linkage->segments);
    pd_section_free(&linkage->symbols);
    pd_section_free(&linkage->names);
    pd_section_free(&linkage->hashes);
    VEC_FREE(&linkage->stubs);
    VEC_FREE(&linkage->tables);
    VEC_FREE(&linkage->relocations);
    VEC_FREE(&linkage->slots);
}

static const GElf_Shdr *section_at(const GElf_Shdr *sections, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (address - sections[i].sh_addr < sections[i].sh_size)
            return &sections[i];
    return NULL;
}

const GElf_Shdr *pd_stubs_at(const struct pd_linkage *linkage, uint64_t address)
{
    return section_at(linkage->stubs.items, linkage->stubs.count, address);
}

static const GElf_Shdr *table_at(const struct pd_linkage *linkage, uint64_t address)
{
    return section_at(linkage->tables.items, linkage->tables.count, address);
}

/* Most relocations of a large library are of its data, so they are not kept. */
static perfdata_error *read_slots(struct pd_linkage *linkage, const GElf_Shdr *relocations)
{
    uint8_t bytes[2048 * sizeof(Elf64_Rela)];
    for (uint64_t at = 0; at < relocations->sh_size; at += sizeof bytes) {
        size_t size = MIN(sizeof bytes, relocations->sh_size - at);
        if (!pd_elf_read(linkage->file, bytes, size, relocations->sh_offset + at))
            break;
        for (struct pd_cursor in = pd_cursor(bytes, size, linkage->file->swap);
             pd_left(&in) >= sizeof(Elf64_Rela);) {
            struct pd_relocated_slot slot = {.address = pd_u64(&in)};
            slot.info = pd_u64(&in);
            slot.addend = pd_u64(&in);
            if (table_at(linkage, slot.address))
                TRY(VEC_PUSH(&linkage->slots, slot));
        }
    }
    return NULL;
}

/* The link has its name, and its address if the file defines it as a function. */
static struct pd_link read_symbol(struct pd_linkage *linkage, uint64_t index)
{
    struct pd_cursor in =
        pd_section_at(&linkage->symbols, index * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
    uint32_t name = pd_u32(&in);
    uint8_t type = GELF_ST_TYPE(pd_u8(&in));
    pd_u8(&in);
    bool is_defined = pd_u16(&in) != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
    uint64_t address = pd_u64(&in);
    return (struct pd_link){is_defined ? address : 0, type == STT_GNU_IFUNC,
                            in.failed ? NULL : pd_section_text(&linkage->names, name)};
}

perfdata_error *pd_slot_link(struct pd_linkage *linkage, uint64_t slot, struct pd_link *link)
{
    const GElf_Shdr *table = table_at(linkage, slot);
    *link = (struct pd_link){0};
    if (table && !linkage->has_slots) {
        linkage->has_slots = true;
        VEC_FOREACH (relocations, &linkage->relocations)
            TRY(read_slots(linkage, relocations));
        TRY(VEC_SORT(&linkage->slots));
    }
    size_t count = VEC_COUNT_UP_TO(&linkage->slots, slot);
    const struct pd_relocated_slot *found = count ? &linkage->slots.items[count - 1] : NULL;
    uint8_t word[8];
    if (!found || found->address != slot) {
        if (table &&
            pd_elf_read(linkage->file, word, sizeof word, table->sh_offset + slot - table->sh_addr))
            link->address = pd_load(word, sizeof word, linkage->file->swap);
    } else if (GELF_R_SYM(found->info)) {
        link->name = read_symbol(linkage, GELF_R_SYM(found->info)).name;
    } else {
        uint64_t type = GELF_R_TYPE(found->info);
        link->is_indirect = type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE;
        if (link->is_indirect || type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
            link->address = found->addend;
    }
    return NULL;
}

/* Past its end, the table reads as the end of a chain. */
static uint32_t hash_word(struct pd_linkage *linkage, uint64_t index)
{
    struct pd_cursor in = pd_section_at(&linkage->hashes, 4 * index, 4);
    uint32_t word = pd_u32(&in);
    return in.failed ? 1 : word;
}

/* .gnu.hash has four words, a Bloom filter, the first symbol of each bucket, and for each symbol
 * its hash, whose lowest bit marks the last of a bucket. */
bool pd_find_export(struct pd_linkage *linkage, const char *name, struct pd_link *link)
{
    enum { LONGEST_CHAIN = 1024 };
    uint32_t hash = elf_gnu_hash(name), buckets = hash_word(linkage, 0);
    uint64_t first = hash_word(linkage, 1), table = 4 + (uint64_t)2 * hash_word(linkage, 2);
    uint64_t start = buckets ? hash_word(linkage, table + hash % buckets) : 0;
    bool found = false;
    *link = (struct pd_link){0};
    for (uint64_t i = start; start && start >= first && i < start + LONGEST_CHAIN; i++) {
        uint32_t entry = hash_word(linkage, table + buckets + i - first);
        struct pd_link own = (entry ^ hash) <= 1 ? read_symbol(linkage, i) : (struct pd_link){0};
        if (own.address && pd_same_text(own.name, name)) {
            /* glibc keeps an old memcpy beside the one that it chooses for the processor. */
            if (!found || own.is_indirect)
                *link = (struct pd_link){own.address, own.is_indirect};
            else if (own.address != link->address && !link->is_indirect)
                link->address = 0;
            found = true;
        }
        if (entry & 1)
            break;
    }
    return found;
}
