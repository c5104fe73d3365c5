"""A change to a database is whole or absent wherever it is cut off, and what it removes is gone."""
import itertools
import os
import random
import re
import sqlite3

import pytest
from faults import faulty
from support import PERFDATA, Database, perfdata, run


def folded(path, word, count, length=10):
    chance = random.Random(word)
    path.write_text("".join(f"main;{word}_{chance.getrandbits(40):x}_{'x' * chance.randrange(length)}{word}_end {n}\n"
                            for n in range(1, count + 1)))
    return path


def labels(db):
    with sqlite3.connect(db) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [label for (label,) in sql.execute("SELECT label FROM recordings")]


@pytest.fixture
def db(tmp_path):
    (tmp_path / "out").mkdir()
    for label in "kept", "gone":
        perfdata("import", folded(tmp_path / label, label, 300), "--append", "-o", tmp_path / "out/db",
                 "--label", label)
    return tmp_path / "out/db"


@pytest.fixture(params=["append", "remove"])
def change(request, db, tmp_path):
    """A command, and the labels after it."""
    if request.param == "remove":
        return ["remove", db, "--recording", "gone"], ["kept"]
    return (["import", folded(tmp_path / "new", "added", 300), "--append", "-o", db, "--label", "new"],
            ["kept", "gone", "new"])


@pytest.mark.parametrize("loses_journal", [False, True])
def test_a_kill_at_any_step(db, change, tmp_path, loses_journal):
    """SQLite itself plays the journal back. One that another program deleted takes perfdata to bring back."""
    before, environment, outcomes = db.read_bytes(), faulty(tmp_path), []
    for step in itertools.count(1, 7):
        db.write_bytes(before)
        if not perfdata(*change[0], env=environment(KILL_AT=step), status=None).returncode:
            break
        if loses_journal and db.with_name("db-journal2").exists():
            db.with_name("db-journal").unlink()
            if db.read_bytes()[:len(before)] != before and db.read_bytes()[19] > 2:
                with pytest.raises(sqlite3.DatabaseError, match="not a database"):
                    labels(db)
                outcomes.append("refused")
            perfdata("list", db)
        outcomes.append(labels(db))
        assert outcomes[-1] == change[1] or db.read_bytes()[:len(before)] == before
        assert loses_journal or outcomes[-1] == change[1] or b"added" not in db.read_bytes()
        perfdata("list", db)
        assert os.listdir(db.parent) == ["db"]
    assert ["kept", "gone"] in outcomes and ("refused" in outcomes) == loses_journal and labels(db) == change[1]


def test_a_full_disk_at_any_step(db, change, tmp_path):
    before, environment, said = db.read_bytes(), faulty(tmp_path), []
    for step in itertools.count(1, 11):
        db.write_bytes(before)
        result = perfdata(*change[0], env=environment(FULL_AT=step), status=None)
        if not result.returncode or "is done" in result.stderr:
            break
        said.append(result.stderr)
        assert db.read_bytes() == before and os.listdir(db.parent) == ["db"]
    assert re.search(r"is full, so nothing was changed; this needs up to \d+ MB", said[0]) and labels(db) == change[1]


@pytest.mark.parametrize("count, length", [(3000, 40), (60, 40000)], ids=["many", "long"])
def test_what_is_removed_is_erased(tmp_path, count, length):
    """Also the copies that rows left as they moved, between those of the recordings before and after."""
    db = tmp_path / "db"
    perfdata("import", *(folded(tmp_path / word, word, count, length) for word in ("fa", "secret", "fc")), "-o", db)
    perfdata("import", folded(tmp_path / "more", "fsecret", count, length), "--append", "-o", db)
    perfdata("import", folded(tmp_path / "last", "fz", count, length), "--append", "-o", db)
    kept, used = perfdata("export", db, "--format=folded", "--recording=3").stdout, db.stat().st_blocks
    for number in 2, 4:
        perfdata("remove", db, "--recording", number)
    assert b"secret" not in db.read_bytes() and len(labels(db)) == 3 and db.stat().st_blocks < used
    assert perfdata("export", db, "--format=folded", "--recording=3").stdout == kept
    perfdata("import", tmp_path / "more", "--append", "-o", db)
    assert len(labels(db)) == 4


def test_a_tag_that_is_taken_off_is_erased(tmp_path):
    db, recording = tmp_path / "db", folded(tmp_path / "r", "f", 1)
    perfdata("import", *[recording] * 300, "-o", db, "--tag", "key=secret" + "x" * 90, "--label", "secret")
    perfdata("relabel", db, "--tag", "key", "--unset-tag", "key", "--label", "open")
    assert b"secret" not in db.read_bytes() and set(labels(db)) == {"open"}


def test_a_removal_needs_far_less_room_than_it_frees(db, tmp_path):
    with Database(db).sql as sql:
        sql.execute("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "
                    "INSERT INTO _headers SELECT 2, 'name', randomblob(2000) FROM n")
    result = run(PERFDATA, "remove", db, "--recording=gone", env=faulty(tmp_path)(FULL_AT=1), status=2)
    assert int(re.search(r"needs up to (\d+) MB", result.stderr)[1]) < db.stat().st_size / 1e6 / 5
