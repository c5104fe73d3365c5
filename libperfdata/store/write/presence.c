#include "store/write/presence.h"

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
    int64_t function_id;
    uint32_t first_stack, last_stack, skipped;
};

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

perfdata_error *pd_presence_add(struct pd_presence *presence, struct pd_block_rows *block,
                                uint32_t stack, const struct pd_changes *functions)
{
    uint16_t bit = block->stacks.count;
    TRY(VEC_PUSH(&block->stacks, stack));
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

static perfdata_error *keep_row(struct pd_presence *presence, struct pd_block_rows *block,
                                uint32_t function)
{
    struct pd_bit_run *runs = presence->runs.items;
    uint32_t last_run = presence->last_runs.items[function];
    presence->last_runs.items[function] = 0;
    runs[last_run].end = runs[last_run].end ?: block->stacks.count;
    size_t first = 0, last = runs[last_run].end - 1, count = 0;
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (uint32_t run = last_run; run; run = runs[run].earlier) {
        for (size_t bit = runs[run].first; bit < runs[run].end; bit++) {
            lowest = MIN(lowest, block->stacks.items[bit]);
            highest = MAX(highest, block->stacks.items[bit]);
        }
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
    const char *bits = pd_arena_copy(&block->bits, bytes + skipped, size);
    TRY_ALLOC(bits);
    return VEC_PUSH(&block->rows,
                    (struct pd_kept_row){.bits = is_listed ? pd_string(bits) : pd_blob(bits, size),
                                         .function_id = presence->names->functions.items[function],
                                         .first_stack = lowest,
                                         .last_stack = highest,
                                         .skipped = skipped});
}

perfdata_error *pd_presence_end_block(struct pd_presence *presence, struct pd_block_rows *block)
{
    TRY(VEC_SORT(&presence->functions));
    VEC_FOREACH (function, &presence->functions)
        TRY(keep_row(presence, block, function->value));
    presence->functions.count = presence->runs.count = 0;
    return NULL;
}

void pd_presence_free(struct pd_presence *presence)
{
    VEC_FREE(&presence->functions);
    VEC_FREE(&presence->runs);
    VEC_FREE(&presence->last_runs);
}

perfdata_error *pd_block_rows_write(const struct pd_block_rows *block, struct pd_row_output *output,
                                    const struct pd_ids *ids)
{
    AUTO_VEC VEC(struct pd_map_slot) bits = {0};
    for (size_t bit = 0; bit < block->stacks.count; bit++)
        TRY(VEC_PUSH(&bits, (struct pd_map_slot){.key = block->stacks.items[bit], .value = bit}));
    TRY(VEC_SORT(&bits));
    VEC_FOREACH (bit, &bits)
        TRY(PD_MAKE(
            output, PD_SAMPLED,
            (struct pd_sampled_row){.stack = pd_integer(bit->key), .bit = pd_integer(bit->value)}));
    VEC_FOREACH (row, &block->rows)
        TRY(PD_MAKE(output, PD_PRESENCE,
                    (struct pd_presence_row){
                        .block = pd_integer(pd_block_of(ids, row->first_stack)),
                        .function_id = pd_integer(row->function_id),
                        .first_stack = pd_integer(row->first_stack),
                        .last_stack = pd_integer(row->last_stack),
                        .skipped = PD_INTEGER_IF(row->bits.type == PD_BLOB, row->skipped),
                        .bits = row->bits,
                    }));
    return NULL;
}

void pd_block_rows_free(struct pd_block_rows *block)
{
    VEC_FREE(&block->stacks);
    VEC_FREE(&block->rows);
    pd_arena_free(&block->bits);
}
