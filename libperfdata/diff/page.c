/* The HTML page: the summary, above a flame graph of the head that is coloured by its change. */
#include "diff/formats.h"

#include "export/flame.h"

static const double least_width = 1e-4; /* of the graph; narrower boxes are left out */

static perfdata_error *add_frame(struct pd_flame *flame, const struct pd_joint_tree *tree,
                                 uint32_t node)
{
    static const enum pd_flame_kind kinds[] = {[PD_CODE_USER] = PD_FLAME_USER,
                                               [PD_CODE_KERNEL] = PD_FLAME_KERNEL,
                                               [PD_CODE_JIT] = PD_FLAME_JIT};
    uint32_t number = pd_node_function(tree, node);
    const struct pd_joint_function *function = &tree->functions.items[number];
    struct pd_flame_frame frame = {node ? pd_joint_name(tree, number) : "all", function->object};
    frame.kind = function->object ? kinds[function->kind] : PD_FLAME_OTHER;
    return VEC_PUSH(&flame->frames, frame);
}

/* Each node's cost with all that it calls. The caller frees the array. */
static double *sum_subtrees(const struct pd_comparison *comparison, enum pd_side side)
{
    const struct pd_joint_tree *tree = &comparison->tree;
    double *sums = calloc(pd_node_count(tree), sizeof *sums);
    for (uint32_t node = pd_node_count(tree); sums && node--;) {
        sums[node] += comparison->nodes[side][node];
        if (node)
            sums[pd_node_parent(tree, node)] += sums[node];
    }
    return sums;
}

static perfdata_error *add_view(struct pd_flame *flame, const struct pd_comparison *comparison)
{
    const struct pd_joint_tree *tree = &comparison->tree;
    AUTO_FREE double *base = sum_subtrees(comparison, PD_BASE);
    AUTO_FREE double *head = sum_subtrees(comparison, PD_HEAD);
    AUTO_FREE uint32_t *boxes = calloc(pd_node_count(tree), sizeof *boxes);
    AUTO(pd_map_free) struct pd_map frames = {0};
    TRY_ALLOC(base && head && boxes);
    TRY(VEC_PUSH(&flame->views, (struct pd_flame_view){.name = comparison->event.name}));
    pd_flame_tree *graph = &VEC_LAST(&flame->views)->top_down;
    for (uint32_t node = 0; node < pd_node_count(tree); node++) {
        if (node && head[node] <= least_width * head[0])
            continue;
        uint32_t function = pd_node_function(tree, node);
        if (!pd_map_get(&frames, function)) {
            TRY(add_frame(flame, tree, node));
            TRY(pd_map_add(&frames, function, flame->frames.count));
        }
        boxes[node] = graph->count;
        TRY(VEC_PUSH(graph, (struct pd_flame_node){boxes[pd_node_parent(tree, node)],
                                                   pd_map_get(&frames, function) - 1, head[node],
                                                   base[node]}));
    }
    return NULL;
}

static perfdata_error *write_introduction(const perfdata_diff *diff, char **html)
{
    size_t size;
    FILE *memory = open_memstream(html, &size);
    TRY_ALLOC(memory);
    pd_diff_write_summary(&diff->result, PERFDATA_DIFF_HTML, memory);
    fputs("<h3>Flame graph: as wide as the head, and coloured by the change</h3>\n", memory);
    bool failed = ferror(memory);
    return fclose(memory) || failed ? pd_no_memory() : NULL;
}

perfdata_error *pd_diff_write_page(const perfdata_diff *diff, FILE *out)
{
    AUTO_FREE char *html = NULL;
    TRY(write_introduction(diff, &html));
    AUTO(pd_flame_free) struct pd_flame flame = {.title = "perfdata diff", .differential = true};
    flame.html = html;
    flame.unit = diff->comparisons.items[0].event.unit;
    VEC_FOREACH (comparison, &diff->comparisons) {
        /* The page has one unit, so among events of several it shows bare numbers. */
        if (strcmp(comparison->event.unit, flame.unit) != 0)
            flame.unit = "count";
        TRY(add_view(&flame, comparison));
    }
    return pd_flame_write_html(&flame, out);
}
