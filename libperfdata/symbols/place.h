/* What a source of names says of an address. */
#ifndef PD_SYMBOLS_PLACE_H
#define PD_SYMBOLS_PLACE_H

#include "base/vec.h"

/* One level of an inline chain. Either part may be unknown. */
struct pd_place {
    const char *function, *file;
    uint32_t line;
};

typedef VEC(struct pd_place) pd_places;

#endif
