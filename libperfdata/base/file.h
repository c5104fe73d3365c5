/* Files whose names come from untrusted input, and scratch files. */
#pragma once

#include "base/base.h"

#include <stdio.h>
#include <sys/stat.h>

/* Opens `path` for reading if it is a regular file: a FIFO or a device is never opened. Returns the
 * descriptor, or -1 with errno set. `status` may be NULL. */
int pd_open_regular(const char *path, struct stat *status);

/* The error for an errno value that means that this process is short of memory or descriptors, and
 * NULL for any other. Such a failure says nothing about the file, so a search must not go on. */
perfdata_error *pd_shortage(int number);

/* Reads a file to its end, whatever size it claims, and adds a NUL. The caller frees `*text`. */
perfdata_error *pd_read_all(int fd, const char *path, char **text, size_t *size);

/* Reads until `size` bytes or the end of the file. Returns the count, or -1 with errno set. */
ssize_t pd_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* Returns false with errno set on failure. */
bool pd_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Of the part of a path up to its last slash. */
static inline int pd_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* These take the folder that holds `path`. Syncing it makes a new name last, where that can be
 * done. */
int pd_open_folder(const char *path, int flags);
void pd_sync_folder(const char *path);

/* A private file that is gone once it is closed. Returns its descriptor, or -1 with errno set. */
int pd_unlinked_file(const char *folder, int length);

/* The same in $TMPDIR. */
perfdata_error *pd_scratch_file(int *fd);
NEVER_NULL perfdata_error *pd_scratch_error(int number);

/* Closes a stream of open_memstream(), which can fail only for want of memory. */
static inline perfdata_error *pd_close_memory(FILE *stream, char *const *text)
{
    bool failed = ferror(stream);
    return fclose(stream) || failed || !*text ? pd_no_memory() : NULL;
}
