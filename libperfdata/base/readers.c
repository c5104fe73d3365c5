#include "base/readers.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* With one, the group's bits of the mode are only a bound on what the list grants. */
static const char access_list[] = "system.posix_acl_access";

struct pd_readers pd_readers_of(const char *path)
{
    char main_file[PATH_MAX];
    struct stat status;
    path = strcmp(path, "-") ? path : "/dev/stdin";
    snprintf(main_file, sizeof main_file, "%s/data", path);
    path = access(main_file, F_OK) ? path : main_file;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !(status.st_mode & S_IRGRP) ||
        getxattr(path, access_list, NULL, 0) > 0)
        return (struct pd_readers){.who = PD_READ_BY_OWNER};
    return (struct pd_readers){status.st_mode & S_IROTH ? PD_READ_BY_ALL : PD_READ_BY_GROUP,
                               status.st_gid};
}

bool pd_readers_include(struct pd_readers readers, struct pd_readers others)
{
    if (readers.who == PD_READ_BY_GROUP && others.who == PD_READ_BY_GROUP)
        return readers.group == others.group;
    return readers.who <= others.who;
}

void pd_readers_limit(struct pd_readers *readers, struct pd_readers others)
{
    if (!pd_readers_include(others, *readers))
        *readers = pd_readers_include(*readers, others)
                       ? others
                       : (struct pd_readers){.who = PD_READ_BY_OWNER};
}

bool pd_readers_apply(struct pd_readers readers, int fd)
{
    struct stat status;
    if (readers.who == PD_READ_BY_ALL)
        return true;
    if (fstat(fd, &status) || fchmod(fd, status.st_mode & S_IRWXU))
        return false;
    if (readers.who == PD_READ_BY_OWNER || fchown(fd, -1, readers.group))
        return true;
    fremovexattr(fd, access_list); /* which the folder may have handed down */
    mode_t kept = S_IRWXU | (status.st_gid == readers.group ? S_IRWXG : S_IRGRP);
    return !fchmod(fd, status.st_mode & kept);
}
