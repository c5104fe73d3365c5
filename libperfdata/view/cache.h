/* The last few selections that the page asked about, with what was made of them.
 *
 * Transforms and the shape of the call tree are the slow part of a question, and most questions
 * change neither. So a selection is kept for each shape of filter, and narrowed to each scope. */
#pragma once

#include "view/functions.h"
#include "view/question.h"
#include "view/tracks.h"

struct pd_cached {
    perfdata_selection *selection;
    uint64_t shape, scope; /* hashes */
    struct perfdata_filter shape_filter, scope_filter;
    struct pd_functions functions;
    struct pd_tracks tracks;
};

enum { PD_CACHED_SHAPES = 3 };

/* All zero is empty. Whoever uses it, or a selection of it, holds its lock. */
struct pd_cache {
    pthread_mutex_t lock;
    unsigned version;                           /* of the database */
    struct pd_cached *recent[PD_CACHED_SHAPES]; /* the latest first */
};

/* Finds or makes the loaded selection of a question's shape, and does the question's search. */
perfdata_error *pd_cache_find(struct pd_cache *cache, perfdata_db *db,
                              const struct pd_question *question, struct pd_cached **cached);

/* Gives the selection the question's scope, and its subtree the costs of that. */
perfdata_error *pd_cached_narrow(struct pd_cached *cached, const struct pd_question *question);

void pd_cache_free(struct pd_cache *cache);
