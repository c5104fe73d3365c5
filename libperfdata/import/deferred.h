/* Takes in the records of samples, and holds back those whose user frames are yet to come.
 *
 * A kernel can put off walking the user stack until the thread leaves the kernel. The callchain of
 * each sample until then ends in a cookie, and one later record with that cookie has the frames. */
#pragma once

#include "import/samples.h"
#include "import/spans.h"
#include "import/syscalls.h"

/* Set the first members and zero the rest. */
struct pd_deferred {
    perfdata_reader *reader;
    struct pd_sampler *sampler;
    struct pd_gaps *gaps;
    struct pd_off_cpu *off_cpu;
    struct pd_syscalls *syscalls;
    struct pd_span_importer *spans;

    struct pd_map waiting;  /* by tid */
    struct pd_record chain; /* the last of simpleperf's callchain records, */
    pd_bytes chain_body;    /* and a copy of its body */
};

perfdata_error *pd_deferred_sample(struct pd_deferred *deferred, const struct pd_record *record);
perfdata_error *pd_deferred_callchain(struct pd_deferred *deferred, const struct pd_record *record);

/* simpleperf can write the user frames that it has unwound just before their sample. */
perfdata_error *pd_deferred_simpleperf(struct pd_deferred *deferred,
                                       const struct pd_record *record);

/* Lets those that still wait go without their user frames. */
perfdata_error *pd_deferred_finish(struct pd_deferred *deferred);
void pd_deferred_free(struct pd_deferred *deferred);
