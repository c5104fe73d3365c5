"""`perfdata diff` on real binaries, with samples at known places, and the recipe for CI."""
import json
import os
import re

import pytest
import synth
from diffing import Lab, moves, names
from support import BUILD, ROOT, can_record, compile_c, need, run

RECIPE = ROOT / "doc" / "ci" / "perf-gate.sh"
SOURCE = r"""
#define HERE(name) __asm__ volatile(".globl at_" #name "\nat_" #name ": nop")
static inline __attribute__((always_inline)) void left(void) { HERE(left); }
static inline __attribute__((always_inline)) void right(void) { HERE(right); }
void work(void) {
    HERE(first);
    HERE(second);
    HERE(third);
    left();
    right();
}
int main(void) { HERE(main); work(); }
"""
COUNTS = {"first": 300, "second": 100, "third": 200, "left": 300, "right": 100, "main": 200}


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def build(lab, name, counts, source=SOURCE):
    """A database of five runs of a new build, with samples at the places that the source marks."""
    folder = lab.path("-build")
    folder.mkdir()
    (folder / "app.c").write_text(source)
    need("gcc", "nm")
    program = folder / name
    run("gcc", "-g", "-pie", "-fPIE", "-o", program, folder / "app.c")
    places = {place: int(at, 16) for at, place in re.findall(r"(\w+) T at_(\w+)", run("nm", program).stdout)}
    run("strip", "--wildcard", "--strip-symbol=at_*", program)
    start = 0x100000 * lab.made
    recording = synth.Recording()
    recording.mmap(1, start, program.stat().st_size, str(program))
    for place, count in counts.items():
        for _ in range(count):
            recording.sample(1, start + places[place])
    path, database = recording.write(lab.path(".data")), lab.path(".db")
    run(BUILD / "perfdata", "import", *[path] * 5, "-o", database)
    return database


def test_lines_are_found_though_the_program_was_renamed_and_its_source_shifted(lab):
    head = build(lab, "app-new", {**COUNTS, "second": 400}, "void unused(void) {}\n" + SOURCE)
    found = lab.diff(build(lab, "app-old", COUNTS), head)
    assert names(found["regressions"]) == ["work"] and not found["new"] and not found["moved"]
    (line,) = found["regressions"][1]["lines"]
    assert (os.path.basename(line["file"]), line["line"], line["gain"]) == ("app.c", 8, 300 * 1000)


def test_samples_that_stray_among_inlined_functions_only_move(lab):
    base = build(lab, "app", COUNTS)
    found = lab.diff(base, build(lab, "app", {**COUNTS, "left": 100, "right": 300}))
    assert found["passed"] and moves(found) == {"right": "left"}
    slower = build(lab, "app", {**COUNTS, "right": 400})
    assert names(lab.diff(base, slower)["regressions"]) == ["right"]
    assert names(lab.diff(base, slower, "--no-inline")["regressions"]) == ["work"]


def test_the_recipe_is_clean():
    need("shellcheck")
    assert not run("shellcheck", RECIPE).stdout


def recipe(folder, *arguments, status, **environment):
    path = f"{folder}:{BUILD}:{os.environ['PATH']}"
    return run(RECIPE, folder / "out", *arguments, status=status, env={**os.environ, "PATH": path, **environment})


def test_the_recipe(lab):
    """In place of perf stands a script that takes the command's output for the recording."""
    perf = lab.folder / "perf"
    perf.write_text('#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\nout=$2\nshift 3\n"$@" > "$out"\n')
    perf.chmod(0o755)
    out, log = lab.folder / "out", lab.folder / "log"
    fast, slow = (f"printf {count} >> '{log}'; cat '{lab.recording({'f': count * 300})}'" for count in (1, 2))

    assert recipe(lab.folder, fast, slow, status=1, RUNS="3").stdout.startswith("FAIL")
    assert log.read_text() == "122112"
    assert (out / "summary.md").read_text().startswith("### FAIL") and "topDown" in (out / "diff.html").read_text()

    (out / "head.db").rename(out / "base.db")
    recipe(lab.folder, "", slow, "--alpha", "0.05", status=0, RUNS="2")
    found = json.loads((out / "diff.json").read_text())
    assert (found["events"][0]["base_runs"], found["events"][0]["head_runs"], found["confidence"]) == (3, 2, 0.9)

    assert "the head command failed" in recipe(lab.folder, fast, "false", status=2).stderr
    assert not (out / "summary.md").exists()


def test_the_recipe_with_perf(tmp_path):
    """A function that only the head runs, and for long, stands out on the noisiest machine."""
    if not can_record("-e", "cpu-clock", "-F", "2000", "-g"):
        pytest.skip("cannot run perf record here")
    program = compile_c(tmp_path / "bench", """
        volatile long sink;
        void usual(void) { for (long i = 0; i < 10000000; i++) sink++; }
        void planted(void) { for (long i = 0; i < 100000000; i++) sink++; }
        int main(int argc, char **argv) { usual(); if (argc > 1) planted(); }""")
    recipe(tmp_path, f"'{program}'", f"'{program}' slow", status=1, RUNS="1")
    assert "planted" in names(json.loads((tmp_path / "out" / "diff.json").read_text())["regressions"])
