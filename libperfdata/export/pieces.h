/* Text that is formatted once and written many times, such as a frame's line. */
#ifndef PD_EXPORT_PIECES_H
#define PD_EXPORT_PIECES_H

#include "base/vec.h"

#include <stdio.h>

/* All zero is empty. */
struct pd_pieces {
    char *text;
    VEC(size_t) starts; /* and the end of the last */
};

/* Writes the piece called `number` to `out`. */
typedef perfdata_error *pd_piece_fn(const void *context, size_t number, FILE *out);

/* Formats the pieces from 0 up to `count`. The caller frees them even on failure. */
perfdata_error *pd_pieces_format(struct pd_pieces *pieces, size_t count, pd_piece_fn *format,
                                 const void *context);
void pd_pieces_free(struct pd_pieces *pieces);

static inline void pd_pieces_put(const struct pd_pieces *pieces, size_t number, FILE *out)
{
    const size_t *start = &pieces->starts.items[number];
    fwrite_unlocked(pieces->text + start[0], 1, start[1] - start[0], out);
}

#endif
