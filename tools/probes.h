/* The uprobes of `record`, which are gone again however the program ends.
 *
 * A process of its own waits for that end, and removes them. If it was killed too, the next use
 * does. They are in the group perfdata_PID, so that two recordings do not meet. */
#pragma once

#include "cli.h"

/* `span` is FUNCTION or FUNCTION@FILE. Adds the names of its two events to `events`; the caller
 * frees them. `program` is the file without an @. */
void add_probes(const char *span, const char *program, const char *const **events);

/* Adds a probe whose samples have the arguments of each new program; see import/commands.h. Returns
 * its event, which the caller frees, or NULL if there can be none. */
char *add_loader_probe(void);
