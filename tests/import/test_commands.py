"""The commands of processes, from the stacks of their execs."""
import json
import os

from scenes import SECRET, execs
from support import imported, perfdata, record


def recording(folder, *commands, cut=None):
    return execs(*commands, cut=cut).write(folder / "r")


def commands(db):
    return db.column("SELECT command FROM processes ORDER BY pid")


def test_a_command_is_as_a_shell_would_take_it(tmp_path):
    db = imported(recording(tmp_path, ["make"], ["/bin/cc", "-DA=b c", "it's", "", "\x1b[1m\udcff"]))
    assert commands(db) == ["make", "/bin/cc '-DA=b c' 'it'\\''s' '' '\x1b[1m\\xff'"] * 2
    assert db.column("SELECT DISTINCT command FROM samples ORDER BY id") == commands(db)[:2]
    assert SECRET.encode() not in db.path.read_bytes()
    for flags in ["--by", "command"], ["--process-tree"]:
        text = perfdata("report", db.path, *flags).stdout
        assert "/bin/cc" in text and "\x1b" not in text


def test_a_copy_that_ends_early_never_gives_the_parents_command(tmp_path):
    db = imported(recording(tmp_path, ["make", "all"], ["cc", "a.c"], ["true"], cut=48))
    assert commands(db) == ["make all", "cc ...", "true"] * 2
    assert db.rows("SELECT count, total FROM health WHERE problem = 'no-arguments'") == [(1, 3)]


def test_a_copy_that_ends_in_an_argument(tmp_path):
    assert commands(imported(recording(tmp_path, ["make"], ["cc", "-c", "x" * 99], cut=96)))[1] == "cc -c ..."


def test_a_copy_to_send_has_no_arguments(tmp_path):
    source = recording(tmp_path, ["psql", "--password=swordfish"])
    for input in source, imported(source).path:
        assert b"swordfish" not in imported(input, "--no-code", output=tmp_path / "copy").path.read_bytes()
        assert commands(imported(input, "--no-code", "--with-arguments", output=tmp_path / "whole"))[0].endswith("fish")
    perfdata("flamegraph", source, "-o", tmp_path / "a.html")
    assert "swordfish" not in (tmp_path / "a.html").read_text()


def test_a_long_command_keeps_what_tells_it_apart(tmp_path):
    flags = [f"-fflag-{number}" for number in range(30)]
    db = imported(recording(tmp_path, *(["/usr/lib/gcc/cc1", *flags, "-I", "src", name, *flags, "-o", f"/tmp/cc{name}"]
                                        for name in ("a.c", "b.c"))))
    text = perfdata("report", db.path, "--by", "command").stdout
    assert "cc1 ... a.c ...\n" in text and "cc1 ... b.c ...\n" in text
    rows = json.loads(perfdata("report", db.path, "--match", "command=* b.c *", "--by", "command", "--format",
                               "json").stdout)
    assert [row["command"] for row in rows] == commands(db)[1:2]


def test_real_commands(tmp_path):
    """The kernel copies the arguments of only three in four."""
    flags = ["-e", "sched:sched_process_exec/call-graph=dwarf,stack-size=32768/"]
    db = imported(record(tmp_path / "r", flags, "sh", "-c", "for i in $(seq 40); do /bin/true $i; done",
                         env={"PATH": os.environ["PATH"], "TOKEN": "hunter2"}))
    found = db.column("SELECT command FROM processes WHERE comm = 'true' ORDER BY start_ns")
    assert all(command in (f"/bin/true {number}", "true ...") for number, command in enumerate(found, 1))
    assert len(found) == 40 and found.count("true ...") < 30 and b"hunter2" not in db.path.read_bytes()
