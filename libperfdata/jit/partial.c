#include "jit/partial.h"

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

perfdata_error *pd_check_snapshot(const struct pd_jit *jit, const struct pd_jit_view *view,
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

perfdata_error *pd_check_cut_dump(const struct pd_jit *jit, const struct pd_jit_view *view,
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
