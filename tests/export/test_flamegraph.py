"""`perfdata flamegraph`: the page as Chromium shows it, and the picture."""
import json
import random
import re
from xml.etree import ElementTree

import profiles
import pytest
from profiles import HOSTILE_TEXT, MS
from readers import FLAME_ROW, Browser
from support import imported, perfdata
from synth import Recording

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return profiles.native(tmp_path_factory.mktemp("native"))


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


def draw(database, name="flame.html", *flags):
    perfdata("flamegraph", database, "-o", database.with_name(name), *flags)
    return database.with_name(name)


@pytest.fixture
def page(browser, native):
    browser.open(draw(native).as_uri())
    return browser


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More boxes and functions than a page holds. `leaf` has a tenth of the cost, in stacks that are all different."""
    chance = random.Random(1)
    stacks = {("main", *chance.choices("abcdefgh", k=40), "leaf" if i % 10 == 0 else f"rare{i}"): 1
              for i in range(3000)}
    return draw(profiles.from_stacks(tmp_path_factory.mktemp("large"), stacks))


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    chain = [f"level{i}" for i in range(1, 100)]
    stacks = {(*chain, "bottom"): 2000, ("level1", "wide" * 20): 2000, ("level1", "tiny"): 1}
    return draw(profiles.from_stacks(tmp_path_factory.mktemp("deep"), stacks))


def tooltip(page, across, depth):
    return page.tooltip(*page.in_flame(across, depth))


def colour(page, across, depth):
    return page.colour(".flame canvas", across, depth * FLAME_ROW)


def rows(page):
    return page.cells("#functions tbody tr")


def search(page, text):
    page.do("fill", "#search", text)
    return page("innerText", "#matched")


def test_the_page_loads_nothing_else(page, native):
    assert page.requests == [native.with_name("flame.html").as_uri()]
    assert "10 samples of cpu-clock:ppp" in page("innerText", "header")


def test_tooltips(page, native):
    assert tooltip(page, 0.3, 3) == [
        "mix", "50.00% · 5 ms · 5 samples",
        "50.00% · 5 ms in its own code", f"{native.parent}/app.c:3", "/app (inlined)"]
    assert tooltip(page, 0.7, 3)[::3] == ["sys_read", "[kernel.kallsyms] (kernel)"]
    assert tooltip(page, 0.9, 3) is None


def test_each_kind_of_code_has_its_colour(page):
    jit, user, inlined, kernel = (colour(page, *place)[:3] for place in ((0.05, 1), (0.5, 1), (0.3, 3), (0.7, 3)))
    assert [sorted("rgb", key=dict(zip("rgb", rgb)).get) for rgb in (jit, user, inlined, kernel)] == [
        list("brg"), list("bgr"), list("rgb"), list("grb")]


def test_zoom(page):
    page.do("mouse.click", *page.in_flame(0.7, 3))
    assert [tooltip(page, 0.02, depth)[0] for depth in range(4)] == ["all", "main", "work", "sys_read"]
    page.press("Escape")
    assert tooltip(page, 0.02, 1)[0] == "hot"


def test_a_double_click_zooms_once(browser, tmp_path):
    database = profiles.from_stacks(tmp_path, {tuple(f"f{depth}" for depth in range(30)): 1})
    perfdata("flamegraph", database, "-o", tmp_path / "f.html")
    browser.open((tmp_path / "f.html").as_uri())
    browser.do("mouse.dblclick", *browser.in_flame(0.5, 12))
    assert browser("innerText", "#chosen code") == "f11"
    browser("evaluate", "(e => { e.value = 'f27'; e.dispatchEvent(new Event('input')); "
                        "e.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'})); })(search)")
    browser.settle()
    assert browser("innerText", "#chosen code") == "f27"
    browser.do("click", "#functions tbody tr:last-child")
    assert browser("evaluate", "scrollY") == 0


def test_search(page):
    before = colour(page, 0.3, 3), colour(page, 0.5, 2)
    for text, share, names in ("mai|work", 90, ["work", "main"]), ("mix", 50, ["mix"]):
        assert search(page, text) == f"{share}.00% highlighted"
        assert [row[4] for row in rows(page)] == names
    assert colour(page, 0.3, 3) != before[0] and colour(page, 0.5, 2) == before[1]


def test_a_search_that_fails_says_why(browser, deep):
    browser.open(deep.as_uri())
    assert search(browser, "nothing") == "No function matches" and not rows(browser)
    assert search(browser, "(").endswith("not a usable regular expression: unterminated group")
    assert "takes too long" in search(browser, r"(\w+_?)+alloc")
    assert search(browser, "tiny").startswith("0.02% highlighted")


def test_a_match_is_brought_into_view(browser, deep):
    browser.open(deep.as_uri())
    search(browser, "bottom")
    last_row = browser.box(".flame")["bottom"] - FLAME_ROW / 2
    assert browser.tooltip(100, last_row)[0] == "bottom"
    assert "Enter" in search(browser, "tiny")
    browser.press("Enter")
    assert tooltip(browser, 0.9, 2)[0] == "tiny"


def test_the_focus_is_near_the_top(browser, deep):
    browser.open(deep.as_uri())
    assert tooltip(browser, 0.2, 5)[0] == "level5"
    browser.do("mouse.wheel", 0, 40 * FLAME_ROW)
    browser("waitForSelector", "#tooltip >> text=level45")
    browser.do("mouse.click", *browser.in_flame(0.2, 5))
    assert [tooltip(browser, 0.9, row)[0] for row in range(6)] == [
        "all", "42 more rows", "level43", "level44", "level45", "level46"]
    browser.do("mouse.click", *browser.in_flame(0.5, 1))
    assert tooltip(browser, 0.9, 2)[0] == "level2"


def test_the_keys_walk_and_copy(page):
    page("focus", ".flame")
    page.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Control+c")
    assert page("innerText", "#tooltip .name") == page.clipboard() == page("innerText", "#chosen code") == "sys_read"
    page.press("Enter")
    assert tooltip(page, 0.02, 3)[0] == "sys_read"
    page.press("Backspace")
    assert tooltip(page, 0.02, 3)[0] == "mix"


def test_the_root_at_the_bottom(page):
    page.do("click", "text=Root at bottom")
    assert [tooltip(page, 0.3, row)[0] for row in range(4)] == ["mix", "work", "main", "all"]


def test_inverted(page):
    page.do("click", "text=Inverted")
    assert [tooltip(page, 0.3, depth)[:2] for depth in (1, 2, 3)] == [
        [name, "50.00% · 5 ms · 5 samples"] for name in ("mix", "work", "main")]


def test_table_and_thread_picker(page):
    assert rows(page)[0] == ["50.00%", "5 ms", "50.00%", "5 ms", "mix", "app"]
    page.do("click", "button:text('Total')")
    assert rows(page)[0][2:4] == ["90.00%", "9 ms"]
    page.do("selectOption", "#threads", {"label": "helper 10/11 (20.00%)"})
    assert {row[4] for row in rows(page)} == {"main", "work", "sys_read"}
    assert tooltip(page, 0.1, 3)[:2] == ["sys_read", "100.00% · 2 ms · 2 samples"]
    for label, names in ("vm 20 (10.00%)", {"hot"}), ("app (70.00%)", {"main", "work", "mix"}):
        page.do("selectOption", "#threads", {"label": label})
        assert {row[4] for row in rows(page)} == names


def test_the_controls_follow_back_and_forward(page):
    def shown():
        return page("evaluate", "document.getElementById('threads').selectedOptions[0].text"), tooltip(page, 0.02, 0)[1]

    page.do("selectOption", "#threads", {"label": "helper 10/11 (20.00%)"})
    helper = "helper 10/11 (20.00%)", "100.00% · 2 ms · 2 samples"
    page.do("goto", "about:blank")
    for step, expected in (("goBack", helper), ("goBack", ("All threads (100.00%)", "100.00% · 10 ms · 10 samples")),
                           ("goForward", helper), ("reload", helper)):
        page.do(step)
        assert shown() == expected


def test_the_picker_says_what_it_lacks(browser, tmp_path):
    recording = Recording()
    for tid in range(100, 160):
        recording.comm(100, "worker", tid)
        recording.sample(100, 0x1000, tid=tid)
    browser.open(draw(imported(recording.write(tmp_path / "threads.data")).path).as_uri())
    assert browser("getAttribute", "optgroup", "label") == "Threads: the 50 costliest of 60"


def test_a_name_in_the_table_stays_selected(page):
    page.do("dblclick", "td.name:text('sys_read')", {"position": {"x": 15, "y": 8}})
    assert page("evaluate", "getSelection().toString()").strip() == "sys_read"


def test_names_stay_text(browser, tmp_path):
    shown = {name.replace("\x1b", r"\x1b").replace("\x07", r"\x07") for name in HOSTILE_TEXT}
    database = profiles.hostile(tmp_path)
    profiles.damage(database, "UPDATE _recordings SET label = '</title><img src=x>' || x'ff'")
    browser.open(draw(database, "flame.html", "--full-names").as_uri())
    assert browser("title") == r"</title><img src=x>\xff"
    assert {row[4] for row in rows(browser)} == {"main", *shown}
    assert {tooltip(browser, (index + 0.5) / 8, 2)[0] for index in range(8)} == shown
    assert browser("evaluate", "document.querySelectorAll('img, script').length") == 2
    picture = ElementTree.parse(draw(database, "flame.svg", "--full-names"))
    assert {title.text.rsplit(" (", 1)[0] for title in picture.iter(SVG + "title")} == {"all", "main", *shown}


def test_a_large_profile_is_cut_but_exact(browser, large):
    (view,) = json.loads(re.search('application/json">(.*?)</script>', large.read_text(), re.S)[1])["views"]
    assert len(view["topDown"]) // 6 < 61000 and view["topDown"][2] == view["bottomUp"][2] == 3000 * MS
    browser.open(large.as_uri())
    assert "lists the 2,000 costliest of 2,710 functions" in browser("innerText", "#functions")
    for _ in "as it is", "inverted":
        browser.do("click", "td.name:text-is('leaf')")
        assert browser("innerText", "#matched").startswith("10.00% highlighted")
        share = re.match(r"at least ([\d.]+)% highlighted", search(browser, "rare"))
        assert 60 < float(share[1]) <= 90
        search(browser, "")
        browser.do("click", "text=Inverted")


def test_what_is_left_out_is_marked(browser, tmp_path):
    stacks = {("main",): 1000, ("main", "big"): 1000, **{("main", f"small{i}"): 1 for i in range(2000)}}
    database = profiles.from_stacks(tmp_path, stacks)
    for flags in [], ["--min-percent", "1"]:
        browser.open(draw(database, "flame.html", *flags).as_uri())
        assert tooltip(browser, 0.5, 2)[:2] == ["Boxes too small to draw", "50.00% · 2 s"]
        assert tooltip(browser, 0.8, 2) is None and tooltip(browser, 0.5, 1)[2] == "25.00% · 1 s in its own code"
    picture = ElementTree.parse(draw(database, "flame.svg", "--min-percent", "1"))
    hatched = [box for box in picture.iter(SVG + "rect") if "url(" in box.get("fill", "")]
    assert [round(float(box.get("width"))) for box in hatched] == [590]


def test_a_tall_picture_starts_with_its_root(deep):
    picture = ElementTree.parse(draw(deep.with_name("stacks.data.db"), "flame.svg"))
    tops = {label.text: float(box.get("y")) for _, box, label in picture.iter(SVG + "g")}
    assert tops["all"] < tops["level1"] < 100 < 1000 < tops["bottom"]


def test_svg(native):
    picture = ElementTree.parse(draw(native, "flame.svg"))
    boxes = {label.text: [int(float(box.get(key)) + 0.5) for key in ("x", "width")]
             for _, box, label in picture.iter(SVG + "g")}
    assert boxes == {"all": [10, 1180], "hot": [10, 118], "main": [128, 1062], "work": [128, 1062], "mix": [128, 590],
                     "sys_read": [718, 236]}
    assert not list(picture.iter(SVG + "script"))
