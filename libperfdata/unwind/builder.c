/* Two things keep the cost of a frame low. A thread's stack is compared with its previous one, and
 * only what differs is looked up. And recent addresses are cached with their frames. */
#include "unwind/builder.h"

#include "model/stacks.h"

enum { CACHE_SIZE = 1 << 18, RECENT_STACKS = 64 };

struct pd_cached_frame {
    uint64_t address;
    uint64_t tag; /* the stamp of the mappings, the mode and the kind */
    uint32_t frame;
    uint32_t jit_epoch; /* plus 1, where JIT code may come or go; else 0 */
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
    builder->profile = &builder->sink->recording->profile;
    TRY_ALLOC(builder->cache = pd_table_alloc(CACHE_SIZE * sizeof *builder->cache));
    TRY_ALLOC(builder->recent = calloc(RECENT_STACKS, sizeof *builder->recent));
    return NULL;
}

void pd_builder_free(struct pd_builder *builder)
{
    for (size_t i = 0; builder->recent && i < RECENT_STACKS; i++)
        VEC_FREE(&builder->recent[i].steps);
    free(TAKE(builder->recent));
    pd_table_free(TAKE(builder->cache), CACHE_SIZE * sizeof *builder->cache);
    pd_map_free(&builder->frames);
    pd_map_free(&builder->branches);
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
    if (frames->count == PD_MOST_ITEMS)
        return pd_too_many("frames");
    *id = frames->count;
    TRY(VEC_PUSH(frames, *frame));
    return pd_map_add(&builder->frames, hash, *id);
}

static perfdata_error *find_placement(struct pd_builder *builder, struct pd_process *process,
                                      const struct pd_mapping *mapping, uint32_t *placement)
{
    bool is_new;
    TRY(pd_process_placement(process, mapping, placement, &is_new));
    if (!is_new)
        return NULL;
    return pd_sink_fact(builder->sink,
                        (struct pd_placement_fact){.space = pd_integer(process->space_id),
                                                   .object = pd_integer(mapping->object->id),
                                                   .placement = pd_integer(*placement),
                                                   .bias = pd_integer(mapping->bias)});
}

/* A runtime can start a stack with the address of a function, for the outermost one to return to.
 * No call left that, so the byte before it belongs to code that never ran. */
static perfdata_error *recognise_planted(struct pd_builder *builder, struct pd_process *process,
                                         struct pd_address *outermost)
{
    const struct pd_mapping *mapping = pd_space_find(process->code, outermost->value);
    uint32_t piece = 0;
    if (mapping && !mapping->object && outermost->mode == MODE_USER)
        TRY(pd_jits_find(builder->jits, process, mapping, outermost->value, &piece));
    if (piece &&
        pd_piece_code(pd_jit_of(builder->jits, process->jit->id), piece)->start == outermost->value)
        outermost->is_return = false;
    return NULL;
}

static perfdata_error *place_user_frame(struct pd_builder *builder, struct pd_process *process,
                                        uint64_t inside, struct pd_frame *frame)
{
    const struct pd_mapping *mapping = pd_space_find(process->code, inside);
    if (!mapping)
        return NULL;
    TRY(pd_jits_find(builder->jits, process, mapping, inside, &frame->placement));
    if (frame->placement || !mapping->object) {
        frame->object = process->jit->id;
        return NULL;
    }
    frame->object = mapping->object->id;
    frame->offset -= mapping->bias;
    frame->address = 0;
    return find_placement(builder, process, mapping, &frame->placement);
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
            TRY(pd_objects_kernel(machine->objects));
        frame.object = (module ? module->object : machine->objects->kernel)->id;
        frame.offset -= module ? module->bias : 0;
    }
    return intern_frame(builder, &frame, id);
}

/* An address has a pair of entries, of which the first is the newer. */
static inline struct pd_cached_frame *pair_of(const struct pd_builder *builder, uint64_t address)
{
    return &builder->cache[pd_hash(address) % (CACHE_SIZE / 2) * 2];
}

static inline bool is_hit(const struct pd_builder *builder, const struct pd_cached_frame *entry,
                          uint64_t address, uint64_t tag)
{
    return entry->address == address && entry->tag == tag &&
           (!entry->jit_epoch || entry->jit_epoch == builder->jits->epoch + 1);
}

/* Kept apart, so that the loop over a stack has only the lookup in it. An address that nothing maps
 * is not cached, since any new mapping can cover it. */
__attribute__((noinline)) static perfdata_error *fill_entry(struct pd_builder *builder,
                                                            struct pd_process *process,
                                                            struct pd_address address, uint64_t tag)
{
    struct pd_cached_frame *pair = pair_of(builder, address.value), entry = pair[1];
    if (!is_hit(builder, &entry, address.value, tag)) {
        entry = (struct pd_cached_frame){.address = address.value, .tag = tag};
        TRY(find_frame(builder, process, address, &entry.frame));
        uint32_t object = builder->profile->frames.items[entry.frame].object;
        if ((process->jit && object == process->jit->id) ||
            (process->has_jitdump && address.mode == MODE_USER))
            entry.jit_epoch = builder->jits->epoch + 1;
        if (!object && address.mode == MODE_USER)
            entry.tag = 0;
    }
    pair[1] = pair[0];
    pair[0] = entry;
    return NULL;
}

static inline perfdata_error *cached_frame(struct pd_builder *builder, struct pd_process *process,
                                           struct pd_address address, uint32_t *frame)
{
    uint64_t stamp =
        address.mode == MODE_USER ? process->mapped_stamp : builder->machine->kernel_stamp;
    uint64_t tag = (stamp + 1) << 4 | address.mode << 1 | address.is_return;
    const struct pd_cached_frame *entry = pair_of(builder, address.value);
    if (!is_hit(builder, entry, address.value, tag))
        TRY(fill_entry(builder, process, address, tag));
    *frame = entry->frame;
    return NULL;
}

perfdata_error *pd_builder_frame(struct pd_builder *builder, struct pd_process *process,
                                 struct pd_address address, uint32_t *frame)
{
    return cached_frame(builder, process, address, frame);
}

perfdata_error *pd_builder_label(struct pd_builder *builder, enum pd_label label, uint32_t *stack)
{
    uint32_t frame = 0;
    TRY(intern_frame(builder, &(struct pd_frame){.offset = label, .kind = PD_FRAME_LABEL}, &frame));
    *stack = 0;
    return pd_descend(builder->profile, &builder->branches, frame, stack);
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
                      recent->jit_epoch == builder->jits->epoch &&
                      recent->kernel_stamp == builder->machine->kernel_stamp;
    size_t depth = 0, shared = comparable ? MIN(recent->steps.count, trace->count) : 0;
    TRY(VEC_RESERVE(&recent->steps, trace->count));
    recent->stamp = process->stamp;
    recent->kernel_stamp = builder->machine->kernel_stamp;
    recent->root = stack;
    recent->jit_epoch = builder->jits->epoch;
    recent->steps.count = trace->count;

    struct step *steps = recent->steps.items;
    const struct pd_address *outermost = &trace->addresses[MAX(trace->count, 1) - 1];
    while (depth < shared && !memcmp(&steps[depth].address, outermost - depth, sizeof *outermost))
        stack = steps[depth++].stack;
    for (size_t ahead = depth; ahead < trace->count; ahead++)
        __builtin_prefetch(pair_of(builder, (outermost - ahead)->value));
    for (; depth < trace->count; depth++) {
        uint32_t frame;
        struct pd_address address = *(outermost - depth);
        if (!stack && process->jit && address.is_return)
            TRY(recognise_planted(builder, process, &address));
        TRY(cached_frame(builder, process, address, &frame));
        TRY(pd_descend(builder->profile, &builder->branches, frame, &stack));
        steps[depth] = (struct step){*(outermost - depth), stack};
    }
    *result = stack;
    return NULL;
}
