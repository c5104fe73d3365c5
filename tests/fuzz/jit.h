/* Look-ups in a source of JIT code, for both of its parsers. */
#pragma once

#include "fuzz.h"

#include "jit/source.h"

static inline void look_up(struct pd_jit_view *view, uint64_t address)
{
    uint32_t number;
    must(pd_jit_view_find(view, address, &number));
    REQUIRE(number <= view->source->codes.count);
    if (!number)
        return;
    const struct pd_jit_code *code = pd_jit_code(view->source, number);
    REQUIRE(address - code->start < code->size);
    REQUIRE(code->frames <= view->source->frames.count);
    touch(code->name);
    const struct pd_jit_line *line = pd_jit_line(view->source, code, address);
    touch(line ? line->file : NULL);
}

static inline void look_up_all(struct pd_jit_view *view)
{
    AUTO(pd_jit_view_free) struct pd_jit_view child = pd_jit_view_fork(view);
    VEC_FOREACH (code, &view->source->codes) {
        must(pd_jit_view_advance(view, code->time));
        look_up(view, code->start);
        look_up(view, code->start + code->size - 1);
        look_up(view, code->start + code->size);
        look_up(&child, code->start);
    }
}
