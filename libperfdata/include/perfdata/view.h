/* The explorer: a page about a database, served to a browser on this machine. Include <perfdata.h>.
 */
#ifndef PERFDATA_VIEW_H
#define PERFDATA_VIEW_H

#include <perfdata/database.h>
#include <perfdata/error.h>
#include <perfdata/filter.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_view perfdata_view;

struct perfdata_view_options {
    size_t size;
    const struct perfdata_filter *filter; /* what the page shows at first */
    /* Source is read only from under this folder and the working one, and is sought here first. */
    const char *source_dir;
    /* The words that stand for the database in the command lines that the page offers, ending in
     * NULL. By default its path. */
    const char *const *input;
    int port;               /* by default a free one */
    uint64_t time_limit_ns; /* for a question that has SQL; by default 10 seconds */
};

/* Listens on 127.0.0.1, and answers on threads of its own. The database, and everything that the
 * options point to, must outlive the view. If another database takes the place of the file, that
 * one is shown. While a question has SQL, all SQLite's memory in the process may grow by 256 MiB.
 */
perfdata_error *perfdata_view_start(perfdata_db *db, const struct perfdata_view_options *options,
                                    perfdata_view **view);

/* What to open in a browser. It has a random token, without which nothing is answered. It lives as
 * long as the view. */
const char *perfdata_view_address(const perfdata_view *view);

/* What to give a browser on its command line, where all users can read it. It has no token, but
 * leads to the address: once, and only for a program of the same user. It lives as long as the
 * view.
 */
const char *perfdata_view_invitation(const perfdata_view *view);

/* Cancels what is being answered, and stops listening. */
void perfdata_view_free(perfdata_view *view);

#ifdef __cplusplus
}
#endif

#endif
