/* An edit renumbers the lines after it, so equal numbers prove little. The two sides' lines are
 * aligned instead, in order and by the likeness of their costs, as `diff` aligns text. */
#include "diff/lines.h"

#include "base/sort.h"

#include <math.h>

enum { SHOWN_LINES = 3 };

static const double least_share = 0.002; /* of the function; it bounds the lines to align */
static const double same_number_bonus = 1.5;

struct costly_line {
    uint64_t place;
    const char *path;
    double cost;
};

typedef VEC(struct costly_line) costly_lines;

/* Sets `*number` to the line's place in the list, counted from 1. */
static perfdata_error *find_line(struct pd_lines *lines, const struct pd_run_map *map,
                                 const struct pd_location *location, uint32_t *number)
{
    struct pd_strings *paths = &map->tree->profile.paths;
    struct pd_line line = {.function = map->functions[location->function],
                           .path = pd_strings_get(&map->profile->paths, location->file)};
    uint32_t file;
    TRY(pd_strings_intern(paths, &line.path));
    TRY(pd_strings_add(paths, basename(line.path), &file));
    line.place = (uint64_t)file << 32 | location->line;
    uint64_t hash = pd_hash_pair(line.place, line.function);
    MAP_FOREACH_MATCH (slot, &lines->index, hash) {
        struct pd_line *known = &lines->list.items[slot->value - 1];
        if (known->place == line.place && known->function == line.function) {
            known->path = line.path;
            *number = slot->value;
            return NULL;
        }
    }
    TRY(VEC_PUSH(&lines->list, line));
    *number = lines->list.count;
    return pd_map_add(&lines->index, hash, *number);
}

perfdata_error *pd_lines_add(struct pd_lines *lines, const struct pd_run_map *map,
                             const pd_stack_costs *stack_costs, enum pd_side side, double scale)
{
    const struct pd_profile *profile = map->profile;
    AUTO_FREE uint32_t *keys = calloc(profile->locations.count, sizeof *keys);
    TRY_ALLOC(keys);
    /* Code without lines has the key 1, or its cost would go to the line that called it. */
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct pd_location *location = &profile->locations.items[i];
        if (location->file && location->line)
            TRY(find_line(lines, map, location, &keys[i]));
        keys[i]++;
    }
    if (!lines->list.count)
        return NULL;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_subtree_build(&subtree, profile, stack_costs));
    TRY(pd_sum_by_key(&subtree,
                      (struct pd_keys){.of_location = keys, .count = lines->list.count + 2},
                      (struct pd_stop){0}, &totals));
    for (size_t i = 0; i < lines->list.count; i++) {
        lines->list.items[i].cost[PD_SELF][side] += scale * (double)totals[i + 2].self.period;
        lines->list.items[i].cost[PD_INCLUSIVE][side] += scale * (double)totals[i + 2].total.period;
    }
    return NULL;
}

static perfdata_error *list_costly(const struct pd_lines *lines, uint32_t function,
                                   enum pd_cost_kind kind, enum pd_side side, costly_lines *costly)
{
    double sum = 0;
    VEC_FOREACH (line, &lines->list)
        if (line->function == function)
            sum += line->cost[kind][side];
    VEC_FOREACH (line, &lines->list)
        if (line->function == function && line->cost[kind][side] > least_share * sum)
            TRY(VEC_PUSH(costly,
                         (struct costly_line){line->place, line->path, line->cost[kind][side]}));
    return VEC_SORT(costly);
}

static double likeness(const struct costly_line *base, const struct costly_line *head)
{
    if (base->place >> 32 != head->place >> 32)
        return 0;
    double lesser = fmin(base->cost, head->cost), greater = fmax(base->cost, head->cost);
    return lesser * lesser / greater * (base->place == head->place ? same_number_bonus : 1);
}

/* Takes from each line of the head the cost of the base's line that it is aligned with. */
static perfdata_error *subtract_aligned(const costly_lines *base, costly_lines *head)
{
    size_t width = head->count + 1;
    AUTO_FREE double *best = calloc((base->count + 1) * width, sizeof *best);
    TRY_ALLOC(best);
    for (size_t b = 1; b <= base->count; b++) {
        for (size_t h = 1; h < width; h++) {
            double *cell = &best[b * width + h], *above = cell - width;
            *cell = fmax(fmax(*above, cell[-1]),
                         above[-1] + likeness(&base->items[b - 1], &head->items[h - 1]));
        }
    }
    for (size_t b = base->count, h = head->count; b && h;) {
        const double *cell = &best[b * width + h];
        if (*cell == *(cell - width))
            b--;
        else if (*cell == cell[-1])
            h--;
        else
            head->items[--h].cost -= base->items[--b].cost;
    }
    return NULL;
}

static int costliest_first(const void *a, const void *b)
{
    const struct costly_line *x = a, *y = b;
    return x->cost != y->cost ? (x->cost < y->cost ? 1 : -1) : (x->place > y->place ? 1 : -1);
}

perfdata_error *pd_lines_that_gained(const struct pd_lines *lines, uint32_t function,
                                     enum pd_cost_kind kind, double least, struct pd_arena *arena,
                                     const struct perfdata_diff_line *const **gained)
{
    AUTO_VEC costly_lines base = {0}, head = {0};
    TRY(list_costly(lines, function, kind, PD_BASE, &base));
    TRY(list_costly(lines, function, kind, PD_HEAD, &head));
    TRY(subtract_aligned(&base, &head));
    if (head.count)
        qsort(head.items, head.count, sizeof *head.items, costliest_first);
    struct {
        const struct perfdata_diff_line *list[SHOWN_LINES + 1];
        struct perfdata_diff_line lines[SHOWN_LINES];
    } *shown = pd_arena_alloc(arena, sizeof *shown);
    TRY_ALLOC(shown);
    for (size_t i = 0; i < MIN(head.count, SHOWN_LINES) && head.items[i].cost >= least; i++) {
        const struct costly_line *line = &head.items[i];
        shown->lines[i] = (struct perfdata_diff_line){line->path, line->place, line->cost};
        shown->list[i] = &shown->lines[i];
    }
    *gained = shown->list;
    return NULL;
}

void pd_lines_free(struct pd_lines *lines)
{
    VEC_FREE(&lines->list);
    pd_map_free(&lines->index);
}
