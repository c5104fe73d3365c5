/* A display name that a user has copied from a report, such as `std::vector<int, ...>::push_back`,
 * as a way to name a function. Namespaces inside its brackets do not count. */
#pragma once

#include "names/pieces.h"

/* All zero is empty. */
struct pd_copied_name {
    pd_chars short_name;
    pd_chars pattern; /* with * for each "..." */

    struct pd_name_pieces own, other;
    pd_chars spelled;
};

/* The text must outlive the display name. */
perfdata_error *pd_copied_name_read(struct pd_copied_name *display_name, const char *text);

/* Spells a name with the groups that the display name has, for its pattern to match. The text lasts
 * until the next call. */
perfdata_error *pd_spell_like_display_name(struct pd_copied_name *display_name, const char *name,
                                           const char **spelled);

void pd_copied_name_free(struct pd_copied_name *display_name);
