/* Each part of the word is a set of bits, of which the lowest means "not available". */
#include "format/data_source.h"

enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4 };

#define FIRST_OF(bits, ...) first_of(bits, (const char *const[]){__VA_ARGS__, NULL})

static const char *first_of(uint64_t bits, const char *const *names)
{
    for (; *names; names++, bits >>= 1)
        if (bits & 1)
            return *names;
    return NULL;
}

static int hit_or_miss(uint64_t bits)
{
    if (bits & (HIT | MISS))
        return (bits & HIT) != 0;
    return -1;
}

struct pd_data_source pd_decode_data_source(uint64_t word)
{
    static const char *const numbered_levels[16] = {
        [1] = "L1",     [2] = "L2",   [3] = "L3",       [4] = "L4",    [5] = "L2 buffer",
        [6] = "MSC",    [7] = "L0",   [8] = "uncached", [9] = "CXL",   [10] = "I/O",
        [11] = "cache", [12] = "LFB", [13] = "RAM",     [14] = "PMEM",
    };
    static const char *const tlb_levels[8] = {
        NULL, "L1", "L2", "L1 or L2", "walker", "L1 or walker", "L2 or walker", "L1, L2 or walker",
    };
    enum { REMOTE_LEVELS = 0xf << 8, TLB_FAULT = 1 << 6 };
    uint64_t level = word >> 5 & 0x3fff, lock = word >> 24 & 3, tlb = word >> 26 & 0x7f;
    struct pd_data_source source = {
        .operation = FIRST_OF(word >> 1, "load", "store", "prefetch", "execute"),
        .level = numbered_levels[word >> 33 & 15],
        .snoop = FIRST_OF(word >> 38, "forward", "peer"),
        .tlb = tlb & TLB_FAULT ? "fault" : tlb_levels[tlb >> 3 & 7],
        .hit = hit_or_miss(level),
        .tlb_hit = hit_or_miss(tlb),
        .locked = lock & NOT_AVAILABLE || !word ? -1 : lock != 0,
    };
    if (!source.level)
        source.level = FIRST_OF(level >> 3, "L1", "LFB", "L2", "L3", "RAM", "RAM", "RAM", "cache",
                                "cache", "I/O", "uncached");
    if (!source.snoop)
        source.snoop = FIRST_OF(word >> 20, "none", "hit", "miss", "hit modified");
    source.remote = source.level ? (word >> 37 & 1) || level & REMOTE_LEVELS : -1;
    return source;
}
