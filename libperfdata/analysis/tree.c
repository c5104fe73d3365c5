/* A node stands for a set of cursors: places in the stacks that the same path of functions leads
 * to. Its children come from moving each cursor one function on, and grouping by function. The
 * costliest candidate is always taken next, so the tree can stop at any size. */
#include "analysis/tree.h"

enum { LOOKAHEAD = 16 };      /* cursors whose stacks are on their way to the cache */
enum { WORTH_GOING_ON = 16 }; /* cursors */

struct cursor {
    struct pd_cost cost;
    uint32_t stack, location;
    union {
        uint32_t node;  /* of the subtree, going down */
        uint32_t frame; /* going up, only while it moves */
    };
    uint16_t levels_left; /* of its frame, after this one */
    bool is_inferred;     /* all its cost is */
    bool has_joined_callers;
};

/* What a cursor needs as it enters a frame, in little room. All zero is not yet known. */
struct entrance {
    uint32_t location, function;
    uint16_t levels_left;
    uint8_t inference;
    bool has_lines;
};

typedef VEC(struct cursor) cursor_list;

/* It has cursors, until it is expanded. */
struct candidate {
    struct pd_cost total;
    cursor_list cursors;
    struct expansion *expansion;
    uint32_t parent, function, depth;
    uint32_t coming; /* cursors, while its parent is expanded */
    bool has_lines;  /* some cursor's location has a file or a line */
    bool may_be_inferred;
};

/* A candidate's node, and those of its children that may be wanted. */
struct expansion {
    struct pd_tree_node node;
    size_t count;
    struct candidate children[];
};

struct builder {
    const struct pd_subtree *subtree;
    const struct pd_profile *profile;
    struct pd_tree_options options;
    pd_tree *tree;
    uint32_t depth; /* of the candidate that is being expanded */
    VEC(struct candidate) heap, children;
    VEC(struct candidate *) to_expand;
    cursor_list moved;          /* the cursors of those children, */
    VEC(uint32_t) owners;       /* and the place of each one's child */
    struct entrance *entrances; /* by frame */
    uint32_t *child_of;         /* by function: its place in `children`, from 1 */
    uint32_t *line_of;          /* by location: the location that stands for its line */
    struct pd_map lines;        /* the same, by file and line */
    uint64_t *joined; /* by node: the period of the joins before it; NULL if there are none */
    uint64_t *heat;   /* by such a location */
};

/* Of a child of the candidate that is being expanded. */
static bool is_wanted(const struct builder *builder, uint32_t function)
{
    const struct pd_tree_options *options = &builder->options;
    if (builder->depth < options->focus_depth)
        return function == options->focus[builder->depth];
    return !options->max_depth || builder->depth < options->max_depth;
}

static struct entrance entrance_at(const struct builder *builder, uint32_t number)
{
    const struct pd_location *location = &builder->profile->locations.items[number];
    return (struct entrance){.location = number,
                             .function = location->function,
                             .has_lines = location->file || location->line};
}

static inline struct entrance enter(const struct builder *builder, uint32_t number)
{
    struct entrance *entrance = &builder->entrances[number];
    if (__builtin_expect(!entrance->function, 0)) {
        const struct pd_frame *frame = &builder->profile->frames.items[number];
        *entrance = entrance_at(builder, frame->first_location +
                                             (builder->options.bottom_up ? 0 : frame->levels - 1));
        entrance->levels_left = frame->levels - 1;
        entrance->inference = frame->inference;
    }
    return *entrance;
}

/* Counts a cursor for the child of its function, and returns that one's place. There is room. */
static inline uint32_t count_cursor(struct builder *builder, struct entrance at,
                                    const struct cursor *cursor)
{
    uint32_t place = builder->child_of[at.function];
    if (!place) {
        builder->children.items[builder->children.count] =
            (struct candidate){.function = at.function,
                               .depth = builder->depth + 1,
                               .may_be_inferred = builder->joined};
        place = builder->child_of[at.function] = ++builder->children.count;
    }
    struct candidate *child = &builder->children.items[place - 1];
    pd_cost_add(&child->total, cursor->cost);
    child->may_be_inferred |= cursor->is_inferred;
    child->has_lines |= at.has_lines;
    child->coming++;
    return place - 1;
}

static inline perfdata_error *move_down(struct builder *builder, struct cursor cursor,
                                        struct entrance at)
{
    cursor.location = at.location;
    TRY(VEC_PUSH(&builder->moved, cursor));
    return VEC_PUSH(&builder->owners, count_cursor(builder, at, &cursor));
}

static inline perfdata_error *enter_callee(struct builder *builder, uint32_t node, uint32_t stack,
                                           uint32_t frame, struct pd_cost cost)
{
    struct entrance at = enter(builder, frame);
    return move_down(builder,
                     (struct cursor){.cost = cost,
                                     .stack = stack,
                                     .node = node,
                                     .levels_left = at.levels_left,
                                     .is_inferred = at.inference & PD_RESTORED},
                     at);
}

static perfdata_error *enter_callees(struct builder *builder, uint32_t node)
{
    const struct pd_subtree *subtree = builder->subtree;
    for (uint32_t child = node + 1; child < subtree->nodes[node].end;
         child = subtree->nodes[child].end) {
        struct pd_cost cost = pd_cost_under(subtree, child);
        if (cost.samples)
            TRY(enter_callee(builder, child, subtree->nodes[child].first_stack,
                             subtree->nodes[child].first_frame, cost));
    }
    return NULL;
}

static perfdata_error *go_down(struct builder *builder, const cursor_list *cursors)
{
    const struct pd_subtree_node *nodes = builder->subtree->nodes;
    VEC_FOREACH (next, cursors) {
        struct cursor cursor = *next;
        if (VEC_LAST(cursors) - next >= LOOKAHEAD) {
            __builtin_prefetch(&nodes[next[LOOKAHEAD].node]);
            __builtin_prefetch(&builder->profile->stacks.items[next[LOOKAHEAD].stack + 1]);
        }
        if (cursor.levels_left--)
            TRY(move_down(builder, cursor, entrance_at(builder, cursor.location - 1)));
        else if (cursor.stack < nodes[cursor.node].last_stack)
            TRY(enter_callee(builder, cursor.node, cursor.stack + 1,
                             builder->profile->stacks.items[cursor.stack + 1].frame, cursor.cost));
        else
            TRY(enter_callees(builder, cursor.node));
    }
    return NULL;
}

static inline struct cursor enter_caller(struct cursor cursor, struct entrance at)
{
    cursor.location = at.location;
    cursor.levels_left = at.levels_left;
    cursor.is_inferred = cursor.has_joined_callers || at.inference & PD_RESTORED;
    cursor.has_joined_callers |= (at.inference & PD_JOINED) != 0;
    return cursor;
}

/* Moves the cursors in their list, which becomes `moved`. The first pass has few branches, so that
 * its cache misses overlap. */
static perfdata_error *go_up(struct builder *builder, cursor_list *cursors)
{
    enum { AT_ONCE = 256 };
    const struct pd_stack *stacks = builder->profile->stacks.items;
    size_t kept = 0;
    SWAP(*cursors, builder->moved);
    cursor_list *list = &builder->moved;
    TRY(VEC_RESERVE(&builder->owners, list->count));
    for (size_t first = 0; first < list->count; first += AT_ONCE) {
        struct cursor *end = &list->items[MIN(first + AT_ONCE, list->count)];
        for (struct cursor *cursor = &list->items[first]; cursor < end; cursor++) {
            if (!cursor->levels_left)
                cursor->stack = stacks[cursor->stack].parent;
            cursor->frame = stacks[cursor->stack].frame;
            __builtin_prefetch(&builder->entrances[cursor->frame]);
        }
        for (const struct cursor *next = &list->items[first]; next < end; next++) {
            struct cursor cursor = *next;
            struct entrance at;
            if (cursor.levels_left) {
                at = entrance_at(builder, cursor.location + 1);
                cursor.location++;
                cursor.levels_left--;
            } else if (cursor.stack) {
                cursor = enter_caller(cursor, at = enter(builder, cursor.frame));
            } else {
                continue;
            }
            builder->owners.items[kept] = count_cursor(builder, at, &cursor);
            list->items[kept++] = cursor;
        }
    }
    list->count = builder->owners.count = kept;
    return NULL;
}

/* Going up, paths join. Cursors keep the subtree's order, so those that meet are neighbours. */
static inline void hand_on(cursor_list *list, struct cursor cursor)
{
    struct cursor *last = list->count ? VEC_LAST(list) : NULL;
    if (last && last->stack == cursor.stack && last->location == cursor.location &&
        last->is_inferred == cursor.is_inferred &&
        last->has_joined_callers == cursor.has_joined_callers)
        pd_cost_add(&last->cost, cursor.cost);
    else
        list->items[list->count++] = cursor;
}

static bool is_kept(const struct builder *builder, const struct candidate *child)
{
    return is_wanted(builder, child->function) &&
           child->total.period >= builder->options.min_period;
}

/* Gives each wanted child its cursors. One that has most of them keeps the list that they are in.
 */
static perfdata_error *share_cursors(struct builder *builder)
{
    const struct cursor *moved = builder->moved.items;
    size_t count = builder->moved.count;
    builder->moved.count = builder->owners.count = 0;
    VEC_FOREACH (child, &builder->children) {
        if (!is_kept(builder, child))
            continue;
        if (child->coming > MAX(count, builder->moved.capacity / 2) / 2)
            SWAP(child->cursors, builder->moved);
        else
            TRY(VEC_RESERVE(&child->cursors, child->coming));
    }
    for (size_t i = 0; i < count; i++) {
        cursor_list *list = &builder->children.items[builder->owners.items[i]].cursors;
        if (list->items)
            hand_on(list, moved[i]);
    }
    return NULL;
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

static void begin_node(struct builder *builder, uint32_t depth, struct pd_cost total)
{
    builder->depth = depth;
    if (depth == builder->options.focus_depth)
        builder->options.min_period =
            MAX(builder->options.min_period,
                (uint64_t)MIN((double)total.period * builder->options.min_share, 0x1p63));
}

/* What did not go on to a child of the node is its own. */
static perfdata_error *keep_children(struct builder *builder, struct pd_tree_node node,
                                     struct expansion **result)
{
    size_t wanted = 0;
    node.self = node.total;
    VEC_FOREACH (child, &builder->children) {
        builder->child_of[child->function] = 0;
        pd_cost_add(&node.self, (struct pd_cost){-child->total.samples, -child->total.period});
        if (child->cursors.count)
            builder->children.items[wanted++] = *child;
    }
    builder->children.count = wanted;
    struct expansion *expansion = malloc(sizeof *expansion + wanted * sizeof *expansion->children);
    TRY_ALLOC(*result = expansion);
    *expansion = (struct expansion){node};
    VEC_FOREACH (child, &builder->children)
        expansion->children[expansion->count++] = *child;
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
    if (!chosen->may_be_inferred || !builder->profile->functions.items[chosen->function].object)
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
    if (!subtree->has_joins || builder->options.bottom_up)
        return NULL;
    TRY_ALLOC(builder->joined = calloc(subtree->count + 1, sizeof *builder->joined));
    for (uint32_t node = 0; node < subtree->count; node++)
        builder->joined[node + 1] =
            builder->joined[node] +
            (builder->profile->frames.items[subtree->nodes[node].first_frame].inference & PD_JOINED
                 ? pd_cost_under(subtree, node).period
                 : 0);
    return NULL;
}

static perfdata_error *expand(struct builder *builder, struct candidate *chosen)
{
    begin_node(builder, chosen->depth, chosen->total);
    const struct cursor *best = chosen->cursors.items;
    if (chosen->has_lines) {
        TRY(number_lines(builder, chosen));
        best = hottest(builder, chosen);
    }
    const struct pd_profile *profile = builder->profile;
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[best->stack].frame];
    struct pd_tree_node node = {
        .total = chosen->total,
        .inferred = inferred_period(builder, chosen),
        .location = best->location,
        .inlined = best->location != frame->first_location + frame->levels - 1,
    };
    TRY(builder->options.bottom_up ? go_up(builder, &chosen->cursors)
                                   : go_down(builder, &chosen->cursors));
    VEC_FREE(&chosen->cursors);
    TRY(share_cursors(builder));
    return keep_children(builder, node, &chosen->expansion);
}

/* Its costlier descendants will soon have their turn, and their stacks are in the cache only now.
 */
static perfdata_error *expand_ahead(struct builder *builder, struct candidate *chosen)
{
    uint64_t least = builder->options.min_period ? 0 : chosen->total.period / 2;
    TRY(VEC_PUSH(&builder->to_expand, chosen));
    for (size_t steps = 1; builder->to_expand.count; steps++) {
        struct candidate *next = builder->to_expand.items[--builder->to_expand.count];
        TRY(pd_stop_check_at(builder->options.stop, steps));
        TRY(expand(builder, next));
        struct expansion *expansion = next->expansion;
        for (struct candidate *child = expansion->children;
             child < expansion->children + expansion->count; child++)
            if (child->cursors.count >= WORTH_GOING_ON && child->total.period >= least)
                TRY(VEC_PUSH(&builder->to_expand, child));
    }
    return NULL;
}

static void free_candidate(struct candidate *candidate)
{
    for (size_t i = 0; candidate->expansion && i < candidate->expansion->count; i++)
        free_candidate(&candidate->expansion->children[i]);
    free(candidate->expansion);
    VEC_FREE(&candidate->cursors);
}

/* Takes the children out of its expansion. */
static perfdata_error *add_node(struct builder *builder, struct candidate *chosen)
{
    struct expansion *expansion = chosen->expansion;
    expansion->node.parent = chosen->parent;
    TRY(VEC_PUSH(builder->tree, expansion->node));
    TRY(VEC_RESERVE(&builder->heap, builder->heap.count + expansion->count));
    while (expansion->count) {
        expansion->children[--expansion->count].parent = builder->tree->count - 1;
        push(builder, expansion->children[expansion->count]);
    }
    return NULL;
}

/* Every stack with a cost has a cursor. They are counted first, so that only those of the wanted
 * children take memory. */
static perfdata_error *start_up(struct builder *builder)
{
    const struct pd_subtree *subtree = builder->subtree;
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        VEC_FOREACH (child, &builder->children)
            if (is_kept(builder, child))
                TRY(VEC_RESERVE_LARGE(&child->cursors, child->coming));
        for (uint32_t node = 1; node < subtree->count; node++) {
            const struct pd_subtree_node *own = &subtree->nodes[node];
            __builtin_prefetch(
                &builder->entrances[own[MIN(LOOKAHEAD, subtree->count - node)].last_frame]);
            if (!pd_has_own_cost(subtree, node))
                continue;
            struct entrance at = enter(builder, own->last_frame);
            struct cursor cursor = enter_caller(
                (struct cursor){.cost = pd_own_cost(subtree, node), .stack = own->last_stack}, at);
            if (!is_counted) {
                count_cursor(builder, at, &cursor);
                continue;
            }
            cursor_list *list =
                &builder->children.items[builder->child_of[at.function] - 1].cursors;
            if (list->items)
                list->items[list->count++] = cursor;
        }
    }
    return NULL;
}

static perfdata_error *add_root(struct builder *builder)
{
    AUTO(free_candidate) struct candidate root = {.total = pd_cost_under(builder->subtree, 0)};
    begin_node(builder, 0, root.total);
    TRY(builder->options.bottom_up ? start_up(builder)
                                   : enter_callees(builder, 0) ?: share_cursors(builder));
    TRY(keep_children(builder, (struct pd_tree_node){.total = root.total}, &root.expansion));
    return add_node(builder, &root);
}

static perfdata_error *build(struct builder *builder)
{
    const struct pd_profile *profile = builder->profile;
    TRY_ALLOC(builder->child_of = calloc(profile->functions.count, sizeof *builder->child_of));
    TRY_ALLOC(builder->heat = calloc(profile->locations.count, sizeof *builder->heat));
    TRY_ALLOC(builder->line_of = calloc(profile->locations.count, sizeof *builder->line_of));
    TRY_ALLOC(builder->entrances = calloc(profile->frames.count, sizeof *builder->entrances));
    TRY(VEC_RESERVE(&builder->children, profile->functions.count));
    TRY(sum_joins(builder));
    TRY(add_root(builder));
    size_t most = builder->options.max_nodes ? builder->options.max_nodes : UINT32_MAX - 1;
    while (builder->heap.count && builder->tree->count <= most) {
        TRY(pd_stop_check_at(builder->options.stop, builder->tree->count - 1));
        AUTO(free_candidate) struct candidate chosen = pop(builder);
        if (!chosen.expansion)
            TRY(expand_ahead(builder, &chosen));
        TRY(add_node(builder, &chosen));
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
        free_candidate(candidate);
    VEC_FOREACH (candidate, &builder.children)
        VEC_FREE(&candidate->cursors);
    VEC_FREE(&builder.heap);
    VEC_FREE(&builder.children);
    VEC_FREE(&builder.to_expand);
    VEC_FREE(&builder.moved);
    VEC_FREE(&builder.owners);
    free(builder.entrances);
    free(builder.child_of);
    free(builder.heat);
    free(builder.joined);
    free(builder.line_of);
    pd_map_free(&builder.lines);
    return error;
}
