#include "jit/runtime.h"

#include <fnmatch.h>

#define NODE "run node with --perf-basic-prof", "run node with --perf-prof"
#define PYTHON "run python with -X perf", "run python with -X perf_jit"

static const struct pd_runtime runtimes[] = {
    {"libjvm.so", "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
     "run java with -agentpath:libperf-jvmti.so"},
    {"libcoreclr.so", "set DOTNET_PerfMapEnabled=1",
     "set DOTNET_PerfMapEnabled=1, and for .NET 10 DOTNET_PerfMapStubGranularity=2"},
    {"beam.*", "run erl with +JPperf map", "run erl with +JPperf true"},
    {"node", NODE},
    {"libnode.so*", NODE},
    {"python3*", PYTHON},
    {"libpython3*", PYTHON},
    {"lli*", NULL, "run lli with -jit-kind=mcjit"},
    {"llvmjit.so", NULL, "set PostgreSQL's jit_profiling_support"},
    {"libjulia*", NULL, "set ENABLE_JITPROFILING=1"},
    {NULL, "have the program write a perf map, if it compiles code as it runs",
     "have the program write a jitdump"},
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
