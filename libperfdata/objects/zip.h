/* Finding a member of a zip file. Android, and some launchers, run libraries straight from one, in
 * which they are stored uncompressed and aligned to a page. */
#pragma once

#include "objects/pinned_file.h"

#include <limits.h>

struct pd_zip_member {
    uint64_t offset, size; /* of its contents in the file */
    char name[PATH_MAX];
};

/* Finds the uncompressed member that has `name` or, if that is NULL, the one that holds the file's
 * byte `offset`. Its size is 0 if there is none, or if the file is no zip. */
perfdata_error *pd_zip_find(struct pd_pinned_file *file, const char *name, uint64_t offset,
                            struct pd_zip_member *member);
