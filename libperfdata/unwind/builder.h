/* Builds a profile's frames and stacks from batches of samples, on threads of its own.
 *
 * Up to `jobs` threads trace, one finds frames and one stacks, each at another batch. The caller
 * takes the batches back in order, and only then does the profile change. So the result is the same
 * for any number of threads. */
#pragma once

#include "jit/jit.h"
#include "model/sink.h"
#include "unwind/batch.h"

enum { PD_BATCHES_AT_ONCE = 8 };

struct pd_builder;

/* The sink has the profile, and is told where each process has each object. The JIT code is the
 * builder's while it has a batch. The caller frees the builder even on failure. */
perfdata_error *pd_builder_create(struct pd_sink *sink, struct pd_jits *jits,
                                  struct pd_builder **builder);

/* Waits for the threads to leave the batches that were not taken back. */
void pd_builder_free(struct pd_builder *builder);

/* It must have fewer than PD_BATCHES_AT_ONCE. */
perfdata_error *pd_builder_give(struct pd_builder *builder, struct pd_batch *batch);

/* Waits until the oldest batch has its stacks, and adds the new ones to the profile. */
perfdata_error *pd_builder_take_back(struct pd_builder *builder);
