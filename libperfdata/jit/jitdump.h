/* The jitdump format: a header, then records that each start with a kind, a size and a time. The
 * lines and the unwind rules of a piece of code come before the record that loads it. */
#pragma once

#include "jit/source.h"

/* What is carried from one record to the next. All zero is the start. */
struct pd_jitdump {
    bool swap, counts_cycles, is_v8;
    uint32_t elf_header_size;
    struct pd_map code_at; /* the number of the last code at each start */
    uint64_t lines_address;
    uint32_t pending_lines, pending_frames;
    /* What the lines so far show of their skew. */
    bool line_near_start, line_at_skew;
};

/* Adds the whole records that lie past `read_until`. */
perfdata_error *pd_read_jitdump(struct pd_jitdump *dump, struct pd_jit_source *source,
                                const struct pd_header *header, int fd, uint64_t size);

void pd_jitdump_free(struct pd_jitdump *dump);
