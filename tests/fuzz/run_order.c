/* The values of a tag that orders a history, one to a line. Each run must stay in it, once. */
#include "fuzz.h"

#include "store/schema/run_order.h"

enum { MOST_RUNS = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int64_t first_date = 1700000000000000000, day = 86400000000000;
    AUTO_FREE char *text = text_of(data, size);
    AUTO_VEC pd_ranked_runs runs = {0};
    uint64_t missing = 0;
    for (char *rest = text, *line; runs.count < MOST_RUNS && (line = strsep(&rest, "\n"));) {
        int64_t id = (int64_t)runs.count;
        must(VEC_PUSH(&runs, (struct pd_ranked_run){
                                 .id = id, .date_ns = first_date + id * day, .rank = line}));
        missing |= UINT64_C(1) << id;
    }
    enum pd_run_order order;
    must(pd_order_runs(&runs, &order));
    VEC_FOREACH (run, &runs) {
        REQUIRE(run == runs.items || run[-1].key <= run->key);
        REQUIRE(order != PD_AS_DATES || run->id == run - runs.items);
        missing ^= UINT64_C(1) << run->id;
    }
    REQUIRE(!missing);
    return 0;
}
