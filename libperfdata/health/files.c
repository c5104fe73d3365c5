#include "health/files.h"

#include <stdio.h>

#define KEEP_STILL                                                                                 \
    "import again, with the files that ran, while nothing is being built or installed"
#define DEBUG_SYMBOLS "install its debug symbols, or use --debug-dir or --debuginfod"

const char *pd_remedy_for_file(const struct pd_resolver *resolver)
{
    const struct pd_binary *binary = resolver->binary;
    if (binary->object->kind == PD_OBJECT_VDSO)
        return "run `perf archive` where it was recorded, and unpack that for --buildid-dir";
    if (resolver->native && resolver->native->elf.file.failure)
        return KEEP_STILL;
    if (binary->unreadable == EACCES)
        return "import as a user who may read it";
    if (pd_ends_with(binary->plain_path, ".dll"))
        return "set DOTNET_PerfMapEnabled=1, and record with -k mono";
    if (binary->unreadable == ENOEXEC && binary->object->first.pgoff)
        return "supply the file that ran with --symfs or --debug-dir; if it holds compiled code in "
               "another format, have its runtime write a perf map";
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
    if (!binary->file.path)
        return pd_add_unnamed(judge, resolver, counts, NULL, NULL, pd_remedy_for_file(resolver));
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
                          may_be_stray ? PD_FRAME_POINTERS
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

perfdata_error *pd_judge_debug_information(const struct pd_judge *judge,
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
    return pd_judge_debug_information(judge, resolver, resolver->native, counts);
}
