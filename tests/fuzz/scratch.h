/* A folder for the targets whose input must be files with names. It is removed at exit. */
#pragma once

#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>

static inline const char *scratch_folder(void);

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static inline void remove_scratch(void)
{
    nftw(scratch_folder(), remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

static inline const char *scratch_folder(void)
{
    static char folder[PATH_MAX / 2];
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/perfdata-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        REQUIRE(mkdtemp(folder) && !atexit(remove_scratch));
    }
    return folder;
}

struct scratch_file {
    char path[PATH_MAX];
};

static inline struct scratch_file scratch_file(const char *name, struct pd_cursor bytes)
{
    struct scratch_file file;
    snprintf(file.path, sizeof file.path, "%s/%s", scratch_folder(), name);
    unlink(file.path);
    AUTO_CLOSE int fd = open(file.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 && pd_write_at(fd, bytes.at, pd_left(&bytes), 0));
    return file;
}

/* Takes the bytes before the mark "NEXTFILE", or all if there is none. A mark outlasts a mutation
 * that inserts bytes, as a length would not. */
static inline struct pd_cursor take_file(struct pd_cursor *in)
{
    const uint8_t *mark = memmem(in->at, pd_left(in), "NEXTFILE", 8);
    struct pd_cursor file = pd_take_cursor(in, (mark ?: in->end) - in->at);
    pd_take(in, mark ? 8 : 0);
    return file;
}
