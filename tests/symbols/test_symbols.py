"""Functions, lines and inline chains, however the program was built."""
import os
import random
import re
import shutil

import pytest

import synth
from images import CHAIN, CHAIN_PLACES, PID, Image, build, dwarf_event, functions, health, line_of, load, places
from support import DATA, compile_c, need, run

BUILDS = [
    "gcc -gdwarf-4 -no-pie", "gcc -gdwarf-5", "gcc -gdwarf-2", "gcc -gdwarf64", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld",
    "gcc -static", "gcc -Wl,-z,noseparate-code", "gcc -Wl,-z,max-page-size=0x200000", "gcc -gz=zlib",
    "gcc -gz=zlib-gnu", "gcc -Wl,--compress-debug-sections=zstd", "gcc -flto", "gcc -gsplit-dwarf -gdwarf-4",
    "gcc -gsplit-dwarf -gdwarf-5", "gcc -gsplit-dwarf -gz=zlib", "gcc -g1", "clang -gdwarf-4",
    "clang -gdwarf-5 -no-pie", "clang -fuse-ld=gold", "clang -fuse-ld=lld -ffunction-sections",
    "clang -fuse-ld=lld -flto", "clang -fuse-ld=lld -flto=thin", "clang -gsplit-dwarf -gdwarf-4 -ffunction-sections",
    "clang -gsplit-dwarf -gdwarf-5 -ffunction-sections", "clang -gline-tables-only", "i686-linux-gnu-gcc",
    "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -mbig-endian -nostdlib -static -emain",
]


def build_with(path, source, command):
    """Compiles and links in two steps, as split DWARF needs, unless that is for the linker to do."""
    compiler, *flags = command.split()
    need(compiler, *("ld." + flag[9:] for flag in flags if flag.startswith("-fuse-ld=")))
    path.with_suffix(".c").write_text(source)
    run(compiler, "-g", "-O2", *flags, "-c", path.with_suffix(".c").name, cwd=path.parent)
    run(compiler, "-g", "-O2", *flags, "-o", path, path.with_suffix(".o"), cwd=path.parent)
    return Image(path)


def at(folder, image, *addresses):
    return load(folder, image.recording(addresses))


@pytest.mark.parametrize("command", BUILDS)
def test_inline_chain(tmp_path, command):
    image = build_with(tmp_path / "prog", CHAIN, command)
    db = at(tmp_path, image, image["in_inner"])
    assert places(db) == CHAIN_PLACES
    assert db.column("SELECT inlined FROM sample_frames ORDER BY depth") == [1, 1, 0]
    assert {os.path.normpath(file) for file in db.column("SELECT file FROM sample_frames")} == {f"{tmp_path}/prog.c"}
    assert db.rows("SELECT * FROM health") == []


def test_a_caller_is_looked_up_before_its_return_address(tmp_path):
    source = '__asm__("first: call second\\n.size first, 5\\nsecond: ret\\n.size second, 1"); int main() {}'
    image = build(tmp_path / "prog", source)
    recording = image.recording([])
    recording.sample(PID, image["second"], [image["second"]])
    assert load(tmp_path, recording).stacks() == ["first;second"]


@pytest.mark.parametrize("flags", [[], ["-5"]])
@pytest.mark.parametrize("shared", ["strings", "functions"])
def test_dwz(tmp_path, flags, shared):
    need("dwz")
    # dwz moves entries only where there are enough of them.
    bulk = "".join(f"struct s{n} {{ long a, b; }} *v{n};" for n in range(50))
    image = (build(tmp_path / "prog") if shared == "strings" else
             build(tmp_path / "prog", 'extern "C" {' + CHAIN + bulk + "}", compiler="g++", suffix=".cc"))
    shutil.copy(image.path, tmp_path / "twin")
    run("dwz", *flags, "-m", "common", "-M", "common", "prog", "twin", cwd=tmp_path)
    assert ("DW_TAG_subprogram" in run("readelf", "-wi", tmp_path / "common").stdout) == (shared == "functions")
    assert places(at(tmp_path, image, image["in_inner"])) == CHAIN_PLACES
    (tmp_path / "common").unlink()
    db = at(tmp_path, image, image["in_inner"])
    assert places(db)[-1][0] == "outer" and places(db)[-1][1]
    assert "dwz" in health(db, "no-inline-frames")[1]


@pytest.mark.parametrize("fate", ["moved with the binary", "removed", "a FIFO", "packaged"])
def test_split_dwarf_files(tmp_path, fate):
    image = build_with(tmp_path / "prog", CHAIN, "gcc -gsplit-dwarf -gdwarf-4")
    (tmp_path / "new").mkdir()
    if fate == "packaged":
        need("dwp")
        run("dwp", "-e", "prog", "-o", "new/prog.dwp", cwd=tmp_path)
    (tmp_path / "prog.dwo").rename(tmp_path / ("new/prog.dwo" if fate.startswith("moved") else "gone"))
    if fate == "a FIFO":
        os.mkfifo(tmp_path / "prog.dwo")
    image.path = image.path.rename(tmp_path / "new/prog")
    db = at(tmp_path, image, image["in_inner"])
    if fate in ("moved with the binary", "packaged"):
        assert places(db) == CHAIN_PLACES
        return
    assert places(db) == [("outer", CHAIN_PLACES[0][1])]
    _, detail, remedy = health(db, "no-inline-frames")
    assert "prog.dwo" in detail and ".dwo files" in remedy


def test_a_stripped_file_has_only_its_exported_names(tmp_path):
    image = build(tmp_path / "prog", CHAIN, "-rdynamic")
    run("strip", image.path)
    db = at(tmp_path, image, image["main"], image["outer"], image["in_inner"] + 1)
    assert functions(db) == ["main", "?", "?"]
    assert db.rows("SELECT reason, count, total FROM health") == [("stripped", 2, 3)]
    assert "debug symbols" in health(db, "unnamed")[2]


def test_minidebuginfo(tmp_path):
    need("xz")
    image = build(tmp_path / "prog", CHAIN, "-rdynamic")
    run("objcopy", "--only-keep-debug", "prog", "mini", cwd=tmp_path)
    run("objcopy", "-S", "--keep-symbol=outer", "mini", cwd=tmp_path)
    run("xz", "mini", cwd=tmp_path)
    run("objcopy", "-S", "--add-section", ".gnu_debugdata=mini.xz", "prog", cwd=tmp_path)
    assert functions(at(tmp_path, image, image["main"], image["in_inner"])) == ["main", "outer"]


IMPORTS = r"""
#include <stdlib.h>
#include <unistd.h>
static int chosen(void) { return 1; }
static void *choose(void) { return chosen; }
static int own(void) __attribute__((ifunc("choose")));
void *volatile taken;
int main(void) {
    __asm__ volatile("before_calls:");
    return getpid() + getuid() + own();
}
void *address_of(void) { return taken = getuid; }
"""


@pytest.mark.parametrize("command", [
    f"{compiler} {flags}" for compiler in ("gcc", "i686-linux-gnu-gcc") for flags in (
        "-Wl,-z,lazy", "-Wl,-z,now", "-fno-pie -no-pie", "-fcf-protection -Wl,-z,ibtplt", "-static", "-static-pie",
        "-static -fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold")] + [
    "gcc -fuse-ld=lld", "gcc -fuse-ld=lld -Wl,-z,force-ibt", "gcc -fuse-ld=lld -static",
    "clang --target=i686-linux-gnu -fuse-ld=lld", "clang --target=aarch64-linux-gnu -fuse-ld=lld",
    "clang --target=aarch64-linux-gnu -fuse-ld=lld -Wl,-z,force-bti,-z,pac-plt", "aarch64-linux-gnu-gcc",
    "aarch64-linux-gnu-gcc -static", "aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti,-z,pac-plt"])
def test_stubs(tmp_path, command):
    """The calls in main() lead to the stubs, whatever their layout."""
    triplet = "".join(re.findall(r"\w+-linux-gnu", command))
    objdump = f"{triplet}-objdump".lstrip("-")
    need(objdump, f"{triplet}-gcc".lstrip("-"))
    image = build_with(tmp_path / "prog", IMPORTS, command)
    code = run(objdump, "-d", "--disassemble=main", image.path).stdout.split("<before_calls>:")[1]
    calls = [int(target, 16) + image.bias for target in re.findall(r"\t(?:call|bl)\s+(\w+) <", code)]
    suffix = "" if "-static" in command else "@plt"
    names = [f"getpid{suffix}", f"getuid{suffix}", "own@plt"]
    assert functions(at(tmp_path, image, *calls, *(call + 4 for call in calls))) == 2 * names


def test_a_stub_is_named_after_the_function_not_its_resolver(tmp_path):
    image = build(tmp_path / "prog", IMPORTS.replace("choose", "r").replace("own", "function"))
    start, size = (int(number, 16) for number in
                   re.search(r" \.plt +\w+ +(\w+) \w+ (\w+)", run("readelf", "-SW", image.path).stdout).groups())
    assert "function@plt" in functions(at(tmp_path, image, *range(image.bias + start, image.bias + start + size, 4)))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_several_text_segments(tmp_path, linker):
    source = CHAIN.replace("noinline,", 'noinline, section(".far"),')
    image = build_with(tmp_path / "prog", source, f"gcc -fuse-ld={linker} -Wl,--section-start=.far=0x900000")
    assert len(image.segments) >= 2
    db = at(tmp_path, image, image["in_inner"], image["main"])
    assert places(db) == CHAIN_PLACES + [("main", line_of(source, "int main"))]


@pytest.mark.parametrize("when", ["during", "before"])
def test_text_moved_to_huge_pages(tmp_path, when):
    huge = 2 << 20
    source = f'__asm__(".text\\n.skip {huge}\\nmoved: nop\\n.size moved, 1\\n.skip {huge}"); int main() {{}}'
    image = build(tmp_path / "prog", source)
    ((offset, address, size),) = image.segments
    start, hole = image.bias + address, image["moved"] & -huge
    recording = synth.Recording()
    recording.mmap(PID, start, size if when == "during" else hole - start, str(image.path), offset)
    recording.mmap(PID, hole, huge, "/anon_hugepage (deleted)")
    if when == "before":
        recording.mmap(PID, hole + huge, 4096, str(image.path), offset + hole + huge - start)
    recording.sample(PID, image["moved"])
    assert load(tmp_path, recording).rows("SELECT object, function FROM samples") == [(str(image.path), "moved")]


@pytest.mark.parametrize("command", ["gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "clang -fuse-ld=gold"])
def test_discarded_code_lends_nothing(tmp_path, command):
    """What is left of it claims addresses from 0 up, which in a PIE are those of real code."""
    discarded = "static inline void ghost(void) { sink++; }\nvoid unused(void) {\n" + "ghost();\n" * 900 + "}\n"
    image = build_with(tmp_path / "prog", CHAIN + discarded, command + " -ffunction-sections -Wl,--gc-sections")
    assert "unused" not in image.symbols
    assert places(at(tmp_path, image, image["in_inner"], image["_start"])) == CHAIN_PLACES + [("_start", None)]


def test_gaps_and_labels(tmp_path):
    source = r"""__asm__("sized: nop\nlabel: nop\n.size sized, 2\n.skip 8\n"
                         "unsized: nop\nnop\n.type table, @object\ntable: .skip 8\n.size table, 8");
                 int main() {}"""
    image = build(tmp_path / "prog", source)
    db = at(tmp_path, image, image["label"], image.end("sized"), image["unsized"] + 1, image["table"])
    assert functions(db) == ["sized", "?", "unsized", "?"]


@pytest.mark.parametrize("aliases, best", [
    ("local:__GI___libc_malloc globl:__libc_malloc weak:malloc", "malloc"),
    ("weak:open64 weak:open globl:__open", "open"),
    ("local:a globl:public", "public"),
    ("globl:second globl:fourth", "fourth"),
    ("globl:_exit local:__GI__exit", "_exit"),
])
def test_the_choice_among_aliases(tmp_path, aliases, best):
    pairs = [alias.split(":") for alias in aliases.split()]
    for order in (pairs, pairs[::-1]):
        text = "".join(f".{binding} {name}\\n.type {name}, @function\\n.size {name}, 1\\n{name}:\\n"
                       for binding, name in order)
        image = build(tmp_path / "lib", f'__asm__("{text}ret");', "-shared", "-nostdlib")
        assert functions(at(tmp_path, image, image[best])) == [best]


@pytest.mark.parametrize("stripped", [False, True])
def test_a_current_version_beats_an_obsolete_one(tmp_path, stripped):
    (tmp_path / "versions").write_text("OLD {}; NEW { global: release; local: _*; };")
    source = 'void release(void) {} __asm__(".symver release, old@OLD");'
    image = build(tmp_path / "lib", source, "-shared", "-Wl,--version-script=versions")
    if stripped:
        run("strip", image.path)
    assert functions(at(tmp_path, image, image["old@OLD"])) == ["release"]


def test_demangling(tmp_path):
    names = {
        "_ZN5outer5InnerIiE3getEv": "outer::Inner<int>::get()",
        "_Z4workPKcm.cold": "work(char const*, unsigned long)",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_ZN4core3fmt4read17h0123456789abcdefE.llvm.123456": "core::fmt::read",
        "_ZN4demo4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE": "demo::main::{{closure}}",
        "_RNvNtCs1234_4demo5inner4work": "demo::inner::work",
        "_RINvCs1234_4demo4pickmEB2_.llvm.99": "demo::pick::<u32>",
        "_Znonsense": "_Znonsense",
        "_Rubbish": "_Rubbish",
        "_Z1f" + "P" * 8000 + "i": None,
        "_RINvC1a1f" + "R" * 8000 + "mE": None,
    }
    text = "".join(f"{name}: nop\\n" for name in names)
    image = build(tmp_path / "lib", f'__asm__("{text}");', "-shared", "-nostdlib")
    found = functions(at(tmp_path, image, *(image[name] for name in names)))
    for (mangled, expected), name in zip(names.items(), found, strict=True):
        assert name == expected if expected else name in (mangled, "f(int" + "*" * 8000 + ")")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_functions_in_namespaces_classes_and_functions(tmp_path, compiler):
    source = r"""
    #define MARK(name) __asm__ volatile(#name ": nop")
    namespace space { struct Box {
        __attribute__((always_inline)) void get(int) { MARK(in_get); }
        __attribute__((noinline, used)) void put() { get(1); }
    }; }
    int main() {
        struct Local { __attribute__((noinline)) static void go() { MARK(in_go); } };
        Local::go();
        space::Box().put();
    }"""
    image = build(tmp_path / "prog", source, "-O1", compiler=compiler, suffix=".cc")
    assert places(at(tmp_path, image, image["in_get"], image["in_go"])) == [
        ("space::Box::get(int)", line_of(source, "in_get")), ("space::Box::put()", line_of(source, "get(1)")),
        ("main::Local::go()", line_of(source, "in_go"))]


@pytest.mark.parametrize("kind", ["FIFO", "device", "folder", "text", "empty", "loop"])
def test_a_path_that_is_no_elf_file(tmp_path, kind):
    path = tmp_path / "prog"
    {"FIFO": lambda: os.mkfifo(path), "device": lambda: path.symlink_to("/dev/zero"), "folder": path.mkdir,
     "text": lambda: path.write_text("#!/bin/sh\n"), "empty": path.touch, "loop": lambda: path.symlink_to(path)}[kind]()
    recording = synth.Recording(dwarf_event())
    recording.mmap(PID, 0x1000, 0x1000, str(path), 0x3000)
    recording.sample(PID, 0x1010, chain=[], regs=[0] * 7 + [0x7000, 0x1010] + [0] * 11, stack=bytes(8))
    db = load(tmp_path, recording)
    assert db.rows("SELECT object, offset, function FROM sample_frames") == [(str(path), 0x3010, None)]
    reason, detail, _ = health(db, "unnamed")
    assert reason == "missing" and detail.count(str(path)) == 2


@pytest.mark.parametrize("name, arch, registers", [("x86_64-debug-frame", "x86_64", 20), ("x86_64-lld", "x86_64", 20),
                                                   ("aarch64-debug-frame-pac", "aarch64", 33)])
def test_damaged_files_cost_only_names(tmp_path, name, arch, registers):
    image, dice = Image(DATA / "snapshots" / f"{name}.elf"), random.Random(os.environ.get("PERFDATA_SEED", name))
    whole = image.path.read_bytes()
    recording = synth.Recording(dwarf_event() if arch == "x86_64" else dwarf_event(2**33 - 1), arch=arch)
    sampled = [image[function] + 4 for function in ("leaf", "realigned", "run", "restorer")] + [image["leaf"] - 20]
    for number in range(400):
        damaged = bytearray(whole if number % 20 else whole[:dice.randrange(1, len(whole))])
        for _ in range(dice.choice([1, 8, 64])):
            damaged[dice.randrange(len(damaged))] = dice.choice([0, 1, 0x7f, 0x80, 0xff, dice.randrange(256)])
        (tmp_path / str(number)).write_bytes(damaged)
        image.map(recording, tmp_path / str(number))
        for address in sampled:
            values = [0x7000] * registers
            values[8 if arch == "x86_64" else 32] = address
            recording.sample(PID, address, chain=[], regs=values, stack=sampled[2].to_bytes(8, "little") * 24)
    db = load(tmp_path, recording)
    assert db.value("SELECT count(*) FROM samples") == 400 * len(sampled)
    assert 100 < db.value("SELECT count(*) FROM samples WHERE function = 'leaf'") < 400


@pytest.mark.parametrize("sampled", [8, 3000])
def test_the_names_of_a_large_program(tmp_path, sampled):
    """Few are read one by one, and many all at once. Each function is in two tables, and some have an alias."""
    names = [f"f{number}_" + "x" * [200, 511, 3000, 40000][number if number < 4 else 0] for number in range(3000)]
    source = "".join(f".globl {name}; .type {name}, @function; {name}: nop; .size {name}, 1\n" +
                     f".globl __a{number}; .type __a{number}, @function; .set __a{number}, {name}\n" * (number % 3 == 0)
                     for number, name in enumerate(names))
    source += ".type pack__run, @function; pack__run: nop; .size pack__run, 1; __gnat_last: nop\n"
    image = Image(compile_c(tmp_path / "large.so", source, "-shared", "-nostdlib", "-g0", suffix=".s"))
    db = load(tmp_path, image.recording([image[name] for name in [*names[:sampled], "pack__run"]]))
    assert functions(db) == [*names[:sampled], "pack.run"]
