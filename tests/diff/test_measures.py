"""Elapsed time and peak memory in a diff, and one regression for one cause."""
import contextlib
import json
import random
import re
import sqlite3

import pytest
from diffing import PROGRAM, Lab, names, scaled
from memory import PAGE, Memory
from scheduling import PREEMPTED, Schedule
from support import imported, perfdata

MS = 1000


def with_totals(path, cpu=None, elapsed=None, memory=None):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE _recordings SET cpu_time_ns = ?", [cpu])
        if elapsed:
            db.execute("INSERT INTO _usage SELECT id, ?, ? FROM _recordings", [elapsed, memory])
    return path


def job(folder, work=100, sleep=10, preempted=0, idle=0, in_parallel=None, memory=50 << 20):
    """A run that computes, sleeps and is preempted for so many milliseconds. A helper computes for 100 more, beside it
    or while it waits for a lock."""
    folder.mkdir()
    schedule, now = Schedule(folder, "main", *["pool"] * idle, "helper"), MS
    schedule.wait(1, 10, now - 1, "main start")
    for thread in range(2, 2 + idle):
        schedule.wait(thread, 20, (work + sleep) * MS, "worker next_task")
    if in_parallel is not None:
        schedule.wait(2, 10, now - 1, "helper start")
        schedule.work(2, now, now + 100 * MS, "helper index")
        schedule.leave(now + 100 * MS + 1, 2, "helper start")
    if in_parallel is False:
        schedule.wait(1, now + 1, now := now + 100 * MS, "main update_table", waker=2, by="helper")
    schedule.work(1, now, now := now + work * MS, "main compute")
    schedule.wait(1, now + 2, now := now + sleep * MS, "main fetch_settings")
    if preempted:
        schedule.leave(now + 5, 1, "main compute", PREEMPTED)
        schedule.come_back(now := now + preempted * MS, 1)
    schedule.work(1, now, now := now + MS, "main")
    cpu = (work + 1 + 100 * (in_parallel is not None)) * 10**6
    return with_totals(schedule.imported().path, cpu, now * 1000, memory)


@pytest.fixture
def judge(tmp_path):
    def judged(base, head, *flags, status=1, runs=5, format="json"):
        """A side is the keywords of a job, or a function that gives them."""
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        sides = [[f"--{name}", *(job(folder / f"{name}{run}", **(side() if callable(side) else side))
                                 for run in range(runs))] for name, side in (("base", base), ("head", head))]
        text = perfdata("diff", *sides[0], *sides[1], "--format", format, *flags, status=status).stdout
        return json.loads(text) if format == "json" else text
    return judged


def causes(found):
    return [(change["event"], change["function"]) for change in found["regressions"]]


def test_a_longer_wait(judge):
    assert causes(judge({}, {"sleep": 30})) == [("elapsed", None), ("elapsed", "[blocked in fetch_settings]")]
    assert judge({}, {"sleep": 30}, "--measure=cpu,memory", status=0)["passed"]
    assert judge({}, {"sleep": 30}, "--min-change=elapsed=25", status=0)["passed"]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_the_three_totals_come_first(judge, format):
    text = judge({}, {"sleep": 30}, format=format, runs=3)
    assert re.search(r"FAIL: 1 regression, in elapsed time(?s:.*)REGRESSION.*% to .*elapsed time.*\n"
                     r".*processor time.*\n.*50\.0 MiB.*peak memory(?s:.*)"
                     r"lengthens the critical path by 20\.0 ms", text)


def test_a_busy_machine_neither_hides_a_wait_nor_makes_one(judge):
    chance = random.Random(1)

    def busy(sleep):
        return lambda: {"sleep": sleep, "work": chance.randrange(95, 110), "preempted": chance.randrange(1, 150)}
    found = judge(busy(10), busy(22), runs=12)
    elapsed = found["events"][1]
    assert names(found["regressions"]) == ["[blocked in fetch_settings]"]
    assert elapsed["total"]["low"] < 0 < elapsed["adjusted"]["low"] and elapsed["adjusted"]["high"] < .15
    assert judge(busy(10), busy(10), runs=12, status=0)["passed"]


def test_work_that_is_no_longer_parallel_names_who_waits(judge):
    found = judge({"in_parallel": True}, {"in_parallel": False})
    assert causes(found) == [("elapsed", None), ("elapsed", "index")]
    assert found["regressions"][1]["waits"] == [{"function": "update_table", "gain": pytest.approx(1e8, rel=.01)}]


def test_what_does_not_lengthen_the_run_passes(judge):
    assert judge({}, {"idle": 3}, status=0)["passed"]
    assert judge({}, {"work": 70, "sleep": 40}, status=0)["passed"]


def test_more_work_is_one_regression_of_processor_time(judge):
    found = judge({}, {"work": 200})
    assert {event for event, _ in causes(found)} == {"cpu-clock"} and names(found["regressions"]) == ["compute"]
    assert found["events"][1]["total"]["verdict"] == "regression"
    assert found["events"][1]["total"]["part_of"]["event"] == "cpu-clock"


def test_memory_without_faults_has_only_its_total(judge):
    found = judge({}, {"memory": 56 << 20})
    assert causes(found) == [("resident", None)] and "only the total of peak memory" in " ".join(found["notes"])
    assert judge({"memory": 1 << 20}, {"memory": 1400 << 10}, status=0)["passed"]


def test_assertions_see_a_measure_only_if_they_name_it(judge, tmp_path):
    (tmp_path / "budget").write_text("""measure = Memory, cpu elapsed
min-change = memory=20
assert = SELECT count(*) = 1 FROM totals
assert = SELECT head = 56 << 20 FROM totals WHERE event = 'resident'
assert = SELECT head_total < 11e6 FROM functions WHERE event = 'elapsed' AND function = 'fetch_settings'
""")
    assert judge({}, {"memory": 56 << 20}, "--budget", tmp_path / "budget", status=0)["passed"]
    assert "not a measure" in perfdata("diff", "a", "b", "--measure=rss", status=2).stderr


def test_plain_recordings_of_memory(tmp_path):
    def side(name, cached):
        memory = Memory(tmp_path)
        memory.touch("main load", range(2000))
        memory.touch("main scratch", range(4000, 4500))
        memory.touch("main fill_cache malloc", range(8000, 8000 + cached))
        memory.exit(0)
        return imported(*[memory.imported(name=name).path] * 5, output=tmp_path / f"{name}s.db").path
    found = json.loads(perfdata("diff", side("a", 10), side("b", 510), "--format=json", status=1).stdout)
    assert [event["name"] for event in found["events"]] == ["page-faults", "resident"]
    assert found["events"][1]["total"]["head"] == 3010 * PAGE and len(names(found["regressions"])) == 1
    assert "fill_cache" in found["regressions"][-1]["path"]


def kernel_side(folder, counts, **totals):
    folder.mkdir()
    schedule, now = Schedule(folder, "main"), 0
    for stack, count in counts.items():
        schedule.work(1, now, now := now + count * MS, stack)
    path = with_totals(schedule.imported().path, **totals)
    return imported(*[path] * 5, output=folder / "runs.db").path


def test_the_kernels_functions_are_listed_under_the_programs(tmp_path):
    base = {"main compute": 500, "main commit": 5}
    more = {f"main commit k:do_syscall_64 k:ext4_sync_file k:{name}": 40 for name in ("a", "b", "c")}
    sides = kernel_side(tmp_path / "a", base), kernel_side(tmp_path / "b", {**base, **more})
    found = json.loads(perfdata("diff", *sides, "--format=json", status=1).stdout)
    assert names(found["regressions"]) == ["commit"] and names(found["regressions"][-1]["parts"]) == ["a", "b", "c"]
    assert {change["part_of"]["function"] for change in found["others"] if change["verdict"]} == {"commit"}
    assert perfdata("diff", *sides, status=1).stdout.startswith("FAIL: 1 regression\n")


def test_a_shared_processors_interrupts_are_nobodys(tmp_path):
    base, interrupts = {"main compute": 500}, {"main compute k:asm_common_interrupt k:blk_done": 100}
    for name, head_ms in ("counted", 600), ("left-out", 500):
        sides = (kernel_side(tmp_path / f"a{name}", base, cpu=500 * 10**6),
                 kernel_side(tmp_path / f"b{name}", {**base, **interrupts}, cpu=head_ms * 10**6))
        assert json.loads(perfdata("diff", *sides, "--format=json").stdout)["events"][0]["total"]["change"] == 0


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_a_function_that_kept_its_share_is_no_cause(lab):
    slow = {**scaled(PROGRAM, 1.6), "main;render;draw": 179}
    assert lab.diff(PROGRAM, slow, runs=1)["passed"]
    assert names(lab.diff(PROGRAM, slow)["regressions"]) == [] and not lab.diff(PROGRAM, slow)["passed"]
    assert names(lab.diff(PROGRAM, {**slow, "main;parse": 1500}, runs=1)["regressions"]) == ["parse"]
    assert not lab.diff(PROGRAM, scaled(PROGRAM, 2.5), runs=1)["passed"]


def test_folded_counts_in_any_unit(tmp_path):
    def verdicts(unit):
        chance, files = random.Random(1), {}
        for side, factor in ("base", 1), ("head", 1.15):
            files[side] = [tmp_path / f"{side}{run}" for run in range(5)]
            for file in files[side]:
                file.write_text("".join(f"main;{name} {round(size * chance.gauss(1, .01)) * unit}\n"
                                        for name, size in (("a", 5e6 * factor), ("b", 9e6), ("c", 1e6))))
        found = json.loads(perfdata("diff", "--base", *files["base"], "--head", *files["head"], "--format=json",
                                    status=1).stdout)
        return [(change["function"], change["low"], change["high"]) for change in found["regressions"]]
    assert verdicts(1000) == [tuple(pytest.approx(part, abs=.001) for part in row) for row in verdicts(1)]
    (tmp_path / "large").write_text(f"main {2**40}\n")
    assert json.loads(perfdata("report", tmp_path / "large", "--format=json").stdout)[0]["self_samples"] == 2**40
