"""Walks the explorer at random. After each action the page must agree with the commands that it offers."""
import json
import random
import shlex

import pytest
from exploring import PANEL, share
from support import perfdata

KEYS = [*"123378icsbhdfz0+-wxt", "Enter", "Enter", "Escape", "Backspace", "Shift+ArrowRight", "ArrowLeft", "ArrowRight",
        *["ArrowDown"] * 5]
SEARCHES = ["", "post", "a", "(", "ma*n", "nanosleep", "valid"]
SCREEN = """(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)].filter(e => e.offsetHeight);
  const panel = document.querySelector("%s");
  const cells = row => [...row.cells].map(cell => cell.textContent);
  const dialog = document.querySelector("#command-dialog"), focused = document.activeElement;
  document.querySelector("#command").click();
  dialog.close();
  focused.focus({preventScroll: true});
  return {
    tab: all("#tabs [aria-selected=true]")[0].textContent, summary: document.querySelector("#summary").textContent,
    chosen: document.querySelector("#chosen code").textContent, search: document.querySelector("#search").value,
    notices: all(".notice").map(e => e.className),
    commands: [...dialog.querySelectorAll("code")].map(e => e.textContent),
    tables: Object.fromEntries(all("table.rows", panel).map(e => [e.ariaLabel, [...e.tBodies[0].rows].map(cells)])),
    highlighted: all("tr[aria-selected]", panel).map(e => [e.closest("table").ariaLabel, e.title, e.textContent]),
    threads: all(".labels > .thread, .labels > .both").map(e => [e.children[2].textContent, e.lastChild.textContent]),
    verdict: all(".verdict", panel)[0]?.textContent};
})()""" % PANEL


def answer(line):
    result = perfdata(*shlex.split(line)[1:], "--format", "json", status=None)
    return json.loads(result.stdout) if result.returncode < 2 else None


def percent(value):
    return f"{value:.2f}%" if value else ""


def check_tables(screen):
    tables, rows = screen["tables"], answer(screen["commands"][0])
    if screen["tab"] == "Functions" and "--by" not in screen["commands"][0]:
        listed = {row["function"]: [percent(row["self_percent"]), percent(row["total_percent"])] for row in rows}
        shown = {row[4]: [row[0], row[2]] for row in tables["Functions"]}
        assert shown.items() <= listed.items() if screen["search"] else shown == listed
        assert int(screen["summary"].split()[0].replace(",", "")) == sum(row["self_samples"] for row in rows)
        calls = "--calls" in screen["commands"][1] and answer(screen["commands"][1])
        for relation in ("caller", "callee") if calls else ():
            assert [[row[0], row[2]] for row in tables[relation.title() + "s"]] == [
                [percent(row["total_percent"]), row["function"]] for row in calls if row["relation"] == relation]
    if screen["tab"] == "Call tree":
        listed = {(row["function"], percent(row["total_percent"]),
                   percent(row["self_percent"]) if "top-down" in screen["commands"][0] or not row["depth"] else "")
                  for row in answer(screen["commands"][0] + " --min-percent 0 --limit 0")}
        assert listed >= {(row[5].lstrip("▸▾"), row[0], row[2])
                          for row in tables["Call tree"] if "cheaper" not in row[5]}
    if screen["tab"] == "Waits":
        assert [row[1] for row in tables["Waits"] if row[1]] == [
            f"{row['count']:,}" for row in rows if row["kind"] != "worst"]
    if screen["tab"] == "Compare" and screen["verdict"]:
        assert screen["verdict"].startswith("FAIL") == (not rows["passed"])


def check(page):
    screen = page("evaluate", SCREEN)
    for table, name, text in screen["highlighted"]:
        if table in ("Functions", "Callers", "Callees", "Call tree") and screen["chosen"]:
            assert name == screen["chosen"]
    if screen["threads"] and "notice wrong" not in screen["notices"]:
        rows = answer(screen["commands"][-1])
        whole = sum(row["self_period"] for row in rows)
        costs = {str(row["tid"]): share(row["self_period"], whole) for row in rows}
        assert screen["threads"] == [[tid, costs.get(tid) or "0.00%"] for tid, _ in screen["threads"]]
    is_shown = screen["notices"] in ([], ["notice empty"] * (screen["tab"] == "Functions" and not screen["chosen"]))
    if screen["tab"] in ("Functions", "Call tree", "Waits", "Compare") and is_shown:
        check_tables(screen)


def act(page, chance, can_go_back):
    kind = chance.choice([*["key"] * 5, *["click"] * 4, "drag", "search", "event", "back", "reload", "clear"])
    if kind == "key":
        page("evaluate", "document.activeElement.matches('input, select, textarea') && document.activeElement.blur()")
        page.press(chance.choice(KEYS))
    elif kind == "click":
        box = page.box(chance.choice([PANEL, PANEL, "#time"]))
        page.do("mouse.click", box["x"] + 20 + chance.random() * 900, box["y"] + 60 + chance.random() ** 2 * 90)
    elif kind == "drag":
        page.drag(page.in_track(chance.random(), 1), page.in_track(chance.random(), 1))
    elif kind == "search":
        page.do("fill", "#search", chance.choice(SEARCHES))
    elif kind == "event":
        events = page("evaluate", "[...document.querySelector('[aria-label=Event]').options].map(e => e.value)")
        page.do("selectOption", "[aria-label=Event]", chance.choice(events))
    elif kind == "back" and can_go_back:
        page.do("goBack")
    elif kind == "reload":
        page.do("reload")
    elif kind == "clear":
        page.do("evaluate", "document.querySelector('#clear-steps').click()")


def walk(page, server, state, seed, steps):
    chance = random.Random(seed)
    page.visit(server, state)
    for step in range(steps):
        act(page, chance, page("evaluate", "location.hash !== '#%s' && history.length > 3" % state))
        page("evaluate", "document.querySelector('dialog[open]')?.close()")
        if not page("evaluate", "document.querySelector('#command') !== null"):
            page.visit(server, state)
        try:
            check(page)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}, step {step}: {page.state()}") from error


@pytest.mark.parametrize("browser, seed", [("page", 1), ("firefox", 2)], indirect=["browser"])
def test_a_recording(browser, bank, seed):
    walk(browser, bank, "tab=functions", seed, 40)


def test_a_history(page, history):
    walk(page, history, "tab=compare&base-tag=build=101..104&tag=build=107..110&sum=", 3, 40)
