#include "unwind/framer.h"

enum { PREFETCH_DISTANCE = 32 }; /* addresses */

/* How far a batch has been read. */
struct reading {
    struct pd_framer *framer;
    struct pd_batch *batch;
    size_t jit_events, addresses, prefetched;
};

static perfdata_error *follow_jits(struct reading *reading, const struct pd_unwind_job *job)
{
    struct pd_jits *jits = reading->framer->frames.jits;
    jits->now = job->now;
    jits->input = job->input;
    while (reading->jit_events < job->jit_events)
        TRY(pd_jits_apply(jits, &reading->batch->jit_events.items[reading->jit_events++]));
    return pd_jits_advance(jits, job->scene);
}

/* Puts the inner addresses after those that are kept. Keeps more if it can, as at the start of a
 * batch, where the tracer knew no earlier path. */
static perfdata_error *update_path(pd_addresses *path, const struct pd_address *inner,
                                   struct pd_unwind_job *job)
{
    for (; job->added && job->kept < path->count &&
           pd_same_address(*inner, path->items[job->kept]);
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
    struct pd_framer *framer = reading->framer;
    const struct pd_batch *batch = reading->batch;
    pd_addresses *path = &framer->recent[job->path].addresses;
    if (pd_is_traced_by_framer(job)) {
        TRY(pd_trace_one(&framer->tracer, job));
        struct pd_trace *trace = framer->tracer.trace;
        for (size_t i = 0; i < trace->count / 2; i++)
            SWAP(trace->addresses[i], trace->addresses[trace->count - 1 - i]);
        job->added = trace->count;
        return update_path(path, trace->addresses, job);
    }
    size_t first = reading->addresses;
    reading->addresses += job->added;
    while (reading->prefetched <
           MIN(reading->addresses + PREFETCH_DISTANCE, batch->addresses.count))
        __builtin_prefetch(
            pd_cached_pair(&framer->frames, batch->addresses.items[reading->prefetched++].value));
    return update_path(path, job->added ? &batch->addresses.items[first] : NULL, job);
}

/* Notes the state in which the path's frames are about to be found. Returns whether it is the one
 * in which they were found before. */
static bool keep_state(struct pd_framed_path *path, const struct pd_unwind_job *job,
                       uint32_t jit_epoch)
{
    const struct pd_scene *scene = job->scene;
    bool is_cut = path->addresses.count && (job->ending.end == PD_END_TRUNCATED ||
                                            job->ending.end == PD_END_DEPTH_LIMIT);
    bool is_same = path->stamp == scene->stamp && path->kernel_stamp == scene->kernel_stamp &&
                   path->jit_epoch == jit_epoch && path->is_cut == is_cut;
    path->stamp = scene->stamp;
    path->kernel_stamp = scene->kernel_stamp;
    path->jit_epoch = jit_epoch;
    path->is_cut = is_cut;
    return is_same;
}

static perfdata_error *note_sample(struct pd_jits *jits, struct pd_framed_path *path,
                                   const struct pd_unwind_job *job, const uint32_t *added)
{
    if (!pd_jits_want_samples(jits, job->scene)) {
        path->frames.count = 0;
        return NULL;
    }
    path->frames.count = MIN(path->frames.count, job->kept);
    TRY(VEC_EXTEND(&path->frames, job->kept)); /* those before the first JIT frame do not count */
    TRY(VEC_APPEND(&path->frames, added, job->added));
    return pd_jits_note_sample(jits, path->frames.items, path->frames.count);
}

static perfdata_error *frame_path(struct pd_framer *framer, struct pd_batch *batch,
                                  struct pd_unwind_job *job)
{
    struct pd_frames *frames = &framer->frames;
    struct pd_framed_path *path = &framer->recent[job->path];
    const struct pd_scene *scene = job->scene;
    size_t depth = keep_state(path, job, frames->jits->epoch) ? job->kept : 0;
    TRY(VEC_RESERVE(&batch->frames, batch->frames.count + path->addresses.count + 1));
    uint32_t *first = &batch->frames.items[batch->frames.count], *next = first;
    job->kept = depth ? depth + path->is_cut : 0;
    if (!depth && path->is_cut)
        TRY(pd_label_frame(frames, PD_LABEL_TRUNCATED, next++));
    for (; depth < path->addresses.count; depth++) {
        struct pd_address address = path->addresses.items[depth];
        if (!depth && !path->is_cut && scene->jit && address.is_return)
            TRY(pd_recognise_planted(frames, scene, &address));
        TRY(pd_frame_at(frames, scene, address, next++));
    }
    batch->frames.count += job->added = next - first;
    return scene->jit ? note_sample(frames->jits, path, job, first) : NULL;
}

static perfdata_error *frame_label(struct pd_framer *framer, struct pd_batch *batch,
                                   struct pd_unwind_job *job)
{
    uint32_t frame = 0;
    TRY(pd_label_frame(&framer->frames, job->label, &frame));
    framer->recent[job->path].addresses.count = 0;
    job->added = 1;
    return VEC_PUSH(&batch->frames, frame);
}

/* A branch does not say in which mode either of its ends ran. */
static perfdata_error *frame_branch_end(struct pd_frames *frames, const struct pd_scene *scene,
                                        uint64_t address)
{
    uint64_t kernel_start = scene->kernel ? scene->kernel->first.pgoff : 0;
    bool in_kernel = !pd_space_find(scene->code, address) &&
                     (address >> 63 || (kernel_start && address >= kernel_start));
    uint32_t frame;
    TRY(pd_frame_at(
        frames, scene,
        (struct pd_address){.value = address, .mode = in_kernel ? MODE_KERNEL : MODE_USER},
        &frame));
    return VEC_PUSH(&frames->batch->branch_frames, frame);
}

static perfdata_error *frame_sample(struct reading *reading, struct pd_unwind_job *job)
{
    struct pd_framer *framer = reading->framer;
    struct pd_batch *batch = reading->batch;
    TRY(follow_jits(reading, job));
    TRY(take_addresses(reading, job));
    if (pd_depth_is_system_limit(&framer->tracer.unwinder.shared->depths, &framer->deepest,
                                 job->ending.open_depth))
        job->ending = (struct pd_ending){.end = PD_END_DEPTH_LIMIT, .cut = PD_CUT_CALLCHAIN};
    TRY(frame_path(framer, batch, job));
    if (!job->branches)
        return NULL;
    struct pd_perf_sample sample;
    pd_decode_job(framer->tracer.unwinder.shared->finder->header,
                      job, &sample);
    for (size_t i = 0; i < job->branches; i++) {
        struct pd_branch branch = pd_sample_branch(&sample, i);
        TRY(frame_branch_end(&framer->frames, job->scene, branch.from));
        TRY(frame_branch_end(&framer->frames, job->scene, branch.to));
    }
    return NULL;
}

perfdata_error *pd_frame_batch(struct pd_framer *framer, struct pd_batch *batch)
{
    struct reading reading = {.framer = framer, .batch = batch};
    TRY(pd_frames_begin_batch(&framer->frames, batch));
    VEC_FOREACH (job, &batch->jobs)
        TRY(job->scene ? frame_sample(&reading, job) : frame_label(framer, batch, job));
    return NULL;
}

void pd_framer_free(struct pd_framer *framer)
{
    pd_frames_free(&framer->frames);
    pd_tracer_free(&framer->tracer);
    for (size_t i = 0; i < PD_RECENT_PATHS; i++) {
        VEC_FREE(&framer->recent[i].addresses);
        VEC_FREE(&framer->recent[i].frames);
    }
}
