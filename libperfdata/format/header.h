/* What a recording says about itself: its events and its features. A file has it all at the start;
 * in a pipe it comes as records, so it can grow while samples are read. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "format/abi.h"
#include "model/object.h"

enum { PD_MAX_EVENTS = 1 << 15 };

/* One event, from its perf_event_attr. */
struct pd_attr {
    const char *name;
    const struct pd_attr *leader;    /* of its group, or NULL */
    struct pd_attr *same_tracepoint; /* the next event of it, or NULL */
    uint64_t config, period, sample_type, read_format, flags, branch_type, user_regs, intr_regs;
    uint32_t index, type, stack_size;
    int32_t clock;
    uint16_t max_stack;
    bool named_by_perf;
    bool branch_counters; /* it or a member of its group asked for them */
};

static inline bool pd_counts_time(const struct pd_attr *attr)
{
    return attr->type == EVENT_SOFTWARE &&
           (attr->config == SOFTWARE_CPU_CLOCK || attr->config == SOFTWARE_TASK_CLOCK);
}

static inline const char *pd_mode_suffix(const struct pd_attr *attr)
{
    return attr->flags & ATTR_EXCLUDE_KERNEL ? ":u" : attr->flags & ATTR_EXCLUDE_USER ? ":k" : "";
}

static inline size_t pd_trailer_size(const struct pd_attr *attr)
{
    uint64_t fields =
        SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER;
    return attr && attr->flags & ATTR_SAMPLE_ID_ALL
               ? 8 * (size_t)pd_count_bits(attr->sample_type & fields)
               : 0;
}

struct pd_warning {
    const char *problem; /* a keyword */
    const char *detail, *remedy, *text;
};

struct pd_field {
    const char *name, *value;
};

struct pd_build_id_entry {
    const char *path;
    struct pd_build_id id;
};

/* The event of `perf record --off-cpu`. */
static inline bool pd_is_bpf_off_cpu(const struct pd_attr *attr)
{
    return pd_starts_with(attr->name, "offcpu-time");
}

enum { SMALLEST_ATTR = 64 };

struct pd_header {
    const char *path;   /* for messages */
    const char *format; /* "file", "pipe", "directory" or "folded" */
    bool swap, compressed, incomplete, counts_only, hardware_trace, has_wall_clock;
    bool tail_synthesize; /* perf's command line has that flag */

    VEC(struct pd_attr *) attrs;
    struct pd_map attr_by_id;
    struct pd_map attr_by_tracepoint; /* the first of each config */
    size_t longest_trailer;           /* of any event's records, in bytes */
    size_t attrs_grouped;             /* those before it cannot join a group any more */

    /* NULL or 0 where the feature is absent. */
    const char *hostname, *os_release, *perf_version, *arch, *cpu_description, *cpu_id;
    const char *command_line;
    uint32_t cpus_available, cpus_online;
    uint32_t lbr_size; /* the least of any kind of core */
    uint64_t total_memory_kb, first_sample_time, last_sample_time;
    uint64_t wall_offset; /* from sample times to nanoseconds since 1970 */
    struct {
        uint64_t shift, multiplier, zero;
    } cycles; /* from the processor's counter to sample times */
    struct pd_tracing *tracing;
    struct pd_simpleperf *simpleperf; /* NULL unless that made the recording */

    struct pd_map build_ids;     /* hash of a path -> struct pd_build_id_entry */
    VEC(struct pd_field) fields; /* every feature, as text */
    VEC(struct pd_warning) warnings;
    struct pd_arena arena;
};

void pd_header_free(struct pd_header *header);

perfdata_error *pd_header_warn(struct pd_header *header, const char *problem, const char *remedy,
                               const char *format, ...) PRINTF_LIKE(4, 5);

/* Adds the event that `attr` describes, whatever its size, with the 64-bit `ids` of its samples. */
perfdata_error *pd_header_add_attr(struct pd_header *header, struct pd_cursor attr,
                                   struct pd_cursor ids);
perfdata_error *pd_header_add_id(struct pd_header *header, struct pd_attr *attr, uint64_t id);

/* Names an event. Unless `by_perf`, a name that perf gave is kept. */
perfdata_error *pd_header_name_attr(struct pd_header *header, struct pd_attr *attr,
                                    const char *name, bool by_perf);

/* Keeps one value of a feature as text. `name` may be empty. */
perfdata_error *pd_header_add_field(struct pd_header *header, const char *feature, const char *name,
                                    const char *value);

/* Decodes a feature. Damage in it is a warning. */
perfdata_error *pd_header_add_feature(struct pd_header *header, uint64_t number,
                                      struct pd_cursor body);

/* Decodes the body of a BUILD_ID record, or of an entry of the feature. */
perfdata_error *pd_header_add_build_id(struct pd_header *header, uint16_t misc,
                                       struct pd_cursor *body);

/* What the build-id table says of `path`: NULL if nothing, or if it lists two ids. */
const struct pd_build_id *pd_header_build_id(const struct pd_header *header, const char *path);
