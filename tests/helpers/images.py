"""ELF files as a process would map them, for recordings whose truth is known by construction."""
import os
import re
import struct

import synth
from support import compile_c, imported, need, run

PID, PAGE = 77, 4096
X86_64_REGISTERS = 0xff0fff

# Each marker's line is found by its name. `inner` and `middle` are inlined into `outer`.
CHAIN = r"""
#define MARK(name) __asm__ volatile(".globl " #name "\n" #name ": nop")
#define INLINE static inline __attribute__((always_inline))
volatile int sink;
INLINE void inner(void) {
    MARK(in_inner);
}
INLINE void middle(void) {
    sink++;
    inner(); /* calls_inner */
    sink++;
}
__attribute__((noinline, used)) static void outer(void) {
    sink++;
    middle(); /* calls_middle */
    sink++;
}
int main(void) { outer(); return 0; }
"""


def line_of(source, word):
    (line,) = (number for number, text in enumerate(source.split("\n"), 1) if word in text)
    return line


CHAIN_PLACES = [("inner", line_of(CHAIN, "MARK(in_inner)")), ("middle", line_of(CHAIN, "calls_inner")),
                ("outer", line_of(CHAIN, "calls_middle"))]


class Image:
    """What is known of a file when this is made; the file may then be stripped, moved or replaced."""

    def __init__(self, path):
        need("readelf")
        self.path, status = path, path.stat()
        self.inode = (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0)
        text = run("readelf", "-hlnsW", path).stdout
        self.bias = 0x56000000 if re.search(r"Type: +DYN", text) else 0
        self.segments = [[int(number, 16) for number in found] for found in
                         re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R?.?.E", text)]
        thumb = int(bool(re.search(r"Machine: +ARM", text)))
        self.symbols = {name: (int(start, 16) & ~thumb, int(size, 0)) for start, size, name in
                        re.findall(r"^ *\d+: (\w+) +(\w+) .* \d+ (\S+)", text, re.M)}
        found = re.search(r"Build ID: (\w+)", text)
        self.build_id = found and bytes.fromhex(found[1])

    def __getitem__(self, name):
        """A symbol's address at run time."""
        return self.symbols[name][0] + self.bias

    def end(self, name):
        return self[name] + self.symbols[name][1]

    def map(self, recording, path=None, **identity):
        for offset, address, size in self.segments:
            recording.mmap(PID, self.bias + address - address % PAGE, -(-(address % PAGE + size) // PAGE) * PAGE,
                           str(path or self.path), offset - address % PAGE, **identity)
        return recording

    def recording(self, addresses, path=None, **identity):
        """One sample at each address."""
        recording = self.map(synth.Recording(), path, **identity)
        for address in addresses:
            recording.sample(PID, address)
        return recording


def build(path, source=CHAIN, *flags, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Image(compile_c(path, source, "-O2", "-Wl,--build-id", *flags, **options))


def load(folder, recording, *flags, **options):
    return imported(recording.write(folder / "perf.data"), *flags, **options)


def functions(db):
    """The outermost function of each sample's innermost frame."""
    return [stack.split(";")[0] for stack in db.stacks()]


def places(db):
    return db.rows("SELECT function, line FROM sample_frames ORDER BY sample_id, depth")


def health(db, problem):
    """The one finding of that kind: its reason, its detail and its remedy."""
    (row,) = db.rows("SELECT reason, detail, remedy FROM health WHERE problem = ?", problem)
    return row


def by_id(folder, build_id, suffix=""):
    """A file's place in a build-id directory, whose folders are made."""
    path = folder / ".build-id" / build_id.hex()[:2] / (build_id.hex()[2:] + suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def split_debug(image, debug):
    """Moves all symbols and debug information to `debug`."""
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", image.path, debug)
    run("strip", image.path)
    return debug


def dwarf_event(registers=X86_64_REGISTERS):
    """As `perf record --call-graph dwarf` sets one up: the kernel walks only its own stack."""
    return synth.Event(sample_type=synth.USUAL | synth.REGS_USER | synth.STACK_USER, regs_user=registers,
                       flags=synth.SAMPLE_ID_ALL | 1 << 22)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)
