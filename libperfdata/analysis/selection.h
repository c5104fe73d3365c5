/* The samples of one event of one recording that pass a filter.
 *
 * perfdata_select() loads the stacks only if it must count filtered samples, so that the plain
 * report can be quick. Anything else calls pd_selection_load() or pd_selection_weigh() first.
 *
 * `below` and `no_inline` are applied to the loaded profile itself, so nothing later knows them. */
#ifndef PD_ANALYSIS_SELECTION_H
#define PD_ANALYSIS_SELECTION_H

#include "profile/totals.h"
#include "store/load.h"

#include <perfdata/filter.h>

struct pd_selected_event {
    const char *name, *unit;
    const char *family; /* the name without a hybrid processor's kind of core */
    struct pd_cost cost;
    bool derived, chosen;
};

struct perfdata_selection {
    perfdata_db *db;
    struct perfdata_filter filter;
    struct perfdata_summary summary;
    struct pd_loaded loaded;
    struct pd_weights weights; /* after pd_selection_weigh(); stack 0 is a sample without one */

    VEC(struct pd_selected_event) events; /* a sample's is at its `event` - 1 */
    VEC(const char *) parts, other_events;
    bool derived;
    const char *path;                      /* of the recording */
    int64_t first_time_ns, wall_offset_ns; /* 0 if unknown */

    bool load_started, is_loaded, is_weighed;
    bool *kept_tasks, *kept_stacks; /* NULL keeps all */
    uint32_t *ranks;                /* of the stacks, once totals need them */
};

/* Whether the filter can leave out samples of the event. */
bool pd_selection_is_filtered(const perfdata_selection *selection);

/* Each does its work once. Weighing loads too. */
perfdata_error *pd_selection_load(perfdata_selection *selection);
perfdata_error *pd_selection_weigh(perfdata_selection *selection);

/* Loads, then visits the selected samples in time order. With `all_events` it visits those of the
 * other recorded events too. */
perfdata_error *pd_selection_visit(perfdata_selection *selection, bool all_events,
                                   pd_loaded_sample_fn *visit, void *context);

/* Nanoseconds since the recording's first sample; 0 for a time that is earlier or unknown. */
static inline uint64_t pd_selection_elapsed(const perfdata_selection *selection, int64_t time_ns)
{
    return time_ns > selection->first_time_ns ? (uint64_t)time_ns - selection->first_time_ns : 0;
}

/* The first step of perfdata_select(): finds the recording, loads its names, and marks events. */
perfdata_error *pd_selection_choose(perfdata_selection *selection, const char *id);

/* As perfdata_select(), but an `id` that is not NULL takes the place of the filter's `recording`.
 */
perfdata_error *pd_select(perfdata_db *db, const char *id, const struct perfdata_filter *filter,
                          perfdata_selection **result);

#endif
