"""The events `resident` and `resident-at-end`."""
import json
import os
import random
import re
import subprocess

import pytest
from memory import ANONYMOUS, FILE, FILE_START, HEAP, PAGE, Memory
from profiles import report
from scenes import PID
from support import DATA, can_record, compile_c, imported, perfdata

MIB = 1 << 20
HOLDS = {"keeps": 3, "unmaps": 0, "advises": 1, "breaks": 1, "moves": 1, "replaces": 0, "only_reads": 0,
         "populates": 5, "has_huge_pages": 4, "copies": 1}


def held(path, *flags, event="resident", key="function", unit=PAGE):
    return {row[key]: row["self_period"] / unit for row in report(path, "--event", event, *flags) if row["self_period"]}


@pytest.fixture
def server(tmp_path):
    """`load` keeps 10 pages. `scratch` has 30 from 10 ms to 20 ms, and `leak` gains 5 at 30 ms."""
    memory = Memory(tmp_path)
    memory.touch("main load", range(10))
    memory.at(10)
    memory.touch("main serve scratch", range(100, 130))
    memory.at(20)
    memory.unmap(100, 30)
    memory.at(30)
    memory.touch("main serve leak", range(200, 205))
    memory.at(40)
    memory.exit(0)
    return memory.imported()


def test_the_peak_of_a_range(server):
    assert held(server.path) == {"load": 10, "scratch": 30}
    assert held(server.path, "--from=0.025") == held(server.path, event="resident-at-end") == {"load": 10, "leak": 5}
    assert held(server.path, "--to=0.005") == held(server.path, "--to=0.025", event="resident-at-end") == {"load": 10}
    assert held(server.path, "--from=0.012", "--to=0.013") == {"load": 10, "scratch": 30}
    assert held(server.path, "--below=serve") == {"scratch": 30}


def test_memory_over_time(server):
    assert held(server.path, "--by=time/0.012", key="time") == {0: 40, .012: 40, .024: 15, .036: 15}
    text = perfdata("report", server.path, "--event=resident", "--by=time/0.012")
    assert text.stdout.startswith("resident: 160 KiB at the peak") and "whole pages" in text.stderr
    assert re.search(r"Memory +Time\n.* 160 KiB +0\.000 s #{40}\n.*\n.* 60\.0 KiB +0\.024 s #{15}\n", text.stdout)


def test_it_is_an_event_everywhere(server, tmp_path):
    def export(format):
        return perfdata("export", server.path, "--event=resident", "--format", format, "-o-").stdout
    assert sorted(export("folded").splitlines()) == [f"main;main;load {10 * PAGE}",
                                                     f"main;main;serve;scratch {30 * PAGE}"]
    assert json.loads(export("speedscope"))["profiles"][0]["unit"] == "bytes"
    assert json.loads(export("firefox"))["threads"][0]["samples"]["weightType"] == "bytes"
    perfdata("flamegraph", server.path, "--event=resident", "-o", tmp_path / "a.svg")
    assert "scratch (75.00%)" in (tmp_path / "a.svg").read_text()
    twice = imported(server.path, server.path, output=tmp_path / "twice.db")
    assert held(twice.path, "--sum") == {"load": 20, "scratch": 60}
    assert twice.rows("SELECT recording_id, freed, sum(bytes) / 4096 FROM resident GROUP BY 1, 2") == [
        (1, 0, 15), (1, 1, 30), (2, 0, 15), (2, 1, 30)]


def test_a_recording_without_frees_gets_the_command(tmp_path):
    memory = Memory(tmp_path, frees=False)
    memory.touch("main", range(3))
    for path, lack in (memory.imported().path, "calls that free"), (DATA / "demo.data", "page faults"):
        error = perfdata("report", path, "--event=resident", status=2).stderr
        assert lack in error and "perfdata record --for memory" in error and "perf record" in error


def test_what_the_kernel_counts_beyond_is_unexplained(tmp_path):
    memory = Memory(tmp_path, counts=True)
    memory.touch("main huge", [512 + 7])
    memory.count(512)
    memory.touch("main reads_zeros", [0])
    memory.touch("main reads_file", [20], start=FILE_START)
    memory.count(16, FILE)
    memory.call("brk", 0, result=HEAP)
    memory.count(512 + 100)
    memory.call("brk", 0, result=HEAP)
    memory.exit(0)
    assert held(memory.imported().path) == {"huge": 512, "reads_file": 16, "[unexplained]": 100}


@pytest.mark.parametrize("earlier", [40, 300, 100000])
@pytest.mark.parametrize("member", [ANONYMOUS, FILE])
def test_the_first_fault_does_not_get_the_memory_from_before_the_recording(tmp_path, member, earlier):
    memory = Memory(tmp_path, counts=True)
    for page in range(3):
        memory.touch("main later", [page], start=FILE_START if member == FILE else HEAP)
        memory.count(earlier + page + 1, member)
    memory.call("brk", 0, result=HEAP)
    assert held(memory.imported().path) == {"later": 3, "[unexplained]": earlier}


def test_nor_does_the_first_call(tmp_path):
    memory = Memory(tmp_path, counts=True)
    memory.sample("syscalls:sys_enter_madvise", "main trim", 0, 0, HEAP, 200 * PAGE, 4)
    memory.count(300)
    memory.sample("syscalls:sys_exit_madvise", "main trim", 0, 0, 0)
    memory.touch("main later", [0])
    memory.count(301)
    assert held(memory.imported().path) == {"later": 1, "[unexplained]": 300}


@pytest.mark.parametrize("lost, is_reported", [(100, True), (100000, True), (100000, False)])
def test_a_fault_does_not_get_the_memory_of_lost_faults(tmp_path, lost, is_reported):
    memory = Memory(tmp_path, counts=True)
    memory.touch("main first", [0])
    memory.count(1)
    if is_reported:
        memory.r.add(2, memory.r.words([100, 2 * lost]))
    memory.touch("main later", [1 + lost])
    memory.count(2 + lost)
    memory.call("brk", 0, result=HEAP)
    assert held(memory.imported().path) == {"first": 1, "later": 1, "[unexplained]": lost}


def test_a_sampled_fault_stands_for_its_period(tmp_path):
    memory = Memory(tmp_path, period=31)
    memory.touch("main keep", range(0, 310, 31))
    memory.unmap(0, 155)
    assert held(memory.imported().path, event="resident-at-end") == {"keep": 155}


@pytest.mark.parametrize("seed", range(6))
def test_against_a_plain_model(tmp_path, seed):
    """In the model, a page is a list of its owner's name, which the processes that share it all have."""
    chance, memory, spaces, peak = random.Random(seed), Memory(tmp_path), {0: {}}, {}

    def census():
        owners = [page[0] for page in {id(page): page for space in spaces.values() for page in space.values()}.values()]
        return {name: owners.count(name) for name in set(owners)}
    for step in range(1, 300):
        process, first, count = chance.choice(list(spaces)), chance.randrange(1500), chance.randrange(1, 700)
        space, kind = spaces[process], chance.choice("tttttumafe")
        span = [page for page in space if first <= page < first + count]
        if kind == "t":
            name, pages = f"f{step % 7}", range(first, first + count, 23)
            for page in pages:
                sharers = sum(other.get(page) is space.get(page, 0) for other in spaces.values())
                moved = sum(space.get(page) is held_page for other in spaces.values() if other is not space
                            for held_page in other.values())
                space[page] = space[page] if sharers == 1 and not moved else [name]
            memory.touch(f"main {name}", pages, process)
        elif kind in "ua":
            memory.call(*(["munmap"] if kind == "u" else ["madvise"]), HEAP + first * PAGE, count * PAGE,
                        *[4] * (kind == "a"), process=process)
            spaces[process] = {page: owner for page, owner in space.items() if page not in span}
        elif kind == "m":
            to = first + count + chance.randrange(100)
            memory.call("mremap", HEAP + first * PAGE, count * PAGE, count * PAGE, result=HEAP + to * PAGE,
                        process=process)
            spaces[process] = {**{page: owner for page, owner in space.items() if page not in span
                                  and not to <= page < to + count}, **{page - first + to: space[page] for page in span}}
        elif kind == "f" and len(spaces) < 4:
            memory.fork(step, process)
            spaces[step] = dict(space)
        elif kind == "e" and process:
            memory.exit(process)
            del spaces[process]
        peak = max(peak, census(), key=lambda counts: sum(counts.values()))
    db = memory.imported()
    assert sum(held(db.path).values()) == sum(peak.values())
    assert dict(db.rows("SELECT function, sum(bytes) / 4096 FROM resident r JOIN samples s ON s.id = sample_id "
                        "WHERE end_ns IS NULL GROUP BY 1")) == census()


def test_a_filter_of_threads_has_its_own_peak(tmp_path):
    memory = Memory(tmp_path)
    memory.fork(1)
    memory.touch("main early", range(5), process=1)
    memory.exit(1)
    memory.touch("main late", range(9))
    path = memory.imported().path
    assert held(path) == {"late": 9} and held(path, f"--pid={PID + 1}") == {"early": 5}


@pytest.mark.parametrize("kernel, zeros", [("6.1", .7), ("6.12", 0)])
def test_a_real_kernel(kernel, zeros):
    """Before Linux 6.2 the count lags, so some pages that were only read pass for resident."""
    found = held(DATA / "memory" / f"linux-{kernel}.data.xz", "--debug-dir", DATA / "memory", unit=MIB)
    assert {name: found.get(name, 0) for name in HOLDS} == {
        name: pytest.approx(size, abs=.1 + zeros * (name == "only_reads")) for name, size in HOLDS.items()}


def test_record_for_memory(tmp_path):
    if not can_record("-e", "kmem:rss_stat", "-e", "syscalls:sys_enter_munmap"):
        pytest.skip("cannot record tracepoints here")
    program = compile_c(tmp_path / "holds", (DATA / "memory" / "holds.c").read_text())
    assert "--event resident" in perfdata("record", "--for=memory", "-o", tmp_path / "r", program).stderr
    found = held(tmp_path / "r", "--no-inline", unit=MIB)
    assert {name: found.get(name, 0) for name in HOLDS} == {
        name: pytest.approx(size, abs=.6) for name, size in HOLDS.items()}


def test_attaching_to_a_process_that_holds_memory(tmp_path):
    if not can_record("-e", "kmem:rss_stat", "-e", "syscalls:sys_enter_munmap"):
        pytest.skip("cannot record tracepoints here")
    program = compile_c(tmp_path / "holds", r"""
        #include <stdio.h>
        #include <stdlib.h>
        static inline __attribute__((always_inline)) void touch(long size) {
            volatile char *bytes = malloc(size);
            for (long at = 0; at < size; at += 4096) bytes[at] = 1;
        }
        __attribute__((noinline)) void later(void) { touch(8 << 20); }
        int main(int count, char **words) {
            touch(64 << 20);
            puts("ready");
            fflush(stdout);
            FILE *until_done = fopen(words[1], "w");
            later();
            return fclose(until_done);
        }""")
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen([program, tmp_path / "fifo"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            perfdata("record", "--for=memory", "-o", tmp_path / "r", "-p", process.pid, "--", "cat", tmp_path / "fifo",
                     status=None)
        finally:
            process.kill()
    found = held(tmp_path / "r", "--no-inline", unit=MIB)
    assert (found["later"], found["[unexplained]"]) == (pytest.approx(8, abs=2.1), pytest.approx(65, abs=3))
