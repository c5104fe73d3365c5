"""One event under the names that different versions of perf give it."""
import json

import pytest
from diffing import Lab
from support import imported, perfdata
from synth import Event, Recording

PROGRAM = {"main;parse": 30, "main;draw": 20}
SAME = [["cycles", "cycles:ppp", "cpu/cycles/P", "cpu/cycles/PH", "cpu_core/cycles/", "armv8_pmuv3_0/cycles/P",
         "cpu-cycles:uk", "cpu/cycles,freq=99/", "cycles/call-graph=dwarf/"],
        ["cycles:Pu", "cpu/cycles/uP", "cycles:uH"],
        ["task-clock:ppp", "cpu-clock", "cpu-clock:pppH", "software/task-clock/", "cpu-clock/freq=999/"],
        ["cpu-clock:u", "task-clock:uppp"]]
DIFFERENT = [("cycles:u", "cycles"), ("cpu/cycles/k", "cycles:P"), ("cycles:G", "cycles"), ("cycles", "ref-cycles"),
             ("arm_dsu_0/cycles/", "cycles"), ("cpu/event=0x3c/", "cpu/event=0xc0/"), ("cpu-clock:u", "task-clock"),
             ("cpu/mem-loads,ldlat=30/P", "cpu/mem-loads,ldlat=300/P"), ("cycles", "task-clock")]


def runs_in_trend(database, *flags):
    return len(json.loads(perfdata("trend", database, "--format", "json", *flags).stdout)["runs"])


@pytest.mark.parametrize("names", SAME, ids=lambda names: names[0])
def test_an_upgrade_of_perf_keeps_runs_comparable(tmp_path, names):
    lab = Lab(tmp_path)
    runs = [lab.recording(PROGRAM, event=name) for name in names]
    history = lab.database(*runs * 3)
    for flags in [], ["--event", names[0].split(":")[0]], ["--event", names[1]]:
        event, = lab.diff(runs[0], history, *flags)["events"]
        assert event["head_runs"] == runs_in_trend(history, *flags) == 3 * len(names)


@pytest.mark.parametrize("names", DIFFERENT, ids=str)
def test_different_events_stay_apart(tmp_path, names):
    lab = Lab(tmp_path)
    runs = [lab.recording(PROGRAM, event=name) for name in names]
    assert "cannot be compared" in lab.refusal(*runs)
    assert runs_in_trend(lab.database(*runs * 6)) == 6


def recording_of(path, counts, type):
    events = [Event(name, type=type, config=config) for config, name in enumerate(counts)]
    r = Recording(*events)
    for event, count in zip(events, counts.values()):
        for _ in range(count):
            r.sample(7, 0x1000, event=event)
    return imported(r.write(path)).path


def samples(database, event):
    report = json.loads(perfdata("report", database, "--format", "json", "--event", event).stdout)
    return sum(row["self_samples"] for row in report)


def test_the_two_clocks_of_one_recording_stay_apart(tmp_path):
    both = recording_of(tmp_path / "r", {"cpu-clock:u": 3, "task-clock": 5}, type=1)
    assert (samples(both, "cpu-clock"), samples(both, "task-clock")) == (3, 5)
    both = recording_of(tmp_path / "r", {"cpu-clock": 3, "task-clock": 5}, type=1)
    assert [(event["name"], event["total"]["base"]) for event in Lab(tmp_path).diff(both, both)["events"]] == [
        ("cpu-clock", 3000), ("task-clock", 5000)]


def test_one_kind_of_core_is_not_the_other(tmp_path):
    hybrid = recording_of(tmp_path / "r", {"cpu_core/cycles/P": 3, "cpu_atom/cycles/P": 5}, type=0)
    assert [samples(hybrid, event) for event in ("cpu_core/cycles/", "cpu_atom/cycles/", "cpu/cycles/P")] == [3, 5, 8]
