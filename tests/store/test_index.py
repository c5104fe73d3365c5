"""The views that stand on a recording's index, against walking each stack; and the plans that they get."""
import collections
import random
import re

import pytest
import scenes
import synth
from images import CHAIN, PID, build, load
from memory import Memory
from profiles import damage, from_stacks, native
from stored import public_columns
from scheduling import Schedule
from support import BUILD, DATA, Database, imported, need, perfdata, record, run
from synth import Event, Recording

UNDER = "SELECT count(*) FROM samples WHERE stack_id IN (SELECT stack_id FROM stack_functions WHERE function = 'f3')"


def tangle(folder, seed, samples):
    """Recursion, two events, rare and common functions, and stacks that are sampled long after they were callers."""
    draw = random.Random(seed)
    (folder / f"perf-{PID}.map").write_text("".join(f"{0x10000 + 0x100 * i:x} 100 f{i}\n" for i in range(300)))
    r, chains = Recording(Event(), Event("page-faults", config=2)), [[]]
    r.mmap(PID, 0x10000, 0x20000, "//anon")
    for _ in range(samples):
        chain = draw.choice(chains)
        chain = chain[draw.randrange(len(chain) + 1) // 2 * 2:]
        for _ in range(draw.randrange(6) if chain else 1):
            chain = [synth.CONTEXT_USER, 0x10008 + 0x100 * min(int(draw.paretovariate(0.5)), 310), *chain]
        chains.append(chain)
        r.sample(PID, chain[1], chain=chain, event=draw.choice(r.events), period=draw.randrange(1, 99))
    return r.write(folder / f"{seed}.data")


def assert_index_is_right(db):
    chains = collections.defaultdict(list)
    summed = db.rows("SELECT recording_id, event, stack_id, count(*), sum(period) FROM (SELECT recording_id, event, "
                     "stack_id, period FROM samples UNION ALL "
                     "SELECT recording_id, event, stack_id, period FROM off_cpu) "
                     "WHERE stack_id IS NOT NULL GROUP BY 1, 2, 3")
    functions, totals, calls = set(), collections.Counter(), collections.Counter()
    for recording, event, stack, *cost in summed:
        chain = chains[stack] = chains[stack] or db.rows(
            "SELECT function, object FROM stack_frames WHERE stack_id = ? ORDER BY depth", stack)
        functions |= {(stack, *function, recording) for function in chain}
        for measure, amount in enumerate(cost):
            totals[recording, event, *chain[0], measure] += amount
            totals.update({(recording, event, *function, 2 + measure): amount for function in chain})
            calls.update({(recording, event, *caller, *callee, measure): amount
                          for callee, caller in zip(chain, chain[1:])})

    def counted(sql, keys):
        return collections.Counter({(*row[:keys], measure): amount for row in db.rows(sql)
                                    for measure, amount in enumerate(row[keys:])})
    found = db.rows("SELECT stack_id, function, object, recording_id FROM stack_functions")
    assert collections.Counter(found) == collections.Counter(functions)
    assert counted("SELECT recording_id, event, function, object, self_samples, self_period, total_samples, "
                   "total_period FROM function_totals", 4) == totals
    assert counted("SELECT recording_id, event, caller, caller_object, callee, callee_object, samples, period "
                   "FROM function_calls", 6) == calls
    callers = db.rows("SELECT stack_id, function, object FROM stack_callers")
    assert collections.Counter(callers) == collections.Counter(
        (stack, *chain[1]) for stack, chain in chains.items() if chain[1:])
    for stack in random.Random(1).sample(sorted(chains), min(50, len(chains))):
        found = db.rows("SELECT function, object FROM stack_functions WHERE stack_id = ?", stack)
        assert set(found) == set(chains[stack])


@pytest.fixture(scope="module")
def tangled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tangled")
    return imported(tangle(folder, 1, 30), tangle(folder, 2, 7000), tangle(folder, 3, 300), "--debug-dir", folder,
                    "--jobs", "3")


def test_many_blocks_of_tangled_stacks(tangled):
    assert tangled.value("SELECT count(DISTINCT block) FROM _presence") > 1
    assert set(tangled.column("SELECT typeof(bits) FROM _presence")) == {"text", "blob"}
    assert_index_is_right(tangled)


def test_new_pages_and_appended_rows_are_the_same_tables(tangled, tmp_path):
    """With any number of jobs, which share out the blocks."""
    folder, path = tangled.path.parent, tmp_path / "db"
    for seed in 1, 2, 3:
        perfdata("import", folder / f"{seed}.data", "--debug-dir", folder, "--append", "-o", path, "--jobs", "1")
    appended = Database(path)
    for db in tangled, appended:
        assert db.rows("PRAGMA integrity_check") == [("ok",)]
    for table in tangled.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert appended.rows(f"SELECT * FROM {table}") == tangled.rows(f"SELECT * FROM {table}"), table


def test_the_caller_of_an_inlined_function_is_in_its_own_frame(tmp_path):
    db = Database(native(tmp_path))
    columns = "stack_id, function, file, line, object, short_function"
    callers = db.rows(f"SELECT {columns} FROM stack_callers ORDER BY 1")
    assert [row[1] for row in callers] == ["work", "main", "work"] and all(row[3] for row in callers)
    assert callers == db.rows(f"SELECT {columns} FROM stack_frames WHERE depth = 1 "
                              "AND stack_id IN (SELECT stack_id FROM samples) ORDER BY 1")


@pytest.mark.parametrize("seed", range(3))
def test_stored_totals_count_a_stack_once_for_all_tiers_of_a_function(tmp_path, seed):
    """The report must need no stack. Without the overlaps, as in an upgraded database, it reads them."""
    draw = random.Random(seed)
    names = [f"JS:{tier}f{i} /app/a.js:{i + 1}:1" for i in range(5) for tier in "~^*"]
    stacks = {tuple(draw.choices(names, k=draw.randint(1, 6))): draw.randint(1, 4) for _ in range(8 << seed)}
    path = from_stacks(tmp_path, stacks)
    expected = collections.Counter()
    for stack, count in stacks.items():
        expected.update({re.search(r"f\d", name)[0]: count for name in stack})

    def totals():
        rows = re.findall(r"([\d.]+)% +\d* +(f\d) ", perfdata("report", path).stdout)
        return {name: round(float(percent) / 100 * sum(stacks.values())) for percent, name in rows}
    damage(path, "CREATE TABLE kept AS SELECT * FROM _packs; DELETE FROM _packs")
    assert totals() == expected
    damage(path, "INSERT INTO _packs SELECT * FROM kept; DELETE FROM _overlaps")
    assert totals() == expected


def test_every_kind_of_sample(tmp_path):
    assert_index_is_right(imported(*(scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES),
                                   DATA / "demo.data", "--debug-dir", DATA))


def test_a_real_recording_with_inlined_functions(tmp_path):
    image = build(tmp_path / "prog", CHAIN.replace("{ outer();", "{ for (int i = 0; i < 5e7; i++) outer();"))
    db = imported(record(tmp_path / "r", ["-e", "cpu-clock", "--call-graph", "dwarf"], image.path))
    assert db.value("SELECT count(*) FROM function_calls WHERE caller = 'outer' AND callee = 'middle'") == 1
    assert_index_is_right(db)


def steps(db, sql):
    """The work of a query, in hundreds of steps of SQLite's."""
    count = []
    db.rows("SELECT * FROM recordings LIMIT 0")  # loads the schema
    db.sql.set_progress_handler(lambda: count.append(1), 100)
    db.rows(sql)
    db.sql.set_progress_handler(None, 0)
    return len(count)


@pytest.mark.parametrize("analyzed", [False, True])
@pytest.mark.parametrize("sql", [
    UNDER, UNDER.replace("= 'f3'", "LIKE 'f3_'"),
    "SELECT count(*) FROM samples s JOIN stack_functions f USING (stack_id) WHERE f.function = 'f3'",
    "SELECT count(*) FROM samples s WHERE EXISTS (SELECT 1 FROM stack_functions WHERE stack_id = s.stack_id "
    "AND function = 'f3')",
    "SELECT f.function, sum(period) FROM samples s CROSS JOIN stack_functions f USING (stack_id) "
    "WHERE time_ns BETWEEN 100000 AND 150000 GROUP BY 1"], ids=["in", "like", "join", "exists", "window"])
def test_no_question_tries_every_function_of_every_stack(tangled, tmp_path, sql, analyzed):
    db = Database(tmp_path / "copy.db")
    tangled.sql.backup(db.sql)
    db.sql.executescript("ANALYZE" * analyzed)
    assert steps(db, sql) < steps(db, "SELECT count(*) FROM stack_functions") / 5


def test_one_recording_is_found_without_scanning_the_others(tmp_path):
    runs = [scene().write(tmp_path / scene.__name__) for scene in scenes.SCENES]
    s = Schedule(tmp_path, "a", probes=["probe:f", "probe:f__return"])
    s.span(1, 10, 20, "probe:f")
    runs.append(s.written()[0])
    m = Memory(tmp_path)
    m.touch("main", range(3))
    runs.append(m.r.write(tmp_path / "memory"))
    runs.append(imported(runs[0], runs[0], output=tmp_path / "reduced").path)
    perfdata("reduce", runs[-1], "--keep", "1")
    few, many = (imported(*runs * count, "--tag", "a=b", output=tmp_path / f"{count}.db") for count in (1, 100))
    for view, columns in public_columns(few.path).items():
        if "recording_id" in columns:
            sql = f"SELECT * FROM {view} WHERE recording_id = "
        elif view == "recordings":
            sql = "SELECT * FROM recordings WHERE id = "
        else:
            key = "s.stack_id = v.stack_id" if view.startswith("stack_") else "s.id = v.sample_id"
            sql = f"SELECT v.* FROM {view} v JOIN samples s ON {key} WHERE s.recording_id = "
        assert any(few.rows(sql + id) for id in "123456"), view
        for id in "123456":
            assert steps(many, sql + id) <= steps(few, sql + id) + 1, view


def test_no_view_is_quadratic_in_the_processes(tmp_path):
    def forks(count):
        r = Recording()
        for pid in range(1000, 1000 + count):
            r.fork(pid, PID)
            r.comm(pid, "child", exec=True)
            r.mmap(pid, 0x10000, 0x20000, f"/bin/child{pid}")
            r.sample(pid, 0x10008)
            r.exit(pid)
        return imported(r.write(tmp_path / f"{count}.data"), output=tmp_path / f"{count}.db")

    few, many = forks(100), forks(400)
    assert many.value("SELECT count(*) FROM processes WHERE end_ns") == 400
    for view in public_columns(few.path):
        assert steps(many, f"SELECT * FROM {view}") <= 5 * steps(few, f"SELECT * FROM {view}") + 5, view


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-fuse-ld=lld"]], ids=lambda flags: flags[0])
def test_elf_addresses_are_those_of_the_symbols(tmp_path, flags):
    need(*["ld.lld"] * ("lld" in flags[0]))
    image = build(tmp_path / "prog", CHAIN, *flags)
    r = image.map(Recording())
    r.sample(PID, image["in_inner"], [image["main"] + 5, 0x10])
    inner, main = image.symbols["in_inner"][0], image.symbols["main"][0]
    assert load(tmp_path, r).column("SELECT elf_address FROM sample_frames ORDER BY depth") == [
        inner, inner, inner, main + 5, None]


def test_plain_names_of_events(tmp_path):
    names = {"cpu-clock/freq=999/": "cpu-clock", "cycles:ppp": "cycles", "cpu_core/cycles/P": "cycles",
             "cpu/mem-loads,ldlat=30/P": "mem-loads", "cpu/event=0x3c,period=5/u": "cpu/event=0x3c,period=5/",
             "sched:sched_switch": "sched:sched_switch",
             "sched:sched_waking/call-graph=fp,no-inherit/k": "sched:sched_waking",
             "task-clock//u": "task-clock", "armv8_pmuv3_0/period=9,inst_retired/": "inst_retired", "faults": "faults"}
    r = Recording(*(Event(name) for name in [*names, "faults"]))
    r.sample(PID, 1)
    db = load(tmp_path, r)
    assert dict(db.rows("SELECT name, plain_name FROM events")) == {**names, "faults#2": "faults"}
    assert db.rows("SELECT s.plain_event, t.plain_event FROM samples s, function_totals t") == [("cpu-clock",) * 2]


def extension():
    path = BUILD / "extension" / "perfdata.so"
    need("sqlite3")
    if not path.exists():
        pytest.skip("shared libraries were not built")
    return f".load '{path}'"


def test_the_extension_answers_as_the_program_does(tangled, tmp_path):
    sql = ("SELECT id, stack_text(stack_id, '<'), stack_depth(stack_id), stack_contains(stack_id, '*3*'), "
           "stack_function(stack_id, 1) FROM samples WHERE id % 7 = 0")
    for path in tangled.path, DATA / "format-1.db":
        expected = perfdata("query", path, sql, "--format", "csv").stdout.splitlines()[1:]
        assert run("sqlite3", "-readonly", "-csv", path, extension(), extension(), sql).stdout.splitlines() == expected
    copy = Database(tmp_path / "copy.db")
    tangled.sql.backup(copy.sql)
    run("sqlite3", copy.path, extension(), "PRAGMA cache_size = 1",
        "CREATE TABLE mine AS SELECT stack_text(stack_id) AS text FROM samples")
    assert copy.value("SELECT count(text) FROM mine") == 7330
    assert "not one of perfdata's" in run("sqlite3", tmp_path / "other.db", extension(), status=1).stderr
