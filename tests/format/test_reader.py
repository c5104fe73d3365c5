"""The container and its records, on recordings whose contents are known by construction."""
import gzip
import os
import pty
import re
import select
import subprocess

import pytest
import synth
from support import PERFDATA, imported, perfdata, record, run
from synth import Event, Recording

EVERYTHING = (1 << 24) - 1


def simple(*events, **options):
    recording = Recording(*events, **options)
    recording.comm(7, "prog", exec=True)
    recording.mmap(7, 0x1000, 0x1000, "/no/such/prog", pgoff=0x5000)
    return recording


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("field", [1 << bit for bit in range(25)] + [EVERYTHING])
def test_each_sample_field_is_stepped_over(tmp_path, field, order):
    """The code page size is nearly the last field, so it shows whether all before it took the right room."""
    event = Event(sample_type=synth.IP | synth.TID | synth.CODE_PAGE_SIZE | field, read_format=0b11111,
                  branch_type=1 << 17 | 1 << 19, regs_user=0b111, regs_intr=0b1011)
    recording = simple(event, order=order)
    recording.sample(7, 0x1234, read=[1, 50, 60, 777, event.id, 0], raw=b"abcdef", branches=[(1, 2, 0)] * 2,
                     regs=[1, 2, 3], stack=bytes(16), code_page_size=4242)
    dump = perfdata("dump", recording.write(tmp_path / "r"))
    assert re.search(r"SAMPLE.* thread=7/7 .*ip=0x1234 .*code_page_size=4242\b", dump.stdout)
    assert dump.stderr == ""


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("attr_size", [64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 176])
def test_every_attr_size(tmp_path, attr_size, pipe):
    events = Event("first"), Event("second", config=1, sample_type=synth.USUAL & ~synth.PERIOD, period=77)
    recording = simple(*events, attr_size=attr_size)
    for event in events:
        recording.sample(7, 0x1234, event=event, period=5)
    db = imported(recording.write(tmp_path / "r", pipe=pipe))
    assert db.rows("SELECT event, period, comm FROM samples") == [("first", 5, "prog"), ("second", 77, "prog")]


def test_events_are_found_by_an_id_in_the_middle(tmp_path):
    layout = synth.IP | synth.TID | synth.TIME | synth.ADDR | synth.ID | synth.STREAM_ID | synth.CPU
    events = Event("a", layout), Event("a", layout | synth.PERIOD)
    recording = simple(*events)
    recording.sample(7, 0x1000, event=events[1], period=9, cpu=3)
    recording.sample(7, 0x1000, event=events[0])
    db = imported(recording.write(tmp_path / "r"))
    assert db.rows("SELECT event, period, cpu FROM samples") == [("a#2", 9, 3), ("a", 1000, 0)]


@pytest.mark.parametrize("order", "<>")
def test_old_magic_and_header(tmp_path, order):
    recording = simple(order=order, attr_size=64)
    recording.sample(7, 0x1234)
    data = b"PERFFILE" + recording.pack("Q", 72) + recording.as_file()[16:]
    (tmp_path / "r").write_bytes(data)
    assert imported(tmp_path / "r").rows("SELECT event, ip, comm FROM samples") == [("cpu-clock", 0x1234, "prog")]


def test_feature_bitmap_of_a_32_bit_big_endian_writer(tmp_path):
    data = bytearray(simple(order=">").as_file())
    data[72:80] = data[76:80] + data[72:76]
    (tmp_path / "r").write_bytes(data)
    assert imported(tmp_path / "r").value("SELECT hostname FROM recordings") == "elsewhere"


@pytest.mark.parametrize("order", "<>")
def test_mappings(tmp_path, order):
    recording = Recording(order=order)
    recording.mmap(7, 0x1000, 0x2000, "/a", pgoff=0x3000, inode=(8, 1, 99, 12345), time=5)
    recording.mmap(7, 0x4000, 0x1000, "/b", prot=3, build_id=bytes.fromhex("abcdef0123"), time=6)
    recording.kernel_mmap(2**64 - 0x1000, 0x10, pgoff=1)
    db = imported(recording.write(tmp_path / "r"))
    assert db.rows("SELECT * FROM mappings ORDER BY time_ns") == [
        (1, -1, 0, None, -0x1000, 0x10, 1, "[kernel.kallsyms]_text", *[None] * 7),
        (1, 7, 7, 5, 0x1000, 0x2000, 0x3000, "/a", 5, 2, 8, 1, 99, 12345, None),
        (1, 7, 7, 6, 0x4000, 0x1000, 0, "/b", 3, 2, None, None, None, None, "abcdef0123")]


def test_header_features(tmp_path):
    recording = simple()
    recording.features[7] = recording.pack("II", 8, 6)
    recording.features[11] = recording.pack("I", 2) + recording.string("perf") + recording.string("record")
    recording.features[16] = recording.pack("II", 1, 4) + recording.string("cpu")
    recording.features[200] = b"from the future"
    db = imported(recording.write(tmp_path / "r"), "--label", "mine")
    assert db.rows("SELECT label, hostname, arch, cpus_available, cpus_online, command_line, complete "
                   "FROM recordings") == [("mine", "elsewhere", "x86_64", 8, 6, "perf record", 1)]
    headers = db.rows("SELECT name, value FROM headers")
    assert {("pmu.type", "4"), ("pmu.name", "cpu"), ("unknown_feature", "200 (15 bytes)")} <= set(headers)


def test_damaged_metadata_costs_a_warning(tmp_path):
    recording = simple()
    recording.features[3] = recording.pack("I", 10**9)
    recording.sample(7, 0x1234)
    db = imported(recording.write(tmp_path / "r"))
    assert "hostname is damaged" in db.stderr
    assert db.rows("SELECT hostname, arch, samples, complete FROM recordings") == [(None, "x86_64", 1, 1)]


@pytest.mark.parametrize("kind, warns", [(50, False), (120, True)])
def test_unknown_records_are_counted(tmp_path, kind, warns):
    recording = simple()
    recording.raw(kind, bytes(40))
    recording.sample(7, 0x1234)
    db = imported(recording.write(tmp_path / "r"))
    assert db.value("SELECT value FROM headers WHERE name = 'unknown_records'") == "1"
    assert db.value("SELECT count(*) FROM samples") == 1
    assert ("may hold samples" in db.stderr) == warns


def test_killed_recorder(tmp_path):
    recording = simple()
    for _ in range(3):
        recording.sample(7, 0x1234)
    (tmp_path / "r").write_bytes(recording.as_file(killed=True)[:-5])
    db = imported(tmp_path / "r")
    assert "perf was killed" in db.stderr
    assert db.rows("SELECT samples, complete FROM recordings") == [(2, 0)]
    assert db.column("SELECT DISTINCT event FROM samples") == ["cpu-clock"]


def test_hardware_trace_is_skipped_with_a_remedy(tmp_path):
    recording = simple()
    recording.records.append(recording.frame(71, recording.words([300000, 0, 0, 0, 0])) + b"\xff" * 300000)
    recording.sample(7, 0x1234)
    db = imported(recording.write(tmp_path / "r"))
    assert "perf inject --itrace" in db.stderr
    assert db.rows("SELECT samples, complete FROM recordings") == [(1, 1)]


def test_perf_stat_file_is_explained(tmp_path):
    recording = simple()
    recording.features[19] = b""
    result = perfdata("import", recording.write(tmp_path / "r"), "-o", tmp_path / "db", status=2)
    assert "perf stat report" in result.stderr


@pytest.mark.parametrize("content, seems", [
    (b"", "empty file"), (b"prog 12 [000] 1.5: 1 cycles:\n\t400 main\n", "perf script"),
    (gzip.compress(gzip.compress(b"PERFILE2", mtime=0), mtime=0), "gzip"),
    (b"BZh91AY", "perf archive"), (bytes(257) + b"ustar", "tar archive"),
    (b"\x7fELF\2\1\1" + bytes(64), "a program"), (bytes(range(200)), "other binary")])
def test_other_files_are_named(tmp_path, content, seems):
    (tmp_path / "r").write_bytes(content)
    result = perfdata("import", tmp_path / "r", "-o", tmp_path / "db", status=2)
    assert "not a perf recording" in result.stderr and seems in result.stderr
    assert not (tmp_path / "db").exists()


def test_progress_is_drawn_on_a_terminal_and_then_cleared(tmp_path):
    recording = simple()
    head, recording.records = recording.as_pipe(), []
    for _ in range(2000):
        recording.sample(7, 0x1234)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = b""
    with subprocess.Popen([PERFDATA, "import", "-", "-o", tmp_path / "db"], stdin=subprocess.PIPE,
                          stderr=terminal) as child:
        child.stdin.write(head)
        while b" samples" not in shown and child.poll() is None:
            child.stdin.write(b"".join(recording.records) + recording.frame(68, b""))
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.05)[0] else b""
    while b"imported" not in shown and select.select([screen], [], [], 10)[0]:
        shown += os.read(screen, 4096)
    assert child.returncode == 0 and re.search(rb"\r\d+ MB, \d+ samples.*\r\x1b\[Kperfdata: ", shown)


@pytest.mark.parametrize("flags", [["-g"], ["-z", "-g"], ["--threads", "-g"], ["--call-graph", "dwarf,1024"],
                                   ["--buildid-mmap"], ["--tail-synthesize"], ["-e", "page-faults", "-d"]],
                         ids=" ".join)
def test_samples_equal_perfs(tmp_path, flags):
    data = record(tmp_path / "r", ["-e", "cpu-clock", "--sample-cpu", *flags],
                  "sh", "-c", "for i in 1 2 3; do seq 300000 | sort -r >/dev/null; done")
    text = run("perf", "script", "-i", data, "-G", "--ns", "-F", "pid,tid,cpu,time,period,ip").stdout
    theirs = sorted((int(pid), int(tid), int(cpu), int(s + ns), int(period), int(ip, 16))
                    for pid, tid, cpu, s, ns, period, ip
                    in re.findall(r"(-?\d+)/(-?\d+) +\[(\d+)\] +(\d+)\.(\d+): +(\d+) +(\w+)", text))
    ours = imported(data).rows("SELECT pid, tid, cpu, time_ns, period, ip FROM samples")
    assert theirs and sorted((*row[:5], row[5] % 2**64) for row in ours) == theirs
