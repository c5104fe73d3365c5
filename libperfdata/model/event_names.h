/* The parts of an event's name, and its spellings across perf's versions. Each function makes its
 * result in an arena, and returns NULL when memory runs out. */
#pragma once

#include "base/arena.h"

/* Without a hybrid processor's kind of core: cpu_core/cycles/P and cpu_atom/cycles/P are both
 * cycles:P. Returns `name` itself if it has none. */
const char *pd_event_family(struct pd_arena *arena, const char *name);

/* Without that, and without modifiers, terms or a duplicate's number: cpu-clock/freq=999/ is
 * cpu-clock, and cpu/mem-loads,ldlat=30/P is mem-loads. An event that is known by its terms alone,
 * as cpu/event=0x3c/u is, keeps them. */
const char *pd_event_plain_name(struct pd_arena *arena, const char *name);

/* One spelling for all the names of what counts the same thing, whichever perf wrote them. cycles,
 * cpu-cycles:ppp and cpu/cycles/PH are cycles, and cpu_core/cycles,freq=99/Pu is cycles:u. */
const char *pd_event_canonical_name(struct pd_arena *arena, const char *name);

/* Without counters, older perf samples cpu-clock and newer task-clock, and both are the time that
 * threads ran. Returns the name with one for the other, or `name` itself for any other event. */
const char *pd_event_other_clock(struct pd_arena *arena, const char *name);

/* Whether they are events of two different kinds of core. */
bool pd_cores_differ(const char *name, const char *other);

/* Whether `text` is a colon and modifiers, such as ":upp". */
bool pd_is_event_modifiers(const char *text);

/* How the names of a span's entry probe and its exit probe end. The first pair is what `perf probe`
 * makes for a function and its return. */
enum { PD_PROBE_ENDINGS = 11 };
extern const char *const pd_probe_endings[PD_PROBE_ENDINGS][2];
