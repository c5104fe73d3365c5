"""Cut stacks, joined to what other samples show above them."""
import random
import re

import pytest

import synth
from images import PID, build, dwarf_event, load, words
from support import compile_c, imported, perfdata, record

SIZES = {"first": 40, "second": 40, "descend": 120, "outer": 40, "middle": 56, "large": 4008, "shared": 200,
         "leaf": 8}
CALLS = {"_start": ["first", "second", "outer"], "first": ["descend"], "second": ["descend"],
         "descend": ["descend", "shared", "leaf"], "outer": ["middle", "shared", "leaf"], "middle": ["large"],
         "large": ["leaf"], "shared": ["descend", "leaf"], "leaf": []}
TOP, COPIED = 0x7fff0000, 1024


def assembly(name):
    frame = f"sub ${SIZES[name]}, %rsp\n.cfi_adjust_cfa_offset {SIZES[name]}" if name in SIZES else ".cfi_undefined rip"
    calls = "".join(f"call {callee}\n{name}_{callee}: nop\n" for callee in CALLS[name])
    return (f".globl {name}\n.type {name}, @function\n{name}: .cfi_startproc\n{frame}\nin_{name}: nop\n{calls}ud2\n"
            f".cfi_endproc\n.size {name}, . - {name}\n")


@pytest.fixture(name="image")
def built_image(tmp_path):
    return build(tmp_path / "a", "".join(map(assembly, CALLS)), "-nostdlib", "-static", "-Wl,--eh-frame-hdr",
                 compiler="x86_64-linux-gnu-gcc", suffix=".s")


def sampled(image, paths, threads=None):
    """Each path has the functions below _start."""
    recording = image.map(synth.Recording(dwarf_event()))
    for number, path in enumerate(paths):
        stack = b""
        for caller, callee in zip(["_start", *path], path):
            stack = bytes(SIZES[callee]) + words(image[f"{caller}_{callee}"]) + stack
        pc = image[f"in_{path[-1]}"]
        recording.sample(PID, pc, tid=threads and threads[number], chain=[], stack=stack[:COPIED],
                         regs=[0] * 7 + [TOP - len(stack), pc] + [0] * 11)
    return recording


def descent(caller, deepest=40):
    return [[caller, *["descend"] * depth, "leaf"] for depth in range(1, deepest)]


def whole(paths):
    return [";".join(["_start", *path]) for path in paths]


def test_each_descent_is_joined_to_its_own_caller(tmp_path, image):
    paths = [path for caller in ["first", "second"] * 4 for path in descent(caller)]
    db = load(tmp_path, sampled(image, paths))
    assert db.stacks()[-39:] == whole(paths[-39:])
    for ours, truth in zip(db.stacks(), whole(paths)):
        assert ours == truth or ours.startswith("[truncated];") and truth.endswith(ours.removeprefix("[truncated]"))
    assert db.value("SELECT count(*) FROM samples WHERE stack_end = 'joined'") > 200
    assert db.column("SELECT inferred FROM sample_frames WHERE sample_id = ? ORDER BY depth", len(paths)) == [
        None] * 9 + ["joined"] * 33


def test_joins_can_be_left_out_at_any_time(tmp_path, image):
    db = load(tmp_path, sampled(image, descent("first") * 3))
    plain = imported(tmp_path / "perf.data", "--no-infer", output=tmp_path / "plain.db")
    assert perfdata("script", db.path, "--no-infer").stdout == perfdata("script", plain.path).stdout
    joined = db.value("SELECT joined_stacks FROM recordings")
    assert perfdata("script", db.path).stdout.count("(joined)") == joined > 60
    assert f"{joined} that were cut are joined" in perfdata("info", db.path).stdout
    perfdata("flamegraph", db.path, "-o", tmp_path / "f.svg")
    share = re.search(r"<title>first [^<]*?([\d.]+)% of it is inferred", (tmp_path / "f.svg").read_text())[1]
    ends = dict(db.rows("SELECT stack_end, count(*) FROM samples GROUP BY 1"))
    assert float(share) == pytest.approx(100 * ends["joined"] / (ends["joined"] + ends["complete"]), abs=0.01)


def test_callers_that_nothing_tells_apart_are_not_guessed(tmp_path, image):
    chance = random.Random(1)
    paths = [[chance.choice(["first", "second"]), *["descend"] * chance.randrange(1, 14), "leaf"] for _ in range(3000)]
    db = load(tmp_path, sampled(image, paths))
    assert sum(ours != truth and not ours.startswith("[truncated]")
               for ours, truth in zip(db.stacks(), whole(paths))) <= 5


def test_a_thread_does_not_get_the_callers_of_another(tmp_path, image):
    pairs = list(zip(descent("first") * 3, descent("second") * 3))
    paths = [path for pair in pairs for path in pair]
    db = load(tmp_path, sampled(image, paths, threads=[PID, PID + 1] * len(pairs)))
    assert db.stacks()[-78:] == whole(paths[-78:])


def test_the_only_caller_in_other_threads_must_fit_the_depth(tmp_path, image):
    deep = ["shared", *["descend"] * 7, "leaf"]
    paths = [["outer", "shared", "leaf"]] * 300 + [["outer", *deep], ["first", "descend", *deep]]
    db = load(tmp_path, sampled(image, paths, threads=range(PID, PID + len(paths))))
    assert db.stacks()[-2:] == [*whole([["outer", *deep]]), ";".join(["[truncated]", *deep])]


def test_the_code_bridges_a_frame_that_is_larger_than_the_copy(tmp_path, image):
    paths = [["outer", "leaf"]] * 200 + [["outer", "middle", "large", "leaf"]] * 10
    db = load(tmp_path, sampled(image, paths))
    assert [stack.split(";")[-4:] for stack in db.stacks()[-5:]] == paths[-5:]


def test_the_number_of_jobs_changes_nothing(tmp_path, image):
    paths = [path for caller in ["first", "second"] * 60 for path in descent(caller)]
    path = sampled(image, paths).write(tmp_path / "r")
    one, many = (imported(path, f"--jobs={jobs}", output=tmp_path / f"{jobs}.db") for jobs in (1, 5))
    for table in "samples", "_stacks", "_frames":
        assert one.rows(f"SELECT * FROM {table}") == many.rows(f"SELECT * FROM {table}")


REAL = r"""
volatile long sink;
__attribute__((noipa)) void work_a(void) { for (long i = 0; i < 100000; i++) sink += i; }
__attribute__((noipa)) void work_b(void) { for (long i = 0; i < 100000; i++) sink -= i; }
__attribute__((noipa)) void descend(int depth, void (*work)(void)) {
    volatile char room[100];
    work();
    if (depth) descend(depth - 1, work);
    room[0] = 1;
}
__attribute__((noipa)) void first(void) { descend(400, work_a); sink++; }
__attribute__((noipa)) void second(void) { descend(400, work_b); sink++; }
int main(void) { for (int i = 0; i < 4; i++) first(), second(); }
"""


def test_a_real_recording(tmp_path):
    flags = ["-e", "cpu-clock:u", "-m", "1024", "--call-graph=dwarf"]
    db = imported(record(tmp_path / "r", flags, compile_c(tmp_path / "a", REAL, "-O2")))
    stacks = [stack for stack in db.stacks() if "work_" in stack]
    right = [stack for stack in stacks if re.search("first.*work_a|second.*work_b", stack)]
    assert len(right) > 0.7 * len(stacks) and db.value("SELECT joined_stacks FROM recordings") > len(stacks) / 2
    assert not [stack for stack in stacks if re.search("first.*work_b|second.*work_a", stack)]
