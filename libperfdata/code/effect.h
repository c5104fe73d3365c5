/* What an instruction does to the general registers, and which memory it touches: as much as it
 * takes to follow a pointer, on x86-64 and arm64. Registers have the numbers that DWARF gives them.
 */
#pragma once

#include "code/instruction.h"

enum {
    PD_GENERAL_REGISTERS = 32,
    PD_LOADED = PD_GENERAL_REGISTERS, /* stands for what the instruction reads from memory */
    PD_LOADED_SECOND,                 /* of a pair */
    PD_NO_REGISTER,
};

/* base + index * scale + displacement */
struct pd_register_sum {
    uint8_t base, index;
    bool is_address; /* the displacement is one, from the program counter */
    int64_t scale, displacement;
};

struct pd_assignment {
    uint8_t to;
    bool is_narrow; /* too narrow for a pointer */
    enum {
        PD_ASSIGNS_SUM,
        PD_ASSIGNS_EITHER, /* the base or the index */
        PD_ASSIGNS_PRODUCT /* the sum, with the index multiplied by `factor` */
    } how;
    uint8_t factor;
    struct pd_register_sum sum;
};

struct pd_effect {
    uint8_t size; /* at least 1 */
    struct pd_flow flow;
    bool is_padding, is_indirect_jump;
    bool is_comparison; /* it may retire as one with a conditional jump that follows */

    bool accesses;
    uint16_t access_size; /* 0 if the address is not known, or not just one */
    struct pd_register_sum address;

    uint32_t clobbered; /* a bit for each register that gets a value which is not described */
    uint8_t assignment_count;
    struct pd_assignment assignments[3]; /* all read the registers as they were before */
};

static inline struct pd_register_sum pd_sum_of(uint8_t base, int64_t displacement)
{
    return (struct pd_register_sum){
        .base = base, .index = PD_NO_REGISTER, .displacement = displacement};
}

static inline struct pd_register_sum pd_scaled_sum(uint8_t base, uint8_t index, int64_t scale)
{
    return (struct pd_register_sum){.base = base, .index = index, .scale = scale};
}

/* An assignment to no register is dropped. */
static inline void pd_effect_assign(struct pd_effect *effect, struct pd_assignment assignment)
{
    if (assignment.to < PD_GENERAL_REGISTERS)
        effect->assignments[effect->assignment_count++] = assignment;
}

/* There is at least one byte. */
struct pd_effect pd_x86_effect(struct pd_cursor code, uint64_t address);
struct pd_effect pd_arm64_effect(struct pd_cursor code, uint64_t address);
