"""Pairs, parts of one recording, and verdicts that a reviewer agrees with."""
import json
import re

import pytest
import synth
from diffing import PROGRAM, Lab, names, scaled
from support import DATA, perfdata, run


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def changes(found, verdict):
    return [change for key in ("regressions", "improvements", "moved", "others") for change in found[key]
            if change["verdict"] == verdict]


@pytest.fixture
def restless(lab):
    """Recordings of five pairs, each at another speed."""
    speeds = [1, 2.2, 1.3, 3, 1.7]
    return [[lab.recording(scaled(counts, speed)) for speed in speeds]
            for counts in (PROGRAM, {**PROGRAM, "main;render;draw": 150})]


def test_pairs(lab, restless):
    base, head = (lab.database(*side) for side in restless)
    assert lab.diff(base, head)["passed"]
    found = lab.diff(base, head, "--paired")
    assert found["paired"] and names(found["regressions"]) == ["draw"]
    assert lab.diff(base, lab.database(*restless[1][::-1]), "--paired")["passed"]
    assert "as many runs on each side" in lab.refusal(base, lab.database(*restless[1][1:]), "--paired")


def test_tags_remember_pairs_in_any_order(lab, restless):
    path = lab.path(".db")
    for label, order in ("base", range(5)), ("head", [3, 1, 4, 0, 2]):
        for pair in order:
            perfdata("import", restless[label == "head"][pair], "--symfs", lab.folder, "--append", "-o", path,
                     "--label", label, "--tag", f"pair={pair}")
    assert "5 pairs of runs" in perfdata("diff", path, status=1).stdout
    perfdata("relabel", path, "--recording", "6", "--set-tag", "pair=1")
    assert "5 base runs and 5 head runs" in perfdata("diff", path).stdout


def test_growth_below_a_caller_that_got_faster(lab):
    base = {"main;count;find": 600, "main;count;malloc": 100, "main;print": 1000}
    head = {"main;count;find": 100, "main;count;malloc": 300, "main;print": 1000}
    found = lab.diff(base, head)
    (outweighed,) = changes(found, "outweighed")
    assert found["passed"] and (outweighed["function"], outweighed["part_of"]["function"]) == ("malloc", "count")
    assert names(found["improvements"]) == ["count", "find"]
    assert names(lab.diff(base, head, "--only", "malloc")["regressions"]) == ["malloc"]


def test_growth_beside_it_still_fails(lab):
    base = {"start;a;malloc": 100, "start;a;find": 600, "thread;b;malloc": 100}
    assert names(lab.diff(base, {**base, "start;a;find": 100, "thread;b;malloc": 300})["regressions"]) == ["malloc"]
    base = {"main;count;find": 600, "main;print": 1000}
    assert names(lab.diff(base, {"main;count;find": 300, "main;print": 1300})["regressions"]) == ["print"]


def test_without_stacks_the_total_is_the_caller(lab):
    found = lab.diff({"find": 900, "malloc": 100}, {"find": 300, "malloc": 300})
    assert found["passed"] and changes(found, "outweighed")[0]["part_of"]["function"] is None


def test_so_it_is_where_only_a_few_samples_have_stacks(lab):
    """As without frame pointers, where only the kernel adds frames."""
    base = {"find": 900, "main": 100, "main;page_fault": 5}
    assert lab.diff(base, {**base, "find": 100, "main": 300})["passed"]


@pytest.mark.parametrize("cost, verdict", [(60, "improvement"), (100, "-")])
def test_a_rewrite_is_one_row(lab, cost, verdict):
    sides = [lab.side({"main;print": 1000, **{f"main;count;{prefix}{index}": each for index in range(12)}})
             for prefix, each in (("tree", 100), ("hash", cost))]
    text = perfdata("diff", *sides).stdout
    assert re.search(rf"^  {verdict} .* count with callees", text, re.M)
    assert "count with callees in anon includes 24 more changes" in text
    assert len(re.findall(".*(tree|hash).*", text)) == 3
    found = lab.diff(*sides)
    assert {change["part_of"]["function"] for change in found["new"] + found["vanished"]} == {"count"}


def test_a_significant_change_without_a_verdict_says_why(lab):
    base, head = lab.side(PROGRAM), lab.side({**PROGRAM, "main;render;draw": 400})

    def reasons(*flags):
        return {change["function"]: change["reason"] for change in lab.diff(base, head, *flags)["others"]
                if change["reason"]}
    assert reasons()["render"] == "its callees explain it" and "lex" not in reasons()
    assert reasons("--min-change=400")["draw"] == "less than --min-change"
    assert "draw in anon (no verdict: less than --min-impact)" in perfdata("diff", base, head, "--min-impact=40").stdout


@pytest.fixture
def phases(lab):
    """One recording: two seconds, and then one in which `parse` takes thrice as much. CPU 1 has that one."""
    recording = synth.Recording()
    recording.mmap(7, 0x1000, 0x1000, "//anon")
    (lab.folder / "tmp").mkdir()
    (lab.folder / "tmp/perf-7.map").write_text("1000 10 parse\n1010 10 draw\n")
    for tick in range(3001):
        for address in [0x1000] * (3 if tick > 2000 else 1) * (tick % 4 == 0) + [0x1010]:
            recording.sample(7, address, time=10**9 + tick * 10**6, cpu=int(tick > 2000))
    return recording.write(lab.path(".data"))


def test_two_windows_of_one_recording(lab, phases):
    def diff(*flags):
        return json.loads(perfdata("diff", phases, "--symfs", lab.folder, "--format=json", *flags, status=None).stdout)
    found = diff("--base-to=2", "--head-from=2")
    assert names(found["regressions"]) == ["parse"] and not found["improvements"]
    assert found["regressions"][-1]["change"] == pytest.approx(2, .01) and "scaled to 1 s" in found["notes"][0]
    assert found["head_name"].endswith("from 2 s") and diff("--base-to=.5", "--head-from=1", "--head-to=2")["passed"]
    found = diff("--base-where=cpu = 0", "--head-where=cpu = 1", "--where=function = 'draw' -- only")
    assert names(found["improvements"]) == ["draw"] and found["improvements"][0]["change"] == pytest.approx(-.5, .01)


def test_several_formats_at_once(lab):
    sides = lab.side(PROGRAM), lab.side(PROGRAM)
    result = perfdata("diff", *sides, "-o", lab.folder / "a.json", "-o", lab.folder / "a.md", "-o", "-")
    assert result.stdout.startswith("PASS") and (lab.folder / "a.md").read_text().startswith("### PASS")
    assert json.loads((lab.folder / "a.json").read_text())["passed"]


@pytest.mark.parametrize("frames", ["no-omit-frame-pointer", "omit-frame-pointer"])
def test_a_hash_table_in_place_of_a_tree(lab, frames):
    """Real runs, which tests/data/make-words recorded."""
    run("tar", "xf", DATA / "words.tar.xz", cwd=lab.folder)
    found = lab.diff(*(lab.database(*lab.folder.glob(f"{frames}/{kind}.*")) for kind in ("map", "unordered_map")))
    assert found["passed"] and found["events"][0]["total"]["verdict"] == "improvement"
