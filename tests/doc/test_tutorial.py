"""The tutorial's commands are run as they stand, and lead where it says.

What is asked of its real recording holds however the time is shared. For `compare`, a stand-in for perf gives each
program a cost by whether it calls strlen.
"""
import os
import re
import shutil

import pytest
from serving import served
from support import BUILD, ROOT, can_record, run

COMMANDS = re.findall(r"^\$ (.*)", (ROOT / "doc/tutorial.md").read_text(), re.M)
SAID = {"perfdata import": r"imported [\d,]+ samples", "--limit 4": r"\d  \w*strlen\w* +libc",
        "--my-code": r"(?s)^(?!.*strlen).* capitalize +old", "--source": r"\d% +\d+ +18 +for .*strlen",
        "perfdata query": r"\n +18 +\d+", "--base ./old": r"improvement .* -67% ",
        "--base ./new": r"(?s)FAIL.*REGRESSION[^\n]*strlen.*exit status 1"}
# It ends as `-o FILE -- /bin/sh -c SCRIPT COMMAND`, says that it is ready, and waits for the command to end.
PERF = r"""#!/usr/bin/python3
import os, sys
if "-p" in sys.argv:
    output, program = sys.argv[-6], sys.argv[-1]
    slow = b"strlen" in open(program, "rb").read()
    open(output, "w").write("main;capitalize 3000\n" + "main;capitalize;strlen 6000\n" * slow)
    os.write(0, b"\n")
    os.read(0, 1)
"""


def test_the_tutorial(tmp_path):
    if not can_record("-e", "cpu-clock", "--call-graph", "dwarf"):
        pytest.skip("cannot run perf record here")
    shutil.copy(ROOT / "examples/slow.c", tmp_path)
    environment = {**os.environ, "PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    printed = {}
    for command in COMMANDS:  # into a file, since perf would write its recording into a pipe
        if "perfdata compare" in command:
            (tmp_path / "perf").write_text(PERF)
            (tmp_path / "perf").chmod(0o755)
        run("sh", "-c", f"exec >printed 2>&1; {command}", cwd=tmp_path, env=environment)
        printed[command] = (tmp_path / "printed").read_text()
    for words, expected in SAID.items():
        (text,) = (text for command, text in printed.items() if words in command)
        assert re.search(expected, text), text
    with served(tmp_path / "perf.db") as server:
        assert server.ask("summary", search="capitalize")["summary"]["matched"] > 0
    assert run(tmp_path / "old").stdout == run(tmp_path / "new").stdout
