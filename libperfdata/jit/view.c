#include "jit/view.h"

/* A shorter map shows too little of its order, so its last line for an address wins. */
enum { FEWEST_TO_INFER = 100 };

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

perfdata_error *pd_jit_view_find(struct pd_jit_view *view, uint64_t address, uint32_t *number)
{
    const struct pd_jit_source *source = view->source;
    const struct pd_mapping *piece = pd_space_find(view->current, address);
    *number = piece ? piece->bias : 0;
    if (source->timed || (piece && piece->end - piece->start == pd_jit_code(source, *number)->size))
        return NULL;
    *number = pd_jit_latest(source, address);
    if (view->inherited || *number <= view->written || source->codes.count < FEWEST_TO_INFER)
        return NULL;
    for (bool covers = false; !covers; *number = view->written) {
        covers = address - next_code(view)->start < next_code(view)->size;
        TRY(pd_jit_place(&view->current, source, ++view->written));
    }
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
