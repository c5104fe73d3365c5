/* Which names count as the same in two builds. */
#include "base/base.h"
#include "diff/names.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A name, and what becomes of it; NULL if it stays. */
typedef const char *const example[2];

static void expect(const example *examples, size_t count, void (*stabilize)(char *))
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name = strdup(examples[i][0]);
        stabilize(name);
        assert_string_equal(name, examples[i][examples[i][1] != NULL]);
    }
}

static void stabilize_compiled(char *name)
{
    pd_stabilize_function(name, false);
}

static void stabilize_jitted(char *name)
{
    pd_stabilize_function(name, true);
}

static void compiled_functions(void **state)
{
    (void)state;
    static example examples[] = {
        {"parse.constprop.0", "parse"},
        {"parse.part.0.isra.12.cold", "parse"},
        {"parse.__uniq.1234.llvm.9A8B7C", "parse"},
        {"parse.lto_priv.3", "parse"},
        {"ns::parse(int) [clone .isra.0] [clone .cold]", "ns::parse(int)"},
        {"ns::parse(int) (.llvm.123)", "ns::parse(int)"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"app::parse::h0123456789abcdef.llvm.55", "app::parse"},
        {"<app[1a2b3c4d5e6f]::T as core[ffeeddccbbaa]::Eq>::eq", "<app::T as core::Eq>::eq"},
        {"bpf_prog_0123456789abcdef_filter", "bpf_prog_filter"},
        {"main.partition"},
        {"net.part.Read"},
        {"strlen@plt"},
        {"sum(int (&) [12345678])"},
        {"table::hash"},
        {".cold"},
        {""},
    };
    expect(examples, COUNT_OF(examples), stabilize_compiled);
}

static void jitted_functions(void **state)
{
    (void)state;
    static example examples[] = {
        {"JS:*parse /srv/base/app.js:10:4", "JS:parse app.js"},
        {"JS:~parse file:///srv/head/app.js:12:4", "JS:parse app.js"},
        {"JS:^ node:internal/util:3:1", "JS: node:internal/util"},
        {"py::parse:/srv/base/app.py", "py::parse:app.py"},
        {"Ljava/util/HashMap;::get"},
        {"Builtin:ArrayMap"},
        {":"},
    };
    expect(examples, COUNT_OF(examples), stabilize_jitted);
}

static void objects(void **state)
{
    (void)state;
    static example examples[] = {
        {"/usr/lib/libz.so.1.2.13", "libz.so"},
        {"/lib/libc-2.31.so", "libc.so"},
        {"/target/deps/app-0123456789abcdef", "app"},
        {"/tmp/app (deleted)", "app"},
        {"/usr/bin/bzip2", "bzip2"},
        {"/lib/ld-linux-x86-64.so.2", "ld-linux-x86.so"},
        {"[kernel.kallsyms]"},
        {"/"},
        {""},
    };
    expect(examples, COUNT_OF(examples), pd_stabilize_object);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiled_functions),
        cmocka_unit_test(jitted_functions),
        cmocka_unit_test(objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
