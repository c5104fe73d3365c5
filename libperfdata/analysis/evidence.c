#include "analysis/evidence.h"

#include "store/read/questions.h"

static uint64_t hash_text(const char *text)
{
    return text ? pd_hash_bytes(text, strlen(text)) : 0;
}

static uint64_t key_of(const char *path, const char *name)
{
    return pd_hash_pair(hash_text(path), hash_text(name));
}

perfdata_error *pd_evidence_start(struct pd_run_evidence *run, const struct pd_snapshot *snapshot)
{
    const struct pd_profile *profile = &snapshot->recording.profile;
    run->snapshot = pd_snapshot_share(snapshot);
    TRY_ALLOC(run->of_function = calloc(profile->functions.count, sizeof *run->of_function));
    VEC_FOREACH (location, &profile->locations) {
        struct pd_function_evidence *evidence = &run->of_function[location->function];
        if (location->file && location->line &&
            (!evidence->line || location->line < evidence->line)) {
            evidence->file = basename(pd_strings_get(&profile->paths, location->file));
            evidence->line = location->line;
        }
    }
    return NULL;
}

/* Item 0 becomes the sum of all. */
static perfdata_error *count_stacks(const struct pd_snapshot *snapshot, double *counts)
{
    const struct pd_samples *lists[] = {&snapshot->samples, &snapshot->intervals};
    const pd_stacks *stacks = &snapshot->recording.profile.stacks;
    AUTO_VEC pd_sample_list list = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        VEC_FOREACH (block, &lists[i]->blocks) {
            TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &list));
            VEC_FOREACH (sample, &list)
                counts[sample->stack] += (double)pd_sample_cost(sample).samples;
        }
    }
    for (size_t i = stacks->count - 1; i > 0; i--)
        counts[stacks->items[i].parent] += counts[i];
    return NULL;
}

static uint32_t function_at(const struct pd_profile *profile, const struct pd_frame *frame,
                            uint32_t level)
{
    return profile->locations.items[frame->first_location + level].function;
}

/* A name without a class or a scope, such as the JVM's `Interpreter`, says nothing of its caller.
 */
static perfdata_error *find_callees(struct pd_run_evidence *run, const double *counts)
{
    const struct pd_profile *profile = &run->snapshot->recording.profile;
    AUTO_FREE double *most = calloc(profile->functions.count, sizeof *most);
    TRY_ALLOC(most);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack stack = profile->stacks.items[i];
        const struct pd_frame *frame = &profile->frames.items[stack.frame];
        const struct pd_frame *above =
            &profile->frames.items[profile->stacks.items[stack.parent].frame];
        uint32_t caller = above->levels ? function_at(profile, above, 0) : 0;
        for (uint32_t level = frame->levels, callee; level--; caller = callee) {
            callee = function_at(profile, frame, level);
            const char *name = profile->functions.items[callee].name;
            if (counts[i] > most[caller] && name && strpbrk(name, ".:")) {
                most[caller] = counts[i];
                run->of_function[caller].callee = callee;
            }
        }
    }
    return NULL;
}

/* A lambda that is inlined in a function made for it alone has that one's code. */
static bool holds_only_lambda(const char *host)
{
    return host && (strstr(host, "{lambda") || strstr(host, "$_") || strstr(host, "{closure"));
}

static perfdata_error *weigh_frames(struct pd_run_evidence *run, const struct pd_map *fingerprints,
                                    const double *counts)
{
    const struct pd_profile *profile = &run->snapshot->recording.profile;
    AUTO_FREE double *most = calloc(profile->functions.count, sizeof *most);
    TRY_ALLOC(most);
    VEC_FOREACH (frame, &profile->frames) {
        double count = counts[frame - profile->frames.items];
        uint64_t start = frame->offset - frame->symbol_offset;
        uint64_t fingerprint = pd_map_get(fingerprints, pd_hash_pair(frame->object, start));
        for (uint32_t level = frame->levels; level--;) {
            uint32_t function = function_at(profile, frame, level);
            run->of_function[function].samples += count;
            if ((fingerprint || level + 1 == frame->levels) && count > most[function]) {
                most[function] = count;
                run->of_function[function].fingerprint = fingerprint;
                run->of_function[function].start = level + 1 == frame->levels ? start : 0;
            }
            if (level && level + 1 == frame->levels &&
                !holds_only_lambda(profile->functions.items[function].name))
                fingerprint = 0;
        }
    }
    return NULL;
}

static perfdata_error *load_fingerprints(perfdata_db *db, int64_t id, struct pd_map *fingerprints)
{
    AUTO_VEC pd_stored_ranges ranges = {0};
    TRY(pd_load_ranges(db, id, &ranges));
    VEC_FOREACH (range, &ranges)
        if (range->fingerprint)
            TRY(pd_map_set(fingerprints, pd_hash_pair(range->object, range->offset),
                           range->fingerprint));
    return NULL;
}

perfdata_error *pd_evidence_add_costs(struct pd_run_evidence *run, perfdata_db *db)
{
    const struct pd_profile *profile = &run->snapshot->recording.profile;
    AUTO(pd_map_free) struct pd_map fingerprints = {0};
    AUTO_FREE double *of_stack = calloc(profile->stacks.count, sizeof *of_stack);
    AUTO_FREE double *of_frame = calloc(profile->frames.count, sizeof *of_frame);
    TRY_ALLOC(of_stack && of_frame);
    for (uint32_t i = 1; i < profile->functions.count; i++)
        TRY(pd_map_set(
            &run->functions,
            key_of(pd_function_object(profile, i)->path, profile->functions.items[i].name), i));
    TRY(load_fingerprints(db, run->snapshot->recording.id, &fingerprints));
    TRY(count_stacks(run->snapshot, of_stack));
    for (size_t i = 1; i < profile->stacks.count; i++)
        of_frame[profile->stacks.items[i].frame] += of_stack[i];
    TRY(weigh_frames(run, &fingerprints, of_frame));
    for (size_t i = 1; i < profile->functions.count; i++)
        run->of_function[i].share = run->of_function[i].samples / MAX(of_stack[0], 1);
    return find_callees(run, of_stack);
}

const struct pd_function_evidence *pd_evidence_of(const struct pd_run_evidence *run,
                                                  uint32_t function, const char *path,
                                                  const char *name)
{
    const struct pd_profile *profile = &run->snapshot->recording.profile;
    if (!function || function >= profile->functions.count ||
        profile->functions.items[function].name != name)
        function = run->functions.count ? pd_map_get(&run->functions, key_of(path, name)) : 0;
    return function ? &run->of_function[function] : NULL;
}

void pd_evidence_free(struct pd_run_evidence *run)
{
    pd_snapshot_release(run->snapshot);
    free(run->of_function);
    pd_map_free(&run->functions);
}
