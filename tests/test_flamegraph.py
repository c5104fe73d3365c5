"""`perfdata flamegraph`: the page as Chromium shows it, and the picture."""
import json
import random
import re
from xml.etree import ElementTree

import profiles
import pytest
from profiles import HOSTILE_TEXT, MS
from readers import Browser, npm_file
from support import ROOT, perfdata, run

ROW = 18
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


def point(page, across, depth):
    box = page("evaluate", "document.getElementById('graph').getBoundingClientRect().toJSON()")
    return box["x"] + across * box["width"], box["y"] + (depth + 0.5) * ROW


def tooltip(page, across, depth):
    page("mouse.move", *point(page, across, depth))
    return page("innerText", "#tooltip").split("\n")


def colour(page, across, depth):
    return tuple(page("evaluate", f"(c => [...c.getContext('2d').getImageData(c.width * {across}, {depth * ROW}, 1, 1)"
                                  ".data])(document.getElementById('graph'))"))


def test_the_page_loads_nothing_else(page, native):
    assert page.requests == [native.with_name("flame.html").as_uri()]
    assert "10 samples of cpu-clock:ppp" in page("innerText", "header")


def test_tooltips(page, native):
    assert tooltip(page, 0.3, 3) == ["mix", "50.00% · 5 ms", f"{native.parent}/app.c:3", "/app (inlined)"]
    assert tooltip(page, 0.7, 3) == ["sys_read", "20.00% · 2 ms", "[kernel.kallsyms] (kernel)"]


def test_each_kind_of_code_has_its_colour(page):
    jit, user, inlined, kernel = (colour(page, *place)[:3] for place in ((0.05, 1), (0.5, 1), (0.3, 3), (0.7, 3)))
    assert [sorted("rgb", key=dict(zip("rgb", rgb)).get) for rgb in (jit, user, inlined, kernel)] == [
        list("brg"), list("bgr"), list("rgb"), list("grb")]


def test_zoom(page):
    page("mouse.click", *point(page, 0.7, 3))
    assert [tooltip(page, 0.02, depth)[0] for depth in range(4)] == ["all", "main", "work", "sys_read"]
    page("keyboard.press", "Escape")
    assert tooltip(page, 0.02, 1)[0] == "hot"


def test_search(page):
    before = colour(page, 0.3, 3), colour(page, 0.5, 2)
    for text, share, names in ("(", 0, []), ("mai|work", 90, ["work", "main"]), ("mix", 50, ["mix"]):
        page("fill", "#search", text)
        assert page("innerText", "#matched") == f"{share}.00% highlighted"
        assert [row[4] for row in page.cells("#rows tr")] == names
    assert colour(page, 0.3, 3) != before[0] and colour(page, 0.5, 2) == before[1]


def test_inverted(page):
    page("check", "#invert")
    assert [tooltip(page, 0.3, depth)[:2] for depth in (1, 2, 3)] == [
        [name, "50.00% · 5 ms"] for name in ("mix", "work", "main")]


def test_table_and_thread_picker(page):
    assert page.cells("#rows tr")[0] == ["5 ms", "50.00%", "5 ms", "50.00%", "mix", "app"]
    page("click", "#by-total")
    assert page.cells("#rows tr")[0][2:4] == ["9 ms", "90.00%"]
    page("selectOption", "#view", {"label": "helper 10/11 (20.00%)"})
    assert {row[4] for row in page.cells("#rows tr")} == {"main", "work", "sys_read"}
    assert tooltip(page, 0.1, 3)[:2] == ["sys_read", "100.00% · 2 ms"]


def test_names_stay_text(browser, tmp_path):
    shown = {name.replace("\x1b", r"\x1b").replace("\x07", r"\x07") for name in HOSTILE_TEXT}
    database = profiles.hostile(tmp_path)
    profiles.damage(database, "UPDATE _recordings SET label = '</title><img src=x>' || x'ff'")
    browser.open(draw(database, "flame.html", "--full-names").as_uri())
    assert browser("title") == r"</title><img src=x>\xff"
    assert {row[4] for row in browser.cells("#rows tr")} == {"main", *shown}
    assert {tooltip(browser, (index + 0.5) / 8, 2)[0] for index in range(8)} == shown
    assert browser("evaluate", "document.querySelectorAll('img, script').length") == 2
    picture = ElementTree.parse(draw(database, "flame.svg", "--full-names"))
    assert {title.text.rsplit(" (", 1)[0] for title in picture.iter(SVG + "title")} == {"all", "main", *shown}


def test_a_large_profile_is_cut_but_exact(tmp_path):
    chance = random.Random(1)
    stacks = {("main", *chance.choices("abcdefgh", k=40)): 1 for _ in range(3000)}
    text = draw(profiles.from_stacks(tmp_path, stacks)).read_text()
    data = json.loads(re.search('application/json">(.*?)</script>', text, re.S)[1])
    (view,) = data["views"]
    assert len(view["topDown"]) // 3 < 61000 and view["topDown"][2] == view["bottomUp"][2] == 3000 * MS
    assert sum(view["functions"][1::3]) == 3000 * MS


def test_svg(native):
    picture = ElementTree.parse(draw(native, "flame.svg"))
    boxes = {label.text: [int(float(box.get(key)) + 0.5) for key in ("x", "width")]
             for _, box, label in picture.iter(SVG + "g")}
    assert boxes == {"all": [10, 1180], "hot": [10, 118], "main": [128, 1062], "work": [128, 1062], "mix": [128, 590],
                     "sys_read": [718, 236]}
    assert not list(picture.iter(SVG + "script"))


def test_the_script_type_checks():
    assert not run(npm_file(".bin/tsc"), "--allowJs", "--checkJs", "--noEmit", "--strict", "--noUnusedLocals",
                   "--target", "es2022", "--moduleDetection", "force", ROOT / "libperfdata/export/flame.js").stdout
