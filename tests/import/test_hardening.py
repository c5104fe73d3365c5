"""Damaged and hostile recordings end soon, in a sound database or in a refusal.

The inputs are large enough that work which grows with the square of their size runs into the limit on processor
time, which is many times what they need.
"""
import os
import random
import resource

import pytest
import scenes
import synth
from scenes import PID, assert_sound
from support import PERFDATA, Database, need, perfdata, run
from synth import Event, Recording

PAGE, BASE = 0x1000, 0x10000
BRIEF = synth.IP | synth.TID | synth.TIME
HUGE = (1 << 30) + PAGE  # just past the limit on a file that is read whole


@pytest.fixture(scope="module")
def limit():
    """Sets the limits of a child. A sanitizer reserves too much address space, so it has only every test's limit."""
    sanitized = b"san_init" in PERFDATA.read_bytes()

    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (60 if sanitized else 15,) * 2)
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)
    return apply


@pytest.fixture
def attempt(tmp_path, limit):
    """Imports bytes or a path, with side files from `tmp_path`. Returns the database, or the refusal."""
    def attempt(recording, *flags, status=0):
        path, db = tmp_path / "hostile.data", tmp_path / "hostile.db"
        if isinstance(recording, bytes):
            path.write_bytes(recording)
        db.unlink(missing_ok=True)
        result = perfdata("import", path if isinstance(recording, bytes) else recording, "-o", db, "--symfs", tmp_path,
                          *flags, status=status, preexec_fn=limit, timeout=600)
        if result.returncode:
            assert result.returncode == 2 and result.stderr.startswith("perfdata") and not db.exists(), result.stderr
            return result.stderr
        opened = Database(db, result.stderr)
        assert_sound(opened)
        return opened
    return attempt


def brief():
    """A recording whose records have no trailers, for the two quick functions below."""
    return Recording(Event(sample_type=BRIEF & ~synth.TIME, flags=0))


def mmap(r, start, length=PAGE, path="/absent", pid=PID, pgoff=0, inode=(0, 0, 0, 0)):
    r.raw(10, r.pack("iiQQQIIQQII", pid, pid, start, length, pgoff, *inode, 5, 2) + synth.padded(path), synth.USER)


def sample(r, ip, pid=PID):
    r.raw(9, r.pack("Qii", ip, pid, pid), synth.USER)


def fork(r, pid, parent):
    r.raw(7, r.pack("iiiiQ", pid, parent, pid, parent, 1))


def side_file(tmp_path, name):
    path = tmp_path / name.lstrip("/")
    path.parent.mkdir(exist_ok=True)
    return path


@pytest.mark.parametrize("scene", scenes.SCENES)
def test_random_damage(attempt, scene):
    """Most damage is to single records, and what the others say is kept."""
    chance, counts = random.Random(1), []
    for whole in (scene().as_file(), scene(">").as_pipe(83)) * 8:
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 12)):
            damaged[chance.randrange(8, len(whole))] = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
        db = attempt(bytes(damaged), status=None)
        counts.append(0 if isinstance(db, str) else db.value("SELECT count(*) FROM samples"))
    undamaged = attempt(scene().as_file()).value("SELECT count(*) FROM samples")
    assert sum(count >= undamaged / 2 > 0 for count in counts) >= len(counts) / 2, counts


def test_many_mappings_from_the_top_down_each_with_a_sample(attempt):
    r, count = brief(), 120000
    for page in range(count, 0, -1):
        mmap(r, page * PAGE)
        sample(r, page * PAGE + 8)
    db = attempt(r.as_file())
    assert db.rows("SELECT address, offset FROM sample_frames WHERE sample_id IN (1, ?)", count) == [
        (count * PAGE + 8, 8), (PAGE + 8, 8)]


def test_many_forks_of_a_large_address_space(attempt):
    r, count = brief(), 15000
    for page in range(count):
        mmap(r, BASE + page * PAGE)
    for child in range(PID + 1, PID + 1 + count):
        fork(r, child, PID)
        mmap(r, BASE, path="/own", pid=child)
    for pid, page in ((PID, 0), (PID + count, 0), (PID + count, 1)):
        sample(r, BASE + page * PAGE, pid)
    assert attempt(r.as_file()).column("SELECT object FROM samples") == ["/absent", "/own", "/absent"]


def test_anonymous_code_again_and_again_over_many_pieces_of_the_program(attempt):
    r, count = brief(), 20000
    for page in range(count):
        mmap(r, BASE + 2 * page * PAGE)
    for _ in range(count):
        mmap(r, BASE, 2 * count * PAGE, "//anon")
    sample(r, BASE + 2 * (count - 1) * PAGE)
    assert attempt(r.as_file()).value("SELECT object FROM samples") == "/absent"


def test_many_generations_and_devices_of_one_inode(attempt):
    r, count = brief(), 50000
    for number in (*range(1, count + 1), 1, count, 0):
        mmap(r, BASE, inode=(8, 1, 7, number))
        mmap(r, BASE, inode=(9, number or 1, 7, 0))
    assert attempt(r.as_file()).value("SELECT count(*) FROM _objects") == 2 * count


def test_a_long_line_of_forks_with_jit_code(attempt):
    r, count = brief(), 6000
    mmap(r, BASE, path="//anon")
    for pid in range(PID + 1, PID + 1 + count):
        fork(r, pid, pid - 1)
        sample(r, BASE, pid)
    assert attempt(r.as_file()).value("SELECT count(DISTINCT pid) FROM samples") == count


def test_many_threads_that_wait_for_a_callchain(attempt):
    r, count = Recording(Event(sample_type=synth.TID | synth.CALLCHAIN, flags=0)), 50000
    for tid in range(PID, PID + count):
        r.raw(9, r.pack("ii3Q", PID, tid, 2, synth.CONTEXT_DEFERRED, 1), synth.USER)
    assert attempt(r.as_file()).value("SELECT count(DISTINCT tid) FROM samples") == count


def many_events(count):
    return Recording(*(Event(f"e{index}", BRIEF | synth.IDENTIFIER, type=2, config=index) for index in range(count)))


def without_names(r):
    """As a pipe, in which the names of so many events do not fit in one record."""
    r.all_features = lambda: {}
    return r.as_pipe()


def test_many_events_and_many_records_that_concern_them_all(attempt):
    r = many_events(1 << 15)
    group = r.frame(80, r.pack("QIIII", 17, 1, 0, 0, 1 << 15))
    r.records += [group + r.frame(65, r.pack("Q8s", (1 << 15) - 1, b"last")) + r.frame(18, bytes(16))] * 200000
    assert attempt(without_names(r)).value("SELECT name FROM events WHERE config = 32767") == "last"


def test_too_many_events(attempt):
    assert "more than 32768 events" in attempt(without_names(many_events((1 << 15) + 1)), status=2)


def test_a_long_command_line_and_many_rounds(attempt):
    r = Recording()
    r.features[11] = r.pack("I", 1) + r.string(" --tail" * 500000)
    r.sample(PID, BASE)
    r.records += [r.frame(68, b"")] * 500000
    assert attempt(r.as_file()).value("SELECT count(*) FROM samples") == 1


def bomb(r, records):
    """Compressed records that unpack to so many of 32 KiB, of an unknown type."""
    need("zstd")
    packed = run("zstd", "-c", input=r.frame(60, bytes(32760)) * 1024, text=False).stdout
    return [r.frame(81, packed)] * (records // 1024)


def test_a_compression_bomb(attempt):
    r = Recording()
    r.records = bomb(r, 1 << 16)
    assert "unpacks to more than a real recording does" in attempt(r.as_file(), status=2)


def test_a_compression_bomb_spread_over_a_directory(attempt, tmp_path):
    r = Recording()
    r.features[24] = r.pack("Q", 1)
    r.write(side_file(tmp_path, "threads/data"))
    part = b"".join(bomb(r, 1 << 12))
    for number in range(200):
        (tmp_path / "threads" / f"data.{number}").write_bytes(part)
    assert "unpacks to more than a real recording does" in attempt(tmp_path / "threads", status=2)


def tracepoint(*declarations, size=8):
    r = Recording(Event("sched:x", BRIEF | synth.RAW, type=2, config=7))
    fields = "".join(f"\tfield:{text};\toffset:0;\tsize:{size};\tsigned:0;\n" for text in declarations)
    r.features[1] = scenes.tracing_data(r, f"""name: x
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

{fields}
print fmt: ""
""".encode())
    r.sample(PID, BASE, raw=bytes(size))
    return r.as_file()


@pytest.mark.parametrize("declaration", [
    "const char *const * x", "const char __attribute__((user)) * x", "struct page *x[1]", "char x[]",
    "__u8 x[sizeof(struct in_addr)]", "char x[TASK_COMM_LEN]", "u8 x[4 + 4]", "__data_loc char[] x",
    "__rel_loc unsigned long[] x", "__data_loc cpumask_t x", 'char __attribute__((btf_type_tag("user"))) * x'])
def test_the_kernels_field_declarations_are_read(attempt, declaration):
    assert attempt(tracepoint(declaration)).column("SELECT key FROM samples, json_each(fields)") == ["x"]


@pytest.mark.parametrize("declarations", [["u16[ x]"], ["r[] x"], ["int x[[1]]"], ["int x"] * 50000])
def test_other_declarations_cost_a_warning(attempt, declarations):
    db = attempt(tracepoint(*declarations))
    assert db.column("SELECT fields FROM samples") == [None]
    assert db.value("SELECT count(*) FROM health WHERE detail LIKE '%tracepoint is unreadable'") == 1


def test_fields_cannot_repeat_the_payload_many_times(attempt):
    db = attempt(tracepoint(*(f"u8 x{index}[9000]" for index in range(200)), size=9000))
    assert db.column("SELECT key FROM samples, json_each(fields) WHERE type = 'array'") == ["x0", "x1"]


def test_much_jit_code_inside_one_range(attempt, tmp_path):
    r, count = brief(), 150000
    lines = ((BASE + 2 * index, 1 if index else 2 * count) for index in range(count))
    side_file(tmp_path, f"/tmp/perf-{PID}.map").write_text("".join("%x %x f\n" % line for line in lines))
    mmap(r, BASE, 2 * count, "//anon")
    for index in range(count):
        sample(r, BASE + 2 * index + 1)
    assert attempt(r.as_file()).value("SELECT count(*) FROM samples WHERE function = 'f'") == count


@pytest.mark.parametrize("size, function", [(1 << 28, "after the hole"), (HUGE, None)])
def test_a_sparse_perf_map(attempt, tmp_path, size, function):
    with side_file(tmp_path, f"/tmp/perf-{PID}.map").open("wb") as file:
        file.seek(size)
        file.write(b"%x 10 after the hole\n" % BASE)
    r = brief()
    mmap(r, BASE, path="//anon")
    sample(r, BASE)
    assert attempt(r.as_file()).value("SELECT function FROM samples") == function


def test_a_huge_kallsyms_file(attempt, tmp_path):
    with (tmp_path / "kallsyms").open("wb") as file:
        file.truncate(HUGE)
    assert "larger than 1 GiB" in attempt(scenes.processes().as_file(), "--kallsyms", tmp_path / "kallsyms", status=2)


def test_a_huge_hole_in_a_recording(attempt, tmp_path):
    path = scenes.processes().write(tmp_path / "sparse", killed=True)
    os.truncate(path, HUGE)
    assert attempt(path).rows("SELECT samples, complete FROM recordings") == [(6, 0)]
    need("fincore")
    assert int(run("fincore", "--bytes", "--noheadings", "--output=RES", path).stdout) < HUGE / 4


@pytest.mark.parametrize("kind", ["fifo", "device", "folder", "loop", "cut", "sparse"])
def test_a_recorded_path_that_is_no_sound_file(attempt, tmp_path, kind):
    def write(path, size):
        path.write_bytes(PERFDATA.read_bytes()[:100])
        os.truncate(path, size)

    make = {"fifo": os.mkfifo, "device": lambda path: path.symlink_to("/dev/zero"), "folder": os.mkdir,
            "loop": lambda path: path.symlink_to(path), "cut": lambda path: write(path, 100),
            "sparse": lambda path: write(path, HUGE)}[kind]
    for name in ("/prog", f"/jit-{PID}.dump", f"/tmp/perf-{PID}.map"):
        make(side_file(tmp_path, name))
    r = brief()
    for index, name in enumerate(("/prog", "//anon", f"/jit-{PID}.dump")):
        mmap(r, BASE + index * PAGE, path=name)
    sample(r, BASE)
    sample(r, BASE + PAGE)
    assert attempt(r.as_file()).rows("SELECT object, function FROM samples") == [("/prog", None), ("//anon", None)]
