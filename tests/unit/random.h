/* cmocka, and the seeded numbers that property tests draw their cases from. */
#pragma once

#include "base/map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* From 0 to `limit` - 1. Every run draws the same sequence. */
static inline uint64_t draw(uint64_t limit)
{
    static unsigned short state[3] = {1, 2, 3};
    uint64_t high = (uint32_t)jrand48(state);
    return (high << 32 | (uint32_t)jrand48(state)) % limit;
}
