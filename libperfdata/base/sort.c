/* A radix sort that passes over only those bytes in which the keys differ. */
#include "base/sort.h"

enum { FEW = 24 };

/* Items are moved as words, whatever their members are. */
typedef uint64_t __attribute__((may_alias)) word_t;

static void insertion_sort(word_t *items, size_t count, size_t words)
{
    for (size_t i = 1; i < count; i++) {
        for (word_t *at = items + i * words; at > items && *(at - words) > *at; at -= words) {
            for (size_t w = 0; w < words; w++) {
                uint64_t word = at[w];
                at[w] = (at - words)[w];
                (at - words)[w] = word;
            }
        }
    }
}

static void sort_by_byte(word_t *to, const word_t *from, size_t count, size_t words, int shift)
{
    size_t next[257] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i * words] >> shift & 255) + 1]++;
    for (size_t byte = 1; byte < 256; byte++)
        next[byte] += next[byte - 1];
    for (size_t i = 0; i < count; i++, from += words)
        memcpy(to + next[*from >> shift & 255]++ * words, from, words * sizeof *from);
}

perfdata_error *pd_sort(void *items, size_t count, size_t item_size)
{
    size_t words = item_size / sizeof(uint64_t);
    word_t *from = items, differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= from[i * words] ^ from[0];
        sorted &= from[i * words] >= from[(i - 1) * words];
    }
    if (sorted)
        return NULL;
    if (count <= FEW) {
        insertion_sort(items, count, words);
        return NULL;
    }
    word_t *scratch = malloc(count * item_size), *to = scratch;
    TRY_ALLOC(scratch);
    pd_prefer_huge_pages(scratch, count * item_size);
    for (int shift = 0; shift < 64; shift += 8) {
        if (differing >> shift & 255) {
            sort_by_byte(to, from, count, words, shift);
            word_t *done = to;
            to = from;
            from = done;
        }
    }
    if (from != items)
        memcpy(items, from, count * item_size);
    free(scratch);
    return NULL;
}
