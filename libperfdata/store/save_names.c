#include "store/save_names.h"

#include "store/census.h"

#define SAVE(saver, table, ...) PD_WRITE((saver)->store->writer, table, &(saver)->ids, __VA_ARGS__)

/* What the writer's thread makes rows of. */
struct material {
    const struct pd_saver *saver;
    const struct pd_name_ids *ids;
    struct pd_census *census;
};

static perfdata_error *make_frame(const struct pd_profile *profile, uint32_t number,
                                  struct pd_making *making)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    bool is_absolute = frame->kind != PD_FRAME_LABEL && (frame->address || !frame->object);
    return PD_MAKE(making, PD_FRAMES,
                   (struct pd_frame_row){
                       .number = pd_integer(number),
                       .object = pd_nonzero(frame->object),
                       .kind = pd_integer(frame->kind),
                       .offset = PD_INTEGER_IF(frame->object, frame->offset),
                       .address = PD_INTEGER_IF(is_absolute, frame->address),
                       .placement = pd_integer(frame->placement),
                   });
}

static perfdata_error *save_identity(struct pd_saver *saver, const struct pd_object *object)
{
    const struct pd_mmap *first = &object->first;
    char mapped[PD_BUILD_ID_TEXT_SIZE], listed[PD_BUILD_ID_TEXT_SIZE];
    return SAVE(saver, PD_IDENTITIES,
                (struct pd_identity_row){
                    .object = pd_integer(object->id),
                    .time_ns = pd_nonzero(first->time),
                    .pid = pd_integer(first->pid),
                    .address = pd_integer(first->start),
                    .length = pd_integer(first->length),
                    .pgoff = pd_integer(first->pgoff),
                    .major = PD_INTEGER_IF(first->has_inode, first->major),
                    .minor = PD_INTEGER_IF(first->has_inode, first->minor),
                    .inode = PD_INTEGER_IF(first->has_inode, first->inode),
                    .generation = PD_INTEGER_IF(first->has_inode, first->generation),
                    .mapped_build_id = pd_string(pd_build_id_text(mapped, &first->build_id)),
                    .listed_build_id = pd_string(pd_build_id_text(listed, &object->listed)),
                    .anchor = pd_string(object->anchor),
                    .started_since = pd_integer(object->started_since),
                    .parent_pid = pd_nonzero(object->earlier_parent),
                });
}

/* Modules are named by way of the kernel, whether or not that has frames. */
static perfdata_error *save_object(struct pd_saver *saver, const struct pd_object *object)
{
    const struct pd_object_files *files = &object->files;
    char mapped[PD_BUILD_ID_TEXT_SIZE];
    TRY(SAVE(saver, PD_OBJECTS,
             (struct pd_object_row){
                 .number = pd_integer(object->id),
                 .path = pd_string(object->path),
                 .kind = pd_string(pd_object_kind_names[object->kind]),
                 .build_id = pd_string(files->build_id
                                           ?: pd_build_id_text(mapped, &object->first.build_id)),
                 .status = pd_string(files->sought ? pd_status_names[files->status] : NULL),
                 .file = pd_string(files->path),
                 .debug_file = pd_string(files->debug_path),
             }));
    return files->sought || object->kind == PD_OBJECT_KERNEL ? save_identity(saver, object) : NULL;
}

static perfdata_error *find_name_ids(struct pd_saver *saver, struct pd_name_ids *ids)
{
    const struct pd_profile *profile = &saver->recording.profile;
    struct pd_dictionary *dictionary = &saver->store->dictionary;
    TRY(VEC_EXTEND(&ids->functions, profile->functions.count));
    TRY(VEC_EXTEND(&ids->paths, profile->paths.list.count + 1));
    for (uint32_t i = 1; i < ids->functions.count; i++)
        TRY(pd_function_id(dictionary, pd_function_object(profile, i)->path,
                           &profile->functions.items[i], &ids->functions.items[i]));
    for (uint32_t i = 1; i < ids->paths.count; i++)
        TRY(pd_path_id(dictionary, pd_strings_get(&profile->paths, i), &ids->paths.items[i]));
    return NULL;
}

/* The start line is above the 32 bits of symbol_offset, where earlier releases do not look. */
static perfdata_error *make_locations(const struct pd_profile *profile,
                                      const struct pd_name_ids *ids, uint32_t number,
                                      struct pd_making *making)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    for (uint32_t level = 0; level < frame->levels; level++) {
        struct pd_location location = profile->locations.items[frame->first_location + level];
        TRY(PD_MAKE(making, PD_LOCATIONS,
                    (struct pd_location_row){
                        .frame = pd_integer(number),
                        .level = pd_integer(level),
                        .function_id = pd_integer(ids->functions.items[location.function]),
                        .path_id = pd_nonzero(ids->paths.items[location.file]),
                        .line = pd_nonzero(location.line),
                        .inlined = pd_integer(level + 1 < frame->levels),
                        .elf_address = pd_nonzero(frame->elf_address),
                        .symbol_offset =
                            pd_integer((uint64_t)location.start_line << 32 | frame->symbol_offset),
                    }));
    }
    return NULL;
}

static perfdata_error *make_frames(const void *context, struct pd_making *making)
{
    const struct material *material = context;
    const struct pd_profile *profile = &material->saver->recording.profile;
    size_t written = material->saver->frames_written;
    VEC_FOREACH (moved, &profile->moved_frames)
        if (*moved <= written)
            TRY(make_frame(profile, *moved, making));
    for (uint32_t i = written + 1; i < profile->frames.count; i++)
        TRY(make_frame(profile, i, making));
    for (uint32_t i = 1; i < profile->frames.count; i++)
        TRY(make_locations(profile, material->ids, i, making));
    return NULL;
}

static perfdata_error *make_census(const void *context, struct pd_making *making)
{
    return pd_census_write(((const struct material *)context)->census, making);
}

static perfdata_error *order(struct pd_saver *saver, pd_row_maker *make, struct material material)
{
    struct material *copy = malloc(sizeof *copy);
    TRY_ALLOC(copy);
    *copy = material;
    return pd_writer_make(saver->store->writer, &saver->ids, make, copy);
}

static perfdata_error *save_all(struct pd_saver *saver, struct material material)
{
    const struct pd_profile *profile = &saver->recording.profile;
    saver->ids.in[PD_FRAMES].count = (int64_t)profile->frames.count - 1;
    TRY(order(saver, make_frames, material));
    VEC_FOREACH (object, &profile->objects.list)
        TRY(save_object(saver, *object));
    TRY(pd_index_finish(&saver->index, material.ids));
    return order(saver, make_census, material);
}

perfdata_error *pd_save_names(struct pd_saver *saver)
{
    AUTO(pd_name_ids_free) struct pd_name_ids ids = {0};
    AUTO(pd_census_free) struct pd_census *census = NULL;
    TRY(find_name_ids(saver, &ids));
    TRY(pd_census_start(&saver->sink, &ids, &saver->ids, saver->store->jobs, &census));
    perfdata_error *error =
        save_all(saver, (struct material){.saver = saver, .ids = &ids, .census = census});
    return pd_first_error(error, pd_writer_wait(saver->store->writer));
}
