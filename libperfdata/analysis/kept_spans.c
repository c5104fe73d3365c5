/* The spans that a selection's filter keeps: as times to scan, and one by one. */
#include "analysis/selection.h"

static const char *advise_on_slowest(const perfdata_selection *selection)
{
    enum { SHORT_NS = 50000 }; /* some times what a sample with a copied stack takes */
    size_t short_ones = 0;
    VEC_FOREACH (list, &selection->kept_times.by_life)
        VEC_FOREACH (span, list)
            short_ones += span->end - span->start < SHORT_NS;
    return selection->filter.slowest_percent != 0 && !selection->choice.is_elapsed &&
                   short_ones > selection->kept_times.count / 2
               ? "most of these spans are so short that a sample makes one slow, and so counts for "
                 "too much; --event elapsed allows for that"
               : NULL;
}

/* Spans that overlap are joined, so that a wait across nested ones stays one. */
perfdata_error *pd_selection_choose_spans(perfdata_selection *selection)
{
    AUTO(pd_spans_free) struct pd_spans chosen = {0};
    struct pd_key_source source = pd_key_source_of(selection, NULL);
    TRY(pd_load_spans(&source.columns, &selection->spans));
    TRY(pd_choose_spans(&selection->spans, &selection->filter, &chosen));
    for (uint32_t life = 0; life < chosen.by_life.count; life++) {
        const pd_span_list *list = &chosen.by_life.items[life];
        for (size_t next = 0; next < list->count;) {
            struct pd_span joined = list->items[next++];
            for (; next < list->count && list->items[next].start < joined.end; next++)
                joined.end = MAX(joined.end, list->items[next].end);
            if (joined.start < joined.end || !selection->kept_times.count)
                TRY(pd_spans_add(&selection->kept_times, life, joined));
        }
    }
    selection->summary.caveat = advise_on_slowest(selection) ?: selection->summary.caveat;
    return NULL;
}

static struct pd_sample_origin origin_of(const perfdata_selection *selection, int64_t recording_id)
{
    const struct pd_samples *lists[] = {&selection->snapshot->samples,
                                        &selection->snapshot->intervals};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FOREACH (block, &lists[i]->blocks)
            if (block->origin.recording_id == recording_id)
                return block->origin;
    return pd_selection_origin(selection);
}

perfdata_error *pd_select_spans(perfdata_selection *selection, const struct perfdata_filter *filter,
                                pd_kept_spans *kept)
{
    AUTO(pd_spans_free) struct pd_spans chosen = {0};
    struct pd_key_source source = pd_key_source_of(selection, NULL);
    struct pd_sample_origin origin = {0};
    TRY(pd_load_spans(&source.columns, &selection->spans));
    TRY(selection->spans.all.count ? pd_choose_spans(&selection->spans, filter, &chosen) : NULL);
    for (uint32_t i = 0; i < chosen.by_life.count; i++) {
        const struct pd_life *life = &selection->snapshot->lives.items[i];
        if (!selection->kept_tasks[life->task])
            continue;
        if (life->recording_id != origin.recording_id)
            origin = origin_of(selection, life->recording_id);
        VEC_FOREACH (span, &chosen.by_life.items[i])
            if (pd_is_in_time(filter, &origin, (int64_t)span->start))
                TRY(VEC_PUSH(kept, (struct pd_kept_span){pd_elapsed(&origin, (int64_t)span->start),
                                                         *span, i}));
    }
    return NULL;
}
