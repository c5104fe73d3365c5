/* Samples on their way to their stacks, some hundreds at a time.
 *
 * The replaying thread fills a batch, and three stages add to it in turn: an address stage finds
 * each sample's addresses and tracepoint fields, the frame stage the frames of the addresses, and
 * the stack stage the stack of those. The batch is with one thread at a time, and a stage touches
 * nothing else but its own state.
 *
 * A thread's stack is mostly like its previous one. So each stage remembers the last path of a few
 * threads, and passes on only the inner part in which the next one differs. */
#pragma once

#include "format/tracing.h"
#include "model/profile.h"
#include "unwind/unwind.h"

enum { PD_RECENT_PATHS = 64 };

/* Stands for the kernel in a frame, in a recording that has not described it. */
#define PD_MADE_UP_KERNEL UINT32_MAX

/* A sample while it is unwound. It keeps its record, since decoding that again costs less than
 * keeping all its fields. */
struct pd_unwind_job {
    /* The replaying thread sets these. */
    struct pd_record record;
    struct pd_words deferred;               /* the user frames that came in a later record */
    const struct pd_tracepoint *tracepoint; /* NULL unless it has a payload to describe */
    struct pd_memory_map *memory_map;       /* NULL for the stack of a label alone */
    uint64_t now, input;                    /* for struct pd_jits */
    uint32_t jit_events;                    /* how many of the batch's came before it */
    uint32_t thread;
    uint32_t branches; /* how many of the sample's are to get frames */
    uint8_t mode;      /* enum perfdata_unwind */
    bool is_wrapped;   /* as for pd_unwrap_off_cpu() */
    uint8_t path;      /* which of the recent ones is its thread's */
    uint8_t label;     /* enum pd_label */

    /* The stages set these. */
    const char *fields; /* of its tracepoint, as JSON; or NULL */
    struct pd_ending ending;
    /* How much of the recent path stays, from its outer end, and how much is added to that. They
     * count addresses after the first stage, and frames after the second. */
    uint32_t kept, added;
    uint32_t first_walked, walked; /* which of the batch's are its own */
    uint32_t stack;
    uint8_t inference; /* enum pd_inference, of any of its frames */
};

/* The record has been decoded before. */
static inline void pd_decode_job(const struct pd_header *header, const struct pd_unwind_job *job,
                                 struct pd_perf_sample *sample)
{
    pd_decode_sample(header, &job->record, sample);
    if (job->is_wrapped)
        pd_unwrap_off_cpu(sample);
}

struct pd_placed_object {
    uint32_t space_id, object, placement;
    uint64_t bias;
};

/* All zero is empty. */
struct pd_batch {
    VEC(struct pd_unwind_job) jobs;
    VEC(struct pd_jit_event) jit_events;

    VEC(struct pd_address) addresses; /* what the jobs add, each from the outermost */
    pd_walked_frames walked;          /* all frames of their copied stacks, for joining */
    VEC(uint32_t) frames;             /* likewise */
    VEC(uint32_t) branch_frames;      /* of both ends of each branch */
    struct pd_payload_texts fields;   /* of the jobs */
    uint32_t cut_root;                /* the frame [truncated], if any stack was joined */

    /* What the profile has gained. */
    VEC(struct pd_frame) new_frames;
    VEC(struct pd_placed_object) new_placements;
    pd_stacks new_stacks;
};

/* Both release the memory maps. */
void pd_batch_clear(struct pd_batch *batch);
void pd_batch_free(struct pd_batch *batch);

/* Only the frame stage follows time, with which the rules of a jitdump change, and the return
 * addresses that a probe has replaced. */
static inline bool pd_is_unwound_late(const struct pd_unwind_job *job)
{
    return job->memory_map->has_jitdump || job->ending.cut == PD_CUT_RETURN_PROBE;
}
