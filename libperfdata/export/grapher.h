/* Makes the frames and boxes of a flame graph from the call trees of a selection. */
#ifndef PD_EXPORT_GRAPHER_H
#define PD_EXPORT_GRAPHER_H

#include "analysis/selection.h"
#include "analysis/tree.h"
#include "export/flame.h"

/* Set the first two members, zero the rest and start. */
struct pd_grapher {
    perfdata_selection *selection; /* is loaded */
    const bool *matches;           /* by function; may be NULL */

    struct pd_flame flame;
    struct pd_map frames;
};

/* Gives the graph its unit and the root's frame. */
perfdata_error *pd_grapher_start(struct pd_grapher *grapher);

/* Sets `*number` to the frame of a location, which is added if it is new. */
perfdata_error *pd_grapher_frame(struct pd_grapher *grapher, struct pd_location location,
                                 bool inlined, uint32_t *number);

perfdata_error *pd_grapher_boxes(struct pd_grapher *grapher, const pd_tree *tree,
                                 pd_flame_tree *boxes);
void pd_grapher_free(struct pd_grapher *grapher);

#endif
