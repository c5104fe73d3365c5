/* The flame graph of a selection, as a page or a picture.
 *
 * A page cannot hold millions of stacks, so each tree keeps its costliest nodes. Every figure is
 * summed here from all the samples, and is exact whatever was left out. */
#include "analysis/groups.h"
#include "base/pool.h"
#include "export/flame.h"
#include "export/output.h"

#include <stdatomic.h>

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

/* The sums of one view, which any thread can make. */
struct view {
    struct pd_job job;
    struct writer *writer;
    double share;               /* its part of the room */
    pd_stack_costs stack_costs; /* of a part, until it is summed */
    struct pd_total *totals;
    pd_tree top_down, bottom_up;
    atomic_flag is_taken; /* a part; or the bottom-up tree of all samples */
};

/* The calling thread begins the view of all samples, while a helper begins those of the parts. They
 * share what is left. */
struct writer {
    struct pd_flame_builder builder;
    const struct perfdata_export_options *options;
    VEC(struct view *) views;
    struct view *whole;   /* the first */
    struct pd_map places; /* of those from 1, by a hash of their stack costs */
    struct pd_pool *helper;
    struct pd_serial_queue queue;
    atomic_bool has_ended;
};

static void free_writer(struct writer *writer)
{
    writer->has_ended = true;
    pd_pool_free(writer->helper);
    VEC_FOREACH (view, &writer->views) {
        VEC_FREE(&(*view)->stack_costs);
        VEC_FREE(&(*view)->top_down);
        VEC_FREE(&(*view)->bottom_up);
        free((*view)->totals);
        free(*view);
    }
    VEC_FREE(&writer->views);
    pd_flame_builder_free(&writer->builder);
    pd_map_free(&writer->places);
}

static perfdata_error *build_tree(struct view *view, const struct pd_subtree *subtree,
                                  bool bottom_up, struct pd_stop stop)
{
    double most = bottom_up ? BOTTOM_UP_NODES : TOP_DOWN_NODES;
    struct pd_tree_options options = {.bottom_up = bottom_up,
                                      .min_share = view->writer->options->min_percent / 100,
                                      .max_nodes = FEWEST_NODES + (size_t)(view->share * most),
                                      .stop = stop};
    return pd_tree_build(subtree, options, bottom_up ? &view->bottom_up : &view->top_down);
}

static perfdata_error *begin_view(struct view *view, const struct pd_subtree *subtree,
                                  struct pd_stop stop)
{
    TRY(pd_sum_by_function(subtree, stop, &view->totals));
    return build_tree(view, subtree, false, stop);
}

static perfdata_error *take_view(struct view *view, struct pd_stop stop)
{
    const perfdata_selection *selection = view->writer->builder.selection;
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    if (atomic_flag_test_and_set(&view->is_taken))
        return NULL;
    if (view == view->writer->whole)
        return build_tree(view, &selection->subtree, true, stop);
    TRY(pd_subtree_build(&subtree, selection->profile, &view->stack_costs));
    VEC_FREE(&view->stack_costs);
    TRY(begin_view(view, &subtree, stop));
    return build_tree(view, &subtree, true, stop);
}

static int has_ended(void *writer)
{
    return ((struct writer *)writer)->has_ended;
}

static perfdata_error *help(struct pd_job *job, bool skip)
{
    struct view *view = (struct view *)job;
    return skip ? NULL : take_view(view, (struct pd_stop){has_ended, view->writer});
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

static perfdata_error *add_functions(struct writer *writer, const struct pd_total *totals,
                                     size_t listed, struct pd_flame_view *view)
{
    const perfdata_selection *selection = writer->builder.selection;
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

static perfdata_error *add_view(struct writer *writer, const struct view *sums)
{
    TRY(VEC_PUSH(&writer->builder.flame.views, (struct pd_flame_view){0}));
    struct pd_flame_view *view = VEC_LAST(&writer->builder.flame.views);
    TRY(add_functions(writer, sums->totals,
                      MAX(FEWEST_FUNCTIONS, (size_t)(sums->share * LISTED_FUNCTIONS)), view));
    TRY(pd_flame_builder_boxes(&writer->builder, &sums->top_down, &view->top_down));
    return pd_flame_builder_boxes(&writer->builder, &sums->bottom_up, &view->bottom_up);
}

/* Sets `*added` to its view, unless an earlier choice has the same. */
static perfdata_error *add_choice(struct writer *writer, struct pd_flame_choice choice,
                                  const pd_stack_costs *stack_costs, struct view **added)
{
    TRY_ALLOC(choice.name);
    uint64_t hash = 0;
    VEC_FOREACH (summed, stack_costs)
        hash +=
            pd_hash_pair(pd_hash_pair(summed->stack, summed->cost.samples), summed->cost.period);
    if (!pd_map_get(&writer->places, hash)) {
        TRY(VEC_RESERVE(&writer->views, writer->views.count + 1));
        TRY_ALLOC(*added = malloc(sizeof **added));
        **added = (struct view){.job.run = help, .writer = writer, .share = 1};
        writer->views.items[writer->views.count++] = *added;
        TRY(pd_map_add(&writer->places, hash, writer->views.count));
    }
    choice.view = pd_map_get(&writer->places, hash) - 1;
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
    if (pd_has_several_groups(selection, part->grouping))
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
        struct view *view = NULL;
        TRY(add_choice(writer, choice, &stack_costs, &view));
        if (!view)
            continue;
        view->share = part_share * MIN(share, 1);
        SWAP(view->stack_costs, stack_costs);
        TRY(pd_pool_submit(writer->helper, &writer->queue, &view->job));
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
    TRY(add_choice(&writer, (struct pd_flame_choice){.name = "All threads"},
                   &selection->stack_costs, &writer.whole));
    PD_ASSUME(writer.whole);
    TRY(pd_pool_create(options->jobs != 1, SIZE_MAX, &writer.helper));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(add_part(&writer, &parts[i]));
    TRY(pd_selection_reach(selection));
    TRY(pd_pool_submit(writer.helper, &writer.queue, &writer.whole->job));
    TRY(begin_view(writer.whole, &selection->subtree, selection->stop));
    for (size_t i = writer.views.count; i; i--)
        TRY(take_view(writer.views.items[i % writer.views.count], selection->stop));
    TRY(pd_pool_wait(writer.helper));
    VEC_FOREACH (view, &writer.views)
        TRY(add_view(&writer, *view));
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
    AUTO_VEC pd_tree tree = {0};
    struct pd_tree_options limits = {.min_share =
                                         MAX(1.0 / SVG_FINEST_SHARE, options->min_percent / 100),
                                     .max_nodes = SVG_NODES,
                                     .stop = selection->stop};
    TRY(pd_selection_reach(selection));
    TRY(pd_tree_build(&selection->subtree, limits, &tree));
    TRY(pd_flame_builder_boxes(&writer.builder, &tree, &flame->views.items[0].top_down));
    if (!options->full_names)
        TRY(pd_flame_shorten_names(flame));
    return pd_flame_write_svg(flame, out);
}
