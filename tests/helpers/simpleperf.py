"""Writes recordings as Android's simpleperf does."""
import struct

import synth
from images import PID

KERNEL, MODULE, ELF, DEX = range(4)
TEXT, LIBRARY, JAR, COMPILED = 0xffffff8000100000, 0x70000000, 0x80000000, 0x9c000000
JIT_FILE = "perf.data_jit_app_cache:100-200"
FILES = [
    ("[kernel.kallsyms]", KERNEL, 0, 0, [(TEXT, 0x100, "do_mem_abort"), (TEXT + 0x10000, 0x40, "wlan_poll [wlan]")]),
    ("/system/lib64/libart.so", ELF, 0x21000, 0x20000,
     [(0x21000, 0x40, "_ZN3art6InvokeEv"), (0x21040, 8, "__dl_next")]),
    ("/system/framework/core.jar", DEX, 0, 0, [(0x100, 0x20, "a.Other.run"), (0x120, 0x20, "a.Task.run")]),
    (JIT_FILE, ELF, 0, 0, [(COMPILED, 0x80, "a.Task.step")]),
]


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def message(*fields):
    return b"".join(number(8 * key) + number(value) if isinstance(value, int) else
                    number(8 * key + 2) + number(len(value)) + value for key, value in fields)


def entry(form, path, kind, address, offset, symbols):
    if form == "messages":
        body = message((1, path.encode()), (2, kind), (3, address), *[(6, message((1, offset)))] * (kind == ELF),
                       *((4, message((1, start), (2, size), (3, name.encode()))) for start, size, name in symbols))
    else:
        body = (path.encode() + struct.pack("<xIQI", kind, address, len(symbols))
                + b"".join(struct.pack("<QI", start, size) + name.encode() + b"\0" for start, size, name in symbols)
                + (struct.pack("<Q", offset) if kind == ELF and form == "files" else b""))
    return struct.pack("<I", len(body)) + body


def recorded(form, information=b"", padding=9000):
    event = synth.Event("", synth.USUAL | synth.REGS_USER | synth.STACK_USER, regs_user=2**33 - 1,
                        flags=synth.SAMPLE_ID_ALL | 1 << 22)
    recording = synth.Recording(event, synth.Event("", type=2, config=91), arch="aarch64")
    del recording.features[3]
    recording.features[11] = recording.pack("I", 2) + recording.string("/bin/simpleperf") + recording.string("record")
    recording.features[129] = (b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,91\0product_props\0Maker:Phone\0"
                               + information)
    if form == "records":
        for index, (path, kind, address, _, symbols) in enumerate(FILES[1:]):
            recording.raw(32770, recording.words([kind, index, address]) + synth.padded(path.encode() + b"\0"))
            for start, size, name in symbols:
                recording.raw(32771, recording.words([start, size, index]) + synth.padded(name.encode() + b"\0"))
        text = b"".join(b"%x t %s\n" % (start, name.encode()) for start, _, name in FILES[0][4])
        text += b"0 t pad\n" * padding
        whole = struct.pack("<IHHI", 32769, 0, 0, len(text)) + text
        for at in range(0, len(whole), 40000):
            recording.raw(32772, whole[at:at + 40000])
        recording.raw(32773)
    else:
        recording.features[132 if form == "messages" else 128] = b"".join(entry(form, *file) for file in FILES)
    recording.kernel_mmap(0, 2**64 - 1, "[kernel.kallsyms]", pgoff=0)
    recording.kernel_mmap(TEXT + 0x10000, 0x1000, "/vendor/lib/modules/wlan.ko")
    recording.mmap(PID, LIBRARY, 0x1000, FILES[1][0], 0x20000)
    recording.mmap(PID, JAR, 0x1000, FILES[2][0], prot=1)
    recording.mmap(PID, COMPILED, 0x80, JIT_FILE, 100, prot=0x4000)
    return recording


def add_samples(recording):
    """A caller's address is that of its call: here the first and the last instruction of a function."""
    recording.sample(PID, COMPILED + 4, [JAR + 0x120, LIBRARY + 0x3c, LIBRARY + 0x40])
    recording.sample(PID, TEXT + 0x10000, mode=synth.KERNEL,
                     chain=[synth.CONTEXT_KERNEL, TEXT + 0x10000, TEXT + 0xfe, synth.CONTEXT_USER, LIBRARY])
    return recording
