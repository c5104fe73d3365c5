"""Our readers of lines, inlined calls and unwind rules against libdw, at every instruction."""
import collections
import os
import pathlib
import re

import pytest

from images import Image, build, load
from support import BUILD, ROOT, need, run
from test_agreement import CPP, RUST

ORACLE = BUILD / "tests" / "dwarf" / "libdw"
C = (ROOT / "tests" / "data" / "memory" / "holds.c").read_text()


def their_lines(path, debug):
    """Without the code that several functions claim, of which libdw does not say which ran."""
    claims = collections.defaultdict(set)
    for line in run(ORACLE, "lines", path, debug).stdout.splitlines():
        address, chain = line.split(" ", 1)
        claims[int(address)].add(chain)
    return {address: chains.pop() for address, chains in claims.items() if len(chains) == 1}


def assert_same_lines(folder, image, theirs):
    db = load(folder, image.recording([address + image.bias for address in theirs]), "--no-code")
    ours = collections.defaultdict(list)
    for address, file, line in db.rows("SELECT elf_address, file, line FROM stack_frames ORDER BY stack_id, depth"):
        ours[address].append(f"{os.path.basename(file)}:{line}" if line else ":0")
    differing = [(hex(at), ours[at], chain) for at, chain in theirs.items() if " ".join(ours[at]) != chain]
    assert len(theirs) > 200 and not differing, (len(differing), len(theirs), differing[:5])


def check(folder, image, debug=None):
    assert_same_lines(folder, image, their_lines(image.path, debug or image.path))
    assert re.fullmatch(r"\d{3,} agree\n", run(ORACLE, "rules", image.path, debug or image.path).stdout)


@pytest.mark.parametrize("command", ["g++", "g++ -flto", "g++ -gdwarf-2", "g++ -gdwarf-3 -gstrict-dwarf", "clang++",
                                     "clang++ -gdwarf-4 -ffunction-sections"])
def test_cpp(tmp_path, command):
    compiler, *flags = command.split()
    check(tmp_path, build(tmp_path / "prog", CPP, *flags, compiler=compiler, suffix=".cc"))


@pytest.mark.parametrize("way", ["Form", "Expressions", "Ranges"])
def test_shortened_addresses(tmp_path, way):
    """libdw cannot read the first two, so it reads the same code without them."""
    plain = build(tmp_path / "plain", CPP, compiler="clang++", suffix=".cc")
    image = build(tmp_path / "short" / "plain", CPP, "-mllvm", f"-minimize-addr-in-v5={way}", compiler="clang++",
                  suffix=".cc")
    assert_same_lines(tmp_path, image, their_lines(plain.path, plain.path))


def test_strict_dwarf_2(tmp_path):
    """It has no places of calls, and one range for each. So the same code in DWARF 5 is the truth about those."""
    found = []
    for name, flags in ("new", []), ("old", ["-gdwarf-2", "-gstrict-dwarf"]):
        image = build(tmp_path / name / "prog", CPP, *flags, compiler="g++", suffix=".cc")
        theirs = their_lines(image.path, image.path)
        db = load(tmp_path, image.recording([address + image.bias for address in theirs]))
        assert db.column("SELECT coalesce(line, 0) FROM samples ORDER BY id") == [
            int(chain.split()[0].split(":")[1]) for chain in theirs.values()]
        found.append(dict(zip(theirs, db.stacks())))
    new, old = found
    assert len(old) > 2000 and sum(";" in stack for stack in old.values()) > 1000
    assert sum(stack.count(";") > new[address].count(";") for address, stack in old.items()) < len(old) / 500


def test_arm64(tmp_path):
    check(tmp_path, build(tmp_path / "prog", C, compiler="aarch64-linux-gnu-gcc"))


def test_rust(tmp_path):
    need("rustc")
    (tmp_path / "prog.rs").write_text(RUST)
    run("rustc", "-O", "-g", "prog.rs", cwd=tmp_path)
    check(tmp_path, Image(tmp_path / "prog"))


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6"])
def test_glibc(tmp_path, name):
    image = Image(pathlib.Path(run("gcc", f"-print-file-name={name}").stdout.strip()).resolve())
    debug = pathlib.Path("/usr/lib/debug/.build-id", image.build_id.hex()[:2], f"{image.build_id.hex()[2:]}.debug")
    if not debug.exists():
        pytest.skip("libc6-dbg is not installed")
    check(tmp_path, image, debug)
