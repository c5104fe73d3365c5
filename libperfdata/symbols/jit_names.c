#include "symbols/jit_names.h"

struct pd_found pd_jit_names_file(const struct pd_jit_names *names)
{
    const struct pd_jit_view *best = NULL;
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->codes.count && (!best || pd_jit_rank(view) < pd_jit_rank(best)))
            best = view;
    return best ? (struct pd_found){PD_UNVERIFIED, best->source->found}
                : (struct pd_found){PD_MISSING};
}

bool pd_jit_names_any_file(const struct pd_jit_names *names)
{
    VEC_FOREACH (view, &names->jit->views)
        if (view->source->found)
            return true;
    return false;
}

perfdata_error *pd_jit_places(struct pd_jit_names *names, uint32_t piece, uint64_t address,
                              pd_places *places, uint32_t *symbol_offset)
{
    names->frames++;
    if (!piece)
        return VEC_PUSH(places, (struct pd_place){0});
    const struct pd_jit_source *source = pd_piece_source(names->jit, piece);
    const struct pd_jit_code *code = pd_piece_code(names->jit, piece);
    const struct pd_jit_line *line = pd_jit_line(source, code, address);
    if (code->reused && !source->timed) {
        names->ambiguous_frames++;
        names->ambiguous_source = source;
    }
    *symbol_offset = address - code->start;
    return VEC_PUSH(places, (struct pd_place){.function = code->name,
                                              .file = line ? line->file : NULL,
                                              .line = line ? line->line : 0,
                                              .mangling = PD_MANGLING_JIT});
}
