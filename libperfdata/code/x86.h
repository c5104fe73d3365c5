/* Decoding x86-64 and i386 through Zydis, an instruction at a time, with the mnemonics of objdump.
 */
#pragma once

#include "code/instruction.h"

#include <Zydis/Zydis.h>

struct pd_x86 {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    bool is_intel;
};

void pd_x86_init(struct pd_x86 *x86, bool is_64_bit, bool in_intel_syntax);

/* There is at least one byte. */
void pd_x86_decode(const struct pd_x86 *x86, struct pd_cursor code, uint64_t address,
                   struct pd_instruction *instruction);

struct pd_flow pd_x86_flow(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operand, uint64_t address);
