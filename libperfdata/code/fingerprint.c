#include "code/fingerprint.h"

#include "base/compress.h"
#include "base/map.h"
#include "code/arm64.h"
#include "code/x86_shape.h"

#include <elf.h>

/* A hash of a function's instructions that stays the same wherever the linker puts the function and
 * what it refers to. It leaves out padding, the targets of branches, and operands that are
 * addresses.
 *
 * Databases store fingerprints. After any change to how they are made, the code of every older run
 * counts as changed. */

struct x86_hasher {
    uint64_t fixed_start, fixed_end;
    bool is_32_bit;
    bool is_stub; /* in a PLT, which pushes its own number */
};

/* Of a number of 4 or 8 bytes. */
static bool is_address(const struct x86_hasher *hasher, const uint8_t *at, size_t size)
{
    uint64_t value = pd_load(at, size, HOST_IS_BIG_ENDIAN);
    if (size == 4 && !hasher->is_32_bit)
        value = (int64_t)(int32_t)value;
    return value >= hasher->fixed_start && value <= hasher->fixed_end;
}

/* The bits of one half of a window that belong to its first `count` bytes. */
static inline uint64_t bytes_before(size_t count, size_t half)
{
    static const uint8_t ones[2 * PD_X86_WINDOW] = {[0 ... PD_X86_WINDOW - 1] = 0xff};
    return pd_load(&ones[PD_X86_WINDOW - count + 8 * half], 8, HOST_IS_BIG_ENDIAN);
}

static inline void leave_out(uint64_t halves[2], size_t at, size_t size)
{
    for (size_t half = 0; half < 2; half++)
        halves[half] &= bytes_before(at, half) | ~bytes_before(at + size, half);
}

/* Position-independent code for i386 counts from a table, in any register and by additions too. */
static inline uint64_t hash_x86_instruction(const struct x86_hasher *hasher,
                                            const uint8_t window[PD_X86_WINDOW],
                                            struct pd_x86_shape shape)
{
    if (shape.role == PD_X86_BRANCH) /* whether it takes one byte or four */
        return shape.branch;
    uint64_t halves[2];
    for (size_t half = 0; half < 2; half++)
        halves[half] =
            pd_load(window + 8 * half, 8, HOST_IS_BIG_ENDIAN) & bytes_before(shape.length, half);
    if (shape.displacement_size &&
        (hasher->is_32_bit || shape.counts_from_base ||
         is_address(hasher, window + shape.displacement_at, shape.displacement_size)))
        leave_out(halves, shape.displacement_at, shape.displacement_size);
    if (shape.immediate_size &&
        (is_address(hasher, window + shape.immediate_at, shape.immediate_size) ||
         (hasher->is_32_bit && shape.role == PD_X86_ADD) ||
         (hasher->is_stub && shape.role == PD_X86_PUSH)))
        leave_out(halves, shape.immediate_at, shape.immediate_size);
    return pd_hash(halves[1]) + halves[0];
}

static uint64_t hash_x86(const struct x86_hasher *hasher, const struct pd_cursor *code)
{
    uint64_t hash = 1;
    struct pd_x86_shape shape;
    for (size_t offset = 0; offset < pd_left(code); offset += shape.length ?: 1) {
        const uint8_t *window = &code->at[offset];
        size_t left = pd_left(code) - offset;
        uint8_t last[PD_X86_WINDOW] = {0};
        if (left < PD_X86_WINDOW)
            window = memcpy(last, window, left);
        if (hasher->is_32_bit || !pd_common_x86_shape(window, &shape) || shape.length > left)
            shape = pd_any_x86_shape(window, left, hasher->is_32_bit);
        if (!shape.length)
            hash = pd_hash(hash + *window);
        else if (shape.role != PD_X86_PADDING)
            hash = pd_hash(hash + hash_x86_instruction(hasher, window, shape));
    }
    return hash;
}

/* An address is an `adrp` of its page, and then an addition, a load or a store with the rest.
 * `pages` has a bit for each register that an `adrp` has set. */
static uint32_t without_arm64_address(uint32_t word, uint32_t *pages)
{
    if ((word & 0x1f000000) == 0x10000000) { /* adr and adrp */
        *pages |= (word >> 31) << (word & 31);
        return word & 0x9f00001f;
    }
    if ((word & 0x7c000000) == 0x14000000) /* b and bl */
        return word & 0xfc000000;
    if ((word & 0x7e000000) == 0x36000000) /* tbz and tbnz */
        return word & 0xfff8001f;
    if (pd_arm64_flow((uint8_t[]){0, 0, 0, word >> 24}, 0).has_target ||
        (word & 0x3b000000) == 0x18000000) /* the other branches, and loads of a literal */
        return word & 0xff00001f;
    bool has_offset = (word & 0xffc00000) == 0x91000000 || (word & 0x3b000000) == 0x39000000;
    return has_offset && *pages >> (word >> 5 & 31) & 1 ? word & 0xffc003ff : word;
}

/* The `adrp` can stand after its use, at the end of a loop, so a first pass finds them all. */
static uint64_t hash_arm64(const struct pd_cursor *code)
{
    const uint32_t nop = 0xd503201f;
    uint32_t pages = 0;
    uint64_t hash = 0;
    for (int pass = 0; pass < 2; pass++) {
        hash = 1;
        for (size_t offset = 0; offset + 4 <= pd_left(code); offset += 4) {
            uint32_t word = pd_load(&code->at[offset], 4, HOST_IS_BIG_ENDIAN);
            if (word != nop)
                hash = pd_hash(hash + without_arm64_address(word, &pages));
        }
    }
    return hash;
}

/* Operands from `fixed_start` up to `fixed_end` are taken for addresses; position-independent code
 * has none. Returns 0 for an unknown processor. */
static uint64_t pd_fingerprint(uint32_t machine, struct pd_cursor code, uint64_t fixed_start,
                               uint64_t fixed_end)
{
    struct x86_hasher hasher = {.fixed_start = fixed_end ? fixed_start : 1,
                                .fixed_end = fixed_end,
                                .is_32_bit = machine == EM_386,
                                .is_stub = pd_left(&code) <= 16};
    if (machine == EM_X86_64 || machine == EM_386)
        return hash_x86(&hasher, &code) ?: 1;
    return machine == EM_AARCH64 ? hash_arm64(&code) ?: 1 : 0;
}

struct pd_code_batch_item {
    struct pd_packing packing;
    uint32_t machine;
    size_t start, end, code_start, code_size; /* in `plain` */
};

perfdata_error *pd_code_batch_add(struct pd_code_batch *batch, const struct pd_excerpt *excerpt,
                                  struct pd_packing packing)
{
    struct pd_code_batch_item item = {.packing = packing,
                                      .machine = excerpt->machine,
                                      .start = batch->plain.count,
                                      .code_size = excerpt->bytes.count};
    TRY(pd_excerpt_lay_out(excerpt, &batch->plain, &item.code_start));
    item.end = batch->plain.count;
    return VEC_PUSH(&batch->items, item);
}

static perfdata_error *pack_all(struct pd_code_batch *batch, ZSTD_CCtx **compressor)
{
    AUTO_VEC pd_bytes packed = {0};
    const uint8_t *plain = batch->plain.items;
    VEC_FOREACH (item, &batch->items) {
        struct pd_packed_excerpt *result = item->packing.result;
        if (item->packing.wants_fingerprint)
            result->fingerprint = pd_fingerprint(
                item->machine, pd_cursor(plain + item->code_start, item->code_size, false),
                item->packing.fixed_start, item->packing.fixed_end);
        if (!item->packing.wants_bytes)
            continue;
        TRY(pd_compress(compressor, plain + item->start, item->end - item->start, &packed));
        TRY_ALLOC(result->bytes = pd_arena_copy(&batch->packed, packed.items, packed.count));
        result->size = packed.count;
    }
    return NULL;
}

static perfdata_error *run_batch(struct pd_job *job, bool skip)
{
    struct pd_code_batch *batch = (struct pd_code_batch *)job;
    ZSTD_CCtx *compressor = NULL;
    perfdata_error *error = skip ? NULL : pack_all(batch, &compressor);
    ZSTD_freeCCtx(compressor);
    VEC_FREE(&batch->items);
    VEC_FREE(&batch->plain);
    return error;
}

perfdata_error *pd_code_batch_send(struct pd_code_batch *batch, struct pd_pool *pool)
{
    batch->job.run = run_batch;
    return pd_pool_submit(pool, &batch->queue, &batch->job);
}

void pd_code_batches_free(struct pd_code_batch *batch)
{
    while (batch) {
        struct pd_code_batch *next = batch->next;
        VEC_FREE(&batch->items);
        VEC_FREE(&batch->plain);
        pd_arena_free(&batch->packed);
        free(batch);
        batch = next;
    }
}
