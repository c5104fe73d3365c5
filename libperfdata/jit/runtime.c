#include "jit/runtime.h"

#include <fnmatch.h>

#define KEEPS_THEM "none is needed for a few, as the runtime keeps frame pointers"
#define KEEP_THEM "have the compiler keep frame pointers, or write unwind rules to a jitdump"
#define NODE "run node with --perf-basic-prof", "run node with --perf-prof", KEEPS_THEM
#define PYTHON                                                                                     \
    "run python with -X perf", "run python with -X perf_jit",                                      \
        "run python 3.13 or later with -X perf_jit, and record with -k mono"

static const struct pd_runtime runtimes[] = {
    {"libjvm.so",
     "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-MethodFlushing",
     "run java with -agentpath:libperf-jvmti.so", "run java with -XX:+PreserveFramePointer", true},
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1",
     "set DOTNET_PerfMapEnabled=1, and for .NET 10 DOTNET_PerfMapStubGranularity=2", KEEPS_THEM},
    {"beam.*", "run erl with +JPperf map", "run erl with +JPperf true",
     "run erl with +JPperf true, and record with -g"},
    {"node", NODE},
    {"libnode.so*", NODE},
    {"python3*", PYTHON},
    {"libpython3*", PYTHON},
    {"lli*", NULL, "run lli with -jit-kind=mcjit", "compile with -fno-omit-frame-pointer"},
    {"llvmjit.so", NULL, "set PostgreSQL's jit_profiling_support", KEEP_THEM},
    {"libjulia*", NULL, "set ENABLE_JITPROFILING=1", KEEP_THEM},
    {NULL, "have the runtime write a perf map, as node --perf-basic-prof does",
     "have the runtime write a jitdump, as node --perf-prof does", KEEP_THEM},
};

const struct pd_runtime *pd_runtime_of(const struct pd_space *code)
{
    enum { MOST_MAPPINGS = 1024 };
    const struct pd_runtime *best = &runtimes[COUNT_OF(runtimes) - 1];
    const struct pd_mapping *mapping;
    uint64_t below = UINT64_MAX;
    for (int i = 0; i < MOST_MAPPINGS && below && (mapping = pd_space_before(code, below - 1));
         i++) {
        for (const struct pd_runtime *known = runtimes; mapping->object && known < best; known++)
            if (!fnmatch(known->file, basename(mapping->object->path), 0))
                best = known;
        below = mapping->start;
    }
    return best;
}
