#include "symbols/jit_names.h"

struct pd_finding pd_jit_names_file(const struct pd_jit_names *names)
{
    return names->jit->file;
}

perfdata_error *pd_jit_places(struct pd_jit_names *names, uint32_t number, uint64_t address,
                              pd_places *places, uint32_t *symbol_offset)
{
    const struct pd_jit *jit = names->jit;
    names->frames++;
    names->ambiguous_frames += pd_jit_is_ambiguous(jit, address);
    if (!number)
        return VEC_PUSH(places, (struct pd_place){0});
    const struct pd_jit_code *code = &jit->codes.items[number - 1];
    const struct pd_jit_line *line = pd_jit_line(jit, code, address);
    *symbol_offset = address - code->start;
    return VEC_PUSH(places,
                    (struct pd_place){code->name, line ? line->file : NULL, line ? line->line : 0});
}

void pd_jit_names_free(struct pd_jit_names *names)
{
    *names = (struct pd_jit_names){0};
}
