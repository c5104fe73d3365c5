"""`perfdata report`, and the filters that it shares."""
import collections
import csv
import fcntl
import io
import os
import pty
import random
import re
import struct
import subprocess
import termios
import unicodedata

import profiles
import pytest
from images import build, line_of, load
from profiles import HOSTILE_TEXT, MS, costs, damage, from_stacks, report
from support import PERFDATA, compile_c, imported, perfdata, record, run
from synth import Event, Recording, write_stacks


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return profiles.native(tmp_path_factory.mktemp("native"))


def on_terminal(columns, *arguments, **environment):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([PERFDATA, *arguments], stdout=slave,
                          env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}) as process:
        os.close(slave)
        output = b""
        with pytest.raises(OSError):  # how a terminal ends
            while True:
                output += os.read(master, 65536)
    os.close(master)
    assert process.returncode == 0
    return output.decode().replace("\r\n", "\n")


def paths(rows):
    """A tree's total samples by path."""
    found, path = {}, []
    for row in rows:
        path[row["depth"]:] = [row["function"]]
        assert tuple(path) not in found
        found[tuple(path)] = row["total_samples"]
    return found


def test_plain_report(tmp_path):
    assert perfdata("report", from_stacks(tmp_path)).stdout == """\
cpu-clock: 10 samples, 0.010 s

   Self   Total   Samples  Function  Object
 70.00%  70.00%         7  read      anon
 20.00%  50.00%         2  walk      anon
 10.00%  50.00%         1  parse     anon
        100.00%            main      anon
"""


def test_tree_indents_only_where_it_branches(tmp_path):
    assert perfdata("report", from_stacks(tmp_path), "--top-down").stdout.splitlines()[3:] == [
        "        100.00%        10  main  anon",
        " 10.00%  50.00%         5  |- parse  anon",
        " 40.00%  40.00%         4  | > read  anon",
        "         50.00%         5  `- walk  anon",
        " 30.00%  30.00%         3    |- read  anon",
        "         20.00%         2    `- walk  anon",
        " 20.00%  20.00%         2      > walk  anon"]


def test_a_recording_is_imported_on_the_way(tmp_path):
    assert costs(write_stacks(tmp_path / "a.data", {("f",): 2}), "--symfs", tmp_path) == {"f": (2, 2)}


@pytest.mark.parametrize("seed", range(3))
def test_random_stacks_agree_with_a_naive_count(tmp_path, seed):
    chance = random.Random(seed)
    stacks = {tuple(chance.choices("abcde", k=chance.randint(1, 7))): chance.randint(1, 4) for _ in range(200)}
    database = from_stacks(tmp_path, stacks)

    def count(keys):
        return collections.Counter(key for stack, n in stacks.items() for key in n * list(set(keys(stack))))

    def prefixes(stack):
        return [stack[:end + 1] for end in range(len(stack))]

    own, total = count(lambda stack: stack[-1:]), count(lambda stack: stack)
    assert costs(database) == costs(database, "--cpu", 0) == {name: (own[name], total[name]) for name in total}
    assert paths(report(database, "--top-down", "-n", 0)) == count(prefixes)
    assert paths(report(database, "--bottom-up", "-n", 0)) == count(lambda stack: prefixes(stack[::-1]))
    assert paths(report(database, "--top-down", "-n", 0, "--below", "c")) == count(
        lambda stack: prefixes(stack[stack.index("c"):]) if "c" in stack else [])
    assert sorted(paths(report(database, "--top-down", "-n", 20)).values()) == sorted(count(prefixes).values())[-20:]
    calls = {(row["relation"], row["function"]): row["total_samples"] for row in report(database, "--calls", "a")}
    assert calls == {("self", "a"): total["a"],
                     **count(lambda stack: [("caller", x) for x, y in zip(stack, stack[1:]) if y == "a"]),
                     **count(lambda stack: [("callee", y) for x, y in zip(stack, stack[1:]) if x == "a"])}


def test_sorting_and_limits(tmp_path):
    database = from_stacks(tmp_path)
    assert list(costs(database, "--sort", "total", "--limit", 2)) == ["main", "read"]
    assert list(costs(database, "--min-percent", 70)) == ["read", "main"]


def test_inlined_functions(native):
    assert costs(native) == {"mix": (5, 5), "work": (2, 9), "sys_read": (2, 2), "hot": (1, 1), "main": (0, 9)}
    assert costs(native, "--no-inline") == {"work": (7, 9), "sys_read": (2, 2), "hot": (1, 1), "main": (0, 9)}
    assert [row["function"] for row in report(native, "--top-down") if row["inlined"]] == ["mix"]
    assert costs(native, "--below", "mix") == {"mix": (5, 5)}
    assert costs(native, "--calls", "work") == {"main": (2, 9), "work": (2, 9), "mix": (5, 5), "sys_read": (2, 2)}


def test_other_keys(native):
    assert costs(native, "--by", "line", key="line") == {3: (5, 5), 6: (2, 4), 7: (0, 5), 10: (0, 9), None: (1, 1)}
    assert costs(native, "--by", "file", key="file") == {str(native.parent / "app.c"): (7, 9), None: (3, 3)}
    assert costs(native, "--by", "object", key="object") == {
        "/app": (7, 9), "[kernel.kallsyms]": (2, 2), "//anon": (1, 1)}
    assert costs(native, "--by", "thread", key="tid") == {10: (7, 7), 11: (2, 2), 20: (1, 1)}
    assert costs(native, "--by", "process", key="comm") == {"app": (9, 9), "vm": (1, 1)}


def test_source(tmp_path):
    database = profiles.native(tmp_path)

    def lines(*flags):
        return {row["line"]: (row["self_samples"], row["total_samples"], row["source"])
                for row in report(database, "--source", "work", *flags)}

    found = lines()
    assert list(found) == list(range(3, 11))
    assert (found[5][:2], found[6], found[7]) == ((0, 0), (2, 4, "    MARK(in_work);"), (0, 5, "    mix();"))
    assert " 20.00%  40.00%         4      6      MARK(in_work);\n" in perfdata(
        "report", database, "--source", "work").stdout
    (tmp_path / "moved").mkdir()
    (tmp_path / "app.c").rename(tmp_path / "moved" / "app.c")
    os.mkfifo(tmp_path / "app.c")
    assert lines() == {6: (2, 4, None), 7: (0, 5, None)}
    assert lines("--source-dir", tmp_path / "moved") == found


@pytest.mark.parametrize("flags, samples", [
    ("--pid 10", 9), ("--pid 5-15,20", 10), ("--tid 11 --tid 20", 3), ("--comm h*r --comm vm", 3), ("--cpu 1", 3),
    ("--cpu 1 --pid 10", 2), ("--from 0.002 --to 0.005", 3), ("--from 0.009", 1), ("--object app", 7),
    ("--object [kernel.kallsyms]", 2), ("--below work", 9), ("--below work --object *kernel*", 2),
    ("--where line=3--note", 5), ("--where stack_contains(stack_id,'sys_*')", 2), ("--event page-faults", 1),
    ("--pid 99", 0), ("--below nothing", 0)])
def test_filters(native, flags, samples):
    assert sum(own for own, _ in costs(native, *flags.split()).values()) == samples


def test_function_patterns(tmp_path):
    names = ["f(char*)", "f(char const*)", "f2(int)", "JS:*g", "JS:~g"]
    database = from_stacks(tmp_path, {(name,): 1 for name in names})
    for pattern, found in ("f", names[:2]), ("f(char*)", names[:1]), ("f*", names[:3]), ("JS:*g", names[3:4]):
        assert set(costs(database, "--below", pattern)) == set(found)


def test_it_says_which_event_is_shown(native):
    assert "showing cpu-clock:ppp; --event also takes page-faults:u" in perfdata("report", native).stderr
    assert perfdata("report", native, "--event", "page-faults").stdout.startswith("page-faults:u: 1 samples, 7 events")


def test_hybrid_cores_are_one_event(tmp_path):
    events = [Event("dummy:u", config=9), Event("cpu_core/cycles/P", type=0),
              Event("cpu_atom/cycles/P", type=0, config=1)]
    recording = Recording(*events)
    recording.sample(1, 0x1000, event=events[1], period=30)
    recording.sample(1, 0x1000, event=events[2], period=10)
    database = imported(recording.write(tmp_path / "hybrid.data")).path
    assert "cpu_core/cycles/P + cpu_atom/cycles/P" in perfdata("report", database).stderr
    for flags, period in ([], 40), (["--event", "cycles", "--pid", 1], 40), (["--event", "cpu_atom/cycles/P"], 10):
        assert [row["self_period"] for row in report(database, *flags)] == [period]


def test_time_off_the_cpu_is_an_event(tmp_path):
    recording = Recording()
    recording.comm(1, "sleeper")
    recording.sample(1, 0x1000, time=MS)
    for start, length, preempted in (2, 3, 0), (10, 5, 1 << 14):
        recording.add(14, b"", 1 << 13 | preempted, pid=1, time=start * MS)
        recording.add(14, b"", pid=1, time=(start + length) * MS)
    database = imported(recording.write(tmp_path / "switches.data")).path
    for flags, period in [([], 1000), (["--event", "off-cpu"], 8 * MS),
                          (["--event", "off-cpu", "--where", "state = 'blocked'"], 3 * MS)]:
        for key in "function", "thread":
            assert sum(row["self_period"] for row in report(database, "--by", key, *flags)) == period


def test_choosing_a_recording(tmp_path):
    database = tmp_path / "two.db"
    for label, flags in ("old", []), ("new", ["--append"]):
        recording = write_stacks(tmp_path / "a.data", {("main", label): 1})
        perfdata("import", recording, "-o", database, "--symfs", tmp_path, "--label", label, *flags)
    assert "showing recording 2, the last of 2" in perfdata("report", database).stderr
    for flags, name in ([], "new"), (["--recording", "old"], "old"), (["--recording", 1], "old"), (["--cpu", 0], "new"):
        assert costs(database, *flags) == {name: (1, 1), "main": (0, 1)}


@pytest.mark.parametrize("flags, message", [
    ("--event cycles", "the recording has cpu-clock:ppp, page-faults:u"), ("--recording x", "no recording has"),
    ("--pid 1,x", "--pid cannot be 'x'"), ("--cpu 3-1", "--cpu cannot be"), ("--from 2 --to 1", "must end after"),
    ("--from soon", "use seconds"), ("--where nope=1", "no such column: nope"),
    ("--calls wor", "the nearest is 'work'"),
    ("--source hot", "build it with -g"), ("--bottom-up --top-down", "choose one of"), ("extra", "expected one input")])
def test_bad_requests(native, flags, message):
    result = perfdata("report", native, *flags.split(), status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("sql", [
    *(f"UPDATE _packs SET bytes = {value} WHERE part = {part}" for part in (0, 1)
      for value in ("NULL", "'text'", "substr(bytes, 1, length(bytes) - 1)", "CAST(bytes || x'7f' AS BLOB)")),
    "DELETE FROM _packs WHERE part = 0", "DELETE FROM _packs WHERE part = 1", "DELETE FROM _functions WHERE id = 2",
    "DELETE FROM _objects", "DELETE FROM _tasks", "DELETE FROM _events",
    "UPDATE _ranges SET last_id = 4000000000", "DELETE FROM _ranges"])
def test_a_damaged_database_is_refused(tmp_path, sql):
    database = from_stacks(tmp_path)
    damage(database, sql)
    assert "the database is damaged" in perfdata("report", database, "--top-down", status=2).stderr


def test_names_stay_text(tmp_path):
    database = profiles.hostile(tmp_path)
    assert set(costs(database)) == {"main", *HOSTILE_TEXT}
    for flags in [], ["--top-down"], ["--by", "thread"], ["--calls", "main"], ["--format", "csv"]:
        assert not re.search("[\0-\t\x0b-\x1f]", perfdata("report", database, *flags, text=False).stdout.decode())
    text = perfdata("report", database, "--format", "csv").stdout
    names = {row["function"] for row in csv.DictReader(io.StringIO(text))}
    assert names ^ {"main", *HOSTILE_TEXT} == {"=cmd()", "'=cmd()", "\x1b[31mred\x07", r"\x1b[31mred\x07"}


@pytest.mark.parametrize("flags", [[], ["--top-down"], ["--bottom-up"], ["--calls", "f1*"]])
def test_it_fits_the_terminal(tmp_path, flags):
    names = [f"f{number}" + "長い名前" * number for number in range(45)]
    database = from_stacks(tmp_path, {(*names[:end], "leaf"): 1 for end in range(45)})
    plain = on_terminal(60, "report", database, *flags, NO_COLOR="1")
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in plain.splitlines()]
    assert 55 < max(widths) <= 60 and "\x1b" not in plain
    assert ("5 more" in plain) == (not flags)
    coloured = on_terminal(60, "report", database, *flags)
    assert coloured != plain and re.sub("\x1b\\[\\d+m", "", coloured) == plain


def test_a_closed_pipe_ends_it_quietly(native):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([PERFDATA, "report", native, "--event", "cpu-clock"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-13, b"")


def test_self_percentages_equal_perfs(tmp_path):
    program = compile_c(tmp_path / "spin", profiles.SPIN, "-O1", "-fno-omit-frame-pointer")
    recording = record(tmp_path / "spin.data", ["-e", "cpu-clock:u", "-g"], program)
    text = run("perf", "report", "-i", recording, "--stdio", "--no-children", "-g", "none", "-s", "sym").stdout
    theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)%\s+\[\.\] (light|heavy)\b", text)}
    ours = {row["function"]: row["self_percent"] for row in report(recording, "--no-inline")}
    assert len(theirs) == 2 and theirs == pytest.approx({name: ours[name] for name in theirs}, abs=0.0051)


def test_the_costliest_line_of_a_tree_is_not_that_of_the_costliest_instruction(tmp_path):
    source = """int main(void) {
        __asm__ volatile("single: nop");
        __asm__ volatile("spread: nop; nop; nop");
    }"""
    image = build(tmp_path / "prog", source)
    db = load(tmp_path, image.recording([image["single"]] * 3 + [image["spread"] + n for n in range(3)] * 2))
    assert f"prog.c,{line_of(source, 'spread')}" in perfdata("report", db.path, "--top-down", "--format", "csv").stdout
