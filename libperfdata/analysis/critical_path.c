#include "analysis/critical_path.h"

#include "analysis/wakers.h"
#include "base/sort.h"

enum label { RUNNING, NOT_RUNNING, BLOCKED, EXITING, LABELS };

static const char *const label_names[LABELS] = {"[running]", "[not running]", "[blocked]",
                                                "[exiting]"};

struct wait {
    uint64_t start, woken, end;
    uint32_t number, task, stack;
    uint32_t waker; /* a life to go on in, or 0 */
    int32_t cpu;
    uint8_t sleep;
    bool is_for_exit, is_for_lock;
};

/* A thread's stretches of running on the path. Those shorter than a sample's period are kept apart:
 * a sample lengthens the one that it hits, so the slowest short spans have far more than their
 * share. */
enum { LONG, SHORT, LENGTHS };
struct running {
    uint64_t running_ns, sampled_ns,
        shared_ns;                /* their length, their samples' periods, and what those share */
    uint64_t passed_ns, given_ns; /* of the last two, so far */
};

struct thread {
    VEC(struct wait) waits;
    uint64_t last_active;
    size_t signalled; /* the place, from 1, of its last blocked wait if a signal ended that */
    bool is_of_kernel;
    struct running kinds[LENGTHS];
};

/* A stretch of the path that is no sample. */
struct piece {
    uint64_t start, length;
    const struct wait *wait; /* or NULL, and then it has a label */
    uint32_t task;
    uint8_t label;
};

/* The work on one recording. */
struct walker {
    const struct pd_path_request *request;
    const struct pd_snapshot *snapshot;
    struct pd_critical_path *path;
    const uint32_t *labels; /* their stacks */
    int64_t recording_id;

    struct pd_sample_origin origin, interval_origin;
    uint32_t event;   /* of the intervals */
    uint64_t last_ns; /* of anything */
    bool has_waits;
    VEC(struct thread) threads; /* by life */
    struct pd_spans running;
    struct pd_sweep sweep; /* of those */
    VEC(struct piece) pieces;
    VEC(struct pd_map_slot) edges; /* without waits: see share_instants() */
    VEC(double) shares;
    size_t next_share;
};

static void free_walker(struct walker *walker)
{
    VEC_FOREACH (thread, &walker->threads)
        VEC_FREE(&thread->waits);
    VEC_FREE(&walker->threads);
    pd_spans_free(&walker->running);
    pd_sweep_free(&walker->sweep);
    VEC_FREE(&walker->pieces);
    VEC_FREE(&walker->edges);
    VEC_FREE(&walker->shares);
}

static uint32_t life_of(const struct walker *walker, uint32_t task)
{
    return walker->snapshot->tasks.items[task].life;
}

/* Visits the samples of running threads, each with its time as its period. */
typedef perfdata_error *sample_fn(struct walker *walker, struct pd_sample *sample);
static perfdata_error *visit_samples(struct walker *walker, sample_fn *visit)
{
    const struct pd_event_choice *events = walker->request->events;
    AUTO_VEC pd_sample_list list = {0};
    pd_sweep_free(&walker->sweep);
    VEC_FOREACH (block, &walker->snapshot->samples.blocks) {
        if (block->origin.recording_id != walker->recording_id)
            continue;
        walker->origin = block->origin;
        TRY(pd_stop_check(walker->request->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(walker->snapshot), &list));
        VEC_FOREACH (sample, &list) {
            sample->period =
                events->counts_running ? events->running_ns : MIN(sample->period, BIT(40));
            if (events->events.items[sample->event - 1].chosen && sample->time_ns > 0)
                TRY(visit(walker, sample));
        }
    }
    return NULL;
}

static void note_activity(struct walker *walker, uint32_t life, uint64_t time)
{
    struct thread *thread = &walker->threads.items[life];
    thread->last_active = MAX(thread->last_active, time);
    walker->last_ns = MAX(walker->last_ns, time);
}

static perfdata_error *note_sample(struct walker *walker, struct pd_sample *sample)
{
    walker->event = walker->event ?: sample->event;
    note_activity(walker, life_of(walker, sample->task), sample->time_ns);
    return NULL;
}

/* The thread that finishes a disk's work is no part of the program's. One that is woken on its way
 * off the CPU has not waited for its waker. Nor has one that goes back to its wait after a signal.
 */
static perfdata_error *add_wait(struct walker *walker, struct pd_wakers *wakers,
                                const struct pd_sample *interval)
{
    uint32_t life = life_of(walker, interval->task);
    struct thread *thread = &walker->threads.items[life];
    struct pd_wait_cause cause;
    uint64_t start = interval->time_ns, end = start + MIN(interval->period, INT64_MAX - start);
    struct wait wait = {start,
                        end - MIN(pd_runnable_ns(interval), end - start),
                        end,
                        .number = interval->number,
                        .task = interval->task,
                        .stack = interval->stack,
                        .cpu = interval->cpu,
                        .sleep = interval->wait.sleep};
    if (thread->waits.count && start < VEC_LAST(&thread->waits)->end)
        return NULL;
    TRY(pd_find_cause(wakers, interval, &cause));
    if (thread->signalled && wait.woken > start &&
        thread->waits.items[thread->signalled - 1].stack == wait.stack)
        thread->waits.items[thread->signalled - 1].waker = 0;
    if (wait.woken > start)
        thread->signalled = cause.is_signalled ? thread->waits.count + 1 : 0;
    if ((cause.waker == PD_WAKER_THREAD || cause.is_signalled) && cause.delay != PD_DELAY_DISK &&
        cause.delay != PD_DELAY_KERNEL && (wait.woken > start || wait.sleep == PD_SLEEP_WOKEN)) {
        wait.waker = life_of(walker, cause.waker_task);
        wait.is_for_exit = cause.exit_ns;
        wait.is_for_lock = cause.delay == PD_DELAY_LOCK;
    }
    thread->is_of_kernel |=
        wait.sleep == PD_SLEEP_IDLE ||
        pd_starts_with(walker->snapshot->tasks.items[wait.task].comm ?: "", "ksoftirqd/");
    note_activity(walker, life, interval->wait.is_unfinished ? start : end);
    walker->last_ns = MAX(walker->last_ns, end);
    walker->has_waits = true;
    walker->event = interval->event;
    return VEC_PUSH(&thread->waits, wait);
}

static perfdata_error *add_waits(struct walker *walker, struct pd_wakers *wakers)
{
    AUTO_VEC pd_sample_list list = {0};
    VEC_FOREACH (block, &walker->snapshot->intervals.blocks) {
        if (block->origin.recording_id != walker->recording_id)
            continue;
        walker->interval_origin = block->origin;
        TRY(pd_stop_check(walker->request->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(walker->snapshot), &list));
        VEC_FOREACH (interval, &list)
            if (interval->time_ns > 0)
                TRY(add_wait(walker, wakers, interval));
    }
    return NULL;
}

/* A place on the way back, which ends at `first`. */
struct place {
    uint32_t life;
    uint64_t time, first;
    unsigned depth; /* within how many waits that are followed alone */
};

/* These move the place back to `start`, or to its first time. */

static perfdata_error *charge(struct walker *walker, struct place *place, uint64_t start,
                              struct piece piece)
{
    piece.start = MIN(MAX(start, place->first), place->time);
    piece.length = place->time - piece.start;
    piece.task = piece.wait ? piece.wait->task : walker->snapshot->lives.items[place->life].task;
    place->time = piece.start;
    return piece.length ? VEC_PUSH(&walker->pieces, piece) : NULL;
}

static perfdata_error *charge_running(struct walker *walker, struct place *place, uint64_t start)
{
    struct pd_span span = {MIN(MAX(start, place->first), place->time), place->time};
    place->time = span.start;
    span.name = span.end - span.start < walker->request->events->running_ns ? SHORT : LONG;
    walker->threads.items[place->life].kinds[span.name].running_ns += span.end - span.start;
    return span.start < span.end ? pd_spans_add(&walker->running, place->life, span) : NULL;
}

/* The recording must tell what it did before. */
static bool can_follow(const struct walker *walker, uint32_t life)
{
    const struct thread *thread = &walker->threads.items[life];
    const struct pd_life *known = &walker->snapshot->lives.items[life];
    return life && !thread->is_of_kernel && (thread->last_active || known->start || known->end);
}

/* A thread that ends soon after another begins to wait for that was probably told to, by a flag or
 * a signal that no event shows. Either way, it could have ended no sooner than the wait began. */
static bool is_last_moment(const struct walker *walker, const struct place *place,
                           const struct wait *wait)
{
    enum { SHORTER = 20 }; /* times than its life */
    uint64_t since = MAX(walker->snapshot->lives.items[wait->waker].start, place->first);
    return wait->is_for_exit && wait->start > since &&
           wait->woken - wait->start < (wait->woken - since) / SHORTER;
}

/* A thread's last blocked wait that had ended by this time, if it is among its last few waits and
 * no thread ended it. */
static const struct wait *last_sleep(const struct thread *thread, uint64_t time)
{
    enum { MOST_LOOKED_AT = 16 };
    size_t count = VEC_COUNT_UP_TO(&thread->waits, time);
    for (size_t i = count; i-- > 0 && count - i <= MOST_LOOKED_AT;) {
        const struct wait *wait = &thread->waits.items[i];
        if (wait->end <= time && wait->woken > wait->start)
            return wait->waker ? NULL : wait;
    }
    return NULL;
}

/* A periodic thread wakes by itself, and soon takes a lock, or sees that it is to end. It delays
 * whoever waits for that for the wait alone, and its sleep before held nobody up. One that sleeps
 * twice during the wait for its exit was not told to end, and one that slept only once has no
 * period.
 */
static bool is_waker_periodic(const struct walker *walker, const struct place *place,
                              const struct wait *wait)
{
    enum { MOST_DEPTH = 16 };
    const struct thread *waker = &walker->threads.items[wait->waker];
    uint64_t time = wait->is_for_exit ? wait->woken : wait->start;
    const struct wait *sleep = last_sleep(waker, time);
    if (!sleep || sleep->woken - sleep->start <= time - sleep->end || wait->start <= place->first ||
        place->depth >= MOST_DEPTH)
        return false;
    if (!wait->is_for_exit)
        return wait->is_for_lock;
    const struct wait *earlier = last_sleep(waker, sleep->start);
    return earlier && earlier->stack == sleep->stack && earlier->woken <= wait->start;
}

static perfdata_error *walk(struct walker *walker, struct place place);

static perfdata_error *pass_wait(struct walker *walker, struct place *place,
                                 const struct wait *wait, bool may_follow)
{
    TRY(charge(walker, place, wait->woken, (struct piece){.wait = wait}));
    if (may_follow && place->time == wait->woken && can_follow(walker, wait->waker)) {
        struct place inner = {wait->waker, place->time, wait->start, place->depth + 1};
        struct pd_map *followed = &walker->path->followed;
        uint64_t length = place->time - MIN(MAX(wait->start, place->first), place->time);
        if (!wait->is_for_exit && length)
            TRY(pd_map_set(followed, wait->stack, pd_map_get(followed, wait->stack) + length));
        if (!is_last_moment(walker, place, wait) && !is_waker_periodic(walker, place, wait)) {
            place->life = wait->waker;
            return NULL;
        }
        place->time = wait->start;
        return walk(walker, inner);
    }
    TRY(charge(walker, place, wait->start, (struct piece){.wait = wait}));
    if (wait->sleep != PD_SLEEP_WOKEN || walker->snapshot->lives.items[place->life].start)
        return NULL;
    /* It had blocked before the recording, or since its last wait. */
    return charge(walker, place,
                  wait > walker->threads.items[place->life].waits.items ? wait[-1].end : 0,
                  (struct piece){.label = BLOCKED});
}

/* In a damaged recording, threads can wake or make each other in a ring. */
static perfdata_error *walk(struct walker *walker, struct place place)
{
    enum { MOST_STEPS_AT_ONE_TIME = 64 };
    for (size_t idle_steps = 0; place.time > place.first;) {
        const struct thread *thread = &walker->threads.items[place.life];
        const struct pd_life *life = &walker->snapshot->lives.items[place.life];
        size_t count = VEC_COUNT_UP_TO(&thread->waits, place.time - 1);
        const struct wait *wait = count ? &thread->waits.items[count - 1] : NULL;
        bool may_follow = idle_steps < MOST_STEPS_AT_ONE_TIME;
        uint64_t before = place.time;
        if (life->end && life->end < place.time) {
            TRY(charge(walker, &place, life->end, (struct piece){.label = EXITING}));
        } else if (wait && wait->end >= place.time) {
            TRY(pass_wait(walker, &place, wait, may_follow));
        } else if (wait || place.time > life->start) {
            TRY(charge_running(walker, &place, wait ? wait->end : life->start));
        } else if (may_follow && can_follow(walker, life->parent)) {
            place.life = life->parent;
        } else {
            TRY(charge(walker, &place, 0, (struct piece){.label = NOT_RUNNING}));
        }
        idle_steps = place.time < before ? 0 : idle_steps + 1;
    }
    return NULL;
}

/* The last moment of the command that perf started, or else of anything. */
static struct place find_end(struct walker *walker)
{
    const struct pd_life *lives = walker->snapshot->lives.items, *workload = NULL;
    struct place end = {.first = walker->has_waits ? walker->interval_origin.start_ns
                                                   : walker->origin.start_ns};
    for (uint32_t i = 1; i < walker->threads.count; i++) {
        if (lives[i].recording_id != walker->recording_id)
            continue;
        note_activity(walker, i, lives[i].end);
        workload = workload ?: lives[i].is_workload && lives[i].start ? &lives[i] : NULL;
    }
    bool has_ended = workload && workload->end;
    for (uint32_t i = 1; i < walker->threads.count; i++) {
        const struct thread *thread = &walker->threads.items[i];
        uint64_t time = has_ended ? (lives[i].process == workload->process ? lives[i].end : 0)
                        : thread->is_of_kernel ? 0
                                               : thread->last_active;
        if (time > end.time)
            end = (struct place){i, time, end.first};
    }
    end.life = has_ended ? pd_life_that_ended(lives, end.life) : end.life;
    end.first = workload ? workload->start : end.first;
    end.time = has_ended ? end.time : walker->last_ns;
    return end;
}

static perfdata_error *walk_spans(struct walker *walker)
{
    const struct pd_spans *spans = walker->request->spans;
    for (uint32_t life = 0; life < spans->by_life.count; life++) {
        if (walker->snapshot->lives.items[life].recording_id != walker->recording_id)
            continue;
        TRY(pd_stop_check(walker->request->stop));
        VEC_FOREACH (span, &spans->by_life.items[life])
            TRY(walk(walker, (struct place){life, span->end, span->start}));
    }
    return NULL;
}

/* A sample counts once for each path that it is on. */
static perfdata_error *find_paths(struct walker *walker, const struct pd_sample *sample)
{
    return pd_sweep_to(&walker->sweep, life_of(walker, sample->task), sample->time_ns,
                       sample->time_ns + 1ULL);
}

static perfdata_error *sum_sample(struct walker *walker, struct pd_sample *sample)
{
    TRY(find_paths(walker, sample));
    VEC_FOREACH (stretch, &walker->sweep.found)
        walker->threads.items[life_of(walker, sample->task)].kinds[stretch->name].sampled_ns +=
            sample->period;
    return NULL;
}

static uint64_t scale(uint64_t value, uint64_t to, uint64_t from)
{
    return value >= from ? to : MIN((uint64_t)((double)value / (double)from * (double)to), to);
}

/* The time that a thread's samples do not stand for has a label, in all the stretches alike. */
static perfdata_error *share_running(struct walker *walker, uint32_t life, uint32_t kind)
{
    struct thread *thread = &walker->threads.items[life];
    struct running *own = &thread->kinds[kind];
    uint64_t passed = 0, given = 0;
    own->shared_ns =
        pd_sampled_part(own->running_ns, own->sampled_ns, walker->request->events->running_ns);
    const struct wait *next = thread->waits.items, *end = next ? next + thread->waits.count : NULL;
    VEC_FOREACH (span, &walker->running.by_life.items[life]) {
        if (span->name != kind)
            continue;
        passed += span->end - span->start;
        uint64_t length = scale(passed, own->running_ns - own->shared_ns, own->running_ns) - given;
        while (next != end && next->start < span->end)
            next++;
        given += length;
        if (length)
            TRY(VEC_PUSH(
                &walker->pieces,
                (struct piece){
                    span->start, length, .label = walker->has_waits ? RUNNING : NOT_RUNNING,
                    .task = next != end ? next->task : walker->snapshot->lives.items[life].task}));
    }
    return NULL;
}

static perfdata_error *add_to(struct walker *walker, struct pd_samples *samples,
                              const struct pd_sample *sample, struct pd_sample_origin origin)
{
    TRY(pd_samples_add(samples, sample));
    VEC_LAST(&samples->blocks)->origin = origin;
    pd_cost_add(&walker->path->cost, pd_sample_cost(sample));
    return NULL;
}

static perfdata_error *give_sample(struct walker *walker, struct pd_sample *sample)
{
    struct thread *thread = &walker->threads.items[life_of(walker, sample->task)];
    uint64_t period = sample->period;
    TRY(find_paths(walker, sample));
    sample->period = 0;
    VEC_FOREACH (stretch, &walker->sweep.found) {
        struct running *own = &thread->kinds[stretch->name];
        own->passed_ns += period;
        uint64_t share = scale(own->passed_ns, own->shared_ns, own->sampled_ns) - own->given_ns;
        own->given_ns += share;
        sample->period += share;
    }
    return sample->period ? add_to(walker, &walker->path->samples, sample, walker->origin) : NULL;
}

static perfdata_error *charge_samples(struct walker *walker)
{
    TRY(pd_spans_sort(&walker->running));
    TRY(visit_samples(walker, sum_sample));
    for (uint32_t life = 0; life < walker->running.by_life.count; life++)
        for (uint32_t kind = 0; kind < LENGTHS; kind++)
            TRY(share_running(walker, life, kind));
    return visit_samples(walker, give_sample);
}

/* A sample stands for the time since its thread's last one, or for its period if that is much less.
 * An edge is a time, and twice a sample's place plus 1 if it ends then. */
static perfdata_error *add_edges(struct walker *walker, struct pd_sample *sample)
{
    struct running *thread = walker->threads.items[life_of(walker, sample->task)].kinds;
    uint64_t end = sample->time_ns, last = MIN(thread->passed_ns, end), place = walker->edges.count;
    uint64_t start = end - last < sample->period * 3 / 2 ? last : end - MIN(sample->period, end);
    thread->passed_ns = end;
    TRY(VEC_PUSH(&walker->edges, (struct pd_map_slot){start, {place}}));
    return VEC_PUSH(&walker->edges, (struct pd_map_slot){end, {place + 1}});
}

/* The shares are rounded so that their sum is not. */
static perfdata_error *give_share(struct walker *walker, struct pd_sample *sample)
{
    struct running *all = walker->threads.items->kinds;
    double *share = &walker->shares.items[walker->next_share++];
    *share += share > walker->shares.items ? share[-1] : 0;
    uint64_t sum = walker->next_share == walker->shares.count
                       ? all->shared_ns
                       : MIN((uint64_t)MAX(*share, 0), all->shared_ns);
    sample->period = sum - MIN(all->given_ns, sum);
    all->given_ns += sample->period;
    return sample->period ? add_to(walker, &walker->path->samples, sample, walker->origin) : NULL;
}

static perfdata_error *share_instants(struct walker *walker, struct place end)
{
    TRY(visit_samples(walker, add_edges));
    TRY(VEC_SORT(&walker->edges));
    TRY(VEC_EXTEND(&walker->shares, walker->edges.count / 2));
    uint64_t now = end.first, running = 0;
    double each = 0; /* what a thread has got that ran throughout */
    for (size_t i = 0; i <= walker->edges.count; i++) {
        const struct pd_map_slot *edge = i < walker->edges.count ? &walker->edges.items[i] : NULL;
        struct place place = {end.life, MAX(MIN(edge ? edge->key : UINT64_MAX, end.time), now),
                              now};
        now = place.time;
        if (running) {
            each += (double)(place.time - place.first) / (double)running;
            walker->threads.items->kinds->shared_ns += place.time - place.first;
        } else {
            TRY(charge(walker, &place, 0, (struct piece){.label = NOT_RUNNING}));
        }
        if (!edge)
            break;
        walker->shares.items[edge->value / 2] += edge->value % 2 ? each : -each;
        running += edge->value % 2 ? -1 : 1;
    }
    return visit_samples(walker, give_share);
}

static perfdata_error *give_pieces(struct walker *walker)
{
    TRY(VEC_SORT(&walker->pieces));
    VEC_FOREACH (piece, &walker->pieces) {
        const struct wait *wait = piece->wait;
        struct pd_sample interval = {.time_ns = (int64_t)piece->start,
                                     .period = piece->length,
                                     .event = walker->event,
                                     .task = piece->task,
                                     .stack = wait ? wait->stack : walker->labels[piece->label],
                                     .number = wait ? wait->number : 0,
                                     .cpu = wait ? wait->cpu : -1};
        if (wait)
            interval.wait =
                (struct pd_wait){.runnable_ns = piece->start >= wait->woken ? piece->length : 0,
                                 .sleep = wait->sleep,
                                 .is_divided = true};
        TRY(add_to(walker, &walker->path->intervals, &interval,
                   walker->has_waits ? walker->interval_origin : walker->origin));
    }
    return NULL;
}

static perfdata_error *add_recording(struct walker model, struct pd_wakers *wakers)
{
    AUTO(free_walker) struct walker walker = model;
    walker.sweep.spans = &walker.running;
    walker.path->samples.room = walker.path->intervals.room = 0;
    TRY(VEC_EXTEND(&walker.threads, walker.snapshot->lives.count));
    TRY(add_waits(&walker, wakers));
    TRY(visit_samples(&walker, note_sample));
    if (!walker.event)
        return NULL;
    struct place end = find_end(&walker);
    if (!walker.has_waits && !walker.request->spans->count) {
        TRY(share_instants(&walker, end));
    } else {
        TRY(walker.request->spans->count ? walk_spans(&walker) : walk(&walker, end));
        TRY(charge_samples(&walker));
    }
    return give_pieces(&walker);
}

perfdata_error *pd_find_critical_path(const struct pd_path_request *request,
                                      struct pd_critical_path *path)
{
    const struct pd_snapshot *snapshot = request->snapshot;
    AUTO(pd_wakers_free) struct pd_wakers wakers = {.snapshot = snapshot};
    pd_stacks *stacks = &request->edited->profile.stacks;
    uint32_t labels[LABELS];
    for (int label = 0; label < LABELS; label++) {
        struct pd_stack stack = {0};
        TRY(pd_edited_add_label(request->edited, label_names[label], &stack.frame));
        labels[label] = stacks->count;
        TRY(VEC_PUSH(stacks, stack));
    }
    path->limits = pd_snapshot_limits(snapshot);
    path->limits.stacks = stacks->count - 1;
    for (size_t life = 1; life < snapshot->lives.count; life++) {
        int64_t id = snapshot->lives.items[life].recording_id;
        if (id != snapshot->lives.items[life - 1].recording_id)
            TRY(add_recording((struct walker){request, snapshot, path, labels, id}, &wakers));
    }
    return NULL;
}

void pd_critical_path_free(struct pd_critical_path *path)
{
    pd_samples_free(&path->samples);
    pd_samples_free(&path->intervals);
    pd_map_free(&path->followed);
    *path = (struct pd_critical_path){0};
}
