#include "health/unnamed.h"

perfdata_error *pd_add_unnamed(const struct pd_judge *judge, const struct pd_resolver *resolver,
                               const struct pd_frame_counts *counts, const char *reason,
                               const char *why, const char *remedy)
{
    static const char *const reasons[] = {[PD_MISSING] = "missing",
                                          [PD_MISMATCHED] = "mismatched",
                                          [PD_UNVERIFIED] = "stripped",
                                          [PD_VERIFIED] = "stripped"};
    if (!counts->unnamed)
        return NULL;
    struct pd_finding finding = {.problem = "unnamed",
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
    const struct pd_build_id *id =
        binary->build_id.size || binary->may_be_containers ? &binary->build_id : &binary->listed;
    char hex[2 * PD_BUILD_ID_SIZE + 1];
    return pd_add_finding(judge, finding, "%.1f%% of the frames in %s have no name: %s%s%s%s",
                          100 * pd_share(counts->unnamed, counts->all), finding.object, why,
                          id->size ? " (build id " : "", pd_hex(hex, id->bytes, id->size),
                          id->size ? ")" : "");
}
