/* Display names: what a person is shown of the functions on one page. The program uses this too, so
 * it needs no other header of the library.
 *
 * A display name is a function's short name, with as much more as it takes to tell it from the
 * others: `std::vector<int, ...>::push_back`, or `area(Circle const&)`. Different names never get
 * the same display name. Add all the names, settle, and then ask. */
#pragma once

#include <perfdata/error.h>
#include <stdbool.h>
#include <stddef.h>

struct pd_display_names;

/* `*display_names` is NULL at first. A name may come again, and its short name may be NULL. */
perfdata_error *pd_display_names_add(struct pd_display_names **display_names, const char *name,
                                     const char *short_name);

/* A display name that would take more than `width` columns keeps its end. It can be called again
 * with another width. */
perfdata_error *pd_display_names_settle(struct pd_display_names *display_names, size_t width);

/* Gives back a name that was not added, and any name if `display_names` is NULL. */
const char *pd_display_name(const struct pd_display_names *display_names, const char *name);

/* The short name that most instances of a template share, or NULL if none has two. */
const char *pd_most_instantiated(const struct pd_display_names *display_names, size_t *instances);

void pd_display_names_free(struct pd_display_names *const *display_names);
