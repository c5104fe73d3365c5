/* A function's code as a database holds it, before compression, and the listing of that. */
#include "fuzz.h"

#include "base/compress.h"
#include "code/excerpt.h"
#include "code/listing.h"

static void list(const struct pd_excerpt *excerpt)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO(pd_disassembler_free) struct pd_disassembler disassembler = {.arena = &arena};
    AUTO_VEC pd_listing listing = {0};
    AUTO_VEC pd_possible_exits exits = {0};
    uint64_t middle = excerpt->bytes.count / 2;
    bool has_middle = false;
    must(pd_find_exits(excerpt, &exits));
    perfdata_error *error = pd_disassemble(&disassembler, excerpt, 0x1000, &middle, 1, &listing);
    VEC_FOREACH (listed, &listing) {
        REQUIRE(listed->offset < excerpt->bytes.count && *listed->text);
        has_middle |= listed->offset == middle;
    }
    REQUIRE(error || has_middle);
    perfdata_error_free(error); /* there may be no disassembler for it */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(pd_excerpt_free) struct pd_excerpt excerpt = {0};
    AUTO_VEC pd_bytes packed = {0};
    ZSTD_CCtx *compressor = NULL;
    must(pd_compress(&compressor, data, size, &packed));
    ZSTD_freeCCtx(compressor);
    if (!accepted(pd_excerpt_unpack(&excerpt, pd_cursor(packed.items, packed.count, false))))
        return 0;
    VEC_FOREACH (exit, &excerpt.exits)
        touch(exit->name.text);
    for (size_t i = 1; i < excerpt.scopes.count; i++)
        REQUIRE(excerpt.scopes.items[i].parent < i && excerpt.scopes.items[i].function.text);
    VEC_FOREACH (span, &excerpt.spans)
        REQUIRE(span->scope < excerpt.scopes.count);
    list(&excerpt);
    return 0;
}
