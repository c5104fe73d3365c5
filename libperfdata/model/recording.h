/* One recording, as every stage sees it: what it says of itself, its events, and its profile. The
 * samples are not here. They flow through a sink, or rest in a snapshot. */
#pragma once

#include "model/costs.h"
#include "model/profile.h"
#include "model/value.h"

/* The members of the first group are the columns of the view `recordings`. */
struct pd_description {
    struct pd_value label, path, hostname, arch, complete, lost_samples, samples;
    struct pd_value first_time_ns, last_time_ns, wall_offset_ns, os_release, perf_version;
    struct pd_value command_line, cpu_description, cpu_id, cpus_online, cpus_available;
    struct pd_value total_memory_kb, format, compressed, date_ns, date_source;

    /* What a file is held against, to tell whether it is the one that ran. Times are since 1970. */
    struct pd_value kernel_build_id;
    struct pd_value began_ns, ended_ns; /* no later and no earlier than the recording did */
    struct pd_value written_ns;         /* when its file was last written */
    struct pd_value
        pipe_offset_ns; /* a pipe's records were made no later than their time plus this */

    struct pd_value cpu_time_ns; /* of the recorded command, if that was measured exactly */
    struct pd_value reduced;     /* not NULL: its samples are stack costs */
};

struct pd_event {
    const char *name;   /* unique in the recording */
    const char *unwind; /* where its user frames come from, as --unwind spells it; may be NULL */
    const char *print_format; /* of a tracepoint; may be NULL */
    bool is_time;             /* its periods are nanoseconds */
    bool derived;             /* its samples are intervals, made from those of other events */
    struct pd_value type, config, frequency, fixed_period;
    uint32_t leader; /* of its group, or 0 */
    struct pd_cost cost;
};

struct pd_recording {
    int64_t id; /* in its database; 0 without one */
    struct pd_description description;
    VEC(struct pd_event) events; /* by number - 1 */
    struct pd_profile profile;
    struct pd_strings texts; /* owns text that has no other owner */
};

static inline const char *pd_event_unit(const struct pd_event *event)
{
    return event->is_time ? "nanoseconds" : "count";
}

static inline bool pd_came_folded(const struct pd_recording *recording)
{
    return !strcmp(pd_string_of(recording->description.format) ?: "", "folded");
}

static inline void pd_recording_free(struct pd_recording *recording)
{
    VEC_FREE(&recording->events);
    pd_profile_free(&recording->profile);
    pd_strings_free(&recording->texts);
}
