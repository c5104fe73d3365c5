#include "analysis/by_keys.h"

#include "model/pattern.h"

static perfdata_error *add_match(struct pd_by_keys *keys, const struct pd_key_source *source,
                                 const char *text)
{
    const char *sign = strchr(text, '=');
    if (!sign)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "--match cannot be '%s'; write KEY=PATTERN, as in field.fd=3", text);
    struct pd_match match = {.pattern = sign + 1};
    TRY(pd_key_open(source, text, sign - text, &match.key));
    return VEC_PUSH(&keys->matches, match);
}

struct first_value {
    const struct pd_key *key;
    struct pd_value values[PD_MOST_KEY_COLUMNS];
};

static bool is_unknown(void *context, struct pd_key_input *input)
{
    struct first_value *first = context;
    pd_key_read(first->key, input, first->values);
    return !first->values->type;
}

static perfdata_error *open_weight(struct pd_key *weight, const struct pd_key_source *source,
                                   const char *name)
{
    struct first_value first = {.key = weight};
    TRY(pd_key_open(source, name, strlen(name), weight));
    bool is_amount = weight->row->traits & PD_KEY_IS_AMOUNT && !source->events->is_wall &&
                     !source->events->is_resident;
    if (is_amount)
        TRY(pd_visit_event(source, is_unknown, &first));
    if (is_amount && first.values->type != PD_TEXT)
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "%s is not a number that can be added up; --weight takes latency, or a "
                    "field.NAME that is a number",
                    name);
}

perfdata_error *pd_by_keys_open(struct pd_by_keys *keys, const struct pd_key_source *source,
                                const struct perfdata_filter *filter)
{
    for (const char *const *text = filter->matches; text && *text; text++)
        TRY(add_match(keys, source, *text));
    if (filter->weight)
        TRY(open_weight(&keys->weight, source, filter->weight));
    if (!filter->by)
        return NULL;
    TRY(pd_keys_open(source, filter->by, &keys->by));
    TRY(pd_edited_own_frames(keys->edited));
    return pd_edited_own_stacks(keys->edited);
}

void pd_by_keys_free(struct pd_by_keys *keys)
{
    VEC_FREE(&keys->matches);
    pd_keys_free(&keys->by);
    pd_map_free(&keys->frames);
    pd_map_free(&keys->children);
    pd_map_free(&keys->stacks);
    VEC_FREE(&keys->path);
    keys->weight = (struct pd_key){0};
}

static void look_at(struct pd_key_input *input, const struct pd_profile *profile, uint32_t frame,
                    uint32_t level)
{
    input->profile = profile;
    input->frame = &profile->frames.items[frame];
    input->location = profile->locations.items[input->frame->first_location + level];
}

/* A key with several columns matches by any, such as a thread by its name or its id. A path also
 * matches by its last part. */
static bool matches(const struct pd_match *match, struct pd_key_input *input)
{
    struct pd_value values[PD_MOST_KEY_COLUMNS];
    char digits[32];
    pd_key_read(&match->key, input, values);
    for (size_t i = 0; i < match->key.value_count; i++) {
        const char *text = pd_value_text(values[i], digits);
        if (text && (pd_matches(match->pattern, text) ||
                     (*text == '/' && pd_matches(match->pattern, basename(text)))))
            return true;
    }
    return false;
}

bool pd_keys_match(const struct pd_by_keys *keys, struct pd_key_input *input, uint32_t stack)
{
    const struct pd_profile *profile = &keys->edited->profile;
    look_at(input, profile, profile->stacks.items[stack].frame, 0);
    VEC_FOREACH (match, &keys->matches) {
        bool is_met = false;
        VEC_FOREACH (other, &keys->matches)
            is_met = is_met || (!strcmp(other->key.name, match->key.name) && matches(other, input));
        if (!is_met)
            return false;
    }
    return true;
}

uint64_t pd_weight_of(const struct pd_key *weight, struct pd_key_input *input)
{
    struct pd_value value;
    pd_key_read(weight, input, &value);
    return MAX(pd_integer_of(value), 0);
}

/* Adds a key's value to a name. One of a sample is told with its key, as in cpu=3. */
static perfdata_error *add_title(struct pd_by_keys *keys, const struct pd_key *key, uint32_t number,
                                 const char **name)
{
    const struct pd_value *values = pd_key_values(&keys->by, key, number);
    struct pd_arena *arena = &keys->edited->arena;
    bool is_of_code = key->row->traits & PD_KEY_OF_CODE;
    char digits[32];
    TRY_ALLOC(*name = pd_arena_printf(arena, "%s%s%s%s", *name, **name ? " " : "",
                                      is_of_code ? "" : key->name, is_of_code ? "" : "="));
    for (const char *at = key->row->title ?: "0"; *at; at++) {
        if (*at == '?' && !values[key->value_count - 1].type)
            break;
        at += *at == '?';
        const char *text = *at >= '0' && *at <= '9' ? pd_value_text(values[*at - '0'], digits)
                                                    : (char[]){*at, '\0'};
        text = text ?: *at == '0' ? "[unknown]" : "?";
        TRY_ALLOC(*name = pd_arena_printf(arena, "%s%s", *name, text));
    }
    return NULL;
}

/* The frame with the values of the keys in `which`, which has a bit for each. */
static perfdata_error *find_frame(struct pd_by_keys *keys, unsigned which,
                                  const uint32_t numbers[2], uint32_t *frame)
{
    uint64_t hash = pd_hash_pair((uint64_t)numbers[0] << 32 | numbers[1], which);
    const char *name = "";
    if ((*frame = pd_map_get(&keys->frames, hash)))
        return NULL;
    for (size_t i = 0; i < keys->by.count; i++) {
        const struct pd_key *key = &keys->by.keys[i];
        if (which >> i & 1)
            TRY(add_title(keys, key, numbers[key->row->traits & PD_KEY_OF_CODE], &name));
    }
    /* Combinations that differ in a later key have the same frame for an earlier one. */
    uint64_t name_hash = pd_hash_bytes(name, strlen(name));
    if (!(*frame = pd_map_get(&keys->frames, name_hash))) {
        TRY(pd_edited_add_label(keys->edited, name, frame));
        TRY(pd_map_add(&keys->frames, name_hash, *frame));
    }
    return pd_map_add(&keys->frames, hash, *frame);
}

static perfdata_error *descend(struct pd_by_keys *keys, uint32_t frame, uint32_t *stack)
{
    pd_stacks *stacks = &keys->edited->profile.stacks;
    struct pd_stack child = {.parent = *stack, .frame = frame};
    uint64_t key = (uint64_t)child.parent << 32 | frame;
    if ((*stack = pd_map_get(&keys->children, key)))
        return NULL;
    if (stacks->count >= PD_MOST_ITEMS)
        return pd_too_many("stack frames");
    TRY(VEC_PUSH(stacks, child));
    return pd_map_add(&keys->children, key, *stack = stacks->count - 1);
}

/* A bit for each key of code, or for each of the others. */
static unsigned half_of(const struct pd_key_list *by, bool of_code)
{
    unsigned which = 0;
    for (size_t i = 0; i < by->count; i++)
        which |= (!(by->keys[i].row->traits & PD_KEY_OF_CODE) == !of_code) << i;
    return which;
}

static perfdata_error *make_root(struct pd_by_keys *keys, uint32_t of_sample, uint32_t *stack)
{
    unsigned which = half_of(&keys->by, false);
    uint32_t frame;
    *stack = 0;
    for (unsigned left = which, next; left; left -= next) {
        next = keys->names_rows ? which : left & -left;
        TRY(find_frame(keys, next, (uint32_t[]){of_sample, 0}, &frame));
        TRY(descend(keys, frame, stack));
    }
    return NULL;
}

/* Puts what a frame becomes below `*stack`. Neighbours that have the same keys become one. */
static perfdata_error *add_frame(struct pd_by_keys *keys, uint32_t of_sample, uint32_t old,
                                 uint32_t *stack)
{
    const struct pd_profile *profile = &keys->edited->profile;
    unsigned which = half_of(&keys->by, true);
    bool is_function =
        !(which & (which - 1)) && (!which || keys->by.keys[__builtin_ctz(which)].row == pd_keys);
    if (is_function && !(keys->names_rows && keys->by.has_sample_keys))
        return descend(keys, old, stack);
    which |= keys->names_rows ? half_of(&keys->by, false) : 0;
    for (uint32_t level = profile->frames.items[old].levels, frame; level--;) {
        struct pd_key_input input = {0};
        uint32_t numbers[2] = {keys->names_rows ? of_sample : 0};
        look_at(&input, profile, old, level);
        TRY(pd_keys_number(&keys->by, true, &input, &numbers[1]));
        TRY(find_frame(keys, which, numbers, &frame));
        if (profile->stacks.items[*stack].frame != frame)
            TRY(descend(keys, frame, stack));
    }
    return NULL;
}

perfdata_error *pd_stack_by_keys(struct pd_by_keys *keys, struct pd_key_input *input,
                                 uint32_t *stack)
{
    const pd_stacks *stacks = &keys->edited->profile.stacks;
    uint32_t of_sample, old = *stack;
    TRY(pd_keys_number(&keys->by, false, input, &of_sample));
    uint64_t high = (uint64_t)of_sample << 32;
    if (keys->names_rows && !(keys->by.traits & PD_KEY_OF_CODE))
        old = 0;
    for (keys->path.count = 0; old && !pd_map_get(&keys->stacks, high | old);
         old = stacks->items[old].parent)
        TRY(VEC_PUSH(&keys->path, old));
    if (!(*stack = pd_map_get(&keys->stacks, high | old)))
        TRY(make_root(keys, of_sample, stack));
    while (keys->path.count--) {
        old = keys->path.items[keys->path.count];
        TRY(add_frame(keys, of_sample, stacks->items[old].frame, stack));
        TRY(pd_map_add(&keys->stacks, high | old, *stack));
    }
    keys->path.count = 0;
    return NULL;
}
