#include "unwind/frames.h"

enum { SMALLEST_CACHE = 1 << 10, LARGEST_CACHE = 1 << 16, CACHE_GROWTH = 4 };

/* The cache grows with the frames, and then starts empty. */
perfdata_error *pd_frames_begin_batch(struct pd_frames *frames, struct pd_batch *batch)
{
    size_t size = MAX(frames->cache_size, SMALLEST_CACHE);
    while (size < LARGEST_CACHE && size < 2 * frames->numbers.count)
        size *= CACHE_GROWTH;
    frames->batch = batch;
    if (size == frames->cache_size)
        return NULL;
    pd_table_free(TAKE(frames->cache), frames->cache_size * sizeof *frames->cache);
    frames->cache = pd_table_alloc(size * sizeof *frames->cache);
    frames->cache_size = frames->cache ? size : 0;
    TRY_ALLOC(frames->cache);
    return NULL;
}

void pd_frames_free(struct pd_frames *frames)
{
    pd_table_free(TAKE(frames->cache), frames->cache_size * sizeof *frames->cache);
    pd_map_free(&frames->regions);
    pd_map_free(&frames->numbers);
}

static perfdata_error *intern(struct pd_frames *frames, const struct pd_frame *frame,
                              uint32_t *number)
{
    uint64_t key = (uint64_t)frame->object << 36 | (uint64_t)frame->placement << 4 |
                   frame->inference << 2 | frame->kind;
    uint64_t region = pd_map_get(&frames->regions, key);
    if (!region)
        TRY(pd_map_add(&frames->regions, key, region = frames->regions.count + 1));
    key = pd_hash(region) + frame->offset; /* in one region, equal keys mean equal offsets */
    MAP_FOREACH_MATCH (slot, &frames->numbers, key) {
        *number = (uint32_t)slot->value;
        if (slot->value >> 32 == region)
            return NULL;
    }
    if ((*number = frames->numbers.count + 1) == PD_MOST_ITEMS)
        return pd_too_many("frames");
    TRY(VEC_PUSH(&frames->batch->new_frames, *frame));
    return pd_map_add(&frames->numbers, key, region << 32 | *number);
}

perfdata_error *pd_label_frame(struct pd_frames *frames, enum pd_label label, uint32_t *frame)
{
    return intern(frames, &(struct pd_frame){.offset = label, .kind = PD_FRAME_LABEL}, frame);
}

perfdata_error *pd_recognise_planted(struct pd_frames *frames,
                                     const struct pd_memory_map *memory_map,
                                     struct pd_address *outermost)
{
    const struct pd_mapping *mapping = pd_memory_map_find(memory_map, outermost->value);
    uint32_t piece = 0;
    if (mapping && !mapping->object && outermost->mode == MODE_USER)
        TRY(pd_jits_find(frames->jits, memory_map, mapping, outermost->value, &piece));
    if (piece && pd_piece_code(pd_jit_of(frames->jits, memory_map->jit->id), piece)->start ==
                     outermost->value)
        outermost->is_return = false;
    return NULL;
}

static perfdata_error *place_user_frame(struct pd_frames *frames,
                                        const struct pd_memory_map *memory_map, uint64_t inside,
                                        struct pd_frame *frame)
{
    const struct pd_mapping *mapping = pd_memory_map_find(memory_map, inside);
    if (!mapping)
        return NULL;
    TRY(pd_jits_find(frames->jits, memory_map, mapping, inside, &frame->placement));
    if (frame->placement || !mapping->object) {
        frame->object = memory_map->jit->id;
        return NULL;
    }
    frame->object = mapping->object->id;
    frame->offset -= mapping->bias;
    frame->address = 0;
    bool is_new;
    TRY(pd_placement_of(memory_map->placements, mapping, &frame->placement, &is_new));
    if (!is_new)
        return NULL;
    return VEC_PUSH(&frames->batch->new_placements,
                    (struct pd_placed_object){.space_id = memory_map->space_id,
                                              .object = frame->object,
                                              .placement = frame->placement,
                                              .bias = mapping->bias});
}

static perfdata_error *place(struct pd_frames *frames, const struct pd_memory_map *memory_map,
                             struct pd_address address, struct pd_frame *frame)
{
    *frame = (struct pd_frame){.offset = address.value,
                               .address = address.value,
                               .kind = pd_kind_of(address),
                               .inference = address.inference};
    uint64_t inside = address.value - address.is_return;
    if (address.mode == MODE_USER)
        return place_user_frame(frames, memory_map, inside, frame);
    if (address.mode == MODE_KERNEL) {
        const struct pd_mapping *module = pd_space_find(memory_map->modules, inside);
        const struct pd_object *object = module ? module->object : memory_map->kernel;
        frame->object = object ? object->id : PD_MADE_UP_KERNEL;
        frame->offset -= module ? module->bias : 0;
    }
    return NULL;
}

/* An address that nothing maps is not cached, since any new mapping can cover it. */
perfdata_error *pd_cache_frame(struct pd_frames *frames, const struct pd_memory_map *memory_map,
                               struct pd_address address, uint64_t tag)
{
    struct pd_cached_frame *pair = pd_cached_pair(frames, address.value), entry = pair[1];
    if (!pd_is_cached(frames, &entry, address.value, tag)) {
        struct pd_frame frame;
        entry = (struct pd_cached_frame){.address = address.value, .tag = tag};
        TRY(place(frames, memory_map, address, &frame));
        TRY(intern(frames, &frame, &entry.frame));
        if ((memory_map->jit && frame.object == memory_map->jit->id) ||
            (memory_map->has_jitdump && address.mode == MODE_USER))
            entry.jit_epoch = frames->jits->epoch + 1;
        if (!frame.object && address.mode == MODE_USER)
            entry.tag = 0;
    }
    pair[1] = pair[0];
    pair[0] = entry;
    return NULL;
}
