"""`perfdata summary`: the shape of a run, each kind of finding, and the three formats."""
import json
import lzma
import re
import shlex

import images
import profiles
import pytest
import synth
from memory import HEAP, Memory
from scenes import KERNEL_TEXT, PID
from scheduling import Schedule
from support import DATA, compile_c, imported, perfdata, record

MS = 1000


def summary(path, *flags):
    return json.loads(perfdata("summary", path, "--format", "json", *flags).stdout)


def found(path, *flags):
    """Also runs the command that each finding offers."""
    findings = summary(path, *flags)["findings"]
    for finding in findings:
        assert perfdata(*shlex.split(finding["command"])[1:]).stdout
    return [(finding["kind"], finding["function"], round(finding["share"], 2)) for finding in findings]


def facts(path):
    return [(fact["label"], fact["text"]) for fact in summary(path)["shape"]]


def running(folder, stacks):
    """One thread, with a sample each millisecond. What the stacks leave of 200 is spread thin."""
    s = Schedule(folder, "main")
    all = [stack for stack, count in stacks.items() for _ in range(count)]
    for i, stack in enumerate(all + [f"main other{i % 40}" for i in range(200 - len(all))]):
        s.run(1 + i * MS, 1, stack)
    return s.imported().path


@pytest.mark.parametrize("kind, callees", [
    ("hot-spot", ""),
    ("allocation", "malloc"),
    ("allocation", "malloc k:asm_exc_page_fault k:clear_page"),
    ("copying", "memcpy"),
    ("exceptions", "__cxa_throw malloc"),
    ("page-faults", "k:asm_exc_page_fault k:clear_page"),
    ("page-faults", "memcpy k:asm_exc_page_fault"),
    ("system-calls", "k:entry_SYSCALL_64 k:do_syscall_64"),
    ("garbage-collection", "runtime.mallocgc runtime.gcAssistAlloc"),
    ("jit-compilation", "v8::internal::Compiler::Compile malloc"),
    ("spinning", "runtime.lock2 runtime.procyield"),
    ("processes", "k:entry_SYSCALL_64 k:kernel_clone"),
])
def test_a_cost_is_charged_to_the_programs_function_under_one_kind(tmp_path, kind, callees):
    assert found(running(tmp_path, {f"main load {callees}": 80})) == [(kind, "load", 0.4)]


def test_findings_are_ranked_and_at_most_seven(tmp_path):
    stacks = {f"main f{i}": 21 + i % 2 for i in range(8)} | {"main a malloc": 28}
    findings = found(running(tmp_path, stacks))
    assert findings[0] == ("allocation", "a", 0.14)
    assert [function for _, function, _ in findings[1:]] == ["f1", "f3", "f5", "f7", "f0", "f2"]


def test_small_costs_are_no_findings(tmp_path):
    path = running(tmp_path, {"main a malloc": 9, "main b": 19})
    assert found(path) == [] and "Nothing stands out" in perfdata("summary", path).stdout


def test_a_cost_that_is_spread_names_no_function(tmp_path):
    path = running(tmp_path, {f"main f{i} malloc": 10 for i in range(8)})
    assert found(path) == [("allocation", None, 0.4)]
    assert "from 8 functions, none with over 12%" in summary(path)["findings"][0]["evidence"]


@pytest.mark.parametrize("passes, hot", [(3, ["main"]), (100, [])])
def test_a_function_that_only_starts_a_large_library_is_no_hot_spot(tmp_path, passes, hot):
    library = "".join(f"__attribute__((noipa)) void pass{i}(void) {{ for (int i = 0; i < 1e5; i++) sink += {i}; }}\n"
                      for i in range(passes))
    calls = "".join(f"pass{i}();" for i in range(passes))
    program = compile_c(tmp_path / "app", f"""volatile int sink;
        #line 1 "/usr/include/compiler.h"
        {library}
        #line 1 "app.c"
        int main(void) {{ for (int i = 0; i < {1200 // passes}; i++) {{ {calls} }} }}""", "-O2")
    data = record(tmp_path / "data", ["-e", "cpu-clock:u", "-F", "4999", "--call-graph", "dwarf,512"], program)
    assert [function for kind, function, _ in found(data, "--comm", "app") if kind == "hot-spot"] == hot


def test_the_collector_of_ocaml_is_no_function_of_the_program(tmp_path):
    stack = "main camlShop__load caml_call_gc caml_gc_dispatch caml_major_collection_slice"
    assert found(running(tmp_path, {stack: 80})) == [("garbage-collection", "camlShop__load", 0.4)]


def test_only_small_system_calls_get_the_advice_to_batch(tmp_path):
    def advice(name, stack):
        (tmp_path / name).mkdir()
        return summary(running(tmp_path / name, {f"main put k:entry_SYSCALL_64 {stack}": 80}))["findings"][0]["advice"]
    assert "Buffer or batch" in advice("small", "k:do_syscall_64")
    assert advice("large", "k:__x64_sys_write k:copy_from_user") is None


def test_perfs_own_tracing_is_a_doubt_and_no_finding(tmp_path):
    path = running(tmp_path, {"main f k:entry_SYSCALL_64 k:perf_tp_event": 50, "main g": 75})
    assert found(path) == [("hot-spot", "g", 0.5)] and summary(path)["tracing_share"] == 0.25


def test_the_shape_of_a_run(tmp_path):
    s = Schedule(tmp_path, "busy", "helper")
    s.work(1, 0, 301 * MS)
    s.work(2, 0, 149 * MS)
    shape = dict(facts(s.imported().path))
    assert shape["Elapsed"] == "300 ms" and shape["Work"].startswith("1.50 processors busy: 450 ms")
    assert shape["Who"].startswith("67% in the thread busy") and "Doubt" not in shape


def test_few_samples_give_a_doubt_and_no_finding(tmp_path):
    path = profiles.from_stacks(tmp_path)
    assert found(path) == [] and "10 samples are too few" in dict(facts(path))["Doubt"]


def test_filters_apply_and_stay_in_the_commands(tmp_path):
    path = running(tmp_path, {"main early": 100, "main late": 100})
    assert found(path, "--from", "0.1") == [("hot-spot", "late", 1)]
    assert "--from 0.1" in summary(path, "--from", "0.1")["findings"][0]["command"]
    assert "leave out --sum" in perfdata("summary", path, "--sum", status=2).stderr


def test_threads_that_queue_for_a_lock(tmp_path):
    s = Schedule(tmp_path, "a", "b", switch_records=True)
    s.r.features[7] = s.r.pack("II", 2, 2)
    for turn in range(20):
        holder, start = 1 + turn % 2, turn * 10 * MS
        s.work(holder, start, start + 10 * MS, f"main update step{turn}")
        s.wait(3 - holder, start + 5, start + 10 * MS, "main update pthread_mutex_lock k:futex_wait", holder,
               "main update pthread_mutex_unlock")
    ((kind, _, share),) = found(s.imported().path)
    assert (kind, share) == ("lock-contention", 0.5)


@pytest.mark.parametrize("slow_us, findings", [(50 * MS, [("slow-tail", "rehash", 0.33)]), (2 * MS, [])])
def test_a_slow_tail_of_spans(tmp_path, slow_us, findings):
    s = Schedule(tmp_path, "server", probes=["probe_a:f", "probe_a:f__return"], has_clock=True)
    time = MS
    for i in range(100):
        length = slow_us if i == 50 else MS
        s.span(1, time, time + length)
        s.work(1, time, time + length, "main rehash" if i == 50 else f"main f{i}")
        time += length + 10
    path = s.imported().path
    assert [row for row in found(path) if row[0] == "slow-tail"] == findings
    assert "slow-tail" not in [kind for kind, _, _ in found(path, "--below", "main")]


def test_folded_stacks(tmp_path):
    (tmp_path / "stacks").write_text("main;parse 300\nmain;draw 10\n")
    assert found(tmp_path / "stacks") == [("hot-spot", "parse", 0.97)]
    assert "Doubt" not in dict(facts(tmp_path / "stacks"))


def unpacked(tmp_path, name):
    (tmp_path / "data").write_bytes(lzma.decompress((DATA / name).read_bytes()))
    return imported(tmp_path / "data", "--debug-dir", (DATA / name).parent).path


def test_the_holder_of_memory_in_a_real_recording(tmp_path):
    path = unpacked(tmp_path, "memory/linux-6.12.data.xz")
    rows = profiles.report(path, "--event", "resident", "--my-code")
    peak, largest = summary(path)["peak_memory_bytes"], max(rows, key=lambda row: row["self_period"])
    assert peak == sum(row["self_period"] for row in rows)
    assert found(path)[0][:2] == ("memory", largest["function"])


@pytest.mark.parametrize("earlier, doubts", [(0, []), (90, ["90%"])])
def test_memory_from_before_the_recording_is_a_doubt(tmp_path, earlier, doubts):
    memory = Memory(tmp_path, counts=True)
    for page in range(10):
        memory.touch("main later", [page])
        memory.count(earlier + page + 1)
    memory.call("brk", 0, result=HEAP)
    told = [text for _, text in facts(memory.imported().path) if "from its start" in text]
    assert [re.search(r"\d+%", text)[0] for text in told] == doubts


def test_report_shows_a_person_waits_and_not_switches(tmp_path):
    s = Schedule(tmp_path, "a")
    s.wait(1, 100, 5100, "main fetch")
    path = s.imported().path
    shown = perfdata("report", path)
    assert shown.stdout == perfdata("report", path, "--event", "off-cpu").stdout and "showing off-cpu" in shown.stderr
    assert "showing sched:sched_switch" in perfdata("report", path, "--format", "json").stderr
    assert "running threads were not sampled" in dict(facts(path))["Doubt"]


def test_the_evidence_of_a_weighted_event_is_in_its_unit(tmp_path):
    s = Schedule(tmp_path, "a")
    for turn in range(20):
        s.wait(1, 100 + turn * 10 * MS, 99 + turn * 10 * MS + (9 * MS if turn % 2 else MS), f"main f{turn % 2}")
    assert summary(s.imported().path, "--event", "off-cpu")["findings"][0]["evidence"].startswith("90.0 ms of 100 ms")


def test_names_stay_text(tmp_path):
    names = ["<b>*a*`|", "$(x)'\x1b[31m"]
    path = profiles.from_stacks(tmp_path, {("main", name): 50 for name in names}, comm=b"\xff`_\n")
    assert sorted(finding["function"] for finding in summary(path)["findings"]) == sorted(names)
    assert "\x1b" not in perfdata("summary", path).stdout
    markdown = perfdata("summary", path, "--format", "markdown").stdout
    assert "A hot spot in `` <b>*a*`| ``: up to 50%" in markdown and "\x1b" not in markdown
    command = next(item["command"] for item in summary(path)["findings"] if item["function"] == names[1])
    assert shlex.split(command)[-1] == names[1]


SLEEPER = """#include <time.h>
static inline __attribute__((always_inline)) void burn(long ms) {
    struct timespec now, start;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++) continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}
int main(void) {
    burn(300);
    nanosleep(&(struct timespec){0, 400000000}, 0);
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_real_program_that_sleeps_and_may_be_unoptimised(tmp_path, level):
    program = compile_c(tmp_path / "app", SLEEPER, level)
    data = record(tmp_path / "data", ["-e", "cpu-clock", "-F", "999", "-g"], program)
    assert summary(data)["findings"][0]["kind"] == "wait"
    # With a filter, processor time is not weighed against a wait, which grows on a busy machine.
    kinds = {finding["kind"]: finding for finding in summary(data, "--comm", "app")["findings"]}
    if level == "-O0":
        assert kinds["unoptimised"]["file"].endswith("app.c") and kinds["unoptimised"]["line"] == 6
    else:
        assert "unoptimised" not in kinds and "hot-spot" in kinds


def test_interrupts_do_not_rank_unoptimised_code_below_its_hot_spot(tmp_path):
    image = images.build(tmp_path / "app", "int main(void) { return 0; }", "-O0")
    recording = image.recording([image["main"] + 4] * 200)
    recording.kernel_mmap(KERNEL_TEXT, 0x100000)
    for _ in range(5):
        recording.sample(images.PID, KERNEL_TEXT + 8, mode=synth.KERNEL,
                         chain=[synth.CONTEXT_KERNEL, KERNEL_TEXT + 8, synth.CONTEXT_USER, image["main"] + 4])
    path = images.load(tmp_path, recording).path
    assert found(path, "--pid", images.PID) == [("unoptimised", "main", 1), ("hot-spot", "main", 1)]


def test_a_serial_phase_and_a_wait_on_the_critical_path(tmp_path):
    s = Schedule(tmp_path, switch_records=True)
    s.tid = lambda thread: thread and PID + thread - 1  # the first is the process's leader
    s.r.records.clear()
    s.r.kernel_mmap(KERNEL_TEXT, 0x100000)
    s.r.comm(PID, "perf-exec", time=0)
    s.r.comm(PID, "app", exec=True, time=1)
    s.r.mmap(PID, 0x10000, 0x10000, "//anon", time=2)
    s.work(1, 0, 400 * MS, "main load")
    s.start(400 * MS, 2, 1, "worker")
    for thread in 1, 2:
        s.work(thread, 400 * MS, 800 * MS, f"main solve{thread}")
    s.end(800 * MS, 2)
    s.wait(1, 800 * MS + 10, 1000 * MS, "main flush nanosleep")
    s.end(1000 * MS + 5, 1)
    findings = {kind: (function, share) for kind, function, share in found(s.imported().path)}
    assert findings["serial-phase"] == ("load", 0.2) and findings["wait"][1] == 0.2
