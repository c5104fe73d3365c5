"""Callers that stacks lack, restored from the machine code."""
import json
import re

import pytest

import synth
from images import PID, Image, build, line_of, load
from support import compile_c, imported, need, perfdata, record, run

# A mark is just after a call, or in a function that has no frame.
PROGRAM = r"""
#define MARK(name) __asm__ volatile(".globl " #name "\n" #name ": nop")
#define APART __attribute__((noipa))
volatile int sink;
void imported(void);
APART void leaf(void) { MARK(in_leaf); }
APART void other_leaf(void) { MARK(in_other_leaf); }
APART void once(void) {
    leaf(); /* once */
    MARK(after_leaf);
}
APART void twice(void) { leaf(); sink++; leaf(); sink++; }
APART void jumps(void) {
    sink++;
    once(); /* jumps */
}
APART void either(int n) { if (n) jumps(); else twice(); }
APART void unrelated(void) { other_leaf(); MARK(after_other_leaf); }
APART void recursive(int n) { MARK(in_recursive); if (n) { recursive(n - 1); sink++; } }
__attribute__((cold, noipa)) void complain(void) { sink--; }
APART void split(int n) { leaf(); if (n) { complain(); MARK(in_cold); complain(); } sink++; }
void (*volatile hook)(void);
int main(void) {
    once(); MARK(after_once);
    twice(); MARK(after_twice);
    jumps(); MARK(after_jumps);
    either(sink); MARK(after_either);
    recursive(2); MARK(after_recursive);
    split(sink); MARK(after_split);
    hook(); MARK(after_hook);
    imported(); MARK(after_imported);
    return 0;
}
"""
LIBRARY = "void leaf(void); volatile int count; void imported(void) { leaf(); count++; }"
FLAGS = ["-fno-omit-frame-pointer", "-momit-leaf-frame-pointer"]
COMPILERS = {"x86_64": "x86_64-linux-gnu-gcc", "aarch64": "aarch64-linux-gnu-gcc"}


def library(path, arch="x86_64"):
    return build(path, LIBRARY, "-shared", "-fPIC", *FLAGS, compiler=COMPILERS[arch])


def program(folder, *flags, arch="x86_64"):
    library(folder / "libpeer.so", arch)
    return build(folder / "a", PROGRAM, "-L.", "-lpeer", "-fno-toplevel-reorder", *FLAGS, *flags,
                 compiler=COMPILERS[arch])


def chains(image, *marks, libraries=(), arch="x86_64"):
    """Each of `marks` is a kernel's callchain, innermost first."""
    recording = image.map(synth.Recording(arch=arch))
    for number, peer in enumerate(libraries, 1):
        peer.bias = 0x7000000 * number
        peer.map(recording)
    for names in marks:
        leaf, *callers = (image[name] for name in names.split())
        recording.sample(PID, leaf, callers)
    return recording


def frames(db, sample=1):
    return db.rows("SELECT function, kind, inferred, line FROM sample_frames WHERE sample_id = ? AND depth > 0 "
                   "AND function != 'main' ORDER BY depth DESC", sample)


@pytest.mark.parametrize("arch", COMPILERS)
def test_the_caller_of_a_leaf(tmp_path, arch):
    db = load(tmp_path, chains(program(tmp_path, arch=arch), "in_leaf after_once", "in_leaf after_twice",
                               "in_leaf after_jumps", "in_leaf after_either", "in_leaf after_leaf after_once",
                               arch=arch))
    once = ("once", "return", "restored", line_of(PROGRAM, "/* once"))
    assert frames(db, 1) == [once]
    assert frames(db, 2) == [("twice", "function", "restored", None)]
    assert frames(db, 3) == [("jumps", "return", "restored", line_of(PROGRAM, "/* jumps")), once]
    assert frames(db, 4) == [("either", "function", "restored", None)]
    assert frames(db, 5) == [(*once[:2], None, once[3])]
    assert db.rows("SELECT restored_stacks, joined_stacks FROM recordings") == [(4, 0)]


def test_a_stripped_program_gets_the_same_frames(tmp_path):
    image = program(tmp_path)
    recording = chains(image, "in_leaf after_jumps", "in_cold after_split")
    query = "SELECT offset, inferred FROM sample_frames ORDER BY sample_id, depth"
    named = load(tmp_path, recording)
    assert named.stacks() == ["main;jumps;once;leaf", "main;split"] and "split.cold" in image.symbols
    expected = named.rows(query)
    run("strip", image.path)
    assert load(tmp_path, recording).rows(query) == expected


@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-fuse-ld=lld"], ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_a_caller_in_a_library(tmp_path, flags):
    need("ld.lld")
    image = program(tmp_path, *flags)
    db = load(tmp_path, chains(image, "in_leaf after_imported", libraries=[Image(tmp_path / "libpeer.so")]))
    assert db.stacks() == ["main;imported;leaf"]
    assert db.rows("SELECT object, address - offset FROM sample_frames WHERE depth = 1") == [
        (str(tmp_path / "libpeer.so"), 0x7000000)]


def test_a_name_that_two_libraries_have_is_not_guessed(tmp_path):
    image = program(tmp_path)
    peers = [Image(tmp_path / "libpeer.so"), library(tmp_path / "other.so")]
    assert load(tmp_path, chains(image, "in_leaf after_imported", libraries=peers)).stacks() == ["main;leaf"]


def test_an_indirect_call_goes_where_samples_show(tmp_path):
    db = load(tmp_path, chains(program(tmp_path), "in_leaf after_hook", "after_leaf after_hook",
                               "after_other_leaf after_hook", "in_leaf after_hook", "in_other_leaf after_hook"))
    assert db.stacks() == ["main;leaf", "main;once", "main;unrelated", "main;once;leaf", "main;unrelated;other_leaf"]


def test_an_indirect_call_goes_to_the_only_function_that_nothing_else_calls(tmp_path):
    assert load(tmp_path, chains(program(tmp_path), "in_other_leaf after_hook")).stacks() == [
        "main;unrelated;other_leaf"]


@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"], ["-fPIE", "-pie", "-gdwarf-4"]])
def test_call_sites_name_the_targets_of_the_large_code_model(tmp_path, flags):
    image = program(tmp_path, "-mcmodel=large", *flags)
    recording = chains(image, "in_leaf after_once", "in_leaf after_imported",
                       libraries=[Image(tmp_path / "libpeer.so")])
    assert load(tmp_path, recording).stacks() == ["main;once;leaf", "main;imported;leaf"]


def test_marks_and_the_flag(tmp_path):
    recording = chains(program(tmp_path), "in_leaf after_once", "in_leaf after_leaf after_once", "in_leaf after_twice")
    db = load(tmp_path, recording)
    assert re.findall(r" (\S+?)(?:\+\w+)? \(restored\)", perfdata("script", db.path).stdout) == ["once", "twice"]
    assert "callers are restored in 2 stacks" in perfdata("info", db.path).stdout
    picture = perfdata("flamegraph", db.path, "-o", tmp_path / "f.svg") and (tmp_path / "f.svg").read_text()
    assert re.findall(r"<title>(\w+) [^<]*?([\d.]+)% of it is inferred", picture) == [
        ("once", "50.00"), ("twice", "100.00")]
    plain = imported(tmp_path / "perf.data", "--no-infer", output=tmp_path / "plain.db")
    assert plain.stacks() == ["main;leaf", "main;once;leaf", "main;leaf"]
    assert plain.value("SELECT restored_stacks FROM recordings") is None
    assert perfdata("script", db.path, "--no-infer").stdout == perfdata("script", plain.path).stdout


def test_runs_with_and_without_are_no_change(tmp_path):
    image = program(tmp_path)
    path = chains(image, *["in_leaf after_once"] * 400, *["after_leaf after_once"] * 40).write(tmp_path / "r")
    db = tmp_path / "db"
    for label, flags in ("old", ["--no-infer"]), ("new", []):
        perfdata("import", *[path] * 8, "-o", db, "--append", "--label", label, *flags)
    diff = perfdata("diff", db, "--base-label", "old", "--head-label", "new", "--format=json").stdout
    assert "inferred frames" in diff
    assert not re.search('"(regression|improvement)"', diff)
    trend = json.loads(perfdata("trend", db, "--format=json").stdout)
    assert trend["changes"] == [] and any("inferred frames" in note for note in trend["notes"])


def test_a_run_that_got_its_file_later_counts_as_without(tmp_path):
    image = program(tmp_path)
    path = chains(image, *["in_leaf after_once"] * 400).write(tmp_path / "r")
    head = imported(path, output=tmp_path / "head.db")
    image.path.rename(tmp_path / "away")
    base = imported(path, output=tmp_path / "base.db")
    (tmp_path / "away").rename(image.path)
    perfdata("symbolize", base.path)
    assert "inferred frames" in perfdata("diff", base.path, head.path).stdout


REAL = r"""
#include <string.h>
char text[1 << 16]; void *volatile found; volatile long sink;
__attribute__((noipa)) void find_commas(void) {
    found = memchr(text, ',', sizeof text); /* commas */
    found = 0;
}
__attribute__((noipa)) void decode(long n) { while (n--) sink += n; }
__attribute__((noipa)) void load(long n) { decode(n + 1); }
int main(void) { for (int i = 0; i < 100000; i++) find_commas(), load(1000); }
"""


@pytest.mark.parametrize("how", ["fp", "dwarf"])
def test_a_real_recording(tmp_path, how):
    binary = compile_c(tmp_path / "a", REAL, "-O2", "-fno-omit-frame-pointer")
    db = imported(record(tmp_path / "r", ["-e", "cpu-clock:u", f"--call-graph={how}"], binary))
    callers = db.rows("SELECT DISTINCT s.function = 'decode', f.function, f.line FROM samples s JOIN sample_frames f "
                      "ON sample_id = s.id AND depth = 1 WHERE s.function = 'decode' OR s.object LIKE '%libc.so%' "
                      "AND s.function LIKE '%memchr%' ORDER BY 1")
    assert callers == [(0, "find_commas", line_of(REAL, "commas */")), (1, "load", line_of(REAL, "void load"))]
