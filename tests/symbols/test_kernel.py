"""Names of kernel code: kallsyms, vmlinux, modules, BPF programs and the vdso."""
import os
import re
import shutil

import pytest

import synth
from images import CHAIN, CHAIN_PLACES, PID, Image, build, by_id, functions, health, load, places, split_debug
from kernels import KALLSYMS, KERNEL_ID, MODULE, SLIDE, TEXT, build_vmlinux, in_vmlinux, kernel, listing
from support import IS_32_BIT, imported, run


@pytest.mark.parametrize("slide", [0, SLIDE])
def test_kallsyms(tmp_path, slide):
    db = load(tmp_path, kernel([TEXT + at for at in (0, 0x1ff, 0x200, 0x300, 0x400)], slide), *listing(tmp_path))
    assert functions(db) == ["startup_64", "__do_sys_read", "schedule", "?", "?"]


def test_kallsyms_from_the_cache(tmp_path):
    by_id(tmp_path / "cache", KERNEL_ID, "/kallsyms").write_text(KALLSYMS)
    db = load(tmp_path, kernel([TEXT + 0x200], SLIDE, build_id=KERNEL_ID), "--buildid-dir", tmp_path / "cache")
    assert db.rows("SELECT function, status FROM samples, objects") == [("schedule", "verified")]


def test_kallsyms_of_perf_record_kcore(tmp_path):
    (tmp_path / "perf.data/kcore_dir").mkdir(parents=True)
    (tmp_path / "perf.data/kcore_dir/kallsyms").write_text(KALLSYMS)
    kernel([TEXT + 0x200]).write(tmp_path / "perf.data/data")
    assert functions(imported(tmp_path / "perf.data")) == ["schedule"]


@pytest.mark.parametrize("header", [{}, {"build_id": KERNEL_ID, "hostname": os.uname().nodename,
                                         "release": "0.1-another"}])
def test_the_running_kernel_serves_no_other(tmp_path, header):
    db = load(tmp_path, kernel([TEXT + 0x200], **header))
    assert functions(db) == ["?"]
    reason, _, remedy = health(db, "unnamed")
    assert reason == "missing" and "--kallsyms" in remedy


@pytest.mark.parametrize("address", [TEXT + 0x200, MODULE])
def test_zeroed_kallsyms_is_refused(tmp_path, address):
    zeroed = re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS)
    db = load(tmp_path, kernel([address], modules=[("[my_mod]", MODULE)]), *listing(tmp_path, zeroed))
    assert functions(db) == ["?"]
    _, detail, remedy = health(db, "unnamed")
    assert "zeros" in detail and "as root" in remedy


@pytest.mark.parametrize("text, why", [("no symbols here\n", "ADDRESS TYPE NAME"),
                                       (KALLSYMS.replace("000 T _text", "010 T _text"), "another kernel")])
def test_a_wrong_list_is_refused(tmp_path, text, why):
    db = load(tmp_path, kernel([TEXT + 0x200]), *listing(tmp_path, text))
    assert functions(db) == ["?"]
    assert why in health(db, "unnamed")[1]


def test_a_recording_that_hides_the_kernels_place(tmp_path):
    by_id(tmp_path / "cache", KERNEL_ID, "/kallsyms").write_text(KALLSYMS)
    recording = kernel([TEXT + 0x200], start=0, build_id=KERNEL_ID)
    db = load(tmp_path, recording, "--buildid-dir", tmp_path / "cache")
    assert functions(db) == ["?"]
    assert "another boot" in health(db, "unnamed")[1]
    assert functions(load(tmp_path, recording, *listing(tmp_path))) == ["schedule"]


@pytest.fixture
def vmlinux(tmp_path):
    return build_vmlinux(tmp_path)


@pytest.mark.parametrize("flag, place", [
    ("--vmlinux", None), ("--debug-dir", "boot/vmlinux-6.1.0-test"), ("--debug-dir", "lib/modules/6.1.0-test/vmlinux"),
    ("--symfs", "usr/lib/debug/boot/vmlinux-6.1.0-test"), ("--symfs", "lib/modules/6.1.0-test/build/vmlinux")])
def test_vmlinux_with_a_slide(tmp_path, vmlinux, flag, place):
    if place:
        (tmp_path / "files" / place).parent.mkdir(parents=True)
        shutil.copy(vmlinux.path, tmp_path / "files" / place)
    db = load(tmp_path, in_vmlinux(vmlinux), flag, tmp_path / "files" if place else vmlinux.path)
    assert places(db) == CHAIN_PLACES
    assert db.value("SELECT status FROM objects") == "verified"


def test_a_kernels_debug_file_by_build_id(tmp_path, vmlinux):
    split_debug(vmlinux, by_id(tmp_path / "debug", vmlinux.build_id, ".debug"))
    assert places(load(tmp_path, in_vmlinux(vmlinux), "--debug-dir", tmp_path / "debug")) == CHAIN_PLACES


def test_another_kernels_vmlinux(tmp_path, vmlinux):
    db = load(tmp_path, in_vmlinux(vmlinux, build_id=KERNEL_ID), "--vmlinux", vmlinux.path)
    assert functions(db) == ["?"]
    assert "another build id" in health(db, "unnamed")[1]


@pytest.mark.parametrize("why", ["another build id", "does not show where"])
def test_kallsyms_stands_in_for_a_vmlinux_of_no_use(tmp_path, vmlinux, why):
    options = {"build_id": KERNEL_ID} if "build id" in why else {"start": 0}
    db = load(tmp_path, kernel([TEXT + 0x200], **options), "--vmlinux", vmlinux.path, *listing(tmp_path))
    assert functions(db) == ["schedule"]
    assert why in health(db, "unused-file")[1]


@pytest.mark.parametrize("path", ["[my_mod]", "/lib/modules/6.1.0-test/my-mod.ko.xz"])
def test_a_module_in_kallsyms(tmp_path, path):
    recording = kernel([MODULE + 0x3f, MODULE + 0x40, MODULE + 0x80], modules=[(path, MODULE)])
    assert load(tmp_path, recording, *listing(tmp_path)).rows("SELECT object, function FROM samples ORDER BY id") == [
        (path, "first"), (path, "second"), (path, None)]


@pytest.mark.parametrize("path, start", [("[another]", MODULE), ("[my_mod]", MODULE - 0x2000)])
def test_a_module_that_kallsyms_has_elsewhere(tmp_path, path, start):
    assert functions(load(tmp_path, kernel([MODULE + 8], modules=[(path, start)]), *listing(tmp_path))) == ["?"]


def test_a_modules_own_file(tmp_path):
    (tmp_path / "mod.s").write_text("""
        .text; first: .skip 0x21; .size first, 0x21
        .section .init.text, "ax"; dropped: .skip 0x100; .size dropped, 0x100
        .section .text.unlikely, "ax"; .balign 16; cold: .skip 8; .size cold, 8""")
    run("gcc", "-nostdlib", "-r", "-Wl,--build-id", "-o", "mod.ko", "mod.s", cwd=tmp_path)
    recording = kernel([MODULE + 0x20, MODULE + 0x21, MODULE + 0x30], modules=[("/lib/modules/mod.ko", MODULE)])
    recording.build_id("/lib/modules/mod.ko", Image(tmp_path / "mod.ko").build_id, synth.KERNEL)
    assert functions(load(tmp_path, recording, "--debug-dir", tmp_path)) == ["first", "?", "cold"]
    replaced = load(tmp_path, recording, "--debug-dir", tmp_path, *listing(tmp_path))
    assert functions(replaced) == ["?"] * 3 and "[my_mod]" in health(replaced, "replaced-module")[1]


def test_bpf_programs_come_and_go(tmp_path):
    recording = kernel([])
    for name, removed in (("bpf_prog_1_old", 0), ("bpf_prog_1_old", 1), ("bpf_prog_2_new", 0)):
        recording.add(17, recording.pack("QIHH", MODULE, 0x40, 1, removed) + synth.padded(name))
        recording.sample(PID, MODULE + 8, mode=synth.KERNEL)
    assert functions(load(tmp_path, recording)) == ["bpf_prog_1_old", "?", "bpf_prog_2_new"]


def test_another_kernels_vdso(tmp_path):
    image = build(tmp_path / "vdso", CHAIN, "-shared", "-nostdlib", "-fPIC", "-Wl,-z,noseparate-code")
    arch, start = ("i686", 0xf7f00000) if IS_32_BIT else ("x86_64", 0x7ffd00000000)
    recording = synth.Recording(arch=arch)
    recording.mmap(PID, start, 0x2000, "[vdso]", start)
    recording.sample(PID, start + image["in_inner"] - image.bias)
    assert functions(load(tmp_path, recording)) == ["?"]
    recording.build_id("[vdso]", image.build_id)
    _, detail, remedy = health(load(tmp_path, recording), "unnamed")
    assert "another kernel" in detail and "perf archive" in remedy
    shutil.copy(image.path, by_id(tmp_path / "cache", image.build_id, "/vdso"))
    assert places(load(tmp_path, recording, "--buildid-dir", tmp_path / "cache")) == CHAIN_PLACES
