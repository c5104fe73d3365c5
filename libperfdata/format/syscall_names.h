/* The names of system calls and of their errors, as the recorded processor numbers them. */
#pragma once

#include "base/text.h"

/* Set the first member and zero the rest. */
struct pd_syscall_names {
    const char *arch; /* as uname gives it; may be NULL */

    struct pd_map known;
    struct pd_strings texts;
};

/* `is_compat`: a 32-bit program made it, whatever the kernel is. `*name` is NULL if it has none,
 * and else lasts until the names are freed. */
perfdata_error *pd_syscall_name(struct pd_syscall_names *names, int64_t number, bool is_compat,
                                const char **name);

/* Some kernels do not extend the sign of an error in a 32-bit program. */
int64_t pd_compat_result(int64_t result);

/* Whether the result is one of the kernel's own, which say how an interrupted call is to go on. No
 * program sees them. */
bool pd_asks_for_restart(int64_t result);

/* Such as "ENOENT" for a result of -2. NULL if the result is no error. */
perfdata_error *pd_syscall_error(struct pd_syscall_names *names, int64_t result, const char **name);

void pd_syscall_names_free(struct pd_syscall_names *names);
