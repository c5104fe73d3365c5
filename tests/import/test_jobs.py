"""The number of threads changes nothing. Run under ThreadSanitizer too."""
import random

import pytest

from images import PID, Image, dwarf_event, words
from scheduling import Schedule
from support import DATA, compile_c, imported, record, run
from synth import KERNEL, Recording


def with_any_jobs(folder, *arguments):
    """Imports with several numbers of jobs, and returns the database that all have made."""
    first, *others = (imported(*arguments, *flags, output=folder / f"{number}.db")
                      for number, flags in enumerate([["--jobs", "1"], ["-j2"], ["-j", "11"]]))
    for other in others:
        for table in first.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
            assert other.rows(f"SELECT * FROM {table}") == first.rows(f"SELECT * FROM {table}"), table
    return first


def test_any_number_of_jobs_gives_the_same_database(tmp_path):
    draw, r, places = random.Random(1), Recording(), []
    source = "".join(f"static inline int in{i}(int x) {{ return x * x + {i}; }}\n"
                     f"int f{i}(int x) {{ return in{i}(x) ^ in{i}(x + 1); }}\n" for i in range(100))
    for index in range(5):
        library = compile_c(tmp_path / f"lib{index}.so", source, "-O2", "-shared", "-fPIC", "-gz")
        r.mmap(1, (index + 1) << 24, 1 << 20, str(library))
        places += [((index + 1) << 24) + int(line.split()[0], 16) + 4
                   for line in run("nm", library).stdout.splitlines() if " T f" in line]
    (tmp_path / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T work\nffffffff81000200 T _etext\n")
    r.kernel_mmap(0xffffffff81000000, 0x200)
    for count in range(20000):
        leaf, *callers = draw.choices(places[:count // 20 + 1], k=draw.randint(1, 8))
        r.sample(1, leaf, callers, tid=draw.randint(1, 4))
        if count % 500 == 0:
            r.sample(1, 0xffffffff81000100 + count % 255, mode=KERNEL)
            r.round()
    data = r.write(tmp_path / "r")
    db = with_any_jobs(tmp_path, data, DATA / "demo.data", "--debug-dir", DATA, "--kallsyms", tmp_path / "kallsyms")
    assert db.value("SELECT count(*) FROM samples WHERE function IS NULL") == 0


def test_each_sample_is_unwound_in_the_mappings_of_its_time(tmp_path):
    """Programs whose frames differ in size take turns at one address, long before their samples' batch is unwound."""
    images = []
    for size in range(1, 4):
        source = f"""
            top{size}: .cfi_startproc; .cfi_undefined %rip; call leaf{size}
            back: hlt; .cfi_endproc
            leaf{size}: .cfi_startproc; .cfi_def_cfa_offset {8 * size}; nop; .cfi_endproc
            .size top{size}, 6\n"""
        images.append(Image(compile_c(tmp_path / f"prog{size}", source, "-nostdlib", "-static", f"-etop{size}", "-g0",
                                      compiler="x86_64-linux-gnu-gcc", suffix=".s")))
    draw, r, expected = random.Random(2), Recording(dwarf_event()), []
    while len(expected) < 12000:
        size = draw.randint(1, 3)
        image = images[size - 1]
        if draw.random() < 0.3:
            r.comm(PID, "prog", exec=True)
        image.map(r)
        for _ in range(draw.choice([0, 1, 2, 90])):
            registers = [0] * 7 + [0x7ffc0000, image[f"leaf{size}"]] + [0] * 11
            r.sample(PID, registers[8], tid=PID + draw.randrange(70), chain=[], regs=registers,
                     stack=words(*[1] * (size - 1), image["back"], 1, 1))
            expected.append(f"top{size};leaf{size}")
        r.round()
    db = with_any_jobs(tmp_path, r.write(tmp_path / "r"))
    assert db.stacks() == expected
    assert db.column("SELECT DISTINCT stack_end FROM samples") == ["complete"]


def test_stacks_that_are_cut_and_whole_in_turn(tmp_path):
    """A thread's stack is told by what it shares with the last, which a label at the root must not upset."""
    draw, r, expected = random.Random(3), Recording(), []
    r.mmap(PID, 0x10000, 0x1000, "/absent/prog")
    for _ in range(4000):
        depth = draw.choice([1, 2, 126, 127, 127])
        addresses = [0x10010 + level + (draw.random() < 0.01) for level in range(depth)][::-1]
        r.sample(PID, addresses[0], addresses[1:], tid=PID + draw.randrange(3))
        expected.append((addresses, depth == 127))
    db = with_any_jobs(tmp_path, r.write(tmp_path / "r"))
    found = [([], False) for _ in expected]
    for sample, address in db.rows("SELECT sample_id, address FROM sample_frames ORDER BY sample_id, depth"):
        found[sample - 1] = (found[sample - 1][0] + [address] * bool(address), not address)
    assert found == expected


@pytest.mark.parametrize("step", [10, 50_000])
def test_waits_and_system_calls_get_the_stacks_that_come_back_later(tmp_path, step):
    schedule = Schedule(tmp_path, "a", "b")
    for number in range(3000):
        start = 1 + number * step
        schedule.call(1, start, start + 8, 0, stack=f"main read{number % 7}")
        schedule.wait(1, start + 1, start + 4, f"main read{number % 7}", waker=2, by=f"main write{number % 5}")
    db = with_any_jobs(tmp_path, *schedule.written())
    function = "(SELECT function FROM stack_frames WHERE stack_id = t.{} AND depth = {})".format
    assert db.rows(f"SELECT {function('stack_id', 1)}, {function('waker_stack_id', 1)} FROM off_cpu t "
                   "WHERE comm = 'a' ORDER BY time_ns") == [(f"read{n % 7}", f"write{n % 5}") for n in range(3000)]
    assert db.column(f"SELECT {function('stack_id', 0)} FROM syscalls t ORDER BY time_ns") == [
        f"read{n % 7}" for n in range(3000)]


def test_each_sample_keeps_its_own_fields(tmp_path):
    schedule = Schedule(tmp_path, "a")
    for number in range(12000):
        schedule.call(1, 1 + number * 10, 9 + number * 10, 0, result=number)
    db = with_any_jobs(tmp_path, *schedule.written())
    assert db.column("SELECT json_extract(fields, '$.ret') FROM samples WHERE event = 'raw_syscalls:sys_exit' "
                     "ORDER BY time_ns") == list(range(12000))


def test_a_real_recording_of_many_processes(tmp_path):
    flags = ["-e", "cpu-clock", "-F", "10000", "--switch-events", "--call-graph", "dwarf,2048"]
    data = record(tmp_path / "r", flags, "sh", "-c", "for i in $(seq 60); do seq 20000 | sort -r >/dev/null; done")
    assert with_any_jobs(tmp_path, data).value("SELECT count(DISTINCT pid) FROM samples") > 60
