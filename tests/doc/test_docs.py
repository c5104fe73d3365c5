"""The manual's queries run in a stock sqlite3, and its schema page leaves nothing out."""
import re

import pytest
import synth
from scheduling import Schedule
from support import DATA, ROOT, imported, need, run
from synth import USUAL, Event, Recording, add_tracepoint

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "doc" / "queries.md").read_text(), re.S)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """The bundled recording, and one with something for every other view."""
    folder = tmp_path_factory.mktemp("docs")
    rich = USUAL | synth.READ | synth.BRANCH_STACK | synth.ADDR | synth.WEIGHT | synth.DATA_SRC | synth.CGROUP
    cycles, instructions = (Event(name, rich, 0, config, read_format=0b1100, flags=synth.SAMPLE_ID_ALL | 1 << 26)
                            for config, name in enumerate(["cycles", "instructions"]))
    execs = Event("sched:sched_process_exec", USUAL | synth.RAW, 2, 3)
    r = Recording(cycles, instructions, execs)
    add_tracepoint(r, "sched", "sched_process_exec", 3, [("char filename[16]", 16, 1)])
    r.features[29] = r.pack("IIQQ", 1, 1, 10**18, 0)
    r.comm(1, "init")
    r.fork(2, 1)
    r.mmap(2, 0x1000, 0x1000, "/prog")
    r.add(19, r.pack("Q", 7) + synth.padded("/web"))
    r.sample(2, 0x1000, read=[2, 10, cycles.id, 25, instructions.id], branches=[(0x1001, 0x1002, 1)], addr=0x1004,
             weight=30, data_src=0x442, cgroup=7)
    r.sample(2, 0x1000, event=execs, raw=bytes(8) + b"/bin/true".ljust(16, b"\0"))
    r.add(14, b"", 1 << 13, pid=2)
    r.add(14, b"", 0, pid=2)
    r.sample(2, 0x1000, read=[2, 20, cycles.id, 50, instructions.id])
    r.add(2, r.words([100, 3]))
    r.exit(2)
    s = Schedule(folder, "reader", "writer")
    s.call(1, 90, 310, 0, -4)
    s.wait(1, 100, 300, "main read", waker=2)
    return imported(DATA / "demo.data", r.write(folder / "second"), s.imported().path, "--debug-dir", DATA,
                    output=folder / "db")


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_query_has_answers(database, query):
    need("sqlite3")
    assert run("sqlite3", "-bail", database.path, query).stdout.strip("|\n")


def test_every_query_has_a_title_for_the_benchmark():
    parts = (ROOT / "doc" / "queries.md").read_text().split("\n### ")[1:]
    assert [part.count("```sql") for part in parts] == [1] * len(QUERIES)


def test_instructions_per_cycle(database):
    (query,) = (query for query in QUERIES if "instructions" in query)
    assert [row[-1] for row in database.rows(query)] == [2.5]


def test_every_view_and_column_is_documented(database):
    page = (ROOT / "doc" / "schema.md").read_text()
    views = database.column("SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT GLOB '_*'")
    assert len(views) > 5
    for view in views:
        (row,) = re.findall(rf"^\| `{view}` \|.*", page, re.M)
        columns = database.column("SELECT name FROM pragma_table_info(?)", view)
        assert re.findall(r"`([^`]*)` \|$", row) == [", ".join(columns)]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "doc").glob("*.md")]
    links = [(page.parent / (file or page.name), anchor) for page in pages
             for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())]
    assert links and [file for file, _ in links if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links if anchor and anchor not in anchors(file)] == []
