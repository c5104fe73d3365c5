"""Waits and system calls where records are missing: thinned, lost, paused, or beyond the recording's end."""
import json
import os
import shutil
import time

import pytest
import synth
from scenes import contents
from scheduling import BACKWARD, FREQUENCY, Schedule
from support import compile_c, imported, perfdata, record, run

WAITS = "SELECT comm, time_ns / 1000, period / 1000, unfinished FROM off_cpu ORDER BY time_ns"
CALLS = "SELECT time_ns / 1000, duration_ns / 1000 FROM syscalls ORDER BY time_ns"
FINDINGS = "SELECT problem, reason FROM health WHERE problem IN ('off-cpu', 'system-calls') ORDER BY 1, 2"


def at_a_rate(s, prefix):
    for name, event in s.events.items():
        if name.startswith(prefix):
            event.flags |= FREQUENCY
            event.period = 999


@pytest.mark.parametrize("last_period, calls", [(1, 2001), (40, 0)])
def test_a_rate_spoils_calls_only_if_it_thinned_them(tmp_path, last_period, calls):
    s = Schedule(tmp_path, "a")
    at_a_rate(s, "raw_syscalls")
    for number in range(2000):
        s.call(1, 10 * number + 1, 10 * number + 5, 0)
        s.round(10 * number + 6)
    s.call(1, 50000, None, 0)
    s.sample("raw_syscalls:sys_exit", 60000, 1, "main", "qq", 0, 1, period=last_period)
    db = s.imported()
    assert db.rows("SELECT count(*), count(duration_ns) FROM syscalls") == [(calls, calls)]
    assert ("-F" in db.stderr) == (not calls)


def test_a_count_without_periods_thins_calls(tmp_path):
    s = Schedule(tmp_path, "a")
    for event in s.events.values():
        event.period, event.sample_type = 100, event.sample_type & ~synth.PERIOD
    s.call(1, 100, 900, 0)
    db = s.imported()
    assert (db.rows(CALLS), db.rows(FINDINGS)) == ([], [("system-calls", "thinned")])


@pytest.mark.parametrize("switch_records, waits, reason", [(False, 0, "thinned"), (True, 2, "no-stack")])
def test_thinned_switches(tmp_path, switch_records, waits, reason):
    s = Schedule(tmp_path, "a", switch_records=switch_records)
    at_a_rate(s, "sched:sched_switch")
    s.sample("sched:sched_switch", 100, 1, "main", "iiq", s.tid(1), 0, 1, period=7)
    s.leave(100, 1, None)
    s.come_back(200, 1)
    s.leave(300, 1, None)
    s.come_back(400, 1)
    db = s.imported()
    assert len(db.rows(WAITS)) == waits and db.rows(FINDINGS) == [("off-cpu", reason)]
    assert db.value("SELECT remedy FROM health WHERE problem = 'off-cpu'").startswith("leave out -F")


def test_thinned_wakeups(tmp_path):
    s = Schedule(tmp_path, "a", "b")
    at_a_rate(s, "sched:sched_waking")
    s.leave(100, 1)
    s.sample("sched:sched_waking", 150, 2, "main", "i", s.tid(1), period=7)
    s.come_back(200, 1)
    assert s.imported().rows(FINDINGS) == [("off-cpu", "no-wakeup")]


def test_a_loss_that_is_reported_long_after_it_began(tmp_path):
    """The second processor's buffer is full from 50 on. More is in doubt than memory holds, and it lasts 60 s."""
    s = Schedule(tmp_path, "a", "b")
    s.call(1, 10, 15, 0)
    s.wait(1, 20, 30, "main")
    s.cpu = 1
    s.run(50, 2)
    s.cpu = 0
    s.wait(1, 100, 200, "main")
    s.call(1, 1000, 1020, 0)
    s.repeat(1021, 2, 70000, 850)
    s.cpu = 1
    s.lose(61 * 10**6)
    s.call(1, 62 * 10**6, 62 * 10**6 + 7, 0)
    path, *flags = s.written()
    tables = []
    for jobs in "1", "4":
        db = imported(path, *flags, "--jobs", jobs, output=tmp_path / jobs)
        tables.append(db.rows("SELECT * FROM _syscalls"))
        assert db.rows(WAITS) == [("a", 20, 11, 0)]
        assert [call for call in db.rows(CALLS) if call[1]] == [(10, 5), (62 * 10**6, 7)]
    assert tables[0] == tables[1] and len(tables[0]) > 70000


def test_a_loss_that_is_reported_just_after_the_record_that_ends_it(tmp_path):
    s = Schedule(tmp_path, "a")
    s.leave(100, 1)
    s.come_back(5000, 1)
    s.lose(5001)
    assert s.imported().rows(WAITS) == []


def test_held_spans_are_all_written_if_nothing_was_lost(tmp_path):
    s = Schedule(tmp_path, "a", "b", switch_records=True)
    s.cpu = 1
    s.run(1, 2)
    s.cpu = 0
    for number in range(5):
        s.leave(10 * number + 10, 1, None)
        s.come_back(10 * number + 11 + number, 1)
    s.repeat(59, 10, 16000, 50)
    assert s.imported().column("SELECT period / 1000 FROM off_cpu ORDER BY id") == [1, 2, 3, 4, 5] * 16000


def test_a_loss_that_only_the_totals_show(tmp_path):
    """The samples of cpu-clock have no processor, so their buffer is known only from the index of ids."""
    s = Schedule(tmp_path, "a", "b")
    clock, switch = s.events["cpu-clock"], s.events["sched:sched_switch"]
    clock.sample_type &= ~synth.CPU
    s.r.raw(69, s.r.words([2, switch.id, 0, 0, 0, clock.id, 1, 1, 0]))
    for start in 100, 300:
        s.leave(start, 1)
        s.come_back(start + 50, 1)
    s.run(200, 2)
    s.steps.append((999, lambda: s.r.add(13, s.r.words([9]), time=0, event=clock)))
    assert s.imported().rows(WAITS) == [("a", 100, 50, 0)]


def test_overwritten_records(tmp_path):
    """The second processor's buffer has lost all before 500, and the thread may have run there."""
    s = Schedule(tmp_path, "a", "b")
    s.events["sched:sched_switch"].flags |= BACKWARD
    s.wait(1, 100, 400, "main")
    s.wait(1, 600, 700, "main")
    s.cpu = 1
    for moment in range(500, 507):
        s.run(moment, 2)
    assert s.imported().rows(WAITS) == [("a", 600, 101, 0)]


def paused(folder, command):
    """A round ends as the second wait begins."""
    s = Schedule(folder, "a", command=command, switch_records=True)
    s.run(50, 1)
    for start in 1000, 101000, 202000:
        s.call(1, start - 10, start + 90010, 0)
        s.wait(1, start, start + 90000, "main")
    s.round(101000.5)
    return s.imported()


@pytest.mark.parametrize("flags, pauses", [
    ("--control fifo:a,b ./prog", True), ("--control=fd:3,4 -p 7", True), ("-g -o out --contr fd:3 -- prog", True),
    ("-D 0-100,200-300 prog", True), ("-gD0-100,200-300 prog", True), ("--delay=0-100,900-999 prog", False),
    ("-g prog --control x", False), ("-- prog --control x", False), ("-o --control prog", False),
    ("--switch-events cc -D 0-100,200-300", False)])
def test_a_pause_is_no_wait(tmp_path, flags, pauses):
    db = paused(tmp_path, f"perf record {flags}")
    assert [row[1] for row in db.rows(WAITS)] == ([1000, 202000] if pauses else [1000, 101000, 202000])
    assert [bool(duration) for _, duration in db.rows(CALLS)] == [True, not pauses, True]
    assert db.rows(FINDINGS) == [("off-cpu", "paused"), ("system-calls", "paused")] * pauses
    assert db.rows("SELECT kind, start_ns / 1000, end_ns / 1000 FROM gaps") == [("paused", 101000, 191000)] * pauses


def test_time_across_a_gap_is_not_running_time(tmp_path):
    s = Schedule(tmp_path, "a")
    for start in 1000, 3000, 9000, 12000:
        s.wait(1, start, start + 999, "main")
    s.lose(3500)
    db = s.imported()
    copy = imported(db.path, output=tmp_path / "copy")
    for path in db.path, copy.path:
        rows = json.loads(perfdata("report", path, "--event", "wall", "--format", "json").stdout)
        assert [row["self_period"] for row in rows if row["function"] == "[running]"] == [2 * 10**6]


@pytest.mark.parametrize("delay, waits", [
    ("5", [("a", 5100, 2900, 0), ("a", 9000, 11000, 1)]), ("-1", [("a", 9000, 11000, 1)]),
    ("5-10", [("a", 5100, 2900, 0), ("a", 9000, 1100, 1)])])
def test_time_outside_the_delay_is_left_out(tmp_path, delay, waits):
    s = Schedule(tmp_path, "a", "b", command=f"perf record -D {delay} prog", switch_records=True)
    for start, end in (100, 900), (1000, 8000):
        s.leave(start, 1, None)
        s.come_back(end, 1)
    s.run(8000, 2)
    s.leave(9000, 1)
    s.come_back(20000, 2)
    assert s.imported().rows(WAITS) == waits


def test_a_thread_that_runs_its_own_code_is_in_no_wait_and_no_call(tmp_path):
    s = Schedule(tmp_path, "a", switch_records=True)
    s.call(1, 90, 910, 0)
    s.leave(100, 1)
    s.run(500, 1)
    s.come_back(900, 1)
    db = s.imported()
    assert (db.rows(WAITS), db.rows(CALLS)) == ([], [(90, None), (910, None)])


@pytest.mark.parametrize("command, waits, reasons", [
    ("perf record -a sleep 1", [("a", 100, 900, 1)], []), ("perf sched record make", [("a", 100, 900, 1)], []),
    ("perf record make", [], ["no-return"]), ("perf record -a -p 7", [], ["no-return"]),
    ("perf record -a -C 1 make", [], ["no-return"])])
def test_without_switch_records_only_a_whole_system_shows_an_open_wait(tmp_path, command, waits, reasons):
    s = Schedule(tmp_path, "a", "b", command=command)
    s.leave(100, 1)
    s.run(1000, 2)
    db = s.imported()
    assert (db.rows(WAITS), [reason for _, reason in db.rows(FINDINGS)]) == (waits, reasons)
    assert contents(imported(db.path, output=tmp_path / "copy")) == contents(db)


@pytest.mark.parametrize("command, ends, seconds", [
    ("-p 7", False, 59.8), ("-p 7 -- sleep 2.5", False, 2.5), ("prog", True, 0), ("--control fd:3 -p 7", False, 0)])
def test_an_open_wait_lasts_until_perf_stopped(tmp_path, command, ends, seconds):
    """perf last wrote to the file 60 s after the last record."""
    s = Schedule(tmp_path, "a", command=f"perf record {command}", switch_records=True)
    offset = time.time_ns() + 600 * 10**9
    s.r.features[29] = s.r.pack("IIQQ", 1, 1, offset, 0)
    if ends:
        s.r.comm(7, "prog", exec=True, time=1)
        s.r.exit(7, time=200000)
    s.leave(100, 1)
    s.come_back(150, 0)
    path, *flags = s.written()
    if not run("stat", "-c", "%W", path).stdout.strip("0-?\n"):
        pytest.skip("this file system does not keep the time when a file was made")
    os.utime(path, ns=(0, offset + 60 * 10**9))
    lengths = "SELECT round(period / 1e9, 1), unfinished FROM off_cpu"
    assert imported(path, *flags).rows(lengths) == [(seconds, 1)]
    assert imported(shutil.copy(path, tmp_path / "copied"), *flags, output=tmp_path / "db").rows(lengths) == [(0, 1)]


def test_a_real_pause(tmp_path):
    program = compile_c(tmp_path / "p", r"""
        #include <fcntl.h>
        #include <string.h>
        #include <time.h>
        #include <unistd.h>
        static int control, answers;
        static void ask(const char *word) { char ack[8]; write(control, word, strlen(word)); read(answers, ack, 5); }
        int main(void) {
            control = open("control", O_WRONLY), answers = open("answers", O_RDONLY);
            for (int i = 0; i < 3; i++) {
                ask("disable\n");
                for (clock_t start = clock(); clock() - start < 20000;);
                ask("enable\n");
            }
        }""", "-w")
    flags = ["-e", "sched:sched_switch", "-e", "raw_syscalls:sys_enter", "-e", "raw_syscalls:sys_exit",
             "--switch-events"]
    record(tmp_path / "r", flags, "true")
    os.mkfifo(tmp_path / "control")
    os.mkfifo(tmp_path / "answers")
    run("perf", "record", "-q", "-N", *flags, "--control", "fifo:control,answers", "-o", "r", program, cwd=tmp_path)
    db = imported(tmp_path / "r")
    assert db.value("SELECT count(*) FROM gaps WHERE kind = 'paused' AND end_ns - start_ns > 2e7") >= 3
    assert not db.rows("SELECT * FROM off_cpu o, gaps g WHERE o.time_ns < g.end_ns AND o.end_ns > g.start_ns")
