"""Recordings of a process with JIT code, and its perf maps and jitdumps."""
import struct

from synth import SAMPLE_ID_ALL, Event, Recording

PID = 4199999
CODE = 0x100000


class Monotonic(Recording):
    """As after `perf record -k mono`."""

    def __init__(self):
        super().__init__(Event(flags=SAMPLE_ID_ALL | 1 << 25))

    def attr(self, event):
        attr = super().attr(event)
        return attr[:92] + self.pack("i", 1) + attr[96:]


def jit_process(recording, dump=False):
    recording.mmap(PID, CODE, 1 << 20, "//anon", time=1)
    if dump:
        recording.mmap(PID, 0x1000, 0x1000, f"/gone/jit-{PID}.dump", time=1)
    return recording


def write_dump(tmp_path, records, order="<", padding=0, flags=0):
    def pack(kind, time, layout, *values, tail=b""):
        body = struct.pack(order + layout, *values) + tail
        return struct.pack(order + "IIQ", kind, 16 + len(body), time) + body

    kinds = {
        "load": lambda time, at, name: pack(0, time, "IIQQQQ", PID, PID, at, at, 0x100, time,
                                            tail=name.encode() + bytes(0x101)),
        "move": lambda time, old, new: pack(1, time, "IIQQQQQ", PID, PID, new, old, new, 0x100, 0),
        "lines": lambda time, at, lines: pack(2, time, "QQ", at, len(lines), tail=b"".join(
            struct.pack(order + "QII", at + offset, line, 0) + file + b"\0" for offset, line, file in lines))}
    (tmp_path / f"jit-{PID}.dump").write_bytes(
        struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, padding, PID, 0, flags)
        + b"".join(kinds[kind](*rest) for kind, *rest in records))


def write_map(folder, *entries, pid=PID):
    (folder / f"perf-{pid}.map").write_text("".join(f"{CODE + offset:x} 100 {name}\n" for offset, name in entries))
