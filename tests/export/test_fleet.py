"""The Parquet export, read by DuckDB through the shipped views and held against SQLite."""
import fcntl
import hashlib
import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import sys

import pytest

import scenes
import synth
from images import PID
from scheduling import Schedule
from support import DATA, PERFDATA, ROOT, conda, imported, perfdata, record, run

QUESTIONS = dict(re.findall(r"^### (.*?)\n.*?```sql\n(.*?)```", (ROOT / "doc/fleet.md").read_text(), re.S | re.M))
TABLES = ["frames", "recordings", "samples", "stacks"]


@pytest.fixture(scope="module", autouse=True)
def duckdbs_own_cxx_library(tmp_path_factory):
    """UBSan's runtime would load the system's first, which is too old for conda-forge's DuckDB."""
    folder = tmp_path_factory.mktemp("lib")
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        (folder / name).symlink_to(conda("duckdb", f"lib/{name}"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(folder))
        yield


def arguments(source, folder, *flags):
    return ["export", source, "--format", "parquet", "-o", folder, "--duckdb", conda("duckdb", "lib/libduckdb.so"),
            *flags]


def export(source, folder, *flags, **options):
    return perfdata(*arguments(source, folder, *flags), **options)


def duckdb(folder, query, *flags):
    quoted = str(folder).replace("'", "''")
    return run(conda("duckdb", "bin/duckdb"), "-bail", *flags, "-cmd", f"SET VARIABLE folder = '{quoted}'",
               "-cmd", f".read {ROOT / 'doc/fleet/duckdb.sql'}", "-c", query).stdout


def ask(folder, query):
    text = duckdb(folder, f"SELECT to_json(t) FROM ({query}) t", "-list", "-noheader")
    return [tuple(json.loads(line).values()) for line in text.split("\n") if line]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def program(folder, name, stacks, hostname="web1", base=0x10000):
    """Each stack is "main f", callers first, with how many samples it gets. They are a second apart."""
    functions = sorted({function for stack in stacks for function in stack.split(" ")})
    r = synth.Recording(hostname=hostname)
    r.comm(PID, "prog", exec=True)
    r.mmap(PID, base, 0x10000, "//anon")
    for second, stack in enumerate(stack for stack, count in stacks.items() for _ in range(count)):
        leaf, *callers = [base + 0x100 * functions.index(function) + 8 for function in stack.split(" ")[::-1]]
        r.sample(PID, leaf, callers, time=(second + 1) * 10**9)
    (folder / name).mkdir()
    (folder / name / f"perf-{PID}.map").write_text(
        "".join(f"{base + 0x100 * number:x} 100 {function}\n" for number, function in enumerate(functions)))
    return imported(r.write(folder / name / "perf.data"), "--debug-dir", folder / name).path


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A database of several hosts' recordings, of which one is real, with the views of the fleet; and its export."""
    folder = tmp_path_factory.mktemp("fleet")
    sources = [(DATA / "demo.data", "shop", "1.3"), (program(folder, "c", {"main f": 2}, "mx"), "mail", "7"),
               (program(folder, "a", {"main f g": 3, "main f f": 2, "main a;b": 1, "idle": 4}), "shop", "1.3"),
               (program(folder, "b", {"main f g": 1, "main a;b ü'\"": 5}, "web2", 0x70000), "shop", "1.4"),
               (scenes.processes().write(folder / "processes"), "shop", "1.4")]
    for source, service, version in sources:
        perfdata("import", source, "--append", "-o", folder / "all.db", "--tag", f"service={service}",
                 "--tag", f"version={version}", *["--debug-dir", DATA] * (source.suffix != ".db"))
    export(folder / "all.db", folder / "it's out")
    db = imported(folder / "all.db", output=folder / "copy.db")
    db.sql.executescript((DATA / "fleet_views.sql").read_text())
    tag = "(SELECT value FROM tags WHERE recording_id = id AND key = '{}')".format
    db.sql.execute(f"INSERT INTO hosts SELECT id, hostname, {tag('service')}, {tag('version')}, 1 FROM recordings")
    return db, folder / "it's out"


@pytest.mark.parametrize("title", QUESTIONS)
def test_each_question_has_the_answer_of_sqlite(fleet, title):
    db, folder = fleet
    query = QUESTIONS[title].replace("LIMIT 20", "")
    found, expected = ([tuple(round(cell, 6) if isinstance(cell, float) else cell for cell in row) for row in rows]
                       for rows in (ask(folder, query), db.rows(query)))
    assert sorted(found, key=str) == sorted(expected, key=str) and len(found) > 2


def test_the_manual_has_its_questions():
    assert len(QUESTIONS) == 6


def test_each_sample_is_as_in_the_database(tmp_path):
    db = imported(DATA / "demo.data", "--debug-dir", DATA, output=tmp_path / "db")
    export(db.path, tmp_path / "out")
    assert ask(tmp_path / "out", """
        SELECT s.wall_time_ns - r.wall_time_ns, event, plain_event, pid, tid, comm, cpu, samples, period,
            function, file, line
        FROM samples s JOIN recordings r USING (recording_hash) JOIN frames USING (frame_hash)
        ORDER BY 1""") == db.rows("""
        SELECT time_ns - first_time_ns, event, plain_event, pid, tid, comm, cpu, 1, period,
            coalesce(function, '[' || substr(
            object, length(rtrim(object, replace(object, '/', ''))) + 1) || ']'), file, line
        FROM samples s JOIN recordings r ON r.id = recording_id ORDER BY 1""")


def test_the_layout_is_the_promised_one(tmp_path):
    db = program(tmp_path, "a", {"main f": 1})
    os.utime(tmp_path / "a/perf.data", (86400 * 365, 86400 * 365 + 60))
    export(tmp_path / "a/perf.data", tmp_path / "out", "--debug-dir", tmp_path / "a", "--tag", "rack=7")
    assert [(path.parts[:2], path.name[:16]) for path in sorted(files(tmp_path / "out"))] == [
        ((table, "date=1971-01-01"), "8c07043236fb82d2") for table in TABLES]
    assert "has already" in export(db, tmp_path / "out").stderr
    types = {table: " ".join(f"{row[0]}:{row[1]}" for row in ask(tmp_path / "out", f"DESCRIBE FROM files('{table}')"))
             for table in TABLES}
    assert types == {
        "frames": "frame_hash:BIGINT function:VARCHAR object:VARCHAR file:VARCHAR line:BIGINT date:DATE",
        "recordings": "recording_hash:BIGINT layout:INTEGER hostname:VARCHAR label:VARCHAR wall_time_ns:BIGINT "
                      "duration_ns:BIGINT lost_samples:BIGINT arch:VARCHAR os_release:VARCHAR cpu_description:VARCHAR "
                      "command_line:VARCHAR tags:MAP(VARCHAR, VARCHAR) date:DATE",
        "samples": "recording_hash:BIGINT event:VARCHAR plain_event:VARCHAR wall_time_ns:BIGINT pid:INTEGER "
                   "tid:INTEGER comm:VARCHAR cpu:INTEGER stack_hash:BIGINT frame_hash:BIGINT "
                   "samples:BIGINT period:BIGINT date:DATE",
        "stacks": "stack_hash:BIGINT functions:VARCHAR[] objects:VARCHAR[] date:DATE"}
    assert ask(tmp_path / "out", "SELECT tags, layout FROM recordings") == [({"rack": "7"}, 1)]


def test_hashes_are_as_the_manual_defines_them(fleet):
    def key(*parts):
        data = b"".join(struct.pack(">q", part) if isinstance(part, int) else part.encode() + b"\0" for part in parts)
        return struct.unpack(">q", hashlib.md5(data).digest()[:8])[0]

    stacks = ask(fleet[1], "SELECT stack_hash, functions, objects FROM files('stacks')")
    for found, functions, objects in stacks:
        expected = 0
        for function in zip(functions, objects):
            expected = key(expected, key(*function))
        assert found == expected
    for found, function, object, file, line in ask(fleet[1], "FROM frames"):
        assert found == key(key(function, object), file or "", line or 0)
    told = "SELECT hostname, command_line, first_time_ns, last_time_ns, samples FROM main.recordings"
    assert {key(host or "", line or "", *numbers, 0) for host, line, *numbers in fleet[0].rows(told)} == {
        found for (found,) in ask(fleet[1], "SELECT recording_hash FROM recordings")}
    assert [functions for _, functions, _ in stacks].count(["main", "f", "g"]) == 2, "two hosts have it"


def test_a_second_export_changes_nothing(tmp_path):
    shutil.copy(DATA / "demo.data", tmp_path / "copy")
    assert "added 1 recording to" in export(DATA / "demo.data", tmp_path / "out", "--debug-dir", DATA).stderr
    before = files(tmp_path / "out")
    os.utime(tmp_path / "copy", (10**9, 10**9))
    reduced = imported(tmp_path / "copy")
    perfdata("reduce", reduced.path, "--recording", 1)
    for source, *flags in [(tmp_path / "copy", "--debug-dir", DATA, "--interval", 1), (reduced.path,),
                           (tmp_path / "copy",), (tmp_path / "copy", "--debug-dir", DATA)]:
        assert "left out 1 recording" in export(source, tmp_path / "out", *flags).stderr
    assert files(tmp_path / "out") == before


def test_hosts_write_at_once(tmp_path):
    sources = [program(tmp_path, f"host{number}", {"main f": 5, "main g": 2}, f"host{number}") for number in range(3)]
    writers = [subprocess.Popen([PERFDATA, *map(str, arguments(source, tmp_path / "out"))], stderr=subprocess.PIPE,
                                text=True) for source in sources * 3]
    said = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 9 and sum("added" in words for words in said) == 3
    assert ask(tmp_path / "out", "SELECT hostname, count(*) FROM samples GROUP BY 1 ORDER BY 1") == [
        (f"host{number}", 7) for number in range(3)]
    assert len(files(tmp_path / "out")) == 12


def summary(folder):
    """Of the samples that have all they refer to: their number, their rows, and how many are in `main`."""
    assert ask(folder, "SELECT count(*) FROM files('recordings')") == [(1,)]
    found, = ask(folder, """
        SELECT sum(samples)::BIGINT, count(*), sum(samples * list_contains(functions, 'main')::INT)::BIGINT
        FROM samples JOIN stacks USING (stack_hash) JOIN frames USING (frame_hash)""")
    assert ask(folder, "SELECT sum(samples)::BIGINT FROM files('samples')") == [found[:1]]
    return found


def tags(folder):
    return [found for found, in ask(folder, "SELECT tags FROM recordings")]


def test_an_export_that_is_killed_counts_for_nothing(tmp_path):
    """The second try has other stacks, tags and a date, which the files of the first must not stand in for."""
    program(tmp_path, "a", {"main f": 2, "main g": 1})
    source, out = tmp_path / "a/perf.data", tmp_path / "out"
    export(source, out, "--tag", "version=1", "--tag", "typo=1")
    for path in (out / "samples").rglob("*.parquet"):  # it comes last
        path.unlink()
    os.utime(source, (10**9, 10**9))
    export(source, out, "--debug-dir", tmp_path / "a", "--tag", "version=2")
    assert summary(out) == (3, 3, 3) and tags(out) == [{"version": "2"}]


@pytest.mark.parametrize("of_input, flags, umask, of_files, of_folders", [
    (0o600, [], 0o022, 0o600, 0o755), (0o644, [], 0o022, 0o644, 0o755), (0o644, [], 0o077, 0o600, 0o700),
    (0o600, ["--mode", "640"], 0o077, 0o640, 0o750)])
def test_who_may_read_the_files(tmp_path, of_input, flags, umask, of_files, of_folders):
    source = program(tmp_path, "a", {"main f": 2})
    source.chmod(of_input)
    export(source, tmp_path / "out", *flags, umask=umask)
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in (tmp_path / "out").rglob("*")} == {
        (False, of_files), (True, of_folders)}


def test_arguments_are_written_only_on_request(tmp_path):
    export(DATA / "demo.data", tmp_path / "out")
    assert ask(tmp_path / "out", "SELECT command_line FROM recordings") == [(None,)]
    export(DATA / "demo.data", tmp_path / "out", "--with-arguments")
    assert " record " in ask(tmp_path / "out", "SELECT command_line FROM recordings")[0][0]


def test_a_wait_for_another_export_is_told_and_can_be_ended(tmp_path):
    (tmp_path / "out").mkdir()
    held = os.open(tmp_path / "out", os.O_RDONLY)
    fcntl.lockf(held, fcntl.LOCK_SH)
    with subprocess.Popen([PERFDATA, *map(str, arguments(DATA / "demo.data", tmp_path / "out"))],
                          stderr=subprocess.PIPE, text=True) as waiter:
        assert any("waiting for another program" in line for line in waiter.stderr)
        waiter.terminate()
    os.close(held)
    assert waiter.returncode == -signal.SIGTERM and not files(tmp_path / "out")


def test_the_latest_tags_count(tmp_path):
    program(tmp_path, "a", {"main f": 2})
    source, out = tmp_path / "a/perf.data", tmp_path / "it's [a] *"
    export(source, tmp_path / "it's a folder", "--tag", "of=another")
    export(source, out, "--tag", "version=1", "--tag", "typo=1")
    export(source, out, "--tag", "version=2")
    export(source, out, "--debug-dir", tmp_path / "a")
    out = out.rename(tmp_path / "out")
    assert summary(out) == (2, 2, 2) and tags(out) == [{"version": "2"}]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """The arguments that export copies of one recording, each with another date."""
    folder = tmp_path_factory.mktemp("copies")
    r = synth.Recording()
    r.features[11] = r.pack("I", 1) + r.string("perf record prog --password=x")
    r.comm(PID, "prog", exec=True)
    r.mmap(PID, 0x10000, 0x1000, "//anon")
    for number in range(40):  # the second processor's buffer, with the earliest sample, is written last
        r.sample(PID, 0x10108, [0x10008], cpu=number // 20, time=(number % 20 * 2 + 2 - number // 20) * 10**9)
    for name, text in ("names", "10000 100 main\n10100 100 f\n"), ("leaf", "10100 100 f\n"):
        (folder / name).mkdir()
        (folder / name / f"perf-{PID}.map").write_text(text)
    whole, names = r.as_file(), ["--debug-dir", folder / "names"]
    end = sum(struct.unpack_from("<QQ", whole, 40))

    def copy(name, size=None):
        (folder / name).write_bytes(whole[:size])
        os.utime(folder / name, (0, 10**9 + 86400 * len(os.listdir(folder))))
        return folder / name

    reduced = imported(copy("reduced"), *names).path
    perfdata("reduce", reduced, "--recording", 1)
    return {"whole": [copy("whole"), *names], "unnamed": [copy("unnamed")], "reduced": [reduced],
            "without code": [imported(copy("sent"), *names, "--no-code").path],
            "unnamed callers": [copy("callers"), "--debug-dir", folder / "leaf"],
            "summed": [copy("summed"), *names, "--interval", 60], "filtered": [copy("some"), *names, "--cpu", 1],
            "other filter": [copy("others"), *names, "--from", 5], "cut": [copy("cut", end // 2), *names],
            "cut later": [copy("later", end - 200), *names], "cut after the samples": [copy("last", end), *names]}


def export_copy(copies, name, folder):
    return export(copies[name][0], folder, *copies[name][1:]).stderr


@pytest.mark.parametrize("poorer", ["unnamed", "unnamed callers", "reduced", "summed", "filtered", "cut",
                                    "cut after the samples", "without code"])
def test_the_fuller_copy_is_kept(copies, tmp_path, poorer):
    export_copy(copies, poorer, tmp_path / "out")
    export_copy(copies, "whole", tmp_path / "out")
    assert summary(tmp_path / "out") == (40, 40, 40)
    assert ask(tmp_path / "out", "SELECT DISTINCT hostname, date = make_timestamp_ns(wall_time_ns)::DATE "
                                 "FROM samples") == [("elsewhere", True)]
    before = files(tmp_path / "out")
    assert "left out" in export_copy(copies, poorer, tmp_path / "out") and files(tmp_path / "out") == before


@pytest.mark.parametrize("first, second", [("whole", "cut"), ("cut later", "cut"), ("reduced", "unnamed"),
                                           ("filtered", "other filter")])
def test_a_copy_that_lacks_anything_replaces_none(copies, tmp_path, first, second):
    export_copy(copies, first, tmp_path / "out")
    before = files(tmp_path / "out")
    assert "left out" in export_copy(copies, second, tmp_path / "out") and files(tmp_path / "out") == before


def test_different_copies_at_once(copies, tmp_path):
    writers = [subprocess.Popen([PERFDATA, *map(str, arguments(source, tmp_path / "out", *flags))],
                                stderr=subprocess.DEVNULL)
               for source, *flags in map(copies.get, ["cut", "whole", "unnamed", "cut later", "summed"])]
    assert [writer.wait() for writer in writers] == [0] * 5 and summary(tmp_path / "out") == (40, 40, 40)


@pytest.mark.parametrize("first, second", [("unnamed", "whole"), ("reduced", "whole"), ("whole", "unnamed")])
def test_an_earlier_releases_file_is_judged_by_its_rows(copies, tmp_path, first, second):
    export_copy(copies, first, tmp_path / "out")
    path, = (tmp_path / "out/samples").rglob("*.parquet")
    duckdb(tmp_path / "out", f"COPY (FROM read_parquet('{path}', hive_partitioning = false)) TO '{tmp_path}/a.parquet'")
    (tmp_path / "a.parquet").replace(path)
    export_copy(copies, second, tmp_path / "out")
    assert summary(tmp_path / "out") == (40, 40, 40)


def test_memory_does_not_follow_names_times_depth(tmp_path):
    """Spelled out, these stacks are 700 MB. They need several files, and more than 255 names in one."""
    draw = random.Random(1)
    names = [f"f{number}".ljust(600, "x") for number in range(300)]
    r = synth.Recording()
    r.mmap(PID, 0x10000, 0x100 * len(names), "//anon")
    stacks = [draw.choices(range(len(names)), k=8000) for _ in range(150)]
    for stack in stacks:
        leaf, *callers = (0x10008 + 0x100 * number for number in stack)
        r.sample(PID, leaf, callers)
    (tmp_path / f"perf-{PID}.map").write_text(
        "".join(f"{0x10000 + 0x100 * number:x} 100 {name}\n" for number, name in enumerate(names)))
    db = imported(r.write(tmp_path / "deep"), "--debug-dir", tmp_path).path
    measure = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    peak = int(run(sys.executable, "-c", measure, PERFDATA, *arguments(db, tmp_path / "out")).stdout)
    assert peak < 300 << 10 or b"san_init" in PERFDATA.read_bytes(), "a sanitizer keeps freed memory"
    last = max((tmp_path / "out/stacks").rglob("*.parquet"))
    assert ask(tmp_path / "out", "SELECT count(DISTINCT stack_hash), count(*) FROM files('stacks')") == [(150, 150)]
    assert (names[stacks[-1][0]], names[stacks[-1][5000]]) in ask(
        tmp_path / "out", f"SELECT functions[-1], functions[-5001] FROM '{last}'") and last.stem.endswith("-2")


def test_a_full_disk_leaves_no_file(tmp_path):
    db = program(tmp_path, "a", {"main f": 1})
    result = run("prlimit", "--fsize=100", PERFDATA, *arguments(db, tmp_path / "out"), status=2)
    assert "free space" in result.stderr and files(tmp_path / "out") == {}


def test_samples_are_summed_by_interval(tmp_path):
    db = program(tmp_path, "a", {"main f": 90, "main g": 60})
    export(db, tmp_path / "each")
    export(db, tmp_path / "summed", "--interval", 60)
    query = "SELECT {}, folded, comm, {}, {} FROM samples JOIN stacks USING (stack_hash) {} ORDER BY 1, 2".format
    summed = ask(tmp_path / "summed", query("wall_time_ns", "samples", "period", ""))
    assert summed == ask(tmp_path / "each", query("wall_time_ns // 60e9::BIGINT * 60e9::BIGINT", "count(*)",
                                                  "sum(period)::BIGINT", "GROUP BY ALL"))
    assert len(summed) <= 5 and sum(row[3] for row in summed) == 150


def test_events_filters_and_choices(tmp_path):
    db = imported(scenes.switches().write(tmp_path / "r"))
    events = "SELECT event, count(*), sum(period)::BIGINT FROM samples GROUP BY 1 ORDER BY 1"
    export(db.path, tmp_path / "all")
    assert ask(tmp_path / "all", events) == db.rows("SELECT name, samples, period FROM events WHERE samples ORDER BY 1")
    export(db.path, tmp_path / "one", "--event", "off-cpu")
    assert [row[0] for row in ask(tmp_path / "one", events)] == ["off-cpu"]
    export(program(tmp_path, "a", {"main f g": 2, "main h": 1}), tmp_path / "below", "--below", "f")
    assert ask(tmp_path / "below", "SELECT folded FROM stacks") == [("f;g",)]


def test_a_filter_that_nothing_passes_uses_up_no_recording(tmp_path):
    db = imported(scenes.switches().write(tmp_path / "r"))
    assert "no sample" in export(db.path, tmp_path / "out", "--comm", "mistyped", status=2).stderr
    assert files(tmp_path / "out") == {}
    export(db.path, tmp_path / "out", "--where", "id = 1")
    assert ask(tmp_path / "out", "SELECT count(*) FROM samples") == [(1,)]


def test_folded_stacks_are_known_in_any_order(tmp_path):
    for text, said in ("a;b 1\nc 2\n", "added"), ("c 1\na;b 1\nc 1\n", "left out"), ("a;b 2\nc 1\n", "added"):
        assert said in export("-", tmp_path / "out", input=text).stderr


def test_the_way_there_and_back(fleet, tmp_path):
    text = duckdb(fleet[1], QUESTIONS["A selection as folded stacks"], "-list", "-noheader", "-separator", " ")
    (tmp_path / "folded").write_text(text)
    export(tmp_path / "folded", tmp_path / "out")
    back = ask(tmp_path / "out", "SELECT folded, samples FROM samples JOIN stacks USING (stack_hash)")
    assert sorted(back) == sorted(fleet[0].rows(QUESTIONS["A selection as folded stacks"]))


def test_two_real_runs_share_their_stacks(tmp_path):
    for name in "ab":
        export(record(tmp_path / name, ["-e", "cpu-clock", "--call-graph", "dwarf"], "sh", "-c",
                      "head -c 100M /dev/zero | sha256sum"), tmp_path / "out")
    assert ask(tmp_path / "out", "SELECT count(DISTINCT recording_hash) FROM samples WHERE stack_hash = "
                                 "(SELECT mode(stack_hash) FROM samples)") == [(2,)]


@pytest.mark.parametrize("flags, words", [
    (["--duckdb", "/absent.so"], "conda-forge's libduckdb"), (["--duckdb", "libm.so.6"], "not DuckDB's library"),
    (["--interval", "0"], "above 0"), (["--event", "wall"], "leave out --event"), (["-o", "-"], "name it with -o"),
    (["--format", "folded", "--interval", "1"], "for --format parquet"), (["--recording", "9"], "no recording")])
def test_what_cannot_be_done(tmp_path, flags, words):
    result = perfdata("export", DATA / "demo.data", "--format", "parquet", "-o", tmp_path / "out", *flags, status=2)
    assert words in result.stderr and not (tmp_path / "out").exists()


def test_the_output_is_a_file(tmp_path):
    (tmp_path / "out").write_text("kept")
    assert "Not a directory" in export(DATA / "demo.data", tmp_path / "out", status=2).stderr


def test_spans_can_come_with_a_later_export(tmp_path):
    s = Schedule(tmp_path, "server", has_clock=True)
    s.work(1, 10000, 20000)
    (tmp_path / "log").write_text(f"name,tid,start_ns,end_ns\nget,{s.tid(1)},11500000,13500000\n")
    recording, *flags = s.written()
    export(recording, tmp_path / "out", *flags)
    assert not (tmp_path / "out" / "spans").exists()
    for _ in range(2):
        export(recording, tmp_path / "out", *flags, "--spans", tmp_path / "log")
    query = """SELECT s.name, s.duration_ns, s.wall_time_ns - r.wall_time_ns AS start, s.comm
               FROM files('spans') s JOIN recordings r USING (recording_hash)"""
    assert ask(tmp_path / "out", query) == [("get", 2000000, 1000000, "server")]
