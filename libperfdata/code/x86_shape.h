/* The shape of an x86 instruction: its length, and where its numbers are.
 *
 * A fingerprint needs no more, and takes in megabytes of code. Zydis is too slow for that
 * (doc/architecture.md), so the common instructions of x86-64 are told from a table. */
#pragma once

#include "base/base.h"

enum { PD_X86_WINDOW = 16 }; /* no instruction is as long */

enum pd_x86_role { PD_X86_OTHER, PD_X86_PADDING, PD_X86_BRANCH, PD_X86_ADD, PD_X86_PUSH };

struct pd_x86_shape {
    uint8_t length; /* 0 if it is no instruction */
    uint8_t role;   /* enum pd_x86_role; an addition or a push only with a wide immediate */
    uint8_t branch; /* the opcode of a call or a jump with 32 bits, or else its condition */
    /* Where those of 32 bits or more are, in an instruction that is no branch; else 0. */
    uint8_t displacement_at, displacement_size, immediate_at, immediate_size;
    bool counts_from_base; /* the displacement does, from the next instruction, fs or gs */
};

/* For x86-64. Returns false for an instruction that is not in the table. */
bool pd_common_x86_shape(const uint8_t code[PD_X86_WINDOW], struct pd_x86_shape *shape);

struct pd_x86_shape pd_any_x86_shape(const uint8_t *code, size_t size, bool is_32_bit);
