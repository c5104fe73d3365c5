/* A second try at the JIT frames that have no name, once there are no more samples.
 *
 * No time is known here, so each address goes to the last code that a source has there. A process
 * without any source gets the one perf map that has most of its addresses, if there is one: in a
 * pid namespace, it named its map after another id. */
#ifndef PD_JIT_LATE_H
#define PD_JIT_LATE_H

#include "jit/jit.h"
#include "model/profile.h"

/* Sets the `placement` of each such frame to its piece of code, if one is found. */
perfdata_error *pd_jits_find_late(struct pd_jits *jits, struct pd_profile *profile);

#endif
