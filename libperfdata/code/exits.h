/* Finding where a range of code may go, without decoding it, which would take ten times as long.
 * Every direct call and jump is found. So are bytes that only look like one, which does no harm. */
#ifndef PD_CODE_EXITS_H
#define PD_CODE_EXITS_H

#include "code/excerpt.h"

enum pd_exit_kind {
    PD_EXIT_CALL, /* goes to the start of a function */
    PD_EXIT_JUMP,
    PD_EXIT_SLOT, /* goes to the address that is stored there */
};

struct pd_possible_exit {
    uint64_t distance; /* from the start of the code; it wraps around */
    enum pd_exit_kind kind;
};

typedef VEC(struct pd_possible_exit) pd_possible_exits;

/* Replaces the list by the places outside the excerpt's bytes. A place may come more than once. */
perfdata_error *pd_find_exits(const struct pd_excerpt *excerpt, pd_possible_exits *exits);

#endif
