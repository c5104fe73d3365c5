/* Resident memory, from page faults and the system calls that give memory back.
 *
 * A fault brings its page in, and munmap, madvise, brk, mremap, a fixed mmap, an exec or an exit
 * drops it. Where kmem:rss_stat was recorded, the kernel's own count says how many pages a fault or
 * a call brought, and whatever it has beyond those is kept as unexplained. Samples come in as the
 * sink got them. Without a sample of a fault's address, nothing is kept. */
#pragma once

#include "import/events.h"
#include "import/gaps.h"
#include "import/pages.h"
#include "import/queue.h"
#include "replay/machine.h"

/* Set the first members and zero the rest. */
struct pd_resident {
    struct pd_machine *machine;
    const struct pd_events *events;
    const struct pd_gaps *gaps;
    struct pd_resident_pages pages; /* of which the sink is set */

    size_t next_change; /* of the machine's */
    bool has_begun, follows_faults, sees_frees, has_counts, counts_at_once;
    VEC(struct pd_resident_space *) spaces; /* by id; NULL before the first use */
    struct pd_map threads;                  /* by id */
    struct pd_map counts;                   /* the kernel's, by its id of an address space */
};

perfdata_error *pd_resident_sample(struct pd_resident *resident,
                                   const struct pd_pending_sample *pending,
                                   const struct pd_sample *sample);

/* Writes what is still resident. */
perfdata_error *pd_resident_finish(struct pd_resident *resident);
void pd_resident_free(struct pd_resident *resident);
