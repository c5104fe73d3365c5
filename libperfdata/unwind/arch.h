/* What unwinding needs to know of a processor. Registers have their DWARF numbers. */
#pragma once

#include "format/record.h"

enum { PD_MAX_REGISTERS = 33, PD_LONGEST_CALL = 7, PD_LONGEST_PROLOGUE = 64 };

/* The registers of one frame, and the copied stack. */
struct pd_cpu {
    uint64_t pc;
    uint64_t registers[PD_MAX_REGISTERS];
    uint64_t granules;  /* VG, the length of an SVE vector in words; 0 if it was not recorded */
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
    /* Where a frame pointer has the caller's, which the return address follows. */
    enum { PD_RECORD_AT, PD_RECORD_BELOW, PD_RECORD_NONE } frame_record;
    uint8_t mode_bits;  /* of a return address, which choose the instruction set */
    uint32_t preserved; /* a bit for each register that a function keeps for its caller */
    uint8_t granules;   /* the number of VG, for DWARF and for perf; or 0 */
    uint8_t perf_pc;
    uint8_t perf_number[PD_MAX_REGISTERS]; /* of each register */
    /* The possible widths of an address under a pointer's signature, widest first, ending in 0. */
    uint8_t signed_address_bits[6];

    /* How many bytes a stub has pushed at `offset` of `plt`, a .plt without unwind rules. */
    unsigned (*pushed_in_plt)(struct pd_cursor plt, uint64_t offset);
    bool plt_pushes_return; /* and then uses the link register for something else */

    /* Optional: whether a call may be the last instruction of `code`. */
    bool (*may_end_in_call)(const uint8_t code[PD_LONGEST_CALL]);

    /* Optional: the instruction that makes a system call, whose result is in register 0, and for
     * how many bytes after it glibc's clone() leaves the stack alone. */
    uint8_t system_call[2], bytes_after_clone;

    /* With a link register: whether `code` is the rest of a prologue that has yet to set the frame
     * pointer. The rules tell only that the old one is saved. */
    bool (*sets_frame_pointer)(struct pd_cursor code);

    /* Optional, for a signal trampoline without unwind rules. If the stack holds a signal frame,
     * restores the interrupted registers and returns true. */
    bool (*leave_signal_frame)(struct pd_cpu *cpu);
};

extern const struct pd_arch pd_x86_64, pd_i386, pd_arm64, pd_arm, pd_riscv64, pd_ppc, pd_ppc64;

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
