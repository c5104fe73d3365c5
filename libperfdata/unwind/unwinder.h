/* Finding the unwind rules at an address. All threads share the objects' tables, and each has an
 * unwinder, which caches what recent addresses led to. */
#pragma once

#include "jit/jit.h"
#include "unwind/cfi.h"
#include "unwind/depth.h"
#include "unwind/unwind.h"

enum { PD_RULE_CACHE_SIZE = 1 << 14, PD_TOPS_KEPT = 128 };

struct pd_unwind_tables {
    struct pd_finder *finder;
    struct pd_depths depths;
    const struct pd_arch *powerpc; /* if it was recorded on one */
    pthread_mutex_t lock;
    struct pd_map by_object; /* and processor; under the lock */
};

perfdata_error *pd_unwind_tables_init(struct pd_unwind_tables *tables, struct pd_finder *finder);
void pd_unwind_tables_free(struct pd_unwind_tables *tables);

/* It lives as long as the tables. */
perfdata_error *pd_cfi_of(struct pd_unwind_tables *tables, const struct pd_object *object,
                          const struct pd_arch *arch, struct pd_cfi **cfi);

/* What an address led to, in the memory maps with that stamp. */
struct pd_cached_rules {
    uint64_t address, stamp;
    const struct pd_rules *rules;
    uint32_t function;  /* by pd_function_key() */
    uint32_t jit_epoch; /* plus 1, in a process with a jitdump; else 0 */
    bool mapped;
    bool has_tables; /* its object has rules, if not for this address */
};

/* Set the first members and zero the rest. */
struct pd_unwinder {
    struct pd_unwind_tables *shared;
    struct pd_jits *jits; /* needed only for memory maps with a jitdump */
    const struct pd_map
        *probed_returns; /* may be NULL; the true return addresses, by pd_return_key() */

    struct pd_map by_jit_frames; /* by the address of their bytes */
    struct pd_cached_rules *cache;
    uint64_t last_tops[PD_TOPS_KEPT]; /* of the frames of the last walk, in the recorded process */
    size_t last_depth;
};

/* A call, by its thread and by the stack pointer that it returns with. */
static inline uint64_t pd_return_key(int32_t tid, uint64_t top)
{
    return pd_hash_pair((uint32_t)tid, top);
}

void pd_unwinder_free(struct pd_unwinder *unwinder);

/* As below, for an address that is not in the cache. */
perfdata_error *pd_cache_rules(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                               const struct pd_arch *arch, uint64_t address,
                               const struct pd_cached_rules **result);

/* The result, for a user address, lasts until the next call. */
static inline perfdata_error *pd_rules_at(struct pd_unwinder *unwinder,
                                          const struct pd_memory_map *memory_map,
                                          const struct pd_arch *arch, uint64_t address,
                                          const struct pd_cached_rules **result)
{
    const struct pd_cached_rules *entry = *result =
        unwinder->cache ? &unwinder->cache[pd_hash(address) % PD_RULE_CACHE_SIZE] : NULL;
    if (entry && entry->address == address && entry->stamp == memory_map->stamp &&
        (!entry->jit_epoch || entry->jit_epoch == unwinder->jits->epoch + 1))
        return NULL;
    return pd_cache_rules(unwinder, memory_map, arch, address, result);
}
