"""The machine code and source that a database holds, and source that has changed."""
import os

import pytest
from images import CHAIN, PID, build, load
from listings import annotate
from support import Database, imported, perfdata

SECRET = CHAIN.replace("MARK(in_inner);", "MARK(in_inner); /* the recipe */")


@pytest.fixture
def image(tmp_path):
    return build(tmp_path / "prog", SECRET)


def sampled(folder, image, *flags):
    return load(folder, image.recording([image["in_inner"]]), *flags)


def stored(db):
    return db.rows("SELECT stored_code_bytes, stored_source_files FROM objects")


def test_only_sampled_functions_and_no_source(tmp_path, image):
    db = sampled(tmp_path, image)
    assert stored(db) == [(image.symbols["outer"][1], 0)]
    assert f"{image.symbols['outer'][1]} bytes of machine code, 0 source files" in perfdata("info", db.path).stdout
    (tmp_path / "prog.c").unlink()
    assert {row["source"] for row in annotate(db.path, "outer")} == {None}


def test_code_is_stored_once_for_each_content(tmp_path, image):
    db = sampled(tmp_path, image, "--with-source")
    before = db.rows("SELECT * FROM _contents")
    for again in tmp_path / "perf.data", db.path.with_name("copy"):
        db.path.with_name("copy").write_bytes(db.path.read_bytes())
        perfdata("import", again, "--append", "-o", db.path)
    assert db.rows("SELECT * FROM _contents") == before and len(before) == 2
    perfdata("remove", db.path, "--recording", "1")
    assert annotate(db.path, "outer")
    for recording in "234":
        perfdata("remove", db.path, "--recording", recording)
    assert not db.rows("SELECT * FROM _contents")


def test_no_code_until_symbolize(tmp_path, image):
    db = sampled(tmp_path, image, "--no-code")
    assert stored(db) == [(0, 0)] and "perfdata symbolize" in perfdata("annotate", db.path, "outer", status=2).stderr
    perfdata("symbolize", db.path, "--with-members")
    rows = annotate(db.path, "outer")
    assert rows == annotate(tmp_path / "perf.data", "outer")
    image.path.unlink()
    perfdata("symbolize", db.path)
    assert annotate(db.path, "outer") == rows


def test_a_copy_without_code_and_source(tmp_path, image):
    db = sampled(tmp_path, image, "--with-source")
    assert stored(imported(db.path, output=tmp_path / "whole")) == stored(db) == [(image.symbols["outer"][1], 1)]
    bare = imported(db.path, "--no-code", output=tmp_path / "bare")
    assert stored(bare) == [(0, 0)] and not bare.rows("SELECT * FROM _contents") and bare.stacks() == db.stacks()
    assert "--all-code has no effect" in imported(bare.path, "--all-code", output=tmp_path / "same").stderr


def test_rarely_sampled_code_of_a_large_program(tmp_path):
    count, size = 40, 100000
    image = build(tmp_path / "prog", "int main(void) {}\n" + "".join(
        f'void f{index}(void) {{ __asm__(".fill {size}, 1, 0x90\\n mov ${index}, %eax"); }}\n'
        for index in range(count)))
    recording = image.recording([image[f"f{index}"] for index in range(count)])
    for _ in range(2000):
        recording.sample(PID, image[f"f{count - 1}"])
    db = load(tmp_path, recording)
    assert stored(db)[0][0] < 25 * size and annotate(db.path, f"f{count - 1}")[0]["self_samples"] == 2001
    assert "--all-code" in perfdata("annotate", db.path, f"f{count - 2}", status=2).stderr
    perfdata("symbolize", db.path, "--all-code")
    assert stored(Database(db.path)) == stored(load(tmp_path, recording, "--all-code"))
    assert stored(Database(db.path))[0][0] > count * size


def readers(path, *flags):
    return perfdata("annotate", path, "inner", *flags), perfdata("report", path, "--source", "inner", *flags)


def test_stored_source_comes_first(tmp_path, image):
    db = sampled(tmp_path, image, "--with-source")
    (tmp_path / "prog.c").write_text(CHAIN)
    for result in readers(db.path):
        assert "the recipe" in result.stdout and not result.stderr


def test_source_that_has_moved(tmp_path, image):
    (tmp_path / "moved").mkdir()
    (tmp_path / "prog.c").rename(tmp_path / "moved/prog.c")
    assert stored(sampled(tmp_path, image, f"--with-source={tmp_path / 'moved'}"))[0][1] == 1
    for result in readers(sampled(tmp_path, image).path, "--source-dir", tmp_path / "moved"):
        assert "the recipe" in result.stdout


def touch(path):
    os.utime(path, (path.stat().st_mtime + 100,) * 2)


def test_source_that_is_newer_than_its_binary(tmp_path, image):
    db = sampled(tmp_path, image)
    assert not any(result.stderr for result in readers(db.path))
    touch(tmp_path / "prog.c")
    for result in *readers(db.path), *readers(sampled(tmp_path, image, "--with-source").path):
        assert "prog.c is newer than its binary" in result.stderr and "the recipe" in result.stdout


def test_a_checksum_settles_it(tmp_path):
    db = sampled(tmp_path, build(tmp_path / "prog", SECRET, "-gdwarf-5", compiler="clang"))
    touch(tmp_path / "prog.c")
    assert not any(result.stderr for result in readers(db.path))
    (tmp_path / "prog.c").write_text(CHAIN)
    os.utime(tmp_path / "prog.c", (1, 1))
    for result in readers(db.path):
        assert "fails the checksum" in result.stderr
