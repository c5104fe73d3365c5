#include "objects/source_file.h"

#include "base/file.h"
#include "objects/finder.h"

#include <md5.h>
#include <stdio.h>

enum { LARGEST_FILE = 64 << 20 };

/* Files that claim to be empty include those of /proc, some of which never end. */
static perfdata_error *try_path(const char *path, struct pd_source_file *file)
{
    struct stat status;
    AUTO_CLOSE int fd = pd_open_regular(path, &status);
    if (fd < 0)
        return pd_shortage(errno);
    if (status.st_size <= 0 || status.st_size > LARGEST_FILE)
        return NULL;
    file->written_ns = pd_nanoseconds(status.st_mtim);
    file->readers = pd_readers_of(path);
    return pd_read_all(fd, path, &file->bytes, &file->size);
}

static bool lies_under(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    if (!folder || !realpath(folder, real) || !pd_starts_with(real_path, real))
        return false;
    return real_path[strlen(real)] == '/' || !strcmp(real, "/");
}

static perfdata_error *try_if_allowed(const char *path, struct pd_source_search search,
                                      struct pd_source_file *file)
{
    char real[PATH_MAX];
    if (!search.is_confined)
        return try_path(path, file);
    if (!realpath(path, real))
        return pd_shortage(errno);
    if (lies_under(real, search.folder) || lies_under(real, ".") ||
        lies_under(real, "/usr/include"))
        return try_path(real, file);
    file->is_refused = true;
    return NULL;
}

perfdata_error *pd_read_source_file(const char *path, struct pd_source_search search,
                                    struct pd_source_file *file)
{
    const char *folder = search.folder;
    for (const char *end = path; folder && end && !file->bytes;
         end = *end ? strchr(end + 1, '/') : NULL) {
        char moved[PATH_MAX];
        if (snprintf(moved, sizeof moved, "%s/%s", folder, end) < (int)sizeof moved)
            TRY(try_if_allowed(moved, search, file));
    }
    return file->bytes ? NULL : try_if_allowed(path, search, file);
}

bool pd_source_has_checksum(const struct pd_source_file *file, const char *checksum)
{
    char own[MD5_DIGEST_STRING_LENGTH];
    return pd_same_text(MD5Data((const uint8_t *)file->bytes, file->size, own), checksum);
}
