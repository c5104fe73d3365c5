/* Three things keep the cost of a frame low. A thread's stack is compared with its previous one,
 * and only what differs is looked up. Recent addresses are cached with their frames. And a node's
 * first child is nearly always the next node, so only the other children need the hash table. */
#include "profile/builder.h"

#include "replay/kernel_map.h"

enum { CACHE_SIZE = 1 << 18, RECENT_STACKS = 64, MAX_ITEMS = INT32_MAX };

struct pd_cached_frame {
    uint64_t address;
    uint64_t tag; /* the stamp of the mappings, the mode and the kind */
    uint32_t frame;
    uint32_t jit_epoch; /* of a JIT frame, else 0 */
};

struct step {
    struct pd_address address;
    uint32_t stack;
};

struct pd_recent_stack {
    uint64_t stamp, kernel_stamp;
    uint32_t root, jit_epoch;
    VEC(struct step) steps; /* outermost first */
};

perfdata_error *pd_builder_init(struct pd_builder *builder)
{
    builder->jit_epoch = 1;
    TRY_ALLOC(builder->cache = pd_table_alloc(CACHE_SIZE * sizeof *builder->cache));
    TRY_ALLOC(builder->recent = calloc(RECENT_STACKS, sizeof *builder->recent));
    return NULL;
}

static void free_tables(struct pd_builder *builder)
{
    for (size_t i = 0; builder->recent && i < RECENT_STACKS; i++)
        VEC_FREE(&builder->recent[i].steps);
    free(TAKE(builder->recent));
    pd_table_free(TAKE(builder->cache), CACHE_SIZE * sizeof *builder->cache);
    pd_map_free(&builder->frames);
    pd_map_free(&builder->branches);
}

perfdata_error *pd_builder_finish(struct pd_builder *builder)
{
    free_tables(builder);
    if (!builder->live)
        return NULL;
    /* Some runtimes write their map only as they exit. */
    VEC_FOREACH (state, &builder->jits)
        if (*state)
            TRY(pd_jit_read(&(*state)->jit, builder->finder, (*state)->object, (*state)->jitdump,
                            true));
    VEC_FOREACH (frame, &builder->profile->frames) {
        struct pd_jit_state *state =
            frame->object < builder->jits.count ? builder->jits.items[frame->object] : NULL;
        if (state && !frame->placement && !state->jit.timed)
            frame->placement =
                pd_jit_find(&state->jit, frame->offset - (frame->kind == PD_FRAME_RETURN));
    }
    return NULL;
}

void pd_builder_free(struct pd_builder *builder)
{
    free_tables(builder);
    VEC_FOREACH (state, &builder->jits) {
        if (*state)
            pd_jit_free(&(*state)->jit);
        free(*state);
    }
    VEC_FREE(&builder->jits);
}

static perfdata_error *too_many(const char *things)
{
    return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                    "the recording has more than %d distinct %s; record for a shorter time",
                    MAX_ITEMS, things);
}

/* A program that still runs has described all code that the samples so far can be in. */
static perfdata_error *update_jit(struct pd_builder *builder, struct pd_process *process,
                                  struct pd_jit_state *state)
{
    struct pd_jit *jit = &state->jit;
    size_t codes = jit->codes.count, written = jit->known_written;
    uint64_t input = builder->live ? builder->machine->reader->source.bytes_read : 1;
    if (state->input_at_reading != input || state->jitdump != process->jitdump) {
        state->input_at_reading = input;
        state->jitdump = process->jitdump;
        TRY(pd_jit_read(jit, builder->finder, state->object, state->jitdump, !builder->live));
    }
    pd_jit_advance(jit, builder->machine->now);
    if (jit->codes.count != codes || jit->known_written != written)
        builder->jit_epoch++;
    return NULL;
}

perfdata_error *pd_builder_advance(struct pd_builder *builder, struct pd_process *process)
{
    if (!process->jit || process->jit->id >= builder->jits.count)
        return NULL;
    struct pd_jit_state *state = builder->jits.items[process->jit->id];
    return state ? update_jit(builder, process, state) : NULL;
}

static perfdata_error *place_jit_frame(struct pd_builder *builder, struct pd_process *process,
                                       uint64_t inside, struct pd_frame *frame)
{
    TRY(pd_machine_jit(builder->machine, process, NULL));
    frame->object = process->jit->id;
    TRY(VEC_EXTEND(&builder->jits, (size_t)frame->object + 1));
    struct pd_jit_state **state = &builder->jits.items[frame->object];
    if (!*state) {
        TRY_ALLOC(*state = calloc(1, sizeof **state));
        (*state)->object = process->jit;
        TRY(update_jit(builder, process, *state));
    }
    size_t written = (*state)->jit.known_written;
    frame->placement = pd_jit_find(&(*state)->jit, inside);
    if ((*state)->jit.known_written != written)
        builder->jit_epoch++;
    return NULL;
}

static perfdata_error *intern_frame(struct pd_builder *builder, const struct pd_frame *frame,
                                    uint32_t *id)
{
    __auto_type frames = &builder->profile->frames;
    uint64_t hash = pd_hash_pair(frame->offset, (uint64_t)frame->object << 32 |
                                                    (frame->placement << 2 | frame->kind));
    MAP_FOREACH_MATCH (slot, &builder->frames, hash) {
        const struct pd_frame *other = &frames->items[slot->value];
        if (other->offset == frame->offset && other->object == frame->object &&
            other->placement == frame->placement && other->kind == frame->kind) {
            *id = slot->value;
            return NULL;
        }
    }
    if (frames->count == MAX_ITEMS)
        return too_many("frames");
    *id = frames->count;
    TRY(VEC_PUSH(frames, *frame));
    return pd_map_add(&builder->frames, hash, *id);
}

static perfdata_error *find_placement(struct pd_builder *builder, struct pd_process *process,
                                      const struct pd_mapping *mapping, uint32_t *placement)
{
    bool is_new;
    TRY(pd_process_placement(process, mapping, placement, &is_new));
    return is_new ? builder->placed(builder->context, process->space_id, mapping->object->id,
                                    *placement, mapping->bias)
                  : NULL;
}

static perfdata_error *place_user_frame(struct pd_builder *builder, struct pd_process *process,
                                        uint64_t inside, struct pd_frame *frame)
{
    const struct pd_mapping *mapping = pd_space_find(process->code, inside);
    if (!mapping)
        return NULL;
    if (mapping->object) {
        frame->object = mapping->object->id;
        frame->offset -= mapping->bias;
        frame->address = 0;
        return find_placement(builder, process, mapping, &frame->placement);
    }
    return place_jit_frame(builder, process, inside, frame);
}

static perfdata_error *find_frame(struct pd_builder *builder, struct pd_process *process,
                                  struct pd_address address, uint32_t *id)
{
    struct pd_machine *machine = builder->machine;
    struct pd_frame frame = {.offset = address.value,
                             .address = address.value,
                             .kind = address.is_return ? PD_FRAME_RETURN : PD_FRAME_IP};
    uint64_t inside = address.value - address.is_return;
    if (address.mode == MODE_USER) {
        TRY(place_user_frame(builder, process, inside, &frame));
    } else if (address.mode == MODE_KERNEL) {
        const struct pd_mapping *module = pd_space_find(machine->modules, inside);
        if (!module)
            TRY(pd_machine_kernel(machine));
        frame.object = (module ? module->object : machine->kernel)->id;
        frame.offset -= module ? module->bias : 0;
    }
    return intern_frame(builder, &frame, id);
}

static inline perfdata_error *cached_frame(struct pd_builder *builder, struct pd_process *process,
                                           struct pd_address address, uint32_t *frame)
{
    uint64_t stamp = address.mode == MODE_USER ? process->stamp : builder->machine->kernel_stamp;
    uint64_t tag = (stamp + 1) << 4 | address.mode << 1 | address.is_return;
    struct pd_cached_frame *entry = &builder->cache[pd_hash(address.value) % CACHE_SIZE];
    if (entry->address != address.value || entry->tag != tag ||
        (entry->jit_epoch && entry->jit_epoch != builder->jit_epoch)) {
        TRY(find_frame(builder, process, address, &entry->frame));
        bool is_jit =
            process->jit && builder->profile->frames.items[entry->frame].object == process->jit->id;
        entry->jit_epoch = is_jit ? builder->jit_epoch : 0;
        entry->address = address.value;
        entry->tag = tag;
    }
    *frame = entry->frame;
    return NULL;
}

perfdata_error *pd_builder_frame(struct pd_builder *builder, struct pd_process *process,
                                 struct pd_address address, uint32_t *frame)
{
    return cached_frame(builder, process, address, frame);
}

/* Moves `*stack` to its child with `frame`. */
static inline perfdata_error *descend(struct pd_builder *builder, uint32_t frame, uint32_t *stack)
{
    __auto_type stacks = &builder->profile->stacks;
    uint32_t parent = *stack, next = parent + 1;
    if (next < stacks->count) {
        if (stacks->items[next].parent == parent && stacks->items[next].frame == frame) {
            *stack = next;
            return NULL;
        }
        uint64_t key = (uint64_t)parent << 32 | frame;
        if ((*stack = pd_map_get(&builder->branches, key)))
            return NULL;
        TRY(pd_map_add(&builder->branches, key, stacks->count));
    }
    if (stacks->count == MAX_ITEMS)
        return too_many("stack frames");
    *stack = stacks->count;
    return VEC_PUSH(stacks, (struct pd_stack){parent, frame});
}

perfdata_error *pd_builder_label(struct pd_builder *builder, enum pd_label label, uint32_t *stack)
{
    uint32_t frame = 0;
    TRY(intern_frame(builder, &(struct pd_frame){.offset = label, .kind = PD_FRAME_LABEL}, &frame));
    *stack = 0;
    return descend(builder, frame, stack);
}

perfdata_error *pd_builder_stack(struct pd_builder *builder, const struct pd_thread *thread,
                                 const struct pd_trace *trace, uint32_t *result)
{
    struct pd_process *process = thread->process;
    uint32_t stack = 0;
    if (trace->count && (trace->end == PD_END_TRUNCATED || trace->end == PD_END_DEPTH_LIMIT))
        TRY(pd_builder_label(builder, PD_LABEL_TRUNCATED, &stack));

    struct pd_recent_stack *recent = &builder->recent[thread->id % RECENT_STACKS];
    bool comparable = recent->stamp == process->stamp && recent->root == stack &&
                      recent->jit_epoch == builder->jit_epoch &&
                      recent->kernel_stamp == builder->machine->kernel_stamp;
    size_t depth = 0, shared = comparable ? MIN(recent->steps.count, trace->count) : 0;
    TRY(VEC_RESERVE(&recent->steps, trace->count));
    recent->stamp = process->stamp;
    recent->kernel_stamp = builder->machine->kernel_stamp;
    recent->root = stack;
    recent->jit_epoch = builder->jit_epoch;
    recent->steps.count = trace->count;

    struct step *steps = recent->steps.items;
    const struct pd_address *outermost = &trace->addresses[MAX(trace->count, 1) - 1];
    while (depth < shared && !memcmp(&steps[depth].address, outermost - depth, sizeof *outermost))
        stack = steps[depth++].stack;
    for (; depth < trace->count; depth++) {
        uint32_t frame;
        TRY(cached_frame(builder, process, *(outermost - depth), &frame));
        TRY(descend(builder, frame, &stack));
        steps[depth] = (struct step){*(outermost - depth), stack};
    }
    *result = stack;
    return NULL;
}
