#include "analysis/system.h"

#include "model/pattern.h"

static const char *const libraries[] = {
    "/lib*/*.so*",
    "/usr/lib*/*.so*",
    "/usr/local/lib*/*.so*",
    "/nix/store/*.so*",
    "/system/*",
    "/apex/*",
    "/vendor/*.so",
    "*/lib/libstd-*.so",
    "*/libjvm.so",
    "*/libstdc++.so*",
    "*/libc++.so*",
    "*/libc.so*",
    "*/libgcc_s.so*",
    NULL,
};

static const char *const sources[] = {
    "/usr/include/*",
    "/usr/local/include/*",
    "/usr/lib/*",
    "*/include/c++/*",
    "*/lib/gcc/*",
    "*/lib/clang/*",
    "/rustc/*",
    "/rust/deps/*",
    "/usr/src/rustc-*",
    "*/rustlib/src/*",
    "library/core/src/*",
    "library/alloc/src/*",
    "library/std/src/*",
    "/usr/local/go/src/*",
    "/usr/share/go-*/src/*",
    "node:*",
    NULL,
};

/* For code that has no file to go by. */
static const char *const native_names[] = {
    "std::*",           "__gnu_cxx::*",
    "core::ptr::*",     "core::ops::*",
    "core::fmt::*",     "core::iter::*",
    "core::slice::*",   "core::str::*",
    "alloc::vec::*",    "alloc::raw_vec::*",
    "alloc::string::*", "alloc::collections::*",
    "Builtins_*",       "v8::*",
    "node::*",          NULL,
};

/* Java's may follow a return type. */
static const char *const jit_names[] = {
    "* node:*", "Builtin:*", "BytecodeHandler:*", "Stub:*", "Interpreter", "StubRoutines*", NULL,
};
static const char *const java_packages[] = {
    "java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "android.*", "com.android.internal.*",
    NULL};

static bool is_of_java(const char *name)
{
    const char *blank = memrchr(name, ' ', strcspn(name, "("));
    return pd_matches_any(java_packages, blank ? blank + 1 : name);
}

bool pd_is_system_object(const struct pd_object *object)
{
    return pd_is_kernel_object(object) || object->kind == PD_OBJECT_VDSO ||
           pd_matches_any(libraries, object->path);
}

bool pd_is_system_location(const struct pd_profile *profile, struct pd_location location)
{
    const struct pd_function *function = &profile->functions.items[location.function];
    const struct pd_object *object = pd_function_object(profile, location.function);
    const char *file = pd_strings_get(&profile->paths, location.file);
    if (pd_is_system_object(object) || pd_matches_any(sources, file))
        return true;
    if (!function->name) /* an address that nothing maps is nobody's */
        return !object->path;
    if (pd_code_kind(object) == PD_CODE_JIT)
        return pd_matches_any(jit_names, function->name) || is_of_java(function->name);
    return pd_ends_with(function->name, "@plt") || !strcmp(function->name, "_start") ||
           (!file && pd_matches_any(native_names, function->short_name));
}
