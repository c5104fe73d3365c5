#include "export/flame.h"

const struct pd_flame_style pd_flame_styles[] = {
    [PD_FLAME_USER] = {"native", 32, 90},      [PD_FLAME_KERNEL] = {"kernel", 272, 60},
    [PD_FLAME_JIT] = {"JIT", 110, 50},         [PD_FLAME_INLINED] = {"inlined", 196, 70},
    [PD_FLAME_BLOCKED] = {"blocked", 225, 80}, [PD_FLAME_RUNNABLE] = {"runnable", 355, 85},
    [PD_FLAME_OTHER] = {"other", 40, 6},
};

enum pd_flame_kind pd_flame_kind_of(const struct pd_object *object, const char *name)
{
    if (!object->path)
        return name && pd_starts_with(name, "[blocked")    ? PD_FLAME_BLOCKED
               : name && pd_starts_with(name, "[runnable") ? PD_FLAME_RUNNABLE
                                                           : PD_FLAME_OTHER;
    return pd_code_kind(object) == PD_CODE_KERNEL ? PD_FLAME_KERNEL
           : pd_code_kind(object) == PD_CODE_JIT  ? PD_FLAME_JIT
                                                  : PD_FLAME_USER;
}

uint64_t pd_flame_key(const char *name, const char *object)
{
    uint64_t of_object = object ? pd_hash_bytes(object, strlen(object)) : 0;
    return pd_hash_pair(pd_hash_bytes(name, strlen(name)), of_object) >> 16;
}

perfdata_error *pd_flame_shorten_names(struct pd_flame *flame)
{
    VEC_FOREACH (frame, &flame->frames)
        TRY(pd_display_names_add(&flame->display_names, frame->name, frame->short_name));
    return pd_display_names_settle(flame->display_names, PD_WIDEST_DISPLAY_NAME);
}

void pd_flame_free(struct pd_flame *flame)
{
    VEC_FOREACH (view, &flame->views) {
        VEC_FREE(&view->top_down);
        VEC_FREE(&view->bottom_up);
        VEC_FREE(&view->functions);
    }
    VEC_FREE(&flame->views);
    VEC_FREE(&flame->choices);
    VEC_FREE(&flame->frames);
    pd_display_names_free(&flame->display_names);
    pd_arena_free(&flame->arena);
}

perfdata_error *pd_flame_builder_start(struct pd_flame_builder *builder)
{
    builder->flame.unit = builder->selection->summary.unit;
    return VEC_PUSH(&builder->flame.frames,
                    (struct pd_flame_frame){.name = "all", .kind = PD_FLAME_OTHER});
}

/* Frame 0 is the root's, so the map holds no zero. */
perfdata_error *pd_flame_builder_frame(struct pd_flame_builder *builder,
                                       struct pd_location location, bool inlined, uint32_t *number)
{
    const struct pd_profile *profile = builder->selection->profile;
    const struct pd_function *function = &profile->functions.items[location.function];
    const struct pd_object *object = pd_function_object(profile, location.function);
    struct pd_flame_frame frame = {
        .short_name = function->short_name,
        .object = object->path,
        .file = pd_strings_get(&profile->paths, location.file),
        .line = location.line,
        .kind =
            inlined && object->path ? PD_FLAME_INLINED : pd_flame_kind_of(object, function->name),
        .matches = builder->matches && builder->matches[location.function],
    };
    uint64_t key = (uint64_t)location.function << 32 | location.line;
    MAP_FOREACH_MATCH (slot, &builder->frames, key) {
        const struct pd_flame_frame *known = &builder->flame.frames.items[ *number = slot->value];
        if (known->file == frame.file && known->kind == frame.kind)
            return NULL;
    }
    TRY_ALLOC(frame.name = pd_function_title(&builder->flame.arena, profile, location.function));
    *number = builder->flame.frames.count;
    TRY(VEC_PUSH(&builder->flame.frames, frame));
    return pd_map_add(&builder->frames, key, *number);
}

perfdata_error *pd_flame_builder_boxes(struct pd_flame_builder *builder, const pd_tree *tree,
                                       pd_flame_tree *boxes)
{
    const struct pd_location *locations = builder->selection->profile->locations.items;
    VEC_FOREACH (node, tree) {
        struct pd_flame_node box = {.parent = node->parent,
                                    .value = (double)node->total.period,
                                    .self = (double)node->self.period,
                                    .inferred = (double)node->inferred,
                                    .samples = node->total.samples};
        if (node->location)
            TRY(pd_flame_builder_frame(builder, locations[node->location], node->inlined,
                                       &box.frame));
        TRY(VEC_PUSH(boxes, box));
    }
    return NULL;
}

void pd_flame_builder_free(struct pd_flame_builder *builder)
{
    pd_flame_free(&builder->flame);
    pd_map_free(&builder->frames);
}
