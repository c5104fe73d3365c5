#include "jit/late.h"

#include "base/sort.h"

/* A program that was still running has since written the rest, as it exited. */
static perfdata_error *read_the_rest(struct pd_jits *jits)
{
    VEC_FOREACH (file, &jits->files)
        if (jits->live && (*file)->input_at_reading)
            TRY(pd_jit_file_read(*file, jits->finder, true));
    return NULL;
}

static bool is_taken(const struct pd_jits *jits, const char *path, size_t own_files)
{
    for (size_t i = 0; i < own_files; i++)
        if (jits->files.items[i]->source.codes.count &&
            !strcmp(basename(jits->files.items[i]->source.found), basename(path)))
            return true;
    return false;
}

static perfdata_error *read_strays(struct pd_jits *jits)
{
    AUTO(pd_strings_free) struct pd_strings paths = {0};
    jits->first_stray = jits->files.count;
    TRY(pd_list_perf_maps(jits->finder, &paths));
    VEC_FOREACH (path, &paths.list) {
        struct pd_jit_file *file;
        if (is_taken(jits, *path, jits->first_stray))
            continue;
        TRY(pd_jits_add_file(
            jits, (struct pd_jit_file){.source.path = *path, .path_is_final = true}, &file));
        TRY(pd_jit_file_read(file, jits->finder, true));
    }
    return NULL;
}

/* Each process has its code at random addresses, so they tell whose a map is. */
static perfdata_error *adopt_stray(struct pd_jits *jits, struct pd_jit *jit,
                                   const uint64_t *addresses, size_t count)
{
    if (!jits->first_stray)
        TRY(read_strays(jits));
    struct pd_jit_file *found = NULL;
    for (size_t i = jits->first_stray; i < jits->files.count; i++) {
        size_t covered = 0;
        for (size_t j = 0; j < count; j++)
            covered += pd_jit_latest(&jits->files.items[i]->source, addresses[j]) != 0;
        if (2 * covered <= count)
            continue;
        if (found)
            return NULL;
        found = jits->files.items[i];
    }
    return found ? pd_jit_add_view(jit, found, false) : NULL;
}

/* Replaces each of the addresses by its piece, or by 0. */
static perfdata_error *find_late_in(struct pd_jits *jits, uint32_t object, uint64_t *addresses,
                                    size_t count)
{
    struct pd_jit *jit = pd_jit_of(jits, object);
    bool has_map = false;
    VEC_FOREACH (view, &jit->views)
        has_map |= !view->source->is_dump && !view->inherited && view->source->codes.count;
    if (!has_map)
        TRY(adopt_stray(jits, jit, addresses, count));
    for (size_t i = 0; i < count; i++) {
        uint32_t piece = 0;
        for (enum pd_jit_rank rank = 0; rank < PD_JIT_RANKS; rank++)
            VEC_FOREACH (view, &jit->views)
                if (!piece && pd_jit_rank(view) == rank && !view->source->timed)
                    piece = pd_piece_of(jit, view, pd_jit_latest(view->source, addresses[i]));
        addresses[i] = piece;
    }
    return NULL;
}

perfdata_error *pd_jits_find_late(struct pd_jits *jits, struct pd_profile *profile)
{
    TRY(read_the_rest(jits));
    struct pd_frame *frames = profile->frames.items;
    AUTO_VEC VEC(struct pd_map_slot) by_object = {0};
    AUTO_VEC VEC(uint64_t) addresses = {0};
    for (size_t i = 1; i < profile->frames.count; i++)
        if (!frames[i].placement && pd_jit_of(jits, frames[i].object))
            TRY(VEC_PUSH(&by_object, (struct pd_map_slot){frames[i].object, {i}}));
    TRY(VEC_SORT(&by_object));
    for (size_t first = 0, end; first < by_object.count; first = end) {
        end = VEC_COUNT_UP_TO(&by_object, by_object.items[first].key);
        addresses.count = 0;
        for (size_t i = first; i < end; i++) {
            const struct pd_frame *frame = &frames[by_object.items[i].value];
            TRY(VEC_PUSH(&addresses, pd_frame_inside(frame)));
        }
        TRY(find_late_in(jits, by_object.items[first].key, addresses.items, addresses.count));
        for (size_t i = first; i < end; i++)
            frames[by_object.items[i].value].placement = addresses.items[i - first];
    }
    return NULL;
}
