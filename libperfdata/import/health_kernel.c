/* Findings about the kernel's names, and about the depth at which it cuts stacks. */
#include "import/findings.h"

static const char *remedy_for(const struct pd_kernel_names *kernel)
{
    if (!kernel->kallsyms.restricted)
        return "give the recorded machine's /proc/kallsyms with --kallsyms, or its --vmlinux";
    if (kernel->binary->finder->options->kallsyms)
        return "copy /proc/kallsyms as root";
    return "import as root, or set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1";
}

perfdata_error *pd_judge_kernel(struct pd_importer *importer, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts)
{
    const struct pd_kernel_names *names = &resolver->kernel;
    const struct pd_object *object = names->binary->object;
    TRY(pd_add_unnamed(importer, resolver, counts, NULL, NULL,
                       remedy_for(names->kernel ? names->kernel : names)));
    if (object->kind != PD_OBJECT_KERNEL || !importer->options->vmlinux || !names->listed ||
        !names->file.path)
        return NULL;
    return pd_add_finding(importer,
                          (struct pd_health){"unused-file", object->path, "mismatched",
                                             .impact = PD_CERTAIN,
                                             .remedy = "give the vmlinux of the recorded kernel"},
                          "--vmlinux is not used: %s",
                          names->vmlinux_unused ? names->vmlinux_unused : "it cannot be read");
}

perfdata_error *pd_judge_depth(struct pd_importer *importer)
{
    const char *remedy = "raise kernel.perf_event_max_stack, and record with --call-graph fp,DEPTH";
    VEC_FOREACH (event, &importer->events)
        if (event->cost.samples && event->unwind == PERFDATA_UNWIND_LBR)
            remedy = "the processor keeps few calls: record with --call-graph dwarf or -g";
    const struct pd_tally *tally = &importer->tally;
    return pd_add_share(importer,
                        (struct pd_health){"truncated", NULL, "depth-limit",
                                           tally->stack_ends[PD_END_DEPTH_LIMIT], tally->samples,
                                           PD_CERTAIN, remedy},
                        "stacks", "are truncated at the depth limit");
}
