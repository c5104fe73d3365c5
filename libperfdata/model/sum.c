#include "model/sum.h"

typedef VEC(uint32_t) numbers;

/* One part on its way into the sum. The lists give the sum's number for each of the part's. */
struct addition {
    struct pd_sum *sum;
    const struct pd_snapshot *part;
    const uint32_t *function_numbers;
    numbers events, objects, paths, functions, frames, stacks;
    uint32_t task_base;
};

static void free_addition(struct addition *addition)
{
    VEC_FREE(&addition->events);
    VEC_FREE(&addition->objects);
    VEC_FREE(&addition->paths);
    VEC_FREE(&addition->functions);
    VEC_FREE(&addition->frames);
    VEC_FREE(&addition->stacks);
}

static perfdata_error *add_event(struct pd_sum *sum, const struct pd_event *event, uint32_t *number)
{
    struct pd_recording *recording = &sum->snapshot->recording;
    struct pd_event copy = {.name = event->name,
                            .is_time = event->is_time,
                            .derived = event->derived,
                            .frequency = event->frequency,
                            .print_format = event->print_format};
    TRY(pd_strings_intern(&recording->texts, &copy.name));
    TRY(pd_strings_intern(&recording->texts, &copy.print_format));
    uint64_t key = (uintptr_t)copy.name + event->is_time;
    if (!(*number = pd_map_get(&sum->events, key))) {
        TRY(VEC_PUSH(&recording->events, copy));
        TRY(pd_map_add(&sum->events, key, *number = recording->events.count));
    }
    TRY(VEC_EXTEND(&sum->recordings_with, *number));
    sum->recordings_with.items[*number - 1]++;
    pd_cost_add(&recording->events.items[*number - 1].cost, event->cost);
    return NULL;
}

static perfdata_error *add_object(struct pd_sum *sum, const struct pd_object *object,
                                  uint32_t *number)
{
    struct pd_recording *recording = &sum->snapshot->recording;
    uint32_t path, build_id;
    TRY(pd_strings_add(&recording->texts, object->path, &path));
    TRY(pd_strings_add(&recording->texts, object->files.build_id, &build_id));
    uint64_t key = (uint64_t)path << 32 | build_id;
    if ((*number = pd_map_get(&sum->objects, key)))
        return NULL;
    struct pd_object model = {.kind = object->kind,
                              .first = {.path = object->path,
                                        .pgoff = object->first.pgoff,
                                        .length = object->first.length},
                              .files.build_id = pd_strings_get(&recording->texts, build_id)};
    const struct pd_object *added;
    TRY(pd_objects_add(&recording->profile.objects, &model, &added));
    return pd_map_add(&sum->objects, key, *number = added->id);
}

static bool is_same_frame(const struct pd_profile *profile, const struct pd_frame *a,
                          const struct pd_frame *b)
{
    const struct pd_location *locations = profile->locations.items;
    return a->offset == b->offset && a->address == b->address && a->object == b->object &&
           a->kind == b->kind && a->inference == b->inference &&
           a->symbol_offset == b->symbol_offset && a->elf_address == b->elf_address &&
           a->levels == b->levels &&
           !memcmp(locations + a->first_location, locations + b->first_location,
                   a->levels * sizeof *locations);
}

/* The frame's locations are added first, and taken back if it turns out to be known. */
static perfdata_error *add_frame(struct addition *addition, struct pd_frame frame, uint32_t *number)
{
    struct pd_profile *profile = &addition->sum->snapshot->recording.profile;
    const struct pd_location *chain =
        &addition->part->recording.profile.locations.items[frame.first_location];
    frame.object = addition->objects.items[frame.object];
    frame.first_location = profile->locations.count;
    for (uint32_t level = 0; level < frame.levels; level++)
        TRY(VEC_PUSH(
            &profile->locations,
            (struct pd_location){.function = addition->functions.items[chain[level].function],
                                 .file = addition->paths.items[chain[level].file],
                                 .line = chain[level].line,
                                 .start_line = chain[level].start_line}));
    uint64_t hash = pd_hash_pair(pd_hash_pair(frame.offset, frame.address + frame.object),
                                 VEC_LAST(&profile->locations)->function);
    MAP_FOREACH_MATCH (slot, &addition->sum->frames, hash) {
        if (is_same_frame(profile, &frame, &profile->frames.items[slot->value])) {
            profile->locations.count = frame.first_location;
            *number = slot->value;
            return NULL;
        }
    }
    if (profile->locations.count >= PD_MOST_ITEMS)
        return pd_too_many("frames");
    *number = profile->frames.count;
    TRY(VEC_PUSH(&profile->frames, frame));
    return pd_map_add(&addition->sum->frames, hash, *number);
}

static perfdata_error *add_function(struct addition *addition, uint32_t own)
{
    struct pd_sum *sum = addition->sum;
    struct pd_profile *to = &sum->snapshot->recording.profile;
    struct pd_function function = addition->part->recording.profile.functions.items[own];
    uint32_t text, *place = &addition->functions.items[own];
    TRY(pd_strings_add(&to->names, function.name, &text));
    uint64_t key = (uint64_t)addition->function_numbers[own] << 32 | text;
    if ((*place = pd_map_get(&sum->functions, key)))
        return NULL;
    *place = to->functions.count;
    function.object = addition->objects.items[function.object];
    TRY(pd_name_function(to, &function, function.name, function.short_name));
    TRY(VEC_PUSH(&to->functions, function));
    TRY(VEC_EXTEND(&sum->function_numbers, *place));
    TRY(VEC_PUSH(&sum->function_numbers, addition->function_numbers[own]));
    return pd_map_add(&sum->functions, key, *place);
}

static perfdata_error *add_names(struct addition *addition)
{
    const struct pd_profile *from = &addition->part->recording.profile;
    struct pd_sum *sum = addition->sum;
    struct pd_profile *to = &sum->snapshot->recording.profile;
    TRY(VEC_EXTEND(&addition->objects, from->objects.list.count + 1));
    for (uint32_t i = 1; i < addition->objects.count; i++)
        TRY(add_object(sum, pd_object_of(from, i), &addition->objects.items[i]));
    TRY(VEC_EXTEND(&addition->paths, from->paths.list.count + 1));
    for (uint32_t i = 1; i < addition->paths.count; i++)
        TRY(pd_strings_add(&to->paths, pd_strings_get(&from->paths, i), &addition->paths.items[i]));
    TRY(VEC_EXTEND(&addition->functions, from->functions.count));
    for (uint32_t i = 1; i < from->functions.count; i++)
        TRY(add_function(addition, i));
    return NULL;
}

static perfdata_error *add_stacks(struct addition *addition)
{
    const struct pd_profile *from = &addition->part->recording.profile;
    struct pd_sum *sum = addition->sum;
    TRY(VEC_EXTEND(&addition->frames, from->frames.count));
    for (uint32_t i = 1; i < from->frames.count; i++)
        TRY(add_frame(addition, from->frames.items[i], &addition->frames.items[i]));
    TRY(VEC_EXTEND(&addition->stacks, from->stacks.count));
    for (uint32_t i = 1; i < from->stacks.count; i++) {
        struct pd_stack stack = from->stacks.items[i];
        addition->stacks.items[i] = addition->stacks.items[stack.parent];
        TRY(pd_descend(&sum->branches, &sum->snapshot->recording.profile.stacks,
                       addition->frames.items[stack.frame], &addition->stacks.items[i]));
    }
    return NULL;
}

static perfdata_error *add_tasks(struct addition *addition)
{
    struct pd_snapshot *to = addition->sum->snapshot;
    addition->task_base = to->tasks.count - 1;
    uint32_t life_base = to->lives.count - 1;
    for (size_t i = 1; i < addition->part->lives.count; i++) {
        struct pd_life life = addition->part->lives.items[i];
        life.process += life.process ? life_base : 0;
        life.parent += life.parent ? life_base : 0;
        life.task += addition->task_base;
        TRY(VEC_PUSH(&to->lives, life));
    }
    for (size_t i = 1; i < addition->part->tasks.count; i++) {
        struct pd_task task = addition->part->tasks.items[i];
        TRY(pd_strings_intern(&to->recording.texts, &task.comm));
        TRY(pd_strings_intern(&to->recording.texts, &task.process_comm));
        TRY(pd_strings_intern(&to->recording.texts, &task.cgroup));
        TRY(pd_strings_intern(&to->recording.texts, &task.command));
        task.life += task.life ? life_base : 0;
        TRY(VEC_PUSH(&to->tasks, task));
    }
    return NULL;
}

static perfdata_error *add_samples(const struct addition *addition, const struct pd_samples *from,
                                   struct pd_samples *to)
{
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &from->blocks) {
        TRY(pd_block_read(block, pd_snapshot_limits(addition->part), &list));
        to->room = 0;
        VEC_FOREACH (sample, &list) {
            sample->event = addition->events.items[sample->event];
            sample->stack = addition->stacks.items[sample->stack];
            sample->task += sample->task ? addition->task_base : 0;
            sample->wait.waker_stack = addition->stacks.items[sample->wait.waker_stack];
            sample->wait.waker_task += sample->wait.waker_task ? addition->task_base : 0;
            TRY(pd_samples_add(to, sample));
            VEC_LAST(&to->blocks)->origin = block->origin;
        }
    }
    return NULL;
}

static perfdata_error *describe(struct pd_recording *sum, const struct pd_recording *part)
{
    const struct pd_description *description = &part->description;
    const char *label = pd_string_of(description->label), *path = pd_string_of(description->path);
    TRY(pd_strings_intern(&sum->texts, &label));
    TRY(pd_strings_intern(&sum->texts, &path));
    sum->id = part->id;
    sum->description = (struct pd_description){
        .label = pd_string(label),
        .path = pd_string(path),
        .first_time_ns = pd_nonzero(pd_integer_of(description->first_time_ns)),
        .wall_offset_ns = pd_nonzero(pd_integer_of(description->wall_offset_ns)),
        .reduced = PD_INTEGER_IF(description->reduced.type || sum->description.reduced.type, 1),
    };
    return NULL;
}

perfdata_error *pd_sum_add(struct pd_sum *sum, const struct pd_snapshot *part,
                           const uint32_t *function_numbers)
{
    if (!sum->snapshot)
        TRY(pd_snapshot_new(&sum->snapshot));
    AUTO(free_addition)
    struct addition addition = {.sum = sum, .part = part, .function_numbers = function_numbers};
    TRY(describe(&sum->snapshot->recording, &part->recording));
    TRY(VEC_EXTEND(&addition.events, part->recording.events.count + 1));
    for (size_t i = 1; i < addition.events.count; i++)
        TRY(add_event(sum, &part->recording.events.items[i - 1], &addition.events.items[i]));
    TRY(add_names(&addition));
    TRY(add_stacks(&addition));
    TRY(add_tasks(&addition));
    TRY(add_samples(&addition, &part->samples, &sum->snapshot->samples));
    return add_samples(&addition, &part->intervals, &sum->snapshot->intervals);
}

perfdata_error *pd_sum_finish(struct pd_sum *sum, pd_rename_fn *rename, void *context)
{
    struct pd_profile *profile = &sum->snapshot->recording.profile;
    size_t count = profile->functions.count;
    AUTO(pd_function_index_free) struct pd_function_index index = {0};
    AUTO_FREE uint32_t *places = calloc(count, sizeof *places);
    TRY_ALLOC(places);
    profile->functions.count = 1; /* each is read before anything is put in its place */
    for (size_t i = 1; i < count; i++) {
        struct pd_function function = profile->functions.items[i];
        TRY(rename(context, sum->function_numbers.items[i], &function));
        TRY(pd_intern_function(profile, &index, function, &places[i]));
    }
    VEC_FOREACH (location, &profile->locations)
        location->function = places[location->function];
    return NULL;
}

void pd_sum_free(struct pd_sum *sum)
{
    pd_snapshot_release(sum->snapshot);
    VEC_FREE(&sum->recordings_with);
    pd_map_free(&sum->events);
    pd_map_free(&sum->objects);
    pd_map_free(&sum->frames);
    pd_children_free(&sum->branches);
    pd_map_free(&sum->functions);
    VEC_FREE(&sum->function_numbers);
}
