/* One decoded instruction. */
#pragma once

#include "base/cursor.h"

/* Where the processor goes next. */
struct pd_flow {
    uint64_t target;
    bool has_target;
    bool is_through_slot; /* the target is where the address is stored */
    bool is_call;
    bool never_continues; /* to the next instruction */
};

enum { PD_LONGEST_INSTRUCTION_TEXT = 192 };

/* Bytes that are no instruction have the text "(bad)". A direct target is left out of the text, and
 * would follow it. */
struct pd_instruction {
    size_t size; /* at least 1 */
    struct pd_flow flow;
    char text[PD_LONGEST_INSTRUCTION_TEXT];
};
