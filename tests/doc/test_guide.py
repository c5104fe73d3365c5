"""The guide's commands are run as they stand, and lead where it says.

What is asked of its real recordings holds however the time is shared. For `compare`, a stand-in for perf gives each
program a cost by whether it calls strlen.
"""
import os
import re
import shutil

import pytest
from serving import served
from support import BUILD, ROOT, can_record, need, run

PARTS = {part.split("\n")[0]: re.findall(r"^\$ (.*)", part, re.M)
         for part in (ROOT / "doc/guide.md").read_text().split("\n## ")[1:]}
PROGRAM, SERVICE, BUILDING = TASKS = [("My program is slow", "Stop regressions in CI", "Ask in SQL"),
                                      ("A request is slow", "Memory grows"), ("A build is slow",)]
# It ends as `-o FILE -- /bin/sh -c SCRIPT COMMAND`, says that it is ready, and waits for the command to end.
PERF = r"""#!/usr/bin/python3
import os, sys
if "-p" in sys.argv:
    output, program = sys.argv[-6], sys.argv[-1]
    slow = b"strlen" in open(program, "rb").read()
    open(output, "w").write("main;write_page 1\nmain;capitalize 3000\n" + "main;capitalize;strlen 6000\n" * slow)
    os.write(0, b"\n")
    os.read(0, 1)
"""


def follow(folder, parts, said):
    """`said` has a pattern for what each of some commands prints, by some words that only that command has."""
    if not can_record("-e", "cpu-clock", "--call-graph", "dwarf"):
        pytest.skip("cannot run perf record here")
    if parts != PROGRAM and not os.access("/sys/kernel/tracing/uprobe_events", os.W_OK):
        pytest.skip("cannot run perf record with uprobes here")
    for name in "slow.c", "service.c", "build.mk":
        shutil.copy(ROOT / "examples" / name, folder)
    environment = {**os.environ, "PATH": f"{folder}:{BUILD}:{os.environ['PATH']}", "HOME": str(folder), "MAKEFLAGS": ""}
    printed = {}
    for command in (command for part in parts for command in PARTS[part]):
        if "perfdata compare" in command:
            (folder / "perf").write_text(PERF)
            (folder / "perf").chmod(0o755)
        run("sh", "-c", f"exec >printed 2>&1; {command}", cwd=folder, env=environment)
        printed[command] = (folder / "printed").read_text()
    for words, expected in said.items():
        (text,) = (text for command, text in printed.items() if words in command)
        assert re.search(expected, text), text


def test_every_part_is_followed():
    assert sorted(PARTS) == sorted(sum(TASKS, ())) and all(PARTS.values())


def test_a_slow_program_its_fix_and_sql(tmp_path):
    need("sqlite3")
    follow(tmp_path, PROGRAM, {
        "record --": r"Elapsed .*\n +Work ", "perfdata import": r"imported [\d,]+ samples",
        "--limit 4": r"\d  \w*strlen\w* +libc", "--my-code": r"(?s)^(?!.*strlen).* capitalize +old",
        "--calls": r"(?s)Callers.* main .*Callees.*strlen", "--source": r"\d% +\d+ +18 +for .*strlen",
        "--base ./old": r"improvement .* -67% ", "--base ./new": r"(?s)FAIL.*REGRESSION[^\n]*strlen.*exit status 1",
        "--recording head": r"66.\d+% .* strlen", "diff runs.db": r"(?s)FAIL.*exit status 1",
        "sum(period)": r"ms\n\S*libc.so.6 +\d+", "sample_frames": r"\n +18 +\d+", "sqlite3": r"capitalize\|\d+\|\d+",
        "--where": r"(?s)^(?!.*strlen).* old\n"})
    with served(tmp_path / "perf.db") as server:
        assert server.ask("summary", search="capitalize")["summary"]["matched"] > 0
    assert run(tmp_path / "old").stdout == run(tmp_path / "new").stdout
    assert "strlen" in (tmp_path / "result.md").read_text() and "capitalize" in (tmp_path / "flame.html").read_text()


def test_a_slow_request_and_a_leak(tmp_path):
    follow(tmp_path, SERVICE, {
        "record --span": r"Waiting for a lock in log_request \(service.c:\d+\)",
        "perfdata spans": r"(?s)2000 spans.*blocked in log_request",
        "perfdata latency": r"in log_request .*\n +held by .*\n +which was blocked in save_log",
        "--slowest": r"\[blocked in save_log\]|\[runnable in", "record --for memory": r"Memory held in remember",
        "resident --limit": r"15.\d MiB +remember", "--below": r"100.00% +15.\d MiB", "at-end": r"MiB +\d+ +memset"})


def test_a_slow_build(tmp_path):
    follow(tmp_path, BUILDING, {"--by command": r"sort --parallel=1|sort \.\.\.", "--by time": "Parallelism",
                                "--process-tree": r"100.00% .* make "})
