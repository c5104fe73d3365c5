#include "code/parcel.h"

#include "base/compress.h"

struct pd_parcel_item {
    struct pd_packing packing;
    uint32_t machine;
    size_t start, end, code_start, code_size; /* in `plain` */
};

perfdata_error *pd_parcel_add(struct pd_parcel *parcel, const struct pd_excerpt *excerpt,
                              struct pd_packing packing)
{
    struct pd_parcel_item item = {.packing = packing,
                                  .machine = excerpt->machine,
                                  .start = parcel->plain.count,
                                  .code_size = excerpt->bytes.count};
    TRY(pd_excerpt_lay_out(excerpt, &parcel->plain, &item.code_start));
    item.end = parcel->plain.count;
    return VEC_PUSH(&parcel->items, item);
}

static perfdata_error *pack_all(struct pd_parcel *parcel, ZSTD_CCtx **compressor)
{
    AUTO_VEC pd_bytes packed = {0};
    const uint8_t *plain = parcel->plain.items;
    VEC_FOREACH (item, &parcel->items) {
        struct pd_packed_excerpt *result = item->packing.result;
        if (item->packing.wants_fingerprint)
            result->fingerprint = pd_fingerprint(
                item->machine, pd_cursor(plain + item->code_start, item->code_size, false),
                item->packing.fixed_start, item->packing.fixed_end);
        if (!item->packing.wants_bytes)
            continue;
        TRY(pd_compress(compressor, plain + item->start, item->end - item->start, &packed));
        TRY_ALLOC(result->bytes = pd_arena_copy(&parcel->packed, packed.items, packed.count));
        result->size = packed.count;
    }
    return NULL;
}

static perfdata_error *run_parcel(struct pd_job *job, bool skip)
{
    struct pd_parcel *parcel = (struct pd_parcel *)job;
    ZSTD_CCtx *compressor = NULL;
    perfdata_error *error = skip ? NULL : pack_all(parcel, &compressor);
    ZSTD_freeCCtx(compressor);
    VEC_FREE(&parcel->items);
    VEC_FREE(&parcel->plain);
    return error;
}

perfdata_error *pd_parcel_send(struct pd_parcel *parcel, struct pd_pool *pool)
{
    parcel->job.run = run_parcel;
    return pd_pool_submit(pool, &parcel->lane, &parcel->job);
}

void pd_parcels_free(struct pd_parcel *parcel)
{
    while (parcel) {
        struct pd_parcel *next = parcel->next;
        VEC_FREE(&parcel->items);
        VEC_FREE(&parcel->plain);
        pd_arena_free(&parcel->packed);
        free(parcel);
        parcel = next;
    }
}
