/* A frame of 32-bit Arm code in the midst of its prologue or its epilogue, from the instructions
 * that follow. */
#pragma once

#include "base/sort.h"
#include "objects/elf.h"
#include "unwind/rules.h"

enum { PD_ARM_SP = 13, PD_ARM_LR = 14, PD_ARM_PC = 15 };

/* The caller's stack pointer, and where registers are saved, as distances from register `base`. */
struct pd_arm_frame {
    uint8_t base;
    int32_t offset;
    uint16_t saved; /* a bit for each */
    int32_t slots[16];
};

void pd_arm_pop(struct pd_arm_frame *frame, uint16_t registers);

/* Takes the frame as it is at a function's calls, and makes it that at an offset in the file. */
void pd_arm_read_on(struct pd_arm_frame *frame, struct pd_elf *file, uint64_t offset,
                    struct pd_range function);

void pd_arm_rules(const struct pd_arm_frame *frame, struct pd_rules *rules);
