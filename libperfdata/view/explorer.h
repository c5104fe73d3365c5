/* Answers the page's questions about one database, whatever carries them. Any number of threads may
 * ask. Those about the timeline take turns, and so do those about stacks. */
#ifndef PD_VIEW_EXPLORER_H
#define PD_VIEW_EXPLORER_H

#include "view/cache.h"

#include <perfdata/view.h>

/* Set the first two members and zero the rest. */
struct pd_explorer {
    perfdata_db *db;
    struct perfdata_view_options options; /* with a time limit */

    struct pd_cache of_time, of_stacks;
};

bool pd_is_topic(const char *name);

/* Writes a JSON object, or a part of one if it fails. */
perfdata_error *pd_explorer_answer(struct pd_explorer *explorer, const char *topic,
                                   struct pd_question *question, FILE *out);

void pd_explorer_free(struct pd_explorer *explorer);

#endif
