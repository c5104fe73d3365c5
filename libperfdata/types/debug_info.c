#include "types/debug_info.h"

#include <setjmp.h>

enum { MOST_DEBUG_MIB = 4096, COMPRESSED_BY_ZSTD = 2 };

perfdata_error *pd_unreadable_types(const char *path)
{
    int reason = dwarf_errno();
    return pd_error(PERFDATA_ERROR_FORMAT,
                    "libdw cannot read the debug information in %s: %s; build or install it again, "
                    "or use a newer elfutils",
                    path, reason ? dwarf_errmsg(reason) : "it is damaged");
}

perfdata_error *pd_unless_unreadable(perfdata_error *error)
{
    if (!error || (perfdata_error_kind(error) != PERFDATA_ERROR_FORMAT &&
                   perfdata_error_kind(error) != PERFDATA_ERROR_UNSUPPORTED))
        return error;
    perfdata_error_free(error);
    return NULL;
}

/* libdw ends the process when it runs out of memory, unless its handler does not return. */
static _Thread_local jmp_buf *out_of_memory;

__attribute__((noreturn)) static void leave_libdw(void)
{
    longjmp(*out_of_memory, 1);
}

/* libdw hands out text without looking for its end, so our copy of each section with text is made
 * to end in a NUL. In a sound file, any other last byte belongs to a unit that describes nothing.
 */
static void end_texts(const struct pd_elf *file)
{
    static const char *const kinds[] = {"debug_str", "debug_line_str", "debug_info", "debug_types"};
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        const char *name = pd_section_name(file, section, &header);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            const char *kind = strstr(name, kinds[i]);
            bool has_text = kind && strcspn(kind, ".") == strlen(kinds[i]);
            Elf_Data *data = has_text ? elf_getdata(section, NULL) : NULL;
            if (data && data->d_buf && data->d_size)
                ((char *)data->d_buf)[data->d_size - 1] = '\0';
        }
    }
}

/* A libelf before 0.189 cannot unpack zstd, which leaves `*dwarf` NULL. */
static perfdata_error *begin(struct pd_elf *file, const char *path, Dwarf **dwarf)
{
    double bytes = 0;
    bool has_zstd = false;
    SECTIONS_FOREACH (section, file) {
        GElf_Shdr header;
        GElf_Chdr packed;
        if (!strstr(pd_section_name(file, section, &header), "debug_"))
            continue;
        bool is_packed = header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &packed);
        bytes += (double)(is_packed ? packed.ch_size : header.sh_size);
        has_zstd |= is_packed && packed.ch_type == COMPRESSED_BY_ZSTD;
    }
    if (bytes > 0x1p20 * MOST_DEBUG_MIB)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s has %.0f MiB of debug information, and members are named from at most "
                        "%d; build it with -gsplit-dwarf",
                        path, bytes / 0x1p20, MOST_DEBUG_MIB);
    if (!(*dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)))
        return has_zstd ? NULL : pd_unreadable_types(path);
    dwarf_new_oom_handler(*dwarf, leave_libdw);
    end_texts(file);
    return NULL;
}

/* Without the file that dwz made, libdw would search for one by itself. */
static perfdata_error *open_files(struct pd_debug_info *info, struct pd_binary *binary)
{
    const char *wanted;
    TRY(pd_binary_open(binary, &info->own));
    const GElf_Ehdr *header = &info->own.header;
    if (!info->own.elf || header->e_type == ET_REL || pd_elf_word_size(&info->own) != 8 ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return NULL;
    TRY(pd_binary_open_debug(binary, &info->own, &info->separate));
    struct pd_elf *debug = info->separate.elf ? &info->separate : &info->own;
    info->path = binary->debug_path ?: binary->file.path;
    if (!pd_elf_has_dwarf(debug))
        return NULL;
    TRY(pd_binary_open_supplement(binary, debug, &info->supplement, &wanted));
    if (wanted && info->supplement.elf)
        TRY(begin(&info->supplement, wanted, &info->shared));
    if (wanted && !info->shared)
        return NULL;
    TRY(begin(debug, info->path, &info->dwarf));
    if (info->dwarf && info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    return NULL;
}

static perfdata_error *open_and_use(struct pd_debug_info *info, struct pd_binary *binary,
                                    perfdata_error *(*use)(void *context), void *context)
{
    TRY(open_files(info, binary));
    if (!info->dwarf)
        return NULL;
    /* Without the section libdw has libelf read the whole file, which leaks the sections so far. */
    if (pd_elf_section(&info->own, ".eh_frame", NULL) || !info->own.header.e_shoff)
        info->eh_frame = dwarf_getcfi_elf(info->own.elf);
    TRY(pd_elf_release_fd(&info->own)); /* says whether it changed while libdw read it */
    return info->own.file.failure || (info->separate.elf && info->separate.file.failure)
               ? NULL
               : use(context);
}

perfdata_error *pd_with_debug_info(struct pd_debug_info *info, struct pd_binary *binary,
                                   perfdata_error *(*use)(void *context), void *context)
{
    jmp_buf back;
    out_of_memory = &back;
    perfdata_error *error;
    if (setjmp(back))
        error = pd_no_memory();
    else
        error = open_and_use(info, binary, use, context);
    out_of_memory = NULL;
    return error;
}

void pd_debug_info_free(struct pd_debug_info *info)
{
    dwarf_cfi_end(info->eh_frame);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    pd_elf_close(&info->supplement);
    pd_elf_close(&info->separate);
    pd_elf_close(&info->own);
}
