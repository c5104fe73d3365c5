/* The ring buffers that perf read the records from, and how far each is known to be whole.
 *
 * When a buffer is full the kernel drops records, and says so only with the next record that fits
 * in the same buffer, which can be any time later. So a loss can begin after the last record of any
 * buffer, and nothing is certain beyond the earliest of those.
 *
 * A record's buffer is given by its id, in perf's index of ids. Without the index its processor or
 * the id itself stands for the buffer. That can split one buffer into several, which only makes a
 * loss seem to begin earlier. */
#ifndef PD_IMPORT_BUFFERS_H
#define PD_IMPORT_BUFFERS_H

#include "format/record.h"

struct pd_buffer {
    uint64_t first, last; /* the times of its records; 0 without any */
    uint64_t before_last; /* or the last, if there is only one */
    uint64_t bytes;
    uint64_t reported, lost; /* records: by the kernel as it went, and by perf at the end */
};

/* Set the first member and zero the rest. */
struct pd_buffers {
    const struct pd_header *header;

    VEC(struct pd_buffer) list;
    struct pd_map by_id, by_index, by_cpu; /* places in the list, from 1 */
    struct pd_map indexed_cpus;
    bool has_strays; /* records of no known buffer */
    uint64_t whole_until;
    size_t news; /* records since that was worked out */
};

/* Takes in perf's index of ids. */
perfdata_error *pd_buffers_index(struct pd_buffers *buffers, struct pd_cursor *in);

/* `id` may be 0 and `cpu` -1. `*buffer` is NULL if they do not tell, and else is valid until the
 * next call. */
perfdata_error *pd_buffer_of(struct pd_buffers *buffers, uint64_t id, int32_t cpu,
                             struct pd_buffer **buffer);

/* Takes in a record that has a time. */
perfdata_error *pd_buffers_note(struct pd_buffers *buffers, const struct pd_record *record,
                                uint64_t id, int32_t cpu);

/* When the loss began that the kernel reported at `time`; 0 if that is unknown. Accepts NULL. */
uint64_t pd_loss_start(const struct pd_buffer *buffer, uint64_t time);

/* No loss that is yet to be reported began before this time. It may lag behind, so that the cost is
 * constant for each record. */
uint64_t pd_buffers_whole_until(struct pd_buffers *buffers);

/* With --overwrite a full buffer drops its oldest records. None was dropped after this time. */
uint64_t pd_buffers_whole_since(const struct pd_buffers *buffers);

void pd_buffers_free(struct pd_buffers *buffers);

#endif
