#include "code/excerpt.h"

#include "base/compress.h"
#include "base/map.h"
#include "code/arm64.h"

#include <elf.h>

/* A packed excerpt is a zstd frame of these parts. Lists follow their length, and numbers are
 * LEB128.
 *
 *     machine
 *     bytes
 *     exits   distance (zigzag), offset << 1 | is_slot, mangling, name
 *     scopes  from the second: how far back its parent is, call line, call file, mangling, name
 *     spans   distance from the last, scope (zigzag from the last), file, line (likewise)
 *
 * Text is 0 for none, 1 before new text that ends in a NUL, or 2 more than the number of earlier
 * text.
 */

enum { NO_TEXT, NEW_TEXT, FIRST_NUMBER };

perfdata_error *pd_excerpt_begin(struct pd_excerpt *excerpt, uint32_t machine, size_t size)
{
    excerpt->machine = machine;
    excerpt->exits.count = excerpt->scopes.count = excerpt->spans.count = 0;
    TRY(VEC_RESERVE(&excerpt->bytes, size));
    excerpt->bytes.count = size;
    return VEC_EXTEND(&excerpt->scopes, 1);
}

struct packer {
    pd_bytes *out;
    struct pd_map numbers; /* of text, by its address */
};

static void free_packer(struct packer *packer)
{
    pd_map_free(&packer->numbers);
}

static perfdata_error *put_numbers(pd_bytes *out, const uint64_t *numbers, size_t count)
{
    TRY(pd_reserve_lebs(out, count));
    for (size_t i = 0; i < count; i++)
        pd_put_uleb(out, numbers[i]);
    return NULL;
}

#define PUT(out, ...)                                                                              \
    put_numbers(out, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static perfdata_error *put_text(struct packer *packer, const char *text)
{
    uint64_t number = text ? pd_map_get(&packer->numbers, (uintptr_t)text) : NO_TEXT;
    if (number || !text)
        return PUT(packer->out, number);
    TRY(pd_map_add(&packer->numbers, (uintptr_t)text, FIRST_NUMBER + packer->numbers.count));
    TRY(PUT(packer->out, NEW_TEXT));
    return pd_append_bytes(packer->out, text, strlen(text) + 1);
}

static perfdata_error *put_spans(struct packer *packer, const struct pd_excerpt *excerpt)
{
    struct pd_line_run last = {0};
    TRY(PUT(packer->out, excerpt->spans.count));
    VEC_FOREACH (span, &excerpt->spans) {
        TRY(PUT(packer->out, span->offset - last.offset,
                pd_zigzag((uint64_t)span->scope - last.scope)));
        TRY(put_text(packer, span->file));
        TRY(PUT(packer->out, pd_zigzag((uint64_t)span->line - last.line)));
        last = *span;
    }
    return NULL;
}

perfdata_error *pd_excerpt_lay_out(const struct pd_excerpt *excerpt, pd_bytes *out,
                                   size_t *code_start)
{
    AUTO(free_packer) struct packer packer = {.out = out};
    TRY(PUT(out, excerpt->machine, excerpt->bytes.count));
    *code_start = out->count;
    TRY(pd_append_bytes(out, excerpt->bytes.items, excerpt->bytes.count));
    TRY(PUT(out, excerpt->exits.count));
    VEC_FOREACH (exit, &excerpt->exits) {
        TRY(PUT(out, pd_zigzag(exit->distance), exit->offset << 1 | exit->is_slot,
                exit->name.mangling));
        TRY(put_text(&packer, exit->name.text));
    }
    TRY(PUT(out, excerpt->scopes.count - 1));
    for (size_t i = 1; i < excerpt->scopes.count; i++) {
        const struct pd_scope *scope = &excerpt->scopes.items[i];
        TRY(PUT(out, i - scope->parent, scope->call_line));
        TRY(put_text(&packer, scope->call_file));
        TRY(PUT(out, scope->function.mangling));
        TRY(put_text(&packer, scope->function.text));
    }
    return put_spans(&packer, excerpt);
}

struct unpacker {
    struct pd_cursor in;
    VEC(const char *) texts;
};

static void free_unpacker(struct unpacker *unpacker)
{
    VEC_FREE(&unpacker->texts);
}

static perfdata_error *take_text(struct unpacker *unpacker, const char **text)
{
    uint64_t number = pd_bounded_uleb(&unpacker->in, 0, unpacker->texts.count + NEW_TEXT);
    *text = number >= FIRST_NUMBER ? unpacker->texts.items[number - FIRST_NUMBER] : NULL;
    return number == NEW_TEXT ? VEC_PUSH(&unpacker->texts, *text = pd_text(&unpacker->in)) : NULL;
}

static perfdata_error *take_name(struct unpacker *unpacker, struct pd_raw_name *name)
{
    name->mangling = pd_uleb(&unpacker->in);
    TRY(take_text(unpacker, &name->text));
    unpacker->in.failed |= !name->text;
    return NULL;
}

static perfdata_error *take_lists(struct unpacker *unpacker, struct pd_excerpt *excerpt)
{
    struct pd_cursor *in = &unpacker->in;
    for (uint64_t left = pd_uleb(in); left && !in->failed; left--) {
        struct pd_exit exit = {.distance = pd_unzigzag(pd_uleb(in))};
        exit.offset = pd_uleb(in);
        exit.is_slot = exit.offset & 1;
        exit.offset >>= 1;
        TRY(take_name(unpacker, &exit.name));
        TRY(VEC_PUSH(&excerpt->exits, exit));
    }
    for (uint64_t left = pd_uleb(in); left && !in->failed; left--) {
        size_t count = excerpt->scopes.count;
        struct pd_scope scope = {.parent = count - pd_bounded_uleb(in, 1, count)};
        scope.call_line = pd_uleb(in);
        TRY(take_text(unpacker, &scope.call_file));
        TRY(take_name(unpacker, &scope.function));
        TRY(VEC_PUSH(&excerpt->scopes, scope));
    }
    struct pd_line_run span = {0};
    for (uint64_t left = pd_uleb(in); left && !in->failed; left--) {
        span.offset += pd_bounded_uleb(in, 0, excerpt->bytes.count - span.offset);
        span.scope += pd_unzigzag(pd_uleb(in));
        in->failed |= span.scope >= excerpt->scopes.count;
        TRY(take_text(unpacker, &span.file));
        span.line += pd_unzigzag(pd_uleb(in));
        TRY(VEC_PUSH(&excerpt->spans, span));
    }
    return NULL;
}

perfdata_error *pd_excerpt_unpack(struct pd_excerpt *excerpt, struct pd_cursor packed)
{
    TRY(pd_decompress(packed, &excerpt->plain));
    AUTO(free_unpacker)
    struct unpacker unpacker = {.in = pd_cursor(excerpt->plain.items, excerpt->plain.count, false)};
    uint32_t machine = pd_uleb(&unpacker.in);
    size_t size = pd_bounded_uleb(&unpacker.in, 1, PD_LARGEST_EXCERPT);
    const uint8_t *bytes = pd_take(&unpacker.in, size);
    if (!unpacker.in.failed) {
        TRY(pd_excerpt_begin(excerpt, machine, size));
        memcpy(excerpt->bytes.items, bytes, size);
        TRY(take_lists(&unpacker, excerpt));
    }
    return unpacker.in.failed ? pd_damaged("%s", "a function's code makes no sense") : NULL;
}

void pd_excerpt_free(struct pd_excerpt *excerpt)
{
    VEC_FREE(&excerpt->bytes);
    VEC_FREE(&excerpt->exits);
    VEC_FREE(&excerpt->scopes);
    VEC_FREE(&excerpt->spans);
    VEC_FREE(&excerpt->plain);
}

enum { QUEUES = 16, SHORT_REACH = 130 };
typedef uint8_t queues __attribute__((vector_size(QUEUES)));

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
    for (size_t start = 0; start + 1 < code->count; start += QUEUES) {
        queues first = {0}, second = {0};
        if (start + QUEUES < code->count) {
            memcpy(&first, &code->items[start], QUEUES);
            memcpy(&second, &code->items[start + 1], QUEUES);
        } else {
            memcpy(&first, &code->items[start], code->count - start - 1);
            memcpy(&second, &code->items[start + 1], code->count - start - 1);
        }
        queues hits =
            (queues)(((first & 0xfe) == 0xe8) | ((first == 0x0f) & ((second & 0xf0) == 0x80)) |
                     ((first == 0xff) & ((second == 0x15) | (second == 0x25)))) &
            1;
        for (size_t half = 0; half < QUEUES; half += 8)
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
