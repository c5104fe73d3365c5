/* What both kinds of x86 have in common. */
#ifndef PD_UNWIND_X86_H
#define PD_UNWIND_X86_H

#include "unwind/arch.h"

/* A lazy stub pushes its number, after a jump or after endbr, and goes to the
 * first entry, which pushes once more. */
static inline unsigned pd_x86_plt_pushes(struct pd_cursor plt, uint64_t offset)
{
    enum { ENTRY = 16, JUMP = 6, ENDBR = 4, PUSH = 5, PUSH_CODE = 0x68 };
    pd_take(&plt, offset - offset % ENTRY);
    const uint8_t *entry = pd_take(&plt, ENTRY);
    if (!entry)
        return 0;
    if (offset < ENTRY && entry[0] == 0xff && (entry[1] == 0x35 || entry[1] == 0xb3))
        return 1 + (offset >= JUMP);
    size_t push = entry[0] == 0xf3 ? ENDBR : JUMP;
    return entry[push] == PUSH_CODE && offset % ENTRY >= push + PUSH;
}

/* Instructions cannot be decoded backwards, so this errs towards yes. */
static inline bool pd_x86_may_end_in_call(const uint8_t code[PD_LONGEST_CALL])
{
    enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, FORM = 0x38, CALL_FORM = 0x10 };
    for (int i = 0; i + 1 < PD_LONGEST_CALL; i++)
        if (code[i] == INDIRECT && (code[i + 1] & FORM) == CALL_FORM)
            return true;
    return code[PD_LONGEST_CALL - DIRECT_SIZE] == DIRECT;
}

#endif
