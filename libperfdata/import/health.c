/* How far a recording can be trusted, and what would make it better.
 *
 * A finding's impact is the share of the profile that it affects, from 0 to 1. It orders findings,
 * and decides which are worth a warning. */
#include "import/importer.h"
#include "objects/debuginfod.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* The impact of what does not distort the profile, and of what the user must hear of. */
#define MINOR 0.0
#define CERTAIN 1.0
/* Of names that are inferred from the order of a perf map, far fewer than this share are wrong. */
#define INFERRED 0.1

struct finding {
    const char *problem, *object, *reason;
    uint64_t count, total;
    double impact;
    const char *remedy;
};

/* Frames are counted once for each sample that has them. */
struct frame_counts {
    uint64_t all, unnamed, innermost_unnamed;
};

PRINTF_LIKE(3, 4)
static perfdata_error *add(struct pd_importer *importer, struct finding finding, const char *format,
                           ...)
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

static double share(uint64_t count, uint64_t total)
{
    return total ? MIN((double)count / (double)total, 1) : 0;
}

/* A finding of the form "COUNT of TOTAL things (SHARE) are so", if there are any. */
static perfdata_error *add_share(struct pd_importer *importer, struct finding finding,
                                 const char *things, const char *what)
{
    if (!finding.count)
        return NULL;
    double part = share(finding.count, finding.total);
    finding.impact *= part;
    return add(importer, finding, "%" PRIu64 " of %" PRIu64 " %s (%.1f%%) %s", finding.count,
               finding.total, things, 100 * part, what);
}

static perfdata_error *judge_sampling(struct pd_importer *importer)
{
    const struct pd_tally *tally = &importer->tally;
    uint64_t lost = pd_lost_samples(tally), missed = tally->throttled_samples;
    TRY(add_share(importer,
                  (struct finding){"lost", .count = lost, .total = lost + tally->samples, CERTAIN,
                                   "record with a larger buffer (-m 1024) or a lower rate (-F)"},
                  "samples", "were lost"));
    if (tally->throttles)
        TRY(add(importer,
                (struct finding){"throttled", .count = missed, .total = missed + tally->samples,
                                 share(MAX(missed, tally->throttles), missed + tally->samples),
                                 "record at a lower rate (-F), or raise "
                                 "kernel.perf_event_max_sample_rate"},
                "the kernel throttled sampling %" PRIu64 " times, for %.1f ms in all",
                tally->throttles, (double)tally->throttled_ns / 1e6));
    if (tally->stragglers)
        TRY(add(importer,
                (struct finding){"out-of-order", .count = tally->stragglers, .impact = MINOR,
                                 .remedy = "if names look wrong, record with -k mono"},
                "%" PRIu64 " records came too late to be put in time order", tally->stragglers));
    if (!tally->samples && !tally->intervals)
        TRY(add(importer,
                (struct finding){"no-samples", .impact = CERTAIN,
                                 .remedy = "record for longer or at a higher rate (-F), and check "
                                           "that the event counts on that machine"},
                "the recording has no samples"));
    TRY(add_share(importer,
                  (struct finding){"off-cpu", NULL, "no-return", tally->unfinished_intervals,
                                   tally->unfinished_intervals + tally->intervals, CERTAIN,
                                   "record with --switch-events too"},
                  "times off the CPU", "have no recorded end, and are left out of off-cpu"));
    return add_share(importer,
                     (struct finding){"off-cpu", NULL, "no-stack", tally->stackless_intervals,
                                      tally->intervals, MINOR,
                                      "record with -g -e sched:sched_switch too"},
                     "times off the CPU", "have no stack");
}

static bool uses_mode(const struct pd_importer *importer, enum perfdata_unwind mode)
{
    VEC_FOREACH (event, &importer->events)
        if (event->cost.samples && event->unwind == mode)
            return true;
    return false;
}

static const char *remedy_for_depth(const struct pd_importer *importer)
{
    return uses_mode(importer, PERFDATA_UNWIND_LBR)
               ? "the processor keeps few calls: record with --call-graph dwarf or -g"
               : "raise kernel.perf_event_max_stack, and record with --call-graph fp,DEPTH";
}

static perfdata_error *judge_stack_ends(struct pd_importer *importer)
{
    const struct {
        enum pd_stack_end end;
        const char *problem, *reason, *what, *remedy;
    } ends[] = {
        {PD_END_TRUNCATED, "truncated", "stack-size", "are truncated where the copied stack ends",
         "record with --call-graph dwarf,65528, or build with frame pointers and record with -g"},
        {PD_END_DEPTH_LIMIT, "truncated", "depth-limit", "are truncated at the depth limit",
         remedy_for_depth(importer)},
        {PD_END_NO_UNWIND_INFO, "broken-stacks", "no-unwind-info",
         "end in code with no unwind information",
         uses_mode(importer, PERFDATA_UNWIND_FP)
             ? "build with -fno-omit-frame-pointer, or import with --unwind dwarf"
             : "supply the binaries that are missing, and keep their unwind tables"},
        {PD_END_BAD_FRAME, "broken-stacks", "bad-frame", "end at a frame that leads nowhere",
         "check hand-written assembly for unwind information, or record with -g"},
    };
    const struct pd_tally *tally = &importer->tally;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        TRY(add_share(importer,
                      (struct finding){ends[i].problem, NULL, ends[i].reason,
                                       tally->stack_ends[ends[i].end], tally->samples, CERTAIN,
                                       ends[i].remedy},
                      "stacks", ends[i].what));
    return NULL;
}

static perfdata_error *judge_stacks(struct pd_importer *importer)
{
    const struct pd_tally *tally = &importer->tally;
    TRY(judge_stack_ends(importer));
    if (importer->options->unwind == PERFDATA_UNWIND_SKIP)
        return NULL;
    struct finding finding = {"no-stacks", .total = tally->samples, .impact = MINOR,
                              .remedy = "record with -g or --call-graph dwarf"};
    const char *what = "were recorded without callers";
    VEC_FOREACH (event, &importer->events) {
        if (!event->attr || !event->cost.samples || event->unwind != PERFDATA_UNWIND_SKIP)
            continue;
        finding.count += event->cost.samples;
        if (event->attr->sample_type & SAMPLE_STACK_USER) {
            finding.impact = CERTAIN;
            finding.remedy = "record with -g";
            what = "have copied stacks of a processor that cannot be unwound";
        }
    }
    return add_share(importer, finding, "samples", what);
}

/* Item 0 of `by_object` is for addresses that nothing maps. */
static perfdata_error *count_frames(struct pd_importer *importer, struct frame_counts *by_object,
                                    uint64_t *all_frames)
{
    const struct pd_profile *profile = &importer->profile;
    AUTO_FREE uint32_t *below = calloc(profile->stacks.count, sizeof *below);
    AUTO_FREE struct {
        uint64_t anywhere, innermost;
    } *uses = calloc(profile->frames.count, sizeof *uses);
    TRY_ALLOC(below && uses);
    VEC_FOREACH (event, &importer->events) {
        VEC_FOREACH (weight, &event->weights.list) {
            below[weight->stack] += weight->cost.samples;
            uses[profile->stacks.items[weight->stack].frame].innermost += weight->cost.samples;
        }
    }
    for (size_t i = profile->stacks.count - 1; i > 0; i--) {
        below[profile->stacks.items[i].parent] += below[i];
        uses[profile->stacks.items[i].frame].anywhere += below[i];
    }
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        const struct pd_location *outermost =
            &profile->locations.items[frame->first_location + frame->levels - 1];
        if (frame->kind == PD_FRAME_LABEL)
            continue;
        by_object[frame->object].all += uses[i].anywhere;
        *all_frames += uses[i].anywhere;
        if (!profile->functions.items[outermost->function].name) {
            by_object[frame->object].unnamed += uses[i].anywhere;
            by_object[frame->object].innermost_unnamed += uses[i].innermost;
        }
    }
    return NULL;
}

static const char *remedy_for_kernel(const struct pd_resolver *kernel)
{
    if (!kernel->kallsyms.restricted)
        return "give the recorded machine's /proc/kallsyms with --kallsyms, or its --vmlinux";
    if (kernel->binary->finder->options->kallsyms)
        return "copy /proc/kallsyms as root";
    return "import as root, or set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1";
}

static const char *remedy_for(const struct pd_resolver *resolver)
{
    bool found = resolver->file.path;
    switch (resolver->binary->object->kind) {
    case PD_OBJECT_KERNEL:
    case PD_OBJECT_MODULE:
        return remedy_for_kernel(resolver->kernel ? resolver->kernel : resolver);
    case PD_OBJECT_JIT:
        return found
                   ? "have the runtime describe all its code, as node --perf-prof does"
                   : "have the runtime write a perf map (node --perf-basic-prof, java "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit), and keep it in /tmp "
                     "or a --debug-dir";
    case PD_OBJECT_VDSO:
        return found
                   ? "install the kernel's debug symbols"
                   : "run `perf archive` where it was recorded, and unpack that for --buildid-dir";
    default:
        return found ? "install its debug symbols, or use --debug-dir or --debuginfod"
                     : "supply the file that ran with --symfs, --debug-dir or --buildid-dir";
    }
}

static perfdata_error *judge_names(struct pd_importer *importer, const struct pd_resolver *resolver,
                                   const struct frame_counts *counts, uint64_t all_frames)
{
    static const char *const reasons[] = {[PD_MISSING] = "missing",
                                          [PD_MISMATCHED] = "mismatched",
                                          [PD_UNVERIFIED] = "stripped",
                                          [PD_VERIFIED] = "stripped"};
    struct finding finding = {"unnamed", .count = counts->unnamed, .total = counts->all,
                              .impact =
                                  MAX(share(counts->unnamed, all_frames),
                                      share(counts->innermost_unnamed, importer->tally.samples))};
    if (!counts->unnamed)
        return NULL;
    if (!resolver) {
        finding.reason = "unmapped";
        finding.remedy = "if they are callers, code lacks frame pointers: build with "
                         "-fno-omit-frame-pointer, or record with --call-graph dwarf";
        finding.total = all_frames;
        return add(importer, finding, "%.1f%% of frames are at addresses that nothing maps",
                   100 * share(counts->unnamed, all_frames));
    }
    finding.object = resolver->binary->object->path;
    finding.reason = reasons[resolver->file.status];
    finding.remedy = remedy_for(resolver);
    const char *why = resolver->file.path ? "no symbol covers them" : "its file is missing";
    return add(importer, finding, "%.1f%% of the frames in %s have no name: %s",
               100 * share(counts->unnamed, counts->all), finding.object,
               resolver->file.why ? resolver->file.why : why);
}

static perfdata_error *judge_sources(struct pd_importer *importer,
                                     const struct pd_resolver *resolver, double weight)
{
    const struct pd_object *object = resolver->binary->object;
    const struct perfdata_import_options *options = importer->options;
    struct finding finding = {"no-inline-frames", object->path, .impact = weight};
    const char *shortfall =
        resolver->dwarf ? pd_dwarf_shortfall(resolver->dwarf, &finding.remedy) : NULL;
    if (shortfall)
        TRY(add(importer, finding, "inlined functions of %s are not shown: %s", object->path,
                shortfall));
    if (object->kind == PD_OBJECT_KERNEL && options->vmlinux && resolver->listed &&
        resolver->file.path)
        TRY(add(importer,
                (struct finding){"unused-file", object->path, "mismatched", .impact = CERTAIN,
                                 .remedy = "give the vmlinux of the recorded kernel"},
                "--vmlinux is not used: %s",
                resolver->vmlinux_unused ? resolver->vmlinux_unused : "it cannot be read"));
    if (!resolver->ambiguous_frames)
        return NULL;
    return add(importer,
               (struct finding){"ambiguous-jit", object->path, NULL, resolver->ambiguous_frames,
                                resolver->jit_frames,
                                weight * share(resolver->ambiguous_frames, resolver->jit_frames) *
                                    INFERRED,
                                "have the runtime write a jitdump (node --perf-prof), and record "
                                "with -k mono"},
               "%" PRIu64 " of %" PRIu64 " addresses in %s held more than one function, and are "
               "named by the order of its lines",
               resolver->ambiguous_frames, resolver->jit_frames, resolver->file.path);
}

static perfdata_error *judge_objects(struct pd_importer *importer)
{
    size_t count = importer->machine.objects.list.count + 1;
    AUTO_FREE struct frame_counts *counts = calloc(count, sizeof *counts);
    TRY_ALLOC(counts);
    uint64_t all_frames = 0;
    TRY(count_frames(importer, counts, &all_frames));
    for (size_t id = 0; id < count; id++) {
        const struct pd_resolver *resolver = pd_symbolizer_resolver(&importer->symbolizer, id);
        TRY(judge_names(importer, resolver, &counts[id], all_frames));
        if (resolver)
            TRY(judge_sources(importer, resolver, share(counts[id].all, all_frames)));
    }
    return NULL;
}

perfdata_error *pd_write_health(struct pd_importer *importer)
{
    VEC_FOREACH (warning, &importer->reader->header.warnings)
        TRY(add(importer,
                (struct finding){warning->problem, .impact = CERTAIN, .remedy = warning->remedy},
                "%s", warning->detail));
    int failure = pd_debuginfod_failure(importer->finder.debuginfod);
    char meaning[128];
    if (failure)
        TRY(add(importer,
                (struct finding){"debuginfod", .impact = CERTAIN,
                                 .remedy = "check DEBUGINFOD_URLS, or wait longer with "
                                           "--debuginfod=SECONDS"},
                "a request to the debuginfod server failed: %s",
                strerror_r(failure, meaning, sizeof meaning)));
    TRY(judge_sampling(importer));
    TRY(judge_stacks(importer));
    return judge_objects(importer);
}
