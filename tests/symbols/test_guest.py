"""Recordings of a real kernel, against what its own perf said of them. tests/data/make-guest makes them."""
import lzma
import re

import pytest
import synth
from images import line_of, load
from kernels import GUEST, unpacked
from support import imported

KERNEL_HALF = 1 << 63


def guest_db(folder, name, kallsyms=True, modules=False):
    (folder / "kallsyms").write_text(unpacked("kallsyms"))
    return imported(GUEST / f"{name}.data.xz", "--symfs", folder, *["--kallsyms", folder / "kallsyms"] * kallsyms,
                    *["--debug-dir", GUEST] * modules, output=folder / "db")


def perfs_stacks(name):
    """Of each sample: its addresses with their symbols, innermost first."""
    return [[(int(address, 16), symbol) for address, symbol in re.findall(r"(?m)^\t *(\w+) ([^ +]+)", sample)]
            for sample in unpacked(f"{name}.txt").split("\n\n") if sample.strip()]


def our_stacks(db):
    found = {}
    for sample, address, function in db.rows("SELECT sample_id, address, function FROM sample_frames "
                                             "WHERE NOT inlined AND kind != 'label' ORDER BY sample_id, depth"):
        found.setdefault(sample, []).append((address % 2**64, function))
    return list(found.values())


@pytest.mark.parametrize("modules", [False, True])
def test_kernel_frames_agree_with_perf(tmp_path, modules):
    """Except where perf is wrong: it has no name in a module that was loaded late, and it names the
    function that follows a call which does not return."""
    symbols = {}
    for address, _, name, *_ in map(str.split, unpacked("kallsyms").splitlines()):
        symbols.setdefault(name, set()).add(int(address, 16))
    compared = 0
    for ours, theirs in zip(our_stacks(guest_db(tmp_path, "system", modules=modules)), perfs_stacks("system"),
                            strict=True):
        ours, theirs = ([frame for frame in stack if frame[0] >= KERNEL_HALF] for stack in (ours, theirs))
        assert [address for address, _ in ours] == [address for address, _ in theirs]
        for (address, name), (_, perfs) in zip(ours, theirs):
            if perfs != "[unknown]" and address not in symbols.get(perfs, ()):
                compared += 1
                whole = re.sub(r"\.(cold|part).*", "", perfs)
                assert name == whole or symbols[name] & symbols[perfs], hex(address)
    assert compared > 5000


def test_modules_have_lines(tmp_path):
    db = guest_db(tmp_path, "system", modules=True)
    hot = line_of((GUEST / "module.c").read_text(), "the hot line")
    for name in "early", "late":
        assert sum(stack.endswith(f"{name}_set;{name}_spin;stir") for stack in db.stacks()) > 100
        assert db.rows("SELECT DISTINCT line FROM samples WHERE function = 'stir' AND object LIKE ?",
                       f"%{name}%") == [(hot,)]


def test_a_compressed_module_needs_no_kallsyms(tmp_path):
    stacks = guest_db(tmp_path, "system", kallsyms=False, modules=True).stacks()
    assert sum(stack.endswith("early_set;early_spin;stir") for stack in stacks) > 100


def test_a_debug_package_serves_a_module_that_has_no_build_id(tmp_path):
    """perf records the ids of sampled files only, and not those of their callers."""
    recording, path = synth.Recording(), "/lib/modules/6.12/kernel/early.ko"
    (tmp_path / path[1:]).parent.mkdir(parents=True)
    (tmp_path / path[1:]).write_bytes(lzma.decompress((GUEST / "early.ko.xz").read_bytes()))
    recording.kernel_mmap(0xffffffffc0000000, 0x4000, path + ".xz", 0)
    recording.sample(1, 0xffffffffc0000018, mode=synth.KERNEL)
    assert load(tmp_path, recording, "--debug-dir", tmp_path).rows(
        "SELECT function, line > 0 FROM sample_frames WHERE NOT inlined") == [("early_set", 1)]


def test_a_late_module_is_an_object_of_its_own(tmp_path):
    db = guest_db(tmp_path, "system")
    assert db.rows("SELECT DISTINCT object FROM samples WHERE function = 'late_spin'") == [("[late]",)]


@pytest.mark.parametrize("name", ["before", "during"])
def test_bpf_programs_are_called_by_their_trampolines(tmp_path, name):
    stacks = [stack for stack in guest_db(tmp_path, "system").stacks() if stack.endswith(name)]
    assert len(stacks) > 20
    assert sum(bool(re.search(r";bpf_trampoline_\d+;bpf_prog_\w+$", stack)) for stack in stacks) > 0.9 * len(stacks)


def test_off_cpu_stacks_end_at_32_frames(tmp_path):
    db = guest_db(tmp_path, "off-cpu")
    assert sorted(map(len, our_stacks(db))) == sorted(map(len, perfs_stacks("off-cpu")))
    deep, shallow = db.column("SELECT stack_end FROM samples WHERE event = 'offcpu-time' AND period > 1e8 "
                              "ORDER BY tid DESC")
    assert deep == "depth-limit" != shallow
    assert db.rows("SELECT count FROM health WHERE detail LIKE '%32 frames%'") == [(1,)]
