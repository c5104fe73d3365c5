"""Budget files, and assertions in SQL."""
import pytest
from diffing import PROGRAM, Lab, names
from support import ROOT

BUDGET = """# what matters
min-change = 20   # percent
ignore = "draw"
comm=prog
no-inline

assert = SELECT head_self < 3 * base_self FROM functions WHERE
    event = 'cpu-clock' AND function = 'lex'
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("budgets"))


@pytest.fixture(scope="module")
def sides(lab):
    return lab.side(PROGRAM), lab.side({**PROGRAM, "main;parse;lex": 300, "main;render;draw": 300})


def budget(lab, content):
    path = lab.path(".budget")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("content", [
    BUDGET, BUDGET.replace("\n", "\r\n"), BUDGET.replace("\n", "\r"), "\ufeff" + BUDGET.rstrip(),
    "\t" + BUDGET.replace("\n", " \n\t")], ids=["plain", "crlf", "cr", "bom", "indented"])
def test_a_budget_is_read_as_flags(lab, sides, content):
    found = lab.diff(*sides, "--budget", budget(lab, content))
    assert [entry["function"] for entry in found["regressions"]] == ["lex"]
    assert found["assertions"] == [{"holds": True, "sql": "SELECT head_self < 3 * base_self FROM functions WHERE\n"
                                                          "event = 'cpu-clock' AND function = 'lex'"}]


def test_later_flags_override_the_budget(lab, sides):
    assert lab.diff(*sides, "--budget", budget(lab, BUDGET), "--min-change", "80")["passed"]


def test_the_example_budget(lab, sides):
    found = lab.diff(*sides, "--budget", ROOT / "doc" / "ci" / "perf.budget")
    assert names(found["regressions"]) == ["draw", "lex"] and found["assertions"][0]["holds"]


@pytest.mark.parametrize("content, message", [
    ("\nmin-chang = 3", ":2: 'min-chang' is not a setting"),
    ("output = elsewhere", ":1: 'output' is not a setting"),
    ("ignore = a\n  b", ":2: 'b' is not a setting"),
    ("ignore =", ":1: ignore needs a value"),
    ("shares = no", ":1: shares takes no value"),
    ("min-change = 1,5", "min-change cannot be '1,5'"),
    (BUDGET.encode("utf-16"), "is not UTF-8"),
    ("#" * 2**21, "too large"),
], ids=range(8))
def test_a_bad_budget_is_refused(lab, sides, content, message):
    assert message in lab.refusal(*sides, "--budget", budget(lab, content))


@pytest.mark.parametrize("sql, holds", [
    ("SELECT head_total < 1.3 * base_total FROM functions WHERE function = 'parse'", True),
    ("SELECT head_self < 2 * base_self FROM functions WHERE base_self", False),
    ("SELECT head_self < 1 FROM functions WHERE function = 'absent'", False),
    ("SELECT NULL", False),
    ("SELECT low < head / base - 1 AND detectable = 5 FROM totals", True),
    ("SELECT count(*) = 5 AND sum(cost) = 1000 * sum(samples) FROM runs GROUP BY side", True),
])
def test_assertions(lab, sides, sql, holds):
    found = lab.diff(*sides, "--min-change", "500", "--assert", sql)
    assert found["passed"] == holds and found["assertions"] == [{"sql": sql, "holds": holds}]


@pytest.mark.parametrize("sql, message", [
    ('SELECT "haed" > 0 FROM totals', "no such column"),
    ("SELECT head FROM totals", "neither true nor false"),
    ("SELECT 1, 1", "one condition"),
    ("DELETE FROM runs", "read-only"),
])
def test_bad_assertions(lab, sides, sql, message):
    assert message in lab.refusal(*sides, "--assert", sql)
