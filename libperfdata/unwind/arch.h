/* What unwinding needs to know of a processor. Registers have their DWARF numbers. */
#ifndef PD_UNWIND_ARCH_H
#define PD_UNWIND_ARCH_H

#include "format/record.h"

enum { PD_MAX_REGISTERS = 33 };

/* The registers of one frame, and the copied stack. */
struct pd_cpu {
    uint64_t pc;
    uint64_t registers[PD_MAX_REGISTERS];
    uint64_t known;     /* a bit for each register */
    bool exact;         /* `pc` is no return address */
    bool guessed_stack; /* the stack pointer is only a lower bound */
    uint64_t stack_address;
    struct pd_cursor stack;
    const struct pd_arch *arch;
};

struct pd_arch {
    uint16_t elf_machine;
    uint8_t word_size, register_count;
    uint8_t stack_pointer, frame_pointer, return_address;
    bool has_link_register; /* which is `return_address` */
    uint8_t perf_pc;
    uint8_t perf_number[PD_MAX_REGISTERS]; /* of each register */
    /* The possible widths of an address under a pointer's signature, widest first, ending in 0. */
    uint8_t signed_address_bits[6];

    /* How many bytes a stub has pushed at `offset` of `plt`, a .plt without unwind rules. */
    unsigned (*pushed_in_plt)(struct pd_cursor plt, uint64_t offset);

    /* With a link register: whether `code` is the rest of a prologue that has yet to set the frame
     * pointer. The rules tell only that the old one is saved. */
    bool (*sets_frame_pointer)(struct pd_cursor code);

    /* Optional, for a signal trampoline without unwind rules. If the stack holds a signal frame,
     * restores the interrupted registers and returns true. */
    bool (*leave_signal_frame)(struct pd_cpu *cpu);
};

extern const struct pd_arch pd_x86_64, pd_i386, pd_arm64;

/* Returns false if the copied stack does not have `size` bytes at `address`. */
static inline bool pd_read_stack(const struct pd_cpu *cpu, uint64_t address, size_t size,
                                 uint64_t *value)
{
    uint64_t offset = address - cpu->stack_address, copied = pd_left(&cpu->stack);
    if (offset > copied || size > copied - offset)
        return false;
    *value = pd_load(cpu->stack.at + offset, size, cpu->stack.swap);
    return true;
}

/* On both kinds of x86, a lazy stub pushes its number, after a jump or after endbr, and goes to the
 * first entry, which pushes once more. */
static inline unsigned pd_x86_plt_pushes(struct pd_cursor plt, uint64_t offset)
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

#endif
