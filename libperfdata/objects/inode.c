#include "objects/inode.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* A new file system counts its inodes up from a few hundred at most, and Btrfs its generations. */
enum { SMALL_NUMBER = 1024 };

struct inode {
    dev_t device;
    uint64_t number;
};

static void parse_mapping(const char *line, struct inode *inode)
{
    for (int field = 0; line && field < 3; field++) /* the range, the protection, the offset */
        line = strchr(line + 1, ' ');
    if (!line)
        return;
    char *end;
    unsigned major = strtoul(line, &end, 16);
    unsigned minor = strtoul(end + (*end == ':'), &end, 16);
    *inode = (struct inode){makedev(major, minor), strtoull(end, NULL, 10)};
}

/* Leaves `*inode` alone if /proc does not tell. */
static perfdata_error *find_mapping(const void *address, struct inode *inode)
{
    static const char path[] = "/proc/self/maps";
    AUTO_CLOSE int fd = pd_open_regular(path, NULL);
    if (fd < 0)
        return pd_shortage(errno);
    AUTO_FREE char *text = NULL;
    size_t size;
    TRY(pd_read_all(fd, path, &text, &size));
    char start[32];
    snprintf(start, sizeof start, "\n%08" PRIxPTR "-", (uintptr_t)address);
    parse_mapping(pd_starts_with(text, start + 1) ? text : strstr(text, start), inode);
    return NULL;
}

/* The page is never read, so it does not matter what becomes of the file. */
static perfdata_error *inode_when_mapped(int fd, struct inode *inode)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return pd_shortage(errno);
    perfdata_error *error = find_mapping(page, inode);
    munmap(page, 1);
    return error;
}

perfdata_error *pd_match_inode(const struct pd_pinned_file *file, const struct pd_mmap *mmap,
                               uint64_t generation, struct pd_inode_match *match)
{
    *match = (struct pd_inode_match){0};
    if (!mmap->inode)
        return NULL;
    dev_t recorded = makedev(mmap->major, mmap->minor);
    struct inode own = {file->status.st_dev, file->status.st_ino};
    if (own.device != recorded && !major(own.device))
        TRY(inode_when_mapped(file->fd, &own));
    match->device = own.device == recorded;
    /* An overlay can put the number of a layer in the high bits. */
    match->number =
        match->device ? own.number == mmap->inode : (uint32_t)own.number == (uint32_t)mmap->inode;
    /* File systems reuse the numbers of inodes, and change the generation when they do. */
    uint32_t own_generation[2] = {0}; /* the request is for a long, and gets an int */
    if (match->number && generation && !ioctl(file->fd, FS_IOC_GETVERSION, own_generation))
        match->number = own_generation[0] == (uint32_t)generation;
    match->unlikely = match->number && MAX((uint32_t)own.number, own_generation[0]) > SMALL_NUMBER;
    return NULL;
}
