"""The event `elapsed`, the tree of processes, and parallelism."""
import json
import random

import pytest
from scenes import PID
from scheduling import DISK, Schedule
from support import compile_c, imported, perfdata, record

MS = 1000
WAITS = ["--call-graph=dwarf", "-m", "1024", "-e", "cpu-clock/freq=999/", "-e", "sched:sched_switch", "-e",
         "sched:sched_waking", "--switch-events"]


def report(db, *flags):
    return json.loads(perfdata("report", db.path, "--format", "json", *flags).stdout)


def elapsed(db, key="function", *flags):
    """Whole milliseconds, of those that have any."""
    rows = report(db, "--event", "elapsed", "--by", key, *flags)
    return {row[key]: round(row["total_period"] / 1e6) for row in rows if row["total_period"] >= 5e5}


def fork_and_join(folder, long_ms=60):
    """main loads for 20 ms, waits for a short and a long job, and sleeps for 20 ms."""
    s = Schedule(folder, "main", switch_records=True)
    joined = (20 + long_ms) * MS
    s.run(1, 1, "main load")
    s.work(1, MS, 20 * MS, "main load")
    for thread, name, length in (2, "short_job", 30), (3, "long_job", long_ms):
        s.start(20 * MS, thread, 1, name)
        s.work(thread, 20 * MS, (20 + length) * MS, name)
        s.end((20 + length) * MS, thread)
    s.leave(20 * MS + 1, 1, "main pthread_join")
    s.come_back(joined + 5, 1)
    s.wait(1, joined + 10, joined + 20 * MS, "main flush nanosleep")
    s.end(joined + 20 * MS + 5, 1)
    return s


def test_the_path_goes_through_the_thread_that_ends_last(tmp_path):
    db = fork_and_join(tmp_path).imported()
    found = elapsed(db)
    assert [found.get(name, 0) for name in ("load", "long_job", "short_job", "flush", "pthread_join")] == [
        20, 60, 0, 20, 0]
    assert elapsed(db, "comm") == {"main": 40, "long_job": 60}
    assert elapsed(db, "comm", "--from", "0.05", "--to", "0.09") == {"main": 10, "long_job": 30}
    assert "adds up the time of all threads" in perfdata("report", db.path, "--event", "wall").stderr


def test_a_join_is_for_an_exit_however_late_the_thread_runs_again(tmp_path):
    s = Schedule(tmp_path, "main", switch_records=True)
    s.start(10, 2, 1, "job")
    s.leave(20, 1, "main pthread_join")
    s.work(2, 0, 50 * MS, "job")
    s.end(50 * MS, 2)
    s.come_back(120 * MS, 1)
    assert elapsed(s.imported())["job"] == 50


def test_it_works_in_exports_and_diffs(tmp_path):
    (tmp_path / "head").mkdir()
    base, head = fork_and_join(tmp_path).imported(), fork_and_join(tmp_path / "head", 600).imported()
    folded = perfdata("export", base.path, "--event", "elapsed", "--format", "folded").stdout
    assert "long_job " in folded and "short_job" not in folded
    for form in "pprof", "speedscope", "firefox":
        perfdata("export", base.path, "--event", "elapsed", "--format", form, "-o", tmp_path / form)
    perfdata("flamegraph", base.path, "--event", "elapsed", "-o", tmp_path / "a.svg")
    assert "long_job" in (tmp_path / "a.svg").read_text()
    verdict = perfdata("diff", base.path, head.path, "--event", "elapsed", status=1).stdout
    assert "long_job" in verdict and "short_job" not in verdict
    assert sum(elapsed(imported(base.path, head.path, output=tmp_path / "both"), "comm", "--sum").values()) == 740


def test_a_lock_leads_to_its_holder_and_a_disk_to_nobody(tmp_path):
    s = Schedule(tmp_path, "waiter", "holder", "kworker", switch_records=True)
    s.wait(1, 1, 30 * MS, "main pthread_mutex_lock", waker=2)
    s.wait(2, 1, 10 * MS, "main fsync", waker=3, state=DISK)
    s.work(3, 0, 10 * MS, "k:worker")
    s.work(2, 10 * MS, 30 * MS, "main commit")
    s.work(1, 30 * MS, 35 * MS, "main finish")
    s.end(35 * MS, 1)
    found = elapsed(s.imported())
    assert [found.get(name, 0) for name in ("fsync", "commit", "finish", "worker", "pthread_mutex_lock")] == [
        10, 20, 5, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_a_relay_is_followed_whatever_else_runs(tmp_path, seed):
    """One thread at a time has the baton. The others sleep, or work in vain and then sleep."""
    rng, s = random.Random(seed), Schedule(tmp_path, *"abcde", switch_records=True)
    truth, asleep, runner, now = {}, dict.fromkeys(range(2, 6), 1), 1, 0
    for _ in range(30):
        end = now + rng.randrange(2, 9) * MS
        s.work(runner, now, end, "main useful")
        truth["abcde"[runner - 1]] = truth.get("abcde"[runner - 1], 0) + (end - now) // MS
        following = rng.choice([thread for thread in asleep if thread != runner])
        s.wait(following, asleep.pop(following), end, "main read", waker=runner)
        s.work(runner, end, end + MS, "main vain")
        asleep[runner], runner, now = end + MS, following, end
    s.end(now + 2 * MS, runner)
    db = s.imported()
    found = elapsed(db, "comm", "--below", "useful")
    assert found.keys() == truth.keys() and all(abs(found[name] - truth[name]) <= 2 for name in truth)
    assert "vain" not in elapsed(db)
    total = sum(row["self_period"] for row in report(db, "--event", "elapsed"))
    assert total == (now + 2 * MS) * 1000 - db.value("SELECT first_time_ns FROM recordings")


@pytest.mark.parametrize("helper", ["parked", "busy"])
def test_a_thread_that_the_exit_takes_along_is_not_on_the_path(tmp_path, helper):
    s = Schedule(tmp_path, "shell", switch_records=True)
    s.start(10, 2, 1, "job", is_process=True)
    s.start(20, 3, 2, "helper")
    s.leave(15, 1, "main waitpid")
    s.work(2, 0, 100 * MS, "main work")
    if helper == "parked":
        s.wait(3, 30, 100 * MS, "main park", waker=2, by="main k:zap_other_threads")
    else:
        s.work(3, 0, 100 * MS, "main vain")
    for thread in 2, 3, 1:
        s.end(100 * MS + (thread - 1) * 10 + (thread == 1) * 90, thread)
    s.come_back(100 * MS + 50, 1)
    db = s.imported()
    assert elapsed(db, "comm") == {"job": 100}
    rows = json.loads(perfdata("latency", db.path, "--format", "json", "--comm", "shell").stdout)
    assert rows[1]["holder_comm"] == "job"


@pytest.mark.parametrize("helper", ["signalled", "busy", "polling"])
def test_a_helper_that_is_told_to_stop_is_not_on_the_path(tmp_path, helper):
    s = Schedule(tmp_path, "boss", switch_records=True)
    s.start(10, 2, 1, "helper", is_process=True)
    s.work(1, 0, 100 * MS, "main work")
    if helper == "signalled":  # and then it tidies up for 10 ms
        s.wait(2, 30, 100 * MS, "main poll", waker=1, by="main kill k:complete_signal")
    for start in range(0, 100 * MS, 10 * MS) if helper == "polling" else []:
        s.wait(2, start + 30, start + 10 * MS, "main nanosleep")
    end = (110 if helper == "signalled" else 102) * MS
    s.work(2, 0 if helper == "busy" else 100 * MS, end, "main tidy")
    s.end(end, 2)
    s.leave(100 * MS + 10, 1, "main waitpid")
    s.come_back(end + 10, 1)
    s.end(end + 20, 1)
    assert elapsed(s.imported(), "comm") == {"boss": 100, "helper": end // MS - 100}


def test_a_signal_that_only_interrupts_a_wait_leads_nowhere(tmp_path):
    s = Schedule(tmp_path, "sleeper", "sender", switch_records=True)
    s.wait(1, 1, 50 * MS, "main nanosleep", waker=2, by="main kill k:complete_signal")
    s.wait(1, 50 * MS + 10, 100 * MS, "main nanosleep")
    s.work(2, 0, 50 * MS)
    assert elapsed(s.imported(), "comm") == {"sleeper": 100}


def test_threads_that_wake_each_other_at_one_time_end_the_walk(tmp_path):
    s = Schedule(tmp_path, "a", "b", switch_records=True)
    for thread in 1, 2:
        s.wait(thread, 1, 5 * MS, "main read", waker=3 - thread, queued=0)
    s.run(6 * MS, 1)
    assert sum(elapsed(s.imported(), "comm").values()) == 6


def test_without_context_switches_each_instant_is_shared(tmp_path):
    s = Schedule(tmp_path, "a", "b")
    s.used.clear()
    s.work(1, 0, 100 * MS, "main serial")
    s.work(1, 100 * MS, 200 * MS, "main left")
    s.work(2, 100 * MS, 200 * MS, "main right")
    s.work(1, 250 * MS, 260 * MS, "main last")
    db = s.imported()
    found = elapsed(db)
    assert [found[name] for name in ("serial", "left", "right", "[not running]", "last")] == [99, 50, 50, 50, 10]
    assert "each instant is shared" in perfdata("report", db.path, "--event", "elapsed").stderr
    assert [round(row["parallelism"], 1) for row in report(db, "--by", "time/0.05")] == [1, 1, 2, 2, 1]
    assert "2.00 ####" in perfdata("report", db.path, "--by", "time/0.05").stdout
    assert "parallelism" not in report(db, "--by", "time", "--event", "elapsed")[0]


def test_a_run_that_never_waited(tmp_path):
    s = Schedule(tmp_path, "a", switch_records=True)
    s.used.add("sched:sched_waking")
    s.work(1, 0, 11 * MS)
    db = s.imported()
    assert elapsed(db) == {"main": 10} and report(db, "--event", "wall")[0]["self_period"] == 11e6
    assert "without" not in perfdata("report", db.path, "--event", "elapsed").stderr


def build(folder):
    s = Schedule(folder, "make", switch_records=True)
    s.run(1, 1)
    for thread, parent, name, start, end in (2, 1, "gcc", 1, 61), (3, 2, "cc1", 2, 60), (4, 1, "ld", 62, 100):
        s.start(start * MS, thread, parent, name, is_process=True)
        s.end(end * MS, thread)
    s.work(3, 2 * MS, 60 * MS, "main parse")
    s.work(4, 62 * MS, 100 * MS, "main link")
    for thread, start, end in (1, 1, 61), (2, 2, 60), (1, 62, 100):
        s.leave(start * MS + 5, thread, "main waitpid")
        s.come_back(end * MS + 50, thread)
    return s.imported()


def test_the_tree_of_processes(tmp_path):
    db = build(tmp_path)
    assert elapsed(db, "comm") == {"make": 2, "gcc": 2, "cc1": 58, "ld": 38}
    assert "without wake-ups" in perfdata("report", db.path, "--event", "elapsed").stderr
    tree = "--process-tree", "--event", "cpu-clock"
    rows = report(db, *tree)
    assert [(row["comm"], row["pid"] - PID, row["depth"], row["duration_ns"], row["total_samples"])
            for row in rows] == [
        ("main", 0, 0, None, 97), ("gcc", 2, 1, 60e6, 58), ("cc1", 3, 2, 58e6, 58), ("ld", 4, 1, 38e6, 38)]
    assert [row["comm"] for row in report(db, *tree, "--limit", "2")] == ["main", "gcc"]
    assert [row["comm"] for row in report(db, *tree, "--comm", "ld")] == ["main", "ld"]
    lines = perfdata("report", db.path, *tree).stdout.splitlines()
    assert lines[-1].split()[3:] == ["0.062", "s", "0.038", "s", "########", "`-", "ld", str(PID + 4)]


def test_a_wait_for_a_child_is_held_up_by_it(tmp_path):
    rows = json.loads(perfdata("latency", build(tmp_path).path, "--format", "json", "--worst", "2").stdout)
    assert "idle" not in {row["kind"] for row in rows}
    assert [(row["comm"], row["wait_kind"], row["holder_comm"], row["holder_hops"], row["holder_running"])
            for row in rows if row["kind"] == "worst"] == [
        ("make", "thread", "cc1", 1, "parse < main"), ("gcc", "thread", "cc1", 0, "parse < main")]


JOBS = """#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define STEP __attribute__((noipa))
static int ends[2];
static long now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}
STEP void spin(long ms) { for (long end = now() + ms * 1000000; now() < end;) for (volatile int i = 0; i < 999; i++); }
STEP void *in_vain(void *p) { spin(50); return p; }
STEP void *in_thread(void *p) { char c; pthread_join(*(pthread_t *)p, 0); spin(100); return p; }
STEP void in_child(void) { spin(100); write(ends[1], "x", 1); _exit(0); }
STEP void in_sleep(void) { usleep(100000); }
int main(void) {
    pthread_t a, b;
    char c;
    long start = now();
    pipe(ends);
    if (!fork()) in_child();
    pthread_create(&a, 0, in_vain, 0);
    read(ends[0], &c, 1);
    pthread_create(&b, 0, in_thread, &a);
    pthread_join(b, 0);
    in_sleep();
    wait(0);
    printf("%ld", now() - start);
}
"""


def test_a_real_program(tmp_path):
    """Each of its three steps takes at least 100 ms, however busy the machine is."""
    program = compile_c(tmp_path / "jobs", JOBS, "-O1", "-w", "-pthread")
    db = imported(record(tmp_path / "r", WAITS, "sh", "-c", f"{program} >{tmp_path}/took"))
    found, took = elapsed(db), int((tmp_path / "took").read_text()) / 1e6
    assert all(found[name] >= 80 for name in ("in_child", "in_thread", "in_sleep"))
    life = db.value("SELECT max(end_ns) - (SELECT min(time_ns) FROM thread_names) FROM threads")
    assert took * 1e6 <= sum(row["self_period"] for row in report(db, "--event", "elapsed")) == life


def test_a_periodic_holder_is_charged_for_the_wait_alone(tmp_path):
    s = Schedule(tmp_path, "main", "saver", switch_records=True)
    for start in range(0, 200 * MS, 50 * MS):
        s.work(1, start, start + 30 * MS, "main render")
        s.wait(2, start + 5, start + 30 * MS - 20, "save pause")
        s.wait(2, start + 30 * MS - 10, start + 50 * MS - 20, "save flush")
        s.wait(1, start + 30 * MS, start + 50 * MS - 10, "main log pthread_mutex_lock", 2, "save pthread_mutex_unlock")
    s.work(1, 200 * MS, 211 * MS, "main finish")
    found = elapsed(s.imported())
    assert [found.get(name, 0) for name in ("render", "flush", "pause")] == [pytest.approx(120, abs=2), 80, 0]


@pytest.mark.parametrize("joined_at, sleeps, expected", [
    (250, "nap nap nap", {"main": 250, "ticker": 50}),  # it ends at its next tick
    (150, "nap nap nap", {"ticker": 300}),  # it ticks again, so it had work of its own
    (250, "connect login fetch", {"ticker": 300})])  # it has no period
def test_a_periodic_thread_that_is_joined_is_charged_for_the_wait_alone(tmp_path, joined_at, sleeps, expected):
    s = Schedule(tmp_path, "main", switch_records=True)
    s.start(10, 2, 1, "ticker")
    s.work(1, 0, joined_at * MS, "main work")
    for tick, name in enumerate(sleeps.split()):
        s.wait(2, tick * 100 * MS + 30, (tick + 1) * 100 * MS, f"tick {name}")
    s.end(300 * MS + 10, 2)
    s.leave(joined_at * MS + 10, 1, "main pthread_join")
    s.come_back(300 * MS + 20, 1)
    s.end(300 * MS + 30, 1)
    assert elapsed(s.imported(), "comm") == expected
