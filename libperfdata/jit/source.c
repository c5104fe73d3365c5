#include "jit/source.h"

perfdata_error *pd_jit_place(struct pd_space **space, const struct pd_jit_source *source,
                             uint32_t number)
{
    const struct pd_jit_code *code = pd_jit_code(source, number);
    return pd_space_insert(
        space,
        (struct pd_mapping){.start = code->start, .end = code->start + code->size, .bias = number});
}

/* Notes that `code`, which is about to be added, lies over the one with `number`. */
static void cover(struct pd_jit_source *source, struct pd_jit_code *code, uint32_t number)
{
    struct pd_jit_code *earlier = pd_jit_code(source, number);
    if (earlier->name != code->name || earlier->reused)
        source->has_reuse = earlier->reused = code->reused = true;
    if (earlier->name == code->name && (!code->repeats || code->repeats == number)) {
        code->repeats = number;
        return;
    }
    for (; number && !(earlier = pd_jit_code(source, number))->replaced; number = earlier->repeats)
        earlier->replaced = source->codes.count + 1;
}

perfdata_error *pd_jit_source_add(struct pd_jit_source *source, struct pd_jit_code code)
{
    if (!code.size || code.size > UINT64_MAX - code.start)
        return NULL;
    if (source->codes.count == BIT(PD_JIT_NUMBER_BITS) - 1) {
        source->fault = PD_JIT_TOO_LARGE;
        return NULL;
    }
    TRY(pd_strings_intern(&source->strings, &code.name));
    code.reused = false;
    code.repeats = code.replaced = 0;
    const struct pd_mapping *old;
    for (uint64_t below = code.start + code.size; below > code.start; below = old->start) {
        if (!(old = pd_space_before(source->latest, below - 1)) || old->end <= code.start)
            break;
        cover(source, &code, old->bias);
    }
    TRY(VEC_PUSH(&source->codes, code));
    return pd_jit_place(&source->latest, source, source->codes.count);
}

const struct pd_jit_line *pd_jit_line(const struct pd_jit_source *source,
                                      const struct pd_jit_code *code, uint64_t address)
{
    if (!code->line_count)
        return NULL;
    const struct pd_jit_line *lines = &source->lines.items[code->first_line];
    size_t before = pd_count_up_to(lines, code->line_count, sizeof *lines,
                                   address - code->start + source->line_skew);
    return before ? &lines[before - 1] : NULL;
}

void pd_jit_source_free(struct pd_jit_source *source)
{
    VEC_FREE(&source->codes);
    VEC_FREE(&source->lines);
    VEC_FREE(&source->frames);
    pd_space_release(TAKE(source->latest));
    pd_strings_free(&source->strings);
}
