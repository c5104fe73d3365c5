#include "symbols/strtab.h"

enum { READ_AT_ONCE = 1 << 18, USUAL_NAME = 1 << 9, LONGEST_ALONE = 1 << 15, STEP = 1 << 16 };
enum { BYTES_WORTH_A_READ = 2048 }; /* so many take as long to read whole as one name does alone */

void pd_strtab_open(struct pd_strtab *strtab, struct pd_elf *file, Elf_Scn *section)
{
    GElf_Shdr header;
    char last = 1;
    pd_section_name(file, section, &header);
    if (header.sh_type != SHT_NOBITS && header.sh_size && header.sh_offset < file->size &&
        header.sh_size <= file->size - header.sh_offset &&
        pd_elf_read(file, &last, 1, header.sh_offset + header.sh_size - 1) && !last)
        *strtab =
            (struct pd_strtab){.file = file, .offset = header.sh_offset, .size = header.sh_size};
    if (strtab->size <= READ_AT_ONCE)
        pd_strtab_name(strtab, 0);
}

void pd_strtab_free(struct pd_strtab *strtab)
{
    pd_arena_free(&strtab->copies);
}

static const char *unless_out_of_memory(struct pd_strtab *strtab, const char *text)
{
    if (!text)
        strtab->file->file.failure = ENOMEM;
    return text ?: "";
}

static const char *read_whole(struct pd_strtab *strtab, uint64_t offset)
{
    char *whole =
        strtab->size < SIZE_MAX ? pd_arena_alloc(&strtab->copies, strtab->size + 1) : NULL;
    if (!whole || !pd_elf_read(strtab->file, whole, strtab->size, strtab->offset))
        return unless_out_of_memory(strtab, whole ? "" : NULL);
    strtab->whole = whole;
    return whole + offset;
}

const char *pd_strtab_name(struct pd_strtab *strtab, uint64_t offset)
{
    if (offset >= strtab->size || (!strtab->whole && strtab->file->file.failure))
        return "";
    if (strtab->whole)
        return strtab->whole + offset;
    if (strtab->size <= READ_AT_ONCE || strtab->reads++ > strtab->size / BYTES_WORTH_A_READ)
        return read_whole(strtab, offset);
    char text[LONGEST_ALONE];
    for (size_t wanted = USUAL_NAME; wanted <= sizeof text; wanted *= 4) {
        size_t size = MIN(wanted, strtab->size - offset);
        if (!pd_elf_read(strtab->file, text, size, strtab->offset + offset))
            return "";
        if (strnlen(text, size) < size)
            return unless_out_of_memory(strtab, pd_arena_copy(&strtab->copies, text, strlen(text)));
    }
    return read_whole(strtab, offset);
}

static bool has_text(const struct pd_strtab *strtab, const char *text)
{
    size_t length = strlen(text);
    if (strtab->whole)
        return memmem(strtab->whole, strtab->size, text, length);
    char bytes[STEP];
    for (uint64_t at = 0; at < strtab->size; at += STEP - length) {
        size_t size = MIN(sizeof bytes, strtab->size - at);
        if (pd_elf_read(strtab->file, bytes, size, strtab->offset + at) &&
            memmem(bytes, size, text, length))
            return true;
    }
    return false;
}

bool pd_strtab_has_ada(struct pd_strtab *strtab)
{
    if (!strtab->sought_ada)
        strtab->has_ada = has_text(strtab, "__gnat_");
    strtab->sought_ada = true;
    return strtab->has_ada;
}
