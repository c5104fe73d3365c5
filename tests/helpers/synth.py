"""Writes perf.data files whose contents are known by construction."""
import struct

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE,
 WEIGHT_STRUCT) = (1 << bit for bit in range(25))
USUAL = IP | TID | TIME | CPU | PERIOD | CALLCHAIN | IDENTIFIER
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
SAMPLE_ID_ALL = 1 << 18


def encode(text):
    return text if isinstance(text, bytes) else text.encode()


def padded(text, unit=8):
    text = encode(text) + b"\0"
    return text + b"\0" * (-len(text) % unit)


def zstd_stream(data, block=1000):
    """An unterminated zstd frame of stored blocks, as pieces that ignore record boundaries."""
    pieces = [data[at:at + block] for at in range(0, len(data), block)]
    blocks = [(len(piece) << 3).to_bytes(3, "little") + piece for piece in pieces]
    return [b"\x28\xb5\x2f\xfd\x00\x58" + blocks[0], *blocks[1:]] if blocks else []


class Event:
    def __init__(self, name="cpu-clock", sample_type=USUAL, type=1, config=0, period=1000, read_format=0,
                 flags=SAMPLE_ID_ALL, branch_type=0, regs_user=0, regs_intr=0, max_stack=0):
        self.__dict__.update(locals())
        self.id = None


class Recording:
    """Add records with the methods, in file order, then call write()."""

    def __init__(self, *events, order="<", attr_size=128, hostname="elsewhere", arch="x86_64", release="6.1.0-test"):
        self.events, self.order, self.attr_size = events or (Event(),), order, attr_size
        for index, event in enumerate(self.events):
            event.id = 100 + index
        self.records, self.build_ids, self.clock = [], [], 1000
        self.features = {number: self.string(text) for number, text in ((3, hostname), (4, release), (6, arch)) if text}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def frame(self, type, body, misc=0):
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    def raw(self, type, body=b"", misc=0):
        self.records.append(self.frame(type, body, misc))

    def tick(self, time):
        self.clock = self.clock + 1000 if time is None else max(self.clock, time)
        return self.clock if time is None else time

    def add(self, type, body, misc=0, pid=0, tid=None, time=None, cpu=0, event=None):
        """A record of the kernel's, with its trailer."""
        event = event or self.events[0]
        parts = ((TID, self.pack("ii", pid, pid if tid is None else tid)), (TIME, self.pack("Q", self.tick(time))),
                 (ID, self.pack("Q", event.id)), (STREAM_ID, self.pack("Q", event.id)), (CPU, self.pack("II", cpu, 0)),
                 (IDENTIFIER, self.pack("Q", event.id)))
        trailer = b"".join(part for bit, part in parts if event.sample_type & bit and event.flags & SAMPLE_ID_ALL)
        self.raw(type, body + trailer, misc)

    def comm(self, pid, name, tid=None, exec=False, time=None):
        self.add(3, self.pack("ii", pid, tid or pid) + padded(name), 1 << 13 if exec else 0, pid, tid, time)

    def fork(self, pid, parent, tid=None, synthesized=False, time=None, type=7):
        time = self.tick(time)
        self.add(type, self.pack("iiiiQ", pid, parent, tid or pid, parent, time), 1 << 13 if synthesized else 0,
                 pid, tid, time)

    def exit(self, pid, tid=None, time=None):
        self.fork(pid, pid, tid, time=time, type=4)

    def mmap(self, pid, start, length, path, pgoff=0, prot=5, inode=(0, 0, 0, 0), build_id=None, time=None):
        identity = self.pack("B3x20s", len(build_id), build_id) if build_id else self.pack("IIQQ", *inode)
        self.add(10, self.pack("iiQQQ", pid, pid, start, length, pgoff) + identity + self.pack("II", prot, 2)
                 + padded(path), USER | (1 << 14 if build_id else 0), pid, time=time)

    def kernel_mmap(self, start, length, path="[kernel.kallsyms]_text", pgoff=None):
        self.add(1, self.pack("iiQQQ", -1, 0, start, length, start if pgoff is None else pgoff) + padded(path),
                 KERNEL, time=0)

    def build_id(self, path, build_id, mode=USER):
        self.build_ids.append((self.pack("i20sB3x", -1, build_id, len(build_id)) + padded(path, 64), mode | 1 << 15))

    def round(self):
        self.raw(68)

    def sample(self, pid, ip, callers=(), tid=None, time=None, cpu=0, period=1000, event=None, mode=USER, chain=None,
               read=(), raw=b"", branches=(), regs=(), abi=2, stack=b"", **words):
        """`callers` are return addresses, innermost first. `words` sets one-word fields, such as addr=1."""
        event = event or self.events[0]
        if chain is None:
            chain = [CONTEXT_KERNEL if mode == KERNEL else CONTEXT_USER, ip, *callers]
        raw += b"\0" * (-(4 + len(raw)) % 8)

        def word(name):
            return self.pack("Q", words.get(name, 0))

        parts = (
            (IDENTIFIER, self.pack("Q", event.id)), (IP, self.pack("Q", ip)),
            (TID, self.pack("ii", pid, pid if tid is None else tid)), (TIME, self.pack("Q", self.tick(time))),
            (ADDR, word("addr")), (ID, self.pack("Q", event.id)), (STREAM_ID, self.pack("Q", event.id)),
            (CPU, self.pack("II", cpu, 0)), (PERIOD, self.pack("Q", period)), (READ, self.words(read)),
            (CALLCHAIN, self.words([len(chain), *chain])), (RAW, self.pack("I", len(raw)) + raw),
            (BRANCH_STACK, self.words([len(branches), *[0] * (event.branch_type >> 17 & 1),
                                       *(value for branch in branches for value in branch),
                                       *[0] * len(branches) * (event.branch_type >> 19 & 1)])),
            (REGS_USER, self.words([abi, *regs] if regs else [0])),
            (STACK_USER, self.pack("Q", len(stack)) + stack
             + (self.pack("Q", words.get("dyn_size", len(stack))) if stack else b"")),
            (WEIGHT | WEIGHT_STRUCT, word("weight")), (DATA_SRC, word("data_src")), (TRANSACTION, word("transaction")),
            (REGS_INTR, self.words([2, *range(bin(event.regs_intr).count("1"))])), (PHYS_ADDR, word("phys_addr")),
            (CGROUP, word("cgroup")), (DATA_PAGE_SIZE, word("data_page_size")),
            (CODE_PAGE_SIZE, word("code_page_size")), (AUX, self.pack("Q", 8) + b"auxbytes"))
        self.raw(9, b"".join(part for bit, part in parts if event.sample_type & bit), mode)

    def attr(self, event):
        flags = event.flags.to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        attr = (self.pack("IIQQQQ", event.type, self.attr_size, event.config, event.period, event.sample_type,
                          event.read_format) + flags
                + self.pack("24xQQIiQIH", event.branch_type, event.regs_user, 0, 0, event.regs_intr, 0,
                            event.max_stack))
        return attr.ljust(self.attr_size, b"\0")[:self.attr_size]

    def all_features(self):
        described = b"".join(self.attr(e) + self.pack("I", 1) + self.string(e.name) + self.pack("Q", e.id)
                             for e in self.events)
        return dict(sorted({12: self.pack("II", len(self.events), self.attr_size) + described,
                            **self.features}.items()))

    def data(self, compressed):
        if not compressed:
            return b"".join(self.records)
        pieces = zstd_stream(b"".join(self.records))
        if compressed == 81:
            return b"".join(self.frame(81, piece) for piece in pieces)
        return b"".join(self.frame(83, self.pack("Q", len(p)) + p + b"\xff" * (-len(p) % 8)) for p in pieces)

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def as_pipe(self, compressed=None):
        features = self.all_features()
        tracing = features.pop(1, None)
        return b"".join([
            self.magic(), self.pack("Q", 16),
            *(self.frame(64, self.attr(event) + self.pack("Q", event.id)) for event in self.events),
            *(self.frame(80, self.pack("Q", number) + body) for number, body in features.items()),
            self.frame(80, self.pack("Q", 32)),
            self.frame(66, self.pack("I", len(padded(tracing)))) + padded(tracing) if tracing else b"",
            *(self.frame(67, body, misc) for body, misc in self.build_ids), self.data(compressed)])

    def as_file(self, compressed=None, killed=False):
        features, data = self.all_features(), self.data(compressed)
        if self.build_ids:
            features = dict(sorted({2: b"".join(self.frame(0, *entry) for entry in self.build_ids),
                                    **features}.items()))
        ids = self.words([event.id for event in self.events])
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        bitmap = sum(1 << number for number in features)
        head = self.magic() + self.words([104, self.attr_size + 16, 104 + len(ids), len(attrs), start,
                                          0 if killed else len(data), 0, 0,
                                          *(bitmap >> 64 * i & 2**64 - 1 for i in range(4))])
        table, at = b"", start + len(data) + 16 * len(features)
        for body in features.values():
            table += self.pack("QQ", at, len(body))
            at += len(body)
        return head + ids + attrs + data + (b"" if killed else table + b"".join(features.values()))

    def write(self, path, pipe=False, **options):
        path.write_bytes(self.as_pipe(**options) if pipe else self.as_file(**options))
        return path


def write_stacks(path, stacks, event="cpu-clock", period=1000, comm="prog"):
    """A recording of `stacks`, such as {("main", "work"): 3}: callers first, with their sample counts.

    The names come from a perf map, which is found with `--symfs` and the recording's folder.
    """
    names = sorted({name for stack in stacks for name in stack}, key=encode)
    address = {name: 0x10000 + 0x100 * index for index, name in enumerate(names)}
    pid = 4200000 + len(list(path.parent.glob("tmp/perf-*.map")))
    (path.parent / "tmp").mkdir(exist_ok=True)
    (path.parent / "tmp" / f"perf-{pid}.map").write_bytes(
        b"".join(b"%x 100 %s\n" % (address[name], encode(name)) for name in names))
    recording = Recording(Event(event, type=1 if "clock" in event else 0))
    recording.comm(pid, comm, exec=True)
    recording.mmap(pid, 0x10000, 0x100 * len(names) + 0x100, "//anon")
    for stack, count in stacks.items():
        leaf, *callers = (address[name] + 8 for name in reversed(stack))
        for _ in range(count):
            recording.sample(pid, leaf, callers, period=period)
    return recording.write(path)


def add_tracepoint(recording, system, name, config, fields):
    text, offset = f"name: {name}\nID: {config}\nformat:\n", 8
    text += "\tfield:unsigned long common_all;\toffset:0;\tsize:8;\tsigned:0;\n\n"
    for declaration, size, signed in fields:
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        offset += size
    text += '\nprint fmt: "%d", __something_new(REC->x)\n'
    pack = recording.pack
    recording.features[1] = b"".join([
        b"\x17\x08Dtracing0.6\0", pack("BBI", recording.order == ">", 8, 4096), b"header_page\0", pack("Q", 0),
        b"header_event\0", pack("QII", 0, 0, 1), system.encode() + b"\0", pack("IQ", 1, len(text)), text.encode()])
