/* The names of one object's code, from whatever that kind of object has. One thread at a time. */
#ifndef PD_SYMBOLS_RESOLVER_H
#define PD_SYMBOLS_RESOLVER_H

#include "objects/jit.h"
#include "profile/profile.h"
#include "symbols/dwarf.h"
#include "symbols/kallsyms.h"

/* Set the first members and zero the rest. */
struct pd_resolver {
    struct pd_binary *binary;
    const struct pd_jit *jit;   /* of JIT code */
    struct pd_resolver *kernel; /* of a module; it is used on the same thread */

    bool loaded;
    struct pd_finding file; /* where the names come from */
    const char *debug_path;
    struct pd_elf elf, debug, mini;
    struct pd_symbol_table symbols;
    struct pd_dwarf *dwarf;
    struct pd_kallsyms kallsyms;
    bool searched_kallsyms;
    const char *vmlinux_unused;           /* why, if one was found */
    const struct pd_symbol_table *listed; /* the part of kallsyms in use, if one is */
    uint64_t slide; /* of kernel code, from the addresses of its symbols to its offsets */
    uint64_t jit_frames, ambiguous_frames;
    struct pd_map demangled; /* by the address of a mangled name */
    struct pd_arena arena;
};

/* Appends the inline chain of a frame, innermost first: at least one place, with a NULL function if
 * it has no name. The strings live as long as the resolver. */
perfdata_error *pd_resolve(struct pd_resolver *resolver, const struct pd_frame *frame,
                           pd_places *places, uint32_t *symbol_offset);

void pd_resolver_free(struct pd_resolver *resolver);

#endif
