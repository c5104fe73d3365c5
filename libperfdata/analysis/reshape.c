#include "analysis/reshape.h"

#include "model/pattern.h"
#include "model/stacks.h"

perfdata_error *pd_drop_inlined(struct pd_draft *draft)
{
    TRY(pd_draft_own_frames(draft));
    VEC_FOREACH (frame, &draft->profile.frames) {
        if (frame->levels) {
            frame->first_location += frame->levels - 1;
            frame->levels = 1;
        }
    }
    return NULL;
}

perfdata_error *pd_cut_callers(struct pd_draft *draft, const bool *marks)
{
    struct pd_profile *profile = &draft->profile;
    size_t frame_count = profile->frames.count;
    TRY(pd_draft_own_frames(draft));
    TRY(pd_draft_own_stacks(draft));
    AUTO_FREE uint32_t *as_root = calloc(frame_count, sizeof *as_root);
    AUTO_FREE bool *is_below = calloc(profile->stacks.count, sizeof *is_below);
    TRY_ALLOC(as_root && is_below);
    for (uint32_t i = 1; i < frame_count; i++) {
        struct pd_frame cut = profile->frames.items[i];
        cut.levels = pd_marked_levels(profile, marks, i);
        if (cut.levels == profile->frames.items[i].levels) {
            as_root[i] = i;
        } else if (cut.levels) {
            as_root[i] = profile->frames.count;
            TRY(VEC_PUSH(&profile->frames, cut));
        }
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack *stack = &profile->stacks.items[i];
        is_below[i] = is_below[stack->parent] || as_root[stack->frame];
        if (is_below[i] && !is_below[stack->parent])
            *stack = (struct pd_stack){.frame = as_root[stack->frame]};
    }
    return NULL;
}

/* A frame that loses all its levels is marked in `gone`, and stays as it was. */
static perfdata_error *hide_levels(struct pd_profile *profile, const bool *hidden, size_t number,
                                   bool *gone)
{
    struct pd_frame *frame = &profile->frames.items[number];
    size_t first = profile->locations.count;
    if (!memchr(&hidden[frame->first_location], true, frame->levels))
        return NULL;
    for (size_t i = frame->first_location; i < frame->first_location + frame->levels; i++)
        if (!hidden[i])
            TRY(VEC_PUSH(&profile->locations, profile->locations.items[i]));
    gone[number] = profile->locations.count == first;
    if (!gone[number]) {
        frame->first_location = first;
        frame->levels = profile->locations.count - first;
    }
    return NULL;
}

perfdata_error *pd_hide_locations(struct pd_draft *draft, const bool *hidden)
{
    struct pd_profile *profile = &draft->profile;
    TRY(pd_draft_own_frames(draft));
    TRY(pd_draft_own_stacks(draft));
    AUTO_FREE bool *gone = calloc(profile->frames.count, sizeof *gone);
    uint32_t *moved = draft->new_stacks = calloc(profile->stacks.count, sizeof *moved), empty = 0;
    TRY_ALLOC(gone && moved);
    for (size_t i = 1; i < profile->frames.count; i++)
        TRY(hide_levels(profile, hidden, i, gone));
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack *stack = &profile->stacks.items[i];
        uint32_t parent = moved[stack->parent] == empty ? 0 : moved[stack->parent];
        if (gone[stack->frame] && (parent || empty)) {
            moved[i] = parent ?: empty;
            continue;
        }
        if (gone[stack->frame]) { /* the first stack that is empty stands for all */
            empty = i;
            TRY(pd_draft_add_label(draft, "[hidden]", &stack->frame));
        }
        stack->parent = parent;
        moved[i] = i;
    }
    return NULL;
}

struct folder {
    struct pd_profile *profile;
    const bool *marks;
    pd_path levels;       /* of the frame that is being made, outermost first */
    struct pd_map frames; /* those that were made, by a hash of their place and their levels */
};

static void free_folder(struct folder *folder)
{
    VEC_FREE(&folder->levels);
    pd_map_free(&folder->frames);
}

/* If the function is on the way to `*parent` and the levels, cuts those back to its caller. */
static perfdata_error *cut_back(struct folder *folder, uint32_t function, uint32_t *parent,
                                bool *was_cut)
{
    const struct pd_profile *profile = folder->profile;
    const struct pd_location *locations = profile->locations.items;
    for (size_t i = 0; i < folder->levels.count; i++) {
        if (locations[folder->levels.items[i]].function == function) {
            folder->levels.count = i;
            *was_cut = true;
            return NULL;
        }
    }
    for (uint32_t stack = *parent; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++) {
            if (locations[frame->first_location + level].function != function)
                continue;
            *parent = profile->stacks.items[stack].parent;
            *was_cut |= folder->levels.count || level + 1 < frame->levels;
            folder->levels.count = 0;
            for (uint32_t outer = frame->levels - 1; outer > level; outer--)
                TRY(VEC_PUSH(&folder->levels, frame->first_location + outer));
            return NULL;
        }
    }
    return NULL;
}

static bool has_levels(const struct folder *folder, const struct pd_frame *frame)
{
    const struct pd_location *locations = folder->profile->locations.items;
    bool same = frame->levels == folder->levels.count;
    for (size_t i = 0; same && i < frame->levels; i++)
        same = !memcmp(&locations[frame->first_location + frame->levels - 1 - i],
                       &locations[folder->levels.items[i]], sizeof *locations);
    return same;
}

/* Sets `*number` to a frame at its place that has the folder's levels. */
static perfdata_error *remake_frame(struct folder *folder, uint32_t *number)
{
    struct pd_profile *profile = folder->profile;
    struct pd_frame frame = profile->frames.items[*number];
    uint64_t hash = *number;
    VEC_FOREACH (level, &folder->levels)
        hash = pd_hash_pair(
            hash, pd_hash_bytes(&profile->locations.items[*level], sizeof(struct pd_location)));
    MAP_FOREACH_MATCH (slot, &folder->frames, hash) {
        if (has_levels(folder, &profile->frames.items[slot->value])) {
            *number = slot->value;
            return NULL;
        }
    }
    if (folder->levels.count > UINT16_MAX || profile->locations.count > PD_MOST_ITEMS)
        return pd_too_many("inlined calls");
    frame.first_location = profile->locations.count;
    frame.levels = folder->levels.count;
    for (size_t i = frame.levels; i--;)
        TRY(VEC_PUSH(&profile->locations, profile->locations.items[folder->levels.items[i]]));
    *number = profile->frames.count;
    TRY(VEC_PUSH(&profile->frames, frame));
    return pd_map_add(&folder->frames, hash, *number);
}

/* Its parent is folded already, so has each marked function once at most. */
static perfdata_error *fold_stack(struct folder *folder, struct pd_stack *stack)
{
    struct pd_frame frame = folder->profile->frames.items[stack->frame];
    bool has_other_levels = false;
    folder->levels.count = 0;
    for (uint32_t location = frame.first_location + frame.levels;
         location-- > frame.first_location;) {
        uint32_t function = folder->profile->locations.items[location].function;
        if (folder->marks[function])
            TRY(cut_back(folder, function, &stack->parent, &has_other_levels));
        TRY(VEC_PUSH(&folder->levels, location));
    }
    return has_other_levels ? remake_frame(folder, &stack->frame) : NULL;
}

perfdata_error *pd_fold_recursion(struct pd_draft *draft, const bool *marks, struct pd_stop stop)
{
    AUTO(free_folder) struct folder folder = {.profile = &draft->profile, .marks = marks};
    TRY(pd_draft_own_frames(draft));
    TRY(pd_draft_own_stacks(draft));
    for (size_t i = 1; i < draft->profile.stacks.count; i++) {
        TRY(pd_stop_check_at(stop, i));
        TRY(fold_stack(&folder, &draft->profile.stacks.items[i]));
    }
    return NULL;
}
