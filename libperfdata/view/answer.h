/* The answers to the page's questions. Each is one JSON object, whose type is in the script that
 * asks for it. */
#pragma once

#include "export/output.h"
#include "view/cache.h"

#include <perfdata/view.h>

struct pd_answer {
    struct pd_question *question;
    perfdata_db *db;
    const struct perfdata_view_options *options;
    struct pd_cached *cached; /* for a question about a selection */
    struct pd_json *json;
};

/* Writes the members of the object. */
typedef perfdata_error *pd_answer_fn(const struct pd_answer *answer);

pd_answer_fn pd_answer_about, pd_answer_runs;                                     /* about.c */
pd_answer_fn pd_answer_findings;                                                  /* findings.c */
pd_answer_fn pd_answer_tree;                                                      /* graph.c */
pd_answer_fn pd_answer_comparison, pd_answer_trend;                               /* comparison.c */
pd_answer_fn pd_answer_report, pd_answer_sql, pd_answer_latency, pd_answer_spans; /* tables.c */
pd_answer_fn pd_answer_tracks, pd_answer_threads;                                 /* threads.c */
pd_answer_fn pd_answer_columns;                                                   /* timeline.c */
pd_answer_fn pd_answer_moment;                                                    /* moment.c */
