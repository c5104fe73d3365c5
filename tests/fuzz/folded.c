/* Folded stacks. What is accepted must be a sound tree with named frames, and keep every count. */
#include "fuzz.h"

#include "import/options.h"
#include "import/recording.h"

struct checker {
    struct pd_sink sink;
    struct pd_recording recording;
    uint64_t total;
};

static perfdata_error *take_row(struct pd_sink *sink, enum pd_row_kind kind,
                                const struct pd_value *values)
{
    (void)sink, (void)kind, (void)values;
    return NULL;
}

static perfdata_error *take_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    REQUIRE(sample->period && sample->stack &&
            sample->stack < sink->recording->profile.stacks.count);
    ((struct checker *)sink)->total += sample->period;
    return NULL;
}

static perfdata_error *check_profile(struct pd_sink *sink)
{
    const struct pd_profile *profile = &sink->recording->profile;
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack stack = profile->stacks.items[i];
        REQUIRE(stack.parent < i && stack.frame < profile->frames.count);
        uint32_t location = profile->frames.items[stack.frame].first_location;
        REQUIRE(*profile->functions.items[profile->locations.items[location].function].name);
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size);
    struct perfdata_import_options options;
    struct checker checker = {.sink = {.row = take_row,
                                       .sample = take_sample,
                                       .grown = check_profile,
                                       .named = check_profile,
                                       .finish = check_profile,
                                       .recording = &checker.recording}};
    bool is_perfs = memmem(data, size, "PERFILE2", 8) || memmem(data, size, "2ELIFREP", 8);
    must(pd_settle_options(&options, NULL));
    must(pd_profile_init(&checker.recording.profile));
    if (!is_perfs && accepted(pd_import_perf(&(struct pd_perf_import){
                         .path = file.path, .options = &options, .sink = &checker.sink})))
        REQUIRE(checker.total == checker.recording.events.items->cost.period &&
                checker.total <= INT64_MAX);
    pd_sink_free(&checker.sink);
    pd_recording_free(&checker.recording);
    close(file.fd);
    return 0;
}
