/* The inside of a diff, and its steps in order:
 *
 *     survey.c      which runs and events there are, and whether they can be compared
 *     collect.c     for each event, the runs' costs on one call tree
 *     measure.c     their sums by function
 *     judge.c       the tests and their verdicts, with moves.c and explain.c
 *     assertions.c  the user's SQL
 */
#ifndef PD_DIFF_DIFF_H
#define PD_DIFF_DIFF_H

#include "diff/lines.h"

/* The databases are the caller's, and serve only during perfdata_diff_run(). */
struct pd_run {
    perfdata_db *db;
    enum pd_side side;
    const char *id;           /* of the recording */
    const char *label, *path; /* the label may be NULL */
    struct pd_map events;     /* from the number of a comparison to the run's name for its event */
};

/* What one run cost. */
struct pd_run_cost {
    struct pd_weights weights; /* of the tree's nodes */
    enum pd_side side;
    struct pd_cost sum;
    double scale; /* from periods to the unit of the comparison */
    double grain; /* the period of a typical sample */
};

/* Everything about one event. */
struct pd_comparison {
    struct perfdata_diff_event event;
    struct pd_joint_tree tree;
    struct pd_lines lines;
    VEC(struct pd_run_cost) runs; /* as the diff's */
    struct pd_model model;

    struct pd_series total;
    struct pd_series *functions[PD_MEASURES];
    double *nodes[PD_SIDES]; /* the mean self cost of each */
    bool *judged;            /* for each function; NULL if all are */

    double min_change; /* a fraction */
    double least_gain; /* in the unit of the comparison */
};

struct perfdata_diff {
    struct perfdata_diff_options options; /* with the defaults filled in */
    struct perfdata_filter filter;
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

static inline void pd_selection_cleanup(perfdata_selection **selection)
{
    perfdata_selection_free(*selection);
}

/* Adds a note, unless it is there already. */
perfdata_error *pd_diff_note(perfdata_diff *diff, const char *format, ...) PRINTF_LIKE(2, 3);

perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count);

/* Says which run an error is about. Takes `error`, which may be NULL. */
perfdata_error *pd_run_error(const struct pd_run *run, perfdata_error *error);

/* Makes a comparison for each event, with only its name and unit. */
perfdata_error *pd_diff_survey(perfdata_diff *diff);

perfdata_error *pd_diff_collect(perfdata_diff *diff, struct pd_comparison *comparison);

/* Fills in the comparison's series and mean costs from its runs. */
perfdata_error *pd_diff_measure(struct pd_comparison *comparison);

/* The summed self cost of the marked nodes, in time linear in the runs' distinct stacks. */
struct pd_series pd_measure_nodes(const struct pd_comparison *comparison, const bool *marks);

/* Completes the comparison's `event`. `alpha` is its part of the whole diff's. */
perfdata_error *pd_diff_judge(perfdata_diff *diff, struct pd_comparison *comparison, double alpha);

/* Sets the path and lines of a regression of `function`, whose cost is in the marked nodes. */
perfdata_error *pd_diff_explain(const struct pd_comparison *comparison, uint32_t function,
                                const bool *marks, struct pd_arena *arena,
                                struct perfdata_diff_change *change);

perfdata_error *pd_diff_assert(perfdata_diff *diff);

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

/* Whether a gain is both significant and large: in the total, and as a part of `reference`. */
static inline bool pd_has_grown(const struct pd_comparison *comparison,
                                const struct pd_series *series, enum pd_side to, double reference,
                                double alpha)
{
    double gain = pd_gain(comparison, series, to);
    return gain >= comparison->least_gain && gain >= comparison->min_change * reference &&
           pd_p_value(&comparison->model, series, to) < alpha;
}

#endif
