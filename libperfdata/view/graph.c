/* The part of a call tree that is on the screen, and where a search matches in it. */
#include "export/flame.h"
#include "view/answer.h"

enum { MOST_NODES = 40000, FINEST = 100000 };

typedef VEC(uint32_t) function_path;

/* The keys of a path are in base 36, between dots. It ends before one that is unknown. */
static perfdata_error *read_focus(const struct pd_answer *answer, function_path *focus)
{
    for (const char *text = pd_asked(answer->question, "focus"); text && *text;) {
        char *end;
        uint32_t function = pd_map_get(&answer->cached->functions.by_key, strtoull(text, &end, 36));
        if (!function || end == text)
            break;
        TRY(VEC_PUSH(focus, function));
        text = end + (*end == '.');
    }
    return NULL;
}

/* Where the selection has only the start of the focus's path, the end of that is the focus. */
static perfdata_error *build_tree(const struct pd_answer *answer, pd_tree *tree)
{
    const struct pd_subtree *subtree = &answer->cached->selection->subtree;
    AUTO_VEC function_path focus = {0};
    uint64_t pixels = 0, levels = 0;
    TRY(read_focus(answer, &focus));
    TRY(pd_asked_number(answer->question, "pixels", FINEST, &pixels));
    TRY(pd_asked_number(answer->question, "levels", UINT16_MAX, &levels));
    struct pd_tree_options options = {.bottom_up = pd_asked(answer->question, "inverted"),
                                      .focus = focus.items,
                                      .focus_depth = focus.count,
                                      .min_share = pixels ? 1 / (double)pixels : 0,
                                      .stop = answer->question->stop};
    for (;;) {
        options.max_nodes = options.focus_depth + MOST_NODES;
        options.max_depth = levels ? options.focus_depth + levels : 0;
        TRY(pd_tree_build(subtree, options, tree));
        if (tree->count > options.focus_depth)
            return NULL;
        options.focus_depth = tree->count - 1;
        tree->count = 0;
    }
}

/* The keys from the tree's root to the first match, in the costliest stack that has one. */
static perfdata_error *put_way_to_match(const struct pd_answer *answer)
{
    const perfdata_selection *selection = answer->cached->selection;
    const struct pd_functions *functions = &answer->cached->functions;
    struct pd_stack_cost costliest = {0};
    VEC_FOREACH (summed, &selection->stack_costs)
        if (summed->cost.period > costliest.cost.period &&
            functions->matching_stacks[summed->stack])
            costliest = *summed;
    AUTO_VEC pd_path path = {0};
    TRY(pd_stack_path(selection->profile, costliest.stack, &path));
    uint32_t function = 0;
    pd_json_array(answer->json, "wayToMatch");
    for (size_t i = 0; i < path.count; i++) {
        size_t place = pd_asked(answer->question, "inverted") ? i : path.count - 1 - i;
        function = selection->profile->locations.items[path.items[place]].function;
        pd_json_unsigned(answer->json, NULL, functions->keys[function]);
        if (functions->matches[function])
            break;
    }
    pd_json_end(answer->json);
    pd_json_text(answer->json, "match", functions->titles[function]);
    return NULL;
}

perfdata_error *pd_answer_tree(const struct pd_answer *answer)
{
    const bool *matches = answer->cached->functions.matches;
    AUTO(pd_flame_builder_free)
    struct pd_flame_builder builder = {.selection = answer->cached->selection, .matches = matches};
    AUTO_VEC pd_tree tree = {0};
    TRY(build_tree(answer, &tree));
    TRY(pd_flame_builder_start(&builder));
    TRY(VEC_EXTEND(&builder.flame.views, 1));
    struct pd_flame_view *view = builder.flame.views.items;
    TRY(pd_flame_builder_boxes(&builder, &tree,
                               pd_asked(answer->question, "inverted") ? &view->bottom_up
                                                                      : &view->top_down));
    if (!pd_asked(answer->question, "full-names"))
        TRY(pd_flame_shorten_names(&builder.flame));
    TRY(pd_flame_write_json(&builder.flame, answer->json, "graph"));
    return matches ? put_way_to_match(answer) : NULL;
}
