/* The flame graph of a selection, as a page or a picture.
 *
 * A page cannot hold millions of stacks, so each tree keeps its costliest nodes. Every figure is
 * summed here from all the samples, and is exact whatever was left out. */
#include "analysis/groups.h"
#include "export/flame.h"
#include "export/output.h"

enum {
    TOP_DOWN_NODES = 60000,
    BOTTOM_UP_NODES = 20000,
    FEWEST_NODES = 500,
    LISTED_FUNCTIONS = 1000, /* by self cost, and as many by total */
    FEWEST_FUNCTIONS = 100,
    SVG_NODES = 20000,
    SVG_FINEST_SHARE = 4000, /* about a third of a pixel */
};

/* The parts of the picker. */
static const struct part {
    enum pd_grouping grouping;
    const char *heading;
    size_t most;
} parts[] = {
    {.grouping = PD_BY_PROCESS, .heading = "Processes", .most = 25},
    {.grouping = PD_BY_COMM, .heading = "Thread names", .most = 25},
    {.grouping = PD_BY_THREAD, .heading = "Threads", .most = 50},
};

/* The views of one part share this much of the nodes that the view of all samples has. */
static const double part_share = 0.5;

struct writer {
    struct pd_flame_builder builder;
    const struct perfdata_export_options *options;
    struct pd_subtree subtree; /* has the stack costs of the view that is being added */
    struct pd_map views;       /* from 1, by a hash of their stack costs */
};

static void free_writer(struct writer *writer)
{
    pd_flame_builder_free(&writer->builder);
    pd_subtree_free(&writer->subtree);
    pd_map_free(&writer->views);
}

static perfdata_error *add_tree(struct writer *writer, struct pd_tree_options options,
                                pd_flame_tree *boxes)
{
    AUTO_VEC pd_tree tree = {0};
    options.min_share = MAX(options.min_share, writer->options->min_percent / 100);
    options.stop = writer->builder.selection->stop;
    TRY(pd_tree_build(&writer->subtree, options, &tree));
    return pd_flame_builder_boxes(&writer->builder, &tree, boxes);
}

static int by_self(const void *first, const void *second)
{
    const struct pd_flame_function *a = first, *b = second;
    return (a->self < b->self) - (a->self > b->self);
}

static int by_total(const void *first, const void *second)
{
    const struct pd_flame_function *a = first, *b = second;
    return (a->total < b->total) - (a->total > b->total);
}

static perfdata_error *add_functions(struct writer *writer, size_t listed,
                                     struct pd_flame_view *view)
{
    const perfdata_selection *selection = writer->builder.selection;
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_sum_by_function(&writer->subtree, selection->stop, &totals));
    /* Until the list is cut, `frame` holds the function. */
    for (uint32_t i = 1; i < selection->profile->functions.count; i++)
        if (totals[i].total.samples)
            TRY(VEC_PUSH(&view->functions,
                         (struct pd_flame_function){.frame = i,
                                                    .self = (double)totals[i].self.period,
                                                    .total = (double)totals[i].total.period}));
    struct pd_flame_function *list = view->functions.items;
    view->function_count = view->functions.count;
    if (view->function_count > 2 * listed) {
        qsort(list, view->function_count, sizeof *list, by_self);
        qsort(list + listed, view->function_count - listed, sizeof *list, by_total);
        view->functions.count = 2 * listed;
    }
    VEC_FOREACH (function, &view->functions)
        TRY(pd_flame_builder_frame(&writer->builder,
                                   (struct pd_location){.function = function->frame}, false,
                                   &function->frame));
    return NULL;
}

/* `share` is its part of the room. */
static perfdata_error *add_view(struct writer *writer, double share,
                                const pd_stack_costs *stack_costs)
{
    TRY(pd_subtree_build(&writer->subtree, writer->builder.selection->profile, stack_costs));
    TRY(VEC_PUSH(&writer->builder.flame.views, (struct pd_flame_view){0}));
    struct pd_flame_view *view = VEC_LAST(&writer->builder.flame.views);
    struct pd_tree_options down = {.max_nodes = FEWEST_NODES + (size_t)(share * TOP_DOWN_NODES)};
    struct pd_tree_options up = {.bottom_up = true,
                                 .max_nodes = FEWEST_NODES + (size_t)(share * BOTTOM_UP_NODES)};
    TRY(add_functions(writer, MAX(FEWEST_FUNCTIONS, (size_t)(share * LISTED_FUNCTIONS)), view));
    TRY(add_tree(writer, down, &view->top_down));
    return add_tree(writer, up, &view->bottom_up);
}

static perfdata_error *add_choice(struct writer *writer, struct pd_flame_choice choice,
                                  double share, const pd_stack_costs *stack_costs)
{
    TRY_ALLOC(choice.name);
    uint64_t hash = 0;
    VEC_FOREACH (summed, stack_costs)
        hash +=
            pd_hash_pair(pd_hash_pair(summed->stack, summed->cost.samples), summed->cost.period);
    if (!pd_map_get(&writer->views, hash)) {
        TRY(add_view(writer, share, stack_costs));
        TRY(pd_map_add(&writer->views, hash, writer->builder.flame.views.count));
    }
    choice.view = pd_map_get(&writer->views, hash) - 1;
    return VEC_PUSH(&writer->builder.flame.choices, choice);
}

/* NULL when memory runs out. */
static const char *group_title(struct pd_arena *arena, enum pd_grouping grouping,
                               const struct pd_task *task)
{
    if (grouping == PD_BY_THREAD)
        return pd_thread_title(arena, task);
    if (grouping == PD_BY_COMM)
        return task->comm ?: "[unknown]";
    return pd_arena_printf(arena, "%s %lld", task->process_comm ?: "[unknown]",
                           pd_known_or_minus_one(task->pid));
}

static perfdata_error *add_part(struct writer *writer, const struct part *part)
{
    perfdata_selection *selection = writer->builder.selection;
    struct pd_arena *arena = &writer->builder.flame.arena;
    AUTO(pd_groups_free) pd_groups groups = {0};
    TRY(pd_groups_build(selection, part->grouping, &groups));
    struct pd_flame_choice choice = {.heading = part->heading};
    if (groups.count > part->most)
        TRY_ALLOC(choice.heading = pd_arena_printf(arena, "%s: the %zu costliest of %zu",
                                                   part->heading, part->most, groups.count));
    for (size_t i = 0; groups.count > 1 && i < MIN(groups.count, part->most); i++) {
        const struct pd_group *group = &groups.items[i];
        AUTO_VEC pd_stack_costs stack_costs = {0};
        TRY(pd_group_sum(selection, group, &stack_costs));
        double share = (double)group->cost.period / (double)MAX(selection->summary.period, 1);
        choice.name = group_title(arena, part->grouping, group->task);
        TRY(add_choice(writer, choice, part_share * MIN(share, 1), &stack_costs));
    }
    return NULL;
}

static perfdata_error *start(struct writer *writer)
{
    perfdata_selection *selection = writer->builder.selection;
    const struct perfdata_summary *summary = &selection->summary;
    struct pd_flame *flame = &writer->builder.flame;
    TRY(pd_selection_sum(selection));
    flame->title = writer->options->title;
    const char *sum = summary->recordings > 1 ? pd_arena_printf(&flame->arena, " in %zu recordings",
                                                                summary->recordings)
                                              : "";
    TRY_ALLOC(sum);
    TRY_ALLOC(flame->subtitle = pd_arena_printf(
                  &flame->arena, "%llu samples of %s%s%s%s", (unsigned long long)summary->samples,
                  summary->event, summary->parts[1] ? " on all kinds of core" : "", sum,
                  pd_selection_is_filtered(selection) ? ", filtered" : ""));
    return pd_flame_builder_start(&writer->builder);
}

perfdata_error *pd_export_html(perfdata_selection *selection,
                               const struct perfdata_export_options *options, FILE *out)
{
    AUTO(free_writer) struct writer writer = {.builder.selection = selection, .options = options};
    TRY(start(&writer));
    TRY(add_choice(&writer, (struct pd_flame_choice){.name = "All threads"}, 1,
                   &selection->stack_costs));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(add_part(&writer, &parts[i]));
    if (!options->full_names)
        TRY(pd_flame_shorten_names(&writer.builder.flame));
    return pd_flame_write_html(&writer.builder.flame, out);
}

perfdata_error *pd_export_svg(perfdata_selection *selection,
                              const struct perfdata_export_options *options, FILE *out)
{
    AUTO(free_writer) struct writer writer = {.builder.selection = selection, .options = options};
    struct pd_flame *flame = &writer.builder.flame;
    TRY(start(&writer));
    TRY(VEC_EXTEND(&flame->views, 1));
    struct pd_tree_options limits = {.min_share = 1.0 / SVG_FINEST_SHARE, .max_nodes = SVG_NODES};
    TRY(pd_subtree_build(&writer.subtree, selection->profile, &selection->stack_costs));
    TRY(add_tree(&writer, limits, &flame->views.items[0].top_down));
    if (!options->full_names)
        TRY(pd_flame_shorten_names(flame));
    return pd_flame_write_svg(flame, out);
}
