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

#include "import/importer.h"

perfdata_error *pd_off_cpu_sample(struct pd_importer *importer, const struct pd_sample *sample);
perfdata_error *pd_off_cpu_stack(struct pd_importer *importer, const struct pd_sample *sample,
                                 const struct pd_row *row);
perfdata_error *pd_off_cpu_switch(struct pd_importer *importer, const struct pd_record *record);
perfdata_error *pd_off_cpu_finish(struct pd_importer *importer);
void pd_off_cpu_free(struct pd_importer *importer);

#endif
