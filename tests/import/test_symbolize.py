"""Names that are added to a database later equal those of an import that had the files."""
import os
import shutil

import pytest
import synth
from images import CHAIN, CHAIN_PLACES, PID, build, by_id, dwarf_event, health, load, places, split_debug, words
from profiles import SPIN, damage
from scenes import assert_sound
from stored import answers, first_release_history, public_rows
from support import DATA, Database, compile_c, imported, perfdata, record, run
from jits import CODE, PID as JIT_PID, jit_process, write_dump, write_map
from kernels import GUEST, unpacked


def symbolize(db, *flags, **options):
    return perfdata("symbolize", db.path, *flags, **options).stderr


def assert_equals_direct_import(recording, later_flags, first_flags=(), between=lambda: None, but=()):
    """Imports with too little, lets the files turn up, and compares all views and reports."""
    late = imported(recording, *first_flags, output=recording.with_name("late.db"))
    before = public_rows(late.path)
    between()
    direct = imported(recording, *later_flags, output=recording.with_name("direct.db"))
    recording.unlink()
    said = symbolize(late, *later_flags)
    found, expected = public_rows(late.path), public_rows(direct.path)
    assert before != expected and " gained names or lines" in said
    for view in set(expected) - set(but):
        assert found[view] == expected[view], view
    assert answers(late.path, 1) == answers(direct.path, 1)
    assert_sound(late)
    return late


@pytest.fixture
def image(tmp_path):
    (tmp_path / "d").mkdir()
    return build(tmp_path / "prog")


def test_a_missing_program(tmp_path, image):
    data = image.recording([image["in_inner"], image["main"]], "/gone/prog",
                           build_id=image.build_id).write(tmp_path / "r")
    db = assert_equals_direct_import(data, ["--debug-dir", tmp_path])
    assert places(db)[:3] == CHAIN_PLACES and not db.rows("SELECT * FROM health")


def test_a_debug_file_for_a_stripped_program(tmp_path, image):
    split_debug(image, by_id(tmp_path / "d", image.build_id, ".debug"))
    data = image.recording([image["in_inner"]]).write(tmp_path / "r")
    assert places(assert_equals_direct_import(data, ["--debug-dir", tmp_path / "d"])) == CHAIN_PLACES


def test_a_real_recording_of_a_stripped_program(tmp_path):
    (tmp_path / "d").mkdir()
    program = compile_c(tmp_path / "d" / "spin", SPIN, "-O1", "-fno-omit-frame-pointer")
    run("strip", program, "-o", tmp_path / "spin")
    data = record(tmp_path / "r", ["-e", "cpu-clock", "-g"], tmp_path / "spin")
    db = assert_equals_direct_import(data, ["--debug-dir", tmp_path / "d"])
    assert db.value("SELECT caller FROM function_calls WHERE callee = 'spin' ORDER BY samples DESC LIMIT 1") == "heavy"


@pytest.mark.parametrize("modules", [False, True])
def test_a_real_kernel_with_a_module_that_only_kallsyms_knows(tmp_path, modules):
    (tmp_path / "kallsyms").write_text(unpacked("kallsyms"))
    data = shutil.copy(GUEST / "system.data.xz", tmp_path / "r")
    db = assert_equals_direct_import(data, ["--symfs", tmp_path, "--kallsyms", tmp_path / "kallsyms",
                                            *["--debug-dir", GUEST] * modules], ["--symfs", tmp_path])
    assert db.rows("SELECT DISTINCT object FROM sample_frames WHERE function = 'late_spin'") == [("[late]",)]


def test_a_new_object_does_not_disturb_the_next_recording(tmp_path):
    (tmp_path / "kallsyms").write_text(unpacked("kallsyms"))
    inputs = [GUEST / "system.data.xz", DATA / "demo.data", "--symfs", tmp_path]
    flags = ["--kallsyms", tmp_path / "kallsyms"]
    late, direct = imported(*inputs, output=tmp_path / "late.db"), imported(*inputs, *flags, output=tmp_path / "d.db")
    symbolize(late, "--symfs", tmp_path, *flags)
    for db in late, direct:
        perfdata("import", DATA / "demo.data", "--append", "-o", db.path)
    assert public_rows(late.path) == public_rows(direct.path)


def test_a_perf_map(tmp_path):
    r = jit_process(synth.Recording())
    r.sample(JIT_PID, CODE + 0x10, [CODE + 0x110, CODE + 0xf00])
    db = assert_equals_direct_import(r.write(tmp_path / "r"), ["--debug-dir", tmp_path],
                                     between=lambda: write_map(tmp_path, (0, "callee"), (0x100, "caller")))
    assert db.stacks() == ["?;caller;callee"]


def test_a_jitdump_with_a_reused_address_is_ambiguous(tmp_path):
    r = jit_process(synth.Recording(), dump=True)
    r.sample(JIT_PID, CODE + 0x10)
    r.sample(JIT_PID, CODE + 0x110)
    db = load(tmp_path, r)
    write_dump(tmp_path, [("load", 2, CODE, "only"), ("load", 3, CODE + 0x100, "first"),
                          ("load", 4, CODE + 0x100, "second")])
    assert "import the recording again" in symbolize(db, "--debug-dir", tmp_path)
    assert db.stacks() == ["only", "?"] and "1 of 2 addresses" in health(db, "ambiguous-jit")[1]


def test_jit_names_from_the_order_of_samples_are_kept(tmp_path):
    write_map(tmp_path, (0, "first"), *((0x100 * i, f"f{i}") for i in range(1, 401)), (0, "last"))
    r = jit_process(synth.Recording())
    for offset in 0x10, 0x100 * 120:
        r.sample(JIT_PID, CODE + offset)
    db = load(tmp_path, r, "--debug-dir", tmp_path)
    before = public_rows(db.path)
    symbolize(db, "--debug-dir", tmp_path)
    assert db.stacks()[0] == "first" and public_rows(db.path) == before


def test_another_build_is_refused_as_an_import_refuses_it(tmp_path, image):
    data = image.recording([image["in_inner"]], "/gone/prog", build_id=image.build_id).write(tmp_path / "r")
    build(tmp_path / "d" / "prog", CHAIN + "int more;")
    db = assert_equals_direct_import(data, ["--debug-dir", tmp_path / "d"])
    assert places(db) == [(None, None)] and health(db, "unnamed")[0] == "mismatched"
    assert "has another build id" in symbolize(db, "--debug-dir", tmp_path / "d")


@pytest.mark.parametrize("rewritten", [False, True])
def test_the_inode_and_the_time_still_count(tmp_path, rewritten):
    image = build(tmp_path / "prog", CHAIN, "-Wl,--build-id=none")
    data = image.map(synth.Recording(hostname=os.uname().nodename), inode=image.inode)
    data.sample(PID, image["in_inner"])
    image.path.rename(tmp_path / "away")
    db = load(tmp_path, data)
    (tmp_path / "away").rename(image.path)
    if rewritten:
        os.utime(image.path, (2**31 - 1, 2**31 - 1))
    symbolize(db)
    assert db.column("SELECT status FROM objects") == ["mismatched" if rewritten else "verified"]
    assert places(db) == ([(None, None)] if rewritten else CHAIN_PLACES)


@pytest.mark.parametrize("fate", ["removed", "stripped", "rebuilt"])
def test_no_name_is_lost(tmp_path, image, fate):
    db = load(tmp_path, image.recording([image["in_inner"]]))
    before = public_rows(db.path)
    {"removed": image.path.unlink, "stripped": lambda: run("strip", image.path),
     "rebuilt": lambda: build(image.path, CHAIN.replace("inner(", "other("))}[fate]()
    assert "0 frames of 1 recording gained" in symbolize(db)
    assert public_rows(db.path) == before


def test_stacks_that_ended_at_a_missing_file_stay_short_and_say_so(tmp_path, image):
    r = image.map(synth.Recording(dwarf_event()), "/gone/prog", build_id=image.build_id)
    r.sample(PID, image["in_inner"], chain=[], regs=[0] * 7 + [0x7000, image["in_inner"]] + [0] * 11,
             stack=words(image.end("_start") - 1, 0))
    db = load(tmp_path, r)
    said = symbolize(db, "--debug-dir", tmp_path)
    assert places(db) == CHAIN_PLACES
    assert "stacks (100.0%) end early in /gone/prog" in said and "import the recording again" in said


def test_only_the_chosen_recordings_of_the_first_release(tmp_path):
    db = Database(first_release_history(tmp_path))
    totals = "SELECT function, self_samples, total_samples FROM function_totals WHERE recording_id = ? ORDER BY 1"
    assert "0 frames of 3 recordings" in symbolize(db, "--debug-dir", DATA, "--recording", "scene")
    assert db.rows(totals, 5) != db.rows(totals, 1)
    symbolize(db, "--debug-dir", DATA)
    assert db.rows(totals, 5) == db.rows(totals, 1)
    assert not db.rows("SELECT * FROM health WHERE recording_id = 5 AND object NOT NULL")
    assert db.value("SELECT count(*) FROM sample_frames JOIN samples s ON s.id = sample_id "
                    "WHERE recording_id IN (1, 5) AND elf_address IS NULL") == 0


def test_a_failure_changes_nothing(tmp_path):
    db = imported(DATA / "demo.data", DATA / "demo.data", output=tmp_path / "db")
    damage(db.path, "UPDATE _samples SET stack_id = 1 WHERE id = 200")
    before = db.path.read_bytes()
    assert "is damaged" in symbolize(db, "--debug-dir", DATA, status=2)
    assert "no recording has" in symbolize(db, "--recording", "9", status=2)
    assert "make one with" in perfdata("symbolize", DATA / "demo.data", status=2).stderr
    assert db.path.read_bytes() == before


@pytest.mark.parametrize("command", [["report"], ["info"], ["script"], ["query", "SELECT 1"], ["flamegraph", "-o", "-"],
                                     ["export", "--format", "folded"], ["diff", DATA / "format-1.db"],
                                     ["import", "-o", "copy.db"]], ids=lambda command: command[0])
def test_a_symbol_flag_with_a_database_is_mentioned(tmp_path, command):
    for flags, words_ in (["--debug-dir", DATA], "`perfdata symbolize "), (["--unwind", "skip"], "--unwind has no"):
        (tmp_path / "copy.db").unlink(missing_ok=True)
        said = perfdata(command[0], DATA / "format-1.db", *command[1:], *flags, cwd=tmp_path).stderr
        assert said.count(words_) == 1
