/* System calls, from the samples of their entries and their exits. A call of which only one was
 * recorded, or during which records were lost, has no duration. */
#ifndef PD_IMPORT_SYSCALLS_H
#define PD_IMPORT_SYSCALLS_H

#include "format/syscall_names.h"
#include "import/events.h"
#include "import/spans.h"
#include "model/sink.h"
#include "replay/machine.h"

/* Set the first members and zero the rest. */
struct pd_syscalls {
    struct pd_sink *sink;
    struct pd_machine *machine;
    struct pd_spans *spans;

    struct pd_syscall_names names;
    struct pd_map open; /* by tid */
    bool has_raw; /* raw_syscalls has every call, so the tracepoints of single calls are passed over
                   */
    int64_t written;
};

/* Takes in a sample before its stack is known, and may set a zeroed `claim` on it. */
perfdata_error *pd_syscalls_sample(struct pd_syscalls *syscalls,
                                   const struct pd_event_source *source,
                                   const struct pd_perf_sample *sample, struct pd_claim *claim);
perfdata_error *pd_syscalls_finish(struct pd_syscalls *syscalls);
void pd_syscalls_free(struct pd_syscalls *syscalls);

#endif
