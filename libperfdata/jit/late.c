#include "jit/late.h"

/* Which names to believe of a source that describes only a part of a process's life.
 *
 * At other times its addresses may have held other code. Two functions are hardly ever sampled at
 * the very same address. So an address that was sampled at a time which the source describes shows
 * that its code was there from that address's first sample to its last. */

/* A frame in JIT code. */
struct pd_jit_frame {
    uint64_t address;
    struct pd_jit_seen seen;
    uint32_t piece;
};

/* The frames of one process, in the order of their first samples. */
typedef VEC(struct pd_jit_frame) pd_jit_frames;

/* A JVM frees methods all over its code cache at once, so a region is large. */
enum { REGION_BITS = 20 };

/* The last tenth of a process's samples, if under a fiftieth of its frames are unlisted. The map
 * was then written about when the recording ended, and is right for its end. Else UINT64_MAX. */
static uint64_t start_of_sound_end(const pd_jit_frames *frames)
{
    enum { END_SHARE = 10, UNLISTED_SHARE = 50 };
    uint64_t first = UINT64_MAX, last = 0, all = 0, unlisted = 0;
    VEC_FOREACH (frame, frames) {
        first = MIN(first, frame->seen.last);
        last = MAX(last, frame->seen.last);
    }
    uint64_t start = last - (last - first) / END_SHARE;
    VEC_FOREACH (frame, frames) {
        all += frame->seen.last >= start;
        unlisted += frame->seen.last >= start && !frame->piece;
    }
    return unlisted * UNLISTED_SHARE < all ? start : UINT64_MAX;
}

/* For each region, the time from which no unlisted code is sampled in it or next to it. */
static perfdata_error *find_settled(const pd_jit_frames *frames, struct pd_map *settled)
{
    uint64_t end = start_of_sound_end(frames);
    VEC_FOREACH (frame, frames) {
        uint64_t time = MIN(frame->seen.last + 1, end);
        for (int side = -1; side <= 1 && !frame->piece; side++) {
            uint64_t region = (frame->address >> REGION_BITS) + side;
            if (pd_map_get(settled, region) < time)
                TRY(pd_map_set(settled, region, time));
        }
    }
    return NULL;
}

/* Both clear the pieces of `view` that are not to be believed.
 *
 * A JVM writes its perf map at one moment, mostly at its exit, without the methods that it has
 * freed. Headers and data lie between methods, so some samples in those fall where the map has
 * nothing. They show which memory still held other code, and until when. */
static perfdata_error *check_snapshot(const struct pd_jit *jit, const struct pd_jit_view *view,
                                      pd_jit_frames *frames)
{
    AUTO(pd_map_free) struct pd_map settled = {0};
    AUTO(pd_map_free) struct pd_map believed = {0};
    TRY(find_settled(frames, &settled));
    VEC_FOREACH (frame, frames) {
        uint32_t number = pd_number_in(jit, view, frame->piece);
        if (!number || pd_map_get(&believed, number))
            continue;
        if (frame->seen.last >= pd_map_get(&settled, frame->address >> REGION_BITS))
            TRY(pd_map_add(&believed, number, true));
        else
            frame->piece = 0;
    }
    return NULL;
}

/* A runtime that is killed loses the end of its jitdump. */
static perfdata_error *check_cut_dump(const struct pd_jit *jit, const struct pd_jit_view *view,
                                      pd_jit_frames *frames)
{
    AUTO(pd_map_free) struct pd_map there_until = {0};
    uint64_t end = VEC_LAST(&view->source->codes)->time;
    VEC_FOREACH (frame, frames) {
        uint32_t number = pd_number_in(jit, view, frame->piece);
        if (!number)
            continue;
        uint64_t until = pd_map_get(&there_until, number);
        if (frame->seen.first > MAX(end, until))
            frame->piece = 0;
        else if (frame->seen.last > until)
            TRY(pd_map_set(&there_until, number, frame->seen.last));
    }
    return NULL;
}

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

static bool covers_most(const struct pd_jit_source *source, const pd_jit_frames *frames)
{
    size_t unnamed = 0, covered = 0;
    VEC_FOREACH (frame, frames) {
        unnamed += !frame->piece;
        covered += !frame->piece && pd_jit_latest(source, frame->address);
    }
    return 2 * covered > unnamed;
}

/* Each process has its code at random addresses, so they tell whose a map is. */
static perfdata_error *adopt_stray(struct pd_jits *jits, struct pd_jit *jit,
                                   const pd_jit_frames *frames)
{
    if (!jits->first_stray)
        TRY(read_strays(jits));
    struct pd_jit_file *found = NULL;
    for (size_t i = jits->first_stray; i < jits->files.count; i++) {
        if (!covers_most(&jits->files.items[i]->source, frames))
            continue;
        if (found)
            return NULL;
        found = jits->files.items[i];
    }
    return found ? pd_jit_add_view(jit, found, false) : NULL;
}

static bool has_own_map(const struct pd_jit *jit)
{
    VEC_FOREACH (view, &jit->views)
        if (pd_jit_rank(view) == PD_JIT_OWN_MAP && view->source->codes.count)
            return true;
    return false;
}

static bool lacks_names(const pd_jit_frames *frames)
{
    VEC_FOREACH (frame, frames)
        if (!frame->piece)
            return true;
    return false;
}

/* The first view without times that has any code at `address`, or NULL. */
static const struct pd_jit_view *first_to_list(const struct pd_jit *jit, uint64_t address)
{
    for (enum pd_jit_rank rank = 0; rank < PD_JIT_RANKS; rank++)
        VEC_FOREACH (view, &jit->views)
            if (pd_jit_rank(view) == rank && !view->source->timed &&
                pd_jit_latest(view->source, address))
                return view;
    return NULL;
}

static void name_unique(const struct pd_jit *jit, struct pd_jit_frame *frame)
{
    const struct pd_jit_view *view = first_to_list(jit, frame->address);
    uint32_t number = view ? pd_jit_latest(view->source, frame->address) : 0;
    if (number && !pd_jit_code(view->source, number)->reused)
        frame->piece = pd_piece_of(jit, view, number);
}

/* Goes through the source again, frame by frame. What is known can be far behind for a while: at
 * the start of a recording of a running process, or after much was compiled between two samples.
 * It catches up within some frames, so each is judged by what is known that much later. */
static perfdata_error *follow_order(const struct pd_jit *jit, const struct pd_jit_view *view,
                                    pd_jit_frames *frames)
{
    enum { HINDSIGHT = 64 }; /* frames */
    AUTO(pd_jit_view_free) struct pd_jit_view again = {.source = view->source};
    for (size_t i = 0; i < frames->count + HINDSIGHT; i++) {
        if (i < frames->count) {
            struct pd_jit_frame *frame = &frames->items[i];
            uint32_t number;
            TRY(pd_jit_view_find(&again, frame->address, &number));
            if (!frame->piece && number == pd_jit_latest(view->source, frame->address) &&
                first_to_list(jit, frame->address) == view)
                frame->piece = pd_piece_of(jit, view, number);
        }
        if (i >= HINDSIGHT) {
            struct pd_jit_frame *frame = &frames->items[i - HINDSIGHT];
            uint32_t number = pd_number_in(jit, view, frame->piece);
            if (number && pd_jit_may_be_gone(view->source, number, frame->address, again.written))
                frame->piece = 0;
        }
    }
    return NULL;
}

static void count_unnamed(struct pd_jit *jit, const pd_jit_frames *frames)
{
    jit->frames = frames->count;
    VEC_FOREACH (frame, frames) {
        const struct pd_jit_view *view = frame->piece ? NULL : first_to_list(jit, frame->address);
        jit->unlisted += !frame->piece && !view;
        jit->undecided += view != NULL;
        if (view)
            jit->undecided_in = view->source;
    }
}

static perfdata_error *find_late_in(struct pd_jits *jits, struct pd_jit *jit, pd_jit_frames *frames)
{
    VEC_FOREACH (view, &jit->views)
        if (!view->inherited && pd_jit_is_cut(view->source) && !has_own_map(jit))
            TRY(check_cut_dump(jit, view, frames));
    if (!has_own_map(jit) && lacks_names(frames))
        TRY(adopt_stray(jits, jit, frames));
    VEC_FOREACH (frame, frames)
        if (!frame->piece)
            name_unique(jit, frame);
    VEC_FOREACH (view, &jit->views) {
        if (view->source->timed || view->inherited)
            continue;
        if (view->source->has_reuse)
            TRY(follow_order(jit, view, frames));
        if (view->source->is_snapshot)
            TRY(check_snapshot(jit, view, frames));
    }
    count_unnamed(jit, frames);
    return NULL;
}

/* Without the samples, all that is known of a frame is its place in the order. */
static struct pd_jit_seen seen(const struct pd_jits *jits, uint32_t frame)
{
    return frame < jits->seen.count && jits->seen.items[frame].last
               ? jits->seen.items[frame]
               : (struct pd_jit_seen){frame, frame};
}

perfdata_error *pd_jits_find_late(struct pd_jits *jits, struct pd_profile *profile)
{
    TRY(read_the_rest(jits));
    struct pd_frame *frames = profile->frames.items;
    AUTO_VEC VEC(struct pd_map_slot) by_object = {0};
    AUTO_VEC pd_jit_frames own = {0};
    for (size_t i = 1; i < profile->frames.count; i++)
        if (pd_jit_of(jits, frames[i].object))
            TRY(VEC_PUSH(&by_object, (struct pd_map_slot){frames[i].object, {i}}));
    TRY(VEC_SORT(&by_object));
    for (size_t first = 0, end; first < by_object.count; first = end) {
        struct pd_jit *jit = pd_jit_of(jits, by_object.items[first].key);
        end = VEC_COUNT_UP_TO(&by_object, by_object.items[first].key);
        own.count = 0;
        for (size_t i = first; i < end; i++) {
            uint32_t id = by_object.items[i].value;
            TRY(VEC_PUSH(&own, (struct pd_jit_frame){pd_frame_inside(&frames[id]), seen(jits, id),
                                                     frames[id].placement}));
        }
        TRY(find_late_in(jits, jit, &own));
        for (size_t i = first; i < end; i++)
            frames[by_object.items[i].value].placement = own.items[i - first].piece;
    }
    return NULL;
}
