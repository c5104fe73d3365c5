/* The command that a process was started with, from a sample of sched:sched_process_exec.
 *
 * At that moment the top of the new stack has the number of arguments, pointers to them, and their
 * text. Only the text behind those pointers is read, so the environment beside it never is.
 *
 * The kernel leaves up to 8 KiB at random between the pointers and the text, and a copy ends at a
 * page that was never touched. So one sample in four lacks the text. `perfdata record` adds a probe
 * at the loader's start, where the stack is the same, which touches those pages first. */
#pragma once

#include "format/record.h"
#include "names/tidy.h"

/* Sets `text` to the arguments as a shell would take them, and a NUL; or empties it if the sample
 * does not have them. If the copied stack ends among them, so does the text, in " ...". Sets
 * `*count` to their number, or to 0 if this is no copy of a new stack. */
perfdata_error *pd_read_command(const struct pd_header *header, const struct pd_perf_sample *sample,
                                pd_chars *text, uint64_t *count);
