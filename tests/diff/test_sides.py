"""Sides that are ranges of time or of runs, and what the outputs call them."""
import json
import os
import re

import pytest
from diffing import Lab
from exploring import Page
from scheduling import Schedule
from support import perfdata
from synth import write_stacks

MS = 1000


@pytest.fixture(name="bank", scope="module")
def recorded_bank(tmp_path_factory):
    """Three seconds. In the second, a lock is held for long; in the third, interest is dearer."""
    s = Schedule(tmp_path_factory.mktemp("bank"), "teller", "idler")
    s.events = {"cpu-clock": None, **s.events}
    s.run(1, 2)
    s.wait(2, 2, 3000 * MS, "main rest")
    for ms in range(0, 3000, 50):
        work = 30 if ms >= 2000 else 3
        if not 1200 <= ms < 1900:
            s.work(1, ms * MS, (ms + work) * MS, "main interest")
            s.wait(1, (ms + work) * MS, (ms + 50) * MS - 9, "main post" if ms % 1000 == 100 else "main pause")
    s.wait(1, 1200 * MS, 1900 * MS - 9, "main post")
    return s.imported().path


def diff(*flags):
    return json.loads(perfdata("diff", *flags, "--format", "json", status=None).stdout)


def regressions(*flags):
    return {row["function"] for row in diff(*flags)["regressions"]} - {None}


def test_the_head_keeps_its_real_cost(bank):
    text = perfdata("diff", bank, "--base-to=0.5", "--head-from=2", "--head-to=3", "--event=cpu-clock", status=1).stdout
    assert "Base, scaled" in text and re.search(r"60.0 ms +600 ms .* interest", text)


def test_waits_in_two_ranges_are_measured_and_not_counted(bank):
    ranges = "--base-to=1", "--head-from=1", "--head-to=2"
    assert regressions(bank, *ranges, "--event=off-cpu", "--comm=teller") == {"post"}
    assert regressions(bank, "--base-to=1", "--head-from=2", "--event=wall") == {"interest"}


def test_long_waits_do_not_hide_code_that_runs(tmp_path):
    def run(name, work):
        (tmp_path / name).mkdir()
        s = Schedule(tmp_path / name, "teller", "idler")
        s.wait(2, 2, 3000 * MS, "main rest")
        s.work(1, 0, work * MS, "main interest")
        return s.imported().path

    assert regressions(run("a", 100), run("b", 600), "--event=wall") == {"interest"}


def test_shares_are_of_each_range(bank):
    text = perfdata("diff", bank, "--base-to=1", "--head-from=2", "--event=cpu-clock", "--shares").stdout
    assert re.search(r"- +100% +100% +\(total\)", text) and "scaled" not in text


def test_a_page_has_each_event_in_its_unit(bank, tmp_path):
    flags = bank, "--base-to=1", "--head-from=2", "--head-to=3", "-o", tmp_path / "d.html"
    with Page() as page:
        for more, costs in ([], "→ 600 ms"), (["--shares"], "→ 100.00%"):
            perfdata("diff", *flags, *more, status=None)
            page.open((tmp_path / "d.html").as_uri())
            assert "%" not in "".join(page.texts("#threads option"))
            page.do("selectOption", "#threads", {"label": "cpu-clock"})
            page.do("evaluate", "document.querySelector('.flame').scrollIntoView()")
            assert costs in page.tooltip(*page.in_flame(0.5, 0))[1]


def test_two_inputs_of_one_program_have_two_names(tmp_path):
    lab = Lab(tmp_path)
    result = diff(lab.recording({"main": 100}), lab.recording({"main": 100}), "--symfs", tmp_path)
    assert "1.data" in result["base_name"] and "2.data" in result["head_name"]


@pytest.fixture(name="history", scope="module")
def made_history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    for place, (version, commit) in enumerate(zip(["1.10", "1.9", "2.0", "2.0-rc1", "1.2", "3.0"], "fcaebd")):
        perfdata("import", write_stacks(folder / f"{place}", {("main",): 100 + place}), "--append", "-o", folder / "db",
                 "--label=main", f"--tag=v={version}", f"--tag=commit={commit * 7}", f"--tag=n={10 * place}",
                 "--tag=span=a..b", "--symfs", folder)
    return folder / "db"


@pytest.mark.parametrize("tag, ids", [
    ("v=1.9..2.0-rc1", [1, 2, 4]), ("v=2.0..1.10", [1, 3, 4]), ("n=20..", []), ("n=..", []), ("id=", []),
    ("commit=ccccccc..eeeeeee", [2, 3, 4]), ("n=5..35", [2, 3, 4]), (" n = 10 .. 20 ", [2, 3]), ("id=2..3", [2, 3]),
    ("id=4", [4]), ("id=5..99", [5, 6]), ("span=a..b", [1, 2, 3, 4, 5, 6]), ("v=1.9..7.7", [])])
def test_a_range_of_a_tag(history, tag, ids):
    listed = perfdata("list", history, "--tag", tag, "--format=json", status=None).stdout
    assert sorted(row["id"] for row in json.loads(listed or "[]")) == ids


def test_a_flame_graph_says_which_runs(history, tmp_path):
    for flags, title in (["--tag=n=20"], "main, commit=aaaaaaa, n=20"), (["--tag=n=10..30", "--sum"], "n=10..30"):
        perfdata("flamegraph", history, *flags, "-o", tmp_path / "f.html")
        assert title in re.search("<h1>(.*?)</h1>", (tmp_path / "f.html").read_text())[1]


def test_a_plot_names_its_runs_and_has_round_ticks(history, tmp_path):
    perfdata("trend", history, "--order-by=v", "-o", tmp_path / "t.HTM")
    page = (tmp_path / "t.HTM").read_text()
    assert [re.split("[ :]", name)[0] for name in re.findall("<circle[^>]*><title>([^<]*)", page)] == [
        f"v={version}" for version in ("1.2", "1.9", "1.10", "2.0-rc1", "2.0", "3.0")]
    assert re.findall('"middle">([^<]*)', page)[:3] == ["1.2", "1.9", "1.10"]
    ticks = [float(tick) for tick in re.findall(r'"end">([\d.]+) us', page)]
    assert len(ticks) > 2 and all(tick % 5 == 0 for tick in ticks)


def test_a_change_is_placed_in_builds_whatever_the_order_of_import(tmp_path):
    for build in sorted(range(101, 125), key=lambda build: build * 7 % 24):
        (tmp_path / "run").write_text(f"main;work {10000 + 300 * (build - 100) + build * 37 % 50}\n")
        perfdata("import", tmp_path / "run", "--append", "-o", tmp_path / "db", f"--tag=build={build}")
    assert re.search(r"creep +build=1\d\d +10\d to 12\d", perfdata("trend", tmp_path / "db", "--order-by=build").stdout)


@pytest.mark.parametrize("command", [["trend"], ["diff", "--base-label=1", "--head-label=2"]])
def test_a_picture_is_refused(history, tmp_path, command):
    assert ".html" in perfdata(*command, history, "-o", tmp_path / "x.svg", status=2).stderr
    assert not (tmp_path / "x.svg").exists()


@pytest.mark.parametrize("tag, ids", [("id=1..2", [1, 2]), ("by-date=1..2", [1, 2, 3]), ("by-date=3..2", [2, 3])])
def test_a_range_of_ids_does_not_go_by_date(tmp_path, tag, ids):
    for day in 1, 3, 2:
        run = write_stacks(tmp_path / f"{day}", {("main",): day})
        os.utime(run, (86400 * day, 86400 * day))
        perfdata("import", run, "--append", "-o", tmp_path / "db", "--symfs", tmp_path)
    listed = perfdata("list", tmp_path / "db", "--tag", tag, "--format=json").stdout
    assert sorted(row["id"] for row in json.loads(listed)) == ids
