#include "view/cache.h"

static void free_cached(struct pd_cached **variable)
{
    struct pd_cached *cached = TAKE(*variable);
    if (!cached)
        return;
    pd_tracks_free(&cached->tracks);
    pd_functions_free(&cached->functions);
    perfdata_selection_free(cached->selection);
    pd_filter_free(&cached->shape_filter);
    pd_filter_free(&cached->scope_filter);
    free(cached);
}

static perfdata_error *make_cached(perfdata_db *db, const struct pd_question *question,
                                   struct pd_cached **result)
{
    AUTO(free_cached) struct pd_cached *cached = calloc(1, sizeof *cached);
    TRY_ALLOC(cached);
    TRY(pd_asked_filter(question, PD_SHAPE, &cached->shape_filter));
    TRY(perfdata_select(db, &cached->shape_filter, &cached->selection));
    cached->shape = pd_hash_part(question, PD_SHAPE);
    *result = TAKE(cached);
    return NULL;
}

static bool fits(const struct pd_cached *cached, const struct pd_question *question)
{
    const perfdata_selection *selection = cached->selection;
    bool ends_at_waiter = pd_can_end_at_waiter(selection) && pd_asked(question, "end-at-waiter");
    return cached->shape == pd_hash_part(question, PD_SHAPE) &&
           selection->filter.end_at_waiter == ends_at_waiter;
}

/* Leaves it first. */
static perfdata_error *find_or_make(struct pd_cache *cache, perfdata_db *db,
                                    const struct pd_question *question)
{
    size_t place = 0;
    while (place + 1 < PD_CACHED_SHAPES && cache->recent[place] &&
           !fits(cache->recent[place], question))
        place++;
    if (!cache->recent[place] || !fits(cache->recent[place], question)) {
        free_cached(&cache->recent[place]);
        TRY(make_cached(db, question, &cache->recent[place]));
    }
    struct pd_cached *found = cache->recent[place];
    for (; place; place--)
        cache->recent[place] = cache->recent[place - 1];
    cache->recent[0] = found;
    return NULL;
}

perfdata_error *pd_cache_find(struct pd_cache *cache, perfdata_db *db,
                              const struct pd_question *question, struct pd_cached **result)
{
    unsigned version = cache->version;
    TRY(pd_poll_version(db, &cache->version));
    if (cache->version != version)
        pd_cache_free(cache);
    TRY(find_or_make(cache, db, question));
    struct pd_cached *cached = *result = cache->recent[0];
    perfdata_selection *selection = cached->selection;
    selection->stop = question->stop;
    selection->filter.stop = question->stop.wanted;
    selection->filter.stop_context = question->stop.context;
    TRY(pd_selection_load(selection));
    TRY(pd_functions_list(&cached->functions, selection->profile));
    return pd_functions_search(&cached->functions, pd_asked(question, "search"), question->stop);
}

perfdata_error *pd_cached_narrow(struct pd_cached *cached, const struct pd_question *question)
{
    uint64_t scope = pd_hash_part(question, PD_SCOPE);
    if (scope != cached->scope) {
        AUTO(pd_filter_free) struct perfdata_filter filter = {0};
        TRY(pd_asked_filter(question, PD_SCOPE, &filter));
        TRY(pd_selection_narrow(cached->selection, &filter));
        SWAP(cached->scope_filter, filter);
        cached->scope = scope;
    }
    return pd_selection_reach(cached->selection);
}

void pd_cache_free(struct pd_cache *cache)
{
    for (size_t i = 0; i < PD_CACHED_SHAPES; i++)
        free_cached(&cache->recent[i]);
}
