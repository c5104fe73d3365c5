/* A jitdump, read once when half written and again when whole. */
#include "jit.h"

#include "jit/jitdump.h"

#include <time.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The size picks the samples' clock. */
    struct pd_attr attr = {.sample_type = SAMPLE_TIME,
                           .flags = size % 2 ? ATTR_USE_CLOCKID : 0,
                           .clock = CLOCK_MONOTONIC};
    struct pd_header header = {.cycles = {10, 1000, 7}};
    must(VEC_PUSH(&header.attrs, &attr));
    AUTO(pd_jitdump_free) struct pd_jitdump dump = {0};
    AUTO(pd_jit_source_free) struct pd_jit_source source = {.is_dump = true};
    AUTO(pd_jit_view_free) struct pd_jit_view view = {.source = &source};
    AUTO_CLOSE int fd = memory_file(data, size / 2).fd;
    must(pd_read_jitdump(&dump, &source, &header, fd, size / 2));
    look_up_all(&view);
    REQUIRE(pd_write_at(fd, data, size, 0));
    must(pd_read_jitdump(&dump, &source, &header, fd, size));
    look_up_all(&view);
    pd_header_free(&header);
    return 0;
}
