"""Recordings of a kernel: a made-up one, and the real one of tests/data/guest."""
import lzma

import synth
from images import CHAIN, PID, build
from support import DATA

GUEST = DATA / "guest"
TEXT, MODULE, SLIDE = 0xffffffff81000000, 0xffffffffc0000000, 0x1e00000
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{TEXT:x} T _text
{TEXT:x} T startup_64
{TEXT + 0x100:x} t __do_sys_read
{TEXT + 0x200:x} T schedule
{TEXT + 0x300:x} T _etext
{TEXT + 0x400:x} D jiffies
{MODULE:x} t first\t[my_mod]
{MODULE + 0x40:x} T second\t[my_mod]
{MODULE + 0x80:x} d table\t[my_mod]
"""
KERNEL_ID = bytes(range(20))


def kernel(addresses, slide=0, anchor="_text", build_id=None, start=TEXT, modules=(), **header):
    recording = synth.Recording(**header)
    recording.kernel_mmap(start + slide, 0x1000000, f"[kernel.kallsyms]{anchor}")
    for path, address in modules:
        recording.kernel_mmap(address, 0x4000, path, 0)
    if build_id:
        recording.build_id("[kernel.kallsyms]", build_id, synth.KERNEL)
    for address in addresses:
        recording.sample(PID, address + slide, mode=synth.KERNEL)
    return recording


def listing(folder, text=KALLSYMS):
    (folder / "kallsyms").write_text(text)
    return "--kallsyms", folder / "kallsyms"


def build_vmlinux(folder):
    source = CHAIN + '__asm__(".pushsection .head.text, \\"ax\\"\\n.globl _text\\n_text: nop\\n.popsection");'
    return build(folder / "image", source, "-nostdlib", "-static", "-emain", f"-Wl,-Ttext={TEXT:#x}")


def in_vmlinux(image, **options):
    return kernel([image["in_inner"]], SLIDE, start=image["_text"], **{"build_id": image.build_id, **options})


def unpacked(name):
    return lzma.decompress((GUEST / f"{name}.xz").read_bytes()).decode()
