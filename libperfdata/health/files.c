#include "health/files.h"

#include <stdio.h>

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
    return pd_add_finding(judge, finding, "%s of the frames in %s have no name: %s%s%s%s",
                          pd_share_text(pd_share(counts->unnamed, counts->all)).text,
                          finding.object, why, id->size ? " (build id " : "",
                          pd_hex(hex, id->bytes, id->size), id->size ? ")" : "");
}

#define KEEP_STILL                                                                                 \
    "import again, with the files that ran, while nothing is being built or installed"
#define DEBUG_SYMBOLS "install its debug symbols, or use --debug-dir or --debuginfod"

const char *pd_remedy_for_file(const struct pd_judge *judge, const struct pd_resolver *resolver)
{
    const struct pd_binary *binary = resolver->binary;
    if (binary->object->kind == PD_OBJECT_VDSO)
        return "run `perf archive` where it was recorded, and unpack that for --buildid-dir";
    if (pd_is_uprobes(binary->object))
        return "to see those callers, record without the probes";
    if (resolver->native && resolver->native->elf.file.failure)
        return KEEP_STILL;
    if (binary->unreadable == EACCES)
        return "import as a user who may read it";
    if (pd_ends_with(binary->plain_path, ".dll"))
        return judge->remedies->has_clock ? "set DOTNET_PerfMapEnabled=1"
                                          : "set DOTNET_PerfMapEnabled=1, and record with -k mono";
    if (binary->unreadable == ENOEXEC && binary->object->first.pgoff)
        return "supply the file that ran with --symfs or --debug-dir; if it holds compiled code in "
               "another format, have its runtime write a perf map";
    bool has_mapped_id = binary->object->first.build_id.size; /* from --buildid-mmap */
    if (binary->in_memory && has_mapped_id)
        return "it was loaded from memory: put the library in a --debug-dir";
    if (binary->may_be_containers && has_mapped_id)
        return "supply the file that ran: name the container's root with --symfs";
    if (binary->in_memory)
        return "it was loaded from memory: put the library in a --debug-dir, and record with "
               "--buildid-mmap if it has another name there";
    if (binary->may_be_containers)
        return "supply the file that ran: name the container's root with --symfs, or record with "
               "--buildid-mmap";
    return "supply the file that ran with --symfs, --debug-dir or --buildid-dir";
}

static const char *failure_text(int failure, char text[128])
{
    errno = failure;
    if (failure == PD_FILE_CHANGED)
        return "changed during the import";
    snprintf(text, 128, "cannot be read: %m");
    return text;
}

static perfdata_error *judge_unnamed(const struct pd_judge *judge,
                                     const struct pd_resolver *resolver,
                                     const struct pd_frame_counts *counts)
{
    const struct pd_binary *binary = resolver->binary;
    const struct pd_native *native = resolver->native;
    char why[3 * PATH_MAX], text[128];
    int failure = native->elf.file.failure ?: native->debug.file.failure;
    if (failure) {
        snprintf(why, sizeof why, "%s %s",
                 native->elf.file.failure ? binary->file.path : binary->debug_path,
                 failure_text(failure, text));
        return pd_add_unnamed(judge, resolver, counts, "changed", why, KEEP_STILL);
    }
    if (pd_is_uprobes(binary->object))
        return NULL;
    if (!binary->file.path)
        return pd_add_unnamed(judge, resolver, counts, NULL, NULL,
                              pd_remedy_for_file(judge, resolver));
    if (binary->object->kind == PD_OBJECT_VDSO && !binary->debug_path)
        return pd_add_unnamed(judge, resolver, counts, NULL, NULL,
                              "install the kernel's debug symbols");
    if (!binary->debug_path && !pd_elf_section(&native->elf, ".symtab", NULL)) {
        snprintf(why, sizeof why, "it is stripped%s%s", binary->debug_rejected ? ", and " : "",
                 binary->debug_rejected ?: "");
        return pd_add_unnamed(judge, resolver, counts, NULL, why, DEBUG_SYMBOLS);
    }
    bool may_be_stray = !counts->innermost_unnamed && pd_uses_unwind(judge, "kernel-fp");
    return pd_add_unnamed(judge, resolver, counts, "no-symbol",
                          may_be_stray ? "they are callers, and lie between its symbols"
                                       : "they lie between its symbols",
                          may_be_stray ? judge->remedies->frame_pointers
                                       : "link it without -x, and give its assembly code symbols");
}

static perfdata_error *judge_inlining(const struct pd_judge *judge, struct pd_finding finding,
                                      const struct pd_dwarf_gaps *gaps)
{
    finding.problem = "no-inline-frames";
    if (gaps->missing_supplement) {
        finding.remedy = "install all of its debug package, or name the folder with --debug-dir";
        TRY(pd_add_finding(judge, finding,
                           "inlined functions of %s are not shown: %s, which dwz moved their names "
                           "to, is missing",
                           finding.object, gaps->missing_supplement));
    }
    if (!gaps->missing_split_file)
        return NULL;
    finding.remedy = "put the .dwp or the .dwo files of that build beside the binary, or in a "
                     "--debug-dir";
    return pd_add_finding(judge, finding, "inlined functions of %s are not shown: %s %s",
                          finding.object, gaps->stale_split_file ?: gaps->missing_split_file,
                          gaps->stale_split_file ? "is of another build" : "is missing");
}

/* Adds those about debug information that was found, and could not be used. */
static perfdata_error *judge_debug_information(const struct pd_judge *judge,
                                               const struct pd_resolver *resolver,
                                               const struct pd_native *native,
                                               const struct pd_frame_counts *counts)
{
    const struct pd_binary *binary = resolver->binary;
    struct pd_finding finding = {
        .problem = "debug-info", .object = binary->object->path, .impact = counts->weight};
    struct pd_dwarf_gaps gaps = {.failed_file = binary->debug_path,
                                 .failure = native->debug.file.failure};
    if (native->dwarf.dwarf)
        gaps = pd_dwarf_gaps(native->dwarf.dwarf);
    else if (!gaps.failure)
        gaps.failed_file = NULL;
    TRY(judge_inlining(judge, finding, &gaps));
    if (binary->debug_rejected && !counts->unnamed) {
        finding.reason = "mismatched";
        finding.remedy = DEBUG_SYMBOLS;
        TRY(pd_add_finding(judge, finding, "%s has no lines or inlined functions: %s",
                           finding.object, binary->debug_rejected));
    }
    if (!gaps.failed_file)
        return NULL;
    char text[128];
    finding.reason = gaps.failure ? "changed" : "damaged";
    finding.remedy = gaps.failure ? KEEP_STILL : "copy or build the file again, with DWARF 2 to 5";
    return pd_add_finding(judge, finding, "lines and inlined functions of %s are missing: %s%s %s",
                          finding.object, gaps.failed_file, gaps.failure ? "" : " is unusable, as",
                          gaps.failure ? failure_text(gaps.failure, text) : gaps.damage);
}

perfdata_error *pd_judge_native(const struct pd_judge *judge, const struct pd_resolver *resolver,
                                const struct pd_frame_counts *counts)
{
    TRY(judge_unnamed(judge, resolver, counts));
    return judge_debug_information(judge, resolver, resolver->native, counts);
}

#define BEFORE_UNLOADING                                                                           \
    "give with --kallsyms a /proc/kallsyms from the end of the recording; if modules were "        \
    "unloaded during it, record again without that"

static const char *remedy_for(const struct pd_judge *judge, const struct pd_kernel_names *names)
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
        return judge->remedies->kernel_code;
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
                       names->file.path && !names->kernel ? why : NULL, remedy_for(judge, names)));
    if (names->native)
        TRY(judge_debug_information(judge, resolver, names->native, counts));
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
