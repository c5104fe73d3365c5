/* Listing, removing, reducing and relabelling the recordings of a database. Include <perfdata.h>.
 */
#ifndef PERFDATA_HISTORY_H
#define PERFDATA_HISTORY_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <perfdata/import.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A row for each recording that has the label or id and all the tags, which are as a filter's and
 * may be NULL. The columns are id, date, label, tags, samples, seconds, events, hostname, path and
 * reduced. `tags` and `events` are lists for people; the views of those names are exact. */
perfdata_error *perfdata_list(perfdata_db *db, const char *recording, const char *const *tags,
                              perfdata_rows **rows);

/* The lists end in NULL. */
struct perfdata_edit_options {
    size_t size;
    /* Which recordings, as in a filter. At least one of the three must be given. */
    const char *recording;
    const char *const *tags;
    size_t keep; /* spare so many of them, those that were imported last */
    /* Either one of these two is not 0, or some of the three after them are given. */
    int remove;
    int reduce;                  /* keep only the summed samples of each event, thread and stack */
    const char *label;           /* "" takes it off */
    const char *const *set_tags; /* "KEY=VALUE" */
    const char *const *unset_tags; /* "KEY" */
    perfdata_progress_fn *progress;
    void *context; /* for `progress` */
};

/* Changes recordings of the database at `path`: all of them, durably, or none. It is an error if
 * there is no such recording. Unless it is NULL, `*count` is set to their number. */
perfdata_error *perfdata_edit(const char *path, const struct perfdata_edit_options *options,
                              size_t *count);

#ifdef __cplusplus
}
#endif

#endif
