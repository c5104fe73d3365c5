/* The remedies that depend on how a recording was made, so that none advises what was done. */
#pragma once

#include "format/record_flags.h"
#include "model/recording.h"

struct pd_remedies {
    const struct pd_recording *recording;
    char larger_buffer[48]; /* for records of any kind */
    char fewer_losses[128]; /* for samples */
    const char *less_throttling, *larger_copy, *callers, *frame_pointers, *mappings;
    const char *returns, *switch_stacks, *arguments, *kernel_code;
    bool has_clock; /* -k mono */
};

/* The header is empty when names are added later. */
void pd_find_remedies(struct pd_remedies *remedies, const struct pd_header *header,
                      const struct pd_recording *recording);

/* Takes advice on how to run a program. Gives it back, unless it has flags and the recorded command
 * had them all. */
const char *pd_unless_taken(const struct pd_remedies *remedies, const char *advice);

/* The same, for a runtime's files whose times must be on the recording's clock. */
enum { PD_REMEDY_SIZE = 256 };
const char *pd_with_clock(const struct pd_remedies *remedies, const char *advice,
                          char text[PD_REMEDY_SIZE]);
