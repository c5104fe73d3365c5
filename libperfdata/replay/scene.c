#include "replay/scene.h"

/* A scene holds its spaces, so a change to one of them makes a copy at another address. */
static bool shows(const struct pd_scene *scene, const struct pd_scene *model)
{
    return scene->stamp == model->stamp && scene->kernel_stamp == model->kernel_stamp &&
           scene->code == model->code && scene->data == model->data &&
           scene->has_jitdump == model->has_jitdump &&
           scene->in_pid_namespace == model->in_pid_namespace;
}

perfdata_error *pd_scene_update(struct pd_scene **scene, const struct pd_scene *model)
{
    if (*scene && shows(*scene, model))
        return NULL;
    AUTO_FREE struct pd_scene *fresh = malloc(sizeof *fresh);
    TRY_ALLOC(fresh);
    *fresh = *model;
    TRY_ALLOC(fresh->placements =
                  *scene ? (*scene)->placements : calloc(1, sizeof *fresh->placements));
    fresh->holders = 1;
    fresh->placements->holders++;
    pd_space_share(fresh->code);
    pd_space_share(fresh->covered);
    pd_space_share(fresh->data);
    pd_space_share(fresh->modules);
    pd_scene_release(*scene);
    *scene = TAKE(fresh);
    return NULL;
}

void pd_scene_release(struct pd_scene *scene)
{
    if (!scene || --scene->holders)
        return;
    pd_space_release(scene->code);
    pd_space_release(scene->covered);
    pd_space_release(scene->data);
    pd_space_release(scene->modules);
    if (!--scene->placements->holders) {
        pd_map_free(&scene->placements->numbers);
        pd_map_free(&scene->placements->counts);
        free(scene->placements);
    }
    free(scene);
}

perfdata_error *pd_placement_of(struct pd_placements *placements, const struct pd_mapping *mapping,
                                uint32_t *placement, bool *is_new)
{
    /* For one object, equal keys mean equal biases. */
    uint64_t object = mapping->object->id, key = pd_hash(object) + mapping->bias;
    *is_new = false;
    MAP_FOREACH_MATCH (slot, &placements->numbers, key) {
        *placement = (uint32_t)slot->value;
        if (slot->value >> 32 == object)
            return NULL;
    }
    *is_new = true;
    *placement = pd_map_get(&placements->counts, object);
    TRY(pd_map_set(&placements->counts, object, (uint64_t)*placement + 1));
    return pd_map_add(&placements->numbers, key, object << 32 | *placement);
}
