/* What unwinding needs to know of x86-64, and of 32-bit x86 under a kernel of either width. */
#include "unwind/arch.h"

#include <elf.h>

/* A lazy stub pushes its number, after a jump or after endbr, and goes to the
 * first entry, which pushes once more. */
static unsigned plt_pushes(struct pd_cursor plt, uint64_t offset)
{
    enum { ENTRY = 16, JUMP = 6, ENDBR = 4, PUSH = 5, PUSH_CODE = 0x68 };
    pd_take(&plt, offset - offset % ENTRY);
    const uint8_t *entry = pd_take(&plt, ENTRY);
    if (!entry)
        return 0;
    if (offset < ENTRY && entry[0] == 0xff && (entry[1] == 0x35 || entry[1] == 0xb3))
        return 1 + (offset >= JUMP);
    size_t push = entry[0] == 0xf3 ? ENDBR : JUMP;
    return entry[push] == PUSH_CODE && offset % ENTRY >= push + PUSH;
}

/* Instructions cannot be decoded backwards, so this errs towards yes. */
static bool may_end_in_call(const uint8_t code[PD_LONGEST_CALL])
{
    enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, FORM = 0x38, CALL_FORM = 0x10 };
    for (int i = 0; i + 1 < PD_LONGEST_CALL; i++)
        if (code[i] == INDIRECT && (code[i + 1] & FORM) == CALL_FORM)
            return true;
    return code[PD_LONGEST_CALL - DIRECT_SIZE] == DIRECT;
}

static unsigned pushed_in_plt_32(struct pd_cursor plt, uint64_t offset)
{
    return 4 * plt_pushes(plt, offset);
}

const struct pd_arch pd_i386 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = 9,
    .stack_pointer = 4,
    .frame_pointer = 5,
    .return_address = 8,
    .preserved = 0xe8, /* ebx, ebp, esi and edi */
    .perf_pc = 8,
    /* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
    .perf_number = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    .pushed_in_plt = pushed_in_plt_32,
    .system_call = {0xcd, 0x80},
    .bytes_after_clone = 1,
    .may_end_in_call = may_end_in_call,
};

static unsigned pushed_in_plt_64(struct pd_cursor plt, uint64_t offset)
{
    return 8 * plt_pushes(plt, offset);
}

const struct pd_arch pd_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = 17,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_address = 16,
    .preserved = 0xf048, /* rbx, rbp, and r12 to r15 */
    .perf_pc = 8,
    /* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
    .perf_number = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .pushed_in_plt = pushed_in_plt_64,
    .system_call = {0x0f, 0x05},
    .bytes_after_clone = 8,
    .may_end_in_call = may_end_in_call,
};
