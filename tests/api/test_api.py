"""The C interface, by the programs in tests/api. Run under ThreadSanitizer too."""
import re
import shutil
import subprocess

import pytest
import scenes
from images import CHAIN, build
from profiles import hostile, native
from support import BUILD, DATA, Database, imported, record, run

SAMPLES = BUILD / "tests" / "api" / "samples"


def test_direct_calls(tmp_path):
    shutil.copyfile(DATA / "format-1.db", tmp_path / "old.db")
    assert "PASSED" in run(BUILD / "tests" / "api" / "calls", DATA, cwd=tmp_path).stderr


def from_views(db, view="samples", where="1"):
    """Each sample as tests/api/samples.c prints it."""
    found = []
    for stack, *sample in db.rows(
            f"SELECT stack_id, id, recording_id, event, coalesce(time_ns, 0), period, coalesce(pid, -1), "
            f"coalesce(tid, -1), coalesce(cpu, -1), comm, {'fields' if view == 'samples' else 'NULL'} "
            f"FROM {view} WHERE {where} ORDER BY id"):
        frames = db.rows("SELECT function, object, file, coalesce(line, 0), kind, inlined, printf('%x', offset), "
                         "printf('%x', elf_address) FROM stack_frames WHERE stack_id = ? ORDER BY depth", stack)
        found.append(["|".join("-" if value is None else str(value) for value in row)
                      for row in [[*sample, len(frames)], *frames]])
    return found


def printed(*arguments):
    """The offset of a frame that nothing maps is its address here, and NULL in the views."""
    found = []
    for line in re.split(r"\n(?=\t|\d+\|\d+\||$)", run(SAMPLES, *arguments, text=False).stdout.decode())[:-1]:
        if line.startswith("\t-|-|"):
            line = line.rsplit("|", 2)[0] + "|0|0"
        found[-1].append(line[1:]) if line.startswith("\t") else found.append([line])
    return found


def test_a_cursor_gives_what_the_views_have(tmp_path):
    runs = [scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES]
    db = imported(*runs, DATA / "demo.data", *runs, "--debug-dir", DATA, output=tmp_path / "db")
    for event in db.column("SELECT DISTINCT name FROM events WHERE samples"):
        view = "off_cpu" if event == "off-cpu" else "samples"
        assert printed("cursor", db.path, event) == from_views(db, view, f"event = '{event}'") != []
    db = Database(native(tmp_path))
    assert printed("cursor", db.path, "cpu-clock") == from_views(db, where="plain_event = 'cpu-clock'")


def assert_stream_equals_import(recording, folder):
    db = imported(recording, "--symfs", folder, "--debug-dir", folder, output=folder / "direct.db")
    assert sorted(printed("stream", recording, folder)) == sorted(from_views(db) + from_views(db, "off_cpu")) != []


@pytest.mark.parametrize("make", [*scenes.SCENES, hostile, native], ids=lambda make: make.__name__)
def test_a_stream_gives_what_an_import_stores(tmp_path, make):
    data = make().write(tmp_path / "r") if make in scenes.SCENES else make(tmp_path).with_suffix("")
    assert_stream_equals_import(data, tmp_path)


def test_a_stream_of_a_real_recording(tmp_path):
    image = build(tmp_path / "prog", CHAIN.replace("{ outer();", "{ for (int i = 0; i < 2e8; i++) outer();"))
    recording = record(tmp_path / "r", ["-e", "cpu-clock:u", "-F", "20000", "-g"], image.path)
    assert_stream_equals_import(recording, tmp_path)


def test_a_stream_does_not_wait_for_the_end_of_a_pipe(tmp_path):
    with open(tmp_path / "out", "wb") as out, subprocess.Popen([SAMPLES, "stream", "-", tmp_path],
                                                               stdin=subprocess.PIPE, stdout=out) as process:
        process.stdin.write(scenes.busy(200000).as_pipe())
        process.stdin.flush()
        early = (tmp_path / "out").stat().st_size
    assert process.returncode == 0 and 0 < early < (tmp_path / "out").stat().st_size
