#include "export/fleet_keys.h"

#include <md5.h>

enum { UNKNOWN, KNOWN, USED }; /* a stack's key */
enum { KNOWN_CALLS = 1 << 16 };

/* Many stacks differ only in their addresses, and MD5 is slow. */
struct pd_known_call {
    int64_t caller, key;
    uint32_t function;
};

static void add_number(MD5_CTX *sum, uint64_t number)
{
    uint8_t bytes[8];
    pd_store(bytes, sizeof bytes, number, true);
    MD5Update(sum, bytes, sizeof bytes);
}

static void add_text(MD5_CTX *sum, const char *text)
{
    text = text ?: "";
    MD5Update(sum, (const uint8_t *)text, strlen(text) + 1);
}

static MD5_CTX new_sum(void)
{
    MD5_CTX sum;
    MD5Init(&sum);
    return sum;
}

static int64_t key_of(MD5_CTX *sum)
{
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Final(digest, sum);
    return (int64_t)pd_load(digest, 8, !HOST_IS_BIG_ENDIAN);
}

perfdata_error *pd_fleet_keys_init(struct pd_fleet_keys *keys)
{
    const struct pd_profile *profile = keys->profile;
    TRY(VEC_EXTEND(&keys->functions, profile->functions.count));
    TRY(VEC_EXTEND(&keys->locations, profile->locations.count));
    TRY_ALLOC(keys->stack_keys = calloc(profile->stacks.count, sizeof *keys->stack_keys));
    TRY_ALLOC(keys->stack_states = calloc(profile->stacks.count, sizeof *keys->stack_states));
    TRY_ALLOC(keys->reached_frames = calloc(profile->frames.count, sizeof *keys->reached_frames));
    TRY_ALLOC(keys->calls = calloc(KNOWN_CALLS, sizeof *keys->calls));
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        struct pd_keyed_function *function = &keys->functions.items[i];
        TRY_ALLOC(function->name = pd_function_title(&keys->titles, profile, i));
        function->object = pd_function_object(profile, i)->path ?: "";
        MD5_CTX sum = new_sum();
        add_text(&sum, function->name);
        add_text(&sum, function->object);
        function->key = key_of(&sum);
    }
    return NULL;
}

void pd_fleet_keys_free(struct pd_fleet_keys *keys)
{
    VEC_FREE(&keys->functions);
    VEC_FREE(&keys->locations);
    free(keys->stack_keys);
    free(keys->stack_states);
    free(keys->reached_frames);
    free(keys->calls);
    VEC_FREE(&keys->unplaced);
    pd_arena_free(&keys->titles);
}

static int64_t descend(struct pd_fleet_keys *keys, int64_t caller, uint32_t function)
{
    struct pd_known_call *call = &keys->calls[pd_hash_pair(caller, function) % KNOWN_CALLS];
    if (call->caller == caller && call->function == function)
        return call->key;
    MD5_CTX sum = new_sum();
    add_number(&sum, caller);
    add_number(&sum, keys->functions.items[function].key);
    *call = (struct pd_known_call){.caller = caller, .function = function, .key = key_of(&sum)};
    return call->key;
}

static perfdata_error *find_key(struct pd_fleet_keys *keys, uint32_t stack)
{
    const struct pd_profile *profile = keys->profile;
    for (; stack && keys->stack_states[stack] == UNKNOWN;
         stack = profile->stacks.items[stack].parent)
        TRY(VEC_PUSH(&keys->unplaced, stack));
    for (int64_t key = keys->stack_keys[stack]; keys->unplaced.count;) {
        stack = keys->unplaced.items[--keys->unplaced.count];
        uint32_t number = profile->stacks.items[stack].frame;
        const struct pd_frame *frame = &profile->frames.items[number];
        for (uint32_t level = frame->levels; level--;)
            key = descend(keys, key,
                          profile->locations.items[frame->first_location + level].function);
        keys->stack_keys[stack] = key;
        keys->stack_states[stack] = KNOWN;
        keys->reached_frames[number] = true;
    }
    return NULL;
}

static void use_location(struct pd_fleet_keys *keys, uint32_t number)
{
    struct pd_keyed *keyed = &keys->locations.items[number];
    struct pd_location location = keys->profile->locations.items[number];
    if (keyed->is_used)
        return;
    MD5_CTX sum = new_sum();
    add_number(&sum, keys->functions.items[location.function].key);
    add_text(&sum, pd_strings_get(&keys->profile->paths, location.file));
    add_number(&sum, location.line);
    *keyed = (struct pd_keyed){.key = key_of(&sum), .is_used = true};
}

static uint32_t innermost_location(const struct pd_profile *profile, uint32_t stack)
{
    return profile->frames.items[profile->stacks.items[stack].frame].first_location;
}

perfdata_error *pd_use_stack(struct pd_fleet_keys *keys, uint32_t stack)
{
    TRY(find_key(keys, stack));
    keys->stack_states[stack] = USED;
    use_location(keys, innermost_location(keys->profile, stack));
    return NULL;
}

void pd_keys_of_stack(const struct pd_fleet_keys *keys, uint32_t stack, int64_t *stack_key,
                      int64_t *frame_key)
{
    *stack_key = keys->stack_keys[stack];
    *frame_key = keys->locations.items[innermost_location(keys->profile, stack)].key;
}

static perfdata_error *keep_distinct_locations(struct pd_fleet_keys *keys, uint64_t *hash)
{
    AUTO(pd_map_free) struct pd_map seen = {0};
    VEC_FOREACH (location, &keys->locations) {
        location->is_used = location->is_used && !pd_map_get(&seen, location->key);
        *hash += location->is_used ? location->key : 0;
        if (location->is_used)
            TRY(pd_map_add(&seen, location->key, true));
    }
    return NULL;
}

/* A pass takes only some of the keys, so that its table stays small. */
static perfdata_error *keep_distinct_stacks(struct pd_fleet_keys *keys, uint64_t *hash)
{
    enum { KEYS_IN_PASS = 1 << 19 };
    size_t count = keys->profile->stacks.count, used = 0, passes = 1;
    for (size_t i = 1; i < count; i++)
        used += keys->stack_states[i] == USED;
    while (passes * KEYS_IN_PASS < used)
        passes *= 2;
    for (size_t pass = 0; pass < passes; pass++) {
        AUTO(pd_map_free) struct pd_map seen = {0};
        for (size_t i = 1; i < count; i++) {
            uint64_t key = keys->stack_keys[i];
            if (keys->stack_states[i] != USED || (key & (passes - 1)) != pass)
                continue;
            if (pd_map_get(&seen, key)) {
                keys->stack_states[i] = KNOWN;
                continue;
            }
            *hash += key;
            TRY(pd_map_add(&seen, key, true));
        }
    }
    return NULL;
}

perfdata_error *pd_keep_distinct(struct pd_fleet_keys *keys, uint64_t *hash)
{
    *hash = 0;
    TRY(keep_distinct_locations(keys, hash));
    return keep_distinct_stacks(keys, hash);
}

bool pd_is_stack_used(const struct pd_fleet_keys *keys, uint32_t stack)
{
    return keys->stack_states[stack] == USED;
}

/* The sum of each sample's period times the key of its stack, which no order changes. */
static perfdata_error *sum_stacks(const struct pd_snapshot *snapshot, uint64_t *sum)
{
    AUTO(pd_fleet_keys_free) struct pd_fleet_keys keys = {.profile = &snapshot->recording.profile};
    AUTO_VEC pd_sample_list samples = {0};
    TRY(pd_fleet_keys_init(&keys));
    VEC_FOREACH (block, &snapshot->samples.blocks) {
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &samples));
        VEC_FOREACH (sample, &samples) {
            TRY(find_key(&keys, sample->stack));
            *sum += sample->period * (uint64_t)keys.stack_keys[sample->stack];
        }
    }
    return NULL;
}

/* The times of its first and last samples tell one from another, and a reduced recording still has
 * those. Without any, its stacks and stack costs must. */
perfdata_error *pd_recording_key(const struct pd_snapshot *snapshot, int64_t *key)
{
    const struct pd_description *description = &snapshot->recording.description;
    uint64_t samples = 0, stacks = 0;
    VEC_FOREACH (event, &snapshot->recording.events)
        samples += event->derived ? 0 : event->cost.samples;
    if (!description->first_time_ns.type)
        TRY(sum_stacks(snapshot, &stacks));
    MD5_CTX sum = new_sum();
    add_text(&sum, pd_string_of(description->hostname));
    add_text(&sum, pd_string_of(description->command_line));
    add_number(&sum, pd_integer_of(description->first_time_ns));
    add_number(&sum, pd_integer_of(description->last_time_ns));
    add_number(&sum, samples);
    add_number(&sum, stacks);
    *key = key_of(&sum);
    return NULL;
}

int64_t pd_text_key(const char *text)
{
    MD5_CTX sum = new_sum();
    add_text(&sum, text);
    return key_of(&sum);
}
