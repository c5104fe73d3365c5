/* The flame graph of a selection.
 *
 * A page cannot hold millions of stacks, so each tree keeps its costliest nodes. Every figure is
 * summed here from all the samples, and is exact whatever was left out. */
#include "analysis/groups.h"
#include "analysis/tree.h"
#include "export/flame.h"
#include "export/formats.h"

enum {
    TOP_DOWN_NODES = 60000, /* the threads share as many again */
    BOTTOM_UP_NODES = 20000,
    FEWEST_NODES = 500,
    LISTED_THREADS = 50,
    LISTED_FUNCTIONS = 200, /* by self cost, and as many by total */
    SVG_NODES = 20000,
    SVG_FINEST_SHARE = 4000, /* about a third of a pixel */
};

struct grapher {
    perfdata_selection *selection;
    const struct perfdata_export_options *options;
    struct pd_flame flame;
    struct pd_map frames;
    struct pd_subtree subtree; /* of the view that is being added */
};

static void free_grapher(struct grapher *grapher)
{
    pd_flame_free(&grapher->flame);
    pd_map_free(&grapher->frames);
    pd_subtree_free(&grapher->subtree);
}

static enum pd_flame_kind kind_of(const struct pd_object *object, const char *name, bool inlined)
{
    if (!object->path)
        return name && pd_starts_with(name, "[blocked")    ? PD_FLAME_BLOCKED
               : name && pd_starts_with(name, "[runnable") ? PD_FLAME_RUNNABLE
                                                           : PD_FLAME_OTHER;
    if (inlined)
        return PD_FLAME_INLINED;
    return pd_code_kind(object) == PD_CODE_KERNEL ? PD_FLAME_KERNEL
           : pd_code_kind(object) == PD_CODE_JIT  ? PD_FLAME_JIT
                                                  : PD_FLAME_USER;
}

/* Frame 0 is the root's, so the map holds no zero. */
static perfdata_error *find_frame(struct grapher *grapher, struct pd_location location,
                                  bool inlined, uint32_t *number)
{
    const struct pd_profile *profile = grapher->selection->profile;
    const struct pd_object *object = pd_function_object(profile, location.function);
    struct pd_flame_frame frame = {
        .short_name = profile->functions.items[location.function].short_name,
        .object = object->path,
        .file = pd_strings_get(&profile->paths, location.file),
        .line = location.line,
        .kind = kind_of(object, profile->functions.items[location.function].name, inlined),
    };
    uint64_t key = (uint64_t)location.function << 32 | location.line;
    MAP_FOREACH_MATCH (slot, &grapher->frames, key) {
        const struct pd_flame_frame *known = &grapher->flame.frames.items[ *number = slot->value];
        if (known->file == frame.file && known->kind == frame.kind)
            return NULL;
    }
    TRY_ALLOC(frame.name = pd_function_title(&grapher->flame.arena, profile, location.function));
    *number = grapher->flame.frames.count;
    TRY(VEC_PUSH(&grapher->flame.frames, frame));
    return pd_map_add(&grapher->frames, key, *number);
}

static perfdata_error *add_tree(struct grapher *grapher, struct pd_tree_options options,
                                pd_flame_tree *result)
{
    const struct pd_profile *profile = grapher->selection->profile;
    AUTO_VEC pd_tree tree = {0};
    double period = (double)pd_cost_under(&grapher->subtree, 0).period;
    options.min_period = MAX(options.min_period,
                             (uint64_t)MIN(period * grapher->options->min_percent / 100, 0x1p63));
    options.stop = grapher->selection->stop;
    TRY(pd_tree_build(&grapher->subtree, options, &tree));
    VEC_FOREACH (node, &tree) {
        struct pd_flame_node box = {.parent = node->parent, .value = (double)node->total.period};
        if (node->location)
            TRY(find_frame(grapher, profile->locations.items[node->location], node->inlined,
                           &box.frame));
        TRY(VEC_PUSH(result, box));
    }
    return NULL;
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

static perfdata_error *add_functions(struct grapher *grapher, struct pd_flame_view *view)
{
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_sum_by_function(&grapher->subtree, grapher->selection->stop, &totals));
    /* Until the list is cut, `frame` holds the function. */
    for (uint32_t i = 1; i < grapher->selection->profile->functions.count; i++)
        if (totals[i].total.samples)
            TRY(VEC_PUSH(&view->functions,
                         (struct pd_flame_function){i, (double)totals[i].self.period,
                                                    (double)totals[i].total.period}));
    struct pd_flame_function *list = view->functions.items;
    if (view->functions.count > (size_t)2 * LISTED_FUNCTIONS) {
        qsort(list, view->functions.count, sizeof *list, by_self);
        qsort(list + LISTED_FUNCTIONS, view->functions.count - LISTED_FUNCTIONS, sizeof *list,
              by_total);
        view->functions.count = (size_t)2 * LISTED_FUNCTIONS;
    }
    VEC_FOREACH (function, &view->functions)
        TRY(find_frame(grapher, (struct pd_location){.function = function->frame}, false,
                       &function->frame));
    return NULL;
}

/* `share` is the view's part of the whole cost, and so of the nodes. */
static perfdata_error *add_view(struct grapher *grapher, const char *name, double share,
                                const pd_weights *weights)
{
    TRY_ALLOC(name);
    TRY(pd_subtree_build(&grapher->subtree, grapher->selection->profile, weights));
    TRY(VEC_PUSH(&grapher->flame.views, (struct pd_flame_view){.name = name}));
    struct pd_flame_view *view = VEC_LAST(&grapher->flame.views);
    struct pd_tree_options down = {.max_nodes = FEWEST_NODES + (size_t)(share * TOP_DOWN_NODES)};
    struct pd_tree_options up = {.bottom_up = true,
                                 .max_nodes = FEWEST_NODES + (size_t)(share * BOTTOM_UP_NODES)};
    TRY(add_functions(grapher, view));
    TRY(add_tree(grapher, down, &view->top_down));
    return add_tree(grapher, up, &view->bottom_up);
}

static perfdata_error *add_threads(struct grapher *grapher)
{
    AUTO(pd_groups_free) pd_groups threads = {0};
    TRY(pd_groups_build(grapher->selection, PD_BY_THREAD, &threads));
    for (size_t i = 0; threads.count > 1 && i < MIN(threads.count, LISTED_THREADS); i++) {
        const struct pd_group *thread = &threads.items[i];
        AUTO_VEC pd_weights weights = {0};
        TRY(pd_group_weigh(grapher->selection, thread, &weights));
        double share =
            (double)thread->cost.period / (double)MAX(grapher->selection->summary.period, 1);
        TRY(add_view(grapher, pd_thread_title(&grapher->flame.arena, thread->task), MIN(share, 1),
                     &weights));
    }
    return NULL;
}

static perfdata_error *start(struct grapher *grapher)
{
    const struct perfdata_summary *summary = &grapher->selection->summary;
    struct pd_flame *flame = &grapher->flame;
    TRY(pd_selection_weigh(grapher->selection));
    flame->title = grapher->options->title;
    flame->unit = summary->unit;
    const char *sum = summary->recordings > 1 ? pd_arena_printf(&flame->arena, " in %zu recordings",
                                                                summary->recordings)
                                              : "";
    TRY_ALLOC(sum);
    TRY_ALLOC(flame->subtitle = pd_arena_printf(
                  &flame->arena, "%llu samples of %s%s%s%s", (unsigned long long)summary->samples,
                  summary->event, summary->parts[1] ? " on all kinds of core" : "", sum,
                  pd_selection_is_filtered(grapher->selection) ? ", filtered" : ""));
    return VEC_PUSH(&flame->frames, (struct pd_flame_frame){.name = "all", .kind = PD_FLAME_OTHER});
}

perfdata_error *pd_export_html(perfdata_selection *selection,
                               const struct perfdata_export_options *options, FILE *out)
{
    AUTO(free_grapher) struct grapher grapher = {.selection = selection, .options = options};
    TRY(start(&grapher));
    TRY(add_view(&grapher, "All threads", 1, &selection->weights));
    TRY(add_threads(&grapher));
    if (!options->full_names)
        TRY(pd_flame_shorten_names(&grapher.flame));
    return pd_flame_write_html(&grapher.flame, out);
}

perfdata_error *pd_export_svg(perfdata_selection *selection,
                              const struct perfdata_export_options *options, FILE *out)
{
    AUTO(free_grapher) struct grapher grapher = {.selection = selection, .options = options};
    TRY(start(&grapher));
    TRY(VEC_EXTEND(&grapher.flame.views, 1));
    struct pd_tree_options limits = {.min_period = selection->summary.period / SVG_FINEST_SHARE,
                                     .max_nodes = SVG_NODES};
    TRY(pd_subtree_build(&grapher.subtree, selection->profile, &selection->weights));
    TRY(add_tree(&grapher, limits, &grapher.flame.views.items[0].top_down));
    if (!options->full_names)
        TRY(pd_flame_shorten_names(&grapher.flame));
    return pd_flame_write_svg(&grapher.flame, out);
}
