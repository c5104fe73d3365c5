"""Steps and creep in a history of runs, and runs that were reduced to their weights."""
import contextlib
import datetime
import itertools
import json
import os
import random
import re
import sqlite3

import pytest
import scenes
from diffing import Lab, scaled
from profiles import costs, native
from readers import Browser
from scenes import assert_sound
from support import DATA, Database, imported, perfdata

PROGRAM = {"main;parse": 120, "main;draw": 60, "main;</svg><b>": 20}


def history(folder, runs, counts_of, noise=0.02, tags=lambda run: {}):
    """Run n has the id n + 1, and the tag n."""
    lab, chance = Lab(folder), random.Random(1)
    path = lab.database(*(lab.recording({stack: round(count * chance.gauss(1, noise))
                                         for stack, count in counts_of(run).items()}) for run in range(runs)))
    for run in range(runs):
        if own := tags(run):
            perfdata("relabel", path, "--recording", run + 1, *(f"--set-tag={key}={own[key]}" for key in own))
    return path


def trend(path, *flags):
    return json.loads(perfdata("trend", path, "--format", "json", *flags).stdout)


def outline(path, *flags):
    return [(change["kind"], change["function"], change["run"], round(change["change"], 1))
            for change in trend(path, *flags)["changes"] if not change["general"]]


def test_a_step_names_its_run_and_its_function(tmp_path):
    path = history(tmp_path, 60, lambda run: {**PROGRAM, "main;draw": 160 if 20 <= run < 45 else 60},
                   tags=lambda run: {"commit": f"c{run}", "host": "ci"})
    assert outline(path) == [("step", None, 21, .5), ("step", "draw", 21, 1.7),
                             ("step", None, 46, -.3), ("step", "draw", 46, -.6)]
    assert re.search(r"step +21 +commit=c20 .* \+\d+% +\(total\), mostly draw", perfdata("trend", path).stdout)
    assert outline(path, "--drop", "draw") == outline(path, "--min-change", "200") == []


def test_noise_and_single_slow_runs_are_no_change(tmp_path):
    path = history(tmp_path, 100, lambda run: scaled(PROGRAM, 3 if run in (0, 30, 31, 70, 99) else 1), noise=0.1)
    assert perfdata("trend", path).stdout.startswith("No change of cpu-clock in 100 runs")


@pytest.mark.parametrize("stair", [1, 20])
def test_creep_that_no_step_shows(tmp_path, stair):
    path = history(tmp_path, 120, lambda run: {"main;parse": 1500 + 3 * stair * (max(run - 20, 0) // stair)}, 0.003)
    total, function = trend(path)["changes"]
    assert (total["kind"], total["cause"]["function"], function["kind"]) == ("creep", "parse", "creep")
    assert total["change"] == pytest.approx(.2, abs=.04) and total["run"] < 45 and total["latest_run"] > 100


def test_a_new_function_and_a_slower_machine(tmp_path):
    path = history(tmp_path, 60, lambda run: scaled({**PROGRAM, "main;log": 30 * (run >= 15)}, 2 if run >= 40 else 1))
    *_, slower = totals = [change for change in trend(path)["changes"] if not change["function"]]
    assert (totals[0]["run"], totals[0]["cause"]["function"]) == (16, "log") and slower["run"] == 41
    text = perfdata("trend", path).stdout
    assert re.search(r"0 +[\d.]+ us +new +log", text) and "draw" not in text and "parse" not in text


def test_the_order_of_a_tag(tmp_path):
    def version(run):
        return (29 - run) // 3 + 3
    path = history(tmp_path, 31, lambda run: scaled(PROGRAM, 2 if version(run) >= 10 else 1),
                   tags=lambda run: {"version": f"1.{version(run)}"} if run < 30 else {})
    found = trend(path, "--order-by", "version")
    runs = {run["id"]: run for run in found["runs"]}
    assert runs[found["changes"][0]["run"]]["tags"] == {"version": "1.10"} and found["changes"][0]["change"] > .9
    assert "1 run" in found["notes"][0] and len(runs) == 30
    assert "no run has a tag" in perfdata("trend", path, "--order-by", "commit", status=2).stderr
    assert "at least 6 runs" in perfdata("trend", path, "--tag", "version=1.5", status=2).stderr


def folded_history(folder, runs, tags=(), dates=None):
    """Each run is a dict of counts. It has the date of its place, unless `dates` has another."""
    path, files = folder / "history.db", [folder / f"{place}.folded" for place in range(len(runs))]
    for place, (file, counts) in enumerate(zip(files, runs)):
        file.write_text("".join(f"{stack} {round(count)}\n" for stack, count in counts.items()))
        os.utime(file, (1766707200 + 86400 * (dates or range(len(runs)))[place],) * 2)  # from 2025-12-26
    perfdata("import", *files, "-o", path, "--force")
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO _tags VALUES (?, 'at', ?)", enumerate(tags, 1))
    return path


def on_a_noisy_machine(seed, counts_of, runs=30):
    """Its speed varies by half, in spells."""
    chance, speed = random.Random(seed), 1
    for run in range(runs):
        speed = chance.choice([1, 1, 1.1, 1.3, 1.6]) if chance.random() < .5 else speed
        yield {stack: count * speed * chance.gauss(1, .02) for stack, count in counts_of(run).items()}


@pytest.mark.parametrize("seed", range(5))
def test_a_step_shows_through_the_machines_noise(tmp_path, seed):
    program = {"main;parse": 40000, "main;draw": 30000, "main;sort": 20000}
    path = folded_history(tmp_path, list(on_a_noisy_machine(seed, lambda run: {
        **program, "main;check": 12000 if run >= 17 else 10000})))
    assert [change for change in outline(path) if change[1]] == [("step", "check", 18, .2)]


def test_steps_in_a_long_history_keep_their_places(tmp_path):
    """Most of the places where a level may begin are dropped on the way."""
    chance, steps = random.Random(3), {437: 1.2, 449: 1.5, 801: 1.38}
    levels = list(itertools.accumulate(range(1, 900), lambda level, run: steps.get(run, level), initial=1))
    path = folded_history(tmp_path, [{"main;parse": 40000 * chance.gauss(1, .01), "main;draw": 30000,
                                      "main;check": 10000 * level * chance.gauss(1, .01)} for level in levels])
    assert [(kind, run - 1) for kind, name, run, _ in outline(path) if name] == [("step", run) for run in steps]


def test_a_change_that_is_spread_over_many_callees(tmp_path):
    path = folded_history(tmp_path, list(on_a_noisy_machine(1, lambda run: {
        "main;parse": 40000, "main;draw": 30000,
        **{f"main;check;rule{rule}": 200 if run >= 12 else 100 for rule in range(100)}})))
    (change,) = [change for change in trend(path)["changes"] if change["function"]]
    assert (change["function"], change["inclusive"], change["run"]) == ("check", True, 13)
    assert "check with callees" in perfdata("trend", path).stdout


def test_when_most_functions_slow_down_the_others_have_not_sped_up(tmp_path):
    chance = random.Random(1)
    path = folded_history(tmp_path, [{f"main;f{i}": 10000 * (1.5 if i < 7 and run >= 10 else 1) * chance.gauss(1, .01)
                                      for i in range(10)} for run in range(20)])
    assert {change[1:3] for change in outline(path)} == {(None, 11), *((f"f{i}", 11) for i in range(7))}


DAYS = [datetime.date(2025, 12, 26) + datetime.timedelta(days) for days in range(12)]
ORDERS = [[day.strftime(form) for day in DAYS] for form in (
    "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y-%m-%d", "%b %d, %Y", "%d %B %Y", "%a %b %d %Y", "nightly-%d-%b-%y",
    "%m/%d/%Y 11:30 PM", "%Y%m%d", "%b %d")] + [
    "1.9 1.10 2.0.dev3 2.0a1 2.0-beta 2.0b2 2.0-RC1 2.0-rc2 2.0~rc10 2.0 v2.0.1 10.0".split(),
    "v1.1.1 v1.1.1-2-g9f00000 v1.1.1-10-g0a00000 v1.1.2a v1.1.2b v1.2 v1.2.9 v1.2.10 v1.2.11 v1.3 v1.10 v2".split()]


@pytest.mark.parametrize("tags", ORDERS, ids=lambda tags: tags[2])
def test_tags_that_have_an_order_keep_it_whenever_they_were_run(tmp_path, tags):
    order = random.Random(1).sample(range(12), 12)
    path = folded_history(tmp_path, [{"main;work": 20000 if place > 5 else 10000} for place in order],
                          [tags[place] for place in order])
    found = trend(path, "--order-by=at")
    assert [run["tags"]["at"] for run in found["runs"]] == tags and found["changes"][0]["tag"] == tags[6]
    assert re.search(rf"step +at={re.escape(tags[6])} .* \+100%", perfdata("trend", path, "--order-by=at").stdout)


@pytest.mark.parametrize("tags", [
    [day.strftime(form) for day in DAYS] for form in ("%d.%m.%y", "%m/%d/%y", "%m/%d")] + [
    [f"{prefix}{random.Random(place).getrandbits(bits):0{bits // 4}x}" for place in range(12)]
    for prefix, bits in (("", 28), ("", 160), ("main-", 28))] + [list("zyxwvutsrqpo")], ids=lambda tags: tags[2])
def test_other_tags_take_their_order_from_the_runs(tmp_path, tags):
    path = folded_history(tmp_path, [{"main;work": 20000 if place > 5 else 10000} for place in range(12)][::-1],
                          tags[::-1], dates=range(11, -1, -1))
    assert [run["tags"]["at"] for run in trend(path, "--order-by=at")["runs"]] == tags


def test_elapsed_time_and_memory_are_followed_where_the_runs_have_them(tmp_path):
    path = folded_history(tmp_path, [{"main;work": 10000}] * 12)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE _recordings SET cpu_time_ns = 10000")
        db.execute("INSERT INTO _usage SELECT id, iif(id > 4, 2000000, 1000000), iif(id > 8, 3, 2) << 24 "
                   "FROM _recordings")
    found = trend(path)
    assert not found["changes"] and [
        (other["event"], other["unit"], [(change["run"], round(change["change"], 2)) for change in other["changes"]])
        for other in found["other_measures"]] == [("elapsed", "nanoseconds", [(5, 1)]),
                                                  ("resident", "bytes", [(9, .5)])]
    assert re.search(r"1 change of peak memory.*\n.*\n.* 32.0 MiB +48.0 MiB", perfdata("trend", path).stdout)
    assert trend(path, "--measure=memory")["event"] == "resident"


def test_the_page(tmp_path):
    path = history(tmp_path, 30, lambda run: {**PROGRAM, "main;</svg><b>": 200 if run >= 10 else 20},
                   tags=lambda run: {"commit": f"<i>{run}"})
    perfdata("trend", path, "--full-names", "-o", tmp_path / "a.html", "-o", tmp_path / "a.md")
    markdown = (tmp_path / "a.md").read_text()
    assert "`</svg><b>`" in markdown and "`commit=<i>10`" in markdown and "<" not in re.sub("`.*?`", "", markdown)
    with Browser() as browser:
        browser.open((tmp_path / "a.html").as_uri())
        assert [row[-1] for row in browser.cells("tr")][1:] == ["(total), mostly </svg><b>", "</svg><b> in anon"]
        assert browser("evaluate", "['svg', 'b, i'].map(tag => document.querySelectorAll(tag).length)") == [2, 0]


def test_reduced_runs_give_the_same_answers(tmp_path):
    path = history(tmp_path, 12, lambda run: scaled(PROGRAM, 2 if run >= 6 else 1), tags=lambda run: {"new": run // 6})

    def answers(path):
        return [perfdata(command, path, *flags, status=None).stdout for command, *flags in (
            ["trend"], ["trend", "--hide", "draw"], ["diff", "--base-tag=new=0", "--head-tag=new=1", "--format=json"],
            ["report", "--recording=2", "--top-down"], ["report", "--sum", "--by=thread"],
            ["flamegraph", "-o-", "--sum"],
            ["export", "--recording=1", "--format=folded", "-o-"],
            ["query", "SELECT * FROM function_calls ORDER BY recording_id, callee"])]
    before = answers(path)
    assert all(before) and "reduced 10 recordings" in perfdata("reduce", path, "--keep=2").stderr
    db = Database(path)
    assert db.column("SELECT DISTINCT recording_id FROM samples") == [11, 12] and answers(path) == before
    assert db.rows("SELECT recording_id, sum(samples) FROM reduced_samples GROUP BY 1") == db.rows(
        "SELECT id, samples FROM recordings WHERE reduced")
    perfdata("reduce", path, "--keep=1")
    perfdata("symbolize", path)
    assert answers(path) == answers(imported(path, output=tmp_path / "copy").path) == before
    perfdata("remove", path, "--keep=1")
    assert not db.rows("SELECT * FROM _weights")
    assert_sound(db)


def test_every_kind_of_recording_can_be_reduced(tmp_path):
    db = imported(*(scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES), DATA / "demo.data",
                  native(tmp_path), "--debug-dir", DATA, "--tag=old=1")
    events = db.rows("SELECT recording_id, name FROM events WHERE samples")

    def answers():
        return [costs(db.path, "--recording", id, "--event", event, "--no-inline") for id, event in events] + [
            db.rows(f"SELECT * FROM {view} ORDER BY 1, 2, 3, 4") for view in ("function_totals", "stack_functions")] + [
            perfdata("annotate", db.path, "insert", "--recording=4").stdout]
    before = answers()
    perfdata("reduce", db.path, "--tag=old")
    assert answers() == before and not db.rows("SELECT id FROM samples UNION SELECT id FROM off_cpu")
    for words in ["report", "--from=1"], ["report", "--where=1"], ["script"], ["export", "--format=firefox", "-o-"]:
        assert "was reduced" in perfdata(*words, db.path, status=2).stderr
    assert "--keep" in perfdata("reduce", db.path, status=2).stderr
