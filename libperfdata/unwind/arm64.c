/* 64-bit Arm. */
#include "unwind/arch.h"

#include <elf.h>

enum { REGISTERS = 32 }; /* x0 to x30, and sp */

/* Only the first entry, which calls the dynamic linker, pushes: two registers, at its start or
 * after bti. */
static unsigned pushed_in_plt(struct pd_cursor plt, uint64_t offset)
{
    static const uint32_t stp_x16_x30 = 0xa9bf7bf0;
    enum { FIRST_ENTRY = 32 };
    plt.swap = HOST_IS_BIG_ENDIAN;
    for (uint64_t at = 0; at < offset && offset < FIRST_ENTRY; at += 4)
        if (pd_u32(&plt) == stp_x16_x30)
            return 16;
    return 0;
}

/* Looks for `add x29, sp, N` before the next branch. */
static bool sets_frame_pointer(struct pd_cursor code)
{
    code.swap = HOST_IS_BIG_ENDIAN;
    while (pd_left(&code)) {
        uint32_t instruction = pd_u32(&code);
        if ((instruction & 0xffc003ff) == 0x910003fd)
            return true;
        bool is_system = (instruction & 0xffc00000) == 0xd5000000;
        if ((instruction & 0x1c000000) == 0x14000000 && !is_system)
            break;
    }
    return false;
}

/* The kernel's trampoline has no unwind rules, and its vdso may not be at hand. The frame is known
 * by the record of floating-point registers that always follows the general ones. */
static bool leave_signal_frame(struct pd_cpu *cpu)
{
    enum { SAVED = 312, FOLLOWING = 592, FPSIMD_MAGIC = 0x46508001, FPSIMD_SIZE = 528 };
    uint64_t frame = cpu->registers[cpu->arch->stack_pointer], magic, size;
    if (!pd_read_stack(cpu, frame + FOLLOWING, 4, &magic) || magic != FPSIMD_MAGIC ||
        !pd_read_stack(cpu, frame + FOLLOWING + 4, 4, &size) || size != FPSIMD_SIZE)
        return false;
    for (uint64_t i = 0; i <= REGISTERS; i++)
        if (!pd_read_stack(cpu, frame + SAVED + 8 * i, 8,
                           i < REGISTERS ? &cpu->registers[i] : &cpu->pc))
            return false;
    cpu->known = BIT(REGISTERS) - 1;
    return true;
}

const struct pd_arch pd_arm64 = {
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .register_count = REGISTERS,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .return_address = 30,
    .has_link_register = true,
    .preserved = 0x3ff80000, /* x19 to x29 */
    .granules = 46,
    .perf_pc = 32,
    .perf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .signed_address_bits = {52, 48, 47, 42, 39},
    .pushed_in_plt = pushed_in_plt,
    .sets_frame_pointer = sets_frame_pointer,
    .leave_signal_frame = leave_signal_frame,
};
