/* A node stands for a set of cursors: places in the stacks that the same path of functions leads
 * to. Its children come from moving each cursor one function on, and grouping by function. The
 * costliest candidate is always taken next, so the tree can stop at any size. */
#include "analysis/tree.h"

struct cursor {
    struct pd_cost cost;
    uint32_t stack, location;
};

struct candidate {
    struct pd_cost total;
    VEC(struct cursor) cursors;
    uint32_t parent, function;
};

/* A stack that the weights reach, as seen from its caller. */
struct branch {
    struct pd_cost total;
    uint32_t first_child, next_sibling;
};

struct builder {
    const struct pd_profile *profile;
    struct pd_tree_options options;
    pd_tree *tree;
    VEC(struct candidate) heap, children;
    uint32_t *child_of;      /* by function: its place in `children`, from 1 */
    uint32_t *line_of;       /* by location: the location that stands for its line */
    struct pd_map lines;     /* the same, by file and line */
    uint64_t *heat;          /* by such a location */
    struct branch *branches; /* by stack; top-down only */
};

static const struct pd_frame *frame_of(const struct builder *builder, uint32_t stack)
{
    return &builder->profile->frames.items[builder->profile->stacks.items[stack].frame];
}

static uint32_t outermost(const struct pd_frame *frame)
{
    return frame->first_location + frame->levels - 1;
}

/* Each weight adds a run of new branches, from its stack up to one that is known. Going through
 * the runs backwards therefore meets every child before its parent. */
static perfdata_error *grow_branches(struct builder *builder, const pd_weights *weights)
{
    const struct pd_stack *stacks = builder->profile->stacks.items;
    struct branch *branches = calloc(builder->profile->stacks.count, sizeof *branches);
    TRY_ALLOC(builder->branches = branches);
    AUTO_FREE uint32_t *lengths = calloc(weights->count + 1, sizeof *lengths);
    TRY_ALLOC(lengths);
    for (size_t i = 0; i < weights->count; i++) {
        uint32_t stack = weights->items[i].stack;
        bool known = branches[stack].first_child;
        branches[stack].total = weights->items[i].cost;
        for (; stack && !known; stack = stacks[stack].parent, lengths[i]++) {
            struct branch *parent = &branches[stacks[stack].parent];
            known = parent->first_child || parent->total.samples;
            branches[stack].next_sibling = parent->first_child;
            parent->first_child = stack;
        }
    }
    for (size_t i = weights->count; i--;)
        for (uint32_t stack = weights->items[i].stack; lengths[i]--; stack = stacks[stack].parent)
            pd_cost_add(&branches[stacks[stack].parent].total, branches[stack].total);
    return NULL;
}

static perfdata_error *add_cursor(struct builder *builder, struct cursor cursor)
{
    uint32_t function = builder->profile->locations.items[cursor.location].function;
    if (!builder->child_of[function]) {
        TRY(VEC_PUSH(&builder->children,
                     (struct candidate){.parent = builder->tree->count - 1, .function = function}));
        builder->child_of[function] = builder->children.count;
    }
    struct candidate *child = &builder->children.items[builder->child_of[function] - 1];
    pd_cost_add(&child->total, cursor.cost);
    return VEC_PUSH(&child->cursors, cursor);
}

static perfdata_error *add_callees(struct builder *builder, uint32_t stack)
{
    const struct branch *branches = builder->branches;
    for (uint32_t child = branches[stack].first_child; child; child = branches[child].next_sibling)
        TRY(add_cursor(builder, (struct cursor){branches[child].total, child,
                                                outermost(frame_of(builder, child))}));
    return NULL;
}

static perfdata_error *add_innermost(struct builder *builder, uint32_t stack, struct pd_cost cost)
{
    if (!stack)
        return NULL;
    return add_cursor(builder,
                      (struct cursor){cost, stack, frame_of(builder, stack)->first_location});
}

static perfdata_error *advance(struct builder *builder, struct cursor cursor)
{
    const struct pd_frame *frame = frame_of(builder, cursor.stack);
    if (!builder->options.bottom_up) {
        if (cursor.location-- == frame->first_location)
            return add_callees(builder, cursor.stack);
    } else if (cursor.location++ == outermost(frame)) {
        return add_innermost(builder, builder->profile->stacks.items[cursor.stack].parent,
                             cursor.cost);
    }
    return add_cursor(builder, cursor);
}

static bool goes_before(const struct candidate *a, const struct candidate *b)
{
    if (a->total.period != b->total.period)
        return a->total.period > b->total.period;
    return a->parent != b->parent ? a->parent < b->parent : a->function < b->function;
}

/* The heap has room. */
static void push(struct builder *builder, struct candidate candidate)
{
    struct candidate *heap = builder->heap.items;
    size_t at = builder->heap.count++;
    for (; at && goes_before(&candidate, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

static struct candidate pop(struct builder *builder)
{
    struct candidate *heap = builder->heap.items, first = heap[0];
    size_t count = --builder->heap.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

/* What did not go on to a child of the last node is its own. */
static perfdata_error *queue_children(struct builder *builder)
{
    TRY(VEC_RESERVE(&builder->heap, builder->heap.count + builder->children.count));
    struct pd_tree_node *node = VEC_LAST(builder->tree);
    node->self = node->total;
    VEC_FOREACH (child, &builder->children) {
        builder->child_of[child->function] = 0;
        pd_cost_add(&node->self, (struct pd_cost){-child->total.samples, -child->total.period});
        if (child->total.period >= builder->options.min_period)
            push(builder, *child);
        else
            VEC_FREE(&child->cursors);
    }
    builder->children.count = 0;
    return NULL;
}

/* Each instruction has its own location. The first that is met on a line stands for the line. */
static perfdata_error *number_lines(struct builder *builder, const struct candidate *chosen)
{
    const struct pd_location *locations = builder->profile->locations.items;
    VEC_FOREACH (cursor, &chosen->cursors) {
        uint32_t *line = &builder->line_of[cursor->location];
        if (*line)
            continue;
        uint64_t key =
            (uint64_t)locations[cursor->location].file << 32 | locations[cursor->location].line;
        if (!(*line = pd_map_get(&builder->lines, key)))
            TRY(pd_map_add(&builder->lines, key, *line = cursor->location));
    }
    return NULL;
}

static const struct cursor *hottest(const struct builder *builder, const struct candidate *chosen)
{
    const struct cursor *best = chosen->cursors.items;
    const uint32_t *line_of = builder->line_of;
    VEC_FOREACH (cursor, &chosen->cursors) {
        builder->heat[line_of[cursor->location]] += cursor->cost.period;
        if (builder->heat[line_of[cursor->location]] > builder->heat[line_of[best->location]])
            best = cursor;
    }
    VEC_FOREACH (cursor, &chosen->cursors)
        builder->heat[line_of[cursor->location]] = 0;
    return best;
}

static perfdata_error *add_node(struct builder *builder, const struct candidate *chosen)
{
    TRY(number_lines(builder, chosen));
    const struct cursor *best = hottest(builder, chosen);
    TRY(VEC_PUSH(builder->tree,
                 (struct pd_tree_node){
                     .total = chosen->total,
                     .parent = chosen->parent,
                     .stack = best->stack,
                     .location = best->location,
                     .inlined = best->location != outermost(frame_of(builder, best->stack)),
                 }));
    VEC_FOREACH (cursor, &chosen->cursors)
        TRY(advance(builder, *cursor));
    return queue_children(builder);
}

static perfdata_error *add_root(struct builder *builder, const pd_weights *weights)
{
    TRY(VEC_EXTEND(builder->tree, 1));
    VEC_FOREACH (weight, weights) {
        pd_cost_add(&builder->tree->items[0].total, weight->cost);
        if (builder->options.bottom_up)
            TRY(add_innermost(builder, weight->stack, weight->cost));
    }
    if (!builder->options.bottom_up) {
        TRY(grow_branches(builder, weights));
        TRY(add_callees(builder, 0));
    }
    return queue_children(builder);
}

static perfdata_error *build(struct builder *builder, const pd_weights *weights)
{
    const struct pd_profile *profile = builder->profile;
    TRY_ALLOC(builder->child_of = calloc(profile->functions.count, sizeof *builder->child_of));
    TRY_ALLOC(builder->heat = calloc(profile->locations.count, sizeof *builder->heat));
    TRY_ALLOC(builder->line_of = calloc(profile->locations.count, sizeof *builder->line_of));
    TRY(add_root(builder, weights));
    size_t most = builder->options.max_nodes ? builder->options.max_nodes : UINT32_MAX - 1;
    while (builder->heap.count && builder->tree->count <= most) {
        TRY(pd_stop_check_at(builder->options.stop, builder->tree->count - 1));
        struct candidate chosen = pop(builder);
        perfdata_error *error = add_node(builder, &chosen);
        VEC_FREE(&chosen.cursors);
        TRY(error);
    }
    return NULL;
}

perfdata_error *pd_tree_build(const struct pd_profile *profile, const pd_weights *weights,
                              struct pd_tree_options options, pd_tree *tree)
{
    struct builder builder = {.profile = profile, .options = options, .tree = tree};
    perfdata_error *error = build(&builder, weights);
    VEC_FOREACH (candidate, &builder.heap)
        VEC_FREE(&candidate->cursors);
    VEC_FOREACH (candidate, &builder.children)
        VEC_FREE(&candidate->cursors);
    VEC_FREE(&builder.heap);
    VEC_FREE(&builder.children);
    free(builder.child_of);
    free(builder.heat);
    free(builder.line_of);
    pd_map_free(&builder.lines);
    free(builder.branches);
    return error;
}
