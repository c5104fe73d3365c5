/* A tracepoint's print format on the first line, and the fields of a sample after it. */
#include "fuzz.h"

#include "export/trace_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    char *fields = pd_valid_text(&arena, (const char *)data, strnlen((const char *)data, size));
    const char *format = strsep(&fields, "\n"), *text;
    must(pd_print_fields(&arena, format, fields ?: "{}", &text));
    REQUIRE(text);
    return 0;
}
