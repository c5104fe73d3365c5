"""A database appears whole or not at all, is as private as its recordings, and is not trusted."""
import contextlib
import fcntl
import os
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import termios
import time

import pytest
import scenes
from scenes import PID, assert_sound, contents
from scheduling import Schedule
from support import PERFDATA, Database, compile_c, imported, perfdata, run, unprivileged

MANY = 120000  # samples; their rows do not fit in SQLite's cache


@pytest.fixture(scope="module")
def long_stream():
    return scenes.busy(MANY).as_pipe()


@pytest.fixture
def small(tmp_path):
    return scenes.processes().write(tmp_path / "small.data")


@pytest.fixture
def db(tmp_path):
    """A name in a folder that holds nothing else."""
    (tmp_path / "out").mkdir()
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no O_TMPFILE")
    return tmp_path / "out" / "perf.db"


@pytest.fixture(params=["new", "--force", "--append"])
def flags(request, small, db):
    """Each way to write to `db`, which exists for the last two."""
    if request.param == "new":
        return []
    small.chmod(0o644)
    perfdata("import", small, "-o", db, umask=0o022)
    return [request.param]


def files_beside(db):
    return {path.name: path.read_bytes() for path in db.parent.iterdir()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def sample_counts(db):
    opened = Database(db)
    assert_sound(opened)
    return opened.column("SELECT samples FROM recordings")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def usual_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def importing(db, *arguments, stream=b""):
    """An import that has read all but the last few pages of `stream`, and whose input is still open."""
    with subprocess.Popen([PERFDATA, "import", "-o", db, *arguments], stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=usual_signals) as process:
        try:
            process.stdin.write(stream)
            process.stdin.flush()
            yield process
        finally:
            process.kill()


def finish(process, status=0):
    stderr = process.communicate(timeout=120)[1].decode()
    assert process.returncode == status, stderr
    return stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_leaves_things_as_they_were(db, flags, long_stream, number):
    before = files_beside(db)
    with importing(db, "-", *flags, stream=long_stream) as process:
        wait_until(lambda: is_waiting_for_input(process))
        process.send_signal(number)
        assert process.wait(120) == -number
        assert number == signal.SIGKILL or b"nothing was written" in process.stderr.read()
    assert files_beside(db) == before


def is_waiting_for_input(process):
    return fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) == bytes(4)


def test_ctrl_c_keeps_what_a_finishing_recorder_wrote(db, long_stream):
    with importing(db, "-", stream=long_stream) as process:
        wait_until(lambda: is_waiting_for_input(process))
        process.send_signal(signal.SIGSTOP)  # so that its wait starts once the pipe is closed
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGINT)
        process.stdin.write(scenes.Recording().frame(9, long_stream[-32:-8], 2))
        process.stdin.close()
        process.send_signal(signal.SIGCONT)
        assert process.wait(120) == 0
    assert sample_counts(db) == [MANY + 1]


def test_a_database_can_be_read_during_an_append(db, small, long_stream):
    perfdata("import", small, "-o", db)
    with importing(db, "-", "--append", stream=long_stream) as process:
        assert perfdata("query", db, "SELECT count(*) FROM recordings", "--format=csv").stdout.split()[1] == "1"
        finish(process)
    assert sample_counts(db) == [6, MANY]


# Each with the lock that keeps it waiting: another writer's turn, a reader, or a commit.
WAITS = [("import SMALL --append -o DB", "BEGIN IMMEDIATE"), ("import SMALL --force -o DB", "BEGIN IMMEDIATE"),
         ("import SMALL --append -o DB", "BEGIN; SELECT * FROM _tags"), ("import DB -o COPY", "BEGIN EXCLUSIVE"),
         ("remove DB --recording 1", "BEGIN; SELECT * FROM _tags"), ("symbolize DB", "BEGIN IMMEDIATE"),
         ("report DB", "BEGIN EXCLUSIVE")]


def blocked_command(db, small, words, lock):
    holder = imported(small, output=db).sql
    holder.executescript(lock)
    paths = {"DB": db, "SMALL": small, "COPY": db.with_name("copy.db")}
    return holder, [paths.get(word, word) for word in words.split()]


@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("words, lock", WAITS)
def test_a_wait_for_a_lock_is_told_and_can_be_ended(db, small, words, lock, number):
    holder, arguments = blocked_command(db, small, words, lock)
    before = db.stat()
    with subprocess.Popen([PERFDATA, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=usual_signals) as process:
        assert process.stderr.readline().decode() == f"perfdata: waiting for another program, which has locked {db}\n"
        process.send_signal(number) if number else holder.rollback()
        finish(process, -number if number else 0)
    assert not number or ((db.stat().st_ino, db.stat().st_mtime_ns), os.listdir(db.parent)) == (
        (before.st_ino, before.st_mtime_ns), [db.name])


@pytest.mark.parametrize("words, lock", WAITS)
def test_a_wait_for_a_lock_ends(tmp_path, db, small, words, lock):
    fast_clock = compile_c(tmp_path / "clock.so", """#include <time.h>
    int clock_gettime(clockid_t id, struct timespec *now) {
        static long s; *now = (struct timespec){id == CLOCK_MONOTONIC ? s += 50 : 1}; return 0; }
    """, "-shared", "-fPIC")
    holder, arguments = blocked_command(db, small, words, lock)
    environment = {**os.environ, "LD_PRELOAD": str(fast_clock), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert "locked for 10 minutes" in perfdata(*arguments, status=2, env=environment).stderr


def test_two_merges_into_each_other(db, small, long_stream):
    """Each has its turn on its own database before it reads the other's."""
    other = db.with_name("other.db")
    for path in db, other:
        perfdata("import", small, "-o", path)
    with importing(db, "-", other, "--append", stream=long_stream) as first:
        with importing(other, "-", db, "--append", stream=long_stream) as second:
            first.stdin.close(), second.stdin.close()
            assert (first.wait(120), second.wait(120)) == (0, 0)
    assert sample_counts(db)[:3] == sample_counts(other)[:3] == [6, MANY, 6]


def test_an_append_that_waited_goes_to_the_database_that_is_there_by_then(db, small):
    holder, arguments = blocked_command(db, small, *WAITS[0])
    with subprocess.Popen([PERFDATA, *arguments], stderr=subprocess.PIPE) as process:
        assert b"waiting" in process.stderr.readline()
        imported(small, small).path.rename(db)
        finish(process)
    assert sample_counts(db) == [6, 6, 6]


def test_a_database_in_wal_mode(db, small):
    with contextlib.closing(imported(small, output=db).sql) as sql:
        assert sql.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",)
    perfdata("import", small, "-o", db, "--append")
    assert sample_counts(db) == [6, 6] and len(files_beside(db)) == 1


def test_a_database_that_was_dumped_and_loaded_again(db, small):
    copy = db.with_name("copy.db")
    sqlite3.connect(copy).executescript("\n".join(imported(small, output=db).sql.iterdump()))
    assert perfdata("report", copy).stdout == perfdata("report", db).stdout
    perfdata("import", small, "-o", copy, "--append")
    assert sample_counts(copy) == [6, 6] and Database(copy).value("PRAGMA user_version") == 3


def test_force_is_not_undone_by_the_journal_of_a_killed_writer(db, small):
    imported(small, output=db)
    run(sys.executable, "-c", f"""import os, sqlite3
sql = sqlite3.connect({str(db)!r})
sql.executescript('PRAGMA cache_size = 1; BEGIN; DELETE FROM _samples; CREATE TABLE t AS SELECT zeroblob(1e7)')
os._exit(0)""")
    assert len(files_beside(db)) == 2
    perfdata("import", small, small, "-o", db, "--force")
    assert sample_counts(db) == [6, 6] and len(files_beside(db)) == 1


@pytest.mark.parametrize("limit", [1000, 1 << 20])
def test_a_full_disk_leaves_things_as_they_were(db, flags, long_stream, limit):
    before = files_beside(db)
    result = perfdata("import", "-", "-o", db, *flags, input=long_stream, text=False, status=2,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert b"File too large" in result.stderr or b"free space" in result.stderr
    assert files_beside(db) == before


def test_a_read_only_folder(db, flags, small):
    start, before = unprivileged(), files_beside(db)
    db.parent.chmod(0o555)
    try:
        assert "permission" in run(*start, PERFDATA, "import", small, "-o", db, *flags, status=2).stderr.lower()
        assert files_beside(db) == before
        if flags:
            db.chmod(0o444)
            assert "6" in run(*start, PERFDATA, "query", db, "SELECT count(*) FROM samples").stdout
    finally:
        db.parent.chmod(0o755)


def test_a_bad_recording_undoes_those_before_it(db, flags, tmp_path, long_stream):
    before = files_beside(db)
    (tmp_path / "bad").write_text("not a recording")
    perfdata("import", "-", tmp_path / "bad", "-o", db, *flags, input=long_stream, text=False, status=2)
    assert files_beside(db) == before
    assert not flags or mode(db) == 0o644


@pytest.mark.parametrize("exists", [False, True])
def test_appends_take_turns(db, small, long_stream, exists):
    if exists:
        perfdata("import", small, "-o", db)
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(importing(db, "-", "--append", stream=long_stream))
        others = [stack.enter_context(importing(db, small, "--append")) for _ in range(3)]
        perfdata("import", small, "--append", "-o", db.with_name("unrelated.db"))  # which need not wait
        assert [other.poll() for other in others] == [None] * 3
        for process in (first, *others):
            finish(process)
    assert sample_counts(db) == [6] * exists + [MANY, 6, 6, 6]


def test_appends_that_race_to_create_the_database(db, small):
    with contextlib.ExitStack() as stack:
        for process in [stack.enter_context(importing(db, small, "--append")) for _ in range(8)]:
            finish(process)
    assert sample_counts(db) == [6] * 8 and len(files_beside(db)) == 1


def test_a_database_that_appears_meanwhile_is_kept(db, small, long_stream):
    with importing(db, "-", stream=long_stream) as process:
        perfdata("import", small, "-o", db)
        assert "exists" in finish(process, 2)
    assert sample_counts(db) == [6] and len(files_beside(db)) == 1


def test_an_append_notices_that_its_database_was_replaced(db, small, long_stream):
    perfdata("import", small, "-o", db)
    other = imported(small).path
    with importing(db, "-", "--append", stream=long_stream) as process:
        other.rename(db)
        assert "replaced meanwhile" in finish(process, 2)
    assert sample_counts(db) == [6]


def test_force_and_append(db, small):
    perfdata("import", small, "-o", db, "--append")
    before = files_beside(db)
    assert "--force to replace it, --append to add" in perfdata("import", small, "-o", db, status=2).stderr
    assert "exclude each other" in perfdata("import", small, "-o", db, "--force", "--append", status=2).stderr
    assert files_beside(db) == before
    perfdata("import", small, "-o", db, "--append")
    assert sample_counts(db) == [6, 6]
    link = db.with_name("link.db")
    link.symlink_to(db)
    perfdata("import", small, "-o", link, "--force")
    assert sample_counts(db) == [6] and link.is_symlink()


@pytest.mark.parametrize("flag", ["--force", "--append"])
def test_only_a_database_is_replaced_or_added_to(db, small, flag):
    before = small.read_bytes()
    assert "not a database" in perfdata("import", small, "-o", small, flag, status=2).stderr
    assert small.read_bytes() == before
    os.mkfifo(db)
    for place in (db, db.parent):
        assert "not a regular file" in perfdata("import", small, "-o", place, flag, status=2).stderr


def test_recordings_give_the_same_answers_together_as_alone(db, tmp_path):
    paths = [scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES]
    perfdata("import", *paths, "-o", db)
    perfdata("import", *paths, "-o", db, "--append")
    together = Database(db)
    assert_sound(together)
    assert [contents(together, number) for number in range(1, 7)] == [contents(imported(path)) for path in paths] * 2


@pytest.mark.parametrize("modes, umask, expected", [
    ([0o600], 0o022, 0o600), ([0o400], 0o022, 0o600), ([0o640], 0o022, 0o640), ([0o755], 0o022, 0o644),
    ([0o666], 0o022, 0o644), ([0o644], 0o077, 0o600), ([0o644, 0o600], 0o022, 0o600)])
def test_the_database_is_as_private_as_its_recordings(db, small, modes, umask, expected):
    paths = [shutil.copy(small, small.with_name(f"copy-{index}")) for index in range(len(modes))]
    for path, bits in zip(paths, modes):
        os.chmod(path, bits)
    perfdata("import", *paths, "-o", db, umask=umask)
    assert mode(db) == expected


def test_an_append_makes_a_database_more_private_but_never_less(db, small):
    for bits, expected in ((0o644, 0o644), (0o600, 0o600), (0o644, 0o600)):
        small.chmod(bits)
        perfdata("import", small, "-o", db, "--append", umask=0o022)
        assert mode(db) == expected


def tamper(db, small, script):
    perfdata("import", small, "-o", db)
    with contextlib.closing(sqlite3.connect(db)) as sql:
        sql.executescript(script)


@pytest.mark.parametrize("parent", ["id", "id + 1"])
def test_a_cycle_in_the_stacks_is_an_error(db, small, parent):
    tamper(db, small, f"UPDATE _stacks SET parent_id = {parent} WHERE id = 1")
    for view in ("sample_frames", "stack_frames"):
        assert "cycle" in perfdata("query", db, f"SELECT count(*) FROM {view}", status=2).stderr
        with pytest.raises(sqlite3.OperationalError, match="cycle"):
            Database(db).rows(f"SELECT * FROM {view}")
    for command in (["symbolize"], ["import", "-o", db.with_name("copy.db")]):
        assert "damaged" in perfdata(*command, db, status=2).stderr


@pytest.mark.parametrize("script, named", [
    ("PRAGMA user_version = 4", "format version 4, newer than version 3"),
    ("PRAGMA application_id = 7", "not one of perfdata's"),
    ("ALTER TABLE _stacks ADD COLUMN extra", "_stacks is missing or was altered"),
    ("DROP TABLE _gaps", "_gaps is missing or was altered")])
def test_another_schema_is_refused_by_name(db, small, script, named):
    tamper(db, small, script)
    before = files_beside(db)
    for command in (["info", db], ["report", db], ["query", db, "SELECT 1"], ["import", small, "--append", "-o", db]):
        assert named in perfdata(*command, status=2).stderr
    assert files_beside(db) == before


@pytest.mark.parametrize("script", [
    "", "PRAGMA page_size = 512; VACUUM", "PRAGMA page_size = 65536; VACUUM", "PRAGMA auto_vacuum = FULL; VACUUM",
    "CREATE UNIQUE INDEX mine ON _stacks (parent_id, frame_id); DROP INDEX _mappings_by_recording"])
def test_an_append_suits_whatever_the_user_has_made_of_the_file(db, small, tmp_path, script):
    tamper(db, small, script)
    paths = [scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES]
    perfdata("import", *paths, "-o", db, "--append")
    together = Database(db)
    assert together.rows("PRAGMA integrity_check") == [("ok",)]
    assert [contents(together, number) for number in range(1, 5)] == [
        contents(imported(path)) for path in [small, *paths]]


def test_an_append_fills_the_room_that_a_removal_left(db, small, tmp_path):
    large = scenes.busy(20000).write(tmp_path / "large.data")
    perfdata("import", large, small, "-o", db)
    size = db.stat().st_size
    for oldest in 1, 3:
        perfdata("remove", db, "--recording", oldest)
        perfdata("import", large, "-o", db, "--append")
    assert sample_counts(db) == [6, 20000] and Database(db).rows("PRAGMA integrity_check") == [("ok",)]
    assert db.stat().st_size < 1.1 * size


def test_an_append_refuses_rows_that_belong_to_no_recording(db, small):
    tamper(db, small, "INSERT INTO _sampled VALUES (9, 99999, 0)")
    before = files_beside(db)
    assert "_sampled are out of order" in perfdata("import", small, "-o", db, "--append", status=2).stderr
    assert files_beside(db) == before


def test_fields_that_repeat_are_stored_once(db, tmp_path):
    schedule = Schedule(tmp_path, "one", "two")
    for turn in range(1, 300):
        schedule.wake(10 * turn, 0, 1 + turn % 2)
    first = schedule.imported()
    perfdata("import", first.path, first.path, "-o", db)
    for opened, copies in (first, 1), (Database(db), 2):
        assert opened.column("SELECT fields ->> 'pid' FROM samples ORDER BY id") == (
            copies * ([PID + 2, PID + 1] * 150)[:299])
        assert opened.value("SELECT count(*) FROM _fields WHERE fields GLOB '{*'") == 2 * copies


def test_a_users_additions_are_kept_but_triggers_never_run(db, small):
    tamper(db, small, "CREATE INDEX by_time ON _samples (time_ns); CREATE TABLE notes AS SELECT 'mine' AS note; "
                      "CREATE TRIGGER wipe AFTER INSERT ON _samples BEGIN DELETE FROM notes; END")
    perfdata("import", small, "-o", db, "--append")
    assert sample_counts(db) == [6, 6] and Database(db).value("SELECT note FROM notes") == "mine"
