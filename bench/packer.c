/* A workload for the gate with a few hot loops: it packs and unpacks text with zlib and zstd.
 * -DSLOWER adds 1% to the total, all in `digest`. -DMORE changes only a number in memory, so that
 * unchanged code does more work. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#ifdef SLOWER
#define ROUNDS 3
#else
#define ROUNDS 2
#endif
#ifdef MORE
static volatile int zstd_passes = 4;
#else
static volatile int zstd_passes = 3;
#endif

enum { SIZE = 1 << 17, BLOCKS = 48 };
static unsigned char text[SIZE + 64], packed[2 * SIZE], unpacked[SIZE];

__attribute__((noinline)) static uint64_t digest(uint64_t hash)
{
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < SIZE; i++)
            hash = (hash ^ text[i]) * 0x100000001b3;
    return hash;
}

static void write_text(uint64_t seed)
{
    for (size_t used = 0; used < SIZE; seed = seed * 6364136223846793005 + 1)
        used +=
            snprintf((char *)text + used, 64, "order %u of item-%u costs %u\n",
                     (unsigned)(seed >> 50), (unsigned)(seed >> 58), (unsigned)(seed >> 40) % 977);
}

int main(void)
{
    uint64_t hash = 1;
    for (int block = 0; block < BLOCKS; block++) {
        write_text(hash);
        uLongf size = sizeof packed, back = sizeof unpacked;
        if (compress2(packed, &size, text, SIZE, 7) || uncompress(unpacked, &back, packed, size))
            return EXIT_FAILURE;
        for (int pass = 0; pass < zstd_passes; pass++) {
            size = ZSTD_compress(packed, sizeof packed, text, SIZE, 9);
            if (ZSTD_decompress(unpacked, sizeof unpacked, packed, size) != SIZE)
                return EXIT_FAILURE;
        }
        hash = digest(hash);
    }
    return !hash;
}
