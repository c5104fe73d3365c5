"""`perfdata latency`: which waits matter, and whom they were for."""
import csv
import json
import random

import pytest
from scenes import PID
from scheduling import DISK, PREEMPTED, STOPPED, Schedule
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
        "k:rwsem_down_read_slowpath", "ObjectMonitor::enter", "rb_mutex_lock pthread_cond_wait",
        "absl::Mutex::Lock absl::Mutex::LockSlow", "PyMutex_Lock _PyMutex_LockTimed",
        "lock_PyThread_acquire_lock _PyMutex_LockTimed _PyParkingLot_Park take_gil",
        "py::save:/app/store.py a b c d e f g h lock_PyThread_acquire_lock _PyMutex_LockTimed",
        "py::Condition.__enter__:/lib/threading.py lock_PyThread_acquire_lock")),
    *((name, "idle") for name in (
        "read_block", "k:schedule_hrtimeout_range_clock", "unlocked_wait", "java.util.locks.LockSupport.park",
        "hold_lock nanosleep", "PyThread_acquire_lock_timed sem_wait", "with_lock a b c d e f g h",
        "lock_PyThread_acquire_lock _PyMutex_LockTimed _PyParkingLot_Park", "_PyMutex_LockTimed",
        "py::work:/app/a.py py::Condition.wait:/lib/threading.py lock_PyThread_acquire_lock _PyMutex_LockTimed",
        "_multiprocessing_SemLock_acquire sem_wait", "_queue_SimpleQueue_get PyThread_acquire_lock_timed",
        "rb_mutex_synchronize rb_mutex_sleep pthread_cond_wait",
        "absl::Mutex::LockWhen absl::Mutex::LockSlow absl::Mutex::LockSlowLoop"))])
def test_a_lock_is_known_by_its_name(tmp_path, stack, kind):
    s = schedule(tmp_path, "a")
    s.wait(1, 100, 200, f"main {stack}")
    assert [row["kind"] for row in rows_of(s.imported())] == [kind] * (kind == "lock") + ["run-queue"] + [kind] * (
        kind == "idle")


def test_what_the_names_cannot_tell_is_said(tmp_path):
    s = Schedule(tmp_path, "python", "bare", "go", "sleeper", switch_records=True)
    s.wait(1, 100, 5100, "main lock_PyThread_acquire_lock")
    s.wait(2, 100, 9100, None)
    s.wait(3, 100, 200, "runtime.notesleep")
    s.wait(4, 100, 200, "main", state=DISK)
    s.leave(300, 4)
    s.come_back(400, 4)
    result = perfdata("latency", s.imported().path)
    assert "no stack shows where" in result.stdout
    assert all(words in result.stderr for words in (
        "5.00 ms of waits are in Python's locks", "goroutine", "kernel's functions are missing",
        "1 of 5 waits have no recorded wake-up"))


KILL = "main kill k:do_send_sig_info k:__send_signal_locked"


@pytest.mark.parametrize("stack, by, state, kind, holder", [
    *((LOCK, by, 1, "lock", None) for by in (
        f"{KILL} k:complete_signal", "main kill", "main k:ptrace_request k:ptrace_signal_wake_up",
        "main k:do_group_exit k:zap_other_threads", "main k:do_notify_parent k:complete_signal")),
    (LOCK, "main SetLatch kill k:complete_signal", 1, "lock", "b"),
    (LOCK, f"{KILL} k:__wake_up k:ep_poll_callback", 1, "lock", "b"),
    (LOCK, "main k:ptrace_resume", STOPPED, "idle", None),
    ("main read", f"{KILL} k:complete_signal", 1, "idle", None),
    ("main sigsuspend", f"{KILL} k:complete_signal", 1, "thread", "b"),
    ("main pselect", "main k:do_notify_parent k:complete_signal", 1, "thread", "b")])
def test_the_sender_of_a_signal_holds_nothing(tmp_path, stack, by, state, kind, holder):
    s = schedule(tmp_path, "a", "b")
    s.wait(1, 100, 5000, stack, waker=2, by=by, state=state)
    db = s.imported()
    assert pick(rows_of(db), kind, "holder_comm") == [(holder,)]
    assert db.column("SELECT waker_comm FROM off_cpu") == ["b"]


@pytest.mark.parametrize("stack, kind", [
    ("main vfork k:kernel_clone k:wait_for_completion_state", "thread"), ("with_lock posix_spawn clone3", "thread"),
    ("main k:synchronize_rcu", "kernel"), ("main k:msleep", "kernel"), ("main", "kernel"),
    ("main k:migration_entry_wait_on_locked k:io_schedule", "kernel"), ("main k:kernel_clone k:copy_process", "kernel"),
    ("main k:mutex_lock", "lock"), ("main k:folio_lock k:io_schedule", "disk"),
    ("with_lock k:jbd2_log_wait_commit", "disk"), ("main fdatasync", "disk")])
def test_an_uninterruptible_wait_is_for_a_disk_only_by_its_names(tmp_path, stack, kind):
    s = schedule(tmp_path, "a", "b")
    s.wait(1, 100, 5000, stack, waker=2, state=DISK)
    db = s.imported()
    assert {row["kind"] for row in rows_of(db)} == {kind, "run-queue"}
    assert db.column("SELECT sleep FROM off_cpu") == ["disk" if kind == "disk" else "uninterruptible"]


def test_every_thread_of_a_deadlock_is_on_the_first_screen(tmp_path):
    s = Schedule(tmp_path, "a", "b", "busy", switch_records=True)
    for number in range(5):
        s.wait(3, 100000 * number + 1, 100000 * number + 90000, f"main f{number} pthread_mutex_lock", waker=1)
    s.leave(600000, 1, "main pay pthread_mutex_lock")
    s.leave(600100, 2, "main refund pthread_mutex_lock")
    s.run(601000, 3)
    db = s.imported()
    assert [row for row in pick(rows_of(db), "lock", "comm", "total_ns", "unfinished", "holder_comm") if row[2]] == [
        ("a", 1000000, 1, None), ("b", 900000, 1, None)]
    assert perfdata("latency", db.path).stdout.count("still waiting when the recording ended") == 2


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
    assert "perfdata record --for latency" in perfdata("latency", DATA / "demo.data", status=2).stderr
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


def test_a_wait_for_a_worker_goes_on_across_time_outs(tmp_path):
    s = schedule(tmp_path, "boss", "worker")
    s.work(2, 1000, 900000, "main squeeze match")
    for start in 100, 300100:
        s.wait(1, start, start + 299900, "main finish pthread_cond_timedwait")
    s.wait(1, 600100, 900000, "main finish pthread_cond_timedwait", waker=2)
    rows = rows_of(s.imported())
    assert pick(rows, "thread", "count", "holder_comm", "holder_running", "holder_running_percent") == [
        (1, "worker", "match < squeeze < main", 100)]
    assert not pick(rows, "idle")


def test_a_spare_thread_is_idle(tmp_path):
    s = schedule(tmp_path, "boss", "spare")
    s.wait(2, 100, 400000, "main pthread_cond_timedwait")
    s.wait(2, 400010, 900000, "main pthread_cond_timedwait", waker=1)
    assert pick(rows_of(s.imported()), "idle", "comm", "count") == [("spare", 2)]


@pytest.mark.parametrize("server_waits, first_waker", [
    ("main epoll_wait", "main k:__sys_connect k:sock_def_readable"), ("main accept", "main"), ("main read", "main")])
def test_a_server_is_not_held_up_by_its_client(tmp_path, server_waits, first_waker):
    s = schedule(tmp_path, "client")
    s.start(10, 2, 1, "server", is_process=True)
    for turn in range(5):
        start = 1000 + turn * 20000
        s.wait(2, start, start + 10000, "main read" if turn else server_waits, 1, "main" if turn else first_waker)
        s.wait(1, start + 10010, start + 19000, "main ask", waker=2)
        s.work(2, start + 10010, start + 19000, "main answer")
    rows = rows_of(s.imported())
    assert pick(rows, "thread", "comm", "count", "holder_running") == [("client", 5, "answer < main")]
    assert set(pick(rows, "idle", "comm")) == {("server",)}


def test_the_holder_is_found_behind_many_short_waits(tmp_path):
    """The writer of a pipe waits for its slow reader, again and again."""
    s = schedule(tmp_path, "shell", "writer", "reader")
    for start in range(1000, 100000, 1000):
        s.wait(2, start, start + 900, "main write", waker=3)
    s.wait(1, 500, 100000, "main read", waker=2)
    assert pick(rows_of(s.imported(), "--comm", "shell"), "thread", "holder_comm", "holder_hops") == [("reader", 1)]


def test_one_of_many_short_jobs_is_not_the_holder(tmp_path):
    s = schedule(tmp_path, "shell", "make")
    for job in range(3, 20):
        s.start(job * 1000, job, 2, "cc", is_process=True)
        s.wait(2, job * 1000, job * 1000 + 900, "main reap", waker=job)
        s.end(job * 1000 + 950, job)
    s.wait(1, 2000, 20000, "main read", waker=2)
    assert pick(rows_of(s.imported(), "--comm", "shell"), "thread", "holder_comm", "holder_state", "holder_stack") == [
        ("make", "blocked", "reap < main")]


def test_processes_are_not_called_threads(tmp_path):
    s = schedule(tmp_path, "make")
    for thread in 2, 3, 4:
        s.start(10, thread, 1, "cc", is_process=True)
        s.wait(thread, 100, 200 * thread, "main fsync", state=DISK)
    db = s.imported()
    assert pick(rows_of(db), "disk", "threads", "processes") == [(3, 3)]
    assert "cc (3 processes)" in perfdata("latency", db.path).stdout
    assert pick(rows_of(db, "--worst", "2"), "worst", "wait_kind", "total_ns", "worst_tid") == [
        ("disk", 700000, PID + 4), ("disk", 500000, PID + 3)]
