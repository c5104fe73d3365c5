"""A program's registers and stack at each of its instructions, with the true callers. See data/make-snapshots."""
import json
import lzma

import synth
from images import PID, X86_64_REGISTERS, Image, dwarf_event
from support import DATA

VARIANTS = sorted(path.stem for path in (DATA / "snapshots").glob("*.elf"))
MASKS = {"x86_64": X86_64_REGISTERS, "i386": 0xffff, "aarch64": 0x1ffffffff, "arm": 0xffff, "riscv64": 0xffffffff}


def snapshots_of(variant):
    snapshots = json.loads(lzma.decompress((DATA / "snapshots" / f"{variant}.json.xz").read_bytes()))
    for snapshot in snapshots:
        stack = bytes.fromhex(snapshot["stack"])
        snapshot.update(stack=stack + bytes(-len(stack) % 8), truth=[snapshot["pc"], *snapshot["callers"]])
    return Image(DATA / "snapshots" / f"{variant}.elf"), snapshots


def recorded(variant, image, snapshots, kernel=None, hidden=(), **mapping):
    arch = variant.split("-")[0]
    recording = synth.Recording(dwarf_event(MASKS[kernel or arch]), arch=kernel or arch.replace("i386", "i686"))
    image.map(recording, **mapping)
    for name in hidden:
        recording.mmap(PID, image[name], image.end(name) - image[name], "/missing")
    for snapshot in snapshots:
        registers = snapshot["registers"] + {"x86_64": [0] * 4, "aarch64": [0] * 16 + [snapshot["pc"]]}.get(kernel, [])
        recording.sample(PID, snapshot["pc"], chain=[], regs=registers, abi=1 if arch in ("i386", "arm") else 2,
                         stack=snapshot["stack"])
    return recording
