"""Running the program under test, compilers and perf."""
import functools
import os
import pathlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
BUILD = pathlib.Path(os.environ.get("PERFDATA_BUILD", ROOT / "build")).resolve()
PERFDATA = BUILD / "perfdata"
IS_32_BIT = sys.maxsize < 2**32
FIXED_BASE = 0x8048000 if IS_32_BIT else 0x400000  # of a program that is linked with -no-pie


def run(*command, status=0, text=True, **options):
    """Runs a command, and asserts its exit status unless that is None."""
    options.setdefault("timeout", 120)
    if text:
        options.setdefault("errors", "backslashreplace")
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert status is None or result.returncode == status, (command, result.returncode, result.stderr)
    return result


def perfdata(*arguments, **options):
    return run(PERFDATA, *arguments, **options)


class Database:
    """An imported database, read with Python's own SQLite."""

    def __init__(self, path, stderr=""):
        self.path, self.stderr = path, stderr
        self.sql = sqlite3.connect(path)

    def rows(self, query, *parameters):
        return self.sql.execute(query, parameters).fetchall()

    def column(self, query, *parameters):
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query, *parameters):
        (value,) = self.column(query, *parameters)
        return value

    def stacks(self):
        """Each sample's functions, outermost first, as "a;b;c" with ? for an unnamed frame."""
        found = {}
        for sample, function in self.rows(
                "SELECT sample_id, function FROM sample_frames ORDER BY sample_id, depth DESC"):
            found.setdefault(sample, []).append(function or "?")
        return [";".join(frames) for frames in found.values()]


def imported(recording, *flags, output=None, **options):
    """Imports a recording, by default into a database beside it."""
    output = output or pathlib.Path(f"{recording}.db")
    result = perfdata("import", recording, "-o", output, "--force", *flags, **options)
    return Database(output, result.stderr)


def need(*programs):
    """Skips the test unless all the programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def conda(name, path):
    """A file of an environment that scripts/runtimes makes, or skips the test."""
    found = pathlib.Path(os.environ.get("PERFDATA_RUNTIMES", ROOT / "build-runtimes")) / name / path
    if not found.exists():
        pytest.skip(f"{name} is not installed; run scripts/runtimes")
    return found


def compile_c(output, source, *flags, compiler="gcc", suffix=".c"):
    """Builds `source`, a text, with debug information, and returns `output`."""
    need(compiler)
    path = output.with_name(output.name + suffix)
    path.write_text(source)
    run(compiler, "-g", "-o", output, path, *flags, cwd=output.parent)
    return output


QUICK = ["-q", "-N", "--no-bpf-event"]  # to follow BPF programs adds a second to each recording


@functools.cache
def can_record(*flags):
    with tempfile.TemporaryDirectory() as scratch:
        return bool(shutil.which("perf")) and not run(
            "perf", "record", *QUICK, "-o", f"{scratch}/probe", *flags, "true", status=None).returncode


def record(output, flags, *command, **options):
    """Records a command with perf, or skips the test where that is not allowed."""
    if not can_record(*flags):
        pytest.skip(f"cannot run perf record {' '.join(flags)} here")
    run("perf", "record", *QUICK, "-o", output, *flags, "--", *command, **options)
    return output


def unprivileged():
    """The start of a command that obeys file modes, also for root."""
    if os.geteuid():
        return []
    need("setpriv")
    start = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if "CapEff:\t0000000000000000" not in run(*start, "cat", "/proc/self/status", status=None).stdout:
        pytest.skip("root cannot give up its capabilities here")
    return start
