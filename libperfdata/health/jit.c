#include "health/jit.h"

#include <inttypes.h>
#include <stdio.h>

struct text {
    char words[2 * PATH_MAX];
};

static const char *fault_of(const struct pd_jit_source *source, struct text *text)
{
    static const char *const faults[] = {
        [PD_JIT_MISSING] = "is missing",
        [PD_JIT_EMPTY] = "is empty",
        [PD_JIT_CUT_SHORT] = "is cut short",
        [PD_JIT_DAMAGED] = "has a damaged record, and is read up to there",
        [PD_JIT_TOO_LARGE] = "is too large to read",
        [PD_JIT_STALE] = "is older than the process, so another with the same id wrote it",
    };
    const char *path = source->found ?: source->path, *fault = faults[source->fault];
    if (source->fault == PD_JIT_FOREIGN)
        fault = source->is_dump ? "is not a jitdump"
                                : "has no line of the form `START SIZE NAME`, in UTF-8";
    errno = source->error_number;
    if (source->fault == PD_JIT_UNREADABLE)
        snprintf(text->words, sizeof text->words, "%s cannot be read: %m", path);
    else
        snprintf(text->words, sizeof text->words, "%s %s", path, fault);
    return text->words;
}

static const char *keep_methods(const struct pd_judge *judge, struct text *text)
{
    static const char flag[] = "run java with -XX:-MethodFlushing too";
    char agent[PD_REMEDY_SIZE];
    bool is_new = pd_unless_taken(judge->remedies, flag) == flag;
    snprintf(text->words, sizeof text->words, "%s%s%s", is_new ? flag : "", is_new ? "; or " : "",
             pd_with_clock(judge->remedies, "run java with -agentpath:libperf-jvmti.so", agent));
    return text->words;
}

static const char *remedy_for(const struct pd_jit *jit, const struct pd_jit_source *source)
{
    switch (source->fault) {
    case PD_JIT_UNREADABLE:
        return "import as a user who may read it";
    case PD_JIT_MISSING:
        return "keep the jitdump until the import, or name its folder with --debug-dir";
    case PD_JIT_EMPTY:
    case PD_JIT_CUT_SHORT:
        return "let the program exit by itself, so that it finishes the file, and copy all of it";
    case PD_JIT_TOO_LARGE:
        return "record a shorter run";
    default:
        return source->is_dump || !jit->runtime->for_map ? jit->runtime->for_dump
                                                         : jit->runtime->for_map;
    }
}

/* Most processes write no map, so that is a fault only where names are lacking. An inherited source
 * is reported for its own process. */
static bool is_broken(const struct pd_jit_view *view)
{
    const struct pd_jit_source *source = view->source;
    return !view->inherited && source->fault &&
           (source->is_dump || source->fault != PD_JIT_MISSING);
}

static perfdata_error *judge_sources(const struct pd_judge *judge, const struct pd_jit *jit)
{
    static const char *const reasons[] = {
        [PD_JIT_MISSING] = "missing",      [PD_JIT_UNREADABLE] = "unreadable",
        [PD_JIT_EMPTY] = "incomplete",     [PD_JIT_FOREIGN] = "damaged",
        [PD_JIT_CUT_SHORT] = "incomplete", [PD_JIT_DAMAGED] = "damaged",
        [PD_JIT_TOO_LARGE] = "too-large",  [PD_JIT_STALE] = "mismatched"};
    struct pd_finding finding = {.problem = "jit-file", .object = jit->object->path};
    VEC_FOREACH (view, &jit->views) {
        const struct pd_jit_source *source = view->source;
        struct text text;
        finding.reason = is_broken(view) ? reasons[source->fault] : "incomplete";
        finding.remedy = remedy_for(jit, source);
        if (is_broken(view))
            TRY(pd_add_finding(judge, finding, "%s", fault_of(source, &text)));
        else if (pd_jit_rank(view) == PD_JIT_OWN_DUMP && jit->past_dump)
            TRY(pd_add_finding(judge, finding,
                               "%s ends before the process does, so later code is named from its "
                               "perf map, without lines",
                               source->found));
    }
    return NULL;
}

static const struct pd_jit_source *snapshot_of(const struct pd_jit *jit)
{
    VEC_FOREACH (view, &jit->views)
        if (view->source->is_snapshot && !jit->has_dump)
            return view->source;
    return NULL;
}

static perfdata_error *judge_unnamed(const struct pd_judge *judge,
                                     const struct pd_resolver *resolver,
                                     const struct pd_frame_counts *counts)
{
    const struct pd_jit *jit = resolver->jit.jit;
    struct text why, remedy;
    VEC_FOREACH (view, &jit->views)
        if (is_broken(view))
            return pd_add_unnamed(judge, resolver, counts, NULL, fault_of(view->source, &why),
                                  remedy_for(jit, view->source));
    if (snapshot_of(jit)) {
        snprintf(why.words, sizeof why.words,
                 "%s lacks the methods that the JVM freed before it wrote that",
                 snapshot_of(jit)->found);
        return pd_add_unnamed(judge, resolver, counts, NULL, why.words,
                              keep_methods(judge, &remedy));
    }
    if (resolver->file.path) {
        snprintf(why.words, sizeof why.words, "%s does not list their code%s", resolver->file.path,
                 jit->undecided ? ", or lists several functions there" : "");
        return pd_add_unnamed(
            judge, resolver, counts, NULL, why.words,
            jit->has_dump ? "no remedy is known: the runtime does not describe all "
                            "its code"
                          : pd_with_clock(judge->remedies, jit->runtime->for_dump, remedy.words));
    }
    const char *how = jit->runtime->for_map ?: jit->runtime->for_dump;
    if (pd_unless_taken(judge->remedies, how) != how)
        how = "keep the map until the import";
    if (jit->inner_pid || jit->in_pid_namespace) {
        snprintf(why.words, sizeof why.words,
                 "process %" PRId32 " is in a pid namespace, so its perf map is named after its "
                 "inner pid, and is in its own /tmp",
                 jit->object->first.pid);
        snprintf(remedy.words, sizeof remedy.words,
                 "%s, copy perf-*.map out of the container, and name that folder with --debug-dir",
                 how);
        return pd_add_unnamed(judge, resolver, counts, "pid-namespace", why.words, remedy.words);
    }
    snprintf(remedy.words, sizeof remedy.words,
             "%s; if that was in a container or on another machine, copy perf-*.map from its /tmp "
             "to a --debug-dir",
             how);
    return pd_add_unnamed(judge, resolver, counts, NULL, fault_of(jit->views.items->source, &why),
                          remedy.words);
}

static perfdata_error *judge_undecided(const struct pd_judge *judge, const struct pd_jit *jit,
                                       const struct pd_frame_counts *counts)
{
    const struct pd_jit_source *source = jit->undecided_in;
    struct text remedy;
    struct pd_finding finding = {
        .problem = "ambiguous-jit",
        .object = jit->object->path,
        .count = jit->undecided,
        .total = jit->frames,
        .impact = jit->unlisted ? PD_MINOR : counts->unnamed_impact, /* or `unnamed` has it */
        .remedy = pd_with_clock(judge->remedies, source->is_dump ? NULL : jit->runtime->for_dump,
                                remedy.words),
    };
    if (source->is_snapshot)
        finding.remedy = keep_methods(judge, &remedy);
    if (!judge->evidence)
        finding.remedy = "import the recording again, as its samples show which one ran when";
    return pd_add_finding(judge, finding,
                          "%" PRIu64 " of %" PRIu64 " addresses in %s have no name: %s more than "
                          "one function, and nothing shows which one ran",
                          jit->undecided, jit->frames, source->found,
                          source->is_snapshot ? "they may have held" : "they held");
}

perfdata_error *pd_judge_jit(const struct pd_judge *judge, const struct pd_resolver *resolver,
                             const struct pd_frame_counts *counts)
{
    const struct pd_jit *jit = resolver->jit.jit;
    if (jit->unlisted || !jit->undecided)
        TRY(judge_unnamed(judge, resolver, counts));
    TRY(judge_sources(judge, jit));
    return jit->undecided ? judge_undecided(judge, jit, counts) : NULL;
}
