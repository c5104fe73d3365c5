/* The way into the model. A producer, such as the importer of perf's files or the reader of another
 * database, hands one recording to a sink, such as a database or a caller's function.
 *
 * The producer fills in `recording` and tells the sink as it goes, in this order:
 *
 *     pd_sink_row, pd_sink_sample, grown    any number of times
 *     pd_sink_named                          once
 *     pd_sink_row                           any number of times
 *     finish                                 once
 *
 * A sample may refer only to events, tasks and stacks that exist by then. One thread makes all the
 * calls. Text need only last for its call, and may hold any bytes. */
#pragma once

#include "base/pool.h"
#include "base/readers.h"
#include "model/recording.h"
#include "model/rows.h"
#include "model/samples.h"

/* To be embedded first in the sink's own struct. */
struct pd_sink {
    perfdata_error *(*row)(struct pd_sink *sink, enum pd_row_kind kind,
                           const struct pd_value *values);
    perfdata_error *(*sample)(struct pd_sink *sink, const struct pd_sample *sample);
    /* The profile may have new frames and stacks. */
    perfdata_error *(*grown)(struct pd_sink *sink);
    /* There are no more samples, all frames have names, and the objects have their files. */
    perfdata_error *(*named)(struct pd_sink *sink);
    /* The description and the events are whole. */
    perfdata_error *(*finish)(struct pd_sink *sink);
    bool wants_names_early; /* all frames and events have names at each call of `grown` */

    struct pd_recording *recording;
    struct pd_readers *readers; /* may be NULL; else it is limited to those of each file used */
    bool sums_aside;            /* on a thread of its own */

    /* Of the samples that have a stack, by event. They may be read only after pd_sink_sum(). */
    pd_stack_costs stack_costs;
    pd_stack_cost_index cost_index;
    struct pd_unsummed *unsummed; /* may be NULL */
    struct pd_pool *adder;
    struct pd_serial_queue queue;
};

/* `row` is one of the structs of model/rows.h. */
#define pd_sink_row(sink, ...)                                                                     \
    ({                                                                                             \
        __auto_type given = (__VA_ARGS__);                                                         \
        (sink)->row(sink, PD_ROW_KIND(given), (const struct pd_value *)&given);                    \
    })

/* Adds the sample to its event's cost and to the stack costs, and hands it over. */
perfdata_error *pd_sink_sample(struct pd_sink *sink, const struct pd_sample *sample);

/* Brings the stack costs up to date, as pd_sink_named() does too. */
perfdata_error *pd_sink_sum(struct pd_sink *sink);

perfdata_error *pd_sink_named(struct pd_sink *sink);
void pd_sink_free(struct pd_sink *sink);
