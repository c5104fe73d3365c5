/* Where code goes: the calls and jumps of a function, the call before a return address, and the
 * slot that a stub of a procedure linkage table jumps through. `machine` is an ELF file's. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct pd_code_branch {
    uint64_t end;    /* the address after the instruction */
    uint64_t target; /* 0 if it is in a register, or in memory at no fixed address */
    enum {
        PD_BRANCH_NONE,
        PD_BRANCH_CALL,
        PD_BRANCH_JUMP,
        PD_BRANCH_ADDRESS,
        PD_BRANCH_WIDE_NUMBER
    } kind;
    bool is_through_slot; /* the target is where the address is stored */
    uint8_t holder;       /* the register, from 1, that gets the address or is called; or 0 */
};

typedef VEC(struct pd_code_branch) pd_code_branches;

enum { PD_CODE_PADDING = 16, PD_LONGEST_CALL_SITE = 7, PD_LONGEST_STUB = 24 };

/* Adds the branches that may leave a function of x86-64 or arm64, and on x86-64 the addresses and
 * the 64-bit numbers that it loads. PD_CODE_PADDING bytes can be read after its code. */
perfdata_error *pd_list_branches(unsigned machine, struct pd_cursor code, uint64_t address,
                                 pd_code_branches *branches);

/* `code` ends at `address`. x86 cannot be decoded backwards, so other bytes can look like a call.
 */
struct pd_code_branch pd_call_before(unsigned machine, const uint8_t code[PD_LONGEST_CALL_SITE],
                                     uint64_t address);

/* Returns 0 unless a stub starts at `address`. Only i386 needs that of the global offset table. */
uint64_t pd_stub_slot(unsigned machine, struct pd_cursor code, uint64_t address, uint64_t got);

/* How far the `code` at a function's start moves the stack pointer before its first call, with the
 * return address that it was called with. 0 if that is no constant. */
uint32_t pd_prologue_size(unsigned machine, struct pd_cursor code);
