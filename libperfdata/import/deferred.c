#include "import/deferred.h"

/* Past this, a thread's samples go without their user frames. */
enum { MOST_WAITING = 1 << 16 };

/* The samples of one thread that share a cookie. */
struct waiting {
    uint64_t cookie;
    VEC(struct pd_record) records;
    struct pd_arena bodies;
};

static void free_waiting(struct waiting *waiting)
{
    VEC_FREE(&waiting->records);
    pd_arena_free(&waiting->bodies);
    free(waiting);
}

static perfdata_error *release(struct pd_deferred *deferred, uint32_t tid,
                               const struct pd_words *frames)
{
    struct waiting *waiting = pd_map_get_pointer(&deferred->waiting, tid);
    perfdata_error *error = NULL;
    VEC_FOREACH (record, &waiting->records) {
        struct pd_perf_sample sample;
        if (!error && pd_decode_sample(&deferred->reader->header, record, &sample))
            error = pd_sampler_add(deferred->sampler, &sample, frames);
    }
    pd_map_remove(&deferred->waiting, tid);
    free_waiting(waiting);
    return error;
}

static perfdata_error *hold(struct pd_deferred *deferred, struct pd_record record, uint32_t tid,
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
    TRY_ALLOC(record.body = pd_arena_copy(&waiting->bodies, record.body, record.size));
    return VEC_PUSH(&waiting->records, record);
}

perfdata_error *pd_deferred_sample(struct pd_deferred *deferred, const struct pd_record *record)
{
    struct pd_perf_sample sample;
    if (!pd_decode_sample(&deferred->reader->header, record, &sample)) {
        deferred->reader->damaged_records++;
        return NULL;
    }
    TRY(pd_off_cpu_sample(deferred->sampler->off_cpu, &sample));
    const struct pd_words *chain = &sample.callchain;
    if (chain->count >= 2 && pd_word(chain, chain->count - 2) == CONTEXT_USER_DEFERRED)
        return hold(deferred, *record, sample.origin.tid, pd_word(chain, chain->count - 1));
    return pd_sampler_add(deferred->sampler, &sample, NULL);
}

perfdata_error *pd_deferred_callchain(struct pd_deferred *deferred, const struct pd_record *record)
{
    const struct pd_header *header = &deferred->reader->header;
    struct pd_cursor in = pd_record_body(header, record);
    uint64_t cookie = pd_u64(&in);
    struct pd_words frames = pd_take_words(&in, pd_u64(&in), 1);
    deferred->reader->damaged_records += in.failed;
    uint32_t tid = pd_record_origin(header, record).tid;
    const struct waiting *waiting = pd_map_get_pointer(&deferred->waiting, tid);
    return waiting ? release(deferred, tid, waiting->cookie == cookie ? &frames : NULL) : NULL;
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
}
