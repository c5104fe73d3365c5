"""Writes recordings of a scheduler and of system calls, with named stacks."""
import itertools

import synth
from scenes import KERNEL_TEXT, PID, TRACEPOINTS, tracepoint_format, tracing_data
from support import imported

INTERRUPTIBLE, DISK, STOPPED, PREEMPTED = 1, 2, 4, 256
FREQUENCY, USE_CLOCK, SWITCH_RECORDS, BACKWARD = 1 << 10, 1 << 25, 1 << 26, 1 << 27
IN_INTERRUPT = 8


class Schedule:
    """Threads are small numbers or 0, and times are microseconds. A stack is "main f k:schedule", callers first,
    where k: marks the kernel. Call the methods in any order. They use the processor `cpu`."""

    def __init__(self, folder, *names, command=None, switch_records=False, probes=(), has_clock=False, **options):
        self.folder, self.steps, self.functions, self.used = folder, [], {}, {"sched:sched_switch"}
        self.events = {name: synth.Event(name, synth.USUAL | synth.RAW, 2, number, 1)
                       for number, name in enumerate(TRACEPOINTS, 1)}
        self.events["cpu-clock"] = synth.Event()
        for number, name in enumerate(probes, 100):
            self.events[name] = synth.Event(name, synth.USUAL, 2, number, 1)
        self.pids = {0: 0}
        for event in self.events.values():
            event.flags |= USE_CLOCK * has_clock
        self.r = r = synth.Recording(*self.events.values(), **options)
        r.features[1] = tracing_data(r, *map(tracepoint_format, TRACEPOINTS, itertools.count(1)))
        self.switch_records, self.cpu = switch_records, 0
        self.events["sched:sched_switch"].flags |= SWITCH_RECORDS * switch_records
        if command:
            r.features[11] = r.pack("I", len(command.split())) + b"".join(map(r.string, command.split()))
        r.kernel_mmap(KERNEL_TEXT, 0x100000)
        r.comm(PID, "main", exec=True, time=0)
        r.mmap(PID, 0x10000, 0x10000, "//anon", time=0)
        for thread, name in enumerate(names, 1):
            r.comm(PID, name, tid=PID + thread, time=0)

    def address(self, function):
        start = KERNEL_TEXT + 0x100 if function.startswith("k:") else 0x10000
        return self.functions.setdefault(function, start + 0x100 * len(self.functions)) + 8

    def sample(self, event, time, thread, stack, layout="", *values, flags=0, period=1):
        functions = stack.split()[::-1]
        self.used.add(event)
        kernel = [self.address(name) for name in functions if name.startswith("k:")]
        user = [self.address(name) for name in functions if not name.startswith("k:")]
        chain = [*[synth.CONTEXT_KERNEL] * bool(kernel), *kernel, *[synth.CONTEXT_USER] * bool(user), *user]
        self.steps.append((time, lambda cpu=self.cpu: self.r.sample(
            self.pids.get(thread, PID), (kernel + user)[0], tid=self.tid(thread), time=time * 1000, period=period,
            event=self.events[event], mode=synth.KERNEL if kernel else synth.USER, chain=chain, cpu=cpu,
            raw=self.r.pack("2xB5x" + layout, flags, *values))))

    @staticmethod
    def tid(thread):
        return thread and PID + thread

    def add(self, time, type, body=b"", misc=0, thread=0):
        self.steps.append((time, lambda cpu=self.cpu: self.r.add(
            type, body, misc, self.pids.get(thread, PID), self.tid(thread), round(time * 1000), cpu)))

    def start(self, time, thread, parent, name=None, is_process=False):
        """Call it before the thread's other steps."""
        pid = self.pids[thread] = self.tid(thread) if is_process else self.pids.get(parent, PID)
        self.add(time, 7, self.r.pack("iiiiQ", pid, self.pids.get(parent, PID), self.tid(thread), self.tid(parent),
                                      time * 1000), thread=thread)
        if name:
            self.add(time, 3, self.r.pack("ii", pid, self.tid(thread)) + synth.padded(name), thread=thread)

    def end(self, time, thread):
        pid = self.pids.get(thread, PID)
        self.add(time, 4, self.r.pack("iiiiQ", pid, PID, self.tid(thread), PID, time * 1000), thread=thread)

    def work(self, thread, start, end, stack="main"):
        """A sample in the middle of each millisecond."""
        for time in range(start + 500, end, 1000):
            self.run(time, thread, stack)

    def span(self, thread, start, end, name="probe_a:f"):
        if start:
            self.sample(name, start, thread, "main")
        if end:
            self.sample(name + "__return", end, thread, "main")

    def leave(self, time, thread, stack="main", state=INTERRUPTIBLE):
        """Without a stack there is only the switch record."""
        if stack:
            self.sample("sched:sched_switch", time, thread, f"{stack} k:schedule", "iiq", self.tid(thread), 0, state)
        if self.switch_records:
            self.add(time, 14, misc=1 << 13, thread=thread)

    def come_back(self, time, thread):
        if self.switch_records:
            self.add(time, 14, thread=thread)
        else:
            self.sample("sched:sched_switch", time, 0, "k:schedule", "iiq", 0, self.tid(thread), 0)

    def wake(self, time, waker, thread, stack="main", flags=0, event="sched:sched_waking"):
        self.sample(event, time, waker, f"{stack} k:try_to_wake_up", "i", self.tid(thread), flags=flags)

    def wait(self, thread, start, woken, stack, waker=None, by="main", queued=1, state=INTERRUPTIBLE):
        """Without a waker, a timer ends it."""
        self.leave(start, thread, stack, state)
        if waker:
            self.wake(woken, waker, thread, by)
        else:
            self.wake(woken, 0, thread, "k:hrtimer_wakeup", IN_INTERRUPT)
        self.come_back(woken + queued, thread)

    def run(self, time, thread, stack="main"):
        """A sample of one millisecond."""
        self.sample("cpu-clock", time, thread, stack, period=10**6)

    def call(self, thread, start, end, number, result=0, stack="main"):
        if start:
            self.sample("raw_syscalls:sys_enter", start, thread, stack, "q", number)
        if end:
            self.sample("raw_syscalls:sys_exit", end, thread, stack, "qq", number, result)

    def lose(self, time):
        self.add(time, 2, self.r.words([100, 3]))

    def round(self, time):
        self.steps.append((time, self.r.round))

    def repeat(self, time, records, count, step):
        """Writes the last few samples or switch records before `time` again and again, each time `step` later."""
        def write():
            places = [(record, 32 if record[0] == 9 else 16) for record in self.r.records[-records:]]
            self.r.records += [
                record[:at] + (int.from_bytes(record[at:at + 8], "little") + turn * step * 1000).to_bytes(8, "little")
                + record[at + 8:] for turn in range(1, count) for record, at in places]
        self.steps.append((time, write))

    def imported(self):
        return imported(*self.written())

    def written(self):
        """Returns the arguments that import it."""
        for _, step in sorted(self.steps, key=lambda step: step[0]):
            step()
        self.r.events = [event for name, event in self.events.items() if name in self.used]
        (self.folder / f"perf-{PID}.map").write_text("".join(
            f"{address:x} 100 {name}\n" for name, address in self.functions.items() if address < KERNEL_TEXT))
        (self.folder / "kallsyms").write_text(f"{KERNEL_TEXT:x} T _text\n" + "".join(
            f"{address:x} T {name[2:]}\n" for name, address in self.functions.items() if address > KERNEL_TEXT)
            + f"{KERNEL_TEXT + 0x100000:x} T _etext\n")
        return self.r.write(self.folder / "r"), "--debug-dir", self.folder, "--kallsyms", self.folder / "kallsyms"


def service(folder):
    """One of everything: a child, spans, a lock with a busy holder, a disk, a timer, a preemption and system calls."""
    s = Schedule(folder, "worker", "keeper", probes=["probe_a:f", "probe_a:f__return"], switch_records=True)
    s.start(10, 3, 1, "child", is_process=True)
    s.work(3, 0, 2000, "main parse malloc")
    s.wait(1, 100, 2100, "main run waitpid k:do_wait", waker=3, by="main exit k:do_exit")
    s.end(2110, 3)
    s.span(1, 2200, 2300)
    s.span(1, 2400, 6000)
    s.work(2, 2000, 5000, "main compact memcpy")
    s.call(1, 2490, 5100, 202, -4)
    s.wait(1, 2500, 5000, "main serve pthread_mutex_lock k:futex_wait", waker=2, by="main compact unlock", queued=50)
    s.wait(2, 5200, 5600, "main fsync k:io_schedule", state=DISK)
    s.wait(1, 5300, 5800, "main serve nanosleep k:do_nanosleep")
    s.leave(5900, 2, state=PREEMPTED)
    s.come_back(6100, 2)
    s.run(6500, 1)
    return s
