/* Follows pointers through one function's registers, to name its memory operands.
 *
 * The variables say what some registers hold at some addresses. Each instruction's effect carries
 * that on, and where paths meet, only what holds on all of them is kept. */
#pragma once

#include "code/effect.h"
#include "types/contents.h"

struct pd_operand {
    uint64_t offset; /* of its instruction, in the function */
    struct pd_effect effect;
    const char *text, *type, *member; /* NULL where unknown */
    /* The number of the instruction that a late sample here is due to: the one that ran just
     * before, or the comparison before a jump. Of several that ran, all have the same member, or
     * none has an access; else it is PD_SEVERAL_BEFORE. */
    uint32_t before;
};
enum { PD_SEVERAL_BEFORE = INT32_MAX };
typedef VEC(struct pd_operand) pd_operands;

struct pd_function_code {
    struct pd_cursor bytes;
    uint64_t address;
    bool is_arm64;
    bool has_fixed_addresses; /* so that a plain number can be a variable's */
    Dwarf_CFI *frames[2];     /* either may be NULL */
};

/* Replaces the list by an item for each instruction. Text lives as long as the types. */
perfdata_error *pd_follow_pointers(struct pd_variables *variables, const pd_variable_list *locals,
                                   const struct pd_function_code *code, pd_operands *operands);
