/* A file that is read for as long as it stays the one that was opened.
 *
 * A build can overwrite a binary while it is being imported. A mapping of it would then show the
 * new contents, or end in SIGBUS. So bytes are copied, and each copy is followed by a look at the
 * file's size and time. Between reads the descriptor can be given up, since a recording may have
 * more files than a process may open; the next read opens the path again. */
#pragma once

#include "base/file.h"

#include <errno.h>

/* The value of `failure` for a file that was changed, replaced or removed. */
enum { PD_FILE_CHANGED = ESTALE };

/* All zero is closed. */
struct pd_pinned_file {
    char *path;
    int fd; /* -1 while it is given up */
    struct stat status;
    int failure; /* the errno value of the first thing that failed; no read succeeds after it */
};

/* These return false, with `failure` set, unless they did all that was asked. */
bool pd_pinned_open(struct pd_pinned_file *file, const char *path);
bool pd_pinned_read(struct pd_pinned_file *file, void *to, size_t size, uint64_t offset);

/* Half the cost, for a few bytes that only lead to what is read with the check. */
bool pd_pinned_peek(struct pd_pinned_file *file, void *to, size_t size, uint64_t offset);

/* Gives up the descriptor, after checking that what others read through it was unchanged. */
void pd_pinned_release_fd(struct pd_pinned_file *file);

/* Keeps `failure`. */
void pd_pinned_close(struct pd_pinned_file *file);

bool pd_same_contents(const struct stat *a, const struct stat *b);
