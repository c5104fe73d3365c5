"""A large recording is mapped and not read, where that is safe."""
import fcntl
import os
import pathlib
import signal
import subprocess
import time

import pytest

import synth
from images import PID
from scenes import busy, contents
from support import PERFDATA, Database, imported

SAMPLES = 300_000


@pytest.fixture(scope="module")
def data():
    return busy(SAMPLES).as_file()


@pytest.fixture
def recording(tmp_path, data):
    path = tmp_path / "perf.data"
    path.write_bytes(data)
    with path.open("rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError:
            pytest.skip("this file system has no leases")
    return path


def stop_while_mapped(recording, stdin=None):
    """Lets an import run a little at a time. It is started again if it gets through in one step."""
    for _ in range(10):
        pathlib.Path(f"{recording}.db").unlink(missing_ok=True)
        if stdin:
            stdin.seek(0)
        child = subprocess.Popen([PERFDATA, "import", "-" if stdin else recording, "-o", f"{recording}.db"],
                                 stdin=stdin, stderr=subprocess.PIPE)
        while child.poll() is None:
            time.sleep(0.001)
            child.send_signal(signal.SIGSTOP)
            if os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
                break
            if str(recording) in pathlib.Path(f"/proc/{child.pid}/maps").read_text():
                return child
            child.send_signal(signal.SIGCONT)
        assert child.wait() == 0
    pytest.fail("the recording was never mapped")


def test_a_writer_waits_for_the_import(recording):
    child = stop_while_mapped(recording)
    try:
        with pytest.raises(BlockingIOError):
            os.open(recording, os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
    finally:
        child.send_signal(signal.SIGCONT)
    recording.write_bytes(b"")
    assert child.wait() == 0
    assert Database(f"{recording}.db").rows("SELECT samples, complete FROM recordings") == [(SAMPLES, 1)]


@pytest.mark.parametrize("cuts", [False, True])
def test_a_writer_that_got_in_while_the_import_was_stopped(recording, cuts):
    """The test ends the lease, which it shares, as the kernel does after 45 seconds."""
    with recording.open("rb", buffering=0) as file:
        child = stop_while_mapped(recording, file)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    os.truncate(recording, 0 if cuts else recording.stat().st_size + 1)
    child.send_signal(signal.SIGCONT)
    assert child.wait() in (0, 2)
    if child.returncode:
        assert b"while it was being read, so nothing was written" in child.stderr.read()
        assert os.listdir(recording.parent) == [recording.name]
    else:  # it had read everything
        assert Database(f"{recording}.db").rows("SELECT samples, complete FROM recordings") == [(SAMPLES, 1)]


def test_a_file_that_is_open_for_writing_is_read(recording):
    query = "SELECT count(*), sum(time_ns * ip % 9973), count(DISTINCT stack_id) FROM samples"
    mapped = imported(recording).rows(query)
    with recording.open("ab"):
        assert imported(recording).rows(query) == mapped
    assert mapped[0][::2] == (SAMPLES, 1000)


def test_the_standard_input_is_left_without_a_lease(recording):
    with recording.open("rb") as file:
        assert imported("-", output=recording.with_name("db"), stdin=file).value("SELECT samples FROM recordings")
        assert fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_UNLCK


def test_samples_that_are_far_apart_in_the_file(tmp_path):
    """Each would keep a chunk of its own, so the later ones are copied."""
    sparse, dense = synth.Recording(), synth.Recording()
    for r in sparse, dense:
        r.mmap(PID, 0x10000, 0x1000, "/absent/prog")
        for number in range(70):
            r.sample(PID, 0x10000 + number, [0x10100 + number])
            r.round()
            for _ in range(17 * (r is sparse)):
                r.raw(73, bytes(65000))  # a map of threads, which says nothing of use
    first, second = (contents(imported(r.write(tmp_path / name))) for r, name in ((sparse, "a"), (dense, "b")))
    assert first == second and len(first["sample_frames"]) == 140
