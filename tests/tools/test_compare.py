"""`perfdata compare`, with the real perf where that is allowed, and with stand-ins for one that fails.

Verdicts rest on page faults, whose number is known, and so do not depend on what else the machine does.
"""
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import time

import pytest
from diffing import names
from support import PERFDATA, Database, can_record, compile_c, perfdata, run

SPIN = """#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
static _Alignas(65536) volatile char page[65536];
static inline __attribute__((always_inline)) void spin(long milliseconds) {
    for (long faults = 0; faults < 20 * milliseconds; faults++, madvise((void *)page, sizeof page, MADV_DONTNEED))
        *page = 1;
    for (clock_t end = clock() + milliseconds * 1000; clock() < end;)
        for (volatile int i = 0; i < 50000; i++);
}
__attribute__((noinline)) void steady(void) { spin(60); }
__attribute__((noinline)) void varied(long milliseconds) { spin(milliseconds); }
int main(int argc, char **argv) { steady(); varied(atol(argv[1])); puts("its own output"); }
"""
SERVICE = """#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) void fetch_settings(long milliseconds) { usleep(1000 * milliseconds); }
__attribute__((noinline)) void fill_cache(long mebibytes) {
    volatile char *rows = mmap(0, (mebibytes << 20) + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < mebibytes << 20; i += 4096) rows[i] = 1;
}
/* service SLEEP MEMORY WORKERS EACH: the workers live until all have their memory, and somewhat longer. */
int main(int argc, char **argv) {
    int ready[2];
    fill_cache(atol(argv[2]));
    pipe(ready);
    for (long i = argc > 3 ? atol(argv[3]) : 0; i--;)
        if (!fork()) { fill_cache(atol(argv[4])); close(ready[1]); read(ready[0], ready, 1); sleep(1); _exit(0); }
    close(ready[1]);
    fetch_settings(atol(argv[1]));
    while (wait(0) > 0);
}
"""
FAULTS = "--perf-flags=-e page-faults:u -c 1 -g", "--measure=cpu"


@pytest.fixture
def compare(tmp_path, monkeypatch):
    if not can_record("-e", "cpu-clock", "-g"):
        pytest.skip("cannot run perf record here")
    compile_c(tmp_path / "spin", SPIN, "-O1", "-fno-omit-frame-pointer")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.chdir(tmp_path)
    yield lambda base, head, *flags, **options: perfdata("compare", "--base", base, "--head", head, *flags, **options)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("mode", [[], ["--together"]], ids=["turns", "together"])
def test_a_regression_ends_the_runs(compare, tmp_path, mode):
    result = compare("./spin 20", "./spin 100", *FAULTS, *mode, "--no-inline", "-o", "a.json", "-o", "a.html", status=1)
    found = json.loads((tmp_path / "a.json").read_text())
    assert result.stdout.startswith("FAIL") and "its own output" not in result.stdout + result.stderr
    assert "varied" in names(found["regressions"]) and found["paired"] and found["conclusive"]
    assert len(re.findall(r"pair \d+ of at most 30", result.stderr)) == found["events"][0]["base_runs"] < 30
    assert 'class="verdict bad">FAIL' in (tmp_path / "a.html").read_text()


@pytest.fixture
def service(compare, tmp_path):
    compile_c(tmp_path / "service", SERVICE, "-O0")

    def judged(base, head, *flags, status):
        result = compare(f"./service {base}", f"./service {head}", "--format=json", *flags, status=status)
        return json.loads(result.stdout)
    return judged


def totals(found):
    return {event["measure"]: event["total"] for event in found["events"]}


def test_more_memory_names_its_holder(service):
    found = service("0 40", "0 80", "--measure=memory", status=1)
    assert names(found["regressions"]) == ["fill_cache"] and list(totals(found)) == ["memory"]
    assert totals(found)["memory"]["head"] - totals(found)["memory"]["base"] == pytest.approx(40 << 20, rel=.05)
    assert totals(found)["memory"]["base"] < 60 << 20  # none of perf's or of perfdata's own


def test_the_memory_of_several_processes_adds_up_and_shared_pages_count_once(service):
    memory = totals(service("0 30 1 20", "0 30 4 20", "--measure=memory", "--max-runs=1", status=None))["memory"]
    assert (memory["base"], memory["head"]) == (pytest.approx(51 << 20, rel=.1), pytest.approx(111 << 20, rel=.1))


@pytest.mark.parametrize("mode", [[], ["--together"]], ids=["turns", "together"])
def test_a_longer_sleep_fails_by_default(service, tmp_path, mode):
    found = service("50 0", "650 0", "--save=runs.db", *mode, status=1)
    assert list(totals(found)) == ["cpu", "elapsed", "memory"] and totals(found)["elapsed"]["verdict"] == "regression"
    if can_record("-e", "context-switches:k"):
        assert "[blocked in fetch_settings]" in names(found["regressions"])
    again = json.loads(perfdata("diff", "runs.db", "--format=json", status=1).stdout)
    assert [total["head"] for total in totals(again).values()] == [total["head"] for total in totals(found).values()]
    kinds = Database(tmp_path / "runs.db").rows("SELECT DISTINCT cpu_time_ns > 0, elapsed_ns > 0 FROM recordings")
    assert kinds == ([(1, None), (None, 1)] if mode else [(1, 1)])


@pytest.mark.parametrize("mode", [[], ["--together"]], ids=["turns", "together"])
def test_a_command_that_hangs_is_stopped(compare, tmp_path, mode):
    result = compare(":", "echo $$ >pid; exec sleep 100", "--max-time=1", *mode, status=2, timeout=60)
    assert "the head command was stopped" in result.stderr and not result.stdout
    assert not pathlib.Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


@pytest.mark.parametrize("flag", ["-o", "--save"])
@pytest.mark.parametrize("path", ["absent/a.html", "scratch"])
def test_an_output_is_checked_before_any_run(compare, tmp_path, flag, path):
    assert path in compare("touch ran", "touch ran", flag, path, status=2).stderr and not (tmp_path / "ran").exists()


def test_a_pass_ends_them_too(compare):
    result = compare("./spin 20", "./spin 20", *FAULTS, "--min-change=60", "--min-impact=30")
    assert result.stdout.startswith("PASS") and "pair 30" not in result.stderr


@pytest.mark.parametrize("limit, pairs", [("--max-runs=2", 2), ("--max-time=0", 1)])
def test_inconclusive_at_a_limit(compare, limit, pairs):
    result = compare("./spin 20", "./spin 20", *FAULTS, limit)
    assert result.stdout.startswith("INCONCLUSIVE") and "smallest detectable change" in result.stdout
    assert "may have grown by up to" in result.stdout
    assert result.stderr.count(" of at most ") == pairs and "--together" in result.stderr


def test_saved_runs_remember_their_pairs_and_their_exact_time(compare, tmp_path):
    flags = "--save=runs.db", "--perf-flags=-e cpu-clock:u -F 200", "--format=json", "--head-tag=commit=2"
    found = json.loads(compare("./spin 20", "./spin 20; ./spin 0", "--max-runs=2", "--measure=cpu", *flags,
                               status=None).stdout)
    db, total = Database(tmp_path / "runs.db"), found["events"][0]["total"]
    times = dict(db.rows("SELECT label, avg(cpu_time_ns) FROM recordings GROUP BY 1"))
    assert (total["base"], total["head"]) == (pytest.approx(times["base"]), pytest.approx(times["head"]))
    assert times["base"] > 80e6 and times["head"] > 140e6  # with the second program's
    again = json.loads(perfdata("diff", db.path, "--format=json", status=None).stdout)
    assert again["paired"] and again["events"][0]["total"]["head"] == total["head"]
    assert "commit=2" in again["head_name"] and perfdata("annotate", db.path, "steady").stdout
    later = json.loads(compare("./spin 20", "./spin 20", "--max-runs=1", *flags, status=None).stdout)
    assert later["events"][0]["base_runs"] == 1 and db.value("SELECT count(*) FROM recordings") == 6


def test_the_sides_take_turns_to_go_first(compare, tmp_path):
    compare("echo base >>log; ./spin 0", "echo head >>log; ./spin 0", *FAULTS, "--max-runs=2")
    assert (tmp_path / "log").read_text().split() == ["base", "head", "head", "base"]


def test_together_is_at_once_and_pinned(compare, tmp_path):
    cpu = min(os.sched_getaffinity(0))
    commands = [f"grep Cpus_allowed_list /proc/self/status >{own}; until [ -e {other} ]; do sleep .01; done; ./spin 0"
                for own, other in ("ab", "ba")]
    compare(*commands, "--measure=cpu", f"--together={cpu}", "--max-runs=1", status=None)
    assert {(tmp_path / name).read_text().split()[1] for name in "ab"} == {str(cpu)}


@pytest.mark.parametrize("command, words", [
    ("printf 'no \\033input' >&2; exit 3", r"| no \x1binput"), ("exit 1", "the head command failed with status 1"),
    ("kill -KILL $$", "the head command"), ("./absent", "not found")])
def test_a_command_that_fails(compare, command, words):
    result = compare("sleep 100", command, "--together", status=2, timeout=60)
    assert words in result.stderr and not result.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_child(compare, tmp_path, number):
    stubborn = "trap '' INT TERM; (setsid sleep 100 & echo $! >>pids); sleep 100 & echo $! $$ >>pids; wait"
    (tmp_path / "pids").touch()
    process = subprocess.Popen([PERFDATA, "compare", "--together", "--base", stubborn, "--head", stubborn],
                               stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while len(pids := (tmp_path / "pids").read_text().split()) < 6 and process.poll() is None:
        time.sleep(.02)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == -number and not [pid for pid in pids if pathlib.Path("/proc", pid).exists()]
    assert run("pgrep", "-f", tmp_path / "scratch", status=1).stdout == ""  # nor any perf


def test_it_ends_nothing_that_it_did_not_start(compare, tmp_path):
    """It inherits one child from the shell, which leaves another behind."""
    run("bash", "-c", f"""exec {PERFDATA} compare --base 'touch began; ./spin 0' --head './spin 0' \\
        {shlex.join(FAULTS)} --max-runs=2 > >(until [ -e began ]; do sleep .01; done; (cat <&0 >log &))""")
    assert (tmp_path / "log").read_text().startswith("INCONCLUSIVE")


@pytest.mark.parametrize("script, words", [
    (None, "apt install linux-perf"),
    ("echo 'No permission to enable cpu-clock event.'; exit 255", "--cap-add PERFMON"),
    ("echo 'unknown option'; exit 129", "--perf-flags")])
def test_a_perf_that_does_not_work(tmp_path, script, words):
    if script:
        (tmp_path / "perf").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "perf").chmod(0o755)
    result = perfdata("compare", "--base=:", "--head=:", status=2, env={**os.environ, "PATH": str(tmp_path)})
    assert words in result.stderr


@pytest.mark.parametrize("flags, words", [
    (["--base=a"], "two commands"), (["--base", "./a", "b", "--head=c"], "in quotes"),
    (["--together=100000"], "cannot be used"), (["--save", __file__], "not a database"),
    (["--base=a", "--head=b", "--base-label=head"], "different labels")])
def test_bad_requests(flags, words):
    assert words in perfdata("compare", *flags, status=2).stderr
