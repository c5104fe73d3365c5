#include "export/pieces.h"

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
    bool failed = ferror(memory);
    failed |= fclose(memory) || !pieces->text;
    return pd_first_error(error, failed ? pd_no_memory() : NULL);
}

void pd_pieces_free(struct pd_pieces *pieces)
{
    free(pieces->text);
    VEC_FREE(&pieces->starts);
}
