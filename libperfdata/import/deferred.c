#include "import/deferred.h"

/* Past this, a thread's samples go without their user frames. */
enum { MOST_WAITING = 1 << 16 };

struct held {
    struct pd_record record;
    struct pd_stack_request request;
};

/* The samples of one thread that share a cookie. */
struct waiting {
    uint64_t cookie;
    VEC(struct held) records;
    struct pd_arena bodies;
};

static void free_waiting(struct waiting *waiting)
{
    VEC_FOREACH (held, &waiting->records)
        perfdata_error_free(pd_answer_request(held->request, NULL));
    VEC_FREE(&waiting->records);
    pd_arena_free(&waiting->bodies);
    free(waiting);
}

/* Such a record has a cookie, and then the frames. */
static struct pd_words frames_of(struct pd_cursor *in, uint64_t *cookie)
{
    *cookie = pd_u64(in);
    return pd_take_words(in, pd_u64(in), 1);
}

/* `callchain` may be NULL. */
static perfdata_error *pass_on(struct pd_deferred *deferred, struct held *held,
                               const struct pd_record *callchain)
{
    const struct pd_header *header = &deferred->reader->header;
    struct pd_record records[] = {held->record, callchain ? *callchain : (struct pd_record){0}};
    TRY(pd_queue_keep(deferred->sampler->queue, records, callchain ? 2 : 1));
    struct pd_cursor in = pd_record_body(header, &records[1]);
    struct pd_perf_sample sample;
    if (!pd_decode_sample(header, records, &sample))
        return NULL;
    struct pd_stack_request request = held->request;
    held->request = (struct pd_stack_request){0};
    struct pd_unwind_job job = {.record = *records, .deferred = frames_of(&in, &(uint64_t){0})};
    return pd_sampler_add(deferred->sampler, &job, &sample, request);
}

static perfdata_error *release(struct pd_deferred *deferred, uint32_t tid,
                               const struct pd_record *callchain)
{
    struct waiting *waiting = pd_map_get_pointer(&deferred->waiting, tid);
    perfdata_error *error = NULL;
    VEC_FOREACH (held, &waiting->records)
        error = error ?: pass_on(deferred, held, callchain);
    pd_map_remove(&deferred->waiting, tid);
    free_waiting(waiting);
    return error;
}

static perfdata_error *hold(struct pd_deferred *deferred, struct held held, uint32_t tid,
                            uint64_t cookie)
{
    struct waiting *waiting = pd_map_get_pointer(&deferred->waiting, tid);
    if (waiting && (waiting->cookie != cookie || waiting->records.count == MOST_WAITING)) {
        TRY(release(deferred, tid, NULL));
        waiting = NULL;
    }
    if (!waiting) {
        AUTO_FREE struct waiting *fresh = calloc(1, sizeof *fresh);
        TRY_ALLOC(fresh);
        TRY(pd_map_add_pointer(&deferred->waiting, tid, fresh));
        waiting = TAKE(fresh);
        waiting->cookie = cookie;
    }
    held.record.chunk = NULL;
    TRY_ALLOC(held.record.body =
                  pd_arena_copy(&waiting->bodies, held.record.body, held.record.size));
    return VEC_PUSH(&waiting->records, held);
}

/* Intervals, spans and system calls must see their samples in time order, so they see them here. */
static perfdata_error *observe(const struct pd_deferred *deferred, const struct pd_record *record,
                               const struct pd_perf_sample *sample,
                               struct pd_stack_request *request)
{
    uint32_t number;
    if (!sample->time || sample->time >= PD_FAKE_TIMES)
        return NULL;
    TRY(pd_gaps_note_sample(deferred->gaps, record, sample));
    TRY(pd_event_of(deferred->sampler->events, sample->attr, &number));
    struct pd_event_source source = *pd_event_source(deferred->sampler->events, number);
    TRY(pd_off_cpu_sample(deferred->off_cpu, &source, sample, request));
    TRY(pd_spans_sample(deferred->spans, sample));
    return pd_syscalls_sample(deferred->syscalls, &source, sample, request);
}

/* It has the ids of a process and a thread, a kind, a time and the frames. */
static struct pd_words chain_of(const struct pd_deferred *deferred, const struct pd_record *record,
                                int32_t tid)
{
    struct pd_cursor in = pd_record_body(&deferred->reader->header, record);
    pd_take(&in, 4);
    bool is_own = pd_i32(&in) == tid;
    pd_take(&in, 16);
    return is_own ? pd_take_words(&in, pd_u64(&in), 1) : (struct pd_words){0};
}

/* Of a sample's two, the second has been joined to others. */
perfdata_error *pd_deferred_simpleperf(struct pd_deferred *deferred, const struct pd_record *record)
{
    deferred->chain_body.count = 0;
    TRY(pd_append_bytes(&deferred->chain_body, record->body, record->size));
    deferred->chain =
        (struct pd_record){record->time, deferred->chain_body.items, .size = record->size};
    return NULL;
}

perfdata_error *pd_deferred_sample(struct pd_deferred *deferred, const struct pd_record *record)
{
    struct held held = {.record = *record};
    struct pd_perf_sample sample;
    struct pd_record kept[] = {*record, deferred->chain};
    bool has_chain = record->time && record->time == deferred->chain.time;
    TRY(pd_queue_keep(deferred->sampler->queue, kept, 1 + has_chain));
    held.record = *kept;
    if (!pd_decode_sample(&deferred->reader->header, &held.record, &sample)) {
        deferred->reader->damaged_records++;
        return NULL;
    }
    perfdata_error *error = observe(deferred, record, &sample, &held.request);
    const struct pd_words *chain = &sample.callchain;
    if (!error && (chain->count < 2 || pd_word(chain, chain->count - 2) != CONTEXT_USER_DEFERRED))
        return pd_sampler_add(
            deferred->sampler,
            &(struct pd_unwind_job){.record = held.record,
                                    .deferred =
                                        has_chain ? chain_of(deferred, &kept[1], sample.origin.tid)
                                                  : (struct pd_words){0}},
            &sample, held.request);
    held.record = *record; /* the queue's copy may not outlast the release of others */
    error = error ?: hold(deferred, held, sample.origin.tid, pd_word(chain, chain->count - 1));
    return error ? pd_first_error(error, pd_answer_request(held.request, NULL)) : NULL;
}

perfdata_error *pd_deferred_callchain(struct pd_deferred *deferred, const struct pd_record *record)
{
    const struct pd_header *header = &deferred->reader->header;
    struct pd_cursor in = pd_record_body(header, record);
    uint64_t cookie;
    frames_of(&in, &cookie);
    deferred->reader->damaged_records += in.failed;
    uint32_t tid = pd_record_origin(header, record).tid;
    const struct waiting *waiting = pd_map_get_pointer(&deferred->waiting, tid);
    return waiting ? release(deferred, tid, waiting->cookie == cookie ? record : NULL) : NULL;
}

perfdata_error *pd_deferred_finish(struct pd_deferred *deferred)
{
    AUTO_VEC VEC(uint32_t) tids = {0};
    MAP_FOREACH (slot, &deferred->waiting)
        TRY(VEC_PUSH(&tids, slot->key));
    VEC_FOREACH (tid, &tids)
        TRY(release(deferred, *tid, NULL));
    return NULL;
}

void pd_deferred_free(struct pd_deferred *deferred)
{
    MAP_FOREACH (slot, &deferred->waiting)
        free_waiting(slot->pointer);
    pd_map_free(&deferred->waiting);
    VEC_FREE(&deferred->chain_body);
}
