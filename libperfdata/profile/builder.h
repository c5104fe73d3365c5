/* Turning the addresses of samples into a profile's frames and stacks, each made once. */
#ifndef PD_PROFILE_BUILDER_H
#define PD_PROFILE_BUILDER_H

#include "jit/jit.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

/* A label frame has its number as its offset. */
enum pd_label { PD_LABEL_TRUNCATED, PD_LABEL_BLOCKED, PD_LABEL_PREEMPTED };

/* Set the first members, zero the rest and call pd_builder_init(). */
struct pd_builder {
    struct pd_profile *profile;
    struct pd_machine *machine;
    struct pd_finder *finder;
    struct pd_jits *jits;
    /* Called when a process first shows a frame of an object under some bias. */
    perfdata_error *(*placed)(void *context, uint32_t space_id, uint32_t object, uint32_t placement,
                              uint64_t bias);
    void *context;

    struct pd_map frames, branches;
    struct pd_cached_frame *cache;
    struct pd_recent_stack *recent;
};

perfdata_error *pd_builder_init(struct pd_builder *builder);

/* Ends the adding, and frees what only that needs, which is most of its memory. */
perfdata_error *pd_builder_finish(struct pd_builder *builder);
void pd_builder_free(struct pd_builder *builder);

perfdata_error *pd_builder_frame(struct pd_builder *builder, struct pd_process *process,
                                 struct pd_address address, uint32_t *frame);

/* A stack that was cut gets a label at its root. An empty trace is stack 0. */
perfdata_error *pd_builder_stack(struct pd_builder *builder, const struct pd_thread *thread,
                                 const struct pd_trace *trace, uint32_t *stack);

/* The stack of a label alone. */
perfdata_error *pd_builder_label(struct pd_builder *builder, enum pd_label label, uint32_t *stack);

#endif
