"""A database of many runs: tags, dates, sums, removing, relabelling and merging."""
import collections
import json
import os
import re
import time

import pytest
import scenes
import synth
from diffing import PROGRAM, Lab, scaled
from images import CHAIN, PID, build, by_id, split_debug
from profiles import costs, damage
from scenes import assert_sound, contents
from stored import answers, first_release_history, public_rows
from support import DATA, Database, compile_c, imported, perfdata


def listed(path, *flags, key="id"):
    return [row[key] for row in json.loads(perfdata("list", path, "--format", "json", *flags).stdout)]


@pytest.fixture
def history(tmp_path):
    """Four runs of one, two, four and eight samples."""
    lab, path = Lab(tmp_path), tmp_path / "history.db"
    runs = [("old", {"main;a": 1}, ["commit=1", "os=x"]), ("old", {"main;a": 1, "main;b": 1}, ["commit=2", "os=y"]),
            ("new", {"main;b;secret_name": 4}, ["commit=3", "os=x", "flaky="]), ("new", {"main;a": 8}, [])]
    for label, counts, tags in runs:
        perfdata("import", lab.recording(counts), "--symfs", tmp_path, "--append", "-o", path, "--label", label,
                 *(f"--tag={tag}" for tag in tags))
    return path


@pytest.fixture
def runs(tmp_path):
    return [*(scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES), DATA / "demo.data"]


def test_choosing_by_label_id_and_tags(history):
    assert listed(history, key="tags") == ["commit=1 os=x", "commit=2 os=y", "commit=3 flaky= os=x", None]
    assert listed(history, "--tag", "os=x") == [1, 3] and listed(history, "--tag", "flaky") == [3]
    assert listed(history, "--tag", "os=x", "--recording", "old") == [1] and listed(history, "--tag", "os=z") == []
    assert Database(history).column("SELECT value FROM tags WHERE key = 'commit'") == ["1", "2", "3"]
    assert costs(history, "--tag", "commit")["main"] == (0, 4)
    info = perfdata("info", history, "--recording", "2").stdout
    assert re.findall(r"^(?:Id|Tags) +(.*)", info, re.M) == ["2", "commit=2 os=y"]
    assert "the label or id 'new' and the tag 'os=y'" in perfdata(
        "report", history, "--recording", "new", "--tag", "os=y", status=2).stderr
    assert "no recording has" in perfdata("info", history, "--recording", "9", status=2).stderr
    assert "KEY=VALUE" in perfdata("import", DATA / "demo.data", "--append", "-o", history, "--tag", "x",
                                   status=2).stderr


def test_a_sum_says_how_many_it_adds_up(history):
    assert "the last of 4" in perfdata("report", history).stderr
    assert "adding up 2 recordings" in perfdata("report", history, "--sum", "--tag", "os=x").stderr
    assert costs(history, "--sum") == {"main": (0, 15), "a": (10, 10), "b": (1, 5), "secret_name": (4, 4)}
    assert costs(history, "--sum", "--recording", "old", "--below", "b") == {"b": (1, 1)}
    assert costs(history, "--sum", "--where", "id IN (1, 15)") == {"main": (0, 2), "a": (2, 2)}
    assert costs(history, "--sum", "--to", "0.0000005")["main"] == (0, 4)
    assert sorted(costs(history, "--sum", "--by", "thread", key="tid").values()) == [(n, n) for n in (1, 2, 4, 8)]


@pytest.mark.parametrize("flags", [[], ["--event", "off-cpu"], ["--no-inline", "--from", "0.000002"]], ids=str)
def test_a_sum_is_its_parts(tmp_path, runs, flags):
    db = imported(*runs, *runs, "--debug-dir", DATA, output=tmp_path / "db")
    flags = flags if "--event" in flags else ["--event", "cpu-clock", *flags]
    ids = db.column("SELECT recording_id FROM events WHERE name = ?", flags[1])

    def folded(*choice):
        lines = perfdata("export", db.path, "--format", "folded", *flags, *choice, status=None).stdout.splitlines()
        return collections.Counter({stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)})
    assert folded("--sum") == sum((folded("--recording", id) for id in ids), collections.Counter()) != {}
    whole = perfdata("script", db.path, "--sum", *flags)
    assert whole.stdout == "".join(perfdata("script", db.path, "--recording", id, *flags).stdout for id in ids)
    assert f"adding up {len(ids)} of 8 recordings; the others have no event {flags[1]}" in whole.stderr


def test_a_diff_by_tags(tmp_path):
    lab, path = Lab(tmp_path), tmp_path / "db"
    for commit, factor in ("a", 1), ("b", 2):
        perfdata("import", lab.side(scaled(PROGRAM, factor)), "--append", "-o", path, "--tag", f"commit={commit}")
    result = perfdata("diff", path, "--base-tag", "commit=a", "--head-tag", "commit=b", "--title", "<x>", "-n", "1",
                      "--format", "markdown", status=1).stdout
    assert result.startswith("### `<x>`: FAIL") and "5 base runs and 5 head runs" in result
    assert result.count("| REGRESSION") == 1 and "The JSON format has" in result
    assert "the base has no runs" in lab.refusal(path, "--base-tag", "commit=a", "--head-tag", "commit=b", "--tag", "x")


def test_every_run_has_a_date(tmp_path):
    plain, clocked = synth.Recording(), synth.Recording()
    clocked.features[29] = clocked.pack("IIQQ", 1, 1, 10**18, 0)
    for r in plain, clocked:
        r.sample(PID, 1, time=10**9)
        r.sample(PID, 1, time=61 * 10**9)
    os.utime(plain.write(tmp_path / "plain"), (1500000000, 1500000000))
    db = imported(tmp_path / "plain", clocked.write(tmp_path / "clocked"), "-", input=plain.as_pipe(), text=False)
    assert db.rows("SELECT date, date_source FROM recordings WHERE id < 3") == [
        ("2017-07-14 02:39:00", "file"), ("2001-09-09 01:46:41", "clock")]
    (seconds, source), = db.rows("SELECT 0 + strftime('%s', date), date_source FROM recordings WHERE id = 3")
    assert source == "import" and 60 <= time.time() - seconds < 180
    assert listed(db.path, key="date")[0] == "2017-07-14 02:39:00"


def test_only_this_hosts_copies_are_dated_by_its_boot(tmp_path):
    def copy(hostname):
        r = synth.Recording(hostname=hostname)
        r.features[21] = r.words([10**9, 3 * 10**9])
        r.sample(PID, 1, time=10**9)
        r.sample(PID, 1, time=3 * 10**9)
        return r.write(tmp_path / hostname)

    foreign, own = copy("elsewhere"), copy(os.uname().nodename)
    ended = [imported(path, output=tmp_path / f"{number}.db").value("SELECT ended_ns FROM _recordings")
             for number, path in enumerate([foreign, own, own, own])]
    assert ended[0] == foreign.stat().st_mtime_ns
    assert ended[1] == ended[2] == ended[3] <= own.stat().st_mtime_ns


def test_relabelling(history):
    before = public_rows(history)
    said = perfdata("relabel", history, "--tag", "os=x", "--label", "it's", "--set-tag", "os=z=1",
                    "--unset-tag", "commit")
    perfdata("relabel", history, "--recording", "4", "--label", "")
    assert "relabelled 2 recordings" in said.stderr and listed(history, key="label") == ["it's", "old", "it's", None]
    assert listed(history, key="tags") == ["os=z=1", "commit=2 os=y", "flaky= os=z=1", None]
    assert {view for view, rows in public_rows(history).items() if rows != before[view]} == {"recordings", "tags"}


@pytest.mark.parametrize("arguments, message", [
    (["remove"], "say which"), (["remove", "--recording", "9"], "no recording has"), (["remove", "2"], "--recording"),
    (["relabel", "--recording", "1"], "nothing to change"), (["relabel", "--label", "x"], "say which"),
    (["relabel", "--recording", "1", "--set-tag", "x"], "KEY=VALUE"),
    (["relabel", "--recording", "1", "--unset-tag", "os=x"], "key alone")])
def test_a_wrong_edit_changes_nothing(history, arguments, message):
    before = history.read_bytes()
    assert message in perfdata(arguments[0], history, *arguments[1:], status=2).stderr
    assert history.read_bytes() == before
    perfdata(arguments[0], history.with_name("none.db"), *arguments[1:], status=2)
    assert not history.with_name("none.db").exists()


def test_what_is_removed_is_gone_from_the_file(history):
    assert b"secret_name" in history.read_bytes()
    assert "removed 2 recordings" in perfdata("remove", history, "--recording", "new").stderr
    assert listed(history) == [1, 2] and b"secret_name" not in history.read_bytes()
    assert costs(history, "--sum") == {"main": (0, 3), "a": (2, 2), "b": (1, 1)}


@pytest.mark.parametrize("victim", [1, 2, 3, 4])
def test_removing_leaves_the_others_and_room_for_more(tmp_path, runs, victim):
    db = imported(*runs, "--debug-dir", DATA, "--tag", "all=", output=tmp_path / "db")
    before = {id: (contents(db, id), answers(db.path, id)) for id in range(1, 5)}
    perfdata("remove", db.path, "--recording", victim)
    perfdata("import", runs[victim - 1], "--debug-dir", DATA, "--tag", "all=", "--append", "-o", db.path)
    before[5] = before.pop(victim)
    assert {id: (contents(db, id), answers(db.path, id)) for id in listed(db.path)} == before
    assert_sound(db)
    perfdata("remove", db.path, "--tag", "all")
    tables = db.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '_*'")
    assert [table for table in tables if db.value(f"SELECT count(*) FROM {table}")] == ["_settings"]
    assert "has no recording" in perfdata("report", db.path, status=2).stderr


def test_appending_a_database_equals_importing_its_recordings(tmp_path, runs):
    flags = ["--debug-dir", DATA, "--label", "x", "--tag", "a=b"]
    direct = imported(*runs[::-1], *runs, *flags, output=tmp_path / "direct.db")
    merged, other = (imported(*inputs, *flags, output=tmp_path / name)
                     for inputs, name in ((runs[::-1], "a"), (runs, "b")))
    before = other.path.read_bytes()
    said = perfdata("import", other.path, "--append", "-o", merged.path).stderr
    assert f"imported {other.value('SELECT count(*) FROM samples')} samples" in said
    assert public_rows(merged.path) == public_rows(direct.path) and other.path.read_bytes() == before
    assert all(answers(merged.path, id) == answers(direct.path, id) for id in range(5, 9))
    assert_sound(merged)


def test_a_merged_run_can_be_relabelled_on_the_way_and_named_later(tmp_path):
    old = first_release_history(tmp_path)
    columns = {"samples": ["id", "recording_id", "function", "stack_id"], "mappings": ["path"], "health": ["detail"]}
    before, rows = old.read_bytes(), public_rows(old, columns)
    merged = imported(old, "--label", "ci", "--tag", "host=a", output=tmp_path / "merged.db")
    assert old.read_bytes() == before and public_rows(merged.path, columns) == rows
    assert listed(merged.path, "--recording", "ci", "--tag", "host=a") == [1, 2, 3, 4, 5]
    perfdata("symbolize", merged.path, "--debug-dir", DATA)
    assert costs(merged.path) == costs(merged.path, "--recording", "1")


def test_a_merge_is_refused_whole(history, tmp_path):
    other = imported(DATA / "demo.data", DATA / "demo.data", output=tmp_path / "other.db").path
    damage(other, "DELETE FROM _samples WHERE id = 200")
    (tmp_path / "link.db").symlink_to(history)
    before = history.read_bytes()
    assert "is damaged" in perfdata("import", other, "--append", "-o", history, status=2).stderr
    assert "to itself" in perfdata("import", tmp_path / "link.db", "--append", "-o", history, status=2).stderr
    assert history.read_bytes() == before


def test_a_merge_is_as_private_as_its_source(history, tmp_path):
    history.chmod(0o600)
    assert imported(history, output=tmp_path / "copy.db", umask=0o022).path.stat().st_mode & 0o777 == 0o600


COUNT_READS = r"""
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
static _Atomic long total;
__attribute__((destructor)) static void end(void) { fprintf(stderr, "%ld\n", total); }
ssize_t pread64(int fd, void *to, size_t size, off64_t at) {
    char link[64], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".debug")) total += size;
    return syscall(SYS_pread64, fd, to, size, at);
}
ssize_t pread(int fd, void *to, size_t size, off_t at) { return pread64(fd, to, size, at); }
"""


def test_runs_of_one_build_read_its_debug_information_once(tmp_path):
    many = "".join(f"int f{i}(int a{i}) {{ return a{i} * {i}; }}\n" for i in range(1500))
    images, data = [build(tmp_path / name, CHAIN.replace("inner(", f"{name}(") + many) for name in "ab"], []
    for image in images:
        split_debug(image, by_id(tmp_path / "d", image.build_id, ".debug"))
    for number in range(10):
        image = images[number % 2]
        data.append(image.recording([image["in_inner"], image[f"f{number}"]]).write(tmp_path / f"{number}.data"))
    environment = {**os.environ, "ASAN_OPTIONS": "verify_asan_link_order=0",
                   "LD_PRELOAD": str(compile_c(tmp_path / "count.so", COUNT_READS, "-shared", "-fPIC"))}
    two, ten = (imported(*data[:count], "--debug-dir", tmp_path / "d", env=environment, output=tmp_path / f"{count}.db")
                for count in (2, 10))
    assert 100000 < int(two.stderr.split()[-1]) > int(ten.stderr.split()[-1]) / 1.5
    for number, recording in enumerate(data):
        assert contents(ten, number + 1) == contents(imported(recording, "--debug-dir", tmp_path / "d"))
