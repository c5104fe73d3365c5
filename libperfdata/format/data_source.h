/* Where a memory access was served from: the data_src word of a sample, in words. */
#ifndef PD_FORMAT_DATA_SOURCE_H
#define PD_FORMAT_DATA_SOURCE_H

#include "base/base.h"

/* What the processor did not say is NULL or -1. */
struct pd_data_source {
    const char *operation, *level, *snoop, *tlb;
    int hit, remote, tlb_hit, locked;
};

struct pd_data_source pd_decode_data_source(uint64_t word);

#endif
