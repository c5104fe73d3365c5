/* From the offsets that a recording gives to the addresses that a file's symbols use. Read a file's
 * segments once, check that they fit the mapping, and then convert either way. */
#pragma once

#include "format/record.h"
#include "objects/elf.h"

struct pd_segment {
    uint64_t offset, size, address;
};

typedef VEC(struct pd_segment) pd_segments;

/* Whether the file is a debug file alone, which has the program's headers but not its code. */
bool pd_is_debug_file(const struct pd_elf *file);

/* Adds the segments of a file that `mmap` maps code of. A debug file that cannot be of that mapping
 * gets none. */
perfdata_error *pd_segments_read(pd_segments *segments, const struct pd_elf *file,
                                 const struct pd_mmap *mmap);

/* Whether a loader can have made `mmap` from the file, or a program by making its data executable.
 * It must be the first mapping of the file's code in a process. */
bool pd_segments_fit(const struct pd_elf *file, const struct pd_mmap *mmap);

static inline bool pd_segments_address(const pd_segments *segments, uint64_t offset,
                                       uint64_t *address)
{
    VEC_FOREACH (segment, segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

/* Adds the segments whose bytes the file has, whatever a recording says of them. */
perfdata_error *pd_segments_of_file(pd_segments *segments, const struct pd_elf *file);

/* Sets the span of all its segments in memory, if the file must be loaded there. */
void pd_fixed_addresses(const struct pd_elf *file, uint64_t *start, uint64_t *end);

static inline bool pd_segments_offset(const pd_segments *segments, uint64_t address,
                                      uint64_t *offset)
{
    VEC_FOREACH (segment, segments) {
        if (address - segment->address < segment->size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}
