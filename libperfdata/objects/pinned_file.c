#include "objects/pinned_file.h"

/* The change time is left out: perf links files into its cache, which moves it. */
bool pd_same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool fail(struct pd_pinned_file *file, int number)
{
    if (!file->failure)
        file->failure = number;
    return false;
}

bool pd_pinned_open(struct pd_pinned_file *file, const char *path)
{
    *file = (struct pd_pinned_file){.fd = -1, .path = strdup(path)};
    if (file->path)
        file->fd = pd_open_regular(path, NULL);
    return (file->fd >= 0 && !fstat(file->fd, &file->status)) || fail(file, errno);
}

static bool is_unchanged(struct pd_pinned_file *file)
{
    struct stat now;
    return (!fstat(file->fd, &now) && pd_same_contents(&now, &file->status)) ||
           fail(file, PD_FILE_CHANGED);
}

bool pd_pinned_peek(struct pd_pinned_file *file, void *to, size_t size, uint64_t offset)
{
    if (file->failure)
        return false;
    if (file->fd < 0 && (file->fd = pd_open_regular(file->path, NULL)) < 0)
        return fail(file, errno == ENOENT ? PD_FILE_CHANGED : errno);
    ssize_t got = pd_read_at(file->fd, to, size, offset);
    if (got < 0)
        return fail(file, errno);
    return (size_t)got == size || (is_unchanged(file) && fail(file, EIO));
}

bool pd_pinned_read(struct pd_pinned_file *file, void *to, size_t size, uint64_t offset)
{
    return pd_pinned_peek(file, to, size, offset) && is_unchanged(file);
}

void pd_pinned_release_fd(struct pd_pinned_file *file)
{
    if (!file->path || file->fd < 0)
        return;
    is_unchanged(file);
    close(file->fd);
    file->fd = -1;
}

void pd_pinned_close(struct pd_pinned_file *file)
{
    pd_pinned_release_fd(file);
    free(TAKE(file->path));
}
