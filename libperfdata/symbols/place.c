#include "symbols/place.h"

static perfdata_error *add_location(struct pd_name_writer *writer, const struct pd_place *place)
{
    struct pd_profile *profile = writer->profile;
    struct pd_location location = {
        .function = pd_map_get(&writer->by_name, (uintptr_t)place->function),
        .file = pd_map_get(&writer->by_file, (uintptr_t)place->file),
        .line = place->line,
        .start_line = place->start_line,
    };
    if (!location.function) {
        struct pd_function model = {
            .name = place->function, .short_name = place->short_name, .object = writer->object};
        TRY(pd_intern_function(profile, writer->functions, model, &location.function));
        TRY(pd_map_add(&writer->by_name, (uintptr_t)place->function, location.function));
    }
    if (!location.file && place->file) {
        TRY(pd_strings_add(&profile->paths, place->file, &location.file));
        TRY(pd_map_add(&writer->by_file, (uintptr_t)place->file, location.file));
    }
    return VEC_PUSH(&profile->locations, location);
}

static void start_frame(struct pd_profile *profile, struct pd_frame_names answer)
{
    struct pd_frame *frame = &profile->frames.items[answer.frame];
    frame->first_location = profile->locations.count;
    frame->levels = answer.levels;
    frame->symbol_offset = answer.symbol_offset;
    frame->elf_address = answer.elf_address;
}

perfdata_error *pd_write_answer(struct pd_name_writer *writer, struct pd_frame_names answer,
                                const struct pd_place *places)
{
    start_frame(writer->profile, answer);
    for (uint32_t level = 0; level < answer.levels; level++)
        TRY(add_location(writer, &places[level]));
    return NULL;
}

perfdata_error *pd_copy_names(struct pd_name_writer *writer, const struct pd_profile *from,
                              uint32_t frame)
{
    const struct pd_frame *named = &from->frames.items[frame];
    start_frame(writer->profile, (struct pd_frame_names){.frame = frame,
                                                         .levels = named->levels,
                                                         .symbol_offset = named->symbol_offset,
                                                         .elf_address = named->elf_address});
    for (uint32_t level = 0; level < named->levels; level++) {
        struct pd_location location = from->locations.items[named->first_location + level];
        const struct pd_function *function = &from->functions.items[location.function];
        TRY(add_location(writer,
                         &(struct pd_place){.function = function->name,
                                            .short_name = function->short_name,
                                            .file = pd_strings_get(&from->paths, location.file),
                                            .line = location.line,
                                            .start_line = location.start_line}));
    }
    return NULL;
}

void pd_name_writer_free(struct pd_name_writer *writer)
{
    pd_map_free(&writer->by_name);
    pd_map_free(&writer->by_file);
}
