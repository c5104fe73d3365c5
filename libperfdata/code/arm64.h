/* arm64, through LLVM's disassembler. That is large, so it is loaded only when it is needed. */
#pragma once

#include "code/instruction.h"

struct pd_arm64;

/* A field of an instruction, with its sign extended. */
uint64_t pd_arm64_signed(uint32_t word, unsigned lowest, unsigned width);

/* Needs no disassembler. */
struct pd_flow pd_arm64_flow(const uint8_t bytes[4], uint64_t address);

perfdata_error *pd_arm64_open(struct pd_arm64 **arm64);
void pd_arm64_close(struct pd_arm64 *arm64);

/* There is at least one byte. */
void pd_arm64_decode(const struct pd_arm64 *arm64, struct pd_cursor code, uint64_t address,
                     struct pd_instruction *instruction);
