/* Decoding samples. The fields come in a fixed order, which is not that of their bits. */
#pragma once

#include "base/base.h"

/* What the processor did not say is NULL or -1. */
struct pd_data_source {
    const char *operation, *level, *snoop, *tlb;
    int hit, remote, tlb_hit, locked;
};

struct pd_data_source pd_decode_data_source(uint64_t word);
