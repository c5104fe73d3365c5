#include "unwind/unwinder.h"

perfdata_error *pd_unwind_tables_init(struct pd_unwind_tables *tables, struct pd_finder *finder)
{
    *tables = (struct pd_unwind_tables){.finder = finder, .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *arch = finder->header->arch;
    if (arch && pd_starts_with(arch, "ppc"))
        tables->powerpc = pd_starts_with(arch, "ppc64") ? &pd_ppc64 : &pd_ppc;
    return pd_depths_init(&tables->depths, finder);
}

static void free_all(struct pd_map *cfis)
{
    MAP_FOREACH (slot, cfis)
        pd_cfi_free(slot->pointer);
    pd_map_free(cfis);
}

void pd_unwind_tables_free(struct pd_unwind_tables *tables)
{
    free_all(&tables->by_object);
}

void pd_unwinder_free(struct pd_unwinder *unwinder)
{
    free_all(&unwinder->by_jit_frames);
    pd_table_free(TAKE(unwinder->cache), PD_RULE_CACHE_SIZE * sizeof *unwinder->cache);
}

/* Takes over `cfi`, which was made with that outcome. */
static perfdata_error *keep(struct pd_map *cfis, uint64_t key, struct pd_cfi *cfi,
                            perfdata_error *error)
{
    error = error ?: pd_map_add_pointer(cfis, key, cfi);
    if (error)
        pd_cfi_free(cfi);
    return error;
}

static perfdata_error *ask(struct pd_cfi *cfi, const struct pd_object *object, uint64_t offset,
                           struct pd_cached_rules *entry)
{
    struct pd_found_rules found = {0};
    TRY(pd_cfi_rules(cfi, offset, &found));
    entry->rules = found.rules;
    entry->function =
        pd_function_key(object, (object ? offset : entry->address) - found.in_function);
    entry->has_tables = found.has_tables;
    return NULL;
}

/* A jitdump's rules are written for a file in which they follow the code, at a multiple of 8. */
static perfdata_error *find_jit_rules(struct pd_unwinder *unwinder,
                                      const struct pd_memory_map *memory_map,
                                      const struct pd_arch *arch, const struct pd_mapping *mapping,
                                      struct pd_cached_rules *entry)
{
    enum { CODE_ADDRESS = 0x1000 };
    uint32_t piece;
    TRY(pd_jits_find(unwinder->jits, memory_map, mapping, entry->address, &piece));
    entry->jit_epoch = unwinder->jits->epoch + 1;
    const struct pd_jit *jit = pd_jit_of(unwinder->jits, memory_map->jit->id);
    const struct pd_jit_code *code = piece ? pd_piece_code(jit, piece) : NULL;
    if (!code || !code->frames)
        return NULL;
    struct pd_cursor frames = pd_piece_source(jit, piece)->frames.items[code->frames - 1];
    struct pd_cfi *cfi = pd_map_get_pointer(&unwinder->by_jit_frames, (uintptr_t)frames.at);
    if (!cfi) {
        perfdata_error *error =
            pd_cfi_open_frames(arch, frames, CODE_ADDRESS + roundup(code->size, 8), &cfi);
        TRY(keep(&unwinder->by_jit_frames, (uintptr_t)frames.at, cfi, error));
    }
    return ask(cfi, NULL, entry->address - code->start + CODE_ADDRESS, entry);
}

/* The lock is held. */
static perfdata_error *cfi_of(struct pd_unwind_tables *tables, const struct pd_object *object,
                              const struct pd_arch *arch, struct pd_cfi **cfi)
{
    uint64_t key = (uint64_t)object->id << 16 | arch->elf_machine;
    if ((*cfi = pd_map_get_pointer(&tables->by_object, key)))
        return NULL;
    struct pd_binary *binary;
    TRY(pd_finder_binary(tables->finder, object, &binary));
    perfdata_error *error = pd_cfi_create(binary, arch, cfi);
    return keep(&tables->by_object, key, *cfi, error);
}

perfdata_error *pd_cfi_of(struct pd_unwind_tables *tables, const struct pd_object *object,
                          const struct pd_arch *arch, struct pd_cfi **cfi)
{
    pthread_mutex_lock(&tables->lock);
    perfdata_error *error = cfi_of(tables, object, arch, cfi);
    pthread_mutex_unlock(&tables->lock);
    return error;
}

static perfdata_error *find_rules(struct pd_unwinder *unwinder,
                                  const struct pd_memory_map *memory_map,
                                  const struct pd_arch *arch, struct pd_cached_rules *entry)
{
    const struct pd_mapping *mapping = pd_memory_map_find(memory_map, entry->address);
    entry->mapped = mapping;
    if (mapping && memory_map->has_jitdump)
        TRY(find_jit_rules(unwinder, memory_map, arch, mapping, entry));
    if (!mapping || !mapping->object || entry->rules)
        return NULL;
    struct pd_cfi *cfi;
    TRY(pd_cfi_of(unwinder->shared, mapping->object, arch, &cfi));
    return ask(cfi, mapping->object, entry->address - mapping->bias, entry);
}

perfdata_error *pd_cache_rules(struct pd_unwinder *unwinder, const struct pd_memory_map *memory_map,
                               const struct pd_arch *arch, uint64_t address,
                               const struct pd_cached_rules **result)
{
    if (!unwinder->cache)
        TRY_ALLOC(unwinder->cache = pd_table_alloc(PD_RULE_CACHE_SIZE * sizeof *unwinder->cache));
    struct pd_cached_rules *entry = &unwinder->cache[pd_hash(address) % PD_RULE_CACHE_SIZE];
    *entry = (struct pd_cached_rules){
        .address = address, .stamp = memory_map->stamp, .function = pd_function_key(NULL, address)};
    *result = entry;
    return find_rules(unwinder, memory_map, arch, entry);
}
