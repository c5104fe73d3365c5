"""Names for JIT code, from perf maps and jitdumps."""
import pytest
from jits import CODE, PID, Monotonic, jit_process, write_dump, write_map
from support import imported
from synth import Recording


def names(tmp_path, recording, columns="function"):
    db = imported(recording.write(tmp_path / "r"), "--debug-dir", tmp_path)
    return db.rows(f"SELECT {columns} FROM samples")


def test_perf_map(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text(
        f"not a line\n0x{CODE:016x} 0x10 void a.B.c(int, long)\r\n{CODE + 32:x} 10 last")
    r = jit_process(Recording())
    r.fork(PID + 1, PID)
    for offset in 15, 16, 32:
        r.sample(PID, CODE + offset)
    r.sample(PID + 1, CODE + 32)
    assert names(tmp_path, r) == [("void a.B.c(int, long)",), (None,), ("last",), ("last",)]


def fillers(first, count):
    return [(0x1000 + 16 * i, 16, f"filler{i}") for i in range(first, first + count)]


def in_filler(number):
    return 0x1000 + 16 * number


def named_from(tmp_path, lines, offsets, pid=PID, jvm=False):
    """Imports a sample at each offset, with a map of (offset, size, name). Returns the database."""
    (tmp_path / f"perf-{pid}.map").write_text("".join(f"{CODE + a:x} {n:x} {name}\n" for a, n, name in lines))
    r = Recording()
    r.mmap(PID, CODE, 1 << 24, "//anon", time=1)
    if jvm:
        r.mmap(PID, 0x1000, 0x1000, "/gone/libjvm.so", time=1)
    for offset in offsets:
        r.sample(PID, CODE + offset)
    return imported(r.write(tmp_path / "r"), "--debug-dir", tmp_path)


def named(db):
    return [name for name in db.stacks() if not name.startswith("filler")]


REUSED = [(0, 0x80, "old"), *fillers(0, 1000), (0, 0x20, "new_head"), *fillers(1000, 1), (0x20, 0x60, "new_tail")]
EARLY = [in_filler(i) for i in range(100)]


def test_a_maps_order_tells_reused_addresses_apart(tmp_path):
    db = named_from(tmp_path, REUSED, [0x10, 0x30, *EARLY, in_filler(1000), 0x10, 0x30])
    assert named(db) == ["old", "old", "new_head", "new_tail"]
    assert db.column("SELECT problem FROM health") == []


def test_no_name_shortly_before_an_address_is_known_to_be_reused(tmp_path):
    """Whether it was sampled before or not."""
    db = named_from(tmp_path, REUSED, [0x10, *EARLY, in_filler(990), 0x10, 0x11, in_filler(1000), 0x10])
    assert named(db) == ["old", "?", "?", "new_head"]
    ((problem, count, remedy),) = db.rows("SELECT problem, count, remedy FROM health")
    assert (problem, count) == ("ambiguous-jit", 2) and "jitdump" in remedy


def test_no_name_where_the_next_samples_show_that_much_had_been_compiled(tmp_path):
    """As when a recording starts in a running process."""
    assert named(named_from(tmp_path, REUSED, [0x10, in_filler(1000), 0x10])) == ["?", "new_head"]


@pytest.mark.parametrize("order, expected", [("ab", "?"), ("aba", "?"), ("aab", "?"), ("aa", "a")])
def test_a_short_map_that_lists_an_address_again(tmp_path, order, expected):
    assert named(named_from(tmp_path, [(0, 16, name) for name in order], [8])) == [expected]


def test_a_map_that_is_found_by_its_addresses_names_only_what_is_certain(tmp_path):
    db = named_from(tmp_path, REUSED, [0x10, *EARLY, in_filler(1000), 0x11], pid=1)
    assert named(db) == ["?", "new_head"]


def test_a_child_gets_no_name_from_what_its_parent_compiles_later(tmp_path):
    write_map(tmp_path, (0, "before"), (0x100, "steady"), (0, "after"))
    r = jit_process(Recording())
    r.fork(PID + 1, PID)
    for offset in 0, 0x100:
        r.sample(PID + 1, CODE + offset)
    assert names(tmp_path, r) == [(None,), ("steady",)]


SNAPSHOT = [(0, 0x100, "Interpreter"), (0x200, 0x100, "successor"), (0x400, 0x100, "survivor"), (8 << 20, 0x100, "far")]


def test_a_jvms_map_lacks_the_methods_that_were_freed(tmp_path):
    """One lay from 0x180 to 0x300, and is sampled second and fourth."""
    db = named_from(tmp_path, SNAPSHOT, [0x410, 0x210, 8 << 20, 0x190, 0x220, *[0x410] * 50], jvm=True)
    assert named(db) == ["survivor", "?", "far", "?", "successor", *["survivor"] * 50]
    assert all("-XX:-MethodFlushing" in remedy
               for remedy in db.column("SELECT remedy FROM health WHERE object = '//anon'"))
    assert named(named_from(tmp_path, SNAPSHOT, [0x210, *[0x410] * 50], jvm=True))[0] == "successor"


def test_code_may_be_replaced_after_the_end_of_a_cut_dump(tmp_path):
    write_dump(tmp_path, [("load", 10, CODE, "first"), ("load", 20, CODE, "gone"), ("load", 30, CODE + 0x100, "alive"),
                          ("load", 100, CODE + 0x200, "last"), ("load", 200, CODE, "lost")])
    dump = tmp_path / f"jit-{PID}.dump"
    dump.write_bytes(dump.read_bytes()[:-9])
    r = jit_process(Monotonic(), dump=True)
    for time, offset in (50, 0), (60, 0x100), (300, 8), (310, 0x108), (320, 0x100):
        r.sample(PID, CODE + offset, time=time)
    assert names(tmp_path, r) == [("gone",), ("alive",), (None,), ("alive",), ("alive",)]


def test_a_process_has_its_dump_its_map_and_its_ancestors_maps(tmp_path):
    write_dump(tmp_path, [("load", 10, CODE, "dumped")])
    write_map(tmp_path, (0, "also_mapped"), (0x100, "mapped"), (0x200, "inherited"))
    write_map(tmp_path, (0x200, "own"), pid=PID + 2)
    r = jit_process(Monotonic(), dump=True)
    r.fork(PID + 1, PID)
    r.fork(PID + 2, PID + 1)
    for pid in PID, PID + 2:
        for offset in 0, 0x100, 0x200:
            r.sample(pid, CODE + offset)
    assert [name for name, in names(tmp_path, r)] == ["dumped", "mapped", "inherited", "dumped", "mapped", "own"]


@pytest.mark.parametrize("keep, reason, first", [(0, "incomplete", "mapped"), (-9, "incomplete", "dumped"),
                                                 ("text", "damaged", "mapped"), (None, "missing", "mapped")])
def test_a_broken_dump_hides_no_map(tmp_path, keep, reason, first):
    write_dump(tmp_path, [("load", 10, CODE, "dumped"), ("load", 20, CODE + 0x100, "x" * 300)])
    write_map(tmp_path, (0, "mapped"), (0x200, "later"))
    dump = tmp_path / f"jit-{PID}.dump"
    if keep is None:
        dump.unlink()
    else:
        dump.write_bytes(b"some other file " * 9 if keep == "text" else dump.read_bytes()[:keep and -400])
    r = jit_process(Monotonic(), dump=True)
    for offset in 0, 0x200:
        r.sample(PID, CODE + offset)
    db = imported(r.write(tmp_path / "r"), "--debug-dir", tmp_path)
    assert db.stacks() == [first, "later"]
    assert db.column("SELECT reason FROM health WHERE problem = 'jit-file'") == [reason]


def test_a_broken_map_hides_no_dump(tmp_path):
    write_dump(tmp_path, [("load", 10, CODE, "dumped")])
    (tmp_path / f"perf-{PID}.map").write_text("no map at all\n")
    r = jit_process(Monotonic(), dump=True)
    for offset in 0, 0x200:
        r.sample(PID, CODE + offset)
    db = imported(r.write(tmp_path / "r"), "--debug-dir", tmp_path)
    assert db.stacks() == ["dumped", "?"]
    assert db.column("SELECT reason FROM health WHERE problem = 'jit-file'") == ["damaged"]


def test_a_dump_names_code_in_a_mapped_file(tmp_path):
    write_dump(tmp_path, [("load", 10, 0x900000, "precompiled")])
    r = jit_process(Monotonic(), dump=True)
    r.mmap(PID, 0x900000, 0x1000, "/absent/Library.dll", time=2)
    for offset in 0, 0x800:
        r.sample(PID, 0x900000 + offset)
    assert names(tmp_path, r, "function, object") == [("precompiled", "//anon"), (None, "/absent/Library.dll")]


def test_many_forks_and_much_reuse(tmp_path):
    """Work or memory for each pair of them would not end."""
    count = 100000
    write_map(tmp_path, *((0, f"f{i}") for i in range(count)), (0x100, "steady"))
    r = jit_process(Recording())
    for child in range(PID + 1, PID + 3001):
        r.fork(child, PID)
        r.sample(child, CODE + 0x100)
        r.sample(child, CODE)
    assert set(names(tmp_path, r)) == {("steady",), (None,)}


def test_a_dump_that_reuses_one_address(tmp_path):
    count = 30000
    write_dump(tmp_path, [("load", 10 * i + 10, CODE, f"f{i}") for i in range(count)])
    r = jit_process(Monotonic(), dump=True)
    for i in range(count):
        r.sample(PID, CODE, time=10 * i + 15)
    assert names(tmp_path, r) == [(f"f{i}",) for i in range(count)]


def test_java_signatures_are_demangled(tmp_path):
    write_dump(tmp_path, [("load", 10, CODE, "Ljava/lang/String;indexOf([BI)I")])
    r = jit_process(Monotonic(), dump=True)
    r.sample(PID, CODE)
    assert "java.lang.String.indexOf(byte[], int)" in names(tmp_path, r)[0][0]


def test_missing_map_has_a_remedy(tmp_path):
    r = jit_process(Recording())
    r.sample(PID, CODE)
    warning = imported(r.write(tmp_path / "r")).stderr
    assert f"/tmp/perf-{PID}.map" in warning and "--perf-basic-prof" in warning


@pytest.mark.parametrize("order", "<>")
def test_jitdump_follows_time(tmp_path, order):
    write_dump(tmp_path, [("load", 100, CODE, "first"), ("load", 200, CODE, "second"),
                          ("move", 300, CODE, CODE + 0x1000)], order)
    r = jit_process(Monotonic(), dump=True)
    for time, offset in (50, 0), (150, 0), (250, 0), (260, 0x1000), (350, 0x1000):
        r.sample(PID, CODE + offset, time=time)
    assert names(tmp_path, r) == [(None,), ("first",), ("second",), (None,), ("second",)]


def test_jitdump_on_the_processors_counter(tmp_path):
    write_dump(tmp_path, [("load", 100, CODE, "first"), ("load", 200, CODE, "second")], flags=1)
    r = jit_process(Recording(), dump=True)
    r.raw(79, r.words([1, 6, 5000]))
    for time in 5599, 5600:
        r.sample(PID, CODE, time=time)
    assert names(tmp_path, r) == [("first",), ("second",)]


def test_jitdump_on_another_clock_still_names(tmp_path):
    write_dump(tmp_path, [("load", 10**15, CODE, "only")])
    r = jit_process(Recording(), dump=True)
    r.sample(PID, CODE)
    assert names(tmp_path, r) == [("only",)]


@pytest.mark.parametrize("padding, skew", [(0, 0), (0xdeadbeef, 64)])
def test_jitdump_lines(tmp_path, padding, skew):
    write_dump(tmp_path, [("lines", 1, CODE, [(skew, 10, b"a.js"), (skew + 8, 11, b"\xff"), (skew + 16, 3, b"b.js")]),
                          ("load", 1, CODE, "f")], padding=padding)
    r = jit_process(Monotonic(), dump=True)
    for offset in 7, 8, 200:
        r.sample(PID, CODE + offset)
    assert names(tmp_path, r, "file, line") == [("a.js", 10), ("a.js", 11), ("b.js", 3)]


def test_lines_survive_v8s_garbled_file_names(tmp_path):
    write_dump(tmp_path, [("lines", 1, CODE, [(64, 10, b"R\xb7\3\0\0\0\0\0\xa0\1"), (72, 11, bytes(10))]),
                          ("load", 1, CODE, "JS:*f /my app/a.js:9:15")], padding=0xdeadbeef)
    r = jit_process(Monotonic(), dump=True)
    r.sample(PID, CODE + 8)
    assert names(tmp_path, r, "file, line") == [("/my app/a.js", 11)]
