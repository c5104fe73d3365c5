#include "format/syscall_names.h"

#include <seccomp.h>
#include <stdio.h>

enum { HIGHEST_ERROR = 4095, LAST_COMMON_ERROR = 34, HIGHEST_CALL = 1 << 20, X32_CALL = 1 << 30 };
enum { RESTART_SYS = 512, RESTART_NO_INTR, RESTART_NO_HAND, RESTART_BLOCK = 516 };

/* The first whose prefix fits. libseccomp has the tables. */
static const struct processor {
    const char *prefix, *table, *compat_table;
    bool has_own_errors;
} processors[] = {
    {"x86_64", "x86_64", "x86"},
    {"i", "x86", "x86"},
    {"aarch64", "aarch64", "arm"},
    {"arm64", "aarch64", "arm"},
    {"arm", "arm", "arm"},
    {"ppc64", "ppc64", "ppc"},
    {"ppc", "ppc", "ppc"},
    {"s390x", "s390x", "s390"},
    {"s390", "s390", "s390"},
    {"riscv64", "riscv64", "riscv64"},
    {"loongarch64", "aarch64", "aarch64"},
    {"mips", .has_own_errors = true},
    {"", .has_own_errors = true},
};

static const struct processor *processor_of(const struct pd_syscall_names *names)
{
    const struct processor *processor = processors;
    while (!pd_starts_with(names->arch ?: "", processor->prefix))
        processor++;
    return processor;
}

/* On x86-64 and MIPS a number itself tells of some ways of calling. */
static const char *table_of(const struct pd_syscall_names *names, int64_t number, bool is_compat)
{
    const struct processor *processor = processor_of(names);
    if (number & X32_CALL)
        return !strcmp(processor->prefix, "x86_64") ? "x32" : NULL;
    if (!strcmp(processor->prefix, "mips"))
        return number < 5000 ? "mips" : number < 6000 ? "mips64" : "mips64n32";
    return is_compat ? processor->compat_table : processor->table;
}

perfdata_error *pd_syscall_name(struct pd_syscall_names *names, int64_t number, bool is_compat,
                                const char **name)
{
    *name = NULL;
    if (number < 0 || (number & ~X32_CALL) >= HIGHEST_CALL)
        return NULL;
    uint64_t key = (uint64_t)number << 1 | is_compat;
    if (!pd_map_get(&names->known, key)) {
        const char *table = table_of(names, number, is_compat);
        uint32_t token = table ? seccomp_arch_resolve_name(table) : 0, text;
        AUTO_FREE char *found = token ? seccomp_syscall_resolve_num_arch(token, (int)number) : NULL;
        TRY(pd_strings_add(&names->texts, found, &text));
        TRY(pd_map_add(&names->known, key, 1 + (uint64_t)text));
    }
    *name = pd_strings_get(&names->texts, pd_map_get(&names->known, key) - 1);
    return NULL;
}

int64_t pd_compat_result(int64_t result)
{
    return result <= UINT32_MAX && result > UINT32_MAX - HIGHEST_ERROR ? (int32_t)result : result;
}

bool pd_asks_for_restart(int64_t result)
{
    return result == -RESTART_SYS || result == -RESTART_NO_INTR || result == -RESTART_NO_HAND ||
           result == -RESTART_BLOCK;
}

/* An error that has no name here is called by its number. */
perfdata_error *pd_syscall_error(struct pd_syscall_names *names, int64_t result, const char **name)
{
    *name = NULL;
    if (result >= 0 || result < -HIGHEST_ERROR || pd_asks_for_restart(result))
        return NULL;
    size_t number = (size_t)-result;
    if (number <= LAST_COMMON_ERROR || !processor_of(names)->has_own_errors)
        *name = strerrorname_np((int)number);
    if (*name)
        return NULL;
    char text[16];
    snprintf(text, sizeof text, "E%zu", number);
    *name = text;
    return pd_strings_intern(&names->texts, name);
}

void pd_syscall_names_free(struct pd_syscall_names *names)
{
    pd_map_free(&names->known);
    pd_strings_free(&names->texts);
}
