/* x86-64 and i386, through Zydis, with the mnemonics that objdump and perf use. */
#ifndef PD_CODE_X86_H
#define PD_CODE_X86_H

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

#endif
