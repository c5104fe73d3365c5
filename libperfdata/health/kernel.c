#include "health/kernel.h"

#include "health/files.h"

#define BEFORE_UNLOADING                                                                           \
    "give with --kallsyms a /proc/kallsyms from the end of the recording; if modules were "        \
    "unloaded during it, record again without that"

static const char *remedy_for(const struct pd_kernel_names *names)
{
    const struct pd_kernel_names *kernel = names->kernel ? names->kernel : names;
    const struct pd_object *image = kernel->binary->object;
    if (kernel->kallsyms.restricted)
        return kernel->binary->finder->options->kallsyms
                   ? "copy /proc/kallsyms as root"
                   : "import as root, or set kernel.kptr_restrict=0 and "
                     "kernel.perf_event_paranoid=1";
    if (names->successor)
        return BEFORE_UNLOADING;
    if (names->kernel && !names->file.path)
        return "give the module's file with --symfs or --debug-dir, or with --kallsyms a "
               "/proc/kallsyms from when it was loaded";
    if (names->kernel)
        return "give with --kallsyms a /proc/kallsyms from when the module was loaded";
    if (names->file.path)
        return "give with --kallsyms a /proc/kallsyms from when that code was loaded, and record "
               "without --no-bpf-event";
    if (image->anchor && !image->first.pgoff)
        return "record as root or with kernel.kptr_restrict=0, or give that boot's /proc/kallsyms "
               "with --kallsyms";
    return "give the recorded machine's /proc/kallsyms with --kallsyms, or its --vmlinux";
}

perfdata_error *pd_judge_kernel(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts)
{
    const struct pd_kernel_names *names = &resolver->kernel;
    const struct pd_object *object = names->binary->object;
    const char *why = "they are outside its code, in a module or a BPF program that is gone";
    TRY(pd_add_unnamed(judge, resolver, counts, names->file.path ? "no-symbol" : NULL,
                       names->file.path && !names->kernel ? why : NULL, remedy_for(names)));
    if (names->native)
        TRY(pd_judge_debug_information(judge, resolver, names->native, counts));
    struct pd_finding finding = {.object = object->path};
    if (names->successor) {
        finding.problem = "replaced-module";
        finding.remedy = BEFORE_UNLOADING;
        TRY(pd_add_finding(judge, finding,
                           "%s was unloaded, and kallsyms has %s in its place, whose samples count "
                           "as its",
                           object->path, names->successor));
    }
    if (object->kind != PD_OBJECT_KERNEL || !judge->symbolizer->finder->options->vmlinux ||
        !names->listed || !names->file.path)
        return NULL;
    finding.problem = "unused-file";
    finding.reason = "mismatched";
    finding.impact = PD_CERTAIN;
    finding.remedy = "give the vmlinux of the recorded kernel";
    return pd_add_finding(judge, finding, "--vmlinux is not used: %s",
                          names->vmlinux_unused ? names->vmlinux_unused : "it cannot be read");
}
