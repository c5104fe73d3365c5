/* Where the function of a frame lies, in the terms of each thing that knows of it. */
#ifndef PD_SYMBOLS_ORIGIN_H
#define PD_SYMBOLS_ORIGIN_H

#include "symbols/resolver.h"

struct pd_code_origin {
    uint64_t offset, size; /* as frames count; the size is 0 if its bytes are nowhere */
    uint64_t address;      /* as a disassembler would show it */
    uint32_t placement;    /* of JIT code, which has none of the rest */

    struct pd_elf *file; /* has its bytes */
    uint64_t file_offset;
    struct pd_native *native; /* has its lines; may be NULL */
    uint64_t native_address;
    const struct pd_symbol_table *symbols[2]; /* have what it calls; the second may be NULL */
    uint64_t symbol_address;
};

/* The resolver has resolved the frame. Fills in a zeroed origin. */
perfdata_error *pd_find_origin(struct pd_resolver *resolver, const struct pd_frame *frame,
                               struct pd_code_origin *origin);

#endif
