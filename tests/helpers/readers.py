"""Other people's programs, which read what we write.

`npm install --prefix tests/viewers` installs those from npm; PERFDATA_VIEWERS names another such folder.
"""
import json
import os
import pathlib
import shutil
import subprocess
import time

import pytest
from support import ROOT, need, run

FLAME_ROW = 18
MODULES = pathlib.Path(os.environ.get("PERFDATA_VIEWERS", ROOT / "tests" / "viewers")) / "node_modules"


def npm_file(path):
    need("node")
    if not (MODULES / path).exists():
        pytest.skip(f"{path} is not installed; run `npm install --prefix tests/viewers`")
    return MODULES / path


def pprof(*arguments):
    go = shutil.which("go") or next(pathlib.Path("/usr/lib").glob("go-*/bin/go"), None)
    if not go:
        pytest.skip("go is not installed")
    return run(go, "tool", "pprof", "-symbolize=none", *arguments).stdout


def ask_firefox(profile, folder, *question):
    """The Firefox Profiler's answer about a profile."""
    program = npm_file(".bin/profiler-cli")
    environment = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1", "PROFILER_CLI_SESSION_DIR": str(folder)}
    try:
        # It waits only half a second for its daemon, which on a busy machine starts later all the same.
        loading = run(program, "load", profile, "--session", "s", env=environment, status=None)
        assert not loading.returncode or "did not become ready" in loading.stderr, loading.stderr
        for _ in range(60):
            asked = run(program, *question, "--json", "--session", "s", env=environment, status=None)
            if not asked.returncode:
                break
        return json.loads(asked.stdout)
    finally:
        run(program, "stop", "s", env=environment, status=None)


class Browser:
    """Call it with the name and arguments of a method of Playwright's page. A script error fails the test."""

    def __init__(self, online=False, program="chromium-headless-shell"):
        need(program)
        npm_file("puppeteer-core" if "firefox" in program else "playwright-core")
        self.requests = []
        self.driver = subprocess.Popen(
            ["node", ROOT / "tests" / "viewers" / "browser.js", shutil.which(program), *["online"] * online],
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, "NODE_PATH": str(MODULES)})

    def __call__(self, *call):
        print(json.dumps(call), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        assert not answer["problems"], answer["problems"]
        self.requests += answer["requests"]
        return answer.get("result")

    def open(self, url):
        self("goto", "about:blank")
        self.requests = []
        self("goto", url)
        self.settle()

    def settle(self):
        """Waits until nothing is loading, and what came has been drawn."""
        frames = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        deadline = time.monotonic() + 60
        while self("evaluate", f"{frames}.then(() => document.querySelector('[aria-busy=true]') !== null)"):
            assert time.monotonic() < deadline

    def do(self, *call):
        self(*call)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.do("keyboard.press", key)

    def box(self, selector):
        return self("evaluate", f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def colour(self, canvas, across, y):
        return tuple(self("evaluate", f"(c => [...c.getContext('2d').getImageData(c.width * {across}, {y}, 1, 1).data])"
                                      f"(document.querySelector({canvas!r}))"))

    def in_flame(self, across, row, within=""):
        box = self.box(f"{within} .flame canvas")
        return box["x"] + across * box["width"], box["y"] + (row + 0.5) * FLAME_ROW

    def tooltip(self, *point):
        self.do("mouse.move", *point)
        return self("innerText", "#tooltip").split("\n") if self("isVisible", "#tooltip") else None

    def clipboard(self):
        return self("evaluate", "navigator.clipboard.readText()")

    def cells(self, rows):
        return self("evaluate", f"[...document.querySelectorAll({rows!r})]"
                                ".map(row => [...row.cells].map(cell => cell.textContent))")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.communicate(timeout=60)
