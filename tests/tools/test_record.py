"""`perfdata record`, with the real perf where that is allowed, and with a stand-in for one that refuses."""
import os
import pathlib
import shlex
import signal
import subprocess
import time

import pytest
from support import PERFDATA, can_record, compile_c, imported, perfdata, run

PROBES = pathlib.Path("/sys/kernel/tracing/uprobe_events")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Installs a perf that runs some shell, with its arguments in $*."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def install(script):
        (tmp_path / "perf").write_text(f'#!/bin/bash\nprintf "%s\\n" "$@" >words\n{script}\n')
        (tmp_path / "perf").chmod(0o755)
    return install


def words():
    return pathlib.Path("words").read_text().splitlines()


def test_it_prints_the_command_that_it_runs(stand_in):
    stand_in('[[ $* == */dev/null* ]] || exit 7')
    result = perfdata("record", "--for", "latency", "-o", "a b", "echo", "-n", "it's $x", status=7)
    (line,) = [line for line in result.stderr.splitlines() if "running" in line]
    assert shlex.split(line)[3:] == words() and words()[-6:] == ["-o", "a b", "--", "echo", "-n", "it's $x"]
    assert {"mono", "--buildid-mmap", "--switch-events", "sched:sched_waking/call-graph=fp/"} <= set(words())
    assert not {"-F", "-g", "--call-graph"} & set(words())


def test_it_asks_for_less_until_perf_agrees(stand_in):
    stand_in("""[[ $* != *sched:* ]] || { echo 'No permissions to read /sys/kernel/tracing'; exit 129; }
        [[ $* != *buildid-mmap* ]] || { echo 'Failed: no support to record build id in mmap events'; exit 1; }
        [[ $* == *--user-callchains* ]] || { echo 'Access to performance monitoring is limited'; exit 255; }
        [[ $* != *' -m '* || $* == *' -m 1M'* ]] || { echo 'Permission error mapping pages.'; exit 255; }""")
    result = perfdata("record", "--for", "latency", "--", "true")
    assert "will lack where threads waited" in result.stderr and "ulimit -l" in result.stderr
    assert {"1M", "--switch-events", "--user-callchains"} <= set(words()) and "--buildid-mmap" not in words()


@pytest.mark.parametrize("refused, message", [
    ("-z", "Error: unknown switch \\`z'"), ("-r", "Could not set realtime priority."), ("-", "")])
def test_perf_is_helped_to_keep_up_with_page_faults(stand_in, refused, message):
    stand_in(f'[[ $* != *" {refused} "* ]] || {{ echo "{message}"; exit 255; }}')
    perfdata("record", "--for", "memory", "--", "true")
    assert {"-z", "-r", "kmem:rss_stat"} & set(words()) == {"-z", "-r", "kmem:rss_stat"} - {refused}


def test_a_refusal_gets_its_remedy(stand_in):
    stand_in("echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid'; exit 255")
    assert "--cap-add PERFMON" in perfdata("record", "true", status=2).stderr
    assert "install it with" in perfdata("record", "/bin/true", status=2, env={"PATH": "/nowhere"}).stderr


@pytest.mark.parametrize("flags, text", [
    ([], "give a command"), (["-o", "-", "true"], "must go to a file"), (["-o", "a.db", "true"], "is a database"),
    (["-p", "2147483647"], "no process"), (["-p", "redis"], "numbers"), (["--for", "disk", "true"], "latency"),
    (["nowhere"], "not on PATH"), (["./nowhere"], "cannot run"), (["-o", "no/a", "true"], "cannot write no/a"),
    (["--span", "nothing", "true"], "no function 'nothing'"), (["--span", "f", "./perf"], "not a compiled program")])
def test_bad_requests_run_nothing(stand_in, tmp_path, flags, text):
    stand_in("")
    (tmp_path / "a").write_text("main 1\n")
    imported(tmp_path / "a")
    assert text in perfdata("record", *flags, status=2).stderr and not (tmp_path / "words").exists()


@pytest.fixture
def record(tmp_path, monkeypatch):
    if not can_record("-e", "sched:sched_switch") or not os.access(PROBES, os.W_OK):
        pytest.skip("cannot run perf record with uprobes here")
    monkeypatch.chdir(tmp_path)

    def record(*arguments, **options):
        result = perfdata("record", *arguments, **options)
        group = result.stderr.split("perfdata_")[1].split(":")[0]
        assert f"perfdata_{group}/" not in PROBES.read_text()
        return imported(tmp_path / "perf.data")
    return record


@pytest.mark.parametrize("purpose, event", [("cpu", "cpu-clock"), ("latency", "off-cpu"), ("memory", "page-faults")])
def test_every_command_has_its_arguments(record, purpose, event):
    db = record("--for", purpose, "sh", "-c", "for i in $(seq 40); do /bin/true $i; done; exit 3", status=3)
    assert db.column("SELECT command FROM processes WHERE comm = 'true' ORDER BY start_ns") == [
        f"/bin/true {number}" for number in range(1, 41)]
    assert event in db.column("SELECT name FROM events")
    assert db.rows("SELECT lost_samples, wall_offset_ns IS NOT NULL FROM recordings") == [(0, 1)]


CALLS = """#include <stdlib.h>
#include <unistd.h>
#include <sys/sdt.h>
#define STEP __attribute__((noipa))
volatile int sink;
STEP void nap(void) { usleep(1000); sink++; }
STEP int walk(int n) { if (n) sink += walk(n - 1); else nap(); return sink; }
STEP void jumps(void) { sink++; nap(); }
STEP void choose(int n) {
    switch (n) { case 0: sink = 3; return; case 1: sink *= 7; return; case 2: sink ^= 9; return; case 3: sink++; break;
                 case 4: sink /= 3; return; case 5: sink -= 8; break; }
    sink <<= 1;
}
int main(int argc, char **argv) {
    for (int i = 0; i < atoi(argv[1]); i++) {
        DTRACE_PROBE(app, query__start);
        walk(2), jumps(), choose(i);
        DTRACE_PROBE(app, query__done);
    }
}
"""


def test_spans_of_functions_and_of_usdt_probes(record, tmp_path):
    program = compile_c(tmp_path / "a b", CALLS, "-O2")
    db = record("--span=walk", "--span=jumps", "--span=choose", f"--span=query@{program}", program, "7")
    assert db.rows("SELECT name, count(*), min(duration_ns) >= 1e6 FROM spans GROUP BY 1") == [
        ("choose", 7, 0), ("jumps", 7, 1), ("query", 7, 1), ("walk", 21, 1)]
    assert db.column("SELECT name FROM events WHERE name LIKE '%return'") == ["probe:jumps__return"]
    folded = perfdata("export", db.path, "--format", "folded", "--event", "off-cpu", "--span", "walk").stdout
    assert "main;walk;walk;walk;nap" in folded


def test_a_loop_at_a_functions_start_is_refused(tmp_path):
    program = compile_c(tmp_path / "a", "void f(volatile int *p) { while (--*p); } int main(void) {}", "-O2",
                        "-fcf-protection=none")
    assert "f jumps back to its first instruction" in perfdata("record", "--span", "f", program, status=2).stderr


THROWS = """volatile int sink;
namespace app {
__attribute__((noipa)) void serve(int n) { if (n % 2) throw n; sink++; }
__attribute__((noipa)) void forward(int n) { serve(n); }
}
int main() { for (int i = 0; i < 300; i++) try { app::forward(i); } catch (int) {} }
"""


def test_an_exception_passes_through_a_span(record, tmp_path):
    program = compile_c(tmp_path / "a", THROWS, "-O2", compiler="g++", suffix=".cc")
    db = record("--span", "app::serve", program)
    assert db.value("SELECT count(*) FROM spans") == 150
    assert "app__serve: 150 spans" in perfdata("spans", db.path, "--span", "app::serve").stdout
    assert "would kill the program" in perfdata("record", "--span", "app::forward", program, status=2).stderr


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_probes_go_however_it_ends(record, tmp_path, number):
    program = compile_c(tmp_path / "a", CALLS, "-O2")
    with subprocess.Popen([program, "99999"]) as server:
        try:
            with subprocess.Popen([PERFDATA, "record", "--span", "walk", "-p", str(server.pid)],
                                  stderr=subprocess.DEVNULL) as process:
                wait_until(lambda: (tmp_path / "perf.data").exists() and os.path.getsize("perf.data") > 1000)
                assert f"perfdata_{process.pid}/walk" in PROBES.read_text()
                process.send_signal(number)
                assert process.wait(60) == (-number if number == signal.SIGKILL else 0)
            wait_until(lambda: f"perfdata_{process.pid}/" not in PROBES.read_text())
            assert server.poll() is None
        finally:
            server.kill()
    run(PERFDATA, "info", "perf.data")
