"""What pprof and Go's compiler make of the addresses and the lines in an export."""
import os
import re

import pytest
from readers import pprof
from support import compile_c, conda, imported, need, perfdata, run
from synth import Recording

GO = """package main

var table [256]uint64

func mix(h uint64, b byte) uint64 {
    h ^= table[b] + h<<7 + h>>3 + table[byte(h)]*31 + table[byte(h>>8)]*37
    h ^= table[byte(h>>16)] + h<<9 + h>>5 + table[byte(h>>24)]*41 + table[byte(h>>32)]*43
    h ^= table[byte(h>>40)] + h<<11 + h>>13 + table[byte(h>>48)]*47 + table[byte(h>>56)]*53
    return h + 1
}

//go:noinline
func sum(n int) (h uint64) {
    for i := 0; i < n; i++ {
        h = mix(h, byte(i))
    }
    return
}

//go:noinline
func twice(h uint64) uint64 {
    h = mix(h, 1)
    return mix(h, 2)
}

func main() {
    println(sum(9))
    println(twice(9))
}
"""


def code_segment(path):
    """Its offset, address and size."""
    found = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", run("readelf", "-lW", path).stdout)
    return [int(word, 16) for word in found.groups()]


def map_code(recording, path, base):
    """Maps a file's code as the loader would, and returns what is added to its addresses."""
    offset, address, size = code_segment(path)
    bias = base if "DYN" in run("readelf", "-h", path).stdout else 0
    recording.mmap(7, bias + address & -4096, size + address % 4096 + 4095 & -4096, str(path), offset & -4096)
    return bias


def instructions(path, function):
    text = run("objdump", "-d", "--no-show-raw-insn", f"--disassemble={function}", path).stdout
    return [(int(address, 16), text) for address, text in re.findall(r"^ +(\w+):\t(.*)", text, re.M)]


def address_of(path, function, pattern, after=0):
    listed = instructions(path, function)
    return next(listed[place + after][0] for place, (_, text) in enumerate(listed) if re.search(pattern, text))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the program is of x86-64")
@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie"], ["-pie", "-fuse-ld=lld"]])
def test_disassembly_has_the_samples_on_their_instructions(tmp_path, flags):
    """The library's sample is at an address that the program has too."""
    if "-fuse-ld=lld" in flags:
        need("ld.lld")
    code = 'void %s(void) { __asm__(".fill 600, 1, 0x90; cld; .fill 600, 1, 0x90"); }\n'
    library = compile_c(tmp_path / "libpart.so", code % "part", "-shared", *flags[1:])
    program = compile_c(tmp_path / "app", code % "work" + "int main(void) { work(); }", *flags)
    r = Recording(hostname=os.uname().nodename)
    in_library, in_program = map_code(r, library, 0x7f0000000000), map_code(r, program, 0x550000000000)
    caller = in_program + address_of(program, "main", "call", after=1)
    for _ in range(3):
        r.sample(7, in_program + address_of(program, "work", "cld"), [caller])
    r.sample(7, in_library + address_of(library, "part", "cld"), [caller])
    perfdata("export", r.write(tmp_path / "r"), "--format", "pprof", "-o", tmp_path / "p")
    text = pprof("-sample_index=samples", "-disasm=work|main", tmp_path / "p")
    assert sorted(re.findall(r"^ +([\d.]+) +(\d+) +\w+: (\w+)", text, re.M)) == [(".", "4", "CALL"), ("3", "3", "CLD")]
    # Go 1.19's pprof reads no library. Later ones count from the page of its first code.
    raw = pprof("-raw", tmp_path / "p")
    address, start = (int(re.search(pattern, raw)[1], 16)
                      for pattern in (r": (0x\w+) M=\d+ part ", r": (0x\w+)/\S+ \S+/libpart.so "))
    assert address - start + (code_segment(library)[1] & -4096) == address_of(library, "part", "cld")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the stacks are those of x86-64")
def test_go_inlines_the_hot_call(tmp_path, tmp_path_factory):
    """`mix` has no frame, so the kernel's stacks go from it straight to the caller of its caller."""
    def go(*words):
        return run(conda("go", "bin/go"), *words, cwd=tmp_path, timeout=600, env={
            **os.environ, "GOCACHE": str(tmp_path_factory.getbasetemp().parent / "go-cache"), "CGO_ENABLED": "0",
            "GOPATH": str(tmp_path / "go"), "GOTOOLCHAIN": "local"})

    (tmp_path / "main.go").write_text(GO)
    program = tmp_path / "hot"
    go("build", "-o", program, "main.go")
    r = Recording(hostname=os.uname().nodename)
    map_code(r, program, 0)
    leaf = address_of(program, "main.mix", "xor")
    for caller, count in ("main.sum", 90), ("main.twice", 5):
        returns = [address_of(program, "main.main", f"call.*<{caller}>", after=1)]
        r.sample(7, address_of(program, caller, "call.*<main.mix>", after=1), returns)
        for _ in range(count):
            r.sample(7, leaf, returns)
    copy = imported(imported(r.write(tmp_path / "r")).path).path  # by way of the rows, and then of the index
    perfdata("export", copy, "--format", "pprof", "-o", tmp_path / "cpu.pprof")
    go("tool", "preprofile", "-i", "cpu.pprof", "-o", "edges")
    edges = (tmp_path / "edges").read_text()
    assert "main.sum\nmain.mix\n2 90\n" in edges and "main.main\nmain.mix" not in edges
    assert re.search(r"main.twice\nmain.mix\n-\d+ 5\n", edges), "nothing tells which of its two calls it was"
    said = go("tool", "compile", "-p", "main", "-m", "-pgoprofile", "cpu.pprof", "main.go")
    assert re.findall(r"main.go:(\d+):\d+: inlining call to mix", said.stdout) == ["15"]
