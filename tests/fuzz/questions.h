/* What can be asked of a recording in a database. A number chooses the question. */
#pragma once

#include "fuzz.h"

#include <perfdata.h>

enum {
    REPORTS = PERFDATA_REPORT_PROCESS_TREE + 1,
    EXPORTS = PERFDATA_EXPORT_FLAME_SVG + 1,
    BY_KEYS = REPORTS + EXPORTS,
    LATENCY,
    SPANS,
    SUMMARY,
    DIFF,
    TREND,
    LIST,
    STACK_TEXT,
    QUESTIONS,
};

static inline void drain(perfdata_error *error, perfdata_rows *const *rows)
{
    if (!accepted(error))
        return;
    for (int found; accepted(perfdata_rows_next(*rows, &found)) && found;)
        for (size_t i = 0; i < perfdata_rows_columns(*rows); i++)
            touch(perfdata_rows_text(*rows, i));
    perfdata_rows_free(*rows);
}

static inline void ask_selection(perfdata_selection *selection, unsigned question, FILE *out)
{
    perfdata_rows *rows = NULL;
    bool needs_function = question >= PERFDATA_REPORT_CALLS && question < REPORTS - 1;
    struct perfdata_report_options report = {.size = sizeof report,
                                             .kind = question < REPORTS ? question : 0,
                                             .function = needs_function ? "*" : NULL,
                                             .by = question == BY_KEYS ? "command,symbol,time"
                                                                       : NULL};
    struct perfdata_latency_options latency = {.size = sizeof latency, .worst = 2};
    struct perfdata_spans_options spans = {.size = sizeof spans, .worst = 2};
    struct perfdata_export_options export = {
        .size = sizeof export, .format = question - REPORTS, .jobs = 1};
    if (question < REPORTS || question == BY_KEYS)
        drain(perfdata_report(selection, &report, &rows), &rows);
    else if (question == LATENCY)
        drain(perfdata_latency(selection, &latency, &rows), &rows);
    else if (question == SPANS)
        drain(perfdata_spans(selection, &spans, &rows), &rows);
    else
        accepted(perfdata_export_with_options(selection, &export, out));
}

static inline void compare_with_first(perfdata_db *db, const char *recording, FILE *out)
{
    perfdata_diff *diff = NULL;
    struct perfdata_diff_options sides = {
        .size = sizeof sides, .base_label = "1", .head_label = recording};
    if (accepted(perfdata_diff_run(&db, 1, &db, 1, &sides, &diff)))
        accepted(perfdata_diff_write(diff, PERFDATA_DIFF_JSON, out));
    perfdata_diff_free(diff);
}

static inline void ask(perfdata_db *db, const struct perfdata_filter *filter, unsigned question)
{
    static FILE *out;
    REQUIRE(out = out ?: fopen("/dev/null", "we"));
    perfdata_selection *selection = NULL;
    perfdata_trend *trend = NULL;
    perfdata_rows *rows = NULL;
    struct perfdata_summarize_options summary = {.size = sizeof summary, .filter = filter};
    switch (question %= QUESTIONS) {
    case SUMMARY:
        accepted(perfdata_summarize(db, &summary, out));
        break;
    case DIFF:
        compare_with_first(db, filter->recording, out);
        break;
    case TREND:
        accepted(perfdata_trend_run(db, NULL, &trend));
        perfdata_trend_free(trend);
        break;
    case LIST:
        drain(perfdata_list(db, NULL, NULL, &rows), &rows);
        break;
    case STACK_TEXT:
        drain(perfdata_db_query(db, "SELECT stack_text(stack_id) FROM _sampled", NULL, &rows),
              &rows);
        break;
    default:
        if (accepted(perfdata_select(db, filter, &selection)))
            ask_selection(selection, question, out);
        perfdata_selection_free(selection);
    }
}

/* A number chooses the event, or another way to narrow or sum. */
static inline struct perfdata_filter filter_of(const char *recording, unsigned choice)
{
    static const char *const any[] = {"*", NULL};
    static const struct perfdata_filter filters[] = {
        {0},
        {.event = "off-cpu"},
        {.event = "wall", .from_ns = 1},
        {.event = "elapsed"},
        {.event = "resident"},
        {.spans = any, .slowest_percent = 50},
        {.by = "member", .no_inline = 1},
        {.sum = 1, .merge = PERFDATA_MERGE_INSTANCES, .my_code = 1},
    };
    struct perfdata_filter filter = filters[choice % COUNT_OF(filters)];
    filter.size = sizeof filter;
    filter.recording = filter.sum ? NULL : recording;
    return filter;
}
