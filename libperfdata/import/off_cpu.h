/* Time off the CPU, from context switches.
 *
 * A sample of sched:sched_switch, or of every context switch, gives the stack that a thread left
 * with. A switch record, or a sched_switch that names it as the next thread, says when it returned.
 * An interval whose end was not recorded is dropped and counted, never guessed.
 *
 * A sample is seen twice: when it arrives, and when its stack is known. With deferred callchains
 * the thread is running again by then. */
#ifndef PD_IMPORT_OFF_CPU_H
#define PD_IMPORT_OFF_CPU_H

#include "health/evidence.h"
#include "import/events.h"
#include "import/tasks.h"
#include "unwind/builder.h"

/* `perf record --off-cpu` gives its samples made-up times from here on. */
#define PD_FAKE_TIMES UINT64_C(0xffffffff00000000)

/* Set the first members and zero the rest. */
struct pd_off_cpu {
    struct pd_builder *builder; /* has the sink and the machine */
    struct pd_events *events;
    struct pd_tasks *tasks;
    bool records_switches;

    struct pd_map sleepers;  /* by tid: the threads that are off the CPU */
    struct pd_map stackless; /* their intervals that have ended, and wait for a stack */
    int64_t started;         /* intervals */
    struct pd_interval_faults faults;
};

perfdata_error *pd_off_cpu_sample(struct pd_off_cpu *off_cpu, const struct pd_perf_sample *sample);
perfdata_error *pd_off_cpu_stack(struct pd_off_cpu *off_cpu, uint32_t tid,
                                 const struct pd_sample *sample);
perfdata_error *pd_off_cpu_switch(struct pd_off_cpu *off_cpu, const struct pd_record *record);
perfdata_error *pd_off_cpu_finish(struct pd_off_cpu *off_cpu);
void pd_off_cpu_free(struct pd_off_cpu *off_cpu);

#endif
