/* Who may read a file that is made from other files: only those who may read every one of them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zero is everyone. */
struct pd_readers {
    enum { PD_READ_BY_ALL, PD_READ_BY_GROUP, PD_READ_BY_OWNER } who;
    gid_t group;
};

/* "-" is the standard input, and a folder stands for the main file of a `perf record --threads`.
 * What is no regular file, cannot be looked at or has an access control list is its owner's. */
struct pd_readers pd_readers_of(const char *path);

/* Leaves those who are also among `others`. */
void pd_readers_limit(struct pd_readers *readers, struct pd_readers others);

bool pd_readers_include(struct pd_readers readers, struct pd_readers others);

/* Takes all permissions from everyone else. Returns false with errno set on failure. */
bool pd_readers_apply(struct pd_readers readers, int fd);
