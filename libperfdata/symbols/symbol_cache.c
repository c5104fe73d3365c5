#include "symbols/symbol_cache.h"

/* Enough for a few builds that take turns. */
enum { RECORDINGS_KEPT = 4 };

struct item {
    struct pd_native *native;
    unsigned idle_for; /* recordings */
};

struct pd_symbol_cache {
    pthread_mutex_t lock;
    VEC(struct item) items;
    /* The list that was read last. One thread at a time names the kernel. */
    char *list_path, *list;
    size_t list_size;
};

perfdata_error *pd_symbol_cache_create(struct pd_symbol_cache **cache)
{
    TRY_ALLOC(*cache = calloc(1, sizeof **cache));
    pthread_mutex_init(&(*cache)->lock, NULL);
    return NULL;
}

void pd_symbol_cache_free(struct pd_symbol_cache *cache)
{
    if (!cache)
        return;
    VEC_FOREACH (item, &cache->items)
        pd_native_free(item->native);
    VEC_FREE(&cache->items);
    pthread_mutex_destroy(&cache->lock);
    free(cache->list_path);
    free(cache->list);
    free(cache);
}

void pd_symbol_cache_tidy(struct pd_symbol_cache *cache)
{
    for (size_t i = cache ? cache->items.count : 0; i--;) {
        struct item *item = &cache->items.items[i];
        if (++item->idle_for > RECORDINGS_KEPT) {
            pd_native_free(item->native);
            *item = cache->items.items[--cache->items.count];
        }
    }
}

/* The members of a zip share their file, but not their build id or their headers. */
static bool is_same_file(const struct pd_elf *a, const struct pd_elf *b)
{
    if (!a->elf || !b->elf)
        return !a->elf && !b->elf && !a->file.failure && !b->file.failure;
    return pd_same_contents(&a->file.status, &b->file.status) &&
           pd_same_text(a->file.path, b->file.path) && a->size == b->size &&
           !memcmp(&a->build_id, &b->build_id, sizeof a->build_id) &&
           !memcmp(&a->header, &b->header, sizeof a->header);
}

static struct pd_native *take(struct pd_symbol_cache *cache, const struct pd_native *opened)
{
    struct pd_native *found = NULL;
    pthread_mutex_lock(&cache->lock);
    VEC_FOREACH (item, &cache->items) {
        if (is_same_file(&item->native->elf, &opened->elf) &&
            is_same_file(&item->native->debug, &opened->debug)) {
            found = item->native;
            *item = cache->items.items[--cache->items.count];
            break;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

perfdata_error *pd_symbol_cache_borrow(struct pd_symbol_cache *cache, struct pd_binary *binary,
                                       struct pd_native **native)
{
    TRY_ALLOC(*native = calloc(1, sizeof **native));
    TRY(pd_native_open(*native, binary));
    struct pd_native *known = cache && (*native)->elf.elf ? take(cache, *native) : NULL;
    if (!known)
        return pd_native_read(*native, binary);
    pd_native_free(*native);
    *native = known;
    if (known->dwarf.dwarf)
        pd_dwarf_set_binary(known->dwarf.dwarf, binary);
    return NULL;
}

/* What went wrong for one recording must be found out, and told, for each. */
static bool is_sound(const struct pd_native *native)
{
    struct pd_dwarf_gaps gaps = {0};
    if (native->dwarf.dwarf)
        gaps = pd_dwarf_gaps(native->dwarf.dwarf);
    return native->elf.elf && !native->elf.file.failure && !native->debug.file.failure &&
           !gaps.failed_file && !gaps.missing_split_file;
}

void pd_symbol_cache_return(struct pd_symbol_cache *cache, struct pd_native *native)
{
    if (cache && native && is_sound(native)) {
        pthread_mutex_lock(&cache->lock);
        perfdata_error *error = VEC_PUSH(&cache->items, (struct item){.native = native});
        pthread_mutex_unlock(&cache->lock);
        if (!error)
            return;
        perfdata_error_free(error);
    }
    pd_native_free(native);
}

perfdata_error *pd_symbol_cache_read_list(struct pd_symbol_cache *cache, int fd, const char *path,
                                          char **text, size_t *size)
{
    if (!cache)
        return pd_read_all(fd, path, text, size);
    if (!pd_same_text(cache->list_path, path)) {
        free(TAKE(cache->list_path));
        free(TAKE(cache->list));
        TRY(pd_read_all(fd, path, &cache->list, &cache->list_size));
        TRY_ALLOC(cache->list_path = strdup(path));
    }
    TRY_ALLOC(*text = malloc(cache->list_size + 1));
    memcpy(*text, cache->list, cache->list_size + 1);
    *size = cache->list_size;
    return NULL;
}
