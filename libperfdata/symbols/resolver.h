/* The names of one object's code, from whatever that kind of object has: ELF files, kallsyms or a
 * JIT's files. The first look-up loads those. One thread at a time. */
#pragma once

#include "base/text.h"
#include "jit/jit.h"
#include "symbols/kernel.h"
#include "symbols/place.h"

/* Set the first member and zero the rest. */
struct pd_jit_names {
    const struct pd_jit *jit;
    struct pd_strings links; /* of inline chains */
};

/* Whether any of its files exists, even if it is of no use. */
bool pd_jit_names_any_file(const struct pd_jit_names *names);

/* Set the binary, the cache and the first members of the part for its kind. Zero the rest. */
struct pd_resolver {
    struct pd_binary *binary;
    struct pd_symbol_cache *cache;
    struct pd_native *native; /* of user code, once loaded */
    struct pd_kernel_names kernel;
    struct pd_jit_names jit;

    bool loaded;
    struct pd_found file; /* where the names come from */
    const char *debug_path;
    VEC(struct pd_sampled_symbol {
        uint64_t offset;
        const char *name;
    }) symbols; /* that hold a frame */
    struct pd_map symbol_starts;
    struct pd_map demangled; /* by the address of a mangled name */
    struct pd_arena arena;
};

/* Appends the inline chain of a frame, innermost first: at least one place, with a NULL function if
 * it has no name. The strings live as long as the resolver. Fills in the rest of a zeroed answer.
 */
perfdata_error *pd_resolve(struct pd_resolver *resolver, const struct pd_frame *frame,
                           pd_places *places, struct pd_frame_names *answer);

/* Closes the files that look-ups have opened. */
perfdata_error *pd_resolver_release_fds(struct pd_resolver *resolver);

void pd_resolver_free(struct pd_resolver *resolver);
