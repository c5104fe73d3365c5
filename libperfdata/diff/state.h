/* What the steps of a diff share: its runs, and a comparison for each event. diff.c takes the steps
 * in order, and none of them calls an earlier one:
 *
 *     runs.h        which runs there are, which are pairs, and their sides
 *     survey.h      which events and measures to compare, and on which runs
 *     collect.h     for each event, the runs' costs on one merged profile, and their code.h
 *     here          their sums by function, and elapsed.h
 *     judge.h       the tests.h and their verdicts, with moves.h and fold.h
 *     causes.h      which regressions are one
 *     assertions.h  the user's SQL
 */
#pragma once

#include "analysis/measures.h"
#include "diff/code.h"
#include "diff/lines.h"

/* The databases are the caller's, and serve only during perfdata_diff_run(). */
struct pd_run {
    perfdata_db *db;
    enum pd_side side;
    int64_t id;                     /* of the recording */
    const char *label, *path;       /* the label may be NULL */
    const char *const *tags;        /* as "KEY=VALUE", ending in NULL */
    const char *program, *build_id; /* of its costliest; may be NULL */
    uint64_t length_ns;
    struct pd_run_measures measures;
    bool serves[PERFDATA_MEASURES];
    struct pd_map events; /* from the number of a comparison to the run's name for its event */
};

/* What stands for the period of a sample, in a total that was measured exactly. */
#define PD_EXACT_PERIOD 256.0

/* What one run cost. */
struct pd_run_cost {
    struct pd_run *run;
    pd_stack_costs stack_costs; /* of the tree's nodes */
    uint32_t *functions; /* the tree's numbers for the run's, from its matching to its collection */
    enum pd_side side;
    struct pd_cost sum;
    double scale;         /* from periods to the unit of the comparison */
    double sample_period; /* the period of a typical sample */
    double exact_total;   /* in place of the sum; may be 0 */
    double left_out;      /* of that, by its samples */
    double busy_ns; /* the processor time of all its threads, in a comparison of elapsed time */
};

/* Everything about one event. */
struct pd_comparison {
    struct perfdata_diff_event event;
    struct pd_merged_tree tree;
    pd_stack_cost_index cost_index; /* scratch space for the runs' stack costs */
    struct pd_lines lines;
    struct pd_code_changes code;
    VEC(struct pd_run_cost) runs; /* those of the diff's that serve for it, in that order */
    bool has_functions, has_exact_total;
    size_t runs_with_advice; /* that a pattern matches nothing */
    struct pd_noise_model model;

    struct pd_series total;
    struct pd_series *functions[PD_COST_KINDS];
    double *nodes[PD_SIDES]; /* the mean self cost of each */
    bool *judged;            /* for each function; NULL if all are */

    struct pd_series adjusted, unloaded; /* elapsed.h; the second is blocked and running time */
    VEC(double) followed; /* for each function: the gain of its waits for other threads */

    VEC(struct pd_regression {
        struct perfdata_diff_change *change;
        uint32_t function;
    }) regressions;    /* of functions, the largest first */
    uint8_t *verdicts; /* for each function: a regression, an improvement or none */

    double alpha;      /* its part of the diff's, at this look */
    double min_change; /* a fraction */
    double least_gain; /* in the unit of the comparison */
};

struct perfdata_diff {
    struct perfdata_diff_options options; /* with the defaults filled in */
    struct perfdata_filter filter;
    struct pd_strings processors; /* that the runs were on */
    struct perfdata_diff_result result;
    struct pd_arena arena;

    VEC(struct pd_run) runs; /* the base's first */
    size_t run_counts[PD_SIDES];
    bool has_same_runs, is_scaled[PD_SIDES]; /* the second to the length of the head's range */
    bool without_callers;                    /* some runs have none, so none are used */
    struct pd_object_keys object_keys;

    VEC(struct pd_comparison) comparisons;
    VEC(const struct perfdata_diff_event *) events;
    VEC(const struct perfdata_diff_assertion *) assertions;
    VEC(const char *) notes;
};

static inline const char *pd_side_name(enum pd_side side)
{
    return side == PD_BASE ? "base" : "head";
}

static inline struct pd_stop pd_diff_stop(const perfdata_diff *diff)
{
    return (struct pd_stop){.wanted = diff->filter.stop, .context = diff->filter.stop_context};
}

static inline bool pd_has_windows(const perfdata_diff *diff)
{
    struct perfdata_diff_part base = diff->options.base_part, head = diff->options.head_part;
    return base.from_ns != head.from_ns || base.to_ns != head.to_ns;
}

/* Of elapsed time and memory, only a total can regress, and functions explain it. */
static inline bool pd_is_judged_by_total(const struct pd_comparison *comparison)
{
    return comparison->event.measure != PERFDATA_MEASURE_CPU;
}

/* Runs in the order that a series needs them in. */
static inline struct pd_run_cost *pd_run_in_turn(const struct pd_comparison *comparison,
                                                 size_t turn)
{
    size_t pairs = comparison->model.runs[PD_BASE];
    return &comparison->runs.items[comparison->model.paired ? turn % 2 * pairs + turn / 2 : turn];
}

void pd_comparison_free(struct pd_comparison *comparison);

/* The first that has a cause of a regression, or else the first. */
const struct pd_comparison *pd_leading_comparison(const perfdata_diff *diff);

/* Adds a note, unless it is there already. */
perfdata_error *pd_diff_note(perfdata_diff *diff, const char *format, ...) PRINTF_LIKE(2, 3);

/* Says which run an error is about. Takes `error`, which may be NULL. */
perfdata_error *pd_run_error(const struct pd_run *run, perfdata_error *error);

/* How much more a series or a node costs on the side `to` than on the other. */

static inline double pd_gain(const struct pd_comparison *comparison, const struct pd_series *series,
                             enum pd_side to)
{
    return pd_mean(&comparison->model, series, to) - pd_mean(&comparison->model, series, !to);
}

static inline double pd_node_gain(const struct pd_comparison *comparison, uint32_t node,
                                  enum pd_side to)
{
    return comparison->nodes[to][node] - comparison->nodes[!to][node];
}

/* Whether a gain is beyond noise and layout, and large: in the total, and as a part of `reference`.
 */
static inline bool pd_has_grown(const struct pd_comparison *comparison,
                                const struct pd_series *series, enum pd_side to, double reference,
                                double alpha)
{
    double gain = pd_gain(comparison, series, to);
    return gain >= comparison->least_gain && gain >= comparison->min_change * reference &&
           pd_p_value_with_layout(&comparison->model, series, to) < alpha;
}

/* Fills in the comparison's series and mean costs from its runs. */
perfdata_error *pd_diff_measure(struct pd_comparison *comparison, struct pd_stop stop);

/* The summed self cost of the marked nodes, in time linear in the runs' distinct stacks. */
struct pd_series pd_measure_nodes(const struct pd_comparison *comparison, const bool *marks);

/* Fills a zeroed series for each of some nodes, with all that it calls. They have no exposure. */
perfdata_error *pd_measure_subtrees(const struct pd_comparison *comparison, const uint32_t *nodes,
                                    size_t count, struct pd_series *series);
