/* The way into the model. A producer, such as the importer of perf's files or the reader of another
 * database, hands one recording to a sink, such as a database or a caller's function.
 *
 * The producer fills in `recording` and tells the sink as it goes, in this order:
 *
 *     pd_sink_fact, pd_sink_sample, grown    any number of times
 *     pd_sink_named                          once
 *     pd_sink_fact                           any number of times
 *     finish                                 once
 *
 * A sample may refer only to events, tasks and stacks that exist by then. One thread makes all the
 * calls. Text need only last for its call, and may hold any bytes. */
#ifndef PD_MODEL_SINK_H
#define PD_MODEL_SINK_H

#include "base/pool.h"
#include "base/readers.h"
#include "model/facts.h"
#include "model/recording.h"
#include "model/samples.h"

/* To be embedded first in the sink's own struct. */
struct pd_sink {
    perfdata_error *(*fact)(struct pd_sink *sink, enum pd_fact kind, const struct pd_value *values);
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
    bool weighs_aside;          /* on a thread of its own */

    /* Of the samples that have a stack, by event. They may be read only after pd_sink_weigh(). */
    pd_weights weights;
    pd_weight_index weight_index;
    struct pd_unweighed *unweighed; /* may be NULL */
    struct pd_pool *weigher;
    struct pd_lane lane;
};

/* `fact` is one of the structs of model/facts.h. */
#define pd_sink_fact(sink, ...)                                                                    \
    ({                                                                                             \
        __auto_type given = (__VA_ARGS__);                                                         \
        (sink)->fact(sink, PD_FACT_KIND(given), (const struct pd_value *)&given);                  \
    })

/* Adds the sample to its event's cost and to the weights, and hands it over. */
perfdata_error *pd_sink_sample(struct pd_sink *sink, const struct pd_sample *sample);

/* Brings the weights up to date, as pd_sink_named() does too. */
perfdata_error *pd_sink_weigh(struct pd_sink *sink);

perfdata_error *pd_sink_named(struct pd_sink *sink);
void pd_sink_free(struct pd_sink *sink);

#endif
