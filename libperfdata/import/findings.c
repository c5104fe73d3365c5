#include "import/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

perfdata_error *pd_add_finding(struct pd_importer *importer, struct pd_health finding,
                               const char *format, ...)
{
    char detail[3 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(detail, sizeof detail, format, args);
    va_end(args);
    return PD_INSERT(importer->writer, PD_HEALTH, pd_recording_id(importer), TEXT(finding.problem),
                     TEXT(finding.object), TEXT(finding.reason), pd_nonzero(finding.count),
                     pd_nonzero(finding.total), REAL(finding.impact), TEXT(detail),
                     TEXT(finding.remedy));
}

double pd_share(uint64_t count, uint64_t total)
{
    return total ? MIN((double)count / (double)total, 1) : 0;
}

perfdata_error *pd_add_share(struct pd_importer *importer, struct pd_health finding,
                             const char *things, const char *what)
{
    if (!finding.count)
        return NULL;
    double part = pd_share(finding.count, finding.total);
    finding.impact *= part;
    return pd_add_finding(importer, finding, "%" PRIu64 " of %" PRIu64 " %s (%.1f%%) %s",
                          finding.count, finding.total, things, 100 * part, what);
}

perfdata_error *pd_add_unnamed(struct pd_importer *importer, const struct pd_resolver *resolver,
                               const struct pd_frame_counts *counts, const char *reason,
                               const char *why, const char *remedy)
{
    static const char *const reasons[] = {[PD_MISSING] = "missing",
                                          [PD_MISMATCHED] = "mismatched",
                                          [PD_UNVERIFIED] = "stripped",
                                          [PD_VERIFIED] = "stripped"};
    if (!counts->unnamed)
        return NULL;
    struct pd_health finding = {.problem = "unnamed",
                                .object = resolver->binary->object->path,
                                .reason = reason ? reason : reasons[resolver->file.status],
                                .count = counts->unnamed,
                                .total = counts->all,
                                .impact = counts->unnamed_impact,
                                .remedy = remedy};
    if (!why)
        why = resolver->file.why;
    if (!why)
        why = resolver->file.path ? "no symbol covers them" : "its file is missing";
    /* With it, the right file can be asked for. */
    const struct pd_binary *binary = resolver->binary;
    const struct pd_build_id *id = binary->build_id.size ? &binary->build_id : &binary->listed;
    char hex[2 * PD_BUILD_ID_SIZE + 1];
    return pd_add_finding(importer, finding, "%.1f%% of the frames in %s have no name: %s%s%s%s",
                          100 * pd_share(counts->unnamed, counts->all), finding.object, why,
                          id->size ? " (build id " : "", pd_hex(hex, id->bytes, id->size),
                          id->size ? ")" : "");
}

bool pd_uses_unwind(const struct pd_importer *importer, enum perfdata_unwind mode)
{
    VEC_FOREACH (event, &importer->events)
        if (event->cost.samples && event->unwind == mode)
            return true;
    return false;
}
