"""Recordings of Android's simpleperf."""
import random
import struct

import pytest

import synth
from images import PID, load
from simpleperf import LIBRARY, add_samples, recorded
from support import perfdata


@pytest.mark.parametrize("form", ["messages", "files", "old files", "records"])
def test_names_come_from_the_recording(tmp_path, form):
    db = load(tmp_path, add_samples(recorded(form)))
    assert db.stacks() == ["next;art::Invoke();a.Task.run;a.Task.step", "art::Invoke();do_mem_abort;wlan_poll"]
    assert db.value("SELECT object FROM samples WHERE id = 1") == "[JIT app cache]"
    assert db.column("SELECT name FROM events ORDER BY 1") == ["cpu-clock", "sched:sched_switch"]
    assert db.value("SELECT hostname FROM recordings") == "Maker:Phone"
    assert db.rows("SELECT * FROM health") == []


def test_a_callchain_record_belongs_to_its_sample(tmp_path):
    recording = recorded("files")
    for tid in PID, PID + 1:
        recording.raw(32775, struct.pack("<II", PID, tid) + recording.words(
            [2, 5000 + tid, 2, LIBRARY, LIBRARY + 0x44, 0, 0]))
        recording.sample(PID, LIBRARY, time=5000 + tid)
    assert load(tmp_path, recording).stacks() == ["next;art::Invoke()", "art::Invoke()"]


@pytest.mark.parametrize("record_type", [66, 32777])
def test_tracing_data_is_inside_its_record(tmp_path, record_type):
    recording = synth.Recording(synth.Event("", synth.USUAL | synth.RAW, type=2, config=7))
    synth.add_tracepoint(recording, "demo", "tick", 7, [("int count", 4, 1)])
    tracing = recording.features.pop(1)
    recording.raw(record_type, synth.padded(struct.pack("<I", len(tracing)) + tracing))
    recording.sample(PID, 1, raw=struct.pack("<H6xi", 7, 42))
    assert load(tmp_path, recording).rows("SELECT event, fields ->> 'count' FROM samples") == [("demo:tick", 42)]


@pytest.mark.parametrize("form", ["messages", "files", "records"])
def test_random_damage(tmp_path, form):
    chance, whole = random.Random(1), add_samples(recorded(form)).as_file()
    statuses = set()
    for _ in range(15):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[chance.choice([400 + chance.randrange(500), -1 - chance.randrange(600)])] = chance.randrange(256)
        (tmp_path / "r").write_bytes(damaged)
        statuses.add(perfdata("import", "-f", tmp_path / "r", "-o", tmp_path / "db", status=None).returncode)
    assert 0 in statuses and statuses <= {0, 2}
