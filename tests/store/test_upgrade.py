"""Databases of earlier formats are read through a copy, and the first write upgrades them whole or not at all."""
import json
import lzma
import resource
import signal
import sqlite3

import pytest
from faults import faulty
from profiles import damage
from scenes import assert_sound, contents
from stored import answers, first_release_history, public_columns, public_rows
from support import DATA, PERFDATA, Database, imported, perfdata, run, unprivileged

WRITES = {"relabel": ["relabel", "--recording", "named", "--label", "named"],
          "append": ["import", DATA / "demo.data", "--append", "--jobs", "1", "-o"]}
FORMAT = 3


@pytest.fixture
def old(tmp_path):
    return first_release_history(tmp_path)


def query(path, sql):
    return json.loads(perfdata("query", path, sql, "--format", "json").stdout)


def version(path):
    return Database(path).value("PRAGMA user_version")


def test_reading_changes_nothing(old):
    before = old.read_bytes()
    old.chmod(0o444)
    old.parent.chmod(0o555)
    try:
        for command, *flags in (["info"], ["list"], ["report"], ["report", "--sum", "--top-down"], ["script"],
                                ["query", "SELECT * FROM stack_functions"], ["query", "--schema"],
                                ["diff", "--base-label", "1", "--head-label", "1"]):
            assert run(*unprivileged(), PERFDATA, command, old, *flags).stdout
    finally:
        old.parent.chmod(0o755)
    assert old.read_bytes() == before and [path.name for path in old.parent.iterdir()] == [old.name]


def test_an_upgrade_keeps_every_row_with_its_ids(old):
    columns, rows, said = public_columns(old), public_rows(old), [answers(old, id) for id in range(1, 6)]
    assert all(rows.values())
    perfdata(*WRITES["relabel"], old)
    assert version(old) == FORMAT and public_rows(old, columns) == rows
    assert all(public_columns(old)[view][:len(names)] == names for view, names in columns.items())
    assert [answers(old, id) for id in range(1, 6)] == said
    assert_sound(Database(old))


def test_the_new_views_say_the_same_before_and_after(old):
    views = ["stack_functions", "function_calls", "events", "recordings", "tags", "samples", "stack_frames"]
    before = [sorted(query(old, f"SELECT * FROM {view}"), key=repr) for view in views]
    assert before[0] and before[1] and {row["date_source"] for row in before[3]} == {"database"}
    perfdata(*WRITES["relabel"], old)
    assert [sorted(query(old, f"SELECT * FROM {view}"), key=repr) for view in views] == before


def test_an_append_upgrades_and_shares_names(old, tmp_path):
    perfdata("import", DATA / "demo.data", "--debug-dir", DATA, "--append", "-o", old)
    db, alone = Database(old), imported(DATA / "demo.data", "--debug-dir", DATA, output=tmp_path / "alone.db")
    assert contents(db, 6) == contents(alone) and answers(old, 6) == answers(alone.path, 1)
    assert db.value("SELECT count(*) FROM _functions WHERE name = 'fibonacci'") == 1


def test_what_the_user_added_is_kept(old):
    damage(old, """CREATE TABLE notes AS SELECT id, 'mine' AS note FROM samples WHERE function = 'insert';
        CREATE VIEW noted AS SELECT function, count(*) FROM notes JOIN samples USING (id) GROUP BY 1;
        CREATE VIEW broken AS SELECT * FROM gone;
        CREATE INDEX by_line ON _locations (line);
        CREATE TRIGGER wipe AFTER DELETE ON _locations BEGIN DELETE FROM notes; END;
        CREATE TABLE Tags AS SELECT 'also mine' AS tag""")
    assert query(old, "SELECT * FROM tags") == [{"tag": "also mine"}]
    perfdata("relabel", old, "--recording", "1", "--set-tag", "a=b")
    db = Database(old)
    assert db.rows("SELECT * FROM noted") == [("insert", 103)]
    assert query(old, "SELECT * FROM tags") == [{"tag": "also mine"}]
    assert {"broken", "by_line", "wipe"} < set(db.column("SELECT name FROM sqlite_master"))
    assert "a=b" in perfdata("list", old, "--tag", "a").stdout


def test_a_table_of_the_users_with_a_reserved_name_is_not_lost(old):
    damage(old, "CREATE TABLE _tags AS SELECT 'mine' AS tag")
    before = old.read_bytes()
    assert "rename it" in perfdata(*WRITES["relabel"], old, status=2).stderr
    assert old.read_bytes() == before


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("fault", ["KILL_AT", "FULL_AT"])
def test_an_upgrade_is_whole_or_not_at_all(tmp_path, write, fault):
    environment, old = faulty(tmp_path), first_release_history(tmp_path)
    columns, before = public_columns(old), public_rows(old)
    perfdata(*WRITES[write], old)
    after, seen, step = public_rows(old, columns), set(), 1
    while step < 30 or (0, FORMAT) not in seen:
        old = first_release_history(tmp_path)
        result = perfdata(*WRITES[write], old, env=environment(**{fault: step}), status=None)
        perfdata("list", old)
        seen.add((result.returncode, version(old)))
        assert public_rows(old, columns) == (before if version(old) == 1 else after), step
        assert Database(old).column("PRAGMA integrity_check") == ["ok"]
        step += 1 + step // 2
    assert (-signal.SIGKILL if fault == "KILL_AT" else 2, 1) in seen and (0, 1) not in seen
    perfdata(*WRITES[write], old)
    assert version(old) == FORMAT


def test_a_disk_too_small_for_the_upgrade(old):
    before = old.read_bytes()
    result = perfdata(*WRITES["relabel"], old, status=2,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before), len(before))))
    assert "File too large" in result.stderr or "free space" in result.stderr
    assert old.read_bytes() == before and [path.name for path in old.parent.iterdir()] == [old.name]


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_dump_of_either_format_opens(old, tmp_path, upgraded):
    if upgraded:
        perfdata(*WRITES["relabel"], old)
    copy = tmp_path / "copy.db"
    sqlite3.connect(copy).executescript("\n".join(Database(old).sql.iterdump()))
    assert version(copy) == 0 and answers(copy, 1) == answers(old, 1)
    perfdata(*WRITES["relabel"], copy)
    assert version(copy) == FORMAT and answers(copy, 1) == answers(old, 1)


@pytest.mark.parametrize("script", [
    "DROP VIEW samples; CREATE VIEW samples AS SELECT 1 AS id", "DROP VIEW stack_functions", "DROP VIEW _places",
    "DROP VIEW tags; CREATE VIEW tags /* perfdata */ AS SELECT 1"])
def test_other_views_need_no_new_format(old, script):
    perfdata("relabel", old, "--recording", "1", "--set-tag", "a=b")
    rows, sql = public_rows(old), "SELECT count(*) FROM samples JOIN stack_functions USING (stack_id), tags"
    count = query(old, sql)
    damage(old, script)
    assert query(old, sql) == count
    perfdata(*WRITES["relabel"], old)
    assert public_rows(old) == rows


def test_the_views_of_a_later_release_are_not_replaced(old):
    perfdata(*WRITES["relabel"], old)
    damage(old, "UPDATE _settings SET value = 99 WHERE name = 'views'; DROP VIEW cgroups;"
                "CREATE VIEW cgroups AS SELECT *, 'later' AS more FROM _cgroups")
    perfdata(*WRITES["append"], old)
    assert Database(old).column("SELECT more FROM cgroups") == ["later"]


@pytest.mark.parametrize("sql", [
    "UPDATE _stacks SET parent_id = id WHERE id = 2", "UPDATE _stacks SET parent_id = 3 WHERE id = 1",
    "UPDATE _stacks SET frame_id = 999", "UPDATE _stacks SET frame_id = NULL", "DELETE FROM _stacks WHERE id = 2",
    "DELETE FROM _locations", "UPDATE _locations SET function_id = -1", "UPDATE _locations SET path_id = 999",
    "UPDATE _frames SET object_id = 999", "UPDATE _samples SET stack_id = 999", "UPDATE _samples SET task_id = 0",
    "UPDATE _samples SET event_id = NULL", "UPDATE _ranges SET last_id = 4000000000", "DELETE FROM _ranges",
    "DROP TABLE _samples; CREATE VIEW _samples AS SELECT 1"])
def test_a_damaged_one_is_refused_and_left_as_it_is(old, sql):
    damage(old, sql)
    before = old.read_bytes()
    assert "is damaged" in perfdata("report", old, "--recording", "1", "--top-down", status=2).stderr
    assert "is damaged" in perfdata(*WRITES["relabel"], old, status=2).stderr
    assert old.read_bytes() == before


def test_format_2_gains_symbols_from_its_programs(tmp_path):
    path, flags = tmp_path / "history.db", ["--recording", "named", "--by", "symbol", "--format", "csv"]
    path.write_bytes(before := lzma.decompress((DATA / "release-2/history.db.xz").read_bytes()))
    assert "perfdata symbolize" in perfdata("report", path, *flags, status=2).stderr
    assert query(path, "SELECT DISTINCT symbol FROM samples") == [{"symbol": None}] and path.read_bytes() == before
    perfdata("symbolize", path, "--debug-dir", DATA)
    assert version(path) == FORMAT and ",fibonacci\n" in perfdata("report", path, *flags).stdout
