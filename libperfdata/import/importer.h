/* The state of importing one recording: it ties the stages together and writes their rows. */
#ifndef PD_IMPORT_IMPORTER_H
#define PD_IMPORT_IMPORTER_H

#include "profile/totals.h"
#include "store/writer.h"
#include "symbols/symbolizer.h"

/* `perf record --off-cpu` gives its samples made-up times from here on. */
#define PD_FAKE_TIMES UINT64_C(0xffffffff00000000)

struct pd_event {
    const struct pd_attr *attr; /* NULL for the derived off-cpu event */
    const struct pd_tracepoint *tracepoint;
    enum perfdata_unwind unwind;
    enum { PD_ROLE_NONE, PD_ROLE_SWITCH, PD_ROLE_BPF_OFF_CPU } role;
    struct pd_cost cost;
    struct pd_weights weights;
};

/* A sample or an off-CPU interval, with the numbers that this recording gives things. */
struct pd_row {
    uint64_t time, period, ip;
    uint32_t event, task, stack;
    int32_t cpu;
    enum pd_stack_end end;
    bool has_ip;
};

/* What the health of a recording is judged by. */
struct pd_tally {
    uint64_t samples, first_time, last_time, guest_samples, cuts[PD_CUT_COUNT];
    uint64_t lost_records, lost_by_event, lost_in_hardware;
    uint64_t throttles, throttled_ns, throttled_samples;
    uint64_t stragglers, unfinished_intervals, stackless_intervals, intervals;
};

struct pd_importer {
    const struct perfdata_import_options *options;
    struct perfdata_progress *progress;
    perfdata_reader *reader;
    struct pd_writer *writer;

    bool started; /* the header is whole, and the stages below are set up */
    struct pd_machine machine;
    struct pd_finder finder;
    struct pd_jits jits;
    struct pd_unwinder *unwinder;
    struct pd_profile profile;
    struct pd_builder builder;
    struct pd_symbolizer symbolizer;
    struct pd_trace *trace;

    VEC(struct pd_event) events; /* by number - 1 */
    VEC(uint32_t) event_of_attr; /* numbers, by the attr's index */
    uint32_t off_cpu_event, task_count;
    size_t attrs_met, stacks_written;
    bool records_switches;
    struct pd_map counters;  /* the last value read of each */
    struct pd_map deferred;  /* by tid: the samples that wait for their user frames */
    struct pd_map sleepers;  /* by tid: the threads that are off the CPU */
    struct pd_map stackless; /* their intervals that have ended, and wait for a stack */
    uint64_t intervals_started;
    struct pd_map broken_stacks; /* samples, by stack * PD_END_COUNT + how it ends */
    struct pd_map throttled;     /* by stream: since when */
    struct pd_map last_on_cpu;   /* the time of each CPU's last sample */
    struct pd_map cgroups;
    struct pd_tally tally;
};

static inline struct pd_cell pd_id(const struct pd_importer *importer, enum pd_table table,
                                   uint64_t number)
{
    return pd_writer_id(importer->writer, table, number);
}

static inline struct pd_cell pd_recording_id(const struct pd_importer *importer)
{
    return pd_id(importer, PD_RECORDINGS, 1);
}

/* samples.c */
perfdata_error *pd_import_event(struct pd_importer *importer, const struct pd_attr *attr,
                                uint32_t *number);
perfdata_error *pd_import_sample(struct pd_importer *importer, const struct pd_sample *sample,
                                 const struct pd_words *deferred);
perfdata_error *pd_count_row(struct pd_importer *importer, const struct pd_row *row);

/* The cells that samples and intervals have in common. */
#define PD_ROW_CELLS(importer, row)                                                                \
    pd_id(importer, PD_EVENTS, (row)->event), pd_nonzero((row)->time),                             \
        pd_id(importer, PD_TASKS, (row)->task), INT_IF((row)->cpu >= 0, (row)->cpu),               \
        INT((row)->period), INT_IF((row)->has_ip, (row)->ip),                                      \
        pd_id(importer, PD_FRAMES, (importer)->profile.stacks.items[(row)->stack].frame),          \
        pd_id(importer, PD_STACKS, (row)->stack), INT((row)->end)

/* deferred.c: samples whose user frames come in a later record. */
perfdata_error *pd_receive_sample(struct pd_importer *importer, const struct pd_record *record);
perfdata_error *pd_receive_callchain(struct pd_importer *importer, const struct pd_record *record);
perfdata_error *pd_flush_deferred(struct pd_importer *importer);
void pd_free_deferred(struct pd_importer *importer);

/* details.c: the fields, memory access and branches of the sample that was written last. */
perfdata_error *pd_import_details(struct pd_importer *importer, const struct pd_event *event,
                                  struct pd_process *process, const struct pd_sample *sample);

/* tasks.c: threads, mappings and cgroups. */
struct pd_observer pd_import_observer(struct pd_importer *importer);
perfdata_error *pd_import_task(struct pd_importer *importer, struct pd_thread *thread,
                               bool identified, uint64_t cgroup, uint32_t *task);
perfdata_error *pd_import_cgroup(struct pd_importer *importer, const struct pd_record *record);

/* gaps.c: lost and throttled samples. */
perfdata_error *pd_import_gap(struct pd_importer *importer, const struct pd_record *record);
perfdata_error *pd_gaps_finish(struct pd_importer *importer);
uint64_t pd_lost_samples(const struct pd_tally *tally);

/* tables.c: what is written once the samples are in. */
perfdata_error *pd_write_stacks(struct pd_importer *importer);
perfdata_error *pd_write_names(struct pd_importer *importer);
perfdata_error *pd_write_totals(struct pd_importer *importer);
perfdata_error *pd_write_recording(struct pd_importer *importer, const char *path);

/* health.c */
perfdata_error *pd_write_health(struct pd_importer *importer);

#endif
