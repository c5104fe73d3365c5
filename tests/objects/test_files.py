"""Files in unusual places and states."""
import gzip
import lzma
import re
import shutil
import struct
import subprocess
import zipfile

import pytest

import scenes
import synth
from images import (CHAIN, CHAIN_PLACES, PAGE, PID, build, by_id, dwarf_event, functions, health, load, places,
                    split_debug)
from support import PERFDATA, Database, compile_c, imported, need, perfdata, record, run


def section(path, name):
    """Its offset and size."""
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path).stdout)
    return int(found[1], 16), int(found[2], 16)


@pytest.mark.parametrize("flags", [[], ["-gz=zlib"], ["-Wl,--compress-debug-sections=zstd"]])
@pytest.mark.parametrize("name", [".debug_info", ".debug_line", ".debug_abbrev"])
def test_debug_information_that_fails_to_load_is_a_finding(tmp_path, flags, name):
    image = build(tmp_path / "prog", CHAIN, *flags)
    offset, size = section(image.path, name)
    with image.path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xf7" * size)
    db = load(tmp_path, image.recording([image["in_inner"]]))
    assert functions(db) == ["outer"]
    reason, detail, _ = health(db, "debug-info")
    assert reason == "damaged" and str(image.path) in detail


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"]])
@pytest.mark.parametrize("place", ["by id", "any name"])
def test_a_debug_file_alone(tmp_path, flags, place):
    need("ld.lld")
    image = build(tmp_path / "prog", CHAIN, *flags)
    split_debug(image, by_id(tmp_path / "d", image.build_id, ".debug") if place == "by id" else tmp_path / "d/x.sym")
    image.path.unlink()
    recording = image.recording([image["in_inner"]], build_id=image.build_id)
    assert places(load(tmp_path, recording, "--debug-dir", tmp_path / "d")) == CHAIN_PLACES


@pytest.mark.parametrize("with_id", [False, True])
def test_a_library_in_a_memfd(tmp_path, with_id):
    image = build(tmp_path / "d/libshop.so", CHAIN, "-shared", "-fPIC")
    recording = image.recording([image["in_inner"]], f"/memfd:{'x' if with_id else 'libshop.so'} (deleted)",
                                build_id=image.build_id if with_id else None)
    assert "loaded from memory" in health(load(tmp_path, recording), "unnamed")[2]
    assert places(load(tmp_path, recording, "--debug-dir", tmp_path / "d")) == CHAIN_PLACES


def test_libraries_in_a_zip(tmp_path):
    recording, expected = synth.Recording(), []
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as archive:
        for number, name in enumerate(("one", "two")):
            image = build(tmp_path / name, CHAIN.replace("outer", name), "-shared", "-fPIC")
            member = zipfile.ZipInfo(f"lib/{name}.so")
            padding = -(archive.fp.tell() + 30 + len(member.filename) + 4) % PAGE
            member.extra = struct.pack("<HH", 0xd935, padding) + bytes(padding)
            archive.writestr(member, image.path.read_bytes())
            start = archive.fp.tell() - member.file_size
            image.bias += number << 24
            image.segments = [(start + offset, address, size) for offset, address, size in image.segments]
            image.map(recording, archive.filename).sample(PID, image["in_inner"])
            expected.append((f"{archive.filename}!/lib/{name}.so", name))
    db = load(tmp_path, recording)
    assert list(zip(db.column("SELECT file FROM objects ORDER BY 1"), functions(db))) == expected


def zstd(data):
    need("zstd")
    return run("zstd", input=data, text=False).stdout


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstd], ids=["gzip", "xz", "zstd"])
@pytest.mark.parametrize("pipe", [False, True])
def test_a_recording_that_was_compressed_afterwards(tmp_path, compress, pipe):
    plain = scenes.busy(5000).write(tmp_path / "plain", pipe).read_bytes()
    query = "SELECT time_ns, ip FROM samples"
    expected, packed = imported(tmp_path / "plain").rows(query), tmp_path / "packed"
    for data in compress(plain), compress(plain[:999]) + compress(plain[999:]):
        packed.write_bytes(data)
        assert imported(packed).rows(query) == expected
        assert imported("-", output=tmp_path / "piped.db", input=data, text=False).rows(query) == expected
    packed.write_bytes(data[:-len(data) // 4])
    cut = perfdata("import", packed, "-o", tmp_path / "cut.db", status=None)
    assert cut.returncode == 2 or Database(tmp_path / "cut.db").value("SELECT complete FROM recordings") == 0


@pytest.mark.parametrize("change", ["emptied", "overwritten", "replaced"])
def test_a_binary_that_changes_during_the_import(tmp_path, change):
    """The first samples make the import open the file. It names them once the stream has ended."""
    image = build(tmp_path / "prog")
    other = build(tmp_path / "other", CHAIN.replace("outer", "wrong")).path
    recording = image.map(synth.Recording(dwarf_event()), build_id=image.build_id)
    for _ in range(1500):
        recording.sample(PID, image["in_inner"], chain=[], regs=[0] * 7 + [0x7000, image["in_inner"]] + [0] * 11,
                         stack=bytes(8192))
        recording.round()
    with subprocess.Popen([PERFDATA, "import", "-", "-o", tmp_path / "db"], stdin=subprocess.PIPE) as process:
        process.stdin.write(recording.as_pipe())
        process.stdin.flush()
        {"emptied": lambda: image.path.write_bytes(b""), "overwritten": lambda: shutil.copyfile(other, image.path),
         "replaced": lambda: other.rename(image.path)}[change]()
    assert process.returncode == 0
    db = Database(tmp_path / "db")
    names = set(db.column("SELECT function FROM sample_frames"))
    assert names <= {"inner", "middle", "outer", None}
    assert "inner" in names or db.rows("SELECT 1 FROM health WHERE reason IN ('changed', 'mismatched')")


def test_many_findings_share_a_remedy_and_show_their_build_ids(tmp_path):
    recording = synth.Recording()
    for number in range(1, 28):
        recording.mmap(PID, number << 20, PAGE, f"/absent/lib{number}.so", build_id=bytes([number] * 20))
        recording.sample(PID, number << 20)
    db = load(tmp_path, recording)
    assert db.stderr.count("warning") == 1 and "the largest of 27 such problems" in db.stderr
    assert perfdata("info", db.path).stdout.count("remedy:") == 1
    for path, detail in db.rows("SELECT object, detail FROM health"):
        assert f"{int(re.search('[0-9]+', path)[0]):02x}" * 20 in detail


def test_overwritten_mappings_are_not_put_down_to_frame_pointers(tmp_path):
    recording = synth.Recording(synth.Event(flags=synth.SAMPLE_ID_ALL | 1 << 27))
    recording.sample(PID, 0x1000, [0x2000])
    assert "--overwrite" in health(load(tmp_path, recording), "unnamed")[2]


def test_the_child_of_posix_spawn(tmp_path):
    program = compile_c(tmp_path / "spawner", """#include <spawn.h>
    #include <sys/wait.h>
    int main(void) {
        for (int i = 0, child; i < 3000; i++)
            posix_spawn(&child, "/absent", 0, 0, (char *[]){"absent", 0}, 0);
    }""")
    db = imported(record(tmp_path / "r", ["-e", "cpu-clock", "-F", "4999", "--call-graph", "dwarf"], program))
    assert db.value("SELECT avg(stack_end IN ('bad-frame', 'no-unwind-info')) FROM samples") < 0.02
