#include "export/fleet_keys.h"

#include <md5.h>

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
    TRY(VEC_EXTEND(&keys->nodes, 1));
    TRY(VEC_EXTEND(&keys->node_keys, 1));
    TRY_ALLOC(keys->node_of = calloc(profile->stacks.count, sizeof *keys->node_of));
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
    VEC_FREE(&keys->nodes);
    VEC_FREE(&keys->node_keys);
    pd_children_free(&keys->branches);
    free(keys->node_of);
    VEC_FREE(&keys->unplaced);
    pd_arena_free(&keys->titles);
}

static perfdata_error *descend(struct pd_fleet_keys *keys, uint32_t function, uint32_t *node)
{
    int64_t caller = keys->node_keys.items[*node].key;
    TRY(pd_descend(&keys->branches, &keys->nodes, function, node));
    if (*node < keys->node_keys.count)
        return NULL;
    MD5_CTX sum = new_sum();
    add_number(&sum, caller);
    add_number(&sum, keys->functions.items[function].key);
    return VEC_PUSH(&keys->node_keys, (struct pd_keyed){.key = key_of(&sum)});
}

static perfdata_error *find_node(struct pd_fleet_keys *keys, uint32_t stack)
{
    const struct pd_profile *profile = keys->profile;
    for (; stack && !keys->node_of[stack]; stack = profile->stacks.items[stack].parent)
        TRY(VEC_PUSH(&keys->unplaced, stack));
    for (uint32_t node = keys->node_of[stack]; keys->unplaced.count;) {
        stack = keys->unplaced.items[--keys->unplaced.count];
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = frame->levels; level--;)
            TRY(descend(keys, profile->locations.items[frame->first_location + level].function,
                        &node));
        keys->node_of[stack] = node;
    }
    return NULL;
}

static int64_t use_location(struct pd_fleet_keys *keys, uint32_t number)
{
    struct pd_keyed *keyed = &keys->locations.items[number];
    struct pd_location location = keys->profile->locations.items[number];
    if (keyed->is_used)
        return keyed->key;
    MD5_CTX sum = new_sum();
    add_number(&sum, keys->functions.items[location.function].key);
    add_text(&sum, pd_strings_get(&keys->profile->paths, location.file));
    add_number(&sum, location.line);
    *keyed = (struct pd_keyed){.key = key_of(&sum), .is_used = true};
    return keyed->key;
}

perfdata_error *pd_use_stack(struct pd_fleet_keys *keys, uint32_t stack, int64_t *stack_key,
                             int64_t *frame_key)
{
    const struct pd_profile *profile = keys->profile;
    TRY(find_node(keys, stack));
    struct pd_keyed *node = &keys->node_keys.items[keys->node_of[stack]];
    node->is_used = true;
    *stack_key = node->key;
    *frame_key = use_location(
        keys, profile->frames.items[profile->stacks.items[stack].frame].first_location);
    return NULL;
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
            TRY(find_node(&keys, sample->stack));
            *sum +=
                sample->period * (uint64_t)keys.node_keys.items[keys.node_of[sample->stack]].key;
        }
    }
    return NULL;
}

/* The times of its first and last samples tell one from another, and a reduced recording still has
 * those. Without any, its stacks and weights must. */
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

uint64_t pd_used_keys_hash(const struct pd_fleet_keys *keys)
{
    uint64_t sum = 0;
    VEC_FOREACH (node, &keys->node_keys)
        sum += node->is_used ? node->key : 0;
    VEC_FOREACH (location, &keys->locations)
        sum += location->is_used ? location->key : 0;
    return sum;
}
