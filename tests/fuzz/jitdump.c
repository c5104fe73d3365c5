/* A jitdump, read once when half written and again when whole. */
#include "jit.h"

#include <time.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The size picks the samples' clock. */
    struct pd_attr attr = {.sample_type = SAMPLE_TIME,
                           .flags = size % 2 ? ATTR_USE_CLOCKID : 0,
                           .clock = CLOCK_MONOTONIC};
    struct pd_header header = {.cycles = {10, 1000, 7}};
    must(VEC_PUSH(&header.attrs, &attr));
    struct pd_jit jit = {0};
    AUTO_CLOSE int fd = memory_file(data, size / 2).fd;
    must(pd_jit_parse_dump(&jit, &header, fd));
    look_up_all(&jit);
    REQUIRE(pd_write_at(fd, data, size, 0));
    must(pd_jit_parse_dump(&jit, &header, fd));
    look_up_all(&jit);
    pd_jit_free(&jit);
    pd_header_free(&header);
    return 0;
}
