"""What a control of the explorer acts on, and what the page says when it has nothing to show."""
import json
import shutil

import profiles
import pytest
from exploring import HEAD_HEIGHT, PANEL, reported
from scenes import PID
from support import compile_c, imported, perfdata, record
from synth import Recording, write_stacks


def test_a_run_that_is_appended_does_not_take_the_place_of_the_one_in_view(page, serve, tmp_path):
    def append(name, count):
        recording = write_stacks(tmp_path / name, {("main", name): count})
        perfdata("import", recording, "--append", "-o", tmp_path / "db", "--label", name, "--symfs", tmp_path)

    append("old", 7)
    page.visit(serve(tmp_path / "db"), "tab=functions")
    append("new", 9)
    page("selectOption", "[aria-label=List]", "object")
    page("waitForSelector", "[aria-label=Recordings]")
    page.settle()
    assert page.text("#summary").startswith("7 samples") and page("inputValue", "[aria-label=Recordings]") == "run 1"
    page.do("fill", "#search", "old")
    assert page.text("#matched") == "100.00% matches" and not page.texts(".notice.wrong")


def test_the_other_tabs_show_the_head_of_a_comparison(page, history):
    page.visit(history, "tab=compare")
    for side, build in ("base", 106), ("head", 107):
        value = page("evaluate", "[...document.querySelectorAll('option')]"
                                 f".find(e => e.text.startsWith('build={build}')).value")
        page.do("selectOption", f"[aria-label='Runs of the {side}']", value)
    page.do("fill", "#search", "validate")
    page.press("Enter")
    page.do("mouse.click", *page.in_track(0.5, 0))
    assert "build=107" in page.text("[aria-label=Verdict]") and "own ids" in page.text(PANEL) and not page.notices()
    page.do("click", "#chosen >> text=Callers")
    assert page.table("Callers", 1, 2) == [("802 ms", "main")]


def test_runs_are_chosen_by_ranges_and_never_compared_with_themselves(page, history):
    page.visit(history, "tab=compare&base-tag=build=101..106")
    assert page("evaluate", "[...document.querySelectorAll('[aria-label^=\"Runs of the base\"]')]"
                            ".map(e => e.selectedOptions[0].text.split(' · ')[0])") == ["build=101", "to build=106"]
    page.do("selectOption", "[aria-label='Runs of the head']", "run 10")
    page.do("selectOption", "[aria-label='Runs of the head: the end of a range']", "run 1")
    assert page.state()["tag"] == ["build=107..112"] and "6 base runs and 6 head runs" in page.text(PANEL)
    page.do("selectOption", "[aria-label='Runs of the head']", "main (12 runs)")
    assert "is on both sides" in page.notices()[0]


def test_an_example_of_sql_has_all_runs_in_view_and_spares_a_draft(page, history):
    page.visit(history, "tab=sql&sum=").do("fill", "textarea", "SELECT 'mine'")
    page.do("selectOption", "[aria-label=Examples]", {"index": 1})
    assert page.table("Result", 0, 1)[1] == ("parse", str(sum(400 + build % 4 for build in range(101, 113))))
    page.do("goBack")
    assert page("inputValue", "textarea") == "SELECT 'mine'"


@pytest.mark.parametrize("threads", ["comm=tell*2&comm=auditor", f"tid={PID + 2},{PID + 3}-{PID + 4}"])
def test_an_example_of_sql_has_the_chosen_threads(page, bank, threads):
    page.visit(bank, f"tab=sql&from=0.5&{threads}").do("selectOption", "[aria-label=Examples]", {"index": 1})
    assert sum(int(count) for count, in page.table("Result", 1)) == int(page.text("#summary").split()[0]) > 50


def test_a_search_among_waits_has_one_answer(page, bank):
    for tab in "", "functions":
        page.visit(bank, f"event=off-cpu&search=nanosleep&tab={tab}")
        assert page.text("#matched").startswith("No match above the waiter")
    page.do("click", "#matched button")
    assert page.text("#matched") == page.functions()["do_nanosleep"][1] + " matches"


def test_a_tooltip_follows_or_hides(page, bank):
    page.visit(bank, "window=0.3-0.5")
    before = page.tooltip(*page.in_track(0.5, 1))[0]
    page.wheel("Shift", 400)
    assert float(page.text("#tooltip").split()[0]) > float(before.split()[0]) + 0.05
    assert page.tooltip(*page.in_flame(0.5, 1, PANEL))
    page.press("3")
    assert not page("isVisible", "#tooltip")


def test_the_buttons_act_on_the_highlighted_row(page, bank):
    page.visit(bank, "tab=tree").do("click", ".tree >> text=interest")
    page.do("fill", "#search", "post")
    page.press("Enter", "ArrowDown", "d")
    assert page.texts("#steps li") == ["droppost×"]
    page.visit(bank, "tab=functions&function=serve").do("click", "[aria-label=Callees] >> text=post")
    assert page.highlighted() == ["post", "post"] and page.text("#chosen code") == "post"
    assert page.table("Callers", 2) == [("main",)]
    page.press("2")
    assert page.highlighted() == ["post"]


@pytest.mark.parametrize("start", [None, "window=0.4-0.405"])
def test_back_undoes_one_gesture(browser, bank, start):
    browser.visit(bank, start).do("mouse.move", *browser.in_track(0.5, 1))
    for _ in range(0 if start else 3):
        browser.wheel("Control", -150)
    zoomed = browser.window()
    for _ in range(3):
        browser.wheel("Shift", 100)
    assert browser.window()[0] > zoomed[0]
    browser.do("goBack")
    assert browser.window() == zoomed


@pytest.mark.parametrize("text, names", [(str(PID + 2), ["teller-2"]), ("Teller", ["teller-1", "teller-2"])])
def test_threads_that_are_found_are_chosen(page, bank, text, names):
    page.visit(bank).do("fill", "#threads", text)
    page.press("Enter")
    assert sorted(page.texts(".labels .chosen .name")) == names
    page.press("Escape")
    assert page.state() == {}
    page.visit(bank, "comm=teller*").do("click", ".labels >> text=auditor")
    assert page.text("#summary").startswith("51 samples")


def test_a_search_and_a_hatched_box_lead_to_what_is_too_small(page, serve, tmp_path):
    stacks = {("main", "big"): 5000, **{("main", f"small{i}"): 1 for i in range(400)}}
    page.visit(serve(profiles.from_stacks(tmp_path, stacks)), "inverted=")
    page.do("mouse.click", *page.in_flame(0.97, 1, PANEL))
    assert page.tooltip(*page.in_flame(0.5, 1, PANEL))[0].startswith("small")
    page.do("goBack")
    page("fill", "#search", "small123")
    page.press("Enter")
    assert page.text("#chosen code") == page.tooltip(*page.in_flame(0.5, 1, PANEL))[0] == "small123"


def test_the_keys_go_on_from_a_dragged_range(browser, bank):
    browser.visit(bank).drag(browser.in_track(0.6, 1), browser.in_track(0.8, 1))
    browser.do("mouse.move", 0, 0)
    browser.press("Shift+ArrowRight", "+")
    start, end = (float(browser.state()[key][0]) for key in ("from", "to"))
    assert start == pytest.approx(0.6, abs=0.005) and 0.804 < end < 0.82
    assert sum(browser.window()) == pytest.approx(start + end, abs=0.002)


def test_the_wheel_zooms_the_heat_map(browser, bank):
    box = browser.visit(bank, "time=heat").box(".heat canvas")
    browser.do("mouse.move", box["x"] + 600, box["y"] + 100)
    browser.wheel("Control", -150)
    assert 0.1 < browser.window()[0] < browser.window()[1] < 0.9


def test_a_double_click_on_a_name_follows_it(page, bank):
    page.visit(bank, "tab=functions&function=serve").do("dblclick", "[aria-label=Callees] >> text=post")
    assert page.table("Callers", 2) == [("serve",)]


def test_an_event_that_another_recording_lacks(page, bank, serve, tmp_path):
    shutil.copy(bank.database.path, tmp_path / "db")
    perfdata("import", write_stacks(tmp_path / "r", {("main",): 3}), "--append", "-o", tmp_path / "db")
    page.visit(serve(tmp_path / "db"), "recording=1&event=off-cpu")
    page.do("selectOption", "[aria-label=Recordings]", "run 2")
    assert page.texts("[aria-label=Event] option") == ["cpu-clock"] and not page.notices()


@pytest.mark.parametrize("step, value, chosen", [("tid", f"{PID + 1},{PID + 4}", ["teller-1", "auditor"]),
                                                 ("tid", f"{PID + 3}-{PID + 4}", ["auditor", "archiver"]),
                                                 ("cpu", "0-1", [])])
def test_a_step_takes_what_its_flag_takes(page, bank, step, value, chosen):
    page.visit(bank, "tab=functions").press("a")
    page("selectOption", "[aria-label=Step]", step)
    page("fill", "#step-dialog input", value)
    page.press("Enter")
    assert page.functions() == reported(page.commands()[0]) and page.texts(".labels .chosen .name") == chosen


@pytest.mark.parametrize("state", ["tab=functions&by=function", "tab=none&time=x&order=constructor&window=a-b",
                                   "tab=functions&sort=x&smaller=x", "smaller=x&focus=zz"])
def test_an_odd_address_falls_back(page, bank, state):
    assert not page.visit(bank, state).texts(".notice.wrong") and page.texts(".labels .name")


def test_an_error_offers_to_remove_its_cause(page, bank):
    page.visit(bank, "tab=functions&by=colour").do("click", f"{PANEL} >> text=Remove by colour")
    assert "post" in page.functions()
    assert "the nearest is 'audit'" in page.visit(bank, "drop=audt").text("#advice")


def test_a_step_that_hides_the_open_source_is_named(page, native):
    page.visit(native, "tab=source&function=work").press("h")
    assert "--hide 'work' leaves out 'work'" in page.notices()[0]
    page.do("click", f"{PANEL} >> text=Remove hide work")
    assert not page.notices()


def test_source_that_has_moved_or_may_not_be_read(page, serve, tmp_path):
    for name in "built", "work", "work/build":
        (tmp_path / name).mkdir()
    program = compile_c(tmp_path / "built" / "spin", profiles.SPIN, "-fno-omit-frame-pointer")
    database = imported(record(tmp_path / "r", ["-e", "cpu-clock", "-g"], program)).path
    page.visit(serve(database, cwd=tmp_path / "work" / "build"), "tab=source&function=spin")
    assert "outside the working folder" in page.text(f"{PANEL} .warning") and "--source-dir" in page.text(PANEL)
    (tmp_path / "built" / "spin.c").rename(tmp_path / "work" / "spin.c")
    page.do("reload")
    assert "was not found" in page.text(f"{PANEL} .warning")
    page.visit(serve(database, cwd=tmp_path / "work"), "tab=source&function=spin")
    assert any("volatile long i" in text for text, in page.table("Source", 3))


SUMS = """#include <numeric>
#include <vector>
struct Row { long id, price; };
int main() {
    std::vector<Row> rows(1000);
    auto add = [](long sum, const volatile Row &row) { return sum + row.price; };
    long sum = 0;
    for (int i = 0; i < 300000; i++) sum += std::accumulate(rows.begin(), rows.end(), 0L, add);
    return sum;
}"""


def test_source_has_system_headers_and_members(page, serve, tmp_path):
    program = compile_c(tmp_path / "sums", SUMS, "-O2", compiler="g++", suffix=".cpp")
    page.visit(serve(record(tmp_path / "r", ["-e", "cpu-clock:u"], program), cwd=tmp_path),
               "tab=source&function=std::accumulate")
    assert any("__first != __last" in text for text, in page.table("Source", 3))
    assert any("price" in text for text in page.texts(".operand"))


def test_unnamed_code_has_one_name(page, serve, tmp_path):
    recording = Recording()
    recording.mmap(1, 0x10000, 0x1000, "/gone/libgone.so")
    recording.sample(1, 0x10008)
    page.visit(serve(recording.write(tmp_path / "r")), "tab=functions")
    assert list(page.functions()) == ["[libgone.so]"] and "[libgone.so]" in perfdata(*page.commands()[0]).stdout


def test_nothing_covers_what_the_keys_are_on(page, bank):
    def axis():
        return [page.colour(".tracks canvas", across / 100, 9) for across in range(45, 56)]

    plain = page.visit(bank) and axis()
    page.visit(bank, "from=0.25&to=0.75").press("t", "ArrowDown", "ArrowDown", "ArrowRight")
    assert axis() == plain and page.box("#tooltip")["top"] >= page.box(".tracks")["bottom"]
    page("emulateMedia", {"colorScheme": "dark"})
    page.press("1", "ArrowDown")
    edge = page.colour(f"{PANEL} .flame canvas", 0.5, 19)
    page("emulateMedia", {"colorScheme": "light"})
    assert max(edge[:3]) < 50 and page.box("#tooltip")["top"] > page.in_flame(0, 6, PANEL)[1]


def test_a_stall_says_what_the_threads_waited_for(page, bank):
    notice, = page.visit(bank, "from=0.33&to=0.48").notices()
    assert all(text in notice for text in ("waiting for a lock", "< post", "Held by archiver", "blocked in backup"))
    page.do("click", "text=List the waits")
    assert page.table("Waits", 0, 6)[0] == ("300 ms", "Waiting for a lock")


@pytest.mark.parametrize("text, said", [("std::(", "regular expression"), ("*inter*st*", "% matches")])
def test_the_view_stays_during_any_search(page, bank, text, said):
    page.visit(bank).do("fill", "#search", text)
    assert said in page.text("#matched") and not page.notices() and page.tooltip(*page.in_flame(0.5, 1, PANEL))


def test_rows_go_by_the_time_on_the_screen_and_the_chosen_one_is_in_sight(page, serve, tmp_path):
    recording = Recording()
    for tid in range(100, 400):
        recording.comm(100, f"t{tid}", tid)
        recording.sample(100, 0x10000, tid=tid, time=tid * 10**7, period=1000 - tid)
    recording.sample(7, 0x10000, time=10**9)
    server = serve(recording.write(tmp_path / "r"))
    page.visit(server, "window=1.995-2.025")
    assert page.texts(".labels .name")[1:4] == ["t300", "t301", "t302"]
    rows = json.loads(perfdata(*page.commands()[-1], "--format", "json").stdout)
    assert page.texts(".labels .cost")[1:4] == [f"{row['self_percent']:.2f}%" for row in rows]
    page.visit(server, "tid=377")
    assert page.texts(".labels .chosen .name") == ["t377"] and page.texts("#steps li") == ["tid377 (t377)×"]


def test_the_overview_moves_the_window(page, bank):
    box = page.visit(bank, "window=0.1-0.2").box(".overview canvas")
    page.drag(*[(box["x"] + across * box["width"], box["y"] + 5) for across in (0.15, 0.65)])
    assert page.window() == pytest.approx([0.6, 0.7], abs=0.005)


def test_a_sample_is_as_wide_as_its_period(page, bank):
    page.visit(bank, f"window=0.9-0.905&threads={PID + 4}")
    assert len({page.colour(".tracks canvas", across / 20, HEAD_HEIGHT - 5) for across in range(3, 19, 2)}) <= 2
    assert page.colour(".tracks canvas", 0.27, HEAD_HEIGHT - 5) != page.colour(".tracks canvas", 0.03, HEAD_HEIGHT - 5)


def test_a_narrow_window_shows_a_comparisons_functions(page, bank):
    page("setViewportSize", {"width": 900, "height": 700})
    page.visit(bank, "tab=compare&base-from=0.8&head-from=0.6&head-to=0.8")
    box = page.box(".prose td:last-child")
    name = page.visit(bank, "tab=functions&function=serve").box("[aria-label=Callees] td.name")
    ending = page("evaluate", "getComputedStyle(document.querySelector('#summary')).textOverflow")
    page("setViewportSize", {"width": 1200, "height": 800})
    assert box["right"] <= 900 and name["width"] > 250 and ending == "ellipsis"
