/* A selection: the samples of one event that pass a filter, as a view of a snapshot.
 *
 * The snapshot is shared and never changes. The selection adds what is its own: which events, tasks
 * and stacks are kept, and `profile`, which is the snapshot's as the filter transforms it. So
 * nothing later knows of transforms. One thread at a time uses a selection.
 *
 * perfdata_select() loads the snapshot only if it must count samples, so that the plain report can
 * be quick. Anything else calls pd_selection_load(), or one of the two after it, first. */
#pragma once

#include "analysis/by_keys.h"
#include "analysis/critical_path.h"
#include "analysis/events.h"
#include "analysis/filters.h"
#include "analysis/resident.h"
#include "analysis/scope.h"
#include "analysis/sorted_samples.h"
#include "analysis/transform.h"
#include "analysis/waiters.h"
#include "store/read/questions.h"
#include "store/schema/choice.h"

struct perfdata_selection {
    perfdata_db *db;
    struct perfdata_filter filter;
    struct pd_stop stop;
    pd_recording_ids recordings;
    const struct pd_snapshot
        *outline; /* has the description, the events and the objects at least */
    struct pd_event_choice choice;
    struct perfdata_summary summary;

    /* After pd_selection_load(). */
    const struct pd_snapshot *snapshot;
    const struct pd_profile *profile;
    struct pd_transformed transformed;
    bool *kept_tasks;
    pd_sample_ids kept_ids[2]; /* of samples and of intervals, in order, if there is a `where` */
    struct pd_wait_stacks wait_stacks;
    struct pd_named_spans spans;  /* once anything needs them */
    struct pd_spans kept_times;   /* flattened; empty unless the filter chooses spans */
    struct pd_critical_path path; /* of elapsed time */
    pd_resident_memory resident;
    struct pd_by_keys keys;

    /* After pd_selection_sum(). Stack 0 is that of a sample without one. */
    bool is_summed;
    pd_stack_costs stack_costs;

    pd_stack_cost_index cost_index; /* scratch space for summing */

    /* After pd_selection_reach(). */
    bool is_reached;
    struct pd_subtree subtree; /* of the stack costs */

    struct pd_sorted_samples
        sorted; /* after pd_selection_narrow(), unless it has intervals or was reduced */
};

/* As perfdata_select(), of one recording. The filter's `recording`, `tags` and `sum` are ignored,
 * and its `by` names rows to compare. */
perfdata_error *pd_select_recording(perfdata_db *db, int64_t recording_id,
                                    const struct perfdata_filter *filter,
                                    perfdata_selection **result);

static inline void pd_selection_cleanup(perfdata_selection **selection)
{
    perfdata_selection_free(*selection);
}

static inline bool pd_can_end_at_waiter(const perfdata_selection *selection)
{
    return selection->choice.derived || selection->choice.is_resident;
}

/* Whether its cost can be another than that which is stored for its events. */
bool pd_selection_is_filtered(const perfdata_selection *selection);

/* Fails if the filter has `by` or `weight`, for a result in which they can have no part. */
perfdata_error *pd_refuse_keys(const struct perfdata_filter *filter, const char *result);

/* Fails if a recording was reduced. `purpose` starts the message. */
perfdata_error *pd_require_samples(const perfdata_selection *selection, const char *purpose);

/* Each does its work once, and can be called again if it failed. Each calls the one before. */
perfdata_error *pd_selection_load(perfdata_selection *selection);
void pd_selection_unload(perfdata_selection *selection);

/* Makes `kept_tasks` follow the filter. */
void pd_selection_mark_tasks(perfdata_selection *selection);
perfdata_error *pd_selection_sum(perfdata_selection *selection);
perfdata_error *pd_selection_reach(perfdata_selection *selection);

/* Gives a selection the times, processes, threads, processors and names of `scope`, which must
 * outlive their use. It must have been made without any. Its transforms and the shape of its
 * subtree stay, so summing it again is much quicker than making another. A failure changes
 * nothing. */
perfdata_error *pd_selection_narrow(perfdata_selection *selection,
                                    const struct perfdata_filter *scope);

/* The last two are of all events, and have the same stacks for every kind of time. */
enum pd_scan_source { PD_SCAN_CHOSEN, PD_SCAN_SAMPLES, PD_SCAN_INTERVALS };

/* Goes through the selected samples in the snapshot's order, a block at a time. Set the first
 * members and zero the rest. */
struct pd_scan {
    perfdata_selection *selection;
    enum pd_scan_source source;
    const struct pd_key_list *cuts_for; /* may be NULL; else no interval has two values of these */

    const struct pd_sample_origin *origin; /* of the samples; NULL at the end */
    pd_sample_list samples;                /* intervals are cut down to the times that are kept */
    bool in_intervals;
    size_t next_block;
    struct pd_map returns; /* by thread: when its last interval ended */
    pd_moments moments;    /* of resident memory, in the recording whose place is `next_block` */
    size_t next_moment, next_allocation;
};

/* Loads the selection, and moves to the next samples, the first included. There may be none. */
perfdata_error *pd_scan_next(struct pd_scan *scan);

/* The same for one that is loaded. */
perfdata_error *pd_scan_block(struct pd_scan *scan);

static inline struct pd_key_input pd_key_input_of(const struct pd_scan *scan,
                                                  const struct pd_sample *sample)
{
    return (struct pd_key_input){
        .task = &scan->selection->snapshot->tasks.items[sample->task],
        .sample = sample,
        .origin = scan->origin,
        .sample_id = scan->in_intervals ? 0 : scan->origin->id_base + sample->number};
}

/* Of a selection that has its snapshot. */
static inline struct pd_key_source pd_key_source_of(perfdata_selection *selection,
                                                    struct pd_arena *arena)
{
    return (struct pd_key_source){
        {selection->db, selection->snapshot, &selection->recordings, selection->stop},
        &selection->choice,
        &selection->spans,
        arena};
}

static inline void pd_scan_free(struct pd_scan *scan)
{
    VEC_FREE(&scan->samples);
    VEC_FREE(&scan->moments);
    pd_map_free(&scan->returns);
}

/* What a loaded selection's transforms make of one of the snapshot's stacks. */
static inline uint32_t pd_selected_stack(const perfdata_selection *selection, uint32_t stack)
{
    const uint32_t *new_stacks = selection->transformed.edited.new_stacks;
    return new_stacks ? new_stacks[stack] : stack;
}

static inline bool pd_is_in_time(const struct perfdata_filter *filter,
                                 const struct pd_sample_origin *origin, int64_t time_ns)
{
    if (!filter->from_ns && !filter->to_ns)
        return true;
    uint64_t elapsed = pd_elapsed(origin, time_ns);
    return time_ns != PD_UNKNOWN && elapsed >= filter->from_ns &&
           (!filter->to_ns || elapsed < filter->to_ns);
}

/* For pd_selection_load(): sets `kept_times`. */
perfdata_error *pd_selection_choose_spans(perfdata_selection *selection);

struct pd_kept_span {
    uint64_t elapsed_ns;
    struct pd_span span; /* whose name is among the selection's `spans` */
    uint32_t life;
};
typedef VEC(struct pd_kept_span) pd_kept_spans;

/* Adds the spans that the filter chooses, of the threads that it keeps, if they begin in its times.
 * They come a thread at a time. The selection is loaded. */
perfdata_error *pd_select_spans(perfdata_selection *selection, const struct perfdata_filter *filter,
                                pd_kept_spans *kept);

/* For the times of a selection of one recording. */
static inline struct pd_sample_origin pd_selection_origin(const perfdata_selection *selection)
{
    return (struct pd_sample_origin){
        .start_ns = pd_integer_of(selection->outline->recording.description.first_time_ns)};
}

/* Whether a loaded selection keeps some other stretch of time, which gets its transformed stack. */
bool pd_select_stretch(const perfdata_selection *selection, const struct pd_sample_origin *origin,
                       struct pd_sample *stretch);
