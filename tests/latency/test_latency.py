"""`perfdata latency`: which waits matter, and whom they were for."""
import csv
import json
import random

import pytest
from scenes import PID
from scheduling import DISK, PREEMPTED, Schedule
from support import DATA, compile_c, imported, perfdata, record

LOCK = "main update pthread_mutex_lock"
EVENTS = [f"--event={name}" for name in ("sched:sched_switch", "sched:sched_waking", "raw_syscalls:sys_enter",
                                         "raw_syscalls:sys_exit")] + ["--switch-events"]


def rows_of(db, *flags, totals=False):
    return [row for row in json.loads(perfdata("latency", db.path, "--format", "json", *flags).stdout)
            if bool(row["rank"]) != totals]


def pick(rows, kind, *columns):
    return [tuple(row[column] for column in columns) for row in rows if row["kind"] == kind]


def schedule(folder, *names):
    """One that lasts for a second, with all its threads seen at the start."""
    s = Schedule(folder, *names)
    for thread in range(1, len(names) + 1):
        s.run(1, thread)
    s.run(10**6, 1)
    return s


def test_a_queue_leads_to_the_holder(tmp_path):
    """The last to join the queue is the first to get the lock."""
    s = schedule(tmp_path, "holder", "teller", "teller", "teller", "client")
    s.wait(1, 50, 9000, "main audit fsync", state=DISK)
    s.wait(4, 8000, 10000, LOCK, waker=1)
    s.wait(2, 100, 10010, LOCK, waker=4)
    s.wait(3, 200, 10020, LOCK, waker=2)
    s.wait(5, 300, 10030, "main ask", waker=3)
    db = s.imported()
    columns = "comm", "threads", "total_ns", "stack", "holder_tid", "holder_percent", "holder_hops", "holder_stack"
    assert pick(rows_of(db), "lock", *columns) == [
        ("teller", 3, 21730000, "pthread_mutex_lock < update < main", PID + 1, 100, 1, "fsync < audit < main")]
    assert pick(rows_of(db, "--comm", "client"), "thread", "holder_comm", "holder_hops", "holder_state") == [
        ("holder", 3, "blocked")]
    assert pick(rows_of(db), "disk", "comm", "function", "total_ns") == [("holder", "fsync", 8950000)]
    assert pick(rows_of(db, "--hide", "pthread_*", "--from", "0.009"), "lock", "stack", "total_ns", "worst_at_ns") == [
        ("update < main", 3027000, 9000000)]
    assert pick(rows_of(db, "--where", "period < 3e6"), "lock", "worst_tid", "holder_tid") == [(PID + 4, PID + 1)]


def test_steady_contention_blames_each_holder_in_turn(tmp_path):
    s = schedule(tmp_path, "a", "b", "c")
    for turn in range(300):
        s.wait(turn % 3 + 1, 1000 * turn + 10, 1000 * (turn + 2), LOCK, waker=(turn + 2) % 3 + 1, by="main unlock")
    assert all(hops <= 1 for hops, in pick(rows_of(s.imported()), "lock", "holder_hops"))


def test_a_timer_does_not_end_a_wait_for_a_lock(tmp_path):
    s = schedule(tmp_path, "holder", "waiter")
    s.wait(2, 1000, 101000, LOCK)
    s.wait(2, 101010, 201000, LOCK, waker=1, by="main commit")
    assert pick(rows_of(s.imported()), "lock", "count", "holder_percent", "holder_state", "holder_stack") == [
        (1, 100, "busy", "commit < main")]


@pytest.mark.parametrize("stack, kind", [
    *((name, "lock") for name in (
        "__lll_lock_wait", "pthread_rwlock_wrlock", "LWLockAcquire", "WaitOnLock ProcSleep WaitLatch epoll_wait",
        "take_gil pthread_cond_timedwait", "std::sys::Mutex::lock_contended", "java.util.ReentrantLock.lock",
        "k:rwsem_down_read_slowpath", "ObjectMonitor::enter")),
    *((name, "idle") for name in (
        "read_block", "k:schedule_hrtimeout_range_clock", "unlocked_wait", "java.util.locks.LockSupport.park",
        "hold_lock nanosleep", "PyThread_acquire_lock_timed sem_wait", "with_lock a b c d e f g h"))])
def test_a_lock_is_known_by_its_name(tmp_path, stack, kind):
    s = schedule(tmp_path, "a")
    s.wait(1, 100, 200, f"main {stack}")
    assert [row["kind"] for row in rows_of(s.imported())] == [kind] * (kind == "lock") + ["run-queue"] + [kind] * (
        kind == "idle")


def test_idle_threads_do_not_swamp_the_screen(tmp_path):
    """The dispatcher sleeps, so the workers that it wakes were not held up by it."""
    s = schedule(tmp_path, "dispatcher", "waiter", *(f"worker{number}" for number in range(100)))
    s.wait(1, 10, 400000, "main poll")
    for worker in range(3, 103):
        s.call(worker, 15, 400200 + worker, 202)
        s.wait(worker, 20, 400100 + worker, "main take_job", waker=1)
    s.wait(2, 500000, 501000, LOCK, waker=1)
    s.call(2, 600000, 600010, 0)
    db = s.imported()
    lines = perfdata("latency", db.path).stdout.splitlines()
    assert len(lines) < 30 and "waiter" in lines[3] and "futex" not in "".join(lines)
    assert pick(rows_of(db, totals=True), "idle", "threads") == [(101,)]
    assert len(perfdata("latency", db.path, "--limit", "0").stdout.splitlines()) > 400


def test_percentiles_and_the_worst_moment_of_the_run_queue(tmp_path):
    s = schedule(tmp_path, "a")
    delays = random.Random(1).sample(range(1, 201), 200)
    for turn, delay in enumerate(delays, 1):
        if turn % 2:
            s.wait(1, 1000 * turn - 500, 1000 * turn, "main", queued=delay)
        else:
            s.leave(1000 * turn, 1, state=PREEMPTED)
            s.come_back(1000 * turn + delay, 1)
    assert pick(rows_of(s.imported(), totals=True), "run-queue", "count", "p50_ns", "p90_ns", "p99_ns", "max_ns",
                "worst_at_ns") == [(200, 100000, 180000, 198000, 200000, (delays.index(200) + 1) * 10**6 - 1000)]


def test_calls_alone(tmp_path):
    s = schedule(tmp_path, "a")
    s.call(1, 100, 900, 74, stack="main save")
    s.call(1, 1000, 500000, 7)
    for turn, result in enumerate([-2, -13, -2, 3]):
        s.call(1, 600000 + 100 * turn, 600010 + 100 * turn, 257, result)
    db = s.imported()
    assert pick(rows_of(db), "syscall", "syscall", "count", "total_ns", "failed", "errors", "function") == [
        ("fsync", 1, 800000, 0, None, "save"), ("openat", 4, 40000, 3, "ENOENT 2, EACCES 1", "main")]
    assert pick(rows_of(db), "idle-syscall", "syscall") == [("poll",)]
    result = perfdata("latency", db.path)
    assert "3 failed: ENOENT 2, EACCES 1" in result.stdout and "no context switches" in result.stderr


def test_names_stay_text(tmp_path):
    s = schedule(tmp_path, "\x1b[2J\"a,\n", "b\x07")
    s.wait(1, 100, 200, "\x1b]0;x lock", waker=2, by="\x1b[1m")
    db = s.imported()
    assert not set(perfdata("latency", db.path).stdout) & set("\x1b\x07")
    text = perfdata("latency", db.path, "--format", "csv").stdout
    assert [row["comm"] for row in csv.DictReader(text.splitlines(True))][1] == "\\x1b[2J\"a,\n"


def test_what_cannot_be_answered(tmp_path):
    assert "perf record -g -e sched:sched_switch" in perfdata("latency", DATA / "demo.data", status=2).stderr
    s = schedule(tmp_path, "a")
    s.wait(1, 100, 200, "main")
    path = s.imported().path
    assert "no wait" in perfdata("latency", path, "--comm", "nobody").stderr
    both = imported(path, path, output=tmp_path / "both").path
    assert "one recording" in perfdata("latency", both, "--sum", status=2).stderr
    perfdata("reduce", both, "--keep", "1")
    assert "reduced" in perfdata("latency", both, "--recording", "1", status=2).stderr


def test_a_real_lock(tmp_path):
    program = compile_c(tmp_path / "waits", (DATA / "waits" / "waits.c").read_text(), "-pthread")
    db = imported(record(tmp_path / "r", [*EVENTS, "-m", "1024", "--call-graph", "dwarf,4096"], program))
    rows = rows_of(db)
    assert pick(rows, "lock", "comm", "threads", "function", "holder_comm", "holder_stack")[0] == (
        "teller", 3, "deposit", "auditor", "nap < check_books < auditor")
    assert ("customer", "auditor") in pick(rows, "thread", "comm", "holder_comm")
    assert ("worker", 4) in pick(rows, "idle", "comm", "threads")
    assert "held by auditor" in perfdata("latency", db.path).stdout
