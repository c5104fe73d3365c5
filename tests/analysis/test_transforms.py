"""Hiding, dropping and folding parts of stacks."""
import collections
import json
import random
import re

import pytest
from diffing import Lab
from images import CHAIN, build, load
from profiles import MS, costs, from_stacks, native, report
from support import imported, perfdata, run

NAMES = "abcde"


def folded(database, *flags):
    lines = perfdata("export", database, "--format", "folded", "-o", "-", *flags).stdout.splitlines()
    return {stack.removeprefix("prog;"): int(weight) // MS for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def transformed(stack, drop, hide, show, fold):
    if set(stack) & set(drop):
        return None
    kept = []
    for name in stack:
        if name not in hide and (name in show or not show):
            kept = kept[:kept.index(name) if name in fold and name in kept else None] + [name]
    return ";".join(kept) or "[hidden]"


@pytest.mark.parametrize("seed", range(12))
def test_any_stacks_and_any_flags(tmp_path, seed):
    chance = random.Random(seed)
    stacks = {tuple(chance.choices(NAMES, k=chance.randint(1, 9))): chance.randint(1, 3) for _ in range(80)}
    database = from_stacks(tmp_path, stacks)
    for _ in range(6):
        chosen = {flag: chance.sample(NAMES, chance.choice(counts)) for flag, counts in (
            ("drop", [0, 0, 1]), ("hide", [0, 1, 2]), ("show", [0, 0, 3]), ("fold", [0, 1, 3, 5]))}
        flags = [word for flag, names in chosen.items() for name in names for word in (f"--{flag}", name)]
        expected, totals = collections.Counter(), collections.Counter()
        for stack, count in stacks.items():
            if text := transformed(stack, **chosen):
                expected[text] += count
                totals.update(dict.fromkeys(text.split(";"), count))
        assert folded(database, *flags) == expected, flags
        assert {name: total for name, (_, total) in costs(database, *flags).items()} == totals, flags


def test_inlined_functions_and_objects(tmp_path):
    database = native(tmp_path)
    assert costs(database, "--hide", "mix", "--hide", "[kernel*", "--pid", "10") == {"work": (9, 9), "main": (0, 9)}
    assert costs(database, "--hide", "work", "--tid", "10") == {"mix": (5, 5), "main": (2, 7)}
    assert costs(database, "--show", "app")["[hidden]"] == (1, 1)
    assert costs(database, "--drop", "app") == {"hot": (1, 1)}


def test_hidden_cost_goes_to_the_line_of_the_call(tmp_path):
    lines = {row["line"]: row["self_samples"] for row in report(native(tmp_path), "--by", "line", "--hide", "mix")
             if row["function"] == "work"}
    assert lines == {6: 2, 7: 5}


def test_my_code(tmp_path):
    database = native(tmp_path)
    assert costs(database, "--my-code") == {"mix": (5, 5), "work": (4, 9), "main": (0, 9), "hot": (1, 1)}
    assert costs(database, "--my-code", "--show", "sys_read") == costs(database)


@pytest.mark.parametrize("command", [
    ["report", "--top-down"], ["report", "--bottom-up"], ["report", "--calls", "work"], ["script"],
    ["flamegraph", "-o", "-"], ["export", "--format", "speedscope", "-o", "-"],
    ["export", "--format", "firefox", "-o", "-"]], ids=lambda command: "".join(command[:3]))
def test_every_reader_has_them(tmp_path, command):
    database = native(tmp_path)
    assert "sys_read" in perfdata(*command, database).stdout
    text = perfdata(*command, database, "--hide", "sys_read").stdout
    assert "sys_read" not in text and "work" in text


def test_a_diff_has_them(tmp_path):
    lab = Lab(tmp_path)
    sides = [lab.side({"main;parse;copy": count, "main;draw": 2000}, runs=5) for count in (1000, 2000)]

    def diff(*flags):
        return json.loads(perfdata("diff", *sides, "--format", "json", *flags, status=None).stdout)
    assert "copy" in json.dumps(diff()) and "copy" not in json.dumps(diff("--hide", "copy"))
    assert [change["function"] for change in diff("--hide", "copy")["regressions"] if change["function"]] == ["parse"]
    assert not diff("--drop", "copy")["regressions"]
    assert "'copy'" in " ".join(diff("--hide", "cpoy")["notes"])


def test_unnamed_code_by_range(tmp_path):
    image = build(tmp_path / "prog", CHAIN)
    run("strip", image.path)
    database = load(tmp_path, image.recording([image["outer"], image["in_inner"], image["main"]])).path
    assert costs(database) == costs(database, "--below", "[prog]") == {None: (3, 3)}
    ranges = {tuple(int(number, 16) for number in re.fullmatch(r"\[prog\+(\w+)\.\.(\w+)\]", name).groups()): own
              for name, (own, _) in costs(database, "--split-unnamed").items()}
    assert ranges == {(image.symbols[first][0], image.symbols[last][0]): count
                      for first, last, count in (("outer", "in_inner", 2), ("main", "main", 1))}
    other = imported(image.recording([image["outer"], image["outer"], image["main"]]).write(tmp_path / "other")).path
    text = perfdata("diff", database, other, "--split-unnamed", "--format", "json").stdout
    assert f"[prog+{image.symbols['outer'][0]:#x}]" in text and ".." not in text
