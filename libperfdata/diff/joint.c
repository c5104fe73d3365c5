#include "diff/joint.h"

#include "diff/names.h"
#include "model/stacks.h"

static perfdata_error *name_object(struct pd_object_keys *keys, const char *path, uint32_t *name)
{
    AUTO_FREE char *stable = strdup(path ? path : "");
    TRY_ALLOC(stable);
    pd_stabilize_object(stable);
    return pd_strings_add(&keys->names, stable, name);
}

perfdata_error *pd_object_keys_add(struct pd_object_keys *keys, const struct pd_objects *objects,
                                   enum pd_side side)
{
    for (size_t i = 0; i <= objects->list.count; i++) {
        uint32_t name = 0;
        TRY(name_object(keys, i ? objects->list.items[i - 1]->path : NULL, &name));
        TRY(pd_map_set(&keys->sides, name, pd_map_get(&keys->sides, name) | BIT(side)));
    }
    return NULL;
}

void pd_object_keys_free(struct pd_object_keys *keys)
{
    pd_strings_free(&keys->names);
    pd_map_free(&keys->sides);
}

perfdata_error *pd_joint_tree_init(struct pd_joint_tree *tree)
{
    TRY(pd_profile_init(&tree->profile));
    TRY(VEC_EXTEND(&tree->functions, 1));
    return VEC_EXTEND(&tree->inlined, 1);
}

void pd_joint_tree_free(struct pd_joint_tree *tree)
{
    pd_profile_free(&tree->profile);
    VEC_FREE(&tree->functions);
    VEC_FREE(&tree->inlined);
    pd_map_free(&tree->function_index);
    pd_children_free(&tree->branches);
}

static perfdata_error *find_function(struct pd_joint_tree *tree, uint32_t object, const char *name,
                                     const char *short_name, uint32_t *function)
{
    struct pd_profile *profile = &tree->profile;
    uint32_t text;
    TRY(pd_strings_add(&profile->names, name, &text));
    uint64_t key = (uint64_t)object << 32 | text;
    if ((*function = pd_map_get(&tree->function_index, key)))
        return NULL;
    *function = profile->functions.count;
    TRY(VEC_PUSH(&profile->functions, (struct pd_function){.object = object}));
    TRY(pd_name_function(profile, VEC_LAST(&profile->functions), name, short_name));
    TRY(VEC_PUSH(&profile->locations, (struct pd_location){.function = *function}));
    TRY(VEC_PUSH(&profile->frames, (struct pd_frame){.first_location = *function, .levels = 1}));
    TRY(VEC_EXTEND(&tree->functions, *function + 1));
    return pd_map_add(&tree->function_index, key, *function);
}

static perfdata_error *map_function(struct pd_run_map *map, uint32_t number, uint32_t object_key)
{
    const char *name = map->profile->functions.items[number].name;
    const struct pd_object *object = pd_function_object(map->profile, number);
    AUTO_FREE char *stable = NULL;
    if (name) {
        TRY_ALLOC(stable = strdup(name));
        pd_stabilize_function(stable, pd_code_kind(object) == PD_CODE_JIT);
    }
    const char *short_name =
        pd_same_text(stable, name) ? map->profile->functions.items[number].short_name : NULL;
    TRY(find_function(map->tree, object_key, stable, short_name, &map->functions[number]));
    struct pd_joint_function *function = &map->tree->functions.items[map->functions[number]];
    *function = (struct pd_joint_function){.object = object->path, .kind = pd_code_kind(object)};
    return pd_strings_intern(&map->tree->profile.paths, &function->object);
}

perfdata_error *pd_run_map_start(struct pd_run_map *map)
{
    const struct pd_profile *profile = map->profile;
    AUTO_FREE uint32_t *keys = calloc(profile->objects.list.count + 1, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 0; i <= profile->objects.list.count; i++) {
        TRY(name_object(map->keys, pd_object_of(profile, i)->path, &keys[i]));
        if (pd_map_get(&map->keys->sides, keys[i]) != (BIT(PD_BASE) | BIT(PD_HEAD)))
            keys[i] = 0;
    }
    TRY_ALLOC(map->nodes = calloc(profile->stacks.count, sizeof *map->nodes));
    TRY_ALLOC(map->functions = calloc(profile->functions.count, sizeof *map->functions));
    for (uint32_t i = 1; i < profile->functions.count; i++)
        TRY(map_function(map, i, keys[profile->functions.items[i].object]));
    return NULL;
}

/* Moves `*node` to its child for `function`. */
static perfdata_error *descend(struct pd_joint_tree *tree, uint32_t *node, uint32_t function,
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
    free(map->functions);
    free(map->nodes);
    VEC_FREE(&map->pending);
}
