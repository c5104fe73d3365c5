"""`perfdata diff` on real binaries, with samples at known places."""
import os
import re

import pytest
import synth
from diffing import Lab, moves, names
from support import need, perfdata, run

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
    perfdata("import", *[path] * 5, "-o", database)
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
