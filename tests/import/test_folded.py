"""Folded stacks as an input."""
import gzip
import json
import random

import pytest

from support import DATA, imported, perfdata

PLAIN = "main;parse;read 3\nmain;parse 1\nmain;draw 6\n"
COSTS = {"main": (0, 10), "parse": (1, 4), "read": (3, 3), "draw": (6, 6)}


def costs(source, *flags, **options):
    rows = json.loads(perfdata("report", source, "--format", "json", *flags, **options).stdout)
    return {row["function"]: (row["self_period"], row["total_period"]) for row in rows}


def written(folder, data, name="stacks.folded"):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name


@pytest.mark.parametrize("data", [
    PLAIN, PLAIN.rstrip(), PLAIN.replace("\n", "\r\n"), PLAIN.replace("\n", "\r"), "\ufeff" + PLAIN,
    PLAIN.replace(" ", "\t"), PLAIN.replace(" ", "   ").replace("\n", " \n\n"), PLAIN.replace("\n", ".0\n"),
    "# made by hand\n#\n" + PLAIN, PLAIN.replace(";", "; "), PLAIN.replace("draw 6", "draw 2\nmain;draw 4\nidle 0"),
    PLAIN.replace("parse", "parse_[j]").replace("read", "read_[k]"), gzip.compress(PLAIN.encode(), mtime=0),
    PLAIN.replace(" ", "; ")])
def test_the_ways_to_write_them(tmp_path, data):
    assert costs(written(tmp_path, data)) == COSTS


@pytest.mark.parametrize("data", [" 2\n" + PLAIN, PLAIN + " 2", "\ufeff\t2\r\n" + PLAIN])
def test_samples_without_a_stack_count(tmp_path, data):
    assert costs(written(tmp_path, data)) == {**COSTS, "[unknown]": (2, 2)}
    assert imported(written(tmp_path, data)).rows("SELECT samples FROM recordings") == [(12,)]
    assert "[unknown] 2" in perfdata("export", written(tmp_path, data), "--format", "folded").stdout.splitlines()


@pytest.mark.parametrize("end", ["\n", "\r\n", " \n"])
def test_py_spy_writes_a_command_as_it_is(tmp_path, end):
    outer, inner = 'process 6:"python a.py"', 'process 7:"python -c s = 0\nwhile s < 9: s += 1; f("s")\n"'
    text = f"{outer};{inner};thread (7);f (<string>:2) 5{end}{outer};{inner} 2{end}{outer} 1{end}{outer};g 3{end}"
    assert costs(written(tmp_path, text)) == {outer: (1, 11), inner.replace("\n", " "): (2, 7), "thread (7)": (0, 5),
                                              "f (<string>:2)": (5, 5), "g": (3, 3)}


@pytest.mark.parametrize("stack", [
    "<main> - /a.rb:1;Integer#times - unknown:241;#<Class:0x7f>#each [c function] - (unknown)",  # rbspy
    "[main tid=7];java/lang/Thread.run;A$$Lambda.0x00007f.run;byte[]",  # async-profiler
    "dd;[Missed User Stack];read;-;entry_SYSCALL_64;--;swapper/1"])  # bcc
def test_the_names_of_other_profilers(tmp_path, stack):
    assert perfdata("export", written(tmp_path, f"{stack} 4\n"), "--format", "folded").stdout == f"{stack} 4\n"


def test_a_stack_that_is_too_deep_keeps_its_innermost_frames(tmp_path):
    deepest = ";".join(["kept", *["f"] * 16382, "leaf"])
    db = imported(written(tmp_path, f"{deepest} 3\nlost;gone;{deepest} 1\n"))
    assert costs(db.path) == {"[truncated]": (0, 1), "kept": (0, 4), "f": (0, 4), "leaf": (4, 4)}
    assert db.rows("SELECT problem, reason, count, total FROM health") == [("truncated", "depth-limit", 1, 4)]


def test_from_a_pipe():
    assert costs("-", input=PLAIN) == COSTS


def test_names_are_taken_whole(tmp_path):
    names = ["run (app.py:12)", "thread 7", "#define", "std::map<int, int>::find(int const&)", "<b>&\"'", "ü",
             "x" * 300000]
    assert costs(written(tmp_path, "".join(f"{name} 2\n" for name in names))) == dict.fromkeys(names, (2, 2))
    assert costs(written(tmp_path, b"a\xff;;b 1")) == {"a\\xff": (0, 1), "[unknown]": (0, 1), "b": (1, 1)}


def test_large_counts_are_exact(tmp_path):
    assert costs(written(tmp_path, f"a;b {2**62}\na 1\n")) == {"a": (1, 2**62 + 1), "b": (2**62, 2**62)}


def test_an_export_comes_back_the_same(tmp_path):
    first = perfdata("export", DATA / "demo.data", "--debug-dir", DATA, "--format", "folded").stdout
    second = perfdata("export", written(tmp_path, first), "--format", "folded").stdout
    assert sorted(second.splitlines()) == sorted(first.splitlines()) and len(first.splitlines()) > 3


def test_random_stacks_against_a_plain_sum(tmp_path):
    draw = random.Random(1)
    stacks = [(draw.choices("abcdefg", k=draw.randint(1, 9)), draw.randint(1, 10**6)) for _ in range(3000)]
    text = "".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks)
    assert costs(written(tmp_path, text)) == {
        name: (sum(n for stack, n in stacks if stack[-1] == name), sum(n for stack, n in stacks if name in stack))
        for name in "abcdefg"}


def test_filters_and_a_flame_graph(tmp_path):
    source = written(tmp_path, PLAIN.replace("read", "read_[k]"))
    assert costs(source, "--below", "parse", "--my-code") == {"parse": (4, 4)}
    perfdata("flamegraph", source, "-o", tmp_path / "graph.svg")
    assert all(name in (tmp_path / "graph.svg").read_text() for name in COSTS)
    assert "folded stacks" in perfdata("report", source, "--from", "1", status=2).stderr
    assert "folded stacks" in perfdata("report", source, "--source", "read", status=2).stderr
    assert "folded stacks" in perfdata("annotate", source, "read", status=2).stderr


def test_a_diff_finds_what_grew(tmp_path):
    sides = []
    for side, parse in ("--base", 10000), ("--head", 13000):
        for number in range(5):
            text = f"main;parse {parse + 17 * number}\nmain;draw {20000 - 23 * number}\n"
            sides += [side, written(tmp_path, text, f"{side[2:]}{number}")]
    result = json.loads(perfdata("diff", *sides, "--format", "json", status=1).stdout)
    assert [row["function"] for row in result["regressions"]] == [None, "parse"], "the total, and one function"


def test_an_input_is_never_replaced(tmp_path):
    source, other = written(tmp_path, PLAIN), written(tmp_path, PLAIN + "a 1\n", "other")
    for command in ["flamegraph", source], ["export", source, "--format", "pprof"], ["diff", other, source]:
        assert "is an input" in perfdata(*command, "-o", source, status=2).stderr
    assert source.read_text() == PLAIN


def test_in_a_database(tmp_path):
    db = imported(written(tmp_path, PLAIN), "--label", "other")
    assert db.rows("SELECT label, format, samples, reduced FROM recordings") == [("other", "folded", 10, 1)]
    perfdata("symbolize", db.path)
    assert costs(imported(db.path).path) == COSTS and db.rows("SELECT * FROM health") == []


@pytest.mark.parametrize("data, words", [
    (PLAIN + "main;draw\n", "line 4: 'main;draw' is not a count"), (PLAIN + "12\n", "line 4"),
    (PLAIN + "a 1,234\n", "line 4: '1,234' is not a whole"), ("a 1.500\n", "not a whole"), ("a -1\n", "not a whole"),
    (f"a {2**63 - 1}\nb 1\n", "line 2"), (f"a {2**64}\n", "line 1"), ("a;b 1 2\na 3 4\n", "two counts"),
    ("stack\tcount\n" + PLAIN, "main;parse 12"), ("\n\n", "text"), (PLAIN.encode("utf-16"), "UTF-16"),
    (PLAIN * 50 + "a\0 1\n", "line 151"), (gzip.compress(PLAIN.encode() * 999, mtime=0)[:-9], "cut short")])
def test_what_is_refused(tmp_path, data, words):
    assert words in perfdata("import", written(tmp_path, data), "-o", tmp_path / "db", status=2).stderr
    assert not (tmp_path / "db").exists()
