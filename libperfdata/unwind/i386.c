/* 32-bit x86, under a kernel of either width. */
#include "unwind/x86.h"

#include <elf.h>

static unsigned pushed_in_plt(struct pd_cursor plt, uint64_t offset)
{
    return 4 * pd_x86_plt_pushes(plt, offset);
}

const struct pd_arch pd_i386 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = 9,
    .stack_pointer = 4,
    .frame_pointer = 5,
    .return_address = 8,
    .perf_pc = 8,
    /* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
    .perf_number = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    .pushed_in_plt = pushed_in_plt,
    .system_call = {0xcd, 0x80},
    .bytes_after_clone = 1,
    .may_end_in_call = pd_x86_may_end_in_call,
};
