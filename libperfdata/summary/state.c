#include "summary/state.h"

#include <stdio.h>

perfdata_error *pd_unless_refused(perfdata_error *error)
{
    if (!error || perfdata_error_kind(error) != PERFDATA_ERROR_ARGUMENT)
        return error;
    perfdata_error_free(error);
    return NULL;
}

perfdata_error *pd_add_doubt(struct pd_summary *summary, const char *sentence)
{
    TRY_ALLOC(sentence);
    return VEC_PUSH(&summary->doubts, sentence);
}

perfdata_error *pd_blamed_open(const struct pd_summary *summary, struct pd_blamed *blamed)
{
    TRY(pd_unless_refused(perfdata_select(summary->db, &blamed->filter, &blamed->selection)));
    if (!blamed->selection)
        return NULL;
    TRY(pd_selection_sum(blamed->selection));
    return pd_blame_stacks(blamed->selection->profile, &blamed->blames);
}

void pd_blamed_free(struct pd_blamed *blamed)
{
    perfdata_selection_free(TAKE(blamed->selection));
    free(TAKE(blamed->blames));
}

const char *pd_shown_name(struct pd_summary *summary, const struct pd_profile *profile,
                          uint32_t function)
{
    const char *name = profile->functions.items[function].short_name
                           ?: pd_function_title(&summary->arena, profile, function);
    return name ? pd_arena_copy(&summary->arena, name, strlen(name)) : NULL;
}

perfdata_error *pd_place_finding(struct pd_summary *summary, const struct pd_profile *profile,
                                 uint32_t location, struct pd_summary_finding *finding)
{
    struct pd_location place = profile->locations.items[location];
    if (!location)
        return NULL;
    TRY_ALLOC(finding->short_function = pd_shown_name(summary, profile, place.function));
    TRY(pd_copy_text(&summary->arena,
                     profile->functions.items[place.function].name ?: finding->short_function,
                     &finding->function));
    finding->line = place.line;
    return pd_copy_text(&summary->arena, pd_strings_get(&profile->paths, place.file),
                        &finding->file);
}

perfdata_error *pd_keep_finding(struct pd_summary *summary, struct pd_summary_finding finding)
{
    const struct pd_finding_rule *rule = &pd_finding_rules[finding.kind];
    TRY_ALLOC(finding.evidence);
    finding.advice = finding.advice ?: rule->advice;
    finding.share = MIN(finding.share, 1);
    return finding.share * finding.weight >= rule->least_share
               ? VEC_PUSH(&summary->findings, finding)
               : NULL;
}

struct pd_figure pd_share_of(double part, double whole)
{
    struct pd_figure figure;
    double percent = whole > 0 ? 100 * part / whole : 0;
    snprintf(figure.text, sizeof figure.text, "%.*f%%", percent > 0 && percent < 0.95, percent);
    return figure;
}

perfdata_error *pd_place_at_culprit(struct pd_summary *summary, const struct pd_blamed *blamed,
                                    const pd_stack_costs *costs, struct pd_culprit *culprit,
                                    struct pd_summary_finding *finding)
{
    TRY(pd_find_culprit(blamed->selection->profile, blamed->blames, costs, culprit));
    return pd_place_finding(summary, blamed->selection->profile, culprit->location, finding);
}
