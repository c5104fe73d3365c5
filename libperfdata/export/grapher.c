#include "export/grapher.h"

perfdata_error *pd_grapher_start(struct pd_grapher *grapher)
{
    grapher->flame.unit = grapher->selection->summary.unit;
    return VEC_PUSH(&grapher->flame.frames,
                    (struct pd_flame_frame){.name = "all", .kind = PD_FLAME_OTHER});
}

/* Frame 0 is the root's, so the map holds no zero. */
perfdata_error *pd_grapher_frame(struct pd_grapher *grapher, struct pd_location location,
                                 bool inlined, uint32_t *number)
{
    const struct pd_profile *profile = grapher->selection->profile;
    const struct pd_function *function = &profile->functions.items[location.function];
    const struct pd_object *object = pd_function_object(profile, location.function);
    struct pd_flame_frame frame = {
        .short_name = function->short_name,
        .object = object->path,
        .file = pd_strings_get(&profile->paths, location.file),
        .line = location.line,
        .kind =
            inlined && object->path ? PD_FLAME_INLINED : pd_flame_kind_of(object, function->name),
        .matches = grapher->matches && grapher->matches[location.function],
    };
    uint64_t key = (uint64_t)location.function << 32 | location.line;
    MAP_FOREACH_MATCH (slot, &grapher->frames, key) {
        const struct pd_flame_frame *known = &grapher->flame.frames.items[ *number = slot->value];
        if (known->file == frame.file && known->kind == frame.kind)
            return NULL;
    }
    TRY_ALLOC(frame.name = pd_function_title(&grapher->flame.arena, profile, location.function));
    *number = grapher->flame.frames.count;
    TRY(VEC_PUSH(&grapher->flame.frames, frame));
    return pd_map_add(&grapher->frames, key, *number);
}

perfdata_error *pd_grapher_boxes(struct pd_grapher *grapher, const pd_tree *tree,
                                 pd_flame_tree *boxes)
{
    const struct pd_location *locations = grapher->selection->profile->locations.items;
    VEC_FOREACH (node, tree) {
        struct pd_flame_node box = {.parent = node->parent,
                                    .value = (double)node->total.period,
                                    .self = (double)node->self.period,
                                    .samples = node->total.samples};
        if (node->location)
            TRY(pd_grapher_frame(grapher, locations[node->location], node->inlined, &box.frame));
        TRY(VEC_PUSH(boxes, box));
    }
    return NULL;
}

void pd_grapher_free(struct pd_grapher *grapher)
{
    pd_flame_free(&grapher->flame);
    pd_map_free(&grapher->frames);
}
