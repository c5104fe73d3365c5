/* System calls, from the samples of their entries and their exits. A call of which only one was
 * recorded, or during which records may be missing, has no duration. If the tracepoints were
 * thinned there are no calls at all, since not even their number is known. */
#pragma once

#include "format/syscall_names.h"
#include "import/gaps.h"
#include "import/queue.h"
#include "import/spool.h"
#include "replay/machine.h"

/* Set the first members and zero the rest. */
struct pd_syscalls {
    struct pd_sink *sink;
    struct pd_machine *machine;
    struct pd_events *events;
    struct pd_gaps *gaps;

    struct pd_syscall_names names;
    struct pd_map open; /* by tid */
    /* By tid: the last call that a signal interrupted, until it is known to have failed. */
    struct pd_map interrupted;
    struct pd_pending_interval *spares;
    struct pd_spool held; /* complete calls, which a gap may yet put in doubt */
    bool is_thinned;
    struct pd_call_faults faults;
    bool has_raw; /* raw_syscalls has every call, so the tracepoints of single calls are passed over
                   */
    int64_t written;
};

/* Takes in a sample before its stack is known, and may set a zeroed `request` on it. */
perfdata_error *pd_syscalls_sample(struct pd_syscalls *syscalls,
                                   const struct pd_event_source *source,
                                   const struct pd_perf_sample *sample,
                                   struct pd_stack_request *request);

/* Gives the sink some thousands of the calls that are held, as far as their fate is known. */
perfdata_error *pd_syscalls_write(struct pd_syscalls *syscalls);

perfdata_error *pd_syscalls_finish(struct pd_syscalls *syscalls);
void pd_syscalls_free(struct pd_syscalls *syscalls);
