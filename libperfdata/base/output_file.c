#include "base/output_file.h"

#include "base/file.h"
#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/sendfile.h>

enum { MOST_WRITERS = 1000, COPY_STEP = 1 << 30 };

bool pd_output_open(struct pd_output_file *file, const char *path)
{
    file->fd = -1;
    if (!(file->path = realpath(path, NULL)) && (errno == ENOMEM || !(file->path = strdup(path))))
        return false;
    if (!access("/proc/self/fd", X_OK)) /* through which it is linked */
        file->fd = pd_open_folder(file->path, O_TMPFILE | O_RDWR);
    file->can_be_linked = file->fd >= 0;
    if (!file->can_be_linked)
        file->fd = pd_unlinked_file(file->path, pd_folder_length(file->path));
    return file->fd >= 0;
}

void pd_output_close(struct pd_output_file *file)
{
    if (file->path)
        pd_close_descriptor(&file->fd);
    free(TAKE(file->path));
}

static bool link_as(int fd, const char *name)
{
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", fd);
    return !linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/* A writer keeps its file locked for as long as that has a hidden name. */
static bool lock_under_name(int fd, const char *name)
{
    struct stat own, named;
    return (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) && !fstat(fd, &own) &&
           !lstat(name, &named) && own.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *name)
{
    AUTO_CLOSE int fd = open(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && lock_under_name(fd, name))
        unlink(name);
}

/* Returns a locked descriptor of the file that now has the name: the output, or an empty one. */
static int take_name(const struct pd_output_file *file, const char *name)
{
    remove_if_abandoned(name);
    if (file->can_be_linked) {
        flock(file->fd, LOCK_EX | LOCK_NB);
        return link_as(file->fd, name) ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
    }
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  file->readers.who == PD_READ_BY_ALL ? DEFFILEMODE : S_IRUSR | S_IWUSR);
    if (fd < 0 || lock_under_name(fd, name))
        return fd;
    close(fd);
    errno = EEXIST;
    return -1;
}

static int take_hidden_name(const struct pd_output_file *file, char name[PATH_MAX])
{
    const char *own = basename(file->path);
    for (unsigned writer = 0;; writer++) {
        snprintf(name, PATH_MAX, "%.*s.perfdata-%08x-%u.part", pd_folder_length(file->path),
                 file->path, (uint32_t)pd_hash_bytes(own, strlen(own)), writer);
        int fd = take_name(file, name);
        if (fd >= 0 || errno != EEXIST || writer == MOST_WRITERS)
            return fd;
    }
}

/* A file that is replaced hands on its mode and its group. */
static bool set_permissions(const struct pd_output_file *file, int fd)
{
    struct stat old;
    if (file->mode)
        return !fchmod(fd, file->mode);
    if (file->may_replace && !stat(file->path, &old)) {
        (void)!fchown(fd, -1, old.st_gid);
        /* A copy has a name already, so it must not be open to more even for a moment. */
        if (file->can_be_linked || file->readers.who == PD_READ_BY_ALL)
            fchmod(fd, (old.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    }
    /* A copy was created as private as it must be, if its file system has modes at all. */
    return !file->can_be_linked || pd_readers_apply(file->readers, fd);
}

static bool copy_to(const struct pd_output_file *file, int fd)
{
    ssize_t copied;
    for (off_t offset = 0; (copied = sendfile(fd, file->fd, &offset, COPY_STEP)) > 0;)
        continue;
    return !copied && set_permissions(file, fd) && !fsync(fd);
}

/* A network file system may have only one of the two ways to keep a file that has just appeared. */
static bool rename_to_path(const struct pd_output_file *file, const char *hidden)
{
    if (file->may_replace)
        return !rename(hidden, file->path);
    if (!renameat2(AT_FDCWD, hidden, AT_FDCWD, file->path, RENAME_NOREPLACE))
        return true;
    return errno != EEXIST && !link(hidden, file->path) && !unlink(hidden);
}

static bool publish_by_renaming(const struct pd_output_file *file)
{
    char hidden[PATH_MAX];
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    AUTO_CLOSE int fd = take_hidden_name(file, hidden);
    bool is_done =
        fd >= 0 && (file->can_be_linked || copy_to(file, fd)) && rename_to_path(file, hidden);
    int number = errno;
    if (fd >= 0 && !is_done)
        unlink(hidden);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = number;
    return is_done;
}

bool pd_output_publish(struct pd_output_file *file)
{
    if (file->may_replace && !access(file->path, F_OK))
        pd_readers_limit(&file->readers, pd_readers_of(file->path));
    if (file->can_be_linked && (!set_permissions(file, file->fd) || fsync(file->fd)))
        return false;
    if (!(file->can_be_linked && link_as(file->fd, file->path)) && !publish_by_renaming(file))
        return false;
    pd_sync_folder(file->path);
    return true;
}
