/* The rules that lead from a frame to its caller's, and their evaluation, DWARF expressions
 * included. A step reads only the copied stack and registers. */
#pragma once

#include "unwind/arch.h"

enum pd_rule_kind {
    PD_RULE_SAVED,    /* in memory, at the frame's address plus `offset` */
    PD_RULE_REGISTER, /* the value of `source` plus `offset` */
    PD_RULE_FRAME,    /* the frame's address plus `offset` */
    PD_RULE_VALUE,    /* the result of the expression */
    PD_RULE_SAVED_AT, /* in memory, at the result of the expression */
};

struct pd_rule {
    uint8_t kind, target, source;
    uint16_t length; /* of the expression */
    int32_t offset;
    const uint8_t *expression;
};

/* Registers without a rule keep their value, except that the stack pointer becomes the frame's
 * address. */
struct pd_rules {
    struct pd_rule frame; /* gives the canonical frame address */
    bool outermost;
    bool at_entry;       /* outermost only if the frame pointer is null, as the kernel leaves it */
    bool planted;        /* only for a return address: no call left it, and it starts a function */
    bool switches_stack; /* the caller is on another stack, which was not copied */
    bool after_clone;    /* where the system call's result is 0, this is a new thread's start */
    bool signal;         /* a signal trampoline: the caller was interrupted, not calling */
    bool saves_return;   /* false if the return address is still in its register */
    bool in_prologue;    /* it is saved, but no frame pointer leads to it yet */
    bool sets_frame_pointer; /* it points at this function's frame */
    uint8_t return_address, count;
    uint32_t in_function; /* how far the address is from its function's start; see cfi.h */
    struct pd_rule rules[PD_MAX_REGISTERS];
};

enum pd_step {
    PD_STEP_DONE,
    PD_STEP_OUTERMOST,
    PD_STEP_OFF_THE_COPY, /* the caller's frame is beyond the copied stack */
    PD_STEP_OTHER_STACK,  /* it is on another one */
    PD_STEP_FAILED,
};

/* Sets the canonical frame address, which is the caller's stack pointer. */
enum pd_step pd_frame_address(const struct pd_cpu *cpu, const struct pd_rules *rules,
                              uint64_t *frame);

/* These move `cpu` to the caller's frame, and leave it undefined unless they are done. */
enum pd_step pd_step_by_rules(struct pd_cpu *cpu, const struct pd_rules *rules);
enum pd_step pd_step_by_frame_pointer(struct pd_cpu *cpu);

/* Runs a DWARF expression, in a bounded number of steps. Its stack starts with the frame's address.
 */
enum pd_step pd_evaluate(const struct pd_cpu *cpu, const uint8_t *expression, size_t length,
                         uint64_t frame_address, uint64_t *result);

/* Loads from the stack, and tells a frame beyond the copy from an address that is nonsense. */
static inline enum pd_step pd_load_stack(const struct pd_cpu *cpu, uint64_t address, size_t size,
                                         uint64_t *value)
{
    enum { LARGEST_FRAME = 64 << 20 };
    if (pd_read_stack(cpu, address, size, value))
        return PD_STEP_DONE;
    return address - cpu->stack_address < LARGEST_FRAME ? PD_STEP_OFF_THE_COPY : PD_STEP_FAILED;
}
