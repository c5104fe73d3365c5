#include "jit/view.h"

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
        TRY(pd_jit_place(&view->current, view->source, ++view->written));
    return NULL;
}

bool pd_jit_may_be_gone(const struct pd_jit_source *source, uint32_t number, uint64_t address,
                        uint32_t written)
{
    uint32_t replaced = pd_jit_code(source, number)->replaced;
    return replaced && replaced <= written + LAG && pd_jit_latest(source, address) != number;
}

/* Takes in the codes up to the next one at `address`, of which there must be one. */
static perfdata_error *move_on_to(struct pd_jit_view *view, uint64_t address)
{
    for (bool covers = false; !covers;) {
        covers = address - next_code(view)->start < next_code(view)->size;
        TRY(pd_jit_place(&view->current, view->source, ++view->written));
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
