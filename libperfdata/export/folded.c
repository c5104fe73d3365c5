/* Folded stacks, as stackcollapse-perf.pl writes them: "comm;caller;callee period". */
#include "analysis/groups.h"
#include "analysis/tree.h"
#include "export/output.h"

static perfdata_error *format_function(const void *profile, size_t function, FILE *out)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *title = pd_function_title(&arena, profile, function);
    TRY_ALLOC(title);
    pd_put_plain(out, title, ";");
    return NULL;
}

static perfdata_error *put_group(perfdata_selection *selection, const struct pd_pieces *names,
                                 const struct pd_group *group, FILE *out)
{
    const struct pd_profile *profile = selection->profile;
    AUTO_VEC pd_stack_costs stack_costs = {0};
    AUTO(pd_subtree_free) struct pd_subtree subtree = {0};
    AUTO_VEC pd_tree tree = {0};
    AUTO_VEC VEC(uint32_t) functions = {0};
    TRY(pd_group_sum(selection, group, &stack_costs));
    TRY(pd_subtree_build(&subtree, profile, &stack_costs));
    TRY(pd_tree_build(&subtree, (struct pd_tree_options){.stop = selection->stop}, &tree));
    VEC_FOREACH (leaf, &tree) {
        TRY(pd_stop_check_at(selection->stop, leaf - tree.items));
        if (!leaf->self.samples)
            continue;
        for (const struct pd_tree_node *node = leaf; node->location;
             node = &tree.items[node->parent])
            TRY(VEC_PUSH(&functions, profile->locations.items[node->location].function));
        /* Stacks that came folded have no thread, and keys take the place of its name. */
        bool has_begun = (group->task != selection->snapshot->tasks.items &&
                          !selection->keys.by.has_sample_keys) ||
                         !functions.count;
        if (has_begun)
            pd_put_plain(out, group->task->comm ? group->task->comm : "[unknown]", ";");
        for (; functions.count; has_begun = true) {
            if (has_begun)
                fputc(';', out);
            pd_pieces_put(names, functions.items[--functions.count], out);
        }
        fprintf(out, " %llu\n", (unsigned long long)leaf->self.period);
    }
    return pd_finish_output(out);
}

perfdata_error *pd_export_folded(perfdata_selection *selection,
                                 const struct perfdata_export_options *options, FILE *out)
{
    (void)options;
    const struct pd_profile *profile = selection->profile;
    AUTO(pd_groups_free) pd_groups groups = {0};
    AUTO(pd_pieces_free) struct pd_pieces names = {0};
    TRY(pd_groups_build(selection, selection->keys.by.has_sample_keys ? PD_AS_ONE : PD_BY_COMM,
                        &groups));
    TRY(pd_pieces_format(&names, profile->functions.count, format_function, profile));
    VEC_FOREACH (group, &groups)
        TRY(put_group(selection, &names, group, out));
    return NULL;
}
