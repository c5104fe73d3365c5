#include "diff/tree.h"

#include "diff/names.h"

static perfdata_error *name_object(struct pd_object_keys *keys, const char *path, uint32_t *name)
{
    AUTO_FREE char *stable = strdup(path ? path : "");
    TRY_ALLOC(stable);
    pd_stabilize_object(stable);
    return pd_strings_add(&keys->names, stable, name);
}

perfdata_error *pd_object_keys_add(struct pd_object_keys *keys, const struct pd_loaded *loaded,
                                   enum pd_side side)
{
    VEC_FOREACH (object, &loaded->objects) {
        uint32_t name = 0;
        TRY(name_object(keys, object->path, &name));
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
    pd_map_free(&tree->node_index);
}

static perfdata_error *find_function(struct pd_joint_tree *tree, uint32_t object, const char *name,
                                     uint32_t *function)
{
    struct pd_profile *profile = &tree->profile;
    uint32_t text;
    TRY(pd_strings_add(&profile->names, name, &text));
    uint64_t key = (uint64_t)object << 32 | text;
    if ((*function = pd_map_get(&tree->function_index, key)))
        return NULL;
    *function = profile->functions.count;
    TRY(VEC_PUSH(&profile->functions,
                 (struct pd_function){pd_strings_get(&profile->names, text), object}));
    TRY(VEC_PUSH(&profile->locations, (struct pd_location){.function = *function}));
    TRY(VEC_PUSH(&profile->frames, (struct pd_frame){.first_location = *function, .levels = 1}));
    TRY(VEC_EXTEND(&tree->functions, *function + 1));
    return pd_map_add(&tree->function_index, key, *function);
}

static perfdata_error *graft_function(struct pd_graft *graft, uint32_t number, uint32_t object_key)
{
    const char *name = graft->loaded->profile.functions.items[number].name;
    const struct pd_loaded_object *object = pd_function_object(graft->loaded, number);
    AUTO_FREE char *stable = NULL;
    if (name) {
        TRY_ALLOC(stable = strdup(name));
        pd_stabilize_function(stable, object->kind == PD_CODE_JIT);
    }
    TRY(find_function(graft->tree, object_key, stable, &graft->functions[number]));
    struct pd_joint_function *function = &graft->tree->functions.items[graft->functions[number]];
    *function = (struct pd_joint_function){object->path, object->kind};
    return pd_strings_intern(&graft->tree->profile.paths, &function->object);
}

perfdata_error *pd_graft_start(struct pd_graft *graft)
{
    const struct pd_loaded *loaded = graft->loaded;
    AUTO_FREE uint32_t *keys = calloc(loaded->objects.count, sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < loaded->objects.count; i++) {
        TRY(name_object(graft->keys, loaded->objects.items[i].path, &keys[i]));
        if (pd_map_get(&graft->keys->sides, keys[i]) != (BIT(PD_BASE) | BIT(PD_HEAD)))
            keys[i] = 0;
    }
    TRY_ALLOC(graft->nodes = calloc(loaded->profile.stacks.count, sizeof *graft->nodes));
    TRY_ALLOC(graft->functions = calloc(loaded->profile.functions.count, sizeof *graft->functions));
    for (uint32_t i = 1; i < loaded->profile.functions.count; i++)
        TRY(graft_function(graft, i, keys[loaded->profile.functions.items[i].object]));
    return NULL;
}

/* Moves `*node` to its child for `function`. */
static perfdata_error *descend(struct pd_joint_tree *tree, uint32_t *node, uint32_t function,
                               bool inlined)
{
    if (pd_node_function(tree, *node) == function)
        return NULL;
    uint64_t key = (uint64_t)*node << 32 | function, child = pd_map_get(&tree->node_index, key);
    if (!child) {
        child = pd_node_count(tree);
        if (child == UINT32_MAX)
            return pd_no_memory();
        TRY(VEC_PUSH(&tree->profile.stacks, (struct pd_stack){*node, function}));
        TRY(VEC_PUSH(&tree->inlined, false));
        TRY(pd_map_add(&tree->node_index, key, child));
    }
    tree->inlined.items[child] |= inlined;
    *node = child;
    return NULL;
}

perfdata_error *pd_graft_stack(struct pd_graft *graft, uint32_t stack, uint32_t *node)
{
    const struct pd_profile *profile = &graft->loaded->profile;
    while (stack && !graft->nodes[stack]) {
        TRY(VEC_PUSH(&graft->pending, stack));
        stack = graft->without_callers ? 0 : profile->stacks.items[stack].parent;
    }
    *node = graft->nodes[stack];
    for (; graft->pending.count; graft->pending.count--) {
        stack = *VEC_LAST(&graft->pending);
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = frame->levels; level--;) {
            uint32_t function = profile->locations.items[frame->first_location + level].function;
            TRY(descend(graft->tree, node, graft->functions[function], level + 1 < frame->levels));
        }
        graft->nodes[stack] = *node;
    }
    return NULL;
}

void pd_graft_free(struct pd_graft *graft)
{
    free(graft->functions);
    free(graft->nodes);
    VEC_FREE(&graft->pending);
}
