/* A log of spans. What is accepted must have spans that have names, in the order of their ends. */
#include "fuzz.h"

#include "import/span_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file input = memory_file(data, size);
    AUTO(pd_span_file_free) struct pd_span_file file = {.path = input.path};
    if (accepted(pd_span_file_read(&file))) {
        uint64_t last_end = 0;
        REQUIRE(file.spans.count);
        VEC_FOREACH (span, &file.spans) {
            REQUIRE(span->start <= span->end && last_end <= span->end && span->end <= INT64_MAX);
            REQUIRE(span->tid >= 0 && *pd_strings_get(&file.names, span->name));
            last_end = span->end;
        }
    }
    close(input.fd);
    return 0;
}
