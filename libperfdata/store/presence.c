#include "store/presence.h"

#include "base/sort.h"

#include <unistr.h>

enum { BITS_IN_BYTE = 7, LONGEST_STRIDE = howmany(1 << PD_BLOCK_BITS, BITS_IN_BYTE) };

/* Bits are in the order in which stacks were first sampled, which is nearly that of their numbers.
 * So the stacks from one bit to another lie between the first's `lowest` and the last's `highest`.
 */
struct pd_bit_bounds {
    uint32_t lowest;  /* stack of this bit and all later ones */
    uint32_t highest; /* of this bit and all earlier ones */
};

void pd_presence_begin(struct pd_presence *presence, size_t stack_count)
{
    presence->stride = howmany(stack_count, BITS_IN_BYTE);
    presence->bounds.count = presence->functions.count = presence->bits.count = 0;
}

static perfdata_error *meet(struct pd_presence *presence, uint32_t function)
{
    TRY(VEC_PUSH(&presence->functions,
                 (struct pd_map_slot){.key = presence->names->functions.items[function],
                                      .value = function}));
    presence->places.items[function] = presence->functions.count;
    return VEC_EXTEND(&presence->bits, presence->bits.count + presence->stride);
}

perfdata_error *pd_presence_add(struct pd_presence *presence, uint32_t stack,
                                const uint32_t *functions, size_t count)
{
    size_t bit = presence->bounds.count, byte = bit / BITS_IN_BYTE, stride = presence->stride;
    uint8_t mask = 1U << bit % BITS_IN_BYTE;
    uint32_t highest = bit ? MAX(stack, VEC_LAST(&presence->bounds)->highest) : stack;
    TRY(VEC_PUSH(&presence->bounds, (struct pd_bit_bounds){.lowest = stack, .highest = highest}));
    TRY(VEC_EXTEND(&presence->places, presence->names->functions.count));
    const uint32_t *places = presence->places.items;
    for (size_t i = 0; i < count; i++) {
        if (!places[functions[i]])
            TRY(meet(presence, functions[i]));
        presence->bits.items[(places[functions[i]] - 1) * stride + byte] |= mask;
    }
    return NULL;
}

/* Writes the numbers of the set bits, plus 1, as characters. Returns false if that takes `room`
 * bytes or more. */
static bool list_bits(const uint8_t *bits, size_t first, size_t last, char *text, size_t room)
{
    size_t length = 0;
    for (size_t byte = first; byte <= last; byte++) {
        for (unsigned left = bits[byte]; left; left &= left - 1) {
            ucs4_t character = byte * BITS_IN_BYTE + __builtin_ctz(left) + 1;
            int size =
                u8_uctomb((uint8_t *)text + length, character, (ptrdiff_t)(room - 1 - length));
            if (size < 0)
                return false;
            length += size;
        }
    }
    text[length] = '\0';
    return true;
}

static perfdata_error *write_row(struct pd_presence *presence, int64_t block, uint32_t function)
{
    const uint8_t *bits =
        &presence->bits.items[(presence->places.items[function] - 1) * presence->stride];
    size_t first = 0, last = presence->stride - 1;
    while (!bits[first])
        first++;
    while (!bits[last])
        last--;
    size_t first_bit = first * BITS_IN_BYTE + __builtin_ctz(bits[first]);
    size_t last_bit = last * BITS_IN_BYTE + 31 - __builtin_clz(bits[last]);
    presence->places.items[function] = 0;
    char list[LONGEST_STRIDE];
    bool is_listed = list_bits(bits, first, last, list, last + 1 - first);
    struct pd_presence_row row = {
        .block = pd_integer(block),
        .function_id = pd_integer(presence->names->functions.items[function]),
        .first_stack = pd_integer(presence->bounds.items[first_bit].lowest),
        .last_stack = pd_integer(presence->bounds.items[last_bit].highest),
        .skipped = PD_INTEGER_IF(!is_listed, first),
        .bits = is_listed ? pd_string(list) : pd_blob(bits + first, last + 1 - first),
    };
    return PD_WRITE(presence->writer, PD_PRESENCE, presence->ids, row);
}

perfdata_error *pd_presence_write(struct pd_presence *presence, int64_t block)
{
    struct pd_bit_bounds *bounds = presence->bounds.items;
    for (size_t bit = presence->bounds.count; bit > 1; bit--)
        bounds[bit - 2].lowest = MIN(bounds[bit - 2].lowest, bounds[bit - 1].lowest);
    TRY(VEC_SORT(&presence->functions)); /* in the table's order, rows go in fastest */
    VEC_FOREACH (function, &presence->functions)
        TRY(write_row(presence, block, function->value));
    return NULL;
}

void pd_presence_free(struct pd_presence *presence)
{
    VEC_FREE(&presence->bounds);
    VEC_FREE(&presence->functions);
    VEC_FREE(&presence->places);
    VEC_FREE(&presence->bits);
}
