/* The packed profile and the blocks of samples that a database holds. */
#include "fuzz.h"

#include "model/calls.h"
#include "model/samples.h"
#include "store/schema/pack.h"

/* What is accepted must be safe to walk without checks, and must pack to what unpacks alike. */
static void use_profile(const struct pd_profile *profile, const struct pd_name_ids *ids)
{
    AUTO(pd_call_graph_free) struct pd_call_graph graph = {.profile = profile};
    AUTO_VEC pd_path path = {0};
    AUTO(pd_call_walk_free) struct pd_call_walk walk = {.graph = &graph};
    must(pd_call_graph_build(&graph));
    must(pd_call_walk_begin(&walk));
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        REQUIRE(profile->stacks.items[stack].parent < stack);
        pd_call_walk_move(&walk, stack);
        VEC_FOREACH (function, &walk.functions.entered)
            REQUIRE(*function && *function < ids->functions.count);
    }
    must(pd_stack_path(profile, profile->stacks.count - 1, &path));

    AUTO_VEC pd_bytes packed = {0};
    AUTO(pd_profile_free) struct pd_profile again = {0};
    AUTO(pd_name_ids_free) struct pd_name_ids ids_again = {0};
    must(pd_pack_profile(profile, ids, &packed));
    must(pd_profile_init(&again));
    must(pd_unpack_profile(&packed, &again, &ids_again));
    REQUIRE(again.stacks.count == profile->stacks.count &&
            again.locations.count == profile->locations.count);
    REQUIRE(!memcmp(again.stacks.items, profile->stacks.items,
                    again.stacks.count * sizeof *again.stacks.items));
}

static void read_profile(const pd_bytes *bytes)
{
    AUTO(pd_profile_free) struct pd_profile profile = {0};
    AUTO(pd_name_ids_free) struct pd_name_ids ids = {0};
    must(pd_profile_init(&profile));
    if (accepted(pd_unpack_profile(bytes, &profile, &ids)))
        use_profile(&profile, &ids);
}

static void read_samples(const pd_bytes *bytes)
{
    struct pd_sample_limits limits = {.events = 3, .tasks = 100, .stacks = 1000};
    struct pd_sample_block block = {.bytes = *bytes};
    AUTO_VEC pd_sample_list list = {0};
    if (!accepted(pd_block_read(&block, limits, &list)))
        return;
    AUTO(pd_samples_free) struct pd_samples again = {0};
    VEC_FOREACH (sample, &list) {
        REQUIRE(sample->event && sample->event <= limits.events && sample->task <= limits.tasks &&
                sample->stack <= limits.stacks);
        must(pd_samples_add(&again, sample));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pd_bytes bytes = {.items = (uint8_t *)data, .count = size};
    read_profile(&bytes);
    read_samples(&bytes);
    return 0;
}
