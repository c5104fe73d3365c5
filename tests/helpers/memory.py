"""Writes recordings of page faults and of the calls that free memory, with named stacks."""
import synth
from scenes import PID, tracing_data
from support import imported

PAGE, HEAP, FILE_START = 4096, 1 << 30, 1 << 28
FILE, ANONYMOUS = 0, 1
CALLS = {"mmap": ["addr", "len", "flags"], "munmap": ["addr", "len"], "madvise": ["start", "len_in", "behavior"],
         "mremap": ["addr", "old_len", "new_len"], "brk": ["brk"]}
TRACEPOINTS = {"kmem:rss_stat": ["mm_id", "curr", "member", "size"],
               **{f"syscalls:sys_enter_{call}": ["__syscall_nr", *fields] for call, fields in CALLS.items()},
               **{f"syscalls:sys_exit_{call}": ["__syscall_nr", "ret"] for call in CALLS}}


def format_of(name, number):
    fields = "".join(f"\tfield:long {field};\toffset:{8 + 8 * place};\tsize:8;\tsigned:1;\n"
                     for place, field in enumerate(TRACEPOINTS[name]))
    return (f"name: {name.split(':')[1]}\nID: {number}\nformat:\n"
            f'\tfield:unsigned long common_all;\toffset:0;\tsize:8;\tsigned:0;\n\n{fields}\nprint fmt: ""\n').encode()


class Memory:
    """Processes are small numbers, and pages count from HEAP. Each record takes a microsecond, unless `at` skips."""

    def __init__(self, folder, frees=True, counts=False, period=1, release="6.12.0"):
        self.folder, self.functions, self.period = folder, {}, period
        self.events = {"page-faults": synth.Event("page-faults", synth.USUAL | synth.ADDR, 1, 2, period)}
        self.events.update({name: synth.Event(name, synth.USUAL | synth.RAW, 2, number, 1)
                            for number, name in enumerate(TRACEPOINTS, 1) if (counts if "kmem" in name else frees)})
        self.r = r = synth.Recording(*self.events.values(), release=release)
        r.features[1] = tracing_data(r, *(format_of(name, number) for number, name in enumerate(TRACEPOINTS, 1)))
        r.comm(PID, "main", exec=True)
        r.mmap(PID, 0x10000, 0x10000, "//anon")
        r.mmap(PID, FILE_START, 64 * PAGE, "/data/table", prot=1)

    def sample(self, event, stack, process, *fields, **words):
        leaf, *callers = (self.functions.setdefault(name, 0x10000 + 0x100 * len(self.functions)) + 8
                          for name in reversed(stack.split()))
        self.r.sample(PID + process, leaf, callers, event=self.events[event],
                      period=self.period if event == "page-faults" else 1,
                      raw=self.r.pack(f"8x{len(fields)}q", *fields), **words)

    def at(self, milliseconds):
        self.r.tick(milliseconds * 10**6)

    def touch(self, stack, pages, process=0, start=HEAP):
        for page in pages:
            self.sample("page-faults", stack, process, addr=start + page * PAGE + 8)

    def count(self, pages, member=ANONYMOUS, process=0):
        self.sample("kmem:rss_stat", "main", process, 7 + process, 1, member, pages * PAGE)

    def call(self, name, *arguments, result=0, process=0):
        self.sample(f"syscalls:sys_enter_{name}", "main", process, 0, *arguments)
        self.sample(f"syscalls:sys_exit_{name}", "main", process, 0, result)

    def unmap(self, first, count, process=0):
        self.call("munmap", HEAP + first * PAGE, count * PAGE, process=process)

    def fork(self, child, parent=0):
        self.r.fork(PID + child, PID + parent)

    def exit(self, process):
        self.r.exit(PID + process)

    def written(self, name="r"):
        """Returns the arguments that import it."""
        (self.folder / f"perf-{PID}.map").write_text(
            "".join(f"{address:x} 100 {name}\n" for name, address in self.functions.items()))
        return self.r.write(self.folder / name), "--debug-dir", self.folder

    def imported(self, *flags, name="r"):
        return imported(*self.written(name), *flags)


def growing(folder):
    """One of everything: pages of a file and of the heap, a child, and each call that frees."""
    m = Memory(folder, counts=True)
    m.call("mmap", 0, 8 * PAGE, 0x22, result=HEAP)
    m.r.mmap(PID, HEAP, 8 * PAGE, "//anon", prot=3)
    m.touch("main fill", range(6))
    m.touch("main load", [0], start=FILE_START)
    m.count(6)
    m.count(16, FILE)
    m.fork(1)
    m.touch("main work", [1, 7], process=1)
    m.exit(1)
    m.call("mremap", HEAP, 2 * PAGE, 4 * PAGE, result=2 * HEAP)
    m.call("madvise", HEAP + 2 * PAGE, PAGE, 4)
    m.call("brk", 0, result=3 * HEAP)
    m.unmap(3, 2)
    m.count(3)
    return m
