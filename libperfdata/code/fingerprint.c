#include "code/fingerprint.h"

#include "base/map.h"
#include "code/arm64.h"
#include "code/x86_shape.h"

#include <elf.h>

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

uint64_t pd_fingerprint(uint32_t machine, struct pd_cursor code, uint64_t fixed_start,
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
