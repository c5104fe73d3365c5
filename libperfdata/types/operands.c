#include "types/operands.h"

#include <setjmp.h>

enum { MOST_DEBUG_MIB = 4096, LARGEST_FUNCTION = 1 << 20, COMPRESSED_BY_ZSTD = 2 };

struct namer {
    const struct pd_operand_request *request;
    struct pd_elf own, separate, supplement;
    Dwarf *shared;
    struct pd_function_code code;
    struct pd_variables variables;
    pd_variable_list locals;
    pd_operands operands;
};

static void free_namer(struct namer *namer)
{
    VEC_FREE(&namer->operands);
    VEC_FREE(&namer->locals);
    pd_variables_free(&namer->variables);
    dwarf_cfi_end(namer->code.frames[0]);
    dwarf_end(namer->variables.dwarf);
    dwarf_end(namer->shared);
    pd_elf_close(&namer->supplement);
    pd_elf_close(&namer->separate);
    pd_elf_close(&namer->own);
}

/* libdw ends the process when it runs out of memory, unless its handler does not return. */
static _Thread_local jmp_buf *out_of_memory;

__attribute__((noreturn)) static void leave_libdw(void)
{
    longjmp(*out_of_memory, 1);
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
    return NULL;
}

/* Without the file that dwz made, libdw would search for one by itself. */
static perfdata_error *open_files(struct namer *namer)
{
    struct pd_binary *binary = namer->request->binary;
    const char *wanted;
    TRY(pd_binary_open(binary, &namer->own));
    const GElf_Ehdr *header = &namer->own.header;
    if (!namer->own.elf || header->e_type == ET_REL || pd_elf_word_size(&namer->own) != 8 ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return NULL;
    TRY(pd_binary_open_debug(binary, &namer->own, &namer->separate));
    struct pd_elf *debug = namer->separate.elf ? &namer->separate : &namer->own;
    namer->variables.path = binary->debug_path ?: binary->file.path;
    if (!pd_elf_has_dwarf(debug))
        return NULL;
    TRY(pd_binary_open_supplement(binary, debug, &namer->supplement, &wanted));
    if (wanted && namer->supplement.elf)
        TRY(begin(&namer->supplement, wanted, &namer->shared));
    if (wanted && !namer->shared)
        return NULL;
    TRY(begin(debug, namer->variables.path, &namer->variables.dwarf));
    if (namer->variables.dwarf && namer->shared)
        dwarf_setalt(namer->variables.dwarf, namer->shared);
    return NULL;
}

static perfdata_error *name_all(struct namer *namer)
{
    const struct pd_operand_request *request = namer->request;
    struct pd_function_code *code = &namer->code;
    TRY(open_files(namer));
    if (!namer->variables.dwarf)
        return NULL;
    *code = (struct pd_function_code){
        .is_arm64 = namer->own.header.e_machine == EM_AARCH64,
        .has_fixed_addresses = namer->own.header.e_type == ET_EXEC,
        .frames = {dwarf_getcfi_elf(namer->own.elf), dwarf_getcfi(namer->variables.dwarf)}};
    TRY(pd_elf_release_fd(&namer->own)); /* says whether it changed while libdw read it */
    if (namer->own.file.failure || (namer->separate.elf && namer->separate.file.failure))
        return NULL;
    TRY(pd_variables_index(&namer->variables));
    for (size_t i = 0; i < request->count; i++) {
        code->address = request->starts[i];
        TRY(request->read(request->context, i, &code->bytes));
        if (pd_left(&code->bytes) > LARGEST_FUNCTION)
            continue;
        TRY(pd_variables_of(&namer->variables, i, &namer->locals));
        TRY(pd_follow_pointers(&namer->variables, &namer->locals, code, &namer->operands));
        TRY_ALLOC(!namer->variables.types.lacked_memory);
        TRY(request->take(request->context, i, &namer->operands));
    }
    return NULL;
}

static perfdata_error *name_guarded(struct namer *namer)
{
    jmp_buf back;
    out_of_memory = &back;
    perfdata_error *error;
    if (setjmp(back))
        error = pd_no_memory();
    else
        error = name_all(namer);
    out_of_memory = NULL;
    return error;
}

perfdata_error *pd_name_operands(const struct pd_operand_request *request)
{
    AUTO(free_namer)
    struct namer namer = {.request = request,
                          .variables = {.wanted = request->starts, .wanted_count = request->count}};
    return request->count ? name_guarded(&namer) : NULL;
}
