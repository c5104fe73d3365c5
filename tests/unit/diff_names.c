/* Which names count as the same in one run, and in two. */
#include "base/base.h"
#include "diff/names.h"
#include "names/canonical.h"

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

/* A name, its canonical name and that of its family. One that is NULL is as the one before it. */
typedef const char *const names[3];

static void expect_names(const names *examples, size_t count, bool is_symbol)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *room = malloc(2 * (strlen(examples[i][0]) + 1));
        struct pd_canonical found = pd_write_canonical(
            (struct pd_spelling){.name = examples[i][0], .is_symbol = is_symbol}, room);
        const char *canonical = examples[i][1] ?: examples[i][0];
        assert_string_equal(found.name, canonical);
        assert_string_equal(found.family, examples[i][2] ?: canonical);
    }
}

static void compiled_functions(void **state)
{
    (void)state;
    static names examples[] = {
        {"parse.constprop.0", "parse"},
        {"parse.part.0.isra.12.cold", "parse"},
        {"parse._omp_fn.0", "parse"},
        {"parse.omp_outlined_debug__.2", "parse"},
        {"wind::step._omp_fn.1", "wind::step"},
        {"parse.isra.0 [a.c:3]", "parse [a.c:3]", "parse"},
        {"parse [my file.c]", NULL, "parse"},
        {"parse.__uniq.1234.llvm.9A8B7C", NULL, "parse"},
        {"parse.lto_priv.3.isra.0", "parse.lto_priv.3", "parse"},
        {"parse.12", NULL, "parse"},
        {".omp_outlined..2", NULL, ".omp_outlined."},
        {"ns::parse(int) [clone .isra.0] [clone .cold]", "ns::parse(int)"},
        {"ns::parse(int) [clone .actor]", "ns::parse(int)"},
        {"parse(int) [clone .lto_priv.1]", NULL, "parse(int)"},
        {"ns::parse(int) (.llvm.123)", NULL, "ns::parse(int)"},
        {"main::{lambda(int)#2}::operator()(int) const", NULL,
         "main::{lambda(int)#}::operator()(int) const"},
        {"void run<main::$_12>(main::$_12)", NULL, "void run<main::$_>(main::$_)"},
        {"f()::'lambda0'()::operator()()", NULL, "f()::'lambda'()::operator()()"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"app::parse::h0123456789abcdef", "app::parse"},
        {"app::f::{{closure}}::h0123456789abcdef", NULL, "app::f::{{closure}}"},
        {"app::f::{{closure}} [a.rs:3#1]", NULL, "app::f::{{closure}}"},
        {"app::f::{closure#1}", NULL, "app::f::{closure#}"},
        {"<app[1a2b3c4d5e6f]::T as core[ffeeddccbbaa]::Eq>::eq", NULL, "<app::T as core::Eq>::eq"},
        {"bpf_prog_0123456789abcdef_filter", NULL, "bpf_prog_filter"},
        {"main.(*T).run.func2.1", NULL, "main.(*T).run.func"},
        {"a/b.F[go.shape.int].gowrap1", NULL, "a/b.F[go.shape.int].gowrap"},
        {"Shop.pack_271", NULL, "Shop.pack"},
        {"main.partition"},
        {"main.function1"},
        {"main.clone"},
        {"main.(*T).cold"},
        {"net.part.Read"},
        {"strlen@plt"},
        {"sum(int (&) [12345678])"},
        {"table::hash"},
        {"sha1_2"},
        {".cold"},
        {""},
    };
    expect_names(examples, COUNT_OF(examples), true);
}

static void jitted_functions(void **state)
{
    (void)state;
    static names examples[] = {
        {"JS:*parse /srv/base/app.js:10:4", "JS:parse /srv/base/app.js:10:4", "JS:parse app.js"},
        {"LazyCompile:~parse file:///a/app.js:12", "JS:parse file:///a/app.js:12",
         "JS:parse app.js"},
        {"JS:^ node:internal/util:3:1", "JS: node:internal/util:3:1", "JS: node:internal/util"},
        {"JS:sum-3-liftoff", "JS:sum-3"},
        {"py::parse:/srv/base/app.py", NULL, "py::parse:app.py"},
        {"parse (/srv/app.py:3)", NULL, "parse (app.py)"},
        {"block in <main> - app.rb:21", NULL, "block in <main> - app.rb"},
        {"long A$$Lambda$1/0x00007fe359000a08.run(long)", "long A$$Lambda$1.run(long)",
         "long A$$Lambda$.run(long)"},
        {"A$$Lambda$14/1831932724.run", "A$$Lambda$14.run", "A$$Lambda$.run"},
        {"LA$$Lambda$1/0x0000000800c00a08;::run", "LA$$Lambda$1;::run", "LA$$Lambda$;::run"},
        {"a/A$$Lambda.0x00007fe359000a08.run", "a/A$$Lambda.0x000a08.run", "a/A$$Lambda.0x.run"},
        {"void LambdaForm$MH/0x00007fe359004400.invoke()", "void LambdaForm$MH/0x004400.invoke()",
         "void LambdaForm$MH/0x.invoke()"},
        {"long A.lambda$main$2(long)", NULL, "long A.lambda$main$(long)"},
        {"void jdk.proxy2.$Proxy17.run()", NULL, "void jdk.proxy.$Proxy.run()"},
        {"jdk/internal/reflect/GeneratedMethodAccessor3.invoke", NULL,
         "jdk/internal/reflect/GeneratedMethodAccessor.invoke"},
        {"a.B$$EnhancerBySpringCGLIB$$1a2b3c.run", NULL, "a.B$$EnhancerBySpringCGLIB$$.run"},
        {"instance int32 [A] P+<>c::<Main>b__0_1(int32)[Tier1]",
         "instance int32 [A] P+<>c::<Main>b__0_1(int32)",
         "instance int32 [A] P+<>c::<Main>b__(int32)"},
        {"java/util/ArrayList.clone"},
        {"Cache.warm"},
        {"Suite.test_12"},
        {"python3.11"},
        {"sleep [c function]"},
        {"Ljava/util/HashMap;::get"},
        {"Builtin:ArrayMap"},
        {":"},
    };
    expect_names(examples, COUNT_OF(examples), false);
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
