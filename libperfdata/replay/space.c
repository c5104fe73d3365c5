#include "replay/space.h"

struct pd_space *pd_space_share(struct pd_space *space)
{
    if (space)
        space->holders++;
    return space;
}

void pd_space_release(struct pd_space *space)
{
    if (!space || --space->holders)
        return;
    VEC_FREE(&space->mappings);
    free(space);
}

static perfdata_error *make_private(struct pd_space **space)
{
    struct pd_space *shared = *space;
    if (shared && shared->holders == 1)
        return NULL;
    AUTO_FREE struct pd_space *copy = calloc(1, sizeof *copy);
    TRY_ALLOC(copy);
    copy->holders = 1;
    if (shared && shared->mappings.count) {
        TRY(VEC_EXTEND(&copy->mappings, shared->mappings.count));
        memcpy(copy->mappings.items, shared->mappings.items,
               shared->mappings.count * sizeof(struct pd_mapping));
    }
    pd_space_release(shared);
    *space = TAKE(copy);
    return NULL;
}

/* Puts `mapping`, or nothing if it is NULL, in place of all from `start` to `end`. */
static perfdata_error *replace(struct pd_space **space, uint64_t start, uint64_t end,
                               const struct pd_mapping *mapping)
{
    if (start >= end)
        return NULL;
    TRY(make_private(space));
    __auto_type list = &(*space)->mappings;
    TRY(VEC_RESERVE(list, list->count + 2));
    size_t first = VEC_COUNT_UP_TO(list, start), last = VEC_COUNT_UP_TO(list, end - 1), count = 0;
    if (first && list->items[first - 1].end > start)
        first--;

    struct pd_mapping pieces[3];
    if (first < last && list->items[first].start < start) {
        pieces[count] = list->items[first];
        pieces[count++].end = start;
    }
    if (mapping)
        pieces[count++] = *mapping;
    if (first < last && list->items[last - 1].end > end) {
        pieces[count] = list->items[last - 1];
        pieces[count++].start = end;
    }
    memmove(&list->items[first + count], &list->items[last], (list->count - last) * sizeof *pieces);
    memcpy(&list->items[first], pieces, count * sizeof *pieces);
    list->count += count - (last - first);
    return NULL;
}

perfdata_error *pd_space_insert(struct pd_space **space, struct pd_mapping mapping)
{
    return replace(space, mapping.start, mapping.end, &mapping);
}

perfdata_error *pd_space_erase(struct pd_space **space, uint64_t start, uint64_t end)
{
    return replace(space, start, end, NULL);
}
