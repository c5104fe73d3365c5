#include "base/file.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum { READ_STEP = 1 << 16, LARGEST_READ_WHOLE = 1 << 30 };

int pd_open_regular(const char *path, struct stat *status)
{
    struct stat own;
    if (!status)
        status = &own;
    if (stat(path, status))
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

perfdata_error *pd_shortage(int number)
{
    if (number == EMFILE || number == ENFILE)
        return pd_error(PERFDATA_ERROR_SYSTEM, "too many files are open; raise the limit with "
                                               "`ulimit -n`, or use fewer --jobs");
    return number == ENOMEM ? pd_no_memory() : NULL;
}

perfdata_error *pd_read_all(int fd, const char *path, char **text, size_t *size)
{
    struct stat status;
    if (!fstat(fd, &status) && status.st_size > LARGEST_READ_WHOLE)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s is larger than 1 GiB; check that it is the right file", path);
    AUTO_VEC VEC(char) bytes = {0};
    for (ssize_t got = 1; got;) {
        TRY(VEC_RESERVE(&bytes, bytes.count + READ_STEP));
        got = TEMP_FAILURE_RETRY(read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count));
        if (got < 0)
            return pd_system_error(errno, "cannot read %s", path);
        bytes.count += got;
    }
    bytes.items[bytes.count] = '\0';
    *size = bytes.count;
    *text = TAKE(bytes.items);
    return NULL;
}

ssize_t pd_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    for (ssize_t got = 1; got && done < size; done += got) {
        got = TEMP_FAILURE_RETRY(pread(fd, (char *)buffer + done, size - done, offset + done));
        if (got < 0)
            return -1;
    }
    return (ssize_t)done;
}

bool pd_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put =
            TEMP_FAILURE_RETRY(pwrite(fd, (const char *)bytes + done, size - done, offset + done));
        if (put < 0)
            return false;
        done += put;
    }
    return true;
}

static const char *scratch_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

perfdata_error *pd_scratch_error(int number)
{
    return pd_system_error(number, "cannot use a scratch file in %s (TMPDIR names another folder)",
                           scratch_folder());
}

int pd_unlinked_file(const char *folder, int length)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s.perfdata-XXXXXX", length, folder, length ? "/" : "");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

perfdata_error *pd_scratch_file(int *fd)
{
    *fd = pd_unlinked_file(scratch_folder(), (int)strlen(scratch_folder()));
    return *fd < 0 ? pd_scratch_error(errno) : NULL;
}

int pd_open_folder(const char *path, int flags)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", pd_folder_length(path), path);
    return open(folder, flags | O_CLOEXEC, DEFFILEMODE);
}

void pd_sync_folder(const char *path)
{
    AUTO_CLOSE int folder = pd_open_folder(path, O_RDONLY | O_DIRECTORY);
    if (folder >= 0)
        fsync(folder);
}
