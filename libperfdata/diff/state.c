#include "diff/state.h"

#include <stdarg.h>

perfdata_error *pd_diff_note(perfdata_diff *diff, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *note = pd_valid_text(&diff->arena, text, strlen(text));
    TRY_ALLOC(note);
    VEC_FOREACH (earlier, &diff->notes)
        if (!strcmp(*earlier, note))
            return NULL;
    return VEC_PUSH(&diff->notes, note);
}

perfdata_error *pd_run_error(const struct pd_run *run, perfdata_error *error)
{
    if (!error || perfdata_error_kind(error) == PERFDATA_ERROR_MEMORY)
        return error;
    perfdata_error *placed =
        pd_error(perfdata_error_kind(error), "%s run %s: %s", pd_side_name(run->side), run->path,
                 perfdata_error_message(error));
    perfdata_error_free(error);
    return placed;
}

void pd_comparison_free(struct pd_comparison *comparison)
{
    pd_joint_tree_free(&comparison->tree);
    pd_lines_free(&comparison->lines);
    VEC_FOREACH (run, &comparison->runs) {
        VEC_FREE(&run->weights);
        free(run->functions);
    }
    VEC_FREE(&comparison->runs);
    VEC_FREE(&comparison->weight_index);
    free(comparison->functions[PD_SELF]);
    free(comparison->functions[PD_INCLUSIVE]);
    free(comparison->nodes[PD_BASE]);
    free(comparison->nodes[PD_HEAD]);
    free(comparison->judged);
    free(comparison->verdicts);
    pd_code_changes_free(&comparison->code);
}
