/* The system calls that a selection's filter keeps. */
#pragma once

#include "analysis/selection.h"

/* The text is valid UTF-8, and lasts for the visit. */
struct pd_syscall {
    struct pd_sample stretch; /* its period is its duration */
    uint64_t elapsed_ns;
    const char *name;  /* or its number */
    const char *error; /* may be NULL */
    struct pd_value result;
    bool has_duration;
};

/* A call is kept whole if any of it is in the time range. A sum of recordings has none. */
typedef perfdata_error *pd_syscall_fn(void *context, const struct pd_syscall *call);
perfdata_error *pd_visit_syscalls(perfdata_selection *selection, pd_syscall_fn *visit,
                                  void *context);
