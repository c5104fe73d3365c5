"""Everything besides CPU samples: tracepoints, time off the CPU, counters, branches, memory and tasks."""
import json
import re

import pytest
import synth
from support import compile_c, imported, perfdata, record, run
from synth import SAMPLE_ID_ALL, USUAL, Event, Recording, add_tracepoint

OUT, PREEMPTED, CONTEXT_SWITCH = 1 << 13, 1 << 14, 1 << 26
SWITCH_FIELDS = [("pid_t prev_pid", 4, 1), ("pid_t next_pid", 4, 1), ("long prev_state", 8, 1)]


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_tracepoint_fields(tmp_path, order, pipe):
    r = Recording(Event("demo:all", USUAL | synth.RAW, type=2, config=9), order=order)
    add_tracepoint(r, "demo", "all", 9, [
        ("__data_loc char[] path", 4, 1), ("__rel_loc char[] near", 4, 1), ("int small", 4, 1), ("u32 big", 4, 0),
        ("char comm[8]", 8, 1), ("__u8 ip[4]", 4, 0), ("short pair[2]", 4, 1), ("const char * pointer", 8, 0),
        ("__data_loc char[] outside", 4, 1)])
    r.sample(1, 0x1000, raw=r.pack("QIIiI8s4BhhQI", 0, 5 << 16 | 52, 2 << 16 | 41, -2, 2**32 - 1, b"full\xffsix",
                                   10, 0, 0, 1, -1, 2, 2**64 - 1, 9 << 16 | 999) + b'/a"b\0z\0')
    assert json.loads(imported(r.write(tmp_path / "r", pipe=pipe)).value("SELECT fields FROM samples")) == {
        "path": '/a"b', "near": "z", "small": -2, "big": 2**32 - 1, "comm": "full\\xffsix", "ip": [10, 0, 0, 1],
        "pair": [-1, 2], "pointer": -1, "outside": None}


@pytest.mark.parametrize("pipe", [False, True])
def test_tracepoints_agree_with_perf(tmp_path, pipe):
    flags, command = ["-e", "sched:sched_process_exec"], ["sh", "-c", "/bin/true; /bin/true; /bin/false; :"]
    data = record(tmp_path / "r", flags, *command)
    if pipe:
        data.write_bytes(run("perf", "record", "-q", "-o", "-", *flags, *command, text=False).stdout)
    db, theirs = imported(data), re.findall("filename=.*", run("perf", "script", "-i", data).stdout)
    assert db.value("SELECT count(*) FROM samples WHERE fields ->> 'filename' = '/bin/true'") == 2
    assert db.column("SELECT printf('filename=%s pid=%d old_pid=%d', fields ->> 'filename', fields ->> 'pid', "
                     "fields ->> 'old_pid') FROM samples") == theirs
    assert re.findall("filename=.*", perfdata("script", db.path).stdout) == theirs


def switching(flags=0):
    r = Recording(Event("sched:sched_switch", USUAL | synth.RAW, 2, 5, 1, flags=SAMPLE_ID_ALL | flags))
    add_tracepoint(r, "sched", "sched_switch", 5, SWITCH_FIELDS)

    def switch(time, pid, next_pid, state):
        r.sample(pid, 0x1000 + pid, time=time, period=1, raw=r.pack("Qiiq", 0, pid, next_pid, state))
    return r, switch


INTERVALS = "SELECT tid, time_ns, end_ns, state, ip FROM off_cpu ORDER BY time_ns"


def test_off_cpu_from_sched_switch_alone(tmp_path):
    r, switch = switching()
    switch(100, 1, 2, 1)
    switch(150, 2, 0, 256)
    switch(400, 0, 1, 0)
    switch(450, 1, 2, 2)
    switch(900, 1, 0, 1)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows(INTERVALS) == [(1, 100, 400, "blocked", 0x1001), (2, 150, 450, "preempted", 0x1002)]
    assert db.value("SELECT count(*) FROM samples") == 5
    assert db.value("SELECT sum(self_period) FROM function_totals WHERE event = 'off-cpu'") == 600
    assert "--switch-events" in db.value("SELECT remedy FROM health WHERE reason = 'no-return' AND count = 1")


def test_a_wait_without_an_end_counts_by_how_long_it_can_have_been(tmp_path):
    r, switch = switching()
    for time in range(100, 1100, 10):
        switch(time, 1, 0, 1)
        switch(time + 5, 0, 1, 0)
    switch(2000, 1, 0, 1)
    switch(6500, 1, 0, 1)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT count, total, impact FROM health WHERE reason = 'no-return'") == [(1, 101, 0.9)]
    assert "lacks up to 90.0% of its time" in perfdata("report", db.path).stderr


@pytest.mark.parametrize("window, expected", [
    ([], [(1, 1000, 8000), (2, 2000, 1000)]),
    (["--from", "0.0015", "--to", "0.005"], [(1, 2500, 3500), (2, 2500, 500)]),
    (["--from", "0.002"], [(1, 3000, 6000)]), (["--to", "0.001"], [(1, 1000, 1000)])])
def test_intervals_are_clipped_and_in_time_order(tmp_path, window, expected):
    """Times are in microseconds, and the recording starts at 1000."""
    r, switch = switching()
    for time, pid, next_pid in (1000, 1, 2), (2000, 2, 0), (3000, 0, 2), (9000, 0, 1):
        switch(time * 1000, pid, next_pid, 1)
    text = perfdata("script", r.write(tmp_path / "r"), "--event", "off-cpu", *window).stdout
    assert [(int(tid), int(time), int(period) // 1000) for tid, time, period in
            re.findall(r"(\d+) +\[\d+\] +0\.(\d{6})\d*: +(\d+) off-cpu", text)] == expected


def test_off_cpu_from_switch_records(tmp_path):
    r, switch = switching(CONTEXT_SWITCH)
    switch(100, 1, 9, 1)
    r.add(14, b"", OUT, pid=1, time=101)
    r.add(14, b"", 0, pid=1, time=300)
    r.add(15, r.pack("ii", 1, 1), OUT | PREEMPTED, pid=2, time=310)
    r.add(15, r.pack("ii", 1, 1), 0, pid=2, time=350)
    r.add(14, b"", OUT, pid=2, time=360)
    r.comm(1, "last", time=1000)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows(INTERVALS) == [(1, 100, 300, "blocked", 0x1001), (2, 310, 350, "preempted", None),
                                  (2, 360, 1000, "blocked", None)]
    assert db.column("SELECT function FROM off_cpu WHERE tid = 2") == ["[preempted]", "[blocked]"]


def test_sleeps_are_charged_to_their_functions(tmp_path):
    program = compile_c(tmp_path / "naps", """
        #include <stdio.h>
        #include <time.h>
        static long now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);
                                return t.tv_sec * 1000000000 + t.tv_nsec; }
        #define NAP(ms) long start = now(); nanosleep(&(struct timespec){0, ms * 1000000}, 0); return now() - start
        long short_nap(void) { NAP(100); }
        long long_nap(void) { NAP(300); }
        int main(void) { long a = short_nap(), b = long_nap(); fprintf(fopen("slept", "w"), "%ld %ld", a, b); }
    """)
    data = record(tmp_path / "r", ["-e", "sched:sched_switch", "--switch-events", "--call-graph", "dwarf"], program,
                  cwd=tmp_path)
    db = imported(data)
    for name, asked, slept in zip(["short_nap", "long_nap"], [1e8, 3e8], (tmp_path / "slept").read_text().split()):
        assert 0.9 * asked < db.value("SELECT total_period FROM function_totals WHERE event = 'off-cpu' AND "
                                      "function = ?", name) < 1.02 * int(slept)
    assert "main;long_nap" in perfdata("export", db.path, "--format", "folded", "--event", "off-cpu", "-o", "-").stdout


@pytest.mark.parametrize("in_raw", [False, True])
def test_samples_of_perf_record_off_cpu(tmp_path, in_raw):
    event = Event("offcpu-time", USUAL | synth.RAW * in_raw, 1, 10)
    r = Recording(Event(), event)
    r.mmap(1, 0x1000, 0x1000, "/prog")
    r.exit(1)
    if in_raw:
        r.sample(99, 0, event=event, chain=[],
                 raw=r.pack("ii", 1, 1) + r.words([5000, 3, synth.CONTEXT_USER, 0x1001, 0x1002, 0]))
    else:
        r.sample(1, 0x1001, [0x1002], event=event, period=5000, time=0xffffffff00000000)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT pid, period, object FROM samples") == [(1, 5000, "/prog")]
    assert db.column("SELECT offset FROM sample_frames ORDER BY depth") == [1, 2]
    assert db.value("SELECT unit FROM events WHERE samples") == "nanoseconds"


def test_counter_group_gives_deltas(tmp_path):
    cycles, instructions = (Event(name, USUAL | synth.READ, 0, config, read_format=0b1101)
                            for config, name in enumerate(["cycles", "instructions"]))
    r = Recording(cycles, instructions)
    r.features[17] = r.pack("I", 1) + r.string("{}") + r.pack("II", 0, 2)
    for a, b in (100, 250), (300, 250), (350, 400):
        r.sample(1, 0x1000, read=[2, 999, a, cycles.id, b, instructions.id])
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT event, period FROM samples") == [
        ("cycles", 100), ("instructions", 250), ("cycles", 200), ("cycles", 50), ("instructions", 150)]
    assert db.column("SELECT group_leader FROM events") == ["cycles", "cycles"]


def test_counter_group_agrees_with_perf(tmp_path):
    data = record(tmp_path / "r", ["-e", "{cpu-clock,page-faults}:S"], "awk", "BEGIN { while (i < 5e5) a[i++] }")
    theirs = re.findall(r"(\d+) +([\w-]+)", run("perf", "script", "-i", data, "-F", "event,period").stdout)
    ours = imported(data).rows("SELECT period, event FROM samples")
    assert len(theirs) > 10 and sorted((str(period), event.split(":")[0]) for period, event in ours) == sorted(theirs)


@pytest.mark.parametrize("order, flags", [("<", 1 | 37 << 4 | 4 << 20), (">", 1 << 63 | 37 << 44 | 4 << 40)])
def test_branches(tmp_path, order, flags):
    (tmp_path / "perf-4199998.map").write_text("1000 10 caller\n1010 10 callee\n")
    r = Recording(Event(sample_type=USUAL | synth.BRANCH_STACK, branch_type=8 | 1 << 17), order=order)
    r.mmap(4199998, 0x1000, 0x1000, "//anon")
    r.sample(4199998, 0x1000, branches=[(0x100f, 0x1010, flags), (2**64 - 0x7f000000, 0x1000, 0)])
    assert imported(r.write(tmp_path / "r"), "--debug-dir", tmp_path).rows(
        "SELECT position, from_object, from_function, to_function, mispredicted, cycles, type FROM branches") == [
        (0, "//anon", "caller", "callee", 1, 37, "call"), (1, "[kernel.kallsyms]", None, "caller", None, None, None)]


def test_memory_accesses(tmp_path):
    r = Recording(Event(sample_type=USUAL | synth.ADDR | synth.WEIGHT_STRUCT | synth.DATA_SRC))
    r.mmap(1, 0x8000, 0x1000, "/table", pgoff=0x2000, prot=1)
    load_l2_hit = 2 | (2 | 0x20) << 5 | 2 << 19 | (2 | 8) << 26
    locked_remote_store = 4 | 4 << 5 | 0x10 << 19 | 2 << 24 | 1 << 26 | 13 << 33 | 1 << 37
    r.sample(1, 0x1000, addr=0x8010, weight=40 | 7 << 32, data_src=load_l2_hit)
    r.sample(1, 0x1000, addr=0x5000, data_src=locked_remote_store)
    r.sample(1, 0x1000, data_src=1 | 1 << 5 | 1 << 19 | 1 << 24 | 1 << 26)
    assert imported(r.write(tmp_path / "r")).rows(
        "SELECT sample_id, mapping, offset, weight, instruction_latency, operation, level, hit, remote, snoop, tlb, "
        "tlb_hit, locked FROM memory_accesses") == [
        (1, "/table", 0x2010, 40, 7, "load", "L2", 1, 0, "none", "L1", 1, 0),
        (2, None, None, 0, 0, "store", "RAM", 0, 1, "hit modified", None, None, 1)]


def test_processes_threads_and_containers(tmp_path):
    r = Recording(Event(sample_type=USUAL | synth.CGROUP))
    r.features[29] = r.pack("IIQQ", 1, 1, 10**18, 5)
    r.comm(1, "shell", time=0)
    r.fork(2, 1, time=10)
    r.add(16, r.pack("ii", 2, 2) + r.words([7, *(n for i in range(7) for n in (4, 500 + i))]), pid=2, time=15)
    r.comm(2, "server", exec=True, time=20)
    r.fork(2, 2, tid=3, time=30)
    r.comm(2, "worker", tid=3, time=40)
    r.sample(2, 0x1000, tid=3, time=45, cgroup=77)
    r.add(19, r.pack("Q", 77) + synth.padded("/docker/abc"), time=46)
    r.exit(2, time=50)
    r.exit(2, tid=3, time=60)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT p.pid, p.comm, q.comm, p.start_ns, p.end_ns, p.threads FROM processes p "
                   "LEFT JOIN processes q ON q.id = p.parent_id") == [
        (1, "shell", None, None, None, 1), (2, "server", "shell", 10, 60, 2)]
    assert db.rows("SELECT tid, time_ns, comm, exec FROM thread_names WHERE pid = 2 ORDER BY time_ns") == [
        (2, 10, "shell", 0), (2, 20, "server", 1), (3, 30, "server", 0), (3, 40, "worker", 0)]
    assert db.rows("SELECT cgroup, mnt_ns, wall_time_ns FROM samples") == [("/docker/abc", 505, 10**18 + 40)]
    assert db.rows("SELECT pid, net_ns, cgroup_ns FROM namespaces") == [(2, 500, 506)]


def test_lost_and_throttled(tmp_path):
    r = Recording(Event(period=100))
    r.sample(1, 0x1000, time=10, cpu=1)
    r.add(2, r.words([100, 3]), time=20, cpu=1)
    r.add(5, r.words([1000, 100, 100]), time=1000)
    r.add(6, r.words([1500, 100, 100]), time=1500)
    r.add(13, r.words([3]), time=0)
    r.add(13, r.words([50]), 1 << 15, time=0)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT kind, cpu, start_ns, end_ns, lost FROM gaps") == [
        ("lost", 1, 10, 20, 3), ("throttled", 0, 1000, 1500, None)]
    assert db.value("SELECT lost_samples FROM recordings") == 3
    assert db.rows("SELECT problem, count, total FROM health WHERE problem != 'unnamed'") == [
        ("lost", 3, 4), ("throttled", 5, 6)]
    assert db.stderr.count("warning:") == 2 and "lost" in db.stderr and "throttled" in db.stderr
    assert "-m 16M" in perfdata("info", db.path).stdout
