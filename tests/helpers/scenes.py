"""Recordings that hold one of everything, for the tests of forms and as seeds for fuzzing."""
import os
import struct

import synth
from synth import Event, Recording

PID = 4200001  # above any real one, so that no perf map of this machine is found
KERNEL_TEXT = 0xffffffff81000000
SP, SECRET = 0x7ff000000000, "TOKEN=hunter2"
SWITCH_FORMAT = b"""name: sched_switch
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:char prev_comm[8];\toffset:8;\tsize:8;\tsigned:1;
\tfield:long prev_state;\toffset:16;\tsize:8;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;
\tfield:u16 __attribute__((user)) pair[2];\toffset:28;\tsize:4;\tsigned:0;

print fmt: "%s", REC->prev_comm
"""
TRACEPOINTS = {
    "sched:sched_switch": [("pid_t prev_pid", 4), ("pid_t next_pid", 4), ("long prev_state", 8)],
    "sched:sched_waking": [("pid_t pid", 4)], "sched:sched_wakeup": [("pid_t pid", 4)],
    "raw_syscalls:sys_enter": [("long id", 8)], "raw_syscalls:sys_exit": [("long id", 8), ("long ret", 8)],
    "syscalls:sys_enter_newfstat": [("int __syscall_nr", 4)],
    "syscalls:sys_exit_newfstat": [("int __syscall_nr", 4), ("long ret", 8)]}


def tracepoint_format(name, number):
    text, offset = f"name: {name.split(':')[1]}\nID: {number}\nformat:\n", 8
    text += "\tfield:unsigned long common_all;\toffset:0;\tsize:8;\tsigned:0;\n\n"
    for declaration, size in TRACEPOINTS[name]:
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
        offset += size
    return f'{text}\nprint fmt: ""\n'.encode()


def tracing_data(r, *formats):
    return b"".join([
        b"\027\010\104tracing0.6\0", bytes([r.order == ">", 8]), r.pack("I", 4096),
        b"header_page\0", r.pack("Q", 0), b"header_event\0", r.pack("QII", 0, 0, 1), b"sched\0",
        r.pack("I", len(formats)), *(r.pack("Q", len(text)) + text for text in formats)])


def processes(order="<", rounds=2):
    """Forks, execs, threads, the kernel, JIT code, and lost and throttled samples."""
    r = Recording(Event(), Event("cycles", type=0), order=order)
    r.build_id("/absent/prog", bytes(range(1, 21)))
    r.kernel_mmap(KERNEL_TEXT, 0x100000)
    r.kernel_mmap(0xffffffffc0000000, 0x1000, "[module]", pgoff=0)
    r.add(17, r.pack("QIHH", 0xffffffffc0100000, 0x100, 1, 0) + synth.padded("bpf_prog"))
    r.comm(PID, "prog", exec=True)
    r.mmap(PID, 0x10000, 0x4000, "/absent/prog")
    r.mmap(PID, 0x11000, 0x1000, "/absent/lib.so", pgoff=0x2000, build_id=bytes(range(2, 22)))
    r.mmap(PID, 0x20000, 0x1000, "//anon")
    for child in range(PID + 1, PID + 1 + rounds):
        r.fork(child, PID)
        r.fork(child, child, tid=child + 1000)
        r.sample(child, 0x11010, [0x10020, 0x13030], tid=child + 1000, cpu=1)
        r.sample(child, 0x20010 + child % 7, [0x10020], event=r.events[1], period=child % 100 + 1)
        r.sample(PID, KERNEL_TEXT + 16, mode=synth.KERNEL, chain=[
            synth.CONTEXT_KERNEL, KERNEL_TEXT + 16, 0xffffffffc0100010, 0xffffffffc0000010,
            synth.CONTEXT_USER, 0x10040])
        r.add(2, r.words([100, 3]))
        r.add(5, r.words([r.clock, 100, 100]))
        r.add(6, r.words([r.clock, 100, 100]))
        r.comm(child, "other", exec=True)
        r.exit(child)
        r.round()
    return r


def every_field(order="<"):
    """Samples with each optional field."""
    fields = (1 << 24) - 1
    r = Recording(Event(sample_type=fields, read_format=31, branch_type=1 << 17, regs_user=0xff0fff, regs_intr=3),
                  order=order)
    r.comm(PID, "prog", exec=True)
    r.add(19, r.pack("Q", 5) + synth.padded("/group"))
    r.add(16, r.pack("iiQQQ", PID, PID, 1, 4, 9))
    r.mmap(PID, 0x10000, 0x1000, "/absent/prog")
    r.mmap(PID, 0x30000, 0x1000, "/absent/data", prot=3)
    for count in (10, 30):
        r.sample(PID, 0x10010, read=[1, 2, 2, count, 100, 0], raw=b"abc", branches=[(0x10020, 0x10030, 0)],
                 regs=[0x7000] * 8 + [0x10010] + [0] * 11, stack=r.words([0x7010, 0x10050, 0, 0x10060]),
                 addr=0x30008, weight=7, data_src=0x142, cgroup=5)
    return r


def switches(order="<"):
    """A tracepoint with its format, context switches, a wake-up, a system call and a deferred callchain."""
    others = {"sched:sched_waking": 1, "raw_syscalls:sys_enter": 2, "raw_syscalls:sys_exit": 3}
    flags = synth.SAMPLE_ID_ALL | 1 << 26
    r = Recording(Event("sched:sched_switch", synth.USUAL | synth.RAW, type=2, config=7, period=1, flags=flags),
                  Event(flags=flags | 3 << 38),
                  *(Event(name, synth.USUAL | synth.RAW, 2, number, 1, flags=flags) for name, number in others.items()),
                  order=order)
    r.features[1] = tracing_data(r, SWITCH_FORMAT, *(tracepoint_format(*item) for item in others.items()))
    r.comm(PID, "prog", exec=True)
    r.mmap(PID, 0x10000, 0x1000, "/absent/prog")
    r.sample(PID, 0x10010, [0x10020], raw=r.pack("H6x8sqI2H", 7, b"prog", 1, 3 << 16 | 32, 1, 2) + b"/a\0")
    r.add(14, b"", 1 << 13, PID)
    r.sample(PID, 0x10030, tid=PID + 1, event=r.events[2], raw=r.pack("8xi", PID))
    r.add(14, b"", 0, PID)
    r.sample(PID, 0x10010, event=r.events[3], raw=r.pack("8xq", 2))
    r.sample(PID, 0x10010, event=r.events[4], raw=r.pack("8xqq", 2, -2))
    r.sample(PID, KERNEL_TEXT, event=r.events[1], mode=synth.KERNEL,
             chain=[synth.CONTEXT_KERNEL, KERNEL_TEXT, synth.CONTEXT_DEFERRED, 77])
    r.add(22, r.words([77, 2, 0x10030, 0x10040]), pid=PID, event=r.events[1])
    return r


SCENES = (processes, every_field, switches)


def first_stack(arguments):
    """As the kernel lays it out: the count, two lists of pointers, and the texts."""
    texts = [word.encode(errors="surrogateescape") + b"\0" for word in (*arguments, SECRET)]
    start = SP + 8 * (len(texts) + 3)
    places = [start + sum(map(len, texts[:i])) for i in range(len(texts))]
    stack = struct.pack(f"<{len(texts) + 3}Q", len(arguments), *places[:-1], 0, places[-1], 0) + b"".join(texts)
    return stack + b"\0" * (-len(stack) % 8)


def execs(*commands, cut=None):
    """The first process starts the others, and each forks a child that does not exec."""
    clock = Event()
    event = Event("sched:sched_process_exec", synth.USUAL | synth.REGS_USER | synth.STACK_USER, 2, 9, 1,
                  regs_user=1 << 7 | 1 << 8)
    r = Recording(clock, event)
    for pid, arguments in enumerate(commands, 10):
        if pid > 10:
            r.fork(pid, 10)
        r.comm(pid, os.path.basename(arguments[0]), exec=True)
        stack = first_stack(arguments)
        r.sample(pid, 0x1000, event=event, regs=[SP, 0x1000], stack=stack, dyn_size=pid > 10 and cut or len(stack))
        r.fork(pid + 100, pid)
        r.sample(pid + 100, 0x1000)
    return r


def busy(samples):
    """Many samples at 1000 places, in rounds; quicker to make than with Recording.sample()."""
    r = Recording(Event(sample_type=synth.IP | synth.TID | synth.TIME))
    r.mmap(PID, 0x10000, 0x1000, "/absent/prog")
    for index in range(samples):
        r.raw(9, r.pack("QiiQ", 0x10000 + index % 1000, PID, PID, r.tick(None)), synth.USER)
        if index % 1000 == 999:
            r.round()
    return r


def contents(db, recording=1):
    """What the views say of one recording, without the ids that depend on its place in the database."""
    def select(view, where, *left_out):
        columns = [name for name in db.column("SELECT name FROM pragma_table_info(?)", view)
                   if not name.endswith("_id") and name not in ("id", *left_out) or name == "build_id"]
        return db.rows(f"SELECT {', '.join(columns)} FROM {view} WHERE {where}", recording)

    found = {"recordings": select("recordings", "id = ?", "path", "format", "compressed", "date", "date_source")}
    for view in ("samples", "off_cpu", "events", "objects", "mappings", "function_totals", "threads", "processes",
                 "thread_names", "namespaces", "cgroups", "gaps", "health", "syscalls"):
        found[view] = select(view, "recording_id = ?")
    for view in ("sample_frames", "branches", "memory_accesses"):
        found[view] = select(view, "sample_id IN (SELECT id FROM samples WHERE recording_id = ?)")
    return found


def assert_sound(db):
    """Checks the file, and that its tables agree with each other."""
    assert db.column("PRAGMA integrity_check") == ["ok"]
    assert db.value("SELECT sum(samples) FROM recordings") == db.value("SELECT count(*) FROM _samples")
    assert db.value("SELECT count(*) FROM _stacks WHERE parent_id >= id") == 0
    for table, column, parent in (
            ("_samples", "event_id", "_events"), ("_samples", "task_id", "_tasks"), ("_samples", "stack_id", "_stacks"),
            ("_stacks", "frame_id", "_frames"), ("_frames", "object_id", "_objects"),
            ("_locations", "function_id", "_functions"), ("_tasks", "thread_id", "_threads")):
        assert db.value(f"SELECT count({column}) FROM {table} WHERE {column} NOT IN (SELECT id FROM {parent})") == 0
