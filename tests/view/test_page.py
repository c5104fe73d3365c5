"""`perfdata view` in a browser: what a user does and sees, against figures from SQL and from reports."""
import json
import lzma

import profiles
import pytest
from exploring import HEAD_HEIGHT, PANEL, TRACK_HEIGHT, reported, share
from profiles import HOSTILE_TEXT, MS
from scenes import PID
from support import DATA, compile_c, imported, perfdata, record
from synth import Recording, write_stacks


def test_the_first_screen(page, native):
    page.visit(native)
    assert page.text("#summary") == "10 samples · 10 ms"
    assert page.texts(".labels .name") == ["app", "app", "helper", "vm"]
    assert page.texts(".labels .cost") == ["90.00%", "70.00%", "20.00%", "10.00%"]
    assert page.tooltip(*page.in_flame(0.6, 3, PANEL))[:2] == ["mix", "50.00% · 5 ms · 5 samples"]
    assert all(url.startswith(native.address) for url in page.requests) and not page.notices()


def test_folded_stacks(page, serve, tmp_path):
    (tmp_path / "stacks").write_text("main;parse;read 3\nmain;parse 1\nmain;draw 6\n")
    page.visit(serve(tmp_path / "stacks"), "tab=functions")
    assert page.functions() == {"main": ("", "100.00%"), "draw": ("60.00%", "60.00%"), "parse": ("10.00%", "40.00%"),
                                "read": ("30.00%", "30.00%")}
    assert "no timeline" in page.text("#hint") and not page("isVisible", "#time")


def test_everything_follows_a_dragged_range(page, shop):
    page.visit(shop, "tab=functions").drag(page.in_track(0.3, 1), page.in_track(0.8, 2))
    start, end = (float(page.state()[key][0]) for key in ("from", "to"))
    assert (start, end) == (pytest.approx(0.3, abs=0.003), pytest.approx(0.8, abs=0.003))
    counts = dict(shop.database.rows(
        "SELECT function, count(*) FROM samples WHERE event = 'cpu-clock' AND time_ns - 1000 >= round(? * 1e9) AND "
        "time_ns - 1000 < round(? * 1e9) GROUP BY 1", start, end))
    whole = sum(counts.values())
    assert page.text("#summary") == f"{whole} samples · {whole} ms · {share(whole, 900)} of all"
    assert page.functions()["sort"] == (share(counts["sort"], whole),) * 2
    assert page.functions() == reported(page.commands()[0])
    page.press("1")
    assert page.tooltip(*page.in_flame(0.1, 2, PANEL))[:2] == [
        "compact", f"{share(200, whole)} · 200 ms · 200 samples"]


def test_an_edge_of_the_range_can_be_moved(browser, shop):
    page = browser
    page.visit(shop, "from=0.2&to=0.4").drag(page.in_track(0.4, 1), page.in_track(0.7, 1))
    assert page.state()["from"] == ["0.2"] and float(page.state()["to"][0]) == pytest.approx(0.7, abs=0.003)


def test_the_address_holds_the_view(browser, shop):
    page = browser

    def view():
        return (page.text("#summary"), page.texts("#steps li"), page.text("[aria-selected=true][role=tab]"),
                page("inputValue", "#search"), page.texts(".labels .chosen .name"), page.text("#chosen code"))

    views = [page.visit(shop) and view()]
    for action in [("mouse.click", *page.in_track(0.1, 1)), ("fill", "#search", "sort"), ("click", "text=Call tree")]:
        page.do(*action)
        views.append(view())
    assert views[-1] == ("700 samples · 700 ms · 77.78% of all", [f"tid{PID + 1} (worker)×"],
                         "Call tree", "sort", ["worker"], "")
    assert page.text("#matched") == "32.14% matches"
    page.do("reload")
    assert view() == views[-1]
    for expected in views[-2::-1]:
        page.do("goBack")
        assert view() == expected
    page.do("goForward")
    assert view() == views[1]


def test_the_flags_are_the_first_steps(page, shop, serve):
    page.visit(serve(shop.database.path, "--hide", "sort", "--hide", "parse", "--from", "0.5", "--my-code"), None)
    assert page.texts("#steps li") == ["hidesort×", "hideparse×", "my-code×", "from0.5 s×"]
    page.do("click", "#clear-steps")
    page.do("reload")
    assert page.text("#summary") == "900 samples · 900 ms"


def test_a_wait_shows_its_states_and_its_waker(page, shop):
    page.visit(shop)
    assert page.tooltip(*page.in_track(0.5, 1))[1:] == [
        "Blocked for 200 ms, and then runnable for 100 ms", "in lock < serve < main", f"Held by keeper ({PID + 2})",
        "which was running in compact < main", "Press w to go to keeper"]
    assert page.tooltip(*page.in_track(0.85, 2))[1] == "Preempted for 100 ms"
    assert page.tooltip(*page.in_track(0.22, 2))[1:] == ["◆ read = EAGAIN (50 ms)"]
    assert page.tooltip(*page.in_track(0.1, 1))[1:] == ["parse", "‹ serve", "‹ main"]
    page.do("mouse.move", 0, 0)
    legend = dict(page("evaluate", "[...document.querySelectorAll('#time .legend:not([hidden]) span')]"
                                   ".map(e => [e.textContent, e.firstChild.style.background])"))
    strip = HEAD_HEIGHT + 2 * TRACK_HEIGHT - 3
    assert ["rgb(%d, %d, %d)" % page.colour(".tracks canvas", across, strip)[:3] for across in (0.15, 0.55, 0.65)] == [
        legend["running"], legend["blocked"], legend["runnable"]]
    assert {"wake-up", "marker"} <= set(legend)


def test_the_keys_select_time_and_threads(browser, shop):
    page = browser
    page.visit(shop).press("t", "ArrowDown", "ArrowDown", "Enter", *["ArrowRight"] * 5, *["Shift+ArrowRight"] * 10)
    assert page.state() == {"tid": [f"{PID + 1}"], "from": ["0.05"], "to": ["0.15"]}
    assert page.text("#summary").startswith("100 samples")
    page.press("z")
    assert page.state()["window"] == ["0.05-0.15"]
    page.press("0", "Escape", "ArrowDown", "Shift+Enter")
    assert page.state() == {"pid": [f"{PID}"]}
    page.press("Escape", "Home", " ")
    assert page.texts(".labels .name") == ["main", "swapper"] and page.text("#summary") == "900 samples · 900 ms"


def test_a_key_follows_a_wait_to_its_waker(browser, shop):
    page = browser
    page.visit(shop, "window=0.45-0.55&threads=worker").press("t", "End", "ArrowRight", "w")
    assert page.text("#tooltip").split("\n")[:2] == [f"0.4510 s · keeper ({PID + 2})", "compact"]


def test_the_wheel_zooms_about_the_pointer(browser, shop):
    page = browser
    page.visit(shop).do("mouse.move", *page.in_track(0.5, 1))
    page("keyboard.down", "Control")
    page.do("mouse.wheel", 0, -150)
    page("keyboard.up", "Control")
    assert [float(time) for time in page.state()["window"][0].split("-")] == pytest.approx([0.25, 0.75], abs=0.003)


def test_the_heat_map(page, shop):
    page.visit(shop).press("t", "t", *["ArrowRight"] * 3, "Shift+ArrowUp", "Shift+ArrowUp")
    assert page.text("#tooltip").split("\n")[:2] == ["0.304 s to 0.306 s", "2 samples · 2 ms"]
    assert page.state() == {"time": ["heat"], "from": ["0.3"], "to": ["0.306"]}
    assert page.text("#summary").startswith("6 samples")
    page.visit(shop, "time=heat")
    busy, also_busy, stalled = (page.colour(".heat canvas", across, 100) for across in (0.2, 0.5, 0.63))
    assert busy == also_busy != stalled
    box = page.box(".heat canvas")
    page.drag(*[(box["x"] + box["width"] * across, box["y"] + y) for across, y in ((0.55, 265), (0.55, 20))])
    assert page.state() == {"time": ["heat"], "from": ["0.5"], "to": ["0.6"]}


def test_the_flame_graph_both_ways_up_and_its_steps(page, shop):
    page.visit(shop).press("i", "ArrowDown")
    assert page.text("#tooltip").split("\n")[:2] == ["parse", "52.78% · 475 ms · 475 samples"]
    page.press("Control+c", "h")
    assert page.clipboard() == "parse" and page.texts("#steps li") == ["hideparse×"]
    assert page.tooltip(*page.in_flame(0.5, 1, PANEL))[:2] == ["serve", "52.78% · 475 ms · 475 samples"]
    page.press("a")
    page("selectOption", "[aria-label=Step]", "drop")
    page("fill", "#step-dialog input", "comp*")
    page.press("Enter", "3")
    assert page.functions() == reported(page.commands()[0]) and set(page.functions()) == {"main", "serve", "sort"}
    page.do("click", "[aria-label='Remove hide parse']")
    assert page.functions()["parse"] == ("67.86%", "67.86%")


def test_a_zoom_brings_the_boxes_that_were_too_small(page, serve, tmp_path):
    page.visit(serve(profiles.from_stacks(tmp_path, {("main", "big"): 5000, ("main", "small", "needle"): 1})))
    page("fill", "#search", "needle")
    page.settle()
    page.press("Enter")
    assert page.tooltip(*page.in_flame(0.5, 3, PANEL))[:2] == ["needle", "0.02% · 1 ms · 1 sample"]
    page.press("ArrowDown", "2")
    page("focus", "#search")
    page.press("Enter")
    assert page.texts(".tree [aria-selected] .name") == ["needle"]


def test_the_call_tree(page, serve, tmp_path):
    stacks = {("main", "big"): 3000, ("main", "mid", "leaf"): 996,
              **{("main", f"tiny{i}", "leaf"): 1 for i in range(4)}}
    page.visit(serve(profiles.from_stacks(tmp_path, stacks)), "tab=tree")
    assert page.table("Call tree", 0, 2, 5) == [
        ("100.00%", "", "▾main"), ("75.00%", "75.00%", "big"), ("24.90%", "", "▸mid"), ("0.10%", "", "▸cheaper calls")]
    page.press("End", "ArrowRight", "End", "ArrowRight", "ArrowRight")
    opened = page.table("Call tree", 1, 5)
    assert opened[3:] == [*[("1 ms", f"▸tiny{i}") for i in range(3)], ("1 ms", "▾tiny3"), ("1 ms", "leaf")]
    page.state()
    page.do("reload")
    assert page.table("Call tree", 1, 5) == opened and page.text("#chosen code") == "leaf"
    page.press("ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft")
    assert page.table("Call tree", 5) == [("▸main",)]
    page.press("i")
    assert page.table("Call tree", 0, 2, 5) == [
        ("75.00%", "75.00%", "▾big"), ("75.00%", "", "main"), ("25.00%", "25.00%", "▸leaf")]
    assert "25.00%" in perfdata(*page.commands()[0]).stdout


def test_callers_and_callees(page, shop):
    page.visit(shop, "tab=functions&sort=total").press("ArrowDown", "ArrowDown")
    assert page.text("#chosen code") == "serve"
    assert page.table("Callers", 0, 2) == [("77.78%", "main")]
    assert page.table("Callees", 0, 2) == [("52.78%", "parse"), ("25.00%", "sort")]
    assert "52.78%" in perfdata(*page.commands()[1]).stdout
    page("focus", "[aria-label=Callees]")
    page.press("End", "Enter")
    assert page.table("Callers", 0, 2) == [("25.00%", "serve")] and not page.table("Callees", 0)
    page.do("selectOption", "[aria-label=List]", "thread")
    assert page.functions() == {f"worker ({PID + 1})": ("77.78%",) * 2, f"keeper ({PID + 2})": ("22.22%",) * 2}


def test_all_functions_can_be_listed(page, serve, tmp_path):
    page.visit(serve(profiles.from_stacks(tmp_path, {(f"f{i}",): 1 for i in range(500)})), "tab=functions")
    assert len(page.functions()) == 200 and "The costliest 200 of 500" in page.text(PANEL)
    page.do("click", "text=Show more")
    assert len(page.functions()) == 500
    page.do("fill", "#search", "^f49")
    assert len(page.functions()) == 11


def test_source_and_instructions(page, native):
    page.visit(native, "tab=source&function=work")
    assert [row for row in page.table("Source", 0, 1, 2, 3) if row[1]] == [
        ("20.00%", "40.00%", "6", "    MARK(in_work);"), ("", "50.00%", "7", "    mix();")]
    assert [row[:3] for row in page.table("Instructions", 0, 1, 2) if row[1]] == [
        ("20.00%", "40.00%", "6"), ("50.00%", "50.00%", "7")]
    page.press("ArrowDown")
    assert page.cells("[aria-label=Instructions] [aria-selected]")[0][:3] == ["50.00%", "50.00%", "7"]
    source, instructions = (perfdata(*words).stdout for words in page.commands()[:2])
    assert "MARK(in_work)" in source and "nop" in instructions
    assert page.visit(native, "tab=source").text("#chosen code") == "mix"


def test_two_ranges_are_compared(page, shop):
    page.visit(shop, "tab=compare&from=0.1&to=0.4")
    assert "Select a range" in page.notices()[0]
    page.do("click", "text=Use the selection as base")
    page.drag(page.in_track(0.7, 1), page.in_track(1.01, 1))
    page.do("click", "text=Use the selection as head")
    assert page.tooltip(*page.in_flame(0.9, 3, PANEL))[0] == "sort" and "(new)" in page.text("#tooltip")
    printed = perfdata(*page.commands()[0], status=None).stdout
    assert page.text(".verdict") in printed and "from parse" in printed
    assert "from parse" in page.text("[aria-label=Verdict]")


def test_recordings_are_chosen_and_compared(page, serve, tmp_path):
    for run in range(6):
        side, work = ("old", 1000) if run < 3 else ("new", 2000)
        recording = write_stacks(tmp_path / f"{run}.data", {("main", "work"): work + run, ("main",): 500}, period=MS)
        perfdata("import", recording, "--append", "-o", tmp_path / "db", "--label", side, "--symfs", tmp_path)
    page.visit(serve(tmp_path / "db"))
    assert page.text("#summary").startswith("2,505 samples")
    page.do("selectOption", "[aria-label=Recordings]", "old (3 runs)")
    assert page.text("#summary") == "4,503 samples · 4.503 s · 3 recordings" and not page.notices()
    page.do("click", "text=Compare")
    page.do("selectOption", "[aria-label='Runs of the base']", "old (3 runs)")
    page.do("selectOption", "[aria-label='Runs of the head']", "new (3 runs)")
    assert page.tooltip(*page.in_flame(0.3, 2, PANEL))[:2] == ["work", "1.001 s → 2.004 s (+100.20%) · regression"]
    assert page.text(".verdict") in perfdata(*page.commands()[0], status=1).stdout


def test_the_event_is_chosen(page, shop):
    page.visit(shop, "tab=functions").do("selectOption", "[aria-label=Event]", "off-cpu")
    assert page.functions()["lock"] == ("75.00%", "75.00%") and page.functions() == reported(page.commands()[0])
    page.do("selectOption", "[aria-label=Event]", "wall")
    assert page.functions() == reported(page.commands()[0])


def test_sql(page, shop):
    page.visit(shop, "tab=sql&from=0.7")
    for example in range(1, 6):
        page.do("selectOption", "[aria-label=Examples]", {"index": example})
        assert page.notices() in ([], ["The query found no rows."])
        assert example > 1 or page.table("Result", 0, 1) == [("sort", "225"), ("parse", "75")]
    page("fill", "textarea", "-- it's large\nSELECT 9007199254740993 AS n, NULL, id FROM samples, (VALUES (1), (2))")
    page.press("Control+Enter")
    assert page.table("Result", 0, 1)[0] == ("9007199254740993", "NULL")
    assert "The first 1,000 rows" in page.text(".tabs") and "waker_comm" in page.text("[aria-label=Views]")
    assert perfdata(*page.commands()[0]).stdout.count("9007199254740993") > 1800
    page("fill", "textarea", "SELECT * FROM sample")
    page.press("Control+Enter")
    assert "no such table: sample" in page.notices()[0].lower()


def test_names_stay_text(page, serve, tmp_path):
    server = serve(profiles.hostile(tmp_path))
    page.visit(server, "tab=functions&full-names=")
    shown = [name for name, in page.table("Functions", 4)]
    assert len(shown) == len(HOSTILE_TEXT) + 1 and set(HOSTILE_TEXT[:5]) < set(shown)
    for _ in HOSTILE_TEXT:
        page.press("ArrowDown")
        assert page.table("Callers", 0, 2) == [("12.50%", "main")]
        assert "12.50%" in perfdata(*page.commands()[1]).stdout
    for tab in "", "tree", "compare&base-to=0.000000004&head-from=0.000000004", "sql&sql=SELECT+function+FROM+samples":
        page.visit(server, f"full-names=&tab={tab}").tooltip(*page.in_track(0.1, 0))
        assert not page.notices() and not page.texts("body img, body script, .labels b")


def test_emptiness_and_errors_are_said(page, serve, shop):
    assert "No samples are selected" in page.visit(shop, "from=0.61&to=0.69").notices()[0]
    assert "the nearest is 'sort'" in page.visit(shop, "below=srot").text("#advice")
    page.do("click", "[aria-label='Remove below srot']")
    assert not page.notices()
    page.do("fill", "#search", "(so")
    assert "regular expression" in page.text("#matched") and not page.notices()
    page.do("fill", "#search", "nothing")
    assert page.text("#matched") == "No match" and not page.notices()
    server = serve(shop.database.path)
    page.visit(server)
    server.stop()
    page.press("3")
    assert "no longer running" in page.notices()[0]


def test_a_newer_question_cancels_the_older(page, serve, shop):
    page.visit(serve(shop.database.path, "--time-limit", 3600), "tab=functions").press("a")
    page("selectOption", "[aria-label=Step]", "where")
    page("fill", "#step-dialog input",
         "id < (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n)")
    page("keyboard.press", "Enter")
    page("waitForSelector", f"{PANEL} >> text=Loading…")
    page.do("click", "#steps button")
    page.do("mouse.click", *page.in_track(0.1, 2))
    assert set(page.functions()) == {"main", "compact"}


def test_findings_are_shown(page, serve, tmp_path):
    recording = Recording()
    recording.mmap(1, 0x10000, 0x1000, "/gone/libgone.so")
    for _ in range(100):
        recording.sample(1, 0x10008)
    page.visit(serve(recording.write(tmp_path / "r")), "tab=functions").press("ArrowDown", "b")
    assert "/gone/libgone.so" in page.text("#health")
    assert page.texts("#steps li") == ["below[libgone.so]×"] and page.functions() == {"[libgone.so]": ("100.00%",) * 2}


def test_twenty_thousand_threads(page, serve, tmp_path):
    recording = Recording()
    for tid in range(100, 20100):
        recording.comm(100, f"t{tid}", tid)
        recording.sample(100, 0x10000, tid=tid, time=tid * MS, period=30000 - tid)
    page.visit(serve(recording.write(tmp_path / "r")))
    assert page.text(".tracks .head") == "All 20,000 threads" and len(page.texts(".labels .name")) < 20
    page.press("t", "End", "Enter")
    assert page.texts(".labels .chosen .name") == ["t20099"] and page.text("#summary").startswith("1 sample · 9.901 µs")
    page.do("fill", "#threads", "t1234")
    assert len(page.texts(".labels .name")) > 5
    page.press("Enter")
    assert page.text("#summary").startswith("11 samples")


@pytest.mark.parametrize("tab", ["", "tree", "functions", "source", "compare&base-to=0.005&head-from=0.005", "sql"])
def test_a_narrow_window_has_room_for_all(page, native, tab):
    page("setViewportSize", {"width": 900, "height": 700})
    page.visit(native, f"tab={tab}&search=mix&tid=10")
    beyond = page("evaluate", "[...document.querySelectorAll('header *, nav *, footer *')].filter(e => "
                              "e.getBoundingClientRect().right > 900 || e.getBoundingClientRect().bottom > 700).length")
    height = page.box(PANEL)["height"]
    page("setViewportSize", {"width": 1200, "height": 800})
    assert not beyond and height > 250


def test_a_real_kernels_waits(page, serve, tmp_path):
    (tmp_path / "r").write_bytes(lzma.decompress((DATA / "waits" / "waking.data.xz").read_bytes()))
    database = imported(tmp_path / "r")
    tid, middle = database.rows(
        "SELECT tid, (time_ns + period / 2 - first_time_ns) / 1e9 FROM off_cpu, recordings "
        "WHERE comm = 'teller' AND waker_comm = 'auditor' ORDER BY period DESC")[0]
    page.visit(serve(database.path), f"threads={tid}&window={middle - 0.01:.3f}-{middle + 0.01:.3f}")
    assert any(line.startswith("Woken by auditor") for line in page.tooltip(*page.in_track(0.5, 1)))


def test_a_real_recording(page, serve, tmp_path):
    program = compile_c(tmp_path / "spin", profiles.SPIN, "-fno-omit-frame-pointer")
    recording = record(tmp_path / "r", ["-e", "cpu-clock", "-g"], program)
    own, whole = imported(recording).rows("SELECT count(*) FILTER (WHERE function = 'spin'), count(*) FROM samples")[0]
    page.visit(serve(recording, cwd=tmp_path), "tab=functions")
    assert page.functions()["spin"][0] == share(own, whole)
    page.press("Home", "Enter")
    assert any("volatile long i" in text for text, in page.table("Source", 3))
    assert any("└" in text for text, in page.table("Instructions", 3))


def test_the_page_opens_with_the_summary_which_leads_on(page, shop):
    page.visit(shop, None)
    findings = json.loads(perfdata("summary", shop.database.path, "--format", "json").stdout)["findings"]
    assert findings and page.texts(".findings li b") == [finding["title"] for finding in findings]
    page.do("keyboard.press", "ArrowDown")
    page.do("keyboard.press", "Enter")
    assert page.state()["function"] == [findings[0]["function"]] and findings[0]["function"] in page.functions()
