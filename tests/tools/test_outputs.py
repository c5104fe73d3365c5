"""Every output appears whole or not at all, and is as private as all that it was made from."""
import itertools
import os
import signal
import stat
import struct

import pytest
import synth
from faults import faulty
from images import CHAIN, PID, build
from support import imported, perfdata

OUTPUTS = ["import IN --force -o OUT", "flamegraph IN -o OUT", "diff OPEN IN -o OUT", "diff IN OPEN -o OUT"]


@pytest.fixture
def write(tmp_path):
    """Runs one of OUTPUTS. `write.input` and `write.output` are its IN and OUT."""
    def write(words, **options):
        paths = {"IN": write.input, "OPEN": tmp_path / "open", "OUT": write.output}
        return perfdata(*(paths.get(word, word) for word in words.split()), umask=0o022, **options)
    write.input, write.output = tmp_path / "in", tmp_path / "folder/out"
    write.output.parent.mkdir()
    for path in write.input, tmp_path / "open":
        path.write_text("main;work 5\n")
        path.chmod(0o644)
    return write


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def other_group():
    groups = set(os.getgroups() if os.geteuid() else [4242]) - {os.getegid()}
    return groups.pop() if groups else pytest.skip("the user is in only one group")


@pytest.mark.parametrize("words", OUTPUTS)
@pytest.mark.parametrize("input, old, expected", [
    (0o644, None, 0o644), (0o600, None, 0o600), (0o604, None, 0o600), (0o600, 0o644, 0o600), (0o644, 0o600, 0o600),
    (0o644, 0o664, 0o664)])
def test_modes(write, words, input, old, expected):
    write.input.chmod(input)
    if old:
        write.output.touch()
        write.output.chmod(old)
    write(words)
    assert mode(write.output) == expected


@pytest.mark.parametrize("words", [*OUTPUTS, "import IN --append -o OUT"])
def test_only_the_inputs_group_reads_it(write, words):
    write("import OPEN -o OUT" if "import" in words else "flamegraph OPEN -o OUT")
    os.chown(write.input, -1, other_group())
    write.input.chmod(0o640)
    write(words)
    assert (mode(write.output), write.output.stat().st_gid) == (0o640, other_group())
    os.chown(write.input, -1, os.getegid())
    write(words)
    assert mode(write.output) == 0o600


def test_an_access_control_list_is_not_taken_for_the_groups_bits(write):
    entries = [(1, 6, -1), (2, 4, 4242), (4, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]  # only the user 4242 may read too
    try:
        os.setxattr(write.input, "system.posix_acl_access",
                    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))
    except OSError:
        pytest.skip("this file system has no access control lists")
    write(OUTPUTS[0])
    assert (mode(write.input), mode(write.output)) == (0o640, 0o600)


@pytest.mark.parametrize("private, flags, expected", [
    ("prog.c", [], 0o644), ("prog.c", ["--with-source"], 0o600), ("prog", [], 0o600)])
def test_stored_code_and_source_count_as_inputs(tmp_path, private, flags, expected):
    image, made = build(tmp_path / "prog", CHAIN), synth.Recording()
    image.map(made)
    made.sample(PID, image["in_inner"])
    made.write(tmp_path / "r").chmod(0o644)
    for name in "prog", "prog.c":
        (tmp_path / name).chmod(0o600 if name == private else 0o644)
    assert mode(imported(tmp_path / "r", *flags, umask=0o022).path) == expected
    later = imported(tmp_path / "r", "--symfs", tmp_path, output=tmp_path / "later", umask=0o022).path
    assert mode(later) == 0o644
    perfdata("symbolize", later, *flags)
    assert mode(later) == expected


@pytest.mark.parametrize("words", OUTPUTS[:2])
@pytest.mark.parametrize("system", [{}, {"NO_TMPFILE": 1}], ids=["local", "network"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_at_any_step(write, tmp_path, words, system, number):
    """Only a kill in the moment of replacing can leave a file, which the next run removes."""
    environment, litter = faulty(tmp_path), 0
    write(words, env=environment(**system))
    size = write.output.stat().st_size
    last = next(step for step in itertools.count(8, 8)
                if not write(words, env=environment(KILL_AT=step, **system), status=None).returncode)
    for step in range(max(1, last - 16), last):
        write(words, env=environment(KILL_AT=step, SIGNAL=int(number), **system), status=None)
        assert (write.output.stat().st_size, mode(write.output)) == (size, 0o644)
        litter += len(os.listdir(write.output.parent)) - 1
    write(words, env=environment(**system))
    assert os.listdir(write.output.parent) == ["out"] and bool(litter) == (number == signal.SIGKILL)


def test_what_is_made_for_sending_has_no_arguments(tmp_path):
    made = synth.Recording()
    made.features[11] = made.pack("I", 3) + b"".join(map(made.string, ["perf", "./server", "--password=hunter2"]))
    made.sample(PID, 0x1000)
    db = imported(made.write(tmp_path / "r")).path
    outputs = ["flamegraph DB -o OUT", "diff DB DB --format html -o OUT", "import DB --no-code -f -o OUT",
               "import R --no-code -f -o OUT",
               *(f"export DB --format {name} -o OUT" for name in ("firefox", "speedscope"))]
    for number, words in enumerate([*outputs, "import DB --no-code --with-arguments -o OUT", "import DB -o OUT"]):
        paths = {"DB": db, "R": tmp_path / "r", "OUT": tmp_path / str(number)}
        perfdata(*(paths.get(word, word) for word in words.split()))
        assert (b"hunter2" in paths["OUT"].read_bytes()) == (words not in outputs), words
