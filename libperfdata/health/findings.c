#include "health/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

perfdata_error *pd_add_finding(const struct pd_judge *judge, struct pd_finding finding,
                               const char *format, ...)
{
    char detail[3 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    return pd_sink_row(judge->sink,
                       (struct pd_finding_row){.problem = pd_string(finding.problem),
                                               .object_path = pd_string(finding.object),
                                               .reason = pd_string(finding.reason),
                                               .count = pd_nonzero(finding.count),
                                               .total = pd_nonzero(finding.total),
                                               .impact = pd_real(finding.impact),
                                               .detail = pd_string(detail),
                                               .remedy = pd_string(finding.remedy),
                                               .object = pd_nonzero(judge->object)});
}

double pd_share(uint64_t count, uint64_t total)
{
    return total ? MIN((double)count / (double)total, 1) : 0;
}

struct pd_figure pd_share_text(double share)
{
    struct pd_figure figure = {"under 0.1%"};
    if (share <= 0 || share >= 0.001)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * share);
    return figure;
}

perfdata_error *pd_add_share(const struct pd_judge *judge, struct pd_finding finding,
                             const char *things, const char *what)
{
    if (!finding.count)
        return NULL;
    double part = pd_share(finding.count, finding.total);
    finding.impact *= part;
    return pd_add_finding(judge, finding, "%" PRIu64 " of %" PRIu64 " %s (%s) %s", finding.count,
                          finding.total, things, pd_share_text(part).text, what);
}

bool pd_uses_unwind(const struct pd_judge *judge, const char *mode)
{
    VEC_FOREACH (event, &judge->sink->recording->events)
        if (event->cost.samples && pd_same_text(event->unwind, mode))
            return true;
    return false;
}
