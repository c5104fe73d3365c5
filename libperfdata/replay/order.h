/* A recording's records in time order, in bounded memory.
 *
 * perf drains one ring buffer after another and marks each pass as a round. At the end of a round,
 * nothing can follow that is older than the newest record of the round before. Records wait until
 * then; ties keep their file order, and those without a time do not wait. When too many wait, as in
 * a file without rounds, they go to a scratch file in sorted runs. */
#pragma once

#include "format/reader.h"

enum { PD_ORDER_MEMORY = 96 << 20 };

struct pd_order {
    /* Set by the caller. */
    perfdata_reader *reader;
    size_t memory; /* for waiting records */
    perfdata_error *(*deliver)(void *context, const struct pd_record *record);
    perfdata_error *(*tick)(void *context); /* called every so often while reading */
    void *context;
    /* Optional: called as the end of a round is read, with the newest time so far. */
    perfdata_error *(*round)(void *context, uint64_t newest);

    uint64_t stragglers;  /* the records that came too late for their place */
    uint64_t whole_until; /* if the file was cut short: the newest time of its last whole round */

    VEC(struct pd_record) waiting;
    VEC(struct pd_spilled_run *) runs; /* oldest first */
    int scratch;
    uint64_t scratch_size;
    uint64_t newest, releasable, delivered;
};

/* Reads the whole recording. */
perfdata_error *pd_order_run(struct pd_order *order);
