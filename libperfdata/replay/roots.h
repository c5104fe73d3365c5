/* What a recording itself shows of containers, on whichever machine it is read.
 *
 * The command that perf starts sees the same files as perf. A process that starts later is in a
 * container if its dynamic loader is another file than the first that the recording has at that
 * path. perf can read a container's build ids only through a process that outlives the recording,
 * so one that was running before it began is not suspected. */
#ifndef PD_REPLAY_ROOTS_H
#define PD_REPLAY_ROOTS_H

#include "replay/machine.h"

/* To be called when a process maps the code of a file. Sets the `root` of an object that is new. */
perfdata_error *pd_note_root(struct pd_machine *machine, struct pd_process *process,
                             const struct pd_mmap *mmap, const struct pd_object *object,
                             bool is_new);

#endif
