#include "store/presence.h"

#include "base/sort.h"

#include <unistr.h>

enum { BITS_IN_BYTE = 7, MOST_BYTES = howmany(1 << PD_BLOCK_BITS, BITS_IN_BYTE) };

/* Consecutive stacks that have a function. */
struct pd_bit_run {
    uint16_t first, end; /* the end is excluded, and 0 while the run goes on */
    uint32_t earlier;    /* of the same function */
};

struct pd_kept_row {
    struct pd_value bits;
    uint32_t function, first_stack, last_stack, skipped;
};

static uint16_t next_bit(const struct pd_presence *presence)
{
    return presence->stacks.count - presence->first_stack;
}

static perfdata_error *begin_run(struct pd_presence *presence, uint32_t function, uint16_t bit)
{
    uint32_t *last = &presence->last_runs.items[function];
    if (!*last) {
        TRY(VEC_PUSH(&presence->functions,
                     (struct pd_map_slot){.key = presence->names->functions.items[function],
                                          .value = function}));
    } else if (presence->runs.items[*last].end == bit) {
        presence->runs.items[*last].end = 0;
        return NULL;
    }
    TRY(VEC_PUSH(&presence->runs, (struct pd_bit_run){.first = bit, .earlier = *last}));
    *last = presence->runs.count - 1;
    return NULL;
}

perfdata_error *pd_presence_add(struct pd_presence *presence, uint32_t stack,
                                const struct pd_changes *functions)
{
    uint16_t bit = next_bit(presence);
    TRY(VEC_PUSH(&presence->stacks, stack));
    TRY(VEC_EXTEND(&presence->runs, 1));
    TRY(VEC_EXTEND(&presence->last_runs, presence->names->functions.count));
    VEC_FOREACH (function, &functions->left)
        presence->runs.items[presence->last_runs.items[*function]].end = bit;
    VEC_FOREACH (function, &functions->entered)
        TRY(begin_run(presence, *function, bit));
    return NULL;
}

/* The text has a character for each bit, of three bytes at most. Returns its length. */
static size_t list_bits(const struct pd_bit_run *runs, uint32_t run, uint8_t *text)
{
    size_t length = 0;
    for (; run; run = runs[run].earlier)
        for (ucs4_t bit = runs[run].first; bit < runs[run].end; bit++)
            length += u8_uctomb(text + length, bit + 1, 3);
    return length;
}

/* The bytes are zero. */
static void set_bits(const struct pd_bit_run *runs, uint32_t run, uint8_t *bytes)
{
    for (; run; run = runs[run].earlier) {
        unsigned first = runs[run].first, end = runs[run].end, byte = first / BITS_IN_BYTE;
        unsigned mask = 0x7fU << first % BITS_IN_BYTE & 0x7f;
        for (; byte < end / BITS_IN_BYTE; byte++, mask = 0x7f)
            bytes[byte] |= mask;
        bytes[byte] |= mask & ((1U << end % BITS_IN_BYTE) - 1);
    }
}

static perfdata_error *keep_row(struct pd_presence *presence, uint32_t function)
{
    struct pd_bit_run *runs = presence->runs.items;
    uint32_t last_run = presence->last_runs.items[function];
    presence->last_runs.items[function] = 0;
    runs[last_run].end = runs[last_run].end ?: next_bit(presence);
    size_t first = 0, last = runs[last_run].end - 1, count = 0;
    for (uint32_t run = last_run; run; run = runs[run].earlier) {
        count += runs[run].end - runs[run].first;
        first = runs[run].first;
    }
    size_t skipped = first / BITS_IN_BYTE, size = last / BITS_IN_BYTE + 1 - skipped;
    bool is_listed = 2 * count < size;
    uint8_t bytes[2 * MOST_BYTES];
    if (is_listed) {
        size = list_bits(runs, last_run, bytes + skipped);
    } else {
        memset(bytes + skipped, 0, size + 1);
        set_bits(runs, last_run, bytes);
    }
    const char *bits = pd_arena_copy(&presence->bits, bytes + skipped, size);
    TRY_ALLOC(bits);
    const uint32_t *stacks = &presence->stacks.items[presence->first_stack];
    return VEC_PUSH(&presence->rows,
                    (struct pd_kept_row){.bits = is_listed ? pd_string(bits) : pd_blob(bits, size),
                                         .function = function,
                                         .first_stack = stacks[first],
                                         .last_stack = stacks[last],
                                         .skipped = skipped});
}

perfdata_error *pd_presence_end_block(struct pd_presence *presence)
{
    TRY(VEC_SORT(&presence->functions));
    VEC_FOREACH (function, &presence->functions)
        TRY(keep_row(presence, function->value));
    presence->first_stack = presence->stacks.count;
    presence->functions.count = presence->runs.count = 0;
    return NULL;
}

perfdata_error *pd_presence_write(const struct pd_presence *presence, struct pd_writer *writer,
                                  struct pd_ids *ids)
{
    int64_t bit = 0;
    VEC_FOREACH (stack, &presence->stacks) {
        if (bit && pd_block_of(ids, stack[-1]) != pd_block_of(ids, *stack))
            bit = 0;
        TRY(PD_WRITE(
            writer, PD_SAMPLED, ids,
            (struct pd_sampled_row){.stack = pd_integer(*stack), .bit = pd_integer(bit++)}));
    }
    VEC_FOREACH (row, &presence->rows)
        TRY(PD_WRITE(writer, PD_PRESENCE, ids,
                     (struct pd_presence_row){
                         .block = pd_integer(pd_block_of(ids, row->first_stack)),
                         .function_id = pd_integer(presence->names->functions.items[row->function]),
                         .first_stack = pd_integer(row->first_stack),
                         .last_stack = pd_integer(row->last_stack),
                         .skipped = PD_INTEGER_IF(row->bits.type == PD_BLOB, row->skipped),
                         .bits = row->bits,
                     }));
    return NULL;
}

void pd_presence_free(struct pd_presence *presence)
{
    VEC_FREE(&presence->stacks);
    VEC_FREE(&presence->rows);
    pd_arena_free(&presence->bits);
    VEC_FREE(&presence->functions);
    VEC_FREE(&presence->runs);
    VEC_FREE(&presence->last_runs);
}
