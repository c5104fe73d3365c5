/* A node stands for a set of cursors: places in the stacks that the same path of functions leads
 * to. Its children come from moving each cursor one function on, and grouping by function. The
 * costliest candidate is always taken next, so the tree can stop at any size. */
#include "analysis/tree.h"

enum { LOOKAHEAD = 16 }; /* cursors whose nodes are on their way to the cache */

/* It has all that it needs of its frame, since each node that is read is a cache miss. */
struct cursor {
    struct pd_cost cost;
    uint32_t location;
    uint32_t innermost : 31, is_inferred : 1; /* all its cost is */
    uint32_t outermost : 31, has_joined_callers : 1;
    uint32_t node; /* of the subtree: going down its own, and going up its caller's */
};

typedef VEC(struct cursor) cursor_list;

struct candidate {
    struct pd_cost total;
    cursor_list cursors;
    uint32_t parent, function, depth;
    bool has_lines; /* some cursor's location has a file or a line */
};

struct builder {
    const struct pd_subtree *subtree;
    const struct pd_profile *profile;
    struct pd_tree_options options;
    pd_tree *tree;
    uint32_t depth; /* of the last node */
    VEC(struct candidate) heap, children;
    /* Going up, a cursor leads to one at most. So the child with the first takes over its parent's
     * list. */
    cursor_list heirloom;
    uint32_t *child_of;  /* by function: its place in `children`, from 1 */
    uint32_t *line_of;   /* by location: the location that stands for its line */
    struct pd_map lines; /* the same, by file and line */
    uint64_t *joined;    /* by node: the period of the joins before it; NULL if there are none */
    uint64_t *heat;      /* by such a location */
};

static uint32_t outermost(const struct pd_subtree_node *node)
{
    return node->first_location + node->levels - 1;
}

/* Of a child of the last node. */
static bool is_wanted(const struct builder *builder, uint32_t function)
{
    const struct pd_tree_options *options = &builder->options;
    if (builder->depth < options->focus_depth)
        return function == options->focus[builder->depth];
    return !options->max_depth || builder->depth < options->max_depth;
}

static perfdata_error *add_cursor(struct builder *builder, struct cursor cursor)
{
    const struct pd_location *location = &builder->profile->locations.items[cursor.location];
    uint32_t function = location->function;
    if (!builder->child_of[function]) {
        TRY(VEC_PUSH(&builder->children, (struct candidate){.cursors = builder->heirloom,
                                                            .parent = builder->tree->count - 1,
                                                            .function = function,
                                                            .depth = builder->depth + 1}));
        builder->child_of[function] = builder->children.count;
        builder->heirloom = (cursor_list){0};
    }
    struct candidate *child = &builder->children.items[builder->child_of[function] - 1];
    pd_cost_add(&child->total, cursor.cost);
    child->has_lines |= (location->file | location->line) != 0;
    if (!is_wanted(builder, function))
        return NULL;
    /* Going up, paths join. Cursors keep the subtree's order, so those that meet are neighbours. */
    struct cursor *last = child->cursors.count ? VEC_LAST(&child->cursors) : NULL;
    if (!last || last->node != cursor.node || last->location != cursor.location ||
        last->is_inferred != cursor.is_inferred ||
        last->has_joined_callers != cursor.has_joined_callers)
        return VEC_PUSH(&child->cursors, cursor);
    pd_cost_add(&last->cost, cursor.cost);
    return NULL;
}

static perfdata_error *add_callees(struct builder *builder, uint32_t node)
{
    const struct pd_subtree *subtree = builder->subtree;
    for (uint32_t child = node + 1; child < subtree->nodes[node].end;
         child = subtree->nodes[child].end) {
        struct cursor cursor = {.cost = pd_cost_under(subtree, child),
                                .location = outermost(&subtree->nodes[child]),
                                .innermost = subtree->nodes[child].first_location,
                                .outermost = outermost(&subtree->nodes[child]),
                                .is_inferred = subtree->nodes[child].inference & PD_RESTORED,
                                .node = child};
        if (cursor.cost.samples)
            TRY(add_cursor(builder, cursor));
    }
    return NULL;
}

static perfdata_error *add_innermost(struct builder *builder, uint32_t node, struct pd_cost cost,
                                     bool is_joined)
{
    const struct pd_subtree_node *at = &builder->subtree->nodes[node];
    struct cursor cursor = {.cost = cost,
                            .location = at->first_location,
                            .innermost = at->first_location,
                            .outermost = outermost(at),
                            .is_inferred = is_joined || at->inference & PD_RESTORED,
                            .has_joined_callers = is_joined || at->inference & PD_JOINED,
                            .node = at->parent};
    return node ? add_cursor(builder, cursor) : NULL;
}

static perfdata_error *advance(struct builder *builder, struct cursor cursor)
{
    if (!builder->options.bottom_up) {
        if (cursor.location-- == cursor.innermost)
            return add_callees(builder, cursor.node);
    } else if (cursor.location++ == cursor.outermost) {
        return add_innermost(builder, cursor.node, cursor.cost, cursor.has_joined_callers);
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
    if (builder->depth == builder->options.focus_depth)
        builder->options.min_period =
            MAX(builder->options.min_period,
                (uint64_t)MIN((double)node->total.period * builder->options.min_share, 0x1p63));
    VEC_FOREACH (child, &builder->children) {
        builder->child_of[child->function] = 0;
        pd_cost_add(&node->self, (struct pd_cost){-child->total.samples, -child->total.period});
        if (child->cursors.count && child->total.period >= builder->options.min_period)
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

static uint64_t inferred_period(const struct builder *builder, const struct candidate *chosen)
{
    uint64_t period = 0;
    if (!builder->profile->functions.items[chosen->function].object)
        return 0;
    VEC_FOREACH (cursor, &chosen->cursors) {
        if (cursor->is_inferred)
            period += cursor->cost.period;
        else if (builder->joined)
            period += builder->joined[builder->subtree->nodes[cursor->node].end] -
                      builder->joined[cursor->node + 1];
    }
    return period;
}

/* Going down, the joins that a frame is above are those among its descendants. */
static perfdata_error *sum_joins(struct builder *builder)
{
    const struct pd_subtree *subtree = builder->subtree;
    bool has_any = false;
    VEC_FOREACH (frame, &builder->profile->frames)
        has_any |= frame->inference & PD_JOINED;
    if (!has_any || builder->options.bottom_up)
        return NULL;
    TRY_ALLOC(builder->joined = calloc(subtree->count + 1, sizeof *builder->joined));
    for (uint32_t node = 0; node < subtree->count; node++)
        builder->joined[node + 1] =
            builder->joined[node] +
            (subtree->nodes[node].inference & PD_JOINED ? pd_cost_under(subtree, node).period : 0);
    return NULL;
}

static perfdata_error *add_node(struct builder *builder, const struct candidate *chosen)
{
    builder->depth = chosen->depth;
    const struct cursor *best = chosen->cursors.items;
    if (chosen->has_lines) {
        TRY(number_lines(builder, chosen));
        best = hottest(builder, chosen);
    }
    TRY(VEC_PUSH(builder->tree, (struct pd_tree_node){
                                    .total = chosen->total,
                                    .inferred = inferred_period(builder, chosen),
                                    .parent = chosen->parent,
                                    .location = best->location,
                                    .inlined = best->location != best->outermost,
                                }));
    VEC_FOREACH (cursor, &chosen->cursors) {
        if (VEC_LAST(&chosen->cursors) - cursor >= LOOKAHEAD)
            __builtin_prefetch(&builder->subtree->nodes[cursor[LOOKAHEAD].node]);
        TRY(advance(builder, *cursor));
    }
    return queue_children(builder);
}

static perfdata_error *add_root(struct builder *builder)
{
    const struct pd_subtree *subtree = builder->subtree;
    TRY(VEC_PUSH(builder->tree, (struct pd_tree_node){.total = pd_cost_under(subtree, 0)}));
    if (!builder->options.bottom_up)
        TRY(add_callees(builder, 0));
    for (uint32_t node = 0; builder->options.bottom_up && node < subtree->count; node++)
        if (pd_has_own_cost(subtree, node))
            TRY(add_innermost(builder, node, pd_own_cost(subtree, node), false));
    return queue_children(builder);
}

static perfdata_error *build(struct builder *builder)
{
    const struct pd_profile *profile = builder->profile;
    TRY_ALLOC(builder->child_of = calloc(profile->functions.count, sizeof *builder->child_of));
    TRY_ALLOC(builder->heat = calloc(profile->locations.count, sizeof *builder->heat));
    TRY_ALLOC(builder->line_of = calloc(profile->locations.count, sizeof *builder->line_of));
    TRY(sum_joins(builder));
    TRY(add_root(builder));
    size_t most = builder->options.max_nodes ? builder->options.max_nodes : UINT32_MAX - 1;
    while (builder->heap.count && builder->tree->count <= most) {
        TRY(pd_stop_check_at(builder->options.stop, builder->tree->count - 1));
        struct candidate chosen = pop(builder);
        if (builder->options.bottom_up)
            builder->heirloom =
                (cursor_list){.items = chosen.cursors.items, .capacity = chosen.cursors.capacity};
        perfdata_error *error = add_node(builder, &chosen);
        VEC_FREE(builder->options.bottom_up ? &builder->heirloom : &chosen.cursors);
        TRY(error);
    }
    return NULL;
}

perfdata_error *pd_tree_build(const struct pd_subtree *subtree, struct pd_tree_options options,
                              pd_tree *tree)
{
    struct builder builder = {
        .subtree = subtree, .profile = subtree->profile, .options = options, .tree = tree};
    perfdata_error *error = build(&builder);
    VEC_FOREACH (candidate, &builder.heap)
        VEC_FREE(&candidate->cursors);
    VEC_FOREACH (candidate, &builder.children)
        VEC_FREE(&candidate->cursors);
    VEC_FREE(&builder.heap);
    VEC_FREE(&builder.children);
    free(builder.child_of);
    free(builder.heat);
    free(builder.joined);
    free(builder.line_of);
    pd_map_free(&builder.lines);
    return error;
}
