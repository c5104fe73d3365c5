"""A remedy names only what the recording lacks, and following it helps."""
import os
import re
import uuid

import pytest

import synth
from images import PID, health, load
from support import compile_c, imported, need, record, run

CLOCK = ["-e", "cpu-clock/freq=999/u"]
SPIN = """
#include <pthread.h>
#include <unistd.h>
volatile long sink;
__attribute__((noipa)) void spin(long n) { while (n--) sink += n; }
"""
LARGE = SPIN + """
__attribute__((noipa)) void large(void) {
    volatile char room[SIZE];
    for (int i = 0; i < TOUCHED; i++) room[i] = 1;
    spin(50000000);
    room[0] = 2;
}
void *(*volatile start)(void *);
void *worker(void *p) { void (*volatile call)(void) = large; call(); sink++; return p; }
int main(void) { pthread_t t; pthread_create(&t, 0, worker, 0); pthread_join(t, 0); }
"""
DEEP = SPIN + """
__attribute__((noipa)) void deep(int n) { n ? deep(n - 1) : spin(50000000); sink++; }
int main(void) { deep(20); }
"""
SLEEPER = SPIN + "int main(void) { for (int i = 0; i < 100; i++) usleep(100), spin(100000); }"
BARE = SPIN + r"""
void bare(long);
__asm__(".text\n.type bare, @function\nbare:" START "\npush %rbp\n" PUSHED
        "\nmov $1, %ebp\ncall spin\npop %rbp\nret\n" END "\n.size bare, . - bare");
int main(void) { bare(50000000); sink++; }
"""
FRAMELESS = SPIN + r"""
long words[2];
__attribute__((noipa)) void busy(void) {
    words[1] = 0x1234;
    __asm__ volatile(KEEP "mov $50000000, %%rcx; 1: loop 1b" :: "a"(words) : "rcx", "memory" CLOBBER);
}
int main(void) { busy(); sink++; }
"""


def finding(folder, source, build_flags, record_flags, problem, reason=None):
    """Its share and its remedy; 0 if there is none."""
    if os.uname().machine != "x86_64":
        pytest.skip("these programs are for x86-64")
    program = compile_c(folder / "a", source, "-O1", *build_flags)
    db = imported(record(folder / "r", record_flags, program))
    rows = db.rows("SELECT coalesce(share, impact), remedy FROM health WHERE problem = ? AND reason IS ?",
                   problem, reason)
    return rows[0] if rows else (0, "")


def sized(size, touched=None):
    return [f"-DSIZE={size}", f"-DTOUCHED={touched or size}", "-fno-stack-clash-protection"]


DWARF, LARGEST = [*CLOCK, "--call-graph", "dwarf"], [*CLOCK, "-m", "1024", "--call-graph", "dwarf,65528"]
POINTERS = "-fno-omit-frame-pointer"
SWITCH = ["-e", "sched:sched_switch"]
NO_RULES = ['-DSTART=""', '-DPUSHED=""', '-DEND=""']
RULES = ['-DSTART=".cfi_startproc"', '-DPUSHED=".cfi_def_cfa_offset 16;.cfi_offset 6,-16"', '-DEND=".cfi_endproc"']
MISUSED = ['-DKEEP="mov %%rax, %%rbp;"', '-DCLOBBER=,"rbp"']

# The program; how it is built and recorded; the finding; words of its remedy; and both again, as those say.
CASES = {
    "copy": (LARGE, sized(20000), DWARF, ("truncated", "stack-size"), "dwarf,65528", sized(20000), LARGEST),
    "largest copy": (LARGE, sized(200000), LARGEST, ("truncated", "stack-size"), "frame pointers and record with -g",
                     [*sized(200000), POINTERS], [*CLOCK, "-g"]),
    "untouched page": (LARGE, sized(20000, 1), LARGEST, ("truncated", "untouched-page"), "-fstack-clash-protection",
                       [*sized(20000, 1), "-fstack-clash-protection"], LARGEST),
    "depth": (DEEP, [POINTERS], [*CLOCK, "--call-graph", "fp,8"], ("truncated", "depth-limit"), "fp,DEPTH",
              [POINTERS], [*CLOCK, "--call-graph", "fp,100"]),
    "no stacks": (DEEP, [], CLOCK, ("no-stacks",), "--call-graph dwarf", [], DWARF),
    "kernel callchains": (DEEP, [], [*CLOCK, "-g", "--kernel-callchains"], ("no-stacks",),
                          "without --kernel-callchains", [], [*CLOCK, "-g"]),
    "rules": (BARE, NO_RULES, DWARF, ("broken-stacks", "no-unwind-info"), ".cfi directives", RULES, DWARF),
    "false callers": (FRAMELESS, MISUSED, [*CLOCK, "-g"], ("unnamed", "unmapped"), "--call-graph dwarf",
                      MISUSED, DWARF),
    "buffer": (DEEP, [], [*CLOCK, "-m", "4", "--call-graph", "dwarf,65528"], ("lost",), "-m 16M",
               [], [*CLOCK, "-m", "16M", "--call-graph", "dwarf,65528"]),
    "returns": (SLEEPER, [], SWITCH, ("off-cpu", "no-return"), "--switch-events", [], [*SWITCH, "--switch-events"]),
    "stacks of waits": (SLEEPER, [], [*CLOCK, "--switch-events"], ("off-cpu", "no-stack"), "-g -e sched:sched_switch",
                        [], [*CLOCK, "--switch-events", "-g", *SWITCH]),
    "thinned": (SLEEPER, [], ["-F", "20", *SWITCH, "-g", "--switch-events"], ("off-cpu", "no-stack"),
                "leave out -F and -c", [], [*SWITCH, "-g", "--switch-events"]),
}


@pytest.mark.parametrize("case", CASES)
def test_following_a_remedy_helps(tmp_path, case):
    source, build_flags, record_flags, kind, advice, *followed = CASES[case]
    before, remedy = finding(tmp_path, source, build_flags, record_flags, *kind)
    assert before > 0.3 and advice in remedy
    advised = re.findall(r"record with (--call-graph \S+[^,; ]|-e \S+|--[\w-]+|-g\b)", remedy)
    assert [flag for flag in advised if f" {flag} " in f" {' '.join(record_flags)} " and case != "thinned"] == []
    assert ":u" not in remedy
    assert finding(tmp_path, source, *followed, *kind)[0] < 0.1


def with_command(recording, command):
    words = command.split()
    recording.features[11] = recording.pack("I", len(words)) + b"".join(map(recording.string, words))
    return recording


@pytest.mark.parametrize("flags, advised", [("", "16M"), ("-m 4096", "64M"), ("--mmap-pages=64M", "256M")])
def test_the_buffer_is_larger_than_the_one_that_was_used(tmp_path, flags, advised):
    recording = with_command(synth.Recording(), f"perf record {flags} true")
    recording.sample(PID, 1)
    recording.add(2, recording.words([1, 5]))
    assert f"(-m {advised}) or a longer period (-c)" in health(load(tmp_path, recording), "lost")[2]


@pytest.mark.parametrize("flags, is_advised", [("", True), ("--synth=no", False)])
def test_synth_is_blamed_only_if_it_was_used(tmp_path, flags, is_advised):
    recording = with_command(synth.Recording(), f"perf record {flags} -p 1")
    recording.sample(PID, 0x1000)
    remedy = health(load(tmp_path, recording), "unnamed")[2]
    assert ("/proc/PID/maps" in remedy, "--synth" in remedy) == (is_advised, not is_advised)


PROBED = SPIN + """
__attribute__((noipa)) long handle(long id) { spin(2000000); return id * 2; }
__attribute__((noipa)) void even(long i) { sink += handle(i); }
__attribute__((noipa)) void odd(long i) { sink += handle(i) + handle(i); }
int main(void) { for (long i = 0; i < 10; i++) even(i), odd(i); }
"""


def test_an_entry_probe_has_the_caller_that_a_return_probe_hides(tmp_path):
    need("perf")
    program, group = compile_c(tmp_path / "a", PROBED, "-O1"), f"test_{uuid.uuid4().hex}"
    if run("perf", "probe", "-q", "-x", program, "-a", f"{group}:in=handle", "-a", f"{group}:out=handle%return",
           status=None).returncode:
        pytest.skip("cannot add probes here")
    try:
        alone, both = (imported(record(tmp_path / name, [*DWARF, "-m", "1024", "-e", f"{group}:{events}"], program))
                       for name, events in (("alone", "out*"), ("both", "*")))
    finally:
        run("perf", "probe", "-q", "-d", f"{group}:*")
    reason, _, remedy = health(alone, "broken-stacks")
    assert reason == "return-probe" and "first instruction" in remedy and ".cfi" not in remedy
    assert {stack.partition(";main;")[2] for stack in both.stacks() if stack.endswith("spin")} == {
        "even;handle;spin", "odd;handle;spin"}
