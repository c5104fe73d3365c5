#include "symbols/symbolizer.h"

#include "replay/kernel_map.h"
#include "symbols/namesakes.h"

struct request {
    struct pd_frame frame;
    uint32_t id;
};

struct batch {
    struct pd_task task;
    struct pd_subject *subject;
    VEC(struct request) requests;
};

struct answer {
    uint32_t frame, levels, symbol_offset;
};

/* An object that has frames. */
struct pd_subject {
    struct batch *next_batch; /* the importing thread's */
    struct pd_lane lane;
    /* The lane's, until the pool is idle. */
    struct pd_resolver resolver;
    VEC(struct answer) answers;
    pd_places places;
};

/* The maps of a merge. Most names repeat, and their addresses are quicker to compare. */
struct merge {
    struct pd_profile *profile;
    struct pd_map functions;        /* by the numbers of an object's path and of a name */
    struct pd_map by_name, by_file; /* by the address of a string, within one object */
    uint32_t object, object_path;
};

static void free_batch(struct batch *batch)
{
    if (batch)
        VEC_FREE(&batch->requests);
    free(batch);
}

static perfdata_error *answer_all(struct pd_subject *subject, const struct batch *batch)
{
    VEC_FOREACH (request, &batch->requests) {
        struct answer answer = {.frame = request->id};
        size_t before = subject->places.count;
        TRY(pd_resolve(&subject->resolver, &request->frame, &subject->places,
                       &answer.symbol_offset));
        answer.levels = subject->places.count - before;
        TRY(VEC_PUSH(&subject->answers, answer));
    }
    return NULL;
}

static perfdata_error *run_batch(struct pd_task *task, bool skip)
{
    struct batch *batch = (struct batch *)task;
    perfdata_error *error = skip ? NULL : answer_all(batch->subject, batch);
    free_batch(batch);
    return error;
}

static perfdata_error *subject_of(struct pd_symbolizer *symbolizer, uint32_t id,
                                  struct pd_subject **result)
{
    TRY(VEC_EXTEND(&symbolizer->subjects, (size_t)id + 1));
    if ((*result = symbolizer->subjects.items[id]))
        return NULL;
    struct pd_subject *subject = *result = calloc(1, sizeof *subject);
    TRY_ALLOC(symbolizer->subjects.items[id] = subject);
    struct pd_machine *machine = symbolizer->builder->machine;
    const struct pd_object *object = machine->objects.list.items[id - 1];
    TRY(pd_finder_binary(symbolizer->builder->finder, object, &subject->resolver.binary));
    subject->resolver.kernel.binary = subject->resolver.binary;
    if (object->kind == PD_OBJECT_MODULE) {
        struct pd_subject *kernel;
        TRY(pd_machine_kernel(machine));
        TRY(subject_of(symbolizer, machine->kernel->id, &kernel));
        subject->resolver.kernel.kernel = &kernel->resolver.kernel;
    }
    return NULL;
}

static perfdata_error *ask(struct pd_symbolizer *symbolizer, uint32_t id)
{
    struct request request = {symbolizer->builder->profile->frames.items[id], id};
    if (!request.frame.object)
        return NULL;
    struct pd_subject *subject;
    TRY(subject_of(symbolizer, request.frame.object, &subject));
    if (!subject->next_batch) {
        TRY_ALLOC(subject->next_batch = calloc(1, sizeof *subject->next_batch));
        *subject->next_batch = (struct batch){.task.run = run_batch, .subject = subject};
        if (subject->resolver.binary->object->kind != PD_OBJECT_JIT)
            TRY(VEC_PUSH(&symbolizer->waiting, subject));
    }
    return VEC_PUSH(&subject->next_batch->requests, request);
}

static perfdata_error *submit(struct pd_symbolizer *symbolizer, struct pd_subject *subject)
{
    bool shares_kallsyms = pd_is_kernel_object(subject->resolver.binary->object);
    return pd_pool_submit(symbolizer->pool,
                          shares_kallsyms ? &symbolizer->kernel_lane : &subject->lane,
                          &TAKE(subject->next_batch)->task);
}

perfdata_error *pd_symbolizer_feed(struct pd_symbolizer *symbolizer)
{
    while (symbolizer->frames_seen < symbolizer->builder->profile->frames.count)
        TRY(ask(symbolizer, symbolizer->frames_seen++));
    VEC_FOREACH (subject, &symbolizer->waiting)
        TRY(submit(symbolizer, *subject));
    symbolizer->waiting.count = 0;
    return NULL;
}

/* JIT code waits for the end, as its table is the builder's until then. */
static perfdata_error *submit_jit(struct pd_symbolizer *symbolizer)
{
    const struct pd_builder *builder = symbolizer->builder;
    for (size_t id = 0; id < symbolizer->subjects.count; id++) {
        struct pd_subject *subject = symbolizer->subjects.items[id];
        if (!subject || !subject->next_batch)
            continue;
        subject->resolver.jit.jit = pd_jit_of(builder->jits, id);
        VEC_FOREACH (request, &subject->next_batch->requests)
            request->frame = builder->profile->frames.items[request->id];
        TRY(submit(symbolizer, subject));
    }
    return NULL;
}

/* Moves the kernel's unnamed frames that are in a module to that module, and asks for them again.
 * The pool must be idle. */
static perfdata_error *find_late_modules(struct pd_symbolizer *symbolizer)
{
    struct pd_machine *machine = symbolizer->builder->machine;
    struct pd_subject *kernel = NULL;
    if (machine->kernel)
        TRY(subject_of(symbolizer, machine->kernel->id, &kernel));
    AUTO(pd_map_free) struct pd_map objects = {0};
    for (size_t i = 0, place = 0; kernel && i < kernel->answers.count; i++) {
        struct answer answer = kernel->answers.items[i];
        struct pd_frame *frame = &symbolizer->builder->profile->frames.items[answer.frame];
        const struct pd_listed_module *module = NULL;
        if (!kernel->places.items[place].function)
            TRY(pd_kernel_late_module(&kernel->resolver.kernel,
                                      frame->offset - (frame->kind == PD_FRAME_RETURN), &module));
        place += answer.levels;
        if (!module)
            continue;
        const struct pd_object *object = pd_map_get_pointer(&objects, (uintptr_t)module);
        if (!object) {
            struct pd_mmap mmap = {.start = module->lowest,
                                   .length = module->highest + 1 - module->lowest};
            TRY(pd_kernel_module_path(&kernel->resolver.kernel, module->name, &mmap.path));
            TRY(pd_objects_intern(&machine->objects, PD_OBJECT_MODULE, &mmap, &object));
            TRY(pd_map_add_pointer(&objects, (uintptr_t)module, object));
        }
        frame->object = object->id;
        frame->offset -= object->first.start;
        TRY(ask(symbolizer, answer.frame));
    }
    return pd_symbolizer_feed(symbolizer);
}

static perfdata_error *intern_function(struct merge *merge, const char *name, uint32_t *function)
{
    struct pd_profile *profile = merge->profile;
    if ((*function = pd_map_get(&merge->by_name, (uintptr_t)name)))
        return NULL;
    uint32_t number;
    TRY(pd_strings_add(&profile->names, name, &number));
    uint64_t key = (uint64_t)merge->object_path << 32 | number;
    if (!(*function = pd_map_get(&merge->functions, key))) {
        *function = profile->functions.count;
        TRY(VEC_PUSH(&profile->functions,
                     (struct pd_function){pd_strings_get(&profile->names, number), merge->object}));
        TRY(pd_map_add(&merge->functions, key, *function));
    }
    return pd_map_add(&merge->by_name, (uintptr_t)name, *function);
}

static perfdata_error *add_places(struct merge *merge, struct answer answer,
                                  const struct pd_place *places)
{
    struct pd_profile *profile = merge->profile;
    struct pd_frame *frame = &profile->frames.items[answer.frame];
    frame->first_location = profile->locations.count;
    frame->levels = answer.levels;
    frame->symbol_offset = answer.symbol_offset;
    for (const struct pd_place *place = places; place < places + answer.levels; place++) {
        struct pd_location location = {.line = place->line};
        TRY(intern_function(merge, place->function, &location.function));
        if (place->file && !(location.file = pd_map_get(&merge->by_file, (uintptr_t)place->file))) {
            TRY(pd_strings_add(&profile->paths, place->file, &location.file));
            TRY(pd_map_add(&merge->by_file, (uintptr_t)place->file, location.file));
        }
        TRY(VEC_PUSH(&profile->locations, location));
    }
    return NULL;
}

static perfdata_error *merge_all(struct pd_symbolizer *symbolizer, struct merge *merge)
{
    static const char *const labels[] = {[PD_LABEL_TRUNCATED] = "[truncated]",
                                         [PD_LABEL_BLOCKED] = "[blocked]",
                                         [PD_LABEL_PREEMPTED] = "[preempted]"};
    struct pd_profile *profile = merge->profile;
    for (uint32_t id = 1; id < profile->frames.count; id++) {
        const struct pd_frame *frame = &profile->frames.items[id];
        struct pd_place place = {frame->kind == PD_FRAME_LABEL ? labels[frame->offset] : NULL};
        if (!frame->object)
            TRY(add_places(merge, (struct answer){id, 1, 0}, &place));
    }
    VEC_FOREACH (item, &symbolizer->subjects) {
        struct pd_subject *subject = *item;
        if (!subject)
            continue;
        TRY(pd_tell_namesakes_apart(&subject->places, &subject->resolver.arena));
        const struct pd_object *object = subject->resolver.binary->object;
        merge->object = object->id;
        TRY(pd_strings_add(&profile->paths, object->path, &merge->object_path));
        pd_map_free(&merge->by_name);
        pd_map_free(&merge->by_file);
        const struct pd_place *places = subject->places.items;
        VEC_FOREACH (answer, &subject->answers) {
            if (profile->frames.items[answer->frame].object == object->id)
                TRY(add_places(merge, *answer, places));
            places += answer->levels;
        }
    }
    return NULL;
}

perfdata_error *pd_symbolizer_finish(struct pd_symbolizer *symbolizer)
{
    TRY(pd_symbolizer_feed(symbolizer));
    TRY(submit_jit(symbolizer));
    TRY(pd_pool_wait(symbolizer->pool));
    TRY(find_late_modules(symbolizer));
    TRY(pd_pool_wait(symbolizer->pool));
    struct merge merge = {.profile = symbolizer->builder->profile};
    perfdata_error *error = merge_all(symbolizer, &merge);
    pd_map_free(&merge.functions);
    pd_map_free(&merge.by_name);
    pd_map_free(&merge.by_file);
    return error;
}

const struct pd_resolver *pd_symbolizer_resolver(const struct pd_symbolizer *symbolizer,
                                                 uint32_t object)
{
    const struct pd_subject *subject =
        object < symbolizer->subjects.count ? symbolizer->subjects.items[object] : NULL;
    return subject && subject->answers.count ? &subject->resolver : NULL;
}

void pd_symbolizer_free(struct pd_symbolizer *symbolizer)
{
    VEC_FOREACH (item, &symbolizer->subjects) {
        struct pd_subject *subject = *item;
        if (!subject)
            continue;
        free_batch(subject->next_batch);
        pd_resolver_free(&subject->resolver);
        VEC_FREE(&subject->answers);
        VEC_FREE(&subject->places);
        free(subject);
    }
    VEC_FREE(&symbolizer->subjects);
    VEC_FREE(&symbolizer->waiting);
}
