/* Findings about JIT code. */
#include "import/findings.h"

#include <inttypes.h>

/* Of names that are inferred from the order of a perf map, far fewer than this share are wrong. */
#define INFERRED 0.1

perfdata_error *pd_judge_jit(struct pd_importer *importer, const struct pd_resolver *resolver,
                             const struct pd_frame_counts *counts)
{
    const struct pd_jit_names *names = &resolver->jit;
    TRY(pd_add_unnamed(
        importer, resolver, counts, NULL, NULL,
        resolver->file.path
            ? "have the runtime describe all its code, as node --perf-prof does"
            : "have the runtime write a perf map (node --perf-basic-prof, java "
              "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit), and keep it in /tmp "
              "or a --debug-dir"));
    if (!names->ambiguous_frames)
        return NULL;
    return pd_add_finding(
        importer,
        (struct pd_health){"ambiguous-jit", resolver->binary->object->path, NULL,
                           names->ambiguous_frames, names->frames,
                           counts->weight * pd_share(names->ambiguous_frames, names->frames) *
                               INFERRED,
                           "have the runtime write a jitdump (node --perf-prof), and record "
                           "with -k mono"},
        "%" PRIu64 " of %" PRIu64 " addresses in %s held more than one function, and are "
        "named by the order of its lines",
        names->ambiguous_frames, names->frames, resolver->file.path);
}
