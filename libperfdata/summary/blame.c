#include "summary/blame.h"

#include "analysis/system.h"
#include "model/pattern.h"

enum holder { UNJUDGED, NOBODY, LIBRARY, PROGRAM, SCRIPT, MODULE };

struct verdict {
    uint8_t holder, kind;
    bool is_interpreter, is_system_call;
};

/* The runtimes and libraries that are part of a program's own file, or of its interpreter. */
static bool is_of_runtime(const struct pd_function *function, const char *file)
{
    static const char *const names[] = {"runtime.*",   "runtime/*",      "internal/*", "caml_*",
                                        "camlStdlib*", "py::*<frozen *", NULL};
    static const char *const of_go[] = {"syscall.*", "os.*",      "io.*",  "bufio.*", "sync.*",
                                        "bytes.*",   "strings.*", "fmt.*", "net.*",   NULL};
    return pd_matches_any(names, function->name) ||
           (file && pd_ends_with(file, ".go") && pd_matches_any(of_go, function->name));
}

/* Python code that is installed, with the script in bin/ that starts it. */
static bool is_of_module(const struct pd_function *function)
{
    static const char *const names[] = {"py::*/lib/python3*", "py::<module>:*/bin/*", NULL};
    return pd_matches_any(names, function->name);
}

/* How CPython gets from a script to the function that it calls. */
static bool is_dispatch(const struct pd_function *function)
{
    static const char *const names[] = {
        "*PyObject_Call*",  "*PyObject_Vectorcall*", "_PyObject_MakeTpCall", "*PyVectorcall_Call",
        "PyCFunction_Call", "cfunction_*call*",      "method_vectorcall*",   NULL};
    return pd_matches_any(names, function->name);
}

static struct verdict judge(const struct pd_profile *profile, struct pd_location location)
{
    const struct pd_function *function = &profile->functions.items[location.function];
    const struct pd_object *object = pd_function_object(profile, location.function);
    if ((!object->path && (!function->name || *function->name == '[')) || is_dispatch(function))
        return (struct verdict){NOBODY};
    if (is_of_module(function))
        return (struct verdict){MODULE};
    bool is_interpreter = pd_interpreter_remedy(function->short_name);
    bool is_library = is_interpreter || pd_is_system_location(profile, location) ||
                      is_of_runtime(function, pd_strings_get(&profile->paths, location.file));
    enum holder own = pd_code_kind(object) == PD_CODE_JIT && function->name ? SCRIPT : PROGRAM;
    return (struct verdict){
        is_library ? LIBRARY : own,
        pd_rule_of(function->short_name, pd_is_kernel_object(object), is_library), is_interpreter,
        pd_is_kernel_object(object) && function->name && pd_matches("__*_sys_*", function->name)};
}

static void enter(struct pd_blame *blame, uint32_t location, struct verdict verdict,
                  bool is_inlined)
{
    blame->interpreted |= verdict.is_interpreter && !blame->is_of_script;
    if (verdict.kind && (!blame->kind || verdict.kind < blame->kind)) {
        blame->kind = verdict.kind;
        blame->callee = location;
    }
    if (blame->kind == PD_FOUND_SYSTEM_CALLS && verdict.is_system_call)
        blame->callee = location;
    /* An interpreter allocates and collects for the script, wherever in itself it does so. */
    if (blame->kind && blame->interpreted)
        blame->owner = 0;
    if (blame->kind || verdict.holder == NOBODY || (blame->interpreted && is_inlined))
        return;
    if (verdict.holder == SCRIPT)
        *blame = (struct pd_blame){.owner = location, .is_of_script = true};
    else if (verdict.holder == MODULE && (!blame->is_of_script || blame->is_of_module))
        *blame = (struct pd_blame){.owner = location, .is_of_script = true, .is_of_module = true};
    else if ((verdict.holder == PROGRAM && !blame->is_of_script) || blame->interpreted)
        *blame = (struct pd_blame){.owner = location, .interpreted = blame->interpreted};
    else if (!blame->callee && blame->owner && !verdict.is_interpreter)
        blame->callee = location;
}

perfdata_error *pd_blame_stacks(const struct pd_profile *profile, struct pd_blame **result)
{
    AUTO_FREE struct verdict *verdicts = calloc(profile->locations.count, sizeof *verdicts);
    AUTO(pd_map_free) struct pd_map firsts = {0}; /* locations, by their function and file */
    struct pd_blame *blames = *result = calloc(profile->stacks.count, sizeof *blames);
    TRY_ALLOC(verdicts && blames);
    for (uint32_t i = 1; i < profile->locations.count; i++) {
        struct pd_location location = profile->locations.items[i];
        uint64_t key = (uint64_t)location.function << 32 | location.file;
        uint32_t first = pd_map_get(&firsts, key);
        verdicts[i] = first ? verdicts[first] : judge(profile, location);
        TRY(first ? NULL : pd_map_add(&firsts, key, i));
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[i].frame];
        blames[i] = blames[profile->stacks.items[i].parent];
        uint32_t end = frame->first_location + frame->levels;
        for (uint32_t at = end; at-- > frame->first_location;)
            enter(&blames[i], at, verdicts[at], at + 1 < end);
    }
    return NULL;
}

/* Item 0 counts for nothing. Returns 0 if all others are 0. */
static uint32_t largest(const uint64_t *periods, size_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        best = periods[i] > (best ? periods[best] : 0) ? i : best;
    return best;
}

perfdata_error *pd_find_culprit(const struct pd_profile *profile, const struct pd_blame *blames,
                                const pd_stack_costs *costs, struct pd_culprit *culprit)
{
    size_t count = profile->functions.count;
    AUTO_FREE uint64_t *owners = calloc(2 * count, sizeof *owners);
    AUTO(pd_map_free) struct pd_map lines = {0};
    TRY_ALLOC(owners);
    uint64_t *callees = owners + count, most = 0;
    *culprit = (struct pd_culprit){0};
    VEC_FOREACH (summed, costs) {
        uint32_t owner = pd_function_of(profile, blames[summed->stack].owner);
        culprit->owners += owner && !owners[owner] && summed->cost.period;
        culprit->owned_period += owner ? summed->cost.period : 0;
        owners[owner] += summed->cost.period;
        callees[pd_function_of(profile, blames[summed->stack].callee)] += summed->cost.period;
        pd_cost_add(&culprit->all, summed->cost);
    }
    culprit->callee = largest(callees, count);
    culprit->callee_period = culprit->callee ? callees[culprit->callee] : 0;
    uint32_t function = largest(owners, count);
    VEC_FOREACH (summed, costs) {
        uint32_t owner = blames[summed->stack].owner;
        struct pd_location location = profile->locations.items[owner];
        if (!function || location.function != function || !summed->cost.period)
            continue;
        uint64_t key = (uint64_t)location.file << 32 | location.line;
        uint64_t period = MAX(pd_map_get(&lines, key) + summed->cost.period, 1);
        TRY(pd_map_set(&lines, key, period));
        pd_cost_add(&culprit->own, summed->cost);
        if (period > most) {
            most = period;
            culprit->location = owner;
        }
    }
    return NULL;
}
