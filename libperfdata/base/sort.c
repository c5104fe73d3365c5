#include "base/sort.h"

enum { FEW = 24, MOST_DIGIT_BITS = 11, SMALL_ITEM = 32 };

/* Items are moved as words, whatever their members are. On i386 a key is two of them. */
typedef uintptr_t __attribute__((may_alias)) word_t;

static uint64_t key_at(const word_t *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

struct sorting {
    word_t *items;
    size_t count, words;
    int place_bits;
    uint64_t *order, *spare;
};

static void swap_items(word_t *first, word_t *second, size_t words)
{
    for (size_t w = 0; w < words; w++)
        SWAP(first[w], second[w]);
}

static void insertion_sort(word_t *items, size_t count, size_t words)
{
    for (size_t i = 1; i < count; i++)
        for (word_t *at = items + i * words; at > items && key_at(at - words) > key_at(at);
             at -= words)
            swap_items(at, at - words, words);
}

static int bits_in(uint64_t number)
{
    return 64 - __builtin_clzll(number);
}

static void sort_by_digit(struct sorting *sorting, int shift, int bits)
{
    size_t next[(1 << MOST_DIGIT_BITS) + 1], mask = BIT(bits) - 1, count = sorting->count;
    const uint64_t *from = sorting->order;
    uint64_t *to = sorting->spare;
    memset(next, 0, (mask + 2) * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[(from[i] >> shift & mask) + 1]++;
    for (size_t digit = 1; digit <= mask; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[from[i] >> shift & mask]++] = from[i];
    SWAP(sorting->order, sorting->spare);
}

/* By `bits` of the keys from `lowest` on. */
static void sort_by_bits(struct sorting *sorting, int lowest, int bits)
{
    for (size_t i = 0; i < sorting->count; i++) {
        size_t place = sorting->order[i] & (BIT(sorting->place_bits) - 1);
        uint64_t part = key_at(sorting->items + place * sorting->words) >> lowest & (BIT(bits) - 1);
        sorting->order[i] = part << sorting->place_bits | place;
    }
    int digits = howmany(bits, MIN(sorting->place_bits, MOST_DIGIT_BITS));
    for (int done = 0, step = howmany(bits, digits); done < bits; done += step)
        sort_by_digit(sorting, sorting->place_bits + done, step);
}

/* One word of all items at a time. Unlike those along a cycle, these cache misses overlap. */
static void gather_items(const struct sorting *sorting)
{
    size_t words = sorting->words, mask = BIT(sorting->place_bits) - 1;
    for (word_t *column = sorting->items; column < sorting->items + words; column++) {
        for (size_t i = 0; i < sorting->count; i++)
            sorting->spare[i] = column[(sorting->order[i] & mask) * words];
        for (size_t i = 0; i < sorting->count; i++)
            column[i * words] = sorting->spare[i];
    }
}

/* Follows each cycle of the permutation, and leaves the order of what is in its place. */
static void move_items(const struct sorting *sorting)
{
    size_t words = sorting->words, mask = BIT(sorting->place_bits) - 1;
    for (size_t first = 0; first < sorting->count; first++) {
        size_t to = first;
        for (size_t from; (from = sorting->order[to] & mask) != first; to = from) {
            swap_items(sorting->items + to * words, sorting->items + from * words, words);
            sorting->order[to] = to;
        }
        sorting->order[to] = to;
    }
}

perfdata_error *pd_sort(void *items, size_t count, size_t item_size)
{
    size_t words = item_size / sizeof(word_t);
    const word_t *keys = items;
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= key_at(keys + i * words) ^ key_at(keys);
        sorted &= key_at(keys + i * words) >= key_at(keys + (i - 1) * words);
    }
    if (sorted)
        return NULL;
    if (count <= FEW) {
        insertion_sort(items, count, words);
        return NULL;
    }
    AUTO_FREE uint64_t *scratch = reallocarray(NULL, count, 2 * sizeof *scratch);
    TRY_ALLOC(scratch);
    pd_prefer_huge_pages(scratch, 2 * count * sizeof *scratch);
    struct sorting sorting = {.items = items,
                              .count = count,
                              .words = words,
                              .place_bits = bits_in(count - 1),
                              .order = scratch,
                              .spare = scratch + count};
    for (size_t i = 0; i < count; i++)
        scratch[i] = i;
    while (differing) {
        int lowest = __builtin_ctzll(differing);
        uint64_t taken = differing >> lowest & (UINT64_MAX >> sorting.place_bits);
        sort_by_bits(&sorting, lowest, bits_in(taken));
        differing ^= taken << lowest;
    }
    (item_size <= SMALL_ITEM ? gather_items : move_items)(&sorting);
    return NULL;
}
