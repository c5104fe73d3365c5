/* The kinds of finding, as one table. Some are told by the names in a stack, and a stack that has
 * the names of several belongs to the first of those. */
#pragma once

#include "model/profile.h"

enum pd_finding_kind {
    PD_FOUND_HOT_SPOT, /* a stack that has no rule's names */
    PD_FOUND_TRACING,  /* perf's own work, which is no finding */
    PD_FOUND_EXCEPTIONS,
    PD_FOUND_COLLECTION,
    PD_FOUND_COMPILATION,
    PD_FOUND_PROCESSES,
    PD_FOUND_SPINNING,
    PD_FOUND_ALLOCATION,
    PD_FOUND_FAULTS,
    PD_FOUND_SYSTEM_CALLS,
    PD_FOUND_COPYING,
    PD_FOUND_UNOPTIMISED,
    PD_FOUND_CONTENTION,
    PD_FOUND_WAIT,
    PD_FOUND_SERIAL_PHASE,
    PD_FOUND_SLOW_TAIL,
    PD_FOUND_MEMORY,
    PD_FINDING_KINDS,
};

struct pd_finding_rule {
    const char *name, *title;
    double least_share; /* that is worth a finding */
    const char *advice;
    /* Patterns of short names, each list ending in NULL: of any code outside the kernel; of the
     * system's libraries alone, since a program may have a `free` of its own; and of the kernel. */
    const char *const *anywhere, *const *in_libraries, *const *in_kernel;
};

extern const struct pd_finding_rule pd_finding_rules[PD_FINDING_KINDS];

/* PD_FOUND_HOT_SPOT if no rule has the function. */
enum pd_finding_kind pd_rule_of(const char *short_name, bool is_of_kernel, bool is_of_library);

/* If this is the loop of an interpreter, how to get the names of the script's functions. Else NULL.
 */
const char *pd_interpreter_remedy(const char *short_name);
