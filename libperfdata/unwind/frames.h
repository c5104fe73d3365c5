/* From addresses to frames, each of which is made once. Recent addresses are cached. One thread at
 * a time asks, in the order of time, since that is how JIT code is followed. */
#pragma once

#include "jit/jit.h"
#include "unwind/batch.h"

struct pd_cached_frame {
    uint64_t address;
    uint64_t tag; /* the stamp of the mappings, the mode, the inference and the kind */
    uint32_t frame;
    uint32_t jit_epoch; /* plus 1, where JIT code may come or go; else 0 */
};

/* Set the first member and zero the rest. */
struct pd_frames {
    struct pd_jits *jits;

    struct pd_batch *batch; /* which gets the new frames and placements */
    struct pd_map regions;  /* the frames of one differ only in their offsets */
    struct pd_map numbers;
    struct pd_cached_frame *cache;
    size_t cache_size; /* a power of two */
};

perfdata_error *pd_frames_begin_batch(struct pd_frames *frames, struct pd_batch *batch);
void pd_frames_free(struct pd_frames *frames);

perfdata_error *pd_label_frame(struct pd_frames *frames, enum pd_label label, uint32_t *frame);

/* A runtime can start a stack with the address of a function, for the outermost one to return to.
 * No call left that, so it is no return address. */
perfdata_error *pd_recognise_planted(struct pd_frames *frames,
                                     const struct pd_memory_map *memory_map,
                                     struct pd_address *outermost);

static inline enum pd_frame_kind pd_kind_of(struct pd_address address)
{
    return address.is_function ? PD_FRAME_FUNCTION : (enum pd_frame_kind)address.is_return;
}

/* An address has a pair of entries, of which the first is the newer. */
static inline struct pd_cached_frame *pd_cached_pair(const struct pd_frames *frames,
                                                     uint64_t address)
{
    return &frames->cache[address * UINT64_C(0x9e3779b97f4a7c15) >> 40 & (frames->cache_size - 2)];
}

static inline bool pd_is_cached(const struct pd_frames *frames, const struct pd_cached_frame *entry,
                                uint64_t address, uint64_t tag)
{
    /* With one branch, since it cannot be foreseen whether a frame is a JIT's. */
    return !((entry->address ^ address) | (entry->tag ^ tag) |
             (uint64_t)(entry->jit_epoch != 0) * (entry->jit_epoch ^ (frames->jits->epoch + 1)));
}

/* Makes the first entry of the pair that of the address. */
perfdata_error *pd_cache_frame(struct pd_frames *frames, const struct pd_memory_map *memory_map,
                               struct pd_address address, uint64_t tag);

static inline perfdata_error *pd_frame_at(struct pd_frames *frames,
                                          const struct pd_memory_map *memory_map,
                                          struct pd_address address, uint32_t *frame)
{
    uint64_t stamp =
        address.mode == MODE_USER ? memory_map->mapped_stamp : memory_map->kernel_stamp;
    uint64_t tag =
        (stamp + 1) << 7 | address.mode << 4 | address.inference << 2 | pd_kind_of(address);
    const struct pd_cached_frame *entry = pd_cached_pair(frames, address.value);
    if (!pd_is_cached(frames, entry, address.value, tag))
        TRY(pd_cache_frame(frames, memory_map, address, tag));
    *frame = entry->frame;
    return NULL;
}
