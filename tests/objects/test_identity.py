"""Where files are sought, and when one is believed to be the file that ran."""
import os
import shutil
import socket
import time

import pytest

import synth
from images import CHAIN, CHAIN_PLACES, PID, build, by_id, functions, health, load, places, split_debug
from support import imported, need, run

OTHER = CHAIN.replace("outer", "alien")
ELSEWHERE = "/opt/no-such-folder/prog"


@pytest.fixture
def image(tmp_path):
    return build(tmp_path / "bin/prog")


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return shutil.move(source, target)


def one_sample(image, path=None, **identity):
    return image.recording([image["in_inner"]], path, **identity)


def outcome(db):
    return functions(db)[0], db.value("SELECT status FROM objects")


def test_a_deleted_file_that_is_back(tmp_path, image):
    db = load(tmp_path, one_sample(image, f"{image.path} (deleted)", build_id=image.build_id))
    assert outcome(db) == ("outer", "verified")


def test_a_missing_file(tmp_path, image):
    db = load(tmp_path, one_sample(image, ELSEWHERE, build_id=image.build_id))
    assert outcome(db) == ("?", "missing")
    assert db.value("SELECT build_id FROM objects") == image.build_id.hex()
    reason, _, remedy = health(db, "unnamed")
    assert reason == "missing" and "--symfs" in remedy
    assert db.stderr.count(ELSEWHERE) == 1


@pytest.mark.parametrize("flag, place", [
    ("--symfs", ELSEWHERE[1:]), ("--symfs", "prog"), ("--debug-dir", ELSEWHERE[1:]), ("--debug-dir", "prog"),
    ("--debug-dir", ".build-id/{id}"), ("--buildid-dir", ".build-id/{id}"), ("--buildid-dir", ".build-id/{id}/elf")])
def test_places_of_a_binary(tmp_path, image, flag, place):
    place = tmp_path / "files" / place.format(id=f"{image.build_id.hex()[:2]}/{image.build_id.hex()[2:]}")
    put(image.path, place)
    recording = one_sample(image, ELSEWHERE, build_id=image.build_id)
    db = load(tmp_path, recording, flag, tmp_path / "files")
    assert places(db) == CHAIN_PLACES
    assert db.rows("SELECT status, file FROM objects") == [("verified", str(place))]
    put(build(tmp_path / "other", OTHER).path, place)
    assert outcome(load(tmp_path, recording, flag, tmp_path / "files")) == ("?", "mismatched")


def test_symfs_keeps_the_hosts_file_out(tmp_path, image):
    (tmp_path / "root").mkdir()
    assert outcome(load(tmp_path, one_sample(image), "--symfs", tmp_path / "root")) == ("?", "missing")


@pytest.mark.parametrize("how", ["home", "variable", "archive"])
def test_the_cache_stands_in_for_a_rebuilt_file(tmp_path, image, monkeypatch, how):
    cache = tmp_path / ".debug"
    entry = f"{image.path}/{image.build_id.hex()}"[1:]
    put(image.path, cache / entry / "elf")
    by_id(cache, image.build_id).symlink_to(f"../../{entry}")
    build(image.path, OTHER)
    monkeypatch.delenv("PERF_BUILDID_DIR")
    monkeypatch.setenv("PERF_BUILDID_DIR" if how == "variable" else "HOME",
                       str({"home": tmp_path, "variable": cache, "archive": image.path.parent}[how]))
    recording = one_sample(image)
    recording.build_id(str(image.path), image.build_id)
    db = load(tmp_path, recording, *(["--buildid-dir", cache] if how == "archive" else []))
    assert places(db) == CHAIN_PLACES


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["bin/linked", "bin/.debug/linked", "debug/linked", "debug/{bin}/linked",
                                   "bin/.debug/prog"])
def test_debug_link(tmp_path, place, build_id):
    image = build(tmp_path / "bin/prog", CHAIN, f"-Wl,--build-id={build_id}")
    (tmp_path / "debug").mkdir()
    debug = split_debug(image, tmp_path / place.format(bin=image.path.parent))
    run("objcopy", f"--add-gnu-debuglink={debug}", image.path)
    db = load(tmp_path, one_sample(image), "--debug-dir", tmp_path / "debug")
    assert places(db) == CHAIN_PLACES
    assert os.path.samefile(db.value("SELECT debug_file FROM objects"), debug)
    split_debug(build(tmp_path / "other", OTHER, f"-Wl,--build-id={build_id}"), debug)
    assert functions(load(tmp_path, one_sample(image), "--debug-dir", tmp_path / "debug")) == ["?"]


DEBUG_PLACES = [("--debug-dir", "", ".debug"), ("--symfs", "usr/lib/debug", ".debug"), ("--buildid-dir", "", "/debug")]


@pytest.mark.parametrize("flag, folder, suffix", DEBUG_PLACES + [("--buildid-dir", "", "/elf")])
def test_debug_file_by_build_id(tmp_path, image, flag, folder, suffix):
    split_debug(image, by_id(tmp_path / "files" / folder, image.build_id, suffix))
    db = load(tmp_path, one_sample(image, build_id=image.build_id), flag, tmp_path / "files")
    assert places(db) == CHAIN_PLACES


def test_a_copy_with_only_symbols_does_not_hide_the_debug_file(tmp_path, image):
    run("strip", "-g", "-o", by_id(tmp_path / "first", image.build_id, ".debug"), image.path)
    split_debug(image, by_id(tmp_path / "second", image.build_id, ".debug"))
    first, second = (("--debug-dir", tmp_path / name) for name in ("first", "second"))
    assert places(load(tmp_path, one_sample(image), *first)) == [("outer", None)]
    assert places(load(tmp_path, one_sample(image), *first, *second)) == CHAIN_PLACES


@pytest.mark.parametrize("flag, folder, suffix", DEBUG_PLACES + [("--debug-dir", "", None)])
@pytest.mark.parametrize("layout", ["-Wl,-z,separate-code", "-Wl,-z,noseparate-code", "-no-pie", "-fuse-ld=lld"])
def test_a_debug_file_alone(tmp_path, layout, flag, folder, suffix):
    need("ld.lld" if "lld" in layout else "ld")
    image, files = build(tmp_path / "prog", CHAIN, layout), tmp_path / "files"
    split_debug(image, by_id(files / folder, image.build_id, suffix) if suffix else files / "prog.debug")
    assert places(load(tmp_path, one_sample(image, ELSEWHERE, build_id=image.build_id), flag, files)) == CHAIN_PLACES


def record_here(folder, image, inode=None, listed=None, hostname=socket.gethostname()):
    """A recording of this machine that ends now: after all changes so far, and before any to come."""
    recording = image.map(synth.Recording(hostname=hostname), inode=inode or image.inode)
    recording.sample(PID, image["in_inner"])
    if listed:
        recording.build_id(str(image.path), listed)
    path = recording.write(folder / "perf.data")
    probe = folder / "clock"
    probe.touch()
    while probe.stat().st_mtime_ns <= path.stat().st_mtime_ns:
        time.sleep(0.002)
        probe.touch()
    return path


def rewrite(image):
    image.path.write_bytes(build(image.path.with_name("other"), OTHER).path.read_bytes())


def rebuild(image):
    build(image.path.with_name("other"), OTHER).path.rename(image.path)


def reinstall(image):
    shutil.copy2(image.path, image.path.with_name("copy")).rename(image.path)


def link(image):
    os.link(image.path, image.path.with_name("link"))


@pytest.mark.parametrize("change, listed, why", [
    (None, False, None), (None, True, None), (link, False, None), (link, True, None), (reinstall, True, None),
    (reinstall, False, "was replaced"), (rebuild, False, "was replaced"), (rewrite, False, "was rewritten"),
    (rebuild, True, "another build id"), (rewrite, True, "another build id")])
def test_changes_after_the_recording(tmp_path, image, change, listed, why):
    recording = record_here(tmp_path, image, listed=listed and image.build_id)
    if change:
        change(image)
    db = imported(recording)
    assert outcome(db) == (("?", "mismatched") if why else ("outer", "verified"))
    if why:
        reason, detail, remedy = health(db, "unnamed")
        assert reason == "mismatched" and why in detail and "the file that ran" in remedy


def test_the_recorded_inode_outweighs_the_table(tmp_path, image):
    assert outcome(imported(record_here(tmp_path, image, listed=b"\1" * 20))) == ("outer", "verified")


def test_a_namesake_of_a_containers_file(tmp_path):
    """perf listed the build id of the host's file, and put that file in its cache."""
    inside = build(tmp_path / "root" / str(tmp_path)[1:] / "prog")
    host = build(tmp_path / "prog", OTHER)
    shutil.copy(host.path, by_id(tmp_path / "cache", host.build_id))
    recording = record_here(tmp_path, host, inode=inside.inode, listed=host.build_id)
    db = imported(recording, "--buildid-dir", tmp_path / "cache")
    assert outcome(db) == ("?", "mismatched")
    assert "container" in health(db, "unnamed")[1]
    assert outcome(imported(recording, "--symfs", tmp_path / "root")) == ("outer", "verified")
    shutil.copytree(tmp_path / "root", tmp_path / "copy")
    assert outcome(imported(recording, "--symfs", tmp_path / "copy")) == ("outer", "unverified")


@pytest.mark.parametrize("device, inode_step, expected", [
    ((0, 77), 1, ("?", "mismatched")), ((0, 77), 0, ("outer", "verified")), ((250, 77), 1, ("?", "mismatched")),
    ((250, 77), 0, ("outer", "verified"))])
def test_a_namesake_of_a_file_on_another_device(tmp_path, image, device, inode_step, expected):
    """An overlay, or the same disk after a reboot, has the same inode under another device."""
    if not inode_step and image.inode[2] <= 1024:
        pytest.skip("the temporary folder's inodes have numbers that any file system has")
    recording = synth.Recording(hostname=socket.gethostname(), release=os.uname().release)
    recording.records = one_sample(image, inode=(*device, image.inode[2] + inode_step, 0)).records
    recording.build_id(str(image.path), image.build_id)
    assert outcome(load(tmp_path, recording)) == expected


@pytest.mark.parametrize("listed, expected", [(None, ("outer", "unverified")), ("same", ("outer", "verified")),
                                              ("other", ("?", "mismatched"))])
@pytest.mark.parametrize("same_number", [False, True])
def test_inodes_of_another_host_say_nothing(tmp_path, image, listed, expected, same_number):
    inode = (*image.inode[:2], image.inode[2] + (not same_number), 0)
    listed = {"same": image.build_id, "other": b"\1" * 20}.get(listed)
    assert outcome(imported(record_here(tmp_path, image, inode, listed, "elsewhere"))) == expected


def test_the_mappings_build_id_outweighs_the_table(tmp_path, image):
    for mapped, listed, name in ((image.build_id, b"\1" * 20, "outer"), (b"\1" * 20, image.build_id, "?")):
        recording = one_sample(image, build_id=mapped)
        recording.build_id(str(image.path), listed)
        assert functions(load(tmp_path, recording)) == [name]


@pytest.mark.parametrize("style", ["md5", "0x" + "ab" * 8, "0x" + "cd" * 32])
def test_build_ids_of_other_lengths(tmp_path, style):
    image = build(tmp_path / "prog", CHAIN, f"-Wl,--build-id={style}")
    recording = one_sample(image)
    recording.build_id(str(image.path), image.build_id[:20])
    assert outcome(load(tmp_path, recording)) == ("outer", "verified")


def test_two_builds_ran_under_one_name(tmp_path, image):
    """The table has one entry for the path, which is the later file's."""
    earlier = build(tmp_path / "earlier", OTHER)
    recording = synth.Recording(hostname=socket.gethostname())
    for each in (earlier, image):
        each.map(recording, image.path, inode=each.inode)
        recording.sample(PID, each["in_inner"])
    recording.build_id(str(image.path), image.build_id)
    assert functions(load(tmp_path, recording)) == ["?", "outer"]
