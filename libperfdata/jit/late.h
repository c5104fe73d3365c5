/* A second look at the JIT frames, once there are no more samples.
 *
 * No time is known here, but frames are in the order of their first samples. A frame without a name
 * gets the last code at its address, if that order shows that no earlier one was still there. A
 * frame loses its name if the frames soon after it show that its code may have been gone. A process
 * without any source gets the one perf map that has most of its addresses, if there is one: in a
 * pid namespace, it named its map after another id. */
#pragma once

#include "jit/jit.h"
#include "model/profile.h"

/* Sets the `placement` of each JIT frame to its piece of code or to 0, and counts those without. */
perfdata_error *pd_jits_find_late(struct pd_jits *jits, struct pd_profile *profile);
