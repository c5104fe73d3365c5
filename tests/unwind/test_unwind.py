"""Unwind modes, the joining of kernel and user frames, and why stacks end."""
import collections
import os

import pytest

import synth
from images import PID, X86_64_REGISTERS, Image, build, dwarf_event, health, load, words
from support import DATA, compile_c, imported, need, perfdata, record, run
from synth import CONTEXT_KERNEL, CONTEXT_USER, KERNEL

STACK, KERNEL_TEXT, JIT = 0x7ffc0000, 0xffffffff81000000, 0x10000000
LBR_CALL_STACK = 1 << 11


@pytest.fixture(scope="module")
def image():
    return Image(DATA / "snapshots/x86_64-bfd.elf")


def lbr_event():
    return synth.Event(sample_type=synth.USUAL | synth.BRANCH_STACK, branch_type=LBR_CALL_STACK)


def registers(pc, frame=0):
    return [0] * 6 + [frame, STACK, pc] + [0] * 11


def root(image):
    """The return address of the call in _start."""
    return image["calls_run"] + 5


def walked(folder, image, pc, stack, *flags, frame=0):
    recording = image.map(synth.Recording(dwarf_event()))
    recording.mmap(PID, JIT, 0x1000, "//anon")
    recording.mmap(PID, JIT + 0x1000, 0x1000, "/missing")
    recording.sample(PID, pc, chain=[], regs=registers(pc, frame), stack=words(*stack))
    return load(folder, recording, *flags)


def ending(db):
    return db.stacks()[0], db.value("SELECT stack_end FROM samples")


@pytest.mark.parametrize("mode, expected", [
    ("auto", "_start;leaf"), ("dwarf", "_start;leaf"), ("fp", "run;leaf"), ("kernel-fp", "handler;leaf"),
    ("lbr", "realigned;leaf"), ("skip", "leaf")])
def test_each_mode_uses_its_own_source(tmp_path, image, mode, expected):
    event = synth.Event(sample_type=dwarf_event().sample_type | synth.BRANCH_STACK, regs_user=X86_64_REGISTERS,
                        branch_type=LBR_CALL_STACK)
    recording = image.map(synth.Recording(event))
    recording.sample(PID, image["leaf"], [image["handler"] + 1], branches=[(image["realigned"], image["leaf"], 0)],
                     regs=registers(image["leaf"], STACK + 8), stack=words(root(image), 0, image["run"] + 1))
    db = load(tmp_path, recording, "--unwind", mode)
    assert db.stacks() == [expected]
    assert db.value("SELECT unwind FROM events") == mode.replace("auto", "dwarf")
    assert db.rows("SELECT * FROM health") == []


def test_auto_picks_for_each_event(tmp_path, image):
    events = dwarf_event(), lbr_event(), synth.Event(), synth.Event(sample_type=synth.USUAL & ~synth.CALLCHAIN)
    recording = image.map(synth.Recording(*events))
    for number, event in enumerate(events):
        event.name = f"event{number}"
        recording.sample(PID, image["leaf"], event=event)
    db = load(tmp_path, recording)
    assert db.column("SELECT unwind FROM events ORDER BY name") == ["dwarf", "lbr", "kernel-fp", "skip"]
    assert "-g" in health(db, "no-stacks")[2]


@pytest.mark.parametrize("mode, event, flag", [
    ("dwarf", synth.Event, "--call-graph dwarf"), ("fp", synth.Event, "--call-graph dwarf"),
    ("kernel-fp", dwarf_event, "--call-graph fp"), ("lbr", dwarf_event, "--call-graph lbr"),
    ("lbr", lambda: synth.Event(sample_type=synth.USUAL | synth.BRANCH_STACK, branch_type=8), "--call-graph lbr")])
def test_a_mode_that_the_recording_cannot_serve(tmp_path, mode, event, flag):
    recording = synth.Recording(event())
    recording.sample(PID, 1)
    result = perfdata("import", recording.write(tmp_path / "perf.data"), "--unwind", mode, cwd=tmp_path, status=2)
    assert f"perf record {flag}" in result.stderr
    assert not (tmp_path / "perf.db").exists()


def test_a_processor_that_cannot_be_unwound(tmp_path):
    recording = synth.Recording(dwarf_event(), arch="s390x")
    recording.sample(PID, 1, chain=[], regs=registers(1), stack=bytes(8))
    assert "processor" in health(load(tmp_path, recording), "no-stacks")[1]


@pytest.mark.parametrize("mode", ["dwarf", "kernel-fp", "lbr", "skip"])
def test_kernel_and_user_frames_are_joined(tmp_path, image, mode):
    recording = image.map(synth.Recording({"dwarf": dwarf_event, "lbr": lbr_event}.get(mode, synth.Event)()))
    chain = [CONTEXT_KERNEL, KERNEL_TEXT, KERNEL_TEXT + 9]
    if mode in ("kernel-fp", "skip"):
        chain += [CONTEXT_USER, image["leaf"], root(image)]
    recording.sample(PID, KERNEL_TEXT, mode=KERNEL, chain=chain, regs=registers(image["leaf"]),
                     stack=words(root(image)), branches=[(image["calls_run"], image["leaf"], 0)])
    caller = (image["calls_run"], "ip") if mode == "lbr" else (root(image), "return")
    db = load(tmp_path, recording, "--unwind", mode, "--no-infer")
    assert db.rows("SELECT address, kind FROM sample_frames ORDER BY depth") == [
        (KERNEL_TEXT - 2**64, "ip"), (KERNEL_TEXT - 2**64 + 9, "return"),
        *([] if mode == "skip" else [(image["leaf"], "ip"), caller])]


def test_a_kernel_thread_has_no_user_stack(tmp_path):
    recording = synth.Recording(dwarf_event())
    recording.sample(0, KERNEL_TEXT, [KERNEL_TEXT + 9], mode=KERNEL)
    assert ending(load(tmp_path, recording)) == ("?;?", "no-user-stack")


def test_frame_pointers_lead_through_code_without_rules(tmp_path, image):
    stack = [JIT + 8, 0, STACK + 32, JIT + 0x1008, 0, root(image)]
    assert ending(walked(tmp_path, image, image["leaf"], stack, frame=STACK + 16)) == (
        "_start;run;?;?;leaf", "complete")


def test_a_stack_that_runs_out(tmp_path, image):
    db = walked(tmp_path, image, image["leaf"], [image["tail_calls"] + 1])
    assert ending(db) == ("[truncated];tail_calls;leaf", "truncated")
    assert db.rows("SELECT kind, address, object FROM sample_frames WHERE depth = 2") == [("label", None, None)]
    reason, _, remedy = health(db, "truncated")
    assert reason == "stack-size" and "dwarf,65528" in remedy and db.stderr.count(remedy) == 1


def test_only_the_filled_part_of_a_copy_counts(tmp_path, image):
    recording = image.map(synth.Recording(dwarf_event()))
    recording.sample(PID, image["leaf"], chain=[], regs=registers(image["leaf"]), stack=words(root(image)), dyn_size=0)
    assert ending(load(tmp_path, recording)) == ("[truncated];leaf", "truncated")


def test_a_return_address_that_nothing_maps(tmp_path, image):
    db = walked(tmp_path, image, image["leaf"], [0xdead0000])
    assert ending(db) == ("leaf", "bad-frame")
    assert health(db, "broken-stacks")[0] == "bad-frame"


@pytest.mark.parametrize("frame", [0, 1, STACK - 8, 2**64 - 8])
def test_a_missing_file_never_makes_a_complete_stack(tmp_path, image, frame):
    assert ending(walked(tmp_path, image, JIT + 0x1008, [0], frame=frame)) == ("?", "no-unwind-info")
    db = walked(tmp_path, image, image["leaf"], [JIT + 0x1008], frame=frame)
    assert ending(db) == ("?;leaf", "no-unwind-info")
    assert "the file that ran" in health(db, "broken-stacks")[2]


def test_a_loop_of_frame_pointers_ends(tmp_path, image):
    db = walked(tmp_path, image, image["leaf"], [STACK, image["run"] + 1], "--unwind=fp", frame=STACK)
    assert ending(db) == ("run;leaf", "no-unwind-info")
    assert "-fno-omit-frame-pointer" in health(db, "broken-stacks")[2]


def test_a_loop_of_signal_frames_ends(tmp_path, image):
    stack = [0] * 20 + [STACK, image["restorer"]]
    assert ending(walked(tmp_path, image, image["restorer"], stack))[1] == "bad-frame"


@pytest.mark.parametrize("other_stack", [0x1000, STACK + 2**40])
def test_a_handler_on_a_stack_of_its_own(tmp_path, image, other_stack):
    db = walked(tmp_path, image, image["handler"], [image["restorer"], *[0] * 20, other_stack, image["interrupted"]])
    assert ending(db) == ("[truncated];interrupted;restorer;handler", "truncated")


@pytest.mark.parametrize("before, expected", [("nopl 0(%rax)", ("planted;leaf", "complete")),
                                              ("call leaf", ("bare;leaf", "no-unwind-info"))])
def test_a_coroutine_returns_to_the_start_of_a_function(tmp_path, before, expected):
    need("x86_64-linux-gnu-gcc")
    (tmp_path / "prog.s").write_text(f"""
        leaf: .cfi_startproc; ret; .cfi_endproc
        bare: .skip 8, 0x90; {before}
        planted: .cfi_startproc; hlt; .cfi_endproc""")
    run("x86_64-linux-gnu-gcc", "-nostdlib", "-static", "-eleaf", "-o", "prog", "prog.s", cwd=tmp_path)
    image = Image(tmp_path / "prog")
    assert ending(walked(tmp_path, image, image["leaf"], [image["planted"]], frame=1)) == expected
    assert ending(walked(tmp_path, image, image["planted"] - 1, [0], frame=1)) == ("bare", "no-unwind-info")


@pytest.mark.parametrize("offset, frame, end", [(0, 0, "complete"), (3, 0, "complete"), (0, 1, "no-unwind-info"),
                                                (8, 0, "no-unwind-info")])
def test_a_new_program_stands_at_an_entry_point_without_rules(tmp_path, offset, frame, end):
    need("x86_64-linux-gnu-gcc")
    (tmp_path / "prog.s").write_text("""
        leaf: .cfi_startproc; ret; .cfi_endproc
        .globl start; start: mov %rsp, %rdi; call leaf; hlt""")
    run("x86_64-linux-gnu-gcc", "-nostdlib", "-static", "-estart", "-o", "prog", "prog.s", cwd=tmp_path)
    image = Image(tmp_path / "prog")
    assert ending(walked(tmp_path, image, image["start"] + offset, [1, 0], frame=frame)) == ("start", end)


@pytest.mark.parametrize("max_stack, depth, end", [(0, 126, "callchain"), (0, 127, "depth-limit"),
                                                   (8, 8, "depth-limit"), (200, 127, "callchain")])
def test_the_kernels_depth_limit(tmp_path, image, max_stack, depth, end):
    recording = image.map(synth.Recording(synth.Event(max_stack=max_stack)))
    recording.sample(PID, image["leaf"], [image["run"] + 1] * (depth - 1))
    db = load(tmp_path, recording)
    assert ending(db) == ("[truncated];" * (end == "depth-limit") + "run;" * (depth - 1) + "leaf", end)
    if end == "depth-limit":
        assert "perf_event_max_stack" in health(db, "truncated")[2]


def test_a_full_lbr(tmp_path, image):
    recording = image.map(synth.Recording(lbr_event()))
    recording.sample(PID, image["leaf"] + 1, chain=[], branches=[(image["run"], image["leaf"], 0)] * 32)
    db = load(tmp_path, recording)
    assert ending(db) == ("[truncated];" + "run;" * 32 + "leaf", "depth-limit")
    assert "--call-graph dwarf" in health(db, "truncated")[2]


@pytest.mark.parametrize("model, depth, end", [(63, 16, "depth-limit"), (63, 15, None), (85, 16, None)])
def test_older_processors_keep_fewer_calls(tmp_path, image, model, depth, end):
    recording = image.map(synth.Recording(lbr_event()))
    recording.features[9] = recording.string(f"GenuineIntel,6,{model},2")
    recording.sample(PID, image["leaf"] + 1, chain=[], branches=[(image["run"], image["leaf"], 0)] * depth)
    assert (ending(load(tmp_path, recording))[1] == "depth-limit") == bool(end)


@pytest.mark.parametrize("depth", [509, 510])
def test_a_deferred_callchain_ends_with_its_page(tmp_path, image, depth):
    recording = image.map(synth.Recording(synth.Event(flags=synth.SAMPLE_ID_ALL | 3 << 38, max_stack=1000)))
    recording.sample(PID, image["leaf"], chain=[synth.CONTEXT_DEFERRED, 7])
    recording.add(22, words(7, depth, image["leaf"], *[image["run"] + 1] * (depth - 1)), pid=PID)
    assert (ending(load(tmp_path, recording))[1] == "depth-limit") == (depth == 510)


@pytest.mark.parametrize("has_index", [False, True])
def test_an_empty_branch_stack_with_a_hardware_index(tmp_path, has_index):
    """The kernel writes no index for an event that has no branch stack at that moment."""
    event = synth.Event(sample_type=synth.IP | synth.TID | synth.BRANCH_STACK | synth.DATA_SRC, branch_type=1 << 17)
    recording = synth.Recording(event)
    recording.raw(9, words(0x1000, PID << 32 | PID, 0, *[5] * has_index, 0x42), synth.USER)
    assert load(tmp_path, recording).rows("SELECT data_src FROM memory_accesses") == [(0x42,)]


def test_powerpcs_link_register(tmp_path):
    need("clang", "ld.lld")
    source = """#define MARK(name) __asm__ volatile(#name ": nop")
    __attribute__((noinline)) void leaf(void) { MARK(in_leaf); }
    __attribute__((noinline)) void middle(void) { leaf(); MARK(in_middle); }
    void top(void) { middle(); MARK(in_top); }"""
    image = build(tmp_path / "prog", source, "--target=powerpc64le-linux-gnu", "-nostdlib", "-static", "-etop",
                  "-fuse-ld=lld", "-fasynchronous-unwind-tables", compiler="clang")
    recording = image.map(synth.Recording(arch="ppc64le"))
    recording.sample(PID, image["in_leaf"], [image["in_middle"], image["in_top"]])
    recording.sample(PID, image["in_middle"] + 4, [image["in_middle"], image["in_top"]])
    assert load(tmp_path, recording).stacks() == ["top;middle;leaf", "top;middle"]


# Asks for deferred callchains on behalf of a perf that is too old to.
DEFERRING = r"""
#include <dlfcn.h>
#include <sys/syscall.h>
long syscall(long number, long *a, long b, long c, long d, long e, long f) {
    if (number == SYS_perf_event_open && a[3] & 1 << 5)
        a[5] |= 3L << 38;
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}"""


@pytest.mark.parametrize("depth", [5, 2000])
def test_deferred_callchains_of_a_real_kernel(tmp_path, depth):
    program = compile_c(tmp_path / "prog", """#include <fcntl.h>
    #include <unistd.h>
    static void ask(void) { static char b[1 << 20]; read(open("/dev/urandom", O_RDONLY), b, sizeof b); }
    static void dive(int n) { if (n) dive(n - 1); else for (int i = 0; i < 60; i++) ask(); }
    int main(void) { dive(DEPTH); }""", f"-DDEPTH={depth}", "-O0")
    shim = compile_c(tmp_path / "shim.so", DEFERRING, "-shared", "-fPIC", "-D_GNU_SOURCE")
    need("perf")
    made = run("perf", "record", "-q", "-B", "-N", "-e", "cpu-clock", "-F", "999", "-g", "-o", tmp_path / "r", program,
               env={**os.environ, "LD_PRELOAD": str(shim)}, status=None)
    if made.returncode or words(synth.CONTEXT_DEFERRED) not in (tmp_path / "r").read_bytes():
        pytest.skip("this kernel does not defer callchains")
    db = imported(tmp_path / "r")
    stacks = [stack for stack in db.stacks() if "dive;" in stack and "sys_read" in stack]
    assert len(stacks) > 0.8 * db.value("SELECT count(*) FROM samples")
    assert all(stack.startswith("[truncated];dive;") if depth > 1000 else "main;" + "dive;" * 6 in stack
               for stack in stacks)


LIVE = r"""
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#define APART __attribute__((noinline))
static volatile int sink;
APART static void ask_time(void) {
    struct timespec now;
    for (int i = 0; i < 2000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    sink++;
}
APART static void handler(int number) { ask_time(); sink += number; }
APART static int compare(const void *a, const void *b) { raise(SIGUSR1); return a < b; }
int main(void) {
    int pair[2] = {0};
    signal(SIGUSR1, handler);
    qsort(pair, 2, sizeof *pair, compare);
    return 0;
}
"""


def test_live_through_the_vdso_a_signal_and_the_c_library(tmp_path):
    program = compile_c(tmp_path / "prog", LIVE, "-O2", "-fomit-frame-pointer")
    db = imported(record(tmp_path / "perf.data", ["-e", "cpu-clock:u", "--call-graph", "dwarf,32768"], program))
    rows = zip(db.stacks(), db.rows("SELECT object, stack_end FROM samples ORDER BY id"))
    inside = [(stack, row) for stack, row in rows if row[0] == "[vdso]" or "ask_time" in stack]
    assert collections.Counter(row[0] for _, row in inside)["[vdso]"]
    for stack, (_, end) in inside:
        own = [name for name in stack.split(";") if name in ("_start", "main", "compare", "handler", "ask_time")]
        assert (own, end) == (["_start", "main", "compare", "handler", "ask_time"], "complete")
