#include "model/profile.h"

#include "names/pieces.h"

perfdata_error *pd_profile_init(struct pd_profile *profile)
{
    TRY(VEC_EXTEND(&profile->stacks, 1));
    TRY(VEC_EXTEND(&profile->frames, 1));
    TRY(VEC_EXTEND(&profile->locations, 1));
    return VEC_EXTEND(&profile->functions, 1);
}

void pd_profile_free(struct pd_profile *profile)
{
    pd_objects_free(&profile->objects);
    VEC_FREE(&profile->stacks);
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->moved_frames);
    VEC_FREE(&profile->locations);
    VEC_FREE(&profile->functions);
    pd_strings_free(&profile->paths);
    pd_strings_free(&profile->names);
}

const struct pd_object *pd_object_of(const struct pd_profile *profile, uint32_t object)
{
    static const struct pd_object none;
    return object ? profile->objects.list.items[object - 1] : &none;
}

const char *pd_unnamed_title(struct pd_arena *arena, const char *path)
{
    if (!path)
        return "[unknown]";
    return *path == '[' ? path : pd_arena_printf(arena, "[%s]", basename(path));
}

const char *pd_function_title(struct pd_arena *arena, const struct pd_profile *profile,
                              uint32_t function)
{
    const char *name = profile->functions.items[function].name;
    return name && *name ? name
                         : pd_unnamed_title(arena, pd_function_object(profile, function)->path);
}

perfdata_error *pd_stack_path(const struct pd_profile *profile, uint32_t stack, pd_path *path)
{
    for (path->count = 0; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++)
            TRY(VEC_PUSH(path, frame->first_location + level));
    }
    return NULL;
}

perfdata_error *pd_rank_stacks(const struct pd_profile *profile, uint32_t **ranks)
{
    const struct pd_stack *stacks = profile->stacks.items;
    size_t count = profile->stacks.count;
    uint32_t *rank = calloc(count, sizeof *rank);
    TRY_ALLOC(rank);
    pd_prefer_huge_pages(rank, count * sizeof *rank);
    /* Going backwards, a node's item first sums its descendants, then becomes its distance from
     * its parent in the walk. Going forwards, distances add up to places. */
    for (size_t i = count - 1; i > 0; i--) {
        uint32_t size = rank[i] + 1;
        rank[i] = rank[stacks[i].parent] + 1;
        rank[stacks[i].parent] += size;
    }
    rank[0] = 0;
    for (size_t i = 1; i < count; i++)
        rank[i] += rank[stacks[i].parent];
    *ranks = rank;
    return NULL;
}

/* The name is one of the profile's. */
static perfdata_error *add_short_name(struct pd_profile *profile, struct pd_function *function,
                                      const char *name, const char *short_name)
{
    function->name = function->short_name = name;
    if (!name || pd_same_text(name, short_name))
        return NULL;
    TRY_ALLOC(function->short_name = short_name ?: pd_short_name(&profile->names.arena, name));
    return pd_strings_intern_valid(&profile->names, &function->short_name);
}

perfdata_error *pd_name_function(struct pd_profile *profile, struct pd_function *function,
                                 const char *name, const char *short_name)
{
    TRY(pd_strings_intern_valid(&profile->names, &name));
    return add_short_name(profile, function, name, short_name);
}

perfdata_error *pd_intern_function(struct pd_profile *profile, struct pd_function_index *index,
                                   struct pd_function model, uint32_t *function)
{
    uint32_t path, text;
    TRY(pd_strings_add(&index->object_paths, pd_object_of(profile, model.object)->path, &path));
    TRY(pd_strings_add_valid(&profile->names, model.name, &text));
    uint64_t key = (uint64_t)path << 32 | text;
    if ((*function = pd_map_get(&index->numbers, key)))
        return NULL;
    *function = profile->functions.count;
    TRY(add_short_name(profile, &model, pd_strings_get(&profile->names, text), model.short_name));
    TRY(VEC_PUSH(&profile->functions, model));
    return pd_map_add(&index->numbers, key, *function);
}

void pd_function_index_free(struct pd_function_index *index)
{
    pd_strings_free(&index->object_paths);
    pd_map_free(&index->numbers);
}

static void place(struct pd_children *branches, struct pd_branch_slot entry)
{
    uint32_t frame = branches->frames.items[entry.child - 1] & ~PD_BRANCHES_OFF;
    size_t mask = branches->capacity - 1, i = pd_branch_hash(entry.parent, frame) & mask;
    while (branches->slots[i].child)
        i = (i + 1) & mask;
    branches->slots[i] = entry;
}

/* Open addressing with linear probing, at most two thirds full. */
perfdata_error *pd_add_branch(struct pd_children *branches, uint32_t parent, uint32_t child)
{
    if ((branches->count + 1) * 3 > branches->capacity * 2) {
        struct pd_children grown = *branches;
        grown.capacity = MAX(16, 2 * branches->capacity);
        TRY_ALLOC(grown.slots = pd_table_alloc(grown.capacity * sizeof *grown.slots));
        for (size_t i = 0; i < branches->capacity; i++)
            if (branches->slots[i].child)
                place(&grown, branches->slots[i]);
        pd_table_free(branches->slots, branches->capacity * sizeof *branches->slots);
        *branches = grown;
    }
    place(branches, (struct pd_branch_slot){.parent = parent, .child = child});
    branches->count++;
    return NULL;
}

void pd_children_free(struct pd_children *branches)
{
    VEC_FREE(&branches->frames);
    pd_table_free(branches->slots, branches->capacity * sizeof *branches->slots);
    *branches = (struct pd_children){0};
}
