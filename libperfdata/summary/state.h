/* What the steps of a summary share. shape.c reads the run as a whole, running.c finds what its
 * processor time went to, delays.c what else held it up, and write.c writes the result. */
#pragma once

#include "analysis/selection.h"
#include "base/json.h"
#include "base/numbers.h"
#include "summary/blame.h"

#include <perfdata/summary.h>

/* In a sentence, a name from the recording stands between two of these, which no UTF-8 has. */
#define PD_NAME_MARK '\xff'
#define PD_NAME "\xff%s\xff"

enum { PD_STRETCHES = 100, PD_MOST_WORDS = 8 };

struct pd_summary_finding {
    enum pd_finding_kind kind;
    double share;                                 /* the most that it could save */
    const char *whole;                            /* of what, as "processor time" */
    double weight;                                /* how much that whole matters, up to 1 */
    const char *function, *short_function, *file; /* may be NULL */
    uint32_t line;
    const char *evidence, *advice;    /* sentences; the advice may be NULL */
    const char *words[PD_MOST_WORDS]; /* the command that shows more, and its flags */
};

/* A selection, with the blame for its stacks. All zero is none. */
struct pd_blamed {
    struct perfdata_filter filter;
    perfdata_selection *selection;
    struct pd_blame *blames;
};

struct pd_summary {
    perfdata_db *db;
    struct perfdata_summarize_options options;
    struct perfdata_filter filter;
    struct pd_arena arena;

    /* The event of running threads, if there is one; and else the default. */
    struct pd_blamed main;
    pd_stack_costs costs; /* of that, but for idle processors and for perf itself */
    struct pd_cost cost;
    bool is_running, is_command; /* perf started the program, and saw it end */
    double sample_ns;            /* of a period of 1, or with `counts_samples` of a sample */
    bool counts_samples;

    const char *title;
    uint64_t start_ns, elapsed_ns, cpu_ns, peak_bytes; /* 0 if unknown */
    uint64_t busiest_ns;                               /* the most processor time of one thread */
    unsigned processors;
    double kernel_share, tracing_share;
    const char *dominant; /* a sentence, or NULL */
    /* The program's own processor time in equal stretches of the elapsed time. */
    double busy_ns[PD_STRETCHES];
    VEC(const char *) doubts;
    VEC(struct pd_summary_finding) findings;
};

/* Set the first two members, and zero the rest. The caller frees it even on failure. */
perfdata_error *pd_summarize(struct pd_summary *summary);
void pd_summary_free(struct pd_summary *summary);

perfdata_error *pd_read_shape(struct pd_summary *summary);
perfdata_error *pd_find_running(struct pd_summary *summary);
perfdata_error *pd_find_other_causes(struct pd_summary *summary);
perfdata_error *pd_find_slow_tails(struct pd_summary *summary);

perfdata_error *pd_write_summary(struct pd_summary *summary, FILE *out);
perfdata_error *pd_put_summary_json(struct pd_summary *summary, struct pd_json *json,
                                    const char *key);

/* Drops an error that only says that the recording or the filter does not suit a question. */
perfdata_error *pd_unless_refused(perfdata_error *error);

/* Selects and sums with the filter, which is then the caller's. If the recording lacks what the
 * event needs, the selection stays NULL. */
perfdata_error *pd_blamed_open(const struct pd_summary *summary, struct pd_blamed *blamed);
void pd_blamed_free(struct pd_blamed *blamed);

/* Gives the finding the function and the line of a location, which may be 0. */
perfdata_error *pd_place_finding(struct pd_summary *summary, const struct pd_profile *profile,
                                 uint32_t location, struct pd_summary_finding *finding);

/* The same with the function of the program that caused most of those costs. */
perfdata_error *pd_place_at_culprit(struct pd_summary *summary, const struct pd_blamed *blamed,
                                    const pd_stack_costs *costs, struct pd_culprit *culprit,
                                    struct pd_summary_finding *finding);

/* Keeps it, if it matters enough for its rule. Its evidence is NULL only for want of memory. */
perfdata_error *pd_keep_finding(struct pd_summary *summary, struct pd_summary_finding finding);

/* The sentence is NULL only for want of memory. */
perfdata_error *pd_add_doubt(struct pd_summary *summary, const char *sentence);

/* A function's short name, or that of its object. NULL when memory runs out. */
const char *pd_shown_name(struct pd_summary *summary, const struct pd_profile *profile,
                          uint32_t function);

struct pd_figure pd_share_of(double part, double whole);

static inline struct pd_figure pd_duration(double nanoseconds)
{
    return pd_amount("nanoseconds", nanoseconds);
}

#define PD_SAY(summary, ...) pd_arena_printf(&(summary)->arena, __VA_ARGS__)
