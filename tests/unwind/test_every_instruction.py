"""Unwinding from every instruction of a program, on each processor. See data/make-snapshots."""
import pytest

import synth
from images import PID, load
from snapshots import MASKS, VARIANTS, recorded, snapshots_of

ADDRESS_BITS = 2**48 - 1


def unwound(folder, variant, image, snapshots, *flags, **options):
    return load(folder, recorded(variant, image, snapshots, **options), *flags)


def addresses(db):
    found = {}
    for sample, address in db.rows("SELECT sample_id, address FROM sample_frames WHERE NOT inlined "
                                   "AND inferred IS NULL ORDER BY 1, depth"):
        found.setdefault(sample, []).append(address)
    return list(found.values())


def wrong(db, snapshots):
    return [([hex(address or 0) for address in ours], [hex(address) for address in snapshot["truth"]])
            for ours, snapshot in zip(addresses(db), snapshots, strict=True) if ours != snapshot["truth"]]


def about_to_call(image, snapshots):
    """Those at which the innermost function has its frame set up."""
    return [before for before, after in zip(snapshots, snapshots[1:])
            if after["callers"][1:] == before["callers"] and image["restorer"] not in before["truth"]]


def test_the_snapshots_are_there():
    assert {variant.split("-")[0] for variant in VARIANTS} == set(MASKS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_instruction_has_its_true_callers(tmp_path, variant):
    image, snapshots = snapshots_of(variant)
    db = unwound(tmp_path, variant, image, snapshots)
    assert wrong(db, snapshots) == []
    assert db.column("SELECT DISTINCT stack_end FROM samples") == ["complete"]
    assert {"_start;run;calls_stub;imported@plt", "_start;run;realigned;leaf",
            "_start;run;recursive;recursive;recursive;leaf",
            "_start;run;interrupted;restorer;handler;leaf"} <= set(db.stacks())
    assert db.rows("SELECT DISTINCT function, address FROM sample_frames WHERE kind = 'ip' AND depth > 0 ORDER BY 1"
                   ) == [("interrupted", image["interrupted"]), ("restorer", image["restorer"])]


@pytest.mark.parametrize("variant, kernel", [("i386-bfd", "x86_64"), ("arm-thumb-exidx", "aarch64")])
def test_a_32_bit_process_under_a_64_bit_kernel(tmp_path, variant, kernel):
    image, snapshots = snapshots_of(variant)
    assert wrong(unwound(tmp_path, variant, image, snapshots, kernel=kernel), snapshots) == []


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name.startswith(("x86_64", "aarch64"))])
def test_a_tail_call_is_restored(tmp_path, variant):
    db = unwound(tmp_path, variant, *snapshots_of(variant))
    assert "_start;run;tail_calls;leaf" in db.stacks() and "_start;run;leaf" not in db.stacks()
    assert db.rows("SELECT DISTINCT function, kind FROM sample_frames WHERE inferred IS NOT NULL") == [
        ("tail_calls", "return")]


@pytest.mark.parametrize("variant", ["x86_64-frame-pointer", "i386-frame-pointer", "aarch64-bfd", "aarch64-bfd-pac",
                                     "riscv64-frame-pointer"])
@pytest.mark.parametrize("how", ["asked for", "for want of the file"])
def test_frame_pointers(tmp_path, variant, how):
    image, snapshots = snapshots_of(variant)
    snapshots = about_to_call(image, snapshots)
    assert len(snapshots) > 10
    db = (unwound(tmp_path, variant, image, snapshots, "--unwind=fp") if how == "asked for" else
          unwound(tmp_path, variant, image, snapshots, path="/missing"))
    assert wrong(db, snapshots) == []
    assert db.column("SELECT DISTINCT stack_end FROM samples") == ["complete"]


@pytest.mark.parametrize("variant", ["x86_64-frame-pointer", "i386-frame-pointer", "aarch64-bfd-pac"])
def test_rules_take_over_from_frame_pointers(tmp_path, variant):
    """On arm64 a frame pointer does not tell where the caller's stack pointer was."""
    image, snapshots = snapshots_of(variant)
    snapshots = [snapshot for snapshot in snapshots if image["leaf"] <= snapshot["pc"] < image.end("leaf")]
    db = unwound(tmp_path, variant, image, snapshots, hidden=["recursive", "realigned"])
    assert "_start;run;?;?;?;leaf" in db.stacks()
    assert wrong(db, snapshots) == []


@pytest.mark.parametrize("variant", ["x86_64-bfd", "i386-bfd", "aarch64-bfd-pac"])
def test_a_short_copy_gives_true_frames_under_a_label(tmp_path, variant):
    image, snapshots = snapshots_of(variant)
    deepest = max(snapshots, key=lambda snapshot: len(snapshot["stack"]))
    cuts = [{**deepest, "stack": deepest["stack"][:size]} for size in range(0, len(deepest["stack"]) - 64, 8)]
    db = unwound(tmp_path, variant, image, cuts)
    for ours, end in zip(addresses(db), db.column("SELECT stack_end FROM samples ORDER BY id"), strict=True):
        assert (ours, end) in [(deepest["truth"], "complete"), (deepest["truth"][:len(ours) - 1] + [None], "truncated")]


def kernel_chain(snapshot, frame_pointer=29, stack_pointer=31):
    """What the kernel finds by following frame records."""
    chain, frame = [snapshot["pc"]], snapshot["registers"][frame_pointer]
    while frame:
        record = snapshot["stack"][frame - snapshot["registers"][stack_pointer]:]
        frame = int.from_bytes(record[:8], "little")
        chain.append(int.from_bytes(record[8:16], "little") & ADDRESS_BITS)
    return chain


@pytest.mark.parametrize("variant", ["aarch64-bfd", "aarch64-lld-pac"])
def test_the_link_register_completes_the_kernels_chain(tmp_path, variant):
    image, snapshots = snapshots_of(variant)
    # A link register that repeats the chain's first caller is taken to be there already.
    snapshots = [snapshot for snapshot in snapshots if image["interrupted"] not in snapshot["callers"]
                 and snapshot["callers"][:1] != snapshot["callers"][1:2]]
    recording = image.map(synth.Recording(
        synth.Event(sample_type=synth.USUAL | synth.REGS_USER, regs_user=1 << 30), arch="aarch64"))
    for snapshot in snapshots:
        recording.sample(PID, snapshot["pc"], kernel_chain(snapshot)[1:], regs=[snapshot["registers"][30]])
    assert sum(kernel_chain(snapshot) != snapshot["truth"] for snapshot in snapshots) > 30
    assert wrong(load(tmp_path, recording), snapshots) == []


@pytest.mark.parametrize("variant", ["aarch64-bfd", "aarch64-lld-pac", "x86_64-frame-pointer"])
def test_the_code_completes_the_kernels_chain(tmp_path, variant):
    image, snapshots = snapshots_of(variant)
    snapshots = [snapshot for snapshot in snapshots if image["interrupted"] not in snapshot["callers"]
                 and not image["run"] <= snapshot["pc"] < image.end("run")]  # whose caller has no frame
    chains = [kernel_chain(snapshot, *((6, 7) if "x86" in variant else (29, 31))) for snapshot in snapshots]
    recording = image.map(synth.Recording(arch=variant.split("-")[0]))
    for chain in chains:
        recording.sample(PID, chain[0], chain[1:])
    ours = load(tmp_path, recording).stacks()
    assert sum(chain != snapshot["truth"] for chain, snapshot in zip(chains, snapshots)) > 30
    assert ours == unwound(tmp_path, variant, image, snapshots).stacks()


def test_the_snapshots_hold_signed_addresses():
    for variant in ("aarch64-bfd-pac", "aarch64-lld-pac", "aarch64-debug-frame-pac"):
        assert any(snapshot["registers"][30] > ADDRESS_BITS for snapshot in snapshots_of(variant)[1])
