/* x86-64. */
#include "unwind/x86.h"

#include <elf.h>

static unsigned pushed_in_plt(struct pd_cursor plt, uint64_t offset)
{
    return 8 * pd_x86_plt_pushes(plt, offset);
}

const struct pd_arch pd_x86_64 = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = 17,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_address = 16,
    .perf_pc = 8,
    /* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
    .perf_number = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .pushed_in_plt = pushed_in_plt,
    .system_call = {0x0f, 0x05},
    .bytes_after_clone = 8,
    .may_end_in_call = pd_x86_may_end_in_call,
};
