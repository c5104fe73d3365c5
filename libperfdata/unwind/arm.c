/* 32-bit Arm, with Thumb. */
#include "unwind/arch.h"

#include <elf.h>

/* Only the first entry pushes, and starts by that. */
static unsigned pushed_in_plt(struct pd_cursor plt, uint64_t offset)
{
    enum { FIRST_ENTRY = 20 };
    static const uint32_t push_lr = 0xe52de004;
    return offset && offset < FIRST_ENTRY && pd_u32(&plt) == push_lr ? 4 : 0;
}

/* Compilers and instruction sets do not agree on a frame pointer. */
const struct pd_arch pd_arm = {
    .elf_machine = EM_ARM,
    .word_size = 4,
    .register_count = 16,
    .stack_pointer = 13,
    .frame_pointer = 11,
    .return_address = 14,
    .has_link_register = true,
    .frame_record = PD_RECORD_NONE,
    .mode_bits = 1,
    .preserved = 0x0ff0, /* r4 to r11 */
    .perf_pc = 15,
    .perf_number = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    .pushed_in_plt = pushed_in_plt,
    .plt_pushes_return = true,
};
