#include "names/short.h"

#include "names/pieces.h"

const char *pd_short_name(struct pd_arena *arena, const char *name)
{
    if (!strpbrk(name, "<([.:"))
        return name;
    AUTO(pd_name_pieces_free) struct pd_name_pieces pieces = {0};
    AUTO_VEC pd_chars text = {0};
    perfdata_error *error = pd_cut_name(name, &pieces) ?: pd_join_pieces(&pieces, &text);
    if (error) {
        perfdata_error_free(error);
        return NULL;
    }
    return !text.count || !strcmp(text.items, name) ? name
                                                    : pd_arena_copy(arena, text.items, text.count);
}

perfdata_error *pd_is_instance(const char *name, bool *is_instance)
{
    AUTO(pd_name_pieces_free) struct pd_name_pieces pieces = {0};
    TRY(pd_cut_name(name, &pieces));
    *is_instance = pieces.is_instance;
    return NULL;
}
