/* Look-ups in a table of JIT code, for both of its parsers. */
#ifndef TESTS_FUZZ_JIT_H
#define TESTS_FUZZ_JIT_H

#include "fuzz.h"

#include "jit/jit.h"

static inline void look_up(struct pd_jit *jit, uint64_t address)
{
    uint32_t number = pd_jit_find(jit, address);
    pd_jit_is_ambiguous(jit, address);
    REQUIRE(number <= jit->codes.count);
    if (!number)
        return;
    const struct pd_jit_code *code = &jit->codes.items[number - 1];
    REQUIRE(address - code->start < code->size);
    touch(code->name);
    const struct pd_jit_line *line = pd_jit_line(jit, code, address);
    touch(line ? line->file : NULL);
}

static inline void look_up_all(struct pd_jit *jit)
{
    VEC_FOREACH (code, &jit->codes) {
        pd_jit_advance(jit, code->time);
        look_up(jit, code->start);
        look_up(jit, code->start + code->size - 1);
        look_up(jit, code->start + code->size);
    }
}

#endif
