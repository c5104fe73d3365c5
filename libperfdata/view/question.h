/* A question from the page: the parameters of a request, and the filter that they spell.
 *
 * The parameters of a filter have the names and the values of the program's flags. */
#pragma once

#include "base/arena.h"
#include "base/stop.h"
#include "base/vec.h"

#include <perfdata/filter.h>
#include <stdio.h>

struct pd_parameter {
    const char *key, *value;
};

/* It does not own the text of its parameters. */
struct pd_question {
    VEC(struct pd_parameter) parameters;
    struct pd_stop stop;
    bool is_outdated;      /* it is about a database that has changed since */
    struct pd_arena arena; /* lasts until it is answered */
};

void pd_question_free(struct pd_question *question);

/* The last value of a key, or NULL. */
const char *pd_asked(const struct pd_question *question, const char *key);

/* These leave the result as it is if the key is missing. A list is copied, and ends in NULL. */
perfdata_error *pd_asked_number(const struct pd_question *question, const char *key, uint64_t most,
                                uint64_t *number);
perfdata_error *pd_asked_seconds(const struct pd_question *question, const char *key, uint64_t *ns);
perfdata_error *pd_asked_list(const struct pd_question *question, const char *key,
                              struct pd_arena *arena, const char *const **list);

/* The scope is what pd_selection_narrow() can change. The shape is all the rest. */
enum pd_filter_part { PD_SHAPE, PD_SCOPE };

/* Sets that part of a filter, and gives it the question's way to stop. The caller frees it with
 * pd_filter_free(), even on failure. */
perfdata_error *pd_asked_filter(const struct pd_question *question, enum pd_filter_part part,
                                struct perfdata_filter *filter);

/* A hash that two questions share if they spell that part alike. It leaves out
 * `end-at-waiter`, which matters to few events. */
uint64_t pd_hash_part(const struct pd_question *question, enum pd_filter_part part);
