/* An ELF file with debug information, or with Go's table: every name that it has is looked up. */
#include "binary.h"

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

static void look_up_all(struct pd_binary *binary, struct pd_native *native)
{
    (void)binary;
    size_t left = MOST_ADDRESSES;
    VEC_FOREACH (symbol, &native->symbols.symbols)
        for (uint64_t at = 0; at <= MIN(symbol->end - symbol->start, 256) && left; at += 3, left--)
            look_up(native, symbol->start + at);
    for (uint64_t at = 0; native->go.count && left; at += 61, left--)
        look_up(native, native->go.text + at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    with_binary(pd_cursor(data, size, false), look_up_all);
    return 0;
}
