/* What `perfdata summary` says of the selection. */
#include "summary/state.h"
#include "view/answer.h"

perfdata_error *pd_answer_findings(const struct pd_answer *answer)
{
    AUTO(pd_filter_free) struct perfdata_filter filter = {.size = sizeof filter};
    AUTO(pd_summary_free) struct pd_summary summary = {answer->db, {.filter = &filter}};
    TRY(pd_asked_filter(answer->question, PD_SHAPE, &filter));
    TRY(pd_asked_filter(answer->question, PD_SCOPE, &filter));
    TRY(pd_summarize(&summary));
    return pd_put_summary_json(&summary, answer->json, "overview");
}
