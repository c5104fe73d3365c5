/* The finding of a slow tail: spans of one name, of which a few take far longer than the rest. */
#include "store/read/rows.h"
#include "summary/state.h"

#include <perfdata/latency.h>

enum { FEWEST_SPANS = 50, SLOWER_BY = 3, SPAN_NAMES = 3 };

/* An interrupt, such as that of a sample, makes any span this much longer. */
enum { INTERRUPT_NS = 200000 };

static size_t column_of(const perfdata_rows *rows, const char *name)
{
    size_t column = 0;
    while (strcmp(perfdata_rows_name(rows, column), name) != 0)
        column++;
    return column;
}

static double number_in(const perfdata_rows *rows, const char *name)
{
    return perfdata_rows_real(rows, column_of(rows, name));
}

static const char *text_in(const perfdata_rows *rows, const char *name)
{
    return perfdata_rows_text(rows, column_of(rows, name));
}

/* What the report of spans says of one name. */
struct tail {
    const char *name, *function, *state;
    double count, total, slow_count, slow, typical, excess;
};

/* The report names the function. Its line is the costliest in the slow spans. */
static perfdata_error *place_tail(struct pd_summary *summary, const struct tail *tail,
                                  struct pd_summary_finding *finding)
{
    AUTO(pd_blamed_free) struct pd_blamed slow = {summary->main.filter};
    AUTO_VEC pd_stack_costs costs = {0};
    if (pd_has_waits(&summary->main.selection->choice))
        slow.filter.event = "wall";
    slow.filter.spans = (const char *const[]){tail->name, NULL};
    slow.filter.slowest_percent = 1;
    TRY(pd_blamed_open(summary, &slow));
    if (!slow.selection)
        return NULL;
    const struct pd_profile *profile = slow.selection->profile;
    VEC_FOREACH (summed, &slow.selection->stack_costs) {
        uint32_t owner = pd_function_of(profile, slow.blames[summed->stack].owner);
        if (pd_same_text(profile->functions.items[owner].name, tail->function))
            TRY(VEC_PUSH(&costs, *summed));
    }
    return pd_place_at_culprit(summary, &slow, &costs, &(struct pd_culprit){0}, finding);
}

static perfdata_error *add_tail(struct pd_summary *summary, const struct tail *tail)
{
    if (tail->count < FEWEST_SPANS || tail->slow < SLOWER_BY * tail->typical ||
        tail->slow - tail->typical < INTERRUPT_NS || !tail->total)
        return NULL;
    struct pd_summary_finding finding = {
        PD_FOUND_SLOW_TAIL, tail->slow_count * (tail->slow - tail->typical) / tail->total,
        "the time in its spans", 1, .words = {"spans", "--span", tail->name}};
    const char *cause = "";
    if (tail->function && tail->excess >= (tail->slow - tail->typical) / 4) {
        finding.function = finding.short_function = tail->function;
        TRY(place_tail(summary, tail, &finding));
        TRY_ALLOC(cause = PD_SAY(summary, " They are %s here for %s longer.", tail->state,
                                 pd_duration(tail->excess).text));
    }
    finding.evidence = PD_SAY(
        summary, "Of %.0f spans of " PD_NAME ", the slowest 1%% take %s, and a typical one %s.%s",
        tail->count, tail->name, pd_duration(tail->slow).text, pd_duration(tail->typical).text,
        cause);
    return pd_keep_finding(summary, finding);
}

static perfdata_error *read_tail_row(struct pd_summary *summary, const perfdata_rows *rows,
                                     struct tail *tail)
{
    const char *kind = text_in(rows, "kind");
    if (pd_same_text(kind, "total")) {
        TRY(add_tail(summary, tail));
        *tail =
            (struct tail){.count = number_in(rows, "count"), .total = number_in(rows, "total_ns")};
        return pd_copy_text(&summary->arena, text_in(rows, "name") ?: "", &tail->name);
    }
    if (pd_same_text(kind, "excess") && number_in(rows, "rank") == 0) {
        tail->slow_count = number_in(rows, "count");
        tail->slow = number_in(rows, "duration_ns");
        tail->typical = number_in(rows, "typical_ns");
    } else if (pd_same_text(kind, "excess") && number_in(rows, "rank") == 1) {
        tail->excess = number_in(rows, "duration_ns") - number_in(rows, "typical_ns");
        TRY(pd_copy_text(&summary->arena, text_in(rows, "state") ?: "", &tail->state));
        TRY(pd_copy_text(&summary->arena, text_in(rows, "function"), &tail->function));
    }
    return NULL;
}

perfdata_error *pd_find_slow_tails(struct pd_summary *summary)
{
    perfdata_selection *selection = summary->main.selection;
    struct perfdata_spans_options options = {sizeof options, .limit = SPAN_NAMES};
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    struct tail tail = {0};
    bool has_spans = false;
    TRY(pd_has_rows(summary->db, selection->summary.recording_id, PD_ROW_SPAN, &has_spans));
    if (!has_spans || summary->filter.slowest_percent)
        return NULL;
    TRY(pd_unless_refused(perfdata_spans(selection, &options, &rows)));
    if (!rows) /* the filter is not one of spans */
        return NULL;
    for (int found;;) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found)
            return add_tail(summary, &tail);
        TRY(read_tail_row(summary, rows, &tail));
    }
}
