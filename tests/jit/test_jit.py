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
        f"{CODE:x} 10 replaced\nnot a line\n0x{CODE:016x} 0x10 void a.B.c(int, long)\r\n{CODE + 32:x} 10 last")
    r = jit_process(Recording())
    r.fork(PID + 1, PID)
    for offset in 15, 16, 32:
        r.sample(PID, CODE + offset)
    r.sample(PID + 1, CODE + 32)
    assert names(tmp_path, r) == [("void a.B.c(int, long)",), (None,), ("last",), ("last",)]


def test_a_long_maps_order_tells_reused_addresses_apart(tmp_path):
    lines = [(0, 0x80, "old"), *((0x1000 + 16 * i, 16, f"filler{i}") for i in range(100)),
             (0, 0x20, "new_head"), (0x9000, 16, "witness"), (0x20, 0x60, "new_tail")]
    (tmp_path / f"perf-{PID}.map").write_text("".join(f"{CODE + a:x} {n:x} {name}\n" for a, n, name in lines))
    r = jit_process(Recording())
    for offset in 0x10, 0x1010, 0x30, 0x9000, 0x10, 0x30:
        r.sample(PID, CODE + offset)
    assert [name for name, in names(tmp_path, r)] == ["old", "filler1", "old", "witness", "new_head", "new_tail"]
    assert imported(tmp_path / "r", "--debug-dir", tmp_path).column("SELECT problem FROM health") == ["ambiguous-jit"]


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
    assert set(names(tmp_path, r)) == {("steady",), (f"f{count - 1}",)}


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
