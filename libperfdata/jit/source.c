#include "jit/source.h"

/* Puts a code into a space like `latest`. */
static perfdata_error *jit_place(struct pd_space **space, const struct pd_jit_source *source,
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
    code->covers = true;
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
    code.reused = code.covers = false;
    code.repeats = code.replaced = 0;
    const struct pd_mapping *old;
    for (uint64_t below = code.start + code.size; below > code.start; below = old->start) {
        if (!(old = pd_space_before(source->latest, below - 1)) || old->end <= code.start)
            break;
        cover(source, &code, old->bias);
    }
    TRY(VEC_PUSH(&source->codes, code));
    return jit_place(&source->latest, source, source->codes.count);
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

/* How many more lines may have been written than are known to be. In recordings of Node, no sample
 * was in code more than 170 lines ahead. */
enum { LAG = 256 };

static const struct pd_jit_code *next_code(const struct pd_jit_view *view)
{
    return view->written < view->source->codes.count ? pd_jit_code(view->source, view->written + 1)
                                                     : NULL;
}

perfdata_error *pd_jit_view_advance(struct pd_jit_view *view, uint64_t time)
{
    while (view->source->timed && !view->inherited && next_code(view) &&
           next_code(view)->time <= time)
        TRY(jit_place(&view->current, view->source, ++view->written));
    return NULL;
}

bool pd_jit_may_be_gone(const struct pd_jit_source *source, uint32_t number, uint64_t address,
                        uint32_t written)
{
    uint32_t replaced = pd_jit_code(source, number)->replaced;
    return replaced && replaced <= written + LAG && pd_jit_latest(source, address) != number;
}

static bool covers_earlier(const struct pd_jit_source *source, uint32_t number)
{
    return number <= source->codes.count && pd_jit_code(source, number)->covers;
}

/* Takes in the codes up to the next one at `address`, of which there must be one. */
static perfdata_error *move_on_to(struct pd_jit_view *view, uint64_t address)
{
    for (bool covers = false; !covers;) {
        covers = address - next_code(view)->start < next_code(view)->size;
        TRY(jit_place(&view->current, view->source, ++view->written));
        view->changes += covers_earlier(view->source, view->written) ||
                         covers_earlier(view->source, view->written + LAG);
    }
    return NULL;
}

perfdata_error *pd_jit_view_find(struct pd_jit_view *view, uint64_t address, uint32_t *number)
{
    const struct pd_jit_source *source = view->source;
    const struct pd_mapping *piece = pd_space_find(view->current, address);
    *number = piece ? piece->bias : 0;
    if (source->timed)
        return NULL;
    if (!piece || piece->end - piece->start != pd_jit_code(source, *number)->size) {
        if ((*number = pd_jit_latest(source, address)) <= view->written)
            return NULL;
        if (view->inherited) {
            *number = pd_jit_code(source, *number)->reused ? 0 : *number;
            return NULL;
        }
        TRY(move_on_to(view, address));
        *number = view->written;
    }
    if (pd_jit_may_be_gone(source, *number, address, view->written))
        *number = 0;
    return NULL;
}

struct pd_jit_view pd_jit_view_fork(const struct pd_jit_view *parent)
{
    return (struct pd_jit_view){.source = parent->source,
                                .inherited = true,
                                .written = parent->written,
                                .current = pd_space_share(parent->current)};
}

void pd_jit_view_free(struct pd_jit_view *view)
{
    pd_space_release(TAKE(view->current));
}
