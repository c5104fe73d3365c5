"""Instructions with their costs, lines, targets and loops."""
import collections
import re
import shutil
import struct

import pytest

import synth
import jits
import kernels
from images import CHAIN, PID, Image, build, line_of, load
from listings import annotate, essence, objdump, perf_annotate
from support import DATA, compile_c, imported, need, perfdata, record

LOOPS = r"""#include <stdlib.h>
#define MARK(name) __asm__ volatile(".globl " #name "\n" #name ": nop")
volatile long sink;
static inline __attribute__((always_inline)) void mix(void) {
    MARK(in_mix);
}
__attribute__((noinline)) void leaf(void) { MARK(in_leaf); }
__attribute__((noinline)) void work(int n) {
    __asm__ volatile(".rept 100\n incw %0\n .endr" : "+m"(sink));
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < sink; j++)
            mix(); /* calls_mix */
        leaf();
        MARK(after_leaf);
        sink = rand();
    }
}
int main(int argc, char **argv) { work(argc); return 0; }
"""
# What compilers write and disassemblers spell in many ways.
VARIETY = r"""#include <immintrin.h>
#include <string.h>
volatile long double wide; volatile float narrow; volatile short small; volatile long large;
void (*volatile hook)(void);
void vary(__m512i *vectors, char *text, int n) {
    wide = wide * narrow + small + large; large = wide;
    vectors[1] = _mm512_mask_add_epi8(vectors[2], _mm512_cmpneq_epu8_mask(*vectors, vectors[3]), *vectors, vectors[4]);
    switch (n) { case 1: hook(); case 2: small /= n; case 3: large >>= 1; case 4: hook(); case 5: large = *text; }
    __atomic_fetch_add(&large, (unsigned char)*text > n, __ATOMIC_SEQ_CST);
    memset(text, 0, 4000);
    hook();
}
int main(void) {}
"""


@pytest.fixture
def image(tmp_path):
    return build(tmp_path / "prog", LOOPS)


@pytest.fixture
def database(tmp_path, image):
    """Six samples in the inner loop, and three in the call of `leaf`. The program is gone."""
    recording = image.recording(6 * [image["in_mix"]])
    for _ in range(3):
        recording.sample(PID, image["in_leaf"], [image["after_leaf"]])
    path = load(tmp_path, recording).path
    image.path.rename(tmp_path / "kept")
    return path


def assert_agree(rows, listing, spelling=essence):
    parts = collections.defaultdict(dict)
    for row in rows:
        parts[row["part"]][row["address"]] = spelling(row["instruction"])
    assert parts
    for part in parts.values():
        assert part == {address: spelling(listing[address]) for address in range(min(part), max(part) + 1)
                        if address in listing}


def test_costs_lines_and_targets(tmp_path, image, database):
    rows = annotate(database, "work")
    assert_agree(rows, objdump(tmp_path / "kept"))
    start, size = image.symbols["work"]
    assert rows[0]["address"] == start and rows[-1]["address"] < start + size <= rows[-1]["address"] + 15
    hot, call = (row for row in rows if row["total_samples"])
    assert (hot["address"], hot["self_samples"], hot["self_period"]) == (image.symbols["in_mix"][0], 6, 6000)
    assert (hot["line"], hot["source"].strip()) == (line_of(LOOPS, "MARK(in_mix)"), "MARK(in_mix);")
    assert hot["inline_chain"] == f"mix (prog.c:{line_of(LOOPS, 'calls_mix')})"
    assert (call["instruction"], call["self_samples"], call["total_samples"]) == (
        f"call {image.symbols['leaf'][0]:x} <leaf>", 0, 3)
    assert any(row["instruction"].endswith(" <rand@plt>") for row in rows)


def test_the_table_draws_loops_and_folds_what_is_cold(database):
    text = perfdata("annotate", database, "work").stdout
    assert re.search(r"\.\.\. \d\d+ instructions", text) and text.count("incw") < 4
    assert re.search(r"66\.67% +66\.67% +6 +\w+ +\|.* nop", text) and "in mix (prog.c:" in text
    assert len(re.findall(r",-*>", text)) == len(re.findall(r"`-+ +j", text)) == 2
    assert perfdata("annotate", database, "work", "--all").stdout.count("incw") >= 100


def test_an_inlined_function_is_shown_in_its_host(database):
    assert [row["self_samples"] for row in annotate(database, "mix") if row["total_samples"]] == [6]


def test_intel_syntax(database):
    assert any(row["instruction"].startswith("inc word ptr [")
               for row in annotate(database, "work", "--syntax", "intel"))


def test_recordings_add_up(tmp_path, image):
    recording = image.recording([image["in_mix"]]).write(tmp_path / "r")
    both = imported(recording, recording, "--with-members").path
    assert [row["self_samples"] for row in annotate(both, "work", "--sum") if row["self_samples"]] == [2]
    assert annotate(recording, "work") == annotate(both, "work")


def test_a_scalar_in_a_vector_register_has_no_suffix(tmp_path):
    spelled = ["movsd (%edi), %xmm0", "addss (%edi), %xmm0", "movq (%edi), %xmm0", "cvtsi2sdl (%edi), %xmm0"]
    image = build(tmp_path / "prog", 'void vary(void) { asm("%s"); } int main(void) {}' % ";".join(spelled), "-O2")
    rows = annotate(image.recording([image["vary"]]).write(tmp_path / "r"), "vary")
    assert [row["instruction"] for row in rows if "xmm" in row["instruction"]] == spelled


@pytest.mark.parametrize("flags", [["-O2"], ["-Os", "-fcf-protection", "-fno-plt"]], ids="".join)
def test_the_spelling_is_objdumps(tmp_path, flags):
    image = build(tmp_path / "prog", VARIETY, "-mavx512bw", *flags)
    assert_agree(annotate(image.recording([image["vary"]]).write(tmp_path / "r"), "vary"), objdump(image.path))


@pytest.mark.parametrize("variant", ["i386-bfd", "i386-lld-ibt", "aarch64-bfd", "aarch64-lld-pac"])
def test_other_processors(tmp_path, variant):
    arch = variant.split("-")[0].replace("i386", "i686")
    need(f"{arch}-linux-gnu-objdump", "llvm-symbolizer")
    image = Image(DATA / "snapshots" / f"{variant}.elf")
    listing = objdump(image.path, program=f"{arch}-linux-gnu-objdump")
    recording = image.map(synth.Recording(arch=arch))
    for address in listing:
        recording.sample(PID, address + image.bias)
    rows = [row for row in annotate(recording.write(tmp_path / "r"), "*") if row["instruction"]]
    assert {row["self_samples"] for row in rows} == {1} and len(rows) > len(listing) * .8

    def outline(text):
        """The operation, and where a call goes."""
        return text.split()[0].replace("b.hs", "b.cs").replace("b.lo", "b.cc"), re.findall(r"^bl (\w+ <\w+>)", text)
    assert_agree(rows, listing, essence if arch == "i686" else outline)


def test_taken_branches(tmp_path, image):
    inner, outer = (row for row in annotate(image.recording([image["in_mix"]]).write(tmp_path / "r"), "work")
                    if row["loop_start"])
    recording = image.map(synth.Recording(synth.Event(sample_type=synth.USUAL | synth.BRANCH_STACK, branch_type=8)))
    mispredicted, predicted = 1, 2
    for _ in range(2):
        recording.sample(PID, image["in_mix"], branches=[
            (jump["address"] + image.bias, jump["loop_start"] + image.bias, flags)
            for jump, flags in ((inner, predicted), (inner, predicted), (outer, mispredicted))])
    path = load(tmp_path, recording).path
    assert {row["address"]: (row["taken"], row["mispredicted"]) for row in annotate(path, "work") if row["taken"]} == {
        inner["address"]: (4, 0), outer["address"]: (2, 2)}
    assert re.search(rf" 2 +2 +{outer['address']:x} ", perfdata("annotate", path, "work").stdout)


def test_jit_code_that_is_replaced(tmp_path):
    jits.write_dump(tmp_path, [("lines", 9, jits.CODE, [(0, 7, b"a.js"), (2, 8, b"a.js"), (4, 8, b"a.js")]),
                               ("load", 10, jits.CODE, "hot"), ("load", 30, jits.CODE, "next")])
    recording = jits.jit_process(jits.Monotonic(), dump=True)
    for time in 20, 21, 40:
        recording.sample(jits.PID, jits.CODE + 2, time=time)
    path = load(tmp_path, recording, "--debug-dir", tmp_path).path
    (tmp_path / f"jit-{jits.PID}.dump").unlink()
    rows = annotate(path, "hot")
    assert len(rows) == 0x80 and [rows[1][key] for key in ("address", "instruction", "line", "self_samples")] == [
        jits.CODE + 2, "add %al, (%rax)", 8, 2]


def test_jit_code_of_a_perf_map_has_no_bytes(tmp_path):
    recording = synth.write_stacks(tmp_path / "r", {("hot",): 1})
    assert "jitdump" in perfdata("annotate", recording, "hot", "--symfs", tmp_path, status=2).stderr


def test_node(tmp_path):
    need("node")
    (tmp_path / "a.js").write_text(
        "function churn(n) {\nlet x = 1;\nfor (let i = 0; i < n; i++) x = x * 31 + i | 0;\nreturn x; }\nchurn(2e8);")
    db = imported(record(tmp_path / "r", ["-e", "cpu-clock:u", "-k", "mono"], "node", "--perf-prof", "a.js",
                         cwd=tmp_path))
    rows = annotate(db.path, "churn")
    hottest = max(rows, key=lambda row: row["self_samples"])
    assert sum(row["self_samples"] for row in rows) == db.value(
        "SELECT count(*) FROM samples WHERE short_function = 'churn'")
    assert "x * 31" in hottest["source"] and any(row["loop_start"] for row in rows if row["part"] == hottest["part"])


def test_the_kernel_from_its_image(tmp_path):
    vmlinux = kernels.build_vmlinux(tmp_path)
    rows = annotate(load(tmp_path, kernels.in_vmlinux(vmlinux), "--vmlinux", vmlinux.path).path, "outer")
    assert_agree([{**row, "address": row["address"] % 2**64} for row in rows], objdump(vmlinux.path))
    assert [row["line"] for row in rows if row["self_samples"]] == [line_of(CHAIN, "MARK(in_inner)")]


def test_the_kernel_and_a_module_from_kcore(tmp_path):
    text, module = kernels.TEXT, kernels.MODULE
    calls_schedule = b"\x55\xe8" + struct.pack("<i", text + 0x200 - (module + 0x46)) + b"\x5d\xc3"
    segments = [(text, b"\x90" * 0x300), (module, (b"\xcc" * 0x40 + calls_schedule).ljust(0x4000, b"\xcc"))]
    core = struct.pack("<4s5B7xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 0, 0, 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    for index, (address, code) in enumerate(segments):
        core += struct.pack("<IIQQQQQQ", 1, 7, 176 + 0x300 * index, address, 0, len(code), len(code), 1)
    folder = tmp_path / "perf.data"
    (folder / "kcore_dir").mkdir(parents=True)
    (folder / "kcore_dir/kallsyms").write_text(kernels.KALLSYMS)
    (folder / "kcore_dir/kcore").write_bytes(core + b"".join(code for _, code in segments))
    kernels.kernel([text + 0x201, module + 0x41], modules=[("[my_mod]", module)]).write(folder / "data")
    path = imported(folder).path
    shutil.rmtree(folder)
    assert [row["self_samples"] for row in annotate(path, "schedule")] == [0, 1] + [0] * 0xfe
    assert [row["instruction"] for row in annotate(path, "second")[:4]] == [
        "push %rbp", f"call {text + 0x200:x} <schedule>", "pop %rbp", "ret"]


def test_the_kernel_from_kallsyms_has_no_bytes(tmp_path):
    path = load(tmp_path, kernels.kernel([kernels.TEXT + 0x200]), *kernels.listing(tmp_path)).path
    assert "--vmlinux" in perfdata("annotate", path, "schedule", status=2).stderr


def test_a_real_recording_against_perf_and_objdump(tmp_path):
    program = compile_c(tmp_path / "prog", """#include <stdlib.h>
        static int order(const void *a, const void *b) { return *(int *)a % 1009 - *(int *)b % 1009; }
        int main(void) {
            static int numbers[300000];
            for (int i = 0; i < 300000; i++) numbers[i] = rand();
            qsort(numbers, 300000, sizeof *numbers, order);
        }""", "-O2")
    recording = record(tmp_path / "r", ["-e", "cpu-clock:u", "-F", "10000", "--call-graph", "dwarf"], program)
    db, perfs, listings = imported(recording), perf_annotate(recording, "order"), {str(program): objdump(program)}
    program.unlink()
    assert {row["address"]: row["self_samples"] for row in annotate(db.path, "order") if row["self_samples"]} == perfs
    assert len(perfs) > 3
    rows = [row for row in annotate(db.path, "*") if row["instruction"] and row["object"].startswith("/")]
    for path in {row["object"] for row in rows}:
        assert_agree([row for row in rows if row["object"] == path], listings.get(path) or objdump(path))
    assert any("libc" in row["object"] for row in rows)
