/* Captions: what a person is shown of the functions on one page. The program uses this too, so it
 * needs no other header of the library.
 *
 * A caption is a function's short name, with as much more as it takes to tell it from the others:
 * `std::vector<int, ...>::push_back`, or `area(Circle const&)`. Different names never get the same
 * caption. Add all the names, settle, and then ask. */
#ifndef PD_NAMES_CAPTIONS_H
#define PD_NAMES_CAPTIONS_H

#include <perfdata/error.h>
#include <stdbool.h>
#include <stddef.h>

struct pd_captions;

/* `*captions` is NULL at first. A name may come again, and its short name may be NULL. */
perfdata_error *pd_captions_add(struct pd_captions **captions, const char *name,
                                const char *short_name);

/* A caption that would take more than `width` columns keeps its end. It can be called again with
 * another width. */
perfdata_error *pd_captions_settle(struct pd_captions *captions, size_t width);

/* Gives back a name that was not added, and any name if `captions` is NULL. */
const char *pd_caption(const struct pd_captions *captions, const char *name);

/* The short name that most instances of a template share, or NULL if none has two. */
const char *pd_most_instantiated(const struct pd_captions *captions, size_t *instances);

void pd_captions_free(struct pd_captions *const *captions);

#endif
