"""First inputs for the targets of tests/fuzz. `python3 seeds.py FOLDER` writes them to FOLDER/TARGET/."""
import gzip
import io
import pathlib
import shutil
import struct
import sys
import tempfile
import zipfile

import memory
import scenes
import scheduling
import simpleperf
import snapshots
import synth
from support import DATA, IS_32_BIT, run

NEXT_FILE = b"NEXTFILE"

# A Go table of one function with one inlined call. A program from Go's own compiler is too large for a seed.
GO_PROGRAM = """
    .globl _start; _start: .skip 16
    .section .gopclntab, "a"
    table: .long 0xfffffff1; .byte 0, 0, 1, WORD
    .dc.a 1, 1, 0, names - table, units - table, files - table, values - table, functions - table
    names: .asciz "main.f"; inlined: .asciz "main.g"
    units: .long 0
    files: .asciz "a.go"
    values: .byte 0; flat: .byte 2, 16, 0; calls: .byte 0, 4, 2, 12, 0
    functions: .long 0, function - functions, 16
    function: .long 0, 0, 0, 0, flat - values, flat - values, flat - values, 3, 0, 0; .byte 0, 0, 0, 4
    .long 0, 0, calls - values, 0, 0, 0, 0
    tree: .long 0, inlined - names, 0, 0
    .section .noptrdata, "aw"
    .dc.a table; .fill 19, WORD; .dc.a _start, 0, _start; .fill 17, WORD; .dc.a tree
"""

# Members behind pointers, calls through the linkage table, an indirect function, and a pair of USDT probes.
LIBRARY = """
    #include <sys/sdt.h>
    struct node { struct node *next; union { long key; char name[8]; }; unsigned flag : 3; int cells[2][3]; };
    typedef struct { struct node *first, own; } list;
    static list all;
    long imported(long);
    long work(const list *l, int i) {
        long sum = all.own.key;
        for (struct node *n = l->first; n; n = n->next) sum += n->cells[1][i] + n->flag + imported(n->key);
        return sum;
    }
    static void *choose(void) { return work; }
    long chosen(const list *, int) __attribute__((ifunc("choose")));
    long wrap(int i) { STAP_PROBE(a, request__start); i += chosen(&all, i); STAP_PROBE(a, request__done);
                       return work(&all, i); }
"""


def recordings():
    for scene in scenes.SCENES:
        yield from (scene().as_file(), scene().as_pipe(), scene(">").as_file(killed=True), scene(">").as_pipe(81))
    described = scenes.processes()
    described.features.update({number: described.pack("II", 1, 8) + b"word".ljust(48, b"\0") for number in range(7, 34)
                               if number not in (12, 19, 24)})
    for kind in (8, 11, 12, 13, 15, 18, 20, 65, 69, 70, 71, 78, 79, 90, 32774):
        described.raw(kind, described.words([0, 1, 100, 0, 0, 0, 0, 0]))
    yield from (described.as_file(), described.as_pipe(), described.as_file(83))
    yield from (seed.split(NEXT_FILE)[-1] for seed in analysis())
    yield from of_simpleperf()


def analysis():
    """The kernel's symbols, a perf map and a recording."""
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for make in scheduling.service, memory.growing:
            make(folder).written()
            yield NEXT_FILE.join((folder / file).read_bytes() for file in ("kallsyms", f"perf-{scenes.PID}.map", "r"))
    yield 2 * NEXT_FILE + scenes.execs(["make", "all"], ["cc", "-DA=b c"]).as_pipe()


def of_simpleperf():
    for form in "messages", "files", "old files", "records":
        yield simpleperf.add_samples(simpleperf.recorded(form, padding=0)).as_file()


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

        def built(*flags):
            run("g++", "-g", "-O2", "-nostdlib", "-static", "-Wl,-n", *flags, "-o", "a", cwd=folder)
            return program.read_bytes()
        for flags in ["-gdwarf-4"], ["-gdwarf-5", "-flto"], ["-gz"], ["-c"]:
            yield built("a.cc", *flags)
        for version in "-gdwarf-4", "-gdwarf-5":
            skeleton = built("a.cc", version, "-gsplit-dwarf", f"-fdebug-prefix-map={folder}=.")
            yield skeleton + NEXT_FILE + program.with_suffix(".dwo").read_bytes()
            if shutil.which("llvm-dwp"):
                run("llvm-dwp", "a.dwo", "-o", "a.dwp", cwd=folder)
                yield skeleton + NEXT_FILE + program.with_suffix(".dwp").read_bytes()
        program.with_suffix(".s").write_text(GO_PROGRAM.replace("WORD", "4" if IS_32_BIT else "8"))
        yield built("a.s", "-g0")


def built_libraries(*builds):
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "a.c").write_text(LIBRARY)
        for flags in builds:
            run("gcc", "-fPIC", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro", *flags,
                "a.c", "-o", "a", cwd=folder)
            yield pathlib.Path(folder, "a").read_bytes()


def types():
    yield from built_libraries(["-g", "-O2"], ["-g", "-O0"], ["-gdwarf-4", "-O2", "-gno-record-gcc-switches"])
    yield (DATA / "snapshots" / "aarch64-debug-frame-pac.elf").read_bytes()


def linkage():
    yield from built_libraries(["-O2"], ["-O2", "-fno-plt", "-Wl,--hash-style=sysv"])
    yield (DATA / "snapshots" / "aarch64-bfd.elf").read_bytes()


def exidx():
    yield from (path.read_bytes() for path in sorted(DATA.glob("snapshots/*exidx*.elf")))


def branches():
    for variant, machine in ("x86_64-bfd-ibt", 62), ("i386-lld", 3), ("aarch64-lld-pac", 183):
        code = (DATA / "snapshots" / f"{variant}.elf").read_bytes()
        yield from (bytes([machine]) + code[start:start + 128] for start in range(0, 2560, 128))


def span_file():
    text = 'Requests\n\nName;TID;Start (ns);End (ns);more\r\n"a;""b";7;1.000;2.000,00;x\n;;;\nc;8;5;6\n'
    yield from (text.encode("utf-8-sig"), text.encode("utf-16"), b"tid,name,start_ns,end_ns\n1,a,2,1.5E+12")


def run_order():
    yield from (b"9\n10\n8", b"v2.0-rc1\nv2.0\n1.10+b", b"main-4f2a91c\n0badc0de\nmain-4f2a91c", b"1/2\n12/30",
                b"26.12.25\n02.01.26", b"2026-12-30T10:00:00Z\n2026-12-29",
                b"nightly Dec 30, 2026 1:05 PM\nnightly Jan 2, 2027")


def walk():
    """Each build of the snapshots' program with a few of its stacks, and one of them inside a zip."""
    for variant in snapshots.VARIANTS:
        image, stops = snapshots.snapshots_of(variant)
        yield image.path.read_bytes() + NEXT_FILE + snapshots.recorded(variant, image, stops[5::29], path="/program"
                                                                       ).as_pipe()
    archive, member = io.BytesIO(), zipfile.ZipInfo("lib")
    member.extra = bytes(4096 - 30 - len(member.filename))
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(member, image.path.read_bytes())
    image.segments = [(4096 + offset, address, size) for offset, address, size in image.segments]
    yield archive.getvalue() + NEXT_FILE + snapshots.recorded(variant, image, stops[5::29], path="/program").as_pipe()


def folded():
    text = b"\xef\xbb\xbf# made by hand\nmain;parse_[j];read_[k] 3\r\nmain; f (a.py:2)\t12.0\n\n;x 1"
    yield from (text, gzip.compress(text, mtime=0), b"a;b 1 2\na 3 4\n")


def question():
    for choice in "recording=1", "recording=waits event=elapsed", "sum= recording=scene", "event=resident":
        for words in ("about", "summary search=so.*t", "tree pixels=500 levels=9 inverted= from=0.01 to=2 tid=1",
                      "tree focus=1 below=main hide=sort fold=* my-code= drop=x show=* merge-templates=",
                      "report by=calls function=main sort=total limit=3 cpu=0 comm=d* no-inline= where=cpu<9",
                      "report by=instructions function=insert syntax=intel", "report by=source function=sort",
                      "tracks", "columns start=0 step=1000000 columns=20 row=chosen spread=1",
                      "moment track=1 time=1000 slack=100000", "sql sql=VALUES(1,x'ff')",
                      "findings", "latency worst=2", "spans", "threads", "runs", "trend order-by=commit",
                      "report by=member,time span=f slowest=50 match=comm=* weight=latency",
                      "comparison base-label=1 head-label=5 base-from=0 head-to=1 shares="):
            topic, *parameters = words.split()
            yield "\n".join([*choice.split(), *parameters, topic]).encode()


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
    """Each question with no damage, then one change in each table, and then several at once."""
    yield from (bytes([choice, choice]) for choice in range(64))
    changes = [bytes([table, table // 3, 1, 0, table, 2, 0, 0]) for table in range(48)]
    yield from (bytes([table, table * 7 % 64]) + change for table, change in enumerate(changes))
    yield from (bytes([first, first * 7]) + b"".join(changes[first::6]) for first in range(6))


def change():
    """Each action on each format, with one changed cell or byte."""
    for choice in range(21):
        yield bytes([choice, choice, choice * 2, choice // 3, 1, 0, 0xfe if choice % 2 else choice, 8, 0, 0])


SEEDS = {"import": recordings, "reader": recordings, "replay": recordings, "simpleperf": of_simpleperf,
         **{make.__name__: make for make in (
             compressed, tracing, jitdump, perf_map, kallsyms, dwarf, unwind, packs, names, excerpt, print_format,
             database, change, walk, folded, question, analysis, types, linkage, exidx, branches, span_file,
             run_order)}}


def write(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(SEEDS[target]()):
        (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write(name, pathlib.Path(sys.argv[1]) / name)
