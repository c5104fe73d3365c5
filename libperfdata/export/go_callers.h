/* The calls of Go functions that frame pointers miss.
 *
 * On x86-64 the kernel skips the caller of a function that has no frame, or has yet to set it up.
 * Small leaves have none, and their calls are the very ones that `go build -pgo` would inline. The
 * stored code shows where that happened, and mostly who the caller was: the next frame's call leads
 * to it, and it calls the leaf. */
#pragma once

#include "analysis/selection.h"

/* All zero is empty. */
struct pd_go_callers {
    struct pd_edited_profile edited; /* the selection's profile, with frames for the missed calls */
    struct pd_map missed;            /* those frames, by stack */
};

/* The selection has been loaded. */
perfdata_error *pd_go_callers_find(struct pd_go_callers *callers,
                                   const perfdata_selection *selection);
void pd_go_callers_free(struct pd_go_callers *callers);

/* The frame that belongs between a stack's own and its parent's, or 0. */
static inline uint32_t pd_missed_caller(const struct pd_go_callers *callers, uint32_t stack)
{
    return pd_map_get(&callers->missed, stack);
}
