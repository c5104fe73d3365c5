/* The calls that debug information describes, with their targets. It says more than the machine
 * code where a call to a known function goes through a register, as all do with -mcmodel=large. */
#pragma once

#include "objects/linkage.h"
#include "types/debug_info.h"

/* All zero is empty. */
struct pd_call_sites {
    VEC(struct pd_call_site {
        uint64_t return_address;
        struct pd_link target;
    }) list; /* in order */
    struct pd_strings names;
};

/* Debug information that is missing or damaged gives none. */
perfdata_error *pd_read_call_sites(struct pd_call_sites *sites, struct pd_binary *binary);

/* It is empty if no call is known to return there. */
struct pd_link pd_call_site_target(const struct pd_call_sites *sites, uint64_t return_address);

void pd_call_sites_free(struct pd_call_sites *sites);
