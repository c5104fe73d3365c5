#include "names/copied.h"

#include "base/text.h"

/* A group is known by how much is shown before it, and by its first byte. */
static bool has_group(const struct pd_name_pieces *pieces, size_t shown, char first)
{
    for (size_t i = 0, before = 0; i < pieces->list.count; i++) {
        const struct pd_name_piece *piece = &pieces->list.items[i];
        if (piece->role == PD_SHOWN)
            before += piece->length;
        else if (piece->group == i && before == shown && *piece->text == first)
            return true;
    }
    return false;
}

static void open_groups(struct pd_name_pieces *pieces, const struct pd_name_pieces *model)
{
    for (size_t i = 0, shown = 0; i < pieces->list.count; i++) {
        struct pd_name_piece *piece = &pieces->list.items[i];
        shown += piece->role == PD_SHOWN ? piece->length : 0;
        piece->opens =
            piece->role != PD_SHOWN && piece->group == i && has_group(model, shown, *piece->text);
        piece->revealed = memmem(piece->text, piece->length, "...", 3) ? PD_WHOLE : PD_TAIL;
    }
}

perfdata_error *pd_copied_name_read(struct pd_copied_name *display_name, const char *text)
{
    TRY(pd_cut_name(text, &display_name->own));
    TRY(pd_join_pieces(&display_name->own, &display_name->short_name));
    open_groups(&display_name->own, &display_name->own);
    TRY(pd_join_pieces(&display_name->own, &display_name->pattern));
    for (char *dots = display_name->pattern.items; (dots = strstr(dots, "..."));)
        memset(dots, '*', 3);
    return NULL;
}

perfdata_error *pd_spell_like_display_name(struct pd_copied_name *display_name, const char *name,
                                           const char **spelled)
{
    TRY(pd_cut_name(name, &display_name->other));
    open_groups(&display_name->other, &display_name->own);
    TRY(pd_join_pieces(&display_name->other, &display_name->spelled));
    *spelled = display_name->spelled.items;
    return NULL;
}

void pd_copied_name_free(struct pd_copied_name *display_name)
{
    VEC_FREE(&display_name->short_name);
    VEC_FREE(&display_name->pattern);
    pd_name_pieces_free(&display_name->own);
    pd_name_pieces_free(&display_name->other);
    VEC_FREE(&display_name->spelled);
}
