"""Telling changed code from code that only lies elsewhere."""
import random

import pytest
import synth
from diffing import Lab, names
from images import PID, Image
from support import compile_c, imported, need, perfdata

# Each of these refers to what the linker places: data, strings, tables, thread-local variables and other functions.
SOURCE = r"""
#define APART __attribute__((noinline, used))
int table[1000], other[PADDING];
__thread int mine;
static const char *volatile word;
APART int reads(int i) { return table[i] + table[7] + other[0]; }
APART int points(int i) { word = i ? "one" : "another"; return (long)&table[i] + (long)&reads; }
APART int calls(int i) { for (int n = 0; n < i; n++) i += reads(n) + points(i); return i; }
APART int jumps(int i) {
    switch (i) { case 1: return reads(4); case 2: return table[9]; case 3: word = 0; case 4: i++; case 5: return i; }
    return calls(i);
}
APART int edited(int i) { return i * FACTOR + table[3]; }
APART int bounded(int i) { return i < FACTOR * 100000000 ? table[i] : 0; }
void _start(void) { for (;;) jumps(edited(bounded(0))); }
"""
FUNCTIONS = ["reads", "points", "calls", "jumps", "edited", "bounded"]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def build(lab, seed, *flags, factor=11, compiler="gcc"):
    need("ld.lld")
    folder = lab.path("")
    folder.mkdir()
    return Image(compile_c(folder / "app", SOURCE, "-O2", "-nostdlib", "-ffunction-sections", "-fdata-sections",
                           f"-DFACTOR={factor}", f"-DPADDING={seed * 3000}", "-fuse-ld=lld", "-Wl,--build-id",
                           f"-Wl,--shuffle-sections=*={seed}", *flags, compiler=compiler))


def side(lab, image, runs=8, *flags, **counts):
    """A function has 200 samples a run unless it is named."""
    recording = image.map(synth.Recording())
    for name in FUNCTIONS:
        recording.sample(PID, image[name])
        recording.records += recording.records[-1:] * (counts.get(name, 200) - 1)
    return imported(*[recording.write(lab.path(".data"))] * runs, *flags).path


def states(found):
    return {change["function"]: change["code"] for change in found["others"] if change["function"]}


@pytest.mark.parametrize("target", ["x86_64", "i686", "aarch64"])
@pytest.mark.parametrize("kind", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]], ids=["pie", "fixed"])
def test_a_fingerprint_ignores_addresses_and_nothing_else(lab, target, kind):
    def made(seed, **options):
        return side(lab, build(lab, seed, f"--target={target}-linux-gnu", *kind, compiler="clang", **options), 1)
    base = made(1)
    assert states(lab.diff(base, made(1))) == dict.fromkeys(FUNCTIONS, "same")
    for seed in random.Random(1).sample(range(2, 100), 3):
        found = states(lab.diff(base, made(seed, factor=13)))
        assert [name for name in FUNCTIONS if found[name] == "changed"] == ["edited", "bounded"]
        assert "relocated" in found.values() and None not in found.values()


def test_verdicts(lab):
    first, relinked = build(lab, 1), build(lab, 5, factor=13)
    base = side(lab, first, 30)

    def diff(image, **counts):
        return lab.diff(base, side(lab, image, 30, **counts))
    found = diff(relinked, reads=226)
    assert found["passed"] and [change["function"] for change in found["others"] if change["verdict"]] == ["reads"]
    assert names(diff(first, reads=226)["regressions"]) == ["reads"]
    assert names(diff(relinked, edited=226)["regressions"]) == ["edited"]
    assert names(diff(relinked, reads=300)["regressions"]) == ["reads"]
    text = perfdata("diff", base, side(lab, relinked, 30, reads=226)).stdout
    assert "  layout " in text and "relocated  reads in app" in text and f"build {first.build_id.hex()[:12]}" in text


def test_the_allowance_is_learnt_from_what_got_faster(lab):
    base, head = side(lab, build(lab, 1), 30), build(lab, 5)
    assert names(lab.diff(base, side(lab, head, 30, reads=260))["regressions"]) == ["reads"]
    assert lab.diff(base, side(lab, head, 30, reads=260, calls=160, jumps=165, points=230))["passed"]


def test_fingerprints_need_no_stored_code(lab):
    sides = [side(lab, build(lab, seed), 1, "--no-code") for seed in (1, 5)]
    copies = [imported(path, "--no-code", output=lab.path(".db")).path for path in sides]
    assert "relocated" in states(lab.diff(*sides)).values() and lab.diff(*copies) == lab.diff(*sides)
