#include "code/exits.h"

#include "code/arm64.h"

#include <elf.h>

enum { LANES = 16, SHORT_REACH = 130 };
typedef uint8_t lanes __attribute__((vector_size(LANES)));

static inline perfdata_error *add(const pd_bytes *code, uint64_t distance, enum pd_exit_kind kind,
                                  pd_possible_exits *exits)
{
    return distance < code->count
               ? NULL
               : VEC_PUSH(exits, (struct pd_possible_exit){.distance = distance, .kind = kind});
}

/* call, jmp and jcc with 32 bits of displacement, and call and jmp through the word at one. */
static perfdata_error *try_long_form(const pd_bytes *code, size_t place, pd_possible_exits *exits)
{
    const uint8_t *at = &code->items[place];
    size_t length = (*at & 0xfe) == 0xe8 ? 5 : 6;
    if (place + length > code->count)
        return NULL;
    int32_t displacement = (int32_t)pd_load(at + length - 4, 4, HOST_IS_BIG_ENDIAN);
    enum pd_exit_kind kind = *at == 0xe8 ? PD_EXIT_CALL : *at == 0xff ? PD_EXIT_SLOT : PD_EXIT_JUMP;
    return add(code, place + length + (uint64_t)(int64_t)displacement, kind, exits);
}

static perfdata_error *find_long_forms(const pd_bytes *code, pd_possible_exits *exits)
{
    for (size_t start = 0; start + 1 < code->count; start += LANES) {
        lanes first = {0}, second = {0};
        if (start + LANES < code->count) {
            memcpy(&first, &code->items[start], LANES);
            memcpy(&second, &code->items[start + 1], LANES);
        } else {
            memcpy(&first, &code->items[start], code->count - start - 1);
            memcpy(&second, &code->items[start + 1], code->count - start - 1);
        }
        lanes hits =
            (lanes)(((first & 0xfe) == 0xe8) | ((first == 0x0f) & ((second & 0xf0) == 0x80)) |
                    ((first == 0xff) & ((second == 0x15) | (second == 0x25)))) &
            1;
        for (size_t half = 0; half < LANES; half += 8)
            for (uint64_t bits = pd_load((uint8_t *)&hits + half, 8, HOST_IS_BIG_ENDIAN); bits;
                 bits &= bits - 1)
                TRY(try_long_form(code, start + half + __builtin_ctzll(bits) / 8, exits));
    }
    return NULL;
}

/* A jump with one byte of displacement can leave only from near an end. */
static perfdata_error *find_short_forms(const pd_bytes *code, pd_possible_exits *exits)
{
    for (size_t i = 0; i + 1 < code->count; i++) {
        if (i == SHORT_REACH && code->count > (size_t)2 * SHORT_REACH)
            i = code->count - SHORT_REACH;
        if (code->items[i] == 0xeb || (code->items[i] & 0xf0) == 0x70)
            TRY(add(code, i + 2 + (uint64_t)(int64_t)(int8_t)code->items[i + 1], PD_EXIT_JUMP,
                    exits));
    }
    return NULL;
}

perfdata_error *pd_find_exits(const struct pd_excerpt *excerpt, pd_possible_exits *exits)
{
    const pd_bytes *code = &excerpt->bytes;
    exits->count = 0;
    if (excerpt->machine == EM_X86_64 || excerpt->machine == EM_386)
        return find_long_forms(code, exits) ?: find_short_forms(code, exits);
    for (size_t i = 0; excerpt->machine == EM_AARCH64 && i + 4 <= code->count; i += 4) {
        struct pd_flow flow = pd_arm64_flow(&code->items[i], i);
        if (flow.has_target)
            TRY(add(code, flow.target, PD_EXIT_JUMP, exits));
    }
    return NULL;
}
