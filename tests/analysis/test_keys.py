"""--by, --match and --weight: each key against SQL, and what keys do in trees, exports, diffs and trends."""
import json
import random
import re

import pytest
import synth
from diffing import Lab, names
from profiles import costs, native, report
from scenes import PID
from scheduling import Schedule
from support import DATA, ROOT, compile_c, imported, perfdata, record, run

WRITE = ["--event", "sys_enter_write"]
COLUMNS = {"comm": "comm", "cpu": "cpu", "cgroup": "cgroup", "object": "object", "mapping": "mapping",
           "latency": "weight", "level": "level", "field.fd": "fields ->> 'fd'",
           "field.name": "fields ->> 'name'"}


def writes(path, seed=1, growth=1):
    """A recording in which every key but those of names has a few values."""
    choose = random.Random(seed).choice
    r = synth.Recording(synth.Event("syscalls:sys_enter_write", synth.USUAL | synth.RAW | synth.CGROUP | synth.ADDR
                                    | synth.WEIGHT | synth.DATA_SRC, type=2, config=7, period=1), synth.Event())
    synth.add_tracepoint(r, "syscalls", "sys_enter_write", 7, [("long fd", 8, 1), ("long count", 8, 1),
                                                               ("char name[8]", 8, 1)])
    for number, name in enumerate(["web", "db", "<b>;\x1b"], 1):
        r.add(19, r.pack("Q", number) + synth.padded(f"/shop/{number}"))
        r.comm(PID, name, tid=PID + number)
        r.mmap(PID, 0x10000 * number, 0x1000, f"/absent/lib{number}.so")
        r.mmap(PID, 0x100000 * number, 0x1000, f"/absent/data{number}", prot=3)
    for index in range(300):
        fd = choose([3, 4, 5])
        r.sample(PID, 0x10010 * choose([1, 2, 3]), [0x10020], tid=PID + choose([1, 2, 3]), cpu=choose([0, 1, 7]),
                 time=10**9 + index * 10**7, period=1, cgroup=choose([1, 2]), addr=0x100008 * choose([1, 2]),
                 data_src=choose([0x142, 0x1042]),
                 weight=choose([4, 300]), raw=r.pack("8xqq8s", fd, {3: 10, 4: 4096 * growth, 5: -9}[fd],
                                                     choose([b"log", b"a,b"])))
    r.sample(PID, 0x10010, event=r.events[1])
    return r.write(path)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return imported(writes(tmp_path_factory.mktemp("keys") / "a.data"))


def by_sql(db, keys, cost="1", where="1"):
    columns = ", ".join(COLUMNS[key] for key in keys)
    return {row[:-1]: row[-1] for row in db.rows(
        f"SELECT {columns}, sum({cost}) FROM samples JOIN memory_accesses ON sample_id = id WHERE {where} "
        f"GROUP BY {columns}")}


def by_report(path, keys, *flags):
    return {tuple(row[key] for key in keys): row["self_period"]
            for row in report(path, "--by", ",".join(keys), *flags) if row["self_samples"]}


@pytest.mark.parametrize("seed", range(12))
def test_any_keys_filter_and_weight_agree_with_sql(db, seed):
    chance = random.Random(seed)
    keys, matched = chance.sample(list(COLUMNS), chance.randint(1, 4)), chance.choice(list(COLUMNS))
    (value,) = chance.choice(sorted(by_sql(db, [matched])))
    weight, cost = chance.choice([([], "1"), (["--weight", "field.count"], "max(fields ->> 'count', 0)"),
                                  (["--weight", "latency"], "weight")])
    assert by_report(db.path, keys, "--match", f"{matched}={value}", *weight) == by_sql(
        db, keys, cost, f"CAST({COLUMNS[matched]} AS TEXT) = '{value}'")


def test_the_manual_lists_every_key():
    helped = re.findall(r"^  ([a-z.NAME]+)", perfdata("report", "--help").stdout.split("\nKeys")[1], re.M)
    section = (ROOT / "doc/reports.md").read_text().split("## Keys")[1].split("\n## ")[0]
    listed = re.findall(r"`([\w.]+)`", " ".join(re.findall(r"^\| [^|]*", section, re.M)))
    assert len(helped) > 10 and sorted(helped) == sorted(listed)


def test_a_key_of_code_has_a_total_for_each_value_of_the_others(tmp_path):
    rows = report(native(tmp_path), "--by", "comm,function")
    assert {(row["comm"], row["function"]): (row["self_samples"], row["total_samples"]) for row in rows} == {
        ("app", "mix"): (5, 5), ("app", "work"): (2, 7), ("app", "main"): (0, 7), ("vm", "hot"): (1, 1),
        ("helper", "sys_read"): (2, 2), ("helper", "work"): (0, 2), ("helper", "main"): (0, 2)}


def test_patterns_of_one_key_are_alternatives(db):
    assert by_report(db.path, ["field.fd", "cgroup"], "--match", "field.fd=3", "--match", "field.fd=4", "--cgroup",
                     "*/2") == by_sql(db, ["field.fd", "cgroup"], where="fields ->> 'fd' < 5 AND cgroup = '/shop/2'")


def test_time_is_in_order(db):
    assert [(row["time"], row["self_samples"]) for row in report(db.path, "--by", "time/1.25")] == [
        (0, 125), (1.25, 125), (2.5, 50)]
    assert len(report(db.path, "--by", "TIME")) == 15
    assert re.findall(r"\S+ s$", perfdata("report", db.path, "--by", "time/1.25").stdout, re.M) == [
        "0.000 s", "1.250 s", "2.500 s"]


def test_a_wait_is_shared_among_its_stretches(tmp_path):
    s = Schedule(tmp_path, "worker")
    s.run(1000, 1)
    s.wait(1, 1500, 4249, "main read")
    rows = report(s.imported().path, "--event", "off-cpu", "--by", "time/0.001")
    assert [row["self_period"] for row in rows] == [500000, 1000000, 1000000, 250000]


def test_keys_are_frames_in_trees_and_exports(tmp_path):
    path = native(tmp_path)

    def folded(keys):
        return set(perfdata("export", path, "--format", "folded", "--by", keys).stdout.splitlines())

    assert folded("cpu") == {"cpu=0;main;work 2000000", "cpu=0;main;work;mix 5000000",
                             "cpu=1;main;work;sys_read 2000000", "cpu=1;hot 1000000"}
    assert folded("object") == {"app;/app 7000000", "helper;/app;[kernel.kallsyms] 2000000", "vm;//anon 1000000"}
    assert [(row["function"], row["total_samples"]) for row in report(path, "--top-down", "--by", "comm")
            if not row["depth"]] == [("comm=app", 7), ("comm=helper", 2), ("comm=vm", 1)]


def test_a_weight_in_a_flame_graph_and_in_text(db):
    total = db.value("SELECT sum(max(fields ->> 'count', 0)) FROM samples")
    lines = perfdata("export", db.path, "--format", "folded", "--weight", "field.count").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == total
    text = perfdata("report", db.path, "--by", "comm,field.fd", "--weight", "field.count").stdout
    assert f"{total} in field.count" in text and "\x1b" not in text


def test_a_sum_of_recordings(tmp_path):
    both = imported(writes(tmp_path / "a.data"), writes(tmp_path / "b.data", seed=2))
    assert by_report(both.path, ["field.name", "cgroup"], "--sum") == by_sql(both, ["field.name", "cgroup"])


def test_a_diff_and_a_trend_name_the_value_that_grew(tmp_path):
    runs = [writes(tmp_path / f"{run}.data", growth=1 + run // 8) for run in range(16)]
    lab, flags = Lab(tmp_path), [*WRITE, "--by", "field.fd", "--weight", "field.count"]
    sides = lab.database(*runs[:8]), lab.database(*runs[8:])
    assert names(lab.diff(*sides, *flags)["regressions"]) == ["field.fd=4"]
    (tmp_path / "budget").write_text("event = sys_enter_write\nby = field.fd\nweight = field.count\n")
    assert "field.count of syscalls:sys_enter_write" in perfdata("diff", *sides, "--budget", tmp_path / "budget",
                                                                 status=1).stdout
    changes = json.loads(perfdata("trend", lab.database(*runs), *flags, "--format", "json").stdout)["changes"]
    assert {change["function"] for change in changes} <= {None, "field.fd=4"} and changes


@pytest.mark.parametrize("flags, words", [
    (["--by", "colour"], "'colour' is not a key; these samples have function, line, file, object, thread"),
    (["--by", "comm,"], "is not a key"), (["--by", "field.size"], "field.fd, field.count, field.name"),
    (["--by", "field.fd", "--event", "cpu-clock"], "--event syscalls:sys_enter_write"),
    (["--by", "cgroup", "--event", "cpu-clock"], "--all-cgroups"), (["--by", "time/0"], "more than 0"),
    (["--weight", "comm"], "can be added up"), (["--weight", "field.name"], "can be added up"),
    (["--match", "cpu"], "KEY=PATTERN"), (["--by", "field.\"'"], "have no"),
    (["--by", ",".join(["cpu"] * 9)], "at most 8")])
def test_refusals(db, flags, words):
    assert words in perfdata("report", db.path, *flags, status=2).stderr


def test_a_reduced_recording_keeps_the_keys_of_threads_and_code(tmp_path):
    path = imported(writes(tmp_path / "a.data")).path
    before = by_report(path, ["comm", "cgroup", "object"])
    perfdata("reduce", path, "--recording", 1)
    assert by_report(path, ["comm", "cgroup", "object"]) == before
    assert "reduced" in perfdata("report", path, "--by", "cpu", status=2).stderr


def test_symbols_are_those_of_the_symbol_table(tmp_path):
    program = compile_c(tmp_path / "app", """
        namespace shop { static inline __attribute__((always_inline)) void add() { asm volatile("nop"); }
        struct Cart { Cart(); }; Cart::Cart() { add(); }
        __attribute__((noipa)) void weigh(int) { add(); } __attribute__((noipa)) void weigh(long) { add(); } }
        int main() { shop::weigh(1); }""", "-O1", "-pie", "-fPIE", compiler="g++", suffix=".cc")
    at = {name: int(address, 16) for address, name in re.findall(r"(\w+) T (\S+)", run("nm", program).stdout)}
    r = synth.Recording()
    r.mmap(PID, 0x100000, program.stat().st_size, str(program))
    for name in "_ZN4shop5weighEi", "_ZN4shop5weighEi", "_ZN4shop5weighEl":
        r.sample(PID, 0x100000 + at[name], [0x100000 + at["main"] + 2])
    first = imported(r.write(tmp_path / "a.data"))
    program.unlink()
    for db in first, imported(DATA / "demo.data", first.path, output=tmp_path / "copy.db"):
        assert costs(db.path, "--by", "symbol", key="symbol") == {
            "_ZN4shop5weighEi": (2, 2), "_ZN4shop5weighEl": (1, 1), "main": (0, 3)}
        assert db.column("SELECT symbol FROM samples WHERE symbol NOTNULL") == [
            "_ZN4shop5weighEi", "_ZN4shop5weighEi", "_ZN4shop5weighEl"]
        assert db.value("SELECT count(*) FROM sample_frames WHERE symbol = 'main'") == 3
    perfdata("remove", db.path, "--recording", 2)
    assert b"_ZN4shop" not in db.path.read_bytes()


def test_bytes_that_a_real_program_wrote(tmp_path):
    (tmp_path / "in").write_bytes(bytes(100000))
    path = tmp_path / "a.data"
    record(path, ["-e", "syscalls:sys_enter_write"], "dd", f"if={tmp_path}/in", "of=/dev/null", "bs=512", "status=none")
    assert [(row["field.fd"], row["self_samples"], row["self_period"])
            for row in report(path, "--by", "field.fd", "--weight", "field.count")] == [(1, 196, 100000)]
