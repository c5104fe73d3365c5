/* An ELF file as the binary of a recording, for the targets that read its debug information. */
#pragma once

#include "scratch.h"

#include "symbols/symbol_cache.h"

/* Calls `use` unless the file is refused. A second file in the input is its split debug
 * information. */
static inline void with_binary(struct pd_cursor in,
                               void (*use)(struct pd_binary *binary, struct pd_native *native))
{
    struct scratch_file file = scratch_file("a", take_file(&in));
    scratch_file("a.dwp", in);
    scratch_file("a.dwo", in);
    struct perfdata_import_options options = {0};
    struct pd_finder finder = {.options = &options, .vdso = -1};
    struct pd_object object = {.kind = PD_OBJECT_USER, .path = file.path};
    struct pd_binary binary = {.object = &object, .finder = &finder, .plain_path = file.path};
    struct pd_native *native = NULL;
    elf_version(EV_CURRENT);
    perfdata_error *error = pd_symbol_cache_borrow(NULL, &binary, &native);
    if (!error)
        use(&binary, native);
    perfdata_error_free(error);
    pd_symbol_cache_return(NULL, native);
    VEC_FREE(&binary.segments);
    pd_arena_free(&binary.arena);
}
