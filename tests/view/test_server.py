"""`perfdata view`: whom it answers, what it may read, and that its answers are those of a report."""
import concurrent.futures
import os
import pathlib
import random
import shutil
import time
import urllib.parse

import profiles
import pytest
from profiles import MS
from serving import Served, served
from support import FIXED_BASE, ROOT, compile_c, imported, perfdata, run
from synth import Recording

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return profiles.native(tmp_path_factory.mktemp("native"))


@pytest.fixture(scope="module")
def server(native):
    with served(native, "--time-limit", 1) as server:
        yield server


@pytest.fixture(scope="module")
def tangle(tmp_path_factory):
    """Two seconds of four threads in random stacks, in more than one block of samples."""
    folder, chance = tmp_path_factory.mktemp("tangle"), random.Random(1)
    (folder / "tmp").mkdir()
    (folder / "tmp" / "perf-9.map").write_text("".join(f"{0x10000 + 0x100 * i:x} 100 f{i}\n" for i in range(12)))
    recording = Recording()
    for tid in range(9, 13):
        recording.comm(9, f"t{tid % 2}", tid)
    recording.mmap(9, 0x10000, 0x1000, "//anon")
    for index in range(20000):
        leaf, *callers = (0x10008 + 0x100 * chance.randrange(12) for _ in range(chance.randint(1, 5)))
        recording.sample(9, leaf, callers, tid=chance.randrange(9, 13), cpu=index % 3, time=MS + index * 100000,
                         period=chance.randint(1, 1000))
    return imported(recording.write(folder / "r"), "--symfs", folder)


def test_every_route_needs_the_token(server):
    wrong = "/" + "0" * 32 + "/"
    for name in "", "explorer.js", "about", "sql?sql=SELECT+1":
        assert server.get(server.root + name).status == 200
        for root in "/", wrong, server.root[:-2] + "/", server.root[:-1] + "0/":
            assert server.get(root + name).status == 403


def test_the_token_is_new_each_time(server, native):
    with served(native) as other:
        assert len(other.root) == 34 and other.root != server.root


def test_the_host_must_be_its_own(server):
    assert server.get(server.root, Host=f"localhost:{server.port}").status == 200
    for host in "example.com", f"example.com:{server.port}", f"127.0.0.1.example.com:{server.port}", "127.0.0.1:1", "":
        assert server.get(server.root, Host=host).status == 403


def test_it_listens_on_loopback_alone(server):
    lines = [line.split() for name in ("tcp", "tcp6") if (table := pathlib.Path("/proc/net", name)).exists()
             for line in table.read_text().splitlines()]
    assert [words[1] for words in lines if words[1].endswith(f":{server.port:04X}") and words[3] == "0A"] == [
        f"0100007F:{server.port:04X}"]


def test_it_serves_its_own_files_and_nothing_else(server):
    for file in (ROOT / "libperfdata" / "web").glob("*.*"):
        response = server.get(server.root + file.name)
        if file.suffix in (".c", ".h", ".mk"):
            assert response.status == 404
            continue
        assert response.text == file.read_text()
        assert response.getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'self';")
    assert server.get(server.root + "../../etc/passwd").status == 404
    assert server.get(server.root, "POST").status == 405


@pytest.mark.parametrize("sql", [
    "DELETE FROM _samples", "CREATE TEMP VIEW samples AS SELECT 1", "ATTACH '{}' AS other", "VACUUM INTO '{}'", "BEGIN",
    "PRAGMA query_only = 0", "SELECT load_extension('{}')", "SELECT 1; DELETE FROM _samples", ""])
def test_sql_only_reads(server, tmp_path, sql):
    assert server.refusal("sql", sql=sql.format(tmp_path / "made"))
    assert not (tmp_path / "made").exists()
    assert server.ask("sql", sql="SELECT count(*), NULL, 'a' FROM samples")["rows"] == [[["11"], None, "a"]]


def test_sql_has_a_time_limit(server):
    assert "stopped after 1 s" in server.refusal("sql", sql=ENDLESS)
    assert "stopped after 1 s" in server.refusal("summary", where=f"id < ({ENDLESS})")


@pytest.mark.parametrize("sql", ["SELECT randomblob(9e8)", "SELECT " + ", ".join(["randomblob(1e7)"] * 100)])
def test_sql_has_a_memory_limit(native, sql):
    with served(native, "--time-limit", 3600) as server:
        assert "more than 256 MiB" in server.refusal("sql", sql=sql)
        wide = server.ask("sql", sql=ENDLESS.replace("count(*)", ", ".join(["hex(zeroblob(2000))"] * 500)))
        assert wide["hasMore"] and len(wide["rows"]) < 10


def test_it_follows_a_database_that_is_replaced(tmp_path):
    for count in 5, 7, 9:
        (tmp_path / str(count)).write_text(f"main {count}\n")
    db = imported(tmp_path / "5").path
    with served(db) as server:
        for count in 5, 7, 9:
            imported(tmp_path / str(count), output=db)
            assert server.ask("summary")["summary"]["samples"] == count
        db.unlink()
        assert server.ask("summary")["summary"]["samples"] == 9


def test_it_says_that_it_waits_for_a_lock_and_still_ends(tmp_path):
    (tmp_path / "r").write_text("main 5\n")
    db = imported(tmp_path / "r")
    with served(db.path) as server:
        db.sql.execute("BEGIN EXCLUSIVE")
        unanswered = server.send(server.path("summary"))
        assert any("waiting for another program" in line for line in server.process.stderr)
    unanswered.close()


def test_a_question_ends_when_its_asker_leaves(native):
    """The next question needs the same lock, and the limit is longer than its patience."""
    with served(native, "--time-limit", 3600) as server:
        endless = server.send(server.path("summary", where=f"id < ({ENDLESS})"))
        time.sleep(0.5)
        endless.close()
        assert server.ask("summary")["summary"]["samples"] == 10
        unanswered = server.send(server.path("sql", sql=ENDLESS))
        time.sleep(0.5)
    unanswered.close()


@pytest.mark.parametrize("topic, parameters, message", [
    ("summary", {"from_": "soon"}, "from cannot be 'soon'"), ("summary", {"pid": -1}, "pid cannot be '-1'"),
    ("summary", {"event": "cycles"}, "cycles"), ("summary", {"from_": 2, "to": 1}, "must end after"),
    ("report", {"by": "colour"}, "'colour' is not a key"),
    ("report", {"by": "calls"}, "function"), ("columns", {"columns": 10**9, "step": 1}, "columns cannot be"),
    ("columns", {"columns": 1, "step": 1, "row": "t99"}, "no row 't99'"), ("moment", {"track": 99}, "track cannot be")])
def test_a_bad_question_is_explained(server, topic, parameters, message):
    assert message in server.refusal(topic, **parameters)


def test_no_search_takes_exponential_time(tmp_path):
    with served(profiles.from_stacks(tmp_path, {("a" * 200 + "!",): 1, ("my_alloc",): 3})) as server:
        assert server.ask("summary", search=r"(\w+_?)+alloc")["summary"]["matched"] == 3 * MS


def random_filter(chance):
    choices = {"from": round(chance.random(), 4), "to": round(1 + chance.random(), 4), "tid": chance.randrange(9, 13),
               "cpu": chance.randrange(3), "comm": "t1", "hide": "f3", "drop": "f4", "below": "f5", "fold": "*"}
    return dict(chance.sample(sorted(choices.items()), chance.randint(0, 3)))


def flags_of(parameters):
    return [f"--{key}={value}" for key, value in parameters.items()]


def test_any_series_of_filters_gives_the_reports_figures(tangle):
    """Several ask at once, so each finds what another has left in the cache."""
    chance = random.Random(2)

    def check(parameters):
        rows = server.ask("report", **parameters)["rows"]
        assert [(row["function"], row["self"], row["total"]) for row in rows] == [
            (row["function"], row["self_period"], row["total_period"])
            for row in profiles.report(tangle.path, *flags_of(parameters))], parameters

    with served(tangle.path) as server, concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(check, [random_filter(chance) for _ in range(30)]))


def paths_of(graph, inverted):
    """The total and self cost of each box, by its functions from the root on."""
    numbers, paths, costs = graph["views"][0]["bottomUp" if inverted else "topDown"], [()], {}
    for parent, frame, total, own, _, _ in zip(*[iter(numbers[6:])] * 6):
        paths.append((*paths[parent], graph["strings"][graph["frames"][8 * frame] - 1]))
        costs[paths[-1]] = total, own
    return costs


@pytest.mark.parametrize("inverted", [False, True])
def test_a_tree_has_every_box_that_is_wide_enough(tangle, inverted):
    truth, periods = {}, tangle.rows("SELECT period, time_ns >= 501000000 FROM samples ORDER BY id")
    for stack, (period, is_selected) in zip(tangle.stacks(), periods):
        path = tuple(stack.split(";")[::-1 if inverted else 1])
        for depth in range(1, len(path) + 1) if is_selected else ():
            total, own = truth.get(path[:depth], (0, 0))
            truth[path[:depth]] = total + period, own + period * (depth == len(path))
    with served(tangle.path) as server:
        answer = server.ask("tree", from_=0.5, pixels=1000, **{"inverted": ""} if inverted else {})
    least = answer["summary"]["period"] // 1000
    assert paths_of(answer["graph"], inverted) == {path: cost for path, cost in truth.items() if cost[0] >= least}


def test_columns_are_the_sums_of_their_times(tangle):
    with served(tangle.path) as server:
        (chosen,) = server.ask("columns", start=300 * MS, step=7 * MS, columns=50, row="chosen", tid=10)["rows"]
    assert list(zip(chosen["samples"], chosen["kinds"][2])) == tangle.rows(
        "SELECT count(*), sum(period) FROM samples WHERE tid = 10 AND time_ns >= 301000000 AND time_ns < 651000000 "
        "GROUP BY (time_ns - 301000000) / 7000000")


def source_of(database, folder, *flags):
    with served(database, *flags, cwd=folder) as server:
        return [row.get("source") for row in server.ask("report", by="source", function="main")["rows"]]


def test_source_is_read_only_from_under_the_working_folder(tmp_path):
    for name in "project", "elsewhere", "project/docs":
        (tmp_path / name).mkdir()
    database, line = profiles.native(tmp_path / "project"), "    MARK(in_main);"
    assert line in source_of(database, tmp_path / "project")
    assert line in source_of(database, tmp_path / "elsewhere", "--source-dir", tmp_path / "project")
    assert not any(source_of(database, tmp_path / "elsewhere"))
    assert not any(source_of(database, tmp_path / "project" / "docs"))
    shutil.move(tmp_path / "project" / "app.c", tmp_path / "elsewhere")
    (tmp_path / "project" / "app.c").symlink_to("../elsewhere/app.c")
    assert not any(source_of(database, tmp_path / "project"))


def test_a_path_cannot_climb_out(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "secret").write_text("hunter2\n" * 9)
    program = compile_c(tmp_path / "project" / "app", f'#line 1 "{tmp_path}/project/../secret"\nint main() {{}}',
                        "-no-pie")
    (main,) = (int(line.split()[0], 16) for line in run("nm", program).stdout.splitlines() if line.endswith(" main"))
    recording, status = Recording(hostname=os.uname().nodename), program.stat()
    recording.mmap(1, FIXED_BASE, 0x10000, str(program),
                   inode=(os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0))
    recording.sample(1, main)
    database = imported(recording.write(tmp_path / "r")).path
    assert "hunter2" in source_of(database, tmp_path)
    assert not any(source_of(database, tmp_path / "project", "--source-dir", "."))


def test_it_sees_a_recording_that_is_added(tmp_path):
    database = profiles.from_stacks(tmp_path)
    with served(database) as server:
        assert server.ask("summary", sum="")["summary"]["samples"] == 10
        perfdata("import", tmp_path / "stacks.data", "--append", "-o", database, "--symfs", tmp_path)
        assert server.ask("summary", sum="")["summary"]["samples"] == 20


@pytest.fixture
def desktop(tmp_path):
    """An environment whose xdg-open writes down its argument."""
    (tmp_path / "xdg-open").write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/part && mv {tmp_path}/part {tmp_path}/opened')
    (tmp_path / "xdg-open").chmod(0o755)
    return {**{key: value for key, value in os.environ.items() if key != "SSH_CONNECTION"},
            "PATH": f"{tmp_path}:{os.environ['PATH']}", "USER": "ada"}


def test_it_opens_a_browser(native, desktop, tmp_path):
    with Served(native, env=desktop) as server:
        for _ in range(600):
            if not (tmp_path / "opened").exists():
                time.sleep(0.1)
        invitation = urllib.parse.urlsplit((tmp_path / "opened").read_text().strip())
        assert invitation.port == server.port and server.root[1:-1] not in invitation.path
        if not os.geteuid():
            stranger = (f"import http.client; c = http.client.HTTPConnection('{invitation.netloc}'); "
                        f"c.request('GET', '{invitation.path}'); print(c.getresponse().status)")
            assert run("/usr/bin/python3", "-c", stranger, user=65534, cwd="/").stdout == "403\n"
        assert server.get(invitation.path).getheader("Location") == server.address
        assert server.get(invitation.path).status == 403


def test_over_ssh_it_says_how_to_forward_the_port(native, desktop, tmp_path):
    with Served(native, env={**desktop, "SSH_CONNECTION": "192.0.2.1 50000 192.0.2.7 2222"}) as server:
        assert f"ssh -N -L {server.port}:127.0.0.1:{server.port} -p 2222 ada@192.0.2.7" in server.stop()
    assert not (tmp_path / "opened").exists()


def test_what_cannot_start_is_said_at_once(server, native):
    assert "cannot listen on port" in perfdata("view", native, "--port", server.port, status=2).stderr
    assert "cycles" in perfdata("view", native, "--event", "cycles", status=2).stderr
    assert "not a folder" in perfdata("view", native, "--source-dir", native, status=2).stderr
