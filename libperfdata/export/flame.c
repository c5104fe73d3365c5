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
        TRY(pd_captions_add(&flame->captions, frame->name, frame->short_name));
    return pd_captions_settle(flame->captions, PD_WIDEST_CAPTION);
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
    pd_captions_free(&flame->captions);
    pd_arena_free(&flame->arena);
}
