"""First inputs for the targets of tests/fuzz. `python3 seeds.py FOLDER` writes them to FOLDER/TARGET/."""
import pathlib
import struct
import subprocess
import sys
import tempfile

import scenes
import synth

DATA = pathlib.Path(__file__).parent / "data"


def recordings():
    for scene in scenes.SCENES:
        yield from (scene().as_file(), scene().as_pipe(), scene(">").as_file(killed=True), scene(">").as_pipe(81))
    described = scenes.processes()
    described.features.update({number: described.pack("II", 1, 8) + b"word".ljust(48, b"\0") for number in range(7, 34)
                               if number not in (12, 19, 24)})
    for kind in (8, 11, 12, 13, 15, 18, 20, 65, 69, 70, 71, 78, 79, 90, 32774):
        described.raw(kind, described.words([0, 1, 100, 0, 0, 0, 0, 0]))
    yield from (described.as_file(), described.as_pipe(), described.as_file(83))


def compressed():
    records = b"".join(scenes.processes().records)
    for framing in (b"\0\x10", b"\1\xff"):
        yield framing + records
        yield framing + b"".join(synth.zstd_stream(records, 100))


def tracing():
    for order in "<>":
        yield scenes.tracing_data(synth.Recording(order=order), scenes.SWITCH_FORMAT)


def jitdump():
    for order, cycles, code in (("<", 0, b"\xc3"), ("<", 1, b"\x90\xc3"), (">", 0, b"\x90\xc3")):
        bodies = ((2, struct.pack(order + "QQQII4sQII2s", 0x1000, 2, 0x1000, 3, 0, b"a.c", 0x1001, 4, 0, b"\xff")),
                  (4, struct.pack(order + "QQQ12x", 12, 4, 0)),
                  (0, struct.pack(order + "IIQQQQ2s", 1, 1, 0x1000, 0x1000, len(code), 1, b"f") + code),
                  (1, struct.pack(order + "IIQQQQQ", 1, 1, 0x2000, 0x1000, 0x2000, len(code), 1)), (3, b""))
        yield struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0, 1, 0, cycles) + b"".join(
            struct.pack(order + "IIQ", kind, 16 + len(body), 100 * time) + body
            for time, (kind, body) in enumerate(bodies))


def perf_map():
    yield b"\xef\xbb\xbf1000 20 one two\r\n0x1010 0x8 inner\nffffffffffffff00 ff last"
    yield b"".join(b"%x 18 f%d\n" % (0x10 * (index * 7 % 40), index % 9) for index in range(120))


def kallsyms():
    yield (b"0000000000000000 A percpu\nffffffff81000000 T _text\nffffffff81000000 t __alias\nffffffff81000040 W weak\n"
           b"ffffffff81000080 T _etext\nffffffff81000100 D data\nffffffffc0000000 t init\t[a_b]\n")


def dwarf():
    for name in "x86_64-debug-frame", "i386-debug-frame":
        yield (DATA / "snapshots" / f"{name}.elf").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        source, program = pathlib.Path(folder, "a.cc"), pathlib.Path(folder, "a")
        source.write_text("""volatile long sink;
            namespace { struct S { void f(const S &, void (*)(long)) const { sink++; } }; }
            extern "C" void _start() { S().f(S(), 0); [](unsigned short n) { while (n--) sink--; }(sink); }""")
        for flags in ["-gdwarf-4"], ["-gdwarf-5", "-flto"], ["-gz"], ["-c"]:
            subprocess.run(["g++", "-g", "-O2", "-nostdlib", "-static", "-Wl,-n", *flags, source, "-o", program],
                           check=True)
            yield program.read_bytes()


def unwind():
    stack = b"".join(struct.pack("<QQ", 0x7010 + 16 * frame, 0x1000) for frame in range(40))
    for processor, pointer, link in ((0, 7, 16), (1, 4, 8), (2, 31, 30)):
        # The frame is at the stack pointer plus 16, by rule and by expression, and holds the return address.
        for frame in (bytes([0x0c, pointer, 16]), bytes([0x0f, 5, 0x92, pointer, 8, 0x38, 0x22])):
            common = bytes(4) + b"\x01zR\0" + bytes([1, 0x78, link, 1, 0x1b]) + frame + bytes([0x80 | link, 1])
            own = struct.pack("<IiI", len(common) + 8, -0x1000, 64) + bytes([0, 0x41, 0x0a, 0x0e, 24, 0x41, 0x0b])
            table = b"".join(struct.pack("<I", len(entry)) + entry for entry in (common, own))
            yield bytes([0x24, processor, *[0] * 34, len(table)]) + table + b"\x02" + stack


def packs():
    """Two functions, a path, a frame with an inlined call and a label, and three stacks; then three samples."""
    yield bytes([2, 5, 0, 9, 0, 1, 7, 2, 0, 1, 64, 1, 0, 4, 2, 1, 1, 10, 2, 1, 20, 0, 2, 0, 0, 0, 0, 1, 2, 0, 0,
                 3, 2, 4, 5, 3])
    yield bytes([15, 20, 2, 8, 2, 4, 2, 0, 10, 4, 24, 3, 1, 2, 6])


def names():
    yield (b"void std::sort<int*, std::less<int> >(int*, int*) [clone .cold]\nvoid std::sort<char*>(char*)\n"
           b"_ZNKSt6vectorIiSaIiEEixEm\n<a::B as c::D<u8>>::e::{{closure}}\n"
           b"main::{lambda(int)#1}::operator()(int) const")
    yield b"JS:*f /a/b.js:1:2\nJS:~f /c/b.js:1:2\nint a.B.c(long)\nint d.B.c(long)\npy::f:/a.py\nwork.isra.0 [a.c]"


def excerpt():
    """A loop with a call; then one exit, one inlined call and one span."""
    for machine, code in ((b"\x3e", b"\x55\xe8\x10\0\0\0\x75\xf9\xff\x10\xc3"), (b"\x03", b"\xdb\x28\xeb\xfc"),
                          (b"\xb7\x01", b"\x04\0\0\x94\xff\xff\xff\x17")):
        yield machine + bytes([len(code)]) + code + b"\1\x2c\0\0\1f\0" + b"\1\1\5\1a.c\0\0\2" + b"\1\0\2\3\4"


def print_format():
    fields = b'\n{"a": 5, "s": "text", "v": [1, 2, 3, 4]}'
    yield rb'"%s %-4d 0x%08llx %c%%\n", REC->s, (int)REC->a * 2 + 1, ~REC->a >> 1, REC->a ? 65 : REC->v[1]' + fields
    yield (b'"%s %s %s %pI4 %.*s", __print_flags(REC->a & 7, "|", {1, "A"}, {(1UL << 2), "C"}), '
           b'__print_symbolic(REC->a, {5, "five"}), __print_hex(REC->v, 4), REC->v, 2, __get_str(s)' + fields)


def database():
    """Each format and action with no damage, and then one change in each table."""
    yield from (bytes([choice]) for choice in range(0, 40, 3))
    for table in range(36):
        yield bytes([table * 7 % 40, table, table // 3, 1, 0, table, 2, 0, 0])


SEEDS = {"import": recordings, "reader": recordings, "replay": recordings, **{make.__name__: make for make in (
    compressed, tracing, jitdump, perf_map, kallsyms, dwarf, unwind, packs, names, excerpt, print_format,
    database)}}


def write(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[target]()):
        (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write(name, pathlib.Path(sys.argv[1]) / name)
