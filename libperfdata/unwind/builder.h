/* Turning the addresses of samples into a profile's frames and stacks, each made once. */
#ifndef PD_UNWIND_BUILDER_H
#define PD_UNWIND_BUILDER_H

#include "jit/jit.h"
#include "model/sink.h"
#include "unwind/unwind.h"

/* Set the first members, zero the rest and call pd_builder_init(). */
struct pd_builder {
    struct pd_sink *sink; /* has the profile, and is told where each process has each object */
    struct pd_machine *machine;
    struct pd_jits *jits;

    struct pd_profile *profile;
    struct pd_map frames, branches;
    struct pd_cached_frame *cache;
    struct pd_recent_stack *recent;
};

perfdata_error *pd_builder_init(struct pd_builder *builder);

/* May be called as soon as the adding ends, and again. */
void pd_builder_free(struct pd_builder *builder);

perfdata_error *pd_builder_frame(struct pd_builder *builder, struct pd_process *process,
                                 struct pd_address address, uint32_t *frame);

/* A stack that was cut gets a label at its root. An empty trace is stack 0. */
perfdata_error *pd_builder_stack(struct pd_builder *builder, const struct pd_thread *thread,
                                 const struct pd_trace *trace, uint32_t *stack);

/* The stack of a label alone. */
perfdata_error *pd_builder_label(struct pd_builder *builder, enum pd_label label, uint32_t *stack);

#endif
