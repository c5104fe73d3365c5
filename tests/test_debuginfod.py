"""Fetching files from a debuginfod server, all on the loopback interface."""
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest

from images import CHAIN, CHAIN_PLACES, PID, build, functions, health, load, places, split_debug
from support import BUILD, need, perfdata, run


@pytest.fixture(autouse=True)
def client(monkeypatch):
    if "#define HAVE_ELFUTILS_DEBUGINFOD_H 1" not in (BUILD / "config.h").read_text():
        pytest.skip("this build has no debuginfod")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def has(url, image):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{url}/buildid/{image.build_id.hex()}/debuginfo", timeout=30):
            return True
    except urllib.error.URLError:
        return False


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A server's address, a program that it has whole, and one of which it has only the debug file."""
    need("debuginfod")
    folder = tmp_path_factory.mktemp("server")
    whole, split = build(folder / "whole"), build(folder / "split", CHAIN + "int more;")
    split_debug(split, folder / "files/split.debug")
    shutil.copy(whole.path, folder / "files")
    run("strip", whole.path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([shutil.which("debuginfod"), "-F", "-p", str(port), "-d", folder / "index", folder / "files"],
                          env={"HOME": str(folder)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while not (has(url, whole) and has(url, split)):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield url, {"whole": whole, "split": split}
        finally:
            server.kill()


@pytest.fixture
def silent(monkeypatch):
    """A listener that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield listener


def connections(listener):
    count = 0
    try:
        while True:
            listener.accept()[0].close()
            count += 1
    except BlockingIOError:
        return count


def missing(folder, *paths):
    image = build(folder / "prog")
    recording = image.recording([])
    for number, path in enumerate(paths):
        image.map(recording, path, build_id=bytes([number + 1] * 20)).sample(PID, image["in_inner"])
    return recording


@pytest.mark.parametrize("program", ["whole", "split"])
@pytest.mark.parametrize("path", [None, "/missing"])
def test_fetching(tmp_path, monkeypatch, served, program, path):
    url, images = served
    image = images[program]
    monkeypatch.setenv("DEBUGINFOD_URLS", url)
    recording = image.recording([image["in_inner"]], path, build_id=image.build_id)
    assert places(load(tmp_path, recording, "--debuginfod")) == CHAIN_PLACES


def test_a_file_that_the_server_lacks(tmp_path, monkeypatch, served):
    monkeypatch.setenv("DEBUGINFOD_URLS", served[0])
    db = load(tmp_path, missing(tmp_path, "/missing"), "--debuginfod")
    assert db.rows("SELECT problem, reason FROM health") == [("unnamed", "missing")]


def test_no_request_without_the_flag(tmp_path, silent):
    assert functions(load(tmp_path, missing(tmp_path, "/missing"))) == ["?"]
    assert connections(silent) == 0


def test_a_silent_server_is_asked_once(tmp_path, silent):
    db = load(tmp_path, missing(tmp_path, "/one", "/two", "/three"), "--debuginfod=1")
    assert functions(db) == ["?"] * 3
    assert connections(silent) == 1
    assert "--debuginfod=SECONDS" in health(db, "debuginfod")[2]


def test_a_server_that_refuses_is_reported(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{closed.getsockname()[1]}")
        db = load(tmp_path, missing(tmp_path, "/missing"), "--debuginfod")
    assert "DEBUGINFOD_URLS" in health(db, "debuginfod")[2]


def test_the_flag_needs_a_server(tmp_path):
    recording = missing(tmp_path, "/missing").write(tmp_path / "perf.data")
    assert "DEBUGINFOD_URLS" in perfdata("import", recording, "--debuginfod", cwd=tmp_path, status=2).stderr
