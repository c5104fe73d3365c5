"""Each function has a name of its own, and only one, in every language."""
import os
import pathlib
import re
import shutil

import pytest

import synth
from images import CHAIN, CHAIN_PLACES, PID, Image, build, dwarf_event, functions, line_of, load, places, words
from support import conda, imported, need, perfdata, record, run

MARK = '#define MARK(name) __asm__ volatile(".globl " #name "\\n" #name ": nop")\n'


def at(folder, image, *marks):
    return load(folder, image.recording(image[mark] for mark in marks))


def innermost(db):
    return db.column("SELECT function FROM samples ORDER BY id")


def everywhere_in(folder, image, symbol):
    """The stacks of all bytes of a function."""
    return set(load(folder, image.recording(range(image[symbol], image.end(symbol)))).stacks())


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_inlined_lambdas_and_local_classes(tmp_path, compiler, version):
    source = MARK + """
    #define INLINE __attribute__((always_inline))
    namespace shop { void pack(int) {
        [](int) INLINE { MARK(first); }(1);
        [](int) INLINE { MARK(second); }(2);
        struct Box { INLINE void fill() { MARK(packing); } };
        Box().fill();
    } }
    int main() {
        struct Box { INLINE void fill() { MARK(in_main); } };
        Box().fill();
    }"""
    image = build(tmp_path / "prog", source, version, compiler=compiler, suffix=".cc")
    names = innermost(at(tmp_path, image, "first", "second", "packing", "in_main"))
    assert len(set(names)) == 4
    assert all(name.startswith("shop::pack(int)::") and "::operator()" in name for name in names[:2])
    assert names[2].startswith("shop::pack(int)::Box::fill") and names[3].startswith("main::Box::fill")


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("kind", ["noinline", "always_inline"])
def test_static_functions_of_two_files(tmp_path, debug, kind):
    def unit(name):
        return (f"{MARK}__attribute__(({kind})) static {'inline' * (kind != 'noinline')} void step(void) "
                f"{{ MARK(in_{name}); }}\nvoid {name}(void) {{ step(); }}")
    (tmp_path / "other.c").write_text(unit("other"))
    image = build(tmp_path / "prog", unit("main"), "other.c", debug, "-O1")
    db = at(tmp_path, image, "in_main", "in_other")
    hidden = debug == "-g0" and kind == "always_inline"
    assert innermost(db) == (["main", "other"] if hidden else ["step [prog.c]", "step [other.c]"])
    assert hidden or " 2 samples" in perfdata("report", db.path, "--below", "step").stdout


def unit_with_step(name, linkage="static", parameter="void", argument=""):
    return (f"{MARK}__attribute__((noinline)) {linkage} void step({parameter}) {{ MARK(in_{name}); }}\n"
            f"__attribute__((used, noinline)) int {name}(void) {{ step({argument}); return 0; }}")


def rows_of_step(db):
    return sorted(re.findall(r"  (step.*?)  +prog", perfdata("report", db.path).stdout))


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("compiler, flags", [("gcc", ["-flto"]), ("g++", ["-flto"]),
                                             ("clang", ["-flto", "-fuse-ld=lld"]),
                                             ("clang", ["-funique-internal-linkage-names"])])
def test_static_functions_that_the_compiler_renames(tmp_path, compiler, flags, debug):
    need(compiler, "ld.lld")
    (tmp_path / "other.c").write_text(unit_with_step("other"))
    db = at(tmp_path, build(tmp_path / "prog", unit_with_step("main"), "other.c", debug, *flags, compiler=compiler),
            "in_main", "in_other")
    assert len(rows_of_step(db)) == 2
    assert debug == "-g0" or rows_of_step(db) == ["step [other.c]", "step [prog.c]"]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("compiler", ["gcc", "g++"])
@pytest.mark.parametrize("other", [{"linkage": ""}, {"parameter": "int unused", "argument": "3"}],
                         ids=["global", "clone"])
def test_a_static_function_beside_another_kind(tmp_path, compiler, debug, other):
    (tmp_path / "other.c").write_text(unit_with_step("other", **other))
    image = build(tmp_path / "prog", unit_with_step("main"), "other.c", debug, compiler=compiler)
    assert len(rows_of_step(at(tmp_path, image, "in_main", "in_other"))) == 2


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_static_functions_in_files_of_one_name(tmp_path, debug):
    for name in "net", "disk":
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.c").write_text(unit_with_step(name))
    image = build(tmp_path / "prog", "int main(void) {}", "net/util.c", "disk/util.c", debug)
    rows = rows_of_step(at(tmp_path, image, "in_net", "in_disk"))
    assert len(rows) == 2 and (debug == "-g0" or rows == ["step [disk/util.c:2]", "step [net/util.c:2]"])


def test_static_functions_in_kallsyms(tmp_path):
    for text in 0xffffffff81000000, 0xffffffff9a000000:
        symbols = ["T _text", "t show", "t show", "t other", "T _etext"]
        (tmp_path / "kallsyms").write_text("".join(f"{text + 0x100 * i:x} {line}\n" for i, line in enumerate(symbols)))
        recording = synth.Recording()
        recording.kernel_mmap(text, 0x1000)
        for i in 1, 2, 3:
            recording.sample(PID, text + 0x100 * i + 8, mode=synth.KERNEL)
        db = load(tmp_path, recording, "--kallsyms", tmp_path / "kallsyms")
        assert innermost(db) == ["show [0x100]", "show [0x200]", "other"]


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_a_parallel_region_belongs_to_its_function(tmp_path, compiler):
    def unit(name):
        return (f"{MARK}static __attribute__((noinline)) void step(void) {{ MARK(in_{name});\n#pragma omp parallel\n"
                f"{{ MARK(region_{name}); }} }}\nint {name}(void) {{ step(); return 0; }}")
    (tmp_path / "other.c").write_text(unit("other"))
    image = build(tmp_path / "prog", unit("main"), "other.c", "-fopenmp", compiler=compiler)
    db = at(tmp_path, image, "in_main", "region_main", "in_other", "region_other")
    assert rows_of_step(db) == ["step [other.c]", "step [prog.c]"]
    assert " 4 samples" in perfdata("report", db.path, "--below", "step").stdout


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_type_units_change_no_name(tmp_path, compiler, version):
    source = MARK + """
    #define INLINE __attribute__((always_inline))
    namespace shop { struct Item { long price; enum Kind { ONE }; }; }
    namespace { struct Box {
        INLINE void add(long, shop::Item, const Box &, shop::Item::Kind) const { MARK(first); }
        INLINE void add(int) { MARK(second); }
    }; }
    int main() { Box box; box.add(1, {}, box, {}); box.add(1); [](shop::Item *) INLINE { MARK(third); }(0); }"""
    plain, with_units = (
        innermost(at(tmp_path, build(tmp_path / "prog", source, version, *flags, compiler=compiler, suffix=".cc"),
                     "first", "second", "third")) for flags in ([], ["-fdebug-types-section"]))
    assert with_units == plain and "add(long, shop::Item, (anonymous namespace)::Box const&" in plain[0]


def test_an_inline_function_of_a_header_is_one_function(tmp_path):
    (tmp_path / "step.h").write_text("extern volatile int sink; static inline void step(void) { sink = sink * 77; }")
    (tmp_path / "other.c").write_text('#include "step.h"\nvolatile int sink; void other(void) { step(); }')
    image = build(tmp_path / "prog", '#include "step.h"\nint main(void) { step(); }', "other.c")
    addresses = [*range(image["main"], image.end("main")), *range(image["other"], image.end("other"))]
    assert set(innermost(load(tmp_path, image.recording(addresses)))) == {"main", "other", "step"}


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_a_frame_of_folded_code_describes_one_function(tmp_path, linker):
    need(f"ld.{linker}")
    source = """volatile int sink;
    static inline __attribute__((always_inline)) void zebra_helper(void) { sink = sink * 77; }
    __attribute__((noinline)) void zebra(void) { zebra_helper(); }
    static inline __attribute__((always_inline)) void ant_helper(void) { sink = sink * 77; }
    __attribute__((noinline)) void ant(void) { ant_helper(); }
    int main(void) { zebra(); ant(); }"""
    image = build(tmp_path / "prog", source, "-ffunction-sections", "-fno-ipa-icf", f"-fuse-ld={linker}",
                  "-Wl,--icf=all")
    assert image["ant"] == image["zebra"]
    (inner, inner_line), (outer, outer_line) = places(at(tmp_path, image, "ant"))
    assert inner == f"{outer}_helper"
    assert (inner_line, outer_line) == (line_of(source, f"void {inner}("), line_of(source, f"void {outer}("))


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("compiler, name", [("gcc", "work"), ("g++", "work(int)")])
def test_a_cold_part_belongs_to_its_function(tmp_path, debug, compiler, name):
    source = MARK + """__attribute__((cold, noinline)) void complain(void) { __asm__ volatile(""); }
    __attribute__((noinline)) int work(int n) { if (n) { complain(); MARK(rare); return 7; } MARK(usual); return 3; }
    int main(int n, char **v) { return work(n); }"""
    image = build(tmp_path / "prog", source, debug, compiler=compiler)
    assert any(symbol.endswith(".cold") for symbol in image.symbols)
    assert at(tmp_path, image, "rare", "usual").stacks() == [name, name]


def test_a_pattern_covers_a_functions_clones(tmp_path):
    names = ["work", "work.isra.0", "work.constprop.3.isra.0", "worker", "work.Run"]
    image = build(tmp_path / "lib", '__asm__("%s");' % "".join(f"{name}: nop\\n" for name in names), "-shared")
    db = at(tmp_path, image, *names)
    assert functions(db) == names
    assert " 3 samples" in perfdata("report", db.path, "--below", "work").stdout
    assert " 1 sample" in perfdata("report", db.path, "--below", "work.isra.0").stdout


def test_other_manglings(tmp_path):
    names = {
        "_D4shop4packFiZv": "shop.pack(int)",
        "camlShop__pack_271": "Shop.pack_271",
        "camlStdlib__List__$3e$3e_9": "Stdlib.List.>>_9",
        "__shop_MOD_pack": "shop::pack",
        "caml_alloc": "caml_alloc",
        "plain__c_name": "plain__c_name",
        "_DYNAMITE": "_DYNAMITE",
    }
    image = build(tmp_path / "lib", '__asm__("%s");' % "".join(f"{name}: nop\\n" for name in names), "-shared")
    assert functions(at(tmp_path, image, *names)) == list(names.values())


def test_fortran_modules(tmp_path):
    source = "".join(f"""module {name}
    contains
    subroutine step(x)
        integer, volatile :: x
        x = x * {factor}
    end subroutine
    subroutine {name}_all(x)
        integer, volatile :: x
        call step(x)
    end subroutine
    end module
    """ for name, factor in (("wind", 77), ("rain", 99))) + "end\n"
    image = build(tmp_path / "prog", source, compiler="gfortran", suffix=".f90")
    for name in "wind", "rain":
        assert f"{name}::{name}_all;{name}::step" in everywhere_in(tmp_path, image, f"__{name}_MOD_{name}_all")


def test_ada(tmp_path):
    need("gnatmake")
    (tmp_path / "shop.adb").write_text("""procedure Shop is
        Sink : Integer := 1 with Volatile;
        procedure Pack with No_Inline;
        procedure Pack is begin Sink := Sink / 77; end Pack;
    begin Pack; end Shop;""")
    run("gnatmake", "-g", "shop.adb", cwd=tmp_path)
    image = Image(tmp_path / "shop")
    (symbol,) = (symbol for symbol in image.symbols if symbol.startswith("shop__pack"))
    assert everywhere_in(tmp_path, image, symbol) == {"shop.pack"}


def test_d(tmp_path):
    source = """module shop; __gshared int sink;
    pragma(inline, true) void step() { sink = sink * 77; }
    pragma(inline, false) void pack(int n) { step(); }
    void main() { pack(1); }"""
    image = build(tmp_path / "shop", source, compiler="gdc", suffix=".d")
    assert "shop.pack(int);shop.step()" in everywhere_in(tmp_path, image, "_D4shop4packFiZv")


def test_ocaml(tmp_path):
    need("ocamlopt")
    (tmp_path / "shop.ml").write_text("let rec pack n = if n = 0 then 1 else 77 * pack (n - 1)\nlet () = exit (pack 1)")
    run("ocamlopt", "-g", "-o", "shop", "shop.ml", cwd=tmp_path)
    image = Image(tmp_path / "shop")
    (symbol,) = (symbol for symbol in image.symbols if "pack_" in symbol and symbol.startswith("camlShop"))
    assert everywhere_in(tmp_path, image, symbol) == {"Shop.pack_" + symbol.rpartition("_")[2]}


@pytest.mark.parametrize("split", ["off", "packed"])
def test_rusts_closures(tmp_path, split):
    need("rustc")
    (tmp_path / "shop.rs").write_text("""use std::arch::asm;
    #[no_mangle] pub fn pack() {
        (|| unsafe { asm!(".globl first", "first: nop") })();
        (|| unsafe { asm!(".globl second", "second: nop") })();
    }
    fn main() { unsafe { std::ptr::read_volatile(&(pack as fn()))() } }""".replace(
        "#[no_mangle]", "#[allow(named_asm_labels)] #[inline(never)]"))
    built = run("rustc", "-g", "-O", f"-Csplit-debuginfo={split}", "shop.rs", cwd=tmp_path, status=None)
    if "unstable" in built.stderr:
        pytest.skip("this rustc cannot split debug information")
    db = at(tmp_path, Image(tmp_path / "shop"), "first", "second")
    names = innermost(db)
    assert names[0] != names[1] and all(name.startswith("shop::pack::{") for name in names)
    assert [line for _, line in places(db)] == [3, 3, 4, 4]


@pytest.mark.parametrize("compiler, packer, version", [("gcc", "dwp", 4), ("clang", "llvm-dwp", 4),
                                                       ("clang", "llvm-dwp", 5)])
def test_a_dwp_file(tmp_path, compiler, packer, version):
    need(compiler, packer)
    (tmp_path / "first.c").write_text("static int twice(int n) { return 2 * n; } int f(int n) { return twice(n); }")
    (tmp_path / "prog.c").write_text(CHAIN)
    run(compiler, "-g", "-O2", "-gsplit-dwarf", f"-gdwarf-{version}", "-c", "first.c", "prog.c", cwd=tmp_path)
    run(compiler, "-o", "prog", "first.o", "prog.o", cwd=tmp_path)
    run(packer, "-o", "prog.dwp", "first.dwo", "prog.dwo", cwd=tmp_path)
    for part in tmp_path.glob("*.dwo"):
        part.unlink()
    assert places(at(tmp_path, Image(tmp_path / "prog"), "in_inner")) == CHAIN_PLACES


GO = """package main
var sink int
func inner(n int) { sink = sink*n + 12345 }
//go:noinline
func outer(n int) {
    inner(n)
}
func main() { for i := 0; i < 1e8; i++ { outer(sink) } }
"""


@pytest.fixture(params=["system", "newest"])
def go_build(request, tmp_path, tmp_path_factory):
    go = conda("go", "bin/go") if request.param == "newest" else (
        shutil.which("go") or max(pathlib.Path("/usr/lib").glob("go-*/bin/go"), default=None))
    if not go:
        pytest.skip("go is not installed")
    (tmp_path / "prog.go").write_text(GO)

    def make(*flags):
        run(go, "build", *flags, "prog.go", cwd=tmp_path, timeout=600, env={
            "GOCACHE": str(tmp_path_factory.getbasetemp().parent / "go-cache"), "GOPATH": str(tmp_path / "go"),
            "GOPROXY": "off", "GOARCH": "amd64", "CGO_ENABLED": "0", "PATH": os.defpath})
        return Image(tmp_path / "prog")
    return make


def test_go_with_and_without_its_symbols(tmp_path, go_build):
    image = go_build()
    addresses = [*range(image["main.outer"], image.end("main.outer")), image["runtime.main"] + 9]
    query = "SELECT sample_id, function, file, line FROM sample_frames ORDER BY sample_id, depth"
    db = load(tmp_path, image.recording(addresses))
    assert set(db.stacks()) == {"main.outer", "main.outer;main.inner", "runtime.main"}
    from_dwarf = db.rows(query)
    for _ in "whole", "stripped":
        recording = image.map(synth.Recording(dwarf_event()))
        recording.sample(PID, image["main.outer"], chain=[], regs=[0] * 7 + [0x7000, image["main.outer"]] + [0] * 11,
                         stack=words(image.end("main.main")))
        assert ("main.main", "return") in load(tmp_path, recording).rows("SELECT function, kind FROM sample_frames")
        run("strip", image.path)
    assert load(tmp_path, image.recording(addresses)).rows(query) == from_dwarf


def test_go_functions_that_are_named_like_suffixes(tmp_path, go_build):
    names = ["main.cold", "main.clone", "main.warm"]
    (tmp_path / "prog.go").write_text("package main\nfunc main() { cold(); clone(); warm() }\n" + "".join(
        f"//go:noinline\nfunc {name[5:]}() {{ println({i}) }}\n" for i, name in enumerate(names)))
    db = at(tmp_path, go_build(), *names)
    assert sorted(re.findall(r"  (main\S*) +prog", perfdata("report", db.path).stdout)) == sorted(names)
    assert all(f'"{name}"' in perfdata("diff", db.path, db.path, "--format", "json").stdout for name in names)


def test_a_stripped_go_program_as_it_runs(tmp_path, go_build):
    go_build("-ldflags=-s -w")
    db = imported(record(tmp_path / "r", ["-e", "cpu-clock:u", "-F499", "--call-graph", "dwarf"], tmp_path / "prog"))
    stacks = db.stacks()
    assert sum("runtime.main;main.main" in stack for stack in stacks) > 0.8 * len(stacks)
    assert db.value("SELECT avg(stack_end = 'complete') FROM samples") > 0.9
