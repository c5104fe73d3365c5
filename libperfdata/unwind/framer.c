#include "unwind/framer.h"

enum { PREFETCH_DISTANCE = 32 }; /* addresses */

/* How far a batch has been read. */
struct reading {
    struct pd_framer *framer;
    struct pd_batch *batch;
    size_t jit_events, addresses, prefetched;
};

static perfdata_error *follow_jits(struct reading *reading, const struct pd_route *route)
{
    struct pd_jits *jits = reading->framer->frames.jits;
    jits->now = route->now;
    jits->input = route->input;
    while (reading->jit_events < route->jit_events)
        TRY(pd_jits_apply(jits, &reading->batch->jit_events.items[reading->jit_events++]));
    return pd_jits_advance(jits, route->scene);
}

/* Puts the inner addresses after those that are kept. Keeps more if it can, as at the start of a
 * batch, where the tracer knew no earlier path. */
static perfdata_error *update_path(pd_addresses *path, const struct pd_address *inner,
                                   struct pd_route *route)
{
    for (; route->added && route->kept < path->count &&
           pd_same_address(*inner, path->items[route->kept]);
         inner++, route->kept++)
        route->added--;
    TRY(VEC_RESERVE(path, (size_t)route->kept + route->added));
    for (size_t i = 0; i < route->added; i++)
        path->items[route->kept + i] = inner[i];
    path->count = route->kept + route->added;
    return NULL;
}

static perfdata_error *take_addresses(struct reading *reading, struct pd_route *route)
{
    struct pd_framer *framer = reading->framer;
    const struct pd_batch *batch = reading->batch;
    pd_addresses *path = &framer->recent[route->path].addresses;
    if (pd_is_traced_by_framer(route)) {
        TRY(pd_trace_one(&framer->tracer, &batch->requests.items[route - batch->routes.items],
                         route));
        struct pd_trace *trace = framer->tracer.trace;
        for (size_t i = 0; i < trace->count / 2; i++)
            SWAP(trace->addresses[i], trace->addresses[trace->count - 1 - i]);
        route->added = trace->count;
        return update_path(path, trace->addresses, route);
    }
    size_t first = reading->addresses;
    reading->addresses += route->added;
    while (reading->prefetched <
           MIN(reading->addresses + PREFETCH_DISTANCE, batch->addresses.count))
        __builtin_prefetch(
            pd_cached_pair(&framer->frames, batch->addresses.items[reading->prefetched++].value));
    return update_path(path, route->added ? &batch->addresses.items[first] : NULL, route);
}

/* Notes the state in which the path's frames are about to be found. Returns whether it is the one
 * in which they were found before. */
static bool keep_state(struct pd_framed_path *path, const struct pd_route *route,
                       uint32_t jit_epoch)
{
    const struct pd_scene *scene = route->scene;
    bool is_cut = path->addresses.count && (route->ending.end == PD_END_TRUNCATED ||
                                            route->ending.end == PD_END_DEPTH_LIMIT);
    bool is_same = path->stamp == scene->stamp && path->kernel_stamp == scene->kernel_stamp &&
                   path->jit_epoch == jit_epoch && path->is_cut == is_cut;
    path->stamp = scene->stamp;
    path->kernel_stamp = scene->kernel_stamp;
    path->jit_epoch = jit_epoch;
    path->is_cut = is_cut;
    return is_same;
}

static perfdata_error *note_sample(struct pd_jits *jits, struct pd_framed_path *path,
                                   const struct pd_route *route, const uint32_t *added)
{
    if (!pd_jits_want_samples(jits, route->scene)) {
        path->frames.count = 0;
        return NULL;
    }
    path->frames.count = MIN(path->frames.count, route->kept);
    TRY(VEC_EXTEND(&path->frames, route->kept)); /* those before the first JIT frame do not count */
    TRY(VEC_APPEND(&path->frames, added, route->added));
    return pd_jits_note_sample(jits, path->frames.items, path->frames.count);
}

static perfdata_error *frame_path(struct pd_framer *framer, struct pd_batch *batch,
                                  struct pd_route *route)
{
    struct pd_frames *frames = &framer->frames;
    struct pd_framed_path *path = &framer->recent[route->path];
    const struct pd_scene *scene = route->scene;
    size_t depth = keep_state(path, route, frames->jits->epoch) ? route->kept : 0;
    TRY(VEC_RESERVE(&batch->frames, batch->frames.count + path->addresses.count + 1));
    uint32_t *first = &batch->frames.items[batch->frames.count], *next = first;
    route->kept = depth ? depth + path->is_cut : 0;
    if (!depth && path->is_cut)
        TRY(pd_label_frame(frames, PD_LABEL_TRUNCATED, next++));
    for (; depth < path->addresses.count; depth++) {
        struct pd_address address = path->addresses.items[depth];
        if (!depth && !path->is_cut && scene->jit && address.is_return)
            TRY(pd_recognise_planted(frames, scene, &address));
        TRY(pd_frame_at(frames, scene, address, next++));
    }
    batch->frames.count += route->added = next - first;
    return scene->jit ? note_sample(frames->jits, path, route, first) : NULL;
}

static perfdata_error *frame_label(struct pd_framer *framer, struct pd_batch *batch,
                                   struct pd_route *route)
{
    uint32_t frame = 0;
    TRY(pd_label_frame(&framer->frames, route->label, &frame));
    framer->recent[route->path].addresses.count = 0;
    route->added = 1;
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

static perfdata_error *frame_sample(struct reading *reading, struct pd_route *route)
{
    struct pd_framer *framer = reading->framer;
    struct pd_batch *batch = reading->batch;
    TRY(follow_jits(reading, route));
    TRY(take_addresses(reading, route));
    if (pd_depth_is_system_limit(&framer->tracer.unwinder.shared->depths, &framer->deepest,
                                 route->ending.open_depth))
        route->ending = (struct pd_ending){.end = PD_END_DEPTH_LIMIT, .cut = PD_CUT_CALLCHAIN};
    TRY(frame_path(framer, batch, route));
    if (!route->branches)
        return NULL;
    struct pd_perf_sample sample;
    pd_request_sample(framer->tracer.unwinder.shared->finder->header,
                      &batch->requests.items[route - batch->routes.items], &sample);
    for (size_t i = 0; i < route->branches; i++) {
        struct pd_branch branch = pd_sample_branch(&sample, i);
        TRY(frame_branch_end(&framer->frames, route->scene, branch.from));
        TRY(frame_branch_end(&framer->frames, route->scene, branch.to));
    }
    return NULL;
}

perfdata_error *pd_frame_batch(struct pd_framer *framer, struct pd_batch *batch)
{
    struct reading reading = {.framer = framer, .batch = batch};
    TRY(pd_frames_begin_batch(&framer->frames, batch));
    VEC_FOREACH (route, &batch->routes)
        TRY(route->scene ? frame_sample(&reading, route) : frame_label(framer, batch, route));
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
