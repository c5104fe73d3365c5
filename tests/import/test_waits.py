"""Wake-ups, system calls and wall time: what an import makes of them, and how they are shown."""
import collections
import json
import lzma
import re
import shutil

import pytest
from readers import ask_firefox
from scenes import PID, contents
from scheduling import DISK, IN_INTERRUPT, PREEMPTED, Schedule
from support import DATA, compile_c, imported, need, perfdata, record, run

WAITS = f"""SELECT tid - {PID}, period / 1000, runnable_ns / 1000, state, sleep, waker, waker_tid - {PID}, waker_comm
            FROM off_cpu ORDER BY time_ns"""
CALLS = "SELECT name, time_ns / 1000, duration_ns / 1000, result, error FROM syscalls ORDER BY time_ns"


def test_a_wakeup_divides_an_interval(tmp_path):
    s = Schedule(tmp_path, "reader", "writer")
    s.wait(1, 100, 400, "main read", waker=2, by="main write", queued=50)
    s.wake(410, 0, 1, event="sched:sched_wakeup")
    s.wait(1, 500, 600, "main fsync", waker=2, state=DISK)
    s.leave(700, 1, state=PREEMPTED)
    s.come_back(720, 1)
    s.leave(800, 1)
    s.come_back(900, 1)
    db = s.imported()
    assert db.rows(WAITS) == [
        (1, 350, 50, "blocked", "interruptible", "thread", 2, "writer"),
        (1, 101, 1, "blocked", "disk", "thread", 2, "writer"), (1, 20, 20, "preempted", None, None, None, None),
        (1, 100, None, "blocked", "interruptible", None, None, None)]
    assert db.column("SELECT function FROM stack_frames WHERE stack_id = "
                     "(SELECT waker_stack_id FROM off_cpu ORDER BY time_ns) ORDER BY depth") == [
        "try_to_wake_up", "write", "main"]


@pytest.mark.parametrize("stack, waker", [
    ("main k:sysvec_apic_timer_interrupt k:hrtimer_wakeup", ("timer", None, "[timer]")),
    ("main k:handle_irq_event", ("interrupt", None, "[interrupt]")), ("main", ("interrupt", None, "[interrupt]")),
    ("main k:__dev_queue_xmit k:net_rx_action", ("thread", 2, "bystander"))])
def test_an_interrupt_is_not_the_thread_that_it_hit(tmp_path, stack, waker):
    s = Schedule(tmp_path, "sleeper", "bystander")
    s.leave(100, 1)
    s.wake(200, 2, 1, stack, IN_INTERRUPT)
    s.come_back(210, 1)
    assert [row[5:] for row in s.imported().rows(WAITS)] == [waker]


def test_a_thread_that_is_first_seen_at_its_wakeup_was_runnable(tmp_path):
    s = Schedule(tmp_path, "new", "parent")
    s.wake(100, 2, 1)
    s.come_back(130, 1)
    assert s.imported().rows(WAITS) == [(1, 30, 30, "woken", None, "thread", 2, "parent")]


def test_lost_records_invent_no_wait_and_no_call(tmp_path):
    """Between 200 and 5000 the first thread came back, ran and left again."""
    s = Schedule(tmp_path, "a", "b")
    s.wait(2, 10, 20, "main", waker=1)
    s.call(1, 90, 6100, 0)
    s.leave(100, 1)
    s.run(200, 2)
    s.lose(5000)
    s.come_back(6000, 1)
    s.wait(1, 7000, 7100, "main", waker=2)
    db = s.imported()
    assert [row[:2] for row in db.rows(WAITS)] == [(2, 11), (1, 101)]
    assert db.rows(CALLS) == [("read", 90, None, None, None)]
    assert db.value("SELECT count FROM health WHERE problem = 'off-cpu' AND reason = 'lost'") == 1


@pytest.mark.parametrize("arch, number", [("x86_64", 257), ("aarch64", 56), ("i686", 295), ("armv7l", 322)])
def test_a_call_is_named_for_the_recorded_processor(tmp_path, arch, number):
    s = Schedule(tmp_path, "a", arch=arch)
    s.call(1, 100, 130, number, -2, "main load")
    s.call(1, 200, 210, number, 3)
    db = s.imported()
    assert db.rows(CALLS) == [("openat", 100, 30, -2, "ENOENT"), ("openat", 200, 10, 3, None)]
    assert db.value("SELECT count(*) FROM syscalls JOIN stack_functions USING (stack_id) WHERE function = 'load'") == 1


def test_half_a_call_has_no_duration(tmp_path):
    s = Schedule(tmp_path, "a")
    s.call(1, None, 100, 0, 7)
    s.call(1, 200, 210, 9999, -38)
    s.call(1, 300, None, 231)
    assert s.imported().rows(CALLS) == [
        ("read", 100, None, 7, None), (None, 200, 10, -38, "ENOSYS"), ("exit_group", 300, None, None, None)]


def test_tracepoints_of_single_calls(tmp_path):
    s = Schedule(tmp_path, "a")
    s.sample("syscalls:sys_enter_newfstat", 100, 1, "main", "i", 5)
    s.sample("syscalls:sys_exit_newfstat", 120, 1, "main", "iq", 5, -9)
    assert s.imported().rows(CALLS) == [("fstat", 100, 20, -9, "EBADF")]


def test_a_call_with_both_kinds_of_tracepoint_counts_once(tmp_path):
    s = Schedule(tmp_path, "a", arch="x86_64")
    s.call(1, 99, 121, 5, -9)
    s.sample("syscalls:sys_enter_newfstat", 100, 1, "main", "i", 5)
    s.sample("syscalls:sys_exit_newfstat", 120, 1, "main", "iq", 5, -9)
    path, *flags = s.written()
    for form in s.r.as_file(), s.r.as_pipe():
        path.write_bytes(form)
        assert imported(path, *flags).rows(CALLS) == [("fstat", 99, 22, -9, "EBADF")]


@pytest.mark.parametrize("arch, mapping, number, result", [
    ("aarch64", (0xffff0000, "[vectors]"), 5, 2**32 - 2), ("aarch64", (0xf7fe0000, "[sigpage]"), 5, -2),
    ("aarch64", (0xffff90000000, "/lib/ld.so"), 56, -2), ("x86_64", (0xf7f00000, "/lib/ld.so"), 5, -2),
    ("x86_64", (0xf7f00000, "[vdso]"), 2**30 + 2, -2), ("x86_64", (0x400000, "/static"), 2, -2),
    ("ppc64", (0xf7f00000, "/lib/ld.so"), 5, -2), ("s390x", (0x7df00000, "/lib/ld.so"), 5, -2),
    *(("mips64", (0x77f00000, "/lib/ld.so"), number, -2) for number in (4005, 5002, 6002))])
def test_a_call_is_named_for_the_abi_of_its_process(tmp_path, arch, mapping, number, result):
    s = Schedule(tmp_path, "a", arch=arch)
    s.r.mmap(PID, mapping[0], 0x1000, mapping[1], time=0)
    s.call(1, 100, 130, number, result)
    assert s.imported().rows(CALLS) == [("openat" if number == 56 else "open", 100, 30, -2, "ENOENT")]


@pytest.mark.parametrize("number, name", [(56, "clone"), (57, "fork"), (58, "vfork"), (435, "clone3")])
def test_a_child_does_not_make_the_call_that_made_it(tmp_path, number, name):
    s = Schedule(tmp_path, "parent", "child")
    s.call(1, 100, 130, number, PID + 2)
    s.call(2, None, 120, number, 0)
    assert s.imported().rows(CALLS) == [(name, 100, 30, PID + 2, None)]


def test_an_interrupted_call_fails_only_if_the_program_sees_it(tmp_path):
    """The first read is made again after its handler, the second without one, and the third is not."""
    s = Schedule(tmp_path, "a")
    for start, restored in (100, 0), (200, None), (300, -4):
        s.call(1, start, start + 10, 0, -512)
        if restored is not None:
            s.call(1, start + 20, start + 21, 1, 1)
            s.call(1, start + 30, None, 15)
            s.call(1, None, start + 31, -1, restored)
    s.call(1, 400, 410, 35, -516)
    s.call(1, 420, 430, 232, -4)
    s.call(1, 440, None, 15)
    s.call(1, None, 441, -1, -4)
    db = s.imported()
    assert db.rows("SELECT name, time_ns / 1000, result FROM syscalls WHERE error = 'EINTR' ORDER BY time_ns") == [
        ("read", 300, -4), ("epoll_wait", 420, -4)]
    assert db.rows("SELECT count(error), count(duration_ns), count(*) FROM syscalls") == [(2, 10, 10)]


def test_real_restarts_and_forks(tmp_path):
    program = compile_c(tmp_path / "p", """
        #include <signal.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static void handle(int number) {}
        int main(void) {
            sigset_t blocked, none;
            sigemptyset(&none), sigfillset(&blocked), sigprocmask(SIG_BLOCK, &blocked, 0);
            signal(SIGUSR1, handle), raise(SIGUSR1), sigsuspend(&none);
            for (int i = 0; i < 3; i++) fork() ? (void)wait(0) : _exit(0);
        }""")
    db = imported(record(tmp_path / "r", ["-e", "raw_syscalls:sys_enter", "-e", "raw_syscalls:sys_exit"], program))
    assert db.column("SELECT name FROM syscalls WHERE error = 'EINTR'") == ["rt_sigsuspend"]
    assert db.value("SELECT count(*) FROM syscalls WHERE name LIKE 'clone%'") == 3


@pytest.fixture
def mixed(tmp_path):
    """A thread computes for 2 ms, is blocked for 5, queues for 1, and is preempted for 3."""
    s = Schedule(tmp_path, "a", "b")
    s.run(1000, 1, "main compute")
    s.run(2000, 1, "main compute")
    s.call(1, 2900, 9100, 0, -4, "main fetch")
    s.wait(1, 3000, 8000, "main fetch k:pipe_read", waker=2, queued=1000)
    s.leave(10000, 1, "main compute", PREEMPTED)
    s.come_back(13000, 1)
    return s.imported()


def costs(*words):
    return {row["function"]: row["self_period"] // 10**6
            for row in json.loads(perfdata("report", *words, "--format", "json").stdout) if row["self_period"]}


def test_wall_time_tells_the_states_apart(mixed):
    assert costs(mixed.path, "--event", "wall") == {
        "compute": 2, "[blocked in fetch]": 5, "[runnable in fetch]": 1, "[runnable in compute]": 3}
    assert costs(mixed.path, "--event", "wall", "--from", "0.005", "--to", "0.008") == {
        "[blocked in fetch]": 2, "[runnable in fetch]": 1}
    assert "main;fetch;pipe_read;schedule;[blocked in fetch] 5000000" in perfdata(
        "export", mixed.path, "--event", "wall", "--format", "folded", "-o", "-").stdout.replace("_[k]", "")


def test_lists_of_waits_start_at_the_code_that_waited(mixed):
    assert costs(mixed.path, "--event", "off-cpu") == {"fetch": 6, "compute": 3}
    assert costs(mixed.path, "--event", "off-cpu", "--whole-stacks") == {"schedule": 9}


def test_a_diff_of_wall_time(tmp_path):
    for side, length in ("base", 5000), ("head", 9000):
        for number in range(4):
            (tmp_path / f"{side}{number}").mkdir()
            s = Schedule(tmp_path / f"{side}{number}", "a")
            for start in range(1000, 5 * 10**6, 10000):
                s.run(start - 500, 1, "main compute")
                s.wait(1, start, start + length + number, "main fetch")
            shutil.move(s.imported().path, tmp_path / f"{side}{number}.db")
    sides = [f"--{side}={path}" for side in ("base", "head") for path in tmp_path.glob(f"{side}*.db")]
    text = perfdata("diff", "--event", "wall", *sides, status=1).stdout
    assert re.search(r"\+80%.*\[blocked in fetch\]|\[blocked in fetch\].*\+80%", text)


def test_a_second_event_gets_a_warning(mixed):
    assert "cpu-clock is left out" in perfdata("report", mixed.path, "--event=cpu-clock", "--event=wall").stderr


def test_a_copy_keeps_wakers_and_calls(mixed, tmp_path):
    copy = imported(mixed.path, output=tmp_path / "copy")
    assert contents(copy) == contents(mixed) and contents(copy)["syscalls"]
    assert perfdata("latency", copy.path).stdout == perfdata("latency", mixed.path).stdout


def test_firefox_has_all_events_and_markers(mixed, tmp_path):
    path = tmp_path / "profile.json"
    perfdata("export", mixed.path, "--format", "firefox", "--event", "cpu-clock", "-o", path)
    (thread,) = (thread for thread in json.loads(path.read_bytes())["threads"] if thread["name"] == "a")
    markers, strings = thread["markers"], thread["stringArray"]
    found = [(strings[name], end and round(end - start, 3))
             for name, start, end in zip(markers["name"], markers["startTime"], markers["endTime"])]
    assert thread["samples"]["length"] == 2
    assert {("Blocked", 5), ("Runnable", 1), ("read", 6.2), ("sched:sched_switch", None)} <= set(found)
    shown = json.dumps(ask_firefox(path, tmp_path, "thread", "markers"))
    assert all(name in shown for name in ("Blocked", "Runnable", "read"))


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    """Unpacks one of the recordings of a whole system."""
    def unpack(name):
        need("perf")
        path = tmp_path_factory.mktemp("guest") / name
        path.write_bytes(lzma.decompress((DATA / "waits" / f"{name}.xz").read_bytes()))
        return path
    return unpack


def test_waits_agree_with_perf_sched_timehist(guest):
    """A row of perf's is a thread's turn: when it ended, and the wait and the delay before it, in microseconds."""
    path = guest("waking.data")
    ours = imported(path).rows("SELECT tid, end_ns / 1e3, period / 1e3, runnable_ns / 1e3, state FROM off_cpu")
    turns = re.findall(r"^ +([\d.]+) \[\d+\] +.*\[(\d+)(?:/\d+)?\] +([\d.]+) +([\d.]+) +([\d.]+)",
                       run("perf", "sched", "timehist", "-i", path).stdout, re.M)
    compared = collections.Counter()
    for end, tid, wait, delay, length in turns:
        start = float(end) * 1e6 - float(length) * 1e3
        found = [row for row in ours if row[0] == int(tid) and abs(row[1] - start) < 3]
        assert len(found) == 1 or not float(wait) + float(delay)
        for _, _, period, runnable, state in found:
            compared[state] += 1
            assert state == "woken" or period == pytest.approx(float(wait) * 1e3, abs=1.5)
            assert state == "preempted" or runnable == pytest.approx(float(delay) * 1e3, abs=1.5)
    assert compared["blocked"] > 30 and compared["woken"] > 10 and compared["preempted"]


def test_the_run_queue_agrees_with_perf_sched_latency(guest):
    path = guest("wakeup.data")
    db = imported(path)
    theirs = re.findall(r"^ +(?:worker|teller|auditor|customer|reader|writer):(\d+) +\|.*?\| +(\d+) \| "
                        r"avg: +([\d.]+) ms \| max: +([\d.]+)",
                        run("perf", "sched", "latency", "-p", "-i", path).stdout, re.M)
    assert len(theirs) == 11
    for tid, count, mean, longest in theirs:
        rows = json.loads(perfdata("latency", db.path, "--tid", tid, "--format", "json").stdout)
        (ours,) = (row for row in rows if row["kind"] == "run-queue" and not row["rank"])
        assert [ours["count"], ours["total_ns"] / ours["count"] / 1e6, ours["max_ns"] / 1e6] == pytest.approx(
            [int(count), float(mean), float(longest)], abs=0.001)


def test_calls_agree_with_perf_trace(tmp_path):
    program = compile_c(tmp_path / "waits", (DATA / "waits" / "waits.c").read_text(), "-pthread")
    data = record(tmp_path / "r", ["-e", "raw_syscalls:sys_enter", "-e", "raw_syscalls:sys_exit"], "true")
    run("perf", "trace", "record", "-N", "-o", data, program)
    theirs, summary = {}, run("perf", "trace", "-s", "-i", data).stderr
    for tid, table in re.findall(r"\((\d+)\), \d+ events(.*?)\n\n\n", summary, re.S):
        for name, calls, errors, total in re.findall(r"^ +(\w+) +(\d+) +(\d+) +([\d.]+)", table, re.M):
            theirs[int(tid), name] = pytest.approx((int(calls), int(errors), float(total)), abs=0.001)
    db = imported(data)
    # perf counts a new thread's return from clone as a call of that thread.
    threads = {tid for tid, in db.rows("SELECT tid FROM threads WHERE tid != pid")}
    theirs = {key: row for key, row in theirs.items() if not (key[0] in threads and key[1].startswith("clone"))}
    assert len(theirs) > 50 and theirs == {row[:2]: row[2:] for row in db.rows(
        "SELECT tid, name, count(*), count(error), total(duration_ns) / 1e6 FROM syscalls WHERE result IS NOT NULL "
        "GROUP BY 1, 2")}
    assert db.value("SELECT count(*) FROM syscalls WHERE name = 'access' AND error = 'ENOENT'") >= 7


@pytest.mark.parametrize("name", ["waking.data", "wakeup.data"])
def test_script_prints_the_scheduler_as_perf_does(guest, name):
    path = guest(name)
    theirs = run("perf", "script", "-i", path, "-F", "event,trace").stdout
    events = set(re.findall(r"sched:\w+", theirs))
    assert len(events) >= 3
    for event in events:
        ours = perfdata("script", path, "--event", event).stdout
        assert re.findall(f"{event}: (.*)", ours) == re.findall(f"{event}: (.*)", theirs)


def test_script_prints_flags_by_name(tmp_path):
    data = record(tmp_path / "r", ["-e", "kmem:mm_page_alloc"], "true")
    printed = run("perf", "script", "-i", data, "-F", "event,trace").stdout
    if "FAILED TO PARSE" in printed:
        pytest.skip("this perf cannot print this kernel's kmem:mm_page_alloc")
    ours, theirs = (re.findall("order=.*", text) for text in (perfdata("script", data).stdout, printed))
    assert any("gfp_flags=GFP_" in line for line in ours) and ours == theirs
