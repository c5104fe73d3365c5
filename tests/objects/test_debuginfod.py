"""Fetching files from a debuginfod server, all on the loopback interface."""
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time

import pytest

from images import CHAIN, CHAIN_PLACES, PID, build, functions, health, load, places, split_debug
from support import BUILD, PERFDATA, Database, need, perfdata, run


@pytest.fixture(autouse=True)
def client(monkeypatch):
    if "#define HAVE_ELFUTILS_DEBUGINFOD_H 1" not in (BUILD / "config.h").read_text():
        pytest.skip("this build has no debuginfod")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The start of a command that can reach a server, a program that it has whole, and one of which it has only the
    debug file. It would listen on every interface, so it gets a network that has only a loopback."""
    need("debuginfod", "debuginfod-find", "unshare", "nsenter", "ip")
    apart = ["unshare", "--map-root-user", "--net"]
    if run(*apart, "true", status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    folder = tmp_path_factory.mktemp("server")
    whole, split = build(folder / "whole"), build(folder / "split", CHAIN + "int more;")
    split_debug(split, folder / "files/split.debug")
    shutil.copy(whole.path, folder / "files")
    run("strip", whole.path)
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    script = "ip link set lo up && echo && exec debuginfod -F -p 8002 -d index files >log 2>&1"
    with subprocess.Popen([*apart, "sh", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            beside = ["nsenter", f"--target={server.pid}", "--user", "--net", "--preserve-credentials",
                      "env", "DEBUGINFOD_URLS=http://127.0.0.1:8002"]
            deadline = time.monotonic() + 120
            while any(run(*beside, f"DEBUGINFOD_CACHE_PATH={tempfile.mkdtemp(dir=folder)}", "debuginfod-find",
                          "debuginfo", image.build_id.hex(), env=environment, status=None).returncode
                      for image in (whole, split)):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield beside, {"whole": whole, "split": split}
        finally:
            server.kill()


def fetched(folder, beside, recording):
    run(*beside, PERFDATA, "import", recording.write(folder / "perf.data"), "--debuginfod", "-o", folder / "db")
    return Database(folder / "db")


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
def test_fetching(tmp_path, served, program, path):
    beside, images = served
    image = images[program]
    recording = image.recording([image["in_inner"]], path, build_id=image.build_id)
    assert places(fetched(tmp_path, beside, recording)) == CHAIN_PLACES


def test_a_file_that_the_server_lacks(tmp_path, served):
    db = fetched(tmp_path, served[0], missing(tmp_path, "/missing"))
    assert db.rows("SELECT problem, reason FROM health") == [("unnamed", "missing")]


def test_no_request_without_the_flag(tmp_path, silent):
    assert functions(load(tmp_path, missing(tmp_path, "/missing"))) == ["?"]
    assert connections(silent) == 0


def test_a_silent_server_is_asked_once(tmp_path, silent):
    db = load(tmp_path, missing(tmp_path, "/one", "/two", "/three"), "--debuginfod=1")
    assert functions(db) == ["?"] * 3
    assert connections(silent) == 1
    assert "--debuginfod=SECONDS" in health(db, "debuginfod")[2]


def test_a_download_of_unknown_size_may_take_longer_than_the_wait(tmp_path, monkeypatch):
    image = build(tmp_path / "prog")
    debug = split_debug(image, tmp_path / "served/file").read_bytes()

    class Chunks(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in debug, *[bytes(1000)] * 42, b"":
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                time.sleep(0.1)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Chunks) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "600")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "fetched"))
        db = load(tmp_path, image.recording([image["in_inner"]]), "--debuginfod=3")
    assert places(db) == CHAIN_PLACES


def test_a_server_that_refuses_is_reported(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{closed.getsockname()[1]}")
        db = load(tmp_path, missing(tmp_path, "/missing"), "--debuginfod")
    assert "DEBUGINFOD_URLS" in health(db, "debuginfod")[2]


def test_the_flag_needs_a_server(tmp_path):
    recording = missing(tmp_path, "/missing").write(tmp_path / "perf.data")
    assert "DEBUGINFOD_URLS" in perfdata("import", recording, "--debuginfod", cwd=tmp_path, status=2).stderr
