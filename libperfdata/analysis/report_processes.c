/* The tree of processes, with their commands, times and costs. It takes a pass over the samples. */
#include "analysis/report.h"
#include "base/sort.h"

/* A life that is no process's has none. */
struct node {
    struct pd_total cost;
    uint64_t start, end;
    bool is_process, has_live_thread;
    uint32_t parent, first_child, next_sibling, depth;
    double weight; /* the largest share of the cost or of the time, here or below */
};
typedef VEC(struct node) nodes;

static perfdata_error *add_costs(perfdata_selection *selection, nodes *tree)
{
    const struct pd_snapshot *snapshot = selection->snapshot;
    AUTO(pd_scan_free) struct pd_scan scan = {.selection = selection};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            pd_cost_add(&tree->items[snapshot->lives.items[snapshot->tasks.items[sample->task].life]
                                         .process]
                             .cost.self,
                        pd_sample_cost(sample));
    } while (scan.origin);
    return NULL;
}

/* A process lasts until its last thread ends. A parent comes before its child, so there is no ring.
 */
static void add_lives(const struct pd_snapshot *snapshot, nodes *tree)
{
    const struct pd_life *lives = snapshot->lives.items;
    for (uint32_t i = 1; i < snapshot->lives.count; i++) {
        struct node *node = &tree->items[lives[i].process];
        uint32_t parent = lives[lives[i].parent].process;
        node->end = MAX(node->end, lives[i].end);
        node->has_live_thread |= !lives[i].end;
        if (lives[i].process != i)
            continue;
        node->is_process = true;
        node->start = lives[i].start;
        node->parent = parent < i && tree->items[parent].is_process ? parent : 0;
        node->depth = node->parent ? tree->items[parent].depth + 1 : 0;
    }
}

/* The part of the chosen times in which it was alive. */
static double share_of_time(const perfdata_selection *selection, const struct node *node)
{
    const struct pd_description *description = &selection->snapshot->recording.description;
    double first = (double)pd_integer_of(description->first_time_ns),
           last = (double)pd_integer_of(description->last_time_ns);
    double from = first + (double)selection->filter.from_ns;
    double to = selection->filter.to_ns ? MIN(first + (double)selection->filter.to_ns, last) : last;
    double alive =
        MIN(node->has_live_thread ? to : (double)node->end, to) - MAX((double)node->start, from);
    return node->start && to > from ? alive / (to - from) : -1;
}

static void add_up(const perfdata_selection *selection, nodes *tree)
{
    for (uint32_t i = tree->count; --i;) {
        struct node *node = &tree->items[i], *parent = &tree->items[node->parent];
        if (!node->is_process)
            continue;
        pd_cost_add(&node->cost.total, node->cost.self);
        pd_cost_add(&parent->cost.total, node->cost.total);
        node->weight = MAX(node->weight, (double)node->cost.total.period /
                                             (double)MAX(selection->summary.period, 1));
        if (selection->kept_tasks[selection->snapshot->lives.items[i].task])
            node->weight = MAX(node->weight, share_of_time(selection, node));
        parent->weight = MAX(parent->weight, node->weight);
        node->next_sibling = parent->first_child;
        parent->first_child = i;
    }
}

/* Leaves a weight only to the nodes that the options keep. Of equal ones a parent goes first. */
static perfdata_error *prune(const struct perfdata_report_options *options, nodes *tree)
{
    AUTO_VEC VEC(struct pd_map_slot) order = {0};
    for (uint32_t i = 1; i < tree->count; i++)
        if (tree->items[i].is_process)
            TRY(VEC_PUSH(&order, (struct pd_map_slot){
                                     ~(uint64_t)(MIN(tree->items[i].weight, 1) * 0x1p62), {i}}));
    TRY(VEC_SORT(&order));
    for (size_t i = 0; i < order.count; i++) {
        struct node *node = &tree->items[order.items[i].value];
        if (100 * node->weight < options->min_percent || i >= (options->limit ?: SIZE_MAX))
            node->weight = 0;
    }
    return NULL;
}

static perfdata_error *add_row(struct pd_report *report, uint32_t life, const struct node *node)
{
    const struct pd_snapshot *snapshot = report->selection->snapshot;
    const struct pd_task *task = &snapshot->tasks.items[snapshot->lives.items[life].task];
    struct pd_sample_origin origin = pd_selection_origin(report->selection);
    const struct pd_value values[] = {
        pd_string(task->command),
        pd_string(task->comm),
        pd_if_known(task->pid),
        pd_integer(node->depth),
        PD_INTEGER_IF(node->start, pd_elapsed(&origin, (int64_t)node->start)),
        PD_INTEGER_IF(node->start && !node->has_live_thread && node->end >= node->start,
                      node->end - node->start),
    };
    struct pd_value *copy = pd_arena_alloc(&report->arena, sizeof values);
    TRY_ALLOC(copy);
    return VEC_PUSH(
        &report->rows,
        (struct pd_report_row){.cost = node->cost, .values = memcpy(copy, values, sizeof values)});
}

perfdata_error *pd_report_process_tree(struct pd_report *report)
{
    perfdata_selection *selection = report->selection;
    AUTO_VEC nodes tree = {0};
    if (selection->recordings.count > 1)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "a process tree is of one recording; --by command adds several up");
    TRY(pd_selection_load(selection));
    TRY(VEC_EXTEND(&tree, selection->snapshot->lives.count));
    add_lives(selection->snapshot, &tree);
    TRY(add_costs(selection, &tree));
    add_up(selection, &tree);
    TRY(prune(&report->options, &tree));
    for (uint32_t i = tree.items->first_child; i;) {
        if (tree.items[i].weight > 0)
            TRY(add_row(report, i, &tree.items[i]));
        uint32_t next = tree.items[i].first_child;
        for (; !next && i; i = tree.items[i].parent)
            next = tree.items[i].next_sibling;
        i = next;
    }
    return report->rows.count || selection->snapshot->lives.count > 1
               ? NULL
               : pd_report_warn(report, "the recording has no processes");
}
