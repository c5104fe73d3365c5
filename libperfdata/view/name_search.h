/* The page's search. It looks for text in the short names, or else in the full ones. Only if none
 * has it is it a regular expression, and after that a pattern in which * is any text. Case counts
 * if it has a capital. web/matcher.js has the same rules. */
#pragma once

#include "base/stop.h"

struct pd_searched_name {
    const char *full, *brief; /* may be NULL; without the first it is passed over */
};

/* Set the first two members and zero the rest. */
struct pd_name_search {
    const char *text;
    struct pd_stop stop;

    bool has_found;
    char problem[128]; /* why the text is no regular expression, or "" */
};

/* Sets those of the zeroed `matches` that do. */
perfdata_error *pd_search_names(struct pd_name_search *search, const struct pd_searched_name *names,
                                size_t count, bool *matches);
