#include "symbols/symbolizer.h"

#include "jit/late.h"
#include "symbols/namesakes.h"

struct request {
    struct pd_frame frame;
    uint32_t id;
};

struct naming_job {
    struct pd_job job;
    struct pd_object_state *state;
    VEC(struct request) requests; /* may be none, just to cut out more code */
};

/* An object that has frames. */
struct pd_object_state {
    /* The importing thread's. */
    struct naming_job *next_job;
    bool has_started;
    VEC(uint32_t) jit_frames; /* which wait, and may yet get another placement */
    struct pd_serial_queue queue;
    /* The queue's, until the pool is idle. */
    struct pd_resolver resolver;
    struct pd_code_extractor extractor;
    VEC(struct pd_frame_names) answers;
    pd_places places;
    bool used; /* its answers are in the profile */
};

static void free_job(struct naming_job *work)
{
    if (work)
        VEC_FREE(&work->requests);
    free(work);
}

static perfdata_error *answer_all(struct pd_object_state *state, const struct naming_job *work)
{
    VEC_FOREACH (request, &work->requests) {
        struct pd_frame_names answer = {.frame = request->id};
        TRY(pd_resolve(&state->resolver, &request->frame, &state->places, &answer));
        TRY(VEC_PUSH(&state->answers, answer));
        TRY(pd_extractor_add_frame(&state->extractor, &request->frame, answer,
                                   VEC_LAST(&state->places) + 1 - answer.levels));
    }
    TRY(pd_extract_code(&state->extractor));
    return pd_resolver_release_fds(&state->resolver);
}

static perfdata_error *run_job(struct pd_job *job, bool skip)
{
    struct naming_job *work = (struct naming_job *)job;
    perfdata_error *error = skip ? NULL : answer_all(work->state, work);
    free_job(work);
    return error;
}

static perfdata_error *state_of(struct pd_symbolizer *symbolizer, uint32_t id,
                                struct pd_object_state **result)
{
    TRY(VEC_EXTEND(&symbolizer->by_object, (size_t)id + 1));
    if ((*result = symbolizer->by_object.items[id]))
        return NULL;
    struct pd_object_state *state = *result = calloc(1, sizeof *state);
    TRY_ALLOC(symbolizer->by_object.items[id] = state);
    struct pd_objects *objects = &symbolizer->profile->objects;
    struct pd_object *object = objects->list.items[id - 1];
    TRY(pd_finder_binary(symbolizer->finder, object, &state->resolver.binary));
    object->listed = state->resolver.binary->listed;
    state->extractor = (struct pd_code_extractor){.resolver = &state->resolver,
                                                  .pool = symbolizer->pool,
                                                  .which = symbolizer->finder->options->code};
    state->resolver.kernel.binary = state->resolver.binary;
    state->resolver.kernel.cache = state->resolver.cache = symbolizer->cache;
    if (object->kind == PD_OBJECT_MODULE) {
        struct pd_object_state *kernel;
        TRY(pd_objects_kernel(objects));
        TRY(state_of(symbolizer, objects->kernel->id, &kernel));
        state->resolver.kernel.kernel = &kernel->resolver.kernel;
    }
    return NULL;
}

static perfdata_error *new_job(struct pd_object_state *state, struct naming_job **work)
{
    TRY_ALLOC(*work = malloc(sizeof **work));
    **work = (struct naming_job){.job.run = run_job, .state = state};
    return NULL;
}

static perfdata_error *ask(struct pd_symbolizer *symbolizer, uint32_t id)
{
    struct request request = {symbolizer->profile->frames.items[id], id};
    if (!request.frame.object)
        return NULL;
    struct pd_object_state *state;
    TRY(state_of(symbolizer, request.frame.object, &state));
    if (state->resolver.binary->object->kind == PD_OBJECT_JIT)
        return VEC_PUSH(&state->jit_frames, id);
    if (!state->next_job) {
        TRY(new_job(state, &state->next_job));
        TRY(VEC_PUSH(&symbolizer->waiting, state));
    }
    return VEC_PUSH(&state->next_job->requests, request);
}

static struct pd_serial_queue *queue_of(struct pd_symbolizer *symbolizer,
                                        struct pd_object_state *state)
{
    bool shares_kallsyms = pd_is_kernel_object(state->resolver.binary->object);
    return shares_kallsyms ? &symbolizer->kernel_queue : &state->queue;
}

static perfdata_error *submit(struct pd_symbolizer *symbolizer, struct pd_object_state *state)
{
    state->has_started = true;
    return pd_pool_submit(symbolizer->pool, queue_of(symbolizer, state),
                          &TAKE(state->next_job)->job);
}

perfdata_error *pd_symbolizer_init(struct pd_symbolizer *symbolizer)
{
    unsigned jobs = symbolizer->finder->options->jobs;
    return pd_pool_create(jobs > 1 ? jobs : 0, SIZE_MAX, &symbolizer->pool);
}

/* An object's first frame starts the reading of its files. Later ones are not worth waking a thread
 * for until there are enough. */
static perfdata_error *feed(struct pd_symbolizer *symbolizer, size_t enough)
{
    while (symbolizer->frames_seen < symbolizer->profile->frames.count)
        TRY(ask(symbolizer, symbolizer->frames_seen++));
    size_t kept = 0;
    VEC_FOREACH (state, &symbolizer->waiting) {
        if ((*state)->has_started && (*state)->next_job->requests.count < enough)
            symbolizer->waiting.items[kept++] = *state;
        else
            TRY(submit(symbolizer, *state));
    }
    symbolizer->waiting.count = kept;
    return NULL;
}

perfdata_error *pd_symbolizer_feed(struct pd_symbolizer *symbolizer)
{
    enum { ENOUGH = 256, MOST_WAITING = 64 };
    return feed(symbolizer, symbolizer->waiting.count > MOST_WAITING ? 0 : ENOUGH);
}

/* JIT code waits until the end, or until the importing thread waits too, as that changes its
 * tables. */
static perfdata_error *submit_jit(struct pd_symbolizer *symbolizer)
{
    for (size_t id = 0; id < symbolizer->by_object.count; id++) {
        struct pd_object_state *state = symbolizer->by_object.items[id];
        if (!state || !state->jit_frames.count)
            continue;
        state->resolver.jit.jit = pd_jit_of(symbolizer->jits, id);
        TRY(new_job(state, &state->next_job));
        VEC_FOREACH (frame, &state->jit_frames)
            TRY(VEC_PUSH(&state->next_job->requests,
                         (struct request){.frame = symbolizer->profile->frames.items[*frame],
                                          .id = *frame}));
        VEC_FREE(&state->jit_frames);
        TRY(submit(symbolizer, state));
    }
    return NULL;
}

/* Moves the kernel's unnamed frames that are in a module to that module, and asks for them again.
 * The pool must be idle. */
static perfdata_error *find_late_modules(struct pd_symbolizer *symbolizer)
{
    struct pd_objects *objects = &symbolizer->profile->objects;
    struct pd_object_state *kernel = NULL;
    if (objects->kernel)
        TRY(state_of(symbolizer, objects->kernel->id, &kernel));
    AUTO(pd_map_free) struct pd_map modules = {0};
    for (size_t i = 0, place = 0; kernel && i < kernel->answers.count; i++) {
        struct pd_frame_names answer = kernel->answers.items[i];
        struct pd_frame *frame = &symbolizer->profile->frames.items[answer.frame];
        const struct pd_listed_module *module = NULL;
        if (!kernel->places.items[place].function &&
            !(symbolizer->earlier && pd_frame_detail(symbolizer->earlier, answer.frame)))
            TRY(pd_kernel_late_module(&kernel->resolver.kernel, pd_frame_inside(frame), &module));
        place += answer.levels;
        if (!module)
            continue;
        const struct pd_object *object = pd_map_get_pointer(&modules, (uintptr_t)module);
        if (!object) {
            struct pd_mmap mmap = {.start = module->lowest,
                                   .length = module->highest + 1 - module->lowest};
            TRY(pd_kernel_module_path(&kernel->resolver.kernel, module->name, &mmap.path));
            TRY(pd_objects_intern(objects, PD_OBJECT_MODULE, &mmap, &object));
            TRY(pd_map_add_pointer(&modules, (uintptr_t)module, object));
        }
        TRY(VEC_PUSH(&symbolizer->profile->moved_frames, answer.frame));
        frame->object = object->id;
        frame->offset -= object->first.start;
        TRY(ask(symbolizer, answer.frame));
    }
    return feed(symbolizer, 0);
}

static const struct pd_location *outermost(const struct pd_profile *profile, uint32_t frame)
{
    const struct pd_frame *named = &profile->frames.items[frame];
    return &profile->locations.items[named->first_location + named->levels - 1];
}

uint32_t pd_frame_detail(const struct pd_profile *profile, uint32_t frame)
{
    const struct pd_location *location = outermost(profile, frame);
    return !!profile->functions.items[location->function].name + !!location->line +
           profile->frames.items[frame].levels - 1;
}

static uint32_t detail_of(struct pd_frame_names answer, const struct pd_place *places)
{
    const struct pd_place *last = &places[answer.levels - 1];
    return !!last->function + !!last->line + answer.levels - 1;
}

/* Where the recording cannot tell, the file that was there first is likelier to have run. */
static bool was_rebuilt(const struct pd_resolver *resolver)
{
    const struct pd_object_files *before = &resolver->binary->object->files;
    char hex[PD_BUILD_ID_TEXT_SIZE];
    return resolver->file.status == PD_UNVERIFIED &&
           pd_same_text(resolver->file.path, before->path) &&
           !pd_same_text(pd_build_id_text(hex, &resolver->binary->build_id), before->build_id);
}

/* Whether the files that were found now take the place of those that an object had. */
static bool is_no_worse(const struct pd_symbolizer *symbolizer, const struct pd_object_state *state)
{
    const struct pd_resolver *resolver = &state->resolver;
    const struct pd_object *object = resolver->binary->object;
    if (!object->files.sought)
        return true;
    enum pd_status before = object->files.status, now = resolver->file.status;
    if (object->kind == PD_OBJECT_JIT) /* an import had the times of the samples to go by */
        return before < PD_UNVERIFIED && pd_jit_names_any_file(&resolver->jit);
    if (now < PD_UNVERIFIED)
        return now >= before;
    if (was_rebuilt(resolver))
        return false;
    int64_t gain = 0;
    const struct pd_place *places = state->places.items;
    VEC_FOREACH (answer, &state->answers) {
        gain += (int64_t)detail_of(*answer, places) -
                pd_frame_detail(symbolizer->earlier, answer->frame);
        places += answer->levels;
    }
    return gain > 0 || (!gain && now >= before);
}

static perfdata_error *note_files(struct pd_objects *objects, const struct pd_resolver *resolver)
{
    const struct pd_binary *binary = resolver->binary;
    struct pd_object *object = objects->list.items[binary->object->id - 1];
    const struct pd_build_id *id =
        binary->build_id.size ? &binary->build_id : &object->first.build_id;
    if (!id->size && !binary->searched)
        id = &binary->listed;
    char hex[PD_BUILD_ID_TEXT_SIZE];
    struct pd_object_files files = {.sought = true,
                                    .status = resolver->file.status,
                                    .build_id = pd_build_id_text(hex, id),
                                    .path = resolver->file.path,
                                    .debug_path = resolver->debug_path};
    if (files.path && pd_starts_with(files.path, "/proc/self/"))
        files.path = "[vdso]";
    TRY(pd_copy_text(&objects->arena, files.build_id, &files.build_id));
    TRY(pd_copy_text(&objects->arena, files.path, &files.path));
    TRY(pd_copy_text(&objects->arena, files.debug_path, &files.debug_path));
    object->files = files;
    return NULL;
}

static perfdata_error *merge_answers(struct pd_symbolizer *symbolizer,
                                     struct pd_object_state *state)
{
    struct pd_profile *profile = symbolizer->profile;
    const struct pd_profile *earlier = symbolizer->earlier;
    bool was_used = state->used;
    state->used = !earlier || is_no_worse(symbolizer, state);
    if (state->used && !was_used)
        TRY(note_files(&profile->objects, &state->resolver));
    AUTO(pd_name_writer_free)
    struct pd_name_writer writer = {.profile = profile,
                                    .functions = &symbolizer->functions,
                                    .object = state->resolver.binary->object->id};
    const struct pd_place *places = state->places.items;
    VEC_FOREACH (answer, &state->answers) {
        bool is_lost =
            earlier && !detail_of(*answer, places) && pd_frame_detail(earlier, answer->frame);
        if (profile->frames.items[answer->frame].object == writer.object) /* or it has moved */
            TRY(state->used && !is_lost ? pd_write_answer(&writer, *answer, places)
                                        : pd_copy_names(&writer, earlier, answer->frame));
        places += answer->levels;
    }
    state->answers.count = state->places.count = 0;
    return NULL;
}

static perfdata_error *name_objectless(struct pd_symbolizer *symbolizer)
{
    static const char *const labels[] = {[PD_LABEL_TRUNCATED] = PD_TRUNCATED,
                                         [PD_LABEL_BLOCKED] = "[blocked]",
                                         [PD_LABEL_PREEMPTED] = "[preempted]",
                                         [PD_LABEL_WOKEN] = "[woken]"};
    struct pd_profile *profile = symbolizer->profile;
    AUTO(pd_name_writer_free)
    struct pd_name_writer writer = {.profile = profile, .functions = &symbolizer->functions};
    for (uint32_t id = MAX(symbolizer->frames_named, 1); id < profile->frames.count; id++) {
        const struct pd_frame *frame = &profile->frames.items[id];
        if (frame->object)
            continue;
        if (symbolizer->earlier) {
            TRY(pd_copy_names(&writer, symbolizer->earlier, id));
            continue;
        }
        struct pd_place place = {.function =
                                     frame->kind == PD_FRAME_LABEL ? labels[frame->offset] : NULL};
        TRY(pd_write_answer(&writer, (struct pd_frame_names){.frame = id, .levels = 1}, &place));
    }
    symbolizer->frames_named = profile->frames.count;
    return NULL;
}

/* Past its allowance, an object has the functions cut that have a thousandth of all samples. */
static perfdata_error *want_hot_functions(const struct pd_profile *profile,
                                          const pd_stack_costs *stack_costs,
                                          struct pd_object_state *state, uint64_t **by_frame)
{
    enum { HOT_SHARE = 1000 };
    if (!*by_frame) { /* item 0 is the sum */
        TRY_ALLOC(*by_frame = calloc(profile->frames.count, sizeof **by_frame));
        VEC_FOREACH (summed, stack_costs) {
            (*by_frame)[profile->stacks.items[summed->stack].frame] += summed->cost.samples;
            (*by_frame)[0] += summed->cost.samples;
        }
    }
    VEC_FOREACH (answer, &state->answers) {
        struct pd_extracted_range *range =
            pd_extractor_range(&state->extractor, &profile->frames.items[answer->frame], *answer);
        if (range)
            range->is_wanted |=
                (range->samples += (*by_frame)[answer->frame]) * HOT_SHARE >= (*by_frame)[0];
    }
    return NULL;
}

/* The pool is idle, and is left to work while the answers are merged. */
static perfdata_error *extract_the_rest(struct pd_symbolizer *symbolizer,
                                        const pd_stack_costs *stack_costs)
{
    AUTO_FREE uint64_t *by_frame = NULL;
    VEC_FOREACH (item, &symbolizer->by_object) {
        struct pd_object_state *state = *item;
        if (!state || !state->extractor.ranges.count ||
            VEC_LAST(&state->extractor.ranges)->is_wanted)
            continue;
        TRY(want_hot_functions(symbolizer->profile, stack_costs, state, &by_frame));
        TRY(new_job(state, &state->next_job));
        TRY(submit(symbolizer, state));
    }
    return NULL;
}

/* `stack_costs` are given once there are no more frames. */
static perfdata_error *name_frames(struct pd_symbolizer *symbolizer,
                                   const pd_stack_costs *stack_costs)
{
    TRY(feed(symbolizer, 0));
    TRY(submit_jit(symbolizer));
    TRY(pd_pool_wait(symbolizer->pool));
    TRY(find_late_modules(symbolizer));
    TRY(pd_pool_wait(symbolizer->pool));
    if (stack_costs)
        TRY(extract_the_rest(symbolizer, stack_costs));
    TRY(name_objectless(symbolizer));
    VEC_FOREACH (item, &symbolizer->by_object) {
        struct pd_object_state *state = *item;
        if (!state || !state->answers.count)
            continue;
        if (stack_costs)
            TRY(pd_tell_namesakes_apart(&state->places, &state->resolver.arena));
        TRY(merge_answers(symbolizer, state));
    }
    return pd_pool_wait(symbolizer->pool);
}

perfdata_error *pd_symbolizer_catch_up(struct pd_symbolizer *symbolizer)
{
    return name_frames(symbolizer, NULL);
}

perfdata_error *pd_symbolizer_finish(struct pd_symbolizer *symbolizer,
                                     const pd_stack_costs *stack_costs)
{
    TRY(feed(symbolizer, 0));
    TRY(pd_jits_find_late(symbolizer->jits, symbolizer->profile));
    return name_frames(symbolizer, stack_costs);
}

const struct pd_code_extractor *pd_symbolizer_extractor(const struct pd_symbolizer *symbolizer,
                                                        uint32_t object)
{
    const struct pd_object_state *state =
        object < symbolizer->by_object.count ? symbolizer->by_object.items[object] : NULL;
    return state && state->used ? &state->extractor : NULL;
}

const struct pd_resolver *pd_symbolizer_resolver(const struct pd_symbolizer *symbolizer,
                                                 uint32_t object)
{
    const struct pd_code_extractor *extractor = pd_symbolizer_extractor(symbolizer, object);
    return extractor ? extractor->resolver : NULL;
}

void pd_symbolizer_free(struct pd_symbolizer *symbolizer)
{
    pd_pool_free(TAKE(symbolizer->pool));
    pd_function_index_free(&symbolizer->functions);
    VEC_FOREACH (item, &symbolizer->by_object) {
        struct pd_object_state *state = *item;
        if (!state)
            continue;
        free_job(state->next_job);
        VEC_FREE(&state->jit_frames);
        pd_extractor_free(&state->extractor);
        pd_resolver_free(&state->resolver);
        VEC_FREE(&state->answers);
        VEC_FREE(&state->places);
        free(state);
    }
    VEC_FREE(&symbolizer->by_object);
    VEC_FREE(&symbolizer->waiting);
}
