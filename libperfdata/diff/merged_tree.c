#include "diff/merged_tree.h"

#include "analysis/system.h"

perfdata_error *pd_object_keys_add(struct pd_object_keys *keys, const struct pd_objects *objects,
                                   enum pd_side side)
{
    for (size_t i = 0; i <= objects->list.count; i++) {
        uint32_t spellings[PD_OBJECT_SPELLINGS];
        TRY(pd_spell_object(&keys->names, i ? objects->list.items[i - 1]->path : NULL, spellings));
        for (uint32_t *name = spellings; name < spellings + PD_OBJECT_SPELLINGS; name++)
            TRY(pd_map_set(&keys->sides, *name, pd_map_get(&keys->sides, *name) | BIT(side)));
    }
    return pd_note_objects(&keys->names, objects);
}

void pd_object_keys_free(struct pd_object_keys *keys)
{
    pd_object_names_free(&keys->names);
    pd_map_free(&keys->sides);
}

perfdata_error *pd_merged_tree_init(struct pd_merged_tree *tree)
{
    tree->matcher.is_same_work = true;
    TRY(pd_profile_init(&tree->profile));
    TRY(VEC_EXTEND(&tree->functions, 1));
    return VEC_EXTEND(&tree->inlined, 1);
}

void pd_merged_tree_free(struct pd_merged_tree *tree)
{
    pd_profile_free(&tree->profile);
    VEC_FREE(&tree->functions);
    VEC_FREE(&tree->inlined);
    pd_matcher_free(&tree->matcher);
    pd_children_free(&tree->branches);
}

static perfdata_error *add_function(struct pd_merged_tree *tree, const struct pd_run_function *own)
{
    struct pd_profile *profile = &tree->profile;
    for (uint32_t i = profile->functions.count; i <= own->number; i++) {
        TRY(VEC_PUSH(&profile->functions, (struct pd_function){0}));
        TRY(VEC_PUSH(&profile->locations, (struct pd_location){.function = i}));
        TRY(VEC_PUSH(&profile->frames, (struct pd_frame){.first_location = i, .levels = 1}));
        TRY(VEC_EXTEND(&tree->functions, i + 1));
    }
    profile->functions.items[own->number].object = own->scope;
    struct pd_merged_function *function = &tree->functions.items[own->number];
    *function =
        (struct pd_merged_function){.object = own->object->path, .kind = pd_code_kind(own->object)};
    return pd_strings_intern(&profile->paths, &function->object);
}

static perfdata_error *find_scopes(struct pd_object_keys *keys, const struct pd_profile *profile,
                                   pd_run_functions *functions)
{
    AUTO_FREE uint32_t *scopes = calloc(profile->objects.list.count + 1, sizeof *scopes);
    TRY_ALLOC(scopes);
    for (size_t i = 0; i <= profile->objects.list.count; i++) {
        TRY(pd_name_object(&keys->names, pd_object_of(profile, i)->path, &scopes[i]));
        if (pd_map_get(&keys->sides, scopes[i]) != (BIT(PD_BASE) | BIT(PD_HEAD)))
            scopes[i] = 0;
    }
    VEC_FOREACH (function, functions)
        function->scope = scopes[function->object->id];
    return NULL;
}

perfdata_error *pd_merged_tree_match(struct pd_merged_tree *tree, struct pd_object_keys *keys,
                                     struct pd_matched_run run, const struct pd_profile *profile,
                                     uint32_t **functions)
{
    AUTO_VEC pd_run_functions list = {0};
    TRY(pd_list_functions(profile, &list));
    TRY(find_scopes(keys, profile, &list));
    TRY(pd_match_run(&tree->matcher, run, &list));
    TRY_ALLOC(*functions = calloc(profile->functions.count, sizeof **functions));
    for (size_t i = 0; i < list.count; i++) {
        (*functions)[i + 1] = list.items[i].number;
        TRY(add_function(tree, &list.items[i]));
    }
    AUTO_FREE bool *is_known = calloc(profile->functions.count, sizeof *is_known);
    TRY_ALLOC(is_known);
    VEC_FOREACH (location, &profile->locations) {
        if (location->function && !is_known[location->function])
            tree->functions.items[(*functions)[location->function]].is_system =
                !pd_function_object(profile, location->function)->path ||
                pd_is_system_location(profile, *location);
        is_known[location->function] = true;
    }
    return NULL;
}

perfdata_error *pd_merged_tree_name(struct pd_merged_tree *tree)
{
    struct pd_profile *profile = &tree->profile;
    TRY(pd_settle_names(&tree->matcher));
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        struct pd_function names = pd_matched_names(&tree->matcher, i);
        TRY(pd_name_function(profile, &profile->functions.items[i], names.name, names.short_name));
    }
    return NULL;
}

perfdata_error *pd_run_map_start(struct pd_run_map *map)
{
    TRY_ALLOC(map->nodes = calloc(map->profile->stacks.count, sizeof *map->nodes));
    return NULL;
}

/* Moves `*node` to its child for `function`. */
static perfdata_error *descend(struct pd_merged_tree *tree, uint32_t *node, uint32_t function,
                               bool inlined)
{
    if (pd_node_function(tree, *node) == function)
        return NULL;
    TRY(pd_descend(&tree->branches, &tree->profile.stacks, function, node));
    TRY(VEC_EXTEND(&tree->inlined, pd_node_count(tree)));
    tree->inlined.items[*node] |= inlined;
    return NULL;
}

perfdata_error *pd_run_map_stack(struct pd_run_map *map, uint32_t stack, uint32_t *node)
{
    const struct pd_profile *profile = map->profile;
    while (stack && !map->nodes[stack]) {
        TRY(VEC_PUSH(&map->pending, stack));
        stack = map->without_callers ? 0 : profile->stacks.items[stack].parent;
    }
    *node = map->nodes[stack];
    for (; map->pending.count; map->pending.count--) {
        stack = *VEC_LAST(&map->pending);
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = frame->levels; level--;) {
            uint32_t function = profile->locations.items[frame->first_location + level].function;
            TRY(descend(map->tree, node, map->functions[function], level + 1 < frame->levels));
        }
        map->nodes[stack] = *node;
    }
    return NULL;
}

void pd_run_map_free(struct pd_run_map *map)
{
    free(map->nodes);
    VEC_FREE(&map->pending);
}
