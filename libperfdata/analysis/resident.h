/* Resident memory at one moment: the pages that had been brought in and not yet dropped, each with
 * the sample that brought it.
 *
 * The moment is the peak of the filter's threads in its time range, or the end. With a key of time
 * there is a peak for each stretch. The pages are read with SQL when a selection is loaded, and
 * take 100 bytes for each fault. Finding the peaks is one pass over those. */
#pragma once

#include "analysis/edited_profile.h"
#include "analysis/events.h"
#include "store/read/load.h"

/* The function of the pages that no sample explains. */
#define PD_UNEXPLAINED "[unexplained]"

/* Pages that one sample brought in, and that went together. */
struct pd_allocation {
    uint64_t start, end; /* the second is UINT64_MAX if they outlasted the recording */
    uint64_t bytes;
    uint32_t number, task, stack; /* of the sample; the stack is 0 if they are unexplained */
    uint32_t shown_stack;         /* of the edited profile */
    int32_t cpu;
    bool is_freed; /* and did not just end with its process */
};

struct pd_allocations {
    struct pd_sample_origin origin;
    VEC(struct pd_allocation) all;
    VEC(struct pd_map_slot) edges; /* in order: a time, and twice a place plus 1 at its start */
};

/* By recording. All zero is empty. */
typedef VEC(struct pd_allocations) pd_resident_memory;

/* With `cut`, a stack ends at the program's own function. The caller frees `memory` even on
 * failure. */
perfdata_error *pd_load_resident(const struct pd_column_source *source,
                                 struct pd_edited_profile *edited, bool cut,
                                 pd_resident_memory *memory);
void pd_resident_memory_free(pd_resident_memory *memory);

/* A time, or PD_AT_EXIT for the end of each process. */
typedef VEC(uint64_t) pd_moments;
#define PD_AT_EXIT UINT64_MAX

struct pd_moment_request {
    const struct perfdata_filter *filter;
    const bool *kept_tasks;
    uint64_t bucket_ns; /* may be 0 */
    bool at_end;
};

/* Replaces `moments`. */
perfdata_error *pd_find_moments(const struct pd_allocations *allocations,
                                struct pd_moment_request request, pd_moments *moments);

static inline bool pd_is_resident_at(const struct pd_allocation *allocation, uint64_t moment)
{
    return moment == PD_AT_EXIT ? !allocation->is_freed
                                : allocation->start <= moment && moment < allocation->end;
}
