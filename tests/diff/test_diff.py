"""The verdicts of `perfdata diff`, on recordings whose changes are known."""
import pytest
import synth
from diffing import PROGRAM, Lab, moves, names, scaled
from support import perfdata


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_unchanged_passes_and_says_what_it_could_detect(lab):
    found = lab.diff(PROGRAM, PROGRAM)
    assert not any(found[key] for key in ("regressions", "improvements", "moved", "new", "vanished", "notes"))
    (event,) = found["events"]
    assert (event["name"], event["unit"], event["base_runs"], event["head_runs"]) == ("cpu-clock", "nanoseconds", 5, 5)
    assert event["total"]["base"] == pytest.approx(1e6, rel=0.02)
    assert event["total"]["low"] < 0 < event["total"]["high"]
    assert event["better_runs"] > 5 and 0.05 <= event["better_detectable"] < event["total"]["detectable"] < 0.2


def test_a_slower_function_is_named_without_its_callers(lab):
    found = lab.diff(PROGRAM, {**PROGRAM, "main;parse;lex": 400})
    total, lex = found["regressions"]
    assert total["function"] is None and total["change"] == pytest.approx(0.2, abs=0.02)
    assert (lex["function"], lex["inclusive"], lex["path"]) == ("lex", False, ["main", "parse", "lex"])
    assert 0 < lex["low"] < 1 < lex["high"] and lex["p_value"] < 0.01


def test_the_path_is_the_one_that_gained(lab):
    base = {"main;big;copy": 600, "main;small;copy": 50, "main": 100}
    (_, copy) = lab.diff(base, {**base, "main;small;copy": 350})["regressions"]
    assert copy["path"] == ["main", "small", "copy"]


def test_a_slowdown_everywhere_is_caught(lab):
    assert lab.diff(PROGRAM, scaled(PROGRAM, 1.3))["regressions"][0]["function"] is None


def test_a_speed_up_accuses_nobody_and_hides_nothing(lab):
    base = lab.side(PROGRAM)
    found = lab.diff(base, {**PROGRAM, "main;parse": 50})
    assert found["passed"] and names(found["improvements"]) == ["parse"]
    found = lab.diff(base, {**PROGRAM, "main;parse": 200, "main;render": 500})
    assert [entry["function"] for entry in found["regressions"]] == ["render"]


def test_a_diffuse_slowdown_is_charged_to_the_nearest_caller(lab):
    def program(each):
        return {"main;other": 1000, **{f"main;outer;visit;leaf{i}": each for i in range(60)}}
    found = lab.diff(program(3), program(6))
    assert names(found["regressions"]) == ["visit"] and found["regressions"][-1]["inclusive"]


def test_thresholds(lab):
    base, head = lab.side(PROGRAM), lab.side({**PROGRAM, "main;render;draw": 160})
    assert names(lab.diff(base, head)["regressions"]) == ["draw"]
    assert names(lab.diff(base, head, "--min-change=0", "--min-impact=0")["regressions"]) == ["draw"]
    for flags in ("--min-change=70", "--min-impact=7%", "--alpha=1e-9"):
        assert lab.diff(base, head, flags)["passed"]


def test_the_assumed_noise_counts_until_the_runs_show_theirs(lab):
    sides = PROGRAM, {**PROGRAM, "main;render;draw": 300}
    assert lab.diff(*sides, "--noise=100", runs=1)["passed"] and not lab.diff(*sides, runs=1)["passed"]
    assert not lab.diff(*sides, "--noise=100")["passed"]


def test_noisy_runs_need_a_larger_change(lab):
    head = {**PROGRAM, "main;parse": 520}
    assert not lab.diff(PROGRAM, head)["passed"]
    assert lab.diff(PROGRAM, head, noise=0.25)["passed"]


def test_one_run_a_side_is_cautious_and_says_so(lab):
    base = lab.recording(PROGRAM)
    found = lab.diff(base, lab.recording(scaled(PROGRAM, 1.2)))
    assert found["passed"] and "so 10% is assumed" in found["notes"][0]
    assert names(lab.diff(base, lab.recording({**PROGRAM, "main;parse": 800}))["regressions"]) == ["parse"]


def test_sampling_rates_may_differ(lab):
    base = lab.side(PROGRAM)
    found = lab.diff(base, lab.side(scaled(PROGRAM, 0.25), period=4000))
    assert found["passed"] and not found["improvements"]
    assert not lab.diff(base, lab.side(PROGRAM, period=1500))["passed"]


def test_shares_ignore_the_length_of_a_run(lab):
    base = lab.side(PROGRAM)
    found = lab.diff(base, scaled(PROGRAM, 2), "--shares")
    assert found["passed"] and found["events"][0]["unit"] == "share"
    (lex,) = lab.diff(base, scaled({**PROGRAM, "main;parse;lex": 400}, 0.5), "--shares")["regressions"]
    assert (lex["function"], lex["head"]) == ("lex", pytest.approx(1 / 3, abs=0.01))


def test_sides_as_lists_and_as_labels(lab):
    fast, slow = ([lab.recording(scaled(PROGRAM, factor)) for _ in range(3)] for factor in (1, 2))
    listed = perfdata("diff", "--symfs", lab.folder, "--base", *fast, "--head", *slow[:2], "--head", slow[2], status=1)
    both = lab.path(".db")
    for label, recordings in ("old", fast), ("new", slow):
        perfdata("import", *recordings, "-o", both, "--append", "--label", label, "--symfs", lab.folder)
    labelled = perfdata("diff", both, "--base-label", "old", "--head-label", "new", status=1).stdout
    assert labelled == listed.stdout.replace("base: ", "base: old, ").replace("head: ", "head: new, ")
    assert "3 base runs and 3 head runs" in listed.stdout
    assert "1 base run and 3 head" in perfdata("diff", both, "--base-label=4", "--head-label=old").stdout
    assert "the head has no runs" in lab.refusal(both, "--base-label=old", "--head-label=newer")


def test_compiler_suffixes_and_hashes_do_not_matter(lab):
    base = {"main;parse.isra.0": 500, "main;app::run::h0123456789abcdef": 300, "main;JS:*f /a/x.js:1:2": 200}
    head = {"main;parse": 100, "main;parse;parse.part.1": 350, "main;parse.cold": 50,
            "main;app::run::hfedcba9876543210": 300, "main;JS:~f /b/x.js:9:2": 200}
    found = lab.diff(base, head)
    assert not any(found[key] for key in ("regressions", "improvements", "moved", "new", "vanished"))
    assert names(found["others"]) == ["JS:f x.js", "app::run", "main", "parse"]


@pytest.mark.parametrize("base, head, moved", [
    pytest.param({"main;old": 500}, {"main;new": 500}, {"new": "old"}, id="renamed"),
    pytest.param({"main;a": 100, "main;a;b": 400}, {"main;x": 100, "main;x;y": 400}, {"x": "a", "y": "b"},
                 id="two renamed"),
    pytest.param({"main;old;leaf": 500}, {"main;new;leaf": 500}, {"new": "old"}, id="caller renamed"),
    pytest.param({"main;f": 200, "main;f;g": 300}, {"main;f": 500}, {"f": "g"}, id="inlined"),
    pytest.param({"main;f": 500}, {"main;f": 200, "main;f;g": 300}, {"g": "f"}, id="extracted"),
    pytest.param({"main;f": 200, "main;f;g": 300, "main;g": 200}, {"main;f": 500, "main;g": 200}, {"f": "g"},
                 id="inlined into one caller"),
    pytest.param({"main;f": 200, "main;f;g": 400}, {"main;f": 500, "main;f;g": 100}, {"f": "g"},
                 id="inlined at one call"),
    pytest.param({"main;f": 200, "main;g": 300}, {"main;f": 500}, {"f": "g"}, id="inlined, caller skipped"),
    pytest.param({"main;f": 500}, {"main;f": 200, "main;g": 300}, {"g": "f"}, id="extracted, caller skipped"),
    pytest.param({"main;a;leaf": 400, "main;b;leaf": 100}, {"main;a;leaf": 100, "main;b;leaf": 400}, {"b": "a"},
                 id="called from elsewhere"),
])
def test_moved_cost_is_no_regression(lab, base, head, moved):
    found = lab.diff({"main;rest": 300, **base}, {"main;rest": 300, **head})
    assert found["passed"] and not found["improvements"]
    assert moves(found) == moved


def test_moves_without_call_stacks(lab):
    found = lab.diff({"old": 400, "f": 100, "g": 900}, {"new": 400, "f": 100, "g": 900})
    assert found["passed"] and moves(found) == {"new": "old"}
    assert (names(found["new"]), names(found["vanished"])) == (["new"], ["old"])
    assert lab.diff(PROGRAM, {"parse": 400, "lex": 200, "render": 300, "draw": 100})["notes"] == [
        "Only some runs have call stacks, so callers are left out of all."]


@pytest.mark.parametrize("head, culprit", [
    pytest.param({"main;f": 200, "main;f;h": 600}, "h", id="renamed"),
    pytest.param({"main;f": 900}, "f", id="inlined"),
    pytest.param({"main;f": 450, "main;f;h": 300}, "f", id="callee renamed"),
    pytest.param({"main;f": 200, "main;f;g": 300, "main;f;h": 200}, "h", id="new"),
])
def test_a_move_does_not_hide_a_slowdown(lab, head, culprit):
    assert names(lab.diff({"main;f": 200, "main;f;g": 300}, head)["regressions"]) == [culprit]


def test_a_rename_does_not_excuse_its_neighbour(lab):
    found = lab.diff({"main;f": 200, "main;old": 300}, {"main;f": 400, "main;new": 300})
    assert names(found["regressions"]) == ["f"] and moves(found) == {"new": "old"}


def test_ignore_only_and_filters(lab):
    base, head = lab.side(PROGRAM), lab.side({**PROGRAM, "main;parse;lex": 600})
    assert lab.diff(base, head, "--ignore", "pars*")["passed"]
    assert lab.diff(base, head, "--only", "render")["events"][0]["total"]["base"] == pytest.approx(4e5, rel=0.02)
    assert lab.diff(base, head, "--below", "render")["passed"]
    assert lab.diff(base, head, "--where", "function != 'lex'")["passed"]
    assert names(lab.diff(base, head, "--only", "parse")["regressions"]) == ["parse"]
    found = lab.diff(base, head, "--ignore", "lexx", "--comm", "prog")
    assert names(found["regressions"]) == ["lex"] and found["notes"] == ["No function matches 'lexx'."]
    assert "the base is empty" in lab.refusal(base, head, "--comm", "other")


def with_events(lab, **counts):
    events = [synth.Event(name, type=0, config=index) for index, name in enumerate(counts)]
    recording = synth.Recording(*events)
    for event in events:
        for _ in range(counts[event.name]):
            recording.sample(1, 0x1000, event=event)
    return recording.write(lab.path(".data"))


def test_every_event_is_compared(lab):
    base, head = with_events(lab, cycles=300, faults=0, dummy=0), with_events(lab, cycles=300, faults=200, dummy=0)
    found = lab.diff(base, head)
    assert [event["name"] for event in found["events"]] == ["cycles", "faults"]
    assert {entry["event"] for entry in found["regressions"]} == {"faults"}
    assert lab.diff(base, head, "--event", "cycles")["passed"]


def test_events_must_be_comparable(lab):
    cycles = lab.recording(PROGRAM, event="cycles:P")
    assert lab.diff(cycles, lab.recording(PROGRAM, event="cycles:ppp"))["events"][0]["name"] == "cycles"
    for other in "cpu-clock", "cycles:u":
        assert f"cannot be compared with {other}" in lab.refusal(cycles, lab.recording(PROGRAM, event=other))


def waits(lab, nanoseconds):
    recording = synth.Recording(synth.Event(flags=synth.SAMPLE_ID_ALL | 1 << 26))
    recording.comm(7, "prog", exec=True)
    recording.sample(7, 0x1000)
    recording.add(14, b"", misc=1 << 13, pid=7, time=10**6)
    recording.add(14, b"", pid=7, time=10**6 + nanoseconds)
    recording.sample(7, 0x1000)
    return recording.write(lab.path(".data"))


def test_one_long_wait_in_every_run_is_evidence(lab):
    short, long = (lab.database(*(waits(lab, length + 1000 * i) for i in range(4))) for length in (10**6, 2 * 10**6))
    assert lab.diff(short, long)["passed"]
    assert lab.diff(short, long, "--event", "off-cpu")["regressions"][0]["change"] == pytest.approx(1, abs=0.01)


def test_a_side_without_samples_is_refused(lab):
    assert "has no samples" in lab.refusal(lab.recording(PROGRAM), lab.recording({}))


@pytest.mark.parametrize("side", ["base", "head"])
def test_a_side_without_names_is_refused(lab, side):
    named, nameless = lab.side(PROGRAM, runs=1), lab.path(".db")
    perfdata("import", lab.recording(PROGRAM), "-o", nameless)
    sides = (nameless, named) if side == "base" else (named, nameless)
    assert f"the {side} is much less symbolized" in lab.refusal(*sides)
    assert "has no function names" in lab.diff(nameless, nameless)["notes"][0]


def test_bad_requests(lab):
    db = lab.side(PROGRAM, runs=1)
    for arguments in [], [db], [db, db, db], ["--base", db], [db, "--head", db]:
        assert "two sides" in lab.refusal(*arguments)
    for flag in "--min-change=-1", "--min-impact=1,5", "--alpha=5", "--noise=0", "--format=pdf":
        assert f"{flag.split('=')[0]} cannot be" in lab.refusal(db, db, flag)
    assert "cannot write" in lab.refusal(db, db, "-o", "/dev/full")
    assert "a recording or a database" in lab.refusal(db, db, "-o", db)
