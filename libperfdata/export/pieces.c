#include "export/pieces.h"

#include "base/file.h"

perfdata_error *pd_pieces_format(struct pd_pieces *pieces, size_t count, pd_piece_fn *format,
                                 const void *context)
{
    TRY(VEC_EXTEND(&pieces->starts, count + 1));
    size_t size;
    FILE *memory = open_memstream(&pieces->text, &size);
    TRY_ALLOC(memory);
    perfdata_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        error = format(context, i, memory);
        pieces->starts.items[i + 1] = ftell(memory);
    }
    return pd_first_error(error, pd_close_memory(memory, &pieces->text));
}

void pd_pieces_free(struct pd_pieces *pieces)
{
    free(pieces->text);
    VEC_FREE(&pieces->starts);
}
