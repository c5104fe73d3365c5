#include "diff/page.h"

#include "base/file.h"
#include "diff/summary.h"

static const double least_width = 1e-4; /* of the graph; narrower boxes are left out */

static perfdata_error *add_frame(struct pd_flame *flame, const struct pd_merged_tree *tree,
                                 uint32_t node)
{
    static const enum pd_flame_kind kinds[] = {[PD_CODE_USER] = PD_FLAME_USER,
                                               [PD_CODE_KERNEL] = PD_FLAME_KERNEL,
                                               [PD_CODE_JIT] = PD_FLAME_JIT};
    uint32_t number = pd_node_function(tree, node);
    const struct pd_merged_function *function = &tree->functions.items[number];
    struct pd_flame_frame frame = {.name = node ? pd_merged_names(tree, number)->name : "all",
                                   .short_name =
                                       node ? pd_merged_names(tree, number)->short_name : NULL,
                                   .object = function->object};
    if (node && !tree->profile.functions.items[number].name)
        TRY_ALLOC(frame.name = frame.short_name =
                      pd_unnamed_title(&flame->arena, function->object));
    frame.kind = function->object ? kinds[function->kind] : PD_FLAME_OTHER;
    return VEC_PUSH(&flame->frames, frame);
}

/* The call tree of the head's mean run. Its stack costs are whole numbers, so they are parts of
 * 2^48.
 */
static perfdata_error *build_tree(const struct pd_comparison *comparison, pd_tree *tree)
{
    double whole = 0;
    for (uint32_t node = 0; node < pd_node_count(&comparison->tree); node++)
        whole += comparison->nodes[PD_HEAD][node];
    AUTO_VEC pd_stack_costs stack_costs = {0};
    for (uint32_t node = 1; node < pd_node_count(&comparison->tree); node++) {
        double cost = comparison->nodes[PD_HEAD][node];
        if (cost > 0)
            TRY(VEC_PUSH(&stack_costs,
                         (struct pd_stack_cost){
                             .stack = node,
                             .cost = {.samples = 1, .period = (uint64_t)(cost / whole * 0x1p48)}}));
    }
    struct pd_tree_options options = {.min_period = (uint64_t)(least_width * 0x1p48)};
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    TRY(pd_subtree_build(&subtree, &comparison->tree.profile, &stack_costs));
    return pd_tree_build(&subtree, options, tree);
}

/* A box is tested like a function of its size. Only a verdict gives the strongest colour, and it
 * does so wherever the function clearly went that way. */
static enum pd_flame_evidence weigh_box(const struct pd_comparison *comparison, uint32_t node,
                                        const struct pd_series *series)
{
    const double leaning = 0.05;
    const struct pd_noise_model *model = &comparison->model;
    enum pd_side to = pd_gain(comparison, series, PD_HEAD) > 0;
    double p_value = pd_p_value(model, series, to);
    enum perfdata_diff_verdict verdict =
        comparison->verdicts[pd_node_function(&comparison->tree, node)];
    if (verdict == (to == PD_HEAD ? PERFDATA_DIFF_REGRESSION : PERFDATA_DIFF_IMPROVEMENT) &&
        (p_value < leaning || pd_gain(comparison, series, to) >= comparison->least_gain / 2))
        return to == PD_HEAD ? PD_FLAME_REGRESSED : PD_FLAME_IMPROVED;
    if (p_value < comparison->alpha * pd_size(model, series) / model->whole)
        return to == PD_HEAD ? PD_FLAME_GREW : PD_FLAME_SHRANK;
    return PD_FLAME_UNCLEAR;
}

static perfdata_error *weigh_boxes(const struct pd_comparison *comparison, const uint32_t *nodes,
                                   pd_flame_tree *boxes)
{
    AUTO_FREE struct pd_series *series = calloc(boxes->count + 1, sizeof *series);
    TRY_ALLOC(series);
    TRY(pd_measure_subtrees(comparison, nodes, boxes->count, series));
    for (size_t i = 0; i < boxes->count; i++) {
        boxes->items[i].value = pd_mean(&comparison->model, &series[i], PD_HEAD);
        boxes->items[i].base = pd_mean(&comparison->model, &series[i], PD_BASE);
        boxes->items[i].evidence = weigh_box(comparison, nodes[i], &series[i]);
    }
    return NULL;
}

static perfdata_error *add_view(struct pd_flame *flame, const struct pd_comparison *comparison)
{
    AUTO(pd_map_free) struct pd_map frames = {0};
    AUTO_VEC pd_tree tree = {0};
    TRY(build_tree(comparison, &tree));
    TRY(VEC_PUSH(&flame->choices, (struct pd_flame_choice){.name = comparison->event.name,
                                                           .unit = comparison->event.unit,
                                                           .view = flame->views.count}));
    TRY(VEC_PUSH(&flame->views, (struct pd_flame_view){0}));
    AUTO_FREE uint32_t *stacks = calloc(tree.count, sizeof *stacks);
    TRY_ALLOC(stacks);
    VEC_FOREACH (node, &tree) {
        /* In the merged tree, a function is its own location and its own frame. */
        uint32_t function = node->location, *stack = &stacks[node - tree.items];
        if (function)
            *stack = pd_child_stack(&comparison->tree.branches, stacks[node->parent], function);
        if (!pd_map_get(&frames, function)) {
            TRY(add_frame(flame, &comparison->tree, *stack));
            TRY(pd_map_add(&frames, function, flame->frames.count));
        }
        TRY(VEC_PUSH(&VEC_LAST(&flame->views)->top_down,
                     (struct pd_flame_node){.parent = node->parent,
                                            .frame = pd_map_get(&frames, function) - 1,
                                            .self = comparison->nodes[PD_HEAD][*stack]}));
    }
    return weigh_boxes(comparison, stacks, &VEC_LAST(&flame->views)->top_down);
}

static perfdata_error *write_introduction(const perfdata_diff *diff,
                                          const struct perfdata_diff_write_options *given,
                                          char **html)
{
    size_t size;
    FILE *memory = open_memstream(html, &size);
    TRY_ALLOC(memory);
    struct perfdata_diff_write_options options = *given;
    options.title = NULL; /* the page has it */
    perfdata_error *error = pd_diff_write_summary(diff, &options, memory);
    fputs("<h3>Flame graph: as wide as the head, and coloured by the evidence of a change</h3>\n",
          memory);
    return pd_first_error(error, pd_close_memory(memory, html));
}

perfdata_error *pd_diff_graph(const perfdata_diff *diff, bool full_names, struct pd_flame *flame)
{
    flame->differential = true;
    const struct pd_comparison *lead = pd_leading_comparison(diff);
    flame->unit = lead->event.unit;
    TRY(add_view(flame, lead));
    VEC_FOREACH (comparison, &diff->comparisons)
        if (comparison != lead && comparison->has_functions)
            TRY(add_view(flame, comparison));
    return full_names ? NULL : pd_flame_shorten_names(flame);
}

perfdata_error *pd_diff_write_page(const perfdata_diff *diff,
                                   const struct perfdata_diff_write_options *options, FILE *out)
{
    AUTO_FREE char *html = NULL;
    TRY(write_introduction(diff, options, &html));
    AUTO(pd_flame_free)
    struct pd_flame flame = {.title = options->title ?: "perfdata diff", .html = html};
    TRY(pd_diff_graph(diff, options->full_names, &flame));
    return pd_flame_write_html(&flame, out);
}
