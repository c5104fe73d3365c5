/* An ELF file with debug information, or with Go's table: every name that it has is looked up.
 * A second file in the input is its split debug information. */
#include "scratch.h"

#include "symbols/symbol_cache.h"

enum { MOST_ADDRESSES = 2000 };

static void look_up(struct pd_native *native, uint64_t address)
{
    AUTO_VEC pd_places places = {0};
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    must(pd_native_places(native, address, &places, &(struct pd_symbol_at){0}));
    REQUIRE(places.count);
    VEC_FOREACH (place, &places) {
        touch(place->file);
        touch(place->declaration ? place->declaration->file : NULL);
        if (place->function)
            touch(pd_demangle(&arena, place->function, place->mangling));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_cursor in = pd_cursor(data, size, false);
    struct scratch_file file = scratch_file("a", take_file(&in));
    scratch_file("a.dwp", in);
    scratch_file("a.dwo", in);
    const char *path = file.path;
    struct perfdata_import_options options = {0};
    struct pd_finder finder = {.options = &options, .vdso = -1};
    struct pd_object object = {.kind = PD_OBJECT_USER, .path = path};
    struct pd_binary binary = {.object = &object, .finder = &finder, .plain_path = path};
    struct pd_native *native = NULL;
    elf_version(EV_CURRENT);
    perfdata_error *error = pd_symbol_cache_borrow(NULL, &binary, &native);
    size_t left = error ? 0 : MOST_ADDRESSES;
    VEC_FOREACH (symbol, &native->symbols.symbols)
        for (uint64_t at = 0; at <= MIN(symbol->end - symbol->start, 256) && left; at += 3, left--)
            look_up(native, symbol->start + at);
    for (uint64_t at = 0; native->go.count && left; at += 61, left--)
        look_up(native, native->go.text + at);
    perfdata_error_free(error);
    pd_symbol_cache_return(NULL, native);
    VEC_FREE(&binary.segments);
    pd_arena_free(&binary.arena);
    return 0;
}
