#include "unwind/stages.h"

#include "format/tracing.h"

static bool infers(const struct pd_address_stage *address_stage)
{
    return !address_stage->unwinder.shared->finder->options->no_infer;
}

/* Unwinds one sample into the address stage's `trace`, and sets the job's `ending`. */
static perfdata_error *trace_one(struct pd_address_stage *address_stage, struct pd_batch *batch,
                                 struct pd_unwind_job *job)
{
    if (!address_stage->trace)
        TRY_ALLOC(address_stage->trace = malloc(sizeof *address_stage->trace));
    struct pd_perf_sample sample;
    pd_decode_job(address_stage->unwinder.shared->finder->header, job, &sample);
    size_t first = batch->walked.count;
    address_stage->trace->walked =
        job->mode == PERFDATA_UNWIND_DWARF && (infers(address_stage) || job->tracepoint)
            ? &batch->walked
            : NULL;
    TRY(pd_unwind(&address_stage->unwinder, job->memory_map, &sample, &job->deferred, job->mode,
                  address_stage->trace));
    job->ending = address_stage->trace->ending;
    job->first_walked = first;
    job->walked = batch->walked.count - first;
    return NULL;
}

/* Adds to the batch what the trace does not share with the recent one, and takes its place. */
static perfdata_error *pass_on(const struct pd_trace *trace, pd_addresses *recent,
                               struct pd_unwind_job *job, struct pd_batch *batch)
{
    size_t inner = trace->count, earlier = recent->count;
    while (inner && earlier &&
           pd_same_address(trace->addresses[inner - 1], recent->items[earlier - 1]))
        inner--, earlier--;
    job->kept = trace->count - inner;
    job->added = inner;
    TRY(VEC_RESERVE(&batch->addresses, batch->addresses.count + inner));
    TRY(VEC_RESERVE(recent, trace->count + 1));
    while (inner)
        batch->addresses.items[batch->addresses.count++] = trace->addresses[--inner];
    memcpy(recent->items, trace->addresses, trace->count * sizeof *recent->items);
    recent->count = trace->count;
    return NULL;
}

/* This costs more than all else about a sample, so it is done in the stage with many threads. */
static perfdata_error *describe_payload(const struct pd_address_stage *address_stage,
                                        struct pd_batch *batch, struct pd_unwind_job *job)
{
    struct pd_perf_sample sample;
    pd_decode_job(address_stage->unwinder.shared->finder->header, job, &sample);
    return pd_tracepoint_json(&batch->fields, job->tracepoint, sample.raw, &job->fields);
}

/* The size of a copied stack comes after it. */
static void prefetch(const struct pd_record *record)
{
    enum { FIRST_BYTES = 1 << 10, LAST_BYTES = 32 };
    pd_prefetch(pd_cursor(record->body, record->size, false), FIRST_BYTES);
    if (record->size > FIRST_BYTES)
        __builtin_prefetch(record->body + record->size - LAST_BYTES);
}

perfdata_error *pd_find_addresses(struct pd_address_stage *address_stage, struct pd_batch *batch)
{
    for (size_t i = 0; i < PD_RECENT_PATHS; i++) /* the batch before may have been another's */
        address_stage->recent[i].count = 0;
    for (size_t i = 0; i < batch->jobs.count; i++) {
        struct pd_unwind_job *job = &batch->jobs.items[i];
        pd_addresses *recent = &address_stage->recent[job->path];
        if (i + 1 < batch->jobs.count)
            prefetch(&job[1].record);
        if (job->tracepoint)
            TRY(describe_payload(address_stage, batch, job));
        if (job->memory_map && !pd_is_unwound_late(job))
            TRY(trace_one(address_stage, batch, job));
        if (job->memory_map && !pd_is_unwound_late(job))
            TRY(pass_on(address_stage->trace, recent, job, batch));
        else
            recent->count = 0;
    }
    return NULL;
}

void pd_address_stage_free(struct pd_address_stage *address_stage)
{
    pd_unwinder_free(&address_stage->unwinder);
    free(TAKE(address_stage->trace));
    for (size_t i = 0; i < PD_RECENT_PATHS; i++)
        VEC_FREE(&address_stage->recent[i]);
}

enum { PREFETCH_DISTANCE = 32 }; /* addresses */

/* How far a batch has been read. */
struct reading {
    struct pd_frame_stage *frame_stage;
    struct pd_batch *batch;
    size_t jit_events, addresses, prefetched;
};

static perfdata_error *follow_jits(struct reading *reading, const struct pd_unwind_job *job)
{
    struct pd_jits *jits = reading->frame_stage->frames.jits;
    jits->now = job->now;
    jits->input = job->input;
    while (reading->jit_events < job->jit_events)
        TRY(pd_jits_apply(jits, &reading->batch->jit_events.items[reading->jit_events++]));
    return pd_jits_advance(jits, job->memory_map);
}

/* Puts the inner addresses after those that are kept. Keeps more if it can, as at the start of a
 * batch, where the address stage knew no earlier path. */
static perfdata_error *update_path(pd_addresses *path, const struct pd_address *inner,
                                   struct pd_unwind_job *job)
{
    for (; job->added && job->kept < path->count && pd_same_address(*inner, path->items[job->kept]);
         inner++, job->kept++)
        job->added--;
    TRY(VEC_RESERVE(path, (size_t)job->kept + job->added));
    for (size_t i = 0; i < job->added; i++)
        path->items[job->kept + i] = inner[i];
    path->count = job->kept + job->added;
    return NULL;
}

static perfdata_error *take_addresses(struct reading *reading, struct pd_unwind_job *job)
{
    struct pd_frame_stage *frame_stage = reading->frame_stage;
    const struct pd_batch *batch = reading->batch;
    pd_addresses *path = &frame_stage->recent[job->path].recorded;
    if (pd_is_unwound_late(job)) {
        TRY(trace_one(&frame_stage->address_stage, reading->batch, job));
        struct pd_trace *trace = frame_stage->address_stage.trace;
        for (size_t i = 0; i < trace->count / 2; i++)
            SWAP(trace->addresses[i], trace->addresses[trace->count - 1 - i]);
        job->added = trace->count;
        return update_path(path, trace->addresses, job);
    }
    size_t first = reading->addresses;
    reading->addresses += job->added;
    while (reading->prefetched <
           MIN(reading->addresses + PREFETCH_DISTANCE, batch->addresses.count))
        __builtin_prefetch(pd_cached_pair(&frame_stage->frames,
                                          batch->addresses.items[reading->prefetched++].value));
    return update_path(path, job->added ? &batch->addresses.items[first] : NULL, job);
}

/* A probe at a function's first instruction sees its return address before a return probe takes
 * that away. The return probe's own sample ends the call. */
static perfdata_error *follow_probe(struct pd_frame_stage *frame_stage,
                                    const struct pd_batch *batch, const struct pd_unwind_job *job)
{
    struct pd_perf_sample sample;
    const struct pd_walked_frame *frames = &batch->walked.items[job->first_walked];
    pd_decode_job(frame_stage->address_stage.unwinder.shared->finder->header, job, &sample);
    if (sample.mode != MODE_USER)
        return NULL;
    pd_map_remove(&frame_stage->probed_returns, pd_return_key(sample.origin.tid, frames->top));
    return job->walked > 1 && frames[1].is_return
               ? pd_map_set(&frame_stage->probed_returns,
                            pd_return_key(sample.origin.tid, frames[1].top), frames[1].address)
               : NULL;
}

/* Puts the callers that other samples show above a cut stack. The job's `kept` then counts those
 * too. */
static perfdata_error *join_path(struct pd_frame_stage *frame_stage, struct pd_batch *batch,
                                 struct pd_unwind_job *job)
{
    struct pd_framed_path *path = &frame_stage->recent[job->path];
    const pd_walked_frames *callers = &frame_stage->joiner.joined;
    size_t earlier = path->joined.count, count = 0;
    bool joins = job->walked && infers(&frame_stage->address_stage);
    if (joins)
        TRY(pd_join(&frame_stage->joiner, job, &batch->walked.items[job->first_walked],
                    job->walked));
    path->joined.count = 0;
    job->kept = earlier ? 0 : job->kept;
    if (!joins || !callers->count)
        return NULL;
    job->inference = PD_JOINED;
    job->kept = 0;
    TRY(VEC_RESERVE(&path->joined, callers->count + path->recorded.count));
    for (; count < callers->count + path->recorded.count; count++) {
        struct pd_address address;
        if (count < callers->count) {
            const struct pd_walked_frame *caller = VEC_LAST(callers) - count;
            address = (struct pd_address){caller->address, MODE_USER, caller->is_return, true,
                                          caller->is_function};
        } else {
            address = path->recorded.items[count - callers->count];
            address.inference = count == callers->count ? PD_JOINED : 0;
        }
        job->kept += job->kept == count && count < earlier &&
                     pd_same_address(address, path->joined.items[count]);
        path->joined.items[count] = address;
    }
    path->joined.count = count;
    return batch->cut_root
               ? NULL
               : pd_label_frame(&frame_stage->frames, PD_LABEL_TRUNCATED, &batch->cut_root);
}

/* Notes the state in which the path's frames are about to be found. Returns whether it is the one
 * in which they were found before. */
static bool keep_state(struct pd_framed_path *path, const struct pd_unwind_job *job,
                       uint32_t jit_epoch)
{
    const struct pd_memory_map *memory_map = job->memory_map;
    bool is_cut = path->recorded.count &&
                  (job->ending.end == PD_END_TRUNCATED || job->ending.end == PD_END_DEPTH_LIMIT);
    bool is_same = path->stamp == memory_map->stamp &&
                   path->kernel_stamp == memory_map->kernel_stamp && path->jit_epoch == jit_epoch &&
                   path->is_cut == is_cut;
    path->stamp = memory_map->stamp;
    path->kernel_stamp = memory_map->kernel_stamp;
    path->jit_epoch = jit_epoch;
    path->is_cut = is_cut;
    return is_same;
}

static perfdata_error *note_sample(struct pd_jits *jits, struct pd_framed_path *path,
                                   const struct pd_unwind_job *job, const uint32_t *added)
{
    if (!pd_jits_want_samples(jits, job->memory_map)) {
        path->frames.count = 0;
        return NULL;
    }
    path->frames.count = MIN(path->frames.count, job->kept);
    TRY(VEC_EXTEND(&path->frames, job->kept)); /* those before the first JIT frame do not count */
    TRY(VEC_APPEND(&path->frames, added, job->added));
    return pd_jits_note_sample(jits, path->frames.items, path->frames.count);
}

static perfdata_error *restore_callers(struct pd_frame_stage *frame_stage,
                                       const struct pd_memory_map *memory_map,
                                       struct pd_framed_address outer,
                                       struct pd_framed_address inner, size_t still_to_come)
{
    struct pd_missing_callers missing;
    __auto_type added = &frame_stage->frames.batch->frames;
    TRY(pd_restore_callers(&frame_stage->restorer, memory_map, outer, inner, &missing));
    TRY(VEC_RESERVE(added, added->count + missing.count + still_to_come));
    for (size_t i = 0; i < missing.count; i++)
        TRY(pd_frame_at(&frame_stage->frames, memory_map, missing.addresses[i],
                        &added->items[added->count++]));
    return NULL;
}

/* What the restorer knows of each is fetched meanwhile. */
static inline perfdata_error *find_frames(struct pd_frame_stage *frame_stage,
                                          const struct pd_memory_map *memory_map,
                                          const struct pd_address *addresses, size_t count,
                                          struct pd_path_step *steps)
{
    for (size_t i = 0; i < count; i++) {
        TRY(pd_frame_at(&frame_stage->frames, memory_map, addresses[i], &steps[i].frame));
        if (steps[i].frame < frame_stage->restorer.frames.count)
            __builtin_prefetch(&frame_stage->restorer.frames.items[steps[i].frame]);
    }
    return NULL;
}

static perfdata_error *frame_path(struct pd_frame_stage *frame_stage, struct pd_batch *batch,
                                  struct pd_unwind_job *job)
{
    struct pd_frames *frames = &frame_stage->frames;
    struct pd_framed_path *path = &frame_stage->recent[job->path];
    const struct pd_memory_map *memory_map = job->memory_map;
    size_t depth = keep_state(path, job, frames->jits->epoch) ? job->kept : 0;
    const pd_addresses *addresses = path->joined.count ? &path->joined : &path->recorded;
    size_t first = batch->frames.count, count = addresses->count;
    TRY(VEC_RESERVE(&batch->frames, first + count + 1));
    TRY(VEC_RESERVE(&path->steps, count + 1));
    PD_ASSUME(path->steps.items && batch->frames.items);
    struct pd_framed_address outer = {0};
    if (depth)
        outer = (struct pd_framed_address){addresses->items[depth - 1],
                                           path->steps.items[depth - 1].frame};
    job->kept = depth ? path->steps.items[depth - 1].count : 0;
    if (!depth && path->is_cut)
        TRY(pd_label_frame(frames, PD_LABEL_TRUNCATED,
                           &batch->frames.items[batch->frames.count++]));
    struct pd_address outermost = count ? *addresses->items : (struct pd_address){0};
    if (!depth && !path->is_cut && memory_map->jit && outermost.is_return)
        TRY(pd_recognise_planted(frames, memory_map, &outermost));
    TRY(find_frames(frame_stage, memory_map, &outermost, !depth && count, path->steps.items));
    size_t rest = MAX(depth, 1);
    if (rest < count)
        TRY(find_frames(frame_stage, memory_map, &addresses->items[rest], count - rest,
                        &path->steps.items[rest]));
    for (bool restores = infers(&frame_stage->address_stage); depth < count; depth++) {
        struct pd_framed_address inner = {depth ? addresses->items[depth] : outermost,
                                          path->steps.items[depth].frame};
        if (restores && pd_may_lack_callers(&frame_stage->restorer, outer, inner))
            TRY(restore_callers(frame_stage, memory_map, outer, inner, count - depth));
        batch->frames.items[batch->frames.count++] = inner.frame;
        path->steps.items[depth] =
            (struct pd_path_step){inner.frame, job->kept + batch->frames.count - first};
        outer = inner;
    }
    job->added = batch->frames.count - first;
    job->inference |= job->kept + job->added > count + path->is_cut ? PD_RESTORED : 0;
    return memory_map->jit ? note_sample(frames->jits, path, job, &batch->frames.items[first])
                           : NULL;
}

static perfdata_error *frame_label(struct pd_frame_stage *frame_stage, struct pd_batch *batch,
                                   struct pd_unwind_job *job)
{
    uint32_t frame = 0;
    TRY(pd_label_frame(&frame_stage->frames, job->label, &frame));
    frame_stage->recent[job->path].recorded.count = 0;
    frame_stage->recent[job->path].joined.count = 0;
    job->added = 1;
    return VEC_PUSH(&batch->frames, frame);
}

/* A branch does not say in which mode either of its ends ran. */
static perfdata_error *frame_branch_end(struct pd_frames *frames,
                                        const struct pd_memory_map *memory_map, uint64_t address)
{
    uint64_t kernel_start = memory_map->kernel ? memory_map->kernel->first.pgoff : 0;
    bool in_kernel = !pd_space_find(memory_map->code, address) &&
                     (address >> 63 || (kernel_start && address >= kernel_start));
    uint32_t frame;
    TRY(pd_frame_at(
        frames, memory_map,
        (struct pd_address){.value = address, .mode = in_kernel ? MODE_KERNEL : MODE_USER},
        &frame));
    return VEC_PUSH(&frames->batch->branch_frames, frame);
}

static perfdata_error *frame_sample(struct reading *reading, struct pd_unwind_job *job)
{
    struct pd_frame_stage *frame_stage = reading->frame_stage;
    struct pd_batch *batch = reading->batch;
    TRY(follow_jits(reading, job));
    TRY(take_addresses(reading, job));
    if (pd_depth_is_system_limit(&frame_stage->address_stage.unwinder.shared->depths,
                                 &frame_stage->deepest, job->ending.open_depth))
        job->ending = (struct pd_ending){.end = PD_END_DEPTH_LIMIT, .cut = PD_CUT_CALLCHAIN};
    if (job->tracepoint && job->walked)
        TRY(follow_probe(frame_stage, batch, job));
    TRY(join_path(frame_stage, batch, job));
    TRY(frame_path(frame_stage, batch, job));
    if (!job->branches)
        return NULL;
    struct pd_perf_sample sample;
    pd_decode_job(frame_stage->address_stage.unwinder.shared->finder->header, job, &sample);
    for (size_t i = 0; i < job->branches; i++) {
        struct pd_branch branch = pd_sample_branch(&sample, i);
        TRY(frame_branch_end(&frame_stage->frames, job->memory_map, branch.from));
        TRY(frame_branch_end(&frame_stage->frames, job->memory_map, branch.to));
    }
    return NULL;
}

perfdata_error *pd_find_frames(struct pd_frame_stage *frame_stage, struct pd_batch *batch)
{
    struct reading reading = {.frame_stage = frame_stage, .batch = batch};
    TRY(pd_frames_begin_batch(&frame_stage->frames, batch));
    VEC_FOREACH (job, &batch->jobs)
        TRY(job->memory_map ? frame_sample(&reading, job) : frame_label(frame_stage, batch, job));
    return pd_code_graph_release_fds(&frame_stage->restorer.paths.graph);
}

void pd_frame_stage_free(struct pd_frame_stage *frame_stage)
{
    pd_frames_free(&frame_stage->frames);
    pd_map_free(&frame_stage->probed_returns);
    pd_joiner_free(&frame_stage->joiner);
    pd_restorer_free(&frame_stage->restorer);
    pd_address_stage_free(&frame_stage->address_stage);
    for (size_t i = 0; i < PD_RECENT_PATHS; i++) {
        VEC_FREE(&frame_stage->recent[i].recorded);
        VEC_FREE(&frame_stage->recent[i].joined);
        VEC_FREE(&frame_stage->recent[i].steps);
        VEC_FREE(&frame_stage->recent[i].frames);
    }
}

perfdata_error *pd_find_stacks(struct pd_stack_stage *stack_stage, struct pd_batch *batch)
{
    const uint32_t *frame = batch->frames.items;
    if (batch->cut_root) /* for undoing joins, it comes before them */
        TRY(pd_descend(&stack_stage->branches, &batch->new_stacks, batch->cut_root,
                       &(uint32_t){0}));
    VEC_FOREACH (job, &batch->jobs) {
        __auto_type path = &stack_stage->recent[job->path];
        size_t depth = job->kept, end = depth + job->added;
        TRY(VEC_RESERVE(path, end + 1));
        PD_ASSUME(path->items);
        uint32_t stack = depth ? path->items[depth - 1] : 0;
        for (; depth < end; depth++) {
            TRY(pd_descend(&stack_stage->branches, &batch->new_stacks, *frame++, &stack));
            path->items[depth] = stack;
        }
        job->stack = stack;
    }
    return NULL;
}

void pd_stack_stage_free(struct pd_stack_stage *stack_stage)
{
    pd_children_free(&stack_stage->branches);
    for (size_t i = 0; i < PD_RECENT_PATHS; i++)
        VEC_FREE(&stack_stage->recent[i]);
}
