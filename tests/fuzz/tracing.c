/* Tracing data, and then the same bytes as the payload of each tracepoint in it. */
#include "fuzz.h"

#include "format/tracing.h"

enum { IDS_TRIED = 10 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_header header = {.path = "input"};
    struct pd_cursor in = pd_cursor(data, size, false);
    bool readable = accepted(pd_header_add_feature(&header, FEATURE_TRACING_DATA, in));
    for (uint64_t id = 0; readable && id < IDS_TRIED; id++) {
        struct pd_attr attr = {.type = EVENT_TRACEPOINT, .config = id};
        const struct pd_tracepoint *tracepoint = pd_tracepoint(&header, &attr);
        if (!tracepoint)
            continue;
        const char *json;
        int64_t value;
        AUTO(pd_payload_texts_free) struct pd_payload_texts texts = {0};
        must(pd_tracepoint_json(&texts, tracepoint, in, &json));
        REQUIRE(*json == '{' && pd_ends_with(json, "}"));
        pd_tracepoint_integer(tracepoint, in, "prev_state", &value);
    }
    pd_header_free(&header);
    return 0;
}
