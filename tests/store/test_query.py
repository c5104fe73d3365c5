"""`perfdata query`: its sources of SQL, its formats and its functions."""
import csv
import io
import json

import profiles
import pytest
from profiles import damage, from_stacks
from support import Database, perfdata


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return profiles.native(tmp_path_factory.mktemp("native"))


def rows(database, sql):
    return [tuple(row.values()) for row in json.loads(perfdata("query", database, sql, "--format", "json").stdout)]


def test_table(native):
    assert perfdata("query", native, "SELECT comm, count(*) AS samples, max(line) AS line, '日本' AS wide FROM samples "
                                     "GROUP BY 1 ORDER BY 2 DESC").stdout == """\
comm    samples  line  wide
app           8    10  日本
helper        2        日本
vm            1        日本
"""


def test_long_results_are_complete(native):
    sql = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500) SELECT i FROM n"
    for name in "table", "csv":
        assert perfdata("query", native, sql, "--format", name).stdout.split() == ["i", *map(str, range(1, 2501))]


def test_json_keeps_types_and_every_column(native):
    assert rows(native, "SELECT -9223372036854775807 a, 0.5 a, NULL, '1', x'00ff', 1e999, CAST(x'61ff' AS TEXT)") == [
        (-9223372036854775807, 0.5, None, "1", "00ff", float("inf"), r"a\xff")]
    assert rows(native, "SELECT 1 WHERE 0") == []


def test_csv_quotes_text_and_disarms_formulas(native):
    text = perfdata("query", native, "--format", "csv", """SELECT 'a,"b"' || char(10) || 'c' AS "=x", '=cmd()', '@a',
                    ' +1+1', -1, '-1', NULL, char(27)""").stdout
    heading, row = csv.reader(io.StringIO(text))
    assert heading[0] == "'=x" and row == ['a,"b"\nc', "'=cmd()", "'@a", "' +1+1", "-1", "-1", "", r"\x1b"]


def test_sources_of_sql(native, tmp_path):
    sql = "\ufeff-- é\r\nCREATE TEMP TABLE t AS SELECT 7 AS n;;\r\nSELECT n FROM t; SELECT 8 AS m; -- done"
    (tmp_path / "q.sql").write_bytes(sql.encode())
    for arguments in [sql], ["-f", tmp_path / "q.sql"], ["-"], []:
        assert perfdata("query", native, *arguments, input=sql).stdout == "n\n7\n\nm\n8\n"
    (tmp_path / "perf.db").symlink_to(native)
    assert perfdata("query", "SELECT count(*) n FROM samples", cwd=tmp_path).stdout == " n\n11\n"


@pytest.mark.parametrize("content, message", [
    ("SELECT 1".encode("utf-16"), "not UTF-8"), (b"SELECT '\xe9'", "not UTF-8"), (b"", "no SQL"),
    (b"-- nothing", "no statement"), (b"SELEKT 1", "syntax error"), (b"SELECT stack_depth(999)", "no stack 999")])
def test_bad_sql(native, content, message):
    result = perfdata("query", native, input=content, text=False, status=2)
    assert message.encode() in result.stderr and not result.stdout


def test_schema_lists_the_public_views(native):
    views = {row["view"]: row["columns"]
             for row in json.loads(perfdata("query", native, "--schema", "--format", "json").stdout)}
    assert views["samples"].startswith("id, recording_id, event, ") and not any(name[0] == "_" for name in views)


@pytest.mark.parametrize("sql", [
    "DELETE FROM _samples", "CREATE TABLE t (a)", "DROP VIEW samples", "PRAGMA user_version = 9", "VACUUM",
    "PRAGMA journal_mode = WAL", "PRAGMA optimize", "ANALYZE", "ATTACH 'new.db' AS new", "VACUUM INTO 'new.db'",
    "UPDATE sqlite_master SET sql = ''", "SELECT load_extension('new.db')"])
def test_nothing_is_written(native, tmp_path, sql):
    before = native.read_bytes()
    perfdata("query", native, sql, status=2, cwd=tmp_path)
    assert native.read_bytes() == before and not (tmp_path / "new.db").exists()


def test_stack_functions_agree_with_the_views(native):
    stacks = [stack.split(";") for stack in Database(native).stacks()]
    assert rows(native, """SELECT stack_text(stack_id), stack_text(stack_id, ' > '), stack_depth(stack_id),
        stack_function(stack_id, 1), stack_function(stack_id, -1), stack_contains(stack_id, 'mix'),
        stack_contains(stack_id, iif(id % 2, 'w*k', 'wor')) FROM samples""") == [
        (";".join(stack), " > ".join(stack), len(stack), ([None] + stack)[-2], stack[0], "mix" in stack,
         "work" in stack and index % 2 == 0) for index, stack in enumerate(stacks)]
    assert rows(native, "SELECT stack_text(NULL), stack_contains(1, NULL)") == [(None, None)]


def test_stack_functions_span_recordings(tmp_path):
    database = from_stacks(tmp_path, {("a", "b"): 3})
    perfdata("import", profiles.write_stacks(tmp_path / "b.data", {("c",): 3}), "-o", database, "--append",
             "--symfs", tmp_path)
    assert rows(database, "SELECT stack_text(stack_id), stack_contains(stack_id, 'a') FROM samples") == [
        *3 * [("a;b", 1)], *3 * [("c", 0)]]


def test_damaged_stacks_are_an_error(tmp_path):
    database = from_stacks(tmp_path)
    damage(database, "UPDATE _packs SET bytes = substr(bytes, 2)")
    assert "is damaged" in perfdata("query", database, "SELECT stack_text(stack_id) FROM samples", status=2).stderr
