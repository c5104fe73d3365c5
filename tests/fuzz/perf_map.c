/* A perf map, in two parts as when its program is still running. */
#include "jit.h"

static void add(struct pd_jit *jit, const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = text_of(data, size);
    must(pd_jit_parse_map(jit, text, size));
    look_up_all(jit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_jit jit = {0};
    add(&jit, data, size / 2);
    add(&jit, data + size / 2, size - size / 2);
    pd_jit_free(&jit);
    return 0;
}
