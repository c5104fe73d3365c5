/* What the steps of a diff share: its runs, and a comparison for each event. diff.c takes the steps
 * in order, and none of them calls an earlier one:
 *
 *     runs.h        which runs and events there are, which runs are pairs, and their sides
 *     collect.h     for each event, the runs' costs on one merged profile, and their code.h
 *     here          their sums by function
 *     judge.h       the tests.h and their verdicts, with moves.h and fold.h
 *     assertions.h  the user's SQL
 */
#pragma once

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
    uint64_t cpu_time_ns; /* may be 0 */
    struct pd_map events; /* from the number of a comparison to the run's name for its event */
};

/* What one run cost. */
struct pd_run_cost {
    pd_stack_costs stack_costs; /* of the tree's nodes */
    uint32_t *functions; /* the tree's numbers for the run's, from its matching to its collection */
    enum pd_side side;
    struct pd_cost sum;
    double scale;         /* from periods to the unit of the comparison */
    double sample_period; /* the period of a typical sample */
    double exact_total;   /* in place of the sum; may be 0 */
};

/* Everything about one event. */
struct pd_comparison {
    struct perfdata_diff_event event;
    struct pd_merged_tree tree;
    pd_stack_cost_index cost_index; /* scratch space for the runs' stack costs */
    struct pd_lines lines;
    struct pd_code_changes code;
    VEC(struct pd_run_cost) runs; /* as the diff's */
    size_t runs_with_advice;      /* that a pattern matches nothing */
    struct pd_noise_model model;

    struct pd_series total;
    struct pd_series *functions[PD_MEASURES];
    double *nodes[PD_SIDES]; /* the mean self cost of each */
    bool *judged;            /* for each function; NULL if all are */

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
    bool without_callers; /* some runs have none, so none are used */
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

void pd_comparison_free(struct pd_comparison *comparison);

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
