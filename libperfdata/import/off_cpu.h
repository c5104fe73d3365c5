/* Time off the CPU, from context switches and wake-ups.
 *
 * A sample of sched:sched_switch, or of every context switch, gives the stack that a thread left
 * with. A switch record, or a sched_switch that names it as the next thread, says when it returned.
 * A wake-up between the two divides the time into blocked and runnable. An interval whose end was
 * not recorded, or during which records may be missing, is dropped and counted, never guessed. One
 * that the recording's end cuts short is kept, and marked as unfinished. */
#pragma once

#include "health/findings.h"
#include "import/gaps.h"
#include "import/queue.h"
#include "import/spool.h"
#include "import/tasks.h"

/* `perf record --off-cpu` gives its samples made-up times from here on. */
#define PD_FAKE_TIMES UINT64_C(0xffffffff00000000)

/* Set the first members and zero the rest. */
struct pd_off_cpu {
    struct pd_sink *sink;
    struct pd_machine *machine;
    struct pd_queue *queue;
    struct pd_events *events;
    struct pd_tasks *tasks;
    struct pd_gaps *gaps;
    bool records_switches;

    struct pd_map sleepers; /* by tid: the threads that are off the CPU */
    /* A tracepoint's ids are those of the root pid namespace. This has perf's, where they differ.
     */
    struct pd_map tids;
    /* By tid: when the interval began that the thread last came back from, or that its
     * return was not recorded. */
    struct pd_map earlier;
    struct pd_spool held; /* complete intervals, which a gap may yet put in doubt */
    struct pd_pending_interval *spares;
    bool has_wakeups;
    int64_t numbered; /* intervals */
    struct pd_interval_faults faults;
};

/* Takes in a sample before its stack is known, and may set a zeroed `request` on it. */
perfdata_error *pd_off_cpu_sample(struct pd_off_cpu *off_cpu, const struct pd_event_source *source,
                                  const struct pd_perf_sample *sample,
                                  struct pd_stack_request *request);
perfdata_error *pd_off_cpu_switch(struct pd_off_cpu *off_cpu, const struct pd_record *record);

/* Gives the sink some thousands of the intervals that are held, as far as their fate is known. It
 * can move the queue on. */
perfdata_error *pd_off_cpu_write(struct pd_off_cpu *off_cpu);

/* Ends the open intervals, once the gaps are finished. */
perfdata_error *pd_off_cpu_finish(struct pd_off_cpu *off_cpu, struct pd_record_flags flags);
void pd_off_cpu_free(struct pd_off_cpu *off_cpu);
