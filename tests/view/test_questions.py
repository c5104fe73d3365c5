"""The questions that people bring, each answered with the mouse alone and with the keyboard alone."""
import json

import pytest
from exploring import HEAD_HEIGHT, PANEL
from memory import Memory
from scenes import PID
from scheduling import Schedule
from support import perfdata

MS = 1000
either_way = pytest.mark.parametrize("by_mouse", [True, False], ids=["mouse", "keyboard"])


def choose_event(page, name, by_mouse):
    if by_mouse:
        page.do("selectOption", "[aria-label=Event]", name)
        return
    page.press("e")
    while page("inputValue", "[aria-label=Event]") != name:
        page.press("ArrowDown")
    page.press("Tab", "Tab", "Tab")


def in_row(page, name, across):
    box = page("evaluate", f"[...document.querySelectorAll('.labels .name')].find(e => e.textContent == {name!r})"
                           ".getBoundingClientRect().toJSON()")
    return page.in_track(across, 0)[0], box["y"] + 5


@either_way
def test_why_a_request_was_slow(page, bank, by_mouse):
    page.visit(bank)
    if by_mouse:
        page.do("click", "#tabs >> text=Spans")
        box = page.box(".histogram")
        page.drag((box["right"] - 5, box["y"] + 50), (box["x"] + box["width"] / 2, box["y"] + 50))
    else:
        page.press("8", "ArrowLeft")
    assert "(2 spans)" in page.text(PANEL)
    assert page.table("Excess", 0, 2)[1] == ("200 ms", "blocked in post < serve < main")
    rows = json.loads(perfdata(*page.commands()[0], "--format", "json").stdout)
    assert page.texts(".histogram b") == [str(row["count"]) for row in rows if row["kind"] == "histogram"]
    if by_mouse:
        page.do("click", "[aria-label='The longest spans'] button")
    else:
        page.press("8", "Tab", "Tab", "Tab", "ArrowDown", "Enter")
    assert page.state()["event"] == ["wall"] and "200 ms" in page.text("#summary")
    assert page.tooltip(*page.in_flame(0.5, 5, PANEL))[0] == "[blocked in pthread_mutex_lock]"


def test_a_wait_names_its_final_holder_and_a_key_goes_there(browser, bank):
    browser.visit(bank)
    assert browser.tooltip(*in_row(browser, "teller-1", 0.4))[1:] == [
        "Span serve: 206 ms", "Blocked for 200.1 ms, and then runnable for 1 µs",
        "in pthread_mutex_lock < post < serve < main", f"Held by archiver ({PID + 3}), through 1 other wait",
        "which was blocked in backup < main", f"Woken by teller-2 ({PID + 2})", "Press w to go to archiver"]
    browser.press("w")
    assert browser.text("#tooltip").split("\n")[2:] == ["in backup < main", "Woken by a timer"]
    browser.press("x")
    assert browser.state()["tid"] == [str(PID + 3)] and float(browser.state()["from"][0]) == pytest.approx(0.299, 1e-4)


@either_way
def test_the_list_of_waits_leads_to_the_timeline(page, bank, by_mouse):
    page.visit(bank).press("7")
    rows = json.loads(perfdata(*page.commands()[0], "--format", "json").stdout)
    assert [count for count, in page.table("Waits", 1) if count] == [
        str(row["count"]) for row in rows if row["kind"] != "worst"]
    if by_mouse:
        page.do("click", "[aria-label=Waits] tr:nth-child(2) button")
    else:
        page.press("7", "ArrowDown", "ArrowDown", "Enter")
    assert "Held by archiver" in page.text("#tooltip") and page.window() == pytest.approx([0.2, 0.6], abs=0.001)


@either_way
def test_the_critical_path_of_a_build(page, serve, tmp_path, by_mouse):
    s = Schedule(tmp_path, "make", switch_records=True)
    s.events = {"cpu-clock": None, **s.events}
    s.run(1, 1)
    for thread, parent, name, start, end in [(2, 1, "gcc", 1, 61), (3, 2, "cc1", 2, 60), (5, 1, "doc", 1, 20),
                                             (4, 1, "ld", 62, 100)]:
        s.start(start * MS, thread, parent, name, is_process=True)
        s.end(end * MS, thread)
    for thread, start, end in (3, 2, 60), (4, 62, 100), (5, 1, 20):
        s.work(thread, start * MS, end * MS)
    for thread, start, end in (1, 1, 61), (2, 2, 60), (1, 62, 100):
        s.leave(start * MS + 5, thread, "main waitpid")
        s.come_back(end * MS + 50, thread)
    choose_event(page.visit(serve(s.imported().path)), "elapsed", by_mouse)
    rows = page("evaluate", "[...document.querySelectorAll('.labels > div')].map(e => [e.style.paddingLeft, "
                            "e.querySelector('.name').textContent, Math.round(parseFloat(e.lastChild.textContent))])")
    assert [row for row in rows if row[0] != "0px"] == [
        ["9px", "gcc", 2], ["18px", "cc1", 58], ["9px", "ld", 38], ["9px", "doc", 0]]
    if by_mouse:
        x, y = page.in_track(0.3, 0)
        assert "cc1" in page.tooltip(x, y - HEAD_HEIGHT / 2)[0]
        page.do("mouse.click", x, y - HEAD_HEIGHT / 2)
    else:
        page.press("t", *["ArrowDown"] * ([row[1] for row in rows].index("cc1") + 1), "Enter")
    assert page.texts(".labels .chosen .name") == ["cc1"] and page.text(".tracks .head") == "The critical path"


@either_way
def test_who_holds_the_memory(page, serve, tmp_path, by_mouse):
    m = Memory(tmp_path)
    m.touch("main load", range(512))
    m.at(300)
    m.unmap(0, 512)
    m.at(600)
    m.touch("main cache", range(1000, 1256))
    m.at(1000)
    m.unmap(1000, 1)
    choose_event(page.visit(serve(m.imported().path)), "resident", by_mouse)
    assert page.text(".tracks .head") == "Resident: 2 MiB at most"
    if by_mouse:
        assert page.tooltip(*page.in_track(0.8, 0))[0].endswith(" · 1 MiB resident")
        page.drag(page.in_track(0.5, 0), page.in_track(0.9, 0))
        page.do("click", "#tabs >> text=Functions")
    else:
        page.press("t", "ArrowDown", *["ArrowRight"] * 33, *["Shift+ArrowRight"] * 30, "3")
    assert page.table("Functions", 1, 4)[0] == ("1 MiB", "cache")


@either_way
def test_which_build_got_slower(page, history, by_mouse):
    assert "build=107" in page.visit(history, None).text(PANEL)
    if by_mouse:
        page.do("click", ".plot g rect")
    else:
        page.press("ArrowDown", "Enter")
    verdict = page.text("[aria-label=Verdict]")
    assert "FAIL" in verdict and "build=101..106" in verdict and "build=107..112" in verdict
    assert page.text("#chosen code") == "validate" and "FAIL" in perfdata(*page.commands()[0], status=1).stdout
    page.do("goBack")
    page.do("click", ".plot circle >> nth=2")
    assert page.text("#summary").startswith("904 samples")
