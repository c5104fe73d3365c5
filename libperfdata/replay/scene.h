/* What the addresses of a process meant at one time. A scene never changes, so other threads can
 * unwind samples in it while the replay goes on. Only the replaying thread holds and releases it.
 */
#ifndef PD_REPLAY_SCENE_H
#define PD_REPLAY_SCENE_H

#include "replay/space.h"

/* Where one address space has had each object. All its scenes share this, and it is left to the one
 * thread that finds frames. */
struct pd_placements {
    size_t holders;
    struct pd_map numbers, counts; /* by object and bias; by object */
};

/* struct pd_process and struct pd_machine explain the members. */
struct pd_scene {
    size_t holders;
    struct pd_space *code, *covered, *data, *modules;
    const struct pd_object *program, *jit, *kernel; /* may be NULL */
    uint64_t stamp, mapped_stamp, kernel_stamp;
    uint32_t space_id;
    bool has_jitdump, in_pid_namespace;
    struct pd_placements *placements;
};

/* Makes `*scene`, which may be NULL, show the same as `model`, by replacing it unless it does. */
perfdata_error *pd_scene_update(struct pd_scene **scene, const struct pd_scene *model);

/* The code at a user address, or NULL. Anonymous code over the program's own is a copy of that. */
static inline const struct pd_mapping *pd_scene_find(const struct pd_scene *scene, uint64_t address)
{
    const struct pd_mapping *mapping = pd_space_find(scene->code, address);
    const struct pd_mapping *under =
        mapping && !mapping->object ? pd_space_find(scene->covered, address) : NULL;
    return under && under->object == scene->program ? under : mapping;
}

static inline struct pd_scene *pd_scene_hold(struct pd_scene *scene)
{
    scene->holders++;
    return scene;
}

/* Accepts NULL. */
void pd_scene_release(struct pd_scene *scene);

/* An address space's nth distinct bias for an object, from 0, is its placement n. */
perfdata_error *pd_placement_of(struct pd_placements *placements, const struct pd_mapping *mapping,
                                uint32_t *placement, bool *is_new);

#endif
