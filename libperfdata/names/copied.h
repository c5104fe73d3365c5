/* A caption that a user has copied from a report, such as `std::vector<int, ...>::push_back`, as a
 * way to name a function. Namespaces inside its brackets do not count. */
#ifndef PD_NAMES_COPIED_H
#define PD_NAMES_COPIED_H

#include "names/pieces.h"

/* All zero is empty. */
struct pd_copied_caption {
    pd_chars short_name;
    pd_chars pattern; /* with * for each "..." */

    struct pd_name_pieces own, other;
    pd_chars spelled;
};

/* The text must outlive the caption. */
perfdata_error *pd_copied_caption_read(struct pd_copied_caption *caption, const char *text);

/* Spells a name with the groups that the caption has, for its pattern to match. The text lasts
 * until the next call. */
perfdata_error *pd_spell_like_caption(struct pd_copied_caption *caption, const char *name,
                                      const char **spelled);

void pd_copied_caption_free(struct pd_copied_caption *caption);

#endif
