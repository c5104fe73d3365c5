/* Holding an open file against the device, inode and generation that a mapping record has.
 *
 * The kernel records the device of a file's superblock. On Btrfs and on an overlay of several file
 * systems, stat() gives another, so there the file is mapped here too, and looked up in /proc. */
#ifndef PD_OBJECTS_INODE_H
#define PD_OBJECTS_INODE_H

#include "model/object.h"
#include "objects/pinned_file.h"

struct pd_inode_match {
    bool device;
    bool number;   /* and the generation, where both are known */
    bool unlikely; /* the number is the same, and two file systems would hardly both have it */
};

/* `generation` takes the place of the mapping's, and is 0 if unknown. */
perfdata_error *pd_match_inode(const struct pd_pinned_file *file, const struct pd_mmap *mmap,
                               uint64_t generation, struct pd_inode_match *match);

#endif
