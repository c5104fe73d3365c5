"""A recording means the same in every container, and a cut one means a prefix of it."""
import itertools

import pytest
import scenes
from scenes import assert_sound, contents
from support import BUILD, imported, need, perfdata, run
from synth import Recording


def write_directory(r, path, compressed=None, parts=5):
    """Deals the records out to the parts, and leaves the last one empty."""
    path.mkdir()
    records = [record for record in r.records if record != r.frame(68, b"")]
    for number in range(parts + 1):
        r.records = records[number::parts] if number < parts else []
        (path / f"data.{number}").write_bytes(r.data(compressed))
    r.records, r.features[24] = [r.frame(82, b"")], r.pack("Q", 1)
    r.write(path / "data")
    return path


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("scene, samples", zip(scenes.SCENES, (6, 2, 5)))
def test_every_form_gives_the_same_rows(tmp_path, scene, samples, order):
    expected = contents(imported(scene().write(tmp_path / "reference")))
    assert len(expected["samples"]) == samples
    for compressed in (None, 81, 83):
        for pipe in (False, True):
            path = scene(order).write(tmp_path / "form", pipe, compressed=compressed)
            assert contents(imported(path)) == expected, (compressed, pipe)
            piped = imported("-", output=tmp_path / "piped.db", input=path.read_bytes(), text=False)
            assert contents(piped) == expected, (compressed, pipe)
        folder = write_directory(scene(order), tmp_path / f"folder-{compressed}", compressed)
        assert contents(imported(folder)) == expected, compressed


@pytest.mark.parametrize("compressed", [None, 83])
def test_records_that_straddle_read_buffers(tmp_path, compressed):
    query = "SELECT time_ns, ip FROM samples"
    expected = [(3000 + 1000 * index, 0x10000 + index % 1000) for index in range(30000)]
    r = scenes.busy(len(expected))
    assert imported(r.write(tmp_path / "file", compressed=compressed)).rows(query) == expected
    assert imported(write_directory(r, tmp_path / "folder", compressed, parts=3)).rows(query) == expected


def test_a_stream_of_really_compressed_blocks(tmp_path):
    need("zstd")
    r = scenes.processes(rounds=50)
    expected = contents(imported(r.write(tmp_path / "plain")))
    packed = run("zstd", "-c", input=r.data(None), text=False).stdout
    r.records = [r.frame(81, packed[at:at + 333]) for at in range(0, len(packed), 333)]
    assert contents(imported(r.write(tmp_path / "packed"))) == expected


@pytest.mark.parametrize("compressed", [None, 81, 83])
@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_at_any_offset_gives_a_prefix_of_the_records(tmp_path, pipe, compressed):
    r = scenes.processes()
    path = r.write(tmp_path / "whole", pipe, compressed=compressed)
    counts = [int(count) for count in run(BUILD / "tests" / "cuts", path).stdout.split()]
    assert len(counts) == path.stat().st_size + 1 and counts == sorted(counts)
    assert counts[-1] == len(r.records) + (8 if pipe else 0)  # a pipe's header is records too
    if not compressed:
        ends = list(itertools.accumulate(map(len, r.records), initial=path.read_bytes().index(r.records[0])))[1:]
        assert [counts[end] - counts[end - 1] for end in ends] == [1] * len(ends)


@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_recording_imports_its_whole_samples(tmp_path, pipe):
    r = Recording()
    for index in range(3):
        r.sample(1, 0x1000 + index)
    whole = r.as_pipe() if pipe else r.as_file()
    ends = list(itertools.accumulate(map(len, r.records), initial=whole.index(r.records[0])))[1:]
    for cut in sorted({end + step for end in ends for step in (-9, -1, 3, 8)} & set(range(len(whole)))):
        (tmp_path / "cut").write_bytes(whole[:cut])
        db = imported(tmp_path / "cut")
        assert_sound(db)
        assert db.column("SELECT ip FROM samples") == [0x1000 + index for index, end in enumerate(ends) if end <= cut]
        assert db.value("SELECT complete FROM recordings") == 0 and "cut short" in db.stderr
    (tmp_path / "cut").write_bytes(whole[:60])
    refusal = perfdata("import", tmp_path / "cut", "-o", tmp_path / "none.db", status=2).stderr
    assert ("ends before it describes any event" if pipe else "cut short or damaged") in refusal
    assert not (tmp_path / "none.db").exists()
