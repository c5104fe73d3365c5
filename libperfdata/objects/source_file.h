/* Source files, whose paths come from debug information and so are untrusted. */
#pragma once

#include "base/base.h"
#include "base/readers.h"

/* All zero was not found. */
struct pd_source_file {
    char *bytes; /* the caller frees them */
    size_t size;
    int64_t written_ns; /* since 1970 */
    struct pd_readers readers;
    bool is_refused; /* one is there, but the search is confined */
};

struct pd_source_search {
    const char *folder; /* may be NULL */
    /* Only to what lies under that, the working folder or /usr/include, with links followed. */
    bool is_confined;
};

/* Looks in the folder for ever shorter ends of the path, and then at the path. */
perfdata_error *pd_read_source_file(const char *path, struct pd_source_search search,
                                    struct pd_source_file *file);

/* `checksum` is an MD5 in lower-case hexadecimal, as DWARF 5 can give. */
bool pd_source_has_checksum(const struct pd_source_file *file, const char *checksum);
