/* A file that appears whole or not at all. Every database, page and export is written this way.
 *
 * Open it, write to `fd`, publish it, and close it. It has no name until it is published, so that
 * not even kill -9 leaves anything behind. To replace a file it needs a hidden name for a moment,
 * and on a file system without O_TMPFILE, such as NFS, it is copied to that name. If it is killed
 * just then, the next output to the same path removes what it left.
 *
 * The functions return false with errno set on failure. */
#pragma once

#include "readers.h" /* as the program includes this too */

/* All zero is closed. */
struct pd_output_file {
    char *path; /* past any symbolic link */
    int fd;
    bool can_be_linked;

    /* The caller sets these before publishing. */
    struct pd_readers readers; /* of its inputs. Those of a file that it replaces count too */
    mode_t mode;               /* not 0: what the user asked for, whoever the readers are */
    bool may_replace;          /* else publishing fails with EEXIST */
};

/* Closing undoes an opening that failed too. */
bool pd_output_open(struct pd_output_file *file, const char *path);

/* Waits until it is on the disk, and gives it its name. */
bool pd_output_publish(struct pd_output_file *file);

void pd_output_close(struct pd_output_file *file);
