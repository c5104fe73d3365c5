/* A hash of a function's instructions that stays the same wherever the linker puts the function and
 * what it refers to. It leaves out padding, the targets of branches, and operands that are
 * addresses.
 *
 * Databases store fingerprints. After any change to how they are made, the code of every older run
 * counts as changed. */
#ifndef PD_CODE_FINGERPRINT_H
#define PD_CODE_FINGERPRINT_H

#include "code/excerpt.h"

/* Operands from `fixed_start` up to `fixed_end` are taken for addresses; position-independent code
 * has none. Returns 0 for an unknown processor. */
uint64_t pd_fingerprint(uint32_t machine, struct pd_cursor code, uint64_t fixed_start,
                        uint64_t fixed_end);

#endif
