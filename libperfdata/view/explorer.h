/* Answers the page's questions about one database, whatever carries them. Any number of threads may
 * ask. Those about the timeline take turns, and so do those about stacks. */
#pragma once

#include "view/cache.h"

#include <perfdata/view.h>

struct pd_explorer {
    struct perfdata_view_options options; /* with a time limit; the caller sets them */
    perfdata_db *given;
    atomic_bool is_stopping;

    pthread_rwlock_t db_lock; /* held by every question, so that `db` stays */
    perfdata_db *db;          /* the one given, or our own of a file that has taken its place */
    atomic_uint version;      /* of `db`, when it was last looked at */
    unsigned reopenings;
    struct pd_cache of_time, of_stacks;

    pthread_mutex_t limit_lock;
    size_t questions_with_sql;
    int64_t usual_hard_limit, usual_soft_limit; /* on SQLite's memory */
};

/* Of one that is zeroed. */
perfdata_error *pd_explorer_init(struct pd_explorer *explorer, perfdata_db *db);

bool pd_is_topic(const char *name);

/* Writes a JSON object, or a part of one if it fails. It has the database's `version`. A question
 * that names another one is marked as outdated. */
perfdata_error *pd_explorer_answer(struct pd_explorer *explorer, const char *topic,
                                   struct pd_question *question, FILE *out);

/* Ends all waits for another program's lock. Freeing follows, once no question is left. */
void pd_explorer_stop(struct pd_explorer *explorer);
void pd_explorer_free(struct pd_explorer *explorer);
