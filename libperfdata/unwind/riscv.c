/* 64-bit RISC-V. */
#include "unwind/arch.h"

#include <elf.h>

enum { REGISTERS = 32, STACK_POINTER = 2 };

static unsigned pushed_in_plt(struct pd_cursor plt, uint64_t offset)
{
    (void)plt, (void)offset;
    return 0;
}

/* The kernel's trampoline has no rules for the registers. The frame is known by two words of zero
 * that start its context, by the global and thread pointers, which never change, and by a stack
 * pointer that is not far above. The program counter is saved in the place of x0. */
static bool leave_signal_frame(struct pd_cpu *cpu)
{
    enum { CONTEXT = 128, SAVED = 304, GLOBAL_POINTER = 3, THREAD_POINTER = 4 };
    uint64_t frame = cpu->registers[STACK_POINTER], flags, link, saved[REGISTERS];
    if (!pd_read_stack(cpu, frame + CONTEXT, 8, &flags) ||
        !pd_read_stack(cpu, frame + CONTEXT + 8, 8, &link) || flags || link)
        return false;
    for (uint64_t i = 0; i < REGISTERS; i++)
        if (!pd_read_stack(cpu, frame + SAVED + 8 * i, 8, &saved[i]))
            return false;
    if (saved[STACK_POINTER] - frame - SAVED - sizeof saved > UINT16_MAX ||
        saved[GLOBAL_POINTER] != cpu->registers[GLOBAL_POINTER] ||
        saved[THREAD_POINTER] != cpu->registers[THREAD_POINTER])
        return false;
    memcpy(cpu->registers, saved, sizeof saved);
    cpu->pc = saved[0];
    cpu->known = BIT(REGISTERS) - 1;
    return true;
}

const struct pd_arch pd_riscv64 = {
    .elf_machine = EM_RISCV,
    .word_size = 8,
    .register_count = REGISTERS,
    .stack_pointer = STACK_POINTER,
    .frame_pointer = 8,
    .return_address = 1,
    .has_link_register = true,
    .frame_record = PD_RECORD_BELOW,
    .preserved = 0x0ffc0300, /* s0 to s11 */
    .perf_pc = 0,
    .perf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .pushed_in_plt = pushed_in_plt,
    .leave_signal_frame = leave_signal_frame,
};
