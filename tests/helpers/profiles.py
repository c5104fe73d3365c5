"""Small databases whose costs are known, for the tests of reports and exports."""
import json
import sqlite3

from support import FIXED_BASE, compile_c, imported, perfdata, run
from synth import CONTEXT_KERNEL, CONTEXT_USER, KERNEL, Event, Recording, write_stacks

MS = 1000000
STACKS = {("main", "parse", "read"): 4, ("main", "parse"): 1, ("main", "walk", "walk", "walk"): 2,
          ("main", "walk", "read"): 3}
HOSTILE = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a;b", "=cmd()", "say \"hi\", it's & so\\",
           "\x1b[31mred\x07", b"bad\xff\xc3", "日本語"]
HOSTILE_TEXT = [name if isinstance(name, str) else name.decode(errors="backslashreplace") for name in HOSTILE]

SOURCE = """#define MARK(name) __asm__ volatile(".globl " #name "\\n" #name ": nop")
static inline __attribute__((always_inline)) void mix(void) {
\tMARK(in_mix);
}
__attribute__((noinline)) void work(void) {
    MARK(in_work);
    mix();
}
int main(void) {
    MARK(in_main);
}
"""
SPIN = """static inline __attribute__((always_inline)) void spin(long n) { for (volatile long i = 0; i < n; i++); }
__attribute__((noinline)) void light(void) { spin(20000000); }
__attribute__((noinline)) void heavy(void) { spin(60000000); }
int main(void) { light(); heavy(); }
"""
BUILD_ID = "0123456789abcdef0123456789abcdef01234567"


def from_stacks(folder, stacks=STACKS, **options):
    return imported(write_stacks(folder / "stacks.data", stacks, period=MS, **options), "--symfs", folder).path


def hostile(folder):
    return from_stacks(folder, {("main", name): 1 for name in HOSTILE}, comm=b"<b>;\n\xff\x1b")


def native(folder):
    """A program with an inlined function, the kernel and JIT code, and a second event. A sample is 1 ms.

    app 10/10, CPU 0: main;work;mix 5 times and main;work 2 times
    helper 10/11, CPU 1: main;work;sys_read 2 times
    vm 20/20, CPU 1: hot once
    """
    program = compile_c(folder / "app", SOURCE, "-no-pie", f"-Wl,--build-id=0x{BUILD_ID}")
    symbols = run("nm", "--defined-only", program).stdout.splitlines()
    at = {name: int(address, 16) for address, _, name in map(str.split, symbols)}
    text = 0xffffffff81000000
    (folder / "kallsyms").write_text(f"{text:x} T _text\n{text + 0x100:x} T sys_read\n{text + 0x200:x} T _etext\n")
    (folder / "tmp").mkdir(exist_ok=True)
    (folder / "tmp" / "perf-20.map").write_text("10000 100 hot\n")
    faults = Event("page-faults:u", config=2)
    recording = Recording(Event("cpu-clock:ppp"), faults)
    recording.kernel_mmap(text, 0x1000)
    for pid, tid, name in (10, 10, "app"), (10, 11, "helper"), (20, 20, "vm"):
        recording.comm(pid, name, tid)
    recording.mmap(10, FIXED_BASE, 0x10000, "/app", build_id=bytes.fromhex(BUILD_ID))
    recording.mmap(20, 0x10000, 0x1000, "//anon")
    main = at["in_main"] + 1
    in_kernel = dict(ip=text + 0x108, mode=KERNEL,
                     chain=[CONTEXT_KERNEL, text + 0x108, CONTEXT_USER, at["in_work"], main])
    samples = [*5 * [dict(pid=10, ip=at["in_mix"], callers=[main])],
               *2 * [dict(pid=10, ip=at["in_work"], callers=[main])],
               *2 * [dict(pid=10, tid=11, cpu=1, **in_kernel)], dict(pid=20, ip=0x10008, cpu=1)]
    for index, sample in enumerate(samples):
        recording.sample(time=1000 * MS + index * MS, period=MS, **sample)
    recording.sample(10, at["in_main"], event=faults, period=7)
    return imported(recording.write(folder / "native.data"), "--symfs", folder, "--kallsyms", folder / "kallsyms").path


def report(database, *flags):
    return json.loads(perfdata("report", database, "--format", "json", *flags).stdout)


def costs(database, *flags, key="function"):
    """Self and total samples by the column `key`."""
    return {row[key]: (row["self_samples"], row["total_samples"]) for row in report(database, *flags)}


def damage(database, sql):
    connection = sqlite3.connect(database)
    connection.executescript(sql)
    connection.close()
