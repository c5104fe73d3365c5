/* A perf map, read once when half written and again when whole. */
#include "jit.h"

#include "jit/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(pd_jit_source_free) struct pd_jit_source source = {0};
    AUTO(pd_jit_view_free) struct pd_jit_view view = {.source = &source};
    AUTO_CLOSE int fd = memory_file(data, size).fd;
    must(pd_read_perf_map(&source, fd, size / 2, false));
    look_up_all(&view);
    must(pd_read_perf_map(&source, fd, size, true));
    look_up_all(&view);
    return 0;
}
