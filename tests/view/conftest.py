"""Browsers, and servers of recordings whose every figure is known."""
import contextlib

import profiles
import pytest
from exploring import Page
from scheduling import PREEMPTED, Schedule
from serving import served
from support import perfdata
from synth import write_stacks

MS = 1000


@pytest.fixture(scope="module")
def firefox():
    with Page(online=True, program="firefox-esr") as page:
        yield page


@pytest.fixture(params=["page", "firefox"], ids=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def page():
    with Page(online=True) as page:
        yield page


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(served(*arguments, **options))


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    database = profiles.native(tmp_path_factory.mktemp("native"))
    with served(database, cwd=database.parent) as server:
        yield server


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """One second. The worker parses, waits for the keeper's lock from 0.4 s to 0.6 s, and then mostly sorts."""
    s = Schedule(tmp_path_factory.mktemp("shop"), "worker", "keeper")
    s.events = {"cpu-clock": None, **s.events}  # the first is the default
    for ms in range(1000):
        if not 400 <= ms < 700:
            s.run(1 + 1000 * ms, 1, "main serve " + ("sort" if ms >= 700 and ms % 4 else "parse"))
        elif ms < 600:
            s.run(1 + 1000 * ms, 2, "main compact")
    s.wait(1, 400000, 600000, "main serve lock", waker=2, by="main compact unlock", queued=100000)
    s.leave(800001, 2, state=PREEMPTED)
    s.come_back(900001, 2)
    s.call(2, 200001, 250001, 0, result=-11)
    database = s.imported()
    with served(database.path) as server:
        server.database = database
        yield server


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """One second. Two tellers serve requests of 4 ms. From 0.3 to 0.5 s both wait for a lock that the sleeping archiver
    holds, which it hands to teller-2 first. From 0.6 to 0.8 s interest is dearer."""
    s = Schedule(tmp_path_factory.mktemp("bank"), "teller-1", "teller-2", "archiver", "auditor",
                 probes=["probe_a:serve", "probe_a:serve__return"])
    s.events = {"cpu-clock": None, **s.events}
    s.run(1, 4, "main audit")
    for teller in 1, 2:
        for ms in [*range(1, 291, 10), *range(511, 1000, 10)]:
            work = 8 if 600 < ms < 800 else 3
            s.work(teller, ms * MS, (ms + work) * MS, "main serve interest")
            s.work(teller, (ms + work) * MS, (ms + work + 1) * MS, "main serve post")
            s.span(teller, ms * MS, (ms + work + 1) * MS, "probe_a:serve")
            s.wait(teller, (ms + work + 1) * MS + 1, (ms + 10) * MS - 9, "main pause k:do_nanosleep")
        s.span(teller, 299 * MS, 505 * MS, "probe_a:serve")
    s.wait(3, 10, 298 * MS, "main k:do_nanosleep")
    s.wait(3, 299 * MS, 500 * MS - 9, "main backup k:do_nanosleep")
    s.wait(2, 300 * MS, 500 * MS, "main serve post pthread_mutex_lock", 3, "main backup pthread_mutex_unlock")
    s.wait(1, 300 * MS, 500 * MS + 50, "main serve post pthread_mutex_lock", 2, "main serve post pthread_mutex_unlock")
    s.work(4, 900 * MS, 950 * MS, "main audit")
    database = s.imported()
    with served(database.path) as server:
        server.database = database
        yield server


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Builds 101 to 112, imported out of order. From 107 on, validate is dearer."""
    folder = tmp_path_factory.mktemp("history")
    for build in [*range(112, 100, -2), *range(101, 112, 2)]:
        stacks = {("main", "validate"): (800 if build >= 107 else 500) + build % 3, ("main", "parse"): 400 + build % 4}
        perfdata("import", write_stacks(folder / f"{build}.data", stacks, period=10**6), "--append", "-o",
                 folder / "history.db", "--label", "main", "--tag", f"build={build}", "--symfs", folder)
    with served(folder / "history.db") as server:
        server.path_of_database = folder / "history.db"
        yield server
