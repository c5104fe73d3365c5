#include "base/locale.h"
#include "summary/state.h"

#include <errno.h>

enum { MOST_FINDINGS = 7 };

/* Of equals the later kind is first, so unoptimised code comes before its hot spot. */
static int by_saving(const void *first, const void *second)
{
    const struct pd_summary_finding *a = first, *b = second;
    double more = b->share * b->weight - a->share * a->weight;
    return (more > 0) - (more < 0)
               ?: (int)b->kind - (int)a->kind ?: strcmp(a->function ?: "", b->function ?: "");
}

void pd_summary_free(struct pd_summary *summary)
{
    pd_blamed_free(&summary->main);
    VEC_FREE(&summary->costs);
    VEC_FREE(&summary->doubts);
    VEC_FREE(&summary->findings);
    pd_arena_free(&summary->arena);
}

perfdata_error *pd_summarize(struct pd_summary *summary)
{
    struct perfdata_filter *filter = &summary->filter;
    TRY(pd_copy_options(filter, sizeof *filter, summary->options.filter));
    TRY(pd_refuse_keys(filter, "a summary"));
    if (filter->sum)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "a summary is of one recording; leave out --sum");
    filter->size = sizeof *filter;
    filter->merge = filter->merge ?: PERFDATA_MERGE_COPIES;
    filter->end_at_waiter = false;
    TRY(pd_read_shape(summary));
    TRY(pd_find_running(summary));
    TRY(pd_find_other_causes(summary));
    if (summary->findings.count)
        qsort(summary->findings.items, summary->findings.count, sizeof *summary->findings.items,
              by_saving);
    summary->findings.count = MIN(summary->findings.count, MOST_FINDINGS);
    return NULL;
}

perfdata_error *perfdata_summarize(perfdata_db *db, const struct perfdata_summarize_options *given,
                                   FILE *out)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    AUTO(pd_summary_free) struct pd_summary summary = {.db = db};
    TRY_ALLOC(locale.plain);
    TRY(pd_copy_options(&summary.options, sizeof summary.options, given));
    if ((unsigned)summary.options.format > PERFDATA_DIFF_MARKDOWN)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "a summary is text, JSON or Markdown");
    TRY(pd_summarize(&summary));
    TRY(pd_write_summary(&summary, out));
    return fflush(out) || ferror(out) ? pd_system_error(errno, "cannot write the summary") : NULL;
}
