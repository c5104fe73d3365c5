/* The public cursor over a selection's samples. */
#include "analysis/selection.h"
#include "model/public_sample.h"

struct perfdata_samples {
    struct pd_scan scan;
    size_t next; /* in the scan's samples */
    struct pd_fields fields;
    struct pd_shown_sample shown;
};

perfdata_error *perfdata_samples_open(perfdata_selection *selection, perfdata_samples **result)
{
    TRY(pd_require_samples(selection, "a cursor"));
    TRY(pd_selection_load(selection));
    AUTO_FREE perfdata_samples *samples = calloc(1, sizeof *samples);
    TRY_ALLOC(samples);
    samples->scan.selection = selection;
    if (!selection->choice.derived)
        TRY(pd_fields_open(&samples->fields, selection->db));
    *result = TAKE(samples);
    return NULL;
}

static perfdata_error *show(perfdata_samples *samples, const struct pd_sample *sample)
{
    const perfdata_selection *selection = samples->scan.selection;
    struct perfdata_sample *shown = &samples->shown.sample;
    TRY(pd_show_sample(&samples->shown, selection->profile, sample,
                       selection->choice.events.items[sample->event - 1].name,
                       &selection->snapshot->tasks.items[sample->task]));
    shown->id = samples->scan.origin->id_base + sample->number;
    shown->recording_id = samples->scan.origin->recording_id;
    return pd_fields_of(&samples->fields, shown->id, &shown->fields);
}

perfdata_error *perfdata_samples_next(perfdata_samples *samples,
                                      const struct perfdata_sample **sample)
{
    struct pd_scan *scan = &samples->scan;
    while (samples->next == scan->samples.count) {
        samples->next = 0;
        TRY(pd_scan_next(scan));
        if (!scan->origin) {
            *sample = NULL;
            return NULL;
        }
    }
    TRY(show(samples, &scan->samples.items[samples->next]));
    samples->next++;
    *sample = &samples->shown.sample;
    return NULL;
}

void perfdata_samples_free(perfdata_samples *samples)
{
    if (!samples)
        return;
    pd_scan_free(&samples->scan);
    pd_fields_close(&samples->fields);
    pd_shown_sample_free(&samples->shown);
    free(samples);
}
